"""From files of repeated measurements to the moments that a running risk learns from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core.errors import DataError
from bayeside.core.messages import counted, listing
from bayeside.evidence.timeline.hindsight import known_in_hindsight
from bayeside.evidence.timeline.inputs import draft_timeline, with_labels
from bayeside.evidence.timeline.landmarking import at_landmark, landmark_sample, landmark_times
from bayeside.evidence.timeline.options import Duration, TimelineOptions
from bayeside.evidence.timeline.reading.long_table import LongTable
from bayeside.evidence.timeline.reading.outcomes import (
    StayOutcome,
    read_intermediate_event,
    read_stay_outcome,
)
from bayeside.evidence.timeline.reading.records import learn_records
from bayeside.evidence.timeline.reading.stays import Stays, likely_start, read_stays
from bayeside.evidence.timeline.reading.times import DECIMALS, duration, read_clock
from bayeside.evidence.timeline.supermodel import LandmarkData
from bayeside.fitting import screening
from bayeside.fitting.fingerprints import fingerprint
from bayeside.model import Target
from bayeside.model.encoders import Headings, LandmarkEncoder
from bayeside.model.history import Fingerprint
from bayeside.model.longitudinal import Records, latest, typed_as, with_derived
from bayeside.reading import Problems
from bayeside.study import Study

# With more of the patients censored than this, and than left, "eventually" has no meaning.
MOST_CENSORED_WITHOUT_HORIZON = 0.1
MOST_LANDMARKS = 5


@dataclass(frozen=True, eq=False)
class LongitudinalCohort:
    """Everything that was read. The first fate is the one that ends a stay."""

    study: Study
    records: Records
    stays: Stays
    fates: Mapping[str, StayOutcome]
    # For each outcome, the variables that may be evidence.
    evidence: Mapping[str, tuple[str, ...]]
    set_aside: Mapping[str, str]

    @property
    def fate(self) -> StayOutcome:
        return next(iter(self.fates.values()))

    @property
    def variables(self) -> list[str]:
        return sorted({name for names in self.evidence.values() for name in names})

    def landmarks(self) -> list[float]:
        """The chosen one, and 1, 2, 4... slices while patients are left and records go on."""
        clock, found = self.stays.clock, {self.stays.clock.landmark}
        for power in range(10):
            time = round(clock.width * 2**power, DECIMALS)
            if time > np.nanmax(self.stays.last) + clock.width:
                break
            if len(found) < MOST_LANDMARKS and len(at_landmark(self.records, self.fate, time)):
                found.add(time)
        return sorted(found)

    def course(self) -> LandmarkData:
        records, clock = self.records, self.stays.clock
        timeline = draft_timeline(records, self.stays, self.fate, self.variables, self.study)
        timeline = replace(timeline, events=tuple(self.fates)[1:])
        patient, time = landmark_times(records, self.fate, clock.width, self.landmarks())
        inputs = timeline.as_of(records, patient, time)
        origin = {summary.name: summary.variable for summary in timeline.summaries}
        targets = []
        for name, fate in self.fates.items():
            allowed = {"", *self.evidence[name]}
            evidence = tuple(column for column in inputs if origin.get(column, column) in allowed)
            targets.append(Target(name, evidence, fate.written_as, fate.others))
        study = with_labels(self.study, timeline)
        if self.stays.end is not None:
            censored = {"censored": self.fate.censoring_codes.censored}
            study = study.with_options(TimelineOptions.of(study).model_copy(update=censored))
        return LandmarkData(timeline, study, tuple(targets), self.fates, patient, time, inputs)


def fingerprints(encoder: LandmarkEncoder, ward: LongitudinalCohort) -> tuple[Fingerprint, ...]:
    """By which the training patients are known again: all in a check, and thinned in an update."""
    inputs, outcomes, _ = landmark_sample(encoder, ward.records, ward.fate, ward.fates)
    marks = (
        fingerprint(inputs, inputs.columns, name, outcome)
        for name, every in outcomes.items()
        for outcome in (every, every.only(every.weight > 0))
    )
    return tuple(dict.fromkeys(marks))


def read_longitudinal_cohort(
    ledger: LongTable,
    headings: Headings,
    outcomes: Mapping[str, str | None],
    *,
    width: Duration,
    horizon: Duration | None = None,
    landmark: Duration | None = None,
) -> LongitudinalCohort:
    """`outcomes` gives each outcome's column, with the value that is its event if that is said."""
    study, table = ledger.table.study, ledger.table
    table.check_study(also=ledger.entries)
    stays = _stays(ledger, headings, width, horizon, landmark)
    (first, event), *others = outcomes.items()
    problems = Problems()
    with problems.gather():
        records, aside = learn_records(ledger, stays, list(outcomes))
    with problems.gather():
        fate = read_stay_outcome(ledger, stays, first, event)
    problems.refuse()
    fates = [fate, *(read_intermediate_event(ledger, stays, fate, name) for name, _ in others)]
    aside = known_in_hindsight(records, stays, fate, study) | aside
    records = with_derived(records, study)
    if stays.clock.horizon is None and _needs_horizon(fate):
        clock = stays.clock
        chosen = clock.width * max(1, math.ceil(np.nanmedian(fate.time) / clock.width / 2))
        stays = replace(stays, clock=replace(clock, horizon=chosen))
        table.note(
            f"Many patients were censored, so the risk needs a horizon: chose "
            f"{clock.span(chosen)}, half the usual follow-up. Set it with --horizon."
        )
    names = [each.name for each in fates]
    candidates = [
        name
        for name, track in records.tracks.items()
        if name not in aside and study.variable(name).role != "ignore" and len(track.value)
    ]
    evidence = {}
    for each in fates:
        evidence[each.name], barred = screening.allowed_evidence(
            each.name, candidates, names, study
        )
        aside |= barred
        _screen(records, stays, each, evidence[each.name], study)
    for reason in dict.fromkeys(aside.values()):
        table.note(f"Set aside {listing([n for n in aside if aside[n] == reason], 30)}: {reason}.")
    used = {name for names in evidence.values() for name in names}
    if static := sorted(used & records.static):
        table.note(f"Taken as known at admission: {listing(static, 30)}.")
    if empty := int(np.isnan(records.first).sum()):
        table.note(f"Left out {counted(empty, 'patient')} with no record inside the stay.")
    return LongitudinalCohort(
        study, records, stays, dict(zip(names, fates, strict=True)), evidence, aside
    )


