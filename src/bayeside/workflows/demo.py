"""Running a job on data that ships with the package."""

from importlib import import_module
from pathlib import Path
from typing import Any

from bayeside.core.errors import check_choice
from bayeside.core.files import StrPath
from bayeside.workflows.results import Results

DEMOS = Path(__file__).with_name("demos")
# By job: the name of its data and study files, and its options.
_JOBS: dict[str, tuple[str, dict[str, Any]]] = {
    # Less resampling than in a real study, so that a first run takes about a minute.
    "cohort": ("support2", {"outcome": "death", "repeats": 3, "bootstraps": 100}),
    "experts": ("ebola_panel", {}),
    "literature": ("post_covid", {}),
    "timeline": (
        "pbcseq",
        {"outcome": "status", "id": "id", "time": "day", "end": "futime"}
        | {"slice": 365, "horizon": 1825},
    ),
}


def demo(kind: str = "cohort", *, out: StrPath | None = None, **options: Any) -> Results:
    """`options` are those of the job itself, such as `quick`."""
    file, study, usual = demo_inputs(kind)
    job = getattr(import_module(f"bayeside.workflows.{kind}"), kind)
    return job(file, out=out, **(usual | {"study": study} | options))


def demo_inputs(kind: str) -> tuple[Path, Path, dict[str, Any]]:
    """Its data, its study and its options."""
    check_choice("demo", kind, list(_JOBS))
    name, usual = _JOBS[kind]
    return DEMOS / f"{name}.csv", DEMOS / f"{name}.toml", usual
