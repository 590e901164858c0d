"""Event times and statuses, and the censoring codes that tell censoring from a competing event."""

import re
from dataclasses import dataclass, replace

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing
from bayeside.core.spelling import fold
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.evidence.timeline.reading.long_table import Entry, LongTable, extremes
from bayeside.evidence.timeline.reading.stays import Stays, one_day
from bayeside.model.longitudinal import Records, as_floats
from bayeside.model.outcome import Outcome, Status
from bayeside.reading.outcomes import read_event
from bayeside.reading.words import level_key
from bayeside.study import BINARY, NO, YES

_STILL_FOLLOWED = re.compile(
    r"cens|lost|perdu|still|ongoing|en cours|toujours|withdr|^(in.?patient|hospitali[sz]ed?)$"
)
_FOLLOW_UP = re.compile(
    r"^fu(?!ll)|fup|follow|lenfol|suivi|recul|surv|cens|last.?(contact|seen)|nouvel"
)
_DISCHARGE = re.compile(r"dischar|sortie|recover|gueri|home|domicile|stay|sejour|(?<![a-z])los\b")
_LONG_UNIT = re.compile(r"(?<![a-z])(months?|years?|yrs?|mois|ans?|annees?)(?![a-z])")
_SHORT_UNIT = re.compile(r"(?<![a-z])(min|mins|minutes?|secs?|seconds?|offset)(?![a-z])")
# Stays that typically last longer than this are follow-up, not stays in hospital.
LONGEST_USUAL_STAY_DAYS = 180
# In an unknown unit, this is a month of hours, or two years of days: it could be either.
LONGEST_UNQUESTIONED = 720


@dataclass(frozen=True)
class CensoringCodes:
    """The values of an outcome that are not its event: censoring, or a competing event."""

    censored: tuple[str, ...] = ()
    competing: tuple[str, ...] = ()
    # Whether nothing plainly said which is which.
    guessed: bool = False

    def interpretation(self, column: str) -> Message:
        values = {"censored": self.censored, "competing": self.competing}
        said = [Message(f"timeline.codes.{k}", values=listing(v)) for k, v in values.items() if v]
        meanings = Message("timeline.codes.both", first=said[0], last=said[1]) if said[1:] else said
        code = "timeline.codes.guessed" if self.guessed else "timeline.codes.read"
        return Message(code, column=column, meanings=meanings)


@dataclass(frozen=True, eq=False)
class StayOutcome(Outcome):
    """An event time and status per patient, and how the file wrote them."""

    name: str
    # The event's value and, unless that was yes, the other values.
    written_as: str
    others: tuple[str, ...]
    censoring_codes: CensoringCodes


def read_stay_outcome(
    long_table: LongTable,
    stays: Stays,
    column: str,
    event: str | None,
    others: tuple[str, ...] = (),
) -> StayOutcome:
    """The outcome that ends a stay. `others` are values known not to be the event."""
    entry, note = long_table.require(column), long_table.note
    values = entry.table.categories(entry.name)
    levels, seen = list(values.cat.categories), set(map(_value_key, values.dropna().unique()))
    codes = entry.per_patient(as_floats(values), stays.ids, "outcomes")
    if event and others and seen <= set(map(_value_key, others)):
        # A batch in which nobody had the event does not show it, yet is plain enough.
        happened = codes * 0
    else:
        found, event = read_event(entry.table, entry.name, event)
        happened = entry.per_patient(found.to_numpy(), stays.ids, "outcomes")
    rest, counts = np.unique(codes[happened == 0].astype(int), return_counts=True)
    others = () if event == YES else tuple(levels[code] for code in rest.tolist())
    meanings, time, censored = CensoringCodes(), _presumed_ends(stays), np.zeros(len(codes), bool)
    if stays.end is not None:
        endless = np.isnan(stays.end)
        known_until = np.where(endless, stays.last, stays.end)
        commonest_first = [levels[code] for code in rest[np.argsort(-counts, kind="stable")]]
        meanings = _censoring_codes(entry, stays, commonest_first, known_until[happened == 0])
        if commonest_first:
            note(meanings.interpretation(entry.name))
        gone = np.isin(codes, np.flatnonzero(list(map(_says_discharge, levels))))
        if (staying := _still_there(entry, happened, endless) & ~gone).any():
            note(Message("timeline.still_there", count=int(staying.sum())))
        happened = np.where(staying, 0.0, happened)
        censored = staying | np.isin(codes, [levels.index(level) for level in meanings.censored])
        time = np.where(endless & ~censored, time, known_until)
        if presumed := int((endless & ~censored & ~np.isnan(happened)).sum()):
            note(Message("timeline.presumed_ends", count=presumed))
    if unknown := int(np.isnan(happened).sum()):
        note(Message("timeline.no_outcome", count=unknown))
    status = np.where(censored, Status.CENSORED, happened)
    return StayOutcome.of(
        status,
        time=time,
        name=entry.name,
        written_as=event,
        others=others,
        censoring_codes=meanings,
    )


