"""Untyped columns, held as their distinct values so that each is read only once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeside.core import progress
from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.messages import Message, Place, listing
from bayeside.core.questions import Choice, Question, ask
from bayeside.reading.faults import Fault, FaultKind, FaultLog
from bayeside.reading.words import (
    MISSING_WORDS,
    as_text,
    level_key,
    plain_number,
    plain_numbers,
    word,
)
from bayeside.study import NO, Column, Study, Variable
from bayeside.study.dictionary import meaning
from bayeside.study.syntax import toml_key

# A text that fewer rows share could point to one patient, so no study or model may hold it.
FEWEST_TO_NAME = 5

_LEAVE_OUT = "reading.choice.leave_out"


@dataclass(frozen=True, eq=False)
class Cells:
    """Row `i` holds `values[codes[i]]`, or nothing where its code is -1. Every value occurs."""

    codes: Integers
    values: NDArray[Any]  # float64 when all are numbers, else objects
    # SPSS and Stata name their codes: the text of a value, and its label.
    labels: Mapping[str, str] = field(default_factory=dict)
    categorical: bool = False

    @cached_property
    def plain(self) -> Floats:
        """For each value, the ordinary finite number that it is, else NaN."""
        if self.values.dtype.kind == "f":
            return np.where(np.isfinite(self.values), self.values, np.nan)
        return plain_numbers(self.values.tolist())

    @cached_property
    def words(self) -> dict[int, str]:
        """The folded text of each value that is not an ordinary number, by its position."""
        return {i: word(self.values[i]) for i in np.flatnonzero(np.isnan(self.plain)).tolist()}

    @cached_property
    def texts(self) -> list[str]:
        return [as_text(value) for value in self.values.tolist()]

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def spread(self, per_value: NDArray[Any], missing: object) -> NDArray[Any]:
        """One entry per row, from one entry per value."""
        return np.append(per_value, np.array([missing], dtype=per_value.dtype))[self.codes]

    def without(self, dropped: Flags) -> "Cells":
        """These cells, with the flagged values made missing."""
        if not dropped.any():
            return self
        renumbered = np.where(dropped, -1, np.cumsum(~dropped) - 1).astype(np.int32)
        kept = replace(self, codes=self.spread(renumbered, -1), values=self.values[~dropped])
        if "plain" in vars(self):
            vars(kept)["plain"] = self.plain[~dropped]
        return kept

    def with_codes(self, codes: Integers) -> "Cells":
        """Other rows of the same values, less the values that no longer occur."""
        cells = replace(self, codes=codes)
        return cells.without(cells.counts == 0)

    def take(self, rows: Flags | Integers) -> "Cells":
        return self.with_codes(self.codes[rows])

    def replaced(self, values: Sequence[object], blank: object = None) -> "Cells":
        """These cells with another value for each distinct one, and for the empty ones."""
        codes, distinct = pd.factorize(np.array([*values, blank], dtype=object))
        return replace(self, values=distinct).with_codes(codes.astype(np.int32)[self.codes])

    def filled_down(self) -> "Cells":
        last_filled = np.maximum.accumulate(np.arange(len(self.codes)) * (self.codes >= 0))
        return replace(self, codes=self.codes[last_filled])


def cells_of(column: NDArray[Any] | pd.Series) -> Cells:
    """Any column as cells. Text of nothing but spaces is missing."""
    if isinstance(column, pd.Series) and isinstance(column.dtype, pd.CategoricalDtype):
        values = np.asarray(column.dtype.categories, dtype=object)
        cells = Cells(column.array.codes.astype(np.int32), values, categorical=True)
        cells = cells.without(cells.counts == 0)
    else:
        array = column.array if isinstance(column, pd.Series) else column
        try:
            codes, distinct = pd.factorize(np.asarray(array) if array.dtype == "str" else array)
        except TypeError:  # lists or other values that cannot be compared
            codes, distinct = pd.factorize(np.array([as_text(cell) for cell in array], object))
        exact = distinct.dtype.kind == "f" or (
            distinct.dtype.kind in "iu" and np.abs(np.asarray(distinct)).max(initial=0) < 2**53
        )
        cells = Cells(codes.astype(np.int32), np.asarray(distinct, np.float64 if exact else object))
        if exact:
            return cells
    with suppress(TypeError):  # unless all are text
        return cells.without(~np.fromiter(map(bool, map(str.strip, cells.values.tolist())), bool))
    blank = [isinstance(value, str) and not value.strip() for value in cells.values.tolist()]
    return cells.without(np.array(blank, dtype=bool))


def as_cells(source: Cells | pd.Series) -> Cells:
    return source if isinstance(source, Cells) else cells_of(source)


def occupied(columns: Iterable[Cells], rows: int) -> Flags:
    """Which of so many rows have a value in any of these columns."""
    return reduce(np.logical_or, (cells.codes >= 0 for cells in columns), np.zeros(rows, bool))


def joined(parts: Sequence[Cells]) -> Cells:
    """One column from its consecutive pieces."""
    if len(parts) == 1:
        return parts[0]
    distinct = [part.values for part in parts]
    # Numbers mixed with their own texts would be twice as many, and be parsed one by one.
    if any(each.dtype.kind == "f" for each in distinct) and not any(part.words for part in parts):
        distinct = [part.plain for part in parts]
    renumbered, values = pd.factorize(np.concatenate(distinct))
    pieces = np.split(renumbered.astype(np.int32), np.cumsum([len(p.values) for p in parts[:-1]]))
    codes = [part.spread(piece, -1) for part, piece in zip(parts, pieces, strict=True)]
    return replace(parts[0], codes=np.concatenate(codes), values=values)


@dataclass(frozen=True, eq=False)
class Field:
    """One column to be typed: its cells, the study that declares it, and where they came from."""

    name: str
    cells: Cells
    study: Study
    place: Place
    rows: pd.Index
    on_note: Callable[[Message], None]
    log: FaultLog
    # What a model remembers of the column, where it is read for one.
    model: Column | None = None

    @property
    def declared(self) -> Variable:
        return self.study.variable(self.name)

    def describe(self, code: str, **parameters: Any) -> Message:
        """Its wording may use `place`, `column`, and the column's `key` in the study file."""
        parameters.setdefault("place", self.place)
        return Message(code, column=self.name, key=toml_key(self.name), **parameters)

    def note(self, code: str, **parameters: Any) -> None:
        self.on_note(self.describe(code, **parameters))

    def choice(self, label: Message, /, **keys: object) -> Choice:
        """An answer that declares these keys for the column."""
        return Choice(label, {"variables": {self.name: keys}})

    def assume(self, message: Message, keys: Mapping[str, object]) -> None:
        """Say what was taken for granted, and have the study remember it."""
        choice = self.choice(Message("reading.choice.right"), **keys)
        ask(Question(message, (choice,), choice, blocks=False, lasting=True))

    def holding(self, values: Iterable[int]) -> Flags:
        """The rows that hold these values."""
        chosen = np.zeros(len(self.cells.values), dtype=bool)
        chosen[list(values)] = True
        return self.cells.spread(chosen, False)

    def fault(
        self,
        kind: FaultKind,
        rows: Flags,
        message: Message,
        choices: Sequence[Choice],
        suggested: Choice | None = None,
        *,
        excused: bool = False,
        slight: bool = False,
    ) -> None:
        """Record cells that are read as missing. Ask about them, or list them if `excused`.

        A patient's risk can be given without a cell whose fault is `slight`.
        """
        said = self.declared.impossible if kind == "impossible" else self.declared.unreadable
        withholds = kind == "unit" or not (slight or said == "missing")
        self.log.faults.append(Fault(kind, self.name, np.flatnonzero(rows), message, withholds))
        if self.log.asks and not excused:
            ask(Question(message, tuple(choices), suggested))
        elif withholds and not self.log.asks:
            # Leaving out a value in another unit would not bring its row's risk back.
            useful = (c for c in choices if kind != "unit" or c.label.code != _LEAVE_OUT)
            ask(Question(message, tuple(useful), blocks=False))
        else:
            # The table's notes reach reports, so the cells themselves are only shown.
            progress.note(message)
            numbers = listing(self.rows[rows].tolist(), 10)
            self.note("reading.left_out", count=rows.sum(), rows=numbers)

    def unreadable(
        self, kind: FaultKind, rows: Flags, message: Message, others: Sequence[Choice] = ()
    ) -> None:
        """A `fault` whose last choice is to take the cells as not measured."""
        cells = self.cells
        values = np.unique(cells.codes[rows])
        common = values[cells.counts[values] >= FEWEST_TO_NAME]
        # Rare text cannot be named, so its answer covers all such cells, but of this kind only.
        key = "unknown_unit" if kind == "unit" else "unreadable"
        keys: dict[str, object] = {key: "missing"} if len(common) < len(values) else {}
        keys |= {"missing": [as_text(cells.values[i]) for i in common]} if len(common) else {}
        choices = (*others, self.choice(Message("reading.choice.not_measured"), **keys))
        self.fault(kind, rows, message, choices, excused=bool(getattr(self.declared, key)))

    def quote(self, flagged: Flags, code: str, **parameters: Any) -> Message:
        """A message about these rows. The first is the `cell`, and `also` names more."""
        codes, rows = self.cells.codes, np.flatnonzero(flagged)
        _, firsts = np.unique(codes[rows], return_index=True)
        shown = rows[np.sort(firsts)[:5]] if len(firsts) > 1 else rows[:5]
        texts = map(as_text, self.cells.values[codes[shown]])
        (cell, row), *rest = zip(texts, self.rows[shown].tolist(), strict=True)
        others = [Message("reading.cell_in_row", cell=text, row=label) for text, label in rest]
        if len(rows) > len(shown):
            others.append(Message("reading.more_cells", count=len(rows) - len(shown)))
        also = Message("reading.also", cells=others) if others else None
        place = replace(self.place, rows=(row,))
        return self.describe(code, place=place, cell=cell, also=also, **parameters)

    def without_missing(self, keep: Sequence[str] = (), *, gap_words: bool = True) -> "Field":
        """This column without its missing-value codes. Words in `keep` are true categories."""
        cells, declared = self.cells, self.declared
        if declared.read_as or declared.blank == NO:
            meant = {level_key(text): value for text, value in declared.read_as.items()}
            pairs = zip(cells.texts, cells.values.tolist(), strict=True)
            values = [meant.get(level_key(text), value) for text, value in pairs]
            cells = cells.replaced(values, NO if declared.blank == NO else None)
        missing = np.zeros(len(cells.values), dtype=bool)
        if keys := {level_key(code) for code in (*self.study.missing, *declared.missing)}:
            missing |= np.isin(cells.plain, [plain_number(key) for key in keys])
            missing[[i for i, text in cells.words.items() if level_key(text) in keys]] = True
        words = cells.words
        if cells.labels:
            words = {i: word(cells.labels.get(text, text)) for i, text in enumerate(cells.texts)}
            missing[[i for i, text in words.items() if text in keys]] = True
        usual = [i for i, text in words.items() if text in MISSING_WORDS] if gap_words else []
        if cells.labels and gap_words:
            usual = sorted({*usual, *(i for i, t in words.items() if meaning(t) == "unknown")})
        if usual:
            kept = {word(level) for level in (*keep, *declared.levels)}
            if {"+", "++", "+++"} & {*words.values(), *kept}:
                kept.add("-")  # a negative dipstick
            usual = [i for i in usual if words[i] not in kept and not missing[i]]
            missing[usual] = True
            if seen := sorted({as_text(cells.values[i]) for i in usual} - {""}):
                count = cells.counts[usual].sum()
                self.note("reading.read_as_missing", words=listing(seen), count=count)
        return replace(self, cells=cells.without(missing))
