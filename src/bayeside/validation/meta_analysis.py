"""Bayesian random-effects meta-analyses by quadrature, several at once.

The estimate from a study or a site is N(β, se² + τ²). Given τ, the pooled β is normal in closed
form, so only ln τ is integrated, on a grid. A new setting's own value is N(β, τ²).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from bayeside.core.arrays import Flags, Floats, Integers

VAGUE_VARIANCE = 1e6
QUANTILES = np.array([0.025, 0.5, 0.975])
# Each pass narrows the grid on ln τ to where the density is within e^-DEPTH of its peak.
WIDEST = (-24.0, 20.0)
PASSES = (45, 45, 257)
DEPTH = 14.0
# The mixtures are smooth in ln τ, and need only every fourth node.
STRIDE = 4
HALVINGS = 26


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
class Estimates:
    """Independent estimates, in order of the term that each is of."""

    terms: tuple[str, ...]
    term_of: Integers
    value: Floats
    variance: Floats
    prior: Normal

    @staticmethod
    def vague(
        terms: Sequence[str], term_of: Integers, value: Floats, variance: Floats
    ) -> "Estimates":
        prior = Normal(np.zeros(len(terms)), np.full(len(terms), VAGUE_VARIANCE))
        return Estimates(tuple(terms), term_of, value, variance, prior)

    @cached_property
    def starts(self) -> Integers:
        return np.searchsorted(self.term_of, np.arange(len(self.terms)))

    @cached_property
    def already_pooled(self) -> Flags:
        return np.zeros(len(self.terms), bool)

    @cached_property
    def stated_tau(self) -> dict[int, float]:
        """By term, where one that is already pooled came with its τ."""
        return {}

    @cached_property
    def q(self) -> Floats:
        """Cochran's Q, which is chi-square on k − 1 degrees of freedom if k estimates agree."""
        weight = 1 / self.variance
        centre = self.total(weight * self.value) / self.total(weight)
        return self.total(weight * (self.value - centre[self.term_of]) ** 2)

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
        weight, seen = 1 / (self.variance[:, None] + between[self.term_of]), self.value[:, None]
        centre, precision = self.prior.mean[:, None], 1 / self.prior.variance[:, None]
        variance = 1 / (self.total(weight) + precision)
        mean = variance * (self.total(weight * seen) + precision * centre)
        fit = self.total(np.log(weight) - weight * (seen - mean[self.term_of]) ** 2)
        log_likelihood = (fit + np.log(variance) - precision * (mean - centre) ** 2) / 2
        return Normal(mean, variance), log_likelihood


E = TypeVar("E", bound=Estimates)


@dataclass(frozen=True, eq=False)
class MetaAnalysis(Generic[E]):
    """The posteriors of all terms. Arrays are (term, node); quantiles are (term, quantile)."""

    records: E
    heterogeneity: TauPrior
    grid: Floats
    mass: Floats
    given_tau: Normal

    @cached_property
    def beta(self) -> Floats:
        return _mixture_quantiles(self.mass, self.given_tau)

    @cached_property
    def weights(self) -> Floats:
        """Each estimate's share in its term's posterior mean: E[V / (se² + τ²)], V = var(β | τ).

        An informative prior on β has the rest.
        """
        terms, mass = self.records.term_of, self.mass / self.mass.sum(axis=1, keepdims=True)
        total = self.records.variance[:, None] + self.grid[terms] ** 2
        return np.asarray(((mass * self.given_tau.variance)[terms] / total).sum(axis=1))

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
        residual = shrink * (records.value[:, None] - pooled.mean[records.term_of])
        spread = within * (1 - shrink) + shrink**2 * pooled.variance[records.term_of]
        mean = records.total((mass * (residual**2 + spread)).sum(axis=1) / records.variance)
        at_mean = records.total((mass * residual).sum(axis=1) ** 2 / records.variance)
        constant = records.total(np.log(2 * np.pi * records.variance))
        return Dic(constant + 2 * mean - at_mean, mean - at_mean)


def pool(records: E, heterogeneity: TauPrior) -> MetaAnalysis[E]:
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
    for term, stated in records.stated_tau.items():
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
