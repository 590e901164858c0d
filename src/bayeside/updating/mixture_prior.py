"""The robust mixture prior, whose components borrow more or less from the sources.

In a component, effects are b × the sources' effects + u, with b ~ N(slope, slope_spread²) and
u ~ N(0, heterogeneity), and the baseline may move. A component with slope zero borrows nothing.
Schmidli and others (2014), Biometrics 70:1023-1032.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.fitting.posterior import INTERCEPT_VARIANCE, SCALE_STRENGTH
from bayeside.fitting.sites import RandomIntercepts
from bayeside.model import Source
from bayeside.model.history import SiteSums, UpdateState


class Component(NamedTuple):
    """One degree of borrowing. `heterogeneity` is the variance of each input's own departure."""

    name: str
    slope: float
    slope_spread: float
    heterogeneity: float
    # (variance, weight) of the baseline's move.
    baselines: tuple[tuple[float, float], ...]
    # Whether that move starts from the sources' overall risk, or from even odds.
    anchored: bool = True


MixtureWeights = Mapping[Component, float]


_BASELINE_SHIFTS = ((0.4, 0.75), (4.0, 0.25))
COMPONENTS = (
    Component("full", 1.0, 0.05, 0.001, ((0.01, 0.55), (0.4, 0.35), (4.0, 0.1))),
    Component("most", 0.8, 0.2, 0.02, _BASELINE_SHIFTS),
    Component("some", 0.5, 0.25, 0.1, _BASELINE_SHIFTS),
    Component("none", 0.0, 0.0, 0.08, _BASELINE_SHIFTS),
    Component("none", 0.0, 0.0, 0.5, _BASELINE_SHIFTS),
)
# The components' prior weights, by source. Panels and published ratios judge factors one at a
# time, so that their sum tends to be too confident.
PRIOR_WEIGHTS = {
    "experts": (0.05, 0.3, 0.55, 0.05, 0.05),
    "literature": (0.15, 0.45, 0.3, 0.05, 0.05),
    "cohort": (0.75, 0.18, 0.04, 0.015, 0.015),
    "timeline": (0.75, 0.18, 0.04, 0.015, 0.015),
    "equation": (0.55, 0.3, 0.11, 0.02, 0.02),
}
# An equation comes from elsewhere, so even where its effects hold its baseline seldom does.
TRANSPORTED = COMPONENTS[0]._replace(baselines=((0.05, 0.15), (0.4, 0.6), (4.0, 0.25)))
# For a source whose overconfidence is already gone. It may still be wrong here.
DISCOUNTED_WEIGHTS = (0.75, 0.13, 0.02, 0.05, 0.05)
# For the patients alone, to compare with: nothing at all is taken from the sources.
NO_BORROWING = {
    component._replace(baselines=((4.0, 1.0),), anchored=False): 0.5
    for component in COMPONENTS[-2:]
}
# Where the first cohort is in the likelihood too, it is pooled with the rest and not borrowed from.
POOLING = {
    Component("none", 0.0, 0.0, variance, ((INTERCEPT_VARIANCE, 1.0),), anchored=False): weight
    for variance, weight in ((0.04, 0.2), (0.1, 0.5), (0.25, 0.3))
}
# (variance, weight) of what all new predictors together add to the log-odds. The more of
# them there are, the less each may add.
NEW_PREDICTOR_VARIANCES = ((0.2, 0.3), (1.2, 0.45), (4.0, 0.25))
FEWEST_SHARING = 4
NEW_LEVEL_VARIANCE = 0.5
LARGEST_SCALE = 30.0
# A Gaussian whose log weight falls so far behind the best is not worked out again.
PRUNING_GAP = 25.0


def prior_weights(sources: Iterable[Source]) -> MixtureWeights:
    first = [source for source in sources if source.kind in PRIOR_WEIGHTS]
    each = [_source_weights(source) for source in first]
    components = (TRANSPORTED, *COMPONENTS[1:]) if first[0].kind == "equation" else COMPONENTS
    return dict(zip(components, np.mean(each, axis=0).tolist(), strict=True))


def _source_weights(source: Source) -> Floats:
    """A discount takes the place of as much doubt, so that no source is marked down twice."""
    usual, discounted = np.array(PRIOR_WEIGHTS[source.kind]), np.array(DISCOUNTED_WEIGHTS)
    slopes = np.array([component.slope for component in COMPONENTS])
    spent = usual @ slopes * (1 / source.discount - 1) / ((discounted - usual) @ slopes)
    return usual + min(spent, 1.0) * (discounted - usual)


class Posterior(NamedTuple):
    """The mixture's moments, over coefficients."""

    mean: Floats
    covariance: Floats
    # Each Gaussian's unnormalised log weight, and the multiplier of each input's heterogeneity.
    log_weights: Floats
    scales: Floats
    sites: RandomIntercepts | None = None


class _Gaussian(NamedTuple):
    component: Component
    baseline: float
    new_variance: float
    log_weight: float


