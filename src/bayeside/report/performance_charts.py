"""The ROC, calibration and decision curves."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from bayeside.core.messages import Message, worded
from bayeside.report.charts import BLUE, GREY, RED, Chart, in_percent, label_axes
from bayeside.report.redrawing import redrawable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@redrawable
def roc_chart(roc: pd.DataFrame, auc: float) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, label = figure.subplots(), worded(Message("report.chart.auc", auc=auc))
        axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
        axes.plot(roc["false_positive_rate"], roc["sensitivity"], label=label)
        axes.set(xlim=(-0.01, 1), ylim=(0, 1.01))
        label_axes(axes, Message("report.chart.false_alarms"), Message("report.chart.caught"))
        axes.legend(loc="lower right")
        in_percent(axes)

    return Chart(draw)


@redrawable
def calibration_chart(bands: pd.DataFrame) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, perfect = figure.subplots(), worded(Message("report.chart.perfect"))
        top = min(1.0, 1.08 * max(bands["high"].max(), bands["predicted"].max()))
        axes.plot([0, top], [0, top], color=GREY, linestyle=":", label=perfect)
        reach = [bands["observed"] - bands["low"], bands["high"] - bands["observed"]]
        style: dict[str, Any] = {"color": BLUE, "elinewidth": 1, "markersize": 4, "clip_on": False}
        label = worded(Message("report.chart.groups"))
        axes.errorbar(bands["predicted"], bands["observed"], reach, fmt="o-", label=label, **style)
        axes.set(xlim=(0, top), ylim=(0, top))
        label_axes(axes, Message("report.chart.predicted"), Message("report.chart.observed"))
        figure.legend(loc="outside upper left")
        in_percent(axes)

    return Chart(draw, height=4.1)


@redrawable
def decision_chart(benefits: pd.DataFrame, observed: float) -> Chart:
    """`observed` is the patients' overall risk."""
    top = min(0.95, max(0.2, 3 * observed))

    def draw(figure: "Figure") -> None:
        axes, curve = figure.subplots(), benefits[benefits["threshold"] <= top]
        model, everyone, nobody = (
            worded(Message(f"report.chart.act.{whom}")) for whom in ("model", "all", "none")
        )
        axes.plot(curve["threshold"], 100 * curve["model"], color=BLUE, label=model)
        axes.plot(curve["threshold"], 100 * curve["treat_all"], "--", color=RED, label=everyone)
        axes.axhline(0, color=GREY, linestyle=":", label=nobody)
        axes.set(xlim=(0, top), ylim=(-20 * observed, 110 * observed))
        label_axes(axes, Message("report.chart.threshold"), Message("report.chart.net_benefit"))
        axes.legend(loc="upper right")
        in_percent(axes, "x")

    return Chart(draw)
