"""How many patients a model of this size calls for.

Riley, Snell, Ensor and others (2019), Statistics in Medicine 38:1276-1296.
"""

import math
from dataclasses import dataclass

from bayeside.core.logistic import Z_95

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


def riley(parameters: int, prevalence: float, r_squared: float) -> SampleSize:
    """n = P / ((S − 1) ln(1 − R²/S)) for shrinkage S, and z² φ(1 − φ) / margin² for prevalence φ.

    S is 0.9, and then R² / (R² + 0.05 R²max). R² is the Cox-Snell value to expect in new patients.
    """
    largest = cox_snell(prevalence, 0.0)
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
        for_overall_risk=math.ceil((Z_95 / MARGIN) ** 2 * prevalence * (1 - prevalence)),
    )


def cox_snell(prevalence: float, log_loss: float) -> float:
    """Cox-Snell R² = 1 − exp(−2 (L₀ − L)), where L₀ is the log loss of the prevalence alone."""
    null = -prevalence * math.log(prevalence) - (1 - prevalence) * math.log(1 - prevalence)
    return 1 - math.exp(-2 * (null - log_loss))
