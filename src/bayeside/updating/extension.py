"""Model extension: making room in an additive model for new levels and new predictors.

Each enters with a weight of zero, so that the model says nothing new until it has learned.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import ndtri

from bayeside.core.arrays import Floats
from bayeside.core.errors import LimitError
from bayeside.core.messages import Message
from bayeside.fitting.bases import basis_of
from bayeside.fitting.discretisation import describe
from bayeside.fitting.sample import Sample
from bayeside.model import RiskModel
from bayeside.model.encoders import code
from bayeside.model.history import UpdateState
from bayeside.network import AdditiveNode, Gaussian, Network, Node, Term
from bayeside.study import Column, Study, Variable
from bayeside.updating import coarsening
from bayeside.updating.converting import from_patients, linearised, usual_sizes
from bayeside.updating.frequencies import attached
from bayeside.updating.sites import with_room

MOST_WEIGHTS = 1000
# With fewer patients, the trimmed range is too narrow to serve those who come later.
ENOUGH_FOR_KNOTS = 100
ENOUGH_FOR_QUANTILES = 20
TAIL_INFLATION = 8
# A count or grade with so few values is taken as it is.
MOST_GRADES = 6
NORMAL_SCORES = ndtri((np.arange(200) + 0.5) / 200)
# Imaginary patients in whom a new predictor is unrelated to the old ones.
UNRELATED_PATIENTS = 10.0


def with_level(model: RiskModel, name: str, level: str) -> RiskModel:
    """One more level of a category. It starts out rare, and like the average of the others."""
    nodes = {node.name: node for node in model.network.nodes}
    for table in model.network.tables.values():
        if table.name == name:
            totals = table.counts.sum(axis=-1, keepdims=True)
            counts = np.concatenate([table.counts, 0.5 * totals / totals.sum()], axis=-1)
            nodes[name] = replace(table, states=(*table.states, level), counts=counts)
        elif name in table.parents:
            axis = table.parents.index(name)
            row = table.counts.sum(axis=axis, keepdims=True)
            counts = np.concatenate([table.counts, 2 * row / row.sum(-1, keepdims=True)], axis=axis)
            nodes[table.name] = replace(table, counts=counts)
    terms = {}
    for node in model.network.additive.values():
        if name in node.parents:
            number = node.parents.index(name)
            basis, mass = node.terms[number].basis, model.plan(node.name).additive.masses[number]
            rows = np.vstack([basis, mass @ basis])
            term = Term(name, np.column_stack([rows, np.arange(len(rows)) == len(basis)]))
            terms[node.name] = term
    columns = (
        replace(c, levels=(*c.levels, level)) if c.name == name else c for c in model.columns
    )
    return with_weights(model, terms, 1.0, nodes, tuple(columns))


def with_weights(
    model: RiskModel,
    terms: Mapping[str, Term],
    size: float,
    nodes: Mapping[str, Node],
    columns: tuple[Column, ...],
) -> RiskModel:
    """With these nodes and columns, and by outcome a term whose last weight is new."""
    nodes, states = dict(nodes), dict(model.history.states)
    for name, term in terms.items():
        node, state = model.network.additive[name], states[name]
        number = node.parents.index(term.parent)
        place = node.spans[number].stop
        nodes[name] = _padded(
            node, (*node.terms[:number], term, *node.terms[number + 1 :]), [place]
        )
        model = replace(model, sites=with_room(model, name, [place]))
        to_weights = np.insert(state.reparameterisation, place, 0, axis=0)
        to_weights = np.column_stack([to_weights, np.arange(len(to_weights)) == place])
        earlier = np.eye(len(to_weights) - 1, len(to_weights))
        states[name] = _extended(state, [term.parent], np.array([size]), to_weights, earlier)
    network, history = Network(tuple(nodes.values())), replace(model.history, states=states)
    return replace(model, columns=columns, network=network, history=history)


def with_predictors(
    model: RiskModel, frame: pd.DataFrame, new: Mapping[str, Sequence[str]]
) -> RiskModel:
    """`new` lists, by outcome, columns of the typed frame that are not yet inputs."""
    names = sorted({name for each in new.values() for name in each})
    if not names:
        return model
    samples = {name: _pseudo_sample(frame[name], model.study) for name in names}
    added = [sample.columns[0] for sample in samples.values()]
    old = [model.inputs[name] for name in sorted(model.inputs) if name in frame]
    tables = attached(_coded(frame, [*old, *added]), names)
    terms = {name: basis_of(sample, name).term for name, sample in samples.items()}
    nodes = {node.name: node for node in (*model.network.nodes, *tables)}
    for outcome, entering in new.items():
        node, more = model.network.additive[outcome], [terms[name] for name in entering]
        places = [len(node.weights)] * sum(term.basis.shape[1] for term in more)
        check_size(len(node.weights) + len(places))
        nodes[outcome] = _padded(node, (*node.terms, *more), places)
        model = replace(model, sites=with_room(model, outcome, places))
    wider = replace(
        model,
        columns=(*(c for c in model.columns if c.name not in samples), *added),
        network=Network(tuple(nodes.values())),
        targets=tuple(
            replace(t, evidence=(*t.evidence, *new.get(t.name, ()))) for t in model.targets
        ),
    )
    states = dict(model.history.states)
    for outcome in filter(new.get, new):
        states[outcome] = _with_terms(states[outcome], wider, frame, outcome, len(new[outcome]))
    return replace(wider, history=replace(model.history, states=states))


def check_size(weights: int) -> None:
    if weights > MOST_WEIGHTS:
        raise LimitError(Message("updating.too_many_weights", weights=weights, limit=MOST_WEIGHTS))


def _with_terms(
    state: UpdateState, model: RiskModel, frame: pd.DataFrame, outcome: str, count: int
) -> UpdateState:
    """The state, reparameterised to take in the last `count` terms of the outcome's node.

    Earlier likelihoods omit the new inputs. So they bear on old weights + B × new weights, where
    B is the ridge regression of the new columns on the old: the omitted-variable formula.
    Other sites may never record them, so for those the new columns are the network's own guesses.
    """
    terms, size = model.network.additive[outcome].terms, len(state.reparameterisation)
    pairs = zip(terms, model.plan(outcome).additive.masses, strict=True)
    sizes = np.concatenate([usual_sizes(term, mass) for term, mass in pairs])
    old, new = slice(size - 1), slice(size - 1, None)
    if state.holds_source:
        unmeasured = frame.drop(columns=[term.parent for term in terms[-count:]])
        parts = replace(model, sites=None).evaluations(unmeasured, outcome)
        design = np.vstack([found.gradient[:, 1:] for _, found in parts])
    else:
        design = linearised(model, frame, outcome)[0][:, 1:]
    total, centre, scatter = coarsening.moments(design, np.ones(len(design)), sizes)
    ridge = UNRELATED_PATIENTS * np.diag(scatter)[old] / total + 1
    slopes = np.linalg.solve(scatter[old, old] + np.diag(ridge), scatter[old, new])
    omitted = np.vstack([centre[new] - centre[old] @ slopes, slopes])
    reparameterisation = block_diag(state.reparameterisation, np.eye(slopes.shape[1]))
    if from_patients(model) and not state.holds_source:
        reparameterisation[:size, size:] = -omitted
    else:
        reparameterisation[0, size:] = -centre[new]
    owners = [term.parent for term in terms[-count:] for _ in term.basis.T]
    shift = np.linalg.solve(state.reparameterisation, omitted + reparameterisation[:size, size:])
    earlier = np.hstack([np.eye(size), shift])
    return _extended(state, owners, sizes[new], reparameterisation, earlier)


def _extended(
    state: UpdateState,
    owners: Sequence[str],
    sizes: Floats,
    reparameterisation: Floats,
    earlier: Floats,
) -> UpdateState:
    """`earlier` maps the new coefficients to those of the stored likelihood."""
    sites = state.sites and replace(state.sites, information=state.sites.information @ earlier)
    return replace(
        state,
        sites=sites,
        owners=(*state.owners, *owners),
        sizes=np.concatenate([state.sizes, sizes]),
        reparameterisation=reparameterisation,
        information=earlier.T @ state.information @ earlier,
        natural_parameter=state.natural_parameter @ earlier,
    )


def _padded(node: AdditiveNode, terms: Sequence[Term], places: Sequence[int]) -> AdditiveNode:
    """The node with these terms, and a weight of zero put in before each of `places`."""
    mean, covariance, wider = node.moments.mean, node.moments.covariance, node.new_setting_variance
    covariance = np.insert(np.insert(covariance, places, 0, axis=0), places, 0, axis=1)
    new = np.add(places, np.arange(len(places))).astype(np.intp)
    covariance[new, new] = 1.0
    error, added = node.network_error, len(terms) - len(node.terms)
    return replace(
        node,
        terms=tuple(terms),
        weights=np.insert(node.weights, places, 0),
        posterior=(Gaussian(np.insert(mean, places, 0), covariance),),
        new_setting_variance=None if wider is None else np.insert(wider, places, 0),
        network_error=None if error is None else np.pad(error, (0, added)),
    )


def _coded(frame: pd.DataFrame, columns: Sequence[Column]) -> Sample:
    codes, values = zip(*(code(frame[column.name], column) for column in columns), strict=True)
    return Sample(tuple(columns), (None,) * len(columns), np.array(codes), np.array(values))


def _pseudo_sample(series: pd.Series, study: Study) -> Sample:
    """The patients from whom a new predictor's states, knots and shapes are learned."""
    name = str(series.name)
    if series.dtype != "category" and series.count() < ENOUGH_FOR_KNOTS:
        series = pd.Series(_smoothed(series.dropna(), study.variable(name)), name=name)
    return Sample.of(series.to_frame(), [name], study)


