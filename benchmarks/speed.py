"""Our speed beside the fastest peer's, on one thread, in one run.

python benchmarks/speed.py DATA_FOLDER [TOPIC ...]

It prints a row for each work and input, and then the worst and best ratio of each work.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from race import PeerAbsentError, Race

from bayeside.core.parallel import one_thread


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


@dataclass(frozen=True, order=True)
class Result:
    """`as_good` is None if the peer was stopped, and the ratio is then a lower bound."""

    ratio: float
    given: str
    as_good: bool | None

    @property
    def times(self) -> str:
        return f"{'over ' * (self.as_good is None)}{self.ratio:,.1f}×"


def run(race: Race) -> Result | None:
    """Print one row, and give its result if the peer is there."""
    ours = race.ours()
    start = race.work, race.given, race.peer, f"{ours.seconds:.3g}"
    try:
        theirs = race.theirs()
    except (PeerAbsentError, ImportError) as absence:
        row(*start, f"skipped: {absence}", "", "", "")
        return None
    as_good, figures = None, "the peer was stopped"
    if theirs.answer is not None:
        agreed, figures = race.agree(ours.answer, theirs.answer)
        as_good, figures = bool(agreed), "WORSE: " * (not agreed) + figures
    found = Result(theirs.seconds / ours.seconds, race.given, as_good)
    target = f"{race.target:g}×{'' if found.ratio >= race.target else ', missed'}"
    row(*start, f"{theirs.seconds:.3g}", found.times, target, figures)
    return found


def main() -> None:
    modules = sorted(Path(__file__).parent.glob("speed_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("topics", nargs="*", default=[m.stem.partition("_")[2] for m in modules])
    options = parser.parse_args()
    heading("Work", "Input", "Peer", "Ours, s", "Peer, s", "Ratio", "Target", "Answers")
    results = defaultdict(list)
    for topic in options.topics:
        try:
            module = import_module(f"speed_{topic}")
        except ModuleNotFoundError as absence:
            row(topic, "", "", "", f"skipped: {absence}", "", "", "")
            continue
        with one_thread():
            for race in module.races(options.data):
                if result := run(race):
                    results[race.work, race.peer, race.target].append(result)
    heading("Work", "Peer", "Target", "Met on", "Worst", "Best", "Answer as good")
    for (work, peer, target), found in results.items():
        # A quicker answer that is worse does not count.
        met = sum(result.ratio >= target and result.as_good is not False for result in found)
        ends = (f"{result.times}, {result.given}" for result in (min(found), max(found)))
        judged = [result.as_good for result in found if result.as_good is not None]
        answers = f"{sum(judged)} of {len(judged)}"
        row(work, peer, f"{target:g}×", f"{met} of {len(found)}", *ends, answers)


if __name__ == "__main__":
    main()
