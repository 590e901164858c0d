"""What the bootstrap and the stress tests show."""

from typing import Any

from bayeside.evidence.cohort.figures import instability_chart, stress_chart
from bayeside.evidence.cohort.report.wording import Subject, headed, points, share, with_unit
from bayeside.report.content import Figure, ReportTable, Section
from bayeside.report.performance import measure_name
from bayeside.validation.bootstrap import Stability
from bayeside.validation.discrimination import Estimate

MOST_EFFECTS_LISTED = 25


def stability_section(subject: Subject) -> Section | None:
    if not (refits := subject.analysis.refits):
        return None
    found, suffix = refits.outcomes[subject.name], subject.suffix
    opening = (
        f"The whole model was rebuilt on {subject.analysis.effort.bootstraps:,} bootstrap "
        f"resamples. On average a patient's risk moved by {points(found.risk_change)} percentage "
        f"points, and {share(found.reclassified)} of patients crossed the cut-off."
    )
    caption = (
        "How far a patient's risk can move. Patients are grouped by risk, and each bar is the "
        "average of their own 95% ranges over the refits."
    )
    return Section(
        subject.title("If other patients had been studied"),
        [
            opening,
            Figure(f"instability{suffix}", caption, instability_chart(found.instability)),
            ReportTable(f"instability{suffix}", caption, found.instability, on_page=False),
            _effects(subject, found),
            _optimism(subject, found),
        ],
    )


def stress_section(subject: Subject) -> Section | None:
    if (stresses := subject.found.stresses) is None:
        return None
    opening = (
        "Patients whom the model had not seen were scored again under three disturbances, "
        f"{subject.analysis.effort.draws} times each. Parameter noise changes every weight and "
        "table cell by that percentage, as a standard deviation. Input noise moves each "
        "measurement by that share of its standard deviation, and makes that share of categories "
        "wrong. Missing inputs are blanked at random, on top of the real gaps."
    )
    shown = headed(
        (
            (
                f"{row.stress.capitalize()}{f', {row.level:.0%}' * bool(row.level)}",
                f"{row.auc:.3f}",
                points(row.risk_change),
                share(row.reclassified),
                f"{row.robustness:.2f}",
            )
            for row in stresses.itertuples()
        ),
        *("Disturbance", "AUC", "Mean change in risk, points", "Crossed the cut-off", "Robustness"),
    )
    name = f"robustness{subject.suffix}"
    caption = "Robustness is 1 − SD/mean of a patient's disturbed risks, averaged; 1 is unmoved."
    return Section(
        subject.title("Under noise and missing values"),
        [
            opening,
            Figure(name, "Accuracy and risks under each disturbance.", stress_chart(stresses)),
            ReportTable(name, caption, stresses, shown),
        ],
    )


def _effects(subject: Subject, found: Stability) -> ReportTable:
    effects, study = found.effects, subject.study

    def value(name: str, number: Any) -> str:
        levels = subject.analysis.model.inputs[name].levels
        return study.level_label(name, levels[int(number)]) if levels else f"{number:.10g}"

    data = effects.assign(
        **{key: list(map(value, effects["name"], effects[key])) for key in ("value", "reference")}
    ).rename(columns={"name": "input"})
    shown = headed(
        (
            (
                with_unit(row.input, study),
                f"{row.value} against {row.reference}",
                f"{Estimate(row.odds_ratio, row.low, row.high):.2f}",
                share(row.same_direction),
            )
            for row in data[data["odds_ratio"] != 1].head(MOST_EFFECTS_LISTED).itertuples()
        ),
        *("Input", "Comparison", "Odds ratio (95% of refits)", "Same direction"),
    )
    additive = subject.analysis.enrolment.recipe.method == "additive"
    others = "the other inputs held fixed" if additive else "nothing else known"
    caption = (
        f"The {len(shown)} largest effects, with {others}; a measurement is compared at its "
        "quartiles where they differ. The ranges show stability, and are no tests of significance."
    ) + " Effects are shrunk towards none, and refits on resamples shrink them less." * additive
    return ReportTable(f"effects{subject.suffix}", caption, data, shown)


def _optimism(subject: Subject, found: Stability) -> ReportTable:
    validated = [subject.found.performance[key].value for key in found.optimism["measure"]]
    data = found.optimism.assign(cross_validated=validated)
    shown = headed(
        (
            (measure_name(key), *(f"{x:z.3f}" for x in figures))
            for key, *figures in data.itertuples(index=False)
        ),
        *("Measure", "On its own patients", "Optimism", "Corrected", "Cross-validated"),
    )
    caption = (
        "A model flatters the patients it was built from. The bootstrap estimates by how much; in "
        "a small cohort it corrects too little, so quote the cross-validated figure."
    )
    return ReportTable(f"optimism{subject.suffix}", caption, data, shown)
