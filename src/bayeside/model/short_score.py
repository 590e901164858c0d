"""The search for a score that can be remembered: a few items, three bands each, 0 to 4 points.

Items are chosen by weighted least squares on the model's log-odds, and then exchanged until none
can be bettered. Points are then searched as whole numbers, so nothing is lost to rounding.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers

MOST_POINTS = 4
MOST_CANDIDATES = 20
EXCHANGES = 3
# Shares of what there is to explain: what an item or a third band must add, and what smaller
# numbers may cost.
LEAST_GAIN, SIMPLICITY = 0.004, 0.005
# The share of patients that a band of a measurement must hold.
LEAST_BAND = 0.025


@dataclass(frozen=True, eq=False)
class Candidate:
    """An input as ordered states: its fine bands, or its levels from the safest up."""

    states: Integers
    count: int
    # The first and last of the states that may score least.
    safest: tuple[int, int]
    is_measurement: bool

    def allows(self, first: Floats, second: Floats, low: Integers, high: Integers) -> Flags:
        """Whether points may step by `first` at the state `low`, and by `second` at `high`.

        They only ever rise away from a state that may be the safest.
        """
        allowed = (first <= 0) | (second >= 0)
        for step, cut in ((first, low), (second, high)):
            allowed &= ((step <= 0) | (cut > self.safest[0])) & (
                (step >= 0) | (cut <= self.safest[1])
            )
        return allowed


class _Item(NamedTuple):
    name: str
    # The states at which a band starts, but the first.
    cuts: tuple[int, ...]


def short_score(
    candidates: Mapping[str, Candidate], log_odds: Floats, weights: Floats, items: int
) -> dict[str, Integers]:
    """The points of each state of each input that is kept, the most telling first."""
    steps = _Steps(candidates, log_odds, weights)
    chosen: list[_Item] = []
    while len(chosen) < items and (item := steps.best_beside(chosen)):
        chosen.append(item)
    for _ in range(EXCHANGES):
        before = list(chosen)
        for old in before:
            others = [item for item in chosen if item != old]
            chosen = [*others, *filter(None, [steps.best_beside(others)])]
        if chosen == before:
            break
    return steps.whole_points(chosen) if chosen else {}


class _Steps:
    """The covariances of the log-odds and of every step [state ≥ cut], over invented patients."""

    def __init__(self, every: Mapping[str, Candidate], log_odds: Floats, weights: Floats) -> None:
        centred = log_odds - weights @ log_odds

        def alone(name: str) -> float:
            states = every[name].states
            mass = np.bincount(states, weights).clip(1e-12)
            return float((np.bincount(states, weights * centred) ** 2 / mass).sum())

        names = sorted((n for n in every if every[n].count > 1), key=alone, reverse=True)
        self.candidates = {name: every[name] for name in names[:MOST_CANDIDATES]}
        steps = [c.states >= np.arange(1, c.count)[:, None] for c in self.candidates.values()]
        ends = np.cumsum([0, *map(len, steps)]).tolist()
        self.spans = dict(zip(self.candidates, map(np.arange, ends, ends[1:]), strict=True))
        design = np.vstack([*steps, centred])
        self.shares = design.mean(axis=1)
        design = (design - (design @ weights)[:, None]) * np.sqrt(weights)
        self.gram = design @ design.T + 1e-10 * np.eye(len(design))

    def best_beside(self, chosen: list[_Item]) -> _Item | None:
        kept = self._columns(chosen)
        along = np.linalg.solve(self.gram[np.ix_(kept, kept)], self.gram[kept])
        left = self.gram - self.gram[:, kept] @ along
        taken = {item.name for item in chosen}
        gains = [self._best_cuts(name, left) for name in self.candidates if name not in taken]
        gain, item = max(gains, key=lambda pair: pair[0], default=(0, None))
        return item if gain > LEAST_GAIN * self.gram[-1, -1] else None

    def whole_points(self, chosen: list[_Item]) -> dict[str, Integers]:
        kept = self._columns(chosen)
        gram, cross = self.gram[np.ix_(kept, kept)], self.gram[kept, -1]
        ends = np.cumsum([0, *(len(item.cuts) for item in chosen)]).tolist()
        spans, exact = list(map(slice, ends, ends[1:])), np.linalg.solve(gram, cross)
        tallest = max(np.ptp([0, *exact[span].cumsum()]) for span in spans)

        def explained(rises: Floats) -> Floats:
            variance = np.einsum("os,os->o", rises @ gram, rises).clip(1e-12)
            return np.asarray((rises @ cross).clip(0) ** 2 / variance)

        found = []
        for most in range(1, MOST_POINTS + 1):
            options = [self._options(item, most) for item in chosen]
            starts = (exact * (most + more) / tallest for more in (-0.3, 0, 0.4, 1))
            tried = np.array([_climbed(start, spans, options, explained) for start in starts])
            found.append(tried[explained(tried).argmax()])
        fits = explained(np.array(found))
        rises = found[int(np.argmax(fits >= fits.max() - SIMPLICITY * self.gram[-1, -1]))]
        points = {}
        for (name, cuts), span in sorted(
            zip(chosen, spans, strict=True), key=lambda pair: -rises[pair[1]] @ cross[pair[1]]
        ):
            passed = np.arange(self.candidates[name].count)[:, None] >= cuts
            heights = np.rint(passed @ rises[span]).astype(int)
            points[name] = heights - heights.min()
        return {name: each for name, each in points.items() if each.any()}

    def _columns(self, chosen: list[_Item]) -> list[int]:
        return [int(self.spans[name][cut - 1]) for name, cuts in chosen for cut in cuts]

    def _best_cuts(self, name: str, left: Floats) -> tuple[float, _Item]:
        """Of every single cut and every pair, in closed form."""
        candidate, span = self.candidates[name], self.spans[name]
        gram, cross, above = left[np.ix_(span, span)], left[span, -1], self.shares[span]
        own, least = np.diag(gram).clip(1e-12), LEAST_BAND * candidate.is_measurement
        cuts, roomy = np.arange(1, candidate.count), (above >= least) & (1 - above >= least)
        singles = cross**2 / own * (roomy & candidate.allows(cross, 0 * cross, cuts, cuts))
        best = float(singles.max()), _Item(name, (int(cuts[singles.argmax()]),))
        low, high = np.triu_indices(len(cuts), 1)
        if not len(low):
            return best
        shared = gram[low, high]
        determinant = (own[low] * own[high] - shared**2).clip(1e-12)
        first = (own[high] * cross[low] - shared * cross[high]) / determinant
        second = (own[low] * cross[high] - shared * cross[low]) / determinant
        allowed = roomy[low] & roomy[high] & (above[low] - above[high] > least)
        allowed &= candidate.allows(first, second, cuts[low], cuts[high])
        pairs = (first * cross[low] + second * cross[high]) * allowed
        gain, at = float(pairs.max()) - LEAST_GAIN * self.gram[-1, -1], int(pairs.argmax())
        return (
            (gain, _Item(name, (int(cuts[low[at]]), int(cuts[high[at]]))))
            if gain > best[0]
            else best
        )

    def _options(self, item: _Item, most: int) -> Floats:
        """Every way for its points to step at its cuts."""
        heights = np.array(list(product(range(most + 1), repeat=len(item.cuts) + 1)))
        rises = np.diff(heights[heights.min(axis=1) == 0]).astype(float)
        second = rises[:, 1] if len(item.cuts) > 1 else 0 * rises[:, 0]
        low, high = np.array(item.cuts)[[0, -1]]
        return rises[self.candidates[item.name].allows(rises[:, 0], second, low, high)]


def _climbed(
    start: Floats, spans: list[slice], options: list[Floats], explained: Callable[[Floats], Floats]
) -> Floats:
    """From the nearest whole points, each item's best given the others', until none changes."""
    pairs = list(zip(spans, options, strict=True))
    rises = np.concatenate([o[((o - start[span]) ** 2).sum(axis=1).argmin()] for span, o in pairs])
    best, moved = explained(rises[None])[0], True
    while moved:
        moved = False
        for span, own in pairs:
            tried = np.tile(rises, (len(own), 1))
            tried[:, span] = own
            if (fits := explained(tried)).max() > best + 1e-12:
                best, rises, moved = fits.max(), tried[fits.argmax()], True
    return rises
