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
from bayeside.validation.decisions import Confusion, net_benefit
from bayeside.validation.discrimination import Estimate, auc, roc_curve
from bayeside.validation.resampling import Scored, design_effect

CALIBRATION: dict[str, Callable[[Floats, Floats], Estimate]] = {
    "brier": calibration.brier,
    "log_loss": calibration.log_loss,
    "calibration_intercept": calibration.calibration_intercept,
}
UNBOUNDED = ("log_loss", "calibration_intercept", "calibration_slope")
# A fixed grid, so that the curve's steps are not patients' scores.
ROC_CUTOFFS = np.concatenate([[np.inf], 1 / (1 + np.exp(np.linspace(-8, 8, 321))), [-np.inf]])


@dataclass(frozen=True, eq=False)
class Performance:
    """Each measure is worked out within a repeat, then averaged over the repeats."""

    outcome: str
    kind: CheckKind
    n: int
    events: int
    repeats: int
    mean_risk: float
    cutoff: float
    # The AUC, the calibration's measures, then those of `Confusion.metrics` at the cut-off.
    measures: dict[str, Estimate]
    roc: pd.DataFrame
    calibration: pd.DataFrame
    decision_curve: pd.DataFrame

    def __getitem__(self, measure: str) -> Estimate:
        return self.measures[measure]

    def summary(self) -> dict[str, Any]:
        """The entry for `results.json`."""
        figures = {"mean_risk": self.mean_risk, "cutoff": self.cutoff}
        for name, found in self.measures.items():
            figures |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
        rounded = {k: round(v, 10) if math.isfinite(v) else None for k, v in figures.items()}
        counts = {"n": self.n, "events": self.events, "repeats": self.repeats}
        return {"validation": self.kind, **counts, **rounded}

    def check(self) -> Check:
        """The entry for the model file."""
        summary = self.summary()
        figures = [name for name in Check.__dataclass_fields__ if name in summary]
        return Check(self.outcome, self.kind, **{name: summary[name] for name in figures})


def assess(name: str, scored: Scored, kind: CheckKind) -> Performance:
    """Ranking is judged on every known outcome, and calibration on those that have weight.

    Weights are 1, or 0 for the rows that `censoring.thinning` leaves out.
    """
    y, risks, kept = scored.outcome.y, scored.risks, scored.outcome.weight == 1
    if scored.outcome.weight[~kept].any():
        raise ValueError("Outcomes can be assessed only with weights of 0 and 1.")
    by_repeat = []
    for risk, flagged in zip(risks, risks >= scored.cutoffs, strict=True):
        predictive = Confusion.of(y[kept], flagged[kept]).metrics()
        by_repeat.append(
            {"auc": auc(y, risk)}
            | {key: measure(y[kept], risk[kept]) for key, measure in CALIBRATION.items()}
            | {"calibration_slope": calibration.calibration_slope(y, risk)}
            | Confusion.of(y, flagged).metrics()
            | {key: predictive[key] for key in ("ppv", "npv")}
        )
    measures, effect = {}, design_effect(scored.outcome.group)
    for key in by_repeat[0]:
        found = Estimate.mean_of([each[key] for each in by_repeat]).widened(effect)
        measures[key] = found if effect == 1 or key in UNBOUNDED else found.clipped()
    false_alarms, hits = np.mean([roc_curve(y, risk, ROC_CUTOFFS) for risk in risks], axis=0)
    roc = pd.DataFrame({"false_positive_rate": false_alarms, "sensitivity": hits})
    return Performance(
        outcome=name,
        kind=kind,
        n=len(y),
        events=int(y.sum()),
        repeats=len(risks),
        mean_risk=float(risks.mean()),
        cutoff=float(np.median(scored.cutoffs)),
        measures=measures,
        roc=roc.drop_duplicates(ignore_index=True),
        calibration=calibration.calibration_bands(y[kept], risks.mean(axis=0)[kept]),
        decision_curve=sum(net_benefit(y[kept], risk[kept]) for risk in risks) / len(risks),
    )
