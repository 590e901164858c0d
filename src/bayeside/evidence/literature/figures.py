"""Forest and funnel plots, the score's distribution, and risk by score band."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.logistic import Z_95
from bayeside.report.charts import AMBER, BLUE, GREY, RED, Chart, in_percent
from bayeside.report.forest import (
    PALE,
    RATIOS_SHOWN,
    draw_forest,
    draw_pooled,
    forest_height,
    name_rows,
    ratio_axis,
)
from bayeside.report.labels import wrapped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FEWEST_FOR_FUNNEL = 3
BARS = 40


def pooled_forest(pooled: pd.DataFrame, labels: Sequence[str]) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, rows = figure.subplots(), np.arange(len(pooled))
        draw_pooled(axes, rows, _as_forest(pooled))
        name_rows(axes, rows.tolist(), labels)
        ratio_axis(axes, _as_forest(pooled))
        figure.legend(loc="outside upper right", ncols=2)

    return Chart(draw, 5.6, 1.1 + 0.26 * len(pooled))


def studies_chart(studies: pd.DataFrame, pooled: pd.DataFrame, title: str) -> Chart:
    """One ratio's forest plot, above its funnel plot. `pooled` is its one row."""
    heights = [forest_height(len(studies))]
    heights += [1.9] * (len(studies) >= FEWEST_FOR_FUNNEL)

    def draw(figure: "Figure") -> None:
        panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        each, summed = _as_forest(studies), _as_forest(pooled)
        panels[0].set_title(wrapped(title, 45, 1), fontweight="bold")
        draw_forest(panels[0], each, summed, list(studies["study"]))
        ratio_axis(panels[0], each, summed)
        for funnel in panels[1:]:
            centre, widest = pooled["fixed_or"].iloc[0], 1.1 * studies["se"].max()
            edges = centre * np.exp(Z_95 * widest * np.array([-1, 0, 1]))
            funnel.fill(edges, [widest, 0, widest], color="#eceff3")
            funnel.plot(studies["or"], studies["se"], "o", color=BLUE, markersize=3.5)
            ratio_axis(funnel, each, summed)
            funnel.set(ylim=(widest, 0), ylabel="Standard error")

    return Chart(draw, 5.0, sum(heights))


def score_chart(scores: Floats, shares: Floats, grid: Floats, risks: Mapping[str, Floats]) -> Chart:
    """Each setting's risk along `grid`, above the share of patients at each score."""

    def draw(figure: "Figure") -> None:
        above, below = figure.subplots(2, sharex=True, height_ratios=[3, 2])
        for name, risk in risks.items():
            above.plot(grid, risk, label=wrapped(name, 28, 1))
        if len(risks) > 1:
            above.legend(loc="upper left")
        above.set(ylabel="Risk", ylim=(0, None))
        below.hist(scores, BARS, range=(grid[0], grid[-1]), weights=shares, color=GREY)
        below.set(xlabel="Score, in points", ylabel="Share of patients")
        for axes in (above, below):
            in_percent(axes, "y")

    return Chart(draw, 5.0, 4.2)


def bands_chart(bands: pd.DataFrame) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, places = figure.subplots(), np.arange(len(bands))
        wide = bands["predictive_low"], bands["predictive_high"]
        axes.vlines(places, *wide, color=PALE, linewidth=14, label="Predicted, in a new setting")
        narrow = bands["low"], bands["high"]
        axes.vlines(places, *narrow, color=BLUE, linewidth=6, label="Predicted, 95% credible")
        axes.plot(places, bands["predicted"], "_", color="black", markersize=14, label="Predicted")
        axes.plot(
            places - 0.24, bands["fixed_effect"], "x", color=AMBER, label="Fixed-effect score"
        )
        seen = bands["observed"]
        reach = [seen - bands["observed_low"], bands["observed_high"] - seen]
        style: dict[str, Any] = {"color": RED, "elinewidth": 1, "markersize": 4, "clip_on": False}
        axes.errorbar(places + 0.24, seen, reach, fmt="o", label="Observed, 95% interval", **style)
        axes.set_xticks(places, [f"{score:.0f}" for score in bands["score"]])
        axes.set(xlabel="Mean score of the band", ylabel="Risk", ylim=(0, None))
        axes.set_xlim(-0.6, len(bands) - 0.4)
        figure.legend(loc="outside upper left", ncols=2, labelspacing=0.9)
        in_percent(axes, "y")

    return Chart(draw, 5.2, 4.4)


def _as_forest(ratios: pd.DataFrame) -> pd.DataFrame:
    names = {"or": "value", "or_low": "low", "or_high": "high"}
    names |= {f"predictive_or_{end}": f"predictive_{end}" for end in ("low", "high")}
    return ratios.filter(list(names)).rename(columns=names).clip(*RATIOS_SHOWN)
