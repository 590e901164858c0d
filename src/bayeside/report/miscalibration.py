"""What the calibration curve shows, in words. No risk is called too high unless it is drawn so."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.logistic import Z_95, logit
from bayeside.core.messages import Message
from bayeside.report.formatting import risk_figure, share_figure
from bayeside.validation.performance import Performance

SLOPES = 0.8, 1.25
# In log-odds: what is worth saying of all the patients, and of one part of the curve.
OVERALL_GAP, PART_GAP = 0.1, 0.25
# Standard errors, for 5% over three parts.
SURE = 2.39


@dataclass(frozen=True)
class Part:
    """The patients of the lowest, middling or highest risks."""

    name: str
    predicted: float
    observed: float
    standard_error: float

    @property
    def side(self) -> int:
        """1 where the point is above the line, so that the risks were too low."""
        return int(np.sign(self.observed - self.predicted))

    @property
    def gap(self) -> float:
        """From the line, in log-odds."""
        return float(abs(logit(self.observed) - logit(self.predicted)))

    @property
    def is_off(self) -> bool:
        sure = abs(self.observed - self.predicted) > SURE * self.standard_error
        return bool(sure and self.gap > PART_GAP)

    def rates(self) -> Message:
        predicted, observed = risk_figure(self.predicted), share_figure(self.observed)
        return Message("report.shape.rates", predicted=predicted, observed=observed)


def miscalibration(found: Performance, rates: Mapping[str, Any]) -> list[Message]:
    """Of the level of the risks, then their spread, then any part that these leave unexplained."""
    parts, said = parts_of(found.calibration), []
    explained: set[Part] = set()
    intercept = found["calibration_intercept"]
    if abs(intercept.value) > OVERALL_GAP and intercept.low * intercept.high > 0:
        side = int(np.sign(intercept.value))
        explained = {part for part in parts if part.side == side}
        how = "throughout" if len(explained) == len(parts) > 1 else "overall"
        said.append(Message(f"report.shape.{_fault(side)}.{how}", None, **rates))
    if spread := _spread(found):
        side, sure = spread
        ends = parts[0], parts[-1]
        fault = f"{'extreme' if side > 0 else 'flat'}.{'sure' if sure else 'maybe'}"
        slope = Message("report.shape.slope", slope=found["calibration_slope"])
        # Only a curve that crosses the line has one end too low and the other too high.
        crosses = (ends[0].side, ends[1].side) == (side, -side)
        if crosses and all(end.gap > OVERALL_GAP for end in ends):
            low, high = (end.rates() for end in ends)
            said.append(Message(f"report.shape.crossing.{fault}", low=low, high=high, slope=slope))
            explained.update(ends)
        else:
            said.append(Message(f"report.shape.spread.{fault}", slope=slope))
    return said + [
        Message(f"report.shape.{_fault(part.side)}.{part.name}", rates=part.rates())
        for part in parts
        if len(parts) > 1 and part.is_off and part not in explained
    ]


def parts_of(bands: pd.DataFrame) -> list[Part]:
    """The curve's points, merged into at most three."""
    end = max(1, len(bands) // 3)
    groups = {"lowest": bands[:end], "middling": bands[end:-end], "highest": bands[end:][-end:]}
    parts = []
    for name, group in groups.items():
        if len(group):
            shares = group["n"] / group["n"].sum()
            errors = shares * (group["high"] - group["low"]) / (2 * Z_95)
            predicted, observed = shares @ group[["predicted", "observed"]]
            parts.append(Part(name, predicted, observed, float(np.sqrt(errors @ errors))))
    return parts


def _spread(found: Performance) -> tuple[int, bool] | None:
    """1 for risks that are too far apart and -1 for too close, and whether that is beyond doubt."""
    auc, slope = found["auc"], found["calibration_slope"]
    # Where the ranking may be chance, the slope says little unless its interval does.
    if slope.value < SLOPES[0] and auc.value > 0.5 and (auc.low > 0.5 or slope.high < 1):
        return 1, slope.high < 1
    if slope.value > SLOPES[1] and (auc.low > 0.5 or slope.low > 1):
        return -1, slope.low > 1
    return None


def _fault(side: int) -> str:
    return "too_low" if side > 0 else "too_high"
