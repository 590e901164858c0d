"""A timeline's report and `results.json`, with the sections on the risk and on the records."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, astuple
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Text
from bayeside.evidence.timeline.longitudinal_cohort import (
    LongitudinalCohort,
    coverage,
    filling_cautions,
    width_advice,
)
from bayeside.evidence.timeline.report import network, simulation
from bayeside.evidence.timeline.report.figures import landmarks_chart, time_label
from bayeside.evidence.timeline.trajectories import Trajectories
from bayeside.evidence.timeline.validation import LandmarkChecks, LandmarkPerformance
from bayeside.model import RiskModel
from bayeside.model.encoders import Clock
from bayeside.report import Report, Verdict, verdict
from bayeside.report.content import Block, Bullets, Figure, ReportTable, Section
from bayeside.report.follow_up import follow_up_section
from bayeside.report.model import curves_section
from bayeside.report.performance import performance_section
from bayeside.report.provenance import titled

NOTABLE_LOG_ODDS = 0.1


def timeline_report(
    cohort: LongitudinalCohort,
    model: RiskModel,
    checks: LandmarkChecks,
    trajectories: Trajectories | None,
    notes: Sequence[Message],
) -> Report:
    """`notes` are those made while reading."""
    study, clock, outcome, filled = cohort.study, cohort.clock, cohort.outcome, coverage(cohort)
    findings, cautions, sections = [], [], []
    for name, by_time in checks.items():
        landmarks, main, labels = [*by_time.values()], by_time[clock.landmark], study.labels(name)
        label, suffix = study.label(name), "" if name == outcome.name else f"_{name}"
        findings += [*verdict.findings(main.performance, labels), _comparison(main)]
        cautions += verdict.cautions(main.performance)
        cautions += _miscalibration([each for each in landmarks if each is not main], clock, labels)
        sections += [
            _landmarks_section(landmarks, clock, label, suffix),
            performance_section(main.performance, label, suffix),
            *filter(None, [follow_up_section(main.performance, model, suffix)]),
            curves_section(model, name, suffix),
        ]
    findings[1:1] = model.encoder.scope()
    if cohort.stays.end is None:
        cautions.append(Message("timeline.no_end"))
    cautions += filling_cautions(filled)
    if trajectories:
        cautions += simulation.disagreement(trajectories.agreement())
        sections += _trajectory_sections(cohort, trajectories)
    else:
        cautions.append(Message("timeline.too_little_change"))
    sections.append(_records_section(cohort, notes, filled))
    title = titled(study, "report.title.timeline", outcome.name)
    opening = Verdict(findings, list(dict.fromkeys([*cautions, *model.cautions])))
    return Report(title, opening, sections, study.credit)


def timeline_details(
    cohort: LongitudinalCohort, checks: LandmarkChecks, trajectories: Trajectories | None
) -> dict[str, Any]:
    """What `results.json` holds beside each outcome's performance."""
    tables = {n: _landmarks_table(c.values()).to_dict("records") for n, c in checks.items()}
    details: dict[str, Any] = {"landmarks": tables}
    if trajectories:
        learned = network.LearnedGraph(trajectories.arcs, trajectories.dynamics, cohort.study)
        details["simulation"] = trajectories.agreement()
        details["markov_blanket"] = list(learned.graph.markov_blanket(learned.event))
        details["scenarios"] = {n: round(s.risk, 4) for n, s in trajectories.scenarios.items()}
    if trajectories and trajectories.prototypes:
        check = trajectories.prototypes[1]
        auc = (None if np.isnan(value) else round(value, 6) for value in astuple(check.auc))
        figures = dict(zip(("auc", "auc_low", "auc_high"), auc, strict=True))
        details["prototypes"] = asdict(check) | figures
    clock, filled = cohort.clock, coverage(cohort)
    details |= {"slice": clock.width, "horizon": clock.horizon, "landmark": clock.landmark}
    details |= {"unit": clock.unit, "set_aside": dict(cohort.set_aside)}
    details["filled"] = dict(zip(filled["variable"], filled["filled"].round(4), strict=True))
    return details


def _trajectory_sections(cohort: LongitudinalCohort, found: Trajectories) -> Iterator[Section]:
    study, clock, event = cohort.study, cohort.clock, cohort.outcome.name
    learned, label = network.LearnedGraph(found.arcs, found.dynamics, study), study.label(event)
    left_out = [name for name in cohort.evidence[event] if name not in found.dynamics.by_name]
    yield network.network_section(learned, found.resamples, clock.span(clock.width), left_out)
    yield simulation.simulation_section(found, clock, label, ended=cohort.stays.end is not None)
    if found.prototypes:
        yield simulation.prototypes_section(*found.prototypes, clock, study, event)
    if found.scenarios:
        yield simulation.scenarios_section(found.scenarios, clock, label)
    yield network.animation_section(learned, found, clock)
    if found.descriptive_arcs is not None:
        descriptive = network.LearnedGraph(found.descriptive_arcs, found.dynamics, study)
        yield network.descriptive_section(descriptive, found.resamples)


