"""The section on simulated stays: how far they agree with the real ones, and their prototypes."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, series
from bayeside.evidence.timeline.analysis import Analysis
from bayeside.evidence.timeline.courses import FARTHEST
from bayeside.evidence.timeline.report import figures as charts
from bayeside.evidence.timeline.report.wording import groups, time_axis
from bayeside.evidence.timeline.trajectories import Prototypes, Trajectories
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import headed, number, sentences
from bayeside.report.names import input_name

MOST_CURVES_DRAWN = 12
# Simulated and observed stays agree within this difference in risk, and this share of length.
RISK_TOLERANCE, LENGTH_TOLERANCE = 0.05, 0.15


def disagreement(figures: Mapping[str, float]) -> list[Message]:
    """Judged before tuning too, since tuning forces the totals to agree."""
    off = any(
        abs(figures[f"{kind}_risk"] - figures["observed_risk"]) > RISK_TOLERANCE
        or abs(figures[f"{kind}_stay"] / figures["observed_stay"] - 1) > LENGTH_TOLERANCE
        for kind in ("untuned", "simulated")
    )
    return [Message("timeline.simulation_differs")] if off else []


def simulation_section(analysis: Analysis, found: Trajectories) -> Section:
    opening = sentences(
        Message("timeline.simulation.opening", n=len(found.simulation.ended)),
        Message("timeline.simulation.no_end") if analysis.cohort.stays.end is None else None,
        *disagreement(found.agreement()),
    )
    blocks: list[Block] = [opening, *_endings(analysis, found), *_gaps(analysis, found)]
    if found.prototypes:
        prototypes, check = found.prototypes
        blocks += _prototypes(analysis, prototypes, found.followed)
        if not np.isnan(check.auc.value):
            window = analysis.clock.span(check.window * analysis.clock.width)
            figures = {"n": check.n, "events": check.events, "auc": check.auc}
            blocks.append(Message("timeline.prototypes.check", None, window=window, **figures))
    return Section(Message("timeline.simulation"), blocks, appendix=True, role="supplement")


def _endings(analysis: Analysis, found: Trajectories) -> Iterator[Block]:
    figures, clock, label = found.agreement(), analysis.clock, analysis.study.labels(analysis.event)
    parts = [t.set_index("time").add_prefix(f"{kind}_") for kind, t in found.life_tables.items()]
    curves = pd.concat(parts, axis=1).reset_index()
    reach = curves["time"].iloc[-1]
    rows = (
        (
            Message(f"timeline.simulation.{kind}"),
            number(figures[f"{kind}_risk"], ".1%"),
            clock.roughly(figures[f"{kind}_stay"]),
        )
        for kind in found.life_tables
    )
    within = Message("timeline.heading.within", outcome=label, reach=clock.span(reach))
    shown = headed(rows, "timeline.heading.stays", within, "timeline.heading.mean_stay")
    caption = Message("timeline.simulation.table", reach=clock.span(reach))
    yield ReportTable("simulation", caption, pd.DataFrame([figures]), shown)
    size, axis = time_axis(clock, reach)
    chart = charts.agreement_chart(curves.assign(time=curves["time"] / size), label, axis)
    yield Figure("simulation", caption := Message("timeline.simulation.figure"), chart)
    yield ReportTable("simulation_curves", caption, curves, on_page=False)


def _gaps(analysis: Analysis, found: Trajectories) -> Iterator[Block]:
    names, followed = analysis.ranked(found.gaps["variable"].tolist()), found.followed
    if not names:
        return
    study, astray = analysis.study, [name for name in names if name not in followed]
    labels = series((input_name(study, name) for name in astray), 12)
    yield sentences(
        Message("timeline.gaps.followed", count=len(followed), total=len(names), most=FARTHEST),
        Message("timeline.gaps.astray", names=labels) if astray else None,
    )
    worst = found.gaps["gap"].abs().groupby([found.gaps["variable"], found.gaps["event"]]).max()
    rows = (
        (
            input_name(study, name),
            *(None if np.isnan(gap) else number(gap, ".2f") for gap in worst[name]),
            name in followed,
        )
        for name in names
    )
    headings: tuple[str | Message, ...]
    headings = "report.heading.variable", *groups(study, analysis.event), "timeline.heading.follows"
    yield ReportTable(
        "simulated_courses", Message("timeline.gaps.caption"), found.gaps, headed(rows, *headings)
    )


def _prototypes(analysis: Analysis, found: Prototypes, followed: list[str]) -> Iterator[Block]:
    """In standard deviations: a band's mean, in its own unit, can be far from most in the band."""
    if not (names := analysis.ranked([name for name in found.channels if name in followed])):
        return
    curves = found.curves[:, :, [found.channels.index(name) for name in names]].round(3)
    event, step = np.divmod(np.arange(2 * curves.shape[1]), curves.shape[1])
    keys = pd.DataFrame({"event": event, "progress": step / step.max()})
    values = curves.reshape(len(keys), -1)
    labels = [input_name(analysis.study, name) for name in names]
    lines = charts.courses_chart(
        labels[:MOST_CURVES_DRAWN],
        [keys.assign(median=column) for column in values.T[:MOST_CURVES_DRAWN]],
        groups(analysis.study, analysis.event),
        [Message("timeline.admission"), Message("timeline.end")],
    )
    yield Figure("prototypes", caption := Message("timeline.prototypes.caption"), lines)
    heat = charts.heat_chart(labels, (curves[1] - curves[0]).T.tolist())
    yield Figure("prototypes_heat_map", Message("timeline.prototypes.heat"), heat)
    table = pd.concat([keys, pd.DataFrame(values, columns=names)], axis=1)
    yield ReportTable("prototypes", caption, table, on_page=False)
