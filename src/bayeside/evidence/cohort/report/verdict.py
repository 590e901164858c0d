"""The opening of a cohort report: how good the model is, and what to beware of."""

from collections.abc import Iterator

from bayeside.core.messages import Message, Text, series
from bayeside.evidence.cohort.analysis import Analysis
from bayeside.evidence.cohort.design import SPLITS
from bayeside.evidence.cohort.report.comparison import comparators_by_name, group_label
from bayeside.evidence.cohort.report.wording import Subject, subjects
from bayeside.fitting.screening import lone_auc, presence_auc
from bayeside.reading.outcomes import declaration
from bayeside.reading.sites import NAMES_THE_SITE
from bayeside.report import verdict
from bayeside.report.content import Verdict
from bayeside.report.formatting import share_figure
from bayeside.report.names import input_name
from bayeside.report.opening import drivers, population
from bayeside.validation.subgroups import ill_served

HEAVY_MISSINGNESS = 0.3
# Intervals are said to be too narrow with fewer patients than this for each row.
FEW_PATIENTS = 0.9
TELLING_PRESENCE, TELLING_AUC = 0.8, 0.9
# A comparator wins clearly when it is ahead by this much AUC, and the interval excludes a tie.
CLEAR_GAP = 0.01
UNSTABLE_SHARE = 0.15


def cohort_verdict(analysis: Analysis) -> Verdict:
    findings: list[Message] = []
    said: dict[Message, list[Text]] = {}
    for subject in subjects(analysis):
        found, label = subject.found.performance, subject.study.labels(subject.name)
        findings += verdict.findings(found, label, explained=not findings)
        for part in (_possible_leaks, _better_comparators, _too_few_patients, _ill_served):
            for caution in part(subject):
                said.setdefault(caution, []).append(label)
        for caution in verdict.cautions(found):
            said.setdefault(caution, []).append(label)
    cautions = [
        caution
        if len(labels) == len(analysis.outcomes)
        else Message("cohort.verdict.only_for", outcomes=series(labels), caution=caution)
        for caution, labels in sorted(said.items(), key=lambda pair: len(pair[1]))
    ]
    study, outcomes = analysis.enrolment.study, subjects(analysis)
    return Verdict(
        findings,
        [*cautions, *_about_the_data(analysis)],
        scope=[
            population(study),
            *(_basis(s) for s in outcomes if s.name in analysis.model.outcomes),
        ],
        drivers=[*drivers(analysis.model), Message("cohort.verdict.known_in_time")],
        comparison=[line for subject in outcomes for line in _against_scores(subject)],
    )


def event_in_words(subject: Subject) -> Message:
    study = subject.study
    column = subject.target.outcome
    if column in study.derived:
        parts = series(map(study.labels, sorted(study.ingredients(column))))
        return Message("cohort.verdict.event_derived", parts=parts)
    declared = declaration(study, column)
    followed = declared.censored if subject.target.horizon else ()
    events, others = (
        [Message("cohort.verdict.value", value=value) for value in values]
        for values in (declared.event, declared.no_event + declared.competing + followed)
    )
    value = events if declared.event else [Message("cohort.verdict.yes")]
    rest = Message("cohort.verdict.against", values=series(others)) if others else None
    ends = [horizon.when for horizon in subject.analysis.model.horizons(column).values()]
    when = Message("cohort.verdict.within", when=series(ends)) if ends else None
    return Message("cohort.verdict.event", value=value, column=column, rest=rest, when=when)


def _basis(subject: Subject) -> Message:
    evidence, labels, listed, more = subject.target.evidence, subject.study.labels, None, None
    if 0 < len(evidence) <= 8:
        listed = Message("cohort.verdict.listed", inputs=series(map(labels, evidence), 8))
    if not (parents := subject.analysis.model.network[subject.name].parents):
        more = Message("cohort.verdict.no_parents")
    elif set(parents) < set(evidence) and subject.analysis.enrolment.recipe.method == "tables":
        more = Message("cohort.verdict.parents", parents=series(map(labels, parents)))
    event, count = event_in_words(subject), len(evidence)
    return Message("cohort.verdict.inputs", event=event, count=count, listed=listed, more=more)


