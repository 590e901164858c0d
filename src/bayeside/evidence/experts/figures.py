"""Every expert's answers, and the likelihood ratios that they pool to."""

from collections import Counter
from collections.abc import Sequence
from string import ascii_uppercase
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.evidence.experts.panel import PRIOR, WITH, WITHOUT, Panel
from bayeside.report.charts import BLUE, GREY, RED, Chart
from bayeside.report.labels import wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Each expert's mark. A digit would be taken for an answer.
LETTERS = ascii_uppercase[:20]
_ABREAST = 4


def answers_chart(panel: Panel, pooled: Floats, labels: Sequence[str], outcome: str) -> Chart:
    """A row per factor. Each expert is a letter, so that they can find their own answers."""

    def draw(figure: "Figure") -> None:
        grid = figure.add_gridspec(2, 2, height_ratios=[1, len(labels)])
        parts = (
            (grid[0, 0], slice(PRIOR, 1), [outcome], "#1c2430", "Of 10 patients"),
            (grid[1, 0], WITH, labels, RED, "Of 10 with the outcome"),
            (grid[1, 1], WITHOUT, [""] * len(labels), BLUE, "Of 10 without the outcome"),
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
            for row, shares in enumerate(panel.shares[:, columns].T):
                _answers(axes, row, 10 * shares, colour)

    return Chart(draw, 7.4, 1.2 + 0.56 * (len(labels) + 1))


def ratios_chart(ratios: pd.DataFrame, labels: Sequence[str]) -> Chart:
    def draw(figure: "Figure") -> None:
        axes = figure.add_subplot()
        _rows(axes, labels)
        for state, shift, colour, marker in (
            ("present", -0.16, RED, "o"),
            ("absent", 0.16, BLUE, "s"),
        ):
            rows, name = np.arange(len(labels)) + shift, f"lr_{state}"
            axes.hlines(rows, ratios[f"{name}_low"], ratios[f"{name}_high"], color=colour, lw=1.2)
            axes.plot(ratios[name], rows, marker, color=colour, ms=4.5, label=state.capitalize())
        axes.axvline(1, color=GREY, ls=":")
        axes.set(xscale="log", xlabel="Likelihood ratio (right of 1 raises the risk)")
        low, high = axes.get_xlim()
        steps = (1, 2, 5) if high / low < 500 else (1,)
        ticks = [
            t for power in range(-9, 9) for s in steps if low <= (t := s * 10.0**power) <= high
        ]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.minorticks_off()
        figure.legend(loc="outside upper right", ncols=2)

    return Chart(draw, 5.6, 1 + 0.38 * len(labels))


def _rows(axes: "Axes", labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), [wrapped(label, 26) for label in labels])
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
