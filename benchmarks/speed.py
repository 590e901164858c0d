"""Our speed beside the fastest peer's, on one thread, in one run.

python benchmarks/speed.py DATA_FOLDER [TOPIC ...]

It prints a row for each work and input, and then the worst and best ratio of each work.
"""

import argparse
from collections import defaultdict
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


def run(race: Race) -> float | None:
    """Print one row, and give its ratio if the peer is there."""
    ours = race.ours()
    start = race.work, race.given, race.peer, f"{ours.seconds:.3g}"
    try:
        theirs = race.theirs()
    except (PeerAbsentError, ImportError) as absence:
        row(*start, f"skipped: {absence}", "", "", "")
        return None
    agreed, figures = True, "the peer was stopped, so the ratio is a lower bound"
    if theirs.answer is not None:
        agreed, figures = race.agree(ours.answer, theirs.answer)
    ratio = theirs.seconds / ours.seconds
    target = f"{race.target:g}×{'' if ratio >= race.target else ', missed'}"
    row(
        *start, f"{theirs.seconds:.3g}", f"{ratio:.1f}×", target, "WORSE: " * (not agreed) + figures
    )
    return ratio


def main() -> None:
    modules = sorted(Path(__file__).parent.glob("speed_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("topics", nargs="*", default=[m.stem.partition("_")[2] for m in modules])
    options = parser.parse_args()
    heading("Work", "Input", "Peer", "Ours, s", "Peer, s", "Ratio", "Target", "Answers")
    ratios = defaultdict(list)
    for topic in options.topics:
        module = import_module(f"speed_{topic}")
        with one_thread():
            for race in module.races(options.data):
                if ratio := run(race):
                    ratios[race.work, race.peer, race.target].append((ratio, race.given))
    heading("Work", "Peer", "Target", "Met on", "Worst", "Best")
    for (work, peer, target), found in ratios.items():
        met = f"{sum(ratio >= target for ratio, _ in found)} of {len(found)}"
        ends = (f"{ratio:.1f}×, {given}" for ratio, given in (min(found), max(found)))
        row(work, peer, f"{target:g}×", met, *ends)


if __name__ == "__main__":
    main()
