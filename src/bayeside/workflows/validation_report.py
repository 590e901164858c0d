"""What makes a validation's report a paper: its patients, its model, methods and checklist."""

from collections.abc import Sequence
from typing import NamedTuple

from bayeside.core.messages import Message, Words, series
from bayeside.model import RiskModel
from bayeside.model.outcome import Labelled
from bayeside.model.sites import SITE
from bayeside.report import Bullets, Section, evaluation
from bayeside.report.checklist import FOR_AUTHORS, by_outcome
from bayeside.report.content import Block
from bayeside.report.formatting import risk_figure, sentences
from bayeside.report.performance import coverage_table
from bayeside.report.provenance import checks
from bayeside.validation.performance import Performance
from bayeside.workflows.model_report import saved_model_sections


class Design(NamedTuple):
    # Whether the model's private file could pick out any one of its own patients.
    linked: bool
    # The other model and the scores that it was compared with.
    comparators: Sequence[Words]
    subgroups: Sequence[Words]
    # The true share with the event, for cases and controls.
    prevalence: float | None


def study_sections(
    model: RiskModel, patients: Labelled, checked: Sequence[Performance], design: Design
) -> list[Section]:
    names = [found.outcome for found in checked]
    unchanged, whose = Message("workflows.study.unchanged"), _whose(model, checked[0], design)
    cutoffs = {
        found.outcome: Message("workflows.study.cutoff", cutoff=risk_figure(found.cutoff))
        for found in checked
    }
    weighted = groups = compared = by_site = None
    if design.prevalence:
        weighted = Message("cohort.weighted_to", prevalence=design.prevalence)
    if design.subgroups:
        groups = Message("report.tripod.fairness", groups=series(design.subgroups))
    if design.comparators:
        compared = Message("workflows.study.compared", others=series(design.comparators))
    if SITE in patients.prepared and patients.prepared[SITE].nunique() > 1:
        by_site = Message("workflows.study.by_site")
    earlier = list(checks(model, names, model.study.labels))
    paragraphs = [
        *([sentences(Message("workflows.study.earlier"), *earlier)] if earlier else []),
        sentences(unchanged, whose, weighted),
        sentences(by_outcome(model, cutoffs), compared, groups, by_site),
    ]
    facts = {
        "4": Message("workflows.study.objective"),
        "12a-c": Message("report.tripod.not_applicable"),
        "12d": by_site,
        "12f-g": unchanged,
        "13": weighted,
        "14": groups,
        "16": sentences(whose, FOR_AUTHORS),
    }
    data: list[Block] = [Bullets(patients.notes), coverage_table(model, patients.prepared)]
    return [
        *saved_model_sections(model, names),
        evaluation.patients_section(model, patients, checked),
        Section(Message("workflows.the_data"), data, appendix=True),
        evaluation.methods_section(model, checked, paragraphs),
        evaluation.tripod_section(model, patients, checked, facts),
    ]


def _whose(model: RiskModel, found: Performance, design: Design) -> Message:
    """Whether these patients were new to the model, and how that is known."""
    if found.kind != "external":
        return Message(f"workflows.study.whose.{found.kind}")
    if not model.history.fingerprints:
        return Message("workflows.study.whose.unrecorded")
    return Message(f"workflows.study.whose.{'linked' if design.linked else 'unlinked'}")
