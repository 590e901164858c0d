"""Reading a batch of new patients, and learning from it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from bayeside import reading
from bayeside.core import parallel, progress
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath
from bayeside.core.messages import Message, listing
from bayeside.evidence.cohort.new_patients import grouped, remembering, rewritten
from bayeside.fitting.linkage import Identifiers, roster_of
from bayeside.model import RiskModel
from bayeside.model.format import storage
from bayeside.model.outcome import Labelled
from bayeside.model.roster import Roster
from bayeside.reading.arguments import Columns, Events, as_names
from bayeside.reading.timing import Timing
from bayeside.study import Study
from bayeside.updating import admission, extension
from bayeside.updating.batch_answers import answers_about, place_of
from bayeside.updating.case_control import as_sampled, sampled_at
from bayeside.updating.earlier_patients import Recognised, identifiers, recognise
from bayeside.updating.evaluation import drift
from bayeside.updating.learning import as_prior
from bayeside.updating.reversal import ask_about_reversal
from bayeside.updating.step import Update, UpdatePlan, plan_step, update_step
from bayeside.workflows.answering import answered
from bayeside.workflows.patients import reader_for
from bayeside.workflows.sites import placed, with_nameable_sites

Rosters = tuple[Roster, ...]


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments of an update that bear on the new model."""

    model: RiskModel
    rosters: Rosters
    source: reading.Source
    outcome: Columns | None
    event: Events
    patients: reading.Source | None
    new_predictors: bool | None
    max_inputs: int | None
    at: str | None = None
    site: str | None = None
    prevalence: float | None = None
    timing: Timing = field(default_factory=Timing)

    def study(self, given: StrPath | Study | None) -> Study:
        outcomes = self.outcome or self.model.outcomes
        return self.timing.declared_in(reading.load_study(given), outcomes)


@dataclass(frozen=True, eq=False)
class Reading:
    """A batch of which no question is left, and the model that it will be learned by."""

    start: RiskModel
    rosters: Rosters
    plan: UpdatePlan
    patients: Labelled
    identifiers: Identifiers | None
    # What became of the patients whom the model knew.
    findings: list[Message]
    notes: list[Message]
    # The labels of the rows that were in the batches which this one replaces.
    relearned: tuple[Hashable, ...]

    @property
    def set_aside(self) -> Mapping[str, Message]:
        return self.plan.set_aside


def updated(
    request: Request, study: StrPath | Study | None, accept: bool
) -> tuple[RiskModel, Rosters]:
    """The model that `update` gives, with no report. A frame with no rows changes nothing."""
    if isinstance(request.source, pd.DataFrame) and not len(request.source):
        progress.note(Message("updating.no_patients"))
        return request.model, request.rosters
    read = partial(read_batch, request)
    step, rosters = learned(answered(read, request.study(study), accept=accept).value)
    for batch in step.after.history.batches[-len(step.performance) :]:
        if signs := drift(batch):
            progress.note(Message("updating.departure", outcome=batch.outcome, signs=signs))
    return step.after, rosters


def learned(batch: Reading) -> tuple[Update, Rosters]:
    with parallel.one_thread():
        step = update_step(batch.plan)
    follows, text = len(batch.start.history.fingerprints), storage.dumps(batch.start)
    roster = roster_of(batch.patients, step.after.inputs, batch.identifiers, follows, text)
    return step, (*batch.rosters, roster)


