"""Times and durations: the clock, when each stay began and ended, and each record's time in it."""

import math
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import Message, listing
from bayeside.core.questions import Choice, Question, ask
from bayeside.core.spelling import fold
from bayeside.evidence.timeline.options import Duration, TimelineOptions
from bayeside.evidence.timeline.reading.long_table import Entry, LongTable, extremes
from bayeside.model.encoders import Clock, Headings
from bayeside.model.longitudinal import in_order
from bayeside.reading.table import Table
from bayeside.reading.words import as_text
from bayeside.study.durations import units_named
from bayeside.study.headings import mentions, timing

MOST_SLICES = 1000
# A stay is taken for a mistyped year if it is nearly a year, and many times the others.
OUTLIER_DAYS, OUTLIER_RATIO = 300, 10
# An admission comes at most this long before most patients' first record, or one slice.
ADMISSION_DAYS = 2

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


@dataclass(frozen=True, eq=False)
class Stays:
    """Times since admission."""

    headings: Headings
    clock: Clock
    ids: pd.Index
    # Per record: -inf where it has no time, and NaN where it lies outside the stay.
    times: Floats
    # Per patient: admission, as the file tells time; and the end of the stay, if it is given.
    start: Floats
    end: Floats | None
    # Per patient: the time of the last record, or NaN.
    last: Floats
    # Per record, where each is an interval with an end of its own.
    stops: Floats | None = None

    def since_admission(self, entry: Entry, what: str) -> Floats:
        """A column of one time for each patient."""
        times = entry.per_patient(read_times(entry.table, entry.name, self.clock), self.ids, what)
        return np.round(times - self.start, DECIMALS)


def read_clock(table: Table, column: str, width: Duration) -> Clock:
    """The clock of a file whose times are in `column`, cut into slices this wide."""
    _, suffix = _parts(width, "--slice")
    dated = table.kind(column) == "date"
    if suffix and not dated:
        dated = bool((table.field(column).cells.plain >= _EARLIEST_SERIAL).all())
    unit: Literal["days", "hours", ""] = ""
    if dated:
        unit = "hours" if suffix in ("min", "h") else "days"
    elif "days" in units_named(column):
        unit = "days"
    elif "hours" in units_named(column):
        unit = "hours"
    length = duration(width, Clock(1, unit, dated), "--slice")
    if not length:
        raise DataError(Message("timeline.empty_slice"))
    return Clock(length, unit, dated, landmark=length)


def duration(given: Duration, clock: Clock, option: str) -> float:
    """A length of time in the clock's unit."""
    number, suffix = _parts(given, option)
    if suffix and not clock.unit:
        raise DataError(Message("timeline.unit_unknown", option=option, given=given))
    if clock.dated and number and not suffix:
        raise DataError(Message("timeline.unit_needed", option=option, given=given, number=number))
    return round(number * HOURS[suffix] / HOURS[clock.unit[0]], DECIMALS) if suffix else number


def read_times(table: Table, column: str, clock: Clock) -> Floats:
    """Each row's time in the clock's unit, counted from any fixed origin. NaN is a gap."""
    if not clock.dated:
        return table.numbers(column).to_numpy()
    since = table.dates(column).to_numpy() - np.datetime64("2000-01-01")
    return np.asarray(since / np.timedelta64(1, "h") / HOURS[clock.unit[0]])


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
    raise DataError(Message("timeline.not_a_duration", option=option, given=given))


def likely_start(long_table: LongTable, headings: Headings, clock: Clock) -> str | None:
    """The column that time should be counted from, where the user named none."""
    if declared := TimelineOptions.of(long_table.table.study).start:
        return declared
    times = read_times(long_table.table, column := long_table.table.require(headings.time), clock)
    if np.isnan(times).all():
        return None
    firsts = extremes(times, long_table.patient, len(long_table.ids))[0]
    if clock.dated:
        return _admission(long_table, headings, clock, firsts)
    # Numbers that put most patients' first record past the landmark, or most records well
    # before 0, count from something other than admission.
    first = np.nanmedian(firsts)
    late = first > max(clock.width, clock.landmark)
    return column if late or np.nanmedian(times) < -clock.width else None


