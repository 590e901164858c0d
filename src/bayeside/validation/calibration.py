"""Whether the risks are the right size."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri

from bayeside.core.arrays import Floats, Integers
from bayeside.core.logistic import expit, fit_logistic, logit
from bayeside.model.outcome import Outcome
from bayeside.validation.censoring import Observed, Weighted
from bayeside.validation.decisions import observed_risk
from bayeside.validation.discrimination import UNKNOWN, Estimate

FEWEST_PER_BAND = 20
MOST_BANDS = 10


def brier(outcome: Observed, risk: Floats) -> Estimate:
    """Σ(p − y)² / n, with a normal interval over independent patients.

    Brier (1950), Monthly Weather Review 78:1-3.
    """
    seen = Weighted.of(outcome)
    return weighted_mean(seen, (risk - seen.y) ** 2).clipped()


def log_loss(outcome: Observed, risk: Floats) -> Estimate:
    """−Σ[y ln p + (1 − y) ln(1 − p)] / n, with a normal interval over independent patients."""
    seen = Weighted.of(outcome)
    return weighted_mean(seen, np.logaddexp(0, logit(risk) * (1 - 2 * seen.y)))


def calibration_intercept(outcome: Observed, risk: Floats) -> Estimate:
    """a in logit P(y = 1) = a + logit p, with a Wald interval. Above 0, the risks are too low.

    Cox (1958), Biometrika 45:562-565.
    """
    return _last_coefficient(np.ones((len(risk), 1)), Weighted.of(outcome), offset=logit(risk))


def calibration_slope(outcome: Observed, risk: Floats) -> Estimate:
    """b in logit P(y = 1) = a + b logit p (Cox 1958). Below 1, the risks are too extreme."""
    log_odds, seen = logit(risk), Weighted.of(outcome)
    cases, controls = log_odds[seen.cases], log_odds[seen.controls]
    # Unless each kind of patient somewhere outranks the other, the slope has no finite estimate.
    pairs = (cases, controls), (controls, cases)
    if any(one.max(initial=-np.inf) < other.min(initial=np.inf) + 1e-9 for one, other in pairs):
        return UNKNOWN
    design = np.column_stack([np.ones(len(risk)), log_odds - log_odds.mean()])
    return _last_coefficient(design, seen, offset=np.zeros(len(risk)))


def calibration_bands(outcome: Outcome, risk: Floats) -> pd.DataFrame:
    """Predicted against observed risk, in up to ten bands of about equal size."""
    count = int(np.clip(sum(outcome.counts) // FEWEST_PER_BAND, 1, MOST_BANDS))
    band = risk_bands(risk, count)
    rows = []
    for members in (band == number for number in np.unique(band)):
        n, events = int(members.sum()), outcome[members].counts[0]
        seen = observed_risk(outcome[members])
        predicted = np.average(risk[members], weights=outcome.weight[members])
        rows.append((n, events, predicted, seen.value, seen.low, seen.high))
    return pd.DataFrame(rows, columns=["n", "events", "predicted", "observed", "low", "high"])


def risk_bands(risk: Floats, count: int) -> Integers:
    """Each patient's band of rising risk, among at most `count` of about equal size."""
    ordered, edges, below = np.sort(risk), [], 0
    # Tied risks stay together, which could leave a band so small as to show a patient's own.
    for edge in np.quantile(risk, np.arange(1, count) / count):
        reached = int(np.searchsorted(ordered, edge, "right"))
        if min(reached - below, len(risk) - reached) >= FEWEST_PER_BAND / 2:
            edges.append(edge)
            below = reached
    return np.searchsorted(edges, risk, "left")


def weighted_mean(seen: Weighted, values: Floats) -> Estimate:
    """With a normal interval over independent patients."""
    mean, count = seen.mean(values), np.count_nonzero(seen.weight)
    spread = seen.variance((values - mean) / seen.weight.sum())
    return Estimate.normal(mean, spread * count / (count - 1) if count > 1 else np.nan)


def _last_coefficient(design: Floats, seen: Weighted, offset: Floats) -> Estimate:
    """The last coefficient of an unpenalised logistic regression, if it is finite."""
    if not (seen.cases.any() and seen.controls.any()):
        return UNKNOWN
    try:
        fit = fit_logistic(design, seen.y, weight=seen.weight, offset=offset)
    except ArithmeticError:
        return UNKNOWN
    scores = (seen.y - expit(design @ fit.coefficients + offset)) * (design @ fit.covariance[-1])
    return Estimate.normal(fit.coefficients[-1], fit.covariance[-1, -1] * seen.inflation(scores))


@dataclass(frozen=True)
class ChiSquare:
    statistic: float
    df: int

    @property
    def p(self) -> float:
        return float(chdtrc(self.df, self.statistic))


@dataclass(frozen=True)
class Johnson:
    """Over posterior draws: the median statistic, and the share beyond the 5% critical value."""

    median: float
    df: int
    share_rejecting: float
    draws: int


def score_bands(scores: Floats, most: int) -> Integers:
    """Each patient's band, numbered from 0 with none empty. Equal scores share a band."""
    scores = scores.round(6)
    if len(edges := np.unique(scores)) > most:
        edges = np.quantile(scores, np.arange(1, most) / most, method="inverted_cdf")
    return np.unique(np.searchsorted(edges, scores, "left"), return_inverse=True)[1]


def grouped_chi_square(outcome: Floats, risk: Floats, bands: Integers) -> ChiSquare:
    """Σ (O − Σp)² / Σp(1 − p). The risks were not fitted here, so no degree of freedom is lost."""
    excess, variance = np.bincount(bands, outcome - risk), np.bincount(bands, risk * (1 - risk))
    return ChiSquare(float((excess**2 / variance.clip(1e-12)).sum()), len(excess))


def johnson_chi_square(
    outcome: Floats, drawn_risks: Iterable[Floats], generator: np.random.Generator
) -> Johnson:
    """Johnson (2004), Annals of Statistics 32:2361-2384, given each draw's risks in turn.

    Under the model, an outcome's place in its own distribution is uniform. An average of the
    statistics is not chi-square, so each draw is tested by itself.
    """
    n = len(outcome)
    bins, statistics = max(2, round(n**0.4)), []
    for risk in drawn_risks:
        within = generator.random(n)
        places = np.where(outcome == 1, 1 - risk * within, (1 - risk) * within)
        counts = np.bincount((places * bins).astype(int).clip(max=bins - 1), minlength=bins)
        statistics.append(((counts - n / bins) ** 2).sum() * bins / n)
    rejecting = float(np.mean(np.array(statistics) > chdtri(bins - 1, 0.05)))
    return Johnson(float(np.median(statistics)), bins - 1, rejecting, len(statistics))
