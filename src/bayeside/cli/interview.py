"""Putting questions to a person at a terminal, and saving the answers as a study file."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from bayeside.core.errors import DataError
from bayeside.core.messages import Language, Message, worded
from bayeside.core.questions import Choice, Question
from bayeside.workflows.editing import completed, edit_study, patching


@dataclass
class Interview:
    """Answers go in the study file that was given, or else in a new one beside the data.

    They may quote cells, so they stay out of the results folder, which is shared.
    """

    data: Path
    study: Path | None
    language: Language = "en"

    def __call__(self, questions: Sequence[Question]) -> list[Choice]:
        choices = []
        for number, question in enumerate(questions, start=1):
            self._say("", Message("cli.question", number=number, total=len(questions)))
            choices.append(self._chosen(question))
            self.study = self.study or _unused_name(self.data)
            edit_study(self.study, patching(choices[-1].patch))
        self._say(Message("cli.answers_saved", path=str(self.study)))
        return choices

    def _chosen(self, question: Question) -> Choice:
        offers = (f"  {question.offer(choice).text(self.language)}" for choice in question.choices)
        self._say(question.heading(self.language), *offers)
        numbered = {str(number): choice for number, choice in enumerate(question.choices, start=1)}
        prompt = Message("cli.choose", last=len(numbered))
        if question.suggested:
            prompt = Message("cli.choose_or_enter", last=len(numbered))
            numbered[""] = question.suggested
        while (choice := numbered.get(self._typed(prompt))) is None:
            pass
        while choice.needs_value:
            try:
                return completed(choice, self._typed(Message("cli.value")))
            except DataError as error:
                self._say(error.text(self.language))
        return choice

    def _typed(self, prompt: Message) -> str:
        print(prompt.text(self.language), end=" ", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            raise KeyboardInterrupt
        return line.strip()

    def _say(self, *lines: object) -> None:
        print(*(worded(line, self.language) for line in lines), sep="\n", file=sys.stderr)


def _unused_name(data: Path) -> Path:
    names = (data.with_name(f"{data.stem}.study{n if n > 1 else ''}.toml") for n in count(1))
    return next(path for path in names if not path.exists())
