"""Landmarking: the landmark times, the stacked landmark data, and the supermodel fitted to them.

At a landmark time, the patients still at risk are described by their records up to then.
Van Houwelingen (2007), Scandinavian Journal of Statistics 34:70-85.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.logistic import expit
from bayeside.core.messages import Message
from bayeside.evidence.timeline.inputs import ELAPSED, draft_encoder, with_labels, with_ranges
from bayeside.evidence.timeline.longitudinal_cohort import LongitudinalCohort
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.evidence.timeline.reading.outcomes import risk_set
from bayeside.evidence.timeline.reading.stays import DECIMALS
from bayeside.fitting.input_network import input_tables
from bayeside.fitting.sample import Sample
from bayeside.model import RiskModel, Source, Target
from bayeside.model.dynamics import Dynamics
from bayeside.model.encoders import LandmarkEncoder, code
from bayeside.model.longitudinal import Records, latest, slice_number
from bayeside.model.outcome import Labelled, Outcome
from bayeside.network import AdditiveNode, Gaussian, Network
from bayeside.network.plan import AdditivePlan
from bayeside.network.tables import Tables
from bayeside.reading.levels import is_yes_no
from bayeside.reading.outcomes import declaration
from bayeside.study import Study
from bayeside.validation.censoring import censoring_weights

if TYPE_CHECKING:
    from bayeside.fitting.bases import Basis

MOST_CHECKED_LANDMARKS = 5
# Past these, each patient gives only every second landmark time, or third, and so on.
MOST_ROWS, MOST_ROWS_PER_PATIENT = 60_000, 16
# A risk is asked for while records come in, and a long silence after them would swamp that time.
STALE_SLICES = 2
# The main landmark's rows weigh at least this much, relative to all other rows together.
LANDMARK_ODDS = 0.5
# A design effect must raise the effective size by this factor to be worth a second fit.
WORTH_REFITTING = 1.2
# Enough rows to see how far summing out gaps moves the average risk.
MOST_FOR_RECALIBRATION = 1000
# Multiples of the golden ratio spread evenly over a stay, however many patients there are.
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class LandmarkData:
    """The stacked data: a row per patient and landmark time, in that order, with its inputs."""

    encoder: LandmarkEncoder
    study: Study
    targets: tuple[Target, ...]
    # An entry per patient, not per row.
    outcomes: Mapping[str, Outcome]
    patient: Integers
    time: Floats
    inputs: pd.DataFrame

    def take(self, rows: Flags) -> "LandmarkData":
        return replace(
            self, patient=self.patient[rows], time=self.time[rows], inputs=self.inputs[rows]
        )

    def outcome(self, name: str) -> Outcome:
        """Each row's status at the horizon after its landmark time."""
        return self.outcomes[name][self.patient].within(self.encoder.clock.horizon, self.time)


def checked_landmarks(cohort: LongitudinalCohort) -> list[float]:
    """The main landmark, and 1, 2, 4... slices while patients are left and records go on."""
    clock, found = cohort.clock, {cohort.clock.landmark}
    for power in range(10):
        time = round(clock.width * 2**power, DECIMALS)
        if (
            time > np.nanmax(cohort.stays.last) + clock.width
            or len(found) == MOST_CHECKED_LANDMARKS
        ):
            break
        if len(risk_set(cohort.records, cohort.outcome, time)):
            found.add(time)
    return sorted(found)


def landmark_times(cohort: LongitudinalCohort) -> tuple[Integers, Floats]:
    """Patients and times: checked landmarks, first records, slices' starts, and late records.

    Risks are asked for both at set times, when values are old, and as new ones come in: hence the
    first record of a slice's second half. No time is chosen by what happens after it.
    """
    records, outcome, width = cohort.records, cohort.outcome, cohort.clock.width
    first, landmarks = records.first, checked_landmarks(cohort)
    known = np.flatnonzero(~np.isnan(first) & outcome.at_risk(-np.inf))
    halves = 2 * (slice_number(outcome.time[known], width) + 1)
    starts = np.zeros(len(first), np.int64)
    starts[known] = np.cumsum(halves) - halves
    patient = np.repeat(known, halves)
    half = np.arange(len(patient)) - starts[patient]
    time = np.where(half % 2, np.nan, np.round(half * width / 2, DECIMALS))
    opening = starts[known] + 2 * slice_number(np.fmin(first, outcome.time)[known], width)
    time[opening] = first[known].clip(0)
    for track in records.tracks.values():
        rows = (track.time > 0) & outcome[track.patient].at_risk(track.time)
        numbers = slice_number(track.time[rows], width / 2)
        late = numbers % 2 == 1
        np.fmin.at(time, (starts[track.patient[rows]] + numbers)[late], track.time[rows][late])

    def usable(patient: Integers, time: Floats) -> Flags:
        return (first[patient] <= time) & outcome[patient].at_risk(time)

    kept = usable(patient, time)
    recorded = (replace(track, value=track.time) for track in records.tracks.values())
    newest = reduce(np.fmax, (latest(track, patient[kept], time[kept]) for track in recorded))
    kept[kept] = time[kept] - newest <= STALE_SLICES * width
    room = max(2 * len(known), min(MOST_ROWS, MOST_ROWS_PER_PATIENT * len(known)))
    kept &= (half + by_id(records)[patient]) % max(1, math.ceil(kept.sum() / max(room, 1))) == 0
    kept &= ~np.isin(time, landmarks)
    patient = np.concatenate([patient[kept], np.tile(known, len(landmarks))])
    time = np.concatenate([time[kept], np.repeat(landmarks, len(known))])
    patient, time = patient[kept := usable(patient, time)], time[kept]
    order = np.lexsort([time, by_id(records)[patient]])
    return patient[order], time[order]


