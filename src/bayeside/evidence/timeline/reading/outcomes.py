"""How each stay ended: in the event, in something that rules it out, or with no news."""

from dataclasses import dataclass, replace

import numpy as np

from bayeside.core.arrays import Flags, Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import counted
from bayeside.evidence.timeline.reading.censoring import (
    CensoringCodes,
    read_censoring_codes,
    says_discharge,
    value_key,
)
from bayeside.evidence.timeline.reading.long_table import Entry, LongTable, extremes
from bayeside.evidence.timeline.reading.stays import Stays
from bayeside.model.longitudinal import as_floats
from bayeside.model.outcome import Outcome, Status
from bayeside.study import BINARY, YES


@dataclass(frozen=True, eq=False)
class StayOutcome(Outcome):
    """An event time and status per patient, and how the file wrote them."""

    name: str
    # The event's value and, unless that was yes, the other values.
    written_as: str
    others: tuple[str, ...]
    censoring_codes: CensoringCodes


def read_stay_outcome(
    ledger: LongTable, stays: Stays, column: str, event: str | None, others: tuple[str, ...] = ()
) -> StayOutcome:
    """The outcome that ends a stay. `others` are values known not to be the event."""
    entry, note = ledger.require(column), ledger.table.note
    values = entry.table.categories(entry.name)
    levels, seen = list(values.cat.categories), set(map(value_key, values.dropna().unique()))
    codes = entry.per_patient(as_floats(values), ledger.ids, "outcomes")
    if event and others and seen <= set(map(value_key, others)):
        # A batch in which nobody had the event does not show it, yet is plain enough.
        happened = codes * 0
    else:
        found, event = entry.table.event(entry.name, event)
        happened = entry.per_patient(found.to_numpy(), ledger.ids, "outcomes")
    rest, counts = np.unique(codes[happened == 0].astype(int), return_counts=True)
    others = () if event == YES else tuple(levels[code] for code in rest.tolist())
    endings, time, censored = CensoringCodes(), _presumed_ends(stays), np.zeros(len(codes), bool)
    if stays.end is not None:
        endless = np.isnan(stays.end)
        known_until = np.where(endless, stays.last, stays.end)
        commonest_first = [levels[code] for code in rest[np.argsort(-counts, kind="stable")]]
        endings = read_censoring_codes(entry, stays, commonest_first, known_until[happened == 0])
        if commonest_first:
            note(endings.reading(entry.name))
        gone = np.isin(codes, np.flatnonzero(list(map(says_discharge, levels))))
        if (staying := _still_there(entry, happened, endless) & ~gone).any():
            note(
                f"{counted(int(staying.sum()), 'patient')} had neither the event nor an end: "
                "taken as still there at the last record (censored)."
            )
        happened = np.where(staying, 0.0, happened)
        censored = staying | np.isin(codes, [levels.index(level) for level in endings.censored])
        time = np.where(endless & ~censored, time, known_until)
        if presumed := int((endless & ~censored & ~np.isnan(happened)).sum()):
            note(f"{counted(presumed, 'stay')} had no end: took one slice after the last record.")
    if unknown := int(np.isnan(happened).sum()):
        note(f"Left out {counted(unknown, 'patient')} with no outcome.")
    status = np.where(censored, Status.CENSORED, happened)
    return StayOutcome.of(
        status, time=time, name=entry.name, written_as=event, others=others, censoring_codes=endings
    )


def read_intermediate_event(
    ledger: LongTable, stays: Stays, first: StayOutcome, column: str
) -> StayOutcome:
    """An event during the stay."""
    entry = ledger.require(column)
    when = event_times(ledger, stays, entry)
    if not _holds_times(entry) and _is_flag(entry, when):
        raise DataError(
            f"{entry.table.where(entry.name)} says whether the event happened, but not when, "
            "so records made after it would predict it. Give a column of its times (blank if "
            "never), or one that is no on the records before it and yes from then on."
        )
    came = (when <= first.time) & (first.status != Status.UNKNOWN)
    return replace(
        first,
        name=entry.name,
        written_as=YES,
        others=(),
        status=np.where(came, Status.EVENT, np.where(first.event, Status.NO_EVENT, first.status)),
        time=np.where(came, when, first.time),
    )


def event_times(ledger: LongTable, stays: Stays, entry: Entry) -> Floats:
    """From a column of an event's times, or a finding that turns to yes. NaN is never."""
    if _holds_times(entry):
        return stays.since_admission(entry, ledger, "times")
    times = -np.inf if entry.rows is None else stays.times[entry.rows]
    # A yes among the records counts only if it has a time.
    timed = (_findings(entry) == 1) & (np.isfinite(times) | (entry.rows is None))
    return extremes(np.where(timed, times, np.nan), entry.patient, len(ledger.ids))[0]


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
