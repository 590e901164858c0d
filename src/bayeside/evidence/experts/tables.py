"""What a panel's model says, and how much of that rests on any one expert."""

from itertools import product

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.logistic import Z_95
from bayeside.evidence.experts import pooling
from bayeside.evidence.experts.panel import PRIOR, WITH, WITHOUT, Panel, questions
from bayeside.model import RiskModel
from bayeside.study.derived import yes_no

MOST_FACTORS_LISTED = 12


def answers(panel: Panel) -> pd.DataFrame:
    """A row per question: the pooled answer, the spread of the answers, and their worth."""
    return pd.DataFrame(questions(panel.factors))[["factor", "among"]].assign(
        pooled=pooling.pool(panel.shares, panel.out_of),
        answered=np.isfinite(panel.shares).sum(axis=0),
        lowest=np.nanmin(panel.shares, axis=0),
        highest=np.nanmax(panel.shares, axis=0),
        worth_in_patients=pooling.worth(panel),
    )


def likelihood_ratios(panel: Panel) -> pd.DataFrame:
    """A row per factor, with 95% intervals by the delta method on the logarithm."""
    pooled = pooling.pool(panel.shares, panel.out_of)
    variances = pooled * (1 - pooled) / (pooling.worth(panel) + 1)
    others = np.array([pooling.ratios(p) for p in pooling.leaving_out(panel).values()])
    table = {
        "factor": np.array(panel.factors, object),
        "p_with_outcome": pooled[WITH],
        "p_without_outcome": pooled[WITHOUT],
    }
    for name, state, chances in (("lr_present", 1, pooled), ("lr_absent", 0, 1 - pooled)):
        ratio, relative = pooling.ratios(pooled)[state], variances / chances**2
        reach = np.exp(Z_95 * np.sqrt(relative[WITH] + relative[WITHOUT]))
        table |= {name: ratio, f"{name}_low": ratio / reach, f"{name}_high": ratio * reach}
        if len(others):
            table[f"{name}_leave_one_out_low"] = others[:, state].min(axis=0)
            table[f"{name}_leave_one_out_high"] = others[:, state].max(axis=0)
    return pd.DataFrame(table)


def profiles(model: RiskModel, panel: Panel, findings: Floats) -> pd.DataFrame:
    """For `findings[profile, factor]`: the risk, its interval, and its leave-one-out range."""
    pooled = pooling.pool(panel.shares, panel.out_of)
    absent, present = pooling.ratios(pooled)
    ratio = np.select([findings == 1, findings == 0], [present, absent], 1.0).prod(axis=1)
    typed = pd.DataFrame(dict(zip(panel.factors, map(yes_no, findings.T), strict=True)))
    table = model.estimate(typed)
    table.insert(0, "lr", ratio)
    table.insert(1, "odds", ratio * pooled[PRIOR] / (1 - pooled[PRIOR]))
    if others := [pooling.risks(p, findings) for p in pooling.leaving_out(panel).values()]:
        table["leave_one_out_low"] = np.min(others, axis=0)
        table["leave_one_out_high"] = np.max(others, axis=0)
    return table


def all_profiles(model: RiskModel, panel: Panel) -> pd.DataFrame | None:
    """Every combination of present and absent, while there are few enough to list."""
    if len(panel.factors) > MOST_FACTORS_LISTED:
        return None
    findings = np.array(list(product((0, 1), repeat=len(panel.factors))))
    listed = pd.DataFrame(findings, columns=list(panel.factors))
    return pd.concat([listed, profiles(model, panel, findings)], axis=1)


def influence(panel: Panel) -> pd.DataFrame:
    """A row per expert: what the others say without them, and the factor that moves most."""
    whole = np.log(pooling.ratios(pooling.pool(panel.shares, panel.out_of)))
    rows = []
    for expert, pooled in pooling.leaving_out(panel).items():
        ratios = pooling.ratios(pooled)
        state, most = np.unravel_index(np.abs(np.log(ratios) - whole).argmax(), whole.shape)
        moved = panel.factors[most], ("absent", "present")[state]
        rows.append(
            (expert, pooled[PRIOR], *moved, np.exp(whole[state, most]), ratios[state, most])
        )
    names = ["left_out", "overall_risk", "factor", "state", "lr_with", "lr_without"]
    return pd.DataFrame(rows, columns=names)