def _against_scores(subject: Subject) -> Iterator[Message]:
    for name, found in subject.found.scores.items():
        if found:
            lead, score = found.auc_difference, input_name(subject.study, name)
            result = "better" if lead.low > 0 else "worse" if lead.high < 0 else "alike"
            aucs = {"own": found.model_auc.value, "auc": found.auc.value}
            said = Message(f"cohort.verdict.score.{result}", None, score=score, **aucs)
            alone = len(subject.analysis.outcomes) == 1
            yield (
                said
                if alone
                else Message("cohort.verdict.only_for", outcomes=subject.label, caution=said)
            )


def _possible_leaks(subject: Subject) -> Iterator[Message]:
    enrolment = subject.analysis.enrolment
    outcome, evidence = enrolment.outcomes[subject.name], subject.target.evidence
    columns = [(subject.study.labels(name), enrolment.frame[name]) for name in evidence]
    if strong := [
        Message("cohort.verdict.with_auc", name=label, auc=value)
        for label, column in columns
        if (value := lone_auc(column, outcome)) >= TELLING_AUC
    ]:
        yield Message("cohort.verdict.strong_input", inputs=series(strong, 3))
    if telling := [label for label, c in columns if presence_auc(c, outcome) >= TELLING_PRESENCE]:
        yield Message("cohort.verdict.telling_presence", inputs=series(telling))


def _better_comparators(subject: Subject) -> Iterator[Message]:
    if winners := [
        Message("cohort.verdict.winner", name=name, auc=c.auc.value, own=c.model_auc.value)
        for name, c in comparators_by_name(subject).items()
        if c.auc_difference.high < 0 and c.auc_difference.value <= -CLEAR_GAP and c.auc.low > 0.5
    ]:
        yield Message("cohort.verdict.beaten", winners=series(winners))


def _too_few_patients(subject: Subject) -> Iterator[Message]:
    n, needed = subject.found.performance.n, subject.found.sample_size.needed
    if n < needed:
        yield Message("cohort.verdict.small", needed=needed, n=n)
    refits = subject.analysis.refits
    if refits and (found := refits.outcomes[subject.name]).reclassified >= UNSTABLE_SHARE:
        crossing = share_figure(found.reclassified)
        yield Message("cohort.verdict.unstable", points=100 * found.risk_change, share=crossing)


def _ill_served(subject: Subject) -> Iterator[Message]:
    overall = subject.found.performance["calibration_intercept"]
    if off := [
        Message(
            "cohort.verdict.subgroup",
            group=group_label(row.variable, row.group, subject.study),
            predicted=share_figure(row.mean_risk),
            observed=share_figure(row.observed),
        )
        for row in ill_served(subject.found.subgroups, overall).itertuples()
    ]:
        yield Message("cohort.verdict.ill_served", groups=series(off, 3))


def _about_the_data(analysis: Analysis) -> Iterator[Message]:
    enrolment, label = analysis.enrolment, analysis.enrolment.study.labels
    missing = enrolment.gaps[list(analysis.model.inputs)].mean().sort_values(ascending=False)
    if heavy := [
        Message("cohort.verdict.with_share", name=label(name), share=share_figure(part))
        for name, part in missing[missing > HEAVY_MISSINGNESS].items()
        if not enrolment.study.variable(name).missing_is_informative
    ]:
        yield Message("cohort.verdict.often_missing", inputs=series(heavy))
    rows, patients = len(enrolment.group), len(set(enrolment.group.tolist()))
    if patients < FEW_PATIENTS * rows:
        yield Message("cohort.verdict.repeats", rows=rows, patients=patients)
    if (lost := enrolment.flow.without_outcome) > 0.05 * enrolment.flow.read:
        yield Message("cohort.verdict.no_outcome", count=lost)
    # What the user gave another part to play needs no warning.
    asked = NAMES_THE_SITE, SPLITS, Message("cohort.aside.score")
    unused = (n for n, why in enrolment.set_aside.items() if why not in asked)
    if aside := [n for n in unused if enrolment.study.variable(n).role is None]:
        yield Message("cohort.verdict.unused", columns=series(map(label, aside)))