def read_intermediate_event(entry: Entry, stays: Stays, terminal: StayOutcome) -> StayOutcome:
    """An event during the stay. The `terminal` event, which ends the stay, competes with it."""
    when = event_times(stays, entry)
    if not _holds_times(entry) and _is_flag(entry, when):
        raise DataError(Message("timeline.event_without_time", entry.place))
    came = (when <= terminal.time) & (terminal.status != Status.UNKNOWN)
    otherwise = np.where(terminal.event, Status.NO_EVENT, terminal.status)
    status, time = np.where(came, Status.EVENT, otherwise), np.where(came, when, terminal.time)
    return replace(terminal, name=entry.name, written_as=YES, others=(), status=status, time=time)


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


def _censoring_codes(
    entry: Entry, stays: Stays, values: list[str], lengths: Floats
) -> CensoringCodes:
    """`values` come commonest first, and `lengths` are those of the stays that ended in them."""
    censored, guessed = [value for value in values if _STILL_FOLLOWED.search(fold(value))], False
    unsaid = [value for value in values if not _says_discharge(value)]
    if (declared := TimelineOptions.of(entry.table.study).censored) is not None:
        keys = set(map(_value_key, declared))
        censored = [value for value in values if value in censored or _value_key(value) in keys]
    elif unsaid and not censored:
        zero = [value for value in unsaid if _value_key(value) == "0"]
        follow_up = _is_follow_up(entry, stays, unsaid, float(np.nanmedian(lengths)))
        if follow_up:
            censored = zero or unsaid[:1]
        elif zero != values[:1]:
            # Survival data keep 0 for the censored, so a commoner code is taken for discharge.
            censored = zero
        guessed = follow_up is not False or bool(censored) or len(unsaid) > len(zero) > 0
    return CensoringCodes(tuple(censored), tuple(v for v in values if v not in censored), guessed)


def _says_discharge(text: str) -> bool:
    return bool(_DISCHARGE.search(fold(text)))


def _value_key(value: str) -> str:
    """A file that holds only 0 and 1 is read as no and yes, and another is not."""
    return {NO: "0", YES: "1"}.get(key := level_key(value), key)


def _is_follow_up(entry: Entry, stays: Stays, values: list[str], usual: float) -> bool | None:
    """Whether the end is that of follow-up, and not of a stay in hospital. None if nothing says."""
    end = fold(stays.headings.end or "")
    both = f"{fold(stays.headings.time)} {end}"
    if _says_discharge(end):
        return False
    if _FOLLOW_UP.search(end):
        return True
    if day := one_day(stays.clock):
        return usual > LONGEST_USUAL_STAY_DAYS * day
    if _LONG_UNIT.search(both):
        return True
    if _SHORT_UNIT.search(both):
        return False
    if usual > LONGEST_UNQUESTIONED:
        raise DataError(Message("timeline.censoring_unclear", entry.place, values=listing(values)))
    return None


def risk_set(records: Records, outcome: Outcome, landmark: float) -> Integers:
    """The patients who have a record by the landmark, and are still at risk then."""
    return np.flatnonzero((records.first <= landmark) & outcome.at_risk(landmark))
