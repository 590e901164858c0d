"""Learning a column's states, usual range and knots, and coding patients by them."""

import math
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayeside.core.arrays import Floats
from bayeside.study import Column, Variable

KNOTS = 21
# The outer knots leave at least this many patients, and this share, at or beyond them.
FEWEST_BEYOND = 3
SHARE_BEYOND = 0.005


@dataclass(frozen=True, eq=False)
class Scale:
    """Knots on a measurement, and the share of training patients below each (its mid-rank)."""

    knots: Floats
    ranks: Floats


def describe(
    series: pd.Series, declared: Variable, states: int, weight: Floats | None = None
) -> tuple[Column, Scale | None]:
    """What a model keeps of one typed training column. A measurement gets up to `states`."""
    name = str(series.name)
    if isinstance(series.dtype, pd.CategoricalDtype):
        return Column(name, tuple(series.dtype.categories.tolist())), None
    values = series.to_numpy(np.float64)
    ordered = np.sort(values)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    if not len(ordered):
        return Column(name, cuts=declared.thresholds), Scale(np.zeros(1), np.full(1, 0.5))
    # How many patients come before each value, and then their total.
    before = np.arange(len(ordered) + 1.0)
    if weight is not None:
        before[1:] = weight[np.argsort(values)[: len(ordered)]].cumsum()
    knots = _knots(ordered, before)
    below, up_to = before[np.searchsorted(ordered, knots)], ordered.searchsorted(knots, "right")
    ranks = (below + before[up_to] + 1) / (2 * before[-1] + 2)
    median = knots[np.abs(ranks - 0.5).argmin()]
    cuts = declared.thresholds or _cuts(knots, below / before[-1], states)
    usual = (float(knots[0]), float(knots[-1]))
    return Column(name, usual=usual, median=float(median), cuts=cuts), Scale(knots, ranks)


_NORMAL = NormalDist()
_SHARES = np.array([_NORMAL.cdf(z) for z in np.linspace(-2.6, 2.6, KNOTS)])


def _knots(ordered: Floats, before: Floats) -> Floats:
    """Rounded quantiles that are evenly spaced in normal score, none of them an extreme."""

    def ranked(places: ArrayLike) -> Floats:
        return ordered[np.searchsorted(before[1:-1], places, "right")]

    last = max(int(before[-1]) - 1, 0)
    trim = min(max(FEWEST_BEYOND - 1, int(SHARE_BEYOND * last)), last // 2)
    if ranked(trim) == ranked(last - trim):
        # Nearly everyone has one value, and the few who differ are all there is to learn from.
        trim = min(trim, FEWEST_BEYOND - 1)
    values = ranked(np.rint(_SHARES * last).clip(trim, last - trim))
    values[0], values[-1] = ranked(trim), ranked(last - trim)
    low, high = values[0], values[-1]
    if low == high:
        return np.array([float(f"{low:.3g}")])
    # Each knot keeps the digits needed to tell it from its neighbours, and no more.
    distinct = sorted(set(values.tolist()))
    gaps = [b - a for a, b in pairwise(distinct)]
    nearest = map(min, [math.inf, *gaps], [*gaps, math.inf])
    knots = {
        round(value, -math.floor(math.log10(gap / 4)))
        for value, gap in zip(distinct, nearest, strict=True)
    }
    return np.array(sorted(knots))


def _cuts(knots: Floats, shares_below: Floats, states: int) -> tuple[float, ...]:
    """The knots that come closest to parting the patients into equal groups."""
    usable = shares_below > 0
    usable[0] = False
    if not usable.any():
        return ()
    targets = np.arange(1, states)[:, None] / states
    nearest = np.abs(shares_below[usable] - targets).argmin(axis=1)
    return tuple(sorted(set(knots[usable][nearest].tolist())))
