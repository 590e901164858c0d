"""Reading repeated measurements in the terms of a saved model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath
from bayeside.core.messages import Message
from bayeside.evidence.timeline.landmarking import landmark_sample
from bayeside.evidence.timeline.reading.long_table import LongTable, read_long_table
from bayeside.evidence.timeline.reading.outcomes import (
    event_times,
    read_intermediate_event,
    read_stay_outcome,
)
from bayeside.evidence.timeline.reading.records import conform_records
from bayeside.evidence.timeline.reading.stays import Stays, read_stays
from bayeside.model import RiskModel
from bayeside.model.encoders import LandmarkEncoder
from bayeside.model.longitudinal import Records, slice_number, with_derived
from bayeside.model.outcome import Labelled
from bayeside.reading import Source
from bayeside.reading.arguments import Columns, Events, as_names, events_by_name
from bayeside.reading.words import as_text


@dataclass(frozen=True)
class RecordReader:
    model: RiskModel
    encoder: LandmarkEncoder
    patients: Source | None = None

    def prepare(self, source: Source) -> pd.DataFrame:
        """The inputs of each patient as of their last record, indexed by id.

        Each of the `events` that the files show adds a column: whether it had happened by then.
        """
        encoder = self.encoder
        ledger = self._open(source)
        records, stays = self._read(ledger)
        last = np.nan_to_num(stays.last)
        if late := int((slice_number(last, encoder.clock.width) >= encoder.slices).sum()):
            ledger.table.note(
                Message(
                    "timeline.stayed_longer",
                    count=late,
                    span=encoder.clock.span(encoder.slices * encoder.clock.width),
                )
            )
        prepared = encoder.as_of(records, np.arange(len(last)), last).set_axis(records.ids)
        for name in encoder.events:
            if not (entry := ledger.find(name)):
                continue
            prepared[name] = past = event_times(ledger, stays, entry) <= last
            if past.any():
                ledger.table.note(Message("timeline.already_had", count=int(past.sum()), name=name))
        for note in ledger.notes:
            progress.note(note)
        return prepared

    def chunks(self, file: StrPath) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """A patient's records may lie anywhere in the file, so they are read all at once."""
        prepared = self.prepare(file)
        yield prepared, prepared.index.to_frame().map(as_text)

    def labelled(self, source: Source, outcome: Columns | None, event: Events) -> Labelled:
        """The patients at risk at the model's landmark."""
        model, ledger, clock = self.model, self._open(source), self.encoder.clock
        main, *others = model.targets
        given = as_names(outcome or [main.name, *filter(ledger.find, (t.name for t in others))])
        asked = events_by_name(given, event)
        columns = {model.target_for(c, alone=len(given) == 1).name: c for c in given}
        records, stays = self._read(ledger, ended=True)
        column = columns.get(main.name, main.name)
        value = main.event_in(column, asked.get(column))
        ending = read_stay_outcome(
            ledger, stays, column, value, main.others * (value == main.event)
        )
        fates = {
            name: ending if name == main.name else read_intermediate_event(ledger, stays, ending, c)
            for name, c in columns.items()
        }
        inputs, outcomes, _ = landmark_sample(self.encoder, records, ending, fates)
        for name, values in outcomes.items():
            if not values.known.any():
                raise DataError(
                    Message(
                        "timeline.nobody_at_landmark",
                        file=ledger.table.name,
                        name=name,
                        landmark=clock.span(clock.landmark),
                    )
                )
        censored = (~outcomes[main.name].known).sum() if main.name in outcomes else 0
        counts = {"count": len(inputs), "total": len(records.ids)}
        also = Message("timeline.censored_too_soon", censored=censored) if censored else None
        counts = {"count": len(inputs), "total": len(records.ids)}
        also = Message("timeline.censored_too_soon", censored=censored) if censored else None
        ledger.table.note(
            Message(
                "timeline.at_landmark", **counts, landmark=clock.span(clock.landmark), censored=also
            )
        )
        for note in ledger.notes:
            progress.note(note)
        return Labelled(inputs, outcomes, list(ledger.notes)).with_outcome()

    def _open(self, source: Source) -> LongTable:
        headings = self.encoder.headings
        return read_long_table(source, self.patients, headings.id, headings.time, self.model.study)

    def _read(self, ledger: LongTable, *, ended: bool = False) -> tuple[Records, Stays]:
        """New patients in this model's terms. The end of the stay is read only if `ended`."""
        encoder = self.encoder
        headings, study = encoder.headings, ledger.table.study
        start = headings.start
        if start and not (ledger.find(start) or ledger.table.find(start)):
            if not encoder.clock.dated:
                ledger.require(start)
            ledger.table.note(
                Message("timeline.no_admission_column", file=ledger.table.name, start=start)
            )
            start = None
        end = headings.end if ended else None
        if end and encoder.clock.horizon is None and not ledger.find(end):
            end = None
        usual = encoder.slices * encoder.clock.width
        stays = read_stays(ledger, replace(headings, start=start, end=end), encoder.clock, usual)
        # A variable that is cut into bands under its own name is read as a measurement.
        columns = {c.name: c for c in (*encoder.static, *encoder.dynamic, *encoder.ingredients)}
        static = [column.name for column in encoder.static]
        records = conform_records(ledger, stays, list(columns.values()), static)
        return with_derived(records, study), stays
