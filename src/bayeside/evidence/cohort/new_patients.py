"""Reading a row per patient in the terms of a saved model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeside import reading
from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath
from bayeside.core.messages import Message
from bayeside.core.spelling import fold
from bayeside.model import RiskModel, Target
from bayeside.model.outcome import Labelled, Outcome, Status
from bayeside.reading.arguments import Columns, Events, as_names, events_by_name
from bayeside.reading.outcomes import read_event
from bayeside.study.derived import derive, gap_name


@dataclass(frozen=True)
class RowReader:
    model: RiskModel
    patients: reading.Source | None = None

    def __post_init__(self) -> None:
        if self.patients is not None:
            raise DataError(Message("cohort.one_file_only"))

    def prepare(self, source: reading.Source) -> pd.DataFrame:
        model, study = self.model, self.model.study
        gaps = {gap_name(name) for name in study.variables}
        rebanded = {name for name, rule in study.derived.items() if name in rule.ingredients}
        columns = [c for c in model.columns if c.name not in rebanded and c.name not in gaps]
        needed = {part for name in model.inputs for part in study.ingredients(name)}
        also = (needed | (rebanded & set(model.inputs))) - {column.name for column in columns}
        conformed = reading.conform(source, columns, study, also=sorted(also))
        frame = derive(conformed.frame, study)
        for note in conformed.notes:
            progress.note(note)
        if absent := [name for name in study.derived if name in model.inputs and name not in frame]:
            progress.note(Message("cohort.nothing_to_derive", names=absent))
        return frame

    def chunks(self, file: StrPath) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        for prepared in map(self.prepare, reading.chunks(file, self.model.study)):
            yield prepared, prepared[[]]

    def labelled(self, source: reading.Source, outcome: Columns | None, event: Events) -> Labelled:
        table = reading.read_table(source, self.model.study)
        columns = as_names(outcome or [target.name for target in self.model.targets])
        asked, outcomes = events_by_name(columns, event), {}
        for column in columns:
            target = self.model.target_for(column, alone=len(columns) == 1)
            outcomes[target.name] = self._outcome(table, column, target, asked.get(column))
        known, notes = np.any([each.known for each in outcomes.values()], axis=0), list(table.notes)
        if not known.any():
            raise DataError(Message("cohort.no_outcomes", file=table.name, column=columns[0]))
        if unknown := (~known).sum():
            notes.append(Message("cohort.rows_without_outcome", count=unknown, total=len(table)))
            progress.note(notes[-1])
        return Labelled(self.prepare(table), outcomes, notes).with_outcome()

    def _outcome(
        self, table: reading.Table, column: str, target: Target, event: str | None
    ) -> Outcome:
        study = self.model.study
        if target.name in study.derived and table.find(column) is None:
            parts = reading.conform(table, (), study, also=sorted(study.ingredients(target.name)))
            return Outcome.of(derive(parts.frame, study)[target.name])
        if (event := target.event_in(column, event)) == target.event and target.others:
            # A batch in which nobody had the event does not show it, yet is plain enough.
            found = table.text(column)
            if {fold(text) for text in found.dropna().unique()} <= set(map(fold, target.others)):
                return Outcome.of(np.where(found.isna(), Status.UNKNOWN, Status.NO_EVENT))
        return Outcome.of(read_event(table, column, event)[0])
