"""From a model and a typed batch of patients to the next model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags
from bayeside.core.logistic import expit
from bayeside.fitting.additive import MOST_SWEEPS, balanced
from bayeside.fitting.fingerprints import without_lone_values
from bayeside.model import RiskModel, Source
from bayeside.model.encoders import code
from bayeside.model.history import UpdateState
from bayeside.model.monotone import constraints_of
from bayeside.model.outcome import Outcome
from bayeside.model.sites import Sites, overall_risks
from bayeside.network import AdditiveNode, Gaussian, TableNode
from bayeside.network.tables import Tables
from bayeside.updating import extension
from bayeside.updating.contrasts import statements_of
from bayeside.updating.converting import (
    as_additive,
    first_state,
    from_patients,
    overall_log_odds,
)
from bayeside.updating.equations import localised
from bayeside.updating.follow_up import (
    at_every_horizon,
    tied,
    with_revised_baselines,
)
from bayeside.updating.frequencies import with_patients
from bayeside.updating.likelihood import with_batch, within_constraints
from bayeside.updating.mixture_prior import (
    NO_BORROWING,
    Posterior,
    RobustMixturePrior,
    prior_weights,
)
from bayeside.updating.ranges import with_ranges

# The prior sample size of the network's own overall risk, beside its sources' patients.
NETWORK_PRIOR_SIZE = 100
# Frequencies that were judged or borrowed may have far further to go than counted ones.
JUDGED_SWEEPS = 5 * MOST_SWEEPS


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


def ready_to_travel(
    model: RiskModel, frame: pd.DataFrame, outcomes: Mapping[str, Outcome]
) -> RiskModel:
    """A model with sites, holding its own patients' likelihood as it will hold later sites'.

    Its risks are unchanged. Were its weights a prior instead, the first site would count for more.
    """
    sizes = (len(node.weights) for node in model.network.additive.values())
    if not model.sites or not model.sites.baselines or max(sizes) > extension.MOST_WEIGHTS:
        return model
    model, states = as_prior(model), {}
    for name, y in outcomes.items():
        state = replace(model.history.states[name], holds_source=True)
        states[name] = with_batch(model, state, NO_BORROWING, frame, name, y, None)
    return replace(model, history=replace(model.history, states=states))


def learn(
    model: RiskModel,
    batch: pd.DataFrame,
    outcomes: Mapping[str, Outcome],
    predictors: Mapping[str, Sequence[str]],
    *,
    borrowing: bool = True,
    prevalence: float | None = None,
) -> RiskModel:
    """Update a model made by `as_prior`. `predictors` lists the new ones for each outcome.

    With a `prevalence`, the batch is of cases and controls, which the outcome's weights allow for.
    """
    shared, first = without_lone_values(batch), next(iter(outcomes.values()))
    outcomes = at_every_horizon(model, outcomes)
    model = with_revised_baselines(model, shared, outcomes)
    if model.sites:
        model = with_ranges(model, shared)
    if model.encoder.extensible:
        typical = shared[_in_proportion(first)] if prevalence else shared
        model = model.with_nodes(_tables_after(model, typical))
        model = localised(model, typical) if model.equation else model
    model = extension.with_predictors(model, shared, predictors)
    history, states = model.history, dict(model.history.states)
    mixture_weights = prior_weights(model.sources) if borrowing else NO_BORROWING
    sites, baselines = model.sites, dict(model.sites.baselines) if model.sites else {}
    for name, y in outcomes.items():
        constraints = constraints_of(model, name) @ history.states[name].reparameterisation
        # With gaps, the design depends on the weights: so once more, from the better ones.
        for _ in range(1 + shared.reindex(columns=[*model.inputs]).isna().to_numpy().any()):
            states[name] = with_batch(
                model, history.states[name], mixture_weights, shared, name, y, prevalence
            )
            found = RobustMixturePrior(states[name], mixture_weights).converged()
            found = within_constraints(found, constraints)
            model = model.with_nodes([node_from(model, name, states[name], found)])
        if found.sites:
            loadings = found.sites.loadings @ np.linalg.inv(states[name].reparameterisation)
            own = found.sites.baselines(found.mean, loadings)
            baselines |= {name: own} if own else {}
    firsts = [name for name in outcomes if name in model.outcomes]
    model = tied(model, firsts)
    if sites:
        baselines = {t.name: baselines[t.outcome] for t in model.targets if t.outcome in baselines}
        model = replace(model, sites=Sites(sites.column, baselines))
    if model.encoder.extensible:
        model = model.with_nodes(_balanced(model, {n: states[n] for n in firsts}))
    if sites:
        for name in filter(baselines.__contains__, outcomes):
            node, baselines[name] = baselines[name].averaged(model.plan(name).additive)
            model = model.with_nodes([node])
        model = replace(model, sites=Sites(sites.column, baselines))
    source = Source("update", len(batch), first.counts[0])
    history = replace(history, states=states)
    return replace(model, sources=(*model.sources, source), history=history, pooled=None)


def _in_proportion(outcome: Outcome) -> Flags:
    """A systematic sample of the rows, each with a chance that is its weight."""
    return np.diff(np.floor(outcome.weight.cumsum() + 0.5), prepend=0) > 0


def _tables(model: RiskModel) -> Tables:
    return Tables(list(model.network.tables.values()))


def _tables_after(model: RiskModel, frame: pd.DataFrame) -> list[TableNode]:
    tables = _tables(model)
    codes = np.full((len(tables.nodes), len(frame)), -1, np.int16)
    for name, column in model.inputs.items():
        if name in frame:
            codes[tables.numbers[name]] = code(frame[name], column)[0]
    return with_patients(tables, codes, pooling=model.sites is not None)


def _balanced(model: RiskModel, states: Mapping[str, UpdateState]) -> Sequence[TableNode]:
    """Tables under which the overall risk tends to the local one, as patients accrue."""
    earlier = sum(source.size for source in model.sources if source.kind == "cohort")
    aims = []
    for name, state in states.items():
        overall = float(expit(overall_log_odds(model.plan(name))))
        # The tables have already moved with these patients, so only part of the gap is closed.
        share = (state.patients / (state.patients + earlier + NETWORK_PRIOR_SIZE)) ** 2
        gap = state.events / state.patients - overall
        if own := model.baselines(name):
            # The patients were at their own sites, and the node is the median site's.
            each = overall_risks(model.plan(name).additive, own.shifts)
            gap -= np.dot(own.patients, each - overall) / max(state.patients, sum(own.patients))
        if not earlier and gap:
            # Frequencies that were judged or borrowed yield whatever chance does not explain.
            share = max(share, 1 - overall * (1 - overall) / state.patients / gap**2)
        aims.append((model.network.additive[name], overall + share * gap))
    return balanced(_tables(model), aims, MOST_SWEEPS if earlier else JUDGED_SWEEPS).nodes


def node_from(model: RiskModel, outcome: str, state: UpdateState, found: Posterior) -> AdditiveNode:
    """The outcome's node with this posterior, and weights whose risks are near its mean risks.

    The mean is divided by √(1 + πs²/8), where s² is the mean variance of the log-odds, less what
    a cohort model already allowed for. MacKay (1992), Neural Computation 4:720-736.
    """
    to_weights = state.reparameterisation
    mean, covariance = to_weights @ found.mean, to_weights @ found.covariance @ to_weights.T
    information, known = state.information, len(state.mean)
    if found.sites:
        information = found.sites.integrated_out(information, state.natural_parameter)[0]
    spread = float(np.vdot(information, found.covariance))
    if from_patients(model) and not state.holds_source:
        own = float(np.vdot(information[:known, :known], state.covariance))
        spread = max(spread - own, 0.0)
    weights = mean / np.sqrt(1 + np.pi / 8 * spread / max(state.information[0, 0], 1e-9))
    node, posterior = model.network.additive[outcome], (Gaussian(mean, covariance),)
    return replace(node, weights=weights, posterior=posterior, new_setting_variance=None)
