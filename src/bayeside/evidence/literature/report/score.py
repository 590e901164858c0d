"""The sections on the score: its points, its risks, and its fit to patients' outcomes."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.evidence.literature.building import BuiltScore
from bayeside.evidence.literature.figures import bands_chart, score_chart
from bayeside.evidence.literature.score import ScoreDistribution, ScoreValidation, validate_score
from bayeside.model import RiskModel
from bayeside.model.outcome import Outcome
from bayeside.report.content import Block, Bullets, Figure, ReportTable, Section
from bayeside.report.formatting import percent, ratio
from bayeside.report.performance import measure_name
from bayeside.study import YES
from bayeside.validation.performance import Performance

DECILES = np.arange(10, 100, 10)
PAPER_DECILES = (140, 173, 198, 220, 241, 263, 284, 310, 350)
MEASURES = ("auc", "brier", "calibration_intercept", "calibration_slope")
GROUPS = ("Low", "Moderate", "High", "Very high")
ORIGINS = {
    "cohort": "the cohort",
    "study file": "the study file",
    "counts": "the studies' counts",
    "assumed": "assumed",
}
# The chart leaves out this percentage of patients at each end.
TAIL = 0.05


def points_table(built: BuiltScore) -> pd.DataFrame:
    """A row for each state of each factor."""
    tables, parts = built.model.plan().tables, []
    shares = tables.marginals(np.full((len(tables.nodes), 1), -1))[0]
    for name, points in built.pooled.points.items():
        part = pd.DataFrame({"factor": name, "level": built.effects.states[name], "points": points})
        part["or_in_model"] = np.exp(built.pooled.slope * part["points"])
        part["frequency"] = shares[tables.slots[tables.numbers[name]]]
        parts.append(part.assign(frequency_from=built.frequencies.origins[name]))
    return pd.concat(parts, ignore_index=True)


def score_section(built: BuiltScore, spread: ScoreDistribution) -> Section:
    study, pooled, data = built.model.study, built.pooled, points_table(built)
    paper_scale, scoring = built.paper_scale, data[data["factor"].duplicated()]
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
        f"{setting}{': ' * bool(setting)}log-odds = {intercept:.3f} + {pooled.slope:.4g} × score"
        + f", which gives an overall risk of {percent(prevalence)}" * (not paper_scale)
        for setting, intercept, prevalence in zip(
            _settings(built), pooled.intercepts, built.baselines.prevalences, strict=True
        )
    ]
    low, high = spread.percentiles(np.array([TAIL, 100 - TAIL]))
    grid = np.linspace(low - 1, high + 1, 100)
    curves = dict(zip(_settings(built), pooled.risk_at(grid).T, strict=True))
    among = (
        "if every profile were equally likely" if paper_scale else "given how common each factor is"
    )
    doubling = (
        f" Any level that is not listed scores 0. Each {np.log(2) / pooled.slope:.0f} points "
        "double the odds."
    )
    chart = score_chart(spread.scores.astype(float), spread.shares, grid, curves)
    shares = pd.DataFrame({"score": spread.scores, "share": spread.shares})
    blocks: list[Block] = [
        "Add up a patient's points." + ("" if paper_scale else doubling),
        ReportTable("points", _points_caption(built), data, shown),
        Bullets([text[0].upper() + text[1:] + "." for text in formulas]),
        Figure("score", f"The risk at each score, and the scores to expect {among}.", chart),
        _deciles("deciles", f"Deciles of the score, {among}.", built, spread.percentiles(DECILES)),
        _quartiles(built, spread),
        ReportTable("score_distribution", "Scores", shares, on_page=False),
    ]
    if paper_scale:
        caption = "The deciles that the paper prints in its Table 1, on this scale."
        blocks.append(_deciles("paper_table_1", caption, built, np.array(PAPER_DECILES)))
    return Section("The score", blocks)


def _points_caption(built: BuiltScore) -> str:
    caption = "Points are 100 times the log odds ratio."
    if built.corrected:
        caption = (
            "Points are 100 times the log odds ratio after correction: with these weights, "
            "patients like the cohort's would show the published crude ratios."
        )
        if built.residual < 1:
            caption = (
                "Points are in proportion to the log odds ratios after correction: with these "
                "weights, patients like the cohort's would show the published crude ratios raised "
                f"to the power {built.residual:.2f}, since such ratios seldom hold in full."
            )
    if len(built.discounted) == len(built.pooled.points):
        caption = (
            "Points are 100 times the published log odds ratio. The odds ratios in the model are "
            f"discounted for overlap: raised to the power {built.discount:.2f}."
        )
    elif built.discounted:
        names = ", ".join(map(built.model.study.label, built.discounted))
        caption += f" Discounted for overlap, to {built.discount:.0%} of their points: {names}."
    if "counts" in built.frequencies.origins.values():
        caption += (
            " Shares from counts hold for cohort and case-control studies, but not for trials "
            "or others that chose patients by the factor: for those, give it in the study file."
        )
    return caption


def _settings(built: BuiltScore) -> list[str]:
    table, study = built.baselines.table, built.model.study
    return [study.level_label(table.name, state) for state in table.states] if table else [""]


def _with_risks(
    name: str, caption: str, built: BuiltScore, data: pd.DataFrame, risks: Floats
) -> ReportTable:
    """`data`, then a column of risks for each setting."""
    shown = data.rename(columns=lambda column: column.replace("_", " ").capitalize())
    if "Share" in shown:
        shown["Share"] = shown["Share"].map(percent)
    for setting, column in zip(_settings(built), risks.T, strict=True):
        data[f"risk_{setting}" if setting else "risk"] = column
        shown[f"Risk, {setting}" if setting else "Risk"] = list(map(percent, column))
    return ReportTable(name, caption, data, shown)


def _deciles(name: str, caption: str, built: BuiltScore, scores: Integers) -> ReportTable:
    data = pd.DataFrame({"percentile": DECILES, "score": scores})
    return _with_risks(name, caption, built, data, built.pooled.risk_at(scores))


def _quartiles(built: BuiltScore, spread: ScoreDistribution) -> ReportTable:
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


def validation_extras(
    model: RiskModel, prepared: pd.DataFrame, outcome: Outcome, seed: int
) -> tuple[Performance, Section, dict[str, Any]]:
    """A score's performance, and what validating it adds to the report and to `results.json`."""
    random, fixed = validate_score(model, prepared, outcome, seed)
    beside = fixed.performance.summary() | _goodness_of_fit(fixed)
    details = _goodness_of_fit(random) | {"fixed_effect": beside}
    return random.performance, _bands_section(random, fixed), details


