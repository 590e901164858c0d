"""The forest plot: a row for each study or site, then the pooled and predictive intervals.

Frames have the columns `value`, `low` and `high`; a pooled one adds `predictive_low` and `_high`.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Words, worded
from bayeside.report.charts import BLUE, GREY, label_axes
from bayeside.report.formatting import number
from bayeside.report.labels import distinct

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMED = 45
RATIOS_SHOWN = (1e-3, 1e4)
PALE = "#b9cfe8"


def forest_height(rows: int) -> float:
    return 1.1 + 0.19 * min(rows, MOST_NAMED)


def draw_forest(
    axes: "Axes", each: pd.DataFrame, pooled: pd.DataFrame, names: Sequence[Words]
) -> None:
    """`pooled` is one row, or none. Too many rows to read are drawn without their names."""
    named, rows = len(each) <= MOST_NAMED, np.arange(len(each))
    axes.hlines(rows, each["low"], each["high"], color=GREY, linewidth=1 if named else 0.4)
    axes.plot(each["value"], rows, "s", color=GREY, markersize=3.5 if named else 1.5)
    below = len(rows) * (1 if named else 1.04)
    draw_pooled(axes, np.full(len(pooled), below), pooled)
    labels = [*(names if named else ()), Message("report.forest.pooled")]
    name_rows(axes, [*(rows if named else ()), below], labels)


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
    axes.set(xscale="log", xlim=(low, high))
    label_axes(axes, Message("report.forest.odds_ratio"))
    axes.set_xticks(ticks, [worded(number(tick, "g")) for tick in ticks])
    axes.minorticks_off()
    axes.axvline(1, color=GREY, linestyle=":", linewidth=1)
