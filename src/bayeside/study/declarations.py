"""What a study may declare about its variables."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.study.column import band_names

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
    """Values above this are converted."""
    below: float | None = None
    """Values below this are converted. Give this or `above`."""
    divide_by: float = Field(gt=0)
    """As 88.4, for creatinine from µmol/L to mg/dL."""
    subtract: float = 0
    """Taken off first, as 32 for degrees Fahrenheit."""

    @model_validator(mode="after")
    def _one_side(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise DataError(Message("study.one_side"))
        return self


class UnitSize(StudyTable):
    """What turns a number written with some unit into the column's own."""

    times: float = Field(default=1, gt=0)
    """What to multiply it by."""
    divide_by: float = Field(default=1, gt=0)
    """What to divide it by."""


class Variable(StudyTable):
    """One column of the user's file, or one derived variable."""

    label: Text | None = None
    """Its name in reports and at the bedside."""
    unit: str | None = None
    """Shown beside its values. Cells and headings that state another unit are converted to this
    one.
    """
    written_in: str | None = None
    """The unit of this file's cells, where that is not `unit`. A model does not keep it."""
    type: Literal["number", "category", "binary", "date", "text"] | None = None
    """What it holds, in place of the guess."""
    role: Literal["predictor", "id", "ignore"] | None = None
    """Rows with the same `id` are one patient's, and share a fold. `predictor` overrules the checks
    for identifiers, follow-up and leaks.
    """
    range: tuple[float, float] | None = None
    """The lowest and highest possible value. Up to 0.5% of values outside it are left out and
    listed; more raise a question. The bedside tools refuse such a value.
    """
    missing: Cells = ()
    """Codes that mean "not measured" in this column."""
    levels: Cells = ()
    """The allowed categories, in order. They keep their names however few patients have them."""
    level_labels: dict[str, Text] = Field(default_factory=dict)
    """What to call each category."""
    thresholds: tuple[float, ...] = ()
    """Clinical cut-offs that part the network's states. A value on one belongs above it."""
    worse: Literal["high", "low"] | None = None
    """Which end is the harmful one."""
    monotone: Literal["increasing", "decreasing"] | None = None
    """The risk may go only this way along the values, or along `levels`."""
    known: Literal["baseline", "later"] | None = None
    """`later` is not yet known when the risk is needed, and so is never evidence."""
    tier: int | None = Field(default=None, ge=0)
    """No arc points to an earlier tier. By default 0, or 1 for what is known later."""
    missing_is_informative: bool | None = None
    """Adds the finding "NAME not measured", which reflects local habit and often leaks the outcome.
    """
    available: bool = True
    """`false` for what the site cannot measure. It is then never evidence."""
    fill_down: bool = False
    """A value is written only on the first of its rows."""

    read_as: dict[str, Cell] = Field(default_factory=dict)
    """What odd cells mean: `{ "cell" = "meaning" }`."""
    unreadable: Literal["missing"] | None = None
    """Leaves out, and lists, any cell that is not a number, date or level as the column needs."""
    unknown_unit: Literal["missing"] | None = None
    """Leaves out, and lists, any number written in a unit that cannot be converted."""
    impossible: Literal["missing", "real"] | None = None
    """`missing` leaves out any number of impossible values. `real` turns off the dictionary's
    range, and the check of units at prediction.
    """
    real: tuple[float, ...] = ()
    """Numbers that only look like codes for "not measured"."""
    zero_is_real: bool = False
    """0 is a true value."""
    blank: Literal["no", "unknown"] | None = None
    """What an empty tick box means."""
    keep_spellings: bool = False
    """Keeps near spellings apart."""
    swapped_dates: bool | None = None
    """Whether to swap day and month back, in a file that shows that fault."""
    ask_alone: bool = False
    """Keeps it out of a question that is put once for several columns."""
    one_unit: bool = False
    """Two groups of values, far apart, are in the same unit."""
    convert: Conversion | None = None
    """Some values are in a second unit."""
    other_units: dict[str, UnitSize] = Field(default_factory=dict)
    """Units that the dictionary cannot convert, each as the cells write it."""
    unit_column: str | None = None
    """The column that gives each value's unit, or `""` where a neighbour only seems to."""
    pressures: tuple[str, str] | None = None
    """Names for the two halves of `120/80`, which replace the column."""
    ticks: Cells = ()
    """The options that a cell may list. The findings `NAME: option` replace the column."""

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
    """A test of one column. Its bare name asks whether a yes/no finding is present."""

    column: str
    """The column to test."""
    equals: Cells = ()
    """Its value is one of these."""
    above: float | None = None
    """Its value is over this."""
    at_least: float | None = None
    """Its value is this or more."""
    below: float | None = None
    """Its value is under this."""
    at_most: float | None = None
    """Its value is this or less."""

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
    """The measurement. The bands may take its name, and so replace it."""
    cuts: tuple[float, ...] = Field(min_length=1)
    """Where the bands part, rising."""
    names: Cells = ()
    """One more than the cuts. By default, each band's limits."""
    upper_inclusive: bool = False
    """A value equal to a cut belongs below it, as in "20 or less"."""

    @property
    def levels(self) -> tuple[str, ...]:
        return self.names or band_names(self.cuts, upper_inclusive=self.upper_inclusive)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if any(low >= high for low, high in pairwise(self.cuts)):
            raise DataError(Message("study.cuts_order"))
        if self.names and len(set(self.names)) != len(self.cuts) + 1:
            raise DataError(Message("study.band_names"))
        return self


class Derived(StudyTable):
    """A variable worked out by one of `any`, `all`, `count` or `bands`. It is unknown unless the
    known parts settle it. If the file already has that column, only its gaps are filled.
    """

    any: tuple[Condition, ...] = ()
    """Yes if any of these holds."""
    all: tuple[Condition, ...] = ()
    """Yes if all of these hold."""
    count: tuple[Condition, ...] = ()
    """How many of these hold."""
    bands: Bands | None = None
    """A category made from a measurement."""
    at_least: int | None = None
    """Turns a count into yes or no, as in qSOFA of 2 or more."""

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.any or self.all or self.count

    @property
    def needed(self) -> int | None:
        """How many conditions must hold for a yes. None where the result is no yes or no."""
        return 1 if self.any else len(self.all) if self.all else self.at_least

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
