"""Choosing the reader that goes with a model's encoder."""

from collections.abc import Iterator
from functools import singledispatch
from itertools import compress
from typing import Protocol

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing
from bayeside.evidence.cohort.new_patients import RowReader
from bayeside.model import RiskModel
from bayeside.model.encoders import Encoder, LandmarkEncoder
from bayeside.model.flags import Patients, lacking_flags
from bayeside.model.outcome import Labelled
from bayeside.reading import Source
from bayeside.reading.arguments import Columns, Events


class PatientReader(Protocol):
    def prepare(self, source: Source) -> pd.DataFrame:
        """Raw values as a typed frame of the model's inputs, a row per patient."""

    def to_score(self, source: Source) -> Iterator[Patients]:
        """A file of any length in prepared parts. A faulty cell flags its patient."""

    def labelled(self, source: Source, outcome: Columns | None, event: Events) -> Labelled:
        """Patients with their outcomes. Those with none are left out and counted."""


def reader_for(model: RiskModel, patients: Source | None = None) -> PatientReader:
    """`patients` is the second file, of a row per patient, that may go with repeated records."""
    return _reader(model.encoder, model, patients)


@singledispatch
def _reader(encoder: Encoder, model: RiskModel, patients: Source | None) -> PatientReader:
    required = any(target.required for target in model.targets)
    return (CompleteRowReader if required else RowReader)(model, patients)


class CompleteRowReader(RowReader):
    """For a model that cannot average over some inputs: a patient who lacks one has no risk."""

    def to_score(self, source: Source) -> Iterator[Patients]:
        for found in super().to_score(source):
            lacking = lacking_flags(self.model, found.prepared, found.flags)
            yield found._replace(flags=[*found.flags, *lacking])

    def labelled(self, source: Source, outcome: Columns | None, event: Events) -> Labelled:
        found = super().labelled(source, outcome, event)
        gaps = self.model.lacking(found.prepared)
        kept, lacked = np.asarray(~gaps.any(axis=0)), np.asarray(gaps.any(axis=1))
        if kept.all():
            return found
        names = listing(compress(self.model.target().required, lacked))
        if not kept.any():
            raise DataError(Message("equation.all_lacking", names=names))
        note = Message(
            "equation.lacking_rows", count=int((~kept).sum()), total=len(kept), names=names
        )
        progress.note(note)
        complete = found.keeping(kept, Message("report.flow.lacking"))
        return complete._replace(notes=[*found.notes, note])


@_reader.register
def _of_records(
    encoder: LandmarkEncoder, model: RiskModel, patients: Source | None
) -> PatientReader:
    from bayeside.evidence.timeline.new_patients import RecordReader

    return RecordReader(model, encoder, patients)
