"""Each factor's odds ratios by source, and the prior's effective sample size."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.logistic import Z_95, expit
from bayeside.model import RiskModel
from bayeside.model.history import Statement, UpdateState
from bayeside.model.invented import invent
from bayeside.study import BINARY
from bayeside.updating.converting import linearised
from bayeside.updating.mixture_prior import (
    NO_BORROWING,
    Posterior,
    RobustMixturePrior,
    prior_weights,
)

PATIENTS, NOW = "patients", "now"
PRESENT = "present against absent"
CONTRASTED_SHARES = (0.2, 0.8)
UNKNOWN_BASELINE = 4.0
SMALLEST_SLOPE = 0.1
INVENTED_PATIENTS = 4000
_PATIENT_COUNTS = np.concatenate([[0.0], np.geomspace(0.1, 1e7, 400)])


class WeightContrast(NamedTuple):
    """A log odds ratio, as a combination of an outcome's weights."""

    factor: str
    wording: str
    row: Floats
    # The level or measurement, and the one that it is compared with. None is any lower one.
    compared: tuple[str | float, str | float | None]


@dataclass(frozen=True, eq=False)
class UpdateSummary:
    """The posterior of one outcome of an updated model, and the prior's part in it."""

    outcome: str
    patients: int
    events: int
    # The posterior weight of each component of the robust mixture prior.
    component_weights: dict[str, float]
    # What the sources' effects have been multiplied by, on average. NaN where they have none.
    slope: float
    overruled: bool
    # The prior's effective sample size: how many more patients would be as sure without it.
    ess: float
    # A row per contrast and source: `odds_ratios`, with `prior_worth`.
    factors: pd.DataFrame


def contrasts(model: RiskModel, outcome: str) -> Iterator[WeightContrast]:
    """Each level against the first, and a high measurement against a low one."""
    node = model.network.additive[outcome]
    for term, span in zip(node.terms, node.spans, strict=True):
        levels = model.inputs[term.parent].levels
        if term.knots is None:
            pairs = {f"{level} against {levels[0]}": (0, n) for n, level in enumerate(levels) if n}
            pairs = {PRESENT: (0, 1)} if levels == BINARY else pairs
        else:
            shares = term.points_by_state.mean(axis=0).cumsum()
            low, high = np.searchsorted(shares, CONTRASTED_SHARES).tolist()
            ends = f"{term.knots[high]:.5g}", f"{term.knots[low]:.5g}"
            wording = " against ".join(ends if ends[0] != ends[1] else (ends[0], "less"))
            pairs = {wording: (low, high)} if high > low else {}
        for wording, (low, high) in pairs.items():
            row = np.zeros(len(node.weights))
            row[span] = term.basis[high] - term.basis[low]
            points = levels or [float(f"{knot:.5g}") for knot in term.points]
            other = None if points[low] == points[high] else points[low]
            yield WeightContrast(term.parent, wording, row, (points[high], other))


def statements_of(model: RiskModel) -> tuple[Statement, ...]:
    """The log odds ratios of an additive model from a single source."""
    said = []
    for target in model.targets:
        node = model.network.additive[target.name]
        for factor, wording, row, _ in contrasts(model, target.name):
            figures = row @ node.weights, np.sqrt(abs(row @ node.moments.covariance @ row))
            kind = model.sources[0].kind
            said.append(Statement(kind, target.name, factor, wording, *map(float, figures)))
    return tuple(said)


def odds_ratios(model: RiskModel, outcome: str) -> pd.DataFrame:
    """The odds ratios that each source gave, and the model's own."""
    node, rows = model.network.additive[outcome], []
    said: dict[tuple[str, str], list[Statement]] = {}
    for one in model.history.statements:
        if one.outcome == outcome:
            said.setdefault((one.factor, one.contrast), []).append(one)
    for factor, wording, row, _ in contrasts(model, outcome):
        for one in said.get((factor, wording), ()):
            rows.append(_row(factor, wording, one.source, one.log_or, one.standard_error**2))
        variance = float(row @ node.moments.covariance @ row)
        rows.append(_row(factor, wording, NOW, float(row @ node.weights), variance))
    return pd.DataFrame(rows, columns=["factor", "contrast", "source", "odds_ratio", "low", "high"])


