"""One run of a job in a project: what was entered, its study, and what came of it."""

import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from pydantic import BaseModel

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.jobs import every_job
from bayeside.jobs.declaring import PATHS, Job, Option
from bayeside.webapp.projects import Missing, Project, next_number
from bayeside.webapp.records import FILES, Problem, Said, read_json, write_record

Entered = str | list[str] | bool


class Offer(BaseModel):
    label: Said
    patch: dict[str, Any]
    needs_value: bool = False


class Asked(BaseModel):
    """A question, and its answer once it has one. It is kept so that the answer can be changed."""

    key: str
    text: Said
    evidence: list[Said] = []
    column: str | None = None
    blocks: bool = True
    offers: list[Offer] = []
    suggested: int | None = None
    chosen: int | None = None
    typed: str = ""
    # What the answer changed in the study: each key's path, old value and new value.
    changes: list[tuple[list[str], Any, Any]] = []

    @property
    def is_open(self) -> bool:
        return self.blocks and self.chosen is None


class RunRecord(BaseModel):
    # Empty for a model that was brought in, or for results made on the command line.
    job: str = ""
    when: datetime
    # By option, as it was typed. Files are named by their path within the project.
    entered: dict[str, Entered] = {}
    answers: list[Asked] = []
    state: Literal["draft", "started", "cancelled", "failed"] = "draft"
    problems: list[Problem] = []
    notes: list[Said] = []
    # The run that it began as a copy of.
    copy_of: str = ""
    # By column: the label and unit that were guessed from the file, and filled in for her.
    guessed: dict[str, dict[str, Any]] = {}
    # The cells of a table that is typed in, by their names in the form.
    typed: dict[str, str] = {}


@dataclass
class Run:
    project: Project
    key: str
    record: RunRecord

    @property
    def job(self) -> Job:
        if self.record.job not in every_job():
            raise Missing(self.record.job)
        return every_job()[self.record.job]

    @property
    def url(self) -> str:
        return f"{self.project.url}/runs/{quote(self.key)}"

    @property
    def record_file(self) -> Path:
        return self.project.folder / "runs" / f"{self.key}.json"

    @property
    def study_file(self) -> Path:
        return self.project.folder / "studies" / f"{self.key}.toml"

    @property
    def holds_patients(self) -> bool:
        return bool(self.record.job and self.job.file_name)

    @property
    def results(self) -> Path:
        """It is moved in whole, so a run is done exactly when this exists."""
        return self.project.folder / ("lists" if self.holds_patients else "results") / self.key

    @property
    def done(self) -> bool:
        return self.results.is_dir()

    @property
    def has_model(self) -> bool:
        return (self.results / "model.json").is_file()

    @property
    def blank(self) -> bool:
        """Opened, and given nothing yet."""
        given = self.record.entered.keys() - {self.model_option}
        return not (self.done or given or self.record.typed)

    @property
    def model_option(self) -> str:
        """The option that takes the version which this run starts from, if there is one."""
        return self.job.options[0].name if self.record.job and self.job.offered == "next" else ""

    @property
    def parent(self) -> str:
        """The key of the run whose model this one starts from."""
        return Path(str(self.record.entered.get(self.model_option, ""))).name

    def files(self) -> dict[str, str]:
        """What it reads, by option."""
        options = self.job.options if self.record.job else ()
        entered = self.record.entered
        return {
            o.name: str(entered[o.name]) for o in options if o.kind in PATHS and o.name in entered
        }

    def data_names(self) -> list[str]:
        """What the data files that it reads were called when they were given."""
        return [Path(path).name for path in self.files().values() if path.startswith("data/")]

    def own_files(self) -> list[Path]:
        """The data files that no other run reads."""
        others = (run for run in runs_of(self.project) if run.key != self.key)
        alone = set(self.files().values()).difference(*(run.files().values() for run in others))
        return [self.project.inside(path) for path in sorted(alone) if path.startswith("data/")]

    def path(self, option: str) -> Path:
        return self.project.inside(self.files()[option])

    def save(self) -> None:
        write_record(self.record_file, self.record)

    @contextmanager
    def changing(self) -> Iterator[RunRecord]:
        with FILES:
            self.record = RunRecord.model_validate(read_json(self.record_file))
            yield self.record
            self.save()

    def values(self, out: Path, *, relative: bool = False) -> dict[str, Any]:
        """For the job. `out` is the folder for whatever it writes."""
        entered, values = self.record.entered, {}
        for option in self.job.options:
            if option.name in self.files():
                given = self.files()[option.name]
                values[option.name] = given if relative else self.project.inside(given)
            elif option.name in entered:
                values[option.name] = parsed(option, entered[option.name])
        if self.study_file.exists():
            study = self.study_file
            values["study"] = study.relative_to(self.project.folder) if relative else study
        return values | {"out": out / self.job.file_name(values) if self.job.file_name else out}

    def entry_problems(self) -> dict[str, Message]:
        """By option: what is wrong with what was typed."""
        problems = {}
        for option in self.job.options:
            try:
                if option.name in self.record.entered:
                    parsed(option, self.record.entered[option.name])
            except DataError as error:
                problems[option.name] = error.messages[0]
        return problems

    def lacking(self) -> list[Option]:
        needed = (o for o in self.job.options if o.required and o.asked != "never")
        return [option for option in needed if option.name not in self.record.entered]

    @property
    def ready(self) -> bool:
        """Whether the job can be tried on what has been entered."""
        return not self.lacking() and not self.entry_problems()

    def command(self) -> str:
        """To be typed in the project's folder."""
        again = self.results.relative_to(self.project.folder).with_name(f"{self.key}-again")
        arguments = self.job.command(self.values(again, relative=True))
        return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)(arguments)


