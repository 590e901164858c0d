"""From repeated measurements to a validated running risk, and the trajectories behind it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from bayeside import reading
from bayeside.core import parallel, progress
from bayeside.core.arrays import Integers
from bayeside.core.files import StrPath, check_folder
from bayeside.core.messages import Message
from bayeside.evidence.timeline import coverage
from bayeside.evidence.timeline.landmarking import by_id
from bayeside.evidence.timeline.longitudinal_cohort import (
    LongitudinalCohort,
    fingerprints,
    read_longitudinal_cohort,
)
from bayeside.evidence.timeline.options import Duration
from bayeside.evidence.timeline.reading.long_table import read_long_table
from bayeside.evidence.timeline.report import risk as shown
from bayeside.evidence.timeline.trajectories import trajectories
from bayeside.evidence.timeline.validation import check_landmarks
from bayeside.model.encoders import Headings, LandmarkEncoder
from bayeside.model.history import History
from bayeside.reading.arguments import Columns, Events, as_names, events_by_name
from bayeside.report import Report, Section, Verdict, verdict
from bayeside.report.model import curves_section
from bayeside.report.performance import performance_section
from bayeside.study import Study, in_language
from bayeside.validation.performance import Performance
from bayeside.validation.resampling import assign_folds
from bayeside.workflows.results import Results

FOLDS, QUICK_FOLDS = 10, 5
NO_END = (
    "The files do not say when stays ended, so patients who had already died or left may have "
    "been counted as at risk, which flatters the AUC. Any who were lost to follow-up count as "
    "never having the event, which lowers the risks. Give --end if you have it."
)


def timeline(
    source: reading.Source,
    outcome: Columns,
    *,
    id: str,
    time: str,
    slice: Duration,
    event: Events = None,
    start: str | None = None,
    end: str | None = None,
    patients: reading.Source | None = None,
    horizon: Duration | None = None,
    landmark: Duration | None = None,
    study: StrPath | Study | None = None,
    out: StrPath | None = None,
    seed: int = 0,
    jobs: int = 1,
    quick: bool = False,
    figures: Sequence[str] = (),
) -> Results:
    """Build a running risk from a row per visit or per measurement, and validate it by patient.

    The first outcome says how each stay ended; any others are events during the stay.
    """
    inputs = (source, patients, study)
    if out is not None:
        check_folder(out, builds_model=True, inputs=inputs)
    study = reading.load_study(study)
    names = as_names(outcome)
    events = events_by_name(names, event)
    ledger = read_long_table(source, patients, id, time, study)
    ward = read_longitudinal_cohort(
        ledger,
        Headings(id, time, start, end),
        {name: events.get(name) for name in names},
        width=slice,
        horizon=horizon,
        landmark=landmark,
    )
    notes, advice, clock = ledger.notes, coverage.width_advice(ward), ward.stays.clock
    del ledger
    for note in (*notes, advice):
        progress.note(note)

    course = ward.course()
    with parallel.one_thread():
        model = replace(course.fit(), cautions=_cautions(ward))
    folds = _folds(ward, QUICK_FOLDS if quick else FOLDS, seed)
    courses = trajectories(ward, folds, seed=seed, jobs=jobs, quick=quick)
    encoder = replace(cast(LandmarkEncoder, model.encoder), dynamics=courses.dynamics)
    model = replace(model, encoder=encoder, history=History(fingerprints(encoder, ward)))
    checked = check_landmarks(course, ward.landmarks(), folds[course.patient], jobs)

    performance: list[Performance] = []
    findings, cautions = [], []
    sections: list[Section] = []
    details: dict[str, Any] = {"landmarks": {}}
    for name, landmarks in checked.items():
        main = next(found for found in landmarks if found.time == clock.landmark)
        label, suffix = study.label(name), f"_{name}" if performance else ""
        performance.append(main.performance)
        findings += [*verdict.findings(main.performance, label), shown.comparison(main)]
        cautions += verdict.cautions(main.performance)
        cautions += shown.drift([found for found in landmarks if found is not main], clock, label)
        sections += [
            shown.landmarks_section(landmarks, clock, label, suffix),
            performance_section(main.performance, label, suffix),
            curves_section(model, name, suffix),
        ]
        details["landmarks"][name] = shown.landmarks_table(landmarks).to_dict("records")
    findings[1:1] = encoder.scope()

    filled = coverage.coverage(ward)
    if ward.fate.censoring_codes.guessed:
        cautions.insert(0, ward.fate.censoring_codes.reading(ward.fate.name))
    cautions += [*[NO_END] * (end is None), *coverage.filling_cautions(filled)]
    cautions += courses.cautions
    sections += courses.sections
    details |= courses.details
    sections.append(shown.records_section(notes, filled, advice, ward.set_aside, study))
    details |= {"slice": clock.width, "horizon": clock.horizon, "landmark": clock.landmark}
    details |= {"unit": clock.unit, "set_aside": dict(ward.set_aside)}
    details["filled"] = dict(zip(filled["variable"], filled["filled"].round(4), strict=True))
    title = in_language(study.title) or f"Running risk of {study.label(ward.fate.name)}"
    opening = Verdict(findings, list(dict.fromkeys([*cautions, *model.cautions])))
    report = Report(title, opening, sections, study.credit)
    results = Results.of(model, report, performance, details=details, inputs=inputs)
    return results.saved(out, figures)


def _folds(ward: LongitudinalCohort, count: int, seed: int) -> Integers:
    """Each patient's fold, stratified on the outcome as it stands at the landmark."""
    clock, by_patient = ward.stays.clock, replace(ward.fate, group=by_id(ward.records))
    outcome = by_patient.within(clock.horizon, clock.landmark)
    return np.asarray(assign_folds(outcome, repeats=1, seed=seed, folds=count)[0])


def _cautions(ward: LongitudinalCohort) -> tuple[Message, ...]:
    during = map(ward.study.labels, list(ward.fates)[1:])
    return tuple(Message("timeline.holds_until_event", outcome=label) for label in during)
