"""Censoring weights: how many patients each known outcome stands for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.model.outcome import Outcome, Status

# Follow-up that so few patients reach is not trusted to stand for the rest.
LEAST_FOLLOWED = 0.05


@dataclass(frozen=True, eq=False)
class ReverseKaplanMeier:
    """The chance G of remaining uncensored. At one time, events come first and censoring after.

    Schemper and Smith (1996), Controlled Clinical Trials 17:343-346.
    """

    # The distinct times. Each has two steps: for those whose outcome it settles, and the censored.
    times: Floats
    # By row.
    step: Integers
    # By step: the patients who outlast it, and the share of those present whom it censors.
    later: Floats
    hazard: Floats

    @classmethod
    def of(cls, outcome: Outcome) -> "ReverseKaplanMeier":
        times, places = np.unique(outcome.time, return_inverse=True)
        step = 2 * places + outcome.censored
        leaving = np.bincount(step, outcome.weight, 2 * len(times)).astype(float)
        later, hazard = _after(leaving), np.zeros(len(leaving))
        np.divide(leaving[1::2], (later + leaving)[1::2], hazard[1::2], where=leaving[1::2] > 0)
        return cls(times, step, later, hazard)

    def before(self, time: Floats | float) -> Floats:
        """G(t−) = Π (1 − hazard at s) over s < t."""
        curve = np.cumprod(np.append(1.0, 1 - self.hazard[1::2]))
        return np.asarray(curve[np.searchsorted(self.times, time)])

    def influence(self, outcome: Outcome, terms: Floats) -> Floats:
        """What each row adds to Σ terms, which are weighted by 1/G, through its part in G.

        Blanche, Dartigues and Jacqmin-Gadda (2013), Statistics in Medicine 32:5381-5397.
        """
        to_come = _after(np.bincount(self.step, terms, len(self.later)).astype(float))
        mean = np.divide(to_come, self.later, np.zeros(len(to_come)), where=self.later > 0)
        lost, expected = outcome.censored * mean[self.step], (self.hazard * mean).cumsum()
        return np.asarray(outcome.weight * (lost - expected[self.step]))


def _after(values: Floats) -> Floats:
    return np.append(values[:0:-1].cumsum()[::-1], 0.0)[: len(values)]


@dataclass(frozen=True, eq=False)
class Weighted:
    """Outcomes at the horizon as every measure takes them: 0 or 1, and a weight, for each row.

    The censored weigh nothing, and the rest 1 / G(T−), so that the weighted share of events is
    the Kaplan–Meier or Aalen–Johansen estimate. Censoring is assumed independent of the risk.
    Graf, Schmoor, Sauerbrei and Schumacher (1999), Statistics in Medicine 18:2529-2545.
    """

    y: Floats
    weight: Floats
    seen: Outcome
    censoring: ReverseKaplanMeier | None
    # Where follow-up ends before the horizon, the last to be censored count as reaching it.
    carried: Flags

    @classmethod
    def of(cls, outcome: "Observed") -> "Weighted":
        """Rows whose outcome is unknown weigh nothing."""
        if isinstance(outcome, Weighted):
            return outcome
        given = outcome if isinstance(outcome, Outcome) else Outcome.of(outcome)
        seen = given.at_horizon.only(given.observed).weighted(given.weight * given.observed)
        weight, censoring, carried = seen.weight, None, seen.censored
        if seen.censored.any():
            carried = seen.censored & (seen.time == seen.time[seen.weight > 0].max())
            seen = replace(seen, status=np.where(carried, Status.NO_EVENT, seen.status))
            censoring, weight = ReverseKaplanMeier.of(seen), seen.weight * seen.known
            weight[weight > 0] /= censoring.before(seen.time[weight > 0])
        return cls(seen.event.astype(float), weight, seen, censoring, carried)

    @cached_property
    def cases(self) -> Flags:
        return np.asarray((self.weight > 0) & (self.y == 1))

    @cached_property
    def controls(self) -> Flags:
        return np.asarray((self.weight > 0) & (self.y == 0))

    @cached_property
    def effective(self) -> Floats:
        """For a likelihood: scaled to Kish's effective size, since weights add no patients."""
        return np.asarray(self.weight * self.weight.sum() / (self.weight @ self.weight))

    def mean(self, values: Floats | Flags) -> float:
        return float(self.weight @ values / self.weight.sum())

    def variance(self, terms: Floats) -> float:
        """Of Σ weight × terms, which sum to 0, allowing for the weights' having been estimated."""
        influence = self.weight * terms
        if self.censoring:
            influence = influence + self.censoring.influence(self.seen, influence)
        return float(influence @ influence)

    def inflation(self, terms: Floats) -> float:
        """That variance, over the one that a formula gives when it takes weights for patients."""
        plain = float(self.weight @ terms**2)
        return self.variance(terms) / plain if plain > 0 else 1.0


# What a measure is given: plain 0s and 1s will do.
Observed = Floats | Outcome | Weighted


def censoring_survival(outcome: Outcome, time: Floats) -> Floats:
    """G(t−), with each group counted once."""
    patients = outcome[np.unique(outcome.group, return_index=True)[1]]
    return ReverseKaplanMeier.of(patients).before(time)


def censoring_weights(outcome: Outcome, horizon: float | None, since: Floats | float = 0) -> Floats:
    """G(since) / G(min(T, since + horizon)−): inverse probabilities of remaining uncensored.

    They are for learning from rows that start at different times, and whose outcome is known.
    """
    settled = np.minimum(outcome.time, since + (horizon or np.inf))
    at_start = censoring_survival(outcome, np.nextafter(np.asarray(since, float), np.inf))
    return 1 / (censoring_survival(outcome, settled) / at_start).clip(LEAST_FOLLOWED)
