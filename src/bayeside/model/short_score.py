"""The search for a score that can be remembered: a few items, three bands each, 0 to 4 points.

Items are chosen by weighted least squares on the model's log-odds, and then exchanged until none
can be bettered. Points are then searched as whole numbers, so nothing is lost to rounding.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import cycle, product
from typing import Any, NamedTuple

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers, frozen
from bayeside.model.indicators import covariances, most_telling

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
        names = most_telling(
            {n: c.states for n, c in every.items() if c.count > 1}, centred, weights
        )
        self.candidates = {name: every[name] for name in names[:MOST_CANDIDATES]}
        steps = [c.states >= np.arange(1, c.count)[:, None] for c in self.candidates.values()]
        ends = np.cumsum([0, *map(len, steps)]).tolist()
        self.spans = dict(zip(self.candidates, map(np.arange, ends, ends[1:]), strict=True))
        above = np.array([np.count_nonzero(step) for own in steps for step in own]) / len(centred)
        self.gram = covariances(steps, centred, weights, 1e-10)

        # For each step: its candidate and cut, and the ways that points may go there.
        self.owners = np.repeat(np.arange(len(steps)), np.diff(ends))
        self.cuts = np.arange(ends[-1]) - np.array(ends)[self.owners] + 1
        facts = [(*c.safest, LEAST_BAND * c.is_measurement) for c in self.candidates.values()]
        first, last, least = np.reshape(facts, (-1, 3))[self.owners].T
        self.may_rise, self.may_fall = self.cuts > first, self.cuts <= last
        self.roomy = (above >= least) & (1 - above >= least)
        apart = (self.owners[:, None] == self.owners) & (above[:, None] - above > least)
        self.pairs = np.nonzero(apart & self.roomy & self.roomy[:, None])

    def best_beside(self, chosen: list[_Item]) -> _Item | None:
        """Of every single cut and every pair, in closed form."""
        kept, (low, high), least = self._columns(chosen), self.pairs, LEAST_GAIN * self.gram[-1, -1]
        # What is left of the covariances once the chosen steps are allowed for.
        rows = self.gram[kept]
        along = np.linalg.solve(rows[:, kept], rows)
        own = (self.gram.diagonal() - (rows * along).sum(axis=0))[:-1].clip(1e-12)
        cross = (self.gram[-1] - rows[:, -1] @ along)[:-1]
        shared = self.gram[low, high] - np.einsum("kp,kp->p", rows[:, low], along[:, high])
        determinant = (own[low] * own[high] - shared**2).clip(1e-12)
        first = (own[high] * cross[low] - shared * cross[high]) / determinant
        second = (own[low] * cross[high] - shared * cross[low]) / determinant
        free = np.bincount(self.owners[kept], minlength=len(self.spans))[self.owners] == 0
        every = np.arange(len(own))
        singles = cross**2 / own * (free & self.roomy & self._allows(cross, 0.0, every, every))
        pairs = first * cross[low] + second * cross[high] - least
        pairs *= free[low] & self._allows(first, second, low, high)
        if (at := int(np.concatenate([[least], singles, pairs]).argmax()) - 1) < 0:
            return None
        steps = [at] if at < len(own) else [low[at - len(own)], high[at - len(own)]]
        return _Item(list(self.candidates)[self.owners[steps[0]]], tuple(self.cuts[steps].tolist()))

    def whole_points(self, chosen: list[_Item]) -> dict[str, Integers]:
        kept = self._columns(chosen)
        gram, cross = self.gram[np.ix_(kept, kept)], self.gram[kept, -1]
        ends = np.cumsum([0, *(len(item.cuts) for item in chosen)]).tolist()
        spans, exact = list(map(slice, ends, ends[1:])), np.linalg.solve(gram, cross)
        tallest = max(np.ptp([0, *exact[span].cumsum()]) for span in spans)

        def explained(rises: Floats) -> Floats:
            variance = np.vecdot(rises @ gram, rises)
            return np.asarray(np.maximum(rises @ cross, 0) ** 2 / np.maximum(variance, 1e-12))

        found = []
        for most in range(1, MOST_POINTS + 1):
            options = [self._options(item, most) for item in chosen]
            starts = exact * (most + np.array([[-0.3], [0], [0.4], [1]])) / tallest
            tried = _climbed(starts, spans, options, explained)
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

    def _allows(self, first: Floats, second: Floats | float, low: Any, high: Any) -> Flags:
        """Whether points may change by `first` at the step `low`, and by `second` at `high`.

        They only ever rise away from a state that may be the safest.
        """
        allowed = (first <= 0) | (second >= 0)
        for change, at in ((first, low), (second, high)):
            allowed &= ((change <= 0) | self.may_rise[at]) & ((change >= 0) | self.may_fall[at])
        return allowed

    def _options(self, item: _Item, most: int) -> Floats:
        """Every way for its points to step at its cuts."""
        rises, steps = _rises(len(item.cuts), most), self._columns([item])
        second = rises[:, 1] if len(steps) > 1 else 0.0
        return rises[self._allows(rises[:, 0], second, steps[0], steps[-1])]


@cache
def _rises(cuts: int, most: int) -> Floats:
    heights = np.array(list(product(range(most + 1), repeat=cuts + 1)))
    return frozen(np.diff(heights[heights.min(axis=1) == 0]))


def _climbed(
    starts: Floats, spans: list[slice], options: list[Floats], explained: Callable[[Floats], Floats]
) -> Floats:
    """From the whole points nearest each start: each item's best given the rest, until settled."""
    pairs, every = list(zip(spans, options, strict=True)), np.arange(len(starts))
    nearest = [o[((o - starts[:, None, s]) ** 2).sum(axis=2).argmin(axis=1)] for s, o in pairs]
    rises = np.concatenate(nearest, axis=1)
    best, settled = explained(rises), 0
    for span, own in cycle(pairs):
        tried = rises[:, None].repeat(len(own), axis=1)
        tried[:, :, span] = own
        fits = explained(tried)
        at = fits.argmax(axis=1)
        if (better := fits[every, at] > best + 1e-12).any():
            best[better], rises[better] = fits[better, at[better]], tried[better, at[better]]
            settled = 0
        if (settled := settled + 1) == len(pairs):
            break
    return rises
