"""Wall time and peak memory of each command, as a user runs it. Needs Linux.

python benchmarks/commands.py DATA_FOLDER [WORD ...]

With words, only the demos and the lines that contain one of them are timed.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

BUILDS = (
    "demo --out cohort",
    "demo experts --out experts",
    "demo literature --out literature",
    "demo timeline --out timeline",
)
COMMANDS = (
    "--help",
    "predict cohort one.csv",
    "predict cohort million.csv",
    "predict cohort support2.csv --out risks.xlsx",
    "review support2.csv --outcome y",
    "init support2.csv",
    "validate cohort support2.csv --outcome y --out checked",
    "update cohort batch.csv --outcome y --accept --out updated",
    "export cohort --to calculator --out calculator.html",
    "export cohort --to card --out card.html",
    "export cohort --to workbook --out workbook.xlsx",
    "export cohort --to xlsform --out form.xlsx",
    "cohort 124x40.csv --outcome y --quick --out small",
    "cohort 124x40.csv --outcome y --out small",
    "cohort 124x500.csv --outcome y --quick --out wide",
    "cohort support2.csv --outcome y --out support2",
    "cohort mexico.csv --outcome y --quick --out mexico",
    "cohort mexico_x10.csv --outcome y --quick --out mexico",
)


def jittered(cohort: pd.DataFrame, rows: int) -> pd.DataFrame:
    """Rows drawn again and again, with measurements moved by up to 3%, and 3% more gaps."""
    generator = np.random.default_rng(0)
    drawn = cohort.iloc[generator.integers(len(cohort), size=rows)].reset_index(drop=True)
    for name, own in cohort.drop(columns="y").items():
        if own.dtype.kind == "f" and own.nunique() > 30:
            moved = drawn[name] * generator.uniform(0.97, 1.03, rows)
            drawn[name] = moved.clip(own.min(), own.max()).round(3)
        drawn[name] = drawn[name].mask(generator.random(rows) < 0.03)
    return drawn


def write_inputs(data: Path) -> None:
    support = pd.read_csv(data / "cohorts" / "support2.csv")
    support.to_csv("support2.csv", index=False)
    support.head(1).to_csv("one.csv", index=False)
    support.tail(100).to_csv("batch.csv", index=False)
    jittered(support, 1_000_000).to_csv("million.csv", index=False, float_format="%.10g")
    mexico = pd.read_csv(data / "covid_mexico_245k.csv.gz")
    mexico.to_csv("mexico.csv", index=False)
    pd.concat([mexico] * 10).to_csv("mexico_x10.csv", index=False)
    generator = np.random.default_rng(0)
    for columns in (40, 500):
        severity = generator.normal(size=(124, 1))
        values = 10 + generator.normal(size=(124, columns)) + 0.5 * severity
        invented = pd.DataFrame(values.round(2)).add_prefix("lab")
        invented = invented.mask(generator.random(invented.shape) < 0.05)
        died = severity[:, 0] + generator.logistic(size=124) > 1.4
        invented.assign(y=died.astype(int)).to_csv(f"124x{columns}.csv", index=False)


class Cost(NamedTuple):
    wall: float
    processor: float
    # Of the largest single process.
    megabytes: float


def cost(line: str, **environment: str) -> Cost:
    started = time.perf_counter()
    with tempfile.TemporaryFile() as notes:
        command = [sys.executable, "-m", "bayeside", *shlex.split(line)]
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=notes, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        notes.seek(0)
        # Real files hold a few impossible values. `predict` scores the rest, and ends by saying so.
        if status and b"could not be scored" not in (said := notes.read()[-2000:]):
            sys.exit(f"bayeside {line} failed:\n{said.decode(errors='replace')}")
    wall = time.perf_counter() - started
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(line: str) -> None:
    found = cost(line)
    print(f"| `{line}` | {found.wall:.3g} | {found.megabytes:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("words", nargs="*", default=[""])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "kernels"))
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_inputs, options.data).result()
        print("| `bayeside …` | Seconds | Peak MB |\n|---|---|---|")
        for kind in ("cohort", "timeline"):
            cost(f"demo {kind} --quick --out compiled")
        for line in (*BUILDS, *COMMANDS):
            if line in BUILDS or any(word in line for word in options.words):
                measure(line)


if __name__ == "__main__":
    main()
