"""Categorical data as the searches read it, and its encoding from a frame."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeside.core.arrays import Integers
from bayeside.core.errors import DataError, LimitError, refuse
from bayeside.core.messages import Message
from bayeside.core.spelling import fold

if TYPE_CHECKING:
    from bayeside.kernels.counts import CountCache, Packed

MOST_COLUMNS = 2000

Data: TypeAlias = "pd.DataFrame | Discrete"
MOST_STATES = 100
MOST_WHOLE_NUMBERS = 20
MOST_FRACTIONS = 10
# So few values say nothing about whether a column is an identifier or a measurement.
_FEW_VALUES = 5
# Not COVID or STEROID: in capitals, ID must stand alone or follow a word for a patient.
_IDENTIFIER = re.compile(
    r"(^|[^A-Za-z])(id|ID|Id)$|[a-z](ID|Id)$|^(id|ID)[\W_]"
    r"|(?i:^(patient|subject|participant|mrn)$)"
    r"|(?i:^(patient|pat|u?subj|subject|participant|record|case)[\W_]*(id|no|num|number)$)"
)
# What a gap becomes when a column is turned into text.
_GAPS = frozenset({"nan", "NaN", "<NA>", "NaT"})
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")
States = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Discrete:
    """Variables with named states. `codes` is shaped (variable, row), with -1 for a gap.

    `set_aside` names the columns of a frame that were left out as identifiers.
    """

    names: tuple[str, ...]
    states: tuple[tuple[str, ...], ...]
    codes: NDArray[np.int16]
    set_aside: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names))
        object.__setattr__(self, "states", tuple(map(tuple, self.states)))
        codes = np.asarray(self.codes)
        if codes.ndim != 2 or not len(codes) == len(self.names) == len(self.states):
            raise DataError(Message("structure.codes_shape"))
        if codes.size == 0:
            raise DataError(Message("structure.no_data"))
        if len(self.names) > MOST_COLUMNS:
            raise LimitError(
                Message("structure.many_columns", n=len(self.names), limit=MOST_COLUMNS)
            )
        if len(set(self.names)) < len(self.names):
            repeated = (name for name, times in Counter(self.names).items() if times > 1)
            refuse(Message("structure.repeated_column", name=name) for name in repeated)
        if codes.dtype.kind not in "iub":
            raise DataError(Message("structure.codes_type"))
        invalid = (codes.min(axis=1) < -1) | (codes.max(axis=1) >= list(map(len, self.states)))
        refuse(Message("structure.codes_range", name=self.names[i]) for i in invalid.nonzero()[0])
        if codes.flags.writeable or codes.dtype != np.int16 or not codes.flags.c_contiguous:
            codes = np.array(codes, dtype=np.int16, order="C")
            codes.flags.writeable = False
        object.__setattr__(self, "codes", codes)

    def __repr__(self) -> str:
        return f"Discrete({len(self.names)} variables, {self.codes.shape[1]} rows)"

    @classmethod
    def of(cls, data: Data) -> "Discrete":
        """Read a frame of categories, text, whole numbers or booleans."""
        return data if isinstance(data, Discrete) else cls(*encode(data))

    def take(self, rows: Integers) -> Self:
        """The same variables on these rows, which may repeat."""
        codes = self.codes.take(rows, axis=1)
        codes.flags.writeable = False
        if not codes.size:
            raise DataError(Message("structure.no_rows_taken"))
        # What was checked and ranked holds for any rows; only the packing must be done again.
        taken = object.__new__(type(self))
        vars(taken).update(vars(self), codes=codes, ranks=self.ranks, _by_rank=self._by_rank)
        vars(taken).pop("packed", None)
        return taken

    @cached_property
    def ranks(self) -> dict[str, int]:
        """Each name's number in the searches: alphabetical, so column order cannot matter."""
        return {name: rank for rank, name in enumerate(sorted(self.names, key=str))}

    @cached_property
    def packed(self) -> "Packed":
        from bayeside.kernels.counts import pack

        return pack(self.codes, *self._by_rank)

    @cached_property
    def _by_rank(self) -> tuple[Integers, Integers]:
        """Each variable's number of states, and its column."""
        places = {name: column for column, name in enumerate(self.names)}
        columns = [places[name] for name in self.ranks]
        return np.array([len(self.states[column]) or 1 for column in columns]), np.array(columns)

    def require(self, names: Iterable[str]) -> None:
        """Refuse names that are not among the variables."""
        refuse(
            Message("structure.identifier", name=name)
            if name in self.set_aside
            else Message("structure.no_column", name=name)
            for name in names
            if name not in self.ranks
        )

    def count_cache(self, *names: str) -> "CountCache":
        """Scratch space for one search, set to count the table of `names`."""
        from bayeside.kernels.counts import new_cache

        cache = new_cache(self.packed)
        if names:
            self.require_countable(names)
            cache.variables[: len(names)] = [self.ranks[name] for name in names]
        return cache

    def require_countable(self, names: tuple[str, ...]) -> None:
        """Refuse a table that has an unknown or repeated variable, or too many cells."""
        from bayeside.kernels.counts import MOST_CELLS, MOST_VARIABLES

        self.require(names)
        if len(set(names)) < len(names):
            raise DataError(Message("structure.repeated_variable", names=names))
        cells = np.prod([float(self.packed.sizes[self.ranks[name]]) for name in names])
        if cells > MOST_CELLS or len(names) > MOST_VARIABLES:
            limits = {"variables": MOST_VARIABLES, "cells": MOST_CELLS}
            raise LimitError(Message("structure.table_too_large", None, names=names, **limits))


