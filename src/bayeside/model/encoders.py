"""Input encoders: how typed data become a model's inputs. A model holds one.

For repeated measurements, time runs from admission. Slice k, counted from 0, holds the records
from k widths up to, but not including, k + 1 widths, and its value is the latest of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, Integers, rank_among
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.model.dynamics import Dynamics
from bayeside.model.longitudinal import (
    Records,
    latest,
    slice_number,
    sliced,
    typed_as,
)
from bayeside.study import BINARY, Column
from bayeside.study.derived import as_numbers

SummaryKind = Literal["first", "lowest", "highest", "mean", "recent", "change"]
How = Literal["last", SummaryKind, "unmeasured", "elapsed"]
# Values held at once while slicing.
MOST_CELLS = 10_000_000


class Encoder:
    """What the rest of the product asks of any encoder. The answers are for a row per patient."""

    # Whether a batch of patients can revise the inputs' tables, and add levels and inputs.
    extensible: ClassVar[bool] = True
    update_cautions: ClassVar[tuple[Message, ...]] = ()

    def measured(self, inputs: Mapping[str, Column]) -> tuple[Column, ...]:
        """The variables behind a model's inputs, as a user gives them."""
        return tuple(inputs.values())

    def scope(self) -> tuple[Message, ...]:
        """What must be said of when a risk holds, and of whom a check was."""
        return ()

    def already_happened(self, prepared: pd.DataFrame, outcome: str) -> Flags:
        """The rows that have no risk of an event, because it is in their past."""
        return np.zeros(len(prepared), bool)

    def require_one_row(self, export: str) -> None:
        """Refuse an export that asks for each variable once, if that is not enough."""


@dataclass(frozen=True)
class RowEncoder(Encoder):
    """A row per patient, whose columns are the inputs or what the study derives them from."""


@dataclass(frozen=True)
class Clock:
    """Durations, all in one unit."""

    width: float
    # Empty where times are numbers, and their heading does not say of what.
    unit: Literal["days", "hours", ""] = ""
    dated: bool = False
    # A risk is of the event within this long of the prediction. None means eventually.
    horizon: float | None = None
    # The time since admission at which the model is checked.
    landmark: float = 0.0

    def span(self, duration: float) -> Message:
        """As in "3 days", or "5 years" where that is a whole number of them."""
        unit, size = self.unit_for(duration)
        count: float = round(duration / size)
        # A year may have been given as 365 days, or 366.
        if not count or abs(duration / size - count) > 0.003 * count * (unit == "years") + 1e-4:
            unit, count = self.unit or "units", duration
        return Message(f"model.span.{unit}", count=count)

    def roughly(self, duration: float) -> Message:
        """An estimate, as in "8.5 years"."""
        unit, size = self.unit_for(duration)
        count = duration / size
        rounded = round(count, 1) if count >= 0.95 else float(f"{count:.2g}")
        return Message(f"model.span.{unit}", count=round(count) if count >= 20 else rounded)

    def unit_for(self, duration: float) -> tuple[str, float]:
        """The unit in which a person would count this long, and its size in the clock's own."""
        if not self.unit or not duration:
            return self.unit or "units", 1.0
        day = 24 if self.unit == "hours" else 1
        year = 365.25 if self.width % (365 * day) else 365
        least = (("years", 350, year), ("days", 4 if day > 1 else 1, 1), ("hours", 1 / 24, 1 / 24))
        for unit, shortest, days in least:
            if duration / day > shortest - 1e-6:
                return unit, days * day
        return "minutes", day / 1440


@dataclass(frozen=True)
class Headings:
    """The columns that say whose a record is, and when."""

    id: str
    time: str
    # The admission. `time` itself means each patient's first record, as None does for dates.
    # For numbers, None means 0.
    start: str | None = None
    end: str | None = None


@dataclass(frozen=True)
class Summary:
    """One input of the model, worked out from the slices in which `variable` was measured.

    - last, first, lowest, highest, mean: of those slices' values.
    - recent: their mean, in which each slice weighs half as much as the slice after it.
    - change: last minus first. It is unknown until two slices have a value.
    - unmeasured: yes if there are none, else no.
    - elapsed: the current slice's number times the width. It has no variable.

    A variable that was never measured leaves its other summaries unknown. A category's value is
    the number of its level, and so is its summary, which is only ever last or highest.
    """

    name: str
    variable: str
    how: How


