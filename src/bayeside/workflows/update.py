"""Folding new patients into a saved model."""

from collections.abc import Sequence
from functools import partial

from bayeside import reading
from bayeside.core import parallel
from bayeside.core.files import StrPath, check_folder
from bayeside.model.format.storage import ModelSource, open_model
from bayeside.reading.arguments import Columns, Events
from bayeside.study import Study
from bayeside.updating.contrasts import summarise
from bayeside.updating.evaluation import compare
from bayeside.updating.report import update_report
from bayeside.workflows.answering import answered
from bayeside.workflows.batches import read_and_learn
from bayeside.workflows.model import Model
from bayeside.workflows.results import Results


def update(
    model: ModelSource,
    source: reading.Source,
    outcome: Columns | None = None,
    *,
    event: Events = None,
    patients: reading.Source | None = None,
    new_predictors: bool = True,
    study: StrPath | Study | None = None,
    accept: bool = False,
    out: StrPath | None = None,
    seed: int = 0,
    jobs: int = 1,
    quick: bool = False,
    figures: Sequence[str] = (),
) -> Results:
    """Score a batch of new patients with the model as it is, then learn from them.

    With `new_predictors`, the file's other columns may enter the model. `patients` is a timeline
    model's file of one row per patient. `seed` and `quick` change the report, never the model.
    """

    inputs = (model, source, patients, study)
    if out is not None:
        check_folder(out, builds_model=True, inputs=inputs)
    read = partial(
        read_and_learn, open_model(model), source, outcome, event, patients, new_predictors
    )
    (step, notes), _, accepted = answered(read, reading.load_study(study), accept=accept)
    with parallel.one_thread():
        summaries = [summarise(step.after, name) for name in step.performance]
    comparison = compare(
        step.prior, step.candidates, step.outcomes, seed=seed, jobs=jobs, quick=quick
    )
    report, details = update_report(step, summaries, comparison, notes)
    results = Results(Model(step.after), report, step.performance, details, inputs=inputs)
    return results.listing(accepted).saved(out, figures)
