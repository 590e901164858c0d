"""What makes an update's report a paper: its patients, its methods and its checklist."""

from bayeside.core.messages import Message, series
from bayeside.model.outcome import Labelled
from bayeside.report import evaluation
from bayeside.report.content import Section
from bayeside.report.formatting import sentences
from bayeside.updating.comparing import is_pooled
from bayeside.updating.step import Update


def paper_sections(step: Update, patients: Labelled, news: Message) -> list[Section]:
    """`news` is how the update fared, and what it changed."""
    before, after, checked = step.before, step.after, list(step.performance.values())
    entered = [after.study.labels(name) for name in after.inputs if name not in before.inputs]
    scoring = Message("updating.paper.scoring")
    weighted = (
        Message("cohort.weighted_to", prevalence=step.prevalence) if step.prevalence else None
    )
    by_site = Message("cohort.design.sites") if after.sites else None
    learning = sentences(
        Message("updating.paper.pooled" if is_pooled(after) else "updating.paper.learning"),
        Message("updating.paper.joined", names=series(entered, 30)) if entered else None,
    )
    comparing = Message("updating.versus.how")
    design = [sentences(scoring, weighted), sentences(learning, by_site), comparing]
    facts = {
        "4": Message("updating.paper.objective"),
        "12a-c": learning,
        "12d": by_site,
        "12f-g": sentences(scoring, comparing),
        "13": weighted,
        "15": Message("report.tripod.output"),
        "24": news,
    }
    return [
        evaluation.patients_section(after, patients, checked),
        evaluation.methods_section(before, checked, design),
        evaluation.tripod_section(after, patients, checked, facts),
    ]
