"""Notes and progress. The library only announces them; the command line shows them."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from bayeside.core.messages import Message

T = TypeVar("T")
Tracker = Callable[[Iterable[Any], Message, int], Iterable[Any]]

logger = logging.getLogger("bayeside")
_tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)
_held: ContextVar[dict[Message, None] | None] = ContextVar("held", default=None)


def note(message: Message) -> None:
    """Tell the user something that they should know. Goes to standard error by default.

    The log record's `msg` is the message, and its `code` serves to filter on.
    """
    if (held := _held.get()) is not None:
        held[message] = None
    else:
        logger.warning(message, extra={"code": message.code})


@contextmanager
def holding_notes() -> Iterator[dict[Message, None]]:
    """Keep back the enclosed work's notes, which may not hold once a question is answered."""
    held: dict[Message, None] = {}
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def track(steps: Iterable[T], label: Message | None, total: int) -> Iterable[T]:
    """Pass `steps` through, under a progress bar where one is being shown."""
    tracker = _tracker.get()
    return tracker(steps, label, total) if tracker and label else steps


@contextmanager
def shown_by(tracker: Tracker | None) -> Iterator[None]:
    """Send the progress of the enclosed work to `tracker`, or hide it."""
    token = _tracker.set(tracker)
    try:
        yield
    finally:
        _tracker.reset(token)
