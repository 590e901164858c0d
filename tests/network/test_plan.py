from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from network.invented_networks import enumerated, joint, random_findings, random_network, table
from scipy.special import logit
from scipy.stats import norm

from bayeside.network import AdditiveNode, Gaussian, Network, TableNode, Term
from bayeside.network.evidence import encode
from bayeside.network.plan import Plan
from bayeside.network.tables import FEWEST_REPLAYED, Tables


def case(seed, kind, patients=40.0, zeros=0.0):
    """A network whose last two-state node is the outcome, and findings on the others."""
    network = random_network(seed, 5, [4] * (kind == "additive"), zeros, patients, curves=0)
    outcome = [node.name for node in network.nodes if len(node.states) == 2][-1]
    frame = network.sample(4, seed).drop(columns=outcome)
    return network, outcome, frame.mask(random_findings(network, seed, 4)[frame.columns].isna())


def evaluated(network, outcome, frame):
    plan, seen = Plan.of(network, outcome, frame.columns), encode(network, frame)
    codes = np.array([seen.get(node.name, np.full(len(frame), -1)) for node in plan.tables.nodes])
    values = np.where(codes < 0, np.nan, codes)
    return plan, plan.evaluate(codes, values)


def swapped(network, node):
    return Network(node if other.name == node.name else other for other in network.nodes)


def slopes(network, outcome, frame, node, field):
    """Of the enumerated risk's log-odds, along the logarithm of each count, or each weight."""
    start, found = getattr(node, field), []
    for nudge in 1e-5 * np.eye(start.size).reshape(-1, *start.shape):
        nudge = nudge * start if field == "counts" else nudge
        ends = [swapped(network, replace(node, **{field: start + s * nudge})) for s in (1, -1)]
        up, down = (logit(enumerated(end, outcome, frame)[:, 1]) for end in ends)
        found.append((up - down) / 2e-5)
    return np.array(found).T


@pytest.mark.parametrize("seed", range(6))
def test_the_damping_is_the_slope_along_the_intercept(seed):
    network, outcome, frame = case(seed, "additive", zeros=0.2)
    plan, seen = Plan.of(network, outcome, frame.columns), encode(network, frame)
    codes = np.array([seen.get(node.name, np.full(len(frame), -1)) for node in plan.tables.nodes])
    _, damping = plan.risks_and_damping(codes, np.where(codes < 0, np.nan, codes))
    expected = slopes(network, outcome, frame, network[outcome], "weights")[:, 0]
    np.testing.assert_allclose(damping, expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_the_gradient_matches_finite_differences(seed):
    network, outcome, frame = case(seed, "additive", zeros=0.2)
    _, found = evaluated(network, outcome, frame)
    np.testing.assert_allclose(found.risk, enumerated(network, outcome, frame)[:, 1], atol=1e-8)
    expected = slopes(network, outcome, frame, network[outcome], "weights")
    np.testing.assert_allclose(found.gradient, expected, atol=1e-5)


def test_the_gradient_of_a_missing_curve_is_close():
    """It takes the mean basis within each state, so it is not exact. These states are quartiles."""
    knots = norm.ppf((np.arange(12) + 0.5) / 12)
    curve = Term("x", np.column_stack([knots, abs(knots)]), knots, np.eye(4).repeat(3, axis=1) / 3)
    weights = np.array([-1.5, 0.8, 0.2])
    node = AdditiveNode("y", ("no", "yes"), (curve,), weights, (Gaussian(weights, np.eye(3)),))
    network, frame = Network([table("x", [], [9] * 4), node]), pd.DataFrame(index=[0])
    expected = slopes(network, "y", frame, node, "weights")
    np.testing.assert_allclose(evaluated(network, "y", frame)[1].gradient, expected, atol=0.03)


@pytest.mark.parametrize("kind", ["table", "additive"])
@pytest.mark.parametrize("seed", range(3))
def test_the_table_variance_matches_finite_differences(seed, kind):
    """A Dirichlet row is a normalised set of gammas, and log Gamma(a) has variance near 1/a."""
    network, outcome, frame = case(seed, kind)
    network = swapped(network, replace(network["v0"], fixed=seed == 0))
    expected = sum(
        slopes(network, outcome, frame, node, "counts") ** 2 @ (1 / node.counts.ravel())
        for node in network.nodes
        if isinstance(node, TableNode) and not node.fixed
    )
    found = evaluated(network, outcome, frame)[1]
    np.testing.assert_allclose(found.table_variance, expected, atol=1e-7, rtol=1e-4)


@pytest.mark.parametrize("kind", ["table", "additive"])
@pytest.mark.parametrize("seed", range(2))
def test_intervals_match_draws_of_the_parameters(seed, kind):
    network, outcome, frame = case(seed, kind)
    generator = np.random.default_rng(seed)

    def drawn(node):
        if isinstance(node, AdditiveNode):
            weights = generator.multivariate_normal(node.moments.mean, node.moments.covariance)
            return replace(node, weights=weights)
        return replace(node, counts=generator.gamma(node.counts))

    risks = np.array(
        [evaluated(Network(map(drawn, network.nodes)), outcome, frame)[1].risk for _ in range(600)]
    )
    plan, found = evaluated(network, outcome, frame)
    low, high = plan.interval(found)
    covered = ((low <= risks) & (risks <= high)).mean(axis=0)
    np.testing.assert_allclose(covered, 0.95, atol=0.03)
    np.testing.assert_allclose([low, high], np.quantile(risks, [0.025, 0.975], axis=0), atol=0.03)


@pytest.mark.parametrize("seed", range(8))
def test_marginals_of_many_patients_match_enumeration(seed):
    network = random_network(seed, size=1 + seed)
    tables, seen = Tables(network.nodes), encode(network, random_findings(network, seed, 30))
    codes, expected = np.array([seen[name] for name in network.names]), []
    for findings in codes.T:
        kept = joint(network).copy()
        for axis in np.flatnonzero(findings >= 0):
            np.moveaxis(kept, axis, 0)[np.arange(kept.shape[axis]) != findings[axis]] = 0
        margins = [np.einsum(kept, range(kept.ndim), [axis]) for axis in range(kept.ndim)]
        expected.append(np.concatenate(margins) / (kept.sum() or 1))
    rows = np.arange(FEWEST_REPLAYED + seed) % 30
    found = tables.marginals(codes[:, rows])
    np.testing.assert_allclose(found, np.array(expected)[rows], atol=1e-12)


def test_marginals_of_many_patients_survive_very_unlikely_findings():
    signs = [table(f"sign{n}", ["cause"], [[1, 1e-9], [1, 1e-9 * 1.02]]) for n in range(40)]
    tables = Tables([table("cause", [], [1, 1]), *signs])
    codes = np.full((41, FEWEST_REPLAYED), -1)
    codes[1:, ::2] = 1
    odds = np.divide(*tables.marginals(codes)[:2, [1, 0]].T)
    np.testing.assert_allclose(odds, [1.02**40, 1], rtol=1e-6)
