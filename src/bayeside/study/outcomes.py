"""What a study may declare about its outcomes."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    PlainSerializer,
    StrictFloat,
    StrictStr,
    model_validator,
)

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.core.spelling import fold
from bayeside.study.declarations import Cells, StudyTable, Text
from bayeside.study.durations import Duration, TimeUnit

Placement = Literal["event", "no_event", "unknown", "competing", "censored"]
PLACEMENTS: tuple[Placement, ...] = get_args(Placement)


def listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def _unlisted(values: tuple[str, ...]) -> str | tuple[str, ...]:
    return values[0] if len(values) == 1 else values


OneOrMore = Annotated[
    Cells,
    BeforeValidator(listed, json_schema_input_type=str | tuple[str, ...]),
    PlainSerializer(_unlisted, when_used="json"),
]


def _as_typed(horizon: float | str) -> float | str:
    """A number, unless it would not then be written as it was typed."""
    number = Duration.read(horizon).number
    return (
        number if not isinstance(horizon, str) or horizon == f"{number:.12g}" else horizon.strip()
    )


Horizons = Annotated[
    tuple[Annotated[StrictFloat | StrictStr, AfterValidator(_as_typed)], ...],
    BeforeValidator(listed),
]


class OutcomeDeclaration(StudyTable):
    """What is predicted, and what each value of its column means."""

    label: Text | None = None
    """Its name in reports and at the bedside."""
    event: OneOrMore = ()
    """The values that mean that the event happened."""
    no_event: Cells = ()
    """The values that mean that it did not."""
    unknown: Cells = ()
    """The values that mean that nobody knows."""
    competing: Cells = ()
    """The values after which the event can no longer happen."""
    censored: Cells = ()
    """The values that mean no longer followed, and still at risk."""
    time: str | None = None
    """The column of when each status was reached."""
    start: str | None = None
    """The column that `time` is counted from."""
    horizon: Horizons = ()
    """Predict the event by then, as in `90` or `["5 years", "1 year"]`."""
    horizon_unit: TimeUnit | None = None
    """The unit of a horizon that is a bare number. By default, that of `time`."""
    all_known: bool = False
    """Every outcome is final: nobody's follow-up ended too soon."""
    defined_from: tuple[str, ...] = ()
    """Columns that are part of its definition. Neither they, nor what they are made from, nor
    anything derived from them is evidence for it.
    """

    @property
    def placements(self) -> dict[str, Placement]:
        return {value: each for each in PLACEMENTS for value in getattr(self, each)}

    @property
    def durations(self) -> list[Duration]:
        typed = map(Duration.read, self.horizon)
        return [Duration(number, unit or self.horizon_unit) for number, unit in typed]

    def with_event(self, event: Sequence[str]) -> Self:
        """With these as the event, in place of the study's, unless they are among those already."""
        if set(map(fold, event)) <= set(map(fold, self.event)):
            return self
        lists = moved(dict(self), {"event": event}) | {"event": event}
        return self.model_copy(update={key: tuple(values) for key, values in lists.items()})

    @model_validator(mode="after")
    def _placed_once(self) -> Self:
        seen: dict[str, Placement] = {}
        for each in PLACEMENTS:
            for value in getattr(self, each):
                if (first := seen.setdefault(fold(value), each)) != each:
                    raise DataError(Message("study.placed_twice", value=value, keys=[first, each]))
        return self


def moved(declared: Mapping[str, Any], patch: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The lists that change when each value of `patch` leaves its list for the one given."""
    arriving = {each: listed(patch.get(each)) for each in PLACEMENTS}
    leaving = {_key(value) for values in arriving.values() for value in values}
    changed: dict[str, list[Any]] = {}
    for each, new in arriving.items():
        old, staying = listed(declared.get(each)), set(map(_key, new))
        kept = [value for value in old if _key(value) not in leaving - staying]
        kept += [value for value in new if _key(value) not in map(_key, old)]
        if kept != old:
            changed[each] = kept
    return changed


def _key(value: Any) -> str:
    return fold(OutcomeDeclaration(event=value).event[0])