@dataclass(frozen=True, eq=False)
class RobustMixturePrior:
    """A Gaussian for each component, baseline variance and variance of new predictors."""

    state: UpdateState
    weights: MixtureWeights

    def posterior(
        self,
        information: Floats,
        natural: Floats,
        last: Posterior | None,
        sums: SiteSums | None = None,
    ) -> Posterior:
        """Given the likelihood exp(h'c − c'Jc / 2), of information J and natural parameter h.

        Each N(m, S) gets covariance C = (S⁻¹ + J)⁻¹ and mean m + C(h − Jm), and is reweighted by
        its marginal likelihood. The `last` scales take one step of MacKay's evidence fixed point.
        So does the variance of the sites' baselines, which their `sums` let be integrated out.
        """
        size, sites = len(natural), None
        if sums is not None:
            sites = (
                replace(last.sites, sums=sums) if last and last.sites else RandomIntercepts(sums)
            )
            information, natural = sites.integrated_out(information, natural)
        scales = np.ones(self._groups.max() + 1) if last is None else last.scales
        active = np.arange(len(self._priors))
        if last is not None:
            active = np.flatnonzero(last.log_weights > last.log_weights.max() - PRUNING_GAP)
        log_weights = np.full(len(self._priors), -np.inf)
        means, covariances = np.empty((len(active), size)), np.empty((len(active), size, size))
        tallies = np.empty((len(active), 2, size))
        for row, number in enumerate(active.tolist()):
            prior = self._priors[number]
            mean, covariance, free = self._moments(prior, scales)
            widened = np.eye(size) + covariance @ information
            covariances[row] = np.linalg.solve(widened, covariance)
            score = natural - information @ mean
            means[row] = mean + covariances[row] @ score
            fit = mean @ (natural + score) + score @ (means[row] - mean)
            log_weights[number] = prior.log_weight + (fit - np.linalg.slogdet(widened)[1]) / 2
            explained = np.einsum("ij,ij->i", information @ covariances[row], information)
            left = natural - information @ means[row]
            tallies[row] = free * left**2, free * (np.diag(information) - explained)
        shares = softmax(log_weights[active])
        mean = shares @ means
        between = (means - mean).T * shares @ (means - mean)
        covariance = np.tensordot(shares, covariances, 1) + between
        totals = np.tensordot(shares, tallies, 1)
        squares, effective_df = (np.bincount(self._groups, each) for each in totals)
        wanted = (scales * squares + SCALE_STRENGTH) / (effective_df.clip(0) + SCALE_STRENGTH)
        scales = np.minimum(wanted, np.minimum(3 * scales, LARGEST_SCALE))
        sites = sites and sites.revised(mean, covariance)
        return Posterior(mean, (covariance + covariance.T) / 2, log_weights, scales, sites)

    def converged(self) -> Posterior:
        """Given all the patients that the state has summed up."""
        state = self.state
        found = self.posterior(state.information, state.natural_parameter, None, state.sites)
        for _ in range(4):
            found = self.posterior(state.information, state.natural_parameter, found, state.sites)
        return found

    def component_weights(self, found: Posterior) -> dict[str, float]:
        """The posterior weight of each component, by name."""
        shares = dict.fromkeys((component.name for component in COMPONENTS), 0.0)
        for prior, share in zip(self._priors, softmax(found.log_weights).tolist(), strict=True):
            shares[prior.component.name] += share
        return shares

    def _moments(self, prior: _Gaussian, scales: Floats) -> tuple[Floats, Floats, Floats]:
        """A prior's mean and covariance, and the part of each variance that `scales` govern."""
        state, component, known = self.state, prior.component, len(self.state.mean)
        free = np.where(self._is_new, prior.new_variance, NEW_LEVEL_VARIANCE)
        free[: len(free) if state.holds_source else known] = component.heterogeneity
        free *= state.sizes * scales[self._groups]
        # Effects turn about the average patient, so only the baseline moves the overall risk.
        effects = state.mean.copy()
        effects[0] -= state.centre @ state.mean
        mean, covariance = np.zeros(len(free)), np.diag(free)
        covariance[0, :known] = covariance[:known, 0] = -state.centre * free[:known]
        covariance[0, 0] = state.centre**2 @ free[:known] + prior.baseline
        # A source that overstates its effects is also less sure of each than it thinks.
        covariance[:known, :known] += component.slope * state.covariance
        covariance[:known, :known] += component.slope_spread**2 * np.outer(effects, effects)
        mean[:known] = component.slope * effects
        if component.anchored:
            average = state.centre @ state.mean
            mean[0] += state.overall + component.slope**2 * (average - state.overall)
        return mean, covariance, free

    @cached_property
    def _groups(self) -> Integers:
        return np.unique(self.state.owners, return_inverse=True)[1]

    @cached_property
    def _is_new(self) -> Flags:
        owners = self.state.owners
        return ~np.isin(owners, owners[: len(self.state.mean)])

    @cached_property
    def _priors(self) -> list[_Gaussian]:
        count, priors = len(np.unique(self._groups[self._is_new])), []
        pooling = self.state.holds_source
        totals = NEW_PREDICTOR_VARIANCES if count and not pooling else [(0.0, 1.0)]
        for component, weight in (POOLING if pooling else self.weights).items():
            for (baseline, moved), (total, added) in product(component.baselines, totals):
                each = total / max(count, FEWEST_SHARING)
                priors.append(_Gaussian(component, baseline, each, np.log(weight * moved * added)))
        return priors
