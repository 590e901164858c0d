"""Training patients, coded once for every step that learns from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayeside.core.arrays import Floats, Integers
from bayeside.fitting.discretisation import Scale, describe_among
from bayeside.model.rows import Rows, Typed
from bayeside.structure import Discrete
from bayeside.study import Column, Study

# (most patients, states): finer states say more about a missing value, but need more patients.
STATES_BY_SIZE = ((1000, 3), (5000, 4), (np.inf, 5))
FEWEST_IN_LEVEL = 3
MOST_REPEATED = 200_000


@dataclass(frozen=True, eq=False)
class Sample:
    """`codes` and `values` are shaped (variable, patient), as a plan takes them."""

    columns: tuple[Column, ...]
    scales: tuple[Scale | None, ...]
    codes: NDArray[np.int16]
    values: Floats
    # How many patients each row stands for, where that is not one.
    weight: Floats | None = None
    study: Study = field(default_factory=Study)

    @classmethod
    def of(
        cls,
        frame: Typed,
        names: Sequence[str],
        study: Study,
        states: int | None = None,
        weight: Floats | None = None,
    ) -> "Sample":
        """Learn the states and knots of these columns of a typed frame."""
        size = len(frame) if weight is None else weight.sum()
        states = states or next(count for most, count in STATES_BY_SIZE if size <= most)
        codes = np.empty((len(names), len(frame)), np.int16)
        values = np.empty(codes.shape)
        patients, columns, scales = Rows.of(frame), [], []
        for row, name in enumerate(names):
            column, scale = describe_among(patients, name, study.variable(name), states, weight)
            codes[row], values[row] = patients.code(column)
            columns.append(column)
            scales.append(scale)
        codes.flags.writeable = False
        return cls(tuple(columns), tuple(scales), codes, values, weight, study)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {column.name: number for number, column in enumerate(self.columns)}

    @cached_property
    def discrete(self) -> Discrete:
        states = tuple(column.states for column in self.columns)
        if self.weight is None:
            return Discrete(tuple(self.numbers), states, self.codes)
        # The searches count rows, so each is repeated about as often as its weight.
        total = self.weight.cumsum()
        total *= min(1, max(MOST_REPEATED, len(total)) / total[-1])
        copies = np.diff(np.ceil(total.round(6)), prepend=0).astype(np.intp)
        return Discrete(tuple(self.numbers), states, self.codes.repeat(copies, axis=1))

    def without_rare_levels(self, codes: NDArray[np.int16]) -> NDArray[np.int16]:
        """`codes`, with the commonest level in place of any that one or two patients have.

        A weight learned from so few would carry their whole records in its covariance. So would a
        gap in their place, since it sets them apart just as well.
        """
        kept = codes.copy()
        for row, column in zip(kept, self.columns, strict=True):
            if column.levels:
                counts = self.frequencies[column.name]
                if counts.min() < FEWEST_IN_LEVEL:
                    row[np.append(counts < FEWEST_IN_LEVEL, False)[row]] = counts.argmax()
        return kept

    def counts(self, names: Sequence[str]) -> Floats:
        """The cross-table of the patients who have all of `names` recorded."""
        return self.tallied(*self.cells(names))

    @cached_property
    def frequencies(self) -> dict[str, Floats]:
        """Each variable's own `counts`."""
        return {name: self.counts([name]) for name in self.numbers}

    def cells(self, names: Sequence[str]) -> tuple[Integers, list[int]]:
        """Each patient's cell of a cross-table with places for gaps, and that table's shape."""
        numbers = [self.numbers[name] for name in names]
        shape = [len(self.columns[number].states) + 1 for number in numbers]
        cells = self.codes[numbers[0]] + np.intp(1)
        for number, size in zip(numbers[1:], shape[1:], strict=True):
            cells = cells * size + self.codes[number] + 1
        return cells, shape

    def tallied(self, cells: Integers, shape: list[int], times: Integers | None = None) -> Floats:
        """Without the places for gaps. Each patient counts `times` over."""
        weight = (
            self.weight if times is None else times * (1.0 if self.weight is None else self.weight)
        )
        table = np.bincount(cells, weight, minlength=math.prod(shape)).reshape(shape)
        return table[(slice(1, None),) * len(shape)].astype(np.float64)
