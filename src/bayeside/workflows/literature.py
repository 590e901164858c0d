"""From published odds ratios to a risk score."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from bayeside import reading
from bayeside.core import parallel, progress
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath, check_folder
from bayeside.evidence.literature.baselines import baselines
from bayeside.evidence.literature.building import Built, build
from bayeside.evidence.literature.checking import Checked, check
from bayeside.evidence.literature.options import LiteratureOptions, Scale
from bayeside.evidence.literature.overlaps import spelling_cautions, without_mirrors
from bayeside.evidence.literature.pooling import EffectSizes, Heterogeneity, Pooling, pool
from bayeside.evidence.literature.reading.effects import Effects, read_effects
from bayeside.evidence.literature.report import opening
from bayeside.evidence.literature.report.checking import bands_section
from bayeside.evidence.literature.report.pooling import pooled_section, studies_sections
from bayeside.evidence.literature.report.score import points_table, score_section
from bayeside.evidence.literature.report.wording import term_labels
from bayeside.evidence.literature.score import distribution
from bayeside.evidence.literature.summaries import pooled_table
from bayeside.model import RiskModel
from bayeside.model.outcome import Outcome
from bayeside.reading.names import study_names
from bayeside.report import Bullets, Report, Section, Verdict, verdict
from bayeside.report.model import network_section
from bayeside.report.performance import coverage_cautions, performance_section
from bayeside.report.provenance import NEVER_CHECKED
from bayeside.study import Study, in_language
from bayeside.workflows.patients import reader_for
from bayeside.workflows.results import Results

MOST_PLOTS, MOST_PLOTS_IF_QUICK = 20, 3


def literature(
    source: reading.Source,
    prevalence: float | None = None,
    *,
    outcome: str | None = None,
    cohort: reading.Source | None = None,
    event: str | None = None,
    scale: Scale | None = None,
    study: StrPath | Study | None = None,
    out: StrPath | None = None,
    seed: int = 0,
    jobs: int = 1,
    quick: bool = False,
    figures: Sequence[str] = (),
) -> Results:
    """Build a risk score from one row per study and factor.

    `prevalence` is the share of patients who have the outcome. `cohort`, with one row per
    patient, shows how common the factors are and which go together. If it has a column named as
    the outcome, the score is also checked on it. The work is too short to need more `jobs`.
    """
    inputs = (source, study, cohort)
    if out is not None:
        check_folder(out, builds_model=True, inputs=inputs)
    study = _with_options(reading.load_study(study), outcome, scale)
    anchors = baselines(LiteratureOptions.of(study), prevalence)
    effects = without_mirrors(read_effects(source, study))
    for note in effects.notes:
        progress.note(note)
    name = LiteratureOptions.of(study).outcome or effects.outcome or "outcome"
    with parallel.one_thread():
        pooling = _pooled(effects, study)
        built = build(effects, pooling, study, name, anchors)
        if cohort is not None:
            for_patients = built.model.study.model_copy(update={"exclude": study.exclude})
            cohort = reading.read_table(cohort, for_patients)
            built = build(
                effects, pooling, study, name, anchors, reader_for(built.model).prepare(cohort)
            )

    model, printed = built.model, LiteratureOptions.of(study).scale == "paper"
    spread = distribution(model, built.pooled, equally_likely=printed)
    labels = term_labels(effects.states, model.study)
    findings = opening.findings(built, pooling.records, spread)
    cautions = [*spelling_cautions(effects), *opening.cautions(built, pooling.records, labels)]
    sections = [score_section(built, spread, printed=printed)]
    details, performance = {"literature": _details(built, effects, pooling)}, []
    if isinstance(cohort, reading.Table) and (event or cohort.find(name)):
        labelled = reader_for(model).labelled(cohort, name, event)
        random, fixed = check(model, built.pooled, labelled.prepared, labelled.outcomes[name], seed)
        performance, label = [random.performance], model.study.label(name)
        findings += verdict.findings(random.performance, label)
        cautions += [*verdict.cautions(*performance), *coverage_cautions(model, labelled.prepared)]
        sections += [performance_section(random.performance, label), bands_section(random, fixed)]
        details |= _fit_details(random, fixed)
        findings.append("The model learned from these patients' findings, but not their outcomes.")
    else:
        cautions.insert(0, f"{NEVER_CHECKED} Check it on yours with `bayeside validate`.")
        if cohort is not None:
            progress.note(f"The cohort has no column {name!r}, so the score was not checked on it.")
    sections.append(pooled_section(pooling, labels, seed))
    sections += studies_sections(pooling, labels, MOST_PLOTS_IF_QUICK if quick else MOST_PLOTS)
    if any(node.parents for node in built.frequencies.tables):
        sections.append(network_section(model))
    used = f"Rows read: {effects.rows:,}. Results used: {len(effects.results):,}."
    sections.append(Section("The data", [Bullets([used, *effects.notes])]))

    title = in_language(study.title) or f"Risk score for {model.study.label(name)}"
    report = Report(title, Verdict(findings, cautions), sections, study.credit)
    results = Results.of(model, report, performance, details=details, inputs=inputs)
    return results.saved(out, figures)


def meta_analyse(source: reading.Source, *, study: StrPath | Study | None = None) -> pd.DataFrame:
    """The meta-analyses alone: a row for each factor, as in `tables/pooled.csv`."""
    study = reading.load_study(study)
    effects = read_effects(source, study)
    for note in effects.notes:
        progress.note(note)
    return pooled_table(_pooled(effects, study))


def validation_extras(
    model: RiskModel, prepared: pd.DataFrame, outcome: Outcome, seed: int = 0
) -> tuple[list[Section], dict[str, Any]]:
    """What validating a score adds to the report, and to `results.json`."""
    assert model.pooled
    random, fixed = check(model, model.pooled, prepared, outcome, seed)
    return [bands_section(random, fixed)], _fit_details(random, fixed)


def _with_options(study: Study, outcome: str | None, scale: Scale | None) -> Study:
    if scale not in (None, "coherent", "paper"):
        raise DataError(f"The scale is 'coherent' or 'paper', not {scale!r}.")
    options = LiteratureOptions.of(study)
    outcome = outcome and study_names([outcome], study)[0]
    only = next(iter(study.outcomes)) if len(study.outcomes) == 1 else None
    chosen = {"outcome": outcome or options.outcome or only, "scale": scale or options.scale}
    return study.with_options(options.model_copy(update=chosen))


def _pooled(effects: Effects, study: Study) -> Pooling:
    options = LiteratureOptions.of(study)
    prior = Heterogeneity(options.heterogeneity, options.heterogeneity_scale)
    return pool(EffectSizes.of(effects.results, options.priors), prior)


def _details(built: Built, effects: Effects, pooling: Pooling) -> dict[str, Any]:
    setting = built.baselines.table
    names = setting.states if setting else ("overall",)
    return {
        "rows": effects.rows,
        "results": len(effects.results),
        "skipped_blank": effects.blank,
        "skipped_uninformative": len(effects.uninformative),
        "heterogeneity_prior": str(pooling.heterogeneity),
        "slope": built.pooled.slope,
        "intercepts": dict(zip(names, built.pooled.intercepts, strict=True)),
        "corrected": list(built.corrected),
        "assumed_frequencies": built.pooled.assumed_frequencies,
        "pooled": _records(pooled_table(pooling)),
        "points": _records(points_table(built)),
    }


def _fit_details(random: Checked, fixed: Checked) -> dict[str, Any]:
    def tests(found: Checked) -> dict[str, Any]:
        grouped = asdict(found.grouped) | {"p": found.grouped.p}
        return {
            "grouped": grouped,
            "johnson": asdict(found.johnson),
            "bands": _records(found.bands),
        }

    beside = fixed.performance.summary() | {"goodness_of_fit": tests(fixed)}
    return {"goodness_of_fit": tests(random), "fixed_effect": beside}


def _records(table: pd.DataFrame) -> Any:
    """Rows as JSON has them, with null for a gap."""
    return json.loads(table.to_json(orient="records"))