def parsed(option: Option, entered: Entered) -> Any:
    """A share may be typed as 0.15, 0,15 or 15%."""
    if option.kind not in ("integer", "number"):
        return entered
    number = typed_number(text := str(entered), option.kind, sign="%")
    option.check(value := number / 100 if text.rstrip().endswith("%") else number)
    return value


def typed_number(text: str, kind: str = "number", *, sign: str = "") -> float:
    """A "number" or an "integer", with any spaces or decimal comma. It may end in the `sign`."""
    bare = "".join(text.split()).removesuffix(sign).replace(",", ".")
    try:
        return int(bare) if kind == "integer" else float(bare)
    except ValueError:
        raise DataError(Message(f"webapp.not.{kind}", text=text)) from None


def runs_of(project: Project) -> list[Run]:
    """In the order of their making, with the results that the command line has left."""
    keys = {path.stem for path in project.folder.glob("runs/*.json")}
    keys |= {path.name for path in project.folder.glob("results/*") if path.is_dir()}
    return sorted((_loaded(project, key) for key in keys), key=lambda run: run.record.when)


def run_of(project: Project, key: str) -> Run:
    records = (path.stem for path in project.folder.glob("runs/*.json"))
    if key not in {*records, *(path.name for path in project.folder.glob("results/*"))}:
        raise Missing(key)
    return _loaded(project, key)


def new_run(project: Project, job: str, entered: Mapping[str, Entered]) -> Run:
    with project.changing() as record:
        record.last_run = max(record.last_run + 1, next_number(project.folder.glob("results/*")))
    run = Run(project, str(record.last_run), RunRecord(job=job, when=datetime.now()))
    run.record.entered = dict(entered)
    run.save()
    return run


def _loaded(project: Project, key: str) -> Run:
    if (path := project.folder / "runs" / f"{key}.json").exists():
        return Run(project, key, RunRecord.model_validate(read_json(path)))
    made = datetime.fromtimestamp((project.folder / "results" / key).stat().st_mtime)
    return Run(project, key, RunRecord(when=made))
