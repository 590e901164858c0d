"""Any model in the form that an update needs: additive, and linear in its weights."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.logistic import fit_logistic, logistic_derivatives, logit
from bayeside.fitting.posterior import START
from bayeside.model import RiskModel
from bayeside.model.history import UpdateState
from bayeside.network import AdditiveNode, Gaussian, Network, Term
from bayeside.network.plan import Plan
from bayeside.network.sampling import draw
from bayeside.study import BINARY, Column
from bayeside.updating import coarsening

SIMULATED_PATIENTS = 4000
# The variance of a weight of which the old model's tables say nothing.
VAGUE_VARIANCE = 4.0


def as_additive(model: RiskModel) -> RiskModel:
    """The model with each table outcome as an additive node.

    The old outcome stays as a hidden node, so the inputs still go together as they did.
    A panel's model then predicts exactly as before, whatever is missing. Any other network
    of tables gets the additive node that is nearest to it, and so does a points score.
    """
    if scores := [replace(n, table=None) for n in model.network.additive.values() if n.table]:
        model = model.with_nodes(scores)
    old = [t for t in model.targets if t.name in model.network.tables]
    if not old:
        return model
    outcomes = [(_exact if is_naive(model, t.name) else _nearest)(model, t.name) for t in old]
    hidden = {t.name: f"{t.name} (hidden)" for t in old}
    kept = set(model.network.ancestry(model.inputs)).union(t.name for t in model.targets)
    kept -= hidden.keys() - set(model.network.ancestry(model.inputs))
    nodes = [node.renamed(hidden) for node in model.network.nodes if node.name in kept]
    return replace(model, network=Network((*nodes, *outcomes)))


def is_naive(model: RiskModel, outcome: str) -> bool:
    """Whether the outcome is a root, and the one parent of each of its yes/no inputs."""
    factors = (model.network[name] for name in model.target(outcome).evidence)
    return not model.network[outcome].parents and all(
        node.parents == (outcome,) and node.states == BINARY for node in factors
    )


def is_additive(model: RiskModel, outcome: str) -> bool:
    """Whether its log-odds are exactly a sum of terms."""
    return outcome in model.network.additive or is_naive(model, outcome)


def from_patients(model: RiskModel) -> bool:
    """Whether the first weights were fitted together, and not judged or published one by one."""
    return model.sources[0].kind in ("cohort", "timeline", "equation")


def average_design(plan: Plan) -> Floats:
    pairs = zip(plan.additive.masses, plan.additive.node.terms, strict=True)
    return np.concatenate([[1.0], *(mass @ term.basis for mass, term in pairs)])


def overall_log_odds(plan: Plan) -> float:
    return float(logit(plan.overall.risk[0]))


def new_setting_covariance(node: AdditiveNode) -> Floats:
    """The covariance of the node's weights in a setting that it has not seen."""
    wider = node.new_setting_variance
    return node.moments.covariance + (0 if wider is None else np.diag(wider))


def first_state(model: RiskModel, outcome: str) -> UpdateState:
    """An additive outcome as its sources left it, with no patients yet."""
    plan, node = model.plan(outcome), model.network.additive[outcome]
    size = len(node.weights)
    return UpdateState(
        mean=node.weights,
        covariance=new_setting_covariance(node),
        centre=average_design(plan),
        overall=overall_log_odds(plan),
        owners=("", *(term.parent for term in node.terms for _ in term.basis.T)),
        sizes=np.concatenate([[0.0], *map(usual_sizes, node.terms, plan.additive.masses)]),
        reparameterisation=np.eye(size),
        information=np.zeros((size, size)),
        natural_parameter=np.zeros(size),
    )


def usual_sizes(term: Term, mass: Floats) -> Floats:
    """Each weight's prior variance relative to a straight line's, as a cohort model has it."""
    width = term.basis.shape[1]
    if any(len(np.unique(column)) > 2 for column in term.basis.T):
        return np.array([1.0, *[START[1] / START[0]] * (width - 1)])
    reach = np.ptp(term.basis, axis=0).clip(1e-6)
    deviation = (np.sqrt(mass @ (term.basis - mass @ term.basis) ** 2) / reach).clip(0.1)
    sizes = 1 / (2 * deviation * reach**2)
    return np.where(reach > 1e-6, sizes, 0.0)


