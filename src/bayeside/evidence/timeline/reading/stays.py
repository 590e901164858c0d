"""When each stay began, and each record's time since then."""

import re
from dataclasses import dataclass, replace

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import counted, listing
from bayeside.core.spelling import fold
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.evidence.timeline.reading.long_table import Entry, LongTable, extremes
from bayeside.evidence.timeline.reading.times import (
    DECIMALS,
    duration,
    holds_lengths,
    one_day,
    read_times,
)
from bayeside.model.encoders import Clock, Headings
from bayeside.reading.words import as_text

MOST_SLICES = 1000
# A stay is taken for a mistyped year if it is nearly a year, and many times the others.
STRAY_DAYS, STRAY_RATIO = 300, 10
_ADMISSION = re.compile(r"admi[st]|adm\b|entree|intime|hospitali[sz]ation")


@dataclass(frozen=True, eq=False)
class Stays:
    """Times since admission."""

    headings: Headings
    clock: Clock
    # Per record: -inf where it has no time, and NaN where it lies outside the stay.
    times: Floats
    # Per patient: admission, as the file tells time; and the end of the stay, if it is given.
    start: Floats
    end: Floats | None
    # Per patient: the time of the last record, or NaN.
    last: Floats

    def since_admission(self, entry: Entry, ledger: LongTable, what: str) -> Floats:
        """A column of one time for each patient."""
        times = entry.per_patient(read_times(entry.table, entry.name, self.clock), ledger.ids, what)
        return np.round(times - self.start, DECIMALS)


def likely_start(ledger: LongTable, headings: Headings, clock: Clock) -> str | None:
    """The column that time should be counted from, where the user named none."""
    if clock.dated:
        return _admission_column(ledger, headings)
    times = read_times(ledger.table, column := ledger.table.require(headings.time), clock)
    if np.isnan(times).all():
        return None
    # Numbers that put most patients' first record past the landmark, or most records well
    # before 0, count from something other than admission.
    first = np.nanmedian(extremes(times, ledger.patient, len(ledger.ids))[0])
    late = first > max(clock.width, clock.landmark)
    return column if late or np.nanmedian(times) < -clock.width else None


def _admission_column(ledger: LongTable, headings: Headings) -> str | None:
    """The column of admission dates, where the headings leave no doubt about it."""
    end = ledger.find(headings.end) if headings.end else None
    found = [
        name
        for name, entry in ledger.entries.items()
        if _ADMISSION.search(fold(name))
        and not re.search("icu|rea", fold(name))
        and entry is not end
        and entry.table.kind(name) == "date"
    ]
    if len(found) > 1:
        raise DataError(f"Any of {listing(found)} could be the admission. Name one with --start.")
    return found[0] if found else None


def read_stays(ledger: LongTable, headings: Headings, clock: Clock, usual: float = 0.0) -> Stays:
    """`usual` is how long stays are known to last, apart from those in this file."""
    table, patient, count = ledger.table, ledger.patient, len(ledger.ids)
    column = table.require(headings.time)
    raw = read_times(table, column, clock)
    if np.isnan(raw).all():
        raise DataError(f"{table.where(column)} is empty. Give each record its time.")
    start = extremes(raw, patient, count)[0]
    if headings.start and table.find(headings.start) != column:
        entry = ledger.require(headings.start)
        given = read_times(entry.table, entry.name, clock)
        given = entry.per_patient(given, ledger.ids, "admission times")
        if unknown := int(np.isnan(given).sum()):
            table.note(f"{counted(unknown, 'patient')} had no admission: used the first record.")
        start = np.where(np.isnan(given), start, given)
        table.note(f"Time is counted from {entry.name!r}.")
    elif clock.dated or headings.start:
        table.note("Time is counted from each patient's first record; --start names another.")
    else:
        start = np.zeros(count)
    times = np.round(raw - start[patient], DECIMALS)
    stays = Stays(headings, clock, times, start, None, np.full(count, np.nan))
    # Tests taken on the way in count as the first slice's; so do dates that have no hour.
    outside = {"before admission": times < -max(clock.width, one_day(clock))}
    if headings.end:
        stays = replace(stays, end=_ends(ledger, stays, ledger.require(headings.end), raw))
        assert stays.end is not None
        outside["after the end of the stay"] = times > stays.end[patient]
    for why, rows in ({"with no time": np.isnan(times)} | outside).items():
        if rows.any():
            shown = listing(table.index[rows][:1].tolist())
            said = f"Left out {counted(int(rows.sum()), 'record')} {why} (see row {shown})"
            table.note(said + ("." if why in outside else ", apart from any static values."))
    inside = np.where(np.any(list(outside.values()), axis=0), np.nan, times)
    last = extremes(inside, patient, count)[1].clip(0)
    stays = replace(stays, times=np.where(np.isnan(times), -np.inf, inside), last=last)
    if not np.isfinite(stays.times).any():
        raise DataError(f"{table.where(column)}: no record lies within a stay. Check the times.")
    _check_lengths(ledger, stays, usual)
    return stays


