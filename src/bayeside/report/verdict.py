"""Performance, in words that a clinician can act on."""

import math
from collections.abc import Sequence
from typing import Any

from bayeside.core.messages import Message, Text
from bayeside.model.history import Miscalibration
from bayeside.report.formatting import number, risk_figure
from bayeside.report.miscalibration import miscalibration
from bayeside.validation.performance import Performance

GRADES = ((0.9, "very_well"), (0.8, "well"), (0.7, "moderately_well"), (0.0, "poorly"))
SETTLED_EVENTS = 100
# Fewer patients followed to the horizon cannot stand for all who were censored.
FEWEST_REACHING = 20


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
    counts = {"n": found.n, "events": found.events, **rates(found)}
    if found.censored:
        counts |= {"meaning": meaning, "how": how, "count": found.censored}
        return [opening, Message("report.verdict.checked_censored", None, **counts)]
    code = "report.verdict.checked_weighted" if is_weighted(found) else "report.verdict.checked"
    return [opening, Message(code, meaning=meaning, how=how, **counts)]


def is_weighted(found: Performance) -> bool:
    """Whether the observed risk is other than the events' share of the patients."""
    return not math.isclose(found.observed.value * found.n, found.events, abs_tol=1e-6)


def cautions(found: Performance) -> list[Message]:
    """What the figures say to beware of."""
    auc, said = found["auc"], miscalibration(found, rates(found))
    if found.kind == "cross-validation" and auc.high < 0.5:
        said.append(Message("report.verdict.below_chance"))
    if (fewer := min(found.events, found.without)) < SETTLED_EVENTS:
        code = (
            "report.verdict.few_events" if fewer == found.events else "report.verdict.few_without"
        )
        said.append(Message(code, count=fewer, enough=SETTLED_EVENTS))
    if found.follow_up and found.censored and found.follow_up.reached < FEWEST_REACHING:
        code = "few_reached" if found.follow_up.reached else "none_reached"
        said.append(Message(f"report.verdict.{code}", count=found.follow_up.reached))
    if auc.value > 0.95:
        said.append(Message("report.verdict.suspiciously_good"))
    return said


def calibration_fault(found: Performance) -> Miscalibration | None:
    """The first fault that `cautions` states as sure, as a model's record keeps it."""
    for said in miscalibration(found, rates(found)):
        *_, fault, extent = said.code.split(".")
        if extent in ("overall", "throughout"):
            return "too_low" if fault == "too_low" else "too_high"
        if extent != "maybe":
            return "shape"
    return None


def advice(checked: Sequence[Performance]) -> list[Message]:
    """What to do next, given how each outcome has just fared."""
    steps = [_next_step(found) for found in checked] or ["unchecked"]
    if {"correct", "unsettled", "chance"} & set(steps):
        # The sentences name no outcome, so one that fares well must not vouch for the rest.
        steps = [step for step in steps if step != "use"]
    return [Message(f"report.advice.{step}") for step in dict.fromkeys(steps)]


def _next_step(found: Performance) -> str:
    if found.kind == "apparent" or math.isnan(found["auc"].value):
        return "unchecked"
    if not found["auc"].low > 0.5:
        return "chance"
    if found.kind in ("cross-validation", "prospective"):
        return found.kind
    if calibration_fault(found):
        return "correct"
    few = min(found.events, found.without) < SETTLED_EVENTS
    return "unsettled" if few or miscalibration(found, rates(found)) else "use"


def rates(found: Performance) -> dict[str, Any]:
    share = found.observed.value
    exact = number(share, ".0%")
    observed = risk_figure(share) if 0 < share < 1 else exact
    return {"predicted": risk_figure(found.mean_risk), "observed": observed}
