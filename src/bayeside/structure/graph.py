"""A learned graph, and the partially directed graph by which its edges are oriented."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice
from math import nan
from typing import Any, Generic, TypeVar

from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import Message

Arc = tuple[str, str]
MOST_PATHS = 100_000
Node = TypeVar("Node", bound=Hashable)


@dataclass(frozen=True)
class Structure:
    """A directed acyclic graph. `edges` are (parent, child) pairs.

    `constrained` are the arcs whose direction was given rather than learned, and `set_aside` the
    columns left out as identifiers. The hybrid search fills `reasons`.
    """

    nodes: tuple[str, ...]
    edges: tuple[Arc, ...]
    score: float = field(default=nan, compare=False)
    constrained: tuple[Arc, ...] = ()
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
        graph = Pdag(self.edges)
        for parent, child in self.constrained:
            graph.parents[child].add(parent)
        for child, parents in self.parents.items():
            if len(parents) > 1:
                for x, y in combinations(parents, 2):
                    if y not in graph.neighbours[x]:
                        graph.parents[child].update((x, y))
        # The rules can only confirm an arc of this graph, so the other way is never tried.
        waiting, before = self.edges, -1
        while len(waiting) != before:
            before, still = len(waiting), []
            for parent, child in waiting:
                if parent in graph.parents[child] or graph.compels(parent, child):
                    graph.parents[child].add(parent)
                else:
                    still.append((parent, child))
            waiting = tuple(still)
        return waiting

    def cpdag(self) -> frozenset[Arc]:
        """The graph's equivalence class: its arcs, with each reversible one in both directions."""
        return frozenset(self.edges).union(arc[::-1] for arc in self.undirected)

    def hamming_distance(self, other: "Structure | Iterable[Arc]") -> int:
        """The structural Hamming distance: how many pairs the two CPDAGs join differently."""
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
            raise LimitError(Message("structure.many_paths", limit=MOST_PATHS, node=node))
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
            raise DataError(Message("structure.no_node", node=node))


class Pdag(Generic[Node]):
    """A skeleton whose edges are directed one by one. Ties follow the order of `edges`."""

    def __init__(self, edges: Iterable[tuple[Node, Node]]) -> None:
        self.edges = list(edges)
        # Dictionaries, as sets that keep their order.
        self.neighbours: dict[Node, dict[Node, None]] = {}
        for x, y in self.edges:
            self.neighbours.setdefault(x, {})[y] = None
            self.neighbours.setdefault(y, {})[x] = None
        self.parents: dict[Node, set[Node]] = {node: set() for node in self.neighbours}

    def is_open(self, x: Node, y: Node) -> bool:
        """Whether the edge between two neighbours is still undirected."""
        return x not in self.parents[y] and y not in self.parents[x]

    def can_direct(self, parent: Node, child: Node) -> bool:
        """Whether the arc would close no cycle."""
        seen, waiting = {parent}, [parent]
        while waiting:
            fresh = self.parents[waiting.pop()] - seen
            seen |= fresh
            waiting += fresh
        return child not in seen

    def direct(self, parent: Node, child: Node) -> None:
        """Draw the arc, or its reverse if that alone avoids a cycle."""
        if not self.can_direct(parent, child):
            parent, child = child, parent
        self.parents[child].add(parent)

    def unshielded(self) -> Iterator[tuple[Node, Node, Node]]:
        """Each path x - middle - y whose ends are not neighbours."""
        for middle, neighbours in self.neighbours.items():
            for x, y in combinations(neighbours, 2):
                if y not in self.neighbours[x]:
                    yield x, middle, y

    def propagate(self, edges: list[tuple[Node, Node]]) -> list[tuple[Node, Node]]:
        """Direct those of `edges` that Meek's (1995) four rules compel; give those left open."""
        before = -1
        while len(edges) != before:
            before = len(edges)
            for edge in edges:
                for x, y in (edge, edge[::-1]):
                    if self.is_open(x, y) and self.compels(x, y):
                        self.direct(x, y)
            edges = [edge for edge in edges if self.is_open(*edge)]
        return edges

    def complete(self) -> None:
        """Direct all the rest, with no new collider wherever the arcs so far allow that."""
        edges = self.edges
        while edges := self.propagate(edges):
            self.direct(*edges.pop(0))

    def compels(self, x: Node, y: Node) -> bool:
        """Whether one of Meek's rules directs an open edge from `x` to `y`."""
        parents, neighbours = self.parents, self.neighbours
        if not parents[x] <= neighbours[y].keys():
            return True
        if parents[y].isdisjoint(neighbours[x]):
            return False
        if any(x in parents[z] for z in parents[y]):
            return True
        beside = [z for z in parents[y] if z in neighbours[x] and self.is_open(x, z)]
        if any(w not in neighbours[z] for z, w in combinations(beside, 2)):
            return True
        return any(
            w in neighbours[x] and w not in neighbours[y]
            for z in parents[y]
            if z in neighbours[x]
            for w in parents[z]
        )
