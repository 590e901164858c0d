"""How many patients a model of this size calls for.

Riley, Snell, Ensor and others (2019), Statistics in Medicine 38:1276-1296.
"""

import math
from dataclasses import dataclass

import numpy as np

from bayeside.core.logistic import Z_95, logit
from bayeside.validation.cox import likelihood_ratio
from bayeside.validation.performance import Performance
from bayeside.validation.resampling import Scored

SHRINKAGE, OPTIMISM, MARGIN = 0.9, 0.05, 0.05
# The share of the largest possible R² to plan for, when the patients show no signal.
PLANNED_SHARE = 0.15


@dataclass(frozen=True)
class SampleSize:
    """Patients needed for each of Riley's three criteria, and what they rest on."""

    parameters: int
    r_squared: float
    r_squared_assumed: bool
    for_shrinkage: int
    for_optimism: int
    for_overall_risk: int

    @property
    def needed(self) -> int:
        return max(self.for_shrinkage, self.for_optimism, self.for_overall_risk)


def sample_size(parameters: int, scored: Scored, found: Performance) -> SampleSize:
    """Riley's criteria, with the R² that these held-out risks reached.

    With follow-up it is that of a Cox regression on them, over all the time that was followed.
    """
    outcome, risk, seen = scored.outcome, found.observed.value, scored.weighted
    # A fit that may be chance would ask for any number of patients, by luck.
    signal = found["auc"].low > 0.5
    if outcome.horizon is None:
        return riley(parameters, risk, signal * cox_snell(risk, found["log_loss"].value))
    ratio = np.mean([likelihood_ratio(outcome, logit(risks)) for risks in scored.risks])
    r_squared = signal * -math.expm1(-ratio / len(outcome))
    events = float(outcome.event.mean())
    return riley(parameters, risk, r_squared, events, seen.inflation(seen.y - risk))


def riley(
    parameters: int,
    prevalence: float,
    r_squared: float,
    events_per_patient: float | None = None,
    inflation: float = 1.0,
) -> SampleSize:
    """n = P / ((S − 1) ln(1 − R²/S)) for shrinkage S, and z² φ(1 − φ) / margin² for prevalence φ.

    S is 0.9, and then R² / (R² + 0.05 R²max). R² is the Cox-Snell value to expect in new patients.
    For a time to an event, R²max = 1 − exp(2e (ln e − 1)) for e `events_per_patient`, and φ is the
    risk at the horizon, whose variance censoring multiplies by `inflation`.
    """
    if events_per_patient is None:
        largest = cox_snell(prevalence, 0.0)
    else:
        largest = -math.expm1(2 * events_per_patient * (math.log(events_per_patient) - 1))
    if assumed := not r_squared > 0.01 * largest:
        r_squared = PLANNED_SHARE * largest

    def patients(shrinkage: float) -> int:
        shrinkage = max(shrinkage, r_squared + 1e-6)
        return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - r_squared / shrinkage)))

    return SampleSize(
        parameters,
        r_squared,
        assumed,
        for_shrinkage=patients(SHRINKAGE),
        for_optimism=patients(r_squared / (r_squared + OPTIMISM * largest)),
        for_overall_risk=math.ceil(
            (Z_95 / MARGIN) ** 2 * prevalence * (1 - prevalence) * inflation
        ),
    )


def cox_snell(prevalence: float, log_loss: float) -> float:
    """Cox-Snell R² = 1 − exp(−2 (L₀ − L)), where L₀ is the log loss of the prevalence alone."""
    null = -prevalence * math.log(prevalence) - (1 - prevalence) * math.log(1 - prevalence)
    return 1 - math.exp(-2 * (null - log_loss))
