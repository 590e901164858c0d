"""Carrying a curve into a range that a new site's patients have, as adults after children."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayeside.core.arrays import Floats
from bayeside.fitting.discretisation import describe
from bayeside.model import RiskModel
from bayeside.model.extrapolation import extrapolation_deviation, reaches
from bayeside.network import Term
from bayeside.study import Column
from bayeside.updating.extension import with_weights

# A curve grows once this many patients, and this share, lie well beyond one of its ends.
FEWEST_BEYOND, LEAST_SHARE = 8, 0.1
# The prior variance of its change of slope there, relative to a line's.
CHANGE_OF_SLOPE = 0.5


def with_ranges(model: RiskModel, batch: pd.DataFrame) -> RiskModel:
    """Earlier patients all but never lay on the new stretch, so their likelihood still holds."""
    for name in sorted(set(model.inputs).intersection(batch.select_dtypes("number"))):
        values = batch[name].dropna()
        for side in (-1, 1):
            column = model.inputs[name]
            far = extrapolation_deviation(values.to_numpy(float), column) > 0
            count = (far & (side * values > side * (column.median or 0)).to_numpy()).sum()
            if count >= max(FEWEST_BEYOND, LEAST_SHARE * len(values)):
                model = _with_stretch(model, column, values, side)
    return model


def _with_stretch(model: RiskModel, column: Column, values: pd.Series, side: int) -> RiskModel:
    """The line carries on along everyone's normal score, and a new weight may bend it there."""
    scale = describe(values, model.study.variable(column.name), states=1)[1]
    assert scale and column.usual
    end = column.usual[side > 0]
    beyond = side * scale.knots > side * end
    if not beyond.any():
        return model
    knots, tails = scale.knots[beyond], (1 - scale.ranks if side > 0 else scale.ranks)[beyond]
    earlier = float(model.network.tables[column.name].counts.sum())
    everyone, past = earlier + len(values), int((side * values > side * end).sum())
    scores = (ndtri((past + 1) / everyone) - ndtri(tails * len(values) / everyone)).clip(0)
    # The new weight follows ranks, which make far less of the extremes than normal scores do.
    ranks = (1 - tails * len(values) / past).clip(0)
    rises = side * np.column_stack([scores, ranks * scores.mean() / max(ranks.mean(), 1e-9)])
    usual = (column.usual[0], float(knots[-1])) if side > 0 else (float(knots[0]), column.usual[1])
    wider = replace(column, usual=usual)
    edges = np.concatenate([[0.0], np.sort(tails)[:-1] / 2 + np.sort(tails)[1:] / 2, [tails.max()]])
    masses = np.diff(edges)[::-side] * len(values) / earlier
    terms = {}
    for node in model.network.additive.values():
        if (term := node.curves.get(column.name)) and term.reach:
            plan = model.plan(node.name)
            shares = plan.state_shares[plan.tables.slots[plan.tables.numbers[column.name]]]
            terms[node.name] = _longer(term, wider, knots, rises, masses, shares)
    if not terms:
        return model
    nodes = {node.name: node for node in model.network.nodes}
    columns = tuple(wider if each.name == column.name else each for each in model.columns)
    return with_weights(model, terms, CHANGE_OF_SLOPE, nodes, columns)


def _longer(
    term: Term, column: Column, knots: Floats, rises: Floats, masses: Floats, shares: Floats
) -> Term:
    """`masses` are the patients at the new knots, on the scale of the states' `shares`."""
    assert term.knots is not None and term.spread is not None
    rows = np.tile(term.basis[-1 if knots[0] > term.knots[-1] else 0], (len(knots), 1))
    rows[:, 0] += rises[:, 0]
    basis = np.block([[term.basis, np.zeros((len(term.basis), 1))], [rows, rises[:, 1:]]])
    states = np.searchsorted(column.cuts, knots, "right") == np.arange(len(shares))[:, None]
    mass = np.hstack([term.spread * shares[:, None].clip(1e-9), states * masses])
    spread = np.round(mass / mass.sum(axis=1, keepdims=True), 3)
    every = np.append(term.knots, knots)
    order = np.argsort(every)
    spread = spread[:, order] / spread.sum(axis=1, keepdims=True)
    return Term(term.parent, basis[order], every[order], spread, reaches(column))
