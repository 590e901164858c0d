"""Whether higher risks go to the patients who have the event."""

import math
from dataclasses import asdict, dataclass

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.logistic import Z_95
from bayeside.core.messages import Message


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


def auc(outcome: Floats, score: Floats) -> Estimate:
    """P(a case outranks a control), ties counting half. It is never flipped.

    For independent patients its variance is s²(V₁)/n₁ + s²(V₀)/n₀, V being the placements.
    DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44:837-845.
    """
    if not 0 < outcome.sum() < len(outcome):
        return UNKNOWN
    cases, controls = _placements(outcome, score)
    return Estimate.normal(cases.mean(), _variance(cases, controls)).clipped()


def compare_auc(outcome: Floats, first: Floats, second: Floats) -> AucDifference:
    """DeLong's paired test: the variance of `auc`, on the differences between placements."""
    pairs = zip(_placements(outcome, first), _placements(outcome, second), strict=True)
    cases, controls = (mine - theirs for mine, theirs in pairs)
    difference, variance = float(cases.mean()), _variance(cases, controls)
    if variance == 0:
        z = math.copysign(math.inf, difference) if difference else 0.0
    else:
        z = difference / math.sqrt(variance)
    return AucDifference(Estimate.normal(difference, variance), z, math.erfc(abs(z) / math.sqrt(2)))


def roc_curve(outcome: Floats, score: Floats, cutoffs: Floats) -> tuple[Floats, Floats]:
    """The shares of controls and of cases who score at or above each cut-off."""
    controls, cases = np.sort(score[outcome == 0]), np.sort(score[outcome == 1])
    return (
        1 - np.searchsorted(controls, cutoffs) / max(len(controls), 1),
        1 - np.searchsorted(cases, cutoffs) / max(len(cases), 1),
    )


def youden_cutoff(outcome: Floats, score: Floats) -> float:
    """The midpoint of two scores that maximises sensitivity + specificity − 1 (Youden 1950)."""
    distinct = np.unique(score)
    if len(distinct) < 2:
        return float(distinct[0])
    midpoints = (distinct[1:] + distinct[:-1]) / 2
    false_alarms, hits = roc_curve(outcome, score, midpoints)
    return float(midpoints[np.argmax(np.round(hits - false_alarms, 12))])


def _placements(outcome: Floats, score: Floats) -> tuple[Floats, Floats]:
    """Per case, the share of controls that it outranks; per control, of cases that outrank it."""

    def share_below(values: Floats, others: Floats) -> Floats:
        ordered = np.sort(others)
        twice = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
        return twice / (2 * len(others))

    cases, controls = score[outcome == 1], score[outcome == 0]
    return share_below(cases, controls), 1 - share_below(controls, cases)


def _variance(cases: Floats, controls: Floats) -> float:
    if min(len(cases), len(controls)) < 2:
        return math.nan
    return float(cases.var(ddof=1) / len(cases) + controls.var(ddof=1) / len(controls))
