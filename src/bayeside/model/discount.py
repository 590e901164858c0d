"""Discounting evidence that was judged one factor at a time, for the overlap between factors.

If standardised factors all have correlation ρ in the direction of harm, the sum of their crude
effects has calibration slope Σ s² / (Σ s² + ρ Σ_{i≠j} s_i s_j), where s is the standard deviation
of a factor's effect. That is 1 / (1 + ρ (k − 1)) for k = (Σ s)² / Σ s², the design effect of a
cluster of k. `benchmarks/discount.py` sets the constants from public cohorts.
"""

from collections.abc import Iterable

import numpy as np

from bayeside.core.arrays import Floats

# It also takes in the error of ratios that were chosen for being large, or judged in tenths.
CORRELATION = 0.2
# That error alone, for ratios whose overlap a cohort has shown.
RESIDUAL_CORRELATION = 0.05
# The variance of the share that one factor should keep, over b (1 − b), the most that it can be.
DISPERSION = 0.5


def effect_deviation(effects: Floats, shares: Floats) -> float:
    """Over patients, of the log-odds that a factor adds. Both arrays are by state."""
    return float(np.sqrt(shares @ (effects - shares @ effects) ** 2))


def overlap_discount(deviations: Iterable[float], correlation: float = CORRELATION) -> float:
    """The share b of each crude log odds ratio to keep. It is 1 where only one factor counts."""
    each = np.fromiter(deviations, float)
    if np.count_nonzero(each > 1e-9) < 2:
        return 1.0
    return float(1 / (1 + correlation * (each.sum() ** 2 / (each @ each) - 1)))


def overlap_variance(log_ratios: Floats, discount: float) -> Floats:
    """What each discounted ratio's variance gains, since nobody knows which factors overlap."""
    return DISPERSION * discount * (1 - discount) * log_ratios**2
