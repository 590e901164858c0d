"""The section of a report that shows what became of patients over time, by predicted risk."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from bayeside.core.messages import Message, worded
from bayeside.model import RiskModel
from bayeside.model.encoders import LandmarkEncoder
from bayeside.report.charts import AMBER, BLUE, RED, Chart, in_percent, label_axes
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import headed, number, risk_figure, share_figure
from bayeside.report.redrawing import redrawable
from bayeside.study.durations import Duration
from bayeside.validation.follow_up import FEWEST_PER_STEP, FollowUp
from bayeside.validation.performance import Performance

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

# By how many groups there are.
GROUPS = {1: ("all",), 2: ("lower", "higher"), 3: ("lower", "middle", "higher")}
COLOURS = {"all": BLUE, "lower": BLUE, "middle": AMBER, "higher": RED}
DASHES = {"all": "-", "lower": "-.", "middle": "--", "higher": "-"}


def follow_up_section(found: Performance, model: RiskModel, suffix: str = "") -> Section | None:
    """None for an outcome without follow-up."""
    if (seen := found.follow_up) is None:
        return None
    length = Duration(seen.horizon)
    if horizon := model.target(found.outcome).horizon:
        length = horizon.length
    elif isinstance(model.encoder, LandmarkEncoder):
        length = Duration(seen.horizon, model.encoder.clock.unit or None).spoken()
    counts = {"events": found.events, "reached": seen.reached, "censored": found.censored}
    blocks: list[Block] = [Message("report.follow_up.counts", None, n=found.n, **counts)]
    if seen.competing:
        blocks.append(Message("report.follow_up.competing", count=seen.competing))
    if found.censored:
        blocks.append(Message("report.follow_up.weights"))
    estimator = Message(
        f"report.follow_up.{'aalen_johansen' if seen.competing else 'kaplan_meier'}"
    )
    caption = Message("report.follow_up.curves", estimator=estimator, fewest=FEWEST_PER_STEP)
    predicted = seen.groups["predicted"].tolist()
    chart = _chart(seen.curves, seen.at_risk, predicted, seen.horizon, *length)
    at_risk = Message("report.follow_up.at_risk")
    blocks += [
        Figure(f"observed_curves{suffix}", caption, chart),
        _groups(seen, suffix),
        Message("report.follow_up.concordance", concordance=number(seen.concordance, ".2f")),
        ReportTable(f"observed_curves{suffix}", caption, seen.curves, on_page=False),
        ReportTable(f"at_risk{suffix}", at_risk, seen.at_risk, on_page=False),
    ]
    label = model.study.labels(found.outcome)
    return Section(Message("report.follow_up.title", outcome=label), blocks)


def _name(group: str) -> Message:
    return Message(f"report.follow_up.group.{group}")


def _groups(seen: FollowUp, suffix: str) -> ReportTable:
    rows = []
    for group, row in zip(GROUPS[len(seen.groups)], seen.groups.itertuples(), strict=True):
        value, low, high = map(share_figure, (row.observed, row.low, row.high))
        observed = Message("report.between", value=value, low=low, high=high)
        rows.append((_name(group), row.n, row.events, risk_figure(row.predicted), observed))
    shown = headed(
        rows,
        *("report.follow_up.heading.group", "report.heading.patients", "report.heading.events"),
        *("report.heading.mean_risk", "report.follow_up.heading.observed"),
    )
    return ReportTable(
        f"risk_groups{suffix}", Message("report.follow_up.groups"), seen.groups, shown
    )


@redrawable
def _chart(
    curves: pd.DataFrame,
    at_risk: pd.DataFrame,
    predicted: Sequence[float],
    horizon: float,
    length: float,
    unit: str | None,
) -> Chart:
    """`predicted` is by group. Times are shown in `unit`, of which the horizon is `length`."""
    groups, scale = GROUPS[len(predicted)], length / horizon

    def draw(figure: "Canvas") -> None:
        heights = 11, len(groups)
        axes, below = figure.subplots(2, sharex=True, height_ratios=heights)
        for place, group in enumerate(groups):
            curve, left = (t[t["group"] == place + 1] for t in (curves, at_risk))
            colour, time = COLOURS[group], scale * curve["time"]
            axes.fill_between(time, curve["low"], curve["high"], color=colour, alpha=0.13, lw=0)
            axes.plot(time, curve["observed"], DASHES[group], c=colour, label=worded(_name(group)))
            risk = predicted[place]
            axes.plot(length, risk, "D", color=colour, markeredgecolor="black", clip_on=False)
            for row in left.dropna().itertuples():
                text = worded(number(row.at_risk, ",.0f"))
                below.text(scale * row.time, place, text, ha="center", va="center")
        label = worded(Message("report.chart.predicted"))
        axes.plot([], [], "D", color="white", markeredgecolor="black", label=label)
        ticks = scale * at_risk["time"].unique()
        axes.set_xticks(
            ticks, [worded(number(round(tick, 2 * (length < 50)), ",g")) for tick in ticks]
        )
        axes.set(xlim=(-0.05 * length, 1.04 * length), ylim=(0, None))
        axes.tick_params(labelbottom=True)
        time_label = Message(f"report.follow_up.time.{unit or 'units'}")
        label_axes(axes, time_label, Message("report.chart.observed"))
        axes.legend(loc="upper left", reverse=True)
        in_percent(axes, "y")
        below.set_title(worded(Message("report.follow_up.at_risk")))
        below.set_yticks(range(len(groups)), [worded(_name(group)) for group in groups])
        below.set_ylim(-0.5, len(groups) - 0.5)
        below.tick_params(length=0, labelbottom=False)
        below.spines[:].set_visible(False)

    return Chart(draw, width=6.4, height=4.8)
