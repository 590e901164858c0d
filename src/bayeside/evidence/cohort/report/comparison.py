"""The model beside its comparators, and within subgroups."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from bayeside.core.messages import Message, Words, worded
from bayeside.evidence.cohort.analysis import COMPLETENESS
from bayeside.evidence.cohort.figures import auc_chart
from bayeside.evidence.cohort.report.wording import Subject
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import headed, number, p_value, sentences
from bayeside.report.names import finding_name, input_name
from bayeside.report.subgroups import subgroups_table
from bayeside.study import Study
from bayeside.validation.comparison import Comparison

MOST_GROUPS_DRAWN = 30


def comparators_by_name(subject: Subject) -> dict[Message, Comparison]:
    """Each score that could be compared, and each other method, by its name in the report."""
    scores = {
        Message("cohort.rivals.score", score=subject.study.labels(name)): found
        for name, found in subject.found.scores.items()
        if found
    }
    methods = subject.found.comparators.items()
    return scores | {Message(f"cohort.method.{kind}"): found for kind, found in methods}


def comparators_section(subject: Subject) -> Section:
    """A clinician needs it only where her own scores are among the rivals."""
    comparators, own = comparators_by_name(subject), subject.found.performance
    blocks: list[Block] = [Message("cohort.rivals.how")]
    kept, offered = len(subject.analysis.model.inputs), subject.analysis.enrolment.recipe.inputs
    if kept < len(offered) and len(subject.found.comparators) > 1:
        blocks.append(Message("cohort.rivals.held", count=kept, offered=len(offered)))
    if any(found.n < own.n for found in comparators.values()):
        blocks.append(Message("cohort.rivals.fewer_patients"))
    else:
        rows = {Message("cohort.this_model"): own["auc"]}
        rows |= {name: found.auc for name, found in comparators.items()}
        chart = auc_chart([(name, e.value, e.low, e.high) for name, e in rows.items()])
        blocks.append(Figure(f"comparators{subject.suffix}", Message("cohort.rivals.aucs"), chart))
    blocks += [_comparators_table(subject, comparators), *_about_scores(subject)]
    title, theirs = subject.title("cohort.rivals"), bool(subject.found.scores)
    return Section(title, blocks, appendix=not theirs, role="supplement" if not theirs else None)


def _comparators_table(subject: Subject, comparators: Mapping[Message, Comparison]) -> ReportTable:
    shown = headed(
        (
            (
                *(name, c.n, number(c.auc, ".3f"), number(c.model_auc.value, ".3f")),
                *(number(c.auc_difference, ".3f"), p_value(c.p)),
                None
                if math.isnan(c.brier)
                else Message("cohort.rivals.briers", theirs=c.brier, ours=c.model_brier),
            )
            for name, c in comparators.items()
        ),
        *("cohort.heading.rival", "report.heading.patients", "cohort.heading.its_auc"),
        *("cohort.heading.model_auc", "cohort.heading.lead", "report.heading.p"),
        "report.measure.brier",
    )
    fewer = any(found.repeats < subject.found.performance.repeats for found in comparators.values())
    caption = sentences(
        Message("cohort.rivals.table"), Message("cohort.rivals.fewer_repeats") if fewer else None
    )
    data = flat({worded(name): found for name, found in comparators.items()}, "comparator")
    return ReportTable(f"comparators{subject.suffix}", caption, data, shown)


def _about_scores(subject: Subject) -> Iterator[Message]:
    for name, found in subject.found.scores.items():
        if found is None:
            yield Message("cohort.rivals.too_few", score=subject.study.labels(name))
        elif found.auc.high < 0.5:
            yield Message("cohort.rivals.reversed", score=subject.study.labels(name))


def subgroups_section(subject: Subject) -> Section:
    groups, title = subject.found.subgroups, subject.title("cohort.subgroups")
    if groups.empty:
        return Section(title, [Message("cohort.subgroups.none")], appendix=True)
    name, own = f"subgroups{subject.suffix}", subject.found.performance["auc"]
    label = partial(group_label, study=subject.study)
    blocks: list[Block] = [subgroups_table(groups, label, subject.suffix)]
    if rows := [
        (label(row.variable, row.group), row.auc, row.auc_low, row.auc_high)
        for row in groups.dropna(subset="auc").head(MOST_GROUPS_DRAWN).itertuples()
    ]:
        chart = auc_chart(
            [(Message("cohort.subgroups.everyone"), own.value, own.low, own.high), *rows]
        )
        blocks.append(Figure(name, Message("cohort.subgroups.aucs"), chart))
    return Section(title, blocks)


def group_label(variable: str, group: str, study: Study) -> Message:
    if variable != COMPLETENESS:
        return finding_name(study, variable, group)
    count, _, side = group.partition(" or ")
    return Message(f"cohort.subgroups.gaps.{side or 'none'}", count=int(count) if side else 0)


def grouping_label(variable: str, study: Study) -> Words:
    return (
        Message("cohort.subgroups.by_gaps")
        if variable == COMPLETENESS
        else input_name(study, variable)
    )


def flat(comparisons: Mapping[Any, Comparison], key: str) -> pd.DataFrame:
    return pd.DataFrame({key: name, **found.summary()} for name, found in comparisons.items())
