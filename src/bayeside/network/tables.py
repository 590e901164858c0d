"""A set of table nodes, laid out flat for the kernels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.kernels.expectations import expectations
from bayeside.kernels.starting import compiled_if_needed
from bayeside.network.circuit import Circuit, Scope, eliminate
from bayeside.network.nodes import TableNode

# About 400 MB of products and workspace. Past it, exact inference is not attempted.
MOST_PRODUCTS = 10_000_000
PATIENTS_AT_ONCE = 4096


class Expectations(NamedTuple):
    """See `kernels.expectations`."""

    means: Floats
    by_state: Floats
    variances: Floats


@dataclass(frozen=True, eq=False)
class Tables:
    """Table nodes that include all their own parents. Variables are numbered in this order."""

    nodes: Sequence[TableNode]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {node.name: number for number, node in enumerate(self.nodes)}

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(node.states) for node in self.nodes)

    @cached_property
    def scopes(self) -> tuple[Scope, ...]:
        return tuple(tuple(self.numbers[v] for v in (*n.parents, n.name)) for n in self.nodes)

    @cached_property
    def slots(self) -> tuple[slice, ...]:
        """Where each variable's states lie among the states of all."""
        ends = np.cumsum([0, *self.sizes]).tolist()
        return tuple(map(slice, ends, ends[1:]))

    @cached_property
    def slot_owners(self) -> Integers:
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)

    @cached_property
    def slot_states(self) -> Integers:
        return np.array([state for size in self.sizes for state in range(size)], np.int32)

    @cached_property
    def cells(self) -> Floats:
        return np.concatenate([node.probabilities.ravel() for node in self.nodes])

    @cached_property
    def counts(self) -> Floats:
        """Dirichlet counts by cell; infinite where a table is certain."""
        return np.concatenate(
            [np.full(n.counts.size, np.inf) if n.fixed else n.counts.ravel() for n in self.nodes]
        )

    @cached_property
    def members(self) -> Integers:
        """Each cell's state slots: its own node's, its parents', then its own again as padding."""
        width = max(map(len, self.scopes))
        blocks = []
        for scope, node in zip(self.scopes, self.nodes, strict=True):
            axes = [-1, *range(len(scope) - 1), *[-1] * (width - len(scope))]
            starts = np.array([self.slots[scope[axis]].start for axis in axes], np.int32)
            blocks.append(_grid(node.counts.shape)[:, axes] + starts)
        return np.ascontiguousarray(np.concatenate(blocks))

    @cached_property
    def strongest_evidence(self) -> float:
        """A bound on the log likelihood ratio that any one variable's children can give."""
        totals = np.zeros(len(self.nodes))
        for scope, node in zip(self.scopes, self.nodes, strict=True):
            if node.parents:
                rows = node.probabilities.reshape(-1, len(node.states))
                ratios = rows.max(axis=0) / rows.min(axis=0, where=rows > 0, initial=1)
                totals[list(scope[:-1])] += np.log(ratios.max())
        return float(totals.max())

    def circuit(self, keep: int = -1) -> Circuit:
        return eliminate(self.scopes, self.sizes, keep)

    def expectations(
        self,
        codes: Integers,
        unknown: Flags,
        factors: np.ndarray,
        coefficients: np.ndarray,
        *,
        only_means: bool = False,
    ) -> Expectations:
        patients, circuit = codes.shape[1], self._whole
        by_state = np.zeros((0 if only_means else patients, 3, len(factors)))
        found = Expectations(np.zeros((patients, 2)), by_state, np.zeros(patients))
        compiled_if_needed(expectations, patients * circuit.cost * (2 + factors.shape[1]))(
            self.cells,
            self.counts,
            self.members,
            self.slot_owners,
            self.slot_states,
            circuit.products,
            circuit.bounds,
            np.array(factors, np.complex128, order="C"),
            np.array(codes, np.int16, order="C"),
            np.array(unknown, np.bool_, order="C"),
            np.array(coefficients, np.complex128, order="C"),
            *found,
        )
        return found

    def marginals(self, codes: Integers) -> Floats:
        """Each state's probability given `codes[variable, patient]`: (patient, state slot)."""
        factors = np.ones((len(self.slot_owners), 1))
        chances = np.empty((codes.shape[1], len(factors)))
        for block in blocks(codes.shape[1]):
            part = codes[:, block]
            coefficients = np.zeros((part.shape[1], 2, 1))
            chances[block] = self.expectations(part, part < 0, factors, coefficients).by_state[:, 2]
        return chances

    @cached_property
    def _whole(self) -> Circuit:
        return self.circuit()


def blocks(patients: int) -> Iterator[slice]:
    """Runs of patients that are short enough to keep working memory small."""
    starts = range(0, patients, PATIENTS_AT_ONCE)
    return (slice(start, start + PATIENTS_AT_ONCE) for start in starts)


@lru_cache(maxsize=256)
def _grid(shape: tuple[int, ...]) -> Integers:
    return np.indices(shape, np.int32).reshape(len(shape), -1).T
