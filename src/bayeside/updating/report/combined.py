"""The report of a panel and the literature combined."""

from collections.abc import Iterator
from typing import Any

from bayeside.core.logistic import logit
from bayeside.core.messages import Message
from bayeside.report.borrowed import methods_sections, unfitted_model_sections
from bayeside.report.content import Report, Verdict
from bayeside.report.provenance import NEVER_CHECKED, built_from
from bayeside.updating.combining import Combined
from bayeside.updating.contrasts import odds_ratios
from bayeside.updating.report.factors import sources_section

# Overall risks whose log-odds differ by more than this are hardly of the same patients.
FAR_APART = 1.0


def combine_report(combined: Combined) -> tuple[Report, dict[str, Any]]:
    """The report, and its entries for `results.json`."""
    model, overall = combined.model, combined.overall
    study, outcome = model.study, model.target().name
    shared = list(map(study.labels, combined.shared)) or Message("updating.none")
    label, count = study.labels(outcome), len(model.inputs)
    findings = [
        Message("updating.combined.inputs", outcome=label, count=count, shared=shared),
        Message("updating.combined.overall", None, **overall),
        built_from(model),
    ]
    cautions = [*_combination_cautions(combined), *model.cautions]
    sections = [
        *unfitted_model_sections(model, outcome),
        sources_section(model, outcome, odds_ratios(model, outcome)),
        *methods_sections(model, (), Message("updating.combined.method")),
    ]
    title = Message("updating.combined.title", subject=study.title or study.labels(outcome))
    entries = {"outcome": outcome, "panel_share": combined.shared, "overall_risk": overall}
    return Report(title, Verdict(findings, cautions), sections, study.credit), {"combine": entries}


def _combination_cautions(combined: Combined) -> Iterator[Message]:
    model, overall = combined.model, combined.overall
    yield Message("updating.combined.unchecked", never_checked=NEVER_CHECKED)
    if abs(logit(overall["experts"]) - logit(overall["literature"])) > FAR_APART:
        yield Message("updating.combined.far_apart")
    for mine, theirs in combined.overlaps:
        yield Message("updating.combined.overlap", panel=mine, published=theirs)
    for name in combined.shared:
        first, second = (said for said in model.history.statements if said.factor == name)
        if first.log_or * second.log_or < 0:
            yield Message("updating.combined.disagree", factor=model.study.labels(name))
