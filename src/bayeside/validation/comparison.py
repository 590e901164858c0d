"""The model against a comparator, on the same patients and the same folds."""

import math
from dataclasses import dataclass

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.logistic import Z_95
from bayeside.validation.calibration import brier
from bayeside.validation.censoring import Observed, Weighted
from bayeside.validation.discrimination import Estimate, auc, compare_auc
from bayeside.validation.resampling import Scored, design_effect


@dataclass(frozen=True)
class Comparison:
    """AUCs and Brier scores, worked out within each repeat and then averaged."""

    n: int
    events: int
    repeats: int
    auc: Estimate
    # NaN for a score that is not a risk.
    brier: float
    model_auc: Estimate
    model_brier: float
    # The model's AUC minus the comparator's, with DeLong's paired test.
    auc_difference: Estimate
    p: float

    def summary(self) -> dict[str, float | None]:
        """For a table or `results.json`, with None for what cannot be estimated."""
        figures = {"n": self.n, "events": self.events, "repeats": self.repeats}
        return figures | {
            name: float(f"{value:.6g}") if math.isfinite(value) else None
            for name, value in {
                "auc": self.auc.value,
                "auc_low": self.auc.low,
                "auc_high": self.auc.high,
                "brier": self.brier,
                "model_auc": self.model_auc.value,
                "model_brier": self.model_brier,
                "lead": self.auc_difference.value,
                "lead_low": self.auc_difference.low,
                "lead_high": self.auc_difference.high,
                "p": self.p,
            }.items()
        }


def compare(model: Scored, comparator: Floats, *, risks: bool = True) -> Comparison | None:
    """`comparator` is (repeat, patient) for the model's first repeats; NaN is no score.

    None if its patients are too few to compare on.
    """
    known = ~np.isnan(comparator[0])
    model, theirs = model.among(known), comparator[:, known]
    if min(model.outcome.counts) < 2:
        return None
    outcome, ours = model.weighted, model.risks[: len(theirs)]
    tests = [compare_auc(outcome, *pair) for pair in zip(ours, theirs, strict=True)]
    effect = design_effect(model.outcome.group)
    auc_difference = Estimate.mean_of([test.difference for test in tests]).widened(effect)
    # From the averaged difference and standard error, so that p agrees with the interval.
    error = (auc_difference.high - auc_difference.value) / Z_95
    p = (
        math.erfc(abs(auc_difference.value) / error / math.sqrt(2))
        if error > 0
        else float(not auc_difference.value)
    )
    return Comparison(
        n=len(model.outcome),
        events=model.outcome.counts[0],
        repeats=len(theirs),
        auc=mean_auc(outcome, theirs).widened(effect).clipped(),
        brier=mean_brier(outcome, theirs) if risks else math.nan,
        model_auc=mean_auc(outcome, ours).widened(effect).clipped(),
        model_brier=mean_brier(outcome, ours),
        auc_difference=auc_difference,
        p=p,
    )


def mean_brier(outcome: Observed, risks: Floats) -> float:
    """Of risks shaped (repeat, patient)."""
    seen = Weighted.of(outcome)
    return float(np.mean([brier(seen, row).value for row in risks]))


def mean_auc(outcome: Observed, scores: Floats) -> Estimate:
    """Of scores shaped (repeat, patient)."""
    seen = Weighted.of(outcome)
    return Estimate.mean_of([auc(seen, row) for row in scores])
