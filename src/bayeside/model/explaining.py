"""How the risk moves with each input, why a patient's is what it is, and what to measure next."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.logistic import logit
from bayeside.model.model import RiskModel

# Below this, in nats, a measurement is not worth naming.
LEAST_INFORMATION = 1e-6
# Each of these takes a pass through the network, so weaker findings make one last step together.
MOST_STEPS = 8
# Findings whose effects agree to this, in log-odds, are taken in the model's order.
TIE = 1e-3


@dataclass(frozen=True, eq=False)
class Explanation:
    """Frames with a row per patient and a column per input."""

    contributions: pd.DataFrame
    """Log-odds that each known finding adds to the stronger ones, with what it implies about those
    not yet counted; NaN where it is unknown. A row's sum leads from `starting_risk` to the risk.
    """
    information: pd.DataFrame
    """What each unknown finding would tell about the outcome, in nats; NaN where it is known."""
    starting_risk: pd.Series
    """The overall risk, at the patient's site. It counts any required inputs."""

    def to_frame(self) -> pd.DataFrame:
        """What was missing, what to measure next, and each finding's contribution."""
        names, gains = self.information.columns.to_numpy(object), self.information.to_numpy()
        useful = np.column_stack([np.full(len(gains), LEAST_INFORMATION), np.nan_to_num(gains)])
        table = self.contributions.add_prefix("contribution_")
        table.insert(0, "measure_next", np.array(["", *names], object)[useful.argmax(axis=1)])
        table.insert(0, "missing", ["; ".join(names[row]) for row in ~np.isnan(gains)])
        return table.assign(starting_risk=self.starting_risk)

    def _repr_html_(self) -> str:
        return self.to_frame().round(2).to_html(max_rows=20, na_rep="")


def explain(model: RiskModel, prepared: pd.DataFrame, outcome: str | None = None) -> Explanation:
    """Explain one outcome's risk for each row of a typed frame."""
    plan, names = model.plan(outcome), list(model.target(outcome).evidence)
    numbers = [plan.tables.numbers[name] for name in names]
    codes, values = model.findings(prepared, outcome)
    unknown = codes[numbers].T < 0
    alone, gains = np.empty((2, *unknown.shape))
    for rows, found in model.evaluations(prepared, outcome):
        alone[rows] = plan.contributions(codes[:, rows], values[:, rows], names).T
        gains[rows] = plan.information(found)[:, numbers]
    # No risk can be given without a required input, so the steps start from those.
    uncounted = unknown | np.isin(names, model.target(outcome).required)
    start, added = _steps(model, prepared, outcome, np.where(uncounted, np.nan, alone))
    return Explanation(
        pd.DataFrame(added, index=prepared.index, columns=names).mask(uncounted),
        pd.DataFrame(gains, index=prepared.index, columns=names).where(unknown),
        pd.Series(start, index=prepared.index),
    )


def _steps(
    model: RiskModel, prepared: pd.DataFrame, outcome: str | None, alone: Floats
) -> tuple[Floats, Floats]:
    """The risk before any finding, and the change in its log-odds as each is learned in turn.

    `alone` is (patient, input): each finding's own effect, which sets the order, or else NaN.
    """
    names = model.target(outcome).evidence
    waiting, added = ~np.isnan(alone), np.zeros(alone.shape)
    order = np.argsort(-np.rint(np.abs(alone) / TIE), axis=1, kind="stable")

    def risks_so_far() -> Floats:
        shown = {n: prepared[n].mask(waiting[:, at]) for at, n in enumerate(names) if n in prepared}
        others = {name: prepared[name] for name in prepared if name not in shown}
        return model.risks(pd.DataFrame(shown | others, index=prepared.index), outcome)

    start, patients = risks_so_far(), np.arange(len(prepared))
    reached = logit(start)
    for strongest in order.T[:MOST_STEPS]:
        if not waiting.any():
            break
        waiting[patients, strongest] = False
        before, reached = reached, logit(risks_so_far())
        added[patients, strongest] = reached - before
    if waiting.any():
        # The rest keep their own effects, and share what is left of the last step by their sizes.
        own = np.where(waiting, alone, 0.0)
        sizes = np.abs(own) + TIE * waiting
        left = logit(model.risks(prepared, outcome)) - reached - own.sum(axis=1)
        added += own + sizes * (left / sizes.sum(axis=1).clip(TIE))[:, None]
    return start, added


@dataclass(frozen=True, eq=False)
class Curve:
    """Risk at each level, or at each of `values` for a measurement.

    For an additive outcome, the other findings are held where they leave the overall risk,
    `baseline`. For a table, which has no such separate effects, they are unknown.
    """

    name: str
    levels: tuple[str, ...]
    values: Floats
    risk: Floats
    low: Floats
    high: Floats
    baseline: float
    # The standard deviation, over patients, of the log-odds that this input adds.
    influence: float

    def to_frame(self) -> pd.DataFrame:
        values = self.levels or [f"{value:.10g}" for value in self.values]
        figures = {"risk": self.risk, "low": self.low, "high": self.high}
        return pd.DataFrame({"predictor": self.name, "value": values, **figures})


@lru_cache(maxsize=16)
def risk_curves(model: RiskModel, outcome: str | None = None) -> Sequence[Curve]:
    """A curve per input, the most influential first. Most parts of a report ask for them."""
    plan, curves = model.plan(outcome), []
    for name in model.target(outcome).evidence:
        if effect := plan.effect(name):
            states = () if name in plan.node.curves else model.inputs[name].states
            levels = tuple(states[int(point)] for point in effect.points) if states else ()
            baseline = float(plan.overall.risk[0])
            curves.append(Curve(name, levels, *effect[:4], baseline, effect.influence))
    return tuple(sorted(curves, key=lambda curve: (-curve.influence, curve.name)))