def _admission(
    long_table: LongTable, headings: Headings, clock: Clock, firsts: Floats
) -> str | None:
    """The one date of each stay that comes just before its first record; or else a question."""
    end, day = long_table.find(headings.end or ""), one_day(clock)
    near, earlier = {}, []
    for name, entry in long_table.entries.items():
        if (
            entry is end
            or entry.table.kind(name) != "date"
            or timing(name) not in (None, "doubtful")
        ):
            continue
        try:
            dates = entry.per_patient(read_times(entry.table, name, clock), long_table.ids, "times")
        except DataError:
            continue
        gaps = (firsts - dates)[~np.isnan(firsts - dates)]
        if len(gaps) < len(firsts) / 2:
            continue
        if -day < np.median(gaps) <= max(clock.width, ADMISSION_DAYS * day):
            near[name] = dates
        elif np.median(gaps) > 0 and mentions(name, "origin", "stay"):
            earlier.append(name)
    alike = all(np.array_equal(a, b, equal_nan=True) for a, b in pairwise(near.values()))
    if not alike or (earlier and not near):
        names, table = [*near, *earlier], long_table.table
        labels = {name: Message("timeline.choice.start", column=name) for name in names}
        labels[table.require(headings.time)] = Message("timeline.choice.first_record")
        choices = (Choice(label, {"timeline": {"start": name}}) for name, label in labels.items())
        what = Message("timeline.which_start", table.where(), names=listing(names))
        ask(Question(what, tuple(choices)))
    return min(near, default=None)


def read_stays(long_table: LongTable, headings: Headings, clock: Clock, usual: float = 0) -> Stays:
    """`usual` is the length of stay that is known from elsewhere, as from a model."""
    table, patient, count = long_table.table, long_table.patient, len(long_table.ids)
    column = table.require(headings.time)
    raw = read_times(table, column, clock)
    if np.isnan(raw).all():
        raise DataError(Message("timeline.no_times", table.where(column)))
    start = extremes(raw, patient, count)[0]
    if headings.start and table.find(headings.start) != column:
        entry = long_table.require(headings.start)
        given = read_times(entry.table, entry.name, clock)
        given = entry.per_patient(given, long_table.ids, "admissions")
        if unknown := int(np.isnan(given).sum()):
            table.note(Message("timeline.no_admission", count=unknown))
        start = np.where(np.isnan(given), start, given)
        table.note(Message("timeline.counted_from", name=entry.name))
    elif clock.dated or headings.start:
        table.note(Message("timeline.counted_from_first"))
    else:
        start = np.zeros(count)
    times = np.round(raw - start[patient], DECIMALS)
    stays = Stays(headings, clock, long_table.ids, times, start, None, np.full(count, np.nan))
    # Tests taken on the way in count as the first slice's; so do dates that have no hour.
    outside = {"before_admission": times < -max(clock.width, one_day(clock))}
    if headings.end:
        entry = long_table.require(headings.end)
        stops = _stops(stays, entry)
        end = _ends(stays, entry, raw) if stops is None else extremes(stops, patient, count)[1]
        stays, outside["after_end"] = replace(stays, end=end, stops=stops), times > end[patient]
    for why, rows in ({"no_time": np.isnan(times)} | outside).items():
        if rows.any():
            row = table.index[rows][:1].tolist()
            code, place = f"timeline.left_out.{why}", table.where(column, *row)
            table.note(Message(code, place, count=rows.sum(), row=listing(row)))
    inside = np.where(np.any(list(outside.values()), axis=0), np.nan, times)
    last = extremes(inside, patient, count)[1].clip(0)
    stays = replace(stays, times=np.where(np.isnan(times), -np.inf, inside), last=last)
    if not np.isfinite(stays.times).any():
        raise DataError(Message("timeline.no_record_in_stay", table.where(column)))
    _check_lengths(long_table, stays, usual)
    return stays


