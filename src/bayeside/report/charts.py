"""The look that every chart shares, and the charts that every report uses."""

import io
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeside.model.explaining import Curve
from bayeside.study import Study
from bayeside.validation.performance import Performance

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE, RED, GREY, GREEN, AMBER, PURPLE = PALETTE = (
    "#1f5fa8",
    "#c2452d",
    "#77828f",
    "#2a8563",
    "#c98a12",
    "#7a4fa3",
)
_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "legend.frameon": False,
    # A dollar sign in a user's label is not mathematics.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "bayeside",
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


@dataclass(frozen=True)
class Chart:
    """A function that draws on an empty matplotlib figure, and that figure's size in inches."""

    draw: "Callable[[Figure], None]"
    width: float = 4.6
    height: float = 3.8
    # Without it, `draw` sets the margins itself, and rendering takes half as long.
    fitted: bool = True

    def render(self, kind: str) -> bytes:
        import matplotlib as mpl
        from matplotlib.figure import Figure
        from matplotlib.rcsetup import cycler

        style = _STYLE | {"axes.prop_cycle": cycler(color=PALETTE)}
        with mpl.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
            # The browser draws the text, in fonts that matplotlib may not have.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            size = self.width, self.height
            figure = Figure(figsize=size, layout="constrained" if self.fitted else None)
            self.draw(figure)
            buffer = io.BytesIO()
            figure.savefig(buffer, format=kind, dpi=300, metadata=_UNDATED[kind])
        return buffer.getvalue()


def in_percent(axes: "Axes", which: str = "xy") -> None:
    for letter in which:
        getattr(axes, f"{letter}axis").set_major_formatter(lambda x, _: f"{100 * x:.3g}%")


def wrapped(text: str, width: int, lines: int = 2) -> str:
    """A label of any length, made to fit."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return "\n".join(textwrap.wrap(printable, width, max_lines=lines, placeholder="…"))


if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PANELS_ACROSS = 4
MOST_LEVELS_DRAWN = 12


def curves_chart(curves: Sequence[Curve], study: Study) -> Chart:
    """A panel per predictor, all on one scale of risk."""
    across = min(PANELS_ACROSS, len(curves))
    down = ceil(len(curves) / across)
    top = min(1.0, 1.1 * max(float(np.max(curve.high)) for curve in curves))

    def draw(figure: "Figure") -> None:
        width, height = figure.get_size_inches()
        margins = {"left": 0.65 / width, "right": 1 - 0.15 / width}
        margins |= {"top": 1 - 0.42 / height, "bottom": 0.8 / height}
        grid = figure.add_gridspec(down, across, hspace=0.95, wspace=0.12, **margins)
        for number, curve in enumerate(curves):
            axes = figure.add_subplot(grid[divmod(number, across)], ylim=(0, top))
            axes.set_title(wrapped(study.label(curve.name), 26), y=1)
            axes.axhline(curve.baseline, color=GREY, linestyle=":", linewidth=1)
            (_draw_levels if curve.levels else _draw_measurement)(axes, curve, study)
            if number % across:
                axes.yaxis.set_visible(False)
            else:
                axes.locator_params(axis="y", nbins=4)
                in_percent(axes, "y")
                axes.set_ylabel("Risk")

    return Chart(draw, width=0.8 + 2.2 * across, height=0.2 + 2.3 * down, fitted=False)


def _draw_measurement(axes: "Axes", curve: Curve, study: Study) -> None:
    axes.fill_between(curve.values, curve.low, curve.high, color=BLUE, alpha=0.18, linewidth=0)
    axes.plot(curve.values, curve.risk, color=BLUE)
    axes.set_xlabel(wrapped(study.variable(curve.name).unit or "", 28, 1))
    axes.locator_params(axis="x", nbins=4, integer=np.ptp(curve.values) >= 3)
    axes.xaxis.set_major_formatter("{x:.6g}")


def _draw_levels(axes: "Axes", curve: Curve, study: Study) -> None:
    strongest = np.argsort(-np.abs(curve.risk - curve.baseline), kind="stable")
    shown = np.sort(strongest[:MOST_LEVELS_DRAWN])
    places = np.arange(len(shown))
    axes.vlines(places, curve.low[shown], curve.high[shown], color=BLUE, linewidth=1)
    axes.plot(places, curve.risk[shown], "o", color=BLUE, markersize=4)
    labels = [study.level_label(curve.name, curve.levels[level]) for level in shown]
    room = 26 // len(shown)
    if max(len(word) for label in labels for word in [*label.split(), ""]) <= room:
        axes.set_xticks(places, [wrapped(label, room, 3) for label in labels], fontsize=8)
    else:
        short = [label if len(label) <= 17 else label[:16] + "…" for label in labels]
        slanted: dict[str, Any] = {
            "rotation": 40,
            "ha": "right",
            "rotation_mode": "anchor",
            "fontsize": 7,
        }
        axes.set_xticks(places, [wrapped(label, 17, 1) for label in short], **slanted)
    axes.set_xlim(-0.6, len(shown) - 0.4)


if TYPE_CHECKING:
    from matplotlib.figure import Figure


def roc_chart(models: Mapping[str, Performance]) -> Chart:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
        for name, found in models.items():
            label = f"{wrapped(name, 30)}: AUC {found['auc'].value:.2f}"
            axes.plot(found.roc["false_positive_rate"], found.roc["sensitivity"], label=label)
        axes.set(xlim=(-0.01, 1), ylim=(0, 1.01))
        axes.set(xlabel="False alarms (1 − specificity)", ylabel="Events caught (sensitivity)")
        axes.legend(loc="lower right")
        in_percent(axes)

    return Chart(draw)


def calibration_chart(found: Performance) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, bands = figure.subplots(), found.calibration
        top = min(1.0, 1.08 * max(bands["high"].max(), bands["predicted"].max()))
        axes.plot([0, top], [0, top], color=GREY, linestyle=":", label="Perfect agreement")
        reach = [bands["observed"] - bands["low"], bands["high"] - bands["observed"]]
        style: dict[str, Any] = {"color": BLUE, "elinewidth": 1, "markersize": 4, "clip_on": False}
        label = "Groups of patients, with 95% intervals"
        axes.errorbar(bands["predicted"], bands["observed"], reach, fmt="o-", label=label, **style)
        axes.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted risk", ylabel="Observed share")
        figure.legend(loc="outside upper left")
        in_percent(axes)

    return Chart(draw, height=4.1)


def decision_chart(found: Performance) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, prevalence = figure.subplots(), found.events / found.n
        curve = found.decision_curve.query("threshold <= @top", local_dict={"top": _top(found)})
        axes.plot(curve["threshold"], 100 * curve["model"], color=BLUE, label="Follow the model")
        axes.plot(curve["threshold"], 100 * curve["treat_all"], "--", color=RED, label="Act on all")
        axes.axhline(0, color=GREY, linestyle=":", label="Act on none")
        axes.set(xlim=(0, _top(found)), ylim=(-20 * prevalence, 110 * prevalence))
        axes.set(xlabel="Risk at which you would act", ylabel="Net benefit per 100 patients")
        axes.legend(loc="upper right")
        in_percent(axes, "x")

    return Chart(draw)


def _top(found: Performance) -> float:
    return min(0.95, max(0.2, 3 * found.events / found.n))
