"""Each factor's odds ratio: by source, and before and after a batch."""

import math

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Words
from bayeside.model import RiskModel
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import headed, ratio_between, sentences
from bayeside.report.names import amount, input_name, with_unit
from bayeside.report.whole_model import comparison, ranking
from bayeside.updating.contrasts import PRESENT, contrasts
from bayeside.updating.figures import MARKS, odds_ratios_chart, source_name

# As many as fit on a printed page.
MOST_DRAWN = 18
LARGEST_ESS = 100_000


def contrast_labels(model: RiskModel, outcome: str) -> dict[tuple[str, str], Words]:
    """By factor and contrast, in the order of the risk curves."""
    places, labels = ranking(model, outcome), {}
    for name, wording, _, (value, other) in sorted(
        contrasts(model, outcome), key=lambda contrast: places[contrast.factor]
    ):
        if other is None:
            against = Message("updating.against_less", value=amount(value))
        else:
            against = comparison(model, name, value, other)
        named = Message("report.finding", label=with_unit(model.study, name), value=against)
        labels[name, wording] = input_name(model.study, name) if wording == PRESENT else named
    return labels


def sources_section(
    model: RiskModel, outcome: str, ratios: pd.DataFrame, suffix: str = ""
) -> Section:
    title = Message("updating.factors.title", outcome=model.study.labels(outcome))
    return Section(title, ratio_blocks(model, outcome, ratios, f"factors{suffix}"))


def ratio_blocks(model: RiskModel, outcome: str, ratios: pd.DataFrame, name: str) -> list[Block]:
    """`ratios` has a row per contrast and source, and perhaps a `prior_worth`."""
    if ratios.empty:
        return [Message("report.curves.none")]
    labels = contrast_labels(model, outcome)
    places = {key: place for place, key in enumerate(labels)}
    keys = zip(ratios["factor"], ratios["contrast"], strict=True)
    placed = ratios.assign(row=[places[key] for key in keys])
    columns: dict[Message, list[Words]] = {Message("report.heading.input"): list(labels.values())}
    for source in filter(set(ratios["source"]).__contains__, MARKS):
        own = placed[placed["source"] == source]
        texts = map(ratio_between, own["odds_ratio"], own["low"], own["high"])
        cells = dict(zip(own["row"], texts, strict=True))
        columns[source_name(source)] = [cells.get(row, "–") for row in places.values()]
    worth = placed.groupby("row")["prior_worth"].first() if "prior_worth" in ratios else None
    if worth is not None:
        columns[Message("updating.factors.worth")] = list(map(_patient_count, worth))
    caption = sentences(
        Message("updating.factors.table"),
        None if worth is None else Message("updating.factors.worth_means"),
    )
    cut = Message("updating.factors.first", n=MOST_DRAWN, total=len(labels))
    drawing = sentences(
        Message("updating.factors.chart"), cut if len(labels) > MOST_DRAWN else None
    )
    drawn = placed.loc[placed["row"] < MOST_DRAWN, ["row", "source", "odds_ratio", "low", "high"]]
    chart = odds_ratios_chart(drawn, list(labels.values())[:MOST_DRAWN])
    shown = headed(zip(*columns.values(), strict=True), *columns)
    return [Figure(name, drawing, chart), ReportTable(name, caption, ratios, shown)]


def _patient_count(ess: float) -> Words:
    if math.isnan(ess):
        return "–"
    if ess > LARGEST_ESS:
        return Message("updating.factors.over", n=LARGEST_ESS)
    return amount(rounded_down(ess))


def rounded_down(ess: float) -> float:
    """To two figures, since it is no more exact; and down, lest a cohort outnumber itself."""
    step = 10 ** max(len(str(int(ess))) - 2, 0)
    return float(np.floor(ess / step) * step)
