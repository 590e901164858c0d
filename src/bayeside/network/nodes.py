"""The two kinds of node, and the graph that they form."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate
from typing import Self

import numpy as np

from bayeside.core.arrays import Floats, freeze, frozen, rank_among
from bayeside.core.errors import DataError, refuse
from bayeside.core.logistic import expit
from bayeside.core.messages import Message
from bayeside.network.risk_table import RiskTable

# A node's `network_error` is kept in whole steps of this, and so holds no exact sum over patients.
NETWORK_ERROR_STEP = 0.01


@dataclass(frozen=True, eq=False)
class TableNode:
    """Dirichlet counts, shaped (first parent's state, ..., last parent's state, own state)."""

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    counts: Floats
    # A table given as probabilities, as in a BIF file, carries no uncertainty.
    fixed: bool = False

    def __post_init__(self) -> None:
        freeze(self, "counts")
        counts = self.counts
        if counts.ndim != len(self.parents) + 1 or counts.shape[-1] != len(self.states):
            raise DataError(Message("network.table_shape", name=self.name))
        totals = counts.sum(axis=-1).ravel().tolist()
        if not (counts.size and counts.min() >= 0 and max(totals) < np.inf):
            raise DataError(Message("network.table_entry", name=self.name))
        if not all(totals):
            raise DataError(Message("network.table_zero_row", name=self.name))

    @cached_property
    def probabilities(self) -> Floats:
        """The mean table."""
        return frozen(self.counts / self.counts.sum(axis=-1, keepdims=True))

    @property
    def parent_sizes(self) -> tuple[int, ...]:
        """How many states the node expects of each parent."""
        return self.counts.shape[:-1]

    @property
    def curves(self) -> "dict[str, Term]":
        """A table reads states, never a raw measurement."""
        return {}

    def renamed(self, names: Mapping[str, str]) -> Self:
        parents = tuple(names.get(parent, parent) for parent in self.parents)
        return replace(self, name=names.get(self.name, self.name), parents=parents)

    def perturbed(self, deviation: float, generator: np.random.Generator) -> Self:
        """With each cell multiplied by N(1, deviation²), and kept positive."""
        noise = generator.normal(1, deviation, self.counts.shape).clip(1e-3)
        return replace(self, counts=self.counts * noise)


@dataclass(frozen=True, eq=False)
class Term:
    """One parent's share of the log-odds: `basis[point] @ its weights`.

    For a category, a point is a state. For a curve, a point is a knot on the raw
    measurement; the curve is straight between knots and flat beyond them, and
    `spread[state, knot]` says where patients in each of the parent's states lie.
    """

    parent: str
    basis: Floats
    knots: Floats | None = None
    spread: Floats | None = None
    # How far a curve may carry on below its first knot and above its last: see `continued`.
    reach: tuple[float, float] | None = None
    # Whether it keeps its end slopes over all of `reach`, as a published straight line does.
    straight: bool = False

    def __post_init__(self) -> None:
        freeze(self, "basis", "knots", "spread")

    @property
    def points(self) -> Floats:
        """The knots, or the numbers of the states."""
        return np.arange(len(self.basis), dtype=float) if self.knots is None else self.knots

    @property
    def points_by_state(self) -> Floats:
        """Probability of each point given the parent's state, shaped (state, point)."""
        return np.eye(len(self.basis)) if self.spread is None else self.spread

    def by_state(self, by_point: Floats) -> Floats:
        """The mean within each of the parent's states."""
        return by_point if self.spread is None else self.spread @ by_point

    @cached_property
    def basis_by_state(self) -> Floats:
        """The mean basis within each of the parent's states, shaped (state, weight)."""
        return frozen(self.by_state(self.basis))

    def at(self, values: Floats) -> Floats:
        """The basis at raw measurements, or at state numbers: (patient, weight). NaN stays."""
        rows = np.empty((self.basis.shape[1], len(values)))
        self.fill(rows, values, np.nan)
        return rows.T

    def fill(self, rows: Floats, values: Floats, unknown: float = 0.0) -> None:
        """Write the basis at these values into `rows[weight, patient]`, and `unknown` at NaN."""
        knots, heights, slopes = self._segments
        inside = np.minimum(values, knots[-1])
        segment = rank_among(knots, np.maximum(inside, knots[0]))
        heights.take(segment, axis=1, out=rows, mode="clip")
        if self.knots is not None:
            past = np.fmax(inside - knots.take(segment - 1), 0.0)
            rows += slopes.take(segment, axis=1) * past
        if unknown:
            rows[:, segment == 0] = unknown

    @cached_property
    def _segments(self) -> tuple[Floats, Floats, Floats]:
        """The points; and by (weight, no value and then each point), the basis and its slope."""
        points = self.points
        heights, slopes = np.zeros((2, self.basis.shape[1], len(points) + 1))
        heights[:, 1:] = self.basis.T
        widths = points[1:] - points[:-1]
        widths[widths == 0] = np.inf
        slopes[:, 1:-1] = (self.basis[1:] - self.basis[:-1]).T / widths
        return points, heights, slopes

    def continued(self, weights: Floats) -> "Term":
        """With a knot one `reach` past each end where the curve is heading for higher risk.

        It keeps the slope that it had over the last half reach. No patient is taken to be safer
        for lying further out than any that was seen.
        """
        if self.knots is None or self.spread is None or self.reach is None:
            return self
        knots, _, kept = self._carried_on(self.basis @ weights)
        basis = np.column_stack([self._carried_on(column)[1] for column in self.basis.T])
        spread = np.zeros((len(self.spread), len(knots)))
        spread[:, 1:-1] = self.spread
        return Term(self.parent, basis[kept], knots[kept], spread[:, kept])

    def outline(self, effect: Floats) -> tuple[Floats, Floats]:
        """The points of the `continued` term, and this effect at them."""
        if self.knots is None or self.spread is None or self.reach is None:
            return self.points, effect
        knots, heights, kept = self._carried_on(effect)
        return knots[kept], heights[kept]

    def _carried_on(self, heights: Floats) -> tuple[Floats, Floats, slice]:
        """The knots and these heights, with one more at each end; and which of them are kept."""
        assert self.reach is not None
        knots, own, (down, up) = self.points.tolist(), heights.tolist(), self.reach
        if self.straight:
            left = (own[0] - own[1]) * down / (knots[1] - knots[0])
            right = (own[-1] - own[-2]) * up / (knots[-1] - knots[-2])
            below, above = down > 0, up > 0
        else:
            inner = np.interp(
                [knots[0] + down / 2, knots[-1] - up / 2], self.points, heights
            ).tolist()
            left, right = 2 * (own[0] - inner[0]), 2 * (own[-1] - inner[1])
            below, above = left > 0, right > 0
        return (
            np.array([knots[0] - down, *knots, knots[-1] + up]),
            np.array([own[0] + left, *own, own[-1] + right]),
            slice(1 - below, len(knots) + 1 + above),
        )