def by_id(records: Records) -> Integers:
    """Each patient's place in order of id, which the order of a file's rows cannot change."""
    return np.argsort(np.argsort(records.ids.astype(str).str.casefold().to_numpy(str)))


def landmark_data(cohort: LongitudinalCohort) -> LandmarkData:
    encoder = draft_encoder(cohort)
    patient, time = landmark_times(cohort)
    inputs = encoder.as_of(cohort.records, patient, time)
    targets = []
    for name, outcome in cohort.outcomes.items():
        allowed = {"", *cohort.evidence[name]}
        evidence = tuple(column for column in inputs if encoder.variable_of(column) in allowed)
        targets.append(replace(outcome.target, evidence=evidence))
    study = _with_directions(with_labels(cohort.study, encoder), encoder)
    if cohort.stays.end is not None:
        # Of the values in words, only those that the study was allowed to remember.
        placed = declaration(study, cohort.outcome.name).placements
        values = cohort.outcome.censoring_codes.censored
        censored = {"censored": tuple(v for v in values if v in placed or is_yes_no([v]))}
        study = study.with_options(TimelineOptions.of(study).model_copy(update=censored))
    return LandmarkData(encoder, study, tuple(targets), cohort.outcomes, patient, time, inputs)


def _with_directions(study: Study, encoder: LandmarkEncoder) -> Study:
    """A variable's `monotone` binds each summary of its values, and so its latest value."""
    variables = dict(study.variables)
    for summary in encoder.summaries:
        if (source := study.variable(summary.variable)).monotone and summary.how != "unmeasured":
            bound = {"monotone": source.monotone, "levels": source.levels}
            variables[summary.name] = variables[summary.name].model_copy(update=bound)
    return study.model_copy(update={"variables": variables})


def landmark_sample(
    encoder: LandmarkEncoder, records: Records, terminal: Outcome, outcomes: Mapping[str, Outcome]
) -> Labelled:
    """The patients at risk at the model's landmark."""
    horizon, landmark = encoder.clock.horizon, encoder.clock.landmark
    patient = risk_set(records, terminal, landmark)
    patient = patient[np.argsort(by_id(records)[patient])]
    inputs = encoder.as_of(records, patient, np.full(len(patient), landmark))
    seen = {name: at_horizon(each[patient], horizon, landmark) for name, each in outcomes.items()}
    return Labelled(inputs.set_axis(records.ids[patient]), seen, [])


def at_horizon(outcome: Outcome, horizon: float | None, landmark: float) -> Outcome:
    """Follow-up from the landmark, cut at the horizon. It is kept only if anyone is censored."""
    seen = outcome.within(horizon, landmark)
    return seen.at(horizon or np.inf) if seen.censored.any() else seen


