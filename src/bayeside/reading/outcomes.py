"""Reading an outcome: each of its values is placed by the study, the dictionary or the user."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place, listing
from bayeside.core.questions import Choice, Patch, Question, ask
from bayeside.reading.cells import Field
from bayeside.reading.levels import ANSWERS, RESULTS, level_texts, levels_by_label
from bayeside.reading.names import Names
from bayeside.reading.table import Table
from bayeside.reading.words import level_key, plain_number
from bayeside.study import BINARY, NO, YES, OutcomeDeclaration, Study, dictionary
from bayeside.study.headings import timing
from bayeside.study.outcomes import PLACEMENTS, Placement

MOST_VALUES = 30
# A sense is what a value says: yes, no, positive, negative, or a meaning of the dictionary.
_USUAL_EVENTS = (YES, "positive", "death")
_OPPOSITES = {YES: {NO}, "positive": {"negative"}, "death": {"recovery", "alive"}}
_WELL = {"recovery", "alive"}
_UNFINISHED = {"lost", "transfer", "ongoing"}
_CODE_FOR_UNKNOWN = re.compile(r"-\d+|9+|7{2,}|8{2,}|9+[78]")


@dataclass(frozen=True)
class OutcomeValue:
    """One distinct value of an outcome's column. It quotes a cell, so it is for the screen."""

    value: str
    count: int
    # None until the user has been asked.
    placement: Placement | None = None
    # Whether the study placed it. If not, the dictionary did.
    declared: bool = False
    # For a value that is not placed, where one placement is safe.
    suggestion: Placement | None = None
    sense: str | None = None


@dataclass(frozen=True, eq=False)
class Coding:
    """An outcome's column. Row `i` holds `values[codes[i]]`, or nothing where its code is -1."""

    name: str
    place: Place
    values: tuple[OutcomeValue, ...]
    codes: Integers
    declared: OutcomeDeclaration

    def placed(self, *placements: Placement | None) -> tuple[str, ...]:
        return tuple(each.value for each in self.values if each.placement in placements)

    def rows(self, *placements: Placement | None) -> Flags:
        """Rows with an empty cell are in none."""
        return self.holding(self.placed(*placements))

    def holding(self, values: Collection[str]) -> Flags:
        return np.array([*(each.value in values for each in self.values), False])[self.codes]

    @property
    def settled(self) -> bool:
        return not self.placed(None)

    @property
    def written(self) -> tuple[str, tuple[str, ...]]:
        """The commonest value of the event and, unless the column is yes or no, the others."""
        known = [v for v in self.values if v.placement in ("event", "no_event", "competing")]
        events = sorted((v for v in known if v.placement == "event"), key=lambda v: -v.count)
        if {v.sense for v in known} <= set(BINARY):
            pairs = ((v.sense == NO) == (v.placement == "event") for v in known)
            return (NO, (YES,)) if any(pairs) else (YES, ())
        event = events[0].value if events else next(iter(self.declared.event), YES)
        return event, self.placed("no_event", "competing")

    def choice(self, value: str, placement: Placement) -> Choice:
        """Once a study names an event, the dictionary names none: so the others go with it."""
        also = (*self.declared.event, *self.placed("event")) if placement == "event" else ()
        lists = {placement: list(dict.fromkeys([*also, value]))}
        return Choice(Message(f"reading.placement.{placement}"), {"outcomes": {self.name: lists}})

    def remembered(self) -> Patch:
        """Every placement, for a model to keep. Plain yes and no need no remembering."""
        if self.written[0] == YES and all(each.sense in BINARY for each in self.values):
            return {}
        lists = {each: list(self.placed(each)) for each in PLACEMENTS if self.placed(each)}
        return {"outcomes": {self.name: lists}}


