"""Choosing the reader that goes with a model's encoder."""

from collections.abc import Iterator
from functools import singledispatch
from typing import Protocol

import pandas as pd

from bayeside.evidence.cohort.new_patients import RowReader
from bayeside.model import RiskModel
from bayeside.model.encoders import Encoder, LandmarkEncoder
from bayeside.model.flags import Patients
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
    return RowReader(model, patients)


@_reader.register
def _of_records(
    encoder: LandmarkEncoder, model: RiskModel, patients: Source | None
) -> PatientReader:
    from bayeside.evidence.timeline.new_patients import RecordReader

    return RecordReader(model, encoder, patients)
