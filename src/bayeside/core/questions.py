"""Questions for the user, where the data cannot choose between readings that give different risks.

Each choice is a patch to the study, so the study file is the whole record of the answers.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.messages import Language, Message, worded

# Keys and values of the study file, nested as its tables are.
Patch = Mapping[str, Any]
# In a patch: a value that the user must supply, such as a horizon.
BLANK = "..."

_asked: "ContextVar[dict[Message, Question] | None]" = ContextVar("asked", default=None)


@dataclass(frozen=True)
class Choice:
    """One answer. Once its patch is in the study, the question must not arise again."""

    label: Message
    """The answer, in words."""
    patch: Patch
    """The keys of the study that record it."""

    @property
    def needs_value(self) -> bool:
        """Whether it has a blank to fill, such as a horizon."""
        return self.filled(None).patch != self.patch

    def filled(self, value: object) -> "Choice":
        """With `value` in place of the blank."""
        return replace(self, patch=_filled(self.patch, value))

    def lines(self) -> str:
        """The patch as it is written in the study file."""
        import tomlkit

        return tomlkit.dumps(self.patch).strip()


@dataclass(frozen=True)
class Question:
    """A doubt, with its evidence. It may quote cells, so it is shown and never saved.

    One that does not block is an assumption: the run goes on as `suggested` says.
    """

    message: Message
    """What is asked, and about which place in the file."""
    choices: tuple[Choice, ...] = ()
    """The possible answers."""
    suggested: Choice | None = None
    """One of the choices, if one is safe."""
    evidence: tuple[Message, ...] = ()
    blocks: bool = True
    # An assumption that a model must remember, so its suggestion goes into the study unasked.
    lasting: bool = False
    # One that lasts, and changes which columns there are, so that even a review must read again.
    rearranges: bool = False

    @property
    def code(self) -> str:
        return self.message.code

    def heading(self, language: Language = "en") -> str:
        return "\n  ".join(worded(line, language) for line in (self.message, *self.evidence))

    def offer(self, choice: Choice) -> Message:
        code = "core.choice.suggested" if choice == self.suggested else "core.choice"
        return Message(code, number=self.choices.index(choice) + 1, label=choice.label)

    def text(self, language: Language = "en") -> str:
        """With the lines of the study file that give each answer."""
        lines = [self.heading(language)]
        for choice in self.choices:
            lines.append(f"  {self.offer(choice).text(language)}")
            lines += [f"       {line}" for line in choice.lines().splitlines() if line]
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.text()


class OpenQuestions(DataError):
    """A run that cannot go on until these are answered. `problems` were met along the way."""

    def __init__(self, questions: tuple[Question, ...], problems: tuple[Message, ...] = ()) -> None:
        super().__init__(*(question.message for question in questions), *problems)
        self.questions, self.problems = questions, problems

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.questions, self.problems)

    def text(self, language: Language = "en") -> str:
        parts = [Message("core.questions.open", count=len(self.questions)).text(language)]
        parts += [question.text(language) for question in self.questions]
        if self.problems:
            also = DataError(*self.problems).text(language)
            parts.append(Message("core.questions.also", problems=also).text(language))
        safe = all(question.suggested for question in self.questions)
        advice = Message("core.questions.or_accept") if safe else None
        return "\n\n".join([*parts, Message("core.questions.how", accept=advice).text(language)])


def ask(question: Question) -> None:
    """Record a doubt, then read on under the likeliest answer, so that one pass finds them all.

    Nothing is built from such a pass. Outside `collecting`, a blocking question raises at once.
    """
    if (asked := _asked.get()) is not None:
        asked.setdefault(question.message, question)
    elif question.blocks:
        raise OpenQuestions((question,))
    if not question.blocks:
        progress.note(question.message)


def ask_first(*questions: Question) -> NoReturn:
    """Ask, and end this pass: the answers decide what there is to read, as which sheet does."""
    if _asked.get() is None:
        raise OpenQuestions(questions)
    for question in questions:
        ask(question)
    raise DataError


@contextmanager
def collecting() -> Iterator[dict[Message, Question]]:
    """The questions that the enclosed reading asks, in order."""
    asked: dict[Message, Question] = {}
    token = _asked.set(asked)
    try:
        yield asked
    finally:
        _asked.reset(token)


def _filled(value: Any, given: object) -> Any:
    if isinstance(value, Mapping):
        return {key: _filled(each, given) for key, each in value.items()}
    return given if value == BLANK else value