def _landmarks_table(landmarks: Iterable[LandmarkPerformance]) -> pd.DataFrame:
    rows = []
    for found in landmarks:
        own, difference = found.performance.summary(), found.auc_difference.difference
        figures = ("n", "events", "auc", "auc_low", "auc_high", "calibration_slope")
        rows.append(
            {"landmark": found.time, **{key: own[key] for key in figures}}
            | {key: own[key] for key in ("censored", "observed")}
            | {"predicted": own["mean_risk"]}
            | {"regression_auc": found.comparator_auc.value, "lead": difference.value}
            | {"lead_low": difference.low, "lead_high": difference.high}
        )
    return pd.DataFrame(rows).round(6)


def _landmarks_section(
    landmarks: Sequence[LandmarkPerformance], clock: Clock, label: str, suffix: str
) -> Section:
    data = _landmarks_table(landmarks)
    shown = pd.DataFrame(
        {
            "After": str(clock.span(found.time)),
            "Patients (events)": f"{found.performance.n:,} ({found.performance.events:,})",
            "AUC": f"{found.performance['auc']:.3f}",
            "Regression": f"{found.comparator_auc.value:.3f}",
            "Lead": f"{found.auc_difference.difference:+.3f}",
            "Predicted": f"{found.performance.mean_risk:.0%}",
            "Observed": f"{found.performance.observed.value:.0%}",
            "Slope": f"{found.performance['calibration_slope'].value:.2f}",
        }
        for found in landmarks
    )
    blocks: list[Block] = [
        "At set times since admission (landmarks), the patients still at risk were scored from "
        "their records up to then, by a model built without them. Regression is the AUC of ridge "
        "logistic regression on the last values, fitted afresh for each landmark on the same "
        "folds, and lead is this model's gain over it. A slope of 1 is ideal; below it, the risks "
        "are too extreme.",
        ReportTable(
            f"landmarks{suffix}", "Performance by landmark, with 95% intervals.", data, shown
        ),
    ]
    if data["censored"].any():
        blocks.append(Message("timeline.report.censoring"))
    if len(data) > 1:
        chart = landmarks_chart(data, time_label(clock))
        blocks.append(Figure(f"landmarks{suffix}", "AUC through the stay.", chart))
    return Section(f"Through the stay: {label}", blocks)


def _comparison(found: LandmarkPerformance) -> Message:
    difference = found.auc_difference.difference
    how = "better" if difference.low > 0 else "worse" if difference.high < 0 else "unclear"
    own, other = found.performance["auc"].value, found.comparator_auc.value
    return Message(f"timeline.comparison.{how}", auc=own, comparator=other)


def _miscalibration(
    landmarks: Sequence[LandmarkPerformance], clock: Clock, label: Text
) -> list[Message]:
    """The times of the stay at which the average risk was clearly off."""
    cautions = []
    for found in landmarks:
        level = found.performance["calibration_intercept"]
        if (level.low > 0 or level.high < 0) and abs(level.value) > NOTABLE_LOG_ODDS:
            cautions.append(
                Message(
                    "timeline.miscalibrated_at",
                    outcome=label,
                    time=clock.span(found.time),
                    predicted=found.performance.mean_risk,
                    observed=found.performance.observed.value,
                )
            )
    return cautions


def _records_section(
    cohort: LongitudinalCohort, notes: Sequence[Message], filled: pd.DataFrame
) -> Section:
    shown = filled.drop(columns="variable").map("{:.0%}".format)
    shown.columns = pd.Index(
        ["Patients measured", "Slices measured", "Filled forward", "Not yet measured"]
    )
    shown.insert(0, "Variable", filled["variable"].map(cohort.study.label))
    caption = "Where each variable's slices come from. Filling makes a value seem to persist."
    blocks: list[Block] = [Bullets(notes), width_advice(cohort)]
    if len(filled):
        blocks.append(ReportTable("filled", caption, filled, shown))
    if reasons := [(name, str(reason)) for name, reason in cohort.set_aside.items()]:
        aside = pd.DataFrame(reasons, columns=["Column", "Why it was set aside"])
        blocks.append(ReportTable("set_aside", "Not used.", aside))
    return Section("The data", blocks)
