"""The reports of an update, and of a panel and the literature combined."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.logistic import logit
from bayeside.core.messages import Message, series
from bayeside.model import RiskModel
from bayeside.model.history import Batch
from bayeside.report.content import Block, Bullets, Figure, Report, ReportTable, Section, Verdict
from bayeside.report.follow_up import follow_up_section
from bayeside.report.formatting import headed, number, ratio_with_interval
from bayeside.report.model import curves_section
from bayeside.report.performance import coverage_table, performance_section
from bayeside.report.provenance import NEVER_CHECKED, built_from
from bayeside.report.sites import baselines_section
from bayeside.report.verdict import SETTLED_EVENTS
from bayeside.updating.combining import Combined
from bayeside.updating.contrasts import NOW, PATIENTS, PRESENT, UpdateSummary, odds_ratios
from bayeside.updating.converting import is_naive
from bayeside.updating.evaluation import ArmComparison, as_known, drift, is_pooled
from bayeside.updating.figures import odds_ratios_chart, record_chart
from bayeside.updating.step import Update

ARM_NAMES = {"prior": "Prior alone", "patients": "Patients alone", "both": "Both"}
# Overall risks whose log-odds differ by more than this are hardly of the same patients.
FAR_APART = 1.0
METHOD = (
    "A factor that both sources speak of counts once: its log odds ratio is their mean, in which "
    "the surer source weighs more. A panel has usually read the literature, so agreement does "
    "not narrow the interval, and disagreement widens it. The overall risk is pooled in the same "
    "way. Every other factor keeps its source’s odds ratio."
)
SOURCE_NAMES = {
    "experts": "Panel",
    "literature": "Published studies",
    "equation": "Published equation",
    "cohort": "Original cohort",
    "timeline": "Original cohort",
    PATIENTS: "New patients alone",
    NOW: "Model now",
}
MOST_DRAWN = 30
LARGEST_ESS = 100_000


def update_report(
    step: Update,
    summaries: Sequence[UpdateSummary],
    comparison: ArmComparison,
    notes: Sequence[Message],
    earlier: Sequence[Message],
) -> tuple[Report, dict[str, Any]]:
    """The report, and its entries for `results.json`. `earlier` is said of patients seen before."""
    model, study = step.after, step.after.study
    findings = list(earlier)
    cautions: list[Message] = []
    sections: list[Section] = []
    details: dict[str, Any] = {}
    pooled = is_pooled(model)
    for summary in summaries:
        name = summary.outcome
        label, suffix = study.label(name), f"_{name}" if details else ""
        batches = [batch for batch in model.history.batches if batch.outcome == name]
        record = _record(batches)
        prefix = Message("updating.of_outcome", outcome=study.labels(name))
        findings += _findings(step, summary)
        cautions += _cautions(summary, batches, prefix if len(summaries) > 1 else None)
        scored = performance_section(step.performance[name], label, suffix)
        title = f"How the model did on this batch, before learning from it: {label}"
        sections += [
            _factors_section(model, name, summary.factors, suffix),
            _sites_section(comparison, name, suffix)
            if pooled
            else _comparison_section(comparison, summary, label, suffix),
            _record_section(record, label, suffix),
            replace(scored, title=title),
            *filter(None, [follow_up_section(step.performance[name], model, suffix)]),
            curves_section(model, name, suffix),
        ]
        details[name] = _details(summary, comparison, record)
    sections += filter(None, [baselines_section(model)])
    entered = [name for name in model.inputs if name not in step.before.inputs]
    if entered:
        findings.append(Message("updating.new_predictors", names=map(study.labels, entered)))
    cautions += [*_changes(step), *model.cautions]
    blocks: list[Block] = [Bullets(notes), coverage_table(model, step.candidates.frame)]
    if step.set_aside:
        aside = pd.DataFrame(list(step.set_aside.items()), columns=["Column", "Why not"])
        blocks.append(ReportTable("set_aside", "Columns that did not enter the model.", aside))
    sections.append(Section("The data", blocks))
    heading = Message("updating.title", subject=study.title or study.labels(summaries[0].outcome))
    verdict = Verdict([*findings, built_from(model)], list(dict.fromkeys(cautions)))
    entries = {"outcomes": details, "new_predictors": entered, "set_aside": dict(step.set_aside)}
    return Report(heading, verdict, sections, study.credit), {"update": entries}


def _findings(step: Update, summary: UpdateSummary) -> Iterator[Message]:
    found, label = step.performance[summary.outcome], step.after.study.labels(summary.outcome)
    yield Message("updating.verdict.learned", outcome=label, count=found.n, events=found.events)
    auc = found["auc"]
    code = "updating.verdict.no_auc" if math.isnan(auc.value) else "updating.verdict.auc"
    rates = {"predicted": found.mean_risk, "observed": found.observed.value}
    yield Message("updating.verdict.before", None, ranking=Message(code, auc=auc), **rates)
    if own := step.after.baselines(summary.outcome):
        yield Message("updating.sites.now", count=len(own.names), sites=series(own.names))
    if is_pooled(step.after):
        return
    if summary.overruled:
        yield Message("updating.verdict.overruled")
        return
    slope = summary.slope
    effects = Message("updating.verdict.slope", slope=slope) if slope > 0 else None
    size = "little" if summary.ess <= 2 else "much" if summary.ess > LARGEST_ESS else "about"
    ess, code = min(float(f"{summary.ess:.2g}"), LARGEST_ESS), f"updating.verdict.ess.{size}"
    yield Message(code, ess=ess, patients=summary.patients, effects=effects)


def _cautions(
    summary: UpdateSummary, batches: Sequence[Batch], prefix: Message | None
) -> Iterator[Message]:
    if signs := drift(batches[-1]):
        code = "updating.caution.drift" if len(batches) > 1 else "updating.caution.unsuited"
        yield Message(code, prefix=prefix, signs=signs)
    if (fewer := min(summary.events, summary.patients - summary.events)) < SETTLED_EVENTS:
        code = f"updating.caution.few.{'events' if fewer == summary.events else 'without'}"
        yield Message(code, prefix=prefix, count=fewer, enough=SETTLED_EVENTS)


def _changes(step: Update) -> Iterator[Message]:
    """What else about the model, or the batch, a user would not expect."""
    before, frame = step.before, step.candidates.frame
    if absent := [n for n in before.inputs if n not in frame or not frame[n].count()]:
        names, more = map(before.study.labels, absent[:12]), "…" * (len(absent) > 12)
        yield Message("updating.caution.unrecorded", names=names, more=more)
    for name, levels in ((name, step.prior.inputs[name].levels) for name in before.inputs):
        if new := levels[len(before.inputs[name].levels) :]:
            yield Message("updating.caution.new_level", name=before.study.labels(name), levels=new)
    for name in (target.name for target in before.targets):
        if name in before.network.tables and not is_naive(before, name):
            readable = as_known(before, frame)
            gap = abs(before.risks(readable, name) - step.prior.risks(readable, name)).mean()
            label = before.study.labels(name)
            yield Message("updating.caution.made_additive", outcome=label, points=100 * gap)
    yield from before.encoder.update_cautions


def _record(batches: Sequence[Batch]) -> pd.DataFrame:
    rows = [
        {"batch": number, **asdict(batch), "drift": "; ".join(map(str, drift(batch)))}
        for number, batch in enumerate(batches, start=1)
    ]
    return pd.DataFrame(rows).drop(columns="outcome")


def _record_section(record: pd.DataFrame, label: str, suffix: str) -> Section:
    shown = pd.DataFrame(
        {
            "Batch": record["batch"],
            "Patients": record["n"],
            "Events": record["events"],
            "Predicted": [f"{expected:,.1f}" for expected in record["expected"]],
            "AUC": ["–" if pd.isna(auc) else f"{auc:.2f}" for auc in record["auc"]],
            "Log loss": [f"{loss:.2f}" for loss in record["log_loss"]],
            "Flag": record["drift"],
        }
    )
    caption = (
        "Each batch, as predicted by the model of the day before it learned from that batch. The "
        "range allows for chance and for the model’s own doubt. A batch is flagged if its number "
        "of events, or its calibration slope, is off at the 1% level."
    )
    name = f"record{suffix}"
    blocks: list[Block] = [
        Figure(name, caption, record_chart(record)),
        ReportTable(name, "The prospective record.", record, shown),
    ]
    return Section(f"The record, batch by batch: {label}", blocks)


def _sites_section(comparison: ArmComparison, name: str, suffix: str) -> Section:
    """What these patients gain from the other sites, and those from them."""
    figures = comparison.figures[name]
    specs = {"log_loss": ".3f", "brier": ".3f", "auc": ".2f"}
    data = pd.DataFrame(
        [(arm, key, e.value, e.low, e.high) for arm in figures for key, e in figures[arm].items()],
        columns=["model", "measure", "value", "low", "high"],
    )
    rows = (
        (
            Message(f"updating.sites.{arm}"),
            *(number(of[k].value, spec) for k, spec in specs.items()),
        )
        for arm, of in figures.items()
    )
    shown = headed(rows, *(Message(f"updating.sites.{key}") for key in ("from", *specs)))
    caption = Message("updating.sites.caption", folds=comparison.folds)
    table = ReportTable(f"comparison{suffix}", caption, data, shown)
    return Section(Message("updating.sites.title"), [table])


def _comparison_section(
    comparison: ArmComparison, summary: UpdateSummary, label: str, suffix: str
) -> Section:
    figures = comparison.figures[summary.outcome]
    data = pd.DataFrame(
        [(arm, key, e.value, e.low, e.high) for arm in figures for key, e in figures[arm].items()],
        columns=["model", "measure", "value", "low", "high"],
    )
    shown = pd.DataFrame({"Weights from": [ARM_NAMES[arm] for arm in figures]})
    shown["Log loss"] = [f"{of['log_loss'].value:.3f}" for of in figures.values()]
    shown["Brier score"] = [f"{of['brier'].value:.3f}" for of in figures.values()]
    shown["AUC (95% interval)"] = [f"{of['auc']:.2f}" for of in figures.values()]
    caption = (
        f"Scored on this batch by {comparison.folds}-fold cross-validation; earlier batches are "
        "always learned from. Lower log loss and Brier score are better. In a small batch the "
        "differences are mostly chance, and pooling folds understates the last two AUCs."
    )
    weights = summary.component_weights
    weighing = (
        "The model averages over how far to trust the prior. Given the patients so far, the "
        f"probabilities are: in full {weights['full']:.0%}, mostly {weights['most']:.0%}, only "
        f"loosely {weights['some']:.0%}, and not at all {weights['none']:.0%}."
    )
    table = ReportTable(f"comparison{suffix}", caption, data, shown)
    return Section(f"Prior alone, patients alone and both: {label}", [table, weighing])


def _details(
    summary: UpdateSummary, comparison: ArmComparison, record: pd.DataFrame
) -> dict[str, Any]:
    def plain(value: float) -> float | None:
        return round(value, 6) if math.isfinite(value) else None

    return {
        "patients": summary.patients,
        "events": summary.events,
        "trust": {name: plain(share) for name, share in summary.component_weights.items()},
        "slope": plain(summary.slope),
        "overruled": summary.overruled,
        "prior_worth": plain(summary.ess),
        "drift": bool(record["drift"].iloc[-1]),
        "comparison": {
            arm: {key: plain(found.value) for key, found in measures.items()}
            for arm, measures in comparison.figures[summary.outcome].items()
        },
        "record": record.astype(object).where(record.notna(), None).to_dict("records"),
    }


def combine_report(combined: Combined) -> tuple[Report, dict[str, Any]]:
    """The report, and its entries for `results.json`."""
    model, overall = combined.model, combined.overall
    study, outcome = model.study, model.target().name
    shared = list(map(study.labels, combined.shared)) or Message("updating.none")
    label, count = study.labels(outcome), len(model.inputs)
    findings = [
        Message("updating.combined.inputs", outcome=label, count=count, shared=shared),
        Message("updating.combined.overall", None, **overall),
        built_from(model),
    ]
    cautions = [*_combination_cautions(combined), *model.cautions]
    sections = [
        _factors_section(model, outcome, odds_ratios(model, outcome)),
        Section("How they were combined", [METHOD]),
    ]
    title = Message("updating.combined.title", subject=study.title or study.labels(outcome))
    entries = {"outcome": outcome, "panel_share": combined.shared, "overall_risk": overall}
    return Report(title, Verdict(findings, cautions), sections, study.credit), {"combine": entries}


def _combination_cautions(combined: Combined) -> Iterator[Message]:
    model, overall = combined.model, combined.overall
    yield Message("updating.combined.unchecked", never_checked=NEVER_CHECKED)
    if abs(logit(overall["experts"]) - logit(overall["literature"])) > FAR_APART:
        yield Message("updating.combined.far_apart")
    for mine, theirs in combined.overlaps:
        yield Message("updating.combined.overlap", panel=mine, published=theirs)
    for name in combined.shared:
        first, second = (said for said in model.history.statements if said.factor == name)
        if first.log_or * second.log_or < 0:
            yield Message("updating.combined.disagree", factor=model.study.labels(name))


def _factors_section(
    model: RiskModel, outcome: str, ratios: pd.DataFrame, suffix: str = ""
) -> Section:
    """`ratios` has a row per contrast and source, and `prior_worth` if there are patients."""
    title = f"What each source says: {model.study.label(outcome)}"
    if ratios.empty:
        return Section(title, ["No input bears on this outcome."])
    keys = list(zip(ratios["factor"], ratios["contrast"], strict=True))
    labels = {key: _label(model, *key) for key in keys}
    numbers = {key: number for number, key in enumerate(labels)}
    placed = ratios.assign(row=[numbers[key] for key in keys])
    shown = pd.DataFrame({"Factor": list(labels.values())})
    for source in (source for source in SOURCE_NAMES if source in set(ratios["source"])):
        own = placed[placed["source"] == source].set_index("row")
        texts = map(ratio_with_interval, own["odds_ratio"], own["low"], own["high"])
        cells = dict(zip(own.index, texts, strict=True))
        shown[SOURCE_NAMES[source]] = [cells.get(row, "–") for row in shown.index]
    caption = "Odds ratios with 95% intervals, the other inputs being the same."
    if "prior_worth" in ratios:
        ess_by_contrast = placed.groupby("row")["prior_worth"].first()
        shown["Prior’s worth, in patients"] = list(map(_patient_count, ess_by_contrast))
        caption += (
            " The prior’s worth is how many more patients it would take to be as sure without "
            "it; it falls as the patients contradict it. With few patients, their own ratios "
            "are held near 1."
        )
    now = placed[placed["source"] == NOW].set_index("row")["odds_ratio"]
    drawn = np.sort(np.abs(np.log(now)).nlargest(MOST_DRAWN).index)
    part = placed[placed["row"].isin(drawn)]
    part = part.assign(row=np.searchsorted(drawn, part["row"]))
    chart = odds_ratios_chart(part, shown["Factor"][drawn].tolist(), SOURCE_NAMES)
    drawing = (
        "Right of the dotted line, a finding goes with a higher risk. Lines are 95% intervals."
    )
    if len(now) > MOST_DRAWN:
        drawing += f" The {MOST_DRAWN} strongest of {len(now)} are drawn."
    name = f"factors{suffix}"
    return Section(title, [Figure(name, drawing, chart), ReportTable(name, caption, ratios, shown)])


def _patient_count(ess: float) -> str:
    """To two figures: it is no more exact than that."""
    if math.isnan(ess):
        return "–"
    return f"over {LARGEST_ESS:,}" if ess > LARGEST_ESS else f"{float(f'{ess:.2g}'):,.0f}"


def _label(model: RiskModel, factor: str, contrast: str) -> str:
    label, unit = model.study.label(factor), model.study.variable(factor).unit
    return label if contrast == PRESENT else f"{label}: {contrast}{f' {unit}' if unit else ''}"
