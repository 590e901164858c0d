"""The report of an update."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from bayeside.core.messages import counted
from bayeside.model import RiskModel
from bayeside.report.content import Block, Bullets, Figure, Report, ReportTable, Section, Verdict
from bayeside.report.model import curves_section
from bayeside.report.performance import coverage_table, performance_section
from bayeside.report.provenance import built_from
from bayeside.study import in_language
from bayeside.updating.comparing import ArmComparison
from bayeside.updating.contrasts import Standing
from bayeside.updating.converting import is_naive
from bayeside.updating.figures import record_chart
from bayeside.updating.report.factors import factors_section, patient_count
from bayeside.updating.scoring import as_known, drift
from bayeside.updating.step import Update

ARMS = {"prior": "Prior alone", "patients": "Patients alone", "both": "Both"}
SETTLED_EVENTS = 100


def update_report(
    step: Update, standings: Sequence[Standing], comparison: ArmComparison, notes: Sequence[str]
) -> tuple[Report, dict[str, Any]]:
    """The report, and its entries for `results.json`."""
    model, study = step.after, step.after.study
    findings: list[str] = []
    cautions: list[str] = []
    sections: list[Section] = []
    details: dict[str, Any] = {}
    for standing in standings:
        name = standing.outcome
        label, suffix = study.label(name), f"_{name}" if details else ""
        record = _record(model, name)
        findings += _findings(step, standing, label)
        cautions += _cautions(standing, record, f"{label}: " * (len(standings) > 1))
        scored = performance_section(step.performance[name], label, suffix)
        sections += [
            factors_section(model, name, standing.factors, suffix),
            _comparison_section(comparison, standing, label, suffix),
            _record_section(record, label, suffix),
            replace(
                scored, title=f"How the model did on this batch, before learning from it: {label}"
            ),
            curves_section(model, name, suffix),
        ]
        details[name] = _details(standing, comparison, record)
    entered = [name for name in model.inputs if name not in step.before.inputs]
    if entered:
        findings.append(f"New predictors: {', '.join(map(study.label, entered))}.")
    cautions += [*_changes(step), *map(in_language, model.cautions)]
    blocks: list[Block] = [Bullets(notes), coverage_table(model, step.intake.frame)]
    if step.set_aside:
        aside = pd.DataFrame(list(step.set_aside.items()), columns=["Column", "Why not"])
        blocks.append(ReportTable("set_aside", "Columns that did not enter the model.", aside))
    sections.append(Section("The data", blocks))
    subject = in_language(study.title) or study.label(standings[0].outcome)
    verdict = Verdict([*findings, built_from(model)], list(dict.fromkeys(cautions)))
    summary = {"outcomes": details, "new_predictors": entered, "set_aside": dict(step.set_aside)}
    return Report(f"Update: {subject}", verdict, sections, study.credit), {"update": summary}


def _findings(step: Update, standing: Standing, label: str) -> Iterator[str]:
    found = step.performance[standing.outcome]
    yield (
        f"{label}: the model has learned from {counted(found.n, 'new patient')}, of whom "
        f"{found.events:,} had the event."
    )
    auc = found["auc"]
    ranking = "no AUC could be worked out" if math.isnan(auc.value) else f"its AUC was {auc:.2f}"
    yield (
        f"Before learning from them, it predicted that {found.mean_risk:.0%} would have the event "
        f"and {found.events / found.n:.0%} did; {ranking}. These figures are for the model as it "
        "was. The next batch will check the new one."
    )
    if standing.overruled:
        yield "The patients have overruled the prior: the model now rests mainly on them."
    else:
        effects = ""
        if standing.slope > 0:
            effects = f" Its effects now stand at {standing.slope:.0%} of their first size."
        worth = f"about {patient_count(standing.worth)}" if standing.worth > 2 else "at most 2"
        yield (
            f"The prior is worth {worth} patients, beside the {standing.patients:,} added so "
            f"far.{effects}"
        )


def _cautions(standing: Standing, record: pd.DataFrame, prefix: str) -> Iterator[str]:
    if signs := record["drift"].iloc[-1]:
        if len(record) == 1:
            yield (
                f"{prefix}The old model did not suit these patients ({signs}). Check that their "
                "findings and outcome are coded as it expects; if they are, stop using it."
            )
        else:
            yield (
                f"{prefix}Drift: this batch departs from the model by more than chance ({signs}). "
                "Look for a change in patients, treatment or recording. Old and new patients "
                "count alike, so the model follows a lasting change only slowly."
            )
    if (fewer := min(standing.events, standing.patients - standing.events)) < SETTLED_EVENTS:
        which = "had" if fewer == standing.events else "did not have"
        yield (
            f"{prefix}So far {counted(fewer, 'added patient')} {which} the event. Figures on "
            f"performance are rough until there are about {SETTLED_EVENTS}."
        )


def _changes(step: Update) -> Iterator[str]:
    """What else about the model, or the batch, a user would not expect."""
    before, frame = step.before, step.intake.frame
    if absent := [n for n in before.inputs if n not in frame or not frame[n].count()]:
        names = ", ".join(map(before.study.label, absent[:12])) + "…" * (len(absent) > 12)
        yield f"Recorded for nobody in this batch, so it says nothing of them directly: {names}."
    for name, levels in ((name, step.prior.inputs[name].levels) for name in before.inputs):
        if new := levels[len(before.inputs[name].levels) :]:
            yield (
                f"{before.study.label(name)} has a new level: {', '.join(new)}. If that is a "
                "misspelling, correct the file and update the old model again."
            )
    for name in (target.name for target in before.targets):
        if name in before.network.tables and not is_naive(before, name):
            legible = as_known(before, frame)
            gap = abs(before.risks(legible, name) - step.prior.risks(legible, name)).mean()
            yield (
                f"The tables for {before.study.label(name)} became an additive model, so that "
                f"patients can move it. That alone changed these patients’ risks by "
                f"{100 * gap:.1f} percentage points on average."
            )
    yield from before.encoder.update_cautions


def _record(model: RiskModel, outcome: str) -> pd.DataFrame:
    batches = [batch for batch in model.history.batches if batch.outcome == outcome]
    rows = [
        {"batch": number, **asdict(batch), "drift": "; ".join(drift(batch))}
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


def _comparison_section(
    comparison: ArmComparison, standing: Standing, label: str, suffix: str
) -> Section:
    figures = comparison.figures[standing.outcome]
    data = pd.DataFrame(
        [(arm, key, e.value, e.low, e.high) for arm in figures for key, e in figures[arm].items()],
        columns=["model", "measure", "value", "low", "high"],
    )
    shown = pd.DataFrame(
        [
            (
                ARMS[arm],
                f"{of['log_loss'].value:.3f}",
                f"{of['brier'].value:.3f}",
                f"{of['auc']:.2f}",
            )
            for arm, of in figures.items()
        ],
        columns=["Weights from", "Log loss", "Brier score", "AUC (95% interval)"],
    )
    caption = (
        f"Scored on this batch by {comparison.folds}-fold cross-validation; earlier batches are "
        "always learned from. Lower log loss and Brier score are better. In a small batch the "
        "differences are mostly chance, and pooling folds understates the last two AUCs."
    )
    trust = standing.trust
    weighing = (
        "The model averages over how far to trust the prior. Given the patients so far, the "
        f"probabilities are: in full {trust['full']:.0%}, mostly {trust['most']:.0%}, only "
        f"loosely {trust['some']:.0%}, and not at all {trust['none']:.0%}."
    )
    table = ReportTable(f"comparison{suffix}", caption, data, shown)
    return Section(f"Prior alone, patients alone and both: {label}", [table, weighing])


def _details(standing: Standing, comparison: ArmComparison, record: pd.DataFrame) -> dict[str, Any]:
    def plain(value: float) -> float | None:
        return round(value, 6) if math.isfinite(value) else None

    return {
        "patients": standing.patients,
        "events": standing.events,
        "trust": {name: plain(share) for name, share in standing.trust.items()},
        "slope": plain(standing.slope),
        "overruled": standing.overruled,
        "prior_worth": plain(standing.worth),
        "drift": bool(record["drift"].iloc[-1]),
        "comparison": {
            arm: {key: plain(found.value) for key, found in measures.items()}
            for arm, measures in comparison.figures[standing.outcome].items()
        },
        "record": record.astype(object).where(record.notna(), None).to_dict("records"),
    }