def as_records(table: pd.DataFrame) -> Any:
    """Rows as JSON has them, with null for a gap."""
    return json.loads(table.to_json(orient="records"))


def _goodness_of_fit(found: ScoreValidation) -> dict[str, Any]:
    grouped, johnson = asdict(found.grouped) | {"p": found.grouped.p}, asdict(found.johnson)
    tests = {"grouped": grouped, "johnson": johnson, "bands": as_records(found.bands)}
    return {"goodness_of_fit": tests}


def _bands_section(random: ScoreValidation, fixed: ScoreValidation) -> Section:
    data = random.bands.assign(fixed_effect=fixed.bands["predicted"])
    text = data.loc[:, "predicted":].map(percent)
    # What was counted, unlike a risk, can be none or all.
    observed = data.filter(like="observed")
    text[observed.columns] = observed.map(lambda x: percent(x) if 0 < x < 1 else f"{x:.0%}")
    scores = data[["score_from", "score_to"]].round().astype(int).astype(str)
    seen, credible, predictive = (
        text[f"{kind}low"] + " to " + text[f"{kind}high"]
        for kind in ("observed_", "", "predictive_")
    )
    shown = pd.DataFrame(
        {
            "Score": scores.apply(lambda ends: " to ".join(ends.unique()), axis=1),
            "Events": data["events"].astype(str) + " of " + data["n"].astype(str),
            "Observed": text["observed"] + " (" + seen + ")",
            "Predicted": text["predicted"] + " (" + credible + ")",
            "In a new setting": predictive,
            "Fixed effect": text["fixed_effect"],
        }
    )
    names = [str(measure_name(name)) for name in MEASURES]
    names += ["Grouped chi-square", "Johnson's chi-square"]
    fits = pd.DataFrame(
        {"Measure": names, "This model": _figures(random), "Fixed-effect score": _figures(fixed)}
    )
    beside = "Beside the score that ignores differences between studies."
    blocks: list[Block] = [
        "A factor that was not recorded adds the points to be expected of such a patient.",
        Figure("score_bands", "Risk in each band of the score.", bands_chart(data)),
        ReportTable("score_bands", "The same bands, with 95% intervals.", data, shown),
        ReportTable("goodness_of_fit", beside, fits),
        "A small p, or Johnson's test rejecting in many more than 5% of draws, says that the risks "
        "are wrong for these patients. Passing does not say that they are useful: a model that "
        "gives everyone the overall risk passes both tests. Judge by the AUC and the calibration.",
    ]
    return Section("Observed and predicted risk by score", blocks)


def _figures(found: ScoreValidation) -> list[str]:
    grouped, johnson = found.grouped, found.johnson
    p = "p < 0.001" if grouped.p < 0.001 else f"p = {grouped.p:.3f}"
    return [
        *(f"{found.performance[name]:.2f}" for name in MEASURES),
        f"{grouped.statistic:,.1f} on {grouped.df} df, {p}",
        f"median {johnson.median:,.1f} on {johnson.df} df; rejects in "
        f"{johnson.share_rejecting:.0%} of draws",
    ]
