"""From repeated measurements to a validated running risk, and the trajectories behind it."""

from collections.abc import Sequence
from dataclasses import replace

from bayeside import reading
from bayeside.core import parallel, progress
from bayeside.core.files import StrPath, check_folder
from bayeside.core.messages import Language, Message
from bayeside.evidence.timeline.analysis import Analysis
from bayeside.evidence.timeline.landmarking import checked_landmarks, fit_supermodel, landmark_data
from bayeside.evidence.timeline.longitudinal_cohort import (
    LongitudinalCohort,
    read_longitudinal_cohort,
)
from bayeside.evidence.timeline.options import Duration
from bayeside.evidence.timeline.reading.long_table import read_long_table
from bayeside.evidence.timeline.report import timeline_details, timeline_report
from bayeside.evidence.timeline.slicing import width_advice
from bayeside.evidence.timeline.trajectories import learn_trajectories
from bayeside.evidence.timeline.validation import (
    check_landmarks,
    fingerprints,
    patient_folds,
    roster,
)
from bayeside.fitting.precompiling import precompile
from bayeside.model.encoders import Headings
from bayeside.model.history import History
from bayeside.reading.arguments import Columns, Events, as_names, event_values
from bayeside.study import Study
from bayeside.study.risk_bands import by_outcome
from bayeside.workflows.answering import answered
from bayeside.workflows.results import Results

FOLDS, QUICK_FOLDS = 10, 5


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
    accept: bool = False,
    out: StrPath | None = None,
    seed: int = 0,
    jobs: int = 1,
    quick: bool = False,
    figures: Sequence[str] = (),
    language: Language = "en",
) -> Results:
    """Build a running risk from a row per visit or per measurement, and validate it by patient.

    The first outcome says how each stay ended; any others are events during the stay.
    """
    inputs = (source, patients, study)
    check_folder(out, builds_model=True, inputs=inputs)
    names = as_names(outcome)
    events, headings = event_values(names, event), Headings(id, time, start, end)

    def read(study: Study) -> tuple[LongitudinalCohort, Sequence[Message]]:
        long_table = read_long_table(source, patients, id, time, study)
        asked = {name: events.get(name) for name in names}
        cohort = read_longitudinal_cohort(
            long_table, headings, asked, width=slice, horizon=horizon, landmark=landmark
        )
        by_outcome(study.risk_bands, list(cohort.outcomes))
        for note in (*long_table.notes, width_advice(cohort)):
            progress.note(note)
        return cohort, long_table.notes

    (cohort, notes), _, accepted = answered(read, reading.load_study(study), accept=accept)

    precompile(jobs, timeline=True)
    folds = patient_folds(cohort, QUICK_FOLDS if quick else FOLDS, seed)
    trajectories = learn_trajectories(cohort, folds, seed=seed, jobs=jobs, quick=quick)
    data = landmark_data(cohort)
    with parallel.one_thread():
        model = fit_supermodel(data, trajectories.dynamics if trajectories else None)
    model = replace(model, history=History(fingerprints(data.encoder, cohort)))
    checks = check_landmarks(data, checked_landmarks(cohort), folds[data.patient], jobs)

    performance = [each[cohort.clock.landmark].performance for each in checks.values()]
    analysis = Analysis(cohort, model, checks, trajectories, notes, int(folds.max()) + 1, seed)
    report, details = timeline_report(analysis), timeline_details(analysis)
    results = Results.of(
        model, report, performance, details=details, inputs=inputs, language=language
    )
    return results.knowing(roster(data.encoder, cohort)).listing(accepted).saved(out, figures)
