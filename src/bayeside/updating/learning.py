"""From a model and a typed batch of patients to the next model.

A batch enters as a Gaussian likelihood. These add up, so no update needs an earlier patient.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.logistic import expit, logit, nearest_feasible
from bayeside.fitting.additive import MOST_SWEEPS, balanced
from bayeside.fitting.fingerprints import without_lone_values
from bayeside.model import RiskModel, Source
from bayeside.model.encoders import code
from bayeside.model.history import UpdateState
from bayeside.model.monotone import constraints_of
from bayeside.model.outcome import Outcome
from bayeside.network import AdditiveNode, Gaussian, Node, TableNode
from bayeside.network.tables import Tables
from bayeside.updating import coarsening, extension
from bayeside.updating.contrasts import statements_of
from bayeside.updating.converting import (
    as_additive,
    first_state,
    from_patients,
    linearised,
    overall_log_odds,
)
from bayeside.updating.frequencies import with_patients
from bayeside.updating.mixture_prior import (
    NO_BORROWING,
    MixtureWeights,
    Posterior,
    RobustMixturePrior,
    prior_weights,
)
from bayeside.validation.censoring import Weighted

# The prior sample size of the network's own overall risk, beside its sources' patients.
NETWORK_PRIOR_SIZE = 100
# Frequencies that were judged or borrowed may have far further to go than counted ones.
JUDGED_SWEEPS = 5 * MOST_SWEEPS
_NODES, _QUADRATURE_WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
_QUADRATURE_WEIGHTS = _QUADRATURE_WEIGHTS / _QUADRATURE_WEIGHTS.sum()
# The search ends when no patient's log-odds would move by more than this.
TOLERANCE = 0.01
FEWEST_STEPS, MOST_STEPS = 4, 200
LONGEST_STEP = 3.0


def as_prior(model: RiskModel) -> RiskModel:
    """The model in the form that patients can move, with a state for each outcome."""
    history = model.history
    if history.states:
        return model
    model = as_additive(model)
    names = [target.name for target in model.targets]
    extension.check_size(max(len(model.network.additive[name].weights) for name in names))
    states = {name: first_state(model, name) for name in names}
    statements = history.statements or statements_of(model)
    history = replace(history, states=states, statements=statements)
    return replace(model, history=history)


def learn(
    model: RiskModel,
    batch: pd.DataFrame,
    outcomes: Mapping[str, Outcome],
    predictors: Mapping[str, Sequence[str]],
    *,
    borrowing: bool = True,
) -> RiskModel:
    """Update a model made by `as_prior`. `predictors` lists the new ones for each outcome."""
    shared = without_lone_values(batch)
    if model.encoder.extensible:
        model = _with_nodes(model, _tables_after(model, shared))
    model = extension.with_predictors(model, shared, predictors)
    history, states = model.history, dict(model.history.states)
    mixture_weights = prior_weights(model.sources) if borrowing else NO_BORROWING
    for name, y in outcomes.items():
        seen = Weighted.of(y)
        known = seen.weight > 0
        weight = seen.effective[known]
        frame = shared if known.all() else without_lone_values(shared[known])
        constraints = constraints_of(model, name) @ history.states[name].reparameterisation
        # With gaps, the design depends on the weights: so once more, from the better ones.
        for _ in range(2):
            design, offset = linearised(model, frame, name)
            states[name] = add_likelihood(
                history.states[name],
                mixture_weights,
                design,
                offset,
                seen.y[known],
                constraints,
                weight,
            )
            found = RobustMixturePrior(states[name], mixture_weights).converged()
            found = _bound(found, constraints)
            model = _with_nodes(model, [node_from(model, name, states[name], found)])
            if not offset.any():
                break
        recorded = {*states[name].recorded, *frame.columns} & {*model.target(name).evidence}
        states[name] = replace(states[name], recorded=tuple(sorted(recorded)))
    if model.encoder.extensible:
        model = _with_nodes(model, _balanced(model, {n: states[n] for n in outcomes}))
    first = next(iter(outcomes.values()))
    source = Source("update", len(batch), first.counts[0])
    history = replace(history, states=states)
    return replace(model, sources=(*model.sources, source), history=history, pooled=None)


def _with_nodes(model: RiskModel, nodes: Sequence[Node]) -> RiskModel:
    return replace(model, network=model.network.replacing(nodes))


def _tables(model: RiskModel) -> Tables:
    return Tables(list(model.network.tables.values()))


def _tables_after(model: RiskModel, frame: pd.DataFrame) -> list[TableNode]:
    tables = _tables(model)
    codes = np.full((len(tables.nodes), len(frame)), -1, np.int16)
    for name, column in model.inputs.items():
        if name in frame:
            codes[tables.numbers[name]] = code(frame[name], column)[0]
    return with_patients(tables, codes)


def _balanced(model: RiskModel, states: Mapping[str, UpdateState]) -> Sequence[TableNode]:
    """Tables under which the overall risk tends to the local one, as patients accrue."""
    earlier = sum(source.size for source in model.sources if source.kind == "cohort")
    aims = []
    for name, state in states.items():
        overall = float(expit(overall_log_odds(model.plan(name))))
        # The tables have already moved with these patients, so only part of the gap is closed.
        share = (state.patients / (state.patients + earlier + NETWORK_PRIOR_SIZE)) ** 2
        gap = state.events / state.patients - overall
        if not earlier and gap:
            # Frequencies that were judged or borrowed yield whatever chance does not explain.
            share = max(share, 1 - overall * (1 - overall) / state.patients / gap**2)
        aims.append((model.network.additive[name], overall + share * gap))
    return balanced(_tables(model), aims, MOST_SWEEPS if earlier else JUDGED_SWEEPS).nodes


def add_likelihood(
    state: UpdateState,
    mixture_weights: MixtureWeights,
    design: Floats,
    offset: Floats,
    y: Floats,
    constraints: Floats | None = None,
    weight: Floats | float = 1.0,
) -> UpdateState:
    """The state with these patients' information and natural parameter added, as coarse sums.

    Each patient's log-likelihood becomes a quadratic, with slope and curvature averaged over the
    posterior, so it still serves when later patients move the mode. This is the variational
    Gaussian approximation of Opper and Archambeau (2009), Neural Computation 21:786-792.
    """
    mixture, design = RobustMixturePrior(state, mixture_weights), design @ state.reparameterisation
    log_odds = np.full(len(y), logit((y.sum() + 1) / (len(y) + 2)))
    variances, found, damping, before = np.zeros(len(y)), None, 1.0, np.zeros(len(y))
    for step in range(MOST_STEPS):
        risks = expit(log_odds[:, None] + np.sqrt(variances)[:, None] * _NODES)
        curvatures = weight * ((risks * (1 - risks)) @ _QUADRATURE_WEIGHTS)
        residuals = weight * (y - risks @ _QUADRATURE_WEIGHTS)
        information = state.information + (design.T * curvatures) @ design
        natural = state.natural_parameter + (residuals + curvatures * (log_odds - offset)) @ design
        # Early parabolas are too rough to give up on any prior, or to learn scales from.
        found = mixture.posterior(information, natural, found if step > 1 else None)
        found = found if constraints is None else _bound(found, constraints)
        shift = design @ found.mean + offset - log_odds
        if (reach := np.abs(shift).max()) < TOLERANCE and step >= FEWEST_STEPS:
            break
        damping = (
            damping * 0.7 if shift @ before < -0.5 * before @ before else min(1.0, damping * 1.1)
        )
        log_odds, before = (
            log_odds + shift * damping * min(1, LONGEST_STEP / (reach + 1e-12)),
            shift,
        )
        spread = np.einsum("pc,pc->p", design @ found.covariance, design).clip(0)
        variances += damping * (spread - variances)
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


def _bound(found: Posterior, constraints: Floats) -> Posterior:
    """With the likeliest mean that obeys the study's `monotone`, and the same covariance."""
    if not len(constraints):
        return found
    variances, axes = np.linalg.eigh(found.covariance)
    root = (axes * np.sqrt(variances.clip(1e-12))).T
    return found._replace(mean=nearest_feasible(found.mean, root, constraints))


def node_from(model: RiskModel, outcome: str, state: UpdateState, found: Posterior) -> AdditiveNode:
    """The outcome's node with this posterior, and weights whose risks are near its mean risks.

    The mean is divided by √(1 + πs²/8), where s² is the mean variance of the log-odds, less what
    a cohort model already allowed for. MacKay (1992), Neural Computation 4:720-736.
    """
    to_weights = state.reparameterisation
    mean, covariance = to_weights @ found.mean, to_weights @ found.covariance @ to_weights.T
    spread, known = float(np.vdot(state.information, found.covariance)), len(state.mean)
    if from_patients(model):
        own = float(np.vdot(state.information[:known, :known], state.covariance))
        spread = max(spread - own, 0.0)
    weights = mean / np.sqrt(1 + np.pi / 8 * spread / max(state.information[0, 0], 1e-9))
    node, posterior = model.network.additive[outcome], (Gaussian(mean, covariance),)
    return replace(node, weights=weights, posterior=posterior, new_setting_variance=None)
