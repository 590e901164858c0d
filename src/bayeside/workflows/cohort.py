"""From a patient register to a validated risk model."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import date
from functools import partial
from typing import Any

from bayeside import reading
from bayeside.core import parallel, progress
from bayeside.core.files import StrPath, check_folder
from bayeside.core.messages import Language, Message, Place
from bayeside.evidence.cohort.analysis import Analysis, Appraisal, analyse
from bayeside.evidence.cohort.enrolment import read_enrolment
from bayeside.evidence.cohort.options import CohortOptions, ComparatorKind, Method
from bayeside.evidence.cohort.report import cohort_report
from bayeside.evidence.cohort.report.methods import scaled_down
from bayeside.evidence.cohort.transport import transport
from bayeside.fitting.linkage import roster_of
from bayeside.fitting.precompiling import precompile
from bayeside.model.outcome import Labelled
from bayeside.reading.arguments import Columns, Events
from bayeside.reading.study_file import validated
from bayeside.reading.timing import Horizons, Timing, Values
from bayeside.study import Study
from bayeside.updating.learning import ready_to_travel
from bayeside.workflows.answering import answered, is_rehearsal
from bayeside.workflows.results import Results


def cohort(
    source: reading.Source,
    outcome: Columns,
    *,
    event: Events = None,
    time: str | None = None,
    start: str | None = None,
    horizon: Horizons = None,
    competing: Values = None,
    site: str | None = None,
    at: str | None = None,
    split: str | None = None,
    holdout: str | float | date | None = None,
    prevalence: float | None = None,
    method: Method | None = None,
    max_inputs: int | None = None,
    items: int | None = None,
    max_missing: float | None = None,
    comparators: Sequence[ComparatorKind] | None = None,
    eliminate_features: bool | None = None,
    scores: Columns | None = None,
    subgroups: Columns | None = None,
    repeats: int | None = None,
    bootstraps: int | None = None,
    study: StrPath | Study | None = None,
    accept: bool = False,
    out: StrPath | None = None,
    seed: int = 0,
    jobs: int = 1,
    quick: bool = False,
    model_only: bool = False,
    figures: Sequence[str] = (),
    language: Language = "en",
) -> Results:
    """Build a model from one row per patient, validate it, and report the whole study.

    With `time`, a duration or else an end date after `start`, the risk is of the event by each
    `horizon`, such as 90 or "5 years". The values in `competing` rule the event out.
    The options from `site` to `bootstraps` overrule those of the study's `[cohort]` table.
    `model_only` validates neither the card nor any other method, for a verdict sooner.
    """
    inputs = (source, study)
    check_folder(out, builds_model=True, inputs=inputs)
    study = _with_options(
        reading.load_study(study),
        site=site,
        at=at,
        split=split,
        holdout=holdout.isoformat()[:10] if isinstance(holdout, date) else holdout,
        prevalence=prevalence,
        method=method,
        max_inputs=max_inputs,
        items=items,
        max_missing=max_missing,
        comparators=comparators,
        eliminate_features=eliminate_features,
        scores=scores,
        subgroups=subgroups,
        repeats=repeats,
        bootstraps=bootstraps,
    )
    study = Timing(time, start, horizon, competing).declared_in(study, outcome)
    read = partial(read_enrolment, source, outcome, event, directions=is_rehearsal())
    enrolment, _, accepted = answered(read, study, accept=accept)
    precompile(jobs)
    analysis = analyse(enrolment, seed=seed, jobs=jobs, quick=quick, model_only=model_only)
    for note in scaled_down(analysis):
        progress.note(note)
    performance = [found.performance for found in analysis.outcomes.values()]
    carried = transport(analysis, jobs=jobs, model_only=model_only)
    report = cohort_report(analysis, carried)
    details = _details(analysis) | carried.summary()
    with parallel.one_thread():
        model = ready_to_travel(analysis.model, enrolment.frame, enrolment.outcomes)
    model = replace(model, checks=tuple(each.check() for each in carried.held_out.values()))
    results = Results.of(
        model, report, performance, details=details, inputs=inputs, language=language
    )
    patients = Labelled(enrolment.frame, enrolment.outcomes, [])
    results = results.knowing(roster_of(patients, analysis.model.inputs, enrolment.identifiers))
    return results.listing(accepted).saved(out, figures)


def _with_options(study: Study, **options: Any) -> Study:
    given = {key: value for key, value in options.items() if value is not None}
    declared = CohortOptions.of(study).model_dump(exclude_unset=True) | given
    chosen = validated(CohortOptions, declared, Place(Message("workflows.options")))
    return study.with_options(chosen)


def _details(analysis: Analysis) -> dict[str, Any]:
    """What `results.json` holds beside each outcome's performance."""
    enrolment = analysis.enrolment
    return {
        "method": enrolment.recipe.method,
        "flow": asdict(enrolment.flow),
        "set_aside": dict(enrolment.set_aside),
        "effort": asdict(analysis.effort) | {"sampled": analysis.sampled, "seed": analysis.seed},
        "study": {
            target.name: {"event": target.event, "inputs": list(target.evidence)}
            | _appraised(analysis.outcomes[target.name])
            for target in analysis.model.targets
        },
    }


def _appraised(found: Appraisal) -> dict[str, Any]:
    groups: dict[str, Any] = {
        "comparators": found.comparators,
        "scores": found.scores,
        "short_models": found.shorter,
    }
    return {
        "patients_needed": found.sample_size.needed,
        "score": found.short_score and found.short_score.comparison.summary(),
        "card": found.card and found.card.summary(),
        **{
            group: {str(name): each and each.summary() for name, each in comparisons.items()}
            for group, comparisons in groups.items()
        },
    }
