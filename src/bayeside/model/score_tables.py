"""From a total of points to a risk: an entry per total, or a few risk groups."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.core.logistic import expit

MOST_ENTRIES = 48
FEWEST_GROUPS, MOST_GROUPS = 3, 5
# The share of patients that a fourth or fifth group must leave to every group.
LEAST_GROUP = 0.04
# (lowest total, risk), rising.
Table = tuple[tuple[int, float], ...]


def risk_groups(totals: Integers, risks: Floats, thresholds: Sequence[float] = ()) -> Table:
    """The runs of totals that tell most about the outcome, each with its patients' mean risk.

    No run holds totals on both sides of one of `thresholds`, the rising risks at which a team acts.
    """
    marks, places = np.unique(totals, return_inverse=True)
    sizes, events = (np.append(0, np.bincount(places, each).cumsum()) for each in (None, risks))
    # From each edge between totals to each later one.
    n = sizes - sizes[:, None]
    means = np.where(n > 0, (events - events[:, None]) / n.clip(1), 0.5)
    entropy = -n * (means * np.log(means) + (1 - means) * np.log1p(-means))
    sides = _sides(np.diag(means, 1), np.diff(sizes), thresholds)
    within = np.append(sides, -1)[:, None] == np.append(-1, sides)
    is_border = np.diff(sides, prepend=-1, append=-1) != 0
    whole_side, fewest = is_border & is_border[:, None], int(is_border.sum()) - 1
    for count in range(max(fewest, min(MOST_GROUPS, len(marks))), fewest - 1, -1):
        least = max(1, LEAST_GROUP * len(totals) * (count > FEWEST_GROUPS))
        allowed = within & (n >= np.where(whole_side, 1, least))
        if edges := _cheapest_path(np.where(allowed, entropy, np.inf), count):
            shown = [_as_printed(float(means[run])) for run in pairwise(edges)]
            if (np.diff(shown) > 0).all():
                break
    return tuple(zip([0, *marks[edges[1:-1]].tolist()], shown, strict=True))


def _sides(risks: Floats, sizes: Integers, thresholds: Sequence[float]) -> Integers:
    """How many thresholds each total reaches, by its risk as that would be printed."""
    if not thresholds:
        return np.zeros(len(risks), int)
    from scipy.optimize import isotonic_regression

    rising = isotonic_regression(risks, weights=sizes).x
    return np.searchsorted(thresholds, [_as_printed(risk) for risk in rising], "right")


def _cheapest_path(costs: Floats, steps: int) -> list[int]:
    """From the first edge to the last in so many steps, by dynamic programming. Empty if none."""
    best, paths = costs[0], [[0, edge] for edge in range(len(costs))]
    for _ in range(steps - 1):
        options = best[:, None] + costs
        paths = [[*paths[via], edge] for edge, via in enumerate(options.argmin(axis=0))]
        best = options.min(axis=0)
    return paths[-1] if np.isfinite(best[-1]) else []


def risk_entries(highest: int, intercept: float, slope: float, overall: float) -> Table:
    """An entry per total, or per run of totals, between the risks that are next to certain."""
    risks = expit(intercept + slope * np.arange(highest + 1))
    ends = min(0.01, overall / 10), 1 - min(0.01, (1 - overall) / 10)
    first, last = (np.searchsorted(risks, ends) - [1, 0]).clip(0, highest).tolist()
    width = max(1, math.ceil((last - first - 1) / (MOST_ENTRIES - 2)))
    starts = sorted({0, *range(first + 1, last, width), last})
    inner = [(start + after - 1) / 2 for start, after in pairwise(starts[1:])]
    middles = [first, *inner, last][: len(starts)]
    return tuple(
        (start, _as_printed(float(expit(intercept + slope * middle))))
        for start, middle in zip(starts, middles, strict=True)
    )


def _as_printed(risk: float) -> float:
    """Two figures of the risk, and never certainty."""
    return min(float(f"{risk:.2g}"), 0.99)
