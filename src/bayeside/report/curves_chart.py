"""How the risk moves with each input, in a panel for each."""

from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Words, worded
from bayeside.report.charts import BLUE, GREY, Chart, in_percent
from bayeside.report.labels import distinct, wrapped
from bayeside.report.redrawing import redrawable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PANELS_ACROSS = 3
MOST_LEVELS_DRAWN = 12


class Panel(NamedTuple):
    title: Words
    # A measurement's unit, or None for a category.
    unit: Words | None
    # A `risk`, `low` and `high` at each `value`, which is a number or a level's label.
    points: pd.DataFrame


@redrawable
def curves_chart(panels: Sequence[Panel], baseline: float, top: float) -> Chart:
    """All on one scale of risk, which ends at `top`."""
    across = min(PANELS_ACROSS, len(panels))
    down = ceil(len(panels) / across)

    def draw(figure: "Figure") -> None:
        width, height = figure.get_size_inches()
        margins = {"left": 0.8 / width, "right": 1 - 0.15 / width}
        margins |= {"top": 1 - 0.42 / height, "bottom": 0.8 / height}
        grid = figure.add_gridspec(down, across, hspace=1.15, wspace=0.12, **margins)
        titles = distinct((title for title, _, _ in panels), 26)
        for place, (_, unit, points) in enumerate(panels):
            axes = figure.add_subplot(grid[divmod(place, across)], ylim=(0, top))
            axes.set_title(titles[place], y=1)
            axes.axhline(baseline, color=GREY, linestyle=":", linewidth=1)
            if unit is None:
                _draw_levels(axes, points, baseline)
            else:
                _draw_measurement(axes, points, unit)
            if place % across:
                axes.yaxis.set_visible(False)
            else:
                axes.locator_params(axis="y", nbins=4)
                in_percent(axes, "y")
                axes.set_ylabel(worded(Message("report.chart.risk")))

    return Chart(draw, width=0.95 + 2.2 * across, height=0.1 + 2.3 * down, fitted=False)


def _draw_measurement(axes: "Axes", points: pd.DataFrame, unit: Words) -> None:
    values = points["value"].to_numpy(float)
    axes.fill_between(values, points["low"], points["high"], color=BLUE, alpha=0.18, linewidth=0)
    axes.plot(values, points["risk"], color=BLUE)
    axes.set_xlabel(wrapped(unit, 28, 1))
    axes.locator_params(axis="x", nbins=4, integer=np.ptp(values) >= 3)
    axes.xaxis.set_major_formatter("{x:.6g}")


def _draw_levels(axes: "Axes", points: pd.DataFrame, baseline: float) -> None:
    shown = points.loc[(points["risk"] - baseline).abs().nlargest(MOST_LEVELS_DRAWN).index]
    shown, places = shown.sort_index(), np.arange(len(shown))
    axes.vlines(places, shown["low"], shown["high"], color=BLUE, linewidth=1)
    axes.plot(places, shown["risk"], "o", color=BLUE, markersize=4)
    labels, room = [worded(label) for label in shown["value"]], 26 // len(shown)
    if max(len(word) for label in labels for word in [*label.split(), ""]) <= room:
        axes.set_xticks(places, distinct(labels, room, 3), fontsize=8)
    else:
        slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(places, distinct(labels, 17, 1), fontsize=7, **slanted)
    axes.set_xlim(-0.6, len(shown) - 0.4)
