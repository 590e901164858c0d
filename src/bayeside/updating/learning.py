"""From a model and a typed batch of patients to the next model.

A batch enters as a Gaussian likelihood. These add up, so no update needs an earlier patient.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats
from bayeside.core.logistic import expit, logit, nearest_feasible
from bayeside.fitting.additive import MOST_SWEEPS, balanced
from bayeside.fitting.fingerprints import without_lone_values
from bayeside.fitting.proportional_odds import Intervals
from bayeside.fitting.sites import SiteCodes
from bayeside.model import RiskModel, Source
from bayeside.model.encoders import code
from bayeside.model.history import UpdateState
from bayeside.model.monotone import constraints_of
from bayeside.model.outcome import Outcome
from bayeside.model.sites import SITE, Sites, overall_risks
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
from bayeside.updating.equations import localised
from bayeside.updating.follow_up import (
    TimedRows,
    at_every_horizon,
    tied,
    timed_rows,
    with_revised_baselines,
)
from bayeside.updating.frequencies import with_patients
from bayeside.updating.mixture_prior import (
    NO_BORROWING,
    MixtureWeights,
    Posterior,
    RobustMixturePrior,
    prior_weights,
)
from bayeside.updating.ranges import with_ranges
from bayeside.updating.sites import joined, with_site_sums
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
        states[name] = _with_batch(model, state, NO_BORROWING, frame, name, y, None)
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
        model = _with_nodes(model, _tables_after(model, typical))
        model = localised(model, typical) if model.equation else model
    model = extension.with_predictors(model, shared, predictors)
    history, states = model.history, dict(model.history.states)
    mixture_weights = prior_weights(model.sources) if borrowing else NO_BORROWING
    sites, baselines = model.sites, dict(model.sites.baselines) if model.sites else {}
    for name, y in outcomes.items():
        constraints = constraints_of(model, name) @ history.states[name].reparameterisation
        # With gaps, the design depends on the weights: so once more, from the better ones.
        for _ in range(1 + shared.reindex(columns=[*model.inputs]).isna().to_numpy().any()):
            states[name] = _with_batch(
                model, history.states[name], mixture_weights, shared, name, y, prevalence
            )
            found = RobustMixturePrior(states[name], mixture_weights).converged()
            found = _bound(found, constraints)
            model = _with_nodes(model, [node_from(model, name, states[name], found)])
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
        model = _with_nodes(model, _balanced(model, {n: states[n] for n in firsts}))
    if sites:
        for name in filter(baselines.__contains__, outcomes):
            node, baselines[name] = baselines[name].averaged(model.plan(name).additive)
            model = _with_nodes(model, [node])
        model = replace(model, sites=Sites(sites.column, baselines))
    source = Source("update", len(batch), first.counts[0])
    history = replace(history, states=states)
    return replace(model, sources=(*model.sources, source), history=history, pooled=None)


def _with_batch(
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
    timed = timed_rows(model, name, y)
    known = y.observed if timed else seen.weight > 0
    frame = without_lone_values(batch if known.all() else batch[known])
    design, offset = linearised(model, frame, name)
    if prevalence:
        offset = offset + logit(seen.mean(seen.y)) - logit(prevalence)
    sites = None
    if model.sites:
        state, sites = with_site_sums(state), SiteCodes.of(frame.reindex(columns=[SITE])[SITE])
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


def _in_proportion(outcome: Outcome) -> Flags:
    """A systematic sample of the rows, each with a chance that is its weight."""
    return np.diff(np.floor(outcome.weight.cumsum() + 0.5), prepend=0) > 0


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
        information = state.information + (design.T * curvatures) @ design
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
        found = found if constraints is None else _bound(found, constraints)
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
        spread = np.einsum("pc,pc->p", rows @ found.covariance, rows).clip(0) + doubt
        variances += damping * (spread - variances)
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
