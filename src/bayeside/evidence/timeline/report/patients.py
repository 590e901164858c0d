"""Who the patients were, and how their records were cut into slices."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Words, worded
from bayeside.evidence.timeline.analysis import Analysis
from bayeside.evidence.timeline.landmarking import landmark_sample
from bayeside.evidence.timeline.slicing import width_advice, width_losses
from bayeside.report.content import Block, Bullets, ReportTable, Section
from bayeside.report.formatting import count_and_share, headed, share_figure
from bayeside.report.names import input_name
from bayeside.report.patients import flow_blocks, table_one
from bayeside.validation.cohort_table import cohort_tables


def patients_section(analysis: Analysis) -> Section:
    read, found = len(analysis.cohort.records.ids), analysis.performance[analysis.event]
    _, *flow = flow_blocks(
        analysis.study, read, [*_left_out(analysis)], [found], "timeline.flow.read"
    )
    blocks = [flow_in_words(analysis), *flow, *_tables_one(analysis)]
    return Section(Message("report.patients"), blocks, role="participants")


def flow_in_words(analysis: Analysis) -> Message:
    return Message(
        "timeline.flow.in_words",
        read=len(analysis.cohort.records.ids),
        learned=analysis.model.sources[0].size,
        checked=analysis.performance[analysis.event].n,
        landmark=analysis.clock.span(analysis.clock.landmark),
    )


def _left_out(analysis: Analysis) -> Iterator[tuple[Words, int]]:
    """Each patient counts under the first reason that holds."""
    outcome, first, time = (
        analysis.cohort.outcome,
        analysis.cohort.records.first,
        analysis.clock.landmark,
    )
    gone, landmark = ~outcome.at_risk(time), analysis.clock.span(time)
    kept = np.ones(len(first), bool)
    for reason, rows in (
        (Message("report.flow.no_outcome"), ~outcome.known & ~outcome.censored),
        (Message("timeline.flow.no_record"), np.isnan(first)),
        (Message("timeline.flow.early_event", landmark=landmark), gone & outcome.event),
        (Message("timeline.flow.early_end", landmark=landmark), gone),
        (Message("timeline.flow.late_record", landmark=landmark), first > time),
    ):
        yield reason, int((kept & rows).sum())
        kept &= ~rows


def _tables_one(analysis: Analysis) -> Iterator[Block]:
    cohort, encoder = analysis.cohort, analysis.encoder
    inputs, outcomes, *_ = landmark_sample(encoder, cohort.records, cohort.outcome, cohort.outcomes)
    origin = {column.name: column.name for column in encoder.static}
    origin |= {s.name: s.variable for s in encoder.summaries if s.how == "last"}
    frame = inputs[list(origin)].rename(columns=origin)
    names = [name for name in frame if frame[name].count()]
    tables = cohort_tables(frame, names, {name: outcomes[name] for name in analysis.performance})
    for name, found in analysis.performance.items():
        yield table_one(analysis.study, tables[name], found, analysis.suffix(name))


def preparation_section(analysis: Analysis) -> Section:
    cohort, filled = analysis.cohort, analysis.filled
    blocks: list[Block] = [Bullets(analysis.notes)] if analysis.notes else []
    blocks += [width_advice(cohort), _widths(analysis)]
    if len(filled):
        rows = (
            (input_name(cohort.study, name), *map(share_figure, shares))
            for name, *shares in filled.itertuples(index=False)
        )
        headings = (f"timeline.heading.filled.{key}" for key in filled.columns[1:])
        shown = headed(rows, "report.heading.variable", *headings)
        blocks.append(ReportTable("filled", Message("timeline.filled"), filled, shown))
    if aside := cohort.set_aside.items():
        data = pd.DataFrame(
            [(name, worded(why, "en")) for name, why in aside],
            columns=["Column", "Why it was set aside"],
        )
        shown = headed(aside, "timeline.heading.column", "timeline.heading.why")
        blocks.append(ReportTable("set_aside", Message("timeline.not_used"), data, shown))
    return Section(Message("timeline.preparation"), blocks, appendix=True, role="supplement")


def _widths(analysis: Analysis) -> ReportTable:
    data, clock = width_losses(analysis.cohort), analysis.clock
    rows = (
        (
            clock.span(row.width),
            count_and_share(row.unpaired, row.patients),
            count_and_share(row.ended, row.patients),
            row.events,
            share_figure(row.recorded),
        )
        for row in data.itertuples()
    )
    headings = (f"timeline.heading.widths.{key}" for key in data.columns.drop("patients"))
    caption = Message("timeline.widths", n=data["patients"].iloc[0])
    return ReportTable("slice_widths", caption, data, headed(rows, *headings))
