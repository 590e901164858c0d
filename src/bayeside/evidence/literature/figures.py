"""Forest and funnel plots, the score's distribution, risk by score band, and the diagram."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.logistic import Z_95
from bayeside.core.messages import Message, Words, worded
from bayeside.report.charts import AMBER, BLUE, GREY, RED, Chart, in_percent, label_axes
from bayeside.report.forest import (
    MOST_NAMED,
    PALE,
    draw_pooled,
    draw_ratios,
    forest_height,
    name_rows,
    print_ratios,
    ratio_axis,
)
from bayeside.report.formatting import number
from bayeside.report.graph import Arc, Graph
from bayeside.report.labels import distinct
from bayeside.report.redrawing import redrawable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FEWEST_FOR_FUNNEL = 3
BARS = 40
# Each quantity of the hierarchical model, and those that follow from it.
_DIAGRAM = {
    "beta": ("true", "new", "points"),
    "tau": ("true", "new"),
    "true": ("published",),
    "error": ("published",),
    "published": (),
    "new": ("risk",),
    "points": ("score",),
    "findings": ("score",),
    "score": ("risk",),
    "baseline": ("risk",),
}


def model_diagram(outcome: Words) -> Graph:
    """From the published ratios to a patient's risk, as a directed acyclic graph."""
    labels: dict[str, Words] = {name: Message(f"literature.diagram.{name}") for name in _DIAGRAM}
    arcs = [Arc(a, b, dashed=a == "new") for a, children in _DIAGRAM.items() for b in children]
    return Graph(labels | {"risk": outcome}, arcs, outcomes=["risk"])


@redrawable
def pooled_forest(pooled: pd.DataFrame, labels: Sequence[Words]) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, rows, ratios = figure.subplots(), np.arange(len(pooled)), _as_forest(pooled)
        draw_pooled(axes, rows, ratios)
        name_rows(axes, rows.tolist(), labels)
        ratio_axis(axes, ratios)
        counts = [number(n, ",.0f") if n > 0 else "–" for n in pooled["studies"]]
        print_ratios(axes, ratios, _word("studies"), counts)
        figure.legend(loc="outside lower center", ncols=2)

    return Chart(draw, 7.2, 1.2 + 0.24 * len(pooled))


@redrawable
def studies_chart(studies: pd.DataFrame, pooled: pd.DataFrame, title: Words, start: int) -> Chart:
    """A page of one ratio's forest plot. The first is above its funnel plot, of every study."""
    page = slice(start, start + MOST_NAMED)
    heights = [forest_height(len(studies[page]))]
    heights += [1.5] * (len(studies) >= FEWEST_FOR_FUNNEL and not start)

    def draw(figure: "Figure") -> None:
        shares = [heights[0] - 0.8, *(height - 0.4 for height in heights[1:])]
        panels = figure.subplots(len(heights), squeeze=False, height_ratios=shares)[:, 0]
        each, summed = _as_forest(studies), _as_forest(pooled)
        draw_ratios(panels[0], each[page], summed, title)
        ratio_axis(panels[0], each, summed)
        for funnel in panels[1:]:
            centre, widest = pooled["fixed_or"].iloc[0], 1.1 * studies["se"].max()
            edges = centre * np.exp(Z_95 * widest * np.array([-1, 0, 1]))
            funnel.fill(edges, [widest, 0, widest], color="#eceff3")
            funnel.plot(studies["or"], studies["se"], "o", color=BLUE, markersize=3.5)
            ratio_axis(funnel, each, summed)
            funnel.set(ylim=(widest, 0), ylabel=_word("standard_error"))

    return Chart(draw, 6.8, sum(heights))


@redrawable
def score_chart(shares: Floats, grid: Floats, risks: Floats, settings: Sequence[Words]) -> Chart:
    """Risks (setting, score) along `grid`, above the shares of patients in equal parts of it."""

    def draw(figure: "Figure") -> None:
        above, below = figure.subplots(2, sharex=True, height_ratios=[3, 2])
        for name, risk in zip(distinct(settings, 28, 1), risks, strict=True):
            above.plot(grid, risk, label=name)
        if len(settings) > 1:
            above.legend(loc="upper left")
        above.set(ylabel=_word("risk"), ylim=(0, None))
        below.stairs(shares, np.linspace(grid[0], grid[-1], len(shares) + 1), fill=True, color=GREY)
        label_axes(below, _word("score"), _word("share"))
        for axes in (above, below):
            in_percent(axes, "y")

    return Chart(draw, 5.0, 4.2)


@redrawable
def bands_chart(bands: pd.DataFrame) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, places = figure.subplots(), np.arange(len(bands))
        wide = bands["predictive_low"], bands["predictive_high"]
        axes.vlines(places, *wide, color=PALE, linewidth=14, label=_word("predictive"))
        narrow = bands["low"], bands["high"]
        axes.vlines(places, *narrow, color=BLUE, linewidth=6, label=_word("credible"))
        axes.plot(
            places, bands["predicted"], "_", color="black", markersize=14, label=_word("predicted")
        )
        axes.plot(places - 0.24, bands["fixed_effect"], "x", color=AMBER, label=_word("fixed"))
        seen = bands["observed"]
        reach = [seen - bands["observed_low"], bands["observed_high"] - seen]
        style: dict[str, Any] = {"color": RED, "elinewidth": 1, "markersize": 4, "clip_on": False}
        axes.errorbar(places + 0.24, seen, reach, fmt="o", label=_word("observed"), **style)
        axes.set_xticks(places, [f"{score:.0f}" for score in bands["score"]])
        axes.set(xlabel=_word("band"), ylabel=_word("risk"), ylim=(0, None))
        axes.set_xlim(-0.6, len(bands) - 0.4)
        figure.legend(loc="outside upper left", ncols=2, labelspacing=0.9)
        in_percent(axes, "y")

    return Chart(draw, 5.8, 4.4)


def _word(key: str) -> str:
    return worded(Message(f"literature.chart.{key}"))


def _as_forest(ratios: pd.DataFrame) -> pd.DataFrame:
    names = {"study": "name", "weight": "weight", "or": "value", "or_low": "low", "or_high": "high"}
    names |= {f"predictive_or_{end}": f"predictive_{end}" for end in ("low", "high")}
    return ratios.filter(list(names)).rename(columns=names)