def read_batch(request: Request, study: Study) -> Reading:
    """Every question of an update is asked here, and nothing is learned."""
    start, rosters, source = request.model, request.rosters, request.source
    model = _as_told(request, study)
    if isinstance(source, pd.DataFrame) and not source.index.is_unique:
        source = source.reset_index(drop=True)
    table = reading.read_table(source, model.study) if model.encoder.extensible else None
    model, table = placed(model, table, request.at, request.site)
    place = place_of(table)
    with parallel.one_thread():
        prior, patients, news = _read(request, model, table)
        answers = answers_about(request.source, model)
        earlier = recognise(model, rosters, patients, table, answers, learning=True)
        if earlier.replaced:
            start, rosters = earlier.replaced[0].model_before(), rosters[: -len(earlier.replaced)]
            model = placed(replace(start, study=model.study), table, request.at, request.site)[0]
        rest = earlier.left_out(patients)
        if not len(rest.prepared):
            raise DataError(Message("updating.repeated", place, count=earlier.size))
        if table and (earlier.replaced or earlier.size):
            # As if the model had been given only these rows: the others may hold rare levels.
            table = table.take(~table.index.isin(patients.prepared.index.drop(rest.prepared.index)))
            prior, patients, news = _read(request, model, table)
            patients = patients._replace(outcomes=rest.outcomes, omitted=rest.omitted)
        else:
            prior, patients = as_prior(model) if earlier.replaced else prior, rest
        prevalence = sampled_at(model, patients, answers, request.prevalence, place)
        patients = as_sampled(with_nameable_sites(patients, model, table), prevalence)
        ask_about_reversal(model, patients, answers)
        prior = rewritten(prior, patients)
        if table:
            if len(patients.prepared) < len(table):
                table = table.take(table.index.isin(patients.prepared.index))
            patients = grouped(patients, table)
            found = _candidates(request, prior, table, patients)
        else:
            found = admission.Candidates(patients.prepared, (), {})
        plan = plan_step(model, prior, found, patients.outcomes, place, prevalence)
    if entered := sorted({name for names in plan.predictors.values() for name in names}):
        news.append(Message("updating.new_predictors", names=listing(entered, 30)))
    for reason in dict.fromkeys(plan.set_aside.values()):
        names = [name for name, why in plan.set_aside.items() if why == reason]
        progress.note(Message("updating.not_used", names=listing(names, 30), reason=reason))
    findings = _counted_once(earlier)
    for note in (*findings, *news):
        progress.note(note)
    notes = list(dict.fromkeys([*patients.notes, *(table.notes if table else ()), *news]))
    typed = patients._replace(prepared=found.frame) if table else patients
    known_by = identifiers(patients, table)
    return Reading(start, rosters, plan, typed, known_by, findings, notes, earlier.relearned)


def _as_told(request: Request, study: Study) -> RiskModel:
    """The model, with the study and the arguments in its own study."""
    model, most = request.model, request.max_inputs
    if (asked := study.update.max_inputs if most is None else most) is not None:
        if asked < len(model.inputs):
            raise DataError(Message("updating.too_few_inputs", count=len(model.inputs), most=asked))
        study = study.patched({"update": {"max_inputs": asked}})
        # Columns that were turned down before may compete for the room.
        kept = {name: True for name, joins in model.study.update.predictors.items() if joins}
        options = model.study.update.model_copy(update={"predictors": kept})
        model = replace(model, study=model.study.model_copy(update={"update": options}))
    return remembering(model.with_study(study), request.outcome, request.event)


def _read(
    request: Request, model: RiskModel, table: reading.Table | None
) -> tuple[RiskModel, Labelled, list[Message]]:
    """The model as a prior with room for the batch's new levels, the batch, and notes of those."""
    prior, news = as_prior(model), []
    for name, levels in (admission.new_levels(prior, table) if table else {}).items():
        news.append(Message("updating.new_level", name=name, levels=listing(levels)))
        for level in levels:
            prior = extension.with_level(prior, name, level)
    reader, source = reader_for(prior, request.patients), request.source if table is None else table
    return prior, reader.labelled(source, request.outcome, request.event), news


def _candidates(
    request: Request, prior: RiskModel, table: reading.Table, patients: Labelled
) -> admission.Candidates:
    # Inputs that a replaced batch had brought need no second leave.
    allowed = set(request.model.inputs).difference(prior.inputs)
    consent = request.new_predictors
    return admission.candidates(
        prior, table, patients, as_names(request.outcome or ()), consent, allowed
    )


def _counted_once(earlier: Recognised) -> list[Message]:
    said = []
    if count := sum(roster.size for roster in earlier.replaced):
        said.append(Message("updating.earlier.replaced", count=count))
    if earlier.size:
        said.append(Message("updating.earlier.left_out", count=earlier.size))
    return said
