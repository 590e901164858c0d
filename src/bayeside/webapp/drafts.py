"""A run that is being prepared: its files as read, its questions, and the study that answers them.

Whatever reads data is imported where it is used, so that the first page does not wait for it.
"""

import hashlib
import json
import tomllib
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Any

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Text
from bayeside.core.questions import Choice, Question
from bayeside.core.user_files import encoding_of
from bayeside.webapp.projects import Missing
from bayeside.webapp.records import FILES, Problem, said
from bayeside.webapp.runs import Asked, Offer, Run

if TYPE_CHECKING:
    from bayeside.model import RiskModel
    from bayeside.reading.table import Table
    from bayeside.study import Study
    from bayeside.workflows.editing import Change, Edit
    from bayeside.workflows.profile import ColumnProfile, Profile
    from bayeside.workflows.review import Review

# Each holds a file's cells, so only those being worked on are kept.
READINGS_KEPT = 4


@dataclass(frozen=True)
class _State:
    """All that a reading depends on. Equal states share one reading."""

    key: tuple[object, ...]
    draft: "Draft" = field(compare=False)


@dataclass
class Draft:
    """As the run stood when it was made. Make another after a change."""

    run: Run

    @cached_property
    def study_text(self) -> str:
        with FILES:
            content = self.run.study_file.read_bytes() if self.run.study_file.exists() else b""
        return content.decode(encoding_of(content, self.run.study_file.name))

    @cached_property
    def study(self) -> "Study":
        from bayeside.reading import load_study

        with FILES:
            return load_study(self.run.study_file if self.study_text else None)

    @property
    def study_error(self) -> DataError | None:
        """What is wrong with a study file that was spoilt by hand."""
        try:
            self.study  # noqa: B018
        except DataError as error:
            return error
        return None

    @cached_property
    def model(self) -> "RiskModel | None":
        """The model that it starts from."""
        return saved_model(self.run.path(self.run.model_option)) if self.run.model_option else None

    @cached_property
    def whole_study(self) -> "Study":
        """With what the model remembers, which also says how its files are read."""
        return self.model.study.overlaid(self.study) if self.model else self.study

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """The columns that name a row of repeated measurements, once both are known."""
        headings = getattr(self.model and self.model.encoder, "headings", None)
        named = vars(headings) if headings else self.run.record.entered
        keys = tuple(str(named[key]) for key in ("id", "time") if key in named)
        return keys if len(keys) == 2 else ()

    @cached_property
    def profiles(self) -> dict[str, "Profile"]:
        """By option. A second file counts if it holds more columns of the same patients."""
        job, given = self.run.job, self.run.files()
        names = [o.name for o in job.options if o.kind == "data" and o.name in given]
        names = [name for name in names if name in ("file", "patients")]
        unread = ("label", "role", "known", "monotone")
        return {name: _profile(self._state(unread, name, self.keys), name) for name in names}

    @property
    def tables(self) -> list["Table"]:
        """Of the files that could be read."""
        return [found.table for found in self.profiles.values() if found.table]

    @cached_property
    def columns(self) -> dict[str, "ColumnProfile"]:
        return {c.name: c for found in self.profiles.values() for c in found.variables}

    @cached_property
    def review(self) -> "Review":
        """Empty until the job can be tried."""
        from bayeside.workflows.review import Review

        if not self.run.ready:
            return Review((), ())
        return _review(self._state(("label",), repr(self.run.record.entered)))

    @property
    def problems(self) -> list[Problem]:
        return Problem.each(self.review.problems)

    @property
    def column_choices(self) -> dict[str, str]:
        """What an option may name, each with the description that a statistical file gives it."""
        from bayeside.study.headings import UNDER

        labels = {n: (t.label(n) or "").rpartition(UNDER)[2] for t in self.tables for n in t.labels}
        return {
            name: f"{name} ({shorten(labels[name], 60, placeholder='…')})"
            if not name.startswith(labels.get(name, ""))
            else name
            for name in (*self.columns, *self.whole_study.derived)
        }

    def event_label(self, outcome: str) -> Text | None:
        """It stands for the column and its value together."""
        declared = self.study.outcomes.get(outcome)
        return declared.label if declared else None

    def questions(self, asked: Iterable[Question]) -> list[Asked]:
        """Those still open with those answered, each always in the same place."""
        from bayeside.study.study import patch_into

        every, declared = {q.key: q for q in map(_shown, asked)}, tomllib.loads(self.study_text)
        for answer in self.run.record.answers:
            # It may since have been overruled, in the table of columns or by hand.
            patch_into(patched := deepcopy(declared), _chosen(answer).patch)
            if patched == declared and not every.get(answer.key, answer).is_open:
                every[answer.key] = answer
        places = {c.heading: place for place, c in enumerate(self.columns.values())}
        return sorted(every.values(), key=lambda q: (places.get(q.column or "", -1), q.text["en"]))

    def answer(self, question: Asked, number: int | None, typed: str = "") -> None:
        """In place of any earlier answer to it. None leaves it open."""
        from bayeside.workflows.editing import Change, patching, undoing

        answer = question.model_copy(update={"chosen": number, "typed": typed})
        edits = [undoing([Change(*change) for change in question.changes])]
        if number is not None:
            edits.append(patching(_chosen(answer).patch))
        made = self.edit(*edits)
        with self.run.changing() as record:
            record.answers = [each for each in record.answers if each.key != question.key]
            if number is not None:
                answer.changes = [(list(keys), old, new) for keys, old, new in made]
                record.answers.append(answer)

    def take_suggestions(self, asked: Iterable[Question], keys: Collection[str] | None) -> bool:
        """Of the questions with these keys, or else of all. Gives whether there were any."""
        chosen = (q for q in map(_shown, asked) if keys is None or q.key in keys)
        suggested = [question for question in chosen if question.suggested is not None]
        for question in suggested:
            self.answer(question, question.suggested)
        return bool(suggested)

    def as_suggested(self) -> "Study":
        """The study as it will be if she goes on."""
        asked = self.review.questions
        return self.whole_study.answered(*(q.suggested for q in asked if q.suggested))

    def rearranged(self) -> "Draft":
        """With the assumptions that split or join columns in its study, so that it shows them."""
        assumed = [question for question in self.review.assumptions if question.rearranges]
        self.take_suggestions(assumed, None)
        return Draft(self.run)

    def edit(self, *edits: "Edit") -> Sequence["Change"]:
        from bayeside.workflows.editing import edit_study

        with FILES:
            return edit_study(self.run.study_file, *edits) if edits else ()

    def _state(self, unread: tuple[str, ...], *more: object) -> _State:
        """`unread` are the keys of a variable that this reading does not depend on."""
        declared = tomllib.loads(self.study_text)
        variables = {
            name: kept
            for name, keys in declared.get("variables", {}).items()
            if (kept := {key: value for key, value in keys.items() if key not in unread})
        }
        study = repr(declared | {"variables": variables, "title": "", "population": ""})
        files = [self.run.path(name) for name in self.run.files()]
        stamps = [(file, file.stat().st_mtime_ns) for file in files if file.exists()]
        return _State((self.run.record_file, study, *stamps, *more), self)


