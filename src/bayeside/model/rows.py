"""Rows of a typed frame, for work that reads the same columns many times."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.model.encoders import cell_numbers, coded
from bayeside.model.outcome import Outcome
from bayeside.study import Column


@dataclass(frozen=True, eq=False)
class Rows:
    """Each column is taken out of pandas once, for these rows and for all that are taken from them.

    On a small cohort, that takes a tenth of a fit. These are patients' data: never write them out.
    """

    source: pd.DataFrame
    # None is all of them.
    rows: Integers | None = None
    _read: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, patients: "Typed") -> "Rows":
        return patients if isinstance(patients, Rows) else cls(patients)

    def __len__(self) -> int:
        return len(self.source if self.rows is None else self.rows)

    def __contains__(self, name: str) -> bool:
        return name in self.source

    def take(self, rows: Integers) -> "Rows":
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    @cached_property
    def frame(self) -> pd.DataFrame:
        return self.source if self.rows is None else self.source.iloc[self.rows]

    def levels(self, name: str) -> tuple[str, ...] | None:
        """None for a measurement."""
        levels: tuple[str, ...] | None = self._once(Rows._levels, name)
        return levels

    def cells(self, name: str, levels: tuple[str, ...] = ()) -> np.ndarray:
        """As `cell_numbers` gives them."""
        cells: np.ndarray = self._once(Rows._cells, name, levels)
        return cells if self.rows is None else cells[self.rows]

    def code(self, column: Column) -> tuple[Integers, Floats]:
        return coded(self.cells(column.name, column.levels), column)

    def outcome(self, name: str) -> Outcome:
        """As `Outcome.from_frame` gives it for these rows: each is a group of its own."""
        whole: Outcome = self._once(Rows._outcome, name)
        return whole if self.rows is None else replace(whole[self.rows], group=np.arange(len(self)))

    def _once(self, read: Callable[..., Any], *what: Hashable) -> Any:
        if (key := (read, what)) not in self._read:
            self._read[key] = read(self, *what)
        return self._read[key]

    def _series(self, name: str) -> pd.Series:
        return self.source[name]

    def _levels(self, name: str) -> tuple[str, ...] | None:
        dtype = self._once(Rows._series, name).dtype
        return tuple(dtype.categories.tolist()) if isinstance(dtype, pd.CategoricalDtype) else None

    def _cells(self, name: str, levels: tuple[str, ...]) -> np.ndarray:
        return cell_numbers(self._once(Rows._series, name), name, levels)

    def _outcome(self, name: str) -> Outcome:
        return Outcome.from_frame(self.source, name)


# What is asked for where a typed frame will do.
Typed: TypeAlias = pd.DataFrame | Rows
