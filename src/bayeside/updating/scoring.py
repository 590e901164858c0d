"""Scoring a batch with the model that has not yet seen it, and noticing drift."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.logistic import Z_95, logit
from bayeside.model import Check, RiskModel
from bayeside.model.history import Batch
from bayeside.model.outcome import Outcome
from bayeside.validation.performance import Performance

# Two tests of each batch at the 1% level: a sound model is flagged once in about 50 batches.
DRIFT_Z = 2.55


def as_known(model: RiskModel, frame: pd.DataFrame) -> pd.DataFrame:
    """The batch as the model can read it: a level that it has not met is unknown."""
    frame = frame.copy(deep=False)
    for name, column in model.inputs.items():
        levels = getattr(frame[name].dtype, "categories", ()) if name in frame else ()
        if 0 < len(column.levels) < len(levels):
            frame[name] = frame[name].cat.set_categories(column.levels)
    return frame


def summed_up(prior: RiskModel, frame: pd.DataFrame, y: Outcome, found: Performance) -> Batch:
    """The record's entry. The model's own doubt counts, so a young model is not cried down."""
    known, node = y.known, prior.network.additive[found.outcome]
    parts = [part for _, part in prior.evaluations(frame, found.outcome)]
    risk = np.concatenate([part.risk for part in parts])[known]
    gradient = np.concatenate([part.gradient for part in parts])[known]
    information = risk * (1 - risk) + 1e-12
    log_odds = logit(risk)
    # Score tests of the calibration intercept and slope.
    along = np.array([np.ones(len(risk)), log_odds - np.average(log_odds, weights=information)])
    moves = (along * information) @ gradient
    errors = np.sqrt(along**2 @ information + ((moves @ node.moments.covariance) * moves).sum(1))
    # With few expected events the normal tail is too thin; half an event makes up for it.
    scores = along @ (y[known].y - risk)
    scores -= np.sign(scores) * np.minimum(np.abs(scores), 0.5 * np.abs(along).max(axis=1))
    baseline_z, slope_z = (scores / (errors + 1e-9)).round(1).tolist()
    summary, expected = found.summary(), found.mean_risk * found.n
    reach = Z_95 * float(errors[0]) + 0.5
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


def drift(batch: Batch) -> list[str]:
    """How a batch departed from its risks, by more than chance explains."""
    found = []
    if abs(batch.baseline_z) > DRIFT_Z:
        found.append(f"{'more' if batch.baseline_z > 0 else 'fewer'} events than predicted")
    if batch.events in (0, batch.n):
        return found
    if batch.slope_z < -DRIFT_Z and (batch.auc_high or 1) < 0.5:
        found.append("higher risks went with fewer events")
    elif abs(batch.slope_z) > DRIFT_Z:
        found.append("risks too cautious" if batch.slope_z > 0 else "risks too extreme")
    return found
