"""The look that every chart shares.

A chart is drawn in its report's language: within `draw`, `worded(words)` gives that language's.
"""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bayeside.core.messages import Message, Words, local_number, worded
from bayeside.report.formatting import number
from bayeside.report.labels import distinct

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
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
    # Without it, `draw` sets the margins itself.
    fitted: bool = True
    recipe: tuple[str, Any, Any] | None = None

    def render(self, kind: str) -> bytes:
        import matplotlib as mpl
        from matplotlib.backend_bases import get_registered_canvas_class
        from matplotlib.figure import Figure
        from matplotlib.rcsetup import cycler

        style = _STYLE | {"axes.prop_cycle": cycler(color=PALETTE)}
        with mpl.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
            # The browser draws the text, in fonts that matplotlib may not have.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            size = self.width, self.height
            figure = Figure(size, dpi=300, layout="constrained" if self.fitted else None)
            canvas = get_registered_canvas_class(kind)(figure)
            self.draw(figure)
            for axes in figure.axes:
                _with_local_numbers(axes.xaxis)
                _with_local_numbers(axes.yaxis)
            buffer = io.BytesIO()
            # Not `savefig`, which draws everything twice.
            getattr(canvas, f"print_{kind}")(buffer, metadata=_UNDATED[kind])
        return buffer.getvalue()


def _with_local_numbers(axis: "Axis") -> None:
    """Matplotlib writes numbers for the computer's locale, which need not be the reader's."""
    from matplotlib.ticker import ScalarFormatter

    class Local(ScalarFormatter):
        def __call__(self, x: float, pos: int | None = None) -> str:
            return local_number(super().__call__(x, pos))

    if type(axis.get_major_formatter()) is ScalarFormatter:
        axis.set_major_formatter(Local(useOffset=False))


def percent(share: float) -> str:
    return worded(Message("core.percent", number=number(100 * share, ".3g")))


def in_percent(axes: "Axes", which: str = "xy") -> None:
    for letter in which:
        getattr(axes, f"{letter}axis").set_major_formatter(lambda share, _: percent(share))


def label_axes(axes: "Axes", x: Words = "", y: Words = "") -> None:
    axes.set(xlabel=worded(x), ylabel=worded(y))


def rows_of(axes: "Axes", labels: Sequence[Words], width: int = 42) -> None:
    """Name the places 0, 1, ... from the top down."""
    axes.set_yticks(range(len(labels)), distinct(labels, width, 1))
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
