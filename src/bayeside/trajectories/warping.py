"""Soft-DTW between series, with squared Euclidean costs. `gamma` sets how soft it is."""

import numpy as np
from numpy.typing import ArrayLike

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError, LimitError
from bayeside.trajectories.stack import ManySeries, Stack

# About 1.6 GB for one pair of series of 7,000 steps.
MOST_ALIGNED_CELLS = 50_000_000


def soft_dtw(x: ArrayLike, y: ArrayLike, gamma: float = 1.0) -> float:
    """The soft minimum, over all alignments, of the cost. It can be negative."""
    return float(soft_dtw_values([y], x, gamma)[0])


def soft_dtw_values(series: ManySeries, prototype: ArrayLike, gamma: float = 1.0) -> Floats:
    """`soft_dtw` of each of many series against one."""
    return _warp(Stack.of([prototype]), Stack.of(series), gamma)[0]


def divergence(x: ArrayLike, y: ArrayLike, gamma: float = 1.0) -> float:
    """Soft-DTW less half of each series' value against itself, so zero for equal series."""
    return float(divergences([y], x, gamma)[0])


def divergences(series: ManySeries, prototype: ArrayLike, gamma: float = 1.0) -> Floats:
    """`divergence` of each of many series from one."""
    one, many = Stack.of([prototype]), Stack.of(series)
    own = _warp(one, one, gamma)[0] + _warp(many, many, gamma)[0]
    return _warp(one, many, gamma)[0] - own / 2


def alignment(x: ArrayLike, y: ArrayLike, gamma: float = 1.0) -> Floats:
    """The probability that each step of `x` (row) is matched with each step of `y` (column)."""
    return _warp(Stack.of([x]), Stack.of([y]), gamma, aligning=True)[1].T


def soft_dtw_gradient(x: ArrayLike, y: ArrayLike, gamma: float = 1.0) -> Floats:
    """The slope of `soft_dtw` along each value of `x`, shaped (step, channel)."""
    _, weights, sums = matches(Stack.of([x]), Stack.of([y]), gamma)
    return 2 * (weights * Stack.of([x]).steps - sums)


def matches(prototype: Stack, series: Stack, gamma: float) -> tuple[float, Floats, Floats]:
    """The total soft-DTW, then the weight and the weighted sum of what each step is matched to."""
    values, aligned = _warp(prototype, series, gamma, aligning=True)
    return float(values.sum()), (np.ones(len(aligned)) @ aligned)[:, None], aligned.T @ series.steps


def _warp(left: Stack, right: Stack, gamma: float, aligning: bool = False) -> tuple[Floats, Floats]:
    """`left` holds one series, or one for each in `right`."""
    from bayeside.kernels.warping import warp

    if not 1e-300 < gamma < 1e300:
        raise DataError(f"gamma must be a positive number; it is {gamma}.")
    if (ours := left.steps.shape[1]) != (theirs := right.steps.shape[1]):
        raise DataError(f"Series with {ours} and {theirs} channels cannot be compared.")
    height = int(left.lengths.max()) if aligning else 0
    if height * len(right.steps) > MOST_ALIGNED_CELLS:
        raise LimitError(
            f"Aligning {height:,} steps with {len(right.steps):,} is past the limit of "
            f"{MOST_ALIGNED_CELLS:,} pairs of steps. Use wider time slices, or fewer series."
        )
    spans = np.empty((len(right.lengths), 4), np.int64)
    spans.T[:] = np.broadcast_arrays(left.starts, left.lengths, right.starts, right.lengths)
    values, aligned = np.empty(len(spans)), np.zeros((len(right.steps) * aligning, height))
    shares = np.empty((height, right.lengths.max(), 3))
    warp(left.steps, right.steps, spans, float(gamma), values, aligned, shares)
    return values, aligned
