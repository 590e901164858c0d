"""Event times and statuses: of the outcome that ends a stay, and of events during it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers, as_floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.core.questions import Patch
from bayeside.evidence.timeline.reading.censoring import CensoringCodes, read_coding
from bayeside.evidence.timeline.reading.long_table import Entry, LongTable, extremes
from bayeside.evidence.timeline.reading.stays import Stays
from bayeside.model import Target
from bayeside.model.longitudinal import Records
from bayeside.model.outcome import Outcome, Status
from bayeside.reading.outcomes import coding_of
from bayeside.study import BINARY


@dataclass(frozen=True, eq=False)
class StayOutcome(Outcome):
    """An event time and status per patient, and how the file wrote them."""

    name: str
    # How the file wrote the event and the other values. It has as yet no evidence.
    target: Target
    censoring_codes: CensoringCodes
    # What each value meant, for the model's study.
    placements: Patch


def read_stay_outcome(
    long_table: LongTable,
    stays: Stays,
    column: str,
    event: Sequence[str],
    others: Sequence[str] = (),
    *,
    doubtful: bool = False,
) -> StayOutcome:
    """The outcome that ends a stay. `others` are values known not to be the event."""
    entry, note, count = long_table.require(column), long_table.note, len(stays.ids)
    rows = _deciding_rows(entry, stays, event)
    whose = entry.patient[rows]
    ends = None if stays.end is None else stays.end[whose]
    coding = read_coding(
        entry.table.take(rows), entry.name, stays, ends, event, others, doubtful=doubtful
    )

    def patients(flags: Flags) -> Flags:
        return np.isin(np.arange(count), whose[flags])

    censored, unsaid = patients(coding.rows("censored")), patients(coding.rows("unknown"))
    known = patients(coding.codes >= 0) & ~unsaid
    happened = np.where(known, patients(coding.rows("event")), np.nan)
    meanings = CensoringCodes(coding.placed("censored"), coding.placed("no_event", "competing"))
    time = np.where(censored, stays.last, _presumed_ends(stays))
    if stays.end is not None:
        endless = np.isnan(stays.end)
        if meanings.censored or meanings.competing:
            note(meanings.interpretation(entry.name))
        gone = patients(coding.holding([v.value for v in coding.values if v.sense == "recovery"]))
        if (staying := _still_there(entry, happened, endless) & ~gone & ~unsaid).any():
            note(Message("timeline.still_there", count=int(staying.sum())))
        happened, censored = np.where(staying, 0.0, happened), censored | staying
        time = np.where(endless, np.where(censored, stays.last, time), stays.end)
        if presumed := int((endless & ~censored & ~np.isnan(happened)).sum()):
            note(Message("timeline.presumed_ends", count=presumed))
    if unknown := int(np.isnan(happened).sum()):
        note(Message("timeline.no_outcome", count=unknown))
    return StayOutcome.of(
        np.where(censored, Status.CENSORED, happened),
        time=time,
        name=entry.name,
        target=Target(entry.name, (), *coding.written),
        censoring_codes=meanings,
        placements=coding.remembered(),
    )


def _deciding_rows(entry: Entry, stays: Stays, event: Sequence[str]) -> Integers:
    """A row for each stay with an outcome. Of start-stop rows, only the last says how it ended."""
    coding = coding_of(entry.table, entry.name, event)
    codes = np.where(coding.codes < 0, np.nan, coding.codes)
    if stays.stops is not None and stays.end is not None and entry.rows is not None:
        earlier = stays.stops[entry.rows] < stays.end[entry.patient]
        # An event on an earlier row must be on all of them, or it is a conflict.
        early_event = np.isin(entry.patient, entry.patient[earlier & coding.rows("event")])
        codes[earlier & ~early_event] = np.nan
    entry.per_patient(codes, stays.ids, "outcomes")
    rows = np.flatnonzero(~np.isnan(codes))
    return rows[np.unique(entry.patient[rows], return_index=True)[1]]


def read_intermediate_event(entry: Entry, stays: Stays, terminal: StayOutcome) -> StayOutcome:
    """An event during the stay. The `terminal` event, which ends the stay, competes with it."""
    when = event_times(stays, entry)
    if not _holds_times(entry) and _is_flag(entry, when):
        raise DataError(Message("timeline.event_without_time", entry.place))
    came = (when <= terminal.time) & (terminal.status != Status.UNKNOWN)
    otherwise = np.where(terminal.event, Status.NO_EVENT, terminal.status)
    status, time = np.where(came, Status.EVENT, otherwise), np.where(came, when, terminal.time)
    return replace(
        terminal, name=entry.name, target=Target(entry.name, ()), status=status, time=time
    )


def event_times(stays: Stays, entry: Entry) -> Floats:
    """From a column of an event's times, or a finding that turns to yes. NaN is never."""
    if _holds_times(entry):
        return stays.since_admission(entry, "times")
    times = -np.inf if entry.rows is None else stays.times[entry.rows]
    # A yes among the records counts only if it has a time.
    timed = (_findings(entry) == 1) & (np.isfinite(times) | (entry.rows is None))
    return extremes(np.where(timed, times, np.nan), entry.patient, len(stays.ids))[0]


def _presumed_ends(stays: Stays) -> Floats:
    """A patient is taken to stay for a slice past the last record.

    Records that stop at the landmark for everyone are a window, and say nothing of who left.
    """
    clock, latest = stays.clock, np.nanmax(stays.last)
    window = latest <= clock.landmark < latest + clock.width
    return np.round(np.where(window, latest, stays.last) + clock.width, 6)


def _still_there(entry: Entry, happened: Floats, endless: Flags) -> Flags:
    """Those in the outcome's file with no event and no end, where other such stays have one."""
    if endless[happened == 0].all():
        # The column dates only the event.
        return np.zeros(len(happened), bool)
    return endless & (happened != 1) & np.isin(np.arange(len(happened)), entry.patient)


def _holds_times(entry: Entry) -> bool:
    return entry.table.kind(entry.name) in ("number", "date", "empty")


def _findings(entry: Entry) -> Floats:
    return as_floats(entry.table.categories(entry.name, BINARY))


def _is_flag(entry: Entry, when: Floats) -> bool:
    """Whether no yes comes after admission, or those with a yes have nothing else, repeatedly."""
    found, had = _findings(entry), ~np.isnan(when)
    if (found == 1).any() and not (when > 0).any():
        return True
    rows = had[entry.patient] & ~np.isnan(found)
    return bool(found[rows].all() and rows.sum() > 2 * had.sum())


def risk_set(records: Records, outcome: Outcome, landmark: float) -> Integers:
    """The patients who have a record by the landmark, and are still at risk then."""
    return np.flatnonzero((records.first <= landmark) & outcome.at_risk(landmark))
