"""The report on a score: its verdict, the meta-analyses, and its entries in `results.json`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Text, worded
from bayeside.evidence.literature.building import BuiltScore
from bayeside.evidence.literature.figures import FEWEST_FOR_FUNNEL, pooled_forest, studies_chart
from bayeside.evidence.literature.meta_analysis import (
    Pooling,
    dic_table,
    pooled_table,
    sensitivity_table,
    studies_table,
)
from bayeside.evidence.literature.overlaps import spelling_cautions
from bayeside.evidence.literature.reading.effects import term_name
from bayeside.evidence.literature.reading.factors import key
from bayeside.evidence.literature.report import score
from bayeside.evidence.literature.score import ScoreDistribution, distribution
from bayeside.model.outcome import Labelled
from bayeside.report import Bullets, Report, Section, Verdict, verdict
from bayeside.report.content import Block, Figure, ReportTable
from bayeside.report.formatting import ratio, ratio_with_interval, risk_figure
from bayeside.report.model import network_section
from bayeside.report.performance import coverage_cautions, performance_section
from bayeside.report.provenance import NEVER_CHECKED, titled
from bayeside.study import YES, Study
from bayeside.validation.performance import Performance

FEWEST_STUDIES = 3
MOST_NAMED = 8
MOST_PLOTS, MOST_PLOTS_IF_QUICK = 20, 3
DRAWS = 1000
MOST_DRAWS_SAVED = 20_000


def literature_report(
    built: BuiltScore, labelled: Labelled | None, seed: int, *, quick: bool
) -> tuple[Report, list[Performance], dict[str, Any]]:
    """The report, the performance on `labelled` patients if any, and entries for `results.json`."""
    model, effects, pooling = built.model, built.effects, built.pooling
    study, name = model.study, model.target().name
    spread = distribution(model, built.pooled, equally_likely=built.paper_scale)
    labels = _term_labels(effects.states, study)
    findings, cautions = list(_findings(built, spread)), list(_cautions(built, labels))
    sections, performance = [score.score_section(built, spread)], []
    details = {"literature": _details(built)}
    if labelled is None:
        cautions.insert(0, Message("literature.caution.unchecked", never_checked=NEVER_CHECKED))
    else:
        prepared, outcome = labelled.prepared, labelled.outcomes[name]
        found, bands, tests = score.validation_extras(model, prepared, outcome, seed)
        findings += verdict.findings(found, study.labels(name))
        findings.append(Message("literature.verdict.findings_only"))
        cautions += [*verdict.cautions(found), *coverage_cautions(model, prepared)]
        sections += [performance_section(found, study.label(name)), bands]
        performance, details = [found], details | tests
    shown = {term: worded(label) for term, label in labels.items()}
    sections.append(_pooled_section(pooling, shown, seed))
    sections += _studies_sections(pooling, shown, MOST_PLOTS_IF_QUICK if quick else MOST_PLOTS)
    if any(node.parents for node in built.frequencies.tables):
        sections.append(network_section(model))
    used = Message("literature.rows_used", rows=effects.rows, count=len(effects.results))
    sections.append(Section("The data", [Bullets([used, *effects.notes])]))
    title = titled(study, "report.title.literature", name)
    return Report(title, Verdict(findings, cautions), sections, study.credit), performance, details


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
    if population := built.model.study.population:
        yield Message("literature.caution.population", population=population)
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
        "pooled": score.as_records(pooled_table(pooling)),
        "points": score.as_records(score.points_table(built)),
    }


def _pooled_section(pooling: Pooling, labels: Mapping[str, str], seed: int) -> Section:
    data = pooled_table(pooling)
    names = data["factor"].map(labels)
    wide = data["predictive_or_low"].map(ratio) + " to " + data["predictive_or_high"].map(ratio)
    shown = pd.DataFrame(
        {
            "Factor": names,
            "Studies": [f"{count:.0f}" if count > 0 else "pooled" for count in data["studies"]],
            "Odds ratio (95% interval)": _ratios(data, "or"),
            "In a new setting": wide,
            "τ": data["tau"].map("{:.2f}".format),
            "I²": data["i2"].map("{:.0%}".format, na_action="ignore"),
            "Fixed effect": _ratios(data, "fixed_or"),
        }
    )
    method = (
        "Each factor has its own Bayesian random-effects meta-analysis. τ is how much the true "
        f"log odds ratio varies between settings; its prior is {pooling.heterogeneity}."
    )
    if pooling.records.already_pooled.any():
        method += (
            " Ratios that were already pooled keep their published intervals. Unless the table "
            "gave their τ, it is the half-normal prior's alone."
        )
    caption = (
        "Pooled odds ratios with 95% credible intervals. The pale bar is where the ratio of a "
        "new setting, such as yours, is likely to lie."
    )
    draws = pooling.draws(min(DRAWS, MOST_DRAWS_SAVED // len(data)), seed)
    note = "Posterior medians. I² is the share of variation beyond chance."
    blocks: list[Block] = [
        method,
        Figure("forest", caption, pooled_forest(data, list(names))),
        ReportTable("pooled", note, data, shown),
        ReportTable("posterior_draws", "Posterior draws", draws, on_page=False),
        ReportTable("studies", "The results", studies_table(pooling.records), on_page=False),
    ]
    return Section("What the studies say", blocks)


def _studies_sections(
    pooling: Pooling, labels: Mapping[str, str], most_plots: int
) -> list[Section]:
    """Model comparison, prior sensitivity and each factor's studies, if there are studies."""
    if pooling.records.already_pooled.all():
        return []
    tables = _dic(pooling, labels), _priors(pooling, labels)
    method = Section("How much the method matters", tables)
    pooled, studies = (pooled_table(pooling), studies_table(pooling.records))
    several = pooled[pooled["studies"] > 1].sort_values("studies", ascending=False, kind="stable")
    blocks: list[Block] = []
    for term in several["factor"].head(most_plots):
        own = studies[studies["factor"] == term].sort_values("se", kind="stable")
        caption = f"{labels[term]}: {len(own)} studies, the most precise first."
        caption += " Below, their funnel plot." * (len(own) >= FEWEST_FOR_FUNNEL)
        chart = studies_chart(own, pooled[pooled["factor"] == term], labels[term])
        blocks.append(Figure(f"forest_and_funnel_{term}", caption, chart))
    if not blocks:
        return [method]
    opening = (
        "In a funnel plot, studies of one true ratio fall inside the grey triangle 19 times in "
        "20. If the imprecise ones, at the bottom, lie mostly on one side, others may have gone "
        "unpublished. With fewer than ten studies, the plot can show little."
    )
    if len(several) > most_plots:
        opening += f" Drawn: the {most_plots} best-studied ratios of {len(several)}."
    return [method, Section("Study by study", [opening, *blocks])]


