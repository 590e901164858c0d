"""The forest plot: a row for each study or site, then the pooled and predictive intervals.

Frames have the columns `value`, `low` and `high`; a pooled one adds `predictive_low` and `_high`.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Words, worded
from bayeside.report.charts import BLUE, GREY, Chart, label_axes
from bayeside.report.formatting import number, ratio_between, share_figure
from bayeside.report.labels import distinct, wrapped
from bayeside.report.redrawing import redrawable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED = 45
RATIOS_SHOWN = (1e-3, 1e4)
PALE = "#b9cfe8"
# In points, of the columns that are printed beside a forest.
RATIO_WIDTH, WEIGHT_WIDTH = 112, 44


def forest_height(rows: int) -> float:
    return 1.1 + 0.19 * min(rows, MOST_NAMED)


def draw_forest(
    axes: "Axes", each: pd.DataFrame, pooled: pd.DataFrame, names: Sequence[Words]
) -> None:
    """`pooled` is one row, or none. Too many rows to read are drawn without their names."""
    named, rows = len(each) <= MOST_NAMED, np.arange(len(each))
    axes.hlines(rows, each["low"], each["high"], color=GREY, linewidth=1 if named else 0.4)
    areas = 4 + 45 * (each["weight"] / each["weight"].max()).fillna(0) if "weight" in each else 12
    axes.scatter(each["value"], rows, areas if named else 2, GREY, marker="s", linewidths=0)
    below = len(rows) * (1 if named else 1.04)
    draw_pooled(axes, np.full(len(pooled), below), pooled)
    labels = [*(names if named else ()), Message("report.forest.pooled")]
    name_rows(axes, [*(rows if named else ()), below], labels)


@redrawable
def ratio_forest(each: pd.DataFrame, pooled: pd.DataFrame, title: Words) -> Chart:
    """One odds ratio. `each` has a `name` and a `weight` too, and `pooled` is one row."""

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        draw_ratios(axes, each, pooled, title)
        figure.legend(loc="outside lower center", ncols=2)

    return Chart(draw, 6.8, 0.3 + forest_height(len(each) + 1))


def draw_ratios(axes: "Axes", each: pd.DataFrame, pooled: pd.DataFrame, title: Words) -> None:
    """A forest of odds ratios, with each row's figures printed beside it."""
    axes.set_title(wrapped(title, 36, 4), fontweight="bold")
    draw_forest(axes, each, pooled, list(each["name"]))
    ratio_axis(axes, each, pooled)
    printed = each.iloc[: len(axes.get_yticks()) - 1]
    weights = [*map(share_figure, printed["weight"]), None]
    print_ratios(axes, pd.concat([printed, pooled]), Message("report.forest.weight"), weights)


def print_ratios(
    axes: "Axes", ratios: pd.DataFrame, heading: Words, cells: Sequence[Words | None]
) -> None:
    """Right of each named row: its ratio with the interval, then its cell under `heading`."""
    figures = map(ratio_between, ratios["value"], ratios["low"], ratios["high"])
    print_column(axes, RATIO_WIDTH, Message("report.forest.ratio"), figures)
    print_column(axes, RATIO_WIDTH + WEIGHT_WIDTH, heading, cells)


def print_column(
    axes: "Axes", right: float, title: Words | None, cells: Iterable[Words | None]
) -> None:
    """A cell for each named row, ending so many points to the right of the axes."""
    style: dict[str, Any] = {"textcoords": "offset points", "ha": "right", "fontsize": 8}
    axes.annotate(worded(title), (1, 1), (right, 4), "axes fraction", weight="bold", **style)
    for row, cell in zip(axes.get_yticks(), cells, strict=True):
        at = axes.get_yaxis_transform()
        axes.annotate(worded(cell), (1, row), (right, 0), at, va="center", **style)


def draw_pooled(axes: "Axes", rows: Any, pooled: pd.DataFrame) -> None:
    wide, narrow = (worded(Message(f"report.forest.{key}")) for key in ("predictive", "pooled"))
    ends = pooled["predictive_low"], pooled["predictive_high"]
    axes.hlines(rows, *ends, color=PALE, linewidth=7, label=wide)
    axes.hlines(rows, pooled["low"], pooled["high"], color=BLUE, linewidth=2, label=narrow)
    axes.plot(pooled["value"], rows, "D", color=BLUE, markersize=4.5)


def name_rows(axes: "Axes", rows: Sequence[Any], labels: Sequence[Words]) -> None:
    margin = max(0.7, rows[-1] / 40)
    axes.set_yticks(rows, distinct(labels, 30, 1))
    axes.set_ylim(rows[-1] + margin, -margin)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def ratio_axis(axes: "Axes", *frames: pd.DataFrame) -> None:
    """A logarithmic axis that takes in 1 and every interval."""
    ends = np.concatenate([f.filter(regex="low$|high$").to_numpy(float).ravel() for f in frames])
    low, high = np.clip([np.nanmin([*ends, 1]) / 1.1, np.nanmax([*ends, 1]) * 1.1], *RATIOS_SHOWN)
    steps = (1, 1.5, 2, 3, 5, 7) if high / low < 6 else (1, 2, 5) if high / low < 150 else (1,)
    ticks = [step * 10.0**power for power in range(-3, 5) for step in steps]
    ticks = [tick for tick in ticks if low <= tick <= high]
    axes.set(xlim=(low, high), xscale="log")
    label_axes(axes, Message("report.forest.odds_ratio"))
    axes.set_xticks(ticks, [worded(number(tick, "g")) for tick in ticks])
    axes.minorticks_off()
    axes.axvline(1, color=GREY, linestyle=":", linewidth=1)
