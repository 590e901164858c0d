"""Outcomes and their events, as a caller names them."""

from collections.abc import Mapping, Sequence

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.reading.words import as_text
from bayeside.study.outcomes import listed

Columns = str | Sequence[str]
Events = str | Sequence[str] | Mapping[str, str | Sequence[str]] | None


def as_names(names: Columns) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def event_values(outcomes: Sequence[str], event: Events) -> dict[str, tuple[str, ...]]:
    """A lone outcome takes every event given. Several share one, or pair off with them in order."""
    if isinstance(event, Mapping):
        return {name: tuple(map(as_text, listed(values))) for name, values in event.items()}
    given = tuple(map(as_text, listed(event)))
    if len(outcomes) == 1 or len(given) <= 1:
        return dict.fromkeys(outcomes, given) if given else {}
    if len(given) != len(outcomes):
        raise DataError(Message("reading.events_unpaired"))
    return {name: (value,) for name, value in zip(outcomes, given, strict=True)}
