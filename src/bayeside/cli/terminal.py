"""Notes and progress bars, on standard error."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from bayeside.core import progress
from bayeside.core.messages import Language, worded


class _Notes(logging.Handler):
    """Prints each note once, though a long file raises it again for every chunk."""

    def __init__(self, language: Language) -> None:
        super().__init__()
        self.language = language
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := worded(record.msg, self.language)) not in self.said:
            self.said.add(text)
            print(text, file=sys.stderr)


@contextmanager
def showing_progress(language: Language) -> Iterator[None]:
    notes = _Notes(language)
    progress.logger.addHandler(notes)
    try:
        with progress.shown_by(partial(_bar, language)):
            yield
    finally:
        progress.logger.removeHandler(notes)


def _bar(language: Language, steps: Iterable[Any], label: object, total: int) -> Iterable[Any]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    said = escape(worded(label, language))
    return track(steps, f"{said:<28}", total, console=Console(stderr=True))
