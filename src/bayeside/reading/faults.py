"""Cells that cannot be taken as they stand, and asking about those of many columns at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from bayeside.core.arrays import Integers
from bayeside.core.errors import Problems
from bayeside.core.messages import Message, listing
from bayeside.core.progress import holding_notes, note
from bayeside.core.questions import Choice, OpenQuestions, Question, ask, collecting
from bayeside.study import Study
from bayeside.study.study import patch_into

# "code" is a likely code for "not measured", and "category" one that is not among the levels.
# "other" is text that a model scores as its level of that name, and the only kind not left out.
FaultKind = Literal["unreadable", "impossible", "unit", "category", "code", "other"]

# A register's habits, which usually hold for all its columns: each with its wording for several.
_HABITS = {
    "reading.zeros": "reading.several.zeros",
    "reading.sentinel": "reading.several.sentinels",
    "reading.tick_box": "reading.several.tick_boxes",
}


@dataclass(frozen=True, eq=False)
class Fault:
    """Cells of one column that were not read as written. `rows` are positions in their table."""

    kind: FaultKind
    column: str
    rows: Integers
    message: Message
    # Whether a risk would mislead. It does not where the study says how to take such cells.
    withholds: bool = False


@dataclass(frozen=True, eq=False)
class FaultLog:
    """The faults of one table. Unless it `asks`, they are noted and never stop the reading."""

    asks: bool = True
    faults: list[Fault] = field(default_factory=list)


@contextmanager
def together(study: Study) -> Iterator[Problems]:
    """Put the enclosed questions, and raise the gathered problems, all at once at the end."""
    problems = Problems()
    with collecting() as asked, holding_notes() as notes:
        yield problems
    for message in (message for message in notes if message not in asked):
        note(message)
    questions = _merged(list(asked.values()), study)
    try:
        for question in questions:
            ask(question)
    except OpenQuestions:
        blocking = tuple(question for question in questions if question.blocks)
        raise OpenQuestions(blocking, tuple(problems.found)) from None
    problems.refuse()


def _merged(questions: Sequence[Question], study: Study) -> list[Question]:
    groups: dict[object, list[Question]] = defaultdict(list)
    for question in questions:
        shared = question.blocks and question.code in _HABITS
        shared = shared and not study.variable(question.message.parameters["column"]).ask_alone
        groups[question.code if shared else question.message].append(question)
    return [_as_one(group) if len(group) > 1 else group[0] for group in groups.values()]


def _as_one(group: Sequence[Question]) -> Question:
    """The questions have the same choices, each for its own column."""
    first, columns = group[0], [question.message.parameters["column"] for question in group]
    choices, suggested = [], None
    for alike in zip(*(question.choices for question in group), strict=True):
        patch: dict[str, Any] = {}
        for choice in alike:
            patch_into(patch, choice.patch)
        choices.append(Choice(alike[0].label, patch))
        if alike == tuple(question.suggested for question in group):
            suggested = choices[-1]
    alone = {"variables": {column: {"ask_alone": True} for column in columns}}
    choices.append(Choice(Message("reading.choice.ask_alone"), alone))
    message = Message(_HABITS[first.code], first.message.place, columns=listing(columns, 30))
    return Question(message, tuple(choices), suggested, tuple(q.message for q in group))
