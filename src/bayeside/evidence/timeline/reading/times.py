"""Durations as users type them, and columns of times."""

import math
import re
from numbers import Real
from typing import Literal

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.spelling import fold
from bayeside.evidence.timeline.options import Duration
from bayeside.model.encoders import Clock
from bayeside.reading.table import Table

HOURS = {"min": 1 / 60, "h": 1.0, "d": 24.0, "w": 168.0, "y": 8766.0}
_SPELLINGS = {
    "min": "min|mins|minutes?",
    "h": "h|hrs?|hours?|heures?",
    "d": "d|j|days?|jours?",
    "w": "w|weeks?|semaines?",
    "y": "y|years?|ans?",
}
# Times are rounded, so that a record on a slice's border falls on the same side everywhere.
DECIMALS = 7
# Smaller numbers are no dates, however a spreadsheet writes them.
_EARLIEST_SERIAL = 10_000


def read_clock(table: Table, column: str, width: Duration) -> Clock:
    """The clock of a file whose times are in `column`, cut into slices this wide."""
    _, suffix = _parts(width, "--slice")
    dated = table.kind(column) == "date"
    if suffix and not dated:
        dated = bool((table.field(column).cells.plain >= _EARLIEST_SERIAL).all())
    unit: Literal["days", "hours", ""] = ""
    if dated:
        unit = "hours" if suffix in ("min", "h") else "days"
    elif re.search(r"(?<![a-z])(days?|jours?)(?![a-z])", fold(column)):
        unit = "days"
    elif re.search(r"(?<![a-z])(hours?|heures?)(?![a-z])", fold(column)):
        unit = "hours"
    length = duration(width, Clock(1, unit, dated), "--slice")
    if not length:
        raise DataError("--slice must be longer than 0.")
    return Clock(length, unit, dated, landmark=length)


def duration(given: Duration, clock: Clock, option: str) -> float:
    """A length of time in the clock's unit."""
    number, suffix = _parts(given, option)
    if suffix and not clock.unit:
        raise DataError(
            f"{option} {given}: the times are plain numbers, of no known unit. Give a plain "
            "number too, in the unit of the time column."
        )
    if clock.dated and number and not suffix:
        raise DataError(
            f"{option} {given}: the times are dates, so give a unit, as in {number:g}d for days "
            f"or {number:g}h for hours."
        )
    return round(number * HOURS[suffix] / HOURS[clock.unit[0]], DECIMALS) if suffix else number


def read_times(table: Table, column: str, clock: Clock) -> Floats:
    """Each row's time in the clock's unit, counted from any fixed moment. NaN is a gap."""
    if not clock.dated:
        return table.numbers(column).to_numpy()
    since = table.dates(column).to_numpy() - np.datetime64("2000-01-01")
    return np.asarray(since / np.timedelta64(1, "h") / HOURS[clock.unit[0]])


def holds_lengths(table: Table, column: str) -> bool:
    """Whether a column is of plain numbers, all too small to be dates."""
    numbers = table.field(column).cells.plain
    return table.kind(column) == "number" and bool((numbers < _EARLIEST_SERIAL).all())


def one_day(clock: Clock) -> float:
    """A day in the clock's unit, or 0 where that is unknown."""
    return HOURS["d"] / HOURS[clock.unit[0]] if clock.unit else 0.0


def _parts(given: Duration, option: str) -> tuple[float, str]:
    text = fold(f"{given:.12f}" if isinstance(given, Real) else str(given))
    if match := re.fullmatch(r"(\d+(?:\.\d*|,\d\d?)?|\.\d+) ?([a-z]*)", text, re.ASCII):
        number = float(match[1].replace(",", "."))
        units = [unit for unit, words in _SPELLINGS.items() if re.fullmatch(words, match[2])]
        if math.isfinite(number) and (units or not match[2]):
            return number, "".join(units)
    raise DataError(
        f"{option} {given!r} is not a length of time. Write it like 3d or 12h, or as a plain "
        "number where the times are numbers."
    )
