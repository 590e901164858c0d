"""Evaluating an update: prospective scores and drift."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.logistic import Z_95, logit
from bayeside.core.messages import Message
from bayeside.model import Check, RiskModel
from bayeside.model.history import Batch
from bayeside.model.outcome import Outcome
from bayeside.validation.censoring import Weighted
from bayeside.validation.performance import Performance

# Two tests of each batch at the 1% level: a sound model is flagged once in about 50 batches.
DRIFT_Z = 2.55


def as_known(model: RiskModel, frame: pd.DataFrame) -> pd.DataFrame:
    """The batch as the model can read it: a level that it has not met is unknown."""
    frame = frame.copy(deep=False)
    for name, column in model.inputs.items():
        if name in frame and column.levels:
            frame[name] = frame[name].astype("category").cat.set_categories(column.levels)
    return frame


def batch_record(prior: RiskModel, frame: pd.DataFrame, y: Outcome, found: Performance) -> Batch:
    """The batch's entry in the record, with score tests of calibration intercept and slope.

    z = Σ x (y − p) / se, for x = 1 and the centred log-odds. The variance is binomial plus that
    due to the posterior, so that an uncertain model is not flagged for being so.
    """
    known, node = y.observed, prior.network.additive[found.outcome]
    seen = Weighted.of(y[known])
    parts = [part for _, part in prior.evaluations(frame, found.outcome)]
    risk = np.concatenate([part.risk for part in parts])[known]
    gradient = np.concatenate([part.gradient for part in parts])[known]
    information = risk * (1 - risk) + 1e-12
    log_odds = logit(risk)
    # Score tests of the calibration intercept and slope.
    along = np.array([np.ones(len(risk)), log_odds - np.average(log_odds, weights=information)])
    moves = (along * information) @ gradient
    inflation = [seen.inflation(terms) for terms in along * (seen.y - risk)]
    sampling = along**2 @ information * inflation
    errors = np.sqrt(sampling + ((moves @ node.moments.covariance) * moves).sum(1))
    # With few expected events the normal tail is too thin; half an event makes up for it.
    scores = along @ (seen.weight * (seen.y - risk))
    scores -= np.sign(scores) * np.minimum(np.abs(scores), 0.5 * np.abs(along).max(axis=1))
    baseline_z, slope_z = (scores / (errors + 1e-9)).round(1).tolist()
    # Events are expected as they are counted: without those that censoring hides.
    visible = 1 / seen.weight[seen.cases].mean() if seen.cases.any() else 1.0
    summary, expected = found.summary(), float(visible * found.mean_risk * found.n)
    reach = float(Z_95 * visible * errors[0]) + 0.5
    figures = {name: summary[name] for name in ("log_loss", "brier", "auc", "auc_low", "auc_high")}
    decimals = _decimals(found.n)
    return Batch(
        found.outcome,
        found.n,
        found.events,
        expected=round(expected, 1),
        expected_low=round(max(expected - reach, 0.0), 1),
        expected_high=round(min(expected + reach, found.n), 1),
        baseline_z=baseline_z,
        slope_z=slope_z,
        **{name: value and round(value, decimals) for name, value in figures.items()},
    )


def recorded_check(found: Performance) -> Check:
    """With no cut-off, since that was for weights which no longer exist."""
    check = replace(found.check(), cutoff=None)
    figures = {name: value for name, value in asdict(check).items() if isinstance(value, float)}
    coarse: dict[str, Any] = {n: round(value, _decimals(check.n)) for n, value in figures.items()}
    return replace(check, **coarse)


def _decimals(patients: int) -> int:
    """The last digits of a score over a few patients would tell which risks were summed."""
    return 2 if patients < 100 else 3


def drift(batch: Batch) -> list[Message]:
    """How a batch departed from its risks, by more than chance explains."""
    signs = []
    if abs(batch.baseline_z) > DRIFT_Z:
        signs.append("more" if batch.baseline_z > 0 else "fewer")
    if 0 < batch.events < batch.n and abs(batch.slope_z) > DRIFT_Z:
        below_chance = (batch.auc_high or 1) < 0.5
        signs.append("cautious" if batch.slope_z > 0 else "reversed" if below_chance else "extreme")
    return [Message(f"updating.drift.{sign}") for sign in signs]
