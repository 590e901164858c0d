"""The report on a model built from a panel's answers."""

import math
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from bayeside.evidence.experts import pooling, tables
from bayeside.evidence.experts.agreement import CaseCheck
from bayeside.evidence.experts.building import overlaps
from bayeside.evidence.experts.figures import LETTERS, answers_chart, ratios_chart
from bayeside.evidence.experts.panel import PRIOR, WITH, WITHOUT, Panel
from bayeside.model import RiskModel
from bayeside.report.content import Block, Bullets, Figure, ReportTable, Section, Verdict
from bayeside.report.formatting import percent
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


def opening(model: RiskModel, panel: Panel, unused: Sequence[str]) -> Verdict:
    study, ratios = model.study, tables.likelihood_ratios(panel)
    overall = tables.profiles(model, panel, np.full((1, len(panel.factors)), np.nan)).iloc[0]
    strength = np.log(ratios["lr_present"] / ratios["lr_absent"]).abs().sort_values(kind="stable")
    strongest = "; ".join(study.label(panel.factors[i]) for i in strength.index[:-4:-1])
    findings = [
        f"{study.label(panel.outcome)}: these risks are opinion, not observation. {NEVER_CHECKED}",
        f"{built_from(model)} With nothing known of a patient, the risk is "
        f"{percent(overall['risk'])} ({_span(overall['low'], overall['high'])})."
        + f" The factors that weigh most: {strongest}."
        * (len(panel.factors) > 3),
    ]
    cautions = [
        "The intervals show how far the experts disagree. They cannot show an error that all of "
        "them share. Once patients have outcomes, check the model with `bayeside validate` and "
        "correct it with `bayeside update`."
    ]
    if len(panel.factors) > 1:
        cautions.append(
            "Each factor is counted as separate evidence. Signs that go together are then counted "
            "twice, so high risks are likely to be too high and low risks too low."
        )
    if pairs := overlaps(panel, study):
        named = "; ".join(f"{study.label(a)} and {study.label(b)}" for a, b in pairs[:5])
        cautions.append(
            f"Some factors share a column or have the very same answers: {named}. If they are one "
            "sign, list them under [experts.merge] in the study file."
        )
    if len(panel.experts) < SMALL_PANEL:
        cautions.append(
            "So small a panel cannot show how much experts differ, so the intervals rest mostly "
            "on the disagreement seen in another panel. Ask more experts."
        )
    if unused:
        cautions.append(
            "Left out, because nobody answered one of its two questions: "
            f"{'; '.join(map(study.label, unused))}."
        )
    return Verdict(findings, cautions)


def factors_section(panel: Panel, study: Study) -> Section:
    ratios, labels = tables.likelihood_ratios(panel), list(map(study.label, panel.factors))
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
        shown[f"Ratio if {state}"] = [
            "{} ({} to {})".format(*map(_ratio, row))
            for row in ratios[[f"lr_{state}", f"lr_{state}_low", f"lr_{state}_high"]].to_numpy()
        ]
    return Section(
        "What each factor does",
        [
            f"Start from odds of {prior / (1 - prior):.3g}. Multiply them by each factor's "
            "likelihood ratio for present or for absent; a factor that is unknown changes "
            "nothing. The risk is odds ÷ (1 + odds).",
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
    examples = tables.profiles(model, panel, findings)
    examples.insert(0, "profile", ["Nothing known", "All absent", "All present", *alone])
    shown = pd.DataFrame({"Findings": examples["profile"], "Risk": examples["risk"].map(percent)})
    for title, prefix in (("95% interval", ""), ("Leaving out one expert", "leave_one_out_")):
        if f"{prefix}low" in examples:
            shown[title] = list(map(_span, examples[f"{prefix}low"], examples[f"{prefix}high"]))
    caption = "“Only” means that every other factor was looked for and is absent."
    blocks: list[Block] = [ReportTable("example_profiles", caption, examples, shown)]
    if (every := tables.all_profiles(model, panel)) is None:
        blocks.append("There are too many combinations to list. The calculator gives any of them.")
    else:
        blocks.append(f"All {len(every):,} combinations of factors are in tables/profiles.csv.")
        blocks.append(ReportTable("profiles", "All profiles", every, on_page=False))
    if cutoff := model.target().cutoff:
        blocks.append(f"The panel flags a patient at a risk of {cutoff:.0%} or more.")
    return Section("Risks", blocks)


def answers_section(panel: Panel, study: Study) -> Section:
    answers, labels = tables.answers(panel), list(map(study.label, panel.factors))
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
    if len(moved := tables.influence(panel)):
        shown = pd.DataFrame(
            {
                "Without": moved["left_out"],
                "Overall risk": moved["overall_risk"].map(percent),
                "The ratio that moves most": [
                    f"{study.label(row.factor)}, {row.state}: from {_ratio(row.lr_with)} to "
                    f"{_ratio(row.lr_without)}"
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


def _ratio(ratio: float) -> str:
    # Halves round up, as by hand: 0.225 is 0.23.
    return f"{ratio + 1e-9:.2f}" if ratio >= 0.01 else f"{ratio:.1g}"


def _span(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys([percent(low), percent(high)]))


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


def cases_finding(check: CaseCheck) -> str:
    return (
        f"At a cut-off of {check.cutoff:.0%}, the model gives the panel's verdict on "
        f"{check.confusion.tp + check.confusion.tn} of {check.judged} hypothetical cases "
        f"({check.measures['accuracy'].value:.0%}); giving every case the same verdict would "
        f"score {check.constant_accuracy:.0%}. This shows how well it echoes the experts, not "
        "whether they are right."
    )


def cases_section(check: CaseCheck) -> Section:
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
