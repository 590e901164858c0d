"""Drafting a study file."""

from pathlib import Path

from bayeside import reading
from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath, write_file


def init(source: reading.Source, out: StrPath = "study.toml") -> Path:
    """Write a commented draft of the study file for a register."""
    table = reading.read_table(source)
    draft, path = reading.draft_study(table), Path(out)
    if path.suffix == ".toml" and path.is_file() and path.read_bytes() != draft.encode():
        raise DataError(
            f"{path} is already there, and was left as it is. To use it, pass --study {path}. "
            "For a fresh draft, delete it or give another name, such as --out draft.toml."
        )
    write_file(path, draft, inputs=[source])
    for note in table.notes:
        progress.note(note)
    progress.note(f"Wrote {path}. Read its comments, add labels and units, and pass it as --study.")
    return path
