"""Running a job on data that ships with the package."""

from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from bayeside.core.errors import check_choice
from bayeside.core.files import StrPath
from bayeside.core.messages import Language
from bayeside.workflows.results import Results

DEMOS = Path(__file__).with_name("demos")


class Demo(NamedTuple):
    job: str
    # The names of its files.
    data: str
    study: str
    options: dict[str, Any]


_DEMOS = {
    # Less resampling than in a real study, so that a first run takes about a minute.
    "cohort": Demo(
        "cohort", "support2", "support2", {"outcome": "death", "repeats": 3, "bootstraps": 100}
    ),
    "follow-up": Demo(
        "cohort",
        "pbcseq",
        "pbc_first_visits",
        {"outcome": "status", "time": "futime", "horizon": ["5y", "2y"]}
        | {"repeats": 2, "bootstraps": 100},
    ),
    "sites": Demo(
        "cohort",
        "invented_hospitals",
        "invented_hospitals",
        {"outcome": "died", "site": "hospital", "repeats": 2, "bootstraps": 100},
    ),
    "experts": Demo(
        "experts", "ebola_panel", "ebola_panel", {"cases": DEMOS / "ebola_invented_cases.csv"}
    ),
    "literature": Demo("literature", "post_covid", "post_covid", {}),
    "timeline": Demo(
        "timeline",
        "pbcseq",
        "pbcseq",
        {"outcome": "status", "id": "id", "time": "day", "end": "futime"}
        | {"slice": 365, "horizon": 1825},
    ),
}


def demo(
    kind: str = "cohort", *, out: StrPath | None = None, language: Language = "en", **options: Any
) -> Results:
    """Run a job on data that ship with the package. `options` are the job's, such as `quick`."""
    (file, study, usual), name = demo_inputs(kind), demo_job(kind)
    job = getattr(import_module(f"bayeside.workflows.{name}"), name)
    return job(file, out=out, language=language, **(usual | {"study": study} | options))


def demo_inputs(kind: str) -> tuple[Path, Path, dict[str, Any]]:
    """Its data, its study and its options."""
    check_choice("demo", kind, list(_DEMOS))
    _, data, study, usual = _DEMOS[kind]
    return DEMOS / f"{data}.csv", DEMOS / f"{study}.toml", usual


def demo_job(kind: str) -> str:
    return _DEMOS[kind].job
