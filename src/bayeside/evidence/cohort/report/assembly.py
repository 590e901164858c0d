"""The sections of a cohort report: what a clinician needs, and then the appendix."""

from collections.abc import Callable, Sequence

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
from bayeside.evidence.cohort.report.proportionality import proportionality_section
from bayeside.evidence.cohort.report.transport import with_transport
from bayeside.evidence.cohort.report.verdict import cohort_verdict
from bayeside.evidence.cohort.report.wording import Subject, subjects
from bayeside.evidence.cohort.transport import Transport
from bayeside.report.content import Report, Section
from bayeside.report.follow_up import follow_up_section
from bayeside.report.model import model_sections
from bayeside.report.performance import performance_section
from bayeside.report.provenance import titled
from bayeside.report.whole_model import whole_model_section


def cohort_report(analysis: Analysis, carried: Transport) -> Report:
    outcomes, study = subjects(analysis), analysis.enrolment.study

    # An outcome's horizons share their effects, so what is said of those is said once.
    firsts = [subject for subject in outcomes if subject.name in analysis.model.outcomes]

    def each(
        *parts: Callable[[Subject], Section | None], of: Sequence[Subject] = outcomes
    ) -> list[Section | None]:
        return [part(subject) for part in parts for subject in of]

    sections = [
        *(part for s in firsts for part in model_sections(analysis.model, s.name, s.suffix)),
        *(
            whole_model_section(analysis.model, s.name, s.suffix)
            for s in outcomes
            if s not in firsts
        ),
        *each(_performance, _follow_up),
        *each(proportionality_section),
        *each(comparison.comparators_section),
        *each(shorter.shorter_section, of=firsts),
        *each(comparison.subgroups_section),
        patients.patients_section(analysis),
        patients.preparation_section(analysis),
        *each(
            stability.variability_section,
            stability.stability_section,
            stability.stress_section,
            of=firsts,
        ),
        network.drawing_section(analysis),
        rules.rules_section(analysis),
        methods.methods_section(analysis, carried),
        methods.tripod_section(analysis, carried),
    ]
    title = titled(study, "report.title.cohort", outcomes[0].name)
    report = Report(title, cohort_verdict(analysis), [s for s in sections if s], study.credit)
    return with_transport(report, analysis, carried)


def _follow_up(subject: Subject) -> Section | None:
    return follow_up_section(subject.found.performance, subject.analysis.model, subject.suffix)


def _performance(subject: Subject) -> Section:
    return performance_section(subject.found.performance, subject.label, subject.suffix)
