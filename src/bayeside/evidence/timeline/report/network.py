"""The sections that show a two-slice network."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import networkx as nx
import pandas as pd

from bayeside.core.messages import Message, Words, series
from bayeside.evidence.timeline.analysis import Analysis
from bayeside.evidence.timeline.report.wording import state_name
from bayeside.evidence.timeline.trajectories import Trajectories
from bayeside.model.dynamics import LEAVING, Dynamics, before
from bayeside.report.charts import BLUE, RED
from bayeside.report.content import Block, Bullets, Figure, ReportTable, Section
from bayeside.report.formatting import headed, sentences
from bayeside.report.graph import Arc, Graph
from bayeside.report.names import input_name, with_unit
from bayeside.structure import Structure
from bayeside.study import Study

MOST_NODES_DRAWN = 30
MOST_PATHS_SHOWN = 8
STABLE = 0.5
LAGGED, SAME_SLICE, OFF_PATH = BLUE, "#566273", "#c9cfd6"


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

    def label(self, name: str) -> Words:
        if name in self.origins:
            return Message("timeline.network.before", label=self.label(self.origins[name]))
        return (
            Message("timeline.network.leaving") if name == LEAVING else input_name(self.study, name)
        )

    def nearest(self, outcome: str, most: int, first: Collection[str] = ()) -> Graph:
        """The outcome with its neighbours, theirs, and so on; then other linked variables."""
        steps = nx.shortest_path_length(self.network.to_undirected(), outcome)
        linked = [n for n in self.network if n in (outcome, *first) or self.network.degree[n]]
        names = sorted(linked, key=lambda n: (n not in first, steps.get(n, len(linked)), n))[:most]
        arcs = [arc for arc in self.rolled if arc.parent in names and arc.child in names]
        ends = [outcome, self.event, LEAVING]
        return Graph({name: self.label(name) for name in names}, arcs, {}, ends)

    def components(self) -> list[list[str]]:
        parts = (sorted(part) for part in nx.weakly_connected_components(self.network))
        return sorted((part for part in parts if len(part) > 1), key=lambda p: (-len(p), p))

    def paths(self, outcome: str) -> list[list[str]]:
        """The shortest directed path to the outcome from each variable that has one."""
        found = nx.single_target_shortest_path(self.network, outcome)
        return sorted((path for path in found.values() if len(path) > 1), key=lambda p: (len(p), p))

    def blankets(self, outcomes: Collection[str]) -> dict[str, list[str]]:
        """The Markov blanket of each of these that is in the network."""
        return {n: list(self.graph.markov_blanket(n)) for n in outcomes if n in self.network}


def network_section(analysis: Analysis, found: Trajectories) -> Section:
    learned = LearnedGraph(found.arcs, found.dynamics, analysis.study)
    clock, inside = analysis.clock, found.dynamics.by_name
    left_out = [name for name in analysis.cohort.evidence[analysis.event] if name not in inside]
    blocks: list[Block] = [
        Message("timeline.network.opening", width=clock.span(clock.width)),
        *_blocks(analysis, learned, found.resamples, ""),
        _states_table(learned, left_out),
    ]
    return Section(Message("timeline.network"), blocks, appendix=True, role="supplement")


def descriptive_section(analysis: Analysis, found: Trajectories) -> Section | None:
    if found.descriptive_arcs is None:
        return None
    learned = LearnedGraph(found.descriptive_arcs, found.dynamics, analysis.study)
    blocks = _blocks(analysis, learned, found.resamples, "_descriptive")
    opening, title = Message("timeline.descriptive.opening"), Message("timeline.descriptive")
    return Section(title, [opening, *blocks], appendix=True, role="supplement")


def _states_table(learned: LearnedGraph, left_out: Sequence[str]) -> ReportTable:
    study, variables = learned.study, learned.dynamics.variables
    data = pd.DataFrame(
        [
            (v.name, "static" if v.static else "dynamic", v.worse or "", "; ".join(v.states))
            for v in variables
        ],
        columns=["variable", "kind", "worse", "states"],
    )
    rows = (
        (
            with_unit(study, v.name),
            not v.static,
            v.worse and Message(f"timeline.network.worse.{v.worse}"),
            Message("report.list", items=[state_name(study, v.name, s) for s in v.states]),
        )
        for v in variables
    )
    headings = (f"timeline.heading.{key}" for key in ("changes", "worse", "states"))
    names = series(map(learned.label, left_out), len(left_out))
    caption = sentences(
        Message("timeline.network.states"),
        Message("timeline.network.left_out", names=names) if left_out else None,
    )
    return ReportTable("states", caption, data, headed(rows, "report.heading.variable", *headings))


def _blocks(
    analysis: Analysis, learned: LearnedGraph, resamples: int, suffix: str
) -> Iterator[Block]:
    graph, parts = learned.nearest(learned.event, MOST_NODES_DRAWN), learned.components()
    hidden = len(learned.network) - len(graph.labels)
    caption = sentences(
        Message("timeline.network.arrows", resamples=resamples),
        Message("timeline.network.hidden", n=hidden) if hidden else None,
    )
    yield Figure(f"network{suffix}", caption, graph)
    if parts:
        yield Message("timeline.network.components", sizes=[len(part) for part in parts])
    members = pd.DataFrame(
        [(number, name) for number, part in enumerate(parts, 1) for name in part],
        columns=["component", "variable"],
    )
    yield ReportTable(f"arcs{suffix}", caption, learned.arcs, on_page=False)
    yield ReportTable(f"components{suffix}", caption, members, on_page=False)
    for outcome, blanket in learned.blankets(analysis.checks).items():
        yield from _outcome_blocks(learned, outcome, blanket, analysis.suffix(outcome) + suffix)


def _outcome_blocks(
    learned: LearnedGraph, outcome: str, blanket: Sequence[str], suffix: str
) -> Iterator[Block]:
    label, paths = learned.label(outcome), learned.paths(outcome)
    if blanket:
        names = [learned.label(name) for name in blanket]
        yield Message("timeline.network.blanket", outcome=label, names=names)
    else:
        yield Message("timeline.network.no_blanket", outcome=label)
    caption = Message("timeline.network.paths", outcome=label)
    routes = [Message("timeline.network.path", steps=map(learned.label, path)) for path in paths]
    yield ReportTable(
        f"paths{suffix}", caption, pd.DataFrame({"path": map(str, routes)}), on_page=False
    )
    if not paths:
        return
    steps = {step for path in paths for step in pairwise(path)}
    graph = learned.nearest(outcome, MOST_NODES_DRAWN, [outcome, *(p[0] for p in paths)])
    arcs = [
        replace(a, colour=RED if (a.parent, a.child) in steps else OFF_PATH) for a in graph.arcs
    ]
    yield Figure(f"paths{suffix}", caption, replace(graph, arcs=arcs, outcomes=[outcome]))
    if indirect := [route for route, path in zip(routes, paths, strict=True) if len(path) > 2]:
        yield Bullets(indirect[:MOST_PATHS_SHOWN])
