"""The sections of a report that say how a model's risks fared."""

import math

import pandas as pd

from bayeside.core.messages import Message, Words, series
from bayeside.model import RiskModel
from bayeside.report.content import Block, Figure, Narrative, ReportTable, Section
from bayeside.report.formatting import count_and_share, headed, number, risk_figure
from bayeside.report.names import input_name
from bayeside.report.performance_charts import calibration_chart, decision_chart, roc_chart
from bayeside.report.verdict import is_weighted, rates
from bayeside.validation.performance import Performance


def measure_name(key: str) -> Message:
    return Message(f"report.measure.{key}")


def performance_section(found: Performance, label: Words, suffix: str = "") -> Section:
    """The measures, ROC, calibration and decision curve. `suffix` keeps file names apart."""
    blocks: list[Block] = [_narrative(found), _method(found), _measures(found, suffix)]
    if not math.isnan(auc := found["auc"].value):
        blocks.append(Figure(f"roc{suffix}", Message("report.roc"), roc_chart(found.roc, auc)))
    chart = calibration_chart(found.calibration)
    blocks.append(Figure(f"calibration{suffix}", Message("report.calibration"), chart))
    if found.events:
        chart = decision_chart(found.decision_curve, found.observed.value)
        blocks.append(Figure(f"decision_curve{suffix}", Message("report.decision_curve"), chart))
    for name in ("roc", "calibration", "decision_curve"):
        caption = Message(f"report.{name}")
        blocks.append(ReportTable(name + suffix, caption, getattr(found, name), on_page=False))
    return Section(Message("report.performance", outcome=label), blocks)


def _narrative(found: Performance) -> Narrative:
    keys = "auc", "brier", "calibration_slope", "calibration_intercept"
    auc, brier, slope, intercept = (found[key] for key in keys)
    level = "weighted_level" if is_weighted(found) else "level"
    return Narrative(
        Message(
            "report.performance.narrative",
            n=found.n,
            events=found.events,
            auc=auc,
            brier=brier,
            slope=slope,
            intercept=intercept,
            level=Message(f"report.performance.{level}", None, **rates(found)),
            sensitivity=found["sensitivity"],
            specificity=found["specificity"],
        )
    )


def _method(found: Performance) -> Message:
    cutoff = risk_figure(found.cutoff)
    if found.kind != "cross-validation":
        return Message("report.performance.as_saved", cutoff=cutoff)
    return Message("report.performance.cross_validated", count=found.repeats, cutoff=cutoff)


def _measures(found: Performance, suffix: str) -> ReportTable:
    data = pd.DataFrame(
        [(name, e.value, e.low, e.high) for name, e in found.measures.items()],
        columns=["measure", "value", "low", "high"],
    )
    shown = headed(
        (
            (measure_name(name), number(e, ".2f"), Message(f"report.measure.{name}.about"))
            for name, e in found.measures.items()
        ),
        *("report.heading.measure", "report.heading.estimate", "report.heading.how_to_read"),
    )
    caption = Message("report.performance.table", n=found.n, events=found.events)
    return ReportTable(f"performance{suffix}", caption, data, shown)


def coverage_table(model: RiskModel, prepared: pd.DataFrame) -> ReportTable:
    known = prepared.reindex(columns=list(model.inputs)).count()
    data = pd.DataFrame({"input": known.index, "recorded": known.to_numpy(), "of": len(prepared)})
    rows = (
        (input_name(model.study, n), count_and_share(c, len(prepared))) for n, c in known.items()
    )
    shown = headed(rows, "report.heading.input", "report.heading.recorded")
    return ReportTable("inputs", Message("report.coverage"), data, shown)


def coverage_cautions(model: RiskModel, prepared: pd.DataFrame) -> list[Message]:
    known = prepared.reindex(columns=list(model.inputs)).count()
    absent = [model.study.labels(name) for name in known.index[known == 0]]
    if not absent:
        return []
    return [
        Message(
            "report.inputs_absent", count=len(absent), total=len(known), absent=series(absent, 12)
        )
    ]
