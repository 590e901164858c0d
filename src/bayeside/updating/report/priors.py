"""The report of a panel and the literature combined."""

from collections.abc import Iterator
from typing import Any

from bayeside.core.logistic import logit
from bayeside.report.content import Report, Section, Verdict
from bayeside.report.provenance import NEVER_CHECKED, built_from
from bayeside.study import in_language
from bayeside.updating.combining import Combined
from bayeside.updating.contrasts import voices
from bayeside.updating.report.factors import factors_section

# Overall risks whose log-odds differ by more than this are hardly of the same patients.
FAR_APART = 1.0
METHOD = (
    "A factor that both sources speak of counts once: its log odds ratio is their mean, in which "
    "the surer source weighs more. A panel has usually read the literature, so agreement does "
    "not narrow the interval, and disagreement widens it. The overall risk is pooled in the same "
    "way. Every other factor keeps its source’s odds ratio."
)


def combine_report(combined: Combined) -> tuple[Report, dict[str, Any]]:
    """The report, and its entries for `results.json`."""
    model, overall = combined.model, combined.overall
    study, outcome = model.study, model.target().name
    shared = ", ".join(map(study.label, combined.shared)) or "none"
    findings = [
        f"{study.label(outcome)}: one prior with {len(model.inputs)} inputs. Shared by both "
        f"sources, and counted once: {shared}.",
        f"The overall risk is {overall['now']:.0%}. The panel said {overall['experts']:.0%}, and "
        f"the literature model {overall['literature']:.0%}.",
        built_from(model),
    ]
    cautions = [*_cautions(combined), *map(in_language, model.cautions)]
    sections = [
        factors_section(model, outcome, voices(model, outcome)),
        Section("How they were combined", [METHOD]),
    ]
    title = f"Combined prior: {in_language(study.title) or study.label(outcome)}"
    summary = {"outcome": outcome, "panel_share": combined.shared, "overall_risk": overall}
    return Report(title, Verdict(findings, cautions), sections, study.credit), {"combine": summary}


def _cautions(combined: Combined) -> Iterator[str]:
    model, overall = combined.model, combined.overall
    label = model.study.label
    yield (
        f"{NEVER_CHECKED} Factors from different sources are added up as if unrelated, so its "
        "risks are likely too extreme until `bayeside update` corrects them."
    )
    if abs(logit(overall["experts"]) - logit(overall["literature"])) > FAR_APART:
        yield (
            "The two overall risks are far apart. Check that both are of the same outcome and "
            "patients, and check the literature model’s --prevalence."
        )
    for mine, theirs in combined.overlaps:
        yield (
            f"The panel’s {mine!r} and the published {theirs!r} overlap, yet both count. If they "
            f'are one factor, write "{theirs}" = "{mine}" under [rename] in a study file.'
        )
    for name in combined.shared:
        first, second = (said for said in model.history.statements if said.factor == name)
        if first.log_or * second.log_or < 0:
            yield (
                f"The sources disagree on whether {label(name)} raises or lowers the risk. Check "
                "that both mean the same by it."
            )
