"""Cross-validation by patient, at landmarks, beside logistic regression on last values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeside.core import parallel
from bayeside.core.arrays import Floats, Integers
from bayeside.evidence.timeline.landmarking import at_horizon
from bayeside.evidence.timeline.supermodel import LandmarkData
from bayeside.fitting.screening import FEWEST_EVENTS
from bayeside.validation.discrimination import (
    AucDifference,
    Estimate,
    auc,
    compare_auc,
    youden_cutoff,
)
from bayeside.validation.performance import Performance, assess
from bayeside.validation.resampling import Scored

# Enough training patients to place a cut-off.
MOST_FOR_CUTOFF = 600
INVERSE_PENALTY = 0.1


@dataclass(frozen=True, eq=False)
class Landmark:
    """How one outcome's risks fared at one time since admission."""

    time: float
    performance: Performance
    regression: Estimate
    auc_difference: AucDifference
    # At risk, but not followed to the horizon.
    censored: int
    # The share with the event, allowing for them; and the mean risk of the same patients.
    observed: float
    predicted: float


def check_landmarks(
    course: LandmarkData, landmarks: Sequence[float], folds: Integers, jobs: int
) -> dict[str, list[Landmark]]:
    """`folds` has one for each moment, the same for all of a patient's."""
    shared = course, folds, tuple(landmarks)
    numbers = np.unique(folds).tolist()
    parts = parallel.spread(_score_fold, shared, numbers, jobs=jobs, label="Cross-validating")
    scores = np.nansum(parts, axis=0)
    found: dict[str, list[Landmark]] = {}
    for (risks, cutoffs, rival), target in zip(scores, course.targets, strict=True):
        name, outcome = target.name, course.fates[target.name][course.patient]
        found[name] = []
        for time in landmarks:
            rows = np.flatnonzero((course.time == time) & outcome.at_risk(time))
            seen = at_horizon(outcome[rows], course.timeline.clock.horizon, time)
            if min(seen.counts) < FEWEST_EVENTS:
                continue
            scored, known = Scored.of(seen, risks[rows], cutoffs[rows]), rows[seen.known]
            found[name].append(
                Landmark(
                    time,
                    assess(name, scored, "cross-validation"),
                    auc(scored.outcome.y, rival[known]),
                    compare_auc(scored.outcome.y, risks[known], rival[known]),
                    len(rows) - len(known),
                    float(np.average(seen.event, weights=seen.weight)),
                    float(risks[rows][seen.weight > 0].mean()),
                )
            )
    return found


def _score_fold(shared: tuple[LandmarkData, Integers, tuple[float, ...]], fold: int) -> Floats:
    """(outcome; risk, cut-off or the regression's score; moment), NaN outside the fold."""
    course, folds, landmarks = shared
    model, timeline = course.take(folds != fold).fit(), course.timeline
    last = [c.name for c in timeline.static] + [
        s.name for s in timeline.summaries if s.how == "last"
    ]
    scores = np.full((len(course.targets), 3, len(folds)), np.nan)
    for (risks, cutoffs, rival), target in zip(scores, course.targets, strict=True):
        outcome = course.outcome(target.name)
        values = course.inputs[[name for name in last if name in target.evidence]]
        for time in landmarks:
            known = (course.time == time) & outcome.known
            train, test = np.flatnonzero(known & (folds != fold)), known & (folds == fold)
            if not test.any() or not all(outcome[train].counts):
                continue
            risks[test] = model.risks(course.inputs[test], target.name)
            rival[test] = _regression(values.iloc[train], outcome[train].y, values[test])
            if time == timeline.clock.landmark:
                some = train[:: len(train) // MOST_FOR_CUTOFF + 1]
                own = model.risks(course.inputs.iloc[some], target.name)
                cutoffs[folds == fold] = youden_cutoff(outcome[some].y, own)
    return scores


def _regression(train: pd.DataFrame, outcome: Floats, test: pd.DataFrame) -> Floats:
    """Ridge logistic regression on trimmed, median-filled, standardised values."""
    from sklearn.pipeline import make_pipeline

    from bayeside.validation.comparators import preprocessing, ridge_regression

    if not train.shape[1]:
        return np.full(len(test), outcome.mean())
    both, measured = pd.concat([train, test]), train.select_dtypes("number")
    both[list(measured)] = both[list(measured)].clip(
        measured.quantile(0.01), measured.quantile(0.99), axis="columns"
    )
    pipeline = make_pipeline(preprocessing(train), ridge_regression(INVERSE_PENALTY))
    return np.asarray(
        pipeline.fit(both[: len(train)], outcome).predict_proba(both[len(train) :])[:, 1]
    )
