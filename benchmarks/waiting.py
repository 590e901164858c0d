"""How long a user waits, beside an earlier release in one run. Needs Linux and a git clone.

python benchmarks/waiting.py DATA_FOLDER [WORD ...] [--against COMMIT]
python benchmarks/waiting.py DATA_FOLDER workers

With words, only the works whose names contain one are timed. `workers` compares one process,
every core and a local Dask cluster, in this release alone.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import pandas as pd
from commands import cost, jittered

ROOT = Path(__file__).resolve().parents[1]
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
QUICK = "cohort {}.csv --outcome y --quick --out results"
FULL = "cohort {}.csv --outcome y --out results"
TIMELINE = (
    "timeline measurements.csv.gz --patients patients.csv --outcome death --id id --time hour "
    "--slice 12 --landmark 48 --out results"
)
# A command, and how many times to run it.
WORKS = {
    "Quick study, SUPPORT2": (QUICK.format("support2") + " --jobs 1", 5),
    "Quick study, GUSTO-I": (QUICK.format("gusto_west") + " --jobs 1", 5),
    "Full study, SUPPORT2": (FULL.format("support2") + " --no-comparators --jobs 1", 1),
    "Full study, GUSTO-I": (FULL.format("gusto_west") + " --no-comparators --jobs 1", 1),
    "A million predictions": ("predict model million.csv", 1),
    "Timeline, PhysioNet": (TIMELINE + " --jobs 1", 1),
}


def write_inputs(data: Path) -> None:
    for name in ("support2", "gusto_west"):
        cohort = pd.read_csv(data / "cohorts" / f"{name}.csv")
        # With enough events for any study of 124 patients.
        few = pd.concat([cohort[cohort.y == 1].tail(34), cohort[cohort.y == 0].tail(90)])
        few.sort_index()[[*cohort.columns.drop("y")[:23], "y"]].to_csv(f"{name}.csv", index=False)
    for name in ("measurements.csv.gz", "patients.csv"):
        Path(name).symlink_to(data / "timelines" / f"physionet_a_{name}")


def timed(line: str, source: Path, kernels: str = "warm"):
    """Each release has its own results and kernels. Only the later one asks questions."""
    own = source == ROOT / "src"
    line = line.replace(" results", f" results_{own}").replace(" model", f" model_{own}")
    cache = str(Path(f"{kernels}_{own}").resolve())
    return cost(line + " --accept" * own, PYTHONPATH=str(source), NUMBA_CACHE_DIR=cache)


def against(commit: str, data: Path, words: list[str]) -> None:
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit, "src"], capture_output=True)
    subprocess.run(["tar", "-x"], input=archive.stdout, check=True)
    sources, quick = (Path("src").resolve(), ROOT / "src"), QUICK.format("support2")
    for source in sources:
        timed(quick + " --jobs 1", source)
    print(f"| Work | {commit} | Now | Ratio |\n|---|---|---|---|")

    def row(name, before, now):
        print(f"| {name} | {before:.3g} | {now:.3g} | {before / now:.1f}× |", flush=True)

    for name, (line, runs) in WORKS.items():
        if not any(word.lower() in name.lower() for word in words):
            continue
        if "million" in line:
            support = pd.read_csv(data / "cohorts" / "support2.csv")
            jittered(support, 1_000_000).to_csv("million.csv", index=False, float_format="%.10g")
            support.head(1000).to_csv("thousand.csv", index=False)
            for source in sources:
                timed("cohort thousand.csv --outcome y --quick --out model", source)
        for source in sources if "timeline" in line else ():
            timed("demo timeline --quick --out results", source)
        seconds = [[timed(line, source).processor for source in sources] for _ in range(runs)]
        row(name, *map(median, zip(*seconds, strict=True)))
    if any(word.lower() in "first run" for word in words):
        extra = [
            [
                timed(quick, source, f"cold{run}").wall - timed(quick, source).wall
                for source in sources
            ]
            for run in range(3)
        ]
        row("First run: more wall seconds, on every core", *map(median, zip(*extra, strict=True)))


def workers() -> None:
    from distributed import LocalCluster

    print("| Work | `--jobs 1` | Every core | Dask, on the same cores |\n|---|---|---|---|")
    timed(QUICK.format("support2"), ROOT / "src")
    timed("demo timeline --quick --out results", ROOT / "src")
    os.environ["NUMBA_CACHE_DIR"] = str(Path("warm_True").resolve())
    with LocalCluster(threads_per_worker=1, dashboard_address=None) as cluster:
        ways = "--jobs 1", "", f"--cluster {cluster.scheduler_address}"
        for line in (QUICK.format("support2"), FULL.format("support2"), TIMELINE):
            seconds = (f"{timed(f'{line} {way}', ROOT / 'src').wall:.3g}" for way in ways)
            print(f"| `{line}` | {' | '.join(seconds)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--against", default="dbc613c")
    options = parser.parse_args()
    os.environ |= ONE_THREAD
    # An installed package has its byte code, so neither release is timed without.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs(options.data)
        if options.words == ["workers"]:
            workers()
        else:
            against(options.against, options.data, options.words)


if __name__ == "__main__":
    main()
