"""Problems that users can mend. The command line shows them without a traceback."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from bayeside.core.messages import Language, Message

MOST_PROBLEMS_SHOWN = 40


class DataError(ValueError):
    """Problems in the user's files or options. Each says where, why and what to do."""

    def __init__(self, *messages: Message) -> None:
        super().__init__(*messages)
        self.messages = messages

    def text(self, language: Language = "en") -> str:
        if (count := len(self.messages)) == 1:
            return self.messages[0].text(language)
        lines = [Message("core.problems", count=count), *self.messages[:MOST_PROBLEMS_SHOWN]]
        if count > MOST_PROBLEMS_SHOWN:
            lines.append(Message("core.more_problems", count=count - MOST_PROBLEMS_SHOWN))
        return "\n- ".join(line.text(language) for line in lines)

    def __str__(self) -> str:
        return self.text()


class ImpossibleEvidenceError(DataError):
    """Findings that the network says cannot occur together."""


class LimitError(DataError):
    """Input past one of the stated limits."""


class PartlyDone(DataError):
    """The results were written, but some of them are missing."""


class WithheldRiskWarning(UserWarning):
    """Some rows have no risk, and their `flag` says why."""


class Problems:
    """Problems found so far. Each `with problems.gather():` block adds those that it raises."""

    def __init__(self) -> None:
        self.found: list[Message] = []

    def add(self, problem: Message) -> None:
        self.found.append(problem)

    @contextmanager
    def gather(self) -> Iterator[None]:
        try:
            yield
        except LimitError:
            raise
        except DataError as error:
            self.found += error.messages

    def refuse(self) -> None:
        """Raise them together, if there are any."""
        refuse(self.found)


def refuse(problems: Iterable[Message]) -> None:
    """Raise one error that lists all the problems, if there are any."""
    if found := list(dict.fromkeys(problems)):
        raise DataError(*found)


def check_choice(option: str, given: object, choices: Sequence[str]) -> None:
    if given not in choices:
        raise DataError(Message("core.not_a_choice", option=option, choices=choices, given=given))
