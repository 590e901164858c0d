"""An additive node's weights, with their prior variances learned too, and their posterior."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.logistic import (
    Likelihood,
    Logistic,
    RoughLogistic,
    covariance_root,
    maximise,
    nearest_feasible,
)
from bayeside.fitting.bases import Basis
from bayeside.fitting.proportional_odds import ProportionalOdds
from bayeside.model.outcome import Outcome
from bayeside.network import AdditiveNode, Gaussian
from bayeside.network.nodes import weight_spans
from bayeside.study import BINARY

INTERCEPT_VARIANCE = 25.0
# Where the variances shared by all lines, and by all nonlinear columns, start.
START = np.array([0.1, 0.015])
# Past this many inputs each is expected to matter less, or together they would explain anything.
MANY_INPUTS = 30
# The hyperpriors' strengths, in weights' worth of evidence: of the shared variances, and of scales.
SHARED_STRENGTH, SCALE_STRENGTH = 6.0, 2.0
LEARNING_STEPS, ROUNDS_PER_STEP = 3, 3
# For intervals, a line's prior variance grows by this many times itself per event per line.
WIDENING, MOST_WIDENING = 3.0, 30.0
# The search ends when no patient's log-odds moves by more than this.
TOLERANCE = 0.02
# Newton's error after a step is about the square of that step, and an interval needs no better.
INTERVAL_TOLERANCE = 0.25
# From this many cells, a design's information is most of the work. Up to this many patients,
# single precision's rounding of it stays far below any prior precision.
FEWEST_CELLS_ROUGHLY, MOST_PATIENTS_ROUGHLY = 1_000_000, 100_000


def learn_node(
    name: str,
    design: Floats,
    outcome: Outcome,
    bases: Sequence[Basis],
    masked_design: Floats | None = None,
    *,
    power: Floats | float = 1.0,
    offset: Floats | float = 0.0,
    intervals: bool = True,
) -> AdditiveNode:
    """A logistic regression, by `learn_weights`.

    `design` is (patient, weight), with the intercept first, and every outcome must be known.
    Each row's likelihood is raised to `power`, where rows are not independent patients.
    `offset` is a known part of each row's log-odds, such as its site's baseline.
    """
    likelihood = Logistic(design, outcome.y, outcome.weight * power, offset)
    weights, posterior = learn_weights(likelihood, outcome.weight, bases, masked_design, intervals)
    terms = tuple(basis.term for basis in bases)
    return AdditiveNode(
        name, BINARY, terms, weights, (posterior,), unknown_uncertainty=not intervals
    )


def learn_weights(
    likelihood: Logistic | ProportionalOdds,
    patients: Floats,
    bases: Sequence[Basis],
    masked_design: Floats | None = None,
    intervals: bool = True,
) -> tuple[Floats, Gaussian]:
    """Weights with β_j ~ N(0, v_kind(j) · s_input(j)), within the bases' constraints.

    They are the intercept, the bases' weights, and any others of the likelihood, which are as free
    as the intercept. `patients` says how many each row of the design stands for.
    `masked_design` stands in for the design in the covariance, which could otherwise disclose rows.

    The variances v (one for lines, one for curvature) and scales s are set at the evidence fixed
    point, so no inner cross-validation is needed: each becomes Σβ² over its weights,
    divided by their effective degrees of freedom Σ(1 − posterior variance / prior variance),
    with the hyperprior's strength added to both. MacKay (1992), Neural Computation 4:720-736.

    Shrinking makes risks accurate, but biases a strong effect by more than its posterior admits.
    So the posterior, which gives the intervals, is Laplace's under a prior that is as much vaguer
    as the events can bear. Its mean obeys the constraints, and its covariance ignores them.
    Without `intervals` it is not worked out, and has no spread.
    """
    kinds = np.array([flag for basis in bases for flag in basis.nonlinear], np.intp)
    owners = np.repeat(np.arange(len(bases)), [len(basis.nonlinear) for basis in bases])
    crowding = MANY_INPUTS / max(len(bases), MANY_INPUTS)
    shared, scales = crowding * START, np.ones(len(bases))
    start, effects = likelihood.null(prior_events=0.5), slice(1, 1 + len(kinds))
    variances = np.full(len(start), INTERCEPT_VARIANCE)
    variances[effects] = shared[kinds]

    def revise(information: Floats, natural: Floats) -> Floats:
        # These rounds use the Gaussian likelihood, so they need not revisit the patients.
        for _ in range(ROUNDS_PER_STEP):
            root = covariance_root(information, 1 / variances)
            mode = nearest_feasible(root.T @ (root @ natural), root, constraints)
            squares = (mode**2 / variances)[effects]
            effective_df = (1 - np.einsum("ij,ij->j", root, root) / variances)[effects]
            shared[:] = shared * np.bincount(kinds, squares, 2) + SHARED_STRENGTH * crowding * START
            shared[:] /= np.bincount(kinds, effective_df, 2) + SHARED_STRENGTH
            scales[:] = scales * np.bincount(owners, squares) + SCALE_STRENGTH
            scales[:] /= np.bincount(owners, effective_df) + SCALE_STRENGTH
            variances[effects] = shared[kinds] * scales[owners]
        return 1 / variances

    terms, picks = tuple(basis.term for basis in bases), np.eye(len(variances))
    spans = zip(bases, weight_spans(terms), strict=True)
    bound = (basis.constraints @ picks[span] for basis, span in spans if len(basis.constraints))
    constraints = np.vstack([picks[:0], *bound])
    fit, (searched, tolerance) = partial(maximise, constraints=constraints), _for_search(likelihood)
    mode, root = fit(
        searched,
        start,
        precision=1 / variances,
        tolerance=tolerance,
        revise=revise,
        revisions=LEARNING_STEPS,
    )
    loose = np.concatenate([[INTERCEPT_VARIANCE], 2 * START[kinds]])
    weights = nearest_feasible(blended(mode, likelihood, patients, loose), root, constraints)
    if not intervals:
        return weights, Gaussian(weights, np.zeros_like(root))

    widened = np.array([basis.widened for basis in bases], bool)
    lines = np.flatnonzero((kinds == 0) & widened[owners]) + 1
    total = sum(likelihood.events)
    events = total * (min(likelihood.events) + 0.5) / (total + 1)
    variances[lines] *= min(1 + WIDENING * events / max(len(lines), 1), MOST_WIDENING)
    mean, root = fit(likelihood, mode, precision=1 / variances, tolerance=INTERVAL_TOLERANCE)
    if masked_design is not None:
        masked = replace(likelihood, design=masked_design)
        root = covariance_root(masked.derivatives(mean, masked.log_odds(mean))[0], 1 / variances)
    return weights, Gaussian(mean, root.T @ root)


def _for_search(likelihood: Logistic | ProportionalOdds) -> tuple[Likelihood, float]:
    """What the mode is sought on, and the tolerance of that search."""
    large = likelihood.design.size >= FEWEST_CELLS_ROUGHLY
    if (
        large
        and isinstance(likelihood, Logistic)
        and sum(likelihood.events) <= MOST_PATIENTS_ROUGHLY
    ):
        # Its steps are cheap, but unlike Newton's they do not square the error.
        return RoughLogistic(**vars(likelihood)), TOLERANCE / 10
    return likelihood, TOLERANCE


LARGEST_SHARE = 0.5
# The move may cost this much deviance, which is less than one standard error's worth.
DEVIANCE_ALLOWED = 0.7


def blended(
    weights: Floats,
    likelihood: Logistic | ProportionalOdds,
    patients: Floats,
    prior_variances: Floats,
) -> Floats:
    """The joint weights, moved towards each input's marginal estimate. The mean risk is kept.

    Findings of one illness tend to rise and fall with its severity. With few patients, a joint fit
    gives the credit to whichever happened to do best, while each marginal link is measured more
    steadily. The move is less than the weights' own uncertainty, so it fades as patients accrue.
    """
    design, own = likelihood.design, slice(len(prior_variances))
    residuals, information = likelihood.by_patient(likelihood.null())
    precisions = np.einsum("p,pw,pw->w", information, design, design)
    separate = residuals @ design / (precisions + 1 / prior_variances)
    joint_score, separate_score = design @ weights[own], design @ separate
    both, shares = np.array([joint_score, separate_score]), patients / patients.sum()
    spreads = np.sqrt((both - (both @ shares)[:, None]) ** 2 @ shares)
    if spreads.min() < 1e-9:
        return weights
    # Summed, separate links count shared evidence many times; only their direction is used.
    scale = spreads[0] / spreads[1]
    shift = scale * separate_score - joint_score
    residuals, information = likelihood.by_patient(weights)
    level = information @ shift / information.sum()
    deviance = information @ (shift - level) ** 2
    share = min(LARGEST_SHARE, np.sqrt(DEVIANCE_ALLOWED / max(deviance, 1e-12)))
    moved = weights.copy()
    moved[own] += share * (scale * separate - weights[own])
    moved[0] -= share * level
    moved[0] += (likelihood.by_patient(moved)[0] - residuals).sum() / information.sum()
    return moved
