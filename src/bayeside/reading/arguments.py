"""Outcomes and their events, as a caller names them."""

from collections.abc import Mapping, Sequence

from bayeside.core.errors import DataError
from bayeside.core.messages import Message

Columns = str | Sequence[str]
Events = str | Sequence[str] | Mapping[str, str] | None


def as_names(names: Columns) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def events_by_name(outcomes: Sequence[str], event: Events) -> dict[str, str]:
    """One event serves every outcome; several pair off with the outcomes in order."""
    if isinstance(event, Mapping):
        return {name: str(value) for name, value in event.items()}
    if event is None:
        return {}
    given = [str(e) for e in event] if isinstance(event, list | tuple) else [str(event)]
    if len(given) not in (0, 1, len(outcomes)):
        raise DataError(Message("reading.events_unpaired"))
    return dict(zip(outcomes, given * len(outcomes), strict=False))
