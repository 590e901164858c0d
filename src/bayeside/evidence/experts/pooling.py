"""From many experts' answers to one probability a question, and how sure that is.

A panel's probabilities are averaged before any ratio is formed, as in "Bayesian predictive
model of Ebola fatality: Tenth Ebola epidemic in the Democratic Republic of the Congo".
"""

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.logistic import expit, logit
from bayeside.evidence.experts.panel import PRIOR, WITH, WITHOUT, Panel

# Variances, as shares of p(1 - p). A few experts cannot show how much experts differ, so the
# Ebola panel's usual disagreement, rounded up, weighs in as much as two further answers.
USUAL_DISAGREEMENT = 0.25
USUAL_WEIGHT = 2
# No number of experts settles an answer in tenths more finely than half a patient in ten.
SHARED_ERROR = 0.01


def pool(shares: Floats, out_of: Floats) -> Floats:
    """Each question's probability, strictly inside 0 to 1; NaN where nobody answered.

    A mean of 0 or 1, or a lone answer about a factor, becomes (count + 1/2) / (out_of + 1).
    """
    answered = np.isfinite(shares).sum(axis=0)
    divisor = np.where(answered, answered, np.nan)
    means, sizes = np.nansum(shares, axis=0) / divisor, np.nansum(out_of, axis=0) / divisor
    smoothed = (means * sizes + 0.5) / (sizes + 1)
    lone = (answered == 1) & (np.arange(len(means)) != PRIOR)
    pooled = np.where(lone | (means == 0) | (means == 1), smoothed, means)
    # Smoothing one of a factor's two answers must not turn a danger sign into a good one.
    before, after = (np.sign((p[WITH] - p[WITHOUT]).round(12)) for p in (means, pooled))
    return np.where(
        np.append(False, np.repeat(before != after, 2)) & (answered > 0), smoothed, pooled
    )


def disagreement(panel: Panel) -> Floats:
    """Each question's variance between experts, as a share of p(1 - p)."""
    pooled, answered = pool(panel.shares, panel.out_of), np.isfinite(panel.shares).sum(axis=0)
    squares = np.nansum((panel.shares - np.nanmean(panel.shares, axis=0)) ** 2, axis=0)
    seen = np.minimum(squares / (pooled * (1 - pooled)), answered)
    return (seen + USUAL_WEIGHT * USUAL_DISAGREEMENT) / (answered - 1 + USUAL_WEIGHT)


def worth(panel: Panel) -> Floats:
    """How many patients each pooled answer is worth: the Beta with the variance of its mean."""
    return 1 / (disagreement(panel) / np.isfinite(panel.shares).sum(axis=0) + SHARED_ERROR) - 1


def ratios(pooled: Floats) -> Floats:
    """Likelihood ratios, shaped (absent or present, factor). An unanswered factor's are 1."""
    sick, well = pooled[WITH], pooled[WITHOUT]
    return np.nan_to_num(np.array([(1 - sick) / (1 - well), sick / well]), nan=1.0)


def risks(pooled: Floats, findings: Floats) -> Floats:
    """Risks for `findings[patient, factor]`: 1 present, 0 absent, NaN unknown."""
    absent, present = np.log(ratios(pooled))
    return expit(logit(pooled[PRIOR]) + (findings == 1) @ present + (findings == 0) @ absent)


def leaving_out(panel: Panel) -> dict[str, Floats]:
    """The pooled answers without each expert, unless nobody else gave the overall risk."""
    pools = {
        expert: pool(np.delete(panel.shares, row, axis=0), np.delete(panel.out_of, row, axis=0))
        for row, expert in enumerate(panel.experts)
    }
    return {expert: pooled for expert, pooled in pools.items() if np.isfinite(pooled[PRIOR])}
