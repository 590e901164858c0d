"""A short score and its risk groups, in a report."""

import pandas as pd

from bayeside.core.messages import Message, worded
from bayeside.model.points import Scorecard
from bayeside.report.content import ReportTable
from bayeside.report.formatting import headed, risk_figure, share_figure
from bayeside.report.names import level_name, with_unit
from bayeside.study import Study


def score_table(study: Study, card: Scorecard, suffix: str = "") -> ReportTable:
    rows, saved = [], []
    for finding in card.findings:
        name, states = finding.column.name, finding.column.states
        bands = [
            Message(
                "report.score.band",
                states=[level_name(study, name, states[at]) for at in members],
                points=points,
            )
            for members, points in finding.bands
        ]
        rows.append(
            (with_unit(study, name), Message("report.list", items=bands), finding.not_measured)
        )
        saved += [(name, *pair) for pair in zip(states, finding.points, strict=True)]
        saved.append((name, worded(Message("bedside.not_measured")), finding.not_measured))
    shown = headed(rows, "report.heading.input", "bedside.card.points", "bedside.not_measured")
    data = pd.DataFrame(saved, columns=["input", "state", "points"])
    return ReportTable(f"score{suffix}", Message("report.score.items"), data, shown)


def groups_table(card: Scorecard, groups: pd.DataFrame, suffix: str = "") -> ReportTable:
    rows = []
    for totals, row in zip(card.runs, groups.itertuples(), strict=True):
        value, low, high = map(share_figure, (row.observed, row.low, row.high))
        observed = value and Message("report.between", value=value, low=low, high=high)
        unseen = share_figure(row.cross_validated)
        rows.append((totals_name(totals), risk_figure(row.risk), row.n, observed, unseen))
    shown = headed(
        rows,
        *("bedside.card.total", "report.chart.predicted", "report.heading.patients"),
        *("report.score.observed", "report.score.cross_validated"),
    )
    return ReportTable(f"score_groups{suffix}", Message("report.score.groups"), groups, shown)


def totals_name(totals: range) -> str:
    return str(totals[0]) if len(totals) == 1 else f"{totals[0]}–{totals[-1]}"
