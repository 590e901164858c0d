"""The report on an equation: what was entered, what was checked, and what is not known."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import pandas as pd

from bayeside.core.messages import Message, Words
from bayeside.evidence.equation.cautions import PROVISIONAL
from bayeside.evidence.equation.writing import terms_table
from bayeside.model import RiskModel
from bayeside.model.equation import Equation, Predictor
from bayeside.report import Bullets, Report, Section, Verdict, verdict
from bayeside.report.content import Block, ReportTable
from bayeside.report.equations import band_words, level_words, term_words
from bayeside.report.formatting import headed, number, risk_figure
from bayeside.report.model import curves_section
from bayeside.report.names import with_unit
from bayeside.report.performance import performance_section
from bayeside.report.provenance import NEVER_CHECKED, titled
from bayeside.study import Study
from bayeside.validation.performance import Performance


def equation_report(
    model: RiskModel,
    findings: Sequence[Message],
    local: Collection[str] = (),
    performance: Sequence[Performance] = (),
    notes: Sequence[Message] = (),
) -> Report:
    """`local` names the inputs whose spread is that of local patients."""
    equation, study, outcome = model.equation, model.study, model.target().name
    assert equation
    label, kind = study.labels(outcome), "score" if equation.risks else "logistic"
    sections = [terms_section(model, equation), _gaps(model, equation, local)]
    cautions = [*model.cautions] if performance else [NEVER_CHECKED, *model.cautions]
    findings = [
        Message(f"equation.report.{kind}", outcome=label, count=len(model.inputs)),
        *findings,
    ]
    for found in performance:
        findings += verdict.findings(found, label)
        cautions += verdict.cautions(found)
        sections.append(performance_section(found, label))
    # Curves are drawn about the average patient, whom a score's table does not have.
    if not (model.target().required or equation.risks):
        curves = curves_section(model, outcome)
        unsure = [caution for caution in model.cautions if caution.code in PROVISIONAL]
        sections.append(replace(curves, blocks=[*unsure, *curves.blocks]))
    if notes:
        sections.append(Section(Message("equation.report.notes"), [Bullets(notes)], appendix=True))
    advice = Message("equation.report.adapt" if performance else "equation.report.check")
    opening = Verdict(findings, cautions, advice=[advice])
    return Report(titled(study, "equation.report.title", outcome), opening, sections, study.credit)


def terms_section(model: RiskModel, equation: Equation) -> Section:
    kind = "score" if equation.risks else "logistic"
    rows: list[tuple[object, ...]] = []
    if equation.intercept or not equation.risks:
        figures = _figures(equation.intercept, equation.intercept_se)
        rows.append((Message("equation.report.intercept"), None, *figures))
    rows += [row for each in equation.predictors for row in _rows(each, model.study)]
    value = "equation.role.points" if equation.risks else "equation.role.coefficient"
    shown = headed(
        rows, "equation.role.variable", "equation.report.term", value, "equation.role.se"
    )
    shown = shown.iloc[:, :3] if all(row[3] is None for row in rows) else shown
    caption = Message("equation.report.terms.caption")
    blocks: list[Block] = [
        Message(f"equation.report.{kind}.how"),
        ReportTable("equation", caption, terms_table(equation, model.study), shown, whole=True),
    ]
    if bands := equation.risks:
        data = pd.DataFrame(
            [(b.low, b.high, b.risk) for b in bands], columns=["from", "to", "risk"]
        )
        entries = ((band_words(band), number(band.risk, ".1%")) for band in bands)
        shown = headed(entries, "equation.report.total", "equation.report.risk")
        caption = Message("equation.report.risks.caption")
        blocks.append(ReportTable("score_risks", caption, data.round(6), shown, whole=True))
    elif not model.network.additive[model.target().name].unknown_uncertainty:
        way = "unrelated" if model.target().required else "related"
        blocks.append(Message(f"equation.report.intervals.{way}"))
    return Section(Message("equation.report.terms"), blocks)


def _figures(coefficient: float, se: float | None) -> tuple[Message, Message | None]:
    return number(coefficient, ".6g"), number(se, ".3g") if se else None


def _rows(predictor: Predictor, study: Study) -> Iterator[tuple[object, ...]]:
    name, counted = with_unit(study, predictor.name), {term.level for term in predictor.terms}
    for level in (level for level in predictor.levels if level not in counted):
        yield name, level_words(study, predictor.name, level), *_figures(0, None)
    for term in predictor.terms:
        yield name, term_words(study, predictor.name, term), *_figures(term.coefficient, term.se)


def _gaps(model: RiskModel, equation: Equation, local: Collection[str]) -> Section:
    required, rows, data = model.target().required, [], []
    for each in equation.predictors:
        how = "none" if each.name in required else "cohort" if each.name in local else "paper"
        averaged = Message(f"equation.report.averaged.{how}")
        rows.append((with_unit(model.study, each.name), _range(each), averaged))
        data.append((each.name, each.low, each.high, how))
    shown = headed(rows, "equation.role.variable", "equation.report.range", "equation.report.gap")
    table = pd.DataFrame(data, columns=["variable", "min", "max", "averaged_by"])
    blocks: list[Block] = [
        ReportTable("inputs", Message("equation.report.gaps.caption"), table, shown)
    ]
    if not required:
        overall = risk_figure(float(model.plan().overall.risk[0]))
        blocks.append(Message("equation.report.overall", risk=overall))
    return Section(Message("equation.report.gaps"), blocks)


def _range(predictor: Predictor) -> Words | None:
    if predictor.low is None and predictor.high is None:
        return None
    low, high = (
        "…" if end is None else number(end, "g") for end in (predictor.low, predictor.high)
    )
    return Message("report.equation.run", low=low, high=high)
