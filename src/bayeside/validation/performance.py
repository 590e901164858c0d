"""Every standard measure of one outcome's risks, as summaries that hold no patient's row."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.model.history import Check, CheckKind
from bayeside.validation import calibration
from bayeside.validation.censoring import Weighted
from bayeside.validation.decisions import accuracy_at, net_benefit, observed_risk
from bayeside.validation.discrimination import Estimate, auc, roc_curve
from bayeside.validation.follow_up import FollowUp, follow_up
from bayeside.validation.resampling import Scored, design_effect

CALIBRATION: dict[str, Callable[[Weighted, Floats], Estimate]] = {
    "brier": calibration.brier,
    "log_loss": calibration.log_loss,
    "calibration_intercept": calibration.calibration_intercept,
    "calibration_slope": calibration.calibration_slope,
}
UNBOUNDED = ("log_loss", "calibration_intercept", "calibration_slope")
# A fixed grid, so that the curve's steps are not patients' scores.
ROC_CUTOFFS = np.concatenate([[np.inf], 1 / (1 + np.exp(np.linspace(-8, 8, 321))), [-np.inf]])


@dataclass(frozen=True, eq=False)
class Performance:
    """How risks fared on patients. `performance["auc"]` is one of its `measures`. Each is worked
    out within a repeat, then averaged over the repeats.
    """

    outcome: str
    kind: CheckKind
    n: int
    """Every patient scored."""
    events: int
    """The events seen by the horizon."""
    censored: int
    """The patients censored before it."""
    observed: Estimate
    """The share who have the event. With censoring it is not events / n."""
    repeats: int
    mean_risk: float
    cutoff: float
    measures: dict[str, Estimate]
    """The AUC, the measures of calibration, then those at the cut-off. Each has a `value`, and a
    95% interval from `low` to `high`.
    """
    roc: pd.DataFrame
    calibration: pd.DataFrame
    decision_curve: pd.DataFrame
    # For an outcome with a horizon.
    follow_up: FollowUp | None

    @property
    def without(self) -> int:
        """How many are known not to have had the event."""
        return self.n - self.events - self.censored

    def __getitem__(self, measure: str) -> Estimate:
        return self.measures[measure]

    def summary(self) -> dict[str, Any]:
        """The entry for `results.json`."""
        figures = {"mean_risk": self.mean_risk, "cutoff": self.cutoff}
        estimates = {"observed": self.observed, **self.measures}
        if self.follow_up:
            figures["horizon"] = self.follow_up.horizon
            estimates["concordance"] = self.follow_up.concordance
        for name, found in estimates.items():
            figures |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
        rounded = {k: round(v, 10) if math.isfinite(v) else None for k, v in figures.items()}
        counts = {"n": self.n, "events": self.events, "censored": self.censored}
        counts["repeats"] = self.repeats
        return {"validation": self.kind, **counts, **rounded}

    def check(self) -> Check:
        """The entry for the model file."""
        summary = self.summary()
        figures = [name for name in Check.__dataclass_fields__ if name in summary]
        return Check(self.outcome, self.kind, **{name: summary[name] for name in figures})


def assess(name: str, scored: Scored, kind: CheckKind) -> Performance:
    """Censoring and competing events are allowed for, by the weights that every measure takes."""
    outcome, seen, risks = scored.outcome, scored.weighted, scored.risks
    by_repeat = [
        {"auc": auc(seen, risk)}
        | {key: measure(seen, risk) for key, measure in CALIBRATION.items()}
        | accuracy_at(seen, flagged)
        for risk, flagged in zip(risks, risks >= scored.cutoffs, strict=True)
    ]
    measures, effect = {}, design_effect(scored.outcome.group)
    for key in by_repeat[0]:
        found = Estimate.mean_of([each[key] for each in by_repeat]).widened(effect)
        measures[key] = found if effect == 1 or key in UNBOUNDED else found.clipped()
    false_alarms, hits = np.mean([roc_curve(seen, risk, ROC_CUTOFFS) for risk in risks], axis=0)
    roc = pd.DataFrame({"false_positive_rate": false_alarms, "sensitivity": hits})
    return Performance(
        outcome=name,
        kind=kind,
        n=len(outcome),
        events=outcome.counts[0],
        censored=len(outcome) - sum(outcome.counts),
        observed=observed_risk(seen).widened(effect).clipped(),
        repeats=len(risks),
        mean_risk=scored.mean_risk,
        cutoff=float(np.median(scored.cutoffs)),
        measures=measures,
        roc=roc.drop_duplicates(ignore_index=True),
        calibration=calibration.calibration_bands(outcome, risks.mean(axis=0)),
        decision_curve=sum(net_benefit(seen, risk) for risk in risks) / len(risks),
        follow_up=follow_up(scored),
    )
