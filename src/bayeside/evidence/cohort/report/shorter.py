"""The model with fewer inputs, and as a card."""

from collections.abc import Iterator, Mapping

import pandas as pd

from bayeside.core.messages import Message, series
from bayeside.evidence.cohort.figures import inputs_chart
from bayeside.evidence.cohort.report.comparison import flat
from bayeside.evidence.cohort.report.wording import Subject
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import headed, share_figure
from bayeside.report.names import input_name
from bayeside.report.score import groups_table, score_table

# A short model that loses no more AUC than this keeps "most of the accuracy".
SMALL_LOSS = 0.01
LEAST_SHARE_LISTED = 0.1


def shorter_section(subject: Subject) -> Section:
    analysis, shorter, card = subject.analysis, subject.found.shorter, subject.found.card
    blocks: list[Block] = []
    if score := subject.found.short_score:
        found, count = score.comparison, len(score.card.findings)
        blocks += [
            Message("cohort.shorter.score", count=count, auc=found.auc, own=found.model_auc.value),
            score_table(subject.study, score.card, subject.suffix),
            groups_table(score.card, score.groups, subject.suffix),
        ]
    if card:
        said = Message("cohort.shorter.card", auc=card.auc, own=card.model_auc.value)
        data = flat({"card": card}, "form")
        blocks += [said, ReportTable(f"card{subject.suffix}", said, data, on_page=False)]
    if shorter:
        caption, name = Message("cohort.shorter.curve"), f"short_models{subject.suffix}"
        aucs = [(count, c.auc.value, c.auc.low, c.auc.high) for count, c in shorter.items()]
        data = flat(shorter, "inputs").rename(
            columns={"model_auc": "auc_with_all", "model_brier": "brier_with_all"}
        )
        data = data.rename(columns=lambda column: column.replace("lead", "loss"))
        blocks += [
            *_enough_inputs(subject),
            Figure(name, caption, inputs_chart(aucs, len(analysis.model.inputs))),
            ReportTable(name, caption, data, on_page=False),
        ]
        # Outcomes share one choice of inputs, so it is told once.
        if not subject.suffix and analysis.refits and len(analysis.model.inputs) < max(shorter):
            blocks.append(_inclusion(subject, analysis.refits.inputs))
    return Section(subject.title("cohort.shorter"), blocks)


def _enough_inputs(subject: Subject) -> Iterator[Message]:
    shorter, everything = subject.found.shorter, max(subject.found.shorter)
    lossy = max((n for n, c in shorter.items() if c.auc_difference.value > SMALL_LOSS), default=0)
    enough = min(count for count in shorter if count > lossy)
    if enough == everything:
        yield Message("cohort.shorter.all_needed", kept=lossy, total=everything, loss=SMALL_LOSS)
        return
    chosen = sorted(subject.analysis.ranking[:enough], key=subject.rank)
    names = series((input_name(subject.study, name) for name in chosen), len(chosen))
    figures = {"count": enough, "total": everything, "loss": SMALL_LOSS}
    yield Message("cohort.shorter.enough", None, inputs=names, **figures)
    if enough != len(subject.analysis.model.inputs):
        yield Message("cohort.shorter.build", n=enough)


def _inclusion(subject: Subject, shares: Mapping[str, float]) -> ReportTable:
    kept = subject.analysis.model.inputs
    names = sorted({*kept, *shares}, key=lambda n: (subject.rank(n), -shares.get(n, 0), n))
    rows = [(name, name in kept, shares.get(name, 0)) for name in names]
    shown = headed(
        (
            (input_name(subject.study, name), used, share_figure(share))
            for name, used, share in rows
            if used or share >= LEAST_SHARE_LISTED
        ),
        *("report.heading.input", "cohort.heading.in_model", "cohort.heading.chosen"),
    )
    data = pd.DataFrame(rows, columns=["input", "kept", "share"])
    return ReportTable("chosen_inputs", Message("cohort.shorter.firmness"), data, shown)
