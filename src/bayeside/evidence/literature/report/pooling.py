"""The sections that show the meta-analyses."""

from collections.abc import Mapping

import pandas as pd

from bayeside.evidence.literature import summaries
from bayeside.evidence.literature.figures import FEWEST_FOR_FUNNEL, pooled_forest, studies_chart
from bayeside.evidence.literature.pooling import Pooling
from bayeside.evidence.literature.report.wording import ratio, ratios, spans
from bayeside.report.content import Block, Figure, ReportTable, Section

DRAWS = 1000
MOST_DRAWS_SAVED = 20_000


def pooled_section(pooling: Pooling, labels: Mapping[str, str], seed: int) -> Section:
    data = summaries.pooled_table(pooling)
    names = data["factor"].map(labels)
    wide = spans(data["predictive_or_low"].map(ratio), data["predictive_or_high"].map(ratio))
    shown = pd.DataFrame(
        {
            "Factor": names,
            "Studies": [f"{count:.0f}" if count > 0 else "pooled" for count in data["studies"]],
            "Odds ratio (95% interval)": ratios(data, "or"),
            "In a new setting": wide,
            "τ": data["tau"].map("{:.2f}".format),
            "I²": data["i2"].map("{:.0%}".format, na_action="ignore"),
            "Fixed effect": ratios(data, "fixed_or"),
        }
    )
    method = (
        "Each factor has its own Bayesian random-effects meta-analysis. τ is how much the true "
        f"log odds ratio varies between settings; its prior is {pooling.heterogeneity}."
    )
    if pooling.records.already_pooled.any():
        method += (
            " Ratios that were already pooled keep their published intervals. Unless the table "
            "gave their τ, it is the half-normal prior's alone."
        )
    caption = (
        "Pooled odds ratios with 95% credible intervals. The pale bar is where the ratio of a "
        "new setting, such as yours, is likely to lie."
    )
    draws = pooling.draws(min(DRAWS, MOST_DRAWS_SAVED // len(data)), seed)
    return Section(
        "What the studies say",
        [
            method,
            Figure("forest", caption, pooled_forest(data, list(names))),
            ReportTable(
                "pooled",
                "Posterior medians. I² is the share of variation beyond chance.",
                data,
                shown,
            ),
            ReportTable("posterior_draws", "Posterior draws", draws, on_page=False),
            ReportTable(
                "studies", "The results", summaries.studies_table(pooling.records), on_page=False
            ),
        ],
    )


def studies_sections(pooling: Pooling, labels: Mapping[str, str], most_plots: int) -> list[Section]:
    """Model comparison, prior sensitivity and each factor's studies, if there are studies."""
    if pooling.records.already_pooled.all():
        return []
    sections = [
        Section("How much the method matters", [_dic(pooling, labels), _priors(pooling, labels)])
    ]
    pooled, studies = summaries.pooled_table(pooling), summaries.studies_table(pooling.records)
    several = pooled[pooled["studies"] > 1].sort_values("studies", ascending=False, kind="stable")
    blocks: list[Block] = []
    for term in several["factor"].head(most_plots):
        own = studies[studies["factor"] == term].sort_values("se", kind="stable")
        caption = f"{labels[term]}: {len(own)} studies, the most precise first."
        caption += " Below, their funnel plot." * (len(own) >= FEWEST_FOR_FUNNEL)
        chart = studies_chart(own, pooled[pooled["factor"] == term], labels[term])
        blocks.append(Figure(f"forest_and_funnel_{term}", caption, chart))
    if not blocks:
        return sections
    opening = (
        "In a funnel plot, studies of one true ratio fall inside the grey triangle 19 times in "
        "20. If the imprecise ones, at the bottom, lie mostly on one side, others may have gone "
        "unpublished. With fewer than ten studies, the plot can show little."
    )
    if len(several) > most_plots:
        opening += f" Drawn: the {most_plots} best-studied ratios of {len(several)}."
    return [*sections, Section("Study by study", [opening, *blocks])]


def _dic(pooling: Pooling, labels: Mapping[str, str]) -> ReportTable:
    data = summaries.dic_table(pooling)
    headings = {
        "dic_fixed": "DIC, fixed",
        "dic_random": "DIC, random",
        "cumulative_dic_fixed": "Running total, fixed",
        "cumulative_dic_random": "Running total, random",
    }
    shown = pd.DataFrame({"Factor": data["factor"].map(labels), "Studies": data["studies"]})
    shown = shown.join(data[list(headings)].map("{:.1f}".format).rename(columns=headings))
    caption = (
        "Fixed against random effects. Within a row, the lower DIC fits better, and a gap under "
        "about 3 means little. The running totals only describe: each row adds other data, so "
        "they cannot say which factors belong in the score."
    )
    return ReportTable("dic", caption, data, shown)


def _priors(pooling: Pooling, labels: Mapping[str, str]) -> ReportTable:
    data = summaries.sensitivity_table(pooling)
    cells = data.assign(cell=ratios(data, "or")).pivot(
        index="factor", columns="prior", values="cell"
    )
    shown = cells.loc[data["factor"].unique(), data["prior"].unique()].rename(index=labels)
    caption = (
        "Pooled odds ratios under other priors on τ; the model uses the first. Where they "
        "differ, the studies are too few to say how much settings differ."
    )
    return ReportTable("prior_sensitivity", caption, data, shown.reset_index(names="Factor"))
