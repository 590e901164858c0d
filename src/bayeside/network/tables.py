"""A set of table nodes, laid out flat for the kernels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers, aligned
from bayeside.kernels.expectations import HELPERS, Expectations, Layout, Tape, Waves, expectations
from bayeside.kernels.starting import compiled_if_needed
from bayeside.network.circuit import Circuit, Scope, eliminate, elimination_order
from bayeside.network.nodes import TableNode

# About 400 MB of products and workspace. Past it, exact inference is not attempted.
MOST_PRODUCTS = 10_000_000
PATIENTS_AT_ONCE = 4096
# From this many patients, with this share of gaps, one tape for all is quicker than one for each.
FEWEST_REPLAYED, LEAST_GAPS_REPLAYED = 1000, 0.1
# A replay is not rescaled, so findings less likely than this may have underflowed.
LEAST_CHANCE_REPLAYED = 1e-250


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
        number = self.numbers.__getitem__
        return tuple([(*map(number, node.parents), at) for at, node in enumerate(self.nodes)])

    @cached_property
    def slots(self) -> tuple[slice, ...]:
        """Where each variable's states lie among the states of all."""
        ends = [0, *accumulate(self.sizes)]
        return tuple(map(slice, ends, ends[1:]))

    @cached_property
    def slot_owners(self) -> Integers:
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)

    @cached_property
    def slot_states(self) -> Integers:
        return np.array([state for size in self.sizes for state in range(size)], np.int32)

    @cached_property
    def cells(self) -> Floats:
        """Each table's probabilities in turn."""
        return self._flat_counts / self._row_totals(self._flat_counts)[self._rows]

    @cached_property
    def strongest_evidence(self) -> float:
        """A bound on the log likelihood ratio that any one variable's children can give."""
        layout, slots = self._layout, len(self.slot_owners)
        highest, lowest = np.zeros(slots), np.ones(slots)
        np.maximum.at(highest, layout.slots, layout.cells)
        np.minimum.at(lowest, layout.slots, np.where(layout.cells > 0, layout.cells, 1.0))
        ratios = np.log(np.maximum.reduceat(highest / lowest, layout.first_slots))
        children, places = np.nonzero(layout.scopes[:, 1:] >= 0)
        return float(np.bincount(layout.scopes[children, places + 1], ratios[children], 1).max())

    def tilted(self, factors: Floats) -> "Tables":
        """With each cell multiplied by its state slot's factor. Each row keeps its total."""
        layout, before = self._layout, self._flat_counts
        counts = before * factors[layout.slots]
        counts *= (self._row_totals(before) / self._row_totals(counts))[self._rows]
        ends = pairwise([*layout.first_cells.tolist(), len(counts)])
        return Tables(
            [
                replace(node, counts=counts[start:end].reshape(node.counts.shape))
                for node, (start, end) in zip(self.nodes, ends, strict=True)
            ]
        )

    @property
    def treewidth(self) -> int:
        """Of the moral graph, by minimum fill-in: an upper bound, exact for most networks."""
        return max(map(len, self.neighbourhoods()), default=0)

    def neighbourhoods(self) -> Iterator[set[int]]:
        """Each variable's neighbours as `circuit` would eliminate it, planned one at a time."""
        order = elimination_order(self.scopes, self.sizes, -1, tuple(self.numbers))
        return (around for _, around in order)

    def circuit(self) -> Circuit:
        return eliminate(self.scopes, self.sizes, tuple(self.numbers))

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
        tape: Tape | None = None,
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
        tape = tape or self._blank_tape()
        nodes, unit = len(tape.masses), circuit.unit
        values, slopes = np.empty((2, slots + nodes - unit, 2, lanes - 1))
        values[:slots], values[slots] = _parts(factors[:, 1:]), [[1.0], [0.0]]
        rising = np.zeros(2) if frequencies is None else np.append(frequencies[1:3], [0.0, 0.0])
        steady = amplitudes[:, 0].real.astype(float)
        waves = Waves(
            values, slopes, _parts(amplitudes[:, 1:]), steady, rising[0], rising[1] - rising[0]
        )
        compiled_if_needed(expectations, len(patients) * circuit.cost * (2 + lanes), HELPERS)(
            layout,
            tape,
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
        """Each state's probability given `codes[variable, patient]`: (patient, state slot).

        Impossible findings give zeros. A state may underflow unless `strongest_evidence` is within
        the limit that a `Plan` checks.
        """
        count = codes.shape[1]
        if count < FEWEST_REPLAYED or (codes < 0).mean() < LEAST_GAPS_REPLAYED:
            return self._chances(codes)
        from bayeside.kernels.replaying import LANES, replay

        # An odd number of lanes, since rows a power of two apart compete for the processor's cache.
        room = (-(-count // LANES) | 1) * LANES
        states = np.pad(codes, ((0, 0), (0, room - count)), "edge")[self.slot_owners]
        allowed = (states < 0) | (states == self.slot_states[:, None].astype(states.dtype))
        (rows, scales), chances, totals = self._products, aligned(states.shape), np.empty(room)
        work = aligned((2, rows[-1, 2] + 1, LANES))
        replay(rows, scales, np.ascontiguousarray(allowed, np.uint8), work, chances, totals)
        if len(unlikely := np.flatnonzero(totals[:count] < LEAST_CHANCE_REPLAYED)):
            chances[:, unlikely] = self._chances(codes[:, unlikely]).T
        return chances.T[:count]

    def _chances(self, codes: Integers, tape: Tape | None = None) -> Floats:
        factors = np.ones((len(self.slot_owners), 1))
        return self.expectations(codes, codes < 0, factors, np.zeros((2, 1)), tape=tape).chances

    @cached_property
    def _products(self) -> tuple[Integers, Floats]:
        """The tape of a patient of whom nothing is known, as the rows and scales of `replay`."""
        tape = self._blank_tape()
        tape.nodes[:] = 0
        self._chances(np.full((len(self.nodes), 1), -1), tape)
        # The last result is the highest node.
        nodes, slots = tape.nodes[: tape.nodes[:, 2].argmax() + 1], len(self.slot_owners)
        others = np.arange(len(tape.masses) - len(self.cells))
        scales = np.append(self.cells, np.ones(len(others)))[nodes].prod(axis=1)
        return np.append(self._layout.slots, slots + others)[nodes], scales

    def _blank_tape(self) -> Tape:
        circuit, variables = self._whole, len(self.nodes)
        # Each variable may add a product, and a node, to the chain that joins the groups of gaps.
        products, factors = circuit.cost + variables + 1, variables + 1 + len(circuit.steps)
        widest = max(len(step.grid) for step in circuit.steps)
        masses = np.ones(circuit.size + variables + 1)
        masses[: circuit.unit] = self.cells
        sources, starts, widths, totals = np.empty((4, factors), np.int64)
        axes = np.empty((factors, widest, 2), np.int64)
        triples = np.empty((products, 3), np.int32)
        return Tape(triples, np.empty(products), masses, sources, starts, widths, axes, totals)

    @cached_property
    def _flat_counts(self) -> Floats:
        return np.concatenate([node.counts.ravel() for node in self.nodes])

    @cached_property
    def _layout(self) -> Layout:
        layout, counts = _blank_layout(self._whole, self.scopes, self.sizes), self._flat_counts
        # A table that is certain has, as it were, infinite counts.
        if any(fixed := [node.fixed for node in self.nodes]):
            counts = np.where(np.array(fixed)[layout.owners], np.inf, counts)
        totals = self._row_totals(counts)
        return layout._replace(cells=self.cells, counts=counts, rows=self._rows, row_counts=totals)

    @cached_property
    def _rows(self) -> Integers:
        """Each cell's row, among those of all tables."""
        heights = [
            node.counts.size // size for node, size in zip(self.nodes, self.sizes, strict=True)
        ]
        widths = np.array(self.sizes).repeat(heights)
        return np.arange(len(widths)).repeat(widths)

    def _row_totals(self, counts: Floats) -> Floats:
        return np.bincount(self._rows, counts).astype(float, copy=False)

    @cached_property
    def _whole(self) -> Circuit:
        return self.circuit()


def blocks(patients: int) -> Iterator[slice]:
    """Runs of patients that are short enough to keep working memory small."""
    starts = range(0, patients, PATIENTS_AT_ONCE)
    return (slice(start, start + PATIENTS_AT_ONCE) for start in starts)


def _parts(numbers: np.ndarray) -> Floats:
    """(row, real/imaginary, column)."""
    parts = np.empty((len(numbers), 2, numbers.shape[1]))
    parts[:, 0], parts[:, 1] = numbers.real, numbers.imag
    return parts


@lru_cache(maxsize=2)
def _blank_layout(circuit: Circuit, scopes: tuple[Scope, ...], states: tuple[int, ...]) -> Layout:
    """What does not depend on the counts, which a fit changes several times."""
    steps, sizes = circuit.steps, np.array(states)
    widest = max(map(len, scopes))
    padded = np.array([scope[::-1] + (-1,) * (widest - len(scope)) for scope in scopes])
    lengths = np.append(sizes, 1)[padded].prod(axis=1)
    starts = np.append(0, lengths.cumsum())
    places = np.array([(*step.starts, step.summed) for step in steps])
    places[:, :2] = np.append(starts, places[:, 2]).searchsorted(places[:, :2])
    owners, first_slots = np.arange(len(sizes)).repeat(lengths), sizes.cumsum() - sizes
    own = (np.arange(len(owners)) - starts[owners]) % sizes[owners]
    moves, none = np.ascontiguousarray(places[:, [0, 1, 3]]), np.zeros(0)
    by_cell = owners, first_slots[owners] + own, owners[:0]
    return Layout(sizes, first_slots, starts[:-1], padded, moves, none, none, *by_cell, none)
