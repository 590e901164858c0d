"""Projects are ordinary folders, so the app and the command line can take turns.

    project.json    its name, and the versions of its model
    data/N/         each file as it was given
    runs/N.json     a job, with what was entered for it
    studies/N.toml  its answers
    results/N/      what it gave, which holds no patient's row
    lists/N/        or the patients that it scored

No name that a user gives becomes a folder, and an address only picks from what is there.
"""

import shutil
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime
from itertools import count
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place
from bayeside.webapp.records import FILES, Said, read_json, write_record

RECORD = "project.json"
SCRATCH = ".scratch"

_editing: defaultdict[Path, threading.RLock] = defaultdict(threading.RLock)


class Missing(LookupError):
    """An address names something that is not there, or no longer."""


class ProjectRecord(BaseModel):
    name: str | Said = ""
    # The kind of demo that it was made for.
    demo: str = ""
    # Each folder of results that holds a model, with its number. Numbers are never used again.
    versions: dict[str, int] = {}
    in_use: str = ""
    # By measurement: the unit that the ward's outputs are in.
    units: dict[str, str] = {}
    # The length of the short score, once one is chosen.
    items: int | None = None
    last_run: int = 0


@dataclass(frozen=True)
class Project:
    folder: Path

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def url(self) -> str:
        return f"/projects/{quote(self.key)}"

    @property
    def lock(self) -> threading.RLock:
        """Held by each request that changes the project, so that two tabs cannot interleave."""
        with FILES:
            return _editing[self.folder]

    @property
    def changed(self) -> datetime:
        records = (self.folder / RECORD, *self.folder.glob("runs/*.json"))
        return datetime.fromtimestamp(max(path.stat().st_mtime for path in records))

    def record(self) -> ProjectRecord:
        """A model that has appeared since the last look is numbered, and put in use."""
        with FILES:
            record = ProjectRecord.model_validate(read_json(self.folder / RECORD))
            models = sorted(
                self.folder.glob("results/*/model.json"), key=lambda p: p.stat().st_mtime
            )
            if new := [p.parent.name for p in models if p.parent.name not in record.versions]:
                numbers = count(max(record.versions.values(), default=0) + 1)
                record.versions |= dict(zip(new, numbers, strict=False))
                record.in_use = new[-1]
                write_record(self.folder / RECORD, record)
        present = [path.parent.name for path in models]
        if record.in_use not in present:
            record.in_use = max(present, key=record.versions.__getitem__, default="")
        return record

    @contextmanager
    def changing(self) -> Iterator[ProjectRecord]:
        with FILES:
            yield (record := self.record())
            write_record(self.folder / RECORD, record)

    def inside(self, relative: str) -> Path:
        """A path from a record, which may have come in someone else's backup."""
        if not (path := self.folder / relative).resolve().is_relative_to(self.folder.resolve()):
            raise Missing(relative)
        return path

    def keep(self, file: Path) -> str:
        """Move a file in, under its own name. Gives its path within the project."""
        folder = self.folder / "data" / str(next_number(self.folder.glob("data/*")))
        folder.mkdir(parents=True)
        return file.replace(folder / file.name).relative_to(self.folder).as_posix()

    def data_files(self) -> list[Path]:
        return sorted(path for path in self.folder.glob("data/**/*") if path.is_file())


@dataclass(frozen=True)
class Library:
    """The folder that holds the projects."""

    folder: Path

    @property
    def lock(self) -> threading.RLock:
        return Project(self.folder).lock

    def projects(self) -> list[Project]:
        """The newest first. A folder whose record cannot be read is no project."""
        found = []
        for record in self.folder.glob(f"*/{RECORD}"):
            with suppress(ValueError, FileNotFoundError):
                (project := Project(record.parent)).record()
                found.append(project)
        return sorted(found, key=lambda project: project.changed, reverse=True)

    def project(self, key: str) -> Project:
        for record in self.folder.glob(f"*/{RECORD}"):
            if record.parent.name == key:
                return Project(record.parent)
        raise Missing(key)

    def create(self, record: ProjectRecord) -> Project:
        with self.scratch() as scratch:
            write_record(scratch / "project" / RECORD, record)
            return self.adopt(scratch / "project")

    def adopt(self, folder: Path) -> Project:
        """Move a whole project in."""
        with FILES:
            names = (self.folder / f"{date.today()}-{number}" for number in count(1))
            return Project(folder.replace(next(name for name in names if not name.exists())))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Among the projects, so that finished work moves in whole and no copy lies elsewhere."""
        folder = self.folder / SCRATCH / uuid.uuid4().hex[:12]
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def remove(self, paths: Iterable[Path]) -> None:
        """Delete all of them or, if another program holds one, none."""
        with self.scratch() as scratch, FILES:
            moved: list[tuple[Path, Path]] = []
            for path in filter(Path.exists, paths):
                try:
                    moved.append((path.replace(scratch / str(len(moved))), path))
                except OSError:
                    for new, old in moved:
                        new.replace(old)
                    raise DataError(Message("webapp.in_use", Place(path.name))) from None


def next_number(paths: Iterable[Path]) -> int:
    return 1 + max((int(path.stem) for path in paths if path.stem.isdecimal()), default=0)


def safe_name(text: str) -> str:
    """A file's name that is safe on every system."""
    from pathvalidate import sanitize_filename

    return sanitize_filename(text[-80:], "_", platform="universal").strip(". ") or "data"
