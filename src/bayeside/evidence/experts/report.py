"""The report on a model built from a panel's answers."""

import math
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, series
from bayeside.evidence.experts import pooling
from bayeside.evidence.experts.building import overlaps
from bayeside.evidence.experts.cases import CaseCheck
from bayeside.evidence.experts.figures import LETTERS, answers_chart, ratios_chart
from bayeside.evidence.experts.options import ExpertsOptions
from bayeside.evidence.experts.panel import PRIOR, WITH, WITHOUT, Panel
from bayeside.model import RiskModel
from bayeside.report.content import Block, Bullets, Figure, ReportTable, Section, Verdict
from bayeside.report.formatting import percent, ratio, ratio_with_interval, risk_figure
from bayeside.report.provenance import NEVER_CHECKED, built_from
from bayeside.study import Study
from bayeside.validation.discrimination import Estimate

SMALL_PANEL = 3
MOST_TO_DISCUSS = 5
# Answers that lie this far apart are worth a second round.
WIDE_SPREAD = 0.5
_AMONG = {
    "all": "all patients",
    "with": "patients with the outcome",
    "without": "patients without the outcome",
}
_MEASURES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "accuracy": "Accuracy",
    "kappa": "Kappa",
}
_KINDS = {
    "within": "Each expert, between the two rounds",
    "between": "Between experts",
    "model": "Each expert with the model",
}


def opening(model: RiskModel, panel: Panel, unused: Sequence[str]) -> Verdict:
    study, ratios = model.study, pooling.likelihood_ratios(panel)
    overall = pooling.profiles(model, panel, np.full((1, len(panel.factors)), np.nan)).iloc[0]
    strength = np.log(ratios["lr_present"] / ratios["lr_absent"]).abs().sort_values(kind="stable")
    top = [study.labels(panel.factors[i]) for i in strength.index[:-4:-1]]
    strongest = Message("experts.strongest", factors=top) if len(panel.factors) > 3 else None
    risks = {"risk": risk_figure(overall["risk"]), "range": _span(overall["low"], overall["high"])}
    findings = [
        Message("experts.opinion", outcome=study.labels(panel.outcome), unchecked=NEVER_CHECKED),
        Message("experts.overall", None, source=built_from(model), strongest=strongest, **risks),
    ]
    cautions = [Message("experts.shared_error")]
    if (discount := model.sources[0].discount) < 1:
        findings.append(Message("experts.discounted", discount=discount))
        if chosen := ExpertsOptions.of(study).cutoff:
            findings.append(Message("experts.cutoff_moved", chosen=chosen, cutoff=model.cutoff()))
    elif len(panel.factors) > 1:
        cautions.append(Message("experts.independence"))
    if pairs := overlaps(panel, study):
        named = (series(map(study.labels, pair)) for pair in pairs[:5])
        cautions.append(Message("experts.overlaps", pairs=named))
    if len(panel.experts) < SMALL_PANEL:
        cautions.append(Message("experts.small_panel"))
    if unused:
        cautions.append(Message("experts.left_out", factors=map(study.labels, unused)))
    return Verdict(findings, cautions)


def factors_section(panel: Panel, study: Study, discount: float) -> Section:
    ratios, labels = pooling.likelihood_ratios(panel), list(map(study.label, panel.factors))
    prior = pooling.pool(panel.shares, panel.out_of)[PRIOR]
    shown = pd.DataFrame(
        {
            "Factor": labels,
            "Column": panel.factors,
            "With the outcome": ratios["p_with_outcome"].map("{:.0%}".format),
            "Without": ratios["p_without_outcome"].map("{:.0%}".format),
        }
    )
    for state in ("present", "absent"):
        ends = (ratios[f"lr_{state}{end}"] for end in ("", "_low", "_high"))
        shown[f"Ratio if {state}"] = list(map(ratio_with_interval, *ends))
    method = Message("experts.method.plain", odds=prior / (1 - prior))
    if discount < 1:
        method = Message("experts.method.discounted", odds=prior / (1 - prior), discount=discount)
    return Section(
        "What each factor does",
        [
            method,
            Figure(
                "likelihood_ratios",
                "Likelihood ratios, with 95% intervals.",
                ratios_chart(ratios, labels),
            ),
            ReportTable(
                "likelihood_ratios",
                "How often the panel expects each factor, and the ratios that follow.",
                ratios,
                shown,
            ),
        ],
    )