def weight_spans(terms: Sequence[Term]) -> tuple[slice, ...]:
    """Each term's place in a vector of weights that starts with the intercept."""
    ends = list(accumulate([1, *(term.basis.shape[1] for term in terms)]))
    return tuple(map(slice, ends, ends[1:]))


@dataclass(frozen=True, eq=False)
class Gaussian:
    """One component of a posterior over weights, and its share of the mixture."""

    mean: Floats
    covariance: Floats
    share: float = 1.0

    def __post_init__(self) -> None:
        freeze(self, "mean", "covariance")


@dataclass(frozen=True, eq=False)
class AdditiveNode:
    """A yes/no node whose log-odds is an intercept plus one term per parent.

    Vectors over weights hold the intercept, then each term's weights in turn. Risks come
    from `weights`, as a table's come from its mean; `posterior` gives the intervals.
    A baseline per setting is a term like any other, whose parent is the setting.
    """

    name: str
    states: tuple[str, str]
    terms: tuple[Term, ...]
    weights: Floats
    posterior: tuple[Gaussian, ...]
    # The variance that each weight gains in a setting that no study has seen.
    new_setting_variance: Floats | None = None
    # (known parent, missing parent): what the network misses of the missing one's term, in
    # log-odds per standard deviation of the known one. None where that was not measured.
    network_error: Floats | None = None
    # For a points score: its own risks, which the weights' logistic curve only comes near to.
    table: RiskTable | None = None
    # For an equation that was published with no standard errors. It gives no intervals.
    unknown_uncertainty: bool = False

    def __post_init__(self) -> None:
        freeze(self, "weights", "new_setting_variance", "network_error")
        size = 1 + sum(term.basis.shape[1] for term in self.terms)
        shapes = {(*part.mean.shape, *part.covariance.shape) for part in self.posterior}
        square = self.network_error is None or self.network_error.shape == (len(self.terms),) * 2
        if self.weights.shape != (size,) or shapes != {(size, size, size)} or not square:
            raise DataError(Message("network.weights_shape", name=self.name))

    def risk_at(self, predictor: Floats) -> Floats:
        """The risk for a sum of the intercept and every term."""
        return expit(predictor) if self.table is None else self.table.at(predictor)

    @cached_property
    def parents(self) -> tuple[str, ...]:
        return tuple(term.parent for term in self.terms)

    @cached_property
    def spans(self) -> tuple[slice, ...]:
        """Where each term's weights lie."""
        return weight_spans(self.terms)

    @cached_property
    def effects(self) -> tuple[Floats, ...]:
        """Each term's log-odds at each of its points."""
        pairs = zip(self.terms, self.spans, strict=True)
        return tuple(frozen(term.basis @ self.weights[span]) for term, span in pairs)

    @cached_property
    def continued(self) -> "AdditiveNode":
        """This node as it reads a known measurement, with each curve carried on past its ends."""
        pairs = zip(self.terms, self.spans, strict=True)
        return replace(self, terms=tuple(t.continued(self.weights[span]) for t, span in pairs))

    @cached_property
    def outlines(self) -> tuple[tuple[Floats, Floats], ...]:
        """The points and effects of `continued`, which are all that a risk needs of it."""
        return tuple(map(Term.outline, self.terms, self.effects))

    @cached_property
    def moments(self) -> Gaussian:
        """The mixture's mean Σ w m and covariance Σ w (S + (m − mean)(m − mean)')."""
        if len(self.posterior) == 1:
            return self.posterior[0]
        shares = [part.share for part in self.posterior]
        mean = np.average([part.mean for part in self.posterior], axis=0, weights=shares)
        seconds = [p.covariance + np.outer(p.mean - mean, p.mean - mean) for p in self.posterior]
        return Gaussian(mean, np.average(seconds, axis=0, weights=shares))

    @property
    def parent_sizes(self) -> tuple[int, ...]:
        """How many states the node expects of each parent."""
        return tuple(len(term.basis if term.spread is None else term.spread) for term in self.terms)

    @property
    def curves(self) -> dict[str, Term]:
        """The terms that read a raw measurement, by its name."""
        return {term.parent: term for term in self.terms if term.knots is not None}

    def renamed(self, names: Mapping[str, str]) -> Self:
        terms = tuple(replace(t, parent=names.get(t.parent, t.parent)) for t in self.terms)
        return replace(self, name=names.get(self.name, self.name), terms=terms)

    def perturbed(self, deviation: float, generator: np.random.Generator) -> Self:
        """With each weight multiplied by N(1, deviation²)."""
        noise = generator.normal(1, deviation, self.weights.shape)
        return replace(self, weights=self.weights * noise)


