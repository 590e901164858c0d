"""Evaluating an update: prospective scores, drift, and cross-validation within the batch."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core import parallel
from bayeside.core.arrays import Flags, Floats
from bayeside.core.logistic import Z_95, logit
from bayeside.core.messages import Message
from bayeside.model import Check, RiskModel
from bayeside.model.history import Batch
from bayeside.model.outcome import Outcome
from bayeside.updating.admission import Candidates, admitted
from bayeside.updating.learning import learn
from bayeside.validation import calibration
from bayeside.validation.censoring import Weighted
from bayeside.validation.discrimination import Estimate, auc
from bayeside.validation.performance import Performance
from bayeside.validation.resampling import assign_folds

# Two tests of each batch at the 1% level: a sound model is flagged once in about 50 batches.
DRIFT_Z = 2.55
ARMS = ("prior", "patients", "both")
MEASURES = {"log_loss": calibration.log_loss, "brier": calibration.brier, "auc": auc}


def as_known(model: RiskModel, frame: pd.DataFrame) -> pd.DataFrame:
    """The batch as the model can read it: a level that it has not met is unknown."""
    frame = frame.copy(deep=False)
    for name, column in model.inputs.items():
        levels = getattr(frame[name].dtype, "categories", ()) if name in frame else ()
        if 0 < len(column.levels) < len(levels):
            frame[name] = frame[name].cat.set_categories(column.levels)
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


@dataclass(frozen=True, eq=False)
class ArmComparison:
    """`figures[outcome][arm][measure]`, for each of ARMS and MEASURES."""

    folds: int
    figures: dict[str, dict[str, dict[str, Estimate]]]


def compare(
    prior: RiskModel,
    found: Candidates,
    outcomes: Mapping[str, Outcome],
    *,
    seed: int,
    jobs: int,
    quick: bool,
    prevalence: float | None = None,
) -> ArmComparison:
    """Cross-validation within the batch. Earlier batches are always learned from.

    Folds are not stratified: in a small batch that would hide how unsure the baseline is.
    """
    frame, count = found.frame, 5 if quick else 10
    patients = Outcome.of(np.zeros(len(frame)), group=next(iter(outcomes.values())).group)
    folds = assign_folds(patients, repeats=1, seed=seed, folds=count)[0]
    held = [folds == fold for fold in np.unique(folds)]
    parts = parallel.spread(
        _fold,
        (prior, found, outcomes, prevalence),
        held,
        jobs=jobs,
        label=Message("core.stage.comparing"),
    )
    sources = prior if is_pooled(prior) else _sources_alone(prior)
    figures = {}
    for name, y in outcomes.items():
        risks, seen = np.empty((len(ARMS), len(y))), Weighted.of(y)
        risks[0] = sources.risks(frame, name)
        for rows, part in zip(held, parts, strict=True):
            risks[1:, rows] = part[name]
        figures[name] = {
            arm: {key: measure(seen, risk) for key, measure in MEASURES.items()}
            for arm, risk in zip(ARMS, risks, strict=True)
        }
    return ArmComparison(count, figures)


def is_pooled(model: RiskModel) -> bool:
    """Whether it is of sites on an equal footing, with no source behind them."""
    return any(state.holds_source for state in model.history.states.values())


def _without_other_sites(prior: RiskModel) -> RiskModel:
    """What a pooled model would have learned from no patients. Any other is left as it is."""
    states = dict(prior.history.states)
    for name, state in states.items():
        if state.holds_source:
            empty = {"information": 0 * state.information, "sites": None}
            natural = 0 * state.natural_parameter
            states[name] = replace(state, patients=0, events=0, natural_parameter=natural, **empty)  # type: ignore[arg-type]
    return replace(prior, history=replace(prior.history, states=states))


def _sources_alone(prior: RiskModel) -> RiskModel:
    """The model with the weights that it had before its first update."""
    nodes = []
    for name, state in prior.history.states.items():
        weights = state.reparameterisation[:, : len(state.mean)] @ state.mean
        nodes.append(replace(prior.network.additive[name], weights=weights))
    return replace(prior, network=prior.network.replacing(nodes))


def _fold(
    batch: tuple[RiskModel, Candidates, Mapping[str, Outcome], float | None], held: Flags
) -> dict[str, list[Floats]]:
    prior, found, outcomes, prevalence = batch
    frame, outcomes = found.frame[~held], {name: y[~held] for name, y in outcomes.items()}
    entering = admitted(prior, replace(found, frame=frame), outcomes, asking_of=None)[0]
    models = [
        learn(start, frame, outcomes, entering, borrowing=borrowing, prevalence=prevalence)
        for start, borrowing in ((_without_other_sites(prior), False), (prior, True))
    ]
    return {name: [model.risks(found.frame[held], name) for model in models] for name in outcomes}
