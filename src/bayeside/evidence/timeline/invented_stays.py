"""Two invented patients, alike at first, whose risks part as their results come in."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.evidence.timeline.analysis import Analysis
from bayeside.evidence.timeline.courses import FEWEST_DESCRIBED, PROGRESS
from bayeside.model.longitudinal import Records, Track
from bayeside.validation.cohort_table import quartiles

MOST_DYNAMIC, MOST_STATIC = 4, 2
# The second patient has the first one's results for this many visits.
VISITS_ALIKE = 2


@dataclass(frozen=True, eq=False)
class InventedStays:
    # Patient 0 takes the median course of those without the event, and 1 turns to the other.
    records: Records
    # A row per `patient` and `time`, with the `risk`, `low` and `high` from the records so far.
    visits: pd.DataFrame


def invent_stays(analysis: Analysis) -> InventedStays | None:
    """From the variables that matter most, with the rest unmeasured. None if no course is known."""
    real, courses = analysis.cohort.records, analysis.courses
    if not (dynamic := analysis.ranked(courses["variable"].tolist())[:MOST_DYNAMIC]):
        return None
    times = _visit_times(analysis)
    patient, visit = np.divmod(np.arange(2 * len(times)), len(times))
    worsened = (patient == 1) & (visit >= min(VISITS_ALIKE, len(times) - 1))
    step = np.round(visit * (len(PROGRESS) - 1) / (len(times) - 1)).astype(int)
    tracks = {}
    for name in analysis.ranked([column.name for column in analysis.encoder.static])[:MOST_STATIC]:
        if len((track := real.tracks[name]).value) >= FEWEST_DESCRIBED:
            usual = (
                np.bincount(track.value.astype(int)).argmax()
                if track.levels
                else quartiles(track.value)[1]
            )
            tracks[name] = Track(
                track.levels, np.arange(2), np.full(2, -np.inf), np.full(2, usual, float)
            )
    static = frozenset(tracks)
    for name in dynamic:
        own, levels = courses[courses["variable"] == name], real.tracks[name].levels
        usual = (own["mean"].round() if levels else own["median"]).to_numpy().reshape(2, -1)
        tracks[name] = Track(levels, patient, times[visit], usual[worsened.astype(int), step])
    records = Records(pd.RangeIndex(2), tracks, static)
    inputs = analysis.encoder.as_of(records, patient, times[visit])
    risks = analysis.model.estimate(inputs)[["risk", "low", "high"]].round(4)
    return InventedStays(
        records, pd.DataFrame({"patient": patient, "time": times[visit]}).join(risks)
    )


def _visit_times(analysis: Analysis) -> Floats:
    """Whole slices apart, over the usual time to the event, and within what the model has seen."""
    outcome, width, seen = analysis.cohort.outcome, analysis.clock.width, analysis.encoder.slices
    if seen < 2:
        return np.array([0, width / 2])
    usual = min(np.median(outcome.time[outcome.event]) / width, seen - 1)
    apart = max(1, int(usual / (len(PROGRESS) - 1)))
    return np.asarray(np.arange(0, seen, apart)[: len(PROGRESS)] * width, float)
