"""The sections on every batch so far, and on what each source adds."""

from collections.abc import Sequence
from dataclasses import asdict

import pandas as pd

from bayeside.core.messages import Message, Words, worded
from bayeside.model.history import Batch
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import headed, number
from bayeside.updating.comparing import ArmComparison
from bayeside.updating.contrasts import UpdateSummary
from bayeside.updating.evaluation import drift
from bayeside.updating.figures import record_chart


def record_table(batches: Sequence[Batch]) -> pd.DataFrame:
    rows = [
        {"batch": place, **asdict(batch), "drift": worded(_flag(batch), "en")}
        for place, batch in enumerate(batches, start=1)
    ]
    return pd.DataFrame(rows).drop(columns="outcome")


def record_section(batches: Sequence[Batch], label: Words, suffix: str) -> Section:
    """A lone batch makes no series, and the first screen tells of it."""
    rows = (
        (
            *(place, batch.n, batch.events, number(batch.expected, ",.1f")),
            "–" if batch.auc is None else number(batch.auc, ".2f"),
            *(number(batch.log_loss, ".2f"), _flag(batch)),
        )
        for place, batch in enumerate(batches, start=1)
    )
    shown = headed(
        rows,
        *("updating.record.batch", "report.heading.patients", "report.heading.events"),
        *("updating.chart.predicted", "updating.sites.auc", "updating.sites.log_loss"),
        "updating.record.flag",
    )
    name, record = f"record{suffix}", record_table(batches)
    blocks: list[Block] = [
        Figure(name, Message("updating.record.chart"), record_chart(record)),
        ReportTable(name, Message("updating.record.table"), record, shown),
    ]
    title = Message("updating.record.title", outcome=label)
    return Section(title, blocks, appendix=len(batches) == 1)


def _flag(batch: Batch) -> Message:
    return Message("report.list", items=drift(batch))


def arms_section(
    comparison: ArmComparison, summary: UpdateSummary, label: Words, suffix: str, *, pooled: bool
) -> Section:
    """What these patients gain from the first sources or, if `pooled`, from the other sites."""
    figures = comparison.figures[summary.outcome]
    specs = {"log_loss": ".3f", "brier": ".3f", "auc": ".2f"}
    data = pd.DataFrame(
        [(arm, key, e.value, e.low, e.high) for arm in figures for key, e in figures[arm].items()],
        columns=["model", "measure", "value", "low", "high"],
    )
    rows = (
        (
            Message(f"updating.sites.{arm}" if pooled else f"updating.arms.{arm}"),
            *(number(of[key].value, spec) for key, spec in specs.items()),
        )
        for arm, of in figures.items()
    )
    shown = headed(rows, *(Message(f"updating.sites.{key}") for key in ("from", *specs)))
    caption = Message(
        "updating.sites.caption" if pooled else "updating.arms.caption", folds=comparison.folds
    )
    table = ReportTable(f"comparison{suffix}", caption, data, shown)
    if pooled:
        return Section(Message("updating.sites.title"), [table])
    trust = Message("updating.arms.trust", None, **summary.component_weights)
    title = Message("updating.arms.title", outcome=label)
    return Section(title, [table, trust], appendix=True, role="supplement")
