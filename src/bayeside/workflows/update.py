"""Folding new patients into a saved model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bayeside import reading
from bayeside.core import parallel
from bayeside.core.files import StrPath, check_folder
from bayeside.core.messages import Language
from bayeside.model.format.storage import ModelSource
from bayeside.reading.arguments import Columns, Events
from bayeside.reading.timing import Horizons, Timing, Values
from bayeside.report.opening import with_opening
from bayeside.study import Study
from bayeside.updating.comparing import against_previous, compare
from bayeside.updating.contrasts import summarise
from bayeside.updating.report.assembly import Analysis, update_report
from bayeside.workflows.answering import answered
from bayeside.workflows.batches import Request, learned, read_batch
from bayeside.workflows.model import Model, load
from bayeside.workflows.results import Results


def update(
    model: ModelSource,
    source: reading.Source,
    outcome: Columns | None = None,
    *,
    event: Events = None,
    time: str | None = None,
    start: str | None = None,
    horizon: Horizons = None,
    competing: Values = None,
    at: str | None = None,
    site: str | None = None,
    prevalence: float | None = None,
    patients: reading.Source | None = None,
    new_predictors: bool | None = None,
    max_inputs: int | None = None,
    study: StrPath | Study | None = None,
    accept: bool = False,
    out: StrPath | None = None,
    seed: int = 0,
    jobs: int = 1,
    quick: bool = False,
    figures: Sequence[str] = (),
    language: Language = "en",
) -> Results:
    """Score a batch of new patients with the model as it is, then learn from them.

    The file may be the whole register again: no patient counts twice. Its other columns are asked
    about, unless `new_predictors` lets them all join or none, or `max_inputs` lets the most useful.
    `time`, `start`, `horizon` and `competing` are as for `validate`.
    `at` names the one site of the whole file, or `site` the column that names each row's.
    `prevalence` is the true share with the event, where the file is of cases and controls.
    `patients` is a timeline model's file of one row per patient.
    `seed` and `quick` change the report, never the model.
    """

    inputs = (model, source, patients, study)
    check_folder(out, builds_model=True, inputs=inputs)
    held = load(model)
    request = Request(
        held._model,
        held._rosters,
        source,
        outcome,
        event,
        patients,
        new_predictors,
        max_inputs,
        at,
        site,
        prevalence,
        Timing(time, start, horizon, competing),
    )
    batch, _, accepted = answered(partial(read_batch, request), request.study(study), accept=accept)
    step, rosters = learned(batch)
    with parallel.one_thread():
        summaries = [summarise(step.after, name) for name in step.performance]
    new = ~step.candidates.frame.index.isin(batch.relearned)
    previous = step.before if new.all() else held._model
    versus = against_previous(batch.plan, previous, new, seed=seed, jobs=jobs)
    arms = compare(batch.plan, seed=seed, jobs=jobs, quick=quick)
    analysis = Analysis(step, batch.patients, previous, summaries, arms, versus)
    report, details = update_report(analysis, batch.notes, batch.findings)
    results = Results(
        Model(step.after, rosters),
        report,
        step.performance,
        details,
        inputs=inputs,
        language=language,
    )
    report = with_opening(report, step.after, (), results.inputs)  # type: ignore[arg-type]
    return replace(results, report=report).listing(accepted).saved(out, figures)
