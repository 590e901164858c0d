"""A column of untyped cells, held as its distinct values so that each is read only once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.reading.words import as_text, plain_number, word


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
        return np.fromiter(map(plain_number, self.values), np.float64, len(self.values))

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

    def spread(self, per_value: NDArray[Any], gap: object) -> NDArray[Any]:
        """One entry per row, from one entry per value."""
        return np.append(per_value, np.array([gap], dtype=per_value.dtype))[self.codes]

    def without(self, dropped: Flags) -> "Cells":
        """These cells, with the flagged values made gaps."""
        if not dropped.any():
            return self
        renumbered = np.where(dropped, -1, np.cumsum(~dropped) - 1).astype(np.int32)
        kept = replace(self, codes=self.spread(renumbered, -1), values=self.values[~dropped])
        if "plain" in vars(self):
            vars(kept)["plain"] = self.plain[~dropped]
        return kept

    def take(self, rows: Flags | Integers) -> "Cells":
        taken = replace(self, codes=self.codes[rows])
        return taken.without(taken.counts == 0)

    def filled_down(self) -> "Cells":
        last_filled = np.maximum.accumulate(np.arange(len(self.codes)) * (self.codes >= 0))
        return replace(self, codes=self.codes[last_filled])


def cells_of(column: NDArray[Any] | pd.Series) -> Cells:
    """Any column as cells. Text of nothing but spaces is a gap."""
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
    blank = [isinstance(value, str) and not value.strip() for value in cells.values.tolist()]
    return cells.without(np.array(blank, dtype=bool))


def joined(parts: Sequence[Cells]) -> Cells:
    """One column from its consecutive pieces."""
    if len(parts) == 1:
        return parts[0]
    renumbered, values = pd.factorize(np.concatenate([part.values for part in parts]))
    pieces = np.split(renumbered.astype(np.int32), np.cumsum([len(p.values) for p in parts[:-1]]))
    codes = [part.spread(piece, -1) for part, piece in zip(parts, pieces, strict=True)]
    return replace(parts[0], codes=np.concatenate(codes), values=values)
