"""Noticing that new measurements are not on the scale that a model learned."""

import math
import re

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.reading.numbers import NEGATIVES, NINES, reject_sentinels
from bayeside.reading.table import Table
from bayeside.reading.words import name_key
from bayeside.study import Column
from bayeside.study.syntax import toml_key

_FEWEST_TO_JUDGE = 5
# Real extremes of these labs overlap a change of unit too little to miss it, even in one
# patient: the name, a median between the two units, the most that the smaller figures
# ever reach, and the least that the larger ones do.
_TWO_UNITS = (
    (re.compile(r"(serum)?(crea|creat|creatinine?|creatininemie|scr)"), 25.0, 40.0, 8.0),
    (re.compile(r"(blood|serum)?(glu|gluc|glucose|glycemie)"), 40.0, 150.0, 9.0),
)


def check_scale(table: Table, name: str, values: Floats, column: Column) -> None:
    """Refuse codes and other units. A declared range is trusted instead."""
    if column.usual is None or not len(values):
        return
    low, high = column.usual
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    if not (least < low or most > high):
        return
    median = (low + high) / 2 if column.median is None else column.median
    floor, ceiling = _plausible_range(column.name, low, median, high)
    declared = table.study.variable(name)

    def about(position: int | np.integer, code: str, **more: object) -> Message:
        place, value = table.where(name, table.index[position]), values[position]
        return Message(code, place, value=value, low=low, high=high, key=toml_key(name), **more)

    if not declared.range:
        _check_codes(table, name, values, least, most, low, high)
        if least < 0 <= low:
            floor = max(floor, 0)
            # Where the usual values come close to zero, the scale may run through it.
            if low > median / 4:
                raise DataError(about(np.nanargmin(values), "reading.negative_value"))
        sample = values[:: len(values) // 500 + 1]
        sample = np.sort(sample[~np.isnan(sample)])
        # A model that saw hardly any values knows no scale, and its curve is flat.
        comparable = len(sample) and low < high
        if comparable and _is_shifted(column.name, sample, low, median, high, floor, ceiling):
            middle = np.argmax(values == sample[len(sample) // 2])
            unit = declared.unit and f" {declared.unit}"
            raise DataError(about(middle, "reading.other_unit", unit=unit, median=median))
    if most > ceiling or least < floor:
        rows = np.flatnonzero((values > ceiling) | ((values < floor) & (values != 0)))
        if rows.size:
            table.note(about(rows[0], "reading.far_outside", count=rows.size))


def _check_codes(
    table: Table, name: str, values: Floats, least: float, most: float, low: float, high: float
) -> None:
    margin = 3 * (high - low)
    codes = []
    if most > high + margin:
        codes += [code for code in NINES if high + margin < code <= most]
    if least <= -1:
        codes += [code for code in NEGATIVES if low > 0 or code < low - margin]
    if codes and (found := [float(code) for code in codes if (values == code).any()]):
        # Among many values on another scale, a 99 is only one of them.
        beyond = values[(values > high + margin) | (values < min(low, 0))]
        if np.isin(beyond, found).mean() > 0.5:
            field = table.field(name)
            why = Message("reading.sentinel.far_from_model", low=low, high=high)
            reject_sentinels(field, field.cells.plain, found, why)


def _plausible_range(name: str, low: float, median: float, high: float) -> tuple[float, float]:
    """The range outside which a value is likelier in another unit than a true extreme.

    A rule of thumb. The bounds widen with the spread on a log scale: an enzyme can be fifty
    times its usual top, but a temperature cannot be twice.
    """
    key = name_key(name)
    for pattern, boundary, most, least in _TWO_UNITS:
        if pattern.fullmatch(key):
            if median < boundary:
                return -math.inf, max(most, 2 * high)
            return min(least, low / 2), math.inf
    if median <= 0 or high <= 0:
        return -math.inf, math.inf
    spread = min(high / median, 100)
    ceiling = high * min(max(2, spread**7), max(5, spread**4), 500)
    if key == "age":
        return -math.inf, max(ceiling, 125)
    if low <= 0:
        # A count, or a marker that is absent in most, has no natural top.
        return -math.inf, max(ceiling, 20 * high)
    if high / low > 3:
        return -math.inf, ceiling
    return low / min(max(2, (median / low) ** 10), 4), ceiling


def _is_shifted(
    name: str, sample: Floats, low: float, median: float, high: float, floor: float, ceiling: float
) -> bool:
    """Whether much of the sorted `sample` is implausible, or its median far from the model's."""
    count, middle = len(sample), sample[len(sample) // 2]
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
    if name_key(name) == "age" and 2 < middle < 110:
        return False
    return bool((outside >= 0.9 and ratio >= 1.7) or (outside >= 0.7 and ratio >= 5))