@lru_cache(READINGS_KEPT)
def _profile(state: _State, option: str) -> "Profile":
    from bayeside.study import Study
    from bayeside.workflows.profile import profile

    draft = state.draft
    # In a table of answers or of studies, the study's variables are rows and not columns.
    study = draft.whole_study if draft.run.job.reads_patients else Study(file=draft.study.file)
    study = study.patched(
        draft.run.job.study_patch({o: draft.run.path(o) for o in draft.run.files()})
    )
    if draft.run.job.name == "experts":
        from bayeside.evidence.experts.answers import SHEETS, named_sheet

        # The job reads this sheet of our own workbook, so there is nothing to ask.
        with suppress(DataError):
            if sheet := named_sheet(draft.run.path(option), SHEETS):
                study = study.patched({"file": {"sheet": sheet}})
    if option != "file":
        study = study.model_copy(update={"file": study.file.of_other(option), "exclude": ()})
    return profile(draft.run.path(option), study, draft.keys if option == "file" else ())


@lru_cache(READINGS_KEPT)
def _review(state: _State) -> "Review":
    from bayeside.workflows.review import rehearse

    run = state.draft.run
    values = run.values(run.results) | {"study": state.draft.study}
    return rehearse(lambda: run.job.run(values if run.job.file_name else values | {"out": None}))


def saved_model(path: Path) -> "RiskModel":
    file = path / "model.json" if path.is_dir() else path
    if not file.exists():
        raise DataError(Message("webapp.model_gone"))
    return _loaded(file, file.stat().st_mtime_ns)


@lru_cache(64)
def _loaded(file: Path, _: int) -> "RiskModel":
    from bayeside.model.format.storage import load

    return load(file)


def _shown(question: Question) -> Asked:
    place, choices = question.message.place, question.choices
    return Asked(
        key=hashlib.sha256(repr(question.message).encode()).hexdigest()[:12],
        text=said(question.message),
        evidence=list(map(said, question.evidence)),
        column=place.column if place else None,
        blocks=question.blocks,
        offers=[
            Offer(label=said(c.label), patch=_as_saved(c.patch), needs_value=c.needs_value)
            for c in choices
        ],
        suggested=choices.index(question.suggested) if question.suggested else None,
    )


def _as_saved(patch: object) -> Any:
    return json.loads(json.dumps(patch))


def _chosen(answer: Asked) -> Choice:
    from bayeside.workflows.editing import completed

    if answer.chosen not in range(len(answer.offers)):
        raise Missing(answer.key)
    offer = answer.offers[answer.chosen or 0]
    choice = Choice(Message("core.text", text=offer.label), offer.patch)
    return completed(choice, answer.typed) if offer.needs_value else choice
