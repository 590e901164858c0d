"""The trajectory that best stands for a group of series."""

import numpy as np
from numpy.typing import ArrayLike

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.trajectories.stack import ManySeries, Stack
from bayeside.trajectories.warping import matches

MOST_ITERATIONS = 200


def barycenter(
    series: ManySeries,
    gamma: float = 1.0,
    *,
    length: int | None = None,
    start: ArrayLike | None = None,
    tolerance: float = 1e-6,
) -> Floats:
    """The series with the least total soft-DTW to those given, shaped (step, channel).

    The problem is not convex, so this is the minimum that L-BFGS reaches from `start`. That
    is by default the mean of the series, each stretched to `length` (their median length).
    The search ends when an iteration gains less than `tolerance` times the objective.
    """
    from scipy.optimize import minimize

    stack = Stack.of(series)
    first = _stretched_mean(stack, length) if start is None else Stack.of([start]).steps
    if length not in (None, len(first)):
        raise DataError(f"The start has {len(first)} steps, but the length asked for is {length}.")
    lengths = np.array([len(first)])
    at_first = matches(Stack(first, lengths), stack, gamma)
    # With alignments frozen, the curvature at a step is twice its weight. Scaling that away
    # makes the first move, and so the whole search, the same in any units.
    curvature = 2 * at_first[1]
    gain = float(np.sum((curvature * first - 2 * at_first[2]) ** 2 / curvature))
    if not gain > 0:
        return first
    scale = np.sqrt(gain / curvature)

    def objective(move: Floats) -> tuple[float, Floats]:
        steps = first + scale * move.reshape(first.shape)
        value, weights, sums = (
            matches(Stack(steps, lengths), stack, gamma) if move.any() else at_first
        )
        return value / gain, (2 * (weights * steps - sums) * scale / gain).ravel()

    options = {"maxiter": MOST_ITERATIONS, "ftol": tolerance, "gtol": 0}
    found = minimize(objective, np.zeros(first.size), jac=True, method="L-BFGS-B", options=options)
    return first + scale * found.x.reshape(first.shape)


def _stretched_mean(stack: Stack, length: int | None) -> Floats:
    length = int(np.ceil(np.median(stack.lengths))) if length is None else length
    if length < 1:
        raise DataError(f"A barycentre needs at least one step; the length asked for is {length}.")
    mean = np.empty((length, stack.steps.shape[1]))
    for step in range(length):
        below, part = np.divmod((stack.lengths - 1) * step, max(length - 1, 1))
        low, share = stack.starts + below, part / max(length - 1, 1)
        mean[step] = (1 - share) @ stack.steps[low] + share @ stack.steps[low + (part > 0)]
    return mean / len(stack.lengths)
