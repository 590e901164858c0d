"""How a model fares site by site, each site's baseline, and what its file tells of the sites."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeside.core.logistic import Z_95
from bayeside.core.messages import Message, Words
from bayeside.model import RiskModel
from bayeside.model.sites import overall_risks
from bayeside.report.charts import GREY, Chart, label_axes
from bayeside.report.content import Block, Bullets, Figure, ReportTable, Section
from bayeside.report.forest import draw_forest, forest_height, print_column
from bayeside.report.formatting import headed, number, risk_figure, share_figure
from bayeside.report.redrawing import redrawable
from bayeside.validation.discrimination import Estimate
from bayeside.validation.sites import MEASURES, BySite

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

# Each measure's value for a coin or a perfect model, and the widest range that is drawn.
_AXES = {
    "auc": (0.5, (0.0, 1.0)),
    "calibration_intercept": (0.0, (-4.0, 4.0)),
    "calibration_slope": (1.0, (-1.0, 3.5)),
}
# In points, of a figure that is printed beside a forest.
_VALUE_WIDTH = 26
# Baselines whose standard deviation between sites passes this matter at the bedside.
LARGE_TAU = 0.3


def by_site_section(found: BySite, label: Words, suffix: str, how: Message) -> Section:
    """`how` says where the risks came from."""
    sites, pooled = found.sites, found.pooled
    each = (
        (
            *(row["site"], row["n"], row["events"]),
            *(share_figure(row["observed"]), share_figure(row["mean_risk"])),
            *(_estimate(row[m], row[f"{m}_low"], row[f"{m}_high"]) for m in MEASURES),
        )
        for row in sites.to_dict("records")
    )
    headings = ("site", "patients", "events", "observed", "predicted", *MEASURES)
    summed = (
        (
            Message(f"report.sites.{name}"),
            int(row["sites"]),
            _estimate(row["value"], row["low"], row["high"]),
            _range(row["predictive_low"], row["predictive_high"]),
        )
        for name, row in pooled.iterrows()
    )
    blocks: list[Block] = [
        how,
        Figure(f"sites{suffix}", Message("report.sites.caption"), _chart(found)),
        ReportTable(
            f"sites_pooled{suffix}",
            Message("report.sites.pooled_caption"),
            pooled.reset_index(names="measure"),
            _headed(summed, "measure", "sites", "pooled", "new_site"),
        ),
        ReportTable(
            f"sites{suffix}", Message("report.sites.table"), sites, _headed(each, *headings)
        ),
    ]
    return Section(Message("report.sites.title", outcome=label), blocks)


def by_site_findings(found: BySite, label: Words, *, left_out: bool) -> Iterator[Message]:
    if "auc" in found.pooled.index:
        row = found.pooled.loc["auc"].to_dict()
        yield Message(
            "report.sites.verdict.left_out" if left_out else "report.sites.verdict.as_it_is",
            outcome=label,
            sites=int(row["sites"]),
            auc=_estimate(row["value"], row["low"], row["high"]),
            range=_range(row["predictive_low"], row["predictive_high"]),
        )


def by_site_cautions(found: BySite, label: Words) -> Iterator[Message]:
    if "calibration_intercept" in found.pooled.index:
        row = found.pooled.loc["calibration_intercept"].to_dict()
        if row["tau"] > LARGE_TAU:
            low, high = (float(np.exp(row[f"predictive_{end}"])) for end in ("low", "high"))
            yield Message("report.sites.caution", outcome=label, low=low, high=high)


def baselines_section(model: RiskModel) -> Section | None:
    """With what a file that holds them reveals."""
    blocks: list[Block] = []
    for target in model.targets:
        if (own := model.baselines(target.name)) is None:
            continue
        plan = model.plan(target.name).additive
        covariance = plan.node.moments.covariance.copy()
        covariance[0, 0] -= own.new_site_variance
        rows = plan.overall.gradient[0] / plan.overall.gradient[0, 0] - own.loadings
        reach = Z_95 * np.sqrt((((rows @ covariance) * rows).sum(1) + own.variances).clip(0))
        risks = (overall_risks(plan, own.shifts + sign * reach).round(4) for sign in (0, -1, 1))
        data = pd.DataFrame({"site": own.names, "n": own.patients, "events": own.events})
        data = data.assign(**dict(zip(("risk", "low", "high"), risks, strict=True)))
        shown = (
            (*row[:3], Message("report.between", value=risk, low=low, high=high))
            for row in data.itertuples(index=False)
            for risk, low, high in [map(risk_figure, row[3:])]
        )
        facts = {"outcome": model.study.labels(target.name), "tau": own.tau}
        caption = Message("report.sites.baselines", None, **facts)
        name = f"baselines_{target.name}" if blocks else "baselines"
        table = _headed(shown, "site", "patients", "events", "baseline")
        blocks.append(ReportTable(name, caption, data, table))
    if not blocks:
        return None
    told = [Message(f"report.sites.reveals.{key}") for key in ("sites", "sums", "values", "not")]
    blocks += [Message("report.sites.reveals"), Bullets(told)]
    return Section(Message("report.sites.baselines_title"), blocks)


def _headed(rows: Iterator[tuple[object, ...]], *keys: str) -> pd.DataFrame:
    return headed(rows, *(Message(f"report.sites.{key}") for key in keys))


def _estimate(value: float, low: float, high: float) -> Message | None:
    return None if np.isnan(value) else Estimate(value, low, high).message(".2f")


def _range(low: float, high: float) -> Message:
    return Message("report.sites.range", low=number(low, "z.2f"), high=number(high, "z.2f"))


def _chart(found: BySite) -> Chart:
    sites = found.sites.sort_values("n", ascending=False, kind="stable")
    return site_forests(sites, found.pooled.reset_index(names="measure"))


@redrawable
def site_forests(sites: pd.DataFrame, measures: pd.DataFrame) -> Chart:
    """Three forests abreast leave no room for intervals, which the table beneath them gives."""

    def draw(figure: "Canvas") -> None:
        for axes, name in zip(figure.subplots(1, 3, sharey=True), MEASURES, strict=True):
            each = sites[[name, f"{name}_low", f"{name}_high", f"{name}_weight"]].astype(float)
            each = each.set_axis(["value", "low", "high", "weight"], axis=1)
            pooled = measures[measures["measure"] == name]
            draw_forest(axes, each, pooled, list(sites["site"]))
            printed = pd.concat([each[: len(axes.get_yticks()) - 1], pooled[["value"]]])
            printed = printed.reset_index().reindex(range(len(axes.get_yticks())))
            values = (None if np.isnan(v) else number(v, "z.2f") for v in printed["value"])
            weights = (None if np.isnan(w) else share_figure(w) for w in printed["weight"])
            print_column(axes, _VALUE_WIDTH, None, values)
            if printed["weight"].count():
                print_column(axes, 2 * _VALUE_WIDTH + 4, Message("report.forest.weight"), weights)
            reference, widest = _AXES[name]
            axes.axvline(reference, color=GREY, linestyle=":", linewidth=1)
            axes.set_xlim(*np.clip(axes.get_xlim(), *widest))
            label_axes(axes, Message(f"report.sites.{name}"))
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2)

    return Chart(draw, 8.0, forest_height(len(sites) + 3))
