"""How each input is spread among patients: by a local cohort, by the paper, or by no one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.messages import Message
from bayeside.fitting.bases import basis_of
from bayeside.fitting.input_network import input_tables
from bayeside.fitting.sample import Sample
from bayeside.model import RiskModel
from bayeside.model.equation import Equation, Predictor
from bayeside.network import TableNode
from bayeside.study import Column, Study
from bayeside.study.column import OTHER

FEWEST_VALUES = 10
# The range of fewer patients is too narrow to judge later ones by.
ENOUGH_FOR_RANGE = 100
CELLS, DEVIATIONS = 40, 4.5
# The patients that a paper's table is taken to be worth, when local ones are added to it.
PAPER_PATIENTS = 100.0
# Where nothing is known, stand-in patients have about these log-odds.
STAND_IN_LOG_ODDS = -1.5


@dataclass(frozen=True, eq=False)
class Distribution:
    """`spread[state, point]` says where the patients of each of the table's states lie.

    One that is not `known` only gives the network its shape: no risk is averaged over it.
    """

    column: Column
    table: TableNode
    points: Floats
    spread: Floats
    known: bool = True

    @property
    def mass(self) -> Floats:
        """Each point's share, near enough to centre and scale by."""
        counts = self.table.counts.reshape(-1, len(self.spread)).sum(axis=0)
        return counts / counts.sum() @ self.spread


def of_patients(
    predictors: Sequence[Predictor], frame: pd.DataFrame, study: Study, fewest: int = FEWEST_VALUES
) -> dict[str, Distribution]:
    """For the inputs that enough of a typed frame's patients have, and linked as they are there."""
    seen = [p for p in predictors if p.name in frame and frame[p.name].count() >= fewest]
    edges = {p.name: {"thresholds": p.edges} for p in seen if p.is_stepped}
    study = study.patched({"variables": edges})
    sample, found = Sample.of(frame, [p.name for p in seen], study), {}
    for each, column, table in zip(seen, sample.columns, input_tables(sample, study), strict=True):
        if frame[each.name].count() < ENOUGH_FOR_RANGE:
            column = replace(column, usual=None, median=None)
        if each.levels or each.is_stepped:
            points = _states(each)
            found[each.name] = Distribution(column, table, points, np.eye(len(points)))
        else:
            term = basis_of(sample, each.name, nonlinear=0).term
            found[each.name] = Distribution(column, table, term.points, term.points_by_state)
    return found


def of_model(model: RiskModel) -> dict[str, Distribution]:
    """Those that an additive model knows."""
    found = {}
    for term in model.network.additive[model.target().name].terms:
        if (name := term.parent) not in model.target().required:
            held = term.points_by_state.any(axis=0)
            column, table = model.inputs[name], model.network.tables[name]
            spread = term.points_by_state[:, held]
            found[name] = Distribution(column, table, term.points[held], spread)
    return found


def completed(equation: Equation, known: dict[str, Distribution]) -> dict[str, Distribution]:
    """With the paper's for the other inputs, or else a stand-in."""
    found = {p.name: known.get(p.name) or _of_paper(p) for p in equation.predictors}
    placed = [(p, d) for p in equation.predictors if (d := found[p.name])]
    free = [p for p in equation.predictors if not found[p.name]]
    gap = (
        STAND_IN_LOG_ODDS - equation.intercept - sum(d.mass @ p.effect(d.points) for p, d in placed)
    )
    stand_ins = {p.name: _stand_in(p, float(gap) / len(free)) for p in free}
    return {name: each or stand_ins[name] for name, each in found.items()}


def _states(predictor: Predictor) -> Floats:
    if predictor.levels:
        return np.arange(len(predictor.levels), dtype=float)
    return predictor.band_values


