"""The sections of a timeline's report: what a clinician needs, and then the appendix."""

from dataclasses import asdict, astuple
from typing import Any

import numpy as np

from bayeside.core.messages import Message
from bayeside.evidence.timeline.analysis import Analysis
from bayeside.evidence.timeline.report import courses, landmarks, methods, network, patients
from bayeside.evidence.timeline.report.animation import animation_section
from bayeside.evidence.timeline.report.scenarios import scenarios_section
from bayeside.evidence.timeline.report.simulation import disagreement, simulation_section
from bayeside.evidence.timeline.slicing import filling_cautions
from bayeside.report import Report, Verdict, verdict
from bayeside.report.checklist import by_outcome
from bayeside.report.content import Section
from bayeside.report.follow_up import follow_up_section
from bayeside.report.model import model_sections
from bayeside.report.performance import performance_section
from bayeside.report.provenance import titled

NETWORK_SECTIONS = (
    scenarios_section,
    network.network_section,
    simulation_section,
    animation_section,
    network.descriptive_section,
)


def timeline_report(analysis: Analysis) -> Report:
    study, model, found = analysis.study, analysis.model, analysis.trajectories
    sections: list[Section | None] = []
    for name in analysis.checks:
        sections += model_sections(model, name, analysis.suffix(name))
    sections += [*courses.courses_sections(analysis), courses.invented_section(analysis)]
    for name, performance in analysis.performance.items():
        sections += [
            performance_section(performance, study.labels(name), analysis.suffix(name)),
            follow_up_section(performance, model, analysis.suffix(name)),
            landmarks.landmarks_section(analysis, name),
        ]
    sections += [part(analysis, found) for part in NETWORK_SECTIONS if found]
    sections += [
        patients.patients_section(analysis),
        patients.preparation_section(analysis),
        methods.methods_section(analysis),
        methods.tripod_section(analysis),
    ]
    title = titled(study, "report.title.timeline", analysis.event)
    return Report(title, _verdict(analysis), [s for s in sections if s], study.credit)


def _verdict(analysis: Analysis) -> Verdict:
    findings, cautions, compared, found = [], [], {}, analysis.trajectories
    for name, performance in analysis.performance.items():
        label = analysis.study.labels(name)
        findings += verdict.findings(performance, label, explained=name == analysis.event)
        cautions += [*verdict.cautions(performance), *landmarks.miscalibrated_times(analysis, name)]
        compared[name] = landmarks.comparison(analysis.checks[name][analysis.clock.landmark])
    findings[1:1] = analysis.encoder.scope()
    if analysis.cohort.stays.end is None:
        cautions.append(Message("timeline.no_end"))
    cautions += filling_cautions(analysis.filled)
    if not found:
        cautions.append(Message("timeline.too_little_change"))
    elif found.scenarios:
        cautions += disagreement(found.agreement())
    cautions = list(dict.fromkeys([*cautions, *analysis.model.cautions]))
    return Verdict(findings, cautions, comparison=[by_outcome(analysis.model, compared)])


def timeline_details(analysis: Analysis) -> dict[str, Any]:
    """What `results.json` holds beside each outcome's performance."""
    clock, filled, found = analysis.clock, analysis.filled, analysis.trajectories
    tables = {name: landmarks.landmarks_table(by.values()) for name, by in analysis.checks.items()}
    details: dict[str, Any] = {"landmarks": {n: t.to_dict("records") for n, t in tables.items()}}
    if found:
        learned = network.LearnedGraph(found.arcs, found.dynamics, analysis.study)
        blankets, gaps = learned.blankets(analysis.checks), found.gaps
        details["simulation"] = found.agreement()
        details["courses_followed"] = dict(zip(gaps["variable"], gaps["followed"], strict=True))
        details |= {"markov_blanket": blankets[analysis.event], "markov_blankets": blankets}
        details["scenarios"] = {n: round(s.risk, 4) for n, s in found.scenarios.items()}
    if found and found.prototypes:
        check = found.prototypes[1]
        auc = (None if np.isnan(value) else round(value, 6) for value in astuple(check.auc))
        figures = dict(zip(("auc", "auc_low", "auc_high"), auc, strict=True))
        details["prototypes"] = asdict(check) | figures
    details |= {"slice": clock.width, "horizon": clock.horizon, "landmark": clock.landmark}
    details |= {"unit": clock.unit, "set_aside": dict(analysis.cohort.set_aside)}
    details["filled"] = dict(zip(filled["variable"], filled["filled"].round(4), strict=True))
    return details
