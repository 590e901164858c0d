"""The charts of a timeline report."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Words, worded
from bayeside.report.charts import BLUE, GREY, RED, Chart, in_percent, label_axes, rows_of
from bayeside.report.labels import distinct, wrapped
from bayeside.report.redrawing import redrawable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PANELS_ACROSS = 3
# Without the event, and with it. They differ in black and white too.
STYLES: tuple[dict[str, Any], ...] = ({"color": BLUE, "ls": "--"}, {"color": RED, "ls": "-"})


@redrawable
def landmarks_chart(table: pd.DataFrame, time_label: Words) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, times = figure.subplots(), table["landmark"]
        own, other = (worded(Message(f"timeline.landmarks.{k}")) for k in ("model", "regression"))
        axes.fill_between(times, table["auc_low"], table["auc_high"], color=BLUE, alpha=0.15, lw=0)
        axes.plot(times, table["auc"], "o-", color=BLUE, label=own)
        axes.plot(times, table["regression_auc"], "s--", color=GREY, label=other)
        axes.set(xticks=times, ylim=(None, 1))
        label_axes(axes, time_label, Message("timeline.heading.auc"))
        figure.legend(loc="outside upper left")

    return Chart(draw, height=3.3)


@redrawable
def agreement_chart(table: pd.DataFrame, event: Words, time_label: Words) -> Chart:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for kind, label, colour in (
            ("event", event, RED),
            ("staying", Message("timeline.simulation.staying"), BLUE),
        ):
            axes.plot(
                table["time"], table[f"observed_{kind}"], color=colour, label=wrapped(label, 40)
            )
            axes.plot(table["time"], table[f"untuned_{kind}"], "--", color=colour)
        axes.plot([], [], "--", color=GREY, label=worded(Message("timeline.simulation.dashed")))
        axes.set(xlim=(0, None), ylim=(0, 1.01))
        label_axes(axes, time_label, Message("timeline.axis.share"))
        figure.legend(loc="outside upper left")
        in_percent(axes, "y")

    return Chart(draw)


@redrawable
def scenarios_chart(
    names: Sequence[Words], curves: Sequence[pd.DataFrame], event: Words, time_label: Words
) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, dashes = figure.subplots(), ("-", "--", "-.", ":")
        lines = [
            axes.plot(curve["time"], curve["event"], ls=dashes[n % len(dashes)])[0]
            for n, curve in enumerate(curves)
        ]
        axes.set(xlim=(0, curves[0]["time"].max()), ylim=(0, None))
        label_axes(axes, time_label, wrapped(event, 40))
        figure.legend(lines, distinct(names, 75), loc="outside upper left")
        in_percent(axes, "y")

    return Chart(draw, 5.8, 2.8 + 0.25 * len(curves))


@redrawable
def running_risk_chart(visits: pd.DataFrame, names: Sequence[Words], time_label: Words) -> Chart:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for (_, own), name, style in zip(visits.groupby("patient"), names, STYLES, strict=True):
            axes.fill_between(
                own["time"], own["low"], own["high"], color=style["color"], alpha=0.15, lw=0
            )
            axes.plot(own["time"], own["risk"], marker="o", label=worded(name), **style)
        axes.set(xticks=visits["time"].unique(), ylim=(0, 1))
        label_axes(axes, time_label, Message("timeline.heading.risk"))
        figure.legend(loc="outside upper left")
        in_percent(axes, "y")

    return Chart(draw, 5.8, 3.0)


@redrawable
def courses_chart(
    titles: Sequence[Words],
    panels: Sequence[pd.DataFrame],
    groups: Sequence[Words],
    ends: Sequence[Words],
) -> Chart:
    """A panel has `event` and `progress`, and a `share`, or a `median` with any quartiles."""
    across = min(PANELS_ACROSS, len(titles))
    down = math.ceil(len(titles) / across)

    def draw(figure: "Figure") -> None:
        grid = figure.subplots(down, across, squeeze=False).ravel()
        for axes, title, panel in zip(grid, distinct(titles, 26), panels, strict=False):
            lines = []
            for (_, own), style in zip(panel.groupby("event"), STYLES, strict=True):
                lines += axes.plot(
                    own["progress"], own["share" if "share" in own else "median"], **style
                )
                if "q1" in own:
                    band = own["progress"], own["q1"], own["q3"]
                    axes.fill_between(*band, color=style["color"], alpha=0.15, lw=0)
            axes.set(title=title, xlim=(0, 1))
            axes.set_xticks([0, 1], [worded(end) for end in ends])
            for label, side in zip(axes.get_xticklabels(), ("left", "right"), strict=True):
                label.set_horizontalalignment(side)
            axes.locator_params(axis="y", nbins=4)
            if "share" in panel:
                axes.set_ylim(0, 1)
                in_percent(axes, "y")
        for axes in grid[len(titles) :]:
            axes.set_visible(False)
        figure.legend(lines, distinct(groups, 36), loc="outside upper left", ncols=2)

    return Chart(draw, max(5.6, 2.3 * across), 0.4 + 1.45 * down)


@redrawable
def heat_chart(
    labels: Sequence[Words],
    differences: Sequence[Sequence[float]],
    along: tuple[float, Words] | None = None,
) -> Chart:
    """`differences` is (variable, step), in standard deviations.

    The steps run from admission to the end of the stay, or else `along` an axis: its end and label.
    """

    def draw(figure: "Figure") -> None:
        axes, values = figure.subplots(), np.ma.masked_invalid(np.array(differences, float))
        reach, end = max(0.5, float(np.abs(values.filled(0)).max())), along[0] if along else 1
        edges = np.linspace(0, end, values.shape[1] + 1), np.arange(len(labels) + 1) - 0.5
        cells = axes.pcolormesh(*edges, values, cmap="RdBu_r", vmin=-reach, vmax=reach)
        rows_of(axes, labels, 30)
        if along:
            label_axes(axes, along[1])
        else:
            axes.set_xticks(
                [0, 1], [worded(Message(f"timeline.{k}")) for k in ("admission", "end")]
            )
        figure.colorbar(cells, label=worded(Message("timeline.axis.difference")))

    return Chart(draw, 5.8, max(2.6, 0.7 + 0.19 * len(labels)))
