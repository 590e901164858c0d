"""Reading a column of dates."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayeside.core.arrays import Flags
from bayeside.core.messages import Message
from bayeside.core.questions import Choice, Question, ask
from bayeside.reading.cells import Cells, Field
from bayeside.reading.impossible import MOST_SLIPS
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
    texts = [word(value) for value in field.cells.values.tolist()]
    found = list(map(parse_date, texts))
    order: str | None = field.study.file.dates
    proven = _orders(found)
    ambiguous = [i for i, read in enumerate(found) if read.day_first != read.month_first]
    if order is None and ambiguous:
        if len(proven) == 2:
            odd = [i for i, read in enumerate(found) if read.month_first and not read.day_first]
            _ask_order(field, field.holding(odd), "reading.mixed_date_orders", unreadable="missing")
            found = [read if read.day_first else ParsedDate(*read[::-1]) for read in found]
        elif not proven and len(proven := file_orders()) != 1:
            _ask_order(field, field.holding(ambiguous), "reading.ambiguous_date")
        order = min(proven, default=None)
    dates = [read.month_first if order == "month-first" else read.day_first for read in found]
    dates = _unswapped(field, texts, found, dates)
    if bad := [i for i, date in enumerate(dates) if not date or not 1850 < date.year < 2200]:
        rows = field.holding(bad)
        message = field.quote(rows, "reading.impossible_date")
        if rows.sum() <= MOST_SLIPS * field.cells.counts.sum():
            field.fault("impossible", rows, message, (), excused=True)
        else:
            field.unreadable("impossible", rows, message)
    timestamps = np.array(dates, dtype="datetime64[us]")
    timestamps[bad] = np.datetime64("NaT")
    return timestamps


def _ask_order(field: Field, rows: Flags, code: str, **keys: str) -> None:
    also = {"variables": {field.name: keys}} if keys else {}
    choices = tuple(
        Choice(Message(f"reading.choice.dates.{order}"), {"file": {"dates": order}, **also})
        for order in ("day-first", "month-first")
    )
    ask(Question(field.quote(rows, code), choices))


def _unswapped(
    field: Field, texts: list[str], found: list[ParsedDate], dates: list[datetime | None]
) -> list[datetime | None]:
    """Mend a column that a spreadsheet read in the other order of day and month.

    It converted the dates that were possible in its order, wrongly, and left the rest as text.
    """
    typed = [i for i, text in enumerate(texts) if _FORMS[1].fullmatch(text)]
    converted = {i: date for i, date in enumerate(dates) if date and _FORMS[0].fullmatch(texts[i])}
    changed = [i for i, date in converted.items() if date.day != date.month]
    if not typed or not changed or any(date.day > 12 for date in converted.values()):
        return dates
    if field.declared.swapped_dates is False or any(all(found[i]) for i in typed):
        return dates
    if field.declared.swapped_dates is None:
        swap = field.choice(Message("reading.choice.swap"), swapped_dates=True)
        keep = field.choice(Message("reading.choice.real"), swapped_dates=False)
        message = field.quote(field.holding(changed), "reading.swapped_dates")
        # Ten true dates all fall before the 13th less than once in ten thousand times.
        safe = len({converted[i].date() for i in changed}) >= 10
        ask(Question(message, (swap, keep), swap if safe else None))
    field.note("reading.dates_unswapped", count=field.cells.counts[changed].sum())
    mended = {i: date.replace(day=date.month, month=date.day) for i, date in converted.items()}
    return [mended.get(i, date) for i, date in enumerate(dates)]