def _of_paper(predictor: Predictor) -> Distribution | None:
    """None for a line with no ends, of which the paper says nothing."""
    name, (low, high) = predictor.name, predictor.limits
    if predictor.mean is not None and predictor.sd is not None and not predictor.shares:
        return _with_moments(predictor, predictor.mean, predictor.sd)
    if predictor.levels or predictor.is_stepped:
        points = _states(predictor)
        shares = np.array(predictor.shares or np.full(len(points), 1 / len(points)))
        column = Column(name, predictor.levels, cuts=predictor.edges)
        table = TableNode(name, column.states, (), PAPER_PATIENTS * shares.clip(1e-6))
        return Distribution(column, table, points, np.eye(len(points)), bool(predictor.shares))
    if np.isfinite([low, high]).all():
        return replace(_with_moments(predictor, (low + high) / 2, (high - low) / 4), known=False)
    return None


def _stand_in(predictor: Predictor, log_odds: float) -> Distribution:
    """Values about where a straight line adds `log_odds`."""
    low, high = predictor.limits
    start = float(np.clip(max(predictor.edges, default=predictor.terms[0].centre), low, high - 1))
    here, further = predictor.effect(np.array([start, start + 1]))
    slope = further - here or 1.0
    sd = 0.7 / abs(slope)
    mean = float(np.clip(start + (log_odds - here) / slope, low + 3 * sd, high - 3 * sd))
    found = _with_moments(predictor, mean, sd)
    return replace(found, known=False)


def _with_moments(predictor: Predictor, mean: float, sd: float) -> Distribution:
    """The density of greatest entropy in the range: a normal, unless an end is near."""
    low, high = predictor.limits
    # An end that is close to the mean leaves a long tail on the other side.
    reach = DEVIATIONS * sd * max(1.0, 2 * sd / min(mean - low, high - mean))
    low, high = max(low, mean - reach), min(high, mean + reach)
    thirds = [float(f"{mean + side * 0.43 * sd:.3g}") for side in (-1, 1)]
    inner = {cut for cut in (*thirds, *predictor.edges) if low < cut < high}
    cuts = predictor.edges if predictor.is_stepped else tuple(sorted(inner))
    near = np.linspace(max(low, mean - DEVIATIONS * sd), min(high, mean + DEVIATIONS * sd), CELLS)
    tails = np.linspace(low, near[0], CELLS // 4), np.linspace(near[-1], high, CELLS // 4)
    ends = np.unique(np.concatenate([near, *tails, [*inner]]))
    ends = ends[np.append(True, np.diff(ends) > 1e-6 * sd)]
    middles, digits = (ends[:-1] + ends[1:]) / 2, 1 - np.floor(np.log10(np.diff(ends)))
    # Round numbers, since reports compare patients at these points.
    points = np.array(list(map(round, middles.tolist(), digits.astype(int).tolist())))
    mass = _tilted(np.diff(ends), (points - mean) / sd).clip(1e-12)
    joint = mass * (np.arange(len(cuts) + 1)[:, None] == np.searchsorted(cuts, points, "right"))
    column, shares = Column(predictor.name, cuts=cuts), joint.sum(axis=1)
    table = TableNode(predictor.name, column.states, (), PAPER_PATIENTS * shares.clip(1e-6))
    if predictor.is_stepped:
        return Distribution(column, table, predictor.band_values, np.eye(len(shares)))
    return Distribution(column, table, points, joint / shares[:, None])


def _tilted(widths: Floats, scores: Floats) -> Floats:
    """Masses ∝ width × exp(a z + b z²) under which z has mean 0 and variance 1."""
    from scipy.optimize import minimize
    from scipy.special import logsumexp, softmax

    excess = np.array([scores, scores**2 - 1])

    def dual(tilt: Floats) -> tuple[float, Floats]:
        logs = np.log(widths) + tilt @ excess
        return float(logsumexp(logs)), excess @ softmax(logs)

    tilt = minimize(
        dual, np.array([0.0, -0.5]), jac=True, method="L-BFGS-B", bounds=[(-50, 50)] * 2
    ).x
    return np.asarray(softmax(np.log(widths) + tilt @ excess))


def unmet_levels(
    predictors: Sequence[Predictor], frame: pd.DataFrame, study: Study
) -> list[Message]:
    """A category that counts, and that no patient has, may only be spelt otherwise there."""
    return [
        Message("equation.unmet_level", name=study.labels(each.name), level=term.level)
        for each in predictors
        if OTHER in each.levels and each.name in frame
        for term in each.terms
        if not (frame[each.name] == term.level).any()
    ]
