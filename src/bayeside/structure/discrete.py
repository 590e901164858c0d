"""Categorical data as the searches read it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayeside.core.arrays import Integers
from bayeside.core.errors import DataError, LimitError, refuse
from bayeside.structure.encoding import encode

if TYPE_CHECKING:
    import pandas as pd

    from bayeside.kernels.counts import Packed, Tally

MOST_COLUMNS = 2000

Data: TypeAlias = "pd.DataFrame | Discrete"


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
            raise DataError("`codes` needs one row, and `states` one tuple, for each name.")
        if codes.size == 0:
            raise DataError("There is no data to learn from: no rows, or no usable column.")
        if len(self.names) > MOST_COLUMNS:
            raise LimitError(
                f"{len(self.names)} columns is past the limit of {MOST_COLUMNS}. Keep fewer."
            )
        if len(set(self.names)) < len(self.names):
            repeated = (name for name, times in Counter(self.names).items() if times > 1)
            refuse(f"Two columns are named {name!r}. Rename one." for name in repeated)
        if codes.dtype.kind not in "iub":
            raise DataError("`codes` must be whole numbers, with -1 for a gap.")
        stray = (codes.min(axis=1) < -1) | (codes.max(axis=1) >= list(map(len, self.states)))
        refuse(f"{self.names[i]!r} has a code that is no state." for i in stray.nonzero()[0])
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
            raise DataError("There is no data to learn from: no rows were taken.")
        # What was checked and ranked holds for any rows; only the packing must be done again.
        taken = object.__new__(type(self))
        vars(taken).update(vars(self), codes=codes, ranks=self.ranks)
        vars(taken).pop("packed", None)
        return taken

    @cached_property
    def ranks(self) -> dict[str, int]:
        """Each name's number in the searches: alphabetical, so column order cannot matter."""
        return {name: rank for rank, name in enumerate(sorted(self.names, key=str))}

    @cached_property
    def packed(self) -> "Packed":
        from bayeside.kernels.counts import pack

        columns = np.argsort([self.ranks[name] for name in self.names])
        sizes = np.fromiter(map(len, self.states), np.int64)[columns]
        return pack(self.codes, np.maximum(sizes, 1), columns)

    def require(self, names: Iterable[str]) -> None:
        """Refuse names that are not among the variables."""
        refuse(
            f"{name!r} was set aside, because it identifies patients or rows."
            if name in self.set_aside
            else f"There is no column {name!r}. Check its spelling."
            for name in names
            if name not in self.ranks
        )

    def tally(self, *names: str) -> "Tally":
        """Scratch space for one search, set to count the table of `names`."""
        from bayeside.kernels.counts import new_tally

        tally = new_tally(self.packed)
        if names:
            self.require_countable(names)
            tally.variables[: len(names)] = [self.ranks[name] for name in names]
        return tally

    def require_countable(self, names: tuple[str, ...]) -> None:
        """Refuse a table that has an unknown or repeated variable, or too many cells."""
        from bayeside.kernels.counts import MOST_CELLS, MOST_VARIABLES

        self.require(names)
        if len(set(names)) < len(names):
            raise DataError(f"A variable is named twice in {names}.")
        cells = np.prod([float(self.packed.sizes[self.ranks[name]]) for name in names])
        if cells > MOST_CELLS or len(names) > MOST_VARIABLES:
            raise LimitError(
                f"The table of {names} is past the limit of {MOST_VARIABLES} variables "
                f"and {MOST_CELLS:,} cells. Use fewer variables, or merge states."
            )
