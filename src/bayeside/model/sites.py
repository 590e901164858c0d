"""A baseline for each site, kept beside the network so that its size is linear in the sites.

An outcome's node is that of a site which the model does not know: its intercept is the average
site's, and that intercept's variance includes how much sites differ. A known site shifts it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers, freeze
from bayeside.core.logistic import logit
from bayeside.core.messages import Message
from bayeside.network import AdditiveNode, Gaussian
from bayeside.network.plan import AdditivePlan, Evaluation

# The column of a typed frame that holds each row's site.
SITE = "(site)"
AVERAGE_SITE = Message("model.average_site")
_NODES, _MASSES = np.polynomial.hermite_e.hermegauss(9)


@dataclass(frozen=True, eq=False)
class Baselines:
    """Given weights w, site s adds N(shifts[s] − loadings[s] @ (w − the node's), variances[s])."""

    names: tuple[str, ...]
    patients: tuple[int, ...]
    events: tuple[int, ...]
    shifts: Floats
    variances: Floats
    loadings: Floats
    # The standard deviation of baselines between sites, in log-odds.
    tau: float
    # The part of the node's intercept variance that comes from not knowing the site.
    new_site_variance: float

    def __post_init__(self) -> None:
        freeze(self, "shifts", "variances", "loadings")

    def numbers(self, prepared: pd.DataFrame) -> Integers:
        """Each row's place among the sites, or -1."""
        if SITE not in prepared:
            return np.full(len(prepared), -1)
        sites = pd.Categorical(prepared[SITE])
        return np.append(self._index.get_indexer(sites.categories), -1)[sites.codes]

    def offsets(self, numbers: Integers) -> Floats:
        return np.append(self.shifts, 0.0)[numbers]

    def narrowed(self, found: Evaluation, numbers: Integers) -> Evaluation:
        """With the uncertainty of each known site's own baseline, in place of any site's."""
        rows = np.flatnonzero(numbers >= 0)
        gradient, variance = found.gradient.copy(), found.table_variance.copy()
        along = gradient[rows, 0]
        gradient[rows] -= along[:, None] * self.loadings[numbers[rows]]
        variance[rows] += along**2 * self.variances[numbers[rows]]
        variance[rows] -= gradient[rows, 0] ** 2 * self.new_site_variance
        return found._replace(gradient=gradient, table_variance=variance)

    def node_at(self, node: AdditiveNode, name: str) -> AdditiveNode:
        """The node as it is at one site."""
        if name not in self.names:
            return node
        number, node = self.names.index(name), shifted(node, 0.0, -self.new_site_variance)
        turn = np.eye(len(node.weights))
        turn[0] -= self.loadings[number]
        mean = node.weights + turn @ (node.moments.mean - node.weights)
        posterior = Gaussian(mean, turn @ node.moments.covariance @ turn.T)
        node = replace(node, posterior=(posterior,))
        return shifted(node, self.shifts[number], self.variances[number])

    def averaged(self, plan: AdditivePlan) -> tuple[AdditiveNode, "Baselines"]:
        """From the median site's plan: the node whose overall risk is the mean over all sites."""
        offsets = self.tau * _NODES
        risks = overall_risks(plan, offsets)
        shift = float(np.interp(logit(risks @ _MASSES / _MASSES.sum()), logit(risks), offsets))
        node = shifted(plan.node, shift, self.new_site_variance)
        return node, replace(self, shifts=self.shifts - shift)

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.names)


@dataclass(frozen=True, eq=False)
class Sites:
    # The column that names the site, unless each file was of one site.
    column: str | None = None
    # By outcome. There are none while no site has patients enough to be named.
    baselines: dict[str, Baselines] = field(default_factory=dict)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted({name for each in self.baselines.values() for name in each.names}))


def shifted(node: AdditiveNode, shift: float, variance: float = 0.0) -> AdditiveNode:
    """With this added to its intercept, and to the intercept's variance."""
    first = np.eye(len(node.weights), 1)
    posterior = tuple(
        replace(
            part,
            mean=part.mean + shift * first[:, 0],
            covariance=part.covariance + variance * first * first.T,
        )
        for part in node.posterior
    )
    return replace(node, weights=node.weights + shift * first[:, 0], posterior=posterior)


def overall_risks(plan: AdditivePlan, offsets: Sequence[float] | Floats) -> Floats:
    """The risk of a patient of whom nothing is known, with each of these added to the log-odds."""
    nothing = np.full((len(plan.tables.nodes), len(offsets)), -1)
    return plan.risks(nothing, np.full(nothing.shape, np.nan), np.asarray(offsets))
