"""Notes and progress bars, on standard error."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from bayeside.core import progress


class _Notes(logging.Handler):
    """Prints each note once, though a long file raises it again for every chunk."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self.said:
            self.said.add(text)
            print(text, file=sys.stderr)


@contextmanager
def showing_progress() -> Iterator[None]:
    notes = _Notes()
    progress.logger.addHandler(notes)
    try:
        with progress.shown_by(_bar):
            yield
    finally:
        progress.logger.removeHandler(notes)


def _bar(steps: Iterable[Any], label: str, total: int) -> Iterable[Any]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    return track(steps, f"{escape(label):<28}", total, console=Console(stderr=True))
