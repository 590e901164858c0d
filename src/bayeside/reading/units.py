"""Noticing that new measurements are not on the scale that a model learned."""

import math

import numpy as np

from bayeside.core.arrays import Flags, Floats
from bayeside.core.messages import Message
from bayeside.core.questions import Choice
from bayeside.reading.cells import Field
from bayeside.reading.codes import NEGATIVES, NINES, ask_about_codes
from bayeside.reading.conversions import conversion, unit_choices
from bayeside.reading.faults import FaultKind
from bayeside.reading.impossible import MOST_SLIPS, likely_units, possible_range
from bayeside.reading.table import Table
from bayeside.study import Column
from bayeside.study.dictionary import Entry, unit_label

_FEWEST_TO_JUDGE = 5


def check_scale(
    table: Table, name: str, values: Floats, column: Column, *, leaves_out: bool = False
) -> Floats:
    """The values, less codes and those in another unit, which are asked about.

    A declared range is trusted instead. Only a caller that `leaves_out` what is missing from the
    result may go on without an answer.
    """
    if column.median is None:
        values = _in_stated_unit(table, name, values, column)
    if column.usual is None or not len(values):
        return values
    low, high = column.usual
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    if not (least < low or most > high):
        return values
    median = (low + high) / 2 if column.median is None else column.median
    declared = table.study.variable(name)
    entry, units = likely_units(name, declared, values, column)
    floor, ceiling = _plausible_range(low, median, high)
    if entry and entry.key == "age":
        floor, ceiling = -math.inf, max(ceiling, entry.possible_in(units[0])[1])

    def doubt(kind: FaultKind, rows: Flags, code: str, **more: object) -> Floats:
        field = table.field(name)
        message = field.quote(rows, code, low=low, high=high, **more)
        choices = _conversions(field, entry, units, values[rows], column) if kind == "unit" else []
        if leaves_out:
            choices.append(field.choice(Message("reading.choice.leave_out"), impossible="missing"))
        choices.append(field.choice(Message("reading.choice.real"), impossible="real"))
        few = rows.sum() <= MOST_SLIPS * np.count_nonzero(~np.isnan(values))
        excused = leaves_out and (few or declared.impossible == "missing")
        field.fault(kind, rows, message, choices, excused=excused)
        return np.where(rows, np.nan, values)

    if not declared.range:
        values = _without_codes(table, name, values, least, most, low, high)
    if not declared.range and declared.impossible != "real":
        if least < 0 <= low:
            floor = max(floor, 0)
            # Where the usual values come close to zero, the scale may run through it.
            if (
                low > median / 4
                and (negative := (values < 0) & ~np.isin(values, declared.real)).any()
            ):
                values = doubt("impossible", negative, "reading.negative_value")
        sample = values[:: len(values) // 500 + 1]
        sample = np.sort(sample[~np.isnan(sample)])
        # A model that saw hardly any values knows no scale, and its curve is flat.
        if len(sample) and low < high:
            possible = possible_range(name, declared, values, column)
            if _is_shifted(entry, units, sample, column.usual, median, (floor, ceiling), possible):
                unit = declared.unit and f" {declared.unit}"
                rows = (values > min(ceiling, possible[1])) | (values < max(floor, possible[0]))
                if not low <= sample[len(sample) // 2] <= high or not rows.any():
                    # The others are in that unit too, though they happen to look usual.
                    rows = ~np.isnan(values)
                return doubt("unit", rows, "reading.other_unit", unit=unit, median=median)
    if most > ceiling or least < floor:
        far = np.flatnonzero(rows := (values > ceiling) | ((values < floor) & (values != 0)))
        if far.size and not (table.log.asks or declared.range or declared.impossible == "real"):
            # As it would be doubted in a patient who came alone.
            unit = declared.unit and f" {declared.unit}"
            return doubt("unit", rows, "reading.other_unit", unit=unit, median=median)
        if far.size:
            place, value = table.where(name, table.index[far[0]]), values[far[0]]
            table.note(
                Message(
                    "reading.far_outside", place, value=value, low=low, high=high, count=far.size
                )
            )
    return values


def _in_stated_unit(table: Table, name: str, values: Floats, column: Column) -> Floats:
    """A published equation knows no typical patient, so the dictionary's stands in."""
    declared, measured = table.study.variable(name), values[np.abs(values) > 0]
    if declared.impossible == "real" or len(measured) < _FEWEST_TO_JUDGE:
        return values
    entry, units = likely_units(name, declared, values, column)
    if not entry or not (fitting := entry.fitting_units(measured)) or units[0] in fitting:
        return values
    field, rows = table.field(name), ~np.isnan(values)
    real = field.choice(Message("reading.choice.real"), impossible="real")
    message = field.describe("reading.not_model_unit", unit=unit_label(units[0]))
    field.fault("unit", rows, message, [*unit_choices(field, fitting), real])
    return np.full(len(values), np.nan)


def _conversions(
    field: Field, entry: Entry | None, units: list[str], values: Floats, column: Column
) -> list[Choice]:
    """One for each unit that the values fit, if their size alone tells them from the model's."""
    if not entry or not column.usual or len(units) != 1 or "days" in entry.units:
        return []
    (low, high), least, most = column.usual, values.min(), values.max()
    if least > high > 0:
        side, cut = "above", math.sqrt(least * high)
    elif 0 < most < low:
        side, cut = "below", math.sqrt(most * low)
    else:
        return []
    others = [unit for unit in entry.fitting_units(values) if unit != units[0]]
    return [conversion(field, entry, unit, units[0], side, cut) for unit in others]


def _without_codes(
    table: Table, name: str, values: Floats, least: float, most: float, low: float, high: float
) -> Floats:
    margin = 3 * (high - low)
    codes = []
    if most > high + margin:
        codes += [code for code in NINES if high + margin < code <= most]
    if least <= -1:
        codes += [code for code in NEGATIVES if low > 0 or code < low - margin]
    codes = [code for code in codes if code not in table.study.variable(name).real]
    if found := [float(code) for code in codes if (values == code).any()]:
        # Among many values on another scale, a 99 is only one of them.
        beyond = values[(values > high + margin) | (values < min(low, 0))]
        if np.isin(beyond, found).mean() > 0.5:
            why = Message("reading.sentinel.far_from_model", low=low, high=high)
            rows = np.isin(values, found)
            ask_about_codes(table.field(name), rows, found, why)
            return np.where(rows, np.nan, values)
    return values


def _plausible_range(low: float, median: float, high: float) -> tuple[float, float]:
    """The range outside which a value is likelier in another unit than a true extreme.

    A rule of thumb. The bounds widen with the spread on a log scale: an enzyme can be fifty
    times its usual top, but a temperature cannot be twice.
    """
    if median <= 0 or high <= 0:
        return -math.inf, math.inf
    spread = min(high / median, 100)
    ceiling = high * min(max(2, spread**7), max(5, spread**4), 500)
    if low <= 0:
        # A count, or a marker that is absent in most, has no natural top.
        return -math.inf, max(ceiling, 20 * high)
    if high / low > 3:
        return -math.inf, ceiling
    return low / min(max(2, (median / low) ** 10), 4), ceiling


def _is_shifted(
    entry: Entry | None,
    units: list[str],
    sample: Floats,
    usual: tuple[float, float],
    median: float,
    plausible: tuple[float, float],
    possible: tuple[float, float],
) -> bool:
    """Whether much of the sorted `sample` is implausible, or its median far from the model's."""
    (low, high), (floor, ceiling) = usual, plausible
    count, middle = len(sample), sample[len(sample) // 2]
    is_age = entry is not None and entry.key == "age"
    if entry and not is_age and set(entry.fitting_units(sample)) - set(units):
        # The values would be ordinary in another unit, so what cannot be in this one proves it.
        floor, ceiling = max(floor, possible[0]), min(ceiling, possible[1])
    if sample[-1] > ceiling or sample[0] < floor:
        implausible = np.count_nonzero((sample > ceiling) | ((sample < floor) & (sample > 0)))
        if implausible == count or implausible >= max(_FEWEST_TO_JUDGE, count / 4):
            return True
    if low <= middle <= high or middle <= 0 or median <= 0:
        return False
    if np.count_nonzero(np.diff(sample)) + 1 < _FEWEST_TO_JUDGE:
        return False
    outside = np.mean(sample > high if middle > high else sample < low)
    ratio = max(middle / median, median / middle)
    if is_age and 2 < middle < 110:
        return False
    return bool((outside >= 0.9 and ratio >= 1.7) or (outside >= 0.7 and ratio >= 5))
