"""A learned graph, and the questions that can be put to it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice
from math import nan
from typing import Any

from bayeside.core.errors import DataError, LimitError
from bayeside.structure.orienting import PartlyDirected

Arc = tuple[str, str]
MOST_PATHS = 100_000


@dataclass(frozen=True)
class Structure:
    """A directed acyclic graph. `edges` are (parent, child) pairs.

    `settled` are the arcs whose direction was given rather than learned, and `set_aside` the
    columns left out as identifiers. The hybrid search fills `reasons`.
    """

    nodes: tuple[str, ...]
    edges: tuple[Arc, ...]
    score: float = field(default=nan, compare=False)
    settled: tuple[Arc, ...] = ()
    set_aside: tuple[str, ...] = ()
    reasons: Mapping[Arc, tuple[str, ...]] = field(default_factory=dict, compare=False)

    def __repr__(self) -> str:
        aside = f"; identifiers set aside: {list(self.set_aside)}" if self.set_aside else ""
        return f"Structure({len(self.nodes)} nodes, {len(self.edges)} arcs{aside})"

    @cached_property
    def parents(self) -> Mapping[str, tuple[str, ...]]:
        """Every node's parents."""
        families: dict[str, tuple[str, ...]] = dict.fromkeys(self.nodes, ())
        for parent, child in self.edges:
            families[child] += (parent,)
        return families

    @cached_property
    def undirected(self) -> tuple[Arc, ...]:
        """The arcs whose direction neither the data nor the constraints can tell."""
        graph = PartlyDirected(self.edges)
        for parent, child in self.settled:
            graph.parents[child].add(parent)
        for child, parents in self.parents.items():
            for x, y in combinations(parents, 2):
                if y not in graph.neighbours[x]:
                    graph.parents[child] |= {x, y}
        # The rules can only confirm an arc of this graph, so the other way is never tried.
        waiting, before = self.edges, -1
        while len(waiting) != before:
            before = len(waiting)
            for parent, child in waiting:
                if parent not in graph.parents[child] and graph.compels(parent, child):
                    graph.parents[child].add(parent)
            waiting = tuple([arc for arc in waiting if arc[0] not in graph.parents[arc[1]]])
        return waiting

    def cpdag(self) -> frozenset[Arc]:
        """The graph's equivalence class: its arcs, with each reversible one in both directions."""
        return frozenset(self.edges).union(arc[::-1] for arc in self.undirected)

    def hamming_distance(self, other: "Structure | Iterable[Arc]") -> int:
        """How many pairs are joined differently in the two graphs' equivalence classes."""
        if not isinstance(other, Structure):
            arcs = tuple((parent, child) for parent, child in other)
            other = Structure(tuple({name for arc in arcs for name in arc}), arcs)
        return len(set(map(frozenset, self.cpdag() ^ other.cpdag())))

    def markov_blanket(self, node: str) -> tuple[str, ...]:
        """The node's parents, its children and their other parents."""
        self._require(node)
        families = ((*parents, child) for child, parents in self.parents.items())
        members = {name for family in families if node in family for name in family}
        return tuple(sorted(members - {node}, key=str))

    def components(self) -> tuple[tuple[str, ...], ...]:
        """Groups of connected nodes, largest first."""
        import networkx as nx

        groups = nx.weakly_connected_components(self.to_networkx())
        named = (tuple(sorted(group, key=str)) for group in groups)
        return tuple(sorted(named, key=lambda group: (-len(group), str(group))))

    def paths_to(self, node: str) -> tuple[tuple[str, ...], ...]:
        """Every directed path to `node` from a node with no parents, shortest first."""
        import networkx as nx

        self._require(node)
        roots = [name for name in self.nodes if name != node and not self.parents[name]]
        walks = nx.all_simple_paths(self.to_networkx().reverse(), node, roots)
        paths = [tuple(reversed(walk)) for walk in islice(walks, MOST_PATHS + 1)]
        if len(paths) > MOST_PATHS:
            raise LimitError(f"Over {MOST_PATHS:,} paths lead to {node!r}. Use a sparser graph.")
        return tuple(sorted(paths, key=lambda path: (len(path), str(path))))

    def to_networkx(self) -> Any:
        """The graph as a new `networkx.DiGraph`."""
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(sorted(self.nodes, key=str))
        graph.add_edges_from(self.edges)
        return graph

    def _require(self, node: str) -> None:
        if node not in self.parents:
            raise DataError(f"The graph has no node {node!r}. Check its spelling.")
