"""The network through the stay, under a slider."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayeside.core.arrays import Flags
from bayeside.core.messages import Message, Words
from bayeside.evidence.timeline.analysis import Analysis
from bayeside.evidence.timeline.report.network import LearnedGraph
from bayeside.evidence.timeline.simulation import Simulation
from bayeside.evidence.timeline.trajectories import Trajectories
from bayeside.model.dynamics import LEAVING
from bayeside.report.content import Animation, Section
from bayeside.report.graph import Graph

MOST_FRAMES, MOST_NODES, MOST_GROUPS = 10, 12, 4
MILD, SEVERE, UNKNOWN = (0xEA, 0xF3, 0xFC), (0xF0, 0x96, 0x7D), "#ffffff"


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


def animation_section(analysis: Analysis, found: Trajectories) -> Section:
    """A graph for each scenario, else for those with and without the event."""
    learned, clock = LearnedGraph(found.arcs, found.dynamics, analysis.study), analysis.clock
    had, scenarios = found.simulation.had_event, analysis.scenarios
    groups: list[tuple[Words, Simulation, Flags]] = [
        (name, stays, np.ones_like(had)) for name, stays in scenarios[:MOST_GROUPS]
    ] or [
        (Message(f"timeline.animation.{kind}"), found.simulation, rows)
        for kind, rows in (("event", had), ("no_event", ~had))
        if rows.any()
    ]
    named = [m.name for _, stays in scenarios for m in stays.meanings if m.kind != "baseline"]
    graph = learned.nearest(learned.event, MOST_NODES, [learned.event, *named])
    longest = max(int(np.quantile(stays.ended[rows], 0.95)) for _, stays, rows in groups)
    numbers = np.unique(np.linspace(0, max(longest - 1, 1), MOST_FRAMES).round().astype(int))
    frames = []
    for n in numbers.tolist():
        since, until = clock.span(n * clock.width), clock.span((n + 1) * clock.width)
        title = Message("timeline.animation.frame", since=since, until=until)
        stripes = (_stripes(stays, rows, n) for _, stays, rows in groups)
        frames.append(
            (
                title if n else Message("timeline.animation.first", until=until),
                [StripedGraph(graph.labels, graph.arcs, stripes=s) for s in stripes],
            )
        )
    animation = Animation(Message("timeline.animation.caption"), [g[0] for g in groups], frames)
    return Section(Message("timeline.animation"), [animation], appendix=True)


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
