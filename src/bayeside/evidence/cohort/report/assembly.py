"""The sections of a cohort report: what a clinician needs, and then the appendix."""

from collections.abc import Callable

from bayeside.evidence.cohort.analysis import Analysis
from bayeside.evidence.cohort.report import (
    comparison,
    methods,
    network,
    patients,
    rules,
    shorter,
    stability,
)
from bayeside.evidence.cohort.report.verdict import cohort_verdict
from bayeside.evidence.cohort.report.wording import Subject, subjects
from bayeside.report.content import Report, Section
from bayeside.report.follow_up import follow_up_section
from bayeside.report.model import model_sections
from bayeside.report.performance import performance_section
from bayeside.report.provenance import titled


def cohort_report(analysis: Analysis) -> Report:
    outcomes, study = subjects(analysis), analysis.enrolment.study

    def each(*parts: Callable[[Subject], Section | None]) -> list[Section | None]:
        return [part(subject) for part in parts for subject in outcomes]

    sections = [
        *(part for s in outcomes for part in model_sections(analysis.model, s.name, s.suffix)),
        *each(_performance, _follow_up),
        *each(comparison.comparators_section, shorter.shorter_section),
        *each(comparison.subgroups_section),
        patients.patients_section(analysis),
        patients.preparation_section(analysis),
        *each(stability.variability_section, stability.stability_section, stability.stress_section),
        network.drawing_section(analysis),
        rules.rules_section(analysis),
        methods.methods_section(analysis),
        methods.tripod_section(analysis),
    ]
    title = titled(study, "report.title.cohort", outcomes[0].name)
    return Report(title, cohort_verdict(analysis), [s for s in sections if s], study.credit)


def _follow_up(subject: Subject) -> Section | None:
    return follow_up_section(subject.found.performance, subject.analysis.model, subject.suffix)


def _performance(subject: Subject) -> Section:
    return performance_section(subject.found.performance, subject.label, subject.suffix)
