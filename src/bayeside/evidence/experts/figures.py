"""Every expert's answers, and the likelihood ratios that they pool to."""

from collections import Counter
from collections.abc import Sequence
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.messages import Message, Words, worded
from bayeside.evidence.experts.panel import PRIOR, WITH, WITHOUT
from bayeside.report.charts import BLUE, GREY, RED, Chart, in_percent
from bayeside.report.formatting import number
from bayeside.report.labels import distinct
from bayeside.report.performance import measure_name
from bayeside.report.redrawing import redrawable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Each expert's mark. A digit would be taken for an answer.
LETTERS = ascii_uppercase[:20]
_ABREAST = 4


@redrawable
def answers_chart(given: Floats, pooled: Floats, labels: Sequence[Words], outcome: Words) -> Chart:
    """A row per factor. Each expert is a letter, so that they can find their own answers."""
    given, pooled = np.asarray(given), np.asarray(pooled)

    def draw(figure: "Figure") -> None:
        grid = figure.add_gridspec(2, 2, height_ratios=[1, len(labels)])
        parts: tuple[tuple[Any, slice, Sequence[Words], str, str], ...] = (
            (grid[0, 0], slice(PRIOR, 1), [outcome], "#1c2430", _word("all")),
            (grid[1, 0], WITH, labels, RED, _word("with")),
            (grid[1, 1], WITHOUT, [""] * len(labels), BLUE, _word("without")),
        )
        for place, columns, names, colour, title in parts:
            axes = figure.add_subplot(place)
            _rows(axes, names)
            axes.set(xlim=(-0.7, 10.7), xticks=range(11), title=title)
            axes.tick_params(length=0, top=len(names) > 12, labeltop=len(names) > 12)
            axes.grid(axis="x", color="#e3e7ec", lw=0.6)
            axes.set_axisbelow(True)
            rows = np.arange(len(names))
            axes.vlines(
                10 * pooled[columns], rows - 0.48, rows + 0.48, color=colour, lw=4, alpha=0.3
            )
            for row, shares in enumerate(given[:, columns].T):
                _answers(axes, row, 10 * shares, colour)

    return Chart(draw, 7.4, 1.2 + 0.56 * (len(labels) + 1))


@redrawable
def ratios_chart(ratios: pd.DataFrame, labels: Sequence[Words]) -> Chart:
    def draw(figure: "Figure") -> None:
        axes = figure.add_subplot()
        _rows(axes, labels)
        for state, shift, colour, marker in (
            ("present", -0.16, RED, "o"),
            ("absent", 0.16, BLUE, "s"),
        ):
            rows, name = np.arange(len(labels)) + shift, f"lr_{state}"
            axes.hlines(rows, ratios[f"{name}_low"], ratios[f"{name}_high"], color=colour, lw=1.2)
            axes.plot(ratios[name], rows, marker, color=colour, ms=4.5, label=_word(state))
        axes.axvline(1, color=GREY, ls=":")
        axes.set(xscale="log", xlabel=_word("ratio"))
        low, high = axes.get_xlim()
        steps = (1, 2, 5) if high / low < 500 else (1,)
        ticks = [
            t for power in range(-9, 9) for s in steps if low <= (t := s * 10.0**power) <= high
        ]
        axes.set_xticks(ticks, [worded(number(tick, "g")) for tick in ticks])
        axes.minorticks_off()
        figure.legend(loc="outside upper right", ncols=2)

    return Chart(draw, 5.6, 1 + 0.38 * len(labels))


@redrawable
def cutoffs_chart(scan: pd.DataFrame, chosen: float) -> Chart:
    """Sensitivity and specificity against the consensus, at each cut-off."""

    def draw(figure: "Figure") -> None:
        axes, at = figure.subplots(), scan["cutoff"]
        for name, colour, style in (("sensitivity", RED, "o-"), ("specificity", BLUE, "s--")):
            ends = scan[f"{name}_low"], scan[f"{name}_high"]
            axes.fill_between(at, *ends, color=colour, alpha=0.12, lw=0)
            axes.plot(at, scan[name], style, color=colour, ms=4, label=worded(measure_name(name)))
        axes.axvline(chosen, color=GREY, ls=":")
        axes.set(ylim=(0, 1.03), xlabel=_word("cutoff"))
        in_percent(axes)
        figure.legend(loc="outside upper right", ncols=2)

    return Chart(draw, 5.2, 3.3)


def _word(key: str) -> str:
    return worded(Message(f"experts.chart.{key}"))


def _rows(axes: "Axes", labels: Sequence[Words]) -> None:
    axes.set_yticks(range(len(labels)), distinct(labels, 26))
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    for row in range(0, len(labels), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f1f4f8", lw=0, zorder=0)


def _answers(axes: "Axes", row: int, answers: Floats, colour: str) -> None:
    """Experts who gave the same answer are stacked, so that none hides another."""
    given = np.flatnonzero(np.isfinite(answers))
    if len(answers) > len(LETTERS):
        values, counts = np.unique(answers[given], return_counts=True)
        axes.scatter(values, [row] * len(values), 400 * counts / len(answers), color=colour)
        return
    sizes, placed = Counter(answers[given].round()), Counter[float]()
    for expert in given:
        spot = answers[expert].round()
        stacks = -(-sizes[spot] // _ABREAST)
        level, stack = divmod(placed[spot], stacks)
        placed[spot] += 1
        x = answers[expert] + 0.5 * (stack - (stacks - 1) / 2)
        y = row + 0.23 * (level - (-(-sizes[spot] // stacks) - 1) / 2)
        text = axes.text(x, y, LETTERS[expert], ha="center", va="center_baseline", color=colour)
        text.set(fontsize=8, fontweight="bold", in_layout=False)
