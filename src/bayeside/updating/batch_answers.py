"""Answers about one batch, which must not carry to the next when a study file is used again."""

import hashlib
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from bayeside import reading
from bayeside.core.messages import Message, Place
from bayeside.core.questions import Patch
from bayeside.core.user_files import file_errors
from bayeside.model import RiskModel
from bayeside.study.layout import BatchAnswers


class Answers(NamedTuple):
    """What has been said of the batch whose checksum is `key`."""

    key: str
    said: BatchAnswers

    def patch(self, **answers: object) -> Patch:
        return {"file": {"batches": {self.key: answers}}}


def place_of(table: reading.Table | None, column: str | None = None) -> Place:
    """Repeated measurements have no one table."""
    return table.where(column) if table else Place(Message("updating.the_batch"), column)


def answers_about(source: reading.Source, model: RiskModel) -> Answers:
    """The key also covers what the model has learned: a file that was new to it is so only once."""
    layout = model.study.file
    learned = [(mark.n, mark.tallies, mark.rows) for mark in model.history.fingerprints]
    key = hashlib.sha256(repr((layout.sheet, learned)).encode() + _content(source)).hexdigest()[:8]
    return Answers(key, layout.of_batch(key))


def _content(source: reading.Source) -> bytes:
    """As it was given, since other answers change how it is read."""
    if isinstance(source, str | PathLike):
        with file_errors(Path(source)), Path(source).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    if isinstance(source, reading.Table):
        source = pd.DataFrame({name: source.as_written(name) for name in source.columns})
    return pd.util.hash_pandas_object(source.astype(str)).to_numpy().tobytes()
