"""A Bayesian network: its nodes, and the questions that can be put to it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Self, TypeAlias

import pandas as pd

from bayeside.core.errors import DataError, refuse
from bayeside.network.nodes import AdditiveNode, Node, TableNode

if TYPE_CHECKING:
    from bayeside.network.gibbs import GibbsResult

# A row per patient, or one patient's states by node.
Findings: TypeAlias = pd.DataFrame | pd.Series | Mapping[str, object]


@dataclass(frozen=True, eq=False)
class Network:
    """An unchangeable set of nodes that form no cycle."""

    nodes: tuple[Node, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "nodes", tuple(self.nodes))
        if len(self._by_name) < len(self.nodes):
            raise DataError("Two nodes of the network have the same name.")
        refuse(problem for node in self.nodes for problem in self._misfits(node))
        _ = self.order

    def __getitem__(self, name: str) -> Node:
        if name not in self._by_name:
            raise DataError(f"The network has no node {name!r}.")
        return self._by_name[name]

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __repr__(self) -> str:
        return f"Network({len(self.nodes)} nodes, {len(self.edges)} arcs)"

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
            raise DataError(f"The network has a cycle: {' -> '.join(error.args[1])}.") from None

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

    def posterior(self, target: str, frame: Findings, seed: int = 0) -> pd.DataFrame:
        """The probability of each state of `target`, a row per row of `frame`.

        Cells hold state names. A blank cell, or an absent column, is unknown. One patient may
        be given as a dictionary. The answer is exact unless that would take too much memory. Then
        it is sampled from `seed`, and its `attrs["method"]` is "gibbs" instead of "exact".
        """
        from bayeside.network.inference import posterior

        return posterior(self, target, frame, seed)

    def gibbs(
        self,
        evidence: Findings | None = None,
        targets: Iterable[str] | str | None = None,
        *,
        draws: int = 10_000,
        burn_in: int = 1_000,
        chains: int = 4,
        seed: int = 0,
    ) -> "GibbsResult":
        """The posteriors of `targets` (every node by default) for one patient, by Gibbs sampling.

        `draws` and `burn_in` count sweeps in each chain. Chains that disagree raise `LimitError`.
        """
        from bayeside.network.gibbs import ChainSettings, gibbs

        findings = {} if evidence is None else evidence
        return gibbs(self, findings, targets, ChainSettings(draws, burn_in, chains), seed)

    def sample(self, n: int, seed: int = 0) -> pd.DataFrame:
        """`n` simulated patients: a categorical column of states per node."""
        from bayeside.network.sampling import sample

        return sample(self, n, seed)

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

    def _misfits(self, node: Node) -> Iterable[str]:
        if len(set(node.states)) < len(node.states) or len(set(node.parents)) < len(node.parents):
            yield f"{node.name!r} lists a state or a parent twice."
        for parent, size in zip(node.parents, node.parent_sizes, strict=True):
            if parent not in self:
                yield f"{node.name!r} has a parent {parent!r} that is not in the network."
            elif len(self[parent].states) != size:
                yield f"{node.name!r} does not fit the number of states of its parent {parent!r}."
