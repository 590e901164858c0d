"""Soft dynamic time warping and its barycentres, with squared Euclidean costs.

Cuturi and Blondel (2017), ICML, PMLR 70:894-903.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import Message

if TYPE_CHECKING:
    from bayeside.kernels.warping import Batches

ManySeries = np.ndarray | Sequence[ArrayLike]

# Sums of squares of larger values would overflow.
LARGEST_VALUE = 1e100
# About 1.6 GB, for one pair of series of 7,000 steps. The kernel aligns several pairs at once.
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

    @cached_property
    def order(self) -> Integers:
        """Longest first, so that series side by side need little padding."""
        return np.argsort(-self.lengths, kind="stable")

    @cached_property
    def batches(self) -> "Batches":
        """The series in that order, as the kernel takes them."""
        from bayeside.kernels.warping import LANES, Batches

        spare = (0, -len(self.order) % LANES)
        order = np.pad(self.order, spare).reshape(-1, LANES)
        lengths = np.pad(self.lengths[self.order], spare).reshape(-1, LANES)
        starts = np.cumsum(lengths[:, 0]) - lengths[:, 0]
        batch = np.repeat(np.arange(len(starts)), lengths[:, 0])
        places = self.starts[order[batch]] + (np.arange(len(batch)) - starts[batch])[:, None]
        # A short series is padded with whatever follows it, which no path to its end can reach.
        steps = self.steps.take(places, axis=0, mode="clip")
        return Batches(np.ascontiguousarray(steps.swapaxes(1, 2)), starts, lengths)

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
    return _warp(Ragged.of([prototype]).steps, Ragged.of(series), gamma).values


def divergence(x: ArrayLike, y: ArrayLike, gamma: float = 1.0) -> float:
    """soft_dtw(x, y) − (soft_dtw(x, x) + soft_dtw(y, y)) / 2, so zero for equal series."""
    return float(divergences([y], x, gamma)[0])


def divergences(series: ManySeries, prototype: ArrayLike, gamma: float = 1.0) -> Floats:
    """`divergence` of each of many series from one."""
    one, many = Ragged.of([prototype]), Ragged.of(series)
    own = _warp(None, one, gamma).values + _warp(None, many, gamma).values
    return _warp(one.steps, many, gamma).values - own / 2


def alignment(x: ArrayLike, y: ArrayLike, gamma: float = 1.0) -> Floats:
    """The probability that each step of `x` (row) is matched with each step of `y` (column)."""
    return _warp(Ragged.of([x]).steps, Ragged.of([y]), gamma, aligning=True, whole=True).alignment


def soft_dtw_gradient(x: ArrayLike, y: ArrayLike, gamma: float = 1.0) -> Floats:
    """The gradient of `soft_dtw` in `x`: 2 Σ_j alignment_ij (x_i − y_j), as (step, channel)."""
    return _warp(Ragged.of([x]).steps, Ragged.of([y]), gamma, aligning=True).gradient


class _Warped(NamedTuple):
    values: Floats  # (series,)
    weights: Floats  # (prototype's step, 1): how many steps it is matched to, over all series
    gradient: Floats  # (prototype's step, channel): of the sum of the values
    alignment: Floats


def _warp(
    prototype: Floats | None,
    series: Ragged,
    gamma: float,
    *,
    aligning: bool = False,
    whole: bool = False,
) -> _Warped:
    """Each series against the prototype, or without one against itself.

    Only `aligning` gives more than values. `whole` keeps the alignment of a single series.
    """
    from bayeside.kernels.warping import LANES, Batches, warp

    if not 1e-300 < gamma < 1e300:
        raise DataError(Message("trajectories.gamma_range", gamma=gamma))
    left = right = series.batches
    if prototype is not None:
        if (ours := prototype.shape[1]) != (theirs := series.steps.shape[1]):
            raise DataError(Message("trajectories.channel_counts", ours=ours, theirs=theirs))
        steps = prototype[..., None].repeat(LANES, axis=2)
        left = Batches(steps, right.starts[:1], np.full((1, LANES), len(steps)))
    height, width = len(left.steps) * aligning, int(right.lengths[0, 0])
    lanes = min(LANES, len(series.lengths)) * aligning
    if height * width * lanes > MOST_ALIGNED_CELLS:
        sizes = {"steps": height, "others": width * lanes, "limit": MOST_ALIGNED_CELLS}
        raise LimitError(Message("trajectories.too_long", None, **sizes))
    row, shares = np.empty((2, width, LANES)), np.empty((height + 1, 3 * width * lanes + LANES))
    found, sums = np.empty(right.lengths.shape), np.zeros((height, left.steps.shape[1] + 1, LANES))
    aligned = np.empty((height, width * whole))
    warp(left, right, float(gamma), row, shares, lanes, found, sums, aligned)
    values = np.empty(len(series.order))
    values[series.order] = found.ravel()[: len(values)]
    totals = sums @ np.ones(LANES)
    matched, weights = totals[:, :-1], totals[:, -1:]
    return _Warped(values, weights, 2 * (weights * left.steps[:height, :, 0] - matched), aligned)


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
    at_first = _warp(first, ragged, gamma, aligning=True)
    # With alignments frozen, the curvature at a step is twice its weight. Scaling that away
    # makes the first move, and so the whole search, the same in any units.
    curvature = 2 * at_first.weights
    gain = float(np.sum(at_first.gradient**2 / curvature))
    if not gain > 0:
        return first
    scale = np.sqrt(gain / curvature)

    def objective(move: Floats) -> tuple[float, Floats]:
        steps = first + scale * move.reshape(first.shape)
        found = _warp(steps, ragged, gamma, aligning=True) if move.any() else at_first
        return found.values.sum() / gain, (found.gradient * scale / gain).ravel()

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