Node = TableNode | AdditiveNode


@dataclass(frozen=True, eq=False)
class Dag:
    """Nodes that form a directed acyclic graph. The algorithms take this; `Network` calls them."""

    nodes: tuple[Node, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "nodes", tuple(self.nodes))
        if len(self._by_name) < len(self.nodes):
            raise DataError(Message("network.repeated_node"))
        refuse(problem for node in self.nodes for problem in self._problems(node))
        _ = self.order

    def __getitem__(self, name: str) -> Node:
        if name not in self._by_name:
            raise DataError(Message("network.no_node", name=name))
        return self._by_name[name]

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.nodes)} nodes, {len(self.edges)} arcs)"

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self._by_name)

    @cached_property
    def edges(self) -> tuple[tuple[str, str], ...]:
        """(parent, child) pairs."""
        return tuple((parent, node.name) for node in self.nodes for parent in node.parents)

    @cached_property
    def order(self) -> tuple[str, ...]:
        """Names, parents before children."""
        try:
            return tuple(TopologicalSorter({n.name: n.parents for n in self.nodes}).static_order())
        except CycleError as error:
            raise DataError(Message("network.cycle", nodes=error.args[1])) from None

    @cached_property
    def tables(self) -> dict[str, TableNode]:
        return {node.name: node for node in self.nodes if isinstance(node, TableNode)}

    @cached_property
    def additive(self) -> dict[str, AdditiveNode]:
        return {node.name: node for node in self.nodes if isinstance(node, AdditiveNode)}

    def replacing(self, nodes: Iterable[Node]) -> Self:
        """This network with these nodes in place of their namesakes."""
        new = {node.name: node for node in nodes}
        return replace(self, nodes=tuple(new.get(node.name, node) for node in self.nodes))

    def ancestry(self, names: Iterable[str]) -> tuple[str, ...]:
        """`names` and all their ancestors, parents before children."""
        wanted = {self[name].name for name in names}
        for name in reversed(self.order):
            if name in wanted:
                wanted.update(self[name].parents)
        return tuple(name for name in self.order if name in wanted)

    @cached_property
    def _by_name(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    def _problems(self, node: Node) -> Iterable[Message]:
        if len(set(node.states)) < len(node.states) or len(set(node.parents)) < len(node.parents):
            yield Message("network.repeated_label", name=node.name)
        for parent, size in zip(node.parents, node.parent_sizes, strict=True):
            if parent not in self:
                yield Message("network.unknown_parent", name=node.name, parent=parent)
            elif len(self[parent].states) != size:
                yield Message("network.parent_states", name=node.name, parent=parent)
