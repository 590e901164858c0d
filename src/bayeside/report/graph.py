"""Directed graphs, laid out by Graphviz."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from bayeside.core.messages import Words
from bayeside.report.labels import distinct, wrapped
from bayeside.report.redrawing import maker

TIER_COLOURS = ("#e3eefa", "#e6f4ec", "#fdf1d6", "#efe6f7")
PAGE_INCHES = 10.5
# Letters across, and lines.
LABEL_SIZE = 18, 3
OUTCOME_COLOUR = "#f8d9d2"


@dataclass(frozen=True)
class Arc:
    parent: str
    child: str
    # From 0 to 1; sets the line's thickness.
    strength: float = 0.3
    label: Words = ""
    dashed: bool = False
    colour: str = "#566273"


@dataclass(frozen=True)
class Graph:
    """Nodes by name with their labels. Tiers follow one another, each in its own colour."""

    labels: Mapping[str, Words]
    arcs: Sequence[Arc]
    tiers: Mapping[str, int] = field(default_factory=dict)
    outcomes: Sequence[str] = ()

    @property
    def recipe(self) -> tuple[str, Any, Any]:
        arcs = [vars(arc) for arc in self.arcs]
        return _MAKER, (list(self.labels.items()), arcs, self.tiers, self.outcomes), {}

    def render(self, kind: str) -> bytes:
        graph = self.build()
        if kind == "png":
            graph.graph_attr["dpi"] = 300
        return bytes(graph.draw(format=kind, prog="dot"))

    def build(self) -> Any:
        """The pygraphviz graph. Nodes are numbered, so that users' text is only ever a label."""
        import pygraphviz

        _load_fonts()
        graph = pygraphviz.AGraph(directed=True, strict=False, rankdir="LR")
        graph.graph_attr.update(nodesep=0.12, ranksep=0.32, pad=0.1)
        font = {"fontname": "Helvetica", "fontsize": 10}
        graph.node_attr.update(font, shape="box", style="rounded,filled", color="#8b96a5")
        graph.node_attr.update(height=0.28, margin="0.08,0.03")
        graph.edge_attr.update(font, arrowsize=0.6)
        ids = {name: f"n{number}" for number, name in enumerate(self.labels)}
        used = sorted({self.tiers.get(name, 0) for name in ids})
        for name, label in zip(ids, distinct(self.labels.values(), *LABEL_SIZE), strict=True):
            colour = TIER_COLOURS[used.index(self.tiers.get(name, 0)) % len(TIER_COLOURS)]
            colour = OUTCOME_COLOUR if name in self.outcomes else colour
            graph.add_node(ids[name], label=_literal(label), fillcolor=colour)
        for arc in self.arcs:
            graph.add_edge(
                ids[arc.parent],
                ids[arc.child],
                penwidth=f"{0.5 + 2 * arc.strength:.2f}",
                label=_literal(wrapped(arc.label, *LABEL_SIZE)),
                style="dashed" if arc.dashed else "solid",
                color=arc.colour,
            )
        for earlier, later in pairwise(used):
            graph.add_node(wall := f"wall{later}", style="invis", shape="point", width=0, height=0)
            for name, node in ids.items():
                if (tier := self.tiers.get(name, 0)) in (earlier, later):
                    ends = (node, wall) if tier == earlier else (wall, node)
                    graph.add_edge(*ends, style="invis", weight=0)
        _fit_to_page(graph)
        return graph


def _graph(labels: Any, arcs: Any, *rest: Any) -> Graph:
    return Graph(dict(labels), [Arc(**arc) for arc in arcs], *rest)


_MAKER = maker(_graph)


@cache
def _load_fonts() -> None:
    """Graphviz bundles an old Fontconfig, which grumbles once at a newer system's settings."""
    import pygraphviz

    with Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(2), "wb") as errors:
        os.dup2(nowhere.fileno(), 2)
        try:
            pygraphviz.AGraph(string="graph {a}").draw(format="plain", prog="dot")
        finally:
            os.dup2(errors.fileno(), 2)


def _fit_to_page(graph: Any) -> None:
    """Run the arcs across the page or, where that needs less shrinking, down it."""
    widths = {}
    for direction in ("LR", "TB"):
        graph.graph_attr["rankdir"] = direction
        widths[direction] = max(
            PAGE_INCHES, float(graph.draw(format="plain", prog="dot").split()[2])
        )
        if widths[direction] == PAGE_INCHES:
            break
    graph.graph_attr["rankdir"] = min(widths, key=widths.__getitem__)


def _literal(text: str) -> str:
    # Graphviz reads backslashes, entities, and a label wrapped in angle brackets as markup.
    escaped = text.replace("\\", "\\\\").replace("&", "&amp;")
    return escaped.replace("<", "&lt;").replace("\n", "\\n")
