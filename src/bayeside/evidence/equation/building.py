"""An equation as a model whose risks are the published ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from bayeside.core.arrays import Floats
from bayeside.core.errors import LimitError
from bayeside.core.logistic import expit, logit
from bayeside.core.messages import Message
from bayeside.evidence.equation import distributions
from bayeside.evidence.equation.distributions import Distribution
from bayeside.evidence.equation.scores import risk_table
from bayeside.model import RiskModel, Source, Target
from bayeside.model.encoders import code
from bayeside.model.equation import Equation, Predictor
from bayeside.model.invented import invent
from bayeside.network import AdditiveNode, Gaussian, Network, Term
from bayeside.study import BINARY, Column, Study

# All curves together stray no further from the published log-odds: 0.0004 of risk at most.
TOLERANCE = 0.0016
MOST_KNOTS = 4000
# A step rises over this share of its edge, which no measurement can tell from none.
STEP_WIDTH = 1e-10
# A line with no end carries on for this many times the spread of its knots.
FAR = 1e4
SIMULATED_PATIENTS = 4000


class _Part(NamedTuple):
    """A predictor's term, and how its coefficients become weights and a share of the intercept."""

    term: Term
    weights: Floats
    offset: Floats


def build(
    equation: Equation, study: Study, outcome: str, known: Mapping[str, Distribution]
) -> RiskModel:
    """`known` says how some inputs are spread. The paper speaks for the others, if it can."""
    spread = distributions.completed(equation, dict(known))
    predictors, is_score = equation.predictors, bool(equation.risks)
    curves = sum(any(t.power not in (None, 1) for t in each.terms) for each in predictors)
    tolerance = TOLERANCE / max(curves, 1) / (10 if is_score else 1)
    parts = [_part(each, spread[each.name], tolerance, is_score) for each in predictors]
    to_weights = block_diag(1.0, *(part.weights for part in parts))
    to_weights[0, 1:] = np.concatenate([part.offset for part in parts])
    coefficients = [equation.intercept, *(t.coefficient for p in predictors for t in p.terms)]
    weights, table = to_weights @ coefficients, None
    if is_score:
        points = [(p.effect(spread[p.name].points), spread[p.name].mass) for p in predictors]
        table, intercept, slope = risk_table(equation, points)
        weights = slope * weights
        weights[0] += intercept
    certain = Gaussian(weights, np.zeros((len(weights), len(weights))))
    terms = tuple(part.term for part in parts)
    node = AdditiveNode(
        outcome, BINARY, terms, weights, (certain,), table=table, unknown_uncertainty=True
    )
    required = tuple(name for name, each in spread.items() if not each.known)
    model = RiskModel(
        study=study,
        columns=tuple(_column(each, spread[each.name]) for each in predictors),
        network=Network((*(each.table for each in spread.values()), node)),
        targets=(Target(outcome, tuple(spread), required=required),),
        sources=(Source("equation", 1),),
        equation=equation,
    )
    if is_score or (covariance := _covariance(model, equation)) is None:
        return model
    posterior = (Gaussian(weights, to_weights @ covariance @ to_weights.T),)
    node = replace(node, posterior=posterior, unknown_uncertainty=False)
    return model.with_nodes([node])


def at_prevalence(model: RiskModel, prevalence: float) -> Equation:
    """The model's equation, with the baseline at which its average risk is `prevalence`."""
    from scipy.optimize import brentq

    equation, node = model.equation, model.network.additive[model.target().name]
    assert equation

    def excess(shift: float) -> float:
        if node.table is None:
            moved = replace(node, weights=node.weights + shift * np.eye(len(node.weights))[0])
        else:
            risks = expit(logit(node.table.risks) + shift)
            moved = replace(node, table=replace(node.table, risks=risks))
        trial = model.with_nodes([moved])
        return float(trial.plan().overall.risk[0]) - prevalence

    start = -node.weights[0] - model.plan().additive.average_effects.sum()
    reach = 25 + sum(float(np.ptp(effect)) for effect in node.effects)
    start, reach = (float(logit(prevalence)), 9.0) if node.table else (start, reach)
    shift = float(brentq(excess, start - reach, start + reach, xtol=1e-8))
    if node.table is None:
        return replace(equation, intercept=equation.intercept + shift, intercept_se=None)
    ends = node.table.risks.min(), node.table.risks.max()
    bands = (
        replace(b, risk=float(expit(logit(np.clip(b.risk, *ends)) + shift))) for b in equation.risks
    )
    return replace(equation, risks=tuple(bands))


def _column(predictor: Predictor, spread: Distribution) -> Column:
    """Its usual range, by which other units are recognised, is the best that anything gives."""
    column, mean, sd = spread.column, predictor.mean, predictor.sd
    if column.levels:
        return column
    if np.isfinite(predictor.limits).all():
        return replace(column, usual=predictor.limits, median=None)
    if column.usual is None and mean is not None and sd is not None and mean > 3 * sd:
        low, high = (float(f"{mean + side * 3 * sd:.3g}") for side in (-1, 1))
        return replace(column, usual=(low, high))
    return column


