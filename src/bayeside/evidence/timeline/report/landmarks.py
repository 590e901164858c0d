"""How the risk fared at each time of the stay."""

from collections.abc import Iterable, Iterator

import pandas as pd

from bayeside.core.messages import Message
from bayeside.evidence.timeline.analysis import Analysis
from bayeside.evidence.timeline.report.figures import landmarks_chart
from bayeside.evidence.timeline.report.wording import moment, time_axis
from bayeside.evidence.timeline.validation import LandmarkPerformance
from bayeside.report.content import Block, Figure, Narrative, ReportTable, Section
from bayeside.report.formatting import headed, number, risk_figure, share_figure

NOTABLE_LOG_ODDS = 0.1


def landmarks_table(landmarks: Iterable[LandmarkPerformance]) -> pd.DataFrame:
    rows = []
    for found in landmarks:
        own, difference = found.performance.summary(), found.auc_difference.difference
        figures = ("n", "events", "auc", "auc_low", "auc_high", "calibration_slope")
        rows.append(
            {"landmark": found.time, **{key: own[key] for key in figures}}
            | {key: own[key] for key in ("censored", "observed")}
            | {"predicted": own["mean_risk"]}
            | {"regression_auc": found.comparator_auc.value, "lead": difference.value}
            | {"lead_low": difference.low, "lead_high": difference.high}
        )
    return pd.DataFrame(rows).round(6)


def landmarks_section(analysis: Analysis, outcome: str) -> Section:
    landmarks, clock = analysis.checks[outcome].values(), analysis.clock
    data, name = landmarks_table(landmarks), f"landmarks{analysis.suffix(outcome)}"
    rows = (
        (
            moment(clock, found.time),
            Message("timeline.landmarks.counts", n=own.n, events=own.events),
            number(own["auc"], ".2f"),
            number(found.comparator_auc.value, ".2f"),
            number(found.auc_difference.difference, "+.2f"),
            risk_figure(own.mean_risk),
            share_figure(own.observed.value),
            number(own["calibration_slope"].value, ".2f"),
        )
        for found in landmarks
        for own in [found.performance]
    )
    keys = "when", "counts", "auc", "regression", "gain", "predicted", "observed", "slope"
    shown = headed(rows, *(f"timeline.heading.{key}" for key in keys))
    told = (
        Message(
            "timeline.landmarks.result",
            auc=found.performance["auc"],
            time=clock.span(found.time),
            n=found.performance.n,
        )
        for found in landmarks
    )
    blocks: list[Block] = [
        Message("timeline.landmarks.opening"),
        Narrative(Message("timeline.landmarks.narrative", results=told)),
        ReportTable(name, Message("timeline.landmarks.table"), data, shown),
    ]
    if data["censored"].any():
        blocks.append(Message("timeline.report.censoring"))
    if len(data) > 1:
        size, axis = time_axis(clock, data["landmark"].max())
        chart = landmarks_chart(data.assign(landmark=(data["landmark"] / size).round(2)), axis)
        blocks.append(Figure(name, Message("timeline.landmarks.figure"), chart))
    return Section(Message("timeline.landmarks", outcome=analysis.study.labels(outcome)), blocks)


def comparison(found: LandmarkPerformance) -> Message:
    difference = found.auc_difference.difference
    how = "better" if difference.low > 0 else "worse" if difference.high < 0 else "unclear"
    own, other = found.performance["auc"].value, found.comparator_auc.value
    return Message(f"timeline.comparison.{how}", auc=own, comparator=other)


def miscalibrated_times(analysis: Analysis, outcome: str) -> Iterator[Message]:
    """The other times of the stay at which the average risk was clearly off."""
    for time, found in analysis.checks[outcome].items():
        level = found.performance["calibration_intercept"]
        off = (level.low > 0 or level.high < 0) and abs(level.value) > NOTABLE_LOG_ODDS
        if off and time != analysis.clock.landmark:
            yield Message(
                "timeline.miscalibrated_at",
                outcome=analysis.study.labels(outcome),
                time=analysis.clock.span(time),
                predicted=found.performance.mean_risk,
                observed=found.performance.observed.value,
            )
