"""The sections of a cohort report: the model, how it fared, and then the detail."""

from collections.abc import Callable
from dataclasses import replace

from bayeside.evidence.cohort.analysis import Analysis
from bayeside.evidence.cohort.report import comparison, methods, network, patients, rules, stability
from bayeside.evidence.cohort.report.methods import tripod_section
from bayeside.evidence.cohort.report.verdict import cohort_verdict
from bayeside.evidence.cohort.report.wording import Subject, subjects
from bayeside.report.content import Report, Section
from bayeside.report.model import curves_section
from bayeside.report.performance import performance_section
from bayeside.report.provenance import titled


def cohort_report(analysis: Analysis) -> Report:
    outcomes, study = subjects(analysis), analysis.enrolment.study

    def each(*parts: Callable[[Subject], Section | None]) -> list[Section | None]:
        return [part(subject) for part in parts for subject in outcomes]

    sections = [
        network.drawing_section(analysis),
        *each(_drivers, _performance),
        *each(
            comparison.shorter_section, comparison.comparators_section, comparison.subgroups_section
        ),
        patients.patients_section(analysis),
        *each(stability.stability_section, stability.stress_section),
        network.arcs_section(analysis),
        rules.rules_section(analysis),
        methods.methods_section(analysis),
        tripod_section(analysis),
    ]
    title = titled(study, "report.title.cohort", outcomes[0].name)
    return Report(title, cohort_verdict(analysis), [s for s in sections if s], study.credit)


def _performance(subject: Subject) -> Section:
    return performance_section(subject.found.performance, subject.label, subject.suffix)


def _drivers(subject: Subject) -> Section:
    section = curves_section(subject.analysis.model, subject.name, subject.suffix)
    return replace(section, blocks=[*section.blocks, *network.information_blocks(subject)])
