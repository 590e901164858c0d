"""A score's fit to patients' outcomes: risk by band, and tests of goodness of fit."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd

from bayeside.core.messages import Message, Words, worded
from bayeside.evidence.literature.figures import bands_chart
from bayeside.evidence.literature.score import ScoreValidation, validate_score
from bayeside.model import RiskModel
from bayeside.model.outcome import Outcome
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import headed, number, p_value, risk_figure, share_figure
from bayeside.report.performance import measure_name
from bayeside.validation.performance import Performance

MEASURES = ("auc", "brier", "calibration_intercept", "calibration_slope")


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
    shown = headed(
        (_band(row) for _, row in data.iterrows()),
        *(f"literature.heading.{key}" for key in ("score", "events", "observed", "predicted")),
        *("report.forest.predictive", "literature.heading.fixed"),
    )
    tests = Message("literature.fit.grouped"), Message("literature.fit.johnson")
    names = [*map(measure_name, MEASURES), *tests]
    rows = list(zip(names, _figures(random), _figures(fixed), strict=True))
    columns = ["Measure", "This model", "Fixed-effect score"]
    fits = pd.DataFrame([[worded(cell, "en") for cell in row] for row in rows], columns=columns)
    both = headed(rows, "report.heading.measure", "literature.fit.own", "literature.chart.fixed")
    blocks: list[Block] = [
        Message("literature.fit.gaps"),
        Figure("score_bands", Message("literature.fit.bands"), bands_chart(data)),
        ReportTable("score_bands", Message("literature.fit.bands_table"), data, shown),
        ReportTable("goodness_of_fit", Message("literature.fit.beside"), fits, both),
        Message("literature.fit.reading"),
    ]
    return Section(Message("literature.fit.title"), blocks)


def _band(row: pd.Series) -> tuple[Words, ...]:
    low, high = (number(round(row[end]), "d") for end in ("score_from", "score_to"))
    # What was counted, unlike a risk, can be none or all.
    seen = [share_figure(row[f"observed{end}"]) for end in ("", "_low", "_high")]
    risks = [risk_figure(row[key]) for key in ("predicted", "low", "high")]
    wide = [risk_figure(row[f"predictive_{end}"]) for end in ("low", "high")]
    return (
        low if low == high else Message("report.sites.range", low=low, high=high),
        Message("literature.fit.events", events=int(row["events"]), n=int(row["n"])),
        *(Message("report.between", value=v, low=a, high=b) for v, a, b in (seen, risks)),
        Message("report.sites.range", low=wide[0], high=wide[1]),
        risk_figure(row["fixed_effect"]),
    )


def _figures(found: ScoreValidation) -> list[Message]:
    grouped, johnson = found.grouped, found.johnson
    return [
        *(number(found.performance[name], ".2f") for name in MEASURES),
        Message(
            "literature.fit.test", value=grouped.statistic, df=grouped.df, p=p_value(grouped.p)
        ),
        Message(
            "literature.fit.draws",
            median=johnson.median,
            df=johnson.df,
            share=johnson.share_rejecting,
        ),
    ]