def _dic(pooling: Pooling, labels: Mapping[str, str]) -> ReportTable:
    data = dic_table(pooling)
    headings = {
        "dic_fixed": "DIC, fixed",
        "dic_random": "DIC, random",
        "cumulative_dic_fixed": "Running total, fixed",
        "cumulative_dic_random": "Running total, random",
    }
    shown = pd.DataFrame({"Factor": data["factor"].map(labels), "Studies": data["studies"]})
    shown = shown.join(data[list(headings)].map("{:.1f}".format).rename(columns=headings))
    caption = (
        "Fixed against random effects. Within a row, the lower DIC fits better, and a gap under "
        "about 3 means little. The running totals only describe: each row adds other data, so "
        "they cannot say which factors belong in the score."
    )
    return ReportTable("dic", caption, data, shown)


def _priors(pooling: Pooling, labels: Mapping[str, str]) -> ReportTable:
    data = sensitivity_table(pooling)
    cells = data.assign(cell=_ratios(data, "or")).pivot(
        index="factor", columns="prior", values="cell"
    )
    shown = cells.loc[data["factor"].unique(), data["prior"].unique()].rename(index=labels)
    caption = (
        "Pooled odds ratios under other priors on τ; the model uses the first. Where they "
        "differ, the studies are too few to say how much settings differ."
    )
    return ReportTable("prior_sensitivity", caption, data, shown.reset_index(names="Factor"))


def _term_labels(states: Mapping[str, tuple[str, ...]], study: Study) -> dict[str, Message | Text]:
    """What to call each pooled ratio in front of a reader."""

    def label(name: str, level: str) -> Message | Text:
        factor = study.labels(name)
        own, reference = (study.level_labels(name, each) for each in (level, states[name][0]))
        contrast = Message("literature.contrast", factor=factor, level=own, reference=reference)
        return factor if level == YES else contrast

    return {term_name(n, level): label(n, level) for n in states for level in states[n][1:]}


def _ratios(table: pd.DataFrame, name: str) -> list[str]:
    """The column `name` with its interval."""
    return list(map(ratio_with_interval, *(table[name + end] for end in ("", "_low", "_high"))))
