"""Messages and studies without the text that few patients have, whoever put it there."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags
from bayeside.core.messages import DATA_FRAME, Message, Place
from bayeside.reading.cells import FEWEST_TO_NAME, Cells
from bayeside.reading.rare import patients_of, says_nothing_personal
from bayeside.reading.table import Table
from bayeside.reading.words import as_text, plain_number, unescaped, word
from bayeside.study import NO, OutcomeDeclaration, Study, Variable
from bayeside.study.disclosure import Disclosure
from bayeside.study.outcomes import PLACEMENTS

WITHHELD = Message("reading.withheld")
# The same, where only text will do.
ELLIPSIS = "…"
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=\d)(?=\D)|(?<=\D)(?=\d)")


class Census:
    """Counts the patients whose cells hold a text, whole or in part."""

    def __init__(self, record: Disclosure) -> None:
        self._record = record
        self._counts: dict[str, int] = {}

    def patients(self, text: str) -> int:
        """The most in any one column. Counting stops at enough for the text to be named."""
        if text not in self._counts:
            most = 0
            for table, column in self._columns:
                if (rows := column.holding(text)) is not None:
                    few = rows.sum() < FEWEST_TO_NAME
                    most = max(
                        most, rows.sum() if few else len(pd.unique(patients_of(table)[rows]))
                    )
                if most >= FEWEST_TO_NAME:
                    break
            self._counts[text] = most
        return self._counts[text]

    def may_keep(self, value: str, *, unseen: bool = False) -> bool:
        """Whether a model may remember a value. With `unseen`, also one that nobody has."""
        if says_nothing_personal(value) or _phrase(value) in self._public:
            return True
        return (count := self.patients(value)) >= FEWEST_TO_NAME or (unseen and not count)

    def study(self, study: Study) -> Study:
        """Without the rare cells that answers put in it. A later file is asked about them again."""
        variables = {name: self._variable(each) for name, each in study.variables.items()}
        outcomes = {name: self._outcome(each) for name, each in study.outcomes.items()}
        return _changed(study, variables=variables, outcomes=outcomes)

    def message(self, message: Message) -> Message:
        """With `WITHHELD` for each quoted cell and row's name that few patients have."""
        parameters = {
            # A format is no text, and a lone row is named as a list of rows is.
            name: value if name == "spec" else self._said(value, message.place, name == "row")
            for name, value in message.parameters.items()
        }
        return Message(message.code, self._said(message.place, None), **parameters)

    def _said(self, value: Any, place: Place | None, names_row: bool = False) -> Any:
        if isinstance(value, Message):
            return self.message(value)
        if isinstance(value, Place):
            return replace(
                value, file=self._said(value.file, None), rows=self._said(value.rows, None)
            )
        if isinstance(value, tuple):
            items = [self._said(item, place, True) for item in value]
            return tuple(v for at, v in enumerate(items) if v != WITHHELD or v not in items[:at])
        if isinstance(value, dict):
            return WITHHELD if any(map(self._is_private, _strings(value.values()))) else value
        if isinstance(value, str):
            return WITHHELD if self._is_private(value) else value
        if names_row and isinstance(value, Hashable) and any(value in ids for ids in self._ids):
            return WITHHELD
        return WITHHELD if isinstance(value, float) and value in self._cells_at(place) else value

    def _is_private(self, text: str) -> bool:
        phrase, measured = _phrase(text), not np.isnan(plain_number(text))
        if phrase in self._public or (says_nothing_personal(text) and not measured):
            return False
        if text in self._record.withheld:
            return True
        if count := self.patients(text):
            return count < FEWEST_TO_NAME
        # No cell holds it, but it may have been put together from one.
        words = [each for each in phrase.split() if len(each) > 2 and f" {each} " != phrase]
        return not measured and not all(self.may_keep(each, unseen=True) for each in words)

    def _cells_at(self, place: Place | None) -> Iterator[float]:
        """The numbers in the very cells that a message points to."""
        for table in self._record.tables if place and place.column and place.rows else ():
            if place and table.name == place.file and (name := table.find(place.column or "")):
                cells = table.cells(name)
                yield from cells.spread(cells.plain, np.nan)[table.index.isin(place.rows)].tolist()

    def _variable(self, declared: Variable) -> Variable:
        keep = self.may_keep
        # A tick box's mark is written as a level, but it was the file that gave it.
        ticked = declared.blank == NO and declared.type == "binary" and not self._record.studies
        marks = (mark for mark in declared.levels if ticked and not says_nothing_personal(mark))
        rare = any(0 < self.patients(mark) < FEWEST_TO_NAME for mark in marks)
        return _changed(
            declared,
            levels=() if rare else declared.levels,
            read_as={old: new for old, new in declared.read_as.items() if keep(old) and keep(new)},
            other_units={unit: size for unit, size in declared.other_units.items() if keep(unit)},
            # A study may list codes for files to come.
            missing=tuple(code for code in declared.missing if keep(code, unseen=True)),
        )

    def _outcome(self, declared: OutcomeDeclaration) -> OutcomeDeclaration:
        only = declared.event if len(declared.event) == 1 else ()
        gone = [v for v in declared.placements if not self.may_keep(v, unseen=v in only)]
        lists = {
            each: tuple(v for v in getattr(declared, each) if v not in gone) for each in PLACEMENTS
        }
        label = declared.label
        # With a horizon, a label is made for the outcome, which quotes its event.
        for value in gone:
            if isinstance(label, dict):
                label = {k: v.replace(f"= {value}", f"= {ELLIPSIS}") for k, v in label.items()}
        return _changed(declared, label=label, **lists)

    @cached_property
    def _public(self) -> set[str]:
        """Headings, the study's own words, and all that a saved model holds."""
        record = self._record
        texts: list[Any] = [study.model_dump(exclude_defaults=True) for study in record.studies]
        texts += [(column.name, column.levels) for column in record.columns]
        answers = {"read_as", "other_units", "missing"}
        skipped: Any = {
            "variables": {"__all__": answers},
            "outcomes": {"__all__": set(PLACEMENTS)},
            "exclude": {"__all__": {"where"}},
        }
        for table in record.tables:
            texts += [table.columns, table.headings, table.labels, _names(table.name)]
            texts.append(table.study.model_dump(exclude_defaults=True, exclude=skipped))
        return set(map(_phrase, _strings(texts)))

    @cached_property
    def _columns(self) -> list[tuple[Table, "_Column"]]:
        tables = sorted(self._record.tables.items(), key=lambda pair: pair[1] is None)
        return [(t, _Column(t.cells(name))) for t, _ in tables for name in t.columns] + [
            (table, _Column(Cells(codes, np.asarray(values, object))))
            for table, _ in tables
            if _has_ids(table)
            for codes, values in [pd.factorize(table.index.map(as_text))]
        ]

    @cached_property
    def _ids(self) -> list[pd.Index]:
        return [table.index for table in self._record.tables if _has_ids(table)]


