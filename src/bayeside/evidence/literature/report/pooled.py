"""The sections on the meta-analyses: pooled ratios, each study, and how much the method matters."""

from collections.abc import Mapping

import pandas as pd

from bayeside.core.messages import Message, Words
from bayeside.evidence.literature.figures import FEWEST_FOR_FUNNEL, pooled_forest, studies_chart
from bayeside.evidence.literature.meta_analysis import (
    SENSITIVITY_PRIORS,
    Pooling,
    dic_table,
    pooled_table,
    sensitivity_table,
    studies_table,
)
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.forest import MOST_NAMED
from bayeside.report.formatting import headed, number, ratio_between, ratio_figure, sentences
from bayeside.validation.meta_analysis import TauPrior

DRAWS = 1000
MOST_DRAWS_SAVED = 20_000
# As many as fit on a printed page.
RATIOS_PER_FIGURE = 32

# What to call each pooled ratio, in the order in which they are shown.
Labels = Mapping[str, Words]


def method(pooling: Pooling) -> Message:
    pooled = pooling.records.already_pooled.any()
    return sentences(
        Message("literature.method.pooling", prior=_prior(pooling.heterogeneity)),
        Message("literature.method.already_pooled") if pooled else None,
    )


def pooled_sections(pooling: Pooling, labels: Labels, seed: int, most_plots: int) -> list[Section]:
    data, studies = pooled_table(pooling), studies_table(pooling)
    ranked = data.set_index("factor").loc[list(labels)].reset_index()
    blocks: list[Block] = []
    for start in range(0, len(ranked), RATIOS_PER_FIGURE):
        part = ranked.iloc[start : start + RATIOS_PER_FIGURE]
        chart = pooled_forest(part, [labels[term] for term in part["factor"]])
        name = f"forest_from_{start + 1}" if start else "forest"
        blocks.append(Figure(name, Message("literature.report.forest"), chart))
    draws = pooling.draws(min(DRAWS, MOST_DRAWS_SAVED // len(data)), seed)
    tables: list[Block] = [
        ReportTable("pooled", Message("literature.report.pooled"), data, _pooled(ranked, labels)),
        ReportTable("posterior_draws", Message("literature.report.draws"), draws, on_page=False),
        ReportTable("studies", Message("literature.report.results"), studies, on_page=False),
    ]
    if not pooling.records.already_pooled.all():
        tables += _dic(pooling, labels), _priors(pooling, labels)
    sections = [
        Section(Message("literature.report.studies_say"), blocks),
        _study_by_study(data, studies, labels, most_plots),
        Section(Message("literature.report.in_detail"), tables, appendix=True, role="supplement"),
    ]
    return [section for section in sections if section]


def _pooled(data: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    rows = (
        (
            labels[row["factor"]],
            int(row["studies"]) if row["studies"] > 0 else Message("literature.report.was_pooled"),
            _ratio(row, "or"),
            Message(
                "report.sites.range",
                low=ratio_figure(row["predictive_or_low"]),
                high=ratio_figure(row["predictive_or_high"]),
            ),
            number(row["tau"], ".2f"),
            None if pd.isna(row["i2"]) else number(row["i2"], ".0%"),
            _ratio(row, "fixed_or"),
        )
        for _, row in data.iterrows()
    )
    first = "literature.heading.factor", "literature.chart.studies", "report.heading.or"
    last = "literature.heading.tau", "literature.heading.i2", "literature.heading.fixed"
    return headed(rows, *first, "report.forest.predictive", *last)


def _study_by_study(
    pooled: pd.DataFrame, studies: pd.DataFrame, labels: Labels, most: int
) -> Section | None:
    several = pooled[pooled["studies"] > 1].sort_values("studies", ascending=False, kind="stable")
    drawn, blocks = set(several["factor"].head(most)), []
    for term in filter(drawn.__contains__, labels):
        own = studies[studies["factor"] == term].sort_values("se", kind="stable")
        caption = sentences(
            Message("literature.report.own_studies", factor=labels[term], n=len(own)),
            Message("literature.report.funnel_below") if len(own) >= FEWEST_FOR_FUNNEL else None,
        )
        for start in range(0, len(own), MOST_NAMED):
            chart = studies_chart(own, pooled[pooled["factor"] == term], labels[term], start)
            if start:
                caption = Message("literature.report.continued", factor=labels[term], n=start + 1)
            name = f"forest_{term}_from_{start + 1}" if start else f"forest_and_funnel_{term}"
            blocks.append(Figure(name, caption, chart))
    cut = Message("literature.report.best_studied", n=most, total=len(several))
    opening = sentences(Message("literature.report.funnels"), cut if len(several) > most else None)
    title = Message("literature.report.study_by_study")
    return Section(title, [opening, *blocks], appendix=True, role="supplement") if blocks else None


def _dic(pooling: Pooling, labels: Labels) -> ReportTable:
    data = dic_table(pooling)
    keys = "dic_fixed", "dic_random", "cumulative_dic_fixed", "cumulative_dic_random"
    rows = (
        (labels[row["factor"]], row["studies"], *(number(row[key], ".1f") for key in keys))
        for _, row in data.iterrows()
    )
    headings = (f"literature.heading.{key}" for key in keys)
    shown = headed(rows, "literature.heading.factor", "literature.chart.studies", *headings)
    return ReportTable("dic", Message("literature.report.dic"), data, shown)


def _priors(pooling: Pooling, labels: Labels) -> ReportTable:
    data = sensitivity_table(pooling)
    priors = {str(prior): _prior(prior) for prior in (pooling.heterogeneity, *SENSITIVITY_PRIORS)}
    cells = {(row["factor"], row["prior"]): _ratio(row, "or") for _, row in data.iterrows()}
    terms = filter(set(data["factor"]).__contains__, labels)
    rows = ((labels[term], *(cells[term, prior] for prior in priors)) for term in terms)
    shown = headed(rows, "literature.heading.factor", *priors.values())
    return ReportTable("prior_sensitivity", Message("literature.report.priors"), data, shown)


def _prior(prior: TauPrior) -> Message:
    if prior.kind == "gamma":
        return Message("literature.method.gamma")
    return Message("literature.method.half_normal", scale=prior.scale)


def _ratio(row: pd.Series, name: str) -> Message:
    return ratio_between(*(row[name + end] for end in ("", "_low", "_high")))
