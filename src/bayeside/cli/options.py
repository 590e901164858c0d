"""Options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter, validators

from bayeside.core.messages import Message, languages

Out = Annotated[Path, Parameter(help="Folder for the report and results.")]
StudyFile = Annotated[Path | None, Parameter(help="Study file; `bayeside init` drafts one.")]
ModelFile = Annotated[Path, Parameter(help="A model.json, or the folder that holds it.")]
Language = Annotated[str, Parameter(help=f"One of {', '.join(languages())}.")]
Event = Annotated[list[str] | None, Parameter(help="The outcome's value that counts as the event.")]


def _usable_jobs(_: object, jobs: int) -> None:
    if jobs == 0 or jobs < -1:
        raise ValueError(str(Message("cli.jobs")))


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Run:
    """How a command that builds or checks a model goes about it.

    Parameters
    ----------
    seed
        Seed of the folds and resamples.
    jobs
        Processes to use; -1 is one per core. The results are the same.
    quick
        The same model, with the least validation that is still honest.
    cluster
        Address of a Dask scheduler to resample on. Patient rows travel to its workers.
    accept
        Answer each question about the data as suggested. The report lists them.
    figures
        Also save each figure as PDF, or as 300 dpi PNG.
    """

    seed: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 0
    jobs: Annotated[int, Parameter(validator=_usable_jobs, allow_leading_hyphen=True)] = -1
    quick: bool = False
    accept: bool = False
    cluster: str | None = None
    figures: tuple[Literal["pdf", "png"], ...] = ()

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "cluster"}


DEFAULT_RUN = Run()