def profiles_section(model: RiskModel, panel: Panel) -> Section:
    size = len(panel.factors)
    findings = np.vstack([np.full(size, np.nan), np.zeros(size), np.ones(size), np.eye(size)])
    alone = (f"Only: {model.study.label(name)}" for name in panel.factors)
    examples = pooling.profiles(model, panel, findings)
    examples.insert(0, "profile", ["Nothing known", "All absent", "All present", *alone])
    shown = pd.DataFrame({"Findings": examples["profile"], "Risk": examples["risk"].map(percent)})
    for title, prefix in (("95% interval", ""), ("Leaving out one expert", "leave_one_out_")):
        if f"{prefix}low" in examples:
            spans = map(_span, examples[f"{prefix}low"], examples[f"{prefix}high"])
            shown[title] = list(map(str, spans))
    caption = "“Only” means that every other factor was looked for and is absent."
    blocks: list[Block] = [ReportTable("example_profiles", caption, examples, shown)]
    if (every := pooling.all_profiles(model, panel)) is None:
        blocks.append("There are too many combinations to list. The calculator gives any of them.")
    else:
        blocks.append(f"All {len(every):,} combinations of factors are in tables/profiles.csv.")
        blocks.append(ReportTable("profiles", "All profiles", every, on_page=False))
    if cutoff := model.target().cutoff:
        blocks.append(f"A patient is flagged at a risk of {cutoff:.0%} or more.")
    return Section("Risks", blocks)


def answers_section(panel: Panel, study: Study) -> Section:
    answers, labels = pooling.answers(panel), list(map(study.label, panel.factors))
    key = "A dot's area is the number of experts who gave that answer."
    if len(panel.experts) <= len(LETTERS):
        marks = zip(LETTERS, panel.experts, strict=False)
        key = f"Each letter is an expert: {', '.join(f'{a} is {b}' for a, b in marks)}."
    chart = answers_chart(panel, answers["pooled"].to_numpy(), labels, study.label(panel.outcome))
    each = pd.DataFrame(panel.shares.T, columns=list(panel.experts))
    blocks: list[Block] = [
        Figure("answers", f"Every answer; the bar is the pooled one. {key}", chart),
        ReportTable("answers", "Answers", pd.concat([answers, each], axis=1), on_page=False),
    ]
    if points := _to_discuss(panel, answers, study):
        blocks += ["To discuss before a second round:", Bullets(points)]
    if len(moved := pooling.influence(panel)):
        shown = pd.DataFrame(
            {
                "Without": moved["left_out"],
                "Overall risk": moved["overall_risk"].map(percent),
                "The ratio that moves most": [
                    f"{study.label(row.factor)}, {row.state}: from {ratio(row.lr_with)} to "
                    f"{ratio(row.lr_without)}"
                    for row in moved.itertuples()
                ],
            }
        )
        blocks.append(ReportTable("leave_one_out", "The model without each expert.", moved, shown))
    return Section("Where the experts differ", blocks)


def _to_discuss(panel: Panel, answers: pd.DataFrame, study: Study) -> list[str]:
    spread = (answers["highest"] - answers["lowest"]).round(9)
    widest = answers.loc[spread[spread >= WIDE_SPREAD].nlargest(MOST_TO_DISCUSS).index]
    points = [
        f"{study.label(row.factor or panel.outcome)}, among {_AMONG[row.among]}: answers run from "
        f"{10 * row.lowest:.3g} to {10 * row.highest:.3g} out of 10."
        for row in widest.itertuples()
    ]
    differences = panel.shares[:, WITH] - panel.shares[:, WITHOUT]
    for name, up, down in zip(
        panel.factors, (differences > 0).sum(0), (differences < 0).sum(0), strict=True
    ):
        if up and down:
            points.append(
                f"{study.label(name)}: raises the risk for {up} of the experts, "
                f"and lowers it for {down}."
            )
    return points