def _stops(stays: Stays, entry: Entry) -> Floats | None:
    """Each row's own end, if most of a patient's later rows start where the one before stopped."""
    if not isinstance(entry.rows, slice) or (
        stays.clock.dated and entry.table.kind(entry.name) != "date"
    ):
        return None
    stops = read_times(entry.table, entry.name, stays.clock) - stays.start[entry.patient]
    stops, (earlier, later) = np.round(stops, DECIMALS), successive_rows(entry.patient, stays.times)
    joined = follows_on(stops[earlier], stays.times[later], stays.clock)
    return stops if joined.sum() > len(joined) / 2 and not (stops < stays.times).any() else None


def successive_rows(patient: Integers, times: Floats) -> tuple[Integers, Integers]:
    """The earlier and the later row of each step forward in one patient's times."""
    order = in_order(patient, times)
    steps = (np.diff(patient[order]) == 0) & (np.diff(times[order]) > 0)
    return order[:-1][steps], order[1:][steps]


def follows_on(stops: Floats, starts: Floats, clock: Clock) -> Flags:
    """Whether each start is at its stop or, as with whole days, on the morrow."""
    gaps = np.round(starts - stops, DECIMALS)
    return (gaps >= 0) & (gaps <= one_day(clock))


def _ends(stays: Stays, entry: Entry, raw: Floats) -> Floats:
    numeric = stays.clock.dated and entry.table.kind(entry.name) == "number"
    if numeric and (entry.table.field(entry.name).cells.plain < _EARLIEST_SERIAL).all():
        raise DataError(Message("timeline.end_is_length", entry.place))
    end, day = stays.since_admission(entry, "ends"), one_day(stays.clock)
    if stays.clock.dated and not _has_hours(end + stays.start, day):
        # A date with no hour means some time on that day.
        end = end + (_has_hours(raw, day) or _has_hours(stays.start, day)) * day * (1 - 1e-5)
    if np.isnan(end).all():
        raise DataError(Message("timeline.no_ends", entry.place))
    if (early := end < 0).any():
        ids, time = listing(map(as_text, stays.ids[early])), stays.headings.time
        raise DataError(Message("timeline.ends_too_early", entry.place, ids=ids, time=time))
    return end


def _has_hours(times: Floats, day: float) -> bool:
    return bool((np.abs(times / day - np.round(times / day)) > 1e-6).any())


def _check_lengths(long_table: LongTable, stays: Stays, usual: float) -> None:
    clock, table, last = stays.clock, long_table.table, stays.last
    lengths = np.nan_to_num(last if stays.end is None else np.fmax(last, stays.end)).clip(0)
    # The longest stay is left out of the usual one, so that it cannot raise its own limit.
    others = np.sort(lengths)[:-1]
    usual = max(usual, float(np.quantile(others, 0.9, method="lower")) if len(others) else 0.0)
    plausible = max(OUTLIER_DAYS * one_day(clock), OUTLIER_RATIO * usual) if clock.dated else np.inf
    if (declared := TimelineOptions.of(table.study).longest) is not None:
        plausible = duration(declared, clock, "[timeline] longest")
    too_many = lengths >= MOST_SLICES * clock.width
    if not (long := np.flatnonzero(too_many | (lengths > plausible))).size:
        return
    worst = long[lengths[long].argmax()]
    rows = np.flatnonzero((long_table.patient == worst) & np.isfinite(stays.times))
    ends = rows[np.argsort(stays.times[rows])][[0, -1] if len(rows) else []]
    place, length = table.where(table.require(stays.headings.time)), lengths[worst]
    ids = [as_text(long_table.ids[n]) for n in (worst, *long[long != worst])]
    shown, span = listing(table.index[ends].tolist()), clock.span(round(length, 1))
    stay = Message("timeline.stay_length", place, id=ids[0], rows=shown, length=span)
    also = Message("timeline.check_also", ids=listing(ids[1:])) if ids[1:] else None
    if too_many.any():
        sizes = {"slices": length / clock.width, "limit": MOST_SLICES}
        raise LimitError(Message("timeline.too_many_slices", place, stay=stay, also=also, **sizes))
    mend = {"length": np.ceil(length), "unit": clock.unit[:1]}
    raise DataError(Message("timeline.outlying_stay", place, stay=stay, also=also, **mend))
