"""Performance, in words that a clinician can act on."""

import math
from typing import Any

from bayeside.core.messages import Message, Text
from bayeside.report.formatting import risk_figure
from bayeside.validation.performance import Performance

GRADES = ((0.9, "very_well"), (0.8, "well"), (0.7, "moderately_well"), (0.0, "poorly"))
SETTLED_EVENTS = 100


def findings(found: Performance, label: Text, *, explained: bool = True) -> list[Message]:
    """How good the risks are, and on how many patients. `explained` says what an AUC is."""
    auc, meaning = found["auc"], None
    if math.isnan(auc.value):
        opening = Message("report.verdict.no_auc", outcome=label)
    else:
        grade = next(g for least, g in GRADES if auc.value >= least) if auc.low > 0.5 else "chance"
        opening = Message(f"report.verdict.auc.{grade}", outcome=label, auc=auc)
        meaning = Message("report.verdict.auc_meaning", auc=auc.value) if explained else None
    how = Message(f"report.verdict.how.{found.kind}")
    counts = {"n": found.n, "events": found.events, **_rates(found)}
    return [opening, Message("report.verdict.checked", meaning=meaning, how=how, **counts)]


def cautions(found: Performance) -> list[Message]:
    """What the figures say to beware of."""
    auc, slope, intercept = (
        found[k] for k in ("auc", "calibration_slope", "calibration_intercept")
    )
    advice = (
        Message("report.verdict.correct_it") if found.kind in ("external", "held-out") else None
    )
    figure, said = Message("report.verdict.slope", slope=slope, advice=advice), []
    # Where the ranking may be chance, the slope says little unless its interval does.
    if slope.value < 0.8 and auc.value > 0.5 and (auc.low > 0.5 or slope.high < 1):
        sure = slope.high < 1
        code = "report.verdict.overconfident" if sure else "report.verdict.maybe_overconfident"
        said.append(Message(code, slope=figure))
    elif slope.value > 1.25 and (auc.low > 0.5 or slope.low > 1):
        code = "report.verdict.cautious" if slope.low > 1 else "report.verdict.maybe_cautious"
        said.append(Message(code, slope=figure))
    if found.kind == "cross-validation" and auc.high < 0.5:
        said.append(Message("report.verdict.below_chance"))
    if abs(intercept.value) > 0.1 and intercept.low * intercept.high > 0:
        code = "report.verdict.too_low" if intercept.value > 0 else "report.verdict.too_high"
        said.append(Message(code, advice=advice, **_rates(found)))
    if (fewer := min(found.events, found.without)) < SETTLED_EVENTS:
        code = (
            "report.verdict.few_events" if fewer == found.events else "report.verdict.few_without"
        )
        said.append(Message(code, count=fewer, enough=SETTLED_EVENTS))
    if auc.value > 0.95:
        said.append(Message("report.verdict.suspiciously_good"))
    if found.kind == "cross-validation":
        said.append(Message("report.verdict.internal_only"))
    return said


def _rates(found: Performance) -> dict[str, Any]:
    share = found.observed.value
    exact = Message("report.figure", value=share, spec=".0%")
    observed = risk_figure(share) if 0 < share < 1 else exact
    return {"predicted": risk_figure(found.mean_risk), "observed": observed}
