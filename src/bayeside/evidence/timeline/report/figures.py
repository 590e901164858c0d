"""The charts of a timeline report."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.model.encoders import Clock
from bayeside.report.charts import BLUE, GREY, RED, Chart, in_percent
from bayeside.report.labels import wrapped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PANELS_ACROSS = 3


def landmarks_chart(table: pd.DataFrame, time_label: str) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, times = figure.subplots(), table["landmark"]
        axes.fill_between(times, table["auc_low"], table["auc_high"], color=BLUE, alpha=0.15, lw=0)
        axes.plot(times, table["auc"], "o-", color=BLUE, label="This model, with 95% interval")
        axes.plot(
            times, table["regression_auc"], "s--", color=GREY, label="Regression on last values"
        )
        axes.set(xlabel=time_label, ylabel="AUC", xticks=times, ylim=(None, 1))
        figure.legend(loc="outside upper left")

    return Chart(draw, height=3.3)


def agreement_chart(table: pd.DataFrame, event: str, time_label: str) -> Chart:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for kind, label, colour in (
            ("event", wrapped(event, 28), RED),
            ("staying", "Still at risk", BLUE),
        ):
            axes.plot(table["time"], table[f"observed_{kind}"], color=colour, label=label)
            axes.plot(table["time"], table[f"untuned_{kind}"], "--", color=colour)
        axes.plot([], [], "--", color=GREY, label="Simulated (solid is observed)")
        axes.set(xlabel=time_label, ylabel="Share of patients", xlim=(0, None), ylim=(0, 1.01))
        figure.legend(loc="outside upper left")
        in_percent(axes, "y")

    return Chart(draw)


def scenarios_chart(curves: Mapping[str, pd.Series], event: str, time_label: str) -> Chart:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        lines = [axes.plot(curve.index, curve)[0] for curve in curves.values()]
        axes.set(xlabel=time_label, ylabel=wrapped(event, 40), xlim=(0, None), ylim=(0, None))
        figure.legend(lines, [wrapped(name, 60) for name in curves], loc="outside upper left")
        in_percent(axes, "y")

    return Chart(draw, height=3.2 + 0.25 * len(curves))


def prototypes_chart(labels: list[str], curves: Floats, groups: tuple[str, str]) -> Chart:
    """`curves` is (without and with the event, step, channel), in each channel's own unit."""
    across = min(PANELS_ACROSS, len(labels))
    down = math.ceil(len(labels) / across)

    def draw(figure: "Figure") -> None:
        panels = figure.subplots(down, across, squeeze=False).ravel()
        steps = np.linspace(0, 1, curves.shape[1])
        for axes, label, (without, having) in zip(
            panels, labels, curves.transpose(2, 0, 1), strict=False
        ):
            lines = [
                *axes.plot(steps, without, "--", color=BLUE),
                *axes.plot(steps, having, color=RED),
            ]
            axes.set_title(wrapped(label, 24))
            axes.set_xticks([0, 1], ["Admission", "End"])
            axes.locator_params(axis="y", nbins=3)
        for axes in panels[len(labels) :]:
            axes.set_visible(False)
        figure.legend(lines, [wrapped(g, 40) for g in groups], loc="outside upper left", ncols=2)

    return Chart(draw, max(4.6, 2.2 * across), 0.4 + 1.5 * down)


def heat_chart(labels: list[str], differences: Floats) -> Chart:
    """`differences` is (step, channel), in standard deviations."""

    def draw(figure: "Figure") -> None:
        axes, reach = figure.subplots(), max(0.5, float(np.abs(differences).max()))
        cells = axes.pcolormesh(differences.T, cmap="RdBu_r", vmin=-reach, vmax=reach)
        axes.set_yticks(np.arange(len(labels)) + 0.5, [wrapped(label, 28, 1) for label in labels])
        axes.set_xticks([0.5, len(differences) - 0.5], ["Admission", "End"])
        axes.invert_yaxis()
        figure.colorbar(cells, label="Difference, in standard deviations")

    return Chart(draw, 5.6, max(2.6, 0.7 + 0.22 * len(labels)))


def time_label(clock: Clock) -> str:
    return f"{clock.unit.capitalize() or 'Time'} since admission"
