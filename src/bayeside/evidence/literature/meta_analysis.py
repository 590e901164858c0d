"""Published results as input to a meta-analysis, and the tables of what it found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats
from bayeside.core.errors import refuse
from bayeside.core.logistic import Z_95
from bayeside.core.messages import Message, suggestion
from bayeside.evidence.literature.options import LiteratureOptions, Prior
from bayeside.evidence.literature.reading.effects import Effects, PublishedRatio
from bayeside.evidence.literature.reading.factors import key
from bayeside.validation.meta_analysis import (
    VAGUE_VARIANCE,
    Estimates,
    MetaAnalysis,
    Normal,
    TauPrior,
    pool,
)

VAGUE = Prior(mean=0.0, variance=VAGUE_VARIANCE)
# The gamma prior with one or two studies gives bounds that no float could hold as a ratio.
LARGEST_EXPONENT = 700


@dataclass(frozen=True, eq=False)
class EffectSizes(Estimates):
    """Log odds ratios grouped by term, a term being one factor or one level of a factor."""

    results: tuple[PublishedRatio, ...]

    @classmethod
    def of(cls, results: Sequence[PublishedRatio], priors: Mapping[str, Prior]) -> "EffectSizes":
        terms = {term: n for n, term in enumerate(dict.fromkeys(r.term for r in results))}
        known, given = set(map(key, terms)), {key(name): prior for name, prior in priors.items()}
        refuse(
            Message("literature.unknown_prior", name=name, hint=suggestion(name, terms))
            for name in priors
            if key(name) not in known
        )
        ordered = sorted(results, key=lambda r: (terms[r.term], r.study or ""))
        chosen = [given.get(key(term), VAGUE) for term in terms]
        return cls(
            tuple(terms),
            np.array([terms[r.term] for r in ordered]),
            np.array([r.log_or for r in ordered]),
            np.array([r.se**2 for r in ordered]),
            Normal(np.array([p.mean for p in chosen]), np.array([p.variance for p in chosen])),
            tuple(ordered),
        )

    @cached_property
    def already_pooled(self) -> Flags:
        return np.array([self.results[start].study is None for start in self.starts])

    @cached_property
    def stated_tau(self) -> dict[int, float]:
        firsts = enumerate(self.results[start] for start in self.starts)
        return {n: r.tau for n, r in firsts if r.study is None and r.tau is not None}


Pooling = MetaAnalysis[EffectSizes]


def pool_effects(effects: Effects, options: LiteratureOptions) -> Pooling:
    """Under the priors that the study file chooses."""
    prior = TauPrior(options.heterogeneity, options.heterogeneity_scale)
    return pool(EffectSizes.of(effects.results, options.priors), prior)


SENSITIVITY_PRIORS = (*(TauPrior(scale=scale) for scale in (0.25, 0.5, 1.0)), TauPrior("gamma"))


def pooled_table(pooling: Pooling) -> pd.DataFrame:
    """A row per ratio: posterior medians with 95% intervals, and the fixed-effect answer.

    For k studies, I² = 1 − (k − 1) / Q. Higgins and Thompson (2002), Stat Med 21:1539-1558.
    """
    records = pooling.records
    mean, variance = records.fixed
    studies = np.bincount(records.term_of)
    q = records.q
    i2 = (1 - (studies - 1) / q.clip(1e-300)).clip(0)
    return pd.DataFrame(
        {
            "factor": records.terms,
            "studies": np.where(records.already_pooled, np.nan, studies),
            **_with_interval("or", _ratio(pooling.beta)),
            **_with_interval("predictive_or", _ratio(pooling.predictive)),
            **_with_interval("log_or", pooling.beta),
            **_with_interval("tau", pooling.tau),
            "q": np.where(studies > 1, q, np.nan),
            "i2": np.where(studies > 1, i2, np.nan),
            **_with_interval("fixed_or", _normal_ratios(mean, variance)),
        }
    )


def studies_table(pooling: Pooling) -> pd.DataFrame:
    """A row per published result, as it was understood, with its weight in the pooled ratio."""
    records = pooling.records
    rows = [(r.row, r.study or "already pooled", r.term, r.log_or, r.se) for r in records.results]
    table = pd.DataFrame(rows, columns=["row", "study", "factor", "log_or", "se"])
    ratios = _with_interval("or", _normal_ratios(records.value, records.variance))
    return table.assign(**ratios, weight=pooling.weights)


def dic_table(pooling: Pooling) -> pd.DataFrame:
    """Fixed against random effects, best studied first, with the running totals."""
    records, fixed, random = pooling.records, pooling.fit(fixed=True), pooling.fit()
    table = pd.DataFrame(
        {
            "factor": records.terms,
            "studies": np.bincount(records.term_of),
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
    for prior in {
        str(prior): prior for prior in (pooling.heterogeneity, *SENSITIVITY_PRIORS)
    }.values():
        table = pooled_table(pool(records, prior)).assign(prior=str(prior))
        tables.append(table.loc[~records.already_pooled, [*kept, "tau"]])
    return pd.concat(tables, ignore_index=True)


def _ratio(logarithms: Floats) -> Floats:
    return np.exp(logarithms.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT))


def _normal_ratios(mean: Floats, variance: Floats) -> Floats:
    return _ratio(mean[:, None] + np.outer(np.sqrt(variance), [-Z_95, 0, Z_95]))


def _with_interval(name: str, quantiles: Floats) -> dict[str, Floats]:
    return {name: quantiles[:, 1], f"{name}_low": quantiles[:, 0], f"{name}_high": quantiles[:, 2]}
