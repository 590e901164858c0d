"""What a study may declare about its variables."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from bayeside.core.errors import DataError
from bayeside.core.messages import Message

Text = str | dict[Annotated[str, Field(pattern="^[a-z]{2}$")], str]


def _as_cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.15g}" if isinstance(value, int | float) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


# A value as it stands in the user's file: `event = 1` and `event = "1"` mean the same.
Cell = Annotated[str, BeforeValidator(_as_cell)]
Cells = Annotated[tuple[Cell, ...], BeforeValidator(_as_list)]


class StudyTable(BaseModel):
    """A table of the study file. A key that it does not know is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Conversion(StudyTable):
    """Values on one side of a cut are in a second unit: (value - subtract) / divide_by."""

    above: float | None = None
    below: float | None = None
    divide_by: float = Field(gt=0)
    subtract: float = 0

    @model_validator(mode="after")
    def _one_side(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise DataError(Message("study.one_side"))
        return self


class UnitSize(StudyTable):
    """What turns a number written with some unit into the column's own."""

    times: float = Field(default=1, gt=0)
    divide_by: float = Field(default=1, gt=0)


class Variable(StudyTable):
    """One column of the user's file, or one derived variable."""

    label: Text | None = None
    unit: str | None = None
    # The unit of one file's cells, where that is not `unit`.
    written_in: str | None = None
    type: Literal["number", "category", "binary", "date", "text"] | None = None
    # "predictor" overrules the checks for identifiers, follow-up and leaks.
    role: Literal["predictor", "id", "ignore"] | None = None
    range: tuple[float, float] | None = None
    missing: Cells = ()
    levels: Cells = ()
    level_labels: dict[str, Text] = Field(default_factory=dict)
    # Cut points between the network's states. A value equal to a threshold belongs above it.
    thresholds: tuple[float, ...] = ()
    worse: Literal["high", "low"] | None = None
    # Binds the risk to one direction, along a measurement or along `levels` in their order.
    monotone: Literal["increasing", "decreasing"] | None = None
    # None, here and for `missing_is_informative`, means that the study does not say.
    known: Literal["baseline", "later"] | None = None
    tier: int | None = Field(default=None, ge=0)
    missing_is_informative: bool | None = None
    available: bool = True
    fill_down: bool = False

    # Answers to the questions about its cells.
    read_as: dict[str, Cell] = Field(default_factory=dict)
    unreadable: Literal["missing"] | None = None
    unknown_unit: Literal["missing"] | None = None
    impossible: Literal["missing", "real"] | None = None
    # Numbers that look like codes for "not measured", and are not.
    real: tuple[float, ...] = ()
    zero_is_real: bool = False
    blank: Literal["no", "unknown"] | None = None
    keep_spellings: bool = False
    swapped_dates: bool | None = None
    # Leaves it out of questions that are put once for several columns.
    ask_alone: bool = False
    one_unit: bool = False
    convert: Conversion | None = None
    # By the way that cells write them, units that the dictionary cannot convert.
    other_units: dict[str, UnitSize] = Field(default_factory=dict)
    # The column that gives each value's unit, or "" where a neighbour only seems to.
    unit_column: str | None = None
    # Names for the two halves of "120/80", which replace the column.
    pressures: tuple[str, str] | None = None
    # The options that a cell may list. Each becomes a finding, "NAME: option".
    ticks: Cells = ()

    def parts(self, name: str) -> tuple[str, ...]:
        """The columns that replace the one of this name, if it is split."""
        return self.pressures or tuple(f"{name}: {option}" for option in self.ticks)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise DataError(Message("study.range_order"))
        if any(low >= high for low, high in pairwise(self.thresholds)):
            raise DataError(Message("study.thresholds_order"))
        return self


class Condition(StudyTable):
    """A test of one column. With no comparison, it asks whether a yes/no finding is present."""

    column: str
    equals: Cells = ()
    above: float | None = None
    at_least: float | None = None
    below: float | None = None
    at_most: float | None = None

    @property
    def compares_numbers(self) -> bool:
        return any(x is not None for x in (self.above, self.at_least, self.below, self.at_most))

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        return {"column": value} if isinstance(value, str) else value


class Bands(StudyTable):
    """A measurement cut into named bands. A value equal to a cut belongs above it."""

    column: str
    cuts: tuple[float, ...] = Field(min_length=1)
    names: Cells = ()
    # For bands such as "<=20", where a value equal to a cut belongs below it.
    upper_inclusive: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if any(low >= high for low, high in pairwise(self.cuts)):
            raise DataError(Message("study.cuts_order"))
        if self.names and len(set(self.names)) != len(self.cuts) + 1:
            raise DataError(Message("study.band_names"))
        return self


class Derived(StudyTable):
    """A variable worked out from others: yes/no for `any` and `all`, a number for `count`."""

    any: tuple[Condition, ...] = ()
    all: tuple[Condition, ...] = ()
    count: tuple[Condition, ...] = ()
    bands: Bands | None = None
    # Turns a count into yes/no, as in qSOFA of 2 or more.
    at_least: int | None = None

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.any or self.all or self.count

    @property
    def ingredients(self) -> tuple[str, ...]:
        if self.bands:
            return (self.bands.column,)
        return tuple(dict.fromkeys(condition.column for condition in self.conditions))

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if sum(map(bool, (self.any, self.all, self.count, self.bands))) != 1:
            raise DataError(Message("study.one_rule"))
        if self.at_least is not None and not self.count:
            raise DataError(Message("study.at_least_alone"))
        return self