def _part(predictor: Predictor, spread: Distribution, tolerance: float, is_score: bool) -> _Part:
    name, count = predictor.name, len(predictor.terms)
    if predictor.levels:
        design = predictor.design(spread.points)
        # A level that shares the reference's zero can still come to differ from it.
        spare = np.eye(len(design))[:, ~design.any(axis=1)][:, 1:]
        basis = np.column_stack([design, spare])
        return _Part(Term(name, basis), np.eye(basis.shape[1], count), np.zeros(count))
    knots = _knots(predictor, spread.points, tolerance)
    on_knots = np.zeros((len(spread.spread), len(knots)))
    on_knots[:, np.searchsorted(knots, spread.points)] = spread.spread
    design, weights, offset = predictor.design(knots), np.eye(count), np.zeros(count)
    if predictor.is_stepped:
        return _Part(Term(name, design, knots, on_knots), weights, offset)
    mass = np.zeros(len(knots))
    mass[np.searchsorted(knots, spread.points)] = spread.mass
    # A score's points stay uncentred, so that its totals are whole with any of them missing.
    offset = offset if is_score else mass @ design
    basis = design - offset
    coefficients = np.array([term.coefficient for term in predictor.terms])
    if not any(term.se for term in predictor.terms) and coefficients.any():
        # With no errors to tell them apart, the terms of one curve move together.
        basis, weights = (
            basis @ coefficients[:, None],
            coefficients[None] / (coefficients @ coefficients),
        )
    sizes = np.sqrt(mass @ (basis - mass @ basis) ** 2)
    sizes = np.maximum(sizes, 0.01 * np.ptp(basis, axis=0)).clip(1e-12)
    down, up = FAR * np.ptp(knots) * np.isinf(predictor.limits)
    reach = (float(down), float(up)) if down or up else None
    term = Term(name, basis / sizes, knots, on_knots, reach, straight=reach is not None)
    return _Part(term, weights * sizes[:, None], offset)


def _knots(predictor: Predictor, points: Floats, tolerance: float) -> Floats:
    """Those between which the published curve is straight, to within `tolerance`."""
    edges, ends = np.array(predictor.edges), np.array(predictor.limits)
    before = edges - STEP_WIDTH * np.maximum(np.abs(edges), 1e-3)
    if predictor.is_stepped:
        return np.unique([*points, *edges, *before])
    jumps = np.abs(predictor.effect(edges) - predictor.effect(before)) > tolerance / 100
    knots = np.unique([*points, *edges, *before[jumps], *ends[np.isfinite(ends)]])
    # An open end takes its slope from a piece that lies beyond every band.
    outer = knots[[0, -1]] + (np.ptp(knots) / 10 or 1.0) * np.array([-1, 1])
    knots = np.unique([*knots, *outer[np.isinf(ends)]])
    shares = np.array([0.25, 0.5, 0.75])
    while len(knots) <= MOST_KNOTS:
        inside = knots[:-1, None] + np.diff(knots)[:, None] * shares
        lines = np.interp(inside, knots, predictor.effect(knots))
        errors = np.abs(predictor.effect(inside.ravel()).reshape(inside.shape) - lines).max(axis=1)
        if not (bent := (errors > 0.9 * tolerance) & ~np.isin(knots[:-1], before)).any():
            return knots
        if len(finer := np.union1d(knots, inside[bent, 1])) == len(knots):
            break
        knots = finer
    raise LimitError(Message("equation.too_steep", name=predictor.name))


def _covariance(model: RiskModel, equation: Equation) -> Floats | None:
    """Of the published coefficients, or None if their standard errors are not all there.

    Papers give no correlations. They are those of the inverse information among patients like the
    model's, which also implies the intercept's error. Failing that, there are taken to be none.
    """
    terms = [term for each in equation.predictors for term in each.terms]
    if any(term.coefficient and not term.se for term in terms):
        return None
    errors = np.array([equation.intercept_se or 0.0, *(term.se or 0.0 for term in terms)])
    free = np.append(True, errors[1:] > 0)
    unrelated = np.diag(errors**2) if equation.intercept_se else None
    if model.target().required or free.sum() < 2:
        return unrelated
    patients = invent(model, None, SIMULATED_PATIENTS)
    risks = model.risks(patients)
    design = _design(equation.predictors, patients, model)[:, free]
    information = (design.T * risks * (1 - risks)) @ design
    sizes = np.sqrt(np.diag(information)).clip(1e-300)
    if np.linalg.cond(scaled := information / np.outer(sizes, sizes)) > 1e12:
        return unrelated
    inverse = np.linalg.inv(scaled) / np.outer(sizes, sizes)
    ratios = errors[free] / np.sqrt(np.diag(inverse))
    ratios[0] = ratios[0] or np.median(ratios[1:])
    covariance = np.zeros((len(errors), len(errors)))
    covariance[np.ix_(free, free)] = inverse * np.outer(ratios, ratios)
    return covariance


def _design(predictors: Sequence[Predictor], patients: pd.DataFrame, model: RiskModel) -> Floats:
    parts = (p.design(code(patients[p.name], model.inputs[p.name])[1]) for p in predictors)
    return np.column_stack([np.ones(len(patients)), *parts])


def total(model: RiskModel, patients: pd.DataFrame) -> Floats:
    """The log-odds, or the points, of a typed frame with no gaps, straight from the terms."""
    assert model.equation
    predictors = model.equation.predictors
    coefficients = [term.coefficient for each in predictors for term in each.terms]
    return _design(predictors, patients, model) @ [model.equation.intercept, *coefficients]
