"""Who the patients were, which columns were used, and whether there were enough."""

import pandas as pd

from bayeside.core.messages import Message, Words, worded
from bayeside.evidence.cohort.analysis import Analysis
from bayeside.evidence.cohort.report.wording import Subject, subjects
from bayeside.report.content import Block, Bullets, ReportTable, Section
from bayeside.report.formatting import headed, share_figure
from bayeside.report.patients import flow_blocks, flow_in_words, table_one


def patients_section(analysis: Analysis) -> Section:
    enrolment, flow, outcomes = analysis.enrolment, analysis.enrolment.flow, subjects(analysis)
    left_out = [
        (Message("report.flow.excluded"), flow.excluded),
        (Message("report.flow.no_outcome"), flow.without_outcome),
        *[(Message("cohort.holdout.flow"), flow.held_out)] * bool(flow.held_out),
    ]
    checked = [subject.found.performance for subject in outcomes]
    _, *drawn = flow_blocks(enrolment.study, flow.read, left_out, checked)
    blocks: list[Block] = [studied_in_words(analysis), gaps_in_words(analysis), *drawn]
    blocks += [
        table_one(s.study, s.found.patients, s.found.performance, s.suffix) for s in outcomes
    ]
    return Section(Message("report.patients"), blocks, appendix=True, role="participants")


def studied_in_words(analysis: Analysis) -> Message:
    flow = analysis.enrolment.flow
    if not flow.held_out:
        return flow_in_words(flow.read, flow.kept)
    return Message("cohort.holdout.in_words", read=flow.read, kept=flow.kept, held=flow.held_out)


def gaps_in_words(analysis: Analysis) -> Message:
    gaps = analysis.enrolment.gaps
    complete, share = int((~gaps.any(axis=1)).sum()), share_figure(float(gaps.to_numpy().mean()))
    return Message("cohort.patients.gaps", count=complete, share=share)


def preparation_section(analysis: Analysis) -> Section:
    enrolment, anything = analysis.enrolment, Message("cohort.preparation.any_outcome")
    blocks: list[Block] = [Bullets(enrolment.notes)] if enrolment.notes else []
    unused: list[tuple[str, Words, Words]]
    unused = [(column, anything, why) for column, why in enrolment.set_aside.items()]
    for name, barred in enrolment.barred.items():
        unused += [(column, enrolment.study.labels(name), why) for column, why in barred.items()]
    columns = ["Column", "Not evidence for", "Why"]
    data = pd.DataFrame([list(map(worded, row)) for row in unused], columns=columns)
    shown = headed(unused, "cohort.heading.column", "cohort.heading.not_for", "cohort.heading.why")
    caption = Message("cohort.preparation.unused")
    blocks.append(ReportTable("set_aside", caption, data, shown, on_page=bool(unused)))
    blocks += map(_sample_size, subjects(analysis))
    return Section(Message("cohort.preparation"), blocks, appendix=True, role="supplement")


def _sample_size(subject: Subject) -> ReportTable:
    size, found = subject.found.sample_size, subject.found.performance
    criteria = {
        Message("cohort.size.shrinkage"): size.for_shrinkage,
        Message("cohort.size.optimism"): size.for_optimism,
        Message("cohort.size.overall_risk"): size.for_overall_risk,
    }
    rows = [(what, needed, found.n, found.n >= needed) for what, needed in criteria.items()]
    data = pd.DataFrame(
        [(worded(what), needed, n, "yes" if met else "no") for what, needed, n, met in rows],
        columns=["Criterion", "Patients needed", "Patients here", "Met"],
    )
    headings = (f"cohort.heading.size.{key}" for key in ("criterion", "needed", "here", "met"))
    caption = Message(
        "cohort.size.caption",
        outcome=subject.label,
        count=size.parameters,
        events=found.events / size.parameters,
        r_squared=size.r_squared,
        origin=Message("cohort.size.assumed" if size.r_squared_assumed else "cohort.size.measured"),
    )
    return ReportTable(f"sample_size{subject.suffix}", caption, data, headed(rows, *headings))
