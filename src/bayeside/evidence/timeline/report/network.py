"""The sections that show a two-slice network."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import pandas as pd

from bayeside.model.dynamics import LEAVING, Banded, before
from bayeside.report.content import Block, Bullets, Figure, ReportTable, Section
from bayeside.report.graph import Arc, Graph
from bayeside.structure import Structure
from bayeside.study import Study

MOST_NODES_DRAWN = 30
MOST_PATHS_SHOWN = 8
STABLE = 0.5
LAGGED, SAME_SLICE = "#1f5fa8", "#566273"


@dataclass(frozen=True, eq=False)
class Links:
    """Learned arcs (`parent`, `child`, `strength`), and the ways to look at them."""

    arcs: pd.DataFrame
    variables: Sequence[Banded]
    event: str
    study: Study

    @cached_property
    def origins(self) -> dict[str, str]:
        return {before(variable.name): variable.name for variable in self.variables}

    @cached_property
    def graph(self) -> Structure:
        edges = tuple(zip(self.arcs["parent"], self.arcs["child"], strict=True))
        nodes = {self.event, *(v.name for v in self.variables), *(n for arc in edges for n in arc)}
        return Structure(tuple(sorted(nodes)), edges)

    @cached_property
    def rolled(self) -> list[Arc]:
        """Arcs between variables, whichever slice they start in; not those to themselves."""
        return [
            Arc(
                self.origins.get(p, p),
                c,
                s,
                "",
                s < STABLE,
                LAGGED if p in self.origins else SAME_SLICE,
            )
            for p, c, s in self.arcs.itertuples(index=False)
            if self.origins.get(p) != c
        ]

    @cached_property
    def network(self) -> "nx.DiGraph[str]":
        """`rolled`, which may have cycles."""
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(name for name in self.graph.nodes if name not in self.origins)
        graph.add_edges_from((arc.parent, arc.child) for arc in self.rolled)
        return graph

    def label(self, name: str) -> str:
        if name in self.origins:
            return f"{self.study.label(self.origins[name])} (slice before)"
        return "Leaves without the event" if name == LEAVING else self.study.label(name)

    def nearest(self, most: int, first: Collection[str] = ()) -> Graph:
        """The outcome with its neighbours, theirs, and so on; then other linked variables."""
        steps = nx.shortest_path_length(self.network.to_undirected(), self.event)
        linked = [n for n in self.network if n in (self.event, *first) or self.network.degree[n]]
        names = sorted(linked, key=lambda n: (n not in first, steps.get(n, len(linked)), n))[:most]
        arcs = [arc for arc in self.rolled if arc.parent in names and arc.child in names]
        return Graph({name: self.label(name) for name in names}, arcs, {}, [self.event, LEAVING])

    def components(self) -> list[list[str]]:
        parts = (sorted(part) for part in nx.weakly_connected_components(self.network))
        return sorted((part for part in parts if len(part) > 1), key=lambda p: (-len(p), p))

    def paths(self) -> list[list[str]]:
        """The shortest directed path to the outcome from each variable that has one."""
        found = nx.single_target_shortest_path(self.network, self.event)
        return sorted((path for path in found.values() if len(path) > 1), key=lambda p: (len(p), p))


def network_section(links: Links, resamples: int, width: str, left_out: Sequence[str]) -> Section:
    opening = (
        f"Stays were cut into slices of {width}, each keeping its worst value. In each slice a "
        "patient may have the event or leave without it; both depend on the time since admission, "
        "on static variables and on the slice before. This network simulates stays. It plays no "
        "part in a patient's risk."
    )
    states = pd.DataFrame(
        {
            "variable": variable.name,
            "kind": "static" if variable.static else "dynamic",
            "worse": variable.worse or "",
            "states": "; ".join(variable.states),
        }
        for variable in links.variables
    )
    shown = states.assign(variable=states["variable"].map(links.label)).rename(
        columns=str.capitalize
    )
    caption = "The network's variables. One that hardly varies within patients counts as static."
    if left_out:
        names = ", ".join(map(links.label, left_out))
        caption += f" Left out, as rarely measured or to keep the network small: {names}."
    blocks = [
        opening,
        *_blocks(links, resamples, ""),
        ReportTable("states", caption, states, shown),
    ]
    return Section("How stays unfold", blocks)


def descriptive_section(links: Links, resamples: int) -> Section:
    opening = (
        "Here the outcome is a static variable, and gaps are filled backward as well as forward. "
        "Both let the future into the past, so this describes the patients and cannot predict."
    )
    return Section("The descriptive network", [opening, *_blocks(links, resamples, "_descriptive")])


def _blocks(links: Links, resamples: int, suffix: str) -> list[Block]:
    event, graph = links.label(links.event), links.nearest(MOST_NODES_DRAWN)
    caption = (
        "Blue arrows reach from one slice to the next, and grey ones act within a slice or from a "
        "static variable. A variable's link to its own past is not drawn. Thicker arrows were "
        f"found more often by MMHC in {resamples} resamples of 90% of the patients, and dashed "
        "ones in fewer than half. Arrows show what goes together, not what causes what."
    )
    if hidden := len(links.network) - len(graph.labels):
        caption += f" Variables not drawn, being unlinked or far from the outcome: {hidden}."
    blanket = ", ".join(map(links.label, links.graph.markov_blanket(links.event))) or "nothing"
    parts, paths = links.components(), links.paths()
    facts = [f"Markov blanket of {event} (given these, the network ignores the rest): {blanket}."]
    if parts:
        facts.append(f"Sizes of the connected groups: {', '.join(str(len(p)) for p in parts)}.")
    routes = [" → ".join(map(links.label, path)) for path in paths]
    facts += [route for route in routes if route.count("→") > 1][:MOST_PATHS_SHOWN]
    members = pd.DataFrame(
        [(number, name) for number, part in enumerate(parts, 1) for name in part],
        columns=["component", "variable"],
    )
    return [
        Figure(f"network{suffix}", caption, graph),
        Bullets(facts),
        ReportTable(f"arcs{suffix}", "Arcs", links.arcs, on_page=False),
        ReportTable(f"components{suffix}", "Components", members, on_page=False),
        ReportTable(f"paths{suffix}", "Paths", pd.DataFrame({"path": routes}), on_page=False),
    ]
