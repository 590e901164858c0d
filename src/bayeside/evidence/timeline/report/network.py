"""The sections that show a two-slice network."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags
from bayeside.core.messages import Message
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.evidence.timeline.report.figures import time_label
from bayeside.evidence.timeline.simulation import Simulation
from bayeside.evidence.timeline.trajectories import Trajectories
from bayeside.model.dynamics import LEAVING, Dynamics, before
from bayeside.model.encoders import Clock
from bayeside.report.content import Animation, Block, Bullets, Figure, ReportTable, Section
from bayeside.report.graph import Arc, Graph
from bayeside.structure import Structure
from bayeside.study import Study

MOST_NODES_DRAWN = 30
MOST_FRAMES, MOST_NODES_ANIMATED, MOST_GROUPS_ANIMATED = 10, 12, 4
MILD, SEVERE, UNKNOWN = (0xEA, 0xF3, 0xFC), (0xF0, 0x96, 0x7D), "#ffffff"
MOST_PATHS_SHOWN = 8
STABLE = 0.5
LAGGED, SAME_SLICE = "#1f5fa8", "#566273"


@dataclass(frozen=True, eq=False)
class LearnedGraph:
    """Learned arcs (`parent`, `child`, `strength`), and the ways to look at them."""

    arcs: pd.DataFrame
    dynamics: Dynamics
    study: Study

    @property
    def event(self) -> str:
        return self.dynamics.event

    @cached_property
    def origins(self) -> dict[str, str]:
        return {before(variable.name): variable.name for variable in self.dynamics.variables}

    @cached_property
    def graph(self) -> Structure:
        edges = tuple(zip(self.arcs["parent"], self.arcs["child"], strict=True))
        nodes = {
            self.event,
            *(v.name for v in self.dynamics.variables),
            *(n for arc in edges for n in arc),
        }
        return Structure(tuple(sorted(nodes)), edges)

    @cached_property
    def rolled(self) -> list[Arc]:
        """Arcs between variables, whichever slice they start in; not those to themselves."""
        arcs = []
        for parent, child, strength in self.arcs.itertuples(index=False):
            if (start := self.origins.get(parent, parent)) != child:
                colour = LAGGED if parent in self.origins else SAME_SLICE
                arcs.append(Arc(start, child, strength, "", strength < STABLE, colour))
        return arcs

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


def network_section(
    learned: LearnedGraph, resamples: int, width: Message, left_out: Sequence[str]
) -> Section:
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
        for variable in learned.dynamics.variables
    )
    shown = states.assign(variable=states["variable"].map(learned.label))
    shown = shown.rename(columns=str.capitalize)
    caption = "The network's variables. One that hardly varies within patients counts as static."
    if left_out:
        names = ", ".join(map(learned.label, left_out))
        caption += f" Left out, as rarely measured or to keep the network small: {names}."
    table = ReportTable("states", caption, states, shown)
    return Section("How stays unfold", [opening, *_blocks(learned, resamples, ""), table])


def descriptive_section(learned: LearnedGraph, resamples: int) -> Section:
    opening = (
        "Here the outcome is a static variable, and gaps are filled backward as well as forward. "
        "Both let the future into the past, so this describes the patients and cannot predict."
    )
    return Section(
        "The descriptive network", [opening, *_blocks(learned, resamples, "_descriptive")]
    )


def _blocks(learned: LearnedGraph, resamples: int, suffix: str) -> list[Block]:
    event, graph = learned.label(learned.event), learned.nearest(MOST_NODES_DRAWN)
    caption = (
        "Blue arrows reach from one slice to the next, and grey ones act within a slice or from a "
        "static variable. A variable's link to its own past is not drawn. Thicker arrows were "
        f"found more often by MMHC in {resamples} resamples of 90% of the patients, and dashed "
        "ones in fewer than half. Arrows show what goes together, not what causes what."
    )
    if hidden := len(learned.network) - len(graph.labels):
        caption += f" Variables not drawn, being unlinked or far from the outcome: {hidden}."
    blanket = (
        ", ".join(map(learned.label, learned.graph.markov_blanket(learned.event))) or "nothing"
    )
    parts, paths = learned.components(), learned.paths()
    facts = [f"Markov blanket of {event} (given these, the network ignores the rest): {blanket}."]
    if parts:
        facts.append(f"Sizes of the connected groups: {', '.join(str(len(p)) for p in parts)}.")
    routes = [" → ".join(map(learned.label, path)) for path in paths]
    facts += [route for route in routes if route.count("→") > 1][:MOST_PATHS_SHOWN]
    members = pd.DataFrame(
        [(number, name) for number, part in enumerate(parts, 1) for name in part],
        columns=["component", "variable"],
    )
    return [
        Figure(f"network{suffix}", caption, graph),
        Bullets(facts),
        ReportTable(f"arcs{suffix}", "Arcs", learned.arcs, on_page=False),
        ReportTable(f"components{suffix}", "Components", members, on_page=False),
        ReportTable(f"paths{suffix}", "Paths", pd.DataFrame({"path": routes}), on_page=False),
    ]


@dataclass(frozen=True)
class StripedGraph(Graph):
    """Each node is striped with (colour, share) pairs. The layout does not depend on them."""

    stripes: Mapping[str, Sequence[tuple[str, float]]] = field(default_factory=dict)

    def build(self) -> Any:
        graph = super().build()
        for number, name in enumerate(self.labels):
            shown = [pair for pair in self.stripes.get(name, ()) if pair[1] >= 0.005]
            # The last stripe takes what is left, so that rounding cannot overfill the node.
            parts = [f"{colour};{share - 0.001:.3f}" for colour, share in shown[:-1]]
            fill = ":".join([*parts, shown[-1][0] if shown else "#ffffff"])
            style = "striped" if parts else "filled"
            graph.get_node(f"n{number}").attr.update(style=style, fillcolor=fill, height=0.4)
        return graph


def animation_section(learned: LearnedGraph, trajectories: Trajectories, clock: Clock) -> Section:
    """A graph for each scenario, else for those with and without the event."""
    simulation, scenarios = trajectories.simulation, trajectories.scenarios
    had = simulation.had_event
    ways = {"Invented patients who have the event": had, "Those who do not": ~had}
    groups = {name: (simulation, rows) for name, rows in ways.items() if rows.any()}
    if scenarios:
        groups = {n: (scenarios[n], np.ones_like(had)) for n in [*scenarios][:MOST_GROUPS_ANIMATED]}
    declared = TimelineOptions.of(learned.study).scenarios
    named = [spell.column for each in declared for spell in (*each.observe, *each.intervene)]
    graph = learned.nearest(MOST_NODES_ANIMATED, [learned.event, *named])
    longest = max(int(np.quantile(found.ended[rows], 0.95)) for found, rows in groups.values())
    numbers = np.unique(np.linspace(0, max(longest - 1, 1), MOST_FRAMES).round().astype(int))
    frames = []
    for n in numbers.tolist():
        title = f"{time_label(clock)}: {n * clock.width:,.6g} to {(n + 1) * clock.width:,.6g}"
        stripes = (_stripes(found, rows, n) for found, rows in groups.values())
        frames.append((title, [StripedGraph(graph.labels, graph.arcs, stripes=s) for s in stripes]))
    caption = (
        "Move the slider through the stay. Each variable is striped by the states of the patients "
        "still there, from the mildest (pale blue) to the worst (red), or in their order where "
        "none is worse. The outcomes fill with the share of patients who have reached them."
    )
    return Section("The network over time", [Animation(caption, list(groups), frames)])


def _stripes(found: Simulation, rows: Flags, number: int) -> dict[str, list[tuple[str, float]]]:
    stripes = {}
    for variable, codes in zip(found.dynamics.variables, found.codes, strict=True):
        states = codes[rows, number]
        counts = np.bincount(states[states >= 0], minlength=len(variable.states))
        shares, graded = counts / max(counts.sum(), 1), len(variable.means or variable.states)
        ordered = shares[:graded][:: -1 if variable.worse == "low" else 1]
        known = [(_colour(n / max(graded - 1, 1)), share) for n, share in enumerate(ordered)]
        stripes[variable.name] = [*known, (UNKNOWN, shares[graded:].sum())]
    over, event = found.ended[rows] <= number, found.had_event[rows]
    ends = (found.dynamics.event, event, _colour(1)), (LEAVING, ~event, "#9fd3b9")
    for name, reached, colour in ends:
        share = float((over & reached).mean())
        stripes[name] = [(colour, share), (UNKNOWN, 1 - share)]
    return stripes


def _colour(severity: float) -> str:
    mixed = (round(a + severity * (b - a)) for a, b in zip(MILD, SEVERE, strict=True))
    return "#" + bytes(mixed).hex()
