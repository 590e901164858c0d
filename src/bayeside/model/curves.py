"""How the risk moves with each input."""

from dataclasses import dataclass

import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.model.model import RiskModel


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


def risk_curves(model: RiskModel, outcome: str | None = None) -> list[Curve]:
    """A curve per input, the most influential first."""
    plan, curves = model.plan(outcome), []
    for name in model.target(outcome).evidence:
        if effect := plan.effect(name):
            states = () if name in plan.node.curves else model.inputs[name].states
            levels = tuple(states[int(point)] for point in effect.points) if states else ()
            baseline = float(plan.overall.risk[0])
            curves.append(Curve(name, levels, *effect[:4], baseline, effect.influence))
    return sorted(curves, key=lambda curve: (-curve.influence, curve.name))