def read_outcome(
    table: Table,
    column: str,
    event: Sequence[str] = (),
    declared: OutcomeDeclaration | None = None,
    *,
    doubtful: bool = False,
) -> Coding:
    """`coding_of`, with a question for each value that is not placed, and the event said.

    If `doubtful`, there is reason to think that yes is not the event, so only the study may say so.
    """
    coding = coding_of(table, column, event, declared)
    if doubtful:
        ask_which_is_the_event(coding, Message("reading.may_be_reversed"))
    if event and not coding.placed("event") and not coding.settled:
        levels = listing((each.value for each in coding.values), 12)
        raise DataError(Message("reading.event_absent", coding.place, event=event, levels=levels))
    for each in coding.values:
        if each.placement is None and not is_timed(table, coding):
            choices = {placement: coding.choice(each.value, placement) for placement in PLACEMENTS}
            what = Message(
                "reading.value_meaning", coding.place, value=each.value, count=each.count
            )
            suggested = choices[each.suggestion] if each.suggestion else None
            ask(Question(what, tuple(choices.values()), suggested))
    if coding.settled and (events := coding.placed("event")):
        others = coding.placed("no_event", "competing")
        rest = Message("reading.not_the_event", values=others) if others else None
        table.note(Message("reading.event_chosen", column=coding.name, event=events, rest=rest))
    return coding


def is_timed(table: Table, coding: Coding) -> bool:
    """Whether the outcome has a horizon, and this file has its times."""
    declared = coding.declared
    return bool(declared.horizon and declared.time and table.find(declared.time))


def ask_how_follow_up_ended(
    coding: Coding, column: str, early: Collection[str], time: Floats
) -> bool:
    """Whether anything was asked: of each value that is not placed, and of the `early` ones, which
    are not the event and with which some patient's time, in `column`, falls short of a horizon.
    """
    doubtful = [each for each in coding.values if each.placement is None or each.value in early]
    stay = timing(column) == "stay"
    for each in doubtful:
        endings: tuple[Placement, ...] = ("censored", "competing")
        offered = endings if each.placement else ("event", *endings, "unknown")
        choices = {placement: coding.choice(each.value, placement) for placement in offered}
        safe = each.suggestion
        if each.sense == "recovery":
            safe = safe or "competing"
        elif each.sense in (*BINARY, "negative", "alive") or level_key(each.value) == "0":
            # A stay ends in discharge, and a patient who has no time cannot be censored at it.
            untimed = np.isnan(time[coding.holding([each.value])]).mean() > 0.5
            safe = safe or (None if untimed else "competing" if stay else "censored")
        what = Message("reading.how_it_ended", coding.place, value=each.value, count=each.count)
        suggested = choices.get(safe) if safe and coding.placed("event") else None
        ask(Question(what, tuple(choices.values()), suggested))
    return bool(doubtful)


def coding_of(
    table: Table, column: str, event: Sequence[str] = (), declared: OutcomeDeclaration | None = None
) -> Coding:
    """`event` overrules the study's, and `declared` stands in for what it says of this column."""
    name = table.require(column)
    declared = (declared or declaration(table.study, name)).with_event(event)
    found = table.field(name, list(declared.placements))
    if not len(found.cells.values):
        raise DataError(Message("reading.empty_outcome", found.place))
    texts = level_texts(found.cells)
    groups, keys = pd.factorize(np.array([level_key(text) for text in texts], object))
    if len(keys) > MOST_VALUES:
        raise DataError(Message("reading.outcome_many_values", found.place, count=len(keys)))
    placements = {level_key(value): each for value, each in declared.placements.items()}
    values, absent = [], dict(placements)
    for number in range(len(keys)):
        members = np.flatnonzero(groups == number).tolist()
        counts = Counter({texts[i]: int(found.cells.counts[i]) for i in members})
        spellings = _spellings(found, texts[members[0]], found.cells.texts[members[0]])
        matches = [placements[key] for key in spellings if key in placements]
        absent = {key: each for key, each in absent.items() if key not in spellings}
        values.append(
            OutcomeValue(
                value=max(sorted(counts), key=counts.__getitem__),
                count=int(found.cells.counts[members].sum()),
                placement=next(iter(matches), None),
                declared=bool(matches),
                sense=_sense([key for key in spellings if key not in found.cells.labels]),
            )
        )
    order = sorted(range(len(values)), key=lambda i: (len(keys[i]) * keys[i].isdigit(), keys[i]))
    placed = _settled([values[i] for i in order], absent, declared)
    codes = found.cells.spread(np.argsort(order)[groups], -1)
    return Coding(name, found.place, tuple(placed), codes, declared)


