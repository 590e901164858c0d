"""What a job would ask about a file, and what it would assume."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from bayeside import reading
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath
from bayeside.core.messages import Language, Message
from bayeside.core.questions import Question
from bayeside.evidence.cohort.enrolment import read_enrolment
from bayeside.reading.arguments import Columns, Events
from bayeside.reading.timing import Horizons, Timing, Values
from bayeside.study import Study
from bayeside.workflows.answering import Pass, Rehearsed, read_once, rehearsing


@dataclass(frozen=True, repr=False)
class Review:
    """What a job would ask and assume. It may quote cells: it is for the person at the screen."""

    questions: tuple[Question, ...]
    """What must be answered before a model is built."""
    assumptions: tuple[Question, ...]
    """What is taken for granted, with the choices that would change it, if there are any."""
    problems: tuple[Message, ...] = ()
    """What must be mended in the file or the study, unless an answer does so."""
    set_aside: Mapping[str, Message] = field(default_factory=dict)
    """The columns that would not be used, and why."""

    def text(self, language: Language = "en") -> str:
        listed: list[Message | Question] = []
        if not self.questions and not self.problems:
            listed.append(Message("workflows.review.ready"))
        for name in ("questions", "problems", "assumptions"):
            if items := getattr(self, name):
                listed += [Message(f"workflows.review.{name}", count=len(items)), *items]
        return "\n\n".join(item.text(language) for item in listed)

    def __repr__(self) -> str:
        return self.text()


def review(
    source: reading.Source,
    outcome: Columns,
    *,
    event: Events = None,
    time: str | None = None,
    start: str | None = None,
    horizon: Horizons = None,
    competing: Values = None,
    study: StrPath | Study | None = None,
) -> Review:
    """Read a register as `cohort` would, and build nothing."""
    read = partial(read_enrolment, source, outcome, event, directions=True)
    timing = Timing(time, start, horizon, competing)
    found = read_once(read, timing.declared_in(reading.load_study(study), outcome))
    if found.error and not found.questions:
        raise found.error
    return _review_of(found)


def rehearse(job: Callable[[], object]) -> Review:
    """The review of any job, found by stopping it once it has read its data."""
    try:
        with rehearsing():
            job()
    except Rehearsed as stopped:
        return _review_of(stopped.found)
    except DataError as error:
        return Review((), (), error.messages)
    return Review((), ())


def _review_of(found: Pass[Any]) -> Review:
    assumed = {question.message: question for question in found.assumptions}
    assumptions = (assumed.get(note) or Question(note, blocks=False) for note in found.notes)
    problems = found.error.messages if found.error else ()
    # A job that builds on patients reads them, alone or first of several things, as one value.
    aside = getattr(found.value[0] if type(found.value) is tuple else found.value, "set_aside", {})
    return Review(found.questions, tuple(assumptions), problems, aside)
