"""Why a patient's risk is what it is, and what to measure next."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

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
    return Explanation(
        pd.DataFrame(added, index=prepared.index, columns=names).mask(unknown),
        pd.DataFrame(gains, index=prepared.index, columns=names).where(unknown),
    )
