"""What a batch of patients says about an outcome's weights, as a Gaussian likelihood.

Such likelihoods add up, which is why a later update needs no earlier patient.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from bayeside.core.arrays import Floats
from bayeside.core.logistic import logit
from bayeside.model import RiskModel
from bayeside.model.history import UpdateState
from bayeside.network import AdditiveNode, Gaussian
from bayeside.updating import coarsening
from bayeside.updating.converting import from_patients
from bayeside.updating.mixture_prior import Chances, MixturePrior, Posterior

_NODES, _HEIGHTS = np.polynomial.hermite_e.hermegauss(15)
_HEIGHTS = _HEIGHTS / _HEIGHTS.sum()
# The search ends when no patient's log-odds would move by more than this.
ARRIVED = 0.01
FEWEST_STEPS, MOST_STEPS = 4, 200
LONGEST_STEP = 3.0


def linearised(model: RiskModel, frame: pd.DataFrame, outcome: str) -> tuple[Floats, Floats]:
    """`design` and `offset`: near the present weights, log-odds are design @ weights + offset.

    That is exact for a patient with every input. For the others it follows the risk as it is
    averaged over their gaps, so that missing inputs do not make the known ones look weak.
    """
    node = model.network.additive[outcome]
    design, log_odds = np.empty((len(frame), len(node.weights))), np.empty(len(frame))
    for rows, found in model.evaluations(frame, outcome):
        design[rows], log_odds[rows] = found.gradient, logit(found.risk)
    gaps = frame.reindex(columns=list(node.parents)).isna().to_numpy().T
    if not gaps.any():
        return design, np.zeros(len(frame))
    # The guessed values of an input that is seldom recorded must not pass for evidence on it.
    # So only the part of them is kept that cannot be told from the other inputs' effects.
    seldom = [(span, gap) for span, gap in zip(node.spans, gaps, strict=True) if gap.mean() > 0.5]
    recorded = np.ones(len(node.weights), bool)
    for span, _ in seldom:
        recorded[span] = False
    # Among few patients anything can pass for the others' effects, so none of it is kept.
    if not coarsening.keeps_pairs(design):
        recorded[1:] = False
    for span, gap in seldom:
        others = design[gap][:, recorded]
        design[gap, span] = others @ np.linalg.lstsq(others, design[gap, span], rcond=1e-8)[0]
    return design, log_odds - design @ node.weights


def absorbed(
    state: UpdateState, chances: Chances, design: Floats, offset: Floats, y: Floats
) -> UpdateState:
    """The state with these patients added, as coarse sums.

    Each patient's log-likelihood becomes the parabola that fits it best across the posterior,
    not at its peak, so it still serves when later patients move the peak.
    Opper and Archambeau (2009), Neural Computation 21:786-792.
    """
    mixture, design = MixturePrior(state, chances), design @ state.reparameterisation
    log_odds = np.full(len(y), logit((y.sum() + 1) / (len(y) + 2)))
    variances, found, pace, before = np.zeros(len(y)), None, 1.0, np.zeros(len(y))
    for step in range(MOST_STEPS):
        risks = expit(log_odds[:, None] + np.sqrt(variances)[:, None] * _NODES)
        curvatures = (risks * (1 - risks)) @ _HEIGHTS
        residuals = y - risks @ _HEIGHTS
        information = state.information + (design.T * curvatures) @ design
        natural = state.natural_parameter + (residuals + curvatures * (log_odds - offset)) @ design
        # Early parabolas are too rough to give up on any prior, or to learn scales from.
        found = mixture.posterior(information, natural, found if step > 1 else None)
        shift = design @ found.mean + offset - log_odds
        if (reach := np.abs(shift).max()) < ARRIVED and step >= FEWEST_STEPS:
            break
        pace = pace * 0.7 if shift @ before < -0.5 * before @ before else min(1.0, pace * 1.1)
        log_odds, before = log_odds + shift * pace * min(1, LONGEST_STEP / (reach + 1e-12)), shift
        spread = np.einsum("pc,pc->p", design @ found.covariance, design).clip(0)
        variances += pace * (spread - variances)
    else:
        raise ArithmeticError("The weights did not converge.")
    information, natural = coarsening.likelihood(
        design, curvatures, residuals - curvatures * shift, found.mean, state.sizes
    )
    return replace(
        state,
        information=state.information + information,
        natural_parameter=state.natural_parameter + natural,
        patients=state.patients + len(y),
        events=state.events + int(y.sum()),
    )


def node_from(model: RiskModel, outcome: str, state: UpdateState, found: Posterior) -> AdditiveNode:
    """The outcome's node with this posterior, and weights whose risks are near its mean risks.

    Doubt draws a mean risk towards one half. MacKay (1992), Neural Computation 4:720-736.
    Weights that came from patients already allow for their own doubt.
    """
    mean, covariance = (
        state.reparameterisation @ found.mean,
        state.reparameterisation @ found.covariance @ state.reparameterisation.T,
    )
    spread, known = float(np.vdot(state.information, found.covariance)), len(state.mean)
    if from_patients(model):
        own = float(np.vdot(state.information[:known, :known], state.covariance))
        spread = max(spread - own, 0.0)
    weights = mean / np.sqrt(1 + np.pi / 8 * spread / max(state.information[0, 0], 1e-9))
    node, posterior = model.network.additive[outcome], (Gaussian(mean, covariance),)
    return replace(node, weights=weights, posterior=posterior, new_setting_variance=None)
