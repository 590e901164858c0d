"""How a model's risks fared within subgroups."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pandas as pd

from bayeside.core.messages import Message, Words
from bayeside.report.content import Block, ReportTable, Section
from bayeside.report.formatting import headed, number, risk_figure, share_figure
from bayeside.report.names import finding_name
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
    if len(groups):
        blocks.append(subgroups_table(groups, partial(finding_name, study), suffix))
    return Section(Message("report.subgroups", outcome=outcome), blocks)


def subgroups_table(
    groups: pd.DataFrame, label: Callable[[str, str], Message], suffix: str
) -> ReportTable:
    """`label` names a variable's group."""
    rows = (
        (
            label(row.variable, row.group),
            *(row.n, row.events, share_figure(row.observed), share_figure(row.mean_risk)),
            number(Estimate(row.auc, row.auc_low, row.auc_high), ".2f"),
        )
        for row in groups.itertuples()
    )
    shown = headed(
        rows,
        *("report.subgroups.heading.group", "report.heading.patients", "report.heading.events"),
        *("report.chart.observed", "report.heading.mean_risk", "report.subgroups.heading.auc"),
    )
    caption = Message("report.subgroups.table", fewest=FEWEST_PATIENTS, each=FEWEST_FOR_AUC)
    return ReportTable(f"subgroups{suffix}", caption, groups, shown)


def subgroup_cautions(
    groups: pd.DataFrame, overall: Estimate, study: Study, outcome: Words
) -> Iterator[Message]:
    """`overall` is the calibration intercept of all the patients."""
    for row in ill_served(groups, overall).itertuples():
        rates = {"predicted": risk_figure(row.mean_risk), "observed": share_figure(row.observed)}
        group = finding_name(study, row.variable, row.group)
        yield Message("report.subgroups.off", None, outcome=outcome, group=group, **rates)