def fit_supermodel(
    data: LandmarkData, dynamics: Dynamics | None = None, *, intervals: bool = True
) -> RiskModel:
    """logit P(event within the horizon of s | at risk at s) = α(s) + Σ f(summary at s).

    The effects f are the same at every landmark time s, and censoring is assumed independent.
    Everything is learned here, so folds can repeat it. The model only carries the `dynamics`.
    """
    # These load SciPy, which predicting does without.
    from bayeside.fitting.additive import balanced, bases_of, expected_design
    from bayeside.fitting.network_error import with_network_error

    # Knots, states and the input network come from one row of each patient.
    starts = np.flatnonzero(np.diff(data.patient, prepend=-1))
    places = (np.arange(len(starts)) * _GOLDEN) % 1
    chosen = starts + (places * np.diff(starts, append=len(data.patient))).astype(np.intp)
    sample = Sample.of(data.inputs.iloc[chosen], list(data.inputs), data.study)
    tables = Tables(input_tables(sample, data.study))
    coded = [code(data.inputs[column.name], column) for column in sample.columns]
    codes, values = (np.array(part) for part in zip(*coded, strict=True))
    codes = sample.without_rare_levels(codes)
    nodes, prevalences, barred = [], [], data.study.arcs.forbidden
    for target in data.targets:
        outcome = data.outcome(target.name)
        known = np.flatnonzero(outcome.known)
        weights = _row_weights(data, target.name, known)
        parents = [
            n for n in target.evidence if (data.encoder.variable_of(n), target.name) not in barred
        ]
        # Times are compared within patients, so tempering already overstates the doubt in α(s).
        bases = [replace(b, widened=b.term.parent != ELAPSED) for b in bases_of(sample, parents)]
        terms = tuple(basis.term for basis in bases)
        own = (
            (codes, values)
            if outcome.known.all()
            else (codes.take(known, 1), values.take(known, 1))
        )
        design = expected_design(terms, tables, *own)
        horizon = data.encoder.clock.horizon
        node = _tempered(target.name, design, outcome[known], bases, weights, horizon, intervals)
        node = with_network_error(node, tables, sample) if intervals else node
        risks = expit(design @ node.weights)
        prevalences.append(float(np.interp(chosen, known, risks).mean()))
        some = np.linspace(0, len(known) - 1, min(len(known), MOST_FOR_RECALIBRATION)).astype(int)
        rows, plan = known[some], AdditivePlan(tables, node)
        nodes.append(
            _recalibrated(plan, codes[:, rows], values[:, rows], risks[some], weights[some])
        )
    tables = balanced(tables, list(zip(nodes, prevalences, strict=True)))
    events = data.outcomes[data.targets[0].name].event[data.patient[starts]].sum()
    during = [data.study.labels(name) for name in data.encoder.events]
    return RiskModel(
        study=data.study.for_model(),
        columns=sample.columns,
        network=Network((*tables.nodes, *nodes)),
        targets=data.targets,
        sources=(Source("timeline", len(starts), int(events)),),
        cautions=tuple(Message("timeline.holds_until_event", outcome=label) for label in during),
        encoder=replace(with_ranges(data.encoder, sample.columns), dynamics=dynamics),
    )


def _row_weights(data: LandmarkData, name: str, known: Integers) -> Floats:
    """Censoring weights, raised at the main landmark.

    Dividing by each patient's number of rows would favour short stays, and so early deaths.
    """
    clock = data.encoder.clock
    weights = censoring_weights(data.outcomes[name][data.patient], clock.horizon, data.time)[known]
    main = data.time[known] == clock.landmark
    weights[main] *= max(1.0, LANDMARK_ODDS * (~main).sum() / max(main.sum(), 1))
    return weights


def _tempered(
    name: str,
    design: Floats,
    outcome: Outcome,
    bases: "list[Basis]",
    weights: Floats,
    horizon: float | None,
    intervals: bool,
) -> AdditiveNode:
    """The node, with the likelihood tempered because a patient's rows are not independent.

    The power is ΣW / ΣW² over patients' total weights W: Kish's effective size. With a horizon,
    a patient's rows differ in outcome, so the design effect is estimated from the residuals.
    """
    from bayeside.fitting.posterior import learn_node

    # Numbered in the rows' order, so that not even a sum's rounding depends on the file's order.
    patient = np.cumsum(np.diff(outcome.group, prepend=-1) != 0)
    totals = np.bincount(patient, weights)
    least, most = totals.sum() / (totals @ totals), weights.sum() / (weights @ weights)
    learn = partial(learn_node, name, design, outcome, bases, intervals=intervals)
    node = learn(power=least * weights)
    if horizon is None:
        return node
    residuals = outcome.y - expit(design @ node.weights)
    sums = np.bincount(patient, weights * residuals)
    measured = min(most, weights @ residuals**2 / (sums @ sums))
    if measured < WORTH_REFITTING * least:
        return node
    return learn(power=measured * weights)


def _recalibrated(
    plan: AdditivePlan, codes: Integers, values: Floats, fitted: Floats, shares: Floats
) -> AdditiveNode:
    """The node, after one Newton step in α(s) that takes predicted risks to the `fitted` ones.

    Learning gives a gap its expected term, while a prediction averages the risk over it.
    That draws risks towards a half, most of all early in a stay, when most is unknown.
    """
    node = plan.node
    risks, damping = plan.risks_and_damping(codes, values)
    place = node.parents.index(ELAPSED)
    free, term = np.r_[0, node.spans[place]], node.continued.terms[place]
    design = np.insert(term.at(values[plan.parent_numbers[place]]), 0, 1.0, axis=1)
    slopes = damping[:, None] * design
    curvature = slopes.T * (shares * risks * (1 - risks)) @ slopes
    curvature += 1e-3 * np.trace(curvature) * np.eye(len(free))
    weights = node.weights.copy()
    weights[free] += np.linalg.solve(curvature, (shares * (fitted - risks)) @ slopes)
    posterior = Gaussian(node.moments.mean + weights - node.weights, node.moments.covariance)
    return replace(node, weights=weights, posterior=(posterior,))