def _ends(ledger: LongTable, stays: Stays, entry: Entry, raw: Floats) -> Floats:
    if stays.clock.dated and holds_lengths(entry.table, entry.name):
        raise DataError(
            f"{entry.table.where(entry.name)} holds no dates, but the records are dated. Give "
            "--end the date on which each stay ended, not its length."
        )
    end, day = stays.since_admission(entry, ledger, "ends of stay"), one_day(stays.clock)
    if stays.clock.dated and not _has_hours(end + stays.start, day):
        # A date with no hour means some time on that day.
        end = end + (_has_hours(raw, day) or _has_hours(stays.start, day)) * day * (1 - 1e-5)
    if np.isnan(end).all():
        raise DataError(f"{entry.table.where(entry.name)} is empty. Fill it, or leave out --end.")
    if (early := end < 0).any():
        raise DataError(
            f"{entry.table.where(entry.name)}: the stay ends before it begins for patient "
            f"{listing(map(as_text, ledger.ids[early]))}. Correct the times. The end is counted "
            f"as {stays.headings.time!r} is, and --start names the column of admissions."
        )
    return end


def _has_hours(times: Floats, day: float) -> bool:
    return bool((np.abs(times / day - np.round(times / day)) > 1e-6).any())


def _check_lengths(ledger: LongTable, stays: Stays, usual: float) -> None:
    clock, table, last = stays.clock, ledger.table, stays.last
    lengths = np.nan_to_num(last if stays.end is None else np.fmax(last, stays.end)).clip(0)
    # The longest stay is left out of the usual one, lest it vouch for itself.
    others = np.sort(lengths)[:-1]
    usual = max(usual, float(np.quantile(others, 0.9, method="lower")) if len(others) else 0.0)
    believed = max(STRAY_DAYS * one_day(clock), STRAY_RATIO * usual) if clock.dated else np.inf
    if (declared := TimelineOptions.of(table.study).longest) is not None:
        believed = duration(declared, clock, "[timeline] longest")
    too_many = lengths >= MOST_SLICES * clock.width
    if not (long := np.flatnonzero(too_many | (lengths > believed))).size:
        return
    worst = long[lengths[long].argmax()]
    rows = np.flatnonzero((ledger.patient == worst) & np.isfinite(stays.times))
    ends = rows[np.argsort(stays.times[rows])][[0, -1] if len(rows) else []]
    said = (
        f"{table.where(table.require(stays.headings.time))}: the stay of patient "
        f"{as_text(ledger.ids[worst])!r} (first and last records in rows "
        f"{listing(table.index[ends].tolist())}) lasts {clock.span(round(lengths[worst], 1))}"
    )
    also = f" Check also {listing(as_text(ledger.ids[n]) for n in long if n != worst)}."
    also *= len(long) > 1
    if too_many.any():
        raise LimitError(
            f"{said}, which makes {lengths[worst] / clock.width:,.0f} slices; the limit is "
            f"{MOST_SLICES:,}. Look for a mistyped year in its times, admission or end.{also} If "
            "the times are right, widen --slice, or name the admission's column with --start."
        )
    raise DataError(
        f"{said}, far longer than the others. Look for a mistyped year in its times, admission "
        f'or end.{also} If it is real, write longest = "{np.ceil(lengths[worst]):.0f}'
        f'{clock.unit[:1]}" under [timeline] in the study file.'
    )
