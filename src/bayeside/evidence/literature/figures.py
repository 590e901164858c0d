"""Forest and funnel plots, the score's distribution, and risk by score band."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.logistic import Z_95
from bayeside.report.charts import AMBER, BLUE, GREY, RED, Chart, in_percent
from bayeside.report.labels import wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_STUDIES_NAMED = 45
FEWEST_FOR_FUNNEL = 3
RATIOS_SHOWN = (1e-3, 1e4)
PALE = "#b9cfe8"
BARS = 40


def pooled_forest(pooled: pd.DataFrame, labels: Sequence[str]) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, rows = figure.subplots(), np.arange(len(pooled))
        _pooled_marks(axes, rows, pooled)
        _forest_axes(axes, labels, pooled["predictive_or_low"], pooled["predictive_or_high"])
        figure.legend(loc="outside upper right", ncols=2)

    return Chart(draw, 5.6, 1.1 + 0.26 * len(pooled))


def studies_chart(studies: pd.DataFrame, pooled: pd.DataFrame, title: str) -> Chart:
    """One ratio's forest plot, above its funnel plot. `pooled` is its one row."""
    named = len(studies) <= MOST_STUDIES_NAMED
    heights = [1.1 + 0.19 * min(len(studies), MOST_STUDIES_NAMED)]
    heights += [1.9] * (len(studies) >= FEWEST_FOR_FUNNEL)

    def draw(figure: "Figure") -> None:
        panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        rows = np.arange(len(studies))
        panels[0].set_title(wrapped(title, 45, 1), fontweight="bold")
        panels[0].hlines(rows, studies["or_low"], studies["or_high"], color=GREY, linewidth=1)
        panels[0].plot(studies["or"], rows, "s", color=GREY, markersize=3.5)
        _pooled_marks(panels[0], np.array([len(rows)]), pooled)
        lows = [*studies["or_low"], *pooled["predictive_or_low"]]
        highs = [*studies["or_high"], *pooled["predictive_or_high"]]
        names = list(studies["study"]) if named else [""] * len(rows)
        _forest_axes(panels[0], [*names, "Pooled"], lows, highs)
        for funnel in panels[1:]:
            centre, widest = pooled["fixed_or"].iloc[0], 1.1 * studies["se"].max()
            edges = centre * np.exp(Z_95 * widest * np.array([-1, 0, 1]))
            funnel.fill(edges, [widest, 0, widest], color="#eceff3")
            funnel.plot(studies["or"], studies["se"], "o", color=BLUE, markersize=3.5)
            _ratio_axis(funnel, lows, highs)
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


def _pooled_marks(axes: "Axes", rows: Any, pooled: pd.DataFrame) -> None:
    wide = pooled["predictive_or_low"], pooled["predictive_or_high"]
    axes.hlines(
        rows, *np.clip(wide, *RATIOS_SHOWN), color=PALE, linewidth=7, label="In a new setting"
    )
    narrow = np.clip((pooled["or_low"], pooled["or_high"]), *RATIOS_SHOWN)
    axes.hlines(rows, *narrow, color=BLUE, linewidth=2, label="Pooled")
    axes.plot(pooled["or"], rows, "D", color=BLUE, markersize=4.5)


def _forest_axes(axes: "Axes", labels: Sequence[str], lows: Any, highs: Any) -> None:
    shown = [row for row, label in enumerate(labels) if label]
    axes.set_yticks(shown, [wrapped(labels[row], 30, 1) for row in shown])
    axes.set_ylim(len(labels) - 0.3, -0.7)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    _ratio_axis(axes, lows, highs)


def _ratio_axis(axes: "Axes", lows: Any, highs: Any) -> None:
    low, high = np.clip([min(*lows, 1) / 1.1, max(*highs, 1) * 1.1], *RATIOS_SHOWN)
    steps = (1, 1.5, 2, 3, 5, 7) if high / low < 6 else (1, 2, 5) if high / low < 150 else (1,)
    ticks = [step * 10.0**power for power in range(-3, 5) for step in steps]
    ticks = [tick for tick in ticks if low <= tick <= high]
    axes.set(xscale="log", xlim=(low, high), xlabel="Odds ratio")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.axvline(1, color=GREY, linestyle=":", linewidth=1)
