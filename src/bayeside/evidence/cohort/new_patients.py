"""Reading a row per patient in the terms of a saved model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside import reading
from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing
from bayeside.core.spelling import fold
from bayeside.evidence.cohort.follow_up import ask_about_follow_up, follow_up_of
from bayeside.model import RiskModel, Target
from bayeside.model.flags import Flag, Patients
from bayeside.model.outcome import Labelled, Outcome, Written
from bayeside.model.sites import SITE, Sites
from bayeside.reading.arguments import Columns, Events, as_names, event_values
from bayeside.reading.faults import Fault
from bayeside.reading.levels import ANSWERS
from bayeside.reading.names import Names
from bayeside.reading.opening import every_row
from bayeside.reading.outcomes import Coding, coding_of, declaration, read_outcome, survival_is_yes
from bayeside.reading.repeats import find_repeats
from bayeside.reading.sites import read_sites
from bayeside.reading.words import level_key, plain_number
from bayeside.study import NO, YES, OutcomeDeclaration
from bayeside.study.derived import derive, gap_name
from bayeside.study.outcomes import PLACEMENTS


@dataclass(frozen=True)
class RowReader:
    model: RiskModel
    patients: reading.Source | None = None

    def __post_init__(self) -> None:
        if self.patients is not None:
            raise DataError(Message("cohort.one_file_only"))

    def prepare(self, source: reading.Source) -> pd.DataFrame:
        return self._conformed(source, asks=True)[0]

    def to_score(self, source: reading.Source) -> Iterator[Patients]:
        for table in reading.chunks(source, self.model.study):
            prepared, faults = self._conformed(table, asks=False)
            flags = [Flag(each.kind, each.column, each.rows, each.withholds) for each in faults]
            yield Patients(prepared, flags, prepared[[]], table.columns, table.as_written)

    def _conformed(
        self, source: reading.Source, *, asks: bool
    ) -> tuple[pd.DataFrame, Sequence[Fault]]:
        model, study = self.model, self.model.study
        gaps = {gap_name(name) for name in study.variables}
        rebanded = {name for name, rule in study.derived.items() if name in rule.ingredients}
        columns = [c for c in model.columns if c.name not in rebanded and c.name not in gaps]
        needed = {part for name in model.inputs for part in study.ingredients(name)}
        also = (needed | (rebanded & set(model.inputs))) - {column.name for column in columns}
        conformed = reading.conform(source, columns, study, also=sorted(also), asks=asks)
        frame = derive(conformed.frame, study)
        for note in conformed.notes:
            progress.note(note)
        if absent := [name for name in study.derived if name in model.inputs and name not in frame]:
            progress.note(Message("cohort.nothing_to_derive", names=absent))
        if model.sites:
            frame = _with_sites(frame, every_row(source, study), model.sites)
        return frame, conformed.faults

    def labelled(self, source: reading.Source, outcome: Columns | None, event: Events) -> Labelled:
        table = reading.read_table(source, self.model.study)
        columns = as_names(outcome or self.model.outcomes)
        asked = event_values(columns, event)
        outcomes, written = dict[str, Outcome](), dict[str, Written]()
        for column in columns:
            target = self.model.target_for(column, alone=len(columns) == 1)
            found, how = self._outcome(table, column, target, asked.get(column, ()))
            outcomes |= found
            written |= {target.name: how} if how else {}
        known = np.any([each.observed for each in outcomes.values()], axis=0)
        if not known.any():
            raise DataError(Message("cohort.no_outcomes", file=table.name, column=columns[0]))
        # Typing the columns adds to the table's notes.
        prepared, notes = self.prepare(table), list(table.notes)
        if unknown := (~known).sum():
            notes.append(Message("cohort.rows_without_outcome", count=unknown, total=len(table)))
            progress.note(notes[-1])
        excluded = (Message("report.flow.excluded"), table.excluded)
        return Labelled(prepared, outcomes, notes, written, (excluded,)).with_outcome()

    def _outcome(
        self, table: reading.Table, column: str, target: Target, event: Sequence[str]
    ) -> tuple[dict[str, Outcome], Written | None]:
        """By target: the outcome at each of its horizons at which this file can tell it."""
        study = self.model.study
        if target.name in study.derived and table.find(column) is None:
            parts = reading.conform(table, (), study, also=sorted(study.ingredients(target.name)))
            return {target.name: Outcome.of(derive(parts.frame, study)[target.name])}, None
        name = table.require(column)
        declared, doubtful = inherited(self.model, name, target)
        if not event and _is_recoded(coding_of(table, name, (), declared)):
            declared, doubtful = declared.model_copy(update=_words(declared, set())), True
        coding = read_outcome(table, name, event, declared, doubtful=doubtful)
        ask_about_follow_up(table, coding, pd.DataFrame(), self.model.inputs)
        said = any(value.declared for value in coding.values)
        events, others = coding.placed("event"), coding.placed("no_event", "competing")
        how = Written(name, coding.place, events, others, coding.settled and (said or not doubtful))
        learned = self.model.horizons(target.name)
        if len(declared.horizon) > 1 and not learned:
            raise DataError(Message("cohort.follow_up.one_horizon_only"))
        found, reached = follow_up_of(table, coding, list(learned.values()))
        timed = {n: found.at(horizon.time) for n, horizon in learned.items() if horizon in reached}
        return timed or {target.name: found}, how


def _with_sites(frame: pd.DataFrame, table: reading.Table, held: Sites) -> pd.DataFrame:
    """A site that is new to the model, or not stated, is no fault: it gets the average."""
    known = held.names
    if SITE in table.columns:
        return frame.assign(**{SITE: read_sites(table, SITE, known).array})
    column = table.find(held.column) if held.column else None
    if column is None:
        if known:
            progress.note(Message("cohort.site.unstated", sites=listing(known, 8)))
        return frame
    sites = read_sites(table, column, known)
    if known and (count := int((~sites.isin(known)).sum())):
        facts = {"count": count, "sites": listing(known, 8)}
        progress.note(Message("cohort.site.not_known", table.where(column), **facts))
    return frame.assign(**{SITE: sites.array})


def grouped(labelled: Labelled, table: reading.Table) -> Labelled:
    """With rows that may be one patient in one group. `table` holds the same rows."""
    others = (name for name in table.columns if name not in labelled.prepared)
    aside = {name: why for name in others if (why := reading.reason_to_set_aside(table, name))}
    repeats = find_repeats(table, labelled.prepared, aside)
    if count := len(table) - len(np.unique(repeats.same)):
        table.note(Message("cohort.copies.kept", table.where(), count=count))
        progress.note(table.notes[-1])
    outcomes = {n: replace(each, group=repeats.group) for n, each in labelled.outcomes.items()}
    return labelled._replace(outcomes=outcomes)


def remembering(model: RiskModel, outcome: Columns | None, event: Events) -> RiskModel:
    """With the events that a caller names in its study, so that a later file is read alike."""
    study, columns = model.study, as_names(outcome or model.outcomes)
    for column, values in event_values(columns, event).items():
        name = Names([*study.outcomes, *(t.name for t in model.targets)]).find(column) or column
        study = study.with_outcome(name, declaration(study, name).with_event(values))
    return replace(model, study=study)


def rewritten(model: RiskModel, patients: Labelled) -> RiskModel:
    """Where an outcome's own column has been turned round, the next form must write it so too."""

    def sense(value: str) -> str:
        return ANSWERS.get(level_key(value), level_key(value))

    targets = []
    for target in model.targets:
        how = patients.written.get(target.name)
        own = how is not None and fold(how.column) == fold(target.name)
        if how and own and how.event and sense(target.event) in map(sense, how.others):
            targets.append(replace(target, event=how.event[0], others=how.others))
        else:
            targets.append(target)
    return replace(model, targets=tuple(targets))


