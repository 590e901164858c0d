"""The network, with the support for each arc and how steady its tables are."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from bayeside.core.messages import Message
from bayeside.evidence.cohort import tiered
from bayeside.evidence.cohort.analysis import Analysis
from bayeside.evidence.cohort.report.wording import Subject, subjects
from bayeside.network.tables import Tables
from bayeside.report.content import Block, ReportTable, Section
from bayeside.report.formatting import headed, number, sentences, share_figure
from bayeside.report.model import network_section
from bayeside.report.names import input_name
from bayeside.report.whole_model import entry_names, later_states, with_given_as_text
from bayeside.validation.discrimination import Estimate

MOST_LISTED = 15


def drawing_section(analysis: Analysis) -> Section:
    model, layered = analysis.model, analysis.enrolment.recipe.method == "tables"
    study, survival = analysis.enrolment.study, _survival(analysis)
    section = network_section(
        model,
        tiered.tiers(model.network.names, model.targets, study) if layered else None,
        [arc for arc, found in survival.items() if found < 0.5],
    )
    width = Tables([node for _, node in sorted(model.network.tables.items())]).treewidth
    blocks: list[Block] = [*section.blocks, Message("cohort.network.treewidth", width=width)]
    if survival:
        blocks.append(_arcs(analysis, survival))
    if analysis.table_entries is not None:
        blocks += _entries(analysis, analysis.table_entries)
    return replace(section, blocks=[*blocks, *map(_information, subjects(analysis))])


def _arcs(analysis: Analysis, survival: dict[tuple[str, str], float]) -> ReportTable:
    study, reasons = analysis.enrolment.study, analysis.reasons
    arcs = sorted(
        survival,
        key=lambda arc: (arc[1] not in analysis.outcomes, -(survival[arc] > 0 and survival[arc])),
    )
    data = pd.DataFrame(
        [(*arc, "; ".join(reasons.get(arc, ())), survival[arc]) for arc in arcs],
        columns=["parent", "child", "reasons", "bootstrap_share"],
    )
    shown = headed(
        (
            (
                *(input_name(study, end) for end in arc),
                Message("report.list", items=[_reason(why) for why in reasons.get(arc, ())]),
                share_figure(survival[arc]),
            )
            for arc in arcs[:MOST_LISTED]
        ),
        *("cohort.heading.from", "cohort.heading.to", "cohort.heading.proposed"),
        "cohort.heading.found",
    )
    more = Message("report.page.more_rows", shown=len(shown), rows=len(data), stem="arc_support")
    caption = sentences(
        Message("cohort.network.arcs"),
        Message("cohort.network.either_way") if analysis.refits else None,
        more if len(data) > len(shown) else None,
    )
    return ReportTable(
        "arc_support", caption, data, shown if analysis.refits else shown.iloc[:, :-1]
    )


def _reason(why: str) -> Message:
    return Message(f"cohort.network.reason.{why}")


def _survival(analysis: Analysis) -> dict[tuple[str, str], float]:
    """Each arc into a table, with the share of resamples that found it: NaN if none were made."""
    network, refits = analysis.model.network, analysis.refits
    return {
        arc: refits.links.get(frozenset(arc), 0.0) if refits else float("nan")
        for arc in sorted(network.edges)
        if arc[1] in network.tables
    }


def _entries(analysis: Analysis, entries: pd.DataFrame) -> Iterator[Block]:
    study, listed = analysis.enrolment.study, later_states(analysis.model, entries)
    shown = headed(
        (
            (
                *entry_names(study, row),
                number(Estimate(row.probability, row.low, row.high), ".2f"),
                number(row.sd, ".3f"),
            )
            for row in listed.nlargest(MOST_LISTED, "sd").itertuples()
        ),
        *("report.heading.finding", "report.heading.given", "cohort.heading.entry"),
        "cohort.heading.sd",
    )
    data = with_given_as_text(entries)
    caption = Message("cohort.network.entries", total=len(data), median=data["sd"].median())
    yield ReportTable("table_entries", caption, data, shown)


def _information(subject: Subject) -> ReportTable:
    bits = subject.analysis.associations.information[subject.name]
    names = sorted(bits.index, key=subject.rank)
    rows = ((input_name(subject.study, name), number(bits[name], ".3f")) for name in names)
    shown = headed(rows, "report.heading.input", "cohort.heading.bits")
    caption = Message("cohort.network.information", outcome=subject.label)
    return ReportTable(f"mutual_information{subject.suffix}", caption, bits.reset_index(), shown)
