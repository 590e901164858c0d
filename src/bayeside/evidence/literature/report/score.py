"""The sections that show the score and what it is worth in risk."""

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.evidence.literature.baselines import PAPER_DECILES
from bayeside.evidence.literature.building import Built
from bayeside.evidence.literature.figures import score_chart
from bayeside.evidence.literature.report.wording import ratio
from bayeside.evidence.literature.score import Distribution
from bayeside.report.content import Block, Bullets, Figure, ReportTable, Section
from bayeside.report.formatting import percent
from bayeside.study import YES

DECILES = np.arange(10, 100, 10)
GROUPS = ("Low", "Moderate", "High", "Very high")
ORIGINS = {
    "cohort": "the cohort",
    "study file": "the study file",
    "counts": "the studies' counts",
    "assumed": "assumed",
}
# The chart leaves out this percentage of patients at each end.
TAIL = 0.05


def points_table(built: Built) -> pd.DataFrame:
    """A row for each state of each factor."""
    tables = built.model.plan().tables
    shares = tables.marginals(np.full((len(tables.nodes), 1), -1))[0]
    rows = [
        (
            name,
            state,
            score,
            np.exp(built.pooled.slope * score),
            share,
            built.frequencies.origins[name],
        )
        for name, points in built.pooled.points.items()
        for state, score, share in zip(
            built.model.inputs[name].states,
            points,
            shares[tables.slots[tables.numbers[name]]],
            strict=True,
        )
    ]
    names = ["factor", "level", "points", "or_in_model", "frequency", "frequency_from"]
    return pd.DataFrame(rows, columns=names)


def score_section(built: Built, spread: Distribution, *, printed: bool) -> Section:
    study, pooled, data = built.model.study, built.pooled, points_table(built)
    scoring = data[data["factor"].duplicated()]
    pairs = zip(scoring["factor"], scoring["level"], strict=True)
    shown = pd.DataFrame(
        {
            "Finding": [
                study.label(n) + f": {study.level_label(n, s)}" * (s != YES) for n, s in pairs
            ],
            "Points": scoring["points"].round().astype(int),
            "Odds ratio in the model": scoring["or_in_model"].map(ratio),
            "Patients with it": scoring["frequency"].map(percent),
            "That share is from": scoring["frequency_from"].map(ORIGINS),
        }
    )
    formulas = [
        f"{setting}{': ' * bool(setting)}log-odds = {intercept:.3f} + {pooled.slope:g} × score"
        + f", which gives an overall risk of {percent(prevalence)}" * (not printed)
        for setting, intercept, prevalence in zip(
            _settings(built), pooled.intercepts, built.baselines.prevalences, strict=True
        )
    ]
    low, high = spread.percentiles(np.array([TAIL, 100 - TAIL]))
    grid = np.linspace(low - 1, high + 1, 100)
    curves = dict(zip(_settings(built), pooled.risk_at(grid).T, strict=True))
    among = "if every profile were equally likely" if printed else "given how common each factor is"
    blocks: list[Block] = [
        "Add up a patient's points. Any level that is not listed scores 0. Each 69 points "
        "double the odds."
        if not printed
        else "Add up a patient's points.",
        ReportTable("points", _points_caption(built), data, shown),
        Bullets([text[0].upper() + text[1:] + "." for text in formulas]),
        Figure(
            "score",
            f"The risk at each score, and the scores to expect {among}.",
            score_chart(spread.scores.astype(float), spread.shares, grid, curves),
        ),
        _deciles("deciles", f"Deciles of the score, {among}.", built, spread.percentiles(DECILES)),
        _quartiles(built, spread),
        ReportTable(
            "score_distribution",
            "Scores",
            pd.DataFrame({"score": spread.scores, "share": spread.shares}),
            on_page=False,
        ),
    ]
    if printed:
        caption = "The deciles that the paper prints in its Table 1, on this scale."
        blocks.append(_deciles("paper_table_1", caption, built, np.array(PAPER_DECILES)))
    return Section("The score", blocks)


def _points_caption(built: Built) -> str:
    caption = "Points are 100 times the log odds ratio."
    if built.corrected:
        caption = (
            "Points are 100 times the log odds ratio after correction: with these weights, "
            "patients like the cohort's would show the published crude ratios."
        )
    if "counts" in built.frequencies.origins.values():
        caption += (
            " Shares from counts hold for cohort and case-control studies, but not for trials "
            "or others that chose patients by the factor: for those, give it in the study file."
        )
    return caption


def _settings(built: Built) -> list[str]:
    table, study = built.baselines.table, built.model.study
    return [study.level_label(table.name, state) for state in table.states] if table else [""]


def _with_risks(
    name: str, caption: str, built: Built, data: pd.DataFrame, risks: Floats
) -> ReportTable:
    """`data`, then a column of risks for each setting."""
    shown = data.rename(columns=lambda column: column.replace("_", " ").capitalize())
    if "Share" in shown:
        shown["Share"] = shown["Share"].map(percent)
    for setting, column in zip(_settings(built), risks.T, strict=True):
        data[f"risk_{setting}" if setting else "risk"] = column
        shown[f"Risk, {setting}" if setting else "Risk"] = list(map(percent, column))
    return ReportTable(name, caption, data, shown)


def _deciles(name: str, caption: str, built: Built, scores: np.ndarray) -> ReportTable:
    data = pd.DataFrame({"percentile": DECILES, "score": scores})
    return _with_risks(name, caption, built, data, built.pooled.risk_at(scores))


def _quartiles(built: Built, spread: Distribution) -> ReportTable:
    groups = np.searchsorted(spread.percentiles(np.array([25, 50, 75])), spread.scores)
    rows, risks = [], []
    for group in np.unique(groups):
        scores, shares = spread.scores[groups == group], spread.shares[groups == group]
        rows.append((GROUPS[group], scores[0], scores[-1], shares.sum()))
        risks.append(np.average(built.pooled.risk_at(scores), axis=0, weights=shares))
    caption = (
        "Risk groups, parted at the quartiles, with their mean risks. Equal scores stay "
        "together, so the groups may differ in size or be fewer than four."
    )
    data = pd.DataFrame(rows, columns=["group", "score_from", "score_to", "share"])
    return _with_risks("quartiles", caption, built, data, np.array(risks))
