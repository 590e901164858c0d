"""The model beside its shorter forms and its comparators, and within subgroups."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayeside.core.messages import Message, series
from bayeside.evidence.cohort.analysis import COMPLETENESS
from bayeside.evidence.cohort.associations import readable
from bayeside.evidence.cohort.figures import auc_chart, inputs_chart
from bayeside.evidence.cohort.report.wording import Subject, headed, p_value, share
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.study import Study
from bayeside.validation.comparison import Comparison
from bayeside.validation.discrimination import Estimate
from bayeside.validation.subgroups import FEWEST_FOR_AUC, FEWEST_PATIENTS

# A short model that loses no more AUC than this keeps "most of the accuracy".
SMALL_LOSS = 0.01
MOST_GROUPS_DRAWN = 30


def comparators_by_name(subject: Subject) -> dict[str, Comparison]:
    """Each comparator and each score that could be compared, by its name in the report."""
    scores = {f"{subject.study.label(n)} (score)": c for n, c in subject.found.scores.items() if c}
    return {
        str(Message(f"cohort.method.{kind}")): found
        for kind, found in subject.found.comparators.items()
    } | scores


def comparators_section(subject: Subject) -> Section:
    comparators, own = comparators_by_name(subject), subject.found.performance
    blocks: list[Block] = [
        "Each other method had the same candidate inputs, patients and folds as the model, and was "
        "tuned on its training patients alone. Where an interval for the model's lead includes "
        "zero, these patients cannot tell the two apart."
    ]
    kept, offered = len(subject.analysis.model.inputs), subject.analysis.enrolment.recipe.inputs
    if kept < len(offered) and len(subject.found.comparators) > 1:
        blocks.append(
            f"Both networks were held to {Message('cohort.count.inputs', count=kept)}. "
            f"The outside methods could use "
            f"all {len(offered)}."
        )
    if any(found.n < own.n for found in comparators.values()):
        blocks.append(
            "Some comparators were scored on fewer patients. Compare each with the model's AUC in "
            "its own row, which is for the same patients."
        )
    else:
        rows = [("This model", own["auc"]), *((name, c.auc) for name, c in comparators.items())]
        caption = "Cross-validated AUC of the model and of its comparators."
        blocks.append(Figure(f"comparators{subject.suffix}", caption, auc_chart(rows)))
    shown = headed(
        (
            (
                name,
                f"{c.n:,}",
                f"{c.auc:.3f}".replace(" to ", "–"),
                f"{c.model_auc.value:.3f}",
                f"{c.auc_difference:.3f}",
                p_value(c.p),
                "" if math.isnan(c.brier) else f"{c.brier:.3f} / {c.model_brier:.3f}",
            )
            for name, c in comparators.items()
        ),
        *("Rival", "Patients", "Its AUC", "Model's AUC", "Model's lead", "p", "Brier"),
    )
    caption = (
        "AUCs with 95% intervals; DeLong's paired test, not corrected for multiplicity; and the "
        "Brier scores of the comparator / the model, where lower is better."
    )
    if any(found.repeats < own.repeats for found in comparators.values()):
        caption += (
            " The model's figures are for the repeats of cross-validation that the comparator had."
        )
    blocks.append(
        ReportTable(
            f"comparators{subject.suffix}", caption, _flat(comparators, "comparator"), shown
        )
    )
    for name, found in subject.found.scores.items():
        if found is None:
            blocks.append(f"{subject.study.label(name)} was known for too few patients to compare.")
        elif found.auc.high < 0.5:
            blocks.append(
                f"Higher {subject.study.label(name)} went with lower risk. If low is worse on that "
                'score, say so in the study file: worse = "low".'
            )
    return Section(subject.title("Against other methods"), blocks)


def shorter_section(subject: Subject) -> Section:
    analysis, shorter, card = subject.analysis, subject.found.shorter, subject.found.card
    blocks: list[Block] = []
    if card:
        blocks.append(
            f"The printed points card (`bayeside export --to card`) has a cross-validated AUC of "
            f"{card.auc:.3f}, against {card.model_auc.value:.3f} for the model. A new card was "
            "made from each fold's model."
        )
        data = _flat({"card": card}, "form")
        blocks.append(ReportTable(f"card{subject.suffix}", "The card", data, on_page=False))
    if shorter:
        blocks.append(_enough_inputs(shorter, len(analysis.model.inputs)))
        caption = "Accuracy against the number of inputs, which were chosen afresh in each fold."
        chart = inputs_chart({n: c.auc for n, c in shorter.items()}, len(analysis.model.inputs))
        data = _flat(shorter, "inputs").rename(
            columns={"model_auc": "auc_with_all", "model_brier": "brier_with_all"}
        )
        data = data.rename(columns=lambda name: name.replace("lead", "loss"))
        blocks += [
            Figure(f"short_models{subject.suffix}", caption, chart),
            ReportTable(f"short_models{subject.suffix}", caption, data, on_page=False),
        ]
    # Outcomes share one choice of inputs, so it is told once.
    if shorter and not subject.suffix:
        order = series(map(subject.study.label, analysis.ranking), 20)
        blocks.append(f"On all the patients, inputs are taken in this order: {order}.")
        if analysis.refits and len(analysis.model.inputs) < max(shorter):
            blocks.append(_inclusion(subject, analysis.refits.inputs))
    return Section(subject.title("With fewer inputs, or on paper"), blocks)


def subgroups_section(subject: Subject) -> Section:
    groups, title = subject.found.subgroups, subject.title("By subgroup")
    if groups.empty:
        return Section(
            title, ["There were no subgroups large enough. Name columns with `--subgroup`."]
        )
    labels = [group_label(row.variable, row.group, subject.study) for row in groups.itertuples()]
    aucs = [Estimate(row.auc, row.auc_low, row.auc_high) for row in groups.itertuples()]
    shown = headed(
        (
            (
                label,
                f"{row.n:,}",
                f"{row.events:,} ({share(row.observed)})",
                share(row.mean_risk),
                f"{auc:.2f}",
            )
            for label, row, auc in zip(labels, groups.itertuples(), aucs, strict=True)
        ),
        *("Subgroup", "Patients", "Had the event", "Mean predicted risk", "AUC (95% interval)"),
    )
    caption = (
        f"The same cross-validated risks, within groups of at least {FEWEST_PATIENTS}. An AUC "
        f"needs {FEWEST_FOR_AUC} patients with the event and {FEWEST_FOR_AUC} without; it is "
        "usually lower among patients who are more alike."
    )
    blocks: list[Block] = [ReportTable(f"subgroups{subject.suffix}", caption, groups, shown)]
    if rows := [pair for pair in zip(labels, aucs, strict=True) if pair[1].value >= 0]:
        chart = auc_chart(
            [("Everyone", subject.found.performance["auc"]), *rows[:MOST_GROUPS_DRAWN]]
        )
        blocks.append(Figure(f"subgroups{subject.suffix}", "AUC by subgroup.", chart))
    return Section(title, blocks)


def group_label(variable: str, group: str, study: Study) -> str:
    return f"{grouping_label(variable, study)}: {readable(study.level_label(variable, group))}"


def grouping_label(variable: str, study: Study) -> str:
    return "Inputs missing" if variable == COMPLETENESS else study.label(variable)


def _enough_inputs(shorter: Mapping[int, Comparison], kept: int) -> str:
    everything = max(shorter)
    lossy = max(
        (count for count, c in shorter.items() if c.auc_difference.value > SMALL_LOSS), default=0
    )
    enough = min(count for count in shorter if count > lossy)
    if enough == everything:
        return f"Keeping {lossy} of the {everything} inputs loses over {SMALL_LOSS} of AUC."
    return (
        f"With {Message('cohort.count.inputs', count=enough)}, "
        f"the AUC is at most {SMALL_LOSS} below that with all "
        f"{everything}."
    ) + (
        f" To build that model, use `--max-inputs {enough}`; its figures will be a little "
        "hopeful, since the number was read from this curve."
    ) * (enough != kept)


def _inclusion(subject: Subject, shares: Mapping[str, float]) -> ReportTable:
    kept = subject.analysis.model.inputs
    names = sorted({*kept, *shares}, key=lambda name: (-shares.get(name, 0), name))
    data = headed(((n, n in kept, shares.get(n, 0)) for n in names), "input", "kept", "share")
    shown = headed(
        (
            (subject.study.label(row.input), "yes" if row.kept else "no", share(row.share))
            for row in data[data["kept"] | (data["share"] >= 0.1)].itertuples()
        ),
        *("Input", "In this model", "Chosen in resamples"),
    )
    caption = "How firm the choice is. Related inputs often take each other's place."
    return ReportTable("chosen_inputs", caption, data, shown)


def _flat(comparisons: Mapping[Any, Comparison], key: str) -> pd.DataFrame:
    return pd.DataFrame({key: name, **found.summary()} for name, found in comparisons.items())
