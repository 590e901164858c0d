"""The section on the score: its points and its risks."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.core.messages import Message, Words
from bayeside.evidence.literature.building import BuiltScore
from bayeside.evidence.literature.figures import BARS, score_chart
from bayeside.evidence.literature.score import ScoreDistribution
from bayeside.report.content import Block, Bullets, Figure, ReportTable, Section
from bayeside.report.formatting import headed, ratio_figure, risk_figure, sentences
from bayeside.report.names import finding_name, level_name
from bayeside.study import YES

DECILES = np.arange(10, 100, 10)
PAPER_DECILES = (140, 173, 198, 220, 241, 263, 284, 310, 350)
GROUPS = ("Low", "Moderate", "High", "Very high")
# The chart leaves out this percentage of patients at each end.
TAIL = 0.05


def points_table(built: BuiltScore) -> pd.DataFrame:
    """A row for each state of each factor."""
    plan, parts = built.model.plan(), []
    tables, shares = plan.tables, plan.state_shares
    for name, points in built.pooled.points.items():
        part = pd.DataFrame({"factor": name, "level": built.effects.states[name], "points": points})
        part["or_in_model"] = np.exp(built.pooled.slope * part["points"])
        part["frequency"] = shares[tables.slots[tables.numbers[name]]]
        parts.append(part.assign(frequency_from=built.frequencies.origins[name]))
    return pd.concat(parts, ignore_index=True)


def score_section(
    built: BuiltScore, spread: ScoreDistribution, places: Mapping[str, int]
) -> Section:
    """`places` orders the factors."""
    pooled, paper_scale = built.pooled, built.paper_scale
    low, high = spread.percentiles(np.array([TAIL, 100 - TAIL]))
    grid = np.linspace(low - 1, high + 1, 100)
    bars = np.histogram(spread.scores, BARS, (grid[0], grid[-1]), weights=spread.shares)[0]
    chart = score_chart(bars, grid, pooled.risk_at(grid).T, list(_settings(built).values()))
    among = Message(f"literature.score.among.{'profiles' if paper_scale else 'patients'}")
    doubling = Message("literature.score.doubling", points=np.log(2) / pooled.slope)
    shares = pd.DataFrame({"score": spread.scores, "share": spread.shares})
    caption = Message("literature.score.deciles", among=among)
    blocks: list[Block] = [
        sentences(Message("literature.score.add_up"), None if paper_scale else doubling),
        _points(built, places),
        Bullets(list(_formulas(built))),
        Figure("score", Message("literature.score.chart", among=among), chart),
        _deciles("deciles", caption, built, spread.percentiles(DECILES)),
        _quartiles(built, spread),
        ReportTable("score_distribution", Message("literature.score"), shares, on_page=False),
    ]
    if paper_scale:
        caption = Message("literature.score.paper_deciles")
        blocks.append(_deciles("paper_table_1", caption, built, np.array(PAPER_DECILES)))
    return Section(Message("literature.score"), blocks)


def _points(built: BuiltScore, places: Mapping[str, int]) -> ReportTable:
    study, data = built.model.study, points_table(built)
    scoring = data[data["factor"].duplicated()].to_dict("records")
    rows = (
        (
            study.labels(name) if row["level"] == YES else finding_name(study, name, row["level"]),
            round(row["points"]),
            ratio_figure(row["or_in_model"]),
            risk_figure(row["frequency"]),
            Message(f"literature.origin.{row['frequency_from'].replace(' ', '_')}"),
        )
        for row in sorted(scoring, key=lambda row: places[row["factor"]])
        for name in [row["factor"]]
    )
    headings = (f"literature.heading.{key}" for key in ("points", "in_model", "with_it", "origin"))
    counted = "counts" in built.frequencies.origins.values()
    caption = sentences(
        points_caption(built), Message("literature.points.from_counts") if counted else None
    )
    shown = headed(rows, "report.heading.finding", *headings)
    return ReportTable("points", caption, data, shown, whole=True)


def points_caption(built: BuiltScore) -> Message:
    if len(built.discounted) == len(built.pooled.points):
        return Message("literature.points.all_discounted", discount=built.discount)
    how = Message(f"literature.points.{'corrected' if built.corrected else 'plain'}")
    if built.corrected and built.residual < 1:
        how = Message("literature.points.tempered", power=built.residual)
    names = list(map(built.model.study.labels, built.discounted))
    some = Message("literature.points.some_discounted", discount=built.discount, names=names)
    return sentences(how, some if names else None)


def _formulas(built: BuiltScore) -> Iterator[Message]:
    pooled, settings = built.pooled, _settings(built).values()
    for setting, intercept, prevalence in zip(
        settings, pooled.intercepts, built.baselines.prevalences, strict=True
    ):
        formula = Message("literature.score.formula", intercept=intercept, slope=pooled.slope)
        if not built.paper_scale:
            formula = sentences(
                formula, Message("literature.score.overall", risk=risk_figure(prevalence))
            )
        yield Message("report.finding", label=setting, value=formula) if setting else formula


def _settings(built: BuiltScore) -> dict[str, Words]:
    table, study = built.baselines.table, built.model.study
    return {s: level_name(study, table.name, s) for s in table.states} if table else {"": ""}


def _with_risks(
    name: str,
    caption: Message,
    built: BuiltScore,
    data: pd.DataFrame,
    risks: Floats,
    **worded_columns: list[Message],
) -> ReportTable:
    """`data`, then a column of risks for each setting."""
    headings = [Message(f"literature.heading.{column}") for column in data]
    cells = data.assign(**worded_columns).itertuples(index=False)
    rows = [(*row, *map(risk_figure, own)) for row, own in zip(cells, risks, strict=True)]
    study, table = built.model.study, built.baselines.table
    for (state, label), column in zip(_settings(built).items(), risks.T, strict=True):
        data[f"risk_{study.level_label(table.name, state)}" if table else "risk"] = column
        risk_in = Message("literature.heading.risk_in", setting=label)
        headings.append(risk_in if table else Message("literature.chart.risk"))
    return ReportTable(name, caption, data, headed(rows, *headings))


def _deciles(name: str, caption: Message, built: BuiltScore, scores: Integers) -> ReportTable:
    data = pd.DataFrame({"percentile": DECILES, "score": scores})
    return _with_risks(name, caption, built, data, built.pooled.risk_at(scores))


def _quartiles(built: BuiltScore, spread: ScoreDistribution) -> ReportTable:
    groups = np.searchsorted(spread.percentiles(np.array([25, 50, 75])), spread.scores)
    rows, risks = [], []
    for group in np.unique(groups):
        scores, shares = spread.scores[groups == group], spread.shares[groups == group]
        rows.append((GROUPS[group], scores[0], scores[-1], shares.sum()))
        risks.append(np.average(built.pooled.risk_at(scores), axis=0, weights=shares))
    data = pd.DataFrame(rows, columns=["group", "score_from", "score_to", "share"])
    return _with_risks(
        "quartiles",
        Message("literature.score.quartiles"),
        built,
        data,
        np.array(risks),
        group=[Message(f"literature.group.{group}") for group in np.unique(groups)],
        share=list(map(risk_figure, data["share"])),
    )
