"""What the implication rules say together: their graph, its paths, and the cohesive tree."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import inf, log, prod
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.errors import refuse
from bayeside.core.messages import Message
from bayeside.structure.graph import Structure

Tiers = Mapping[str, int] | None


@dataclass(frozen=True, eq=False)
class Implications:
    """Every rule, strongest first, and the variable behind each finding.

    Rules are not causes: of two linked findings, the rarer tends to imply the commoner.
    So the graph follows `tiers` where they differ, and puts `outcomes` last. Both name variables.
    """

    rules: pd.DataFrame
    variables: Mapping[str, str]

    def __repr__(self) -> str:
        return f"Implications({len(self.significant)} of {len(self.rules)} rules significant)"

    @property
    def significant(self) -> pd.DataFrame:
        return self.rules[self.rules["significant"]].reset_index(drop=True)

    def graph(
        self, outcomes: Iterable[str] = (), *, tiers: Tiers = None, reduced: bool = True
    ) -> Structure:
        """The significant rules as a graph of findings, less any that would close a cycle.

        `reduced` leaves out each arc that a longer path repeats, which suits a drawing.
        """
        edges = self._network(self._findings_of(outcomes), tiers, reduced).edges
        return Structure(tuple(self.variables), tuple(sorted(edges, key=str)))

    def critical_paths(self, outcomes: Iterable[str], *, tiers: Tiers = None) -> pd.DataFrame:
        """The strongest chain of rules from each of the reduced graph's starts to each outcome.

        A chain's `intensity` is the product of its rules'; `confidence` is that of its weakest.
        """
        import networkx as nx

        ends = self._findings_of(outcomes)
        backwards = self._network(ends, tiers, reduced=True).reverse()
        chains = []
        for end in ends:
            for start, walk in nx.single_source_dijkstra_path(backwards, end, weight=_cost).items():
                if start != end and not backwards.out_degree(start):
                    links = [backwards.edges[link] for link in pairwise(walk)]
                    intensity = prod(link["intensity"] for link in links)
                    confidence = min(link["confidence"] for link in links)
                    chains.append((end, tuple(reversed(walk)), len(links), intensity, confidence))
        table = pd.DataFrame(
            chains, columns=["outcome", "path", "steps", "intensity", "confidence"]
        )
        return table.sort_values(["intensity", "confidence"], ascending=False, ignore_index=True)

    def transition_variables(
        self, outcomes: Iterable[str] = (), *, tiers: Tiers = None
    ) -> pd.DataFrame:
        """Findings that chains of rules pass through, by betweenness in the reduced graph."""
        import networkx as nx

        network = self._network(self._findings_of(outcomes), tiers, reduced=True)
        passed = [
            (finding, betweenness, network.in_degree(finding), network.out_degree(finding))
            for finding, betweenness in nx.betweenness_centrality(network).items()
            if betweenness > 0
        ]
        table = pd.DataFrame(passed, columns=["finding", "betweenness", "implied_by", "implies"])
        return table.sort_values("betweenness", ascending=False, kind="stable", ignore_index=True)

    def cohesive_tree(self) -> pd.DataFrame:
        """The merges of ordered classes of findings, in order: `left` implies `right`.

        A class's cohesion is the geometric mean over its pairs, each read from earlier to later.
        The tree rests on all rules, significant or not.
        """
        # Antecedents of strong rules come first, and so win where cohesions round to 1.
        place = {name: i for i, name in enumerate(dict.fromkeys(self.rules["antecedent"]))}
        cohesive = self.rules[self.rules["cohesion"] > 0]
        across = np.full((len(place), len(place)), -inf)
        a, b = (cohesive[end].map(place).to_numpy(int) for end in ("antecedent", "consequent"))
        across[a, b] = np.log(cohesive["cohesion"])
        classes: list[tuple[str, ...]] = [(name,) for name in place]
        within, merges = np.zeros(len(place)), []
        while np.isfinite(across).any():
            sizes = np.array([len(members) for members in classes])
            joined = sizes + sizes[:, None]
            total = across + within + within[:, None]
            mean = total / (joined * (joined - 1) / 2)
            left, right = np.unravel_index(mean.argmax(), mean.shape)
            merges.append((classes[left], classes[right], float(np.exp(mean[left, right]))))
            classes[left] += classes[right]
            within[left] = total[left, right]
            across[left] += across[right]
            across[:, left] += across[:, right]
            across[right] = across[:, right] = -inf
        return pd.DataFrame(merges, columns=["left", "right", "cohesion"])

    def _findings_of(self, names: Iterable[str]) -> list[str]:
        wanted = [names] if isinstance(names, str) else list(names)
        known = set(self.variables.values())
        refuse(Message("structure.no_variable", name=name) for name in wanted if name not in known)
        return [finding for finding, variable in self.variables.items() if variable in wanted]

    def _network(self, ends: list[str], tiers: Tiers, reduced: bool) -> Any:
        import networkx as nx

        tiers = tiers or {}
        self._findings_of(tiers)
        tier = {f: tiers[name] for f, name in self.variables.items() if name in tiers}
        place = {finding: index for index, finding in enumerate(self.variables)}
        reaches = np.eye(len(place), dtype=bool)
        network = nx.DiGraph()
        network.add_nodes_from(self.variables)
        columns = ["antecedent", "consequent", "intensity", "confidence"]
        for a, b, intensity, confidence in self.significant[columns].itertuples(index=False):
            earlier = a in tier and b in tier and tier[b] < tier[a]
            if earlier or (a in ends and b not in ends) or reaches[place[b], place[a]]:
                continue
            network.add_edge(a, b, intensity=intensity, confidence=confidence)
            if not reaches[place[a], place[b]]:
                reaches[reaches[:, place[a]].copy()] |= reaches[place[b]]
        if reduced:
            network.remove_edges_from(network.edges - nx.transitive_reduction(network).edges)
        return network


def _cost(_from: str, _to: str, rule: dict[str, float]) -> float:
    return -log(max(rule["intensity"], 1e-300))
