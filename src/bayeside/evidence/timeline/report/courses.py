"""The sections on how real patients' results moved, and how the risk follows such results."""

from collections.abc import Iterator, Sequence

import pandas as pd

from bayeside.core.messages import Message, Words
from bayeside.evidence.timeline.analysis import Analysis
from bayeside.evidence.timeline.courses import FEWEST_DESCRIBED
from bayeside.evidence.timeline.invented_stays import InventedStays, invent_stays
from bayeside.evidence.timeline.report.figures import courses_chart, running_risk_chart
from bayeside.evidence.timeline.report.wording import groups, moment, time_axis
from bayeside.report.charts import Chart
from bayeside.report.content import Block, Figure, Narrative, ReportTable, Section
from bayeside.report.formatting import headed, risk_figure, sentences
from bayeside.report.names import amount, level_name, with_unit

FIRST_COURSES, COURSES_PER_FIGURE, MOST_COURSES_DRAWN = 12, 15, 42
COURSES_TOLD = 3


def courses_sections(analysis: Analysis) -> Iterator[Section]:
    """The variables that matter most and, for the appendix, the rest."""
    names = analysis.ranked(analysis.courses["variable"].tolist())
    if not names:
        return
    first = Message("timeline.courses.first", n=FIRST_COURSES, total=len(names))
    caption = sentences(
        Message("timeline.courses.caption"), first if len(names) > FIRST_COURSES else None
    )
    blocks: list[Block] = [
        sentences(
            Message("timeline.courses.opening", fewest=FEWEST_DESCRIBED),
            Message("timeline.courses.censored")
            if analysis.cohort.outcome.censored.any()
            else None,
        ),
        *_narrative(analysis, names),
        Figure("courses", caption, _chart(analysis, names[:FIRST_COURSES])),
        ReportTable("courses", caption, analysis.courses, on_page=False),
    ]
    yield Section(Message("timeline.courses"), blocks)
    others = []
    for start in range(FIRST_COURSES, min(len(names), MOST_COURSES_DRAWN), COURSES_PER_FIGURE):
        drawn = names[start : start + COURSES_PER_FIGURE]
        ranks = {"first": start + 1, "last": start + len(drawn), "total": len(names)}
        caption = Message("timeline.courses.ranks", None, **ranks)
        others.append(Figure(f"courses_from_{start + 1}", caption, _chart(analysis, drawn)))
    if others:
        yield Section(Message("timeline.courses.others"), others, appendix=True)


def _narrative(analysis: Analysis, names: Sequence[str]) -> Iterator[Narrative]:
    last = analysis.courses.query("progress == 1").dropna().groupby("variable")["median"].agg(list)
    told = [
        Message(
            "timeline.courses.medians",
            label=with_unit(analysis.study, name),
            without=amount(last[name][0]),
            having=amount(last[name][1]),
        )
        for name in names
        if name in last.index
    ]
    if told:
        yield Narrative(Message("timeline.courses.narrative", medians=told[:COURSES_TOLD]))


def _chart(analysis: Analysis, names: Sequence[str]) -> Chart:
    panels = []
    for name in names:
        own = analysis.courses[analysis.courses["variable"] == name]
        if analysis.cohort.records.tracks[name].levels:
            panels.append(own[["event", "progress"]].assign(share=own["mean"]))
        else:
            panels.append(own[["event", "progress", "q1", "median", "q3"]])
    titles = [with_unit(analysis.study, name) for name in names]
    ends = [Message("timeline.courses.first_result"), Message("timeline.courses.last_result")]
    return courses_chart(titles, panels, groups(analysis.study, analysis.event), ends)


def invented_section(analysis: Analysis) -> Section | None:
    if not (stays := invent_stays(analysis)):
        return None
    visits, outcome = stays.visits, analysis.study.labels(analysis.event)
    size, axis = time_axis(analysis.clock, visits["time"].max())
    names = [Message("timeline.invented.steady"), Message("timeline.invented.worsening")]
    chart = running_risk_chart(visits.assign(time=(visits["time"] / size).round(2)), names, axis)
    steady, worsening = (risk_figure(r) for r in visits.groupby("patient")["risk"].last())
    blocks: list[Block] = [
        Message(
            "timeline.invented.opening",
            first=risk_figure(visits["risk"].iloc[0]),
            time=analysis.clock.span(visits["time"].max()),
            steady=steady,
            worsening=worsening,
        ),
        Figure("invented_patients", Message("timeline.invented.caption", outcome=outcome), chart),
        _visits_table(analysis, stays),
    ]
    return Section(Message("timeline.invented"), blocks)


def _visits_table(analysis: Analysis, stays: InventedStays) -> ReportTable:
    study, records, visits = analysis.study, stays.records, stays.visits

    def said(name: str) -> list[Words]:
        track = records.tracks[name]
        return [
            level_name(study, name, track.levels[int(value)]) if track.levels else amount(value)
            for value in track.value
        ]

    rows = zip(
        ("AB"[patient] for patient in visits["patient"]),
        (moment(analysis.clock, time) for time in visits["time"]),
        *map(said, records.dynamic),
        map(risk_figure, visits["risk"]),
        strict=True,
    )
    headings = (Message("core.text", text=with_unit(study, name)) for name in records.dynamic)
    shown = headed(
        rows,
        "timeline.heading.patient",
        "timeline.heading.when",
        *headings,
        "timeline.heading.risk",
    )
    static = [
        Message("report.finding", label=with_unit(study, name), value=said(name)[0])
        for name in records.tracks
        if name in records.static
    ]
    caption = sentences(
        Message("timeline.invented.table"),
        Message("timeline.invented.static", findings=static) if static else None,
    )
    values = {
        name: track.value[visits["patient"]] if name in records.static else track.value
        for name, track in records.tracks.items()
    }
    return ReportTable(
        "invented_patients", caption, pd.concat([visits, pd.DataFrame(values)], axis=1), shown
    )
