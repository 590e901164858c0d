"""Drafting a study file."""

from pathlib import Path

from bayeside import reading
from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath, write_file
from bayeside.core.messages import Language, Message


def init(source: reading.Source, out: StrPath = "study.toml", *, language: Language = "en") -> Path:
    """Write a commented draft of the study file for a register."""
    table = reading.read_table(source)
    draft, path = reading.draft_study(table, language), Path(out)
    if path.suffix == ".toml" and path.is_file() and path.read_bytes() != draft.encode():
        raise DataError(Message("workflows.draft_exists", path=path))
    write_file(path, draft, inputs=[source])
    for note in table.notes:
        progress.note(note)
    progress.note(Message("workflows.wrote_draft", path=path))
    return path
