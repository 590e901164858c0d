"""Soft dynamic time warping and its barycentres, with squared Euclidean costs.

Cuturi and Blondel (2017), ICML, PMLR 70:894-903.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import Message

ManySeries = np.ndarray | Sequence[ArrayLike]

# Sums of squares of larger values would overflow.
LARGEST_VALUE = 1e100
# About 1.6 GB for one pair of series of 7,000 steps.
MOST_ALIGNED_CELLS = 50_000_000
MOST_ITERATIONS = 200


@dataclass(frozen=True, eq=False)
class Ragged:
    """Series end to end: `steps[step, channel]` holds `lengths[n]` steps of each in turn."""

    steps: Floats
    lengths: Integers

    @classmethod
    def of(cls, series: ManySeries) -> "Ragged":
        if not isinstance(series, np.ndarray) and isinstance(series, Iterable):
            series = list(series)
            _check_channels(series)
        steps, lengths = _joined(series)
        if not (lengths.size and lengths.all() and steps.size):
            raise DataError(Message("trajectories.empty"))
        finite = -LARGEST_VALUE < steps.min() <= steps.max() < LARGEST_VALUE
        return cls(steps, lengths) if finite else cls(steps, lengths)._unpadded()

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum(self.lengths) - self.lengths

    def _unpadded(self) -> "Ragged":
        """Without padding. Any other value that is not an ordinary number is refused."""
        owners = np.repeat(np.arange(len(self.lengths)), self.lengths)
        positions = np.arange(len(owners)) - self.starts[owners]
        filled = ~np.isnan(self.steps).all(axis=1)
        lengths = np.maximum.reduceat(positions * filled, self.starts) + 1
        kept = positions < lengths[owners]
        if (faults := np.argwhere(kept[:, None] & ~(np.abs(self.steps) < LARGEST_VALUE))).size:
            step, channel = faults[0]
            where = {"series": owners[step], "step": positions[step], "channel": channel}
            raise DataError(Message("trajectories.gap", value=self.steps[step, channel], **where))
        return Ragged(self.steps[kept], lengths)


def _check_channels(series: Sequence[ArrayLike]) -> None:
    """Channels are matched by position, so frames must not give one name two positions."""
    places: dict[object, int] = {}
    for number, one in enumerate(series):
        for place, name in enumerate(getattr(one, "columns", ())):
            if places.setdefault(name, place) != place:
                raise DataError(Message("trajectories.channel_order", series=number, name=name))


def _plain(values: ArrayLike) -> Floats:
    """A masked value is a gap, whatever lies under the mask."""
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(float), np.nan)
    return np.asarray(values, float)


def _joined(series: ManySeries) -> tuple[Floats, Integers]:
    try:
        if isinstance(series, np.ndarray) and series.ndim == 3:
            count, length, channels = series.shape
            steps, lengths = _plain(series).reshape(count * length, channels), [length] * count
        else:
            parts = [_plain(one) for one in series]
            lengths = [len(part) for part in parts]
            steps = np.concatenate([part[:, None] if part.ndim == 1 else part for part in parts])
        checked = np.array(steps, float, order="C")
        _, _ = checked.shape
    except (TypeError, ValueError):
        raise DataError(Message("trajectories.shape")) from None
    return checked, np.array(lengths, np.int64)


def soft_dtw(x: ArrayLike, y: ArrayLike, gamma: float = 1.0) -> float:
    """−γ ln Σ exp(−cost / γ), summed over all alignments. It can be negative."""
    return float(soft_dtw_values([y], x, gamma)[0])


def soft_dtw_values(series: ManySeries, prototype: ArrayLike, gamma: float = 1.0) -> Floats:
    """`soft_dtw` of each of many series against one."""
    return _warp(Ragged.of([prototype]), Ragged.of(series), gamma)[0]


def divergence(x: ArrayLike, y: ArrayLike, gamma: float = 1.0) -> float:
    """soft_dtw(x, y) − (soft_dtw(x, x) + soft_dtw(y, y)) / 2, so zero for equal series."""
    return float(divergences([y], x, gamma)[0])


def divergences(series: ManySeries, prototype: ArrayLike, gamma: float = 1.0) -> Floats:
    """`divergence` of each of many series from one."""
    one, many = Ragged.of([prototype]), Ragged.of(series)
    own = _warp(one, one, gamma)[0] + _warp(many, many, gamma)[0]
    return _warp(one, many, gamma)[0] - own / 2


def alignment(x: ArrayLike, y: ArrayLike, gamma: float = 1.0) -> Floats:
    """The probability that each step of `x` (row) is matched with each step of `y` (column)."""
    return _warp(Ragged.of([x]), Ragged.of([y]), gamma, aligning=True)[1].T


def soft_dtw_gradient(x: ArrayLike, y: ArrayLike, gamma: float = 1.0) -> Floats:
    """The gradient of `soft_dtw` in `x`: 2 Σ_j alignment_ij (x_i − y_j), as (step, channel)."""
    _, weights, sums = _alignment_sums(Ragged.of([x]), Ragged.of([y]), gamma)
    return 2 * (weights * Ragged.of([x]).steps - sums)


def _alignment_sums(
    prototype: Ragged, series: Ragged, gamma: float
) -> tuple[float, Floats, Floats]:
    """The total soft-DTW, then the weight and the weighted sum of what each step is matched to."""
    values, aligned = _warp(prototype, series, gamma, aligning=True)
    return float(values.sum()), (np.ones(len(aligned)) @ aligned)[:, None], aligned.T @ series.steps


def _warp(
    left: Ragged, right: Ragged, gamma: float, aligning: bool = False
) -> tuple[Floats, Floats]:
    """`left` holds one series, or one for each in `right`."""
    from bayeside.kernels.warping import warp

    if not 1e-300 < gamma < 1e300:
        raise DataError(Message("trajectories.gamma_range", gamma=gamma))
    if (ours := left.steps.shape[1]) != (theirs := right.steps.shape[1]):
        raise DataError(Message("trajectories.channel_counts", ours=ours, theirs=theirs))
    height = int(left.lengths.max()) if aligning else 0
    if height * len(right.steps) > MOST_ALIGNED_CELLS:
        sizes = {"steps": height, "others": len(right.steps), "limit": MOST_ALIGNED_CELLS}
        raise LimitError(Message("trajectories.too_long", None, **sizes))
    spans = np.empty((len(right.lengths), 4), np.int64)
    spans.T[:] = np.broadcast_arrays(left.starts, left.lengths, right.starts, right.lengths)
    values, aligned = np.empty(len(spans)), np.zeros((len(right.steps) * aligning, height))
    shares = np.empty((height, right.lengths.max(), 3))
    warp(left.steps, right.steps, spans, float(gamma), values, aligned, shares)
    return values, aligned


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

    ragged = Ragged.of(series)
    first = _stretched_mean(ragged, length) if start is None else Ragged.of([start]).steps
    if length not in (None, len(first)):
        raise DataError(Message("trajectories.start_length", count=len(first), length=length))
    lengths = np.array([len(first)])
    at_first = _alignment_sums(Ragged(first, lengths), ragged, gamma)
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
            _alignment_sums(Ragged(steps, lengths), ragged, gamma) if move.any() else at_first
        )
        return value / gain, (2 * (weights * steps - sums) * scale / gain).ravel()

    options = {"maxiter": MOST_ITERATIONS, "ftol": tolerance, "gtol": 0}
    found = minimize(objective, np.zeros(first.size), jac=True, method="L-BFGS-B", options=options)
    return first + scale * found.x.reshape(first.shape)


def _stretched_mean(ragged: Ragged, length: int | None) -> Floats:
    length = int(np.ceil(np.median(ragged.lengths))) if length is None else length
    if length < 1:
        raise DataError(Message("trajectories.length_range", length=length))
    mean = np.empty((length, ragged.steps.shape[1]))
    for step in range(length):
        below, part = np.divmod((ragged.lengths - 1) * step, max(length - 1, 1))
        low, share = ragged.starts + below, part / max(length - 1, 1)
        mean[step] = (1 - share) @ ragged.steps[low] + share @ ragged.steps[low + (part > 0)]
    return mean / len(ragged.lengths)
