"""The opening of a cohort report: how good the model is, and what to beware of."""

from collections.abc import Iterator

from bayeside.core.messages import counted, series
from bayeside.evidence.cohort.analysis import Analysis
from bayeside.evidence.cohort.report.comparison import contenders, group_label
from bayeside.evidence.cohort.report.wording import Subject, points, share, subjects
from bayeside.fitting.screening import lone_auc, presence_auc
from bayeside.report import verdict
from bayeside.report.content import Verdict
from bayeside.study import YES

HEAVY_MISSINGNESS = 0.3
TELLING_PRESENCE, TELLING_AUC = 0.8, 0.9
# A rival wins clearly when it is ahead by this much AUC, and the interval excludes a tie.
CLEAR_LEAD = 0.01
UNSTABLE_SHARE = 0.15
# A subgroup is named when its risks are off by this much in log-odds, well beyond chance.
LARGE_SHIFT, SURE_SHIFT = 0.3, 1.5


def cohort_verdict(analysis: Analysis) -> Verdict:
    findings: list[str] = []
    said: dict[str, list[str]] = {}
    for subject in subjects(analysis):
        found = subject.found.performance
        findings += [
            *verdict.findings(found, subject.label, explained=not findings),
            _basis(subject),
        ]
        for text in (*_cautions(subject), *verdict.cautions(found)):
            said.setdefault(text, []).append(subject.label)
    cautions = [
        text if len(labels) == len(analysis.outcomes) else f"{series(labels)}: {text}"
        for text, labels in sorted(said.items(), key=lambda pair: len(pair[1]))
    ]
    return Verdict(findings, [*cautions, *_about_the_data(analysis)])


def event_in_words(subject: Subject) -> str:
    target = subject.target
    if subject.name in subject.study.derived:
        parts = series(map(subject.study.label, sorted(subject.study.ingredients(subject.name))))
        return f"The event is as the study file derives it from {parts}."
    value = "yes (1)" if target.event == YES else f"“{target.event}”"
    rest = f", as against {series(f'“{other}”' for other in target.others)}" * bool(target.others)
    return f"The event is {value} in the column “{subject.name}”{rest}."


def _basis(subject: Subject) -> str:
    evidence = subject.target.evidence
    listed = f": {series(map(subject.study.label, evidence), 8)}" * (0 < len(evidence) <= 8)
    said = f"{event_in_words(subject)} The model has {counted(len(evidence), 'input')}{listed}."
    parents = subject.analysis.model.network[subject.name].parents
    if not parents:
        return f"{said} None was found to bear on this outcome directly."
    if set(parents) < set(evidence) and subject.analysis.enrolment.recipe.method == "tables":
        direct = series(map(subject.study.label, parents))
        return f"{said} The risk rests on {direct}; the rest only stand in for a missing value."
    return said


def _cautions(subject: Subject) -> Iterator[str]:
    for part in (_possible_leaks, _better_rivals, _too_few_patients, _ill_served):
        yield from part(subject)


def _possible_leaks(subject: Subject) -> Iterator[str]:
    enrolment = subject.analysis.enrolment
    outcome, evidence = enrolment.outcomes[subject.name], subject.target.evidence
    columns = {subject.study.label(name): enrolment.frame[name] for name in evidence}
    check = "Check that this is known when the prediction is made."
    if strong := [
        f"{label} (AUC {value:.2f})"
        for label, column in columns.items()
        if (value := lone_auc(column, outcome)) >= TELLING_AUC
    ]:
        yield f"One input alone largely tells the outcome: {series(strong, 3)}. {check}"
    if telling := [n for n, c in columns.items() if presence_auc(c, outcome) >= TELLING_PRESENCE]:
        yield f"Merely having a value for {series(telling)} largely tells the outcome. {check}"


def _better_rivals(subject: Subject) -> Iterator[str]:
    if winners := [
        f"{name} (AUC {c.auc.value:.2f} against {c.model_auc.value:.2f})"
        for name, c in contenders(subject).items()
        if c.auc_difference.high < 0 and c.auc_difference.value <= -CLEAR_LEAD and c.auc.low > 0.5
    ]:
        yield f"On the same patients, the model is clearly beaten by: {series(winners)}."


def _too_few_patients(subject: Subject) -> Iterator[str]:
    n, needed = subject.found.performance.n, subject.found.sample_size.needed
    if n < needed:
        yield (
            f"The cohort is small: Riley's criteria ask for {needed:,} patients, and there are "
            f"{n:,}. Other patients could give a different model."
        )
    if refits := subject.analysis.refits:
        stability = refits.outcomes[subject.name]
        if stability.reclassified >= UNSTABLE_SHARE:
            yield (
                f"Rebuilt on a resample, the model moves a patient's risk by "
                f"{points(stability.risk_change)} points on average, and puts "
                f"{share(stability.reclassified)} of patients on the other side of the cut-off."
            )


def _ill_served(subject: Subject) -> Iterator[str]:
    groups, study = subject.found.subgroups, subject.study
    shift = groups["calibration_intercept"]
    reach = groups["calibration_intercept_high"] - shift
    off = [
        f"{group_label(row.variable, row.group, study)} ({share(row.mean_risk)} predicted, "
        f"{share(row.events / row.n)} observed)"
        for row in groups[
            (shift.abs() > LARGE_SHIFT) & (shift.abs() > SURE_SHIFT * reach)
        ].itertuples()
    ]
    if off:
        yield f"The risks are the wrong size for some patients: {series(off, 3)}."


def _about_the_data(analysis: Analysis) -> Iterator[str]:
    enrolment, label = analysis.enrolment, analysis.enrolment.study.label
    missing = enrolment.gaps[list(analysis.model.inputs)].mean().sort_values(ascending=False)
    if len(heavy := missing[missing > HEAVY_MISSINGNESS]):
        yield (
            f"Often missing: {series(f'{label(n)} ({share(part)})' for n, part in heavy.items())}. "
            "The model takes a gap as saying nothing in itself, which may not hold where only the "
            "sickest are tested."
        )
    if (lost := enrolment.flow.without_outcome) > 0.05 * enrolment.flow.read:
        yield f"{counted(lost, 'patient')} had no outcome and were left out; they may differ."
    if aside := [n for n in enrolment.set_aside if enrolment.study.variable(n).role is None]:
        yield f"Not used to predict: {series(map(label, aside))}. “The patients” says why."