def summarise(model: RiskModel, outcome: str) -> UpdateSummary:
    state = model.history.states[outcome]
    mixture = RobustMixturePrior(state, prior_weights(model.sources))
    both, alone = mixture.converged(), RobustMixturePrior(state, NO_BORROWING).converged()
    unit, weights = _unit_information(model, outcome), mixture.component_weights(both)
    sample_size = _EffectiveSampleSize(state, both, unit, _source_patients(model))
    slope = _slope(state, both)
    overruled = weights["none"] > 0.5 or slope < SMALLEST_SLOPE
    credit = 0.0 if overruled else 1 - weights["none"]
    table, ess_by_contrast, rows = odds_ratios(model, outcome), {}, []
    sourced = {(s.factor, s.contrast) for s in model.history.statements if s.outcome == outcome}
    for factor, wording, row, _ in contrasts(model, outcome):
        row = row @ state.reparameterisation
        # Patients in whom a factor never varied, or was never recorded, say nothing of it.
        if factor in state.recorded and sample_size.informs(row):
            variance = float(row @ alone.covariance @ row)
            rows.append(_row(factor, wording, PATIENTS, float(row @ alone.mean), variance))
            if (factor, wording) in sourced:
                ess_by_contrast[factor, wording] = credit * sample_size.ess(row[None])
    table = pd.DataFrame([*table.itertuples(index=False), *rows], columns=table.columns)
    keys = zip(table.factor, table.contrast, strict=True)
    table["prior_worth"] = [ess_by_contrast.get(key, np.nan) for key in keys]
    # Overall, it is the variance of a typical patient's log-odds that counts.
    rates, axes = np.linalg.eigh(unit)
    ess = credit * sample_size.ess((axes * np.sqrt(rates.clip(0))).T)
    return UpdateSummary(
        outcome, state.patients, state.events, weights, slope, overruled, ess, table
    )


def _row(
    factor: str, wording: str, source: str, log_or: float, variance: float
) -> tuple[object, ...]:
    reach = Z_95 * np.sqrt(max(variance, 0.0))
    ratios = np.exp(np.clip([log_or, log_or - reach, log_or + reach], -50, 50))
    return (factor, wording, source, *ratios.tolist())


def _slope(state: UpdateState, found: Posterior) -> float:
    """The regression, over the patients, of the present log-odds on those of the sources."""
    known, first = len(state.mean), state.information[0]
    # The information on everything but the baseline.
    centred = state.information - np.outer(first, first) / max(first[0], 1e-12)
    along = state.mean @ centred[:known]
    scale = along[:known] @ state.mean
    return float(along @ found.mean / scale) if scale > 1e-9 else np.nan


def _unit_information(model: RiskModel, outcome: str) -> Floats:
    """The expected Fisher information of one fully recorded patient of the model's population.

    A batch's own would not do: any prior is worth endless patients who never vary in an input.
    """
    design, _ = linearised(model, invent(model, outcome, INVENTED_PATIENTS), outcome)
    risk = expit(design @ model.network.additive[outcome].weights)
    design = design @ model.history.states[outcome].reparameterisation
    return np.asarray(design.T * (risk * (1 - risk)) @ design / len(risk))


def _source_patients(model: RiskModel) -> float:
    """How many patients the prior rests on, where they were counted."""
    first = [source for source in model.sources if source.kind != "update"]
    return sum(np.inf if source.events is None else source.size for source in first)


class _EffectiveSampleSize:
    """Turns a variance into the further patients who would leave as much, with no sources.

    They add their `unit` information to that of the patients seen, and to knowing how large
    effects tend to be. This is an effective sample size after Morita, Thall and Müller (2008),
    Biometrics 64:595-602. A cohort is worth at `most` its own patients: it is surer than that
    only by shrinkage, which as many new patients would have too.
    """

    def __init__(self, state: UpdateState, found: Posterior, unit: Floats, most: float) -> None:
        squares = found.mean**2 + np.diag(found.covariance)
        variances = state.sizes * squares[1:].sum() / max(state.sizes.sum(), 1e-12)
        root = np.diag(np.sqrt([UNKNOWN_BASELINE, *variances[1:]]))
        root[0, 1 : len(state.centre)] = -(state.centre * np.diag(root)[: len(state.centre)])[1:]
        seen, self._seen_axes = _diagonalised(root, state.information)
        self._unseen = 1 / (1 + _PATIENT_COUNTS[-1] * seen / state.patients)
        rates, self._axes = _diagonalised(self._seen_axes / np.sqrt(1 + seen), unit)
        self._left = 1 / (1 + np.outer(_PATIENT_COUNTS, rates))
        self._covariance, self._most = found.covariance, most

    def informs(self, row: Floats) -> bool:
        """Whether enough patients like those seen would remove 95% of this contrast's variance."""
        loads = (row @ self._seen_axes) ** 2
        return bool(self._unseen @ loads < 0.05 * loads.sum())

    def ess(self, rows: Floats) -> float:
        """For the sum of the variances of these (contrast, coefficient) rows."""
        curve = self._left @ ((rows @ self._axes) ** 2).sum(axis=0)
        variance = np.vdot(rows @ self._covariance, rows)
        return float(min(np.interp(-variance, -curve, _PATIENT_COUNTS), self._most))


def _diagonalised(root: Floats, information: Floats) -> tuple[Floats, Floats]:
    """The information along each axis, and the axes: a root of the same covariance as `root`."""
    rates, turn = np.linalg.eigh(root.T @ information @ root)
    return rates.clip(0), root @ turn
