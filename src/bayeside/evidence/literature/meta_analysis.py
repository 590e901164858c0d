"""Bayesian random-effects meta-analyses by quadrature, all of a table's at once.

A study's log odds ratio is N(β, se² + τ²). Given τ, the pooled β is normal in closed form, so
only ln τ is integrated, on a grid. A new setting's effect is N(β, τ²).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.errors import refuse
from bayeside.core.logistic import Z_95
from bayeside.core.messages import Message, suggestion
from bayeside.evidence.literature.options import LiteratureOptions, Prior
from bayeside.evidence.literature.reading.effects import Effects, PublishedRatio
from bayeside.evidence.literature.reading.factors import key

VAGUE = Prior(mean=0.0, variance=1e6)
QUANTILES = np.array([0.025, 0.5, 0.975])
# Each pass narrows the grid on ln τ to where the density is within e^-DEPTH of its peak.
WIDEST = (-24.0, 20.0)
PASSES = (45, 45, 257)
DEPTH = 14.0
# The mixtures are smooth in ln τ, and need only every fourth node.
STRIDE = 4
HALVINGS = 26
# The gamma prior with one or two studies gives bounds that no float could hold as a ratio.
LARGEST_EXPONENT = 700


@dataclass(frozen=True)
class TauPrior:
    """The prior on τ: half-normal with this scale, or Gamma(0.01, 0.01) on 1/τ²."""

    kind: str = "half-normal"
    scale: float = 0.5

    def __str__(self) -> str:
        return "gamma(0.01, 0.01)" if self.kind == "gamma" else f"half-normal({self.scale:g})"

    def log_density(self, log_tau: Floats, already_pooled: Flags) -> Floats:
        """On ln τ. With no studies to inform it, the gamma prior would say nothing of τ."""
        squared = np.exp(2 * log_tau)
        half_normal = log_tau - squared / (2 * self.scale**2)
        if self.kind != "gamma":
            return half_normal
        return np.where(already_pooled[:, None], half_normal, -0.02 * log_tau - 0.01 / squared)


class Normal(NamedTuple):
    mean: Floats
    variance: Floats


class Dic(NamedTuple):
    """DIC = mean deviance + pD, where pD is its excess over the deviance at the posterior mean.

    Spiegelhalter, Best, Carlin and van der Linde (2002), JRSS B 64:583-639.
    """

    dic: Floats
    parameters: Floats


@dataclass(frozen=True, eq=False)
class EffectSizes:
    """Results grouped by term, a term being one factor or one level of a factor."""

    terms: tuple[str, ...]
    results: tuple[PublishedRatio, ...]
    term_of: Integers
    log_or: Floats
    variance: Floats
    prior: Normal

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
            tuple(ordered),
            np.array([terms[r.term] for r in ordered]),
            np.array([r.log_or for r in ordered]),
            np.array([r.se**2 for r in ordered]),
            Normal(np.array([p.mean for p in chosen]), np.array([p.variance for p in chosen])),
        )

    @cached_property
    def starts(self) -> Integers:
        return np.searchsorted(self.term_of, np.arange(len(self.terms)))

    @cached_property
    def already_pooled(self) -> Flags:
        return np.array([self.results[start].study is None for start in self.starts])

    @cached_property
    def fixed(self) -> Normal:
        """The posterior of β where τ is zero."""
        found = self.given(np.zeros((len(self.terms), 1)))[0]
        return Normal(found.mean[:, 0], found.variance[:, 0])

    def total(self, values: Floats) -> Floats:
        """Sums over each term's results."""
        return np.add.reduceat(values, self.starts, axis=0)

    def given(self, tau: Floats) -> tuple[Normal, Floats]:
        """At each `tau[term, node]`: the posterior of β, and the log marginal likelihood.

        With w = 1 / (se² + τ²) and prior N(m, v), β has precision Σw + 1/v and mean ∝ Σwy + m/v.
        """
        # The interval of a ratio that is already pooled has allowed for τ.
        between = np.where(self.already_pooled[:, None], 0.0, tau**2)
        weight, seen = 1 / (self.variance[:, None] + between[self.term_of]), self.log_or[:, None]
        centre, precision = self.prior.mean[:, None], 1 / self.prior.variance[:, None]
        variance = 1 / (self.total(weight) + precision)
        mean = variance * (self.total(weight * seen) + precision * centre)
        fit = self.total(np.log(weight) - weight * (seen - mean[self.term_of]) ** 2)
        log_likelihood = (fit + np.log(variance) - precision * (mean - centre) ** 2) / 2
        return Normal(mean, variance), log_likelihood