def _span(low: float, high: float) -> Message:
    if percent(low) == percent(high):
        return risk_figure(low)
    return Message("experts.range", low=risk_figure(low), high=risk_figure(high))


def cases_finding(check: CaseCheck) -> Message:
    return Message(
        "experts.cases_agreement",
        cutoff=check.cutoff,
        agreed=check.confusion.tp + check.confusion.tn,
        count=check.judged,
        accuracy=check.measures["accuracy"].value,
        constant=check.constant_accuracy,
    )


def cases_section(check: CaseCheck, *, discounted: bool) -> Section:
    tied = len(check.cases) - check.judged
    measures = pd.DataFrame([{"measure": n, **asdict(e)} for n, e in check.measures.items()])
    shown = pd.DataFrame(
        [(_MEASURES[name], f"{found:.2f}") for name, found in check.measures.items()],
        columns=["Measure", "Value (95% interval)"],
    )
    scan = pd.DataFrame({"Cut-off": check.cutoffs["cutoff"].map("{:.0%}".format)})
    counts = {"tp": "Both yes", "fp": "Only model yes", "fn": "Only panel yes", "tn": "Both no"}
    scan = scan.join(check.cutoffs[list(counts)].rename(columns=counts))
    for name in ("sensitivity", "specificity"):
        estimates = check.cutoffs[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        scan[_MEASURES[name]] = [f"{Estimate(*row):.2f}" for row in estimates]
    blocks: list[Block] = [
        f"The panel expects the outcome in {check.events} of {check.judged} hypothetical cases."
        + f" Left out, because the experts were evenly split: {tied} more." * bool(tied)
        + " These are not patients, so none of the figures here is the model's accuracy.",
        ReportTable(
            "cases_agreement",
            f"The model against the consensus, at {check.cutoff:.0%}. Shares have exact intervals.",
            measures,
            shown,
        ),
        ReportTable(
            "cases_cutoffs",
            "Other cut-offs, against the same consensus. The best row flatters the model, since "
            "it would be chosen on these very cases.",
            check.cutoffs,
            scan,
        ),
        ReportTable("cases", "Cases", check.cases.reset_index(), on_page=False),
    ]
    if discounted:
        blocks.insert(1, Message("experts.cases_undiscounted"))
    if len(check.kappas):
        caption = (
            "Cohen's kappa: 0 is the agreement of chance, and 1 is perfect. Each pair, with its "
            "interval, is in tables/cases_kappas.csv."
        )
        blocks.append(ReportTable("cases_kappas", caption, check.kappas, _kappas(check.kappas)))
    return Section("Hypothetical cases", blocks)


def cases_summary(check: CaseCheck) -> dict[str, object]:
    """For `results.json`, in which a figure that cannot be estimated is null."""
    figures = check.cutoffs.set_index("cutoff").loc[check.cutoff].to_dict()
    figures |= {f"mean_kappa_{kind}": check.mean_kappa(kind) for kind in _KINDS}
    return {
        "cases": check.judged,
        "cutoff": check.cutoff,
        "constant_accuracy": check.constant_accuracy,
        **{name: None if math.isnan(value) else value for name, value in figures.items()},
        **asdict(check.confusion),
    }


def _kappas(kappas: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for kind, pairs in kappas.groupby("kind", sort=False)["kappa"]:
        spread = Estimate(pairs.mean(), pairs.min(), pairs.max())
        rows.append((_KINDS[kind], pairs.count(), f"{spread:.2f}"))
    return pd.DataFrame(rows, columns=["Agreement", "Pairs", "Mean kappa (lowest to highest)"])
