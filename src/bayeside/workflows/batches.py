"""Reading a batch of new patients, and learning from it."""

from functools import partial

import pandas as pd

from bayeside import reading
from bayeside.core import parallel, progress
from bayeside.core.errors import refuse
from bayeside.core.files import StrPath
from bayeside.core.messages import Message, listing
from bayeside.evidence.cohort.new_patients import grouped, remembering
from bayeside.model import RiskModel
from bayeside.reading.arguments import Columns, Events, as_names
from bayeside.study import Study
from bayeside.updating import admission, extension
from bayeside.updating.combining import unit_conflicts
from bayeside.updating.evaluation import drift
from bayeside.updating.learning import as_prior
from bayeside.updating.step import Update, update_step
from bayeside.workflows.answering import answered
from bayeside.workflows.patients import reader_for


def updated(
    model: RiskModel,
    source: reading.Source,
    outcome: Columns | None,
    event: Events,
    patients: reading.Source | None,
    new_predictors: bool,
    study: StrPath | Study | None,
    accept: bool,
) -> RiskModel:
    """The model that `update` gives, with no report. A frame with no rows changes nothing."""
    if isinstance(source, pd.DataFrame) and not len(source):
        progress.note(Message("updating.no_patients"))
        return model
    read = partial(read_and_learn, model, source, outcome, event, patients, new_predictors)
    step = answered(read, reading.load_study(study), accept=accept).value[0]
    for batch in step.after.history.batches[-len(step.performance) :]:
        if signs := drift(batch):
            progress.note(Message("updating.departure", outcome=batch.outcome, signs=signs))
    return step.after


def read_and_learn(
    model: RiskModel,
    source: reading.Source,
    outcome: Columns | None,
    event: Events,
    patients: reading.Source | None,
    new_predictors: bool,
    study: Study,
) -> tuple[Update, list[Message]]:
    """The update, and what the user should know of how the file was read."""
    called = Message("updating.the_model"), Message("updating.the_study_file")
    refuse(unit_conflicts(model.study, study, *called))
    model = model.with_study(study)
    if model.encoder.extensible:
        model = remembering(model, outcome, event)
    with parallel.one_thread():
        prior = as_prior(model)
        if not model.encoder.extensible:
            labelled = reader_for(prior, patients).labelled(source, outcome, event).thinned()
            found = admission.Candidates(labelled.prepared, (), {})
            return update_step(model, prior, found, labelled.outcomes, None), labelled.notes
        if isinstance(source, pd.DataFrame) and not source.index.is_unique:
            source = source.reset_index(drop=True)
        table, news = reading.read_table(source, model.study), []
        for name, levels in admission.new_levels(prior, table).items():
            news.append(Message("updating.new_level", name=name, levels=listing(levels)))
            for level in levels:
                prior = extension.with_level(prior, name, level)
        labelled = reader_for(prior, patients).labelled(table, outcome, event)
        if len(labelled.prepared) < len(table):
            table = table.take(table.index.isin(labelled.prepared.index))
        labelled = grouped(labelled, table)
        found = admission.Candidates(labelled.prepared, (), {})
        if new_predictors:
            found = admission.candidates(prior, table, labelled.prepared, as_names(outcome or ()))
        step = update_step(model, prior, found, labelled.outcomes, table.where())
    if entered := [name for name in step.after.inputs if name not in model.inputs]:
        news.append(Message("updating.new_predictors", names=listing(entered, 30)))
    for reason in dict.fromkeys(step.set_aside.values()):
        names = [name for name, why in step.set_aside.items() if why == reason]
        progress.note(Message("updating.not_used", names=listing(names, 30), reason=reason))
    for note in news:
        progress.note(note)
    return step, list(dict.fromkeys([*labelled.notes, *table.notes, *news]))
