"""The prior alone, the patients alone, and both: each on patients that it has not learned from."""

from dataclasses import dataclass, replace

import numpy as np

from bayeside.core import parallel
from bayeside.core.arrays import Flags, Floats
from bayeside.model import RiskModel
from bayeside.model.outcome import Outcome
from bayeside.updating import admission
from bayeside.updating.learning import Intake, learn
from bayeside.updating.step import Update
from bayeside.validation import calibration
from bayeside.validation.discrimination import Estimate, auc
from bayeside.validation.resampling import assign_folds

ARMS = ("prior", "patients", "both")
MEASURES = {"log_loss": calibration.log_loss, "brier": calibration.brier, "auc": auc}


@dataclass(frozen=True, eq=False)
class ArmComparison:
    """`figures[outcome][arm][measure]`, for each of ARMS and MEASURES."""

    folds: int
    figures: dict[str, dict[str, dict[str, Estimate]]]


def compare(step: Update, *, seed: int, jobs: int, quick: bool) -> ArmComparison:
    """Cross-validation within the batch. Earlier batches are always learned from.

    Folds are not stratified: in a small batch that would hide how unsure the baseline is.
    """
    frame, outcomes = step.intake.frame, step.intake.outcomes
    count = 5 if quick else 10
    folds = assign_folds(Outcome.of(np.zeros(len(frame))), repeats=1, seed=seed, folds=count)[0]
    held = [folds == fold for fold in range(count)]
    parts = parallel.spread(_fold, step, held, jobs=jobs, label="Comparing")
    sources = _sources_alone(step.prior)
    figures = {}
    for name, y in outcomes.items():
        risks, known = np.empty((len(ARMS), len(y))), y.known
        risks[0] = sources.risks(frame, name)
        for rows, part in zip(held, parts, strict=True):
            risks[1:, rows] = part[name]
        figures[name] = {
            arm: {key: measure(y[known].y, risk[known]) for key, measure in MEASURES.items()}
            for arm, risk in zip(ARMS, risks, strict=True)
        }
    return ArmComparison(count, figures)


def _sources_alone(prior: RiskModel) -> RiskModel:
    """The model with the weights that it had before its first update."""
    nodes = {node.name: node for node in prior.network.nodes}
    for name, state in prior.history.states.items():
        weights = state.reparameterisation[:, : len(state.mean)] @ state.mean
        nodes[name] = replace(prior.network.additive[name], weights=weights)
    return replace(prior, network=replace(prior.network, nodes=tuple(nodes.values())))


def _fold(step: Update, held: Flags) -> dict[str, list[Floats]]:
    frame = step.intake.frame[~held]
    outcomes = {name: y[~held] for name, y in step.intake.outcomes.items()}
    found = replace(step.candidates, frame=frame)
    intake = Intake(
        frame, outcomes, admission.admitted(step.prior, found, outcomes, refusing=False)[0]
    )
    models = [learn(step.prior, intake, trusting=trusting) for trusting in (False, True)]
    return {n: [model.risks(step.intake.frame[held], n) for model in models] for n in outcomes}
