"""Who the patients were: their flow through the study, and table 1."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayeside.core.messages import Message, Words, worded
from bayeside.report.charts import BLUE, GREY, Chart
from bayeside.report.content import Figure, ReportTable
from bayeside.report.formatting import count_and_share, headed, p_value
from bayeside.report.labels import wrapped
from bayeside.report.names import amount, is_yes_or_no, level_name, with_unit
from bayeside.report.redrawing import redrawable
from bayeside.study import Study
from bayeside.validation.cohort_table import FEWEST_APART, GROUPS
from bayeside.validation.performance import Performance

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

Count = tuple[Words, int]


def flow_blocks(
    study: Study,
    read: int,
    left_out: Sequence[Count],
    checked: Sequence[Performance],
    counted: str | None = None,
) -> list[Message | Figure | ReportTable]:
    """From the rows that were `read` to each outcome. `counted` words them, if they are no rows."""
    kept = read - sum(count for _, count in left_out)
    first, studied = (
        (Message(counted or "report.flow.read"), read),
        (Message("report.flow.studied"), kept),
    )
    endings = [ending for found in checked for ending in _endings(study, found, kept)]
    steps = [first, *left_out, studied, *endings]
    data = pd.DataFrame([(worded(step), n) for step, n in steps], columns=["Step", "Patients"])
    boxes: list[Sequence[Count]] = [
        [first],
        [each for each in left_out if each[1]],
        [studied],
        endings,
    ]
    chart = flow_chart([[_counted(*count) for count in box] for box in boxes])
    caption = Message("report.flow")
    return [
        flow_in_words(read, kept, counted),
        Figure("flow", caption, chart),
        ReportTable("flow", caption, data, on_page=False),
    ]


def flow_in_words(read: int, kept: int, counted: str | None = None) -> Message:
    """Rows that were left out may have been further rows of the same patients."""
    if counted or read == kept:
        return Message("report.flow.in_words", read=read, kept=kept)
    return Message("report.flow.of_rows", read=read, kept=kept)


def _endings(study: Study, found: Performance, kept: int) -> Iterator[Count]:
    counts = {"event": found.events, "no_event": found.without}
    rest = {"censored": found.censored, "unknown": kept - found.n}
    for kind, count in (counts | {kind: count for kind, count in rest.items() if count}).items():
        yield Message(f"report.flow.{kind}", outcome=study.labels(found.outcome)), count


def _counted(what: Words, count: int) -> Message:
    return Message("report.flow.count", what=what, n=count)


@redrawable
def flow_chart(boxes: Sequence[Sequence[Words]]) -> Chart:
    """The lines of four boxes: those read, those left out, those studied, and how they ended."""
    # In lines of text, with room for a longer language, and for an arrow below.
    heights = [sum(_uncut(line).count("\n") + 2 for line in box) + 2 * bool(box) for box in boxes]

    def draw(figure: "Canvas") -> None:
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(sum(heights), 0))
        axes.set_axis_off()
        top, drawn = 0.0, []
        for place, (lines, height) in enumerate(zip(boxes, heights, strict=True)):
            if lines:
                aside, text = place == 1, "\n".join(map(_uncut, lines))
                box = {"boxstyle": "round,pad=0.5", "fc": "white", "ec": GREY if aside else BLUE}
                at = 0.68 if aside else 0.3, top + height / 2
                style: dict[str, Any] = {
                    "ha": "center",
                    "va": "center",
                    "bbox": box,
                    "zorder": len(boxes) - place,
                }
                drawn.append((aside, axes.text(*at, text, **style)))
            top += height
        above = drawn[0][1].get_position()
        for aside, text_box in drawn[1:]:
            end = text_box.get_position()
            arrow = {"arrowstyle": "-|>", "color": GREY, "patchB": text_box.get_bbox_patch()}
            # Over the box that it points to, whose edge it needs, and under the one that it leaves.
            order = text_box.get_zorder() + 0.5
            axes.annotate(
                "", end, (0.3, end[1]) if aside else above, arrowprops=arrow, zorder=order
            )
            above = above if aside else end

    return Chart(draw, width=6.2, height=0.15 * sum(heights), fitted=False)


def _uncut(line: Words) -> str:
    """It ends in its count."""
    return wrapped(line, 46, len(worded(line)))


def table_one(
    study: Study, data: pd.DataFrame | None, found: Performance, suffix: str = ""
) -> ReportTable | Message:
    """`data` is one of `cohort_tables`."""
    if data is None:
        return Message("report.patients.too_alike", outcome=study.labels(found.outcome))
    variables = data.groupby("variable", sort=False)
    rows = (row for name, block in variables for row in _variable_rows(name, block, study))
    without = found.without + found.censored * (found.censored < FEWEST_APART)
    counts = zip(GROUPS, (found.n, found.events, without), strict=True)
    groups = (Message(f"report.patients.{group}", n=count) for group, count in counts)
    tests = "report.heading.missing", "report.heading.p", "report.heading.adjusted_p"
    shown = headed(rows, "report.heading.variable", *groups, *tests)
    caption = Message("report.patients.caption", outcome=study.labels(found.outcome))
    return ReportTable(f"cohort{suffix}", caption, data, shown, whole=True)


def _variable_rows(name: str, block: pd.DataFrame, study: Study) -> Iterator[tuple[object, ...]]:
    rows = block.to_dict("records")
    first, label = rows[0], with_unit(study, name)
    tests = first["missing"], p_value(first["p"]), p_value(first["p_bonferroni"])
    if pd.isna(first["level"]):
        skewed = Message("report.patients.skewed", label=label)
        yield skewed if first["shapiro_p"] < 0.05 else label, *_quartiles(first), *tests
    elif is_yes_or_no(study, name, list(block["level"])):
        yield label, *_counts(rows[1]), *tests
    else:
        yield label, None, None, None, *tests
        for row in rows:
            level = Message("report.patients.level", level=level_name(study, name, row["level"]))
            yield level, *_counts(row), None, None, None


def _quartiles(row: dict[str, Any]) -> Iterator[Message | None]:
    for group in GROUPS:
        low, median, high = (row[f"{group}_{figure}"] for figure in ("q1", "median", "q3"))
        code = "report.between" if low < 0 else "report.patients.quartiles"
        found = Message(code, value=amount(median), low=amount(low), high=amount(high))
        yield None if math.isnan(median) else found


def _counts(row: dict[str, Any]) -> Iterator[Message | None]:
    return (count_and_share(row[f"{group}_count"], row[f"{group}_n"]) for group in GROUPS)
