"""One piece of work, done by us and by the fastest peer."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import pandas as pd

NO_PACKAGE = 3
PATIENCE = 0.3


class PeerAbsentError(Exception):
    """The peer is not installed."""


@dataclass(frozen=True)
class Timed:
    """An answer, and the seconds that it took. A peer that was stopped has no answer."""

    answer: Any
    seconds: float

    def scaled(self, factor: float) -> "Timed":
        """For a slow peer that was given a part of some repetitive work."""
        return Timed(self.answer, self.seconds * factor)


@dataclass(frozen=True)
class Race:
    """`ours` and `theirs` each time themselves, so that a peer in R can leave out its start-up."""

    work: str
    given: str  # the input
    peer: str
    target: float
    ours: Callable[[], Timed]
    theirs: Callable[[], Timed]
    # Given both answers: whether ours is as good, and the figures that show it.
    agree: Callable[[Any, Any], tuple[bool, str]]


def best_of(run: Callable[[], Timed]) -> Timed:
    """The quickest of as many runs as fit in `PATIENCE` seconds, and of one at least."""
    deadline, best = process_time() + PATIENCE, run()
    while process_time() < deadline:
        best = min(best, run(), key=lambda found: found.seconds)
    return best


def once(call: Callable[[], Any]) -> Timed:
    started = process_time()
    return Timed(call(), process_time() - started)


def timed(call: Callable[[], Any]) -> Timed:
    """The best processor time of several runs, after one that compiles and warms the caches."""
    call()
    return best_of(lambda: once(call))


def in_r(package: str, script: str, files: dict[str, str]) -> Timed:
    """Run `script` beside `files`, given by name and text.

    It must leave a table in `answer`, and the processor seconds that it took in `seconds`.
    """
    if not (rscript := shutil.which("Rscript")):
        raise PeerAbsentError("Rscript is not on PATH")
    whole = (
        f'if (!requireNamespace("{package}", quietly = TRUE)) quit(status = {NO_PACKAGE})\n'
        f'{script}\nwrite.csv(answer, "answer.csv", row.names = FALSE)\ncat(seconds)\n'
    )
    with TemporaryDirectory() as folder:
        for name, text in {**files, "race.R": whole}.items():
            Path(folder, name).write_text(text, encoding="utf-8", newline="")
        run = subprocess.run([rscript, "race.R"], cwd=folder, stdout=subprocess.PIPE, text=True)
        if run.returncode == NO_PACKAGE:
            raise PeerAbsentError(f"R has no {package}")
        run.check_returncode()
        return Timed(pd.read_csv(Path(folder, "answer.csv")), float(run.stdout))
