"""Putting questions to a person at a terminal, and saving the answers as a study file."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place
from bayeside.core.questions import Choice, Question


@dataclass
class Interview:
    """Answers go in the study file that was given, or else in a new one beside the data.

    They may quote cells, so they stay out of the results folder, which is shared.
    """

    data: Path
    study: Path | None

    def __call__(self, questions: Sequence[Question]) -> list[Choice]:
        from bayeside.reading.study_file import save_answer

        choices = []
        for number, question in enumerate(questions, start=1):
            _say(f"\n{Message('cli.question', number=number, total=len(questions))}")
            choices.append(_chosen(question))
            self.study = self.study or _unused_name(self.data)
            save_answer(self.study, choices[-1])
        _say(Message("cli.answers_saved", path=str(self.study)))
        return choices


def _chosen(question: Question) -> Choice:
    _say(question.heading(), *(f"  {question.offer(choice)}" for choice in question.choices))
    numbered = {str(number): choice for number, choice in enumerate(question.choices, start=1)}
    prompt = Message("cli.choose", last=len(numbered))
    if question.suggested:
        numbered[""], prompt = (
            question.suggested,
            Message("cli.choose_or_enter", last=len(numbered)),
        )
    while (choice := numbered.get(_typed(prompt))) is None:
        pass
    return _with_value(choice) if choice.needs_value else choice


def _with_value(choice: Choice) -> Choice:
    """Asked again until the study can hold it."""
    from bayeside.reading.study_file import validated
    from bayeside.study import Study

    while True:
        typed = _typed(Message("cli.value"))
        try:
            value: object = float(typed.replace(",", "."))
        except ValueError:
            value = typed
        try:
            validated(Study, choice.filled(value).patch, Place(typed))
        except DataError as error:
            _say(error)
        else:
            if typed:
                return choice.filled(value)


def _typed(prompt: Message) -> str:
    print(prompt, end=" ", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise KeyboardInterrupt
    return line.strip()


def _say(*lines: object) -> None:
    print(*lines, sep="\n", file=sys.stderr)


def _unused_name(data: Path) -> Path:
    names = (data.with_name(f"{data.stem}.study{n if n > 1 else ''}.toml") for n in count(1))
    return next(path for path in names if not path.exists())
