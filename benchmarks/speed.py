"""Our speed beside the fastest peer's, on one thread, in one run.

python benchmarks/speed.py DATA_FOLDER [TOPIC ...]
"""

import argparse
from importlib import import_module
from pathlib import Path

from race import PeerAbsentError, Race

from bayeside.core.parallel import one_thread


def run(race: Race) -> str:
    """One row of the table."""
    ours = race.ours()
    try:
        theirs = race.theirs()
    except (PeerAbsentError, ImportError) as absence:
        return f"| {race.work} | {race.peer} | {ours.seconds:.3g} | skipped: {absence} | | | |"
    agreed, figures = race.agree(ours.answer, theirs.answer)
    ratio = theirs.seconds / ours.seconds
    return (
        f"| {race.work} | {race.peer} | {ours.seconds:.3g} | {theirs.seconds:.3g} | {ratio:.1f}× "
        f"| {race.target:g}×{'' if ratio >= race.target else ', missed'} "
        f"| {'' if agreed else 'DISAGREE: '}{figures} |"
    )


def main() -> None:
    modules = sorted(Path(__file__).parent.glob("speed_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("topics", nargs="*", default=[m.stem.partition("_")[2] for m in modules])
    options = parser.parse_args()
    print("| Work | Peer | Ours, s | Peer, s | Ratio | Target | Answers |\n" + "|---" * 7 + "|")
    for topic in options.topics:
        module = import_module(f"speed_{topic}")
        with one_thread():
            for race in module.races(options.data):
                print(run(race), flush=True)


if __name__ == "__main__":
    main()
