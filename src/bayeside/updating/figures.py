"""What each source says of each factor, and the record of a model's batches."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Words, worded
from bayeside.report.charts import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    PURPLE,
    RED,
    Chart,
    in_percent,
    label_axes,
)
from bayeside.report.formatting import cell, number
from bayeside.report.labels import distinct
from bayeside.report.redrawing import redrawable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARKS = {
    "experts": (AMBER, "^"),
    "literature": (PURPLE, "v"),
    "equation": (GREEN, "s"),
    "cohort": (GREEN, "s"),
    "timeline": (GREEN, "s"),
    "patients": (GREY, "o"),
    "previous": (AMBER, "s"),
    "now": (BLUE, "D"),
}
RATIO_TICKS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)


def source_name(source: str) -> Message:
    return Message(f"updating.source.{source}")


@redrawable
def odds_ratios_chart(odds_ratios: pd.DataFrame, labels: Sequence[Words]) -> Chart:
    """`odds_ratios` has a `source`, and a `row` for its place among `labels`."""
    sources = [source for source in MARKS if source in set(odds_ratios["source"])]

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for place, source in enumerate(sources):
            own, (colour, marker) = odds_ratios[odds_ratios["source"] == source], MARKS[source]
            heights = own["row"] + 0.66 * ((place + 0.5) / len(sources) - 0.5)
            axes.hlines(heights, own["low"], own["high"], color=colour, linewidth=1.1)
            name = worded(source_name(source))
            axes.plot(own["odds_ratio"], heights, marker, color=colour, ms=4, label=name)
        for row in range(1, len(labels), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f1f3f6", zorder=0)
        low = min(max(odds_ratios["low"].min(), 0.02), odds_ratios["odds_ratio"].min(), 0.3) / 1.15
        high = max(min(odds_ratios["high"].max(), 50), odds_ratios["odds_ratio"].max(), 3) * 1.15
        axes.axvline(1, color=GREY, linestyle=":", linewidth=1)
        axes.set_xscale("log")
        label_axes(axes, Message("report.forest.odds_ratio"))
        axes.set_xticks(RATIO_TICKS, [worded(number(tick, "g")) for tick in RATIO_TICKS])
        axes.set_yticks(range(len(labels)), distinct(labels, 42))
        axes.set(xlim=(low, high), ylim=(len(labels) - 0.5, -0.5))
        axes.minorticks_off()
        figure.legend(loc="outside upper right", ncols=2)

    return Chart(draw, 6.4, 1.2 + max(0.32, 0.11 * len(sources)) * len(labels))


@redrawable
def record_chart(record: pd.DataFrame) -> Chart:
    """Predicted against observed events, and the AUC, batch by batch."""

    def draw(figure: "Figure") -> None:
        rates, ranking = figure.subplots(2, sharex=True, height_ratios=[3, 2])
        places, n, flagged = record["batch"], record["n"], record["drift"] != ""
        ends = record["expected_low"] / n, record["expected_high"] / n
        rates.vlines(places, *ends, color="#b9cfe8", linewidth=9, label=_word("range"))
        rates.plot(
            places, record["expected"] / n, "_", color=BLUE, ms=13, mew=2, label=_word("predicted")
        )
        seen = record["events"] / n
        rates.plot(
            places[~flagged], seen[~flagged], "o", color="black", ms=5, label=_word("observed")
        )
        if flagged.any():
            rates.plot(places[flagged], seen[flagged], "X", color=RED, ms=8, label=_word("flagged"))
        rates.set(ylabel=_word("with_event"), ylim=(-0.02, None))
        in_percent(rates, "y")
        auc = record[["auc", "auc_low", "auc_high"]].astype(float)
        ranking.vlines(places, auc["auc_low"], auc["auc_high"], color=GREY, linewidth=1)
        ranking.plot(places, auc["auc"], "o", color="black", ms=5)
        ranking.axhline(0.5, color=GREY, linestyle=":", linewidth=1)
        ranking.set(ylabel="AUC", xlabel=_word("batch"), xlim=(0.4, len(record) + 0.6))
        shown = np.arange(0, len(record), len(record) // 11 + 1)
        ranking.set_xticks(shown + 1, [f"{i + 1}\n({cell(n.iloc[i])})" for i in shown])
        figure.legend(loc="outside upper right", ncols=2)

    return Chart(draw, 4.8, 4.0)


def _word(key: str) -> str:
    return worded(Message(f"updating.chart.{key}"))