@dataclass(frozen=True, eq=False)
class MetaAnalysis:
    """The posteriors of all terms. Arrays are (term, node); quantiles are (term, quantile)."""

    records: EffectSizes
    heterogeneity: TauPrior
    grid: Floats
    mass: Floats
    given_tau: Normal

    @cached_property
    def beta(self) -> Floats:
        return _mixture_quantiles(self.mass, self.given_tau)

    @cached_property
    def predictive(self) -> Floats:
        mean, variance = self.given_tau
        return _mixture_quantiles(self.mass, Normal(mean, variance + self.grid**2))

    @cached_property
    def tau(self) -> Floats:
        # The distribution function is nearly straight on the probit scale.
        below = ndtri((self.mass.cumsum(axis=1) - self.mass / 2).clip(1e-300, 1 - 1e-16))
        pairs = zip(below, self.grid, strict=True)
        return np.array([np.interp(ndtri(QUANTILES), *pair) for pair in pairs])

    def draws(self, count: int, seed: int = 0) -> pd.DataFrame:
        """Independent posterior draws of each term's `log_or`, `tau` and `predictive` log ratio."""
        generator, terms = np.random.default_rng(seed), self.records.terms
        nodes = np.array([generator.choice(len(mass), count, p=mass) for mass in self.mass])
        tau, mean, variance = (
            np.take_along_axis(a, nodes, 1) for a in (self.grid, *self.given_tau)
        )
        beta = generator.normal(mean, np.sqrt(variance))
        drawn = {"log_or": beta, "tau": tau, "predictive": generator.normal(beta, tau)}
        named = {"factor": np.repeat(terms, count), "draw": np.tile(np.arange(count), len(terms))}
        return pd.DataFrame(named | {name: values.ravel() for name, values in drawn.items()})

    def fit(self, *, fixed: bool = False) -> Dic:
        """Each term's DIC, with each study's own effect as the parameter in focus."""
        records = self.records
        tau = np.zeros_like(self.grid) if fixed else self.grid
        pooled, mass = records.given(tau)[0], self.mass[records.term_of]
        within = records.variance[:, None]
        shrink = within / (within + tau[records.term_of] ** 2)
        residual = shrink * (records.log_or[:, None] - pooled.mean[records.term_of])
        spread = within * (1 - shrink) + shrink**2 * pooled.variance[records.term_of]
        mean = records.total((mass * (residual**2 + spread)).sum(axis=1) / records.variance)
        at_mean = records.total((mass * residual).sum(axis=1) ** 2 / records.variance)
        constant = records.total(np.log(2 * np.pi * records.variance))
        return Dic(constant + 2 * mean - at_mean, mean - at_mean)


def pool_effects(effects: Effects, options: LiteratureOptions) -> MetaAnalysis:
    """Under the priors that the study file chooses."""
    prior = TauPrior(options.heterogeneity, options.heterogeneity_scale)
    return pool(EffectSizes.of(effects.results, options.priors), prior)


def pool(records: EffectSizes, heterogeneity: TauPrior) -> MetaAnalysis:
    """The normal-normal model of Röver (2020), J Stat Softw 93(6). Studies are independent."""
    terms = np.arange(len(records.terms))
    low, high = (np.full(len(terms), end) for end in WIDEST)
    for nodes in PASSES:
        log_tau = np.linspace(low, high, nodes, axis=1)
        given_tau, density = records.given(np.exp(log_tau))
        density += heterogeneity.log_density(log_tau, records.already_pooled)
        density -= density.max(axis=1, keepdims=True)
        high_enough = density > -DEPTH
        low = log_tau[terms, (high_enough.argmax(axis=1) - 1).clip(0)]
        high = log_tau[terms, (nodes - high_enough[:, ::-1].argmax(axis=1)).clip(max=nodes - 1)]
    grid, mass = np.exp(log_tau), np.exp(density)
    for term in np.flatnonzero(records.already_pooled):
        if (stated := records.results[records.starts[term]].tau) is not None:
            grid[term] = stated
    return MetaAnalysis(
        records, heterogeneity, grid, mass / mass.sum(axis=1, keepdims=True), given_tau
    )


def _mixture_quantiles(mass: Floats, parts: Normal) -> Floats:
    """By bisection, on a scale that is linear near the centre and logarithmic in the tails."""
    mass, mean, variance = (values[:, None, ::STRIDE] for values in (mass, *parts))
    mass, spread = mass / mass.sum(axis=2, keepdims=True), np.sqrt(variance)
    centre, unit = (mass * mean).sum(axis=2, keepdims=True), spread.min(axis=2, keepdims=True)
    offset, steepness = (centre - mean) / spread, unit / spread
    own = np.arcsinh((ndtri(QUANTILES)[:, None] - offset) / steepness)
    low, high = own.min(axis=2, keepdims=True), own.max(axis=2, keepdims=True)
    middle, step = (low + high) / 2, (high - low) / 4
    for _ in range(HALVINGS):
        below = (mass * ndtr(offset + steepness * np.sinh(middle))).sum(axis=2, keepdims=True)
        middle, step = middle + np.sign(QUANTILES[:, None] - below) * step, step / 2
    return (centre + unit * np.sinh(middle))[:, :, 0]


SENSITIVITY_PRIORS = (*(TauPrior(scale=scale) for scale in (0.25, 0.5, 1.0)), TauPrior("gamma"))


def pooled_table(pooling: MetaAnalysis) -> pd.DataFrame:
    """A row per ratio: posterior medians with 95% intervals, and the fixed-effect answer.

    For k studies, I² = 1 − (k − 1) / Q. Higgins and Thompson (2002), Stat Med 21:1539-1558.
    """
    records = pooling.records
    mean, variance = records.fixed
    studies = np.bincount(records.term_of)
    weight = 1 / records.variance
    centre = records.total(weight * records.log_or) / records.total(weight)
    q = records.total(weight * (records.log_or - centre[records.term_of]) ** 2)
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


def studies_table(records: EffectSizes) -> pd.DataFrame:
    """A row per published result, as it was understood."""
    rows = [(r.row, r.study or "already pooled", r.term, r.log_or, r.se) for r in records.results]
    table = pd.DataFrame(rows, columns=["row", "study", "factor", "log_or", "se"])
    return table.assign(**_with_interval("or", _normal_ratios(records.log_or, records.variance)))


def dic_table(pooling: MetaAnalysis) -> pd.DataFrame:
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


def sensitivity_table(pooling: MetaAnalysis) -> pd.DataFrame:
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
