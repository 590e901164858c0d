"""How a saved model's risks fared within subgroups."""

from collections.abc import Iterator, Sequence

import pandas as pd

from bayeside.core.messages import Message, Words
from bayeside.report.content import Block, ReportTable, Section
from bayeside.report.formatting import headed, number, risk_figure, share_figure
from bayeside.study import Study
from bayeside.validation.discrimination import Estimate
from bayeside.validation.subgroups import FEWEST_FOR_AUC, FEWEST_PATIENTS, ill_served


def subgroups_section(
    groups: pd.DataFrame, asked: Sequence[str], study: Study, outcome: Words, suffix: str
) -> Section:
    """`groups` is what `by_subgroup` gave for the variables that were `asked`."""
    blocks: list[Block] = [
        Message("report.subgroups.too_small", name=study.labels(name), fewest=FEWEST_PATIENTS)
        for name in asked
        if name not in set(groups["variable"])
    ]
    rows = [
        (
            _label(row.variable, row.group, study),
            *(row.n, row.events, share_figure(row.observed), risk_figure(row.mean_risk)),
            number(Estimate(row.auc, row.auc_low, row.auc_high), ".2f"),
        )
        for row in groups.itertuples()
    ]
    if rows:
        headings = ("group", "patients", "events", "observed", "predicted", "auc")
        shown = headed(rows, *(f"report.subgroups.heading.{each}" for each in headings))
        caption = Message("report.subgroups.table", fewest=FEWEST_PATIENTS, each=FEWEST_FOR_AUC)
        blocks.append(ReportTable(f"subgroups{suffix}", caption, groups, shown))
    return Section(Message("report.subgroups", outcome=outcome), blocks)


def subgroup_cautions(
    groups: pd.DataFrame, overall: Estimate, study: Study, outcome: Words
) -> Iterator[Message]:
    """`overall` is the calibration intercept of all the patients."""
    for row in ill_served(groups, overall).itertuples():
        rates = {"predicted": risk_figure(row.mean_risk), "observed": share_figure(row.observed)}
        group = _label(row.variable, row.group, study)
        yield Message("report.subgroups.off", None, outcome=outcome, group=group, **rates)


def _label(variable: str, group: str, study: Study) -> Message:
    level = study.level_labels(variable, group)
    return Message("report.subgroups.label", name=study.labels(variable), level=level)
