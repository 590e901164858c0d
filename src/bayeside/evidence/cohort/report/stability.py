"""What the folds, the bootstrap and the stress tests show."""

from bayeside.core.messages import Message
from bayeside.evidence.cohort.figures import instability_chart, stress_chart, stress_name
from bayeside.evidence.cohort.report.wording import Subject
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import headed, number, ratio_between, sentences, share_figure
from bayeside.report.names import with_unit
from bayeside.report.performance import measure_name
from bayeside.report.whole_model import as_text, comparison
from bayeside.validation.bootstrap import Stability


def variability_section(subject: Subject) -> Section:
    folds = subject.found.by_fold
    shown = headed(
        (
            (measure_name(key), count, number(mean, ".3f"), number(sd, ".3f"))
            for key, count, mean, sd in folds.dropna().itertuples(index=False)
        ),
        *("report.heading.measure", "cohort.heading.folds", "cohort.heading.mean"),
        "cohort.heading.sd",
    )
    blocks: list[Block] = [
        ReportTable(f"folds{subject.suffix}", Message("cohort.folds.table"), folds, shown)
    ]
    if (auc := subject.found.bootstrap_auc) is not None:
        figures = {"n": subject.analysis.effort.bootstraps, "own": subject.found.performance["auc"]}
        blocks.append(Message("cohort.folds.bootstrap_auc", None, auc=auc, **figures))
    return Section(subject.title("cohort.folds"), blocks, appendix=True, role="supplement")


def stability_section(subject: Subject) -> Section | None:
    if not (refits := subject.analysis.refits):
        return None
    found, name = refits.outcomes[subject.name], f"instability{subject.suffix}"
    opening = Message(
        "cohort.stability.opening",
        n=subject.analysis.effort.bootstraps,
        points=100 * found.risk_change,
        share=share_figure(found.reclassified),
    )
    caption = Message("cohort.stability.plot")
    blocks: list[Block] = [
        opening,
        Figure(name, caption, instability_chart(found.instability)),
        ReportTable(name, caption, found.instability, on_page=False),
        _effects(subject, found),
        _optimism(subject, found),
    ]
    return Section(subject.title("cohort.stability"), blocks, appendix=True)


def stress_section(subject: Subject) -> Section | None:
    if (stresses := subject.found.stresses) is None:
        return None
    shown = headed(
        (
            (
                *(stress_name(row.stress), number(row.level, ".0%") if row.level else None),
                *(number(row.auc, ".3f"), number(100 * row.risk_change, ".1f")),
                *(share_figure(row.reclassified), number(row.robustness, ".2f")),
            )
            for row in stresses.itertuples()
        ),
        *("cohort.heading.disturbance", "cohort.chart.disturbance", "cohort.chart.auc"),
        *("cohort.chart.risk_change", "cohort.heading.crossed", "cohort.heading.robustness"),
    )
    name = f"robustness{subject.suffix}"
    blocks: list[Block] = [
        Message("cohort.stress.opening", n=subject.analysis.effort.draws),
        Figure(name, Message("cohort.stress.plot"), stress_chart(stresses)),
        ReportTable(name, Message("cohort.stress.table"), stresses, shown),
    ]
    return Section(subject.title("cohort.stress"), blocks, appendix=True)


def _effects(subject: Subject, found: Stability) -> ReportTable:
    effects, model = found.effects, subject.analysis.model

    def value(name: str, point: float) -> str | float:
        return levels[int(point)] if (levels := model.inputs[name].levels) else point

    data = effects.assign(
        **{key: list(map(value, effects["name"], effects[key])) for key in ("value", "reference")}
    ).rename(columns={"name": "input"})
    listed = data[data["odds_ratio"] != 1].itertuples()
    shown = headed(
        (
            (
                with_unit(subject.study, row.input),
                comparison(model, row.input, row.value, row.reference),
                ratio_between(row.odds_ratio, row.low, row.high),
                share_figure(row.same_direction),
            )
            for row in sorted(listed, key=lambda row: subject.rank(row.input))
        ),
        *("report.heading.input", "report.heading.comparison", "cohort.heading.refitted_or"),
        "cohort.heading.same_direction",
    )
    caption = sentences(
        Message(f"cohort.stability.effects.{subject.analysis.enrolment.recipe.method}"),
        Message("cohort.stability.no_test"),
    )
    return ReportTable(f"effects{subject.suffix}", caption, as_text(data), shown)


def _optimism(subject: Subject, found: Stability) -> ReportTable:
    validated = [subject.found.performance[key].value for key in found.optimism["measure"]]
    data = found.optimism.assign(cross_validated=validated)
    shown = headed(
        (
            (measure_name(key), *(number(x, "z.3f") for x in figures))
            for key, *figures in data.itertuples(index=False)
        ),
        *("report.heading.measure", "cohort.heading.apparent", "cohort.heading.optimism"),
        *("cohort.heading.corrected", "cohort.heading.cross_validated"),
    )
    return ReportTable(
        f"optimism{subject.suffix}", Message("cohort.stability.optimism"), data, shown
    )