@dataclass(frozen=True, eq=False)
class LandmarkEncoder(Encoder):
    """Repeated measurements, as static variables and summaries of the slices up to a landmark."""

    # A batch shows one moment of the stay, and the tables describe all of them.
    extensible = False
    update_cautions = (Message("model.updated_at_landmark"),)

    headings: Headings
    clock: Clock
    # Known at admission. Each is an input of the model under its own name.
    static: tuple[Column, ...]
    dynamic: tuple[Column, ...]
    summaries: tuple[Summary, ...]
    # How many slices the training stays covered. Later risks are extrapolated.
    slices: int
    # Columns that are read only because derived variables are made from them.
    ingredients: tuple[Column, ...] = ()
    # The outcomes that happen during a stay without ending it, such as ICU entry.
    events: tuple[str, ...] = ()
    # None where too little changed from slice to slice.
    dynamics: Dynamics | None = None

    def measured(self, inputs: Mapping[str, Column]) -> tuple[Column, ...]:
        return (*self.static, *self.dynamic)

    def variable_of(self, name: str) -> str:
        """What is measured for an input: nothing, for the time since admission."""
        return next((each.variable for each in self.summaries if each.name == name), name)

    def scope(self) -> tuple[Message, ...]:
        clock, reach = self.clock, Message("model.scope.eventually")
        if clock.horizon:
            reach = Message("model.scope.horizon", horizon=clock.span(clock.horizon))
        return (Message("model.scope", reach=reach, landmark=clock.span(clock.landmark)),)

    def already_happened(self, prepared: pd.DataFrame, outcome: str) -> Flags:
        return np.full(len(prepared), prepared.get(outcome, False), bool)

    def require_one_row(self, export: str) -> None:
        raise DataError(Message("model.needs_whole_record", export=export))

    def inputs(self, values: Mapping[str, Floats], current: Integers) -> pd.DataFrame:
        """The summaries as a typed frame, a row per patient. Join the static columns to it.

        `values` holds each dynamic variable as (patient, slice), with NaN where it was not
        measured. `current` is the number of each patient's latest slice; later ones are ignored.
        """
        columns = {column.name: column for column in self.dynamic}
        frame: dict[str, Floats | pd.Categorical] = {}
        for summary in self.summaries:
            if summary.how == "elapsed":
                frame[summary.name] = np.asarray(current) * self.clock.width
                continue
            series = values[summary.variable]
            past = np.arange(series.shape[1]) <= np.asarray(current)[:, None]
            found = summarise(np.where(past, series, np.nan), summary.how)
            levels = BINARY if summary.how == "unmeasured" else columns[summary.variable].levels
            frame[summary.name] = typed_as(found, levels)
        return pd.DataFrame(frame)

    def as_of(self, records: Records, patient: Integers, time: Floats) -> pd.DataFrame:
        """Every input, a row for each patient and time, from the records up to that time."""
        current = slice_number(time, self.clock.width)
        blocks = max(1, len(time) * (current.max(initial=0) + 1) * len(self.dynamic) // MOST_CELLS)
        parts = []
        for rows in np.array_split(np.arange(len(time)), blocks):
            values = {
                column.name: sliced(
                    records.tracks.get(column.name), patient[rows], time[rows], self.clock.width
                )
                for column in self.dynamic
            }
            parts.append(self.inputs(values, current[rows]))
        static = {
            column.name: typed_as(latest(track, patient, time), column.levels)
            for column in self.static
            if (track := records.tracks.get(column.name))
        }
        return pd.concat([pd.DataFrame(static), pd.concat(parts, ignore_index=True)], axis=1)


def summarise(series: Floats, how: How) -> Floats:
    """One summary of each row of a (patient, slice) array."""
    known = ~np.isnan(series)
    if how == "unmeasured":
        return np.asarray(1.0 - known.any(axis=1))
    rows, numbers = np.arange(len(series)), np.arange(series.shape[1])
    first, last = known.argmax(axis=1), (known * numbers).argmax(axis=1)
    if how in ("first", "last"):
        return series[rows, first if how == "first" else last]
    if how in ("lowest", "highest"):
        return np.asarray((np.fmin if how == "lowest" else np.fmax).reduce(series, axis=1))
    if how == "change":
        return np.where(last > first, series[rows, last] - series[rows, first], np.nan)
    weights = known * (0.5 ** (last[:, None] - numbers).clip(0) if how == "recent" else 1.0)
    with np.errstate(invalid="ignore"):
        return np.asarray((weights * np.nan_to_num(series)).sum(axis=1) / weights.sum(axis=1))


def code(series: pd.Series, column: Column) -> tuple[Integers, Floats]:
    """A typed column's states (-1 unknown), and its values (the states again for a category)."""
    return coded(cell_numbers(series, column.name, column.levels), column)


def coded(cells: np.ndarray, column: Column) -> tuple[Integers, Floats]:
    """`code`, from `cell_numbers`."""
    if column.levels:
        return cells.astype(np.int16), np.where(cells < 0, np.nan, cells)
    return rank_among(np.array(column.cuts), cells).astype(np.int16) - np.isnan(cells), cells


def cell_numbers(series: pd.Series, name: str, levels: tuple[str, ...]) -> np.ndarray:
    """A typed column's numbers; or with `levels`, its places among them, -1 being unknown."""
    if not levels:
        return as_numbers(series, name)
    if not isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype("category")
    codes, own = np.asarray(series.array.codes), series.dtype.categories.tolist()
    if tuple(own) == levels:
        return codes
    numbers = [levels.index(level) if level in levels else -2 for level in own]
    renumbered = np.array([*numbers, -1], np.int16)[codes]
    if (strange := np.flatnonzero(renumbered == -2)).size:
        row, level = series.index[strange[0]], own[codes[strange[0]]]
        raise DataError(
            Message("model.unknown_level", column=name, row=row, level=level, levels=levels)
        )
    return renumbered
