"""The proportional odds model for follow-up: P(event by t) = expit(α(t) + the additive score).

Time is cut at a few points, each with an intercept. An event between two of them has probability
F(b) − F(a) = F(b) · (1 − F(a)) · (1 − exp(a − b)), where a and b are the patient's log-odds at the
two. So the likelihood is that of a logistic regression on a row or two per patient, times a factor
for each gap between intercepts. Bennett (1983), Statistics in Medicine 2:273-277.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.special import expit

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.logistic import logit, weighted_gram
from bayeside.model.outcome import Outcome, Status
from bayeside.validation.censoring import ReverseKaplanMeier

# Time is cut at this many quantiles of the events up to the last horizon, and of those after it.
MOST_WITHIN, MOST_BEYOND = 8, 4
FEWEST_PER_INTERVAL = 4
# Later events steady a small cohort's effects, but may have other causes. A fixed number of them
# is borrowed, so that their say fades as the events within the horizon accrue.
EVENTS_BORROWED = 100
# Each interval is taken to hold this much of an event more, so that no gap closes.
PRIOR_EVENTS = 0.05
# An intercept is recalibrated by this much at most.
LARGEST_RECALIBRATION = 3.0

# The share who have had the event by each time.
Curve = Callable[[Floats], Floats]


def time_grid(outcome: Outcome, horizons: Sequence[float]) -> Floats:
    """The horizons, and quantiles of the events' times, rounded so that none is a patient's."""
    times = np.sort(outcome.time[outcome.event])
    within, beyond = np.split(times, [np.searchsorted(times, max(horizons), "right")])
    points = [
        *_quantiles(within, MOST_WITHIN)[:-1],
        *_quantiles(beyond[:EVENTS_BORROWED], MOST_BEYOND),
    ]
    grid = np.union1d([float(f"{point:.2g}") for point in points], horizons)
    return np.asarray(grid[grid > 0])


def _quantiles(times: Floats, most: int) -> Floats:
    count = min(most, len(times) // FEWEST_PER_INTERVAL)
    return times[np.arange(1, count + 1) * len(times) // max(count, 1) - 1]


@dataclass(frozen=True, eq=False)
class Intervals:
    """Follow-up on a grid of times, as rows that say whether a patient had had the event by one."""

    times: Floats
    # Per row: whose it is, the number of its time, whether the event had come, and its weight.
    patient: Integers
    at: Integers
    y: Floats
    weight: Floats
    # Whether the row is the last that was seen of the patient, who had not had the event.
    censored: Flags
    # How many each patient stands for.
    patients: Floats

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        times: Floats,
        risks: Floats | None = None,
        sites: Integers | None = None,
    ) -> Self:
        """A censored patient is shared between the times on either side, by how much of the
        interval's risk they outlasted: as these patients show it, or as `risks` at those times do.

        One with a competing event stays at risk until they would have been censored, and so is
        shared among all later times, by the weights G(t) / G(their own time).
        Fine and Gray (1999), Journal of the American Statistical Association 94:496-509.
        Each of `sites` has its own G, since one that joined late follows its patients less long.
        """
        ended = np.searchsorted(times, outcome.time)
        events = np.flatnonzero(outcome.event & (ended < len(times)))
        later = events[ended[events] > 0]
        competing = outcome.status == Status.NO_EVENT
        shares = np.zeros((len(outcome), len(times)))
        incidence = _aalen_johansen(outcome) if risks is None else _joined(times, risks)
        nearest = partial(_nearest_times, incidence, times)
        lost = (outcome.censored | outcome.event) & ~np.isin(np.arange(len(outcome)), events)
        shares[lost] = nearest(outcome.time[lost])
        for own in _strata(sites, len(outcome)):
            if competing[own].any():
                shares[own[competing[own]]] = _fine_gray_shares(outcome[own], nearest)
        others, last = np.nonzero(shares)
        patient, sizes = (
            np.concatenate([events, later, others]),
            [len(events), len(later), len(last)],
        )
        weight = outcome.weight[patient]
        weight[len(events) + len(later) :] *= shares[others, last]
        at = np.concatenate([ended[events], ended[later] - 1, last])
        y, censored = np.repeat([1.0, 0, 0], sizes), np.repeat([False, False, True], sizes)
        return cls(times, patient, at, y, weight, censored, outcome.weight * outcome.observed)

    @classmethod
    def of_binary(cls, outcome: Outcome) -> Self:
        """Known outcomes with no times: a row each, all at one time."""
        patient, weight = np.arange(len(outcome)), outcome.weight
        return cls(np.ones(1), patient, 0 * patient, outcome.y, weight, ~outcome.event, weight)

    @cached_property
    def events(self) -> Floats:
        """In the interval that ends at each time."""
        return self.by_time(self.y * self.weight)

    @cached_property
    def event_free(self) -> Floats:
        """Those known not to have had the event by each time."""
        leaving = self.by_time(self.weight * self.censored) + np.append(self.events[1:], 0)
        return np.cumsum(leaving[::-1])[::-1]

    def by_time(self, values: Floats) -> Floats:
        return np.bincount(self.at, values, len(self.times)).astype(float)

    def by_patient(self, values: Floats) -> Floats:
        return np.bincount(self.patient, values, len(self.patients)).astype(float)

    def incidence(self, prior_events: float = 0.0) -> Floats:
        """The product-limit estimate of the share who have had the event by each time."""
        events = self.events + PRIOR_EVENTS
        events[0] += prior_events
        return np.asarray(1 - np.cumprod(1 - events / (events + self.event_free + 0.5)))

    def recalibrated(self, intercepts: Floats, score: Floats) -> Floats:
        """Intercepts for the first times, at each of which the mean risk is the observed one.

        The observed one is the augmented censoring-weighted estimate, in which the model only
        stands in for the censored. It is right if odds are proportional, even where censoring
        depends on the inputs; and if it does not, even where they are not proportional.
        Robins and Rotnitzky (1992), in AIDS Epidemiology: Methodological Issues, 297-331.
        """
        from scipy.optimize import brentq

        def surplus(intercept: float, event_free: float) -> float:
            return float(counted @ expit(-intercept - score) - event_free)

        # Those who were censored before the first time say nothing, and have no row.
        present = self.by_patient(self.weight * (self.censored | (self.y > 0)))
        found, counted, uncensored = intercepts.copy(), present.copy(), 1.0
        for at in range(len(found)):
            now = self.weight * (self.at == at)
            present -= self.by_patient(now * self.y)
            free = present.sum() / uncensored
            low = max(found[at] - LARGEST_RECALIBRATION, found[at - 1] + 1e-3 if at else -np.inf)
            high = max(found[at] + LARGEST_RECALIBRATION, low)
            if surplus(low, free) <= 0 or surplus(high, free) >= 0:
                found[at] = low if surplus(low, free) <= 0 else high
            else:
                found[at] = brentq(surplus, low, high, (free,), xtol=1e-6)
            lost = self.by_patient(now * self.censored)
            hazard = min(lost.sum() / max(present.sum(), 1e-9), 1 - 1e-9)
            uncensored *= 1 - hazard
            counted -= (lost - hazard * present) / (uncensored * expit(-found[at] - score))
            present -= lost
        return found


def _strata(codes: Integers | None, count: int) -> list[Integers]:
    if codes is None:
        return [np.arange(count)]
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])


def _fine_gray_shares(outcome: Outcome, nearest: Callable[[Floats], Floats]) -> Floats:
    """(competing event, time): the mean over the censoring times that could have come after it."""
    losses = np.append(np.unique(outcome.time[outcome.censored]), np.inf)
    followed = ReverseKaplanMeier.of(outcome[outcome.observed]).before(losses)
    onwards = _onwards(-np.diff(followed, append=0)[:, None] * nearest(losses))
    first = np.searchsorted(losses, outcome.time[outcome.status == Status.NO_EVENT])
    return np.asarray(onwards[first] / followed[first, None])


def _aalen_johansen(outcome: Outcome) -> Curve:
    events, censoring = outcome[outcome.event], ReverseKaplanMeier.of(outcome[outcome.observed])
    events = events[np.argsort(events.time)]
    steps = events.weight / censoring.before(events.time) / (outcome.weight @ outcome.observed)
    heights = np.append(0, steps.cumsum()).clip(max=1 - 1e-9)
    return lambda time: heights[np.searchsorted(events.time, time, "right")]


def _joined(times: Floats, risks: Floats) -> Curve:
    return lambda time: np.interp(time, np.append(0, times), np.append(0, risks))


def _nearest_times(incidence: Curve, times: Floats, censored: Floats) -> Floats:
    """(censored, time). The earlier time takes the share of its interval's conditional risk that
    was still to come, so that a life table on these rows gives `incidence` back.
    """
    reached = np.searchsorted(times, censored, "right")
    at_times = np.concatenate([[0], incidence(times), incidence(times[-1:])])
    start, now, end = at_times[reached], incidence(censored), at_times[reached + 1]
    whole, left = (end - start) / (1 - start), (end - now) / (1 - now)
    place = reached + 1 - np.divide(left, whole, np.ones(len(whole)), where=whole > 0)
    return np.asarray((1 - np.abs(place[:, None] - np.arange(1, len(times) + 1))).clip(0))


@dataclass(frozen=True, eq=False)
class ProportionalOdds:
    """A `Likelihood` over the design's weights, whose intercept is that of the first time, and
    then the gaps from each intercept to the next.
    """

    design: Floats
    rows: Intervals
    offset: Floats | float = 0.0
    # Earlier patients' say in each gap: how many events it rests on, and where they put it.
    prior_events: Floats | float = 0.0
    prior_gaps: Floats | float = 1.0

    def intercepts(self, coefficients: Floats) -> Floats:
        return np.concatenate([coefficients[:1], self._gaps(coefficients)]).cumsum()

    def log_odds(self, coefficients: Floats) -> Floats:
        score = self.design @ coefficients[: self.design.shape[1]] + self.offset
        rises = self.intercepts(coefficients) - coefficients[0]
        return np.asarray(score[self.rows.patient] + rises[self.rows.at])

    def derivatives(self, coefficients: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
        rows, gaps = self.rows, self._gaps(coefficients)
        residuals, curvatures = self._by_row(log_odds)
        cells = np.zeros((len(rows.times), len(self.design)))
        cells[rows.at, rows.patient] = curvatures
        # A gap is part of the log-odds at its own time, and at every later one.
        cross = _onwards(cells @ self.design)[1:]
        among = np.minimum.outer(cross[:, 0], cross[:, 0])
        among += np.diag(self._gap_events / (2 * np.sinh(gaps / 2)) ** 2)
        size, information = self.design.shape[1], np.empty((len(coefficients),) * 2)
        information[:size, :size] = weighted_gram(self.design, cells.sum(0))
        information[size:, :size], information[:size, size:] = cross, cross.T
        information[size:, size:] = among
        along_gaps = _onwards(rows.by_time(residuals))[1:] + self._gap_scores(gaps)
        return information, np.append(rows.by_patient(residuals) @ self.design, along_gaps)

    def slope(self, coefficients: Floats, log_odds: Floats, change: Floats, shift: Floats) -> float:
        of_gaps = self._gap_scores(self._gaps(coefficients)) @ self._gaps(change)
        return float(self._by_row(log_odds)[0] @ shift + of_gaps)

    def longest_step(self, coefficients: Floats, change: Floats) -> float:
        """No gap loses more than nine tenths at once."""
        closing = (-self._gaps(change) / self._gaps(coefficients)).max(initial=0)
        return float(0.9 / max(closing, 0.9))

    @property
    def events(self) -> tuple[float, float]:
        """Events, and all patients: with times to rank them by, only events can be too few."""
        return float(self.rows.events.sum()), float(self.rows.patients.sum())

    def null(self, prior_events: float = 0.0) -> Floats:
        """The coefficients with no effects."""
        intercepts = logit(self.rows.incidence(prior_events))
        effects = np.zeros(self.design.shape[1] - 1)
        return np.concatenate([intercepts[:1], effects, np.diff(intercepts)])

    def by_patient(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Each patient's residual and information, along their own score."""
        residuals, curvatures = self._by_row(self.log_odds(coefficients))
        return self.rows.by_patient(residuals), self.rows.by_patient(curvatures)

    def _by_row(self, log_odds: Floats) -> tuple[Floats, Floats]:
        risk = expit(log_odds)
        return self.rows.weight * (self.rows.y - risk), self.rows.weight * risk * (1 - risk)

    def _gaps(self, coefficients: Floats) -> Floats:
        return coefficients[self.design.shape[1] :]

    @cached_property
    def _gap_events(self) -> Floats:
        return np.asarray(self.rows.events[1:] + PRIOR_EVENTS + self.prior_events)

    def _gap_scores(self, gaps: Floats) -> Floats:
        earlier = self.prior_events / np.expm1(self.prior_gaps)
        return np.asarray(self._gap_events / np.expm1(gaps) - earlier)


def _onwards(by_time: Floats) -> Floats:
    """Each time's sum with all later ones."""
    return by_time[::-1].cumsum(axis=0)[::-1]