def _exact(model: RiskModel, outcome: str) -> AdditiveNode:
    """Naive Bayes is additive: each weight is a signed sum of the logs of the tables' cells.

    Their covariance is by the delta method, as a table's intervals are.
    """
    factors = model.target(outcome).evidence
    tables = [model.network.tables[name] for name in (outcome, *factors)]
    root, *children = (node.counts for node in tables)
    weights, covariance = np.zeros(len(tables)), np.zeros((len(tables), len(tables)))
    weights[0], covariance[0, 0] = np.log(root[1] / root[0]), (1 / root).sum()
    for number, counts in enumerate(children, start=1):
        probabilities, variances = (
            counts / counts.sum(axis=1, keepdims=True),
            (1 / counts).sum(axis=1),
        )
        absent, present = np.log(probabilities).T @ [-1, 1]
        weights[0] += absent
        weights[number] = present - absent
        covariance[0, 0] += probabilities[:, 1] ** 2 @ variances
        covariance[0, number] = covariance[number, 0] = -probabilities[:, 1] @ variances
        covariance[number, number] = variances.sum()
    terms = tuple(Term(name, np.array([[0.0], [1.0]])) for name in factors)
    return AdditiveNode(outcome, BINARY, terms, weights, (Gaussian(weights, covariance),))


def _nearest(model: RiskModel, outcome: str) -> AdditiveNode:
    """The logistic fit to the model's own risks, for patients simulated from it."""
    plan, evidence = model.plan(outcome), model.target(outcome).evidence
    drawn = draw(model.network, SIMULATED_PATIENTS, np.random.default_rng(0))
    codes = np.full((len(plan.tables.nodes), SIMULATED_PATIENTS), -1, np.int16)
    for name in evidence:
        codes[plan.tables.numbers[name]] = drawn[name]
    risks = plan.evaluate(codes, np.where(codes < 0, np.nan, codes)).risk
    terms = tuple(_steps(model.inputs[name]) for name in evidence)
    by_state = (term.basis_by_state[drawn[term.parent]] for term in terms)
    design = np.column_stack([np.ones(len(risks)), *by_state])
    weights = fit_logistic(design, risks, precision=1 / VAGUE_VARIANCE / 100).coefficients
    curvature, _ = logistic_derivatives(design, risks, design @ weights)
    loose = np.eye(len(weights)) / VAGUE_VARIANCE
    patients = sum(source.size for source in model.sources)
    covariance = np.linalg.inv(curvature * patients / len(risks) + loose).astype(float)
    return AdditiveNode(outcome, BINARY, terms, weights, (Gaussian(weights, covariance),))


def _steps(column: Column) -> Term:
    """A weight for each state but the first. A measurement's effect steps at each cut."""
    indicators = np.eye(len(column.states))[:, 1:]
    if column.levels:
        return Term(column.name, indicators)
    if not column.cuts:
        return Term(column.name, np.zeros((1, 1)), np.zeros(1), np.ones((1, 1)))
    knots = np.array([(cut - 1e-6 * (abs(cut) or 1), cut) for cut in column.cuts]).ravel()
    states = np.searchsorted(column.cuts, knots, "right")
    spread = (np.arange(len(indicators))[:, None] == states).astype(float)
    return Term(column.name, indicators[states], knots, spread / spread.sum(axis=1, keepdims=True))


def linearised(model: RiskModel, frame: pd.DataFrame, outcome: str) -> tuple[Floats, Floats]:
    """`design` and `offset`: near the present weights, log-odds are design @ weights + offset.

    That is exact for a patient with every input. For the others it follows the risk as it is
    averaged over their gaps, so that missing inputs do not make the known ones look weak.
    """
    node = model.network.additive[outcome]
    design, log_odds = np.empty((len(frame), len(node.weights))), np.empty(len(frame))
    for rows, found in replace(model, sites=None).evaluations(frame, outcome):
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
        others = design[gap].compress(recorded, axis=1)
        # The normal equations, since factorising many rows takes several times as long.
        equations = others.T @ others, others.T @ design[gap, span]
        design[gap, span] = others @ np.linalg.lstsq(*equations, rcond=1e-12)[0]
    return design, log_odds - design @ node.weights
