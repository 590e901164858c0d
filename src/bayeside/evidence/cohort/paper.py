"""How the model's paper forms fare, each being made afresh from every fold's model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeside.core.arrays import Integers
from bayeside.core.logistic import expit
from bayeside.model.points import Scorecard
from bayeside.validation.comparison import Comparison, compare
from bayeside.validation.decisions import observed_risk
from bayeside.validation.resampling import Scored
from bayeside.validation.subgroups import FEWEST_PATIENTS


@dataclass(frozen=True, eq=False)
class ShortScore:
    # Of all the patients' model.
    card: Scorecard
    comparison: Comparison
    # By risk group: lowest total, risk, n, observed with low and high, and cross_validated.
    groups: pd.DataFrame


def short_score(
    card: Scorecard, frame: pd.DataFrame, model: Scored, own: Scored
) -> ShortScore | None:
    """`own` holds the ungrouped risks of each fold's score. None where there is no score."""
    if not card.findings or not (comparison := compare(model, own.risks)):
        return None
    starts, risks = np.array(card.table).T
    groups = np.searchsorted(starts[1:], card.scores(frame.iloc[own.rows]), "right")
    # Folds' totals differ in scale, so they meet the groups by the risks that they stand for.
    edges = expit(card.line[0] + card.line[1] * (starts[1:] - 0.5))
    unseen = np.searchsorted(edges, own.risks[0])
    rows = [
        (int(start), risk, int((groups == at).sum()), *_observed(own, groups, at))
        for at, (start, risk) in enumerate(zip(starts, risks, strict=True))
    ]
    table = pd.DataFrame(rows, columns=["lowest_total", "risk", "n", "observed", "low", "high"])
    validated = [_observed(own, unseen, at)[0] for at in range(len(rows))]
    return ShortScore(card, comparison, table.assign(cross_validated=validated))


def _observed(scored: Scored, groups: Integers, group: int) -> tuple[float, float, float]:
    """Withheld for so few patients that it would tell one's outcome."""
    if (members := groups == group).sum() < FEWEST_PATIENTS:
        return np.nan, np.nan, np.nan
    found = observed_risk(scored.outcome[members])
    return found.value, found.low, found.high
