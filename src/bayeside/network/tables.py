"""A set of table nodes, laid out flat for the kernels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.kernels.expectations import HELPERS, Expectations, Layout, Tape, Waves, expectations
from bayeside.kernels.starting import compiled_if_needed
from bayeside.network.circuit import Circuit, Scope, eliminate
from bayeside.network.nodes import TableNode

# About 400 MB of products and workspace. Past it, exact inference is not attempted.
MOST_PRODUCTS = 10_000_000
PATIENTS_AT_ONCE = 4096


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
        amplitudes: np.ndarray,
        *,
        frequencies: Floats | None = None,
        phases: Floats | None = None,
        patients: Integers | None = None,
        only_means: bool = False,
    ) -> Expectations:
        """See `kernels.expectations`. `codes` and `unknown` are shaped (variable, patient).

        `factors` is (state slot, lane) and `amplitudes` (function, lane). Lane 0 is steady, with
        factors of 1. The others are the waves, whose `frequencies` rise by equal steps.
        """
        count, circuit, layout = codes.shape[1], self._whole, self._layout
        (slots, lanes), detailed = factors.shape, 0 if only_means else count
        patients = np.arange(count) if patients is None else patients
        found = Expectations(
            np.zeros((count, 2)),
            np.zeros((detailed, slots)),
            np.zeros((detailed if lanes > 1 else 0, 2, slots)),
            np.zeros(count),
        )
        # Each variable may add a product, and a node, to the chain that joins the groups of gaps.
        nodes, unit = circuit.size + len(self.nodes) + 1, circuit.unit
        values, slopes = np.empty((2, slots + nodes - unit, 2, lanes - 1))
        values[:slots], values[slots] = _parts(factors[:, 1:]), [[1.0], [0.0]]
        rising = np.zeros(2) if frequencies is None else np.append(frequencies[1:3], [0.0, 0.0])
        steady = amplitudes[:, 0].real.astype(float)
        waves = Waves(
            values, slopes, _parts(amplitudes[:, 1:]), steady, rising[0], rising[1] - rising[0]
        )
        compiled_if_needed(expectations, len(patients) * circuit.cost * (2 + lanes), HELPERS)(
            layout,
            self._blank_tape(nodes),
            waves,
            np.zeros((3, nodes)),
            patients.astype(np.int64),
            np.array(codes.T, np.int16, order="C"),
            np.array(unknown.T, np.bool_, order="C"),
            np.zeros(count) if phases is None else np.array(phases, float),
            found,
        )
        return found

    def marginals(self, codes: Integers) -> Floats:
        """Each state's probability given `codes[variable, patient]`: (patient, state slot)."""
        factors = np.ones((len(self.slot_owners), 1))
        return self.expectations(codes, codes < 0, factors, np.zeros((2, 1))).chances

    def _blank_tape(self, nodes: int) -> Tape:
        circuit, variables = self._whole, len(self.nodes)
        products, factors = circuit.cost + variables + 1, variables + 1 + len(circuit.steps)
        widest = max(len(step.shape) for step in circuit.steps)
        masses = np.ones(nodes)
        masses[: circuit.unit] = self.cells
        sources, starts, widths, totals = np.empty((4, factors), np.int64)
        axes = np.empty((factors, widest, 2), np.int64)
        triples = np.empty((products, 3), np.int32)
        return Tape(triples, np.empty(products), masses, sources, starts, widths, axes, totals)

    @cached_property
    def _layout(self) -> Layout:
        steps, sizes = self._whole.steps, np.array(self.sizes)
        lengths = np.array([node.counts.size for node in self.nodes])
        starts = np.cumsum([0, *lengths])
        scopes = np.full((len(sizes), max(map(len, self.scopes))), -1)
        for row, scope in zip(scopes, self.scopes, strict=True):
            row[: len(scope)] = scope[::-1]
        places = np.array([step.starts for step in steps])
        operands = np.searchsorted(np.append(starts, places[:, 2]), places[:, :2])
        owners, first_slots = np.repeat(np.arange(len(sizes)), lengths), sizes.cumsum() - sizes
        states = (np.arange(len(owners)) - starts[owners]) % sizes[owners]
        rows = np.cumsum(states == 0) - 1
        return Layout(
            sizes,
            first_slots,
            starts[:-1],
            scopes,
            np.column_stack([operands, [step.summed for step in steps]]),
            self.cells,
            self.counts,
            owners,
            first_slots[owners] + states,
            rows,
            np.add.reduceat(self.counts, np.flatnonzero(states == 0)),
        )

    @cached_property
    def _whole(self) -> Circuit:
        return self.circuit()


def blocks(patients: int) -> Iterator[slice]:
    """Runs of patients that are short enough to keep working memory small."""
    starts = range(0, patients, PATIENTS_AT_ONCE)
    return (slice(start, start + PATIENTS_AT_ONCE) for start in starts)


def _parts(numbers: np.ndarray) -> Floats:
    """(row, real/imaginary, column)."""
    return np.ascontiguousarray(np.stack([numbers.real, numbers.imag], axis=1), float)


@lru_cache(maxsize=256)
def _grid(shape: tuple[int, ...]) -> Integers:
    return np.indices(shape, np.int32).reshape(len(shape), -1).T