def encode(frame: pd.DataFrame) -> tuple[States, tuple[States, ...], NDArray[np.int16], States]:
    """Names, states, codes shaped (variable, row), and the names set aside as identifiers."""
    if not isinstance(frame, pd.DataFrame):
        raise DataError(Message("structure.not_a_frame", type=type(frame).__name__))
    names: list[Any] = []
    all_states, set_aside, problems = [], [], []
    all_codes = np.empty(frame.shape[::-1], np.int16)
    for name, cells in zip(frame.columns.tolist(), _arrays(frame), strict=True):
        declared = isinstance(cells, pd.Categorical)
        try:
            codes, values = (cells.codes, cells.categories) if declared else pd.factorize(cells)
        except TypeError:
            problems.append(Message("structure.nested_cells", column=name))
            continue
        if declared and len(values) > _FEW_VALUES:
            codes, values = _in_use(codes, values)
        texts = tuple([v if type(v) is str else _spell(v) for v in values.tolist()])
        merge = _merge_spellings if len(texts) > MOST_STATES else _merge_remembered
        states, renumber = merge(texts, declared)
        if renumber is not None:
            codes = renumber[codes]
        if len(states) > _FEW_VALUES:
            numbers = _numbers(states)
            if _is_identifier(str(name), codes, states, numbers):
                set_aside.append(name)
                continue
            if _is_measurement(numbers, declared):
                problems.append(Message("structure.measurement", column=name, values=len(states)))
                continue
        all_codes[len(names)] = codes
        names.append(name)
        all_states.append(states)
    refuse(problems)
    all_codes.flags.writeable = False
    return tuple(names), tuple(all_states), all_codes[: len(names)], tuple(set_aside)


def _arrays(frame: pd.DataFrame) -> Iterable[Any]:
    """Each column's cells. Making a Series of each takes as long as a search on a small cohort.

    The quick way is not public in pandas, so the slow one stands behind it.
    """
    quick = getattr(frame, "_iter_column_arrays", None)
    return quick() if quick else [column.array for _, column in frame.items()]


def _in_use(codes: Integers, categories: pd.Index) -> tuple[Integers, pd.Index]:
    """Without unused categories, a great many of which would inflate every arc's penalty."""
    seen = np.zeros(len(categories) + 1, bool)  # a gap marks the last
    seen[codes] = True
    if (used := seen[:-1]).all():
        return codes, categories
    return np.append(np.cumsum(used) - 1, -1)[codes], categories[used]


def _spell(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _merge_spellings(texts: States, keep_order: bool) -> tuple[States, Integers | None]:
    """One state per word, and the new code for each old one (None if none changes)."""
    words = ["" if text in _GAPS else fold(text) for text in texts]
    spelling: dict[str, str] = {}
    for word, text in zip(words, map(str.strip, texts), strict=True):
        if word:
            spelling[word] = max(text, spelling.get(word, text))
    order = list(spelling)
    if not keep_order:
        numbers = _numbers(tuple(order)) or [0.0] * len(order)
        order = [word for _, word in sorted(zip(numbers, order, strict=True))]
    states = tuple(spelling[word] for word in order)
    if order == words:
        return states, None
    place = {word: code for code, word in enumerate(order)}
    return states, np.array([*(place.get(word, -1) for word in words), -1])


_merge_remembered = lru_cache(maxsize=1024)(_merge_spellings)


def _numbers(states: States) -> list[float]:
    """The states as numbers, or nothing if they are mostly words. An odd word counts as 0."""
    matches = [_NUMBER.fullmatch(state) for state in states]
    if 4 * matches.count(None) > len(matches):
        return []
    return [float(match[0].replace(",", ".")) if match else 0.0 for match in matches]


def _is_identifier(name: str, codes: Integers, states: States, numbers: list[float]) -> bool:
    """Of a column in which every state occurs."""
    distinct, filled = len(states), np.count_nonzero(codes >= 0)
    if distinct > MOST_FRACTIONS and _IDENTIFIER.search(name):
        return True
    if numbers:
        return distinct == filled and all(number.is_integer() for number in numbers)
    return distinct > min(MOST_STATES, filled / 2)


def _is_measurement(numbers: list[float], declared: bool) -> bool:
    if not all(number.is_integer() for number in numbers):
        return len(numbers) > MOST_FRACTIONS
    return len(numbers) > (MOST_STATES if declared else MOST_WHOLE_NUMBERS)
