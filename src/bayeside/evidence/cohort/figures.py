"""The charts of a cohort report."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Words, worded
from bayeside.report.charts import BLUE, GREY, RED, Chart, in_percent, label_axes, rows_of
from bayeside.report.formatting import number
from bayeside.report.labels import distinct
from bayeside.report.redrawing import redrawable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STRONG = 0.95


def cohesive_tree_chart(merges: pd.DataFrame, labels: Mapping[str, Words]) -> Chart:
    """`merges` come in order, each class being made by an earlier one. Arrows point downwards."""
    joined = [(left, right, cohesion) for left, right, cohesion in merges.itertuples(index=False)]
    absorbed = {side for left, right, _ in joined for side in (left, right)}
    classes = [left + right for left, right, _ in joined if left + right not in absorbed]
    heights: dict[str, float] = {}
    for place, members in enumerate(classes):
        heights |= {name: len(heights) + n + place / 2 for n, name in enumerate(members)}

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
            axes.text(
                x + 0.05,
                (y0 + y1) / 2 - 0.1,
                worded(number(cohesion, ".2f")),
                fontsize=7.5,
                **style,
            )
            ends[left + right] = x, (y0 + y1) / 2
        axes.set_yticks(list(heights.values()), distinct(map(labels.__getitem__, heights), 44, 1))
        axes.set(xticks=[], ylim=(max(heights.values()) + 0.7, -0.7))
        axes.set_xlim(0, max(4, *(x for x, _ in ends.values())) + 0.7)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)

    return Chart(draw, width=7, height=0.5 + 0.21 * (max(heights.values()) + 1))


@redrawable
def auc_chart(rows: Sequence[tuple[Words, float, float, float]]) -> Chart:
    """A label, an AUC and its interval. The first row is what the others are judged against."""

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        rows_of(axes, [label for label, *_ in rows])
        value, low, high = np.array([figures for _, *figures in rows]).T
        places, colours = np.arange(len(rows)), [RED, *[BLUE] * (len(rows) - 1)]
        axes.axvline(value[0], color=GREY, linestyle=":", linewidth=1)
        axes.hlines(places, low, high, color=colours)
        axes.scatter(value, places, color=colours, s=20, zorder=3, clip_on=False)
        axes.set_xlim(np.nanmin([0.5, *(low - 0.02)]), 1)
        label_axes(axes, Message("cohort.heading.auc"))

    return Chart(draw, width=6.4, height=0.7 + 0.26 * len(rows))


@redrawable
def inputs_chart(aucs: Sequence[tuple[int, float, float, float]], chosen: int) -> Chart:
    """A number of inputs, an AUC and its interval. The last number is all of them."""

    def draw(figure: "Figure") -> None:
        axes, places = figure.subplots(), np.arange(len(aucs))
        counts, value, low, high = np.array(aucs).T
        axes.fill_between(places, low, high, color=BLUE, alpha=0.15, linewidth=0)
        every, own = worded(Message("cohort.chart.every_input")), Message("cohort.this_model")
        axes.axhline(value[-1], color=GREY, linestyle=":", label=every)
        axes.plot(places, value, "o-", color=BLUE, markersize=4)
        axes.plot(
            places[counts == chosen], value[counts == chosen], "D", color=RED, label=worded(own)
        )
        axes.set_xticks(places, [f"{count:.0f}" for count in counts])
        label_axes(axes, Message("cohort.chart.inputs"), Message("cohort.chart.validated_auc"))
        axes.legend(loc="lower right")

    return Chart(draw, height=3.2)


def instability_chart(bands: pd.DataFrame) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, top = figure.subplots(), min(1.0, 1.08 * bands["high"].max())
        axes.plot(
            [0, top],
            [0, top],
            color=GREY,
            linestyle=":",
            label=worded(Message("cohort.chart.no_change")),
        )
        axes.vlines(
            bands["risk"],
            bands["low"],
            bands["high"],
            color=BLUE,
            label=worded(Message("cohort.chart.refits")),
        )
        axes.plot(bands["risk"], bands["median"], "o", color=BLUE, markersize=4)
        axes.set(xlim=(0, top), ylim=(0, top))
        label_axes(axes, Message("cohort.chart.own_risk"), Message("cohort.chart.refitted_risk"))
        axes.legend(loc="lower right")
        in_percent(axes)

    return Chart(draw)


def stress_chart(stresses: pd.DataFrame) -> Chart:
    def draw(figure: "Figure") -> None:
        panels = figure.subplots(1, 2)
        for kind, rows in stresses.iloc[1:].groupby("stress", sort=False):
            line = pd.concat([stresses.head(1), rows])
            panels[0].plot(
                line["level"], line["auc"], "o-", markersize=4, label=worded(stress_name(kind))
            )
            panels[1].plot(line["level"], 100 * line["risk_change"], "o-", markersize=4)
        # A fixed least span, so that a trivial loss looks trivial.
        panels[0].set_ylim(stresses["auc"].min() - 0.05, min(1.0, stresses["auc"].max() + 0.03))
        panels[1].set_ylim(0, None)
        for axes, code in zip(
            panels, ("cohort.chart.auc", "cohort.chart.risk_change"), strict=True
        ):
            label_axes(axes, Message("cohort.chart.disturbance"), Message(code))
            in_percent(axes, "x")
        figure.legend(loc="outside upper left", ncols=3)

    return Chart(draw, width=7.4, height=3.1)


def stress_name(kind: str) -> Message:
    return Message(f"cohort.stress.kind.{kind.replace(' ', '_')}")
