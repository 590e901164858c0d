"""The sections of a report that say how a model's risks fared."""

import math

import pandas as pd

from bayeside.core.messages import Message, series
from bayeside.model import RiskModel
from bayeside.report.charts import calibration_chart, decision_chart, roc_chart
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import percent
from bayeside.validation.performance import Performance

WORDING = {
    "auc": ("AUC", "0.5 is chance and 1 is perfect; DeLong interval"),
    "brier": ("Brier score", "Mean squared error; lower is better"),
    "log_loss": ("Log loss", "Lower is better"),
    "calibration_intercept": ("Calibration intercept", "0 is ideal; above 0, risks are too low"),
    "calibration_slope": ("Calibration slope", "1 is ideal; below 1, risks are too extreme"),
    "sensitivity": ("Sensitivity", "Of patients with the event, the share flagged"),
    "specificity": ("Specificity", "Of the others, the share not flagged"),
    "ppv": ("Positive predictive value", "Of those flagged, the share with the event"),
    "npv": ("Negative predictive value", "Of those not flagged, the share without it"),
    "accuracy": ("Accuracy", "The share classed correctly"),
    "f1": ("F1", "Harmonic mean of sensitivity and positive predictive value"),
}


def performance_section(found: Performance, label: str, suffix: str = "") -> Section:
    """The measures, ROC, calibration and decision curve. `suffix` keeps file names apart."""
    blocks: list[Block] = [_method(found), _measures(found, suffix)]
    if not math.isnan(found["auc"].value):
        caption = "ROC curve. The nearer to the top left corner, the better; dotted is chance."
        blocks.append(Figure(f"roc{suffix}", caption, roc_chart({"Model": found})))
    caption = "Calibration. Where points lie above the dotted line, the risks were too low."
    blocks.append(Figure(f"calibration{suffix}", caption, calibration_chart(found)))
    if found.events:
        caption = (
            "Decision curve. The model is worth following at those thresholds where its line is "
            "the highest. Net benefit counts events caught, less false alarms weighted by the "
            "odds of the threshold."
        )
        blocks.append(Figure(f"decision_curve{suffix}", caption, decision_chart(found)))
    for name in ("roc", "calibration", "decision_curve"):
        blocks.append(ReportTable(name + suffix, name, getattr(found, name), on_page=False))
    return Section(f"How well it predicts: {label}", blocks)


def _method(found: Performance) -> str:
    flagging = f"A patient counts as flagged at a risk of {percent(found.cutoff)} or more"
    if found.kind != "cross-validation":
        return f"The model was not refitted. {flagging}; these patients had no say in that cut-off."
    repeated = f", repeated {found.repeats} times and averaged" if found.repeats > 1 else ""
    return (
        f"Stratified cross-validation{repeated}. Every step that learns from patients was "
        f"redone without those being scored. {flagging}, roughly: each fold used Youden's "
        "cut-off from its own training patients. Intervals reflect the number of patients, "
        "not the variation from refitting."
    )


def _measures(found: Performance, suffix: str) -> ReportTable:
    data = pd.DataFrame(
        [(name, e.value, e.low, e.high) for name, e in found.measures.items()],
        columns=["measure", "value", "low", "high"],
    )
    shown = pd.DataFrame(
        [(WORDING[name][0], f"{e:.2f}", WORDING[name][1]) for name, e in found.measures.items()],
        columns=["Measure", "Value (95% interval)", "How to read it"],
    )
    caption = f"Performance on {found.n:,} patients, of whom {found.events:,} had the event."
    return ReportTable(f"performance{suffix}", caption, data, shown)


def coverage_table(model: RiskModel, prepared: pd.DataFrame) -> ReportTable:
    known = prepared.reindex(columns=list(model.inputs)).count()
    data = pd.DataFrame({"input": known.index, "recorded": known.to_numpy(), "of": len(prepared)})
    shown = pd.DataFrame(
        {
            "Input": map(model.study.label, known.index),
            "Recorded": [f"{count:,} ({count / len(prepared):.0%})" for count in known],
        }
    )
    return ReportTable(
        "inputs", "The model's inputs. Those not recorded were summed out.", data, shown
    )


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
