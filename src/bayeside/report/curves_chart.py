"""How the risk moves with each input, in a panel for each.

A matplotlib `Axes` costs as much as ten such panels, so they are drawn straight on the figure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayeside.core.arrays import Floats
from bayeside.core.messages import Message, Words, worded
from bayeside.report.charts import BLUE, GREY, Chart, percent
from bayeside.report.formatting import number
from bayeside.report.labels import distinct, wrapped
from bayeside.report.redrawing import redrawable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PANELS_ACROSS = 3
MOST_LEVELS_DRAWN = 12
# In inches: a panel with its labels, the plot within it, the figure's edges, and a tick.
CELL, PLOT, LEFT, TOP, TICK = (2.2, 2.3), (1.98, 1.15), 0.8, 0.42, 0.05
_RULE: dict[str, Any] = {"color": "black", "linewidth": 0.8}


class Panel(NamedTuple):
    title: Words
    # A measurement's unit, or None for a category.
    unit: Words | None
    # A `risk`, `low` and `high` at each `value`, which is a number or a level's label.
    points: pd.DataFrame


@dataclass(frozen=True)
class _Plot:
    """Coordinates are inches from its lower left corner. The risk at its upper edge is `top`."""

    figure: "Figure"
    transform: Any
    top: float

    def heights(self, risks: ArrayLike) -> Floats:
        return np.asarray(risks, float) * PLOT[1] / self.top

    def line(self, x: ArrayLike, y: ArrayLike, **style: Any) -> None:
        from matplotlib.lines import Line2D

        self.figure.add_artist(Line2D(x, y, transform=self.transform, **style))

    def strokes(self, start: tuple[Any, Any], end: tuple[Any, Any], **style: Any) -> None:
        """From each (x, y) to its fellow, as one broken line."""
        x0, y0, x1, y1, gaps = np.broadcast_arrays(*start, *end, np.nan)
        self.line(np.ravel([x0, x1, gaps], "F"), np.ravel([y0, y1, gaps], "F"), **style)

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        self.figure.text(x, y, text, transform=self.transform, **style)

    def ticks(self, places: Floats, labels: Sequence[str], **style: Any) -> None:
        self.strokes((places, 0), (places, -TICK), **_RULE)
        for place, label in zip(places, labels, strict=True):
            self.text(place, -2 * TICK, label, **{"ha": "center", "va": "top", **style})


@redrawable
def curves_chart(panels: Sequence[Panel], baseline: float, top: float) -> Chart:
    """All on one scale of risk, which ends at `top`."""
    across = min(PANELS_ACROSS, len(panels))
    width, height = LEFT + 0.15 + CELL[0] * across, 0.1 + CELL[1] * ceil(len(panels) / across)

    def draw(figure: "Figure") -> None:
        from matplotlib.transforms import Affine2D

        titles = distinct((title for title, _, _ in panels), 26)
        for place, (_, unit, points) in enumerate(panels):
            row, column = divmod(place, across)
            corner = LEFT + CELL[0] * column, height - TOP - PLOT[1] - CELL[1] * row
            plot = _Plot(figure, Affine2D().translate(*corner) + figure.dpi_scale_trans, top)
            plot.text(0, PLOT[1] + 0.08, titles[place], fontsize=9.5)
            plot.line([0, 0, PLOT[0]], [PLOT[1], 0, 0], **_RULE)
            level = plot.heights([baseline] * 2)
            plot.line([0, PLOT[0]], level, color=GREY, linestyle=":", linewidth=1)
            if unit is None:
                _draw_levels(plot, points, baseline)
            else:
                _draw_measurement(plot, points, unit)
            if not column:
                _draw_risk_axis(plot)

    return Chart(draw, width, height, fitted=False)


def _draw_risk_axis(plot: _Plot) -> None:
    heights = plot.heights(risks := _round_values(0, plot.top))
    plot.strokes((0, heights), (-TICK, heights), **_RULE)
    for height, risk in zip(heights, risks, strict=True):
        plot.text(-2 * TICK, height, percent(risk), ha="right", va="center_baseline")
    label = worded(Message("report.chart.risk"))
    plot.text(0.12 - LEFT, PLOT[1] / 2, label, rotation=90, ha="center", va="center")


def _draw_measurement(plot: _Plot, points: pd.DataFrame, unit: Words) -> None:
    from matplotlib.patches import Polygon

    values = points["value"].to_numpy(float)
    margin = 0.05 * (np.ptp(values) or abs(values[0]) or 1)
    ends = values.min() - margin, values.max() + margin
    places = np.interp(values, ends, (0, PLOT[0]))
    edge = plot.heights(np.append(points["low"], points["high"][::-1]))
    if np.isfinite(edge).all():
        band = np.column_stack([np.append(places, places[::-1]), edge])
        plot.figure.add_artist(Polygon(band, transform=plot.transform, fc=BLUE, alpha=0.18))
    plot.line(places, plot.heights(points["risk"]), color=BLUE)
    marks = _round_values(*ends, whole=np.ptp(values) >= 3)
    plot.ticks(np.interp(marks, ends, (0, PLOT[0])), [worded(number(x, ".6g")) for x in marks])
    plot.text(PLOT[0] / 2, -0.29, wrapped(unit, 28, 1), ha="center", va="top")


def _draw_levels(plot: _Plot, points: pd.DataFrame, baseline: float) -> None:
    furthest = np.argsort(-np.abs(points["risk"].to_numpy() - baseline), kind="stable")
    shown = points.iloc[np.sort(furthest[:MOST_LEVELS_DRAWN])]
    places = (np.arange(len(shown)) + 0.6) * PLOT[0] / (len(shown) + 0.2)
    low, risk, high = (plot.heights(shown[figure]) for figure in ("low", "risk", "high"))
    plot.strokes((places, low), (places, high), color=BLUE, linewidth=1)
    plot.line(places, risk, color=BLUE, linestyle="", marker="o", markersize=4)
    labels, room = [worded(label) for label in shown["value"]], 26 // len(shown)
    if max(len(word) for label in labels for word in [*label.split(), ""]) <= room:
        plot.ticks(places, distinct(labels, room, 3), fontsize=8)
    else:
        slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        plot.ticks(places, distinct(labels, 17, 1), fontsize=7, **slanted)


def _round_values(low: float, high: float, *, whole: bool = False) -> Floats:
    from matplotlib.ticker import MaxNLocator

    marks = np.asarray(MaxNLocator(4, steps=[1, 2, 2.5, 5], integer=whole).tick_values(low, high))
    return marks[(low <= marks) & (marks <= high)]
