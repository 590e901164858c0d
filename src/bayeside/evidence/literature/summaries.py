"""The meta-analyses as tables."""

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.logistic import Z_95
from bayeside.evidence.literature.pooling import EffectSizes, Heterogeneity, Pooling, pool

RIVAL_PRIORS = (*(Heterogeneity(scale=scale) for scale in (0.25, 0.5, 1.0)), Heterogeneity("gamma"))
# The gamma prior with one or two studies gives bounds that no float could hold as a ratio.
LARGEST_EXPONENT = 700


def pooled_table(pooling: Pooling) -> pd.DataFrame:
    """A row per ratio: posterior medians with 95% intervals, and the fixed-effect answer."""
    records = pooling.records
    mean, variance = records.fixed
    studies = np.bincount(records.owner)
    weight = 1 / records.variance
    centre = records.total(weight * records.log_or) / records.total(weight)
    q = records.total(weight * (records.log_or - centre[records.owner]) ** 2)
    i2 = (1 - (studies - 1) / q.clip(1e-300)).clip(0)
    return pd.DataFrame(
        {
            "factor": records.terms,
            "studies": np.where(records.already_pooled, np.nan, studies),
            **_spread("or", _ratio(pooling.beta)),
            **_spread("predictive_or", _ratio(pooling.predictive)),
            **_spread("log_or", pooling.beta),
            **_spread("tau", pooling.tau),
            "q": np.where(studies > 1, q, np.nan),
            "i2": np.where(studies > 1, i2, np.nan),
            **_spread("fixed_or", _normal_ratios(mean, variance)),
        }
    )


def studies_table(records: EffectSizes) -> pd.DataFrame:
    """A row per published result, as it was understood."""
    rows = [(r.row, r.study or "already pooled", r.term, r.log_or, r.se) for r in records.results]
    table = pd.DataFrame(rows, columns=["row", "study", "factor", "log_or", "se"])
    return table.assign(**_spread("or", _normal_ratios(records.log_or, records.variance)))


def dic_table(pooling: Pooling) -> pd.DataFrame:
    """Fixed against random effects, best studied first, with the running totals."""
    records, fixed, random = pooling.records, pooling.fit(fixed=True), pooling.fit()
    table = pd.DataFrame(
        {
            "factor": records.terms,
            "studies": np.bincount(records.owner),
            "dic_fixed": fixed.dic,
            "dic_random": random.dic,
            "parameters_fixed": fixed.parameters,
            "parameters_random": random.parameters,
        }
    )[~records.already_pooled].sort_values(["studies", "factor"], ascending=[False, True])
    return table.join(table[["dic_fixed", "dic_random"]].cumsum().add_prefix("cumulative_"))


def sensitivity_table(pooling: Pooling) -> pd.DataFrame:
    """The pooled ratios again under other priors on the heterogeneity."""
    records, tables = pooling.records, []
    kept = ["factor", "prior", "or", "or_low", "or_high", "predictive_or_low", "predictive_or_high"]
    for prior in {str(prior): prior for prior in (pooling.heterogeneity, *RIVAL_PRIORS)}.values():
        table = pooled_table(pool(records, prior)).assign(prior=str(prior))
        tables.append(table.loc[~records.already_pooled, [*kept, "tau"]])
    return pd.concat(tables, ignore_index=True)


def _ratio(logarithms: Floats) -> Floats:
    return np.exp(logarithms.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT))


def _normal_ratios(mean: Floats, variance: Floats) -> Floats:
    return _ratio(mean[:, None] + np.outer(np.sqrt(variance), [-Z_95, 0, Z_95]))


def _spread(name: str, quantiles: Floats) -> dict[str, Floats]:
    return {name: quantiles[:, 1], f"{name}_low": quantiles[:, 0], f"{name}_high": quantiles[:, 2]}