class _Column:
    def __init__(self, cells: Cells) -> None:
        self.cells = cells

    def holding(self, text: str) -> Flags | None:
        """The rows that hold the text, if there are any."""
        found, phrase = self.cells.plain == plain_number(text), _phrase(text)
        if phrase.strip() and phrase in self._all:
            found[[at for at, own in self._phrases.items() if phrase in own]] = True
        return self.cells.spread(found, False) if found.any() else None

    @cached_property
    def _phrases(self) -> dict[int, str]:
        cells = self.cells
        words = {at: _phrase(str(cells.values[at])) for at in cells.words}
        labels = enumerate(cells.texts) if cells.labels else ()
        return words | {
            at: _phrase(cells.labels[text]) for at, text in labels if text in cells.labels
        }

    @cached_property
    def _all(self) -> str:
        return "\n".join(self._phrases.values())


def _phrase(text: str) -> str:
    """Bare words and numbers, each between spaces, so that one phrase can be sought in another."""
    return f" {' '.join(_BETWEEN_WORDS.sub(' ', word(unescaped(text))).split())} "


def _has_ids(table: Table) -> bool:
    """A frame's labels name its patients, unless they merely count rows."""
    index = table.index
    counts = index.dtype.kind in "iu" and index.name is None
    return table.name == DATA_FRAME and not counts


def _names(file: str | Message) -> object:
    return file if isinstance(file, str) else [_names(v) for v in file.parameters.values()]


def _strings(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, Mapping):
            yield from _strings([*value, *value.values()])
        elif isinstance(value, list | tuple):
            yield from _strings(value)


def _changed(table: Any, **keys: object) -> Any:
    """A table of the study with these keys: the same one, if they are as they were."""
    changes = {key: value for key, value in keys.items() if value != getattr(table, key)}
    return table.model_copy(update=changes) if changes else table
