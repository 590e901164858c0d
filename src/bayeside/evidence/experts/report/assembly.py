"""The first screen of a panel's report, and the order of its sections."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayeside.core.messages import Message, series
from bayeside.evidence.experts import pooling
from bayeside.evidence.experts.building import left_out, overlaps
from bayeside.evidence.experts.cases import CaseCheck
from bayeside.evidence.experts.options import ExpertsOptions
from bayeside.evidence.experts.panel import Panel
from bayeside.evidence.experts.report import cutoffs, disagreement, risks
from bayeside.evidence.experts.report.first_round import first_round_section, mismatches
from bayeside.evidence.experts.signs import FirstRound
from bayeside.model import RiskModel
from bayeside.report.borrowed import DATA, methods_sections
from bayeside.report.content import Bullets, Report, Section, Verdict
from bayeside.report.formatting import risk_figure, sentences
from bayeside.report.model import model_sections
from bayeside.report.provenance import NEVER_CHECKED, built_from, titled
from bayeside.report.whole_model import ranking

SMALL_PANEL = 3


def experts_report(
    model: RiskModel,
    asked: Panel,
    panel: Panel,
    first: FirstRound | None,
    check: CaseCheck | None,
    notes: Sequence[Message],
) -> Report:
    """`panel` is the usable part of what was `asked`."""
    study, places = model.study, ranking(model, panel.outcome)
    order = sorted(range(len(panel.factors)), key=lambda factor: places[panel.factors[factor]])
    discounted = model.sources[0].discount < 1
    method = sentences(
        Message("experts.methods.first_round") if first else None,
        Message("experts.methods.answers"),
        Message("experts.methods.discount") if discounted else None,
        Message("experts.methods.cases") if check else None,
    )
    sections = [
        *model_sections(model, panel.outcome),
        first and first_round_section(first, asked, study),
        risks.factors_section(model, panel, order),
        disagreement.answers_section(panel, study, order),
        check and cutoffs.cases_section(check, discounted=discounted),
        cutoffs.cutoff_section(model, panel, check),
        risks.profiles_section(model, panel, order),
        disagreement.influence_section(panel, study),
        Section(DATA, [Bullets(notes)], appendix=True) if notes else None,
        *methods_sections(model, (), method),
    ]
    findings = list(_findings(model, panel))
    if check:
        findings.append(cutoffs.cases_finding(check, discounted=model.sources[0].discount < 1))
    cautions = [
        *_cautions(model, asked, panel),
        *(mismatches(first, asked, study) if first else ()),
    ]
    disputes = [*disagreement.reversals(panel, study, order)]
    if disputes := disputes or [*disagreement.wide_spreads(panel, study)]:
        cautions.append(Message("experts.answers.for_one", dispute=disputes[0]))
    title = titled(study, "report.title.experts", panel.outcome)
    return Report(title, Verdict(findings, cautions), [s for s in sections if s], study.credit)


def _findings(model: RiskModel, panel: Panel) -> Iterator[Message]:
    overall = pooling.profiles(model, panel, np.full((1, len(panel.factors)), np.nan)).iloc[0]
    risk, interval = risk_figure(overall["risk"]), risks.span(overall["low"], overall["high"])
    yield Message(
        "experts.opinion", outcome=model.study.labels(panel.outcome), unchecked=NEVER_CHECKED
    )
    yield Message("experts.overall", source=built_from(model), risk=risk, range=interval)
    if (discount := model.sources[0].discount) < 1:
        yield Message("experts.discounted", discount=discount)
        if chosen := ExpertsOptions.of(model.study).cutoff:
            yield Message("experts.cutoff_moved", chosen=chosen, cutoff=model.cutoff())


def _cautions(model: RiskModel, asked: Panel, panel: Panel) -> Iterator[Message]:
    study = model.study
    yield Message("experts.shared_error")
    if model.sources[0].discount == 1 and len(panel.factors) > 1:
        yield Message("experts.independence")
    if pairs := overlaps(panel, study):
        named = (series(map(study.labels, pair)) for pair in pairs[:5])
        yield Message("experts.overlaps", pairs=named)
    if len(panel.experts) < SMALL_PANEL:
        yield Message("experts.small_panel")
    if unused := left_out(asked, panel, study):
        yield Message("experts.left_out", factors=map(study.labels, unused))
