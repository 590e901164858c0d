"""Partly pooled baselines: logit p = x'w + u[site], with u ~ N(0, τ²).

The sites' block of the information matrix is diagonal, so they are integrated out one by one, in
time that is linear in their number. Gelman and Hill (2007), Data Analysis Using Regression and
Multilevel/Hierarchical Models, chapters 12 and 14.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.logistic import MOST_STEPS, covariance_root, expit, logistic_derivatives, logit
from bayeside.fitting.additive import additive_node, bases_of, expected_design
from bayeside.fitting.bases import Basis
from bayeside.fitting.gaps import jensen_offsets
from bayeside.fitting.posterior import INTERCEPT_VARIANCE, START
from bayeside.fitting.proportional_odds import Intervals
from bayeside.fitting.sample import Sample
from bayeside.model.history import SiteSums
from bayeside.model.outcome import Outcome
from bayeside.model.sites import SITE, Baselines
from bayeside.network import AdditiveNode, Gaussian
from bayeside.network.tables import Tables

# τ² has a scaled inverse chi-square prior, of this scale and these degrees of freedom.
USUAL_VARIANCE, PRIOR_DF = 0.5**2, 2.0
# To first order, Student's 97.5% point squared is the normal's times 1 + this / df.
STUDENT = 2.42
# The average findings of fewer patients are not kept. Everyone's stand in for them.
FEWEST_AVERAGED = 10
TOLERANCE, LONGEST_STEP = 0.01, 2.0


class SiteCodes(NamedTuple):
    """Each row's place among `names`. Rows that name no site share the name ""."""

    codes: Integers
    names: tuple[str, ...]

    @classmethod
    def of(cls, sites: pd.Series) -> "SiteCodes":
        codes, names = pd.factorize(sites.astype(object).fillna(""), sort=True)
        return cls(codes, tuple(names))

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "SiteCodes":
        return cls.of(frame.reindex(columns=[SITE])[SITE])

    def total(self, weights: Floats, values: Floats | None = None) -> Floats:
        """Σ weight × value within each site. `values` may be (row, column)."""
        if values is None:
            return np.bincount(self.codes, weights, len(self.names)).astype(float)
        shape = len(self.names), len(weights)
        return np.asarray(csr_array((weights, (self.codes, np.arange(shape[1]))), shape) @ values)

    def centres(self, weights: Floats, values: Floats) -> Floats:
        """Each site's weighted mean of (row, column), where it has patients enough."""
        means = self.total(weights, values) / self.total(weights)[:, None]
        means[np.bincount(self.codes) < FEWEST_AVERAGED] = weights @ values / weights.sum()
        return means

    def sums(self, y: Floats, information: Floats, natural: Floats) -> SiteSums:
        counts = (tuple(self.total(each).astype(int).tolist()) for each in (np.ones(len(y)), y))
        return SiteSums(self.names, next(counts), next(counts), information, natural)


@dataclass(frozen=True, eq=False)
class RandomIntercepts:
    """The sites' baselines under a Gaussian likelihood, given their variance τ²."""

    sums: SiteSums
    variance: float = USUAL_VARIANCE
    # The degrees of freedom behind that variance.
    df: float = PRIOR_DF

    @cached_property
    def variances(self) -> Floats:
        """Of each baseline, given the weights."""
        return 1 / (self.sums.information[:, 0] + 1 / self.variance)

    @cached_property
    def loadings(self) -> Floats:
        """How far each baseline falls as each weight rises."""
        return self.variances[:, None] * self.sums.information

    def means(self, weights: Floats) -> Floats:
        return self.variances * self.sums.natural_parameter - self.loadings @ weights

    def integrated_out(self, information: Floats, natural: Floats) -> tuple[Floats, Floats]:
        """The likelihood of the weights alone, from one that took every baseline as zero."""
        return (
            information - self.loadings.T @ self.sums.information,
            natural - self.sums.natural_parameter @ self.loadings,
        )

    def revised(self, weights: Floats, covariance: Floats) -> "RandomIntercepts":
        """One step of MacKay's fixed point for τ², as `learn_node` takes for its variances."""
        spread = self.variances + np.einsum("sw,sw->s", self.loadings @ covariance, self.loadings)
        df = PRIOR_DF + float((1 - spread / self.variance).clip(0).sum())
        squares = PRIOR_DF * USUAL_VARIANCE + float((self.means(weights) ** 2).sum())
        return RandomIntercepts(self.sums, squares / df, df)

    def baselines(self, weights: Floats, loadings: Floats) -> Baselines | None:
        """Of the named sites, about the median site. They are rounded, as they are shared."""
        sums, named = self.sums, [at for at, name in enumerate(self.sums.names) if name]
        if not named:
            return None
        return Baselines(
            names=tuple(sums.names[at] for at in named),
            patients=tuple(sums.patients[at] for at in named),
            events=tuple(sums.events[at] for at in named),
            shifts=self.means(weights)[named].round(3),
            variances=self.variances[named].round(4),
            loadings=loadings[named].round(2),
            tau=round(self.variance**0.5, 3),
            new_site_variance=round(self.variance * (1 + STUDENT / self.df), 3),
        )