def _needs_horizon(fate: StayOutcome) -> bool:
    left = fate.known & ~fate.event
    return bool(fate.censored.mean() > max(MOST_CENSORED_WITHOUT_HORIZON, left.mean()))


def _stays(
    ledger: LongTable,
    headings: Headings,
    width: Duration,
    horizon: Duration | None,
    landmark: Duration | None,
) -> Stays:
    table = ledger.table
    time = table.require(headings.time)
    clock = read_clock(table, time, width)
    if landmark is not None:
        clock = replace(clock, landmark=duration(landmark, clock, "--landmark"))
    if horizon is not None:
        clock = replace(clock, horizon=duration(horizon, clock, "--horizon"))
        if not headings.end or not clock.horizon:
            raise DataError(
                "--horizon must be above 0, and needs --end: the column that says when each stay "
                "ended. Without both, the risk is of the outcome happening at all."
            )
    start = headings.start or likely_start(ledger, headings, clock)
    if start:
        start = time if table.find(start) == time else ledger.require(start).name
    end = headings.end and ledger.require(headings.end).name
    return read_stays(ledger, Headings(table.require(headings.id), time, start, end), clock)


def _screen(
    records: Records, stays: Stays, fate: StayOutcome, evidence: Sequence[str], study: Study
) -> None:
    """Refuse too few events, and leaks. Just before death, true values foretell it as well."""
    clock = stays.clock
    if not evidence:
        raise DataError(f"No column is left that could predict {fate.name!r}.")
    screening.require_events(fate.name, fate.as_last_seen())
    patient = at_landmark(records, fate, clock.landmark)
    had, had_not = fate[patient].within(clock.horizon, clock.landmark).counts
    if min(had, had_not) < screening.FEWEST_EVENTS:
        raise DataError(
            f"At the landmark, {clock.span(clock.landmark)} after admission, "
            f"{counted(len(patient), 'patient')} had a record and were still at risk: "
            f"{had} then had the event {fate.name!r} and {had_not} "
            f"did not. A check needs {screening.FEWEST_EVENTS} of each. Choose another --landmark"
            + " or --horizon" * bool(clock.horizon)
            + (", or a narrower --slice." if clock.landmark == clock.width else ".")
        )
    patient = at_landmark(records, fate, first := min(clock.width, clock.landmark))
    time = np.full(len(patient), first)
    tracks = {name: records.tracks[name] for name in evidence}
    frame = pd.DataFrame(
        {n: typed_as(latest(t, patient, time), t.levels) for n, t in tracks.items()}
    )
    # A copy of the outcome gives away how the stay ends, whatever the horizon.
    screening.refuse_leaks(frame, evidence, fate.name, fate.as_last_seen()[patient], study)
