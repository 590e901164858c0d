"""Learning a column's states, usual range and knots, and coding patients by them."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayeside.core.arrays import Floats, frozen
from bayeside.model.rows import Rows
from bayeside.study import Column, Variable, dictionary

KNOTS = 21
# The outer knots leave at least this many patients, and this share, at or beyond them.
FEWEST_BEYOND = 3
SHARE_BEYOND = 0.005
# Whole numbers may be codes if they take no more values than this, with this many patients to each.
MOST_CODES, PATIENTS_PER_CODE = 30, 5
# Values closer than this share of their size are one value, as a formula worked it out twice.
ROUNDING_ERROR = 1e-13


@dataclass(frozen=True, eq=False)
class Scale:
    """Knots on a measurement, and the share of training patients below each (its mid-rank)."""

    knots: Floats
    ranks: Floats
    # Whether the values may be codes, in no order. Each value in the range is then a knot.
    coded: bool = False


def describe(series: pd.Series, declared: Variable, states: int) -> tuple[Column, Scale | None]:
    """What a model keeps of one typed training column. A measurement gets up to `states`."""
    name = str(series.name)
    return describe_among(Rows(series.to_frame(name)), name, declared, states)


def describe_among(
    patients: Rows, name: str, declared: Variable, states: int, weight: Floats | None = None
) -> tuple[Column, Scale | None]:
    if (levels := patients.levels(name)) is not None:
        return Column(name, levels), None
    values = patients.cells(name)
    ordered = np.sort(values)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    if not len(ordered):
        return Column(name, cuts=declared.thresholds), Scale(np.zeros(1), np.full(1, 0.5))
    # How many patients come before each value, and then their total.
    before = np.arange(len(ordered) + 1.0)
    if weight is not None:
        before[1:] = weight[np.argsort(values)[: len(ordered)]].cumsum()
    codes = _codes(ordered, before)
    whole = codes is not None and not _has_unit(name, declared)
    if codes is not None and _is_measurement(name, declared, ordered):
        codes = None
    marks = _quantiles(ordered, before) if codes is None else codes
    knots = _rounded(marks) if codes is None else codes
    # Ranked before rounding, which could leave two knots with no patient between them.
    ranks = before[ordered.searchsorted(marks)] + before[ordered.searchsorted(marks, "right")] + 1
    ranks /= 2 * before[-1] + 2
    below = before[ordered.searchsorted(knots)]
    median = knots[np.abs(ranks - 0.5).argmin()]
    cuts = declared.thresholds or _cuts(knots, below / before[-1], states)
    usual = (float(knots[0]), float(knots[-1]))
    column = Column(name, usual=usual, median=float(median), cuts=cuts, whole=whole)
    return column, Scale(knots, ranks, codes is not None)


_NORMAL = NormalDist()
_SHARES = np.array([_NORMAL.cdf(z) for z in np.linspace(-2.6, 2.6, KNOTS)])


def _quantiles(ordered: Floats, before: Floats) -> Floats:
    """Distinct quantiles that are evenly spaced in normal score, none of them an extreme."""

    def ranked(places: ArrayLike) -> Floats:
        return ordered[before[1:-1].searchsorted(places, "right")]

    last = max(int(before[-1]) - 1, 0)
    trim = min(max(FEWEST_BEYOND - 1, int(SHARE_BEYOND * last)), last // 2)
    if ranked(trim) == ranked(last - trim):
        # Nearly everyone has one value, and the few who differ are all there is to learn from.
        trim = min(trim, FEWEST_BEYOND - 1)
    values = ranked(_places(last, trim))
    apart = values[1:] - values[:-1] > ROUNDING_ERROR * max(-values[0], values[-1])
    return values[np.concatenate([[True], apart])]


@lru_cache(maxsize=1024)
def _places(last: int, trim: int) -> Floats:
    return frozen([trim, *np.rint(_SHARES[1:-1] * last).clip(trim, last - trim), last - trim])


def _rounded(marks: Floats) -> Floats:
    """Each keeps the digits needed to tell it from its neighbours, and no more."""
    if len(marks) == 1:
        return np.array([float(f"{marks[0]:.3g}")])
    distinct = marks.tolist()
    gaps = [b - a for a, b in pairwise(distinct)]
    nearest = map(min, [math.inf, *gaps], [*gaps, math.inf])
    pairs = zip(distinct, nearest, strict=True)
    return np.array([round(value, -math.floor(math.log10(gap / 4))) for value, gap in pairs])


def _codes(ordered: Floats, before: Floats) -> Floats | None:
    """The values from the first to the last that enough patients have, if they may be codes."""
    changes = ordered[1:] != ordered[:-1]
    if not 2 < np.count_nonzero(changes) + 1 <= min(MOST_CODES, before[-1] / PATIENTS_PER_CODE):
        return None
    edges = np.concatenate([[True], changes, [True]]).nonzero()[0]
    distinct, below = ordered[edges[:-1]], before[edges]
    if (distinct % 1).any():
        return None
    common = (below[1:] - below[:-1] >= FEWEST_BEYOND).nonzero()[0]
    return distinct[common[0] : common[-1] + 1] if len(common) > 2 else None


def _has_unit(name: str, declared: Variable) -> bool:
    entry = dictionary.named(name)
    return bool(declared.unit or (entry and any(entry.units)))


def _is_measurement(name: str, declared: Variable, values: Floats) -> bool:
    """Whether the numbers are known to be in order, so that steps could only make a curve rough."""
    entry = dictionary.named(name)
    fits = entry and entry.kind == "number" and entry.fitting_units(values)
    return bool(declared.unit or declared.monotone or fits)


def _cuts(knots: Floats, shares_below: Floats, states: int) -> tuple[float, ...]:
    """The knots that come closest to parting the patients into equal groups."""
    first = max(1, int(shares_below.searchsorted(0, "right")))
    if first == len(knots):
        return ()
    nearest = (abs(shares_below[first:] - part / states).argmin() for part in range(1, states))
    return tuple(sorted({float(knots[first + at]) for at in nearest}))