def fit_with_sites(
    design: Floats,
    y: Floats,
    weight: Floats,
    sites: SiteCodes,
    precisions: Floats,
    offset: Floats | float = 0.0,
) -> tuple[Floats, Floats, RandomIntercepts]:
    """The weights' mode and covariance by Newton's method, with τ² learned on the way."""
    weights, shifts = np.zeros(len(precisions)), np.zeros(len(sites.names))
    weights[0] = logit((weight @ y + 0.5) / (weight.sum() + 1)) - np.mean(offset)
    variance = USUAL_VARIANCE
    for _ in range(MOST_STEPS):
        fitted = design @ weights + shifts[sites.codes]
        risk = expit(fitted + offset)
        curvature = weight * risk * (1 - risk)
        working = weight * (y - risk) + curvature * fitted
        information, _ = logistic_derivatives(design, y, fitted + offset, weight)
        sums = sites.sums(y, sites.total(curvature, design), sites.total(working))
        found = RandomIntercepts(sums, variance)
        information, natural = found.integrated_out(information, working @ design)
        root = covariance_root(information, precisions)
        covariance = root.T @ root
        aim = covariance @ natural
        moves = aim - weights, found.means(aim) - shifts
        reach = np.abs(design @ moves[0] + moves[1][sites.codes]).max()
        length = LONGEST_STEP / max(reach, LONGEST_STEP)
        weights, shifts = weights + length * moves[0], shifts + length * moves[1]
        found = found.revised(aim, covariance)
        if reach < TOLERANCE and abs(found.variance / variance - 1) < TOLERANCE:
            return weights, covariance, found
        variance = found.variance
    raise ArithmeticError("The sites' baselines did not converge.")


class SiteFit(NamedTuple):
    """`node` is the median site's, where these patients would have had the risk `prevalence`."""

    node: AdditiveNode
    prevalence: float
    baselines: Baselines | None


def node_with_sites(
    name: str,
    outcome: Outcome,
    sample: Sample,
    tables: Tables,
    parents: Sequence[str],
    site: pd.Series,
) -> SiteFit:
    """The usual node, fitted with the baselines of a joint fit as offsets."""
    bases, seen = bases_of(sample, parents), outcome[outcome.known]
    rows = Intervals.of_binary(seen)
    joint = JointFit.of(bases, sample, tables, site, outcome.known, rows, np.zeros(1))
    node = additive_node(name, outcome, sample, tables, parents, joint.offset)
    return joint.completing(node, np.zeros(1), float(np.average(seen.y, weights=seen.weight)))


@dataclass(frozen=True, eq=False)
class JointFit:
    """Of weights and sites' baselines together, on the rows that have an outcome."""

    design: Floats
    rows: Intervals
    sites: SiteCodes
    intercepts: RandomIntercepts
    covariance: Floats
    # Each site's baseline; and the same for every row of the sample.
    shifts: Floats
    offset: Floats
    # `jensen_offsets` for these rows, given a node.
    averaging: Callable[..., Floats]

    @classmethod
    def of(
        cls,
        bases: Sequence[Basis],
        sample: Sample,
        tables: Tables,
        site: pd.Series,
        observed: Flags,
        rows: Intervals,
        by_time: Floats,
    ) -> "JointFit":
        """`by_time` is added to the log-odds at each of the times of `rows`."""
        sites, codes = (
            SiteCodes.of(site[observed]),
            sample.without_rare_levels(sample.codes[:, observed]),
        )
        design = expected_design([b.term for b in bases], tables, codes, sample.values[:, observed])
        kinds = np.array([flag for basis in bases for flag in basis.nonlinear], np.intp)
        precisions = 1 / np.append(INTERCEPT_VARIANCE, 2 * START[kinds])
        own = sites._replace(codes=sites.codes[rows.patient])
        weights, covariance, found = fit_with_sites(
            design[rows.patient], rows.y, rows.weight, own, precisions, by_time[rows.at]
        )
        shifts, offset = found.means(weights), np.zeros(len(site))
        offset[observed] = shifts[sites.codes]
        averaging = partial(
            jensen_offsets, tables=tables, sample=sample, rows=observed, design=design
        )
        return cls(design, rows, sites, found, covariance, shifts, offset, averaging)

    def completing(self, node: AdditiveNode, by_time: Floats, observed_risk: float) -> SiteFit:
        """For a node that was fitted with `offset`, whose covariance gains what comes from not
        knowing the baselines. Its weights are shrunk otherwise, so each takes one more step.
        """
        design, rows, sites, joint = self.design, self.rows, self.sites, self.intercepts
        score, weight = design @ node.weights, rows.patients
        score += self.averaging(node, offset=self.shifts[sites.codes])
        risk = expit((score + self.shifts[sites.codes])[rows.patient] + by_time[rows.at])
        curvature = rows.by_patient(rows.weight * risk * (1 - risk)) + 1e-12
        shares = sites.total(curvature)[:, None] * sites.centres(curvature, design)
        natural = sites.total(rows.by_patient(rows.weight * (rows.y - risk)))
        natural += shares[:, 0] * self.shifts + shares @ node.weights
        events = rows.by_patient(rows.y * (by_time[rows.at] <= 0))
        final = replace(joint, sums=sites.sums(events, shares, natural))
        given = np.linalg.inv(self.covariance) + joint.loadings.T @ joint.sums.information
        wider = node.moments.covariance + self.covariance - np.linalg.inv(given)
        node = replace(node, posterior=(Gaussian(node.moments.mean, (wider + wider.T) / 2),))
        own = expit(score + final.means(node.weights)[sites.codes])
        ratio = logit(weight @ expit(score) / weight.sum()) - logit(weight @ own / weight.sum())
        prevalence = expit(logit(observed_risk) + ratio)
        return SiteFit(node, float(prevalence), final.baselines(node.weights, final.loadings))
