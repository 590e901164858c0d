"""A model beside another model or a score: the sentence that says which to use, and why."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayeside.core.messages import Message, Words, worded
from bayeside.report.charts import AMBER, BLUE, GREY, RED, Chart, in_percent, label_axes
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import headed, number, risk_figure, share_figure
from bayeside.report.labels import distinct
from bayeside.report.performance import measure_name
from bayeside.report.redrawing import redrawable
from bayeside.validation.discrimination import Estimate
from bayeside.validation.head_to_head import HeadToHead

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

# Of the model, and of the other.
Names = tuple[Words, Words]
STYLES = ((BLUE, "o-"), (AMBER, "s--"))


def which_to_use(found: HeadToHead | None, names: Names, outcome: Words) -> Message:
    if found is None:
        return Message("report.choice.nobody", outcome=outcome, other=names[1])
    ranking, choice = found.ranking, found.choice
    turn = -1 if choice.side == "other" else 1
    (first, second), aucs = names[::turn], (ranking.model_auc, ranking.auc)[::turn]
    figures = Message("report.choice.aucs", first=aucs[0].value, second=aucs[1].value)
    if found.risks:
        one, other = (ranking.model_brier, ranking.brier)[::turn]
        figures = Message("report.choice.briers", aucs=figures, first=one, second=other)
    facts = {"outcome": outcome, "first": first, "second": second, "figures": figures}
    return Message(f"report.choice.{choice.reason}", None, n=ranking.n, **facts)


def head_to_head_section(
    found: HeadToHead, names: Names, outcome: Words, notes: list[Message], suffix: str
) -> Section:
    blocks: list[Block] = [
        which_to_use(found, names, outcome),
        *notes,
        _table(found, names, suffix),
    ]
    if risks := found.risks:
        sides = {"model": risks.model.calibration, "other": risks.other.calibration}
        bands = pd.concat(sides, names=["side", None]).reset_index(0)
        calibration, benefit = (
            Message("report.calibration"),
            Message("report.versus.decision_curve"),
        )
        decisions = _decision_chart(risks.decision_curve, risks.model.observed.value, names)
        blocks += [
            Figure(
                f"calibration_{suffix}", calibration, _calibration_chart([*sides.values()], names)
            ),
            Figure(f"decision_curve_{suffix}", benefit, decisions),
            ReportTable(f"calibration_{suffix}", calibration, bands, on_page=False),
            ReportTable(f"decision_curve_{suffix}", benefit, risks.decision_curve, on_page=False),
        ]
    return Section(Message("report.versus", other=names[1], outcome=outcome), blocks)


def _table(found: HeadToHead, names: Names, suffix: str) -> ReportTable:
    ranking, data, shown = found.ranking, [], []

    def add(key: str, label: Message, pair: Any, gap: Estimate | None, spec: str) -> None:
        values = (each.value if isinstance(each, Estimate) else each for each in pair)
        data.append((key, *values, *((gap.value, gap.low, gap.high) if gap else [None] * 3)))
        shown.append((label, *(number(each, spec) for each in pair), gap and number(gap, spec)))

    aucs = ranking.model_auc.value, ranking.auc.value
    add("auc", measure_name("auc"), aucs, ranking.auc_difference, ".3f")
    caption = Message("report.versus.table", n=ranking.n, events=ranking.events)
    if risks := found.risks:
        both, briers = (risks.model, risks.other), (ranking.model_brier, ranking.brier)
        add("brier", measure_name("brier"), briers, risks.brier_difference, ".3f")
        label = Message("report.versus.net_benefit", cutoff=risk_figure(risks.model.cutoff))
        add("net_benefit", label, risks.net_benefits, risks.net_benefit_difference, ".3f")
        label = Message(
            "report.versus.mean_risk", observed=share_figure(risks.model.observed.value)
        )
        add("mean_risk", label, [each.mean_risk for each in both], None, ".1%")
        for key in ("calibration_intercept", "calibration_slope"):
            add(key, measure_name(key), [each[key] for each in both], None, ".2f")
    table = pd.DataFrame(data, columns=["measure", "model", "other", "difference", "low", "high"])
    sides = (Message("report.versus.heading", name=name) for name in names)
    worded_table = headed(shown, "report.heading.measure", *sides, "report.versus.difference")
    return ReportTable(suffix, caption, table, worded_table)


@redrawable
def _calibration_chart(both: Sequence[pd.DataFrame], names: Names) -> Chart:
    top = min(1.0, 1.08 * max(bands[["high", "predicted"]].to_numpy().max() for bands in both))

    def draw(figure: "Canvas") -> None:
        panels = figure.subplots(1, 2, sharex=True, sharey=True)
        for axes, bands, name, style in zip(panels, both, distinct(names, 40), STYLES, strict=True):
            axes.plot([0, top], [0, top], color=GREY, linestyle=":")
            reach = [bands["observed"] - bands["low"], bands["high"] - bands["observed"]]
            marks: dict[str, Any] = {"color": style[0], "fmt": style[1], "markersize": 4}
            axes.errorbar(bands["predicted"], bands["observed"], reach, elinewidth=1, **marks)
            axes.set(xlim=(0, top), ylim=(0, top), title=name)
            label_axes(axes, Message("report.chart.predicted"), Message("report.chart.observed"))
            in_percent(axes)
            axes.label_outer()

    return Chart(draw, width=6.8, height=3.6)


@redrawable
def _decision_chart(benefits: pd.DataFrame, observed: float, names: Names) -> Chart:
    top = min(0.95, max(0.2, 3 * observed))
    curve = benefits[benefits["threshold"] <= top]

    def draw(figure: "Canvas") -> None:
        (axes, gap), at = figure.subplots(1, 2, sharex=True), curve["threshold"]
        for side, name, style in zip(("model", "other"), distinct(names, 26), STYLES, strict=True):
            axes.plot(at, 100 * curve[side], style[1][1:], color=style[0], label=name)
        everyone = worded(Message("report.chart.act.all"))
        axes.plot(at, 100 * curve["treat_all"], "-.", color=RED, linewidth=1, label=everyone)
        axes.set(xlim=(0, top), ylim=(-20 * observed, 110 * observed))
        axes.legend(loc="upper right")
        gap.fill_between(at, 100 * curve["low"], 100 * curve["high"], color=BLUE, alpha=0.18, lw=0)
        gap.plot(at, 100 * curve["difference"], color=BLUE)
        threshold = Message("report.chart.threshold")
        label_axes(axes, threshold, Message("report.chart.net_benefit"))
        label_axes(gap, threshold, Message("report.versus.difference"))
        for each in (axes, gap):
            each.axhline(0, color=GREY, linestyle=":")
            each.locator_params(axis="x", nbins=5)
            in_percent(each, "x")

    return Chart(draw, width=7.2, height=3.5)
