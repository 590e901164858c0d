"""How risks fare at each site, pooled by random-effects meta-analysis.

The predictive interval says what to expect at a site that was not seen.
Debray and others (2017), BMJ 356:i6460.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.core.logistic import Z_95, expit, logit
from bayeside.validation.calibration import calibration_intercept, calibration_slope
from bayeside.validation.decisions import observed_risk
from bayeside.validation.discrimination import UNKNOWN, Estimate, auc
from bayeside.validation.meta_analysis import Estimates, TauPrior, pool
from bayeside.validation.resampling import Scored
from bayeside.validation.subgroups import FEWEST_FOR_AUC, FEWEST_PATIENTS

MEASURES = ("auc", "calibration_intercept", "calibration_slope")
# With more sites than this, several are left out at once, so that time stays linear.
MOST_FOLDS = 20


@dataclass(frozen=True, eq=False)
class BySite:
    # A row per site of at least ten patients, with its weight in each pooled measure.
    sites: pd.DataFrame
    # A row per measure that at least two sites could give, indexed by its name.
    pooled: pd.DataFrame

    def summary(self) -> dict[str, Any]:
        """The entry for `results.json`."""
        sites, pooled = (t.astype(object).where(t.notna(), None) for t in (self.sites, self.pooled))
        return {"sites": sites.to_dict("records"), "pooled": pooled.to_dict("index")}


def rows_by_site(codes: Integers) -> Iterator[tuple[int, Integers]]:
    """Each site's number and rows. A code of -1 is no site."""
    order = np.argsort(codes, kind="stable")
    numbers, starts = np.unique(codes[order], return_index=True)
    pairs = zip(numbers.tolist(), np.split(order, starts[1:]), strict=True)
    return ((number, rows) for number, rows in pairs if number >= 0)


def site_folds(codes: Integers, group: Integers) -> Integers:
    """A fold for each site, or sites dealt into folds by size. A patient stays in one fold."""
    numbers = np.unique(codes, return_inverse=True)[1]
    ranks = np.argsort(np.argsort(-np.bincount(numbers), kind="stable"))
    _, first, patient = np.unique(group, return_index=True, return_inverse=True)
    return (ranks % MOST_FOLDS)[numbers][first][patient]


def by_site(scored: Scored, sites: pd.Categorical) -> BySite | None:
    """None with fewer than two sites. `sites` covers the frame that was scored."""
    rows: list[dict[str, Any]] = []
    estimates = {name: dict[int, tuple[float, float]]() for name in MEASURES}
    for number, members in rows_by_site(sites.codes[scored.rows]):
        if len(members) < FEWEST_PATIENTS:
            continue
        own = scored.among(members)  # type: ignore[arg-type]
        seen, risk, counts = own.weighted, own.risks.mean(axis=0), own.outcome.counts
        found, reached = dict.fromkeys(MEASURES, UNKNOWN), not seen.carried.any()
        if reached:
            found["calibration_intercept"] = calibration_intercept(seen, risk)
        if reached and min(counts) >= FEWEST_FOR_AUC:
            found |= {"auc": auc(seen, risk), "calibration_slope": calibration_slope(seen, risk)}
        row = {"site": sites.categories[number], "n": len(members), "events": counts[0]}
        row["observed"] = round(observed_risk(seen).value, 3) if reached else np.nan
        # Rounded, lest subtracting the sites from everyone give a left-over patient's risk.
        row["mean_risk"] = float(f"{own.mean_risk:.2g}")
        for name, each in found.items():
            ends = np.round([each.value, each.low, each.high], 3).tolist()
            row |= dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))
            if np.isfinite(ends).all():
                scaled = _logit_auc(each, *counts) if name == "auc" else _plain(each)
                estimates[name][len(rows)] = scaled
        rows.append(row)
    if len(rows) < 2:
        return None
    pooled, weights = _pooled(estimates)
    return BySite(pd.DataFrame(rows).join(weights.add_suffix("_weight")), pooled)


def _plain(found: Estimate) -> tuple[float, float]:
    return found.value, (max(found.high - found.value, found.value - found.low) / Z_95) ** 2


def _logit_auc(found: Estimate, events: int, others: int) -> tuple[float, float]:
    """With Newcombe's variance, as a small site's own is lowest just where it was lucky.

    Newcombe (2006), Statistics in Medicine 25:559-573.
    """
    c = float(np.clip(found.value, 0.5 / (events * others), 1 - 0.5 / (events * others)))
    spread = 1 + ((events + others) / 2 - 1) * ((1 - c) / (2 - c) + c / (1 + c))
    return float(logit(c)), spread / (events * others * c * (1 - c))


def _pooled(
    estimates: dict[str, dict[int, tuple[float, float]]],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each measure pooled over the sites, and each site's share in it."""
    kept = {name: each for name, each in estimates.items() if len(each) > 1}
    columns = ["sites", "value", "low", "high", "predictive_low", "predictive_high", "tau"]
    table = pd.DataFrame(columns=columns, index=list(kept), dtype=float)
    if not kept:
        return table, pd.DataFrame(columns=MEASURES, dtype=float)
    sizes = [len(each) for each in kept.values()]
    values, variances = np.concatenate([list(each.values()) for each in kept.values()]).T
    terms = np.repeat(np.arange(len(kept)), sizes)
    found = pool(Estimates.vague(list(kept), terms, values, variances), TauPrior())
    figures: Floats = np.column_stack([found.beta[:, [1, 0, 2]], found.predictive[:, [0, 2]]])
    figures = np.where((table.index == "auc")[:, None], expit(figures), figures)
    table[columns] = np.column_stack([sizes, figures, found.tau[:, 1]]).round(3)
    shares = zip(kept.items(), np.split(found.weights, np.cumsum(sizes)[:-1]), strict=True)
    weights = pd.DataFrame({name: pd.Series(own, list(each)) for (name, each), own in shares})
    return table.astype({"sites": int}), weights.reindex(columns=MEASURES).round(3)
