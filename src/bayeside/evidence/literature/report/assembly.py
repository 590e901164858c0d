"""The report on a score: its verdict, its sections, and its entries in `results.json`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayeside.core.messages import Message, Text
from bayeside.evidence.literature.building import BuiltScore
from bayeside.evidence.literature.figures import model_diagram
from bayeside.evidence.literature.meta_analysis import (
    pooled_table,
)
from bayeside.evidence.literature.overlaps import spelling_cautions
from bayeside.evidence.literature.reading.effects import term_name
from bayeside.evidence.literature.reading.factors import key
from bayeside.evidence.literature.report import points
from bayeside.evidence.literature.report.pooled import method, pooled_sections
from bayeside.evidence.literature.report.score import as_records, validation_extras
from bayeside.evidence.literature.score import ScoreDistribution, distribution
from bayeside.model.outcome import Labelled
from bayeside.report import Bullets, Report, Section, Verdict, verdict
from bayeside.report.borrowed import DATA, methods_sections, unfitted_model_sections
from bayeside.report.content import Figure
from bayeside.report.formatting import risk_figure, sentences
from bayeside.report.model import network_section
from bayeside.report.performance import coverage_cautions, performance_section
from bayeside.report.provenance import NEVER_CHECKED, titled
from bayeside.report.whole_model import ranking
from bayeside.study import YES, Study
from bayeside.validation.performance import Performance

FEWEST_STUDIES = 3
MOST_NAMED = 8
MOST_PLOTS, MOST_PLOTS_IF_QUICK = 20, 3


def literature_report(
    built: BuiltScore, labelled: Labelled | None, seed: int, *, quick: bool
) -> tuple[Report, list[Performance], dict[str, Any]]:
    """The report, the performance on `labelled` patients if any, and entries for `results.json`."""
    model, effects, pooling = built.model, built.effects, built.pooling
    study, name = model.study, model.target().name
    spread = distribution(model, built.pooled, equally_likely=built.paper_scale)
    labels = _term_labels(effects.states, study)
    findings, cautions = list(_findings(built, spread)), list(_cautions(built, labels))
    places = ranking(model, name)
    sections = [*unfitted_model_sections(model, name), points.score_section(built, spread, places)]
    details, performance = {"literature": _details(built)}, []
    if labelled is None:
        findings.append(NEVER_CHECKED)
    else:
        prepared, outcome = labelled.prepared, labelled.outcomes[name]
        found, bands, tests = validation_extras(model, prepared, outcome, seed)
        findings += verdict.findings(found, study.labels(name))
        findings.append(Message("literature.verdict.findings_only"))
        cautions += [*verdict.cautions(found), *coverage_cautions(model, prepared)]
        sections += [performance_section(found, study.labels(name)), replace(bands, appendix=True)]
        performance, details = [found], details | tests
    ranked = _term_labels({n: effects.states[n] for n in places if n in effects.states}, study)
    sections += pooled_sections(pooling, ranked, seed, MOST_PLOTS_IF_QUICK if quick else MOST_PLOTS)
    if any(node.parents for node in built.frequencies.tables):
        sections.append(network_section(model))
    used = Message("literature.rows_used", rows=effects.rows, count=len(effects.results))
    sections.append(Section(DATA, [Bullets([used, *effects.notes])], appendix=True))
    diagram = Figure("diagram", Message("literature.diagram"), model_diagram(study.labels(name)))
    sections += methods_sections(model, performance, method(pooling), _scoring(built), diagram)
    title = titled(study, "report.title.literature", name)
    return Report(title, Verdict(findings, cautions), sections, study.credit), performance, details


def _scoring(built: BuiltScore) -> Message:
    anchoring = "paper" if built.paper_scale else "anchored"
    return sentences(points.points_caption(built), Message(f"literature.method.{anchoring}"))


def _findings(built: BuiltScore, spread: ScoreDistribution) -> Iterator[Message]:
    study, results, table = built.model.study, built.effects.results, built.baselines.table
    studies = len({key(result.study) for result in results if result.study})
    yield Message(
        "literature.verdict.score",
        outcome=study.labels(built.model.target().name),
        count=len(built.pooled.points),
        results=Message("literature.source", count=len(results)),
        studies=Message("literature.verdict.studies", count=studies) if studies else None,
    )
    scores = spread.percentiles(np.array([10, 90]))
    low, high = map(risk_figure, built.pooled.risk_at(scores)[:, 0])
    first = table and study.level_labels(table.name, table.states[0])
    setting = first and Message("literature.verdict.setting", name=first)
    ends = {"lowest": scores[0], "highest": scores[1], "low": low, "high": high}
    yield Message("literature.verdict.range", None, setting=setting, **ends)
    if built.corrected:
        yield Message("literature.verdict.corrected", count=len(built.corrected))
    if built.discounted:
        count, discount = len(built.discounted), built.discount
        yield Message("literature.verdict.discounted", count=count, discount=discount)


def _cautions(built: BuiltScore, labels: Mapping[str, Message | Text]) -> Iterator[Message]:
    records, pooled = built.pooling.records, built.pooled
    yield from (*spelling_cautions(built.effects), *built.model.cautions)
    few = (np.bincount(records.term_of) < FEWEST_STUDIES) & ~records.already_pooled
    if names := [labels[term] for term, thin in zip(records.terms, few, strict=True) if thin]:
        others = Message("literature.and_others") if len(names) > MOST_NAMED else None
        yield Message("literature.caution.few_studies", factors=names[:MOST_NAMED], others=others)
    guessed = pooled.assumed_frequencies or pooled.borrowed_frequencies
    lessons = [Message("literature.cohort_shows.frequencies")] * bool(guessed)
    lessons += [Message("literature.cohort_shows.associations")] * bool(pooled.uncorrected)
    if lessons:
        yield Message("literature.caution.give_cohort", lessons=lessons)
    yield Message("literature.caution.timing")


def _details(built: BuiltScore) -> dict[str, Any]:
    effects, pooling, setting = built.effects, built.pooling, built.baselines.table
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
        "discounted": list(built.discounted),
        "discount": built.discount,
        "assumed_frequencies": built.pooled.assumed_frequencies,
        "pooled": as_records(pooled_table(pooling)),
        "points": as_records(points.points_table(built)),
    }


def _term_labels(states: Mapping[str, tuple[str, ...]], study: Study) -> dict[str, Message | Text]:
    """What to call each pooled ratio in front of a reader."""

    def label(name: str, level: str) -> Message | Text:
        factor = study.labels(name)
        own, reference = (study.level_labels(name, each) for each in (level, states[name][0]))
        contrast = Message("literature.contrast", factor=factor, level=own, reference=reference)
        return factor if level == YES else contrast

    return {term_name(n, level): label(n, level) for n in states for level in states[n][1:]}