def _smoothed(series: pd.Series, declared: Variable) -> Floats:
    """Invented values that follow the patients' inner quantiles, and go on into both tails.

    Knots are frozen from now on, and must serve patients who lie beyond these few. No
    extreme value has any part in them. In a very small batch the quantiles are most of the
    patients' values, so only a line through them is followed.
    """
    scale = describe(series, declared, states=1)[1]
    assert scale
    whole = not (series % 1).any()
    graded = whole and scale.knots[0] <= 1 and series.nunique() <= MOST_GRADES
    if graded or len(scale.knots) < 2:
        return series.to_numpy()
    scores, positive = ndtri(scale.ranks), scale.knots[0] >= 0
    # Most measurements that cannot be negative have a long upper tail.
    knots = np.sqrt(scale.knots) if positive else scale.knots
    if len(series) < ENOUGH_FOR_QUANTILES:
        knots = np.polyval(np.polyfit(scores, knots, 1), scores)
    slope = (knots[-1] - knots[0]) / (scores[-1] - scores[0])
    if scale.knots[-1] < 2 * scale.knots[0]:
        # A few patients may lie close together by chance, and later ones must not be refused.
        slope *= 1 + TAIL_INFLATION / len(series)
    beyond = NORMAL_SCORES - NORMAL_SCORES.clip(scores[0], scores[-1])
    values = np.interp(NORMAL_SCORES, scores, knots) + slope * beyond
    values = (values.clip(0) ** 2 if positive else values).clip(*declared.range or (None, None))
    return values.round() if whole else values
