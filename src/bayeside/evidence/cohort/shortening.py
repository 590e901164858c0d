"""Which few inputs keep most of a model's accuracy.

Inputs are added one at a time, each the one that brings a weighted least-squares fit closest
to the full model's log-odds. That target is free of the outcome's noise, so the choice is
steadier than one made on the outcome itself. This is a quadratic form of the projection of
Piironen, Paasiniemi and Vehtari (2020), Electronic Journal of Statistics 14:2155-2197.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayeside.core.arrays import Integers
from bayeside.core.logistic import logit
from bayeside.model import RiskModel

# A prior precision on each weight, so that an input known for few patients promises little.
RIDGE = 2.0
MOST_PATIENTS = 20_000


class _Residual:
    """What the inputs taken so far leave unexplained of one outcome's log-odds."""

    def __init__(self, model: RiskModel, frame: pd.DataFrame, outcome: str) -> None:
        plan, (_, values) = model.plan(outcome).additive, model.findings(frame, outcome)
        node, risks = plan.node, model.risks(frame, outcome)
        # Terms are centred, so a gap counts as average: the other inputs may not be there to help.
        bases = [t.at(values[n]) for t, n in zip(node.terms, plan.parent_numbers, strict=True)]
        design = np.nan_to_num(np.column_stack([np.ones(len(frame)), *bases]))
        weighted = design.T * (risks * (1 - risks))
        self.gram, self.cross = weighted @ design, weighted @ logit(risks)
        self._sweep(np.zeros(1, int))
        self.gram += RIDGE * np.eye(len(self.gram))
        self.spans = dict(zip(node.parents, node.spans, strict=True))

    def gain(self, names: Sequence[str]) -> float:
        span = self._places(names)
        cross = self.cross[span]
        return float(cross @ np.linalg.solve(self.gram[np.ix_(span, span)], cross))

    def take(self, names: Sequence[str]) -> None:
        self._sweep(self._places(names))

    def _places(self, names: Sequence[str]) -> Integers:
        every = np.arange(len(self.cross))
        return np.concatenate([every[self.spans.get(name, slice(0))] for name in names])

    def _sweep(self, span: Integers) -> None:
        along = np.linalg.solve(self.gram[np.ix_(span, span)], self.gram[span]).T
        self.cross -= along @ self.cross[span]
        self.gram -= along @ self.gram[span]


def best_inputs(full: RiskModel, frame: pd.DataFrame, count: int) -> list[str]:
    """Up to `count` inputs of an additive model, in the order taken.

    Those with a required arc to an outcome come first. Several outcomes share one choice.
    """
    if len(frame) > MOST_PATIENTS:
        frame = frame.sample(MOST_PATIENTS, random_state=0)
    frames = {target.name: frame for target in full.targets}
    return best_groups(full, frames, {name: [name] for name in full.inputs}, count)


def best_groups(
    full: RiskModel,
    outcomes: Mapping[str, pd.DataFrame],
    groups: Mapping[str, Sequence[str]],
    count: int,
) -> list[str]:
    """The same, for inputs that are kept or dropped together. Each outcome has its own patients."""
    residuals = [_Residual(full, frame, name) for name, frame in outcomes.items()]
    required = {parent for parent, child in full.study.arcs.required if child in outcomes}

    def worth(name: str) -> tuple[bool, float]:
        return name in required, round(sum(each.gain(groups[name]) for each in residuals), 8)

    left, taken = sorted(groups), list[str]()
    while left and len(taken) < count:
        taken.append(max(left, key=worth))
        left.remove(taken[-1])
        for residual in residuals:
            residual.take(groups[taken[-1]])
    return taken
