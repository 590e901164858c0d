"""Whether higher risks go to the patients who have the event."""

import math
from dataclasses import asdict, dataclass

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.logistic import Z_95
from bayeside.core.messages import Message
from bayeside.validation.censoring import Observed, Weighted


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval. NaN where the data cannot give one."""

    value: float
    low: float
    high: float

    @classmethod
    def normal(cls, value: float, variance: float) -> "Estimate":
        reach = Z_95 * math.sqrt(max(variance, 0.0))
        return cls(float(value), float(value - reach), float(value + reach))

    @classmethod
    def mean_of(cls, estimates: "list[Estimate]") -> "Estimate":
        """The average over repeats. Stacking them would count each patient several times."""
        known = [(e.value, e.low, e.high) for e in estimates if not math.isnan(e.value)]
        return cls(*np.mean(known, axis=0).tolist()) if known else UNKNOWN

    def widened(self, design_effect: float) -> "Estimate":
        """With its variance multiplied by this."""
        extra, value = math.sqrt(design_effect) - 1, self.value
        low, high = (end + extra * (end - value) if extra else end for end in (self.low, self.high))
        return Estimate(value, low, high)

    def clipped(self) -> "Estimate":
        return Estimate(*np.clip([self.value, self.low, self.high], 0, 1).tolist())

    def message(self, spec: str) -> Message:
        """As in "0.79 (0.76 to 0.82)", with each number in the format `spec`."""
        if math.isnan(self.value):
            return Message("validation.not_estimable")
        # Without this, a small negative number would be shown as -0.00.
        spec = f"z{spec}" if spec.startswith(".") else spec
        if math.isnan(self.low):
            return Message("validation.estimate", value=self.value, spec=spec)
        return Message("validation.estimate_between", **asdict(self), spec=spec)

    def __format__(self, spec: str) -> str:
        return str(self.message(spec))


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class AucDifference:
    """The first score's AUC minus the second's, on the same patients."""

    difference: Estimate
    z: float
    p: float


def auc(outcome: Observed, score: Floats) -> Estimate:
    """P(a case outranks a control), ties counting half. It is never flipped.

    For independent patients its variance is s²(V₁)/n₁ + s²(V₀)/n₀, V being the placements.
    DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44:837-845. With follow-up, cases have
    the event by the horizon, and controls are all others, those with a competing event included.
    """
    seen = Weighted.of(outcome)
    if not (seen.cases.any() and seen.controls.any()):
        return UNKNOWN
    return Estimate.normal(*_mean_placement(seen, _placements(seen, score))).clipped()


def auc_value(outcome: Observed, score: Floats) -> float:
    """The value of `auc`, for those that need no interval."""
    seen = Weighted.of(outcome)
    if not (seen.cases.any() and seen.controls.any()):
        return math.nan
    return min(_among_cases(seen, _case_placements(seen, score)), 1.0)


def compare_auc(outcome: Observed, first: Floats, second: Floats) -> AucDifference:
    """DeLong's paired test: the variance of `auc`, on the differences between placements."""
    seen = Weighted.of(outcome)
    placements = _placements(seen, first) - _placements(seen, second)
    difference, variance = _mean_placement(seen, placements)
    if variance == 0:
        z = math.copysign(math.inf, difference) if difference else 0.0
    else:
        z = difference / math.sqrt(variance)
    return AucDifference(Estimate.normal(difference, variance), z, math.erfc(abs(z) / math.sqrt(2)))


def roc_curve(outcome: Observed, score: Floats, cutoffs: Floats) -> tuple[Floats, Floats]:
    """The shares of controls and of cases who score at or above each cut-off."""
    seen = Weighted.of(outcome)
    return (
        1 - _share_below(cutoffs, score[seen.controls], seen.weight[seen.controls])[0],
        1 - _share_below(cutoffs, score[seen.cases], seen.weight[seen.cases])[0],
    )


def youden_cutoff(outcome: Observed, score: Floats) -> float:
    """The midpoint of two scores that maximises sensitivity + specificity − 1 (Youden 1950)."""
    seen = Weighted.of(outcome)
    distinct = np.unique(score[seen.weight > 0])
    if len(distinct) < 2:
        return float(distinct[0])
    midpoints = (distinct[1:] + distinct[:-1]) / 2
    false_alarms, hits = roc_curve(seen, score, midpoints)
    return float(midpoints[np.argmax(np.round(hits - false_alarms, 12))])


def _share_below(values: Floats, others: Floats, weight: Floats) -> Floats:
    """For each value, the share of the others that are below it; and that are at or below it."""
    order = np.argsort(others)
    ordered, totals = others[order], np.concatenate([[0.0], weight[order].cumsum()])
    places = [ordered.searchsorted(values), ordered.searchsorted(values, "right")]
    return np.asarray(totals[np.array(places)] / (totals[-1] or 1.0))


def _placements(seen: Weighted, score: Floats) -> Floats:
    """Per case, the share of controls that it outranks; per control, of cases that outrank it."""
    cases, controls, found = seen.cases, seen.controls, np.zeros(len(score))
    found[cases] = _case_placements(seen, score)
    found[controls] = 1 - _share_below(score[controls], score[cases], seen.weight[cases]).mean(0)
    return found


def _case_placements(seen: Weighted, score: Floats) -> Floats:
    below, up_to = _share_below(score[seen.cases], score[seen.controls], seen.weight[seen.controls])
    return np.asarray((below + up_to) / 2)


def _among_cases(seen: Weighted, values: Floats) -> float:
    weight = seen.weight[seen.cases]
    return float((values * weight).sum() / weight.sum())


def _mean_placement(seen: Weighted, placements: Floats) -> tuple[float, float]:
    """With its variance."""
    value = _among_cases(seen, placements[seen.cases])
    terms = np.zeros(len(placements))
    for rows in (seen.cases, seen.controls):
        if (count := rows.sum()) < 2:
            return value, math.nan
        terms[rows] = (placements[rows] - value) / seen.weight[rows].sum()
        terms[rows] *= math.sqrt(count / (count - 1))
    return value, seen.variance(terms)
