"""A points score: its table of risks, and the totals that patients can have."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayeside.core.arrays import Flags, Floats
from bayeside.core.errors import DataError, LimitError, refuse
from bayeside.core.logistic import fit_logistic
from bayeside.core.messages import Message, Place, series
from bayeside.core.questions import BLANK, Choice, Question, ask_first
from bayeside.evidence.equation.options import EquationOptions
from bayeside.evidence.equation.rows import figure, shares
from bayeside.model.equation import Equation, Predictor, ScoreBand
from bayeside.network.risk_table import SLACK, RiskTable
from bayeside.study import Study

UNITS = (1.0, 0.5, 0.25, 0.1, 0.05, 0.01)
MOST_TOTALS = 3000
# A table's 0% and 100% are this far from certain, so that one surprise cannot ruin a check.
LEAST_RISK = 0.0002
_N = r"([-−]?\d+(?:[.,]\d+)?)"
_RUN = re.compile(rf"{_N} *(?:-|–|to|à|a) *{_N}")
_OPEN = re.compile(rf"([<>≤≥]=?)? *{_N} *(\+)?")
# Stands for "strictly", in "<3": less than any unit.
_HAIR = 0.001


def read_risks(
    equation: Equation, study: Study, place: Place, places: Mapping[str, Place]
) -> Equation:
    """With the study's table, which must give one risk for each total that can occur."""
    refuse(
        Message("equation.points_need_range", places[each.name])
        for each in equation.predictors
        if not (each.levels or each.is_stepped or np.isfinite(each.limits).all())
    )
    written = EquationOptions.of(study).risks
    if not written:
        choice = Choice(Message("equation.choice.risks"), {"equation": {"risks": BLANK}})
        ask_first(Question(Message("equation.no_risks", place), (choice,)))
    if isinstance(written, str):
        parts = (re.split(r":|(?<![<>])=", part) for part in written.split(";") if part.strip())
        pairs = [(part[0].strip(), ":".join(part[1:]).strip()) for part in parts]
    else:
        pairs = list(written.items())
    risks = shares([risk for _, risk in pairs])
    # Beside 2%, a bare 0.5 may mean 0.5% as well as a half.
    refuse(
        Message("equation.bare_risk", totals=totals, risk=text)
        for (totals, text), risk in zip(pairs, risks, strict=True)
        if risk and risk == figure(text) and any("%" in other for _, other in pairs)
    )
    bands = [_band(totals, risk) for (totals, _), risk in zip(pairs, risks, strict=True)]
    refuse(
        Message("equation.risk_entry", totals=totals, risk=risk)
        for (totals, risk), band in zip(pairs, bands, strict=True)
        if band is None
    )
    ordered = sorted(filter(None, bands), key=lambda b: -math.inf if b.low is None else b.low)
    equation = replace(equation, risks=tuple(ordered))
    totals, possible = _totals(equation)
    entries = np.sum([band.holds(totals) for band in equation.risks], axis=0)
    for code, wrong in (("equation.no_risk_for", entries < 1), ("equation.two_risks", entries > 1)):
        if found := totals[wrong & possible].tolist():
            raise DataError(Message(code, totals=series(f"{t:g}" for t in found), count=len(found)))
    return equation


def _band(totals: str, risk: float | None) -> ScoreBand | None:
    if risk is None or not 0 <= risk <= 1:
        return None
    if run := _RUN.fullmatch(totals.strip()):
        low, high = (figure(end) or 0.0 for end in run.groups())
        return ScoreBand(risk, low, high) if low <= high else None
    if not (end := _OPEN.fullmatch(totals.strip())):
        return None
    sign, total = end[1] or ("≥" if end[3] else ""), figure(end[2]) or 0.0
    if not sign:
        return ScoreBand(risk, total, total)
    if sign[0] in "<≤":
        return ScoreBand(risk, None, total - _HAIR * (sign == "<"))
    return ScoreBand(risk, total + _HAIR * (sign == ">"))


def _points(predictor: Predictor) -> Floats:
    """Those that a variable can give: all of them, or a curve's at many values."""
    if predictor.levels:
        return predictor.effect(np.arange(len(predictor.levels), dtype=float))
    if predictor.is_stepped:
        return predictor.effect(predictor.band_values)
    return predictor.effect(np.linspace(*predictor.limits, 4 * MOST_TOTALS))


def unit_of(equation: Equation) -> float:
    """The largest part of a point of which every step and every entry is a multiple."""
    terms = [term for each in equation.predictors for term in each.terms if term.power is None]
    ends = [round(end, 2) for b in equation.risks for end in (b.low, b.high) if end is not None]
    numbers = np.array([equation.intercept, *(term.coefficient for term in terms), *ends])
    for unit in UNITS:
        if np.allclose(numbers / unit, np.rint(numbers / unit), rtol=0, atol=1e-6):
            return unit
    raise DataError(Message("equation.fine_points"))


def _totals(equation: Equation) -> tuple[Floats, Flags]:
    """Every multiple of the unit that averaging may reach, and whether a patient can have it."""
    unit, lowest, possible = unit_of(equation), 0, np.ones(1)
    least = most = equation.intercept
    for points in map(_points, equation.predictors):
        steps = np.rint(points / unit).astype(int)
        if len(possible) + np.ptp(steps) > MOST_TOTALS:
            raise LimitError(Message("equation.too_many_totals", limit=MOST_TOTALS))
        possible = np.convolve(possible, np.bincount(steps - steps.min())).clip(0, 1)
        lowest, least, most = lowest + steps.min(), least + points.min(), most + points.max()
    # Points per unit may sum to a little beyond their rounded ends.
    spare = sum(not (each.levels or each.is_stepped) for each in equation.predictors)
    totals = (
        equation.intercept + unit * (lowest + np.arange(-spare, len(possible) + spare))
    ).round(6)
    reached = (totals > least - unit * (1 - SLACK)) & (totals <= most + unit * SLACK)
    return totals, reached & (np.pad(possible, spare, constant_values=1) > 0)


def risk_table(
    equation: Equation, spreads: Sequence[tuple[Floats, Floats]]
) -> tuple[RiskTable, float, float]:
    """The table, and the intercept and slope per point of the logistic curve nearest to it.

    `spreads` holds each variable's points and their shares, by which the totals are weighed.
    """
    totals, unit = _totals(equation)[0], unit_of(equation)
    holds = np.array([band.holds(totals) for band in equation.risks])
    covered = np.flatnonzero(holds.any(axis=0))
    nearest = covered[(np.searchsorted(covered, np.arange(len(totals)), "right") - 1).clip(0)]
    risks = np.array([band.risk for band in equation.risks])[holds.argmax(axis=0)][nearest]
    risks = risks.clip(LEAST_RISK, 1 - LEAST_RISK)
    lowest, mass = equation.intercept, np.ones(1)
    for points, share in spreads:
        steps = np.rint(points / unit).astype(int)
        mass = np.convolve(mass, np.bincount(steps - steps.min(), share))
        lowest += unit * steps.min()
    weight = np.interp(totals, lowest + unit * np.arange(len(mass)), mass, 0, 0) + 0.02 / len(
        totals
    )
    design = np.column_stack([np.ones(len(totals)), totals - totals.mean()])
    level, slope = fit_logistic(design, risks, weight=weight, precision=1e-6).coefficients
    # Few digits, so that the calculator's rounded weights stay whole multiples of a step.
    slope = float(f"{math.copysign(max(abs(slope), 0.01), slope):.3g}")
    intercept = round(float(level - slope * totals.mean()), 3)
    return RiskTable(intercept + slope * totals[0], slope * unit, risks), intercept, slope
