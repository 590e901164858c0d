"""Whether the cross-validated risks serve each kind of patient."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np
import pandas as pd

from bayeside.core.logistic import Z_95
from bayeside.validation.calibration import calibration_intercept
from bayeside.validation.comparison import mean_auc, mean_brier
from bayeside.validation.decisions import observed_risk
from bayeside.validation.discrimination import UNKNOWN, Estimate
from bayeside.validation.resampling import Scored

# The mean risk of a smaller group would be too near to being one patient's.
FEWEST_PATIENTS = 10
FEWEST_FOR_AUC = 5
NOTABLE_LOG_ODDS = 0.3
COLUMNS = (
    *("variable", "group", "n", "events", "mean_risk", "brier", "auc", "auc_low", "auc_high"),
    *("calibration_intercept", "calibration_intercept_low", "calibration_intercept_high"),
    "observed",
)


def by_subgroup(scored: Scored, groupings: Mapping[str, pd.Categorical]) -> pd.DataFrame:
    """A row per group of at least ten, where there are two. Groupings cover the scored frame."""
    rows = []
    for variable, groups in groupings.items():
        codes = groups.codes[scored.rows]
        sizes = np.bincount(codes + 1, minlength=len(groups.categories) + 1)[1:]
        if len(large := np.flatnonzero(sizes >= FEWEST_PATIENTS)) < 2:
            continue
        for number, group in zip(large, groups.categories[large], strict=True):
            rows.append((variable, group, *_figures(scored.among(codes == number))))
    return pd.DataFrame(rows, columns=COLUMNS)


def ill_served(groups: pd.DataFrame, overall: Estimate) -> pd.DataFrame:
    """The groups whose risks are notably off, and surely more so than everyone's.

    `overall` is everyone's calibration intercept. Bonferroni's rule allows for the many groups.
    """
    shift = groups["calibration_intercept"]
    error = (groups["calibration_intercept_high"] - shift) / Z_95
    reach = NormalDist().inv_cdf(1 - 0.025 / max(len(groups), 1)) * error
    beyond = np.fmin(shift.abs(), (shift - overall.value).abs())
    return groups[beyond > np.maximum(reach, NOTABLE_LOG_ODDS)]


def _figures(scored: Scored) -> tuple[float, ...]:
    """Little can be said of a group whose follow-up ends before the horizon."""
    seen, risks, counts = scored.weighted, scored.risks, scored.outcome.counts
    auc, shift, brier, observed = UNKNOWN, UNKNOWN, np.nan, np.nan
    if not seen.carried.any():
        auc = mean_auc(seen, risks) if min(counts) >= FEWEST_FOR_AUC else UNKNOWN
        shift = Estimate.mean_of([calibration_intercept(seen, risk) for risk in risks])
        brier, observed = mean_brier(seen, risks), observed_risk(seen).value
    # Rounded, lest subtracting the groups from everyone give a left-over patient's risk.
    means = (float(f"{mean:.2g}") for mean in (scored.mean_risk, brier))
    figures = np.round([(e.value, e.low, e.high) for e in (auc, shift)], 2).ravel()
    return len(scored.outcome), counts[0], *means, *figures, observed