def inherited(model: RiskModel, column: str, target: Target) -> tuple[OutcomeDeclaration, bool]:
    """What the model knows of a new file's outcome, and whether yes may not be its event.

    Words keep their meaning under any heading. Codes keep theirs only under the same one.
    """
    trained, own = declaration(model.study, target.name), declaration(model.study, column)
    if not trained.event and target.event != YES:
        others = [value for value in target.others if value not in trained.placements]
        trained = trained.model_copy(update={"no_event": (*trained.no_event, *others)})
        trained = trained.with_event([target.event])
    if fold(column) == fold(target.name):
        return trained, False
    carried = _words(trained, set(map(level_key, own.placements)))
    words = {each: (*getattr(own, each), *values) for each, values in carried.items()}
    reversed_ = target.event == NO or survival_is_yes(column) != survival_is_yes(target.name)
    clock = {k: getattr(own, k) or getattr(trained, k) for k in ("horizon", "horizon_unit")}
    clock |= {k: getattr(own if own.time else trained, k) for k in ("time", "start")}
    return own.model_copy(update=words | clock), reversed_


def _is_recoded(coding: Coding) -> bool:
    """Whether a new code has come, and the code of the event has gone."""
    strange = (v.value for v in coding.values if not v.placement and not v.suggestion)
    return (
        bool(coding.declared.event) and not coding.placed("event") and any(map(_is_code, strange))
    )


def _words(declared: OutcomeDeclaration, but: set[str]) -> dict[str, tuple[str, ...]]:
    """The placements of the values that are no codes."""
    kept = [v for v in declared.placements if not _is_code(v) and level_key(v) not in but]
    return {each: tuple(v for v in kept if declared.placements[v] == each) for each in PLACEMENTS}


def _is_code(value: str) -> bool:
    return (key := level_key(value)) in ANSWERS or not np.isnan(plain_number(key))
