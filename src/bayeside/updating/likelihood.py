"""A batch as a Gaussian likelihood. These add up, so no update needs an earlier patient."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.logistic import expit, logit, nearest_feasible, weighted_gram
from bayeside.fitting.fingerprints import without_lone_values
from bayeside.fitting.proportional_odds import Intervals
from bayeside.fitting.sites import SiteCodes
from bayeside.model import RiskModel
from bayeside.model.history import UpdateState
from bayeside.model.monotone import constraints_of
from bayeside.model.outcome import Outcome
from bayeside.network.tables import blocks
from bayeside.updating import coarsening
from bayeside.updating.converting import (
    linearised,
)
from bayeside.updating.follow_up import (
    TimedRows,
    timed_rows,
)
from bayeside.updating.mixture_prior import (
    MixtureWeights,
    Posterior,
    RobustMixturePrior,
)
from bayeside.updating.sites import joined, with_site_sums
from bayeside.validation.censoring import Weighted

_NODES, _QUADRATURE_WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
_QUADRATURE_WEIGHTS = _QUADRATURE_WEIGHTS / _QUADRATURE_WEIGHTS.sum()
# The search ends when no patient's log-odds would move by more than this.
TOLERANCE = 0.01
FEWEST_STEPS, MOST_STEPS = 4, 200
LONGEST_STEP = 3.0


def with_batch(
    model: RiskModel,
    state: UpdateState,
    mixture_weights: MixtureWeights,
    batch: pd.DataFrame,
    name: str,
    y: Outcome,
    prevalence: float | None,
) -> UpdateState:
    """The state with one outcome's likelihood added, as it is near the model's present weights."""
    seen = Weighted.of(y.weighted(1.0) if prevalence else y)
    timed = timed_rows(model, batch, name, y)
    known = y.observed if timed else seen.weight > 0
    frame = without_lone_values(batch if known.all() else batch[known])
    design, offset = linearised(model, frame, name)
    if prevalence:
        offset = offset + logit(seen.mean(seen.y)) - logit(prevalence)
    sites = None
    if model.sites:
        state, sites = with_site_sums(state), SiteCodes.of_frame(frame)
    constraints = constraints_of(model, name) @ state.reparameterisation
    after = add_likelihood(
        state,
        mixture_weights,
        design,
        offset,
        seen.y[known],
        constraints,
        seen.effective[known],
        sites,
        timed,
    )
    recorded = {*state.recorded, *frame.columns} & {*model.target(name).evidence}
    # The overall risk follows the events that patients stand for.
    events = state.events + round((prevalence or seen.mean(seen.y)) * len(frame))
    return replace(after, recorded=tuple(sorted(recorded)), events=events)


def add_likelihood(
    state: UpdateState,
    mixture_weights: MixtureWeights,
    design: Floats,
    offset: Floats,
    y: Floats,
    constraints: Floats | None = None,
    weight: Floats | float = 1.0,
    sites: SiteCodes | None = None,
    timed: TimedRows | None = None,
) -> UpdateState:
    """The state with these patients' information and natural parameter added, as coarse sums.

    Each patient's log-likelihood becomes a quadratic, with slope and curvature averaged over the
    posterior, so it still serves when later patients move the mode. This is the variational
    Gaussian approximation of Opper and Archambeau (2009), Neural Computation 21:786-792.
    With follow-up, the likelihood is that of the `timed` rows, and `y` is only counted.
    """
    seen, by_time = timed or TimedRows(
        Intervals.of_binary(Outcome.of(y, weight=weight)), np.zeros(1)
    )
    # A time's intercept acts as the first does, which gaps dampen.
    later = by_time[seen.at] * design[seen.patient, 0]
    mixture, design = RobustMixturePrior(state, mixture_weights), design @ state.reparameterisation
    log_odds = np.full(len(y), logit((y.sum() + 1) / (len(y) + 2)))
    variances, found, damping, before = np.zeros(len(y)), None, 1.0, np.zeros(len(y))
    for step in range(MOST_STEPS):
        nodes = log_odds[:, None] + np.sqrt(variances)[:, None] * _NODES
        risks = expit(nodes[seen.patient] + later[:, None])
        curvatures = seen.by_patient(seen.weight * ((risks * (1 - risks)) @ _QUADRATURE_WEIGHTS))
        residuals = seen.by_patient(seen.weight * (seen.y - risks @ _QUADRATURE_WEIGHTS))
        information = state.information + weighted_gram(design, curvatures)
        working = residuals + curvatures * (log_odds - offset)
        natural, sums = state.natural_parameter + working @ design, state.sites
        if sites and state.sites:
            # A baseline acts as the intercept does, which gaps dampen.
            along = (
                sites.total(curvatures * design[:, 0], design),
                sites.total(working * design[:, 0]),
            )
            sums, places = joined(state.sites, sites.sums(y, *along))
        # Early parabolas are too rough to give up on any prior, or to learn scales from.
        found = mixture.posterior(information, natural, found if step > 1 else None, sums)
        found = found if constraints is None else within_constraints(found, constraints)
        rows, own, doubt = design, np.zeros(len(y)), np.zeros(len(y))
        if sites and found.sites:
            at, shifts = places.codes[sites.codes], found.sites.means(found.mean)
            rows = design - design[:, :1] * found.sites.loadings[at]
            own, doubt = design[:, 0] * shifts[at], found.sites.variances[at]
        shift = design @ found.mean + own + offset - log_odds
        if (reach := np.abs(shift).max()) < TOLERANCE and step >= FEWEST_STEPS:
            break
        damping = (
            damping * 0.7 if shift @ before < -0.5 * before @ before else min(1.0, damping * 1.1)
        )
        log_odds, before = (
            log_odds + shift * damping * min(1, LONGEST_STEP / (reach + 1e-12)),
            shift,
        )
        spread = [np.vecdot(rows[some] @ found.covariance, rows[some]) for some in blocks(len(y))]
        variances += damping * (np.concatenate(spread).clip(0) + doubt - variances)
    else:
        raise ArithmeticError("The weights did not converge.")
    at_mode = design, curvatures, residuals - curvatures * shift, found.mean, state.sizes
    if sites and state.sites:
        information, natural, *parts = coarsening.likelihood_by_site(
            *at_mode, sites, shifts[places.codes]
        )
        sums = joined(state.sites, sites.sums(y, *parts))[0]
    else:
        information, natural = coarsening.likelihood(*at_mode)
    return replace(
        state,
        sites=sums,
        information=state.information + information,
        natural_parameter=state.natural_parameter + natural,
        patients=state.patients + len(y),
        events=state.events + int(y.sum()),
    )


def within_constraints(found: Posterior, constraints: Floats) -> Posterior:
    """With the likeliest mean that obeys the study's `monotone`, and the same covariance."""
    if not len(constraints):
        return found
    variances, axes = np.linalg.eigh(found.covariance)
    root = (axes * np.sqrt(variances.clip(1e-12))).T
    return found._replace(mean=nearest_feasible(found.mean, root, constraints))
