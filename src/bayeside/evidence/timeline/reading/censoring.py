"""What each value of a stay's outcome means: the event, a competing event, or censoring."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing
from bayeside.core.questions import Choice, Question, ask
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.evidence.timeline.reading.stays import Stays, one_day
from bayeside.reading.outcomes import Coding, coding_of, declaration, read_outcome
from bayeside.reading.table import Table
from bayeside.reading.words import level_key
from bayeside.study import NO, YES, OutcomeDeclaration, dictionary, headings
from bayeside.study.durations import units_named
from bayeside.study.outcomes import PLACEMENTS, Placement

# Stays that typically last longer than this may be follow-up, and not stays in hospital.
LONGEST_USUAL_STAY_DAYS = 180
_ENDINGS: tuple[Placement, Placement] = ("competing", "censored")


@dataclass(frozen=True)
class CensoringCodes:
    """The values of an outcome that are not its event: censoring, or a competing event."""

    censored: tuple[str, ...] = ()
    competing: tuple[str, ...] = ()

    def interpretation(self, column: str) -> Message:
        values = {"censored": self.censored, "competing": self.competing}
        said = [Message(f"timeline.codes.{k}", values=listing(v)) for k, v in values.items() if v]
        meanings = Message("timeline.codes.both", first=said[0], last=said[1]) if said[1:] else said
        return Message("timeline.codes.read", column=column, meanings=meanings)


def read_coding(
    table: Table,
    name: str,
    stays: Stays,
    ends: Floats | None,
    event: Sequence[str],
    others: Sequence[str] = (),
    *,
    doubtful: bool = False,
) -> Coding:
    """`table` has a row per stay, with these `ends`. `others` are known not to be the event.

    Where stays have an end, "no event" is not answer enough: it is competing, or censored.
    """
    declared = declaration(table.study, name).with_event(event)
    listed = TimelineOptions.of(table.study).censored if ends is not None else None
    declared = _with_censored(coding_of(table, name, event, declared), listed, others)
    coding = coding_of(table, name, event, declared)
    if ends is None or coding.settled or (event and not coding.placed("event")):
        coding = read_outcome(table, name, event, declared, doubtful=doubtful)
    for each in coding.values if ends is not None else ():
        if each.placement is None:
            choices = {p: _choice(coding, each.value, p) for p in PLACEMENTS if p != "no_event"}
            what = Message(
                "reading.value_meaning", coding.place, value=each.value, count=each.count
            )
            suggested = next((c for p, c in choices.items() if p == each.suggestion), None)
            ask(Question(what, tuple(choices.values()), suggested))
    if not coding.settled and not coding.placed("event"):
        raise DataError
    values = []
    for each in coding.values:
        placement = each.placement or each.suggestion or "competing"
        if each.placement == "no_event" and each.sense != "recovery" and ends is not None:
            placement = _ending(coding, each.value, stays, ends) if listed is None else "competing"
        values.append(replace(each, placement=placement))
    return replace(coding, values=tuple(values))


def _with_censored(
    coding: Coding, listed: Sequence[str] | None, others: Sequence[str]
) -> OutcomeDeclaration:
    """The declaration, with what `[timeline] censored` and a model's other values add to it.

    That key, alone, says that every value but the event and those listed ends the stay.
    """
    declared, keys = coding.declared, set(map(_value_key, listed or ()))
    alone = listed is not None and not (
        declared.competing or declared.no_event or declared.censored
    )
    rest = alone and bool(coding.placed("event") or declared.event)
    known, censored, no_event = set(map(_value_key, others)), [], []
    for each in coding.values:
        key = _value_key(each.value)
        if each.placement == "event" or (each.declared and each.placement != "no_event"):
            continue
        if key in keys or (rest and each.suggestion == "censored" and each.sense != "transfer"):
            censored.append(each.value)
        elif not each.placement and (key in known or (rest and each.suggestion != "unknown")):
            no_event.append(each.value)
    kept = [v for v in declared.no_event if _value_key(v) not in map(_value_key, censored)]
    lists = {"censored": (*declared.censored, *censored), "no_event": (*kept, *no_event)}
    return declared.model_copy(update=lists)


def _choice(coding: Coding, value: str, placement: Placement) -> Choice:
    choice = coding.choice(value, placement)
    if placement in _ENDINGS:
        return replace(choice, label=Message(f"timeline.choice.{placement}"))
    return choice


def _ending(coding: Coding, value: str, stays: Stays, ends: Floats) -> Placement:
    """Whether patients with this value left the ward, or were only no longer followed."""
    own, events = ends[coding.holding([value])], ends[coding.rows("event")]
    own = own[~np.isnan(own)]
    if not len(own) or own.min() >= np.nanmax(events, initial=0) > 0:
        # Nobody left while events still happened, so both readings give the same risks.
        return "competing"
    likely, sure = _by_the_clock(stays, float(np.median(own)))
    if len(coding.placed("no_event", "competing", None)) > 1 and likely == "competing":
        # Beside a value for discharge, another may well mean "still there".
        likely, sure = None, False
    choices = {placement: _choice(coding, value, placement) for placement in _ENDINGS}
    code = f"timeline.assumed.{likely}" if sure else "timeline.discharged_or_censored"
    what, suggested = Message(code, coding.place, value=value), choices[likely] if likely else None
    ask(Question(what, tuple(choices.values()), suggested, blocks=not sure))
    return likely or "competing"


def _by_the_clock(stays: Stays, usual: float) -> tuple[Placement | None, bool]:
    """What the end's heading and the `usual` length suggest, and whether they leave no doubt."""
    end, day = stays.headings.end or "", one_day(stays.clock)
    words = headings.spaced(end).split()
    if headings.mentions(end, "stay_length") or "recovery" in map(dictionary.meaning, words):
        return "competing", True
    followed = headings.mentions(end, "follow_up")
    if not followed and usual <= LONGEST_USUAL_STAY_DAYS * day:
        return "competing", True
    if stays.stops is not None:
        # Start-stop rows are survival data, in which a last row with no event is censored.
        return "censored", True
    long = {"months", "years"} & units_named(f"{stays.headings.time} {end}")
    return "censored" if followed or day or long else None, False


def _value_key(value: str) -> str:
    """A study may write 0 and 1 as no and yes."""
    return {NO: "0", YES: "1"}.get(key := level_key(value), key)
