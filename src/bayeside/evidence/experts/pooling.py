"""Linear pooling of the experts' answers, its uncertainty, and the tables that follow from it.

A panel's probabilities are averaged before any ratio is formed, as in "Bayesian predictive
model of Ebola fatality: Tenth Ebola epidemic in the Democratic Republic of the Congo".
"""

from itertools import product

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.logistic import Z_95, expit, logit
from bayeside.evidence.experts.panel import PRIOR, WITH, WITHOUT, Panel, questions
from bayeside.model import RiskModel
from bayeside.model.discount import effect_deviation, overlap_discount, overlap_variance
from bayeside.study.derived import yes_no

# Variances, as shares of p(1 - p). A few experts cannot show how much experts differ, so the
# Ebola panel's usual disagreement, rounded up, weighs in as much as two further answers.
USUAL_DISAGREEMENT = 0.25
USUAL_WEIGHT = 2
# No number of experts settles an answer in tenths more finely than half a patient in ten.
SHARED_ERROR = 0.01
SMALLEST_SIZE = 1.0
MOST_FACTORS_LISTED = 12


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
    """Each question's variance between its k experts, as a share of p(1 − p).

    It is (Σ (answer − mean)² / (p (1 − p)) + w d) / (k − 1 + w), for the usual d and its weight w.
    """
    pooled, answered = pool(panel.shares, panel.out_of), panel.answered
    squares = np.nansum((panel.shares - np.nanmean(panel.shares, axis=0)) ** 2, axis=0)
    seen = np.minimum(squares / (pooled * (1 - pooled)), answered)
    return (seen + USUAL_WEIGHT * USUAL_DISAGREEMENT) / (answered - 1 + USUAL_WEIGHT)


def effective_size(panel: Panel) -> Floats:
    """Each pooled answer's Beta sample size: 1 / (disagreement / k + SHARED_ERROR) − 1."""
    return 1 / (disagreement(panel) / panel.answered + SHARED_ERROR) - 1


def ratios(pooled: Floats) -> Floats:
    """P(state | outcome) / P(state | none), as (absent or present, factor); 1 if unanswered."""
    with_outcome, without = pooled[WITH], pooled[WITHOUT]
    return np.nan_to_num(
        np.array([(1 - with_outcome) / (1 - without), with_outcome / without]), nan=1.0
    )


def panel_discount(pooled: Floats) -> float:
    """The power to which the likelihood ratios are raised, for the overlap between factors."""
    present = pooled[PRIOR] * pooled[WITH] + (1 - pooled[PRIOR]) * pooled[WITHOUT]
    shares = np.column_stack([1 - present, present])
    return overlap_discount(map(effect_deviation, np.log(ratios(pooled)).T, shares))


def tempered(pooled: Floats, discount: float) -> Floats:
    """The answers that would give each likelihood ratio raised to the power `discount`.

    With ratios A if absent and P if present, they are s = (1 − A) / (P − A) and d = P s. The model
    stays naive Bayes, so patients keep their order whichever factors are unknown.
    """
    if discount == 1:
        return pooled
    absent, present = ratios(pooled) ** discount
    telling = np.abs(present - absent) > 1e-9
    answers = pooled.copy()
    np.divide(1 - absent, present - absent, out=answers[WITHOUT], where=telling)
    np.multiply(present, answers[WITHOUT], out=answers[WITH], where=telling)
    return answers


def tempered_size(panel: Panel, discount: float) -> Floats:
    """Beta sample sizes for the tempered answers, whose log-odds have variance 1 / ((n + 1) p q).

    Each keeps the variance that it had, and gains half of its factor's for the overlap.
    """
    pooled, sizes = pool(panel.shares, panel.out_of), effective_size(panel)
    if discount == 1:
        return sizes
    gained = overlap_variance(logit(pooled[WITH]) - logit(pooled[WITHOUT]), discount)
    variances = 1 / ((sizes + 1) * pooled * (1 - pooled)) + np.append(0, gained.repeat(2) / 2)
    answers = tempered(pooled, discount)
    return (1 / (variances * answers * (1 - answers)) - 1).clip(SMALLEST_SIZE)


def risks(pooled: Floats, findings: Floats) -> Floats:
    """Naive Bayes risks: prior odds × Π likelihood ratios, with factors independent given outcome.

    `findings[patient, factor]` is 1 for present, 0 for absent and NaN for unknown.
    """
    absent, present = np.log(ratios(pooled))
    return expit(logit(pooled[PRIOR]) + (findings == 1) @ present + (findings == 0) @ absent)


