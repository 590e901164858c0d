"""From published odds ratios to a risk score."""

from collections.abc import Sequence

import pandas as pd

from bayeside import reading
from bayeside.core import parallel, progress
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath, check_folder
from bayeside.core.messages import Language, Message
from bayeside.evidence.literature.building import BuiltScore, build
from bayeside.evidence.literature.frequencies import ask_frequencies, baselines
from bayeside.evidence.literature.meta_analysis import pool_effects, pooled_table
from bayeside.evidence.literature.options import LiteratureOptions, Scale
from bayeside.evidence.literature.overlaps import without_complements
from bayeside.evidence.literature.reading.effects import Effects, read_effects
from bayeside.evidence.literature.report.assembly import literature_report
from bayeside.model.outcome import Labelled
from bayeside.reading.names import study_names
from bayeside.study import Study
from bayeside.workflows.answering import answered
from bayeside.workflows.patients import reader_for
from bayeside.workflows.results import Results


def literature(
    source: reading.Source,
    prevalence: float | None = None,
    *,
    outcome: str | None = None,
    cohort: reading.Source | None = None,
    event: str | None = None,
    scale: Scale | None = None,
    undiscounted: bool = False,
    study: StrPath | Study | None = None,
    accept: bool = False,
    out: StrPath | None = None,
    seed: int = 0,
    jobs: int = 1,
    quick: bool = False,
    figures: Sequence[str] = (),
    language: Language = "en",
) -> Results:
    """Build a risk score from one row per study and factor.

    `prevalence` is the share of patients who have the outcome. `cohort`, with one row per
    patient, shows how common the factors are and which go together. If it has a column named as
    the outcome, the score is also checked on it. Crude ratios that no cohort corrects are
    discounted for overlap, unless `undiscounted`. The work is too short to need more `jobs`.
    """
    inputs = (source, study, cohort)
    check_folder(out, builds_model=True, inputs=inputs)

    def read(study: Study) -> tuple[BuiltScore, Labelled | None]:
        study = _with_options(study, outcome, scale, undiscounted)
        options = LiteratureOptions.of(study)
        effects = _noted(without_complements(read_effects(source, study)))
        overall = baselines(options, prevalence)
        name, labelled = options.outcome or effects.outcome or "outcome", None
        with parallel.one_thread():
            pooling = pool_effects(effects, options)
            built = build(effects, pooling, study, name, overall)
            if cohort is not None:
                for_patients = built.model.study.model_copy(
                    update={"exclude": study.exclude, "file": study.file.of_other("cohort")}
                )
                table = reading.read_table(cohort, for_patients)
                prepared = reader_for(built.model).prepare(table)
                built = build(effects, pooling, study, name, overall, prepared)
                if event or table.find(name):
                    labelled = reader_for(built.model).labelled(table, name, event)
                else:
                    progress.note(
                        Message("literature.cohort_lacks_outcome", table.where(), name=name)
                    )
        if not built.paper_scale:
            ask_frequencies(built.frequencies, study)
        return built, labelled

    (built, labelled), _, accepted = answered(read, reading.load_study(study), accept=accept)
    report, performance, details = literature_report(built, labelled, seed, quick=quick)
    results = Results.of(
        built.model, report, performance, details=details, inputs=inputs, language=language
    )
    return results.listing(accepted).saved(out, figures)


def meta_analyse(source: reading.Source, *, study: StrPath | Study | None = None) -> pd.DataFrame:
    """The meta-analyses alone: a row for each factor, as in `tables/pooled.csv`."""
    study = reading.load_study(study)
    effects = _noted(read_effects(source, study))
    return pooled_table(pool_effects(effects, LiteratureOptions.of(study)))


def _noted(effects: Effects) -> Effects:
    for note in effects.notes:
        progress.note(note)
    return effects


def _with_options(
    study: Study, outcome: str | None, scale: Scale | None, undiscounted: bool
) -> Study:
    if scale not in (None, "coherent", "paper"):
        raise DataError(Message("literature.unknown_scale", scale=scale))
    options = LiteratureOptions.of(study)
    outcome = outcome and study_names([outcome], study)[0]
    chosen = {
        "outcome": outcome or options.outcome or study.only_outcome,
        "scale": scale or options.scale,
        "undiscounted": undiscounted or options.undiscounted,
    }
    return study.with_options(options.model_copy(update=chosen))
