"""The whole model as a frame, from which a complete patient's risk can be worked out by hand."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.logistic import Z_95
from bayeside.model.equation import Equation
from bayeside.model.model import RiskModel
from bayeside.model.sites import SITE
from bayeside.network import AdditiveNode, TableNode
from bayeside.study import BINARY

INTERCEPT = "intercept"
_KEYS = ["outcome", "variable", "level", "value", "reference"]
_FIGURES = ["coefficient", "odds_ratio", "low", "high"]


def coefficients(model: RiskModel, outcome: str | None = None) -> pd.DataFrame:
    """See `Model.coefficients`. Of every outcome, unless one is named."""
    if model.equation and model.equation.risks:
        return _points(model, model.equation).assign(outcome=model.target().name)
    rows = []
    for target in [model.target(outcome)] if outcome else model.targets:
        additive = target.name in model.network.additive
        found = _terms(model, target.name) if additive else _tables(model, target.name)
        rows += [{"outcome": target.name} | row for row in found]
    more = ["given", "probability"] * any("given" in row for row in rows)
    return pd.DataFrame(rows, columns=[*_KEYS, *_FIGURES, *more])


def odds_ratios(node: AdditiveNode, contrasts: Floats) -> dict[str, Floats]:
    """For each row of differences between designs. The interval always holds the ratio."""
    own, centre = contrasts @ node.weights, contrasts @ node.moments.mean
    variance = np.einsum("cw,cw->c", contrasts @ node.moments.covariance, contrasts)
    reach = np.nan if node.unknown_uncertainty else Z_95 * np.sqrt(variance.clip(0))
    ends = np.minimum(centre - reach, own), np.maximum(centre + reach, own)
    with np.errstate(over="ignore"):
        return dict(zip(_FIGURES, (own, *np.exp([own, *ends])), strict=True))


def contrasts(node: AdditiveNode, place: int, basis: Floats) -> Floats:
    """Rows of one term's basis, as rows of the whole design."""
    whole = np.zeros((len(basis), len(node.weights)))
    whole[:, node.spans[place]] = basis
    return whole


def reference_points(model: RiskModel, outcome: str) -> list[float]:
    """For each term: no, or the commonest level, or the knot nearest the median."""
    plan, points = model.plan(outcome).additive, []
    for term, mass in zip(plan.node.terms, plan.masses, strict=True):
        if term.knots is not None:
            points.append(float(term.knots[np.searchsorted(mass.cumsum(), mass.sum() / 2)]))
        else:
            points.append(0 if model.network[term.parent].states == BINARY else int(mass.argmax()))
    return points


def _terms(model: RiskModel, outcome: str) -> Iterator[dict[str, Any]]:
    node, references = model.network.additive[outcome].continued, reference_points(model, outcome)
    usual = [t.at(np.array([x], float))[0] for t, x in zip(node.terms, references, strict=True)]
    yield from _rows(node, np.concatenate([[1.0], *usual])[None], variable=INTERCEPT)
    learned = model.network.additive[outcome].terms
    for place, (term, own) in enumerate(zip(node.terms, learned, strict=True)):
        states = model.network[term.parent].states
        points, possible = term.points, model.study.variable(term.parent).range
        if not possible and not term.straight and own.points[0] >= 0:
            possible = 0, np.inf
        if term.knots is not None and possible:
            # A curve's last stretch may end at a value that no patient can have.
            points = np.unique(points.clip(*possible))
        where: dict[str, Any] = {"level": states} if term.knots is None else {"value": points}
        where["reference"] = points == references[place]
        design = contrasts(node, place, term.at(points) - usual[place])
        yield from _rows(node, design, variable=term.parent, **where)
    if sites := model.baselines(outcome):
        for name, shift in zip(sites.names, sites.shifts.tolist(), strict=True):
            figures = {"coefficient": shift, "odds_ratio": np.exp(shift)}
            yield {"variable": SITE, "level": name, "reference": False, **figures}


def _points(model: RiskModel, score: Equation) -> pd.DataFrame:
    """A published score has `points`, and a `probability` for totals `from` and `to`."""
    rows: list[dict[str, Any]] = [{"variable": INTERCEPT, "points": score.intercept}]
    for each, term in zip(score.predictors, model.plan().additive.node.terms, strict=True):
        key, places = ("level", each.levels) if each.levels else ("value", term.points.tolist())
        pairs = zip(places, each.effect(term.points).tolist(), strict=True)
        rows += [{"variable": each.name, key: place, "points": points} for place, points in pairs]
    rows += [{"from": b.low, "to": b.high, "probability": b.risk} for b in score.risks]
    return pd.DataFrame(rows, columns=[*_KEYS, *_FIGURES, "points", "from", "to", "probability"])


def _rows(node: AdditiveNode, design: Floats, **keys: Any) -> list[Any]:
    return pd.DataFrame({"reference": False, **keys, **odds_ratios(node, design)}).to_dict(
        "records"
    )


def _tables(model: RiskModel, outcome: str) -> Iterator[dict[str, Any]]:
    for name in model.network.ancestry([outcome, *model.target(outcome).evidence]):
        if isinstance(node := model.network[name], TableNode):
            yield from table_entries(model, node)


def table_entries(model: RiskModel, node: TableNode) -> Iterator[dict[str, Any]]:
    """Each cell, in the order of the table's own. `given` pairs each parent with its state."""
    states = [model.network[parent].states for parent in node.parents]
    cells = zip(product(*states, node.states), node.probabilities.ravel().tolist(), strict=True)
    for (*given, level), probability in cells:
        entry = {"variable": node.name, "level": level, "reference": False}
        given_pairs = tuple(zip(node.parents, given, strict=True))
        yield entry | {"given": given_pairs, "probability": probability}
