"""Cross-validation by patient, at landmarks, beside logistic regression on last values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core import parallel
from bayeside.core.arrays import Floats, Integers, as_floats
from bayeside.core.logistic import expit, fit_logistic
from bayeside.core.messages import Message
from bayeside.evidence.timeline.landmarking import (
    LandmarkData,
    at_horizon,
    by_id,
    fit_supermodel,
    landmark_sample,
)
from bayeside.evidence.timeline.longitudinal_cohort import LongitudinalCohort
from bayeside.fitting.fingerprints import fingerprint
from bayeside.fitting.linkage import identifiers_in, roster_of
from bayeside.fitting.screening import FEWEST_EVENTS
from bayeside.model.encoders import LandmarkEncoder
from bayeside.model.history import Fingerprint
from bayeside.model.roster import Roster
from bayeside.validation.censoring import Weighted
from bayeside.validation.discrimination import (
    AucDifference,
    Estimate,
    auc,
    compare_auc,
    youden_cutoff,
)
from bayeside.validation.performance import Performance, assess
from bayeside.validation.resampling import Scored, assign_folds

# Enough training patients to place a cut-off.
MOST_FOR_CUTOFF = 600
# The comparator's prior precision.
PENALTY = 10.0


@dataclass(frozen=True, eq=False)
class LandmarkPerformance:
    """How one outcome's risks fared at one time since admission."""

    time: float
    performance: Performance
    comparator_auc: Estimate
    auc_difference: AucDifference


# By outcome, and then by landmark time.
LandmarkChecks = dict[str, dict[float, LandmarkPerformance]]


def patient_folds(cohort: LongitudinalCohort, count: int, seed: int) -> Integers:
    """Each stay's fold, stratified on the outcome as it stands at the main landmark."""
    # A patient's stays are one unit, which takes its place from the first of their ids.
    units = pd.Series(by_id(cohort.records)).groupby(cohort.person).transform("min").to_numpy()
    clock, by_patient = cohort.clock, replace(cohort.outcome, group=units)
    outcome = by_patient.within(clock.horizon, clock.landmark)
    return np.asarray(assign_folds(outcome, repeats=1, seed=seed, folds=count)[0])


def roster(encoder: LandmarkEncoder, cohort: LongitudinalCohort) -> Roster:
    """Of the training patients whom a check or an update would score."""
    sample = landmark_sample(
        encoder, cohort.records, cohort.outcome, cohort.outcomes
    ).with_outcome()
    return roster_of(sample, sample.prepared.columns, identifiers_in(sample.prepared.index))


def fingerprints(encoder: LandmarkEncoder, cohort: LongitudinalCohort) -> tuple[Fingerprint, ...]:
    """To recognise the training patients in a check or an update."""
    inputs, outcomes, *_ = landmark_sample(encoder, cohort.records, cohort.outcome, cohort.outcomes)
    return tuple(fingerprint(inputs, inputs.columns, name, y) for name, y in outcomes.items())


def check_landmarks(
    data: LandmarkData, landmarks: Sequence[float], folds: Integers, jobs: int
) -> LandmarkChecks:
    """`folds` has one for each row, the same for all of a patient's."""
    shared = data, folds, tuple(landmarks)
    numbers = np.unique(folds).tolist()
    parts = parallel.spread(
        _score_fold, shared, numbers, jobs=jobs, label=Message("core.stage.folds")
    )
    scores = np.nansum(parts, axis=0)
    found: LandmarkChecks = {}
    for (risks, cutoffs, comparator), target in zip(scores, data.targets, strict=True):
        name, outcome = target.name, data.outcomes[target.name][data.patient]
        found[name] = {}
        for time in landmarks:
            rows = np.flatnonzero((data.time == time) & outcome.at_risk(time))
            seen = at_horizon(outcome[rows], data.encoder.clock.horizon, time)
            if min(seen.counts) < FEWEST_EVENTS:
                continue
            scored = Scored.of(seen, risks[rows], cutoffs[rows])
            theirs = comparator[rows[scored.rows]]
            found[name][time] = LandmarkPerformance(
                time,
                assess(name, scored, "cross-validation"),
                auc(scored.weighted, theirs),
                compare_auc(scored.weighted, scored.risks[0], theirs),
            )
    return found


def _score_fold(shared: tuple[LandmarkData, Integers, tuple[float, ...]], fold: int) -> Floats:
    """(outcome; risk, cut-off or the comparator's score; row), NaN outside the fold."""
    data, folds, landmarks = shared
    model, encoder = fit_supermodel(data.take(folds != fold), intervals=False), data.encoder
    last = [column.name for column in encoder.static]
    last += [summary.name for summary in encoder.summaries if summary.how == "last"]
    scores = np.full((len(data.targets), 3, len(folds)), np.nan)
    for (risks, cutoffs, comparator), target in zip(scores, data.targets, strict=True):
        outcome = data.outcome(target.name)
        values = data.inputs[[name for name in last if name in target.evidence]]
        for time in landmarks:
            at_risk = (data.time == time) & (outcome.known | outcome.censored)
            train, test = np.flatnonzero(at_risk & (folds != fold)), at_risk & (folds == fold)
            if not test.any() or not all(outcome[train].counts):
                continue
            seen = outcome[train].at(encoder.clock.horizon or np.inf)
            risks[test] = model.risks(data.inputs[test], target.name)
            comparator[test] = _comparator(values.iloc[train], Weighted.of(seen), values[test])
            if time == encoder.clock.landmark:
                some = slice(None, None, len(train) // MOST_FOR_CUTOFF + 1)
                own = model.risks(data.inputs.iloc[train[some]], target.name)
                cutoffs[folds == fold] = youden_cutoff(seen[some], own)
    return scores


def _comparator(train: pd.DataFrame, seen: Weighted, test: pd.DataFrame) -> Floats:
    """Ridge logistic regression on trimmed, median-filled, standardised values.

    A category has an indicator for each level, and its gaps take the commonest.
    """
    learned = slice(len(train))
    columns = [np.ones(len(train) + len(test))]
    for name, column in train.items():
        values = np.append(as_floats(column), as_floats(test[name]))
        gaps = np.isnan(values)
        if not len(known := values[learned][~gaps[learned]]):
            continue
        if column.dtype == "category":
            levels, counts = np.unique(known, return_counts=True)
            columns.extend(np.where(gaps, levels[counts.argmax()], values) == levels[:, None])
            continue
        low, high = np.quantile(known, [0.01, 0.99])
        if low < high:
            values = np.where(gaps, np.median(known.clip(low, high)), values.clip(low, high))
            columns.append((values - values[learned].mean()) / values[learned].std())
    design, precision = np.array(columns).T, np.append(0.0, np.full(len(columns) - 1, PENALTY))
    fit = fit_logistic(design[learned], seen.y, weight=seen.weight, precision=precision)
    return expit(design[len(train) :] @ fit.coefficients)
