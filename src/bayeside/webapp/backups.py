"""A whole project as one zip file, to keep or to carry to another computer."""

import zlib
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, is_zipfile

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place
from bayeside.webapp.projects import RECORD, Library, Project
from bayeside.webapp.runs import runs_of

# Unpacked. A project may hold several files, each up to the readers' limit.
MOST_BYTES = 10_000_000_000


def pack(folder: Path, files: list[Path], archive: Path) -> Path:
    with ZipFile(archive, "w", ZIP_DEFLATED, strict_timestamps=False) as packed:
        for file in files:
            packed.write(file, file.relative_to(folder))
    return archive


def is_backup(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as packed:
        return RECORD in packed.namelist()


def restore(archive: Path, library: Library) -> Project:
    """As a new project, so that nothing here is replaced. `ZipFile` keeps paths inside it."""
    with library.scratch() as scratch:
        project = Project(scratch / "project")
        try:
            with ZipFile(archive) as packed:
                if sum(member.file_size for member in packed.infolist()) > MOST_BYTES:
                    limit = MOST_BYTES // 10**9
                    raise DataError(Message("webapp.backup_too_large", limit=limit))
                packed.extractall(project.folder)
            project.record()
            runs_of(project)
        except DataError:
            raise
        except (BadZipFile, zlib.error, RuntimeError, NotImplementedError, ValueError):
            raise DataError(Message("webapp.damaged_backup", Place(archive.name))) from None
        return library.adopt(project.folder)
