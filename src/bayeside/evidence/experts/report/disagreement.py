"""Who disagrees on what, and what each expert changes."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags
from bayeside.core.messages import Message, series
from bayeside.evidence.experts import pooling
from bayeside.evidence.experts.figures import LETTERS, answers_chart
from bayeside.evidence.experts.panel import PRIOR, WITH, WITHOUT, Panel, questions
from bayeside.report.content import Block, Bullets, Figure, ReportTable, Section
from bayeside.report.formatting import headed, ratio_figure, risk_figure, sentences
from bayeside.study import Study

MOST_TO_DISCUSS = 5
# Answers that lie this far apart are worth discussing.
WIDE_SPREAD = 0.5
# As many as fit on a printed page.
FACTORS_PER_FIGURE = 12


def answers_section(panel: Panel, study: Study, order: Sequence[int]) -> Section:
    answers, key = pooling.answers(panel), Message("experts.answers.dots")
    if len(panel.experts) <= len(LETTERS):
        marks = map(" = ".join, zip(LETTERS, panel.experts, strict=False))
        key = Message("experts.answers.letters", marks=marks)
    points = [*reversals(panel, study, order), *wide_spreads(panel, study)]
    blocks: list[Block] = [Message("experts.answers.discuss"), Bullets(points)] if points else []
    for start in range(0, len(order), FACTORS_PER_FIGURE):
        part = order[start : start + FACTORS_PER_FIGURE]
        columns = [PRIOR, *(2 * factor + side for factor in part for side in (1, 2))]
        chart = answers_chart(
            panel.shares[:, columns],
            answers["pooled"].to_numpy()[columns],
            [study.labels(panel.factors[factor]) for factor in part],
            study.labels(panel.outcome),
        )
        name = f"answers_from_{start + 1}" if start else "answers"
        blocks.append(Figure(name, sentences(Message("experts.answers.chart"), key), chart))
    each = pd.concat([answers, pd.DataFrame(panel.shares.T, columns=list(panel.experts))], axis=1)
    blocks.append(ReportTable("answers", Message("experts.answers.table"), each, on_page=False))
    return Section(Message("experts.answers.title"), blocks)


def reversals(panel: Panel, study: Study, order: Sequence[int]) -> Iterator[Message]:
    """Factors that are a danger sign for some experts, and a good sign for others."""
    differences = (panel.shares[:, WITH] - panel.shares[:, WITHOUT]).round(9)
    for factor in order:
        up, down = differences[:, factor] > 0, differences[:, factor] < 0
        if up.any() and down.any():
            yield Message(
                "experts.answers.reversed",
                factor=study.labels(panel.factors[factor]),
                up=_named(panel, up),
                down=_named(panel, down),
            )


def wide_spreads(panel: Panel, study: Study) -> Iterator[Message]:
    """The questions whose answers lie furthest apart, with who is at each end."""
    lowest, highest = np.nanmin(panel.shares, axis=0), np.nanmax(panel.shares, axis=0)
    spread, asked = (highest - lowest).round(9), questions(panel.factors)
    for column in np.argsort(-spread, kind="stable")[:MOST_TO_DISCUSS]:
        if spread[column] >= WIDE_SPREAD:
            among, factor = asked[column]
            given = panel.shares[:, column]
            yield Message(
                "experts.answers.spread",
                subject=study.labels(factor or panel.outcome),
                among=Message(f"experts.among.{among}"),
                low=10 * lowest[column],
                high=10 * highest[column],
                lowest=_named(panel, np.isclose(given, lowest[column])),
                highest=_named(panel, np.isclose(given, highest[column])),
            )


def _named(panel: Panel, who: Flags) -> Message:
    return series(compress(panel.experts, who), 10)


def influence_section(panel: Panel, study: Study) -> Section | None:
    if not len(moved := pooling.influence(panel)):
        return None
    rows = (
        (
            row["left_out"],
            risk_figure(row["overall_risk"]),
            Message(
                f"experts.influence.if.{row['state']}",
                factor=study.labels(row["factor"]),
                before=ratio_figure(row["lr_with"]),
                after=ratio_figure(row["lr_without"]),
            ),
        )
        for row in moved.to_dict("records")
    )
    shown = headed(rows, *(f"experts.heading.{key}" for key in ("left_out", "overall", "moves")))
    table = ReportTable("leave_one_out", Message("experts.influence.table"), moved, shown)
    return Section(Message("experts.influence.title"), [table], appendix=True, role="supplement")
