"""Reading a column of dates."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayeside.reading.cells import Cells, Field
from bayeside.reading.words import word

_MONTHS = [
    "jan(?:v|vier|uary)?",
    "fe[bv](?:r|rier|ruary)?",
    "mar(?:s|ch)?",
    "a[pv]r(?:il)?",
    "ma[iy]",
    "ju(?:ne?|in)",
    "ju(?:ly?|il|illet)",
    "a(?:ug|ugust|ou|out)",
    "sep(?:t|tember|tembre)?",
    "oct(?:ober|obre)?",
    "nov(?:ember|embre)?",
    "dec(?:ember|embre)?",
]
_MONTH = "|".join(_MONTHS)
_CLOCK = (
    r"(?:(?:[ t:]|, )(?P<hour>\d{1,2})[:h](?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(day + _CLOCK, re.ASCII)
    for day in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<next>\d\d?)(?P=mark){_YEAR}",
        rf"(?P<day>\d\d?)(?:er|st|nd|rd|th)?[-/ ]?(?P<month>{_MONTH})\.?[-/ ,]*{_YEAR}",
        rf"(?P<month>{_MONTH})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? {_YEAR}",
    )
]
_IMPOSSIBLE = {
    None: "reading.impossible_date",
    "day-first": "reading.impossible_day_first_date",
    "month-first": "reading.impossible_month_first_date",
}
_EXCEL_EPOCH = datetime(1899, 12, 30)


class ParsedDate(NamedTuple):
    day_first: datetime | None
    month_first: datetime | None


def looks_like_date(text: str) -> bool:
    return any(form.fullmatch(text) for form in _FORMS)


def parse_date(text: str) -> ParsedDate:
    """A folded cell as a date and time, under each order of day and month."""
    match = next((found for form in _FORMS if (found := form.fullmatch(text))), None)
    if match is None:
        date = _from_number(text)
        return ParsedDate(date, date)
    parts = match.groupdict()
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["next"])
        return ParsedDate(_datetime(parts, first, second), _datetime(parts, second, first))
    name = parts["month"]
    named = (number for number, month in enumerate(_MONTHS, 1) if re.fullmatch(month, name))
    month = int(name) if name.isdigit() else next(named)
    date = _datetime(parts, int(parts["day"]), month)
    return ParsedDate(date, date)


def _datetime(parts: dict[str, str], day: int, month: int) -> datetime | None:
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 2000 if year < 50 else 1900
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    zone = parts["zone"] or "+0"
    offset = timedelta(hours=int(zone), minutes=int(zone[0] + (parts["zone_minute"] or "0")))
    with suppress(ValueError, OverflowError):
        date = datetime(year, month, day, hour, int(parts["minute"] or 0))
        return date + timedelta(seconds=float(parts["second"] or 0)) - offset
    return None


def _from_number(text: str) -> datetime | None:
    """A date written 20240131, or as Excel's count of days (from 1927 to 2119)."""
    if re.fullmatch(r"(19|20)[0-9]{6}", text):
        with suppress(ValueError):
            return datetime.strptime(text, "%Y%m%d")
    if re.fullmatch(r"[1-7][0-9]{4}([.,][0-9]+)?", text):
        return _EXCEL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    return None


def _orders(found: Iterable[ParsedDate]) -> set[str]:
    """The orders that some date proves, by being impossible in the other."""
    return {
        "day-first" if read.day_first else "month-first"
        for read in found
        if (read.day_first is None) != (read.month_first is None)
    }


def orders_shown(columns: Iterable[Cells]) -> set[str]:
    return _orders(
        parse_date(word(value))
        for cells in columns
        for value in cells.values[:500].tolist()
        if isinstance(value, str) and len(value) >= 6
    )


def read_dates(field: Field, file_orders: Callable[[], set[str]]) -> NDArray[np.datetime64]:
    """Each distinct value as a timestamp. Times with an offset are given in UTC.

    The order of day and month is the study's, else the column's own, else that of the whole file.
    """
    found = [parse_date(word(value)) for value in field.cells.values.tolist()]
    order: str | None = field.study.file.dates
    if order is None:
        proven = _orders(found)
        if len(proven) == 2:
            odd = [i for i, read in enumerate(found) if read.month_first and not read.day_first]
            field.reject(odd, "reading.mixed_date_orders")
        ambiguous = [i for i, read in enumerate(found) if read.day_first != read.month_first]
        if ambiguous and not proven and len(proven := file_orders()) != 1:
            field.reject(ambiguous, "reading.ambiguous_date")
        order = min(proven, default=None)
    dates = [read.month_first if order == "month-first" else read.day_first for read in found]
    if bad := [i for i, date in enumerate(dates) if not date or not 1850 < date.year < 2200]:
        field.reject(bad, _IMPOSSIBLE[order])
    return np.array(dates, dtype="datetime64[us]")