def ask_which_is_the_event(coding: Coding, why: Message) -> None:
    """Where yes was taken as the event, and no as none, on nobody's word."""
    yes, no = ([v.value for v in coding.values if v.sense == sense] for sense in (YES, NO))
    said = any(_sense([level_key(value)]) in BINARY for value in coding.declared.event)
    if (yes or no) and not said and not any(v.declared for v in coding.values if v.value in yes):
        yes, no = yes or [YES], no or [NO]
        choices = tuple(
            Choice(
                Message("reading.this_is_the_event", event=event, others=others),
                {"outcomes": {coding.name: {"event": event, "no_event": others}}},
            )
            for event, others in ((yes, no), (no, yes))
        )
        ask(Question(Message("reading.which_event", coding.place), choices, evidence=(why,)))


def survival_is_yes(heading: str) -> bool:
    return dictionary.meaning(heading) in _WELL


def declaration(study: Study, name: str) -> OutcomeDeclaration:
    return study.outcomes.get(Names(study.outcomes).find(name) or "") or OutcomeDeclaration()


def _spellings(field: Field, text: str, code: str) -> list[str]:
    """Whatever a study may call this value: its text, its code, or a label of either."""
    declared, own = field.declared, [level_key(text), level_key(code)]
    for label, level in levels_by_label(declared).items():
        if {label, level_key(level)} & set(own[:2]):
            own += [label, level_key(level)]
    if declared.type == "binary" and len(declared.levels) == 2:
        levels = dict(zip(map(level_key, declared.levels), BINARY, strict=True))
        if not levels.keys() <= ANSWERS.keys():
            own += [levels[key] for key in own if key in levels]
    return list(dict.fromkeys(own))


def _sense(spellings: Sequence[str]) -> str | None:
    """A code that has a label says only what its label says."""
    words = [key for key in spellings if not key.isdigit()] or spellings
    senses = (ANSWERS.get(key) or RESULTS.get(key) or dictionary.meaning(key) for key in words)
    return next(filter(None, senses), None)


def _settled(
    values: Sequence[OutcomeValue], absent: Mapping[str, Placement], declared: OutcomeDeclaration
) -> list[OutcomeValue]:
    """`absent` is what the study places that this file does not hold."""
    numbers = {plain_number(level_key(each.value)) for each in values}
    stray = {
        each.value
        for each in values
        if _CODE_FOR_UNKNOWN.fullmatch(key := level_key(each.value))
        and (key[0] == "-" or float(key) - 1 not in numbers)
    }
    codes = {level_key(v.value) for v in values if v.value not in stray and v.sense is None}
    if any(key.isdigit() for key in (*codes, *(set(absent) - {"0", "1"} - _strays(absent)))):
        # Among other codes, 0 and 1 are not no and yes.
        values = [replace(v, sense=None) if level_key(v.value).isdigit() else v for v in values]
        absent = {key: each for key, each in absent.items() if not key.isdigit()}
    said = [(v.sense, v.placement) for v in values if v.placement]
    said += [(_sense([key]), placement) for key, placement in absent.items()]
    if not declared.event:
        present = {v.sense for v in values if not v.placement} - {sense for sense, _ in said}
        said += [(sense, "event") for sense in _USUAL_EVENTS if sense in present][:1]
    events = {sense for sense, placement in said if placement == "event"}
    # Of two values, the one that is not the named event needs no word.
    lone = len(values) == 2 and not declared.no_event and "event" in {v.placement for v in values}

    def settled(each: OutcomeValue) -> OutcomeValue:
        sense = each.sense
        alike = {placement for other, placement in said if sense and other == sense}
        kin = alike.pop() if len(alike) == 1 else None
        if sense in _UNFINISHED:
            return replace(each, suggestion=kin or "censored")
        if each.value in stray:
            return replace(each, suggestion="unknown")
        if sense == "recovery" and sense in events:
            return replace(each, suggestion=kin)  # "improved" may fall short of "cured"
        if kin or sense == "unknown":
            return replace(each, placement=kin or "unknown")
        well = sense in (NO, "negative", *_WELL) and not events & _WELL
        opposite = bool(events) and events <= _OPPOSITES.get(sense or "", set())
        return replace(each, placement="no_event") if well or opposite or lone else each

    return [each if each.placement else settled(each) for each in values]


def _strays(keys: Collection[str]) -> set[str]:
    return set(filter(_CODE_FOR_UNKNOWN.fullmatch, keys))
