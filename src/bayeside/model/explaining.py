"""How the risk moves with each input, why a patient's is what it is, and what to measure next."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.model.model import RiskModel

# Below this, in nats, a measurement is not worth naming.
LEAST_INFORMATION = 1e-6


@dataclass(frozen=True, eq=False)
class Explanation:
    """Frames with a row per patient and a column per input."""

    # Log-odds that each known finding adds; NaN where it is unknown. For an additive outcome
    # this is measured from the average patient, and otherwise from not knowing the finding.
    contributions: pd.DataFrame
    # What each unknown finding would tell about the outcome, in nats; NaN where it is known.
    information: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        """What was missing, what to measure next, and each finding's contribution."""
        names, gains = self.information.columns.to_numpy(object), self.information.to_numpy()
        useful = np.column_stack([np.full(len(gains), LEAST_INFORMATION), np.nan_to_num(gains)])
        table = self.contributions.add_prefix("contribution_")
        table.insert(0, "measure_next", np.array(["", *names], object)[useful.argmax(axis=1)])
        table.insert(0, "missing", ["; ".join(names[row]) for row in ~np.isnan(gains)])
        return table

    def _repr_html_(self) -> str:
        return self.to_frame().round(2).to_html(max_rows=20, na_rep="")


def explain(model: RiskModel, prepared: pd.DataFrame, outcome: str | None = None) -> Explanation:
    """Explain one outcome's risk for each row of a typed frame."""
    plan, names = model.plan(outcome), list(model.target(outcome).evidence)
    numbers = [plan.tables.numbers[name] for name in names]
    codes, values = model.findings(prepared, outcome)
    unknown = codes[numbers].T < 0
    added, gains = np.empty((2, *unknown.shape))
    for rows, found in model.evaluations(prepared, outcome):
        added[rows] = plan.contributions(codes[:, rows], values[:, rows], names).T
        gains[rows] = plan.information(found)[:, numbers]
    # No one knows the average patient's value of a required input.
    added[:, np.isin(names, model.target(outcome).required)] = np.nan
    return Explanation(
        pd.DataFrame(added, index=prepared.index, columns=names).mask(unknown),
        pd.DataFrame(gains, index=prepared.index, columns=names).where(unknown),
    )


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
