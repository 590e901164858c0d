"""From two models that have met no patients to one prior."""

from collections.abc import Sequence
from typing import Any

from bayeside import reading
from bayeside.core import parallel
from bayeside.core.files import StrPath, check_folder
from bayeside.core.messages import Language, Message
from bayeside.evidence.equation.report import equation_report
from bayeside.model.format.storage import ModelSource, open_model
from bayeside.report.provenance import built_from
from bayeside.study import Study
from bayeside.updating import combining
from bayeside.updating.pooling import pool
from bayeside.updating.report.combined import combine_report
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

    An equation goes with either, or with another equation, as the mean of their log-odds.

    `outcome` declares that two differently named outcomes are the same, and names it. Under
    `[rename]`, `study` does the same for factors. Nothing is asked or resampled, so `accept`,
    `seed`, `jobs` and `quick` change nothing.
    """
    inputs = (first, second, study)
    check_folder(out, builds_model=True, inputs=inputs)
    one, other, said = open_model(first), open_model(second), reading.load_study(study)
    details: dict[str, Any] = {}
    with parallel.one_thread():
        if one.equation or other.equation:
            model = pool(one, other, outcome, said)
            report = equation_report(model, [built_from(model), Message("equation.pool.how")])
        else:
            combined = combining.combine(one, other, outcome, said)
            model, (report, details) = combined.model, combine_report(combined)
    results = Results.of(model, report, (), details=details, inputs=inputs, language=language)
    return results.saved(out, figures)
