"""Yes/no decisions at a cut-off: their accuracy, their benefit and their agreement."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from bayeside.core.arrays import Flags, Floats
from bayeside.validation.censoring import Observed, Weighted
from bayeside.validation.discrimination import UNKNOWN, Estimate, roc_curve

THRESHOLDS = np.arange(1, 100) / 100


def proportion(hits: float, total: float) -> Estimate:
    """k/n, with the exact binomial interval from Beta(k, n − k + 1) and Beta(k + 1, n − k).

    Clopper and Pearson (1934), Biometrika 26:404-413.
    """
    if not total:
        return UNKNOWN
    low = betaincinv(hits, total - hits + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1.0
    return Estimate(hits / total, float(low), float(high))


def share(seen: Weighted, hits: Flags, among: Flags) -> Estimate:
    """A weighted `proportion`, of as many unweighted patients as would be equally precise.

    Korn and Graubard (1998), Survey Methodology 24:193-201.
    """
    if not (total := float(seen.weight @ among)):
        return UNKNOWN
    count = float(seen.weight @ (hits & among))
    if not (hits & among & (seen.weight > 0)).any() or not seen.weight @ (among & ~hits):
        inflation = float(seen.weight**2 @ among) / total
    else:
        inflation = seen.inflation(among * (hits - count / total))
    return proportion(count / inflation, total / inflation)


def observed_risk(outcome: Observed) -> Estimate:
    """The share with the event by the horizon: Kaplan–Meier's or Aalen–Johansen's, if censored.

    Where follow-up ends too soon, the interval allows that all who were left had the event.
    """
    seen = Weighted.of(outcome)
    found = share(seen, seen.cases, seen.weight > 0)
    if not seen.carried.any():
        return found
    return replace(found, high=share(seen, seen.cases | seen.carried, seen.weight > 0).high)


def accuracy_at(outcome: Observed, flagged: Flags) -> dict[str, Estimate]:
    """The measures of a cut-off."""
    seen = Weighted.of(outcome)
    cases, controls = seen.cases, seen.controls
    # F1 is a rising function of this share, so it inherits the share's exact interval.
    overlap = share(seen, cases & flagged, cases | flagged)
    return {
        "sensitivity": share(seen, flagged, cases),
        "specificity": share(seen, ~flagged, controls),
        "ppv": share(seen, cases, flagged),
        "npv": share(seen, controls, ~flagged),
        "accuracy": share(seen, cases == flagged, cases | controls),
        "f1": Estimate(*(2 * x / (1 + x) for x in (overlap.value, overlap.low, overlap.high))),
    }


@dataclass(frozen=True)
class Confusion:
    """True and false positives and negatives."""

    tp: int
    fp: int
    fn: int
    tn: int

    @classmethod
    def of(cls, outcome: Floats, flagged: Flags) -> "Confusion":
        tn, fn, fp, tp = np.bincount((2 * flagged + outcome).astype(int), minlength=4).tolist()
        return cls(tp, fp, fn, tn)

    def metrics(self) -> dict[str, Estimate]:
        cells = np.repeat(np.arange(4), [self.tn, self.fn, self.fp, self.tp])
        return accuracy_at((cells % 2).astype(float), cells >= 2)


def net_benefit(outcome: Observed, risk: Floats) -> pd.DataFrame:
    """The decision curve: TP/n − FP/n · t/(1 − t) at each threshold t, for patients with p ≥ t.

    Vickers and Elkin (2006), Medical Decision Making 26:565-574.
    """
    seen = Weighted.of(outcome)
    prevalence, odds = seen.mean(seen.y), THRESHOLDS / (1 - THRESHOLDS)
    false_alarms, hits = roc_curve(seen, risk, THRESHOLDS)
    return pd.DataFrame(
        {
            "threshold": THRESHOLDS,
            "model": hits * prevalence - false_alarms * (1 - prevalence) * odds,
            "treat_all": prevalence - (1 - prevalence) * odds,
        }
    )


def kappa(counts: Confusion) -> Estimate:
    """Cohen's κ = (observed − chance agreement) / (1 − chance), for independent cases.

    The variance is that of Fleiss, Cohen and Everitt (1969), Psychological Bulletin 72:323-327.
    κ is undefined if both raters always give one verdict, and has no interval at zero variance.
    """
    table = np.array([[counts.tn, counts.fn], [counts.fp, counts.tp]], dtype=float)
    total = table.sum()
    if total in (counts.tn, counts.tp):
        return UNKNOWN
    shares = table / total
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    chance = rows @ columns
    value = float((np.trace(shares) - chance) / (1 - chance))
    influence = np.eye(2) - (1 - value) * np.add.outer(columns, rows)
    spread = (shares * (influence - (shares * influence).sum()) ** 2).sum()
    if spread < 1e-12:
        return Estimate(value, math.nan, math.nan)
    found = Estimate.normal(value, spread / (total * (1 - chance) ** 2))
    return Estimate(value, max(found.low, -1.0), min(found.high, 1.0))
