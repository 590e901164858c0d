"""An additive outcome on fewer of its terms: the weights whose risks are nearest to its own.

This is the Kullback-Leibler projection, on patients drawn from the model's own network. A dropped
input's effect passes to the kept ones that go with it, and the rest flattens the risks.
Goutis and Robert (1998), Biometrika 85:29-37.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats
from bayeside.core.logistic import expit, fit_logistic, logit
from bayeside.model import RiskModel
from bayeside.model.history import UpdateState
from bayeside.model.monotone import constraints_of
from bayeside.model.sites import Baselines, shifted
from bayeside.network import AdditiveNode, Gaussian
from bayeside.updating.mixture_prior import MixtureWeights, RobustMixturePrior

# A weight of which the invented patients say nothing stays as it was.
RIDGE = 0.01
# Half steps of Newton's method, since the posterior is a mixture.
MATCHING_STEPS = 8
_SHIFTS = np.linspace(-12, 12, 97)


@dataclass(frozen=True, eq=False)
class Projection:
    """Near the node's weights w, any others v become `weights` + `jacobian` @ (v − w)."""

    node: AdditiveNode
    names: Collection[str]
    # Which of the node's weights are kept.
    kept: Flags
    weights: Floats
    jacobian: Floats
    # The invented patients' log-odds.
    before: Floats
    after: Floats

    @classmethod
    def of(
        cls, model: RiskModel, outcome: str, names: Collection[str], patients: pd.DataFrame
    ) -> Self:
        plan, (_, values) = model.plan(outcome).additive, model.findings(patients, outcome)
        node = plan.node
        bases = (t.at(values[n]) for t, n in zip(node.terms, plan.parent_numbers, strict=True))
        whole = np.column_stack([np.ones(len(patients)), *bases])
        kept = np.array([True, *(t.parent in names for t in node.terms for _ in t.basis.T)])
        design, before, start = whole[:, kept], whole @ node.weights, node.weights[kept]
        start[0] += np.mean(before - design @ start)
        bounds = constraints_of(model, outcome)[:, kept]
        bounds = bounds[bounds.any(axis=1)]
        risks = expit(before)
        fit = fit_logistic(
            design, risks, mean=start, precision=RIDGE, constraints=bounds, tolerance=1e-6
        )
        pull = (design.T * risks * (1 - risks)) @ whole + RIDGE * np.eye(len(kept))[kept]
        weights = fit.coefficients
        return cls(node, names, kept, weights, fit.covariance @ pull, before, design @ weights)

    def at_horizon(self, node: AdditiveNode) -> Self:
        """For a node that differs only in its intercept, so that risks never fall with time."""
        old = node.weights[0] - self.node.weights[0]
        new, weights = float(self.shifts(np.array(old))), self.weights.copy()
        weights[0] += new
        return replace(
            self, node=node, weights=weights, before=self.before + old, after=self.after + new
        )

    def __call__(self, weights: Floats) -> Floats:
        return self.weights + self.jacobian @ (weights - self.node.weights)

    def shifts(self, old: Floats) -> Floats:
        """The shifts of the new intercept that give the mean risks which these gave."""
        before, after = self._mean_log_odds
        return np.asarray(np.interp(np.interp(old, _SHIFTS, before), after, _SHIFTS)) * (old != 0)

    @cached_property
    def attenuation(self) -> float:
        """How far the new intercept moves with the old."""
        before, after = (np.mean(expit(x) * expit(-x)) for x in (self.before, self.after))
        return float(before / after)

    def new_node(self, sites: Baselines | None) -> AdditiveNode:
        unplaced = sites.new_site_variance if sites else 0.0
        node, turn = shifted(self.node, 0.0, -unplaced), self.jacobian
        places = [at for at, name in enumerate(node.parents) if name in self.names]
        wider, error = node.new_setting_variance, node.network_error
        short = replace(
            node,
            terms=tuple(node.terms[at] for at in places),
            weights=self.weights,
            posterior=tuple(
                Gaussian(self(part.mean), turn @ part.covariance @ turn.T, part.share)
                for part in node.posterior
            ),
            new_setting_variance=None if wider is None else turn**2 @ wider,
            network_error=None if error is None or not places else error[np.ix_(places, places)],
        )
        return shifted(short, 0.0, unplaced * self.attenuation**2)

    def new_baselines(self, old: Baselines) -> Baselines:
        """What a site's baseline owed to dropped weights becomes its own uncertainty."""
        covariance = shifted(self.node, 0.0, -old.new_site_variance).moments.covariance
        turn, share = self.jacobian, self.attenuation
        crossed = old.loadings @ covariance @ turn.T
        loadings = crossed @ np.linalg.pinv(turn @ covariance @ turn.T, hermitian=True)
        whole = ((old.loadings @ covariance) * old.loadings).sum(axis=1)
        unexplained = (whole - (loadings * crossed).sum(axis=1)).clip(0)
        return replace(
            old,
            shifts=self.shifts(old.shifts),
            variances=share**2 * (old.variances + unexplained),
            loadings=share * loadings,
            tau=share * old.tau,
            new_site_variance=share**2 * old.new_site_variance,
        )

    def new_state(self, state: UpdateState, priors: MixtureWeights) -> UpdateState:
        """The sources' prior is projected. The patients' likelihood keeps its curvature along the
        kept weights, and has at the new weights the slope that it had at the old. That slope is
        then corrected until the posterior is the projected one, so the next update starts from it.
        """
        own, known = np.isin(state.owners, ["", *self.names]), len(state.mean)
        old, new = state.reparameterisation, state.reparameterisation[np.ix_(self.kept, own)]
        embedding = np.linalg.inv(old)[:, self.kept] @ new
        before = RobustMixturePrior(state, priors).converged().mean
        after = np.linalg.solve(new, self(old @ before))

        def moved(information: Floats, natural: Floats) -> tuple[Floats, Floats]:
            narrower = information @ embedding / self.attenuation
            return narrower, narrower @ after + natural - information @ before

        information, natural = moved(state.information, state.natural_parameter)
        if sums := state.sites:
            by_site = moved(sums.information, sums.natural_parameter)
            sums = replace(sums, information=by_site[0], natural_parameter=by_site[1])
        sourced = slice(own[:known].sum())
        turn = np.linalg.solve(new, self.jacobian @ old[:, :known])[sourced]
        short = replace(
            state,
            mean=np.linalg.solve(new, self(old[:, :known] @ state.mean))[sourced].astype(float),
            covariance=turn @ state.covariance @ turn.T,
            centre=state.centre[own[:known]],
            owners=tuple(name for name, kept in zip(state.owners, own, strict=True) if kept),
            sizes=state.sizes[own],
            reparameterisation=new,
            information=embedding.T @ information,
            natural_parameter=embedding.T @ natural,
            recorded=tuple(name for name in state.recorded if name in self.names),
            sites=sums,
        )
        for _ in range(MATCHING_STEPS):
            found = RobustMixturePrior(short, priors).converged()
            tilt = np.linalg.lstsq(found.covariance, after - found.mean)[0]
            short = replace(short, natural_parameter=short.natural_parameter + tilt / 2)
        return short

    @cached_property
    def _mean_log_odds(self) -> tuple[Floats, ...]:
        """The log-odds of the mean risk, with each of `_SHIFTS` added: before, and after."""
        return tuple(
            logit(np.array([expit(log_odds + shift).mean() for shift in _SHIFTS]))
            for log_odds in (self.before, self.after)
        )
