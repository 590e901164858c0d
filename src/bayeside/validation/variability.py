"""How the cross-validated figures vary from fold to fold, and from sample to sample."""

import numpy as np
import pandas as pd

from bayeside.core.arrays import Integers
from bayeside.validation.calibration import brier
from bayeside.validation.censoring import Weighted
from bayeside.validation.decisions import accuracy_at
from bayeside.validation.discrimination import Estimate, auc, auc_value
from bayeside.validation.resampling import Scored, resampled

PERCENTILES = 0.025, 0.975


def by_fold(scored: Scored, folds: Integers) -> pd.DataFrame:
    """Each measure's mean and SD over those folds that can give it. `folds` is (repeat, row)."""
    rows = []
    for risks, cutoffs, own in zip(
        scored.risks, scored.cutoffs, folds[:, scored.rows], strict=True
    ):
        for members in (own == fold for fold in np.unique(own)):
            if not scored.outcome[members].at_horizon.known.any():
                continue
            seen, risk = Weighted.of(scored.outcome[members]), risks[members]
            found = {"auc": auc(seen, risk), "brier": brier(seen, risk)}
            found |= accuracy_at(seen, risk >= cutoffs[members])
            rows.append({key: estimate.value for key, estimate in found.items()})
    summary = pd.DataFrame(rows).agg(["count", "mean", "std"]).T.astype({"count": int})
    return summary.reset_index().set_axis(["measure", "folds", "mean", "sd"], axis="columns")


def bootstrap_auc(scored: Scored, resamples: int, seed: int) -> Estimate:
    """The percentile interval over patients. As with DeLong's, the model is not refitted."""
    rng, outcome, found = np.random.default_rng(seed), scored.outcome, []
    whole = np.array([auc_value(scored.weighted, risks) for risks in scored.risks])
    for draw in range(resamples):
        rows, repeat = resampled(outcome.group, rng), draw % len(whole)
        found.append(auc_value(outcome[rows], scored.risks[repeat, rows]) - whole[repeat])
    low, high = whole.mean() + pd.Series(found).quantile(PERCENTILES)
    return Estimate(float(whole.mean()), low, high).clipped()
