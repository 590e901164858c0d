"""Cox regression, as a comparator. Ties are Breslow's, and the penalty is ridge.

Cox (1972), Journal of the Royal Statistical Society B 34:187-220.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.model.outcome import Outcome

PENALTIES = np.logspace(3, -1, 9)
MOST_STEPS, TOLERANCE = 50, 1e-9
CELLS_AT_ONCE = 2**20


class PartialLikelihood:
    """Of one cause. Every other end of follow-up counts as censoring."""

    def __init__(self, design: Floats, time: Floats, event: Flags) -> None:
        order = np.argsort(-time, kind="stable")
        self.design, self.event, time = design[order], event[order], time[order]
        # Latest first, so that those at risk at an event time are the rows up to `last`.
        self.times, self.deaths = np.unique(time[self.event], return_counts=True)
        self.last = np.searchsorted(-time, -self.times, "right") - 1
        self.passed = np.searchsorted(self.times, time, "right")

    def __call__(self, coefficients: Floats) -> float:
        score = self.design @ coefficients
        at_risk = np.logaddexp.accumulate(score)[self.last]
        return float(score[self.event].sum() - self.deaths @ at_risk)

    def baseline(self, coefficients: Floats) -> Floats:
        """Breslow's increments of the cumulative hazard, at each of `times`."""
        return np.asarray(self.deaths / np.exp(self.design @ coefficients).cumsum()[self.last])

    def maximum(self, penalty: float, start: Floats | None = None) -> Floats:
        """Of the log likelihood less ½ penalty ‖β‖², by Newton's method with halved steps."""
        design, size = self.design, self.design.shape[1]
        coefficients = np.zeros(size) if start is None else start

        def penalised(point: Floats) -> float:
            return self(point) - penalty * float(point @ point) / 2

        for _ in range(MOST_STEPS):
            ratios, baseline = np.exp(design @ coefficients), self.baseline(coefficients)
            expected = ratios * np.append(0.0, baseline.cumsum())[self.passed]
            means = (design * ratios[:, None]).cumsum(0)[self.last]
            means *= (baseline / self.deaths)[:, None]
            information = (design.T * expected) @ design - (means.T * self.deaths) @ means
            gradient = (self.event - expected) @ design - penalty * coefficients
            step = np.linalg.solve(information + penalty * np.eye(size), gradient)
            if gradient @ step < TOLERANCE:
                break
            before = penalised(coefficients)
            while penalised(coefficients + step) < before and gradient @ step > TOLERANCE:
                step /= 2
            coefficients = coefficients + step
        return coefficients


@dataclass(frozen=True, eq=False)
class CoxModel:
    """A regression for the event's hazard, and one for that of competing events."""

    # (input, cause) and (time, cause). Only times up to the horizon are kept.
    coefficients: Floats
    baselines: Floats

    def risks(self, design: Floats) -> Floats:
        """The cumulative incidence: Σ S(t−) (1 − e^−dΛ) dΛ₁ / dΛ, up to the horizon."""
        ratios, found = np.exp((design @ self.coefficients).clip(-50, 50)), np.empty(len(design))
        size = CELLS_AT_ONCE // (len(self.baselines) + 1) + 1
        for rows in (slice(start, start + size) for start in range(0, len(design), size)):
            total, own = ratios[rows] @ self.baselines.T, ratios[rows, :1] * self.baselines[:, 0]
            ending = np.exp(total - total.cumsum(axis=1)) * -np.expm1(-total)
            found[rows] = (ending * own / total).sum(axis=1)
        return found.clip(0, 1)


def fit_cox(
    design: Floats,
    outcome: Outcome,
    folds: Integers,
    penalties: Sequence[float] | Floats = PENALTIES,
) -> CoxModel:
    """Cause-specific hazards, each with the penalty of the best cross-validated likelihood.

    Verweij and van Houwelingen (1993), Statistics in Medicine 12:2305-2314.
    """
    causes = outcome.event, outcome.known & ~outcome.event
    times = np.unique(outcome.time[outcome.known])
    coefficients, baselines = np.zeros((design.shape[1], 2)), np.zeros((len(times), 2))
    for cause, event in enumerate(causes):
        whole, scores = PartialLikelihood(design, outcome.time, event), np.zeros(len(penalties))
        for train in (folds != fold for fold in np.unique(folds)):
            part, found = PartialLikelihood(design[train], outcome.time[train], event[train]), None
            for place, penalty in enumerate(penalties):
                found = part.maximum(penalty, found)
                scores[place] += whole(found) - part(found)
        coefficients[:, cause] = best = whole.maximum(penalties[int(scores.argmax())])
        baselines[np.searchsorted(times, whole.times), cause] = whole.baseline(best)
    return CoxModel(coefficients, baselines[times <= (outcome.horizon or np.inf)])


def likelihood_ratio(outcome: Outcome, score: Floats) -> float:
    """The chi-square of a Cox regression on one score."""
    likelihood = PartialLikelihood((score - score.mean())[:, None], outcome.time, outcome.event)
    return 2 * (likelihood(likelihood.maximum(1e-6)) - likelihood(np.zeros(1)))