def leaving_out(panel: Panel) -> dict[str, Floats]:
    """The pooled answers without each expert, unless nobody else gave the overall risk."""
    pools = {
        expert: pool(np.delete(panel.shares, row, axis=0), np.delete(panel.out_of, row, axis=0))
        for row, expert in enumerate(panel.experts)
    }
    return {expert: pooled for expert, pooled in pools.items() if np.isfinite(pooled[PRIOR])}


def answers(panel: Panel) -> pd.DataFrame:
    """A row per question: the pooled answer, its effective size, and the range of answers."""
    return pd.DataFrame(questions(panel.factors))[["factor", "among"]].assign(
        pooled=pool(panel.shares, panel.out_of),
        answered=panel.answered,
        lowest=np.nanmin(panel.shares, axis=0),
        highest=np.nanmax(panel.shares, axis=0),
        worth_in_patients=effective_size(panel),
    )


def likelihood_ratios(panel: Panel) -> pd.DataFrame:
    """A row per factor. Intervals take var ln LR = Σ var(p) / p² over its two independent Betas."""
    pooled = pool(panel.shares, panel.out_of)
    variances = pooled * (1 - pooled) / (effective_size(panel) + 1)
    others = np.array([ratios(p) for p in leaving_out(panel).values()])
    table = {
        "factor": np.array(panel.factors, object),
        "p_with_outcome": pooled[WITH],
        "p_without_outcome": pooled[WITHOUT],
    }
    for name, state, chances in (("lr_present", 1, pooled), ("lr_absent", 0, 1 - pooled)):
        ratio, relative = ratios(pooled)[state], variances / chances**2
        error_factor = np.exp(Z_95 * np.sqrt(relative[WITH] + relative[WITHOUT]))
        table |= {
            name: ratio,
            f"{name}_low": ratio / error_factor,
            f"{name}_high": ratio * error_factor,
        }
        if len(others):
            table[f"{name}_leave_one_out_low"] = others[:, state].min(axis=0)
            table[f"{name}_leave_one_out_high"] = others[:, state].max(axis=0)
    return pd.DataFrame(table)


def profiles(model: RiskModel, panel: Panel, findings: Floats) -> pd.DataFrame:
    """For `findings[profile, factor]`: the risk, its interval, and its leave-one-out range."""
    discount = model.sources[0].discount
    pooled = tempered(pool(panel.shares, panel.out_of), discount)
    absent, present = ratios(pooled)
    ratio = np.select([findings == 1, findings == 0], [present, absent], 1.0).prod(axis=1)
    typed = pd.DataFrame(dict(zip(panel.factors, map(yes_no, findings.T), strict=True)))
    table = model.estimate(typed)
    table.insert(0, "lr", ratio)
    table.insert(1, "odds", ratio * pooled[PRIOR] / (1 - pooled[PRIOR]))
    if others := [risks(tempered(p, discount), findings) for p in leaving_out(panel).values()]:
        table["leave_one_out_low"] = np.min(others, axis=0)
        table["leave_one_out_high"] = np.max(others, axis=0)
    return table


def all_profiles(model: RiskModel, panel: Panel) -> pd.DataFrame | None:
    """Every combination of present and absent, while there are few enough to list."""
    if len(panel.factors) > MOST_FACTORS_LISTED:
        return None
    findings = np.array(list(product((0, 1), repeat=len(panel.factors))))
    listed = pd.DataFrame(findings, columns=list(panel.factors))
    return pd.concat([listed, profiles(model, panel, findings)], axis=1)


def influence(panel: Panel) -> pd.DataFrame:
    """A row per expert: what the others say without them, and the factor that moves most."""
    whole = np.log(ratios(pool(panel.shares, panel.out_of)))
    rows = []
    for expert, pooled in leaving_out(panel).items():
        others = ratios(pooled)
        state, most = np.unravel_index(np.abs(np.log(others) - whole).argmax(), whole.shape)
        moved = panel.factors[most], ("absent", "present")[state]
        rows.append(
            (expert, pooled[PRIOR], *moved, np.exp(whole[state, most]), others[state, most])
        )
    names = ["left_out", "overall_risk", "factor", "state", "lr_with", "lr_without"]
    return pd.DataFrame(rows, columns=names)
