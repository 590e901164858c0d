"""Any additive model as an equation, and an equation as the table that reads back as it."""

from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Language, Message, in_language
from bayeside.model import RiskModel
from bayeside.model.equation import Equation, EquationTerm, Predictor
from bayeside.network import Term
from bayeside.study import Study

HEADINGS = (
    "variable", "level", "coefficient", "points", "se", "from", "to", "centre", "scale", "power",
    "min", "max", "mean", "sd", "frequency", "label", "unit",
)  # fmt: skip
# A piece of curve that is narrower than this share of its place is a step.
NARROWEST = 1e-5


def equation_of(model: RiskModel, outcome: str | None = None) -> Equation:
    """With the same risks for complete patients, and each input's own spread but no links."""
    plan, target = model.plan(outcome).additive, model.target(outcome)
    if hidden := [name for name in plan.node.parents if name not in target.evidence]:
        raise DataError(Message("equation.hidden_inputs", names=hidden))
    node, intercept, predictors = plan.node.continued, float(plan.node.weights[0]), []
    for at, (term, effect) in enumerate(zip(node.terms, node.effects, strict=True)):
        own, levels = plan.node.terms[at], model.inputs[term.parent].levels
        if model.equation:
            found = model.equation.predictors[at]
        elif levels:
            rises = zip(levels, (effect - effect[0]).tolist(), strict=True)
            found = Predictor(
                term.parent, tuple(EquationTerm(r, level=v) for v, r in rises), levels
            )
            intercept += float(effect[0])
        else:
            found, start = _curve(term, effect, own)
            intercept += start
        known = term.parent not in target.required
        predictors.append(_described(found, own.points, plan.masses[at]) if known else found)
    whole = model.equation or Equation((), intercept)
    return replace(whole, predictors=tuple(predictors))


def _curve(term: Term, effect: Floats, own: Term) -> tuple[Predictor, float]:
    """As a linear spline, with a term for each change of slope; and its share of the intercept."""
    knots, widths, rises = term.points, np.diff(term.points), np.diff(effect)
    narrow = widths < NARROWEST * np.maximum(np.abs(knots[1:]), np.ptp(own.points))
    slopes = np.where(narrow, 0.0, rises / widths)
    terms = [
        EquationTerm(float(rise), start=float(edge))
        for edge, rise in zip(knots[1:][narrow], rises[narrow], strict=True)
        if abs(rise) > 1e-9
    ]
    start, low, high = float(effect[0]), float(knots[0]), float(knots[-1])
    opened = [own.straight and bool(reach) for reach in own.reach or (0, 0)]
    if slopes.any():
        # The first slope holds everywhere, and turns about a knot that is near the patients.
        centre = float(knots[1 if opened[0] else 0])
        start = float(effect[1 if opened[0] else 0])
        terms.insert(0, EquationTerm(float(slopes[0]), centre=centre, power=1.0))
    kept = np.flatnonzero(~narrow)
    for at, change in zip(kept[1:], np.diff(slopes[kept]).tolist(), strict=True):
        if abs(change) * np.ptp(own.points) > 1e-9:
            # With neither a centre nor a scale, a row with a band would read as a step.
            knot, scale = float(knots[at]), 1.0 if knots[at] else 10.0
            terms.append(EquationTerm(change * scale, None, None, knot, None, knot, scale, 1.0))
    if slopes.any() and narrow[0]:
        terms[0] = replace(terms[0], coefficient=float(slopes[kept[0]]))
    found = Predictor(term.parent, tuple(terms) or (EquationTerm(0.0, power=1.0),))
    if slopes.any():
        found = replace(found, low=None if opened[0] else low, high=None if opened[1] else high)
    return found, start


def _described(predictor: Predictor, points: Floats, mass: Floats) -> Predictor:
    if predictor.levels:
        return replace(predictor, shares=tuple(mass.tolist()))
    if predictor.is_stepped:
        bands = np.searchsorted(predictor.edges, points, "right")
        shares = np.bincount(bands, mass, len(predictor.edges) + 1)
        return replace(predictor, shares=tuple(shares.tolist()))
    (low, high), values = predictor.limits, points.clip(*predictor.limits)
    mean = float(mass @ values)
    # Patients who all lie at the two ends have the one spread that no density has.
    variance = min(mass @ (values - mean) ** 2, 0.99 * (mean - low) * (high - mean))
    return replace(predictor, mean=mean, sd=float(np.sqrt(variance))) if variance > 0 else predictor


def terms_table(equation: Equation, study: Study, language: Language = "en") -> pd.DataFrame:
    value = "points" if equation.risks else "coefficient"
    rows = [{"variable": "intercept", value: equation.intercept, "se": equation.intercept_se}]
    for each in equation.predictors:
        declared = study.variable(each.name)
        own = [{"variable": each.name, **row} for row in _rows(each, value)]
        own[0] |= {"min": each.low, "max": each.high, "mean": each.mean, "sd": each.sd}
        own[0] |= {"label": in_language(declared.label, language) or None, "unit": declared.unit}
        rows += own
    return pd.DataFrame(rows, columns=HEADINGS).dropna(axis="columns", how="all")


def _rows(predictor: Predictor, value: str) -> Iterator[dict[str, object]]:
    shares = predictor.shares
    by_level = {term.level: term for term in predictor.terms}
    for at, level in enumerate(predictor.levels):
        term = by_level.get(level, EquationTerm(0.0))
        share = shares[at] if shares else None
        yield {"level": level, value: term.coefficient, "se": term.se, "frequency": share}
    for term in () if predictor.levels else predictor.terms:
        row: dict[str, object] = {value: term.coefficient, "se": term.se}
        row |= {"from": term.start, "to": term.stop}
        if term.power is not None:
            scale = None if term.scale == 1 else term.scale
            row |= {"centre": term.centre or None, "scale": scale, "power": term.power}
        elif shares:
            inside = replace(predictor, terms=(term,)).design(predictor.band_values)[:, 0]
            row["frequency"] = min(float(inside @ shares), 1.0)
        yield row


def as_file(table: pd.DataFrame, ending: str) -> str | bytes:
    from bayeside.bedside.xlsx import new_book
    from bayeside.core.csv_text import to_csv

    if ending == ".csv":
        return to_csv(table)
    file: BytesIO
    with new_book() as (book, file):
        sheet = book.add_worksheet("equation")
        sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
        for at, row in enumerate(table.astype(object).where(table.notna(), "").to_numpy(), start=1):
            sheet.write_row(at, 0, row)
    return file.getvalue()
