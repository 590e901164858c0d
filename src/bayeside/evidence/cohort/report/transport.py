"""What a cohort report gains from sites, a held-out part, or cases and controls."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bayeside.core.messages import Message, Words, series
from bayeside.evidence.cohort.analysis import Analysis
from bayeside.evidence.cohort.heterogeneity import Differences
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.evidence.cohort.report.methods import leaving_out
from bayeside.evidence.cohort.transport import Contrast, Transport
from bayeside.report import verdict
from bayeside.report.content import Block, Figure, Report, ReportTable, Section
from bayeside.report.forest import ratio_forest
from bayeside.report.formatting import headed, p_value, ratio_between, ratio_figure
from bayeside.report.performance import performance_section
from bayeside.report.sites import (
    baselines_section,
    by_site_cautions,
    by_site_findings,
    by_site_section,
)

MOST_DRAWN = 3


def with_transport(report: Report, analysis: Analysis, found: Transport) -> Report:
    """The harder checks come first, since cross-validation flatters a model beside them."""
    study, held = analysis.enrolment.study, analysis.enrolment.held_out
    first, later, cautions = list[Message](), list[Message](), list[Message]()
    sections: list[Section | None] = []
    for number, name in enumerate(analysis.outcomes):
        label, suffix = study.labels(name), f"_{name}" if number else ""
        if held and (fared := found.held_out.get(name)):
            inner = analysis.outcomes[name].performance["auc"]
            facts = {"outcome": label, "which": held.which}
            first += [
                Message("cohort.holdout.verdict", None, n=fared.n, **facts),
                *verdict.findings(fared, label),
                Message("cohort.holdout.cross_validation", auc=inner.message(".2f")),
            ]
            cautions += (Message("cohort.holdout.caution", said=c) for c in verdict.cautions(fared))
            section = performance_section(fared, label, f"_holdout{suffix}")
            sections.append(replace(section, title=Message("cohort.holdout.title", None, **facts)))
        if sites := found.left_out.get(name):
            later += by_site_findings(sites, label, left_out=True)
            cautions += by_site_cautions(sites, label)
            sections.append(by_site_section(sites, label, suffix, leaving_out(analysis)))
    sections.append(baselines_section(analysis.model))
    for kind, contrast in (("sites", found.between_sites), ("parts", found.between_parts)):
        if contrast and (contrast.effects or contrast.rules):
            sections.append(_contrast_section(analysis, contrast, kind))
            terms = [t for each in contrast.effects.values() for t in each.differing["term"]]
            if names := [study.labels(term) for term in dict.fromkeys(terms)]:
                code = f"cohort.differ.{kind}.caution"
                cautions.append(Message(code, names=series(names), count=len(names)))
    advice = [Message("cohort.transport.advice")] if first or later else report.verdict.advice
    if prevalence := CohortOptions.of(study).prevalence:
        later.insert(0, Message("cohort.weighted_to", prevalence=prevalence))
        cautions.insert(0, Message("cohort.case_control", prevalence=prevalence))
    opening = report.verdict
    opening = replace(
        opening,
        findings=[*first, *opening.findings, *later],
        cautions=[*cautions, *opening.cautions],
        advice=advice,
    )
    return replace(report, verdict=opening, sections=[*filter(None, sections), *report.sections])


def _contrast_section(analysis: Analysis, contrast: Contrast, kind: str) -> Section:
    study, findings = analysis.enrolment.study, analysis.associations.labels
    blocks: list[Block] = [Message("cohort.differ.method")]
    for number, (name, found) in enumerate(contrast.effects.items()):
        labels = {term: study.labels(term) for term in found.pooled["term"]}
        caption = Message("cohort.differ.effects", outcome=study.labels(name))
        key = f"effects_between_{kind}" + (f"_{name}" if number else "")
        blocks += _blocks(found, labels, key, caption, kind)
    if contrast.rules:
        rules: dict[str, Words] = {
            term: Message("cohort.differ.rule", first=findings[first], second=findings[second])
            for term, (first, second) in contrast.findings.items()
        }
        caption = Message("cohort.differ.rules")
        blocks += _blocks(contrast.rules, rules, f"rules_between_{kind}", caption, kind)
    title = Message(f"cohort.differ.{kind}.title")
    if any(len(found.differing) for found in contrast.effects.values()):
        return Section(title, blocks)
    return Section(title, blocks, appendix=True, role="supplement")


def _blocks(
    found: Differences, labels: Mapping[str, Words], key: str, caption: Message, kind: str
) -> Iterator[Block]:
    ratios, differing = found.by_site.groupby("term")["value"], set(found.differing["term"])
    ends = ratios.agg(["min", "max"] if kind == "sites" else ["first", "last"])
    rows = (
        (
            labels[row["term"]],
            ratio_between(row["value"], row["low"], row["high"]),
            *map(ratio_figure, ends.loc[row["term"]]),
            p_value(row["adjusted_p"]),
            row["term"] in differing,
        )
        for row in found.pooled.to_dict("records")
    )
    pair = ("lowest", "highest") if kind == "sites" else ("built", "held_out")
    headings = (Message(f"cohort.differ.{h}") for h in ("term", "pooled", *pair, "p", "differs"))
    yield ReportTable(key, caption, found.pooled, headed(rows, *headings))
    yield ReportTable(f"{key}_each", caption, found.by_site, on_page=False)
    if differing and kind == "sites":
        for rank, term in enumerate(found.differing["term"].head(MOST_DRAWN), start=1):
            each = found.by_site[found.by_site["term"] == term].rename(columns={"site": "name"})
            chart = ratio_forest(each, found.pooled[found.pooled["term"] == term], labels[term])
            yield Figure(key + f"_{rank}" * (rank > 1), Message("cohort.differ.caption"), chart)
