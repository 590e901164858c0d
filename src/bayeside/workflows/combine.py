"""From a panel's model and a score from the literature to one prior."""

from collections.abc import Sequence

from bayeside import reading
from bayeside.core import parallel
from bayeside.core.files import StrPath, check_folder
from bayeside.core.messages import Language
from bayeside.model.format.storage import ModelSource, open_model
from bayeside.study import Study
from bayeside.updating import combining
from bayeside.updating.report import combine_report
from bayeside.workflows.results import Results


def combine(
    first: ModelSource,
    second: ModelSource,
    *,
    outcome: str | None = None,
    study: StrPath | Study | None = None,
    accept: bool = False,
    out: StrPath | None = None,
    seed: int = 0,
    jobs: int = 1,
    quick: bool = False,
    figures: Sequence[str] = (),
    language: Language = "en",
) -> Results:
    """Make one model of an expert model and a literature model, given in either order.

    `outcome` declares that two differently named outcomes are the same, and names it. Under
    `[rename]`, `study` does the same for factors. Nothing is asked or resampled, so `accept`,
    `seed`, `jobs` and `quick` change nothing.
    """
    inputs = (first, second, study)
    if out is not None:
        check_folder(out, builds_model=True, inputs=inputs)
    with parallel.one_thread():
        combined = combining.combine(
            open_model(first), open_model(second), outcome, reading.load_study(study)
        )
    report, details = combine_report(combined)
    results = Results.of(
        combined.model, report, (), details=details, inputs=inputs, language=language
    )
    return results.saved(out, figures)
