"""The sections on the running risk, and on the records behind it."""

from collections.abc import Mapping, Sequence

import pandas as pd

from bayeside.evidence.timeline.figures import landmarks_chart
from bayeside.evidence.timeline.report.wording import time_label
from bayeside.evidence.timeline.validation import Landmark
from bayeside.model.encoders import Clock
from bayeside.report.content import Block, Bullets, Figure, ReportTable, Section
from bayeside.study import Study

NOTABLE_LOG_ODDS = 0.1


def landmarks_table(landmarks: Sequence[Landmark]) -> pd.DataFrame:
    rows = []
    for found in landmarks:
        own, lead = found.performance.summary(), found.auc_difference.difference
        figures = ("n", "events", "auc", "auc_low", "auc_high", "calibration_slope")
        rows.append(
            {"landmark": found.time, **{key: own[key] for key in figures}}
            | {"censored": found.censored, "observed": found.observed, "predicted": found.predicted}
            | {"regression_auc": found.regression.value, "lead": lead.value}
            | {"lead_low": lead.low, "lead_high": lead.high}
        )
    return pd.DataFrame(rows).round(6)


def landmarks_section(
    landmarks: Sequence[Landmark], clock: Clock, label: str, suffix: str
) -> Section:
    data = landmarks_table(landmarks)
    shown = pd.DataFrame(
        {
            "After": clock.span(found.time),
            "Patients (events)": f"{found.performance.n:,} ({found.performance.events:,})",
            "AUC": f"{found.performance['auc']:.3f}",
            "Regression": f"{found.regression.value:.3f}",
            "Lead": f"{found.auc_difference.difference:+.3f}",
            "Predicted": f"{found.predicted:.0%}",
            "Observed": f"{found.observed:.0%}",
            "Slope": f"{found.performance['calibration_slope'].value:.2f}",
        }
        for found in landmarks
    )
    blocks: list[Block] = [
        "At set times since admission (landmarks), the patients still at risk were scored from "
        "their records up to then, by a model built without them. Regression is the AUC of ridge "
        "logistic regression on the last values, fitted afresh for each landmark on the same "
        "folds, and lead is this model's gain over it. A slope of 1 is ideal; below it, the risks "
        "are too extreme.",
        ReportTable(
            f"landmarks{suffix}", "Performance by landmark, with 95% intervals.", data, shown
        ),
    ]
    if data["censored"].any():
        blocks.append(
            "Patients censored before the horizon cannot be scored. That hides more survivors than "
            "early events, so predicted and observed shares, and calibration, are measured after "
            "thinning the early events to match."
        )
    if len(data) > 1:
        chart = landmarks_chart(data, time_label(clock))
        blocks.append(Figure(f"landmarks{suffix}", "AUC through the stay.", chart))
    return Section(f"Through the stay: {label}", blocks)


def comparison(found: Landmark) -> str:
    lead = found.auc_difference.difference
    how = "better" if lead.low > 0 else "worse" if lead.high < 0 else "not clearly different"
    return (
        f"Logistic regression on the last values has an AUC of {found.regression.value:.3f}; this "
        f"model, at {found.performance['auc'].value:.3f}, is {how}."
    )


def drift(landmarks: Sequence[Landmark], clock: Clock, label: str) -> list[str]:
    """The times of the stay at which the average risk was clearly off."""
    cautions = []
    for found in landmarks:
        level = found.performance["calibration_intercept"]
        if (level.low > 0 or level.high < 0) and abs(level.value) > NOTABLE_LOG_ODDS:
            cautions.append(
                f"{label}: {clock.span(found.time)} after admission, the average risk was "
                f"{found.predicted:.0%}, against {found.observed:.0%} observed. For use at that "
                "time, build the model with that --landmark."
            )
    return cautions


def records_section(
    notes: Sequence[str],
    coverage: pd.DataFrame,
    advice: str,
    set_aside: Mapping[str, str],
    study: Study,
) -> Section:
    shown = pd.DataFrame(
        {
            "Variable": map(study.label, coverage["variable"]),
            "Patients measured": coverage["patients"].map("{:.0%}".format),
            "Slices measured": coverage["measured"].map("{:.0%}".format),
            "Filled forward": coverage["filled"].map("{:.0%}".format),
            "Not yet measured": coverage["unknown"].map("{:.0%}".format),
        }
    )
    caption = "Where each variable's slices come from. Filling makes a value seem to persist."
    blocks: list[Block] = [Bullets(notes), advice]
    if len(coverage):
        blocks.append(ReportTable("filled", caption, coverage, shown))
    if set_aside:
        aside = pd.DataFrame(list(set_aside.items()), columns=["Column", "Why it was set aside"])
        blocks.append(ReportTable("set_aside", "Not used.", aside))
    return Section("The data", blocks)
