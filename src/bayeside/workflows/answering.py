"""Reading until no question is open: from the study, the suggestions, or a person."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, NamedTuple, TypeVar, cast

from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.core.questions import Choice, OpenQuestions, Question, collecting
from bayeside.reading.privacy import Census
from bayeside.study import Study, disclosure
from bayeside.workflows.sharing import shareable

T = TypeVar("T")
# A front end that can put questions to someone. It gives a choice for each.
Person = Callable[[Sequence[Question]], Sequence[Choice]]

_person: ContextVar[Person | None] = ContextVar("person", default=None)
_rehearsing: ContextVar[bool] = ContextVar("rehearsing", default=False)


class Pass(NamedTuple, Generic[T]):
    """One reading. `value` stands only if there is no question and no error."""

    value: T | None
    questions: tuple[Question, ...]
    assumptions: tuple[Question, ...]
    notes: tuple[Message, ...]
    error: DataError | None
    # With the lasting assumptions in it.
    study: Study


class Answered(NamedTuple, Generic[T]):
    value: T
    study: Study
    # The suggestions that were taken unseen, for the report to list.
    accepted: tuple[Message, ...]


def read_once(read: Callable[[Study], T], study: Study, *, to_build: bool = False) -> Pass[T]:
    """One reading with no answers. It starts again with the assumptions that the study needs."""
    found, made = _pass(read, study), dict[Message, Question]()
    while needed := {
        q.message: q
        for q in found.assumptions
        if (q.rearranges or (q.lasting and to_build)) and q.message not in made
    }:
        made |= needed
        suggestions = [q.suggested for q in needed.values() if q.suggested]
        found = _pass(read, found.study.answered(*suggestions))
    assumptions = made | {question.message: question for question in found.assumptions}
    notes = dict.fromkeys((*made, *found.notes))
    return found._replace(assumptions=tuple(assumptions.values()), notes=tuple(notes))


def _pass(read: Callable[[Study], T], study: Study) -> Pass[T]:
    value, error = None, None
    disclosure.current().tables.clear()
    with collecting() as asked, progress.holding_notes() as notes:
        try:
            value = read(study)
        except DataError as raised:
            error = raised
    blocking = tuple(question for question in asked.values() if question.blocks)
    assumed = tuple(question for question in asked.values() if not question.blocks)
    return Pass(value, blocking, assumed, tuple(notes), error, study)


def is_rehearsal() -> bool:
    """Whether the job will stop once it has read, to show what it would ask and assume."""
    return _rehearsing.get()


def answered(read: Callable[[Study], T], study: Study, *, accept: bool = False) -> Answered[T]:
    """`read(study)`, read again with each round of answers until it asks nothing.

    `read` must write nothing. A second round is needed only where an answer, such as which
    sheet, decides what there is to read.

    Notes go to the screen whole. What is returned may be written, and so holds no text that few
    of the patients have.
    """
    with disclosure.recording() as record:
        if _rehearsing.get():
            raise Rehearsed(read_once(read, study))
        found = _until_settled(read, study, accept)
        if not record.tables:
            return found
        return shareable(found._replace(study=found.study.for_model()), Census(record))


def _until_settled(read: Callable[[Study], T], study: Study, accept: bool) -> Answered[T]:
    accepted: list[Message] = []
    settled: set[Message] = set()
    while (found := read_once(read, study, to_build=True)).questions:
        if again := [q for q in found.questions if q.message in settled]:
            raise OpenQuestions(tuple(again))
        settled.update(question.message for question in found.questions)
        taken = [(q, q.suggested) for q in found.questions if accept and q.suggested]
        choices = [choice for _, choice in taken]
        accepted += [
            Message("workflows.accepted", question=q.message, choice=c.label) for q, c in taken
        ]
        if rest := tuple(q for q in found.questions if not (accept and q.suggested)):
            if (person := _person.get()) is None:
                raise OpenQuestions(rest, found.error.messages if found.error else ())
            choices += person(rest)
        study = study.answered(*choices)
    for note in (*accepted, *found.notes):
        progress.note(note)
    if found.error:
        raise found.error
    return Answered(cast(T, found.value), found.study, tuple(accepted))


@contextmanager
def asking(person: Person | None) -> Iterator[None]:
    """Put the enclosed work's questions to `person`, instead of raising them."""
    token = _person.set(person)
    try:
        yield
    finally:
        _person.reset(token)


class Rehearsed(Exception):
    """Ends a job that was run only for its reading."""

    def __init__(self, found: Pass[Any]) -> None:
        self.found = found


@contextmanager
def rehearsing() -> Iterator[None]:
    token = _rehearsing.set(True)
    try:
        yield
    finally:
        _rehearsing.reset(token)
