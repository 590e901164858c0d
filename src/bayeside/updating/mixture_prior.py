"""How far to trust the sources: priors that are weighed by how well they foretold the patients.

In each prior the sources' effects are multiplied by an uncertain slope, each input may stray
from that, and the baseline may move. With a slope of zero the sources count for nothing.
Schmidli and others (2014), Biometrics 70:1023-1032, call such a mixture a robust prior.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayeside.core.arrays import Floats, Integers
from bayeside.fitting.posterior import SCALE_STRENGTH
from bayeside.model import Source
from bayeside.model.history import UpdateState


class Component(NamedTuple):
    """One degree of trust. `heterogeneity` is the variance of each input's own departure."""

    name: str
    slope: float
    slope_spread: float
    heterogeneity: float
    # (variance, chance) of the baseline's move.
    baselines: tuple[tuple[float, float], ...]
    # Whether that move starts from the sources' overall risk, or from even odds.
    anchored: bool = True


Chances = Mapping[Component, float]


_MOVED = ((0.4, 0.75), (4.0, 0.25))
COMPONENTS = (
    Component("full", 1.0, 0.05, 0.001, ((0.01, 0.55), (0.4, 0.35), (4.0, 0.1))),
    Component("most", 0.8, 0.2, 0.02, _MOVED),
    Component("some", 0.5, 0.25, 0.1, _MOVED),
    Component("none", 0.0, 0.0, 0.08, _MOVED),
    Component("none", 0.0, 0.0, 0.5, _MOVED),
)
# Each component's chance before any patient. Panels and published ratios judge factors one at a
# time, so that their sum tends to be too confident.
CHANCES = {
    "experts": (0.05, 0.3, 0.55, 0.05, 0.05),
    "literature": (0.15, 0.45, 0.3, 0.05, 0.05),
    "cohort": (0.75, 0.18, 0.04, 0.015, 0.015),
    "timeline": (0.75, 0.18, 0.04, 0.015, 0.015),
}
# For the patients alone, to compare with: nothing at all is taken from the sources.
NO_SOURCES = {
    component._replace(baselines=((4.0, 1.0),), anchored=False): 0.5
    for component in COMPONENTS[-2:]
}
# (variance, chance) of what all new predictors together add to the log-odds. The more of
# them there are, the less each may add.
NEWCOMERS = ((0.2, 0.3), (1.2, 0.45), (4.0, 0.25))
FEWEST_SHARING = 4
NEW_LEVEL_VARIANCE = 0.5
LARGEST_SCALE = 30.0
# A prior that falls so far behind the best, in log units, is not worked out again.
HOPELESS = 25.0


def chances_for(sources: Iterable[Source]) -> Chances:
    each = [CHANCES[source.kind] for source in sources if source.kind in CHANCES]
    return dict(zip(COMPONENTS, np.mean(each, axis=0).tolist(), strict=True))


class Posterior(NamedTuple):
    """The mixture's moments, over coefficients."""

    mean: Floats
    covariance: Floats
    # Each prior's log share, and how much freer than the rest each input has proved to be.
    log_shares: Floats
    scales: Floats


class _Prior(NamedTuple):
    component: Component
    baseline: float
    newcomer: float
    log_chance: float


@dataclass(frozen=True, eq=False)
class MixturePrior:
    """Every prior that is entertained. Only the sources' part of `state` is used."""

    state: UpdateState
    chances: Chances

    def posterior(self, information: Floats, natural: Floats, last: Posterior | None) -> Posterior:
        """Given a Gaussian likelihood. Each call refines the scales of the `last` one.

        The scales follow the evidence fixed point, as in `learning.weights`.
        """
        size = len(natural)
        scales = np.ones(self._groups.max() + 1) if last is None else last.scales
        alive = np.arange(len(self._priors))
        if last is not None:
            alive = np.flatnonzero(last.log_shares > last.log_shares.max() - HOPELESS)
        log_shares = np.full(len(self._priors), -np.inf)
        means, covariances = np.empty((len(alive), size)), np.empty((len(alive), size, size))
        tallies = np.empty((len(alive), 2, size))
        for row, number in enumerate(alive.tolist()):
            prior = self._priors[number]
            mean, covariance, free = self._moments(prior, scales)
            widened = np.eye(size) + covariance @ information
            covariances[row] = np.linalg.solve(widened, covariance)
            surprise = natural - information @ mean
            means[row] = mean + covariances[row] @ surprise
            fit = mean @ (natural + surprise) + surprise @ (means[row] - mean)
            log_shares[number] = prior.log_chance + (fit - np.linalg.slogdet(widened)[1]) / 2
            explained = np.einsum("ij,ij->i", information @ covariances[row], information)
            left = natural - information @ means[row]
            tallies[row] = free * left**2, free * (np.diag(information) - explained)
        shares = softmax(log_shares[alive])
        mean = shares @ means
        covariance = np.tensordot(shares, covariances, 1) + (means - mean).T * shares @ (
            means - mean
        )
        squares, effective_df = (
            np.bincount(self._groups, t) for t in np.tensordot(shares, tallies, 1)
        )
        wanted = (scales * squares + SCALE_STRENGTH) / (effective_df.clip(0) + SCALE_STRENGTH)
        scales = np.minimum(wanted, np.minimum(3 * scales, LARGEST_SCALE))
        return Posterior(mean, (covariance + covariance.T) / 2, log_shares, scales)

    def settled(self) -> Posterior:
        """Given all the patients that the state has summed up."""
        found = self.posterior(self.state.information, self.state.natural_parameter, None)
        for _ in range(4):
            found = self.posterior(self.state.information, self.state.natural_parameter, found)
        return found

    def trust(self, found: Posterior) -> dict[str, float]:
        """The probability of each degree of trust."""
        shares = dict.fromkeys((component.name for component in COMPONENTS), 0.0)
        for prior, share in zip(self._priors, softmax(found.log_shares).tolist(), strict=True):
            shares[prior.component.name] += share
        return shares

    def _moments(self, prior: _Prior, scales: Floats) -> tuple[Floats, Floats, Floats]:
        """A prior's mean and covariance, and the part of each variance that `scales` govern."""
        state, component, known = self.state, prior.component, len(self.state.mean)
        free = np.where(self._newcomers, prior.newcomer, NEW_LEVEL_VARIANCE)
        free[:known] = component.heterogeneity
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
    def _newcomers(self) -> np.ndarray:
        owners = self.state.owners
        return ~np.isin(owners, owners[: len(self.state.mean)])

    @cached_property
    def _priors(self) -> list[_Prior]:
        return list(self._every_prior())

    def _every_prior(self) -> Iterator[_Prior]:
        count = len(np.unique(self._groups[self._newcomers]))
        for component, chance in self.chances.items():
            options = product(component.baselines, NEWCOMERS if count else [(0.0, 1.0)])
            for (baseline, moved), (total, added) in options:
                each = total / max(count, FEWEST_SHARING)
                yield _Prior(component, baseline, each, float(np.log(chance * moved * added)))
