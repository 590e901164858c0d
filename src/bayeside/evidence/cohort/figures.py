"""The charts of a cohort report."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeside.report.charts import BLUE, GREY, RED, Chart, in_percent
from bayeside.report.labels import wrapped
from bayeside.validation.discrimination import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STRONG = 0.95


def cohesive_tree_chart(merges: pd.DataFrame, labels: Mapping[str, str]) -> Chart:
    """`merges` come in order, each class being made by an earlier one. Arrows point downwards."""
    joined = [(left, right, cohesion) for left, right, cohesion in merges.itertuples(index=False)]
    absorbed = {side for left, right, _ in joined for side in (left, right)}
    classes = [left + right for left, right, _ in joined if left + right not in absorbed]
    heights: dict[str, float] = {}
    for number, members in enumerate(classes):
        heights |= {name: len(heights) + n + number / 2 for n, name in enumerate(members)}

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        ends: dict[tuple[str, ...], tuple[float, float]] = {
            (n,): (0, y) for n, y in heights.items()
        }
        for left, right, cohesion in joined:
            (x0, y0), (x1, y1) = ends[left], ends[right]
            x = max(x0, x1) + 1
            style: dict[str, Any] = {"color": BLUE if cohesion >= STRONG else GREY}
            axes.plot([x0, x, x, x1], [y0, y0, y1, y1], linewidth=1.1, **style)
            axes.plot(x, y1 - 0.22, "v", markersize=4.5, **style)
            axes.text(x + 0.05, (y0 + y1) / 2 - 0.1, f"{cohesion:.2f}", fontsize=7.5, **style)
            ends[left + right] = x, (y0 + y1) / 2
        axes.set_yticks(list(heights.values()), [wrapped(labels[name], 44, 1) for name in heights])
        axes.set(xticks=[], ylim=(max(heights.values()) + 0.7, -0.7))
        axes.set_xlim(0, max(4, *(x for x, _ in ends.values())) + 0.7)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)

    return Chart(draw, width=7, height=0.5 + 0.21 * (max(heights.values()) + 1))


if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def auc_chart(rows: Sequence[tuple[str, Estimate]]) -> Chart:
    """The first row is what the others are judged against."""

    def draw(figure: "Figure") -> None:
        axes = _rows(figure, [label for label, _ in rows])
        value, low, high = np.array([(e.value, e.low, e.high) for _, e in rows]).T
        places, colours = np.arange(len(rows)), [RED, *[BLUE] * (len(rows) - 1)]
        axes.axvline(value[0], color=GREY, linestyle=":", linewidth=1)
        axes.hlines(places, low, high, color=colours)
        axes.scatter(value, places, color=colours, s=20, zorder=3, clip_on=False)
        axes.set(xlim=(np.nanmin([0.5, *(low - 0.02)]), 1), xlabel="AUC, with 95% interval")

    return Chart(draw, width=6.4, height=0.7 + 0.26 * len(rows))


def bar_chart(labels: Sequence[str], values: Sequence[float], measure: str) -> Chart:
    def draw(figure: "Figure") -> None:
        axes = _rows(figure, labels)
        axes.barh(np.arange(len(labels)), values, color=BLUE, height=0.65)
        axes.set(xlabel=measure, xlim=(0, None))

    return Chart(draw, width=6.4, height=0.7 + 0.22 * len(labels))


def _rows(figure: "Figure", labels: Sequence[str]) -> "Axes":
    axes = figure.subplots()
    axes.set_yticks(np.arange(len(labels)), [wrapped(label, 42, 1) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    return axes


if TYPE_CHECKING:
    from matplotlib.figure import Figure


def inputs_chart(aucs: Mapping[int, Estimate], chosen: int) -> Chart:
    """AUC against the number of inputs, the last number being all of them."""

    def draw(figure: "Figure") -> None:
        axes, places = figure.subplots(), np.arange(len(aucs))
        value, low, high = np.array([(e.value, e.low, e.high) for e in aucs.values()]).T
        axes.fill_between(places, low, high, color=BLUE, alpha=0.15, linewidth=0)
        axes.axhline(value[-1], color=GREY, linestyle=":", label="With every input")
        axes.plot(places, value, "o-", color=BLUE, markersize=4)
        place = list(aucs).index(chosen)
        axes.plot(place, value[place], "D", color=RED, label="This model")
        axes.set_xticks(places, map(str, aucs))
        axes.set(xlabel="Number of inputs", ylabel="Cross-validated AUC")
        axes.legend(loc="lower right")

    return Chart(draw, height=3.2)


def instability_chart(bands: pd.DataFrame) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, top = figure.subplots(), min(1.0, 1.08 * bands["high"].max())
        axes.plot([0, top], [0, top], color=GREY, linestyle=":", label="No change")
        axes.vlines(bands["risk"], bands["low"], bands["high"], color=BLUE, label="95% of refits")
        axes.plot(bands["risk"], bands["median"], "o", color=BLUE, markersize=4)
        axes.set(xlim=(0, top), ylim=(0, top), xlabel="Risk from this model")
        axes.set_ylabel("Risk from a model rebuilt on a resample")
        axes.legend(loc="lower right")
        in_percent(axes)

    return Chart(draw)


def stress_chart(stresses: pd.DataFrame) -> Chart:
    def draw(figure: "Figure") -> None:
        panels = figure.subplots(1, 2)
        for kind, rows in stresses.iloc[1:].groupby("stress", sort=False):
            line = pd.concat([stresses.head(1), rows])
            panels[0].plot(line["level"], line["auc"], "o-", markersize=4, label=kind.capitalize())
            panels[1].plot(line["level"], 100 * line["risk_change"], "o-", markersize=4)
        # A fixed least span, so that a trivial loss looks trivial.
        panels[0].set_ylim(stresses["auc"].min() - 0.05, min(1.0, stresses["auc"].max() + 0.03))
        panels[0].set_ylabel("AUC")
        panels[1].set(ylabel="Mean change in risk, points", ylim=(0, None))
        for axes in panels:
            axes.set_xlabel("Size of the disturbance")
            in_percent(axes, "x")
        figure.legend(loc="outside upper left", ncols=3)

    return Chart(draw, width=7.4, height=3.1)
