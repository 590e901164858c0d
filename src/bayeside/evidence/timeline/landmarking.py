"""The moments of each stay at which a risk is learned or checked."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.evidence.timeline.reading.times import DECIMALS
from bayeside.model.encoders import LandmarkEncoder
from bayeside.model.longitudinal import Records, latest, slice_number
from bayeside.model.outcome import Labelled, Outcome
from bayeside.validation.censoring import thinning

# Past these, each patient gives only every second moment, or third, and so on.
MOST_MOMENTS = 60_000
MOST_MOMENTS_PER_PATIENT = 16
# A risk is asked for while records come in, and a long silence after them would swamp that time.
STALE_SLICES = 2


def at_landmark(records: Records, fate: Outcome, landmark: float) -> Integers:
    """The patients who have a record by then, and are still at risk."""
    return np.flatnonzero((records.first <= landmark) & fate.at_risk(landmark))


def landmark_times(
    records: Records, fate: Outcome, width: float, landmarks: Sequence[float]
) -> tuple[Integers, Floats]:
    """Patients and times: landmarks, first records, slices' starts, and records past their middle.

    Risks are asked for both at set times, when values are old, and as new ones come in.
    Whether a moment is chosen never depends on what happens after it.
    """
    first = records.first
    known = np.flatnonzero(~np.isnan(first) & fate.at_risk(-np.inf))
    halves = 2 * (slice_number(fate.time[known], width) + 1)
    starts = np.zeros(len(first), np.int64)
    starts[known] = np.cumsum(halves) - halves
    patient = np.repeat(known, halves)
    half = np.arange(len(patient)) - starts[patient]
    time = np.where(half % 2, np.nan, np.round(half * width / 2, DECIMALS))
    opening = starts[known] + 2 * slice_number(np.fmin(first, fate.time)[known], width)
    time[opening] = first[known].clip(0)
    for track in records.tracks.values():
        rows = (track.time > 0) & fate[track.patient].at_risk(track.time)
        numbers = slice_number(track.time[rows], width / 2)
        late = numbers % 2 == 1
        np.fmin.at(time, (starts[track.patient[rows]] + numbers)[late], track.time[rows][late])

    def usable(patient: Integers, time: Floats) -> Flags:
        return (first[patient] <= time) & fate[patient].at_risk(time)

    kept = usable(patient, time)
    kept[kept] = _since_a_record(records, patient[kept], time[kept]) <= STALE_SLICES * width
    room = max(2 * len(known), min(MOST_MOMENTS, MOST_MOMENTS_PER_PATIENT * len(known)))
    kept &= (half + by_id(records)[patient]) % max(1, math.ceil(kept.sum() / max(room, 1))) == 0
    kept &= ~np.isin(time, landmarks)
    patient = np.concatenate([patient[kept], np.tile(known, len(landmarks))])
    time = np.concatenate([time[kept], np.repeat(landmarks, len(known))])
    patient, time = patient[kept := usable(patient, time)], time[kept]
    order = np.lexsort([time, by_id(records)[patient]])
    return patient[order], time[order]


def _since_a_record(records: Records, patient: Integers, time: Floats) -> Floats:
    newest = (latest(replace(t, value=t.time), patient, time) for t in records.tracks.values())
    return np.asarray(time - reduce(np.fmax, newest))


def by_id(records: Records) -> Integers:
    """Each patient's place in order of id, which the order of a file's rows cannot change."""
    return np.argsort(np.argsort(records.ids.astype(str).str.casefold().to_numpy(str)))


def landmark_sample(
    encoder: LandmarkEncoder, records: Records, ending: Outcome, outcomes: Mapping[str, Outcome]
) -> Labelled:
    """The patients at risk at the model's landmark. Those whom thinning leaves out weigh 0."""
    horizon, landmark = encoder.clock.horizon, encoder.clock.landmark
    patient = at_landmark(records, ending, landmark)
    patient = patient[np.argsort(by_id(records)[patient])]
    inputs = encoder.as_of(records, patient, np.full(len(patient), landmark))
    seen = {name: at_horizon(each[patient], horizon, landmark) for name, each in outcomes.items()}
    return Labelled(inputs.set_axis(records.ids[patient]), seen, [])


def at_horizon(outcome: Outcome, horizon: float | None, landmark: float) -> Outcome:
    return outcome.within(horizon, landmark).weighted(thinning(outcome, horizon, landmark))
