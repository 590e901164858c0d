"""Reading repeated measurements in the terms of a saved model."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.arrays import Integers
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.core.questions import collecting
from bayeside.core.spelling import fold
from bayeside.evidence.timeline.landmarking import landmark_sample
from bayeside.evidence.timeline.reading.long_table import LongTable, read_long_table
from bayeside.evidence.timeline.reading.outcomes import (
    event_times,
    read_intermediate_event,
    read_stay_outcome,
)
from bayeside.evidence.timeline.reading.readmissions import repeated_stays
from bayeside.evidence.timeline.reading.records import conform_records
from bayeside.evidence.timeline.reading.stays import Stays, read_stays
from bayeside.model import RiskModel
from bayeside.model.encoders import LandmarkEncoder
from bayeside.model.flags import Flag, Patients
from bayeside.model.longitudinal import Records, slice_number, with_derived
from bayeside.model.outcome import Labelled, Written
from bayeside.reading import Source, reason_to_set_aside
from bayeside.reading.arguments import Columns, Events, as_names, event_values
from bayeside.reading.outcomes import declaration, survival_is_yes
from bayeside.reading.words import as_text
from bayeside.study import NO, YES


@dataclass(frozen=True)
class RecordReader:
    model: RiskModel
    encoder: LandmarkEncoder
    patients: Source | None = None

    def prepare(self, source: Source) -> pd.DataFrame:
        """The inputs of each patient as of their last record, indexed by id.

        Each of the `events` that the files show adds a column: whether it had happened by then.
        """
        return self._as_of_last(source, None)

    def to_score(self, source: Source) -> Iterator[Patients]:
        """A patient's records may lie anywhere in the file, so they are read all at once."""
        flags: list[Flag] = []
        prepared = self._as_of_last(source, flags)
        yield Patients(prepared, flags, prepared.index.to_frame().map(as_text))

    def _as_of_last(self, source: Source, flags: list[Flag] | None) -> pd.DataFrame:
        encoder, long_table = self.encoder, self._open(source)
        records, stays = self._read(long_table, flags=flags)
        last = np.nan_to_num(stays.last)
        if late := int((slice_number(last, encoder.clock.width) >= encoder.slices).sum()):
            span = encoder.clock.span(encoder.slices * encoder.clock.width)
            long_table.note(Message("timeline.stayed_longer", count=late, span=span))
        prepared = encoder.as_of(records, np.arange(len(last)), last).set_axis(records.ids)
        for name in encoder.events:
            if not (entry := long_table.find(name)):
                continue
            prepared[name] = past = event_times(stays, entry) <= last
            if past.any():
                long_table.note(Message("timeline.already_had", count=int(past.sum()), name=name))
        for note in long_table.notes:
            progress.note(note)
        return prepared

    def labelled(self, source: Source, outcome: Columns | None, event: Events) -> Labelled:
        """The patients at risk at the model's landmark."""
        model, long_table, clock = self.model, self._open(source), self.encoder.clock
        main, *others = model.targets
        given = as_names(outcome or [main.name, *filter(long_table.find, (t.name for t in others))])
        asked = event_values(given, event)
        columns = {model.target_for(c, alone=len(given) == 1).name: c for c in given}
        records, stays = self._read(long_table, ended=True)
        column = columns.get(main.name, main.name)
        event = asked.get(column) or declaration(model.study, column).event
        same = fold(column) == fold(main.name)
        if same and not event and main.event != YES:
            event = (main.event,)
        # Codes keep their meaning only under the same heading.
        others_known = main.others if same and main.event in (event or [YES]) else ()
        reversed_ = main.event == NO or survival_is_yes(column) != survival_is_yes(main.name)
        terminal = read_stay_outcome(
            long_table,
            stays,
            column,
            event,
            others_known,
            doubtful=reversed_ and not same and not event,
        )
        timed = dict.fromkeys(columns, terminal)
        for name, given_as in columns.items():
            if name != main.name:
                timed[name] = read_intermediate_event(long_table.require(given_as), stays, terminal)
        inputs, outcomes, *_ = landmark_sample(self.encoder, records, terminal, timed)
        if wider := model.history.retired_encoder:
            # Earlier patients are known by the inputs of their day. Doubts about those are moot.
            with collecting(), progress.holding_notes(), suppress(DataError):
                every, _ = replace(self, encoder=wider)._read(self._open(source), ended=True)
                retired = landmark_sample(wider, every, terminal, timed)[0]
                inputs = inputs.join(retired.drop(columns=inputs.columns, errors="ignore"))
        person = self._persons(long_table, records, timed)[records.ids.get_indexer(inputs.index)]
        outcomes = {name: replace(each, group=person) for name, each in outcomes.items()}
        place, time = long_table.table.where(), clock.span(clock.landmark)
        for name, values in outcomes.items():
            if not values.known.any():
                raise DataError(Message("timeline.nobody_at_landmark", place, name=name, time=time))
        censored = (~outcomes[main.name].known).sum() if main.name in outcomes else 0
        counts = {"count": len(inputs), "total": len(records.ids)}
        also = Message("timeline.censored_too_soon", censored=censored) if censored else None
        long_table.note(Message("timeline.at_landmark", place, **counts, time=time, censored=also))
        for note in long_table.notes:
            progress.note(note)
        heading = long_table.require(column).table.where(terminal.name)
        target = terminal.target
        how = Written(terminal.name, heading, (target.event,), target.others or (NO,))
        gone = (Message("report.flow.not_at_landmark", time=time), len(records.ids) - len(inputs))
        found = Labelled(inputs, outcomes, list(long_table.notes), {main.name: how}, (gone,))
        return found.with_outcome()

    def _persons(
        self, long_table: LongTable, records: Records, outcomes: Iterable[str]
    ) -> Integers:
        """For each stay, a number that it shares with any that may be the same patient's."""
        aside = {
            name: why
            for name, entry in long_table.entries.items()
            if name not in records.tracks
            and (why := reason_to_set_aside(entry.table, name, list(outcomes)))
        }
        return repeated_stays(long_table, records, aside).group

    def _open(self, source: Source) -> LongTable:
        headings = self.encoder.headings
        return read_long_table(source, self.patients, headings.id, headings.time, self.model.study)

    def _read(
        self, long_table: LongTable, *, ended: bool = False, flags: list[Flag] | None = None
    ) -> tuple[Records, Stays]:
        """New patients in this model's terms. The end of the stay is read only if `ended`."""
        encoder, table = self.encoder, long_table.table
        headings, clock, start = encoder.headings, encoder.clock, encoder.headings.start
        if start and not (long_table.find(start) or table.find(start)):
            if not clock.dated:
                long_table.require(start)
            table.note(Message("timeline.no_admission_column", table.where(), start=start))
            start = None
        end = headings.end if ended else None
        if end and clock.horizon is None and not long_table.find(end):
            end = None
        usual = encoder.slices * clock.width
        stays = read_stays(long_table, replace(headings, start=start, end=end), clock, usual)
        # A variable that is cut into bands under its own name is read as a measurement.
        columns = {c.name: c for c in (*encoder.static, *encoder.dynamic, *encoder.ingredients)}
        static = [column.name for column in encoder.static]
        records = conform_records(long_table, stays, list(columns.values()), static, flags)
        return with_derived(records, table.study), stays
