"""The card: one black-and-white page of whole points, with a table from total to risk."""

import math
import textwrap
from collections.abc import Sequence

import pandas as pd

from bayeside.bedside import equation_card
from bayeside.bedside.equation_card import Line
from bayeside.bedside.pages import render
from bayeside.bedside.words import Words
from bayeside.core.errors import LimitError
from bayeside.core.messages import Message
from bayeside.model import RiskModel
from bayeside.model.invented import ApproximationError, approximation_errors
from bayeside.model.points import CHOICES_PER_LINE, Finding, Scorecard, scorecard
from bayeside.report.score import totals_name
from bayeside.study import Language

ENTRIES_PER_ROW = 12
# A card would mislead if, on average, it error from the model by more than this risk, or by
# more than this share of what giving everyone the overall risk would, unless that is slight.
MOST_STRAY, MOST_SHARE, SLIGHT_STRAY = 0.10, 2 / 3, 0.01
# In points: the room that both A4 and Letter leave, and the sizes of type in card.css.
PAGE_WIDTH, PAGE_HEIGHT = 538, 725
TYPE_SIZES = (12, 11, 10, 9, 8, 7, 6)
# Of the type size, for a wide font.
LETTER_WIDTH, LINE_HEIGHT = 0.54, 1.2


def card(model: RiskModel, outcome: str, language: Language = "en") -> str:
    words = Words(model, language)
    if equation := model.equation:
        lines = equation_card.lines_of(words, equation)
        entries, cautions = equation_card.entries_of(words, equation), words.cautions(outcome)
        rule = " ".join([equation_card.rule_of(words, equation), words("card.no_gaps")])
        notes = [rule, " ".join(words.record(outcome)), " ".join(words.footer())]
        try:
            return _page(words, outcome, lines, entries, cautions, notes)
        except LimitError:
            # Too many terms for a page can still be rounded to points, given typical patients.
            if model.target(outcome).required:
                raise
    points = scorecard(model, outcome)
    error = approximation_errors(model, outcome, points.risks)
    _refuse_misleading(model, points, error[0])
    lines = [line_of(words, finding) for finding in points.findings]
    entries, cautions = _entries(words, points), [*words.cautions(outcome), *words.rough(error)]
    kept, inputs = len(points.findings), len(model.target(outcome).evidence)
    notes = [
        " ".join(
            [words("card.left_out", kept=kept, total=inputs)] * (kept < inputs)
            + [words.approximation(*error), words("card.many_gaps")]
        ),
        " ".join([words("card.full_model"), *words.record(outcome)]),
        " ".join(words.footer()),
    ]
    return _page(words, outcome, lines, entries, cautions, notes)


def _page(
    words: Words,
    outcome: str,
    lines: Sequence[Line],
    entries: Sequence[tuple[str, str]],
    cautions: Sequence[str],
    notes: Sequence[str],
) -> str:
    title = words.title(outcome)
    prose = [title, title, words.population(), " ".join(cautions), *notes]
    size = next((s for s in TYPE_SIZES if _height(s, lines, len(entries), prose) <= PAGE_HEIGHT), 0)
    if not size:
        raise LimitError(Message("bedside.card_too_long"))
    return render(
        "card",
        words=words,
        outcome=outcome,
        size=size,
        cautions=cautions,
        lines=lines,
        gaps=all(line.not_measured is not None for line in lines),
        per_line=CHOICES_PER_LINE,
        entries=entries,
        per_row=ENTRIES_PER_ROW,
        notes=notes,
    )


def _refuse_misleading(model: RiskModel, points: Scorecard, error: ApproximationError) -> None:
    overall = model.risks(pd.DataFrame(index=[0]), points.outcome)
    no_card, _ = approximation_errors(model, points.outcome, lambda _: overall)
    if error.mean > min(MOST_STRAY, max(MOST_SHARE * no_card.mean, SLIGHT_STRAY)):
        kept = len(points.findings)
        raise LimitError(
            Message(
                "bedside.card_misleads",
                outcome=points.outcome,
                kept=kept,
                total=kept + len(points.left_out),
                error=100 * error.mean,
                without=100 * no_card.mean,
            )
        )


def line_of(words: Words, finding: Finding) -> Line:
    name = finding.column.name
    usual = words.model.inputs[name].usual
    # With no unit to print, only the range shows which one is meant.
    scale = words.between("usual", usual) if usual and not words.unit(name) else ""
    # A level that is a bare number could be taken for its points.
    labels = (f"= {label}" if label.isdigit() else label for label in words.states(finding.column))
    choices = list(zip(labels, finding.points, strict=True))
    return Line(
        words.with_unit(name), words.definition(name) or scale, choices, (), finding.not_measured
    )


def _entries(words: Words, points: Scorecard) -> list[tuple[str, str]]:
    """Each run of totals, and its risk. The end runs reach past the risk that they name."""
    entries, runs = [], points.runs
    for totals, (_, risk) in zip(runs, points.table, strict=True):
        sign = "≤" if totals == runs[0] else "≥" if totals == runs[-1] else ""
        entries.append((totals_name(totals), sign * (len(totals) > 1) + words.percent(risk)))
    return entries


def _height(size: int, lines: Sequence[Line], entries: int, prose: Sequence[str]) -> float:
    """A cautious estimate of the page's height at one size of type, laid out as in card.css."""

    def wrapped(text: str, share: float) -> int:
        letters = (share * PAGE_WIDTH - 6) / (LETTER_WIDTH * size)
        return len(textwrap.wrap(text, int(letters)))

    count = 8 + sum(wrapped(text, 1) + 0.2 for text in prose)
    count += 2.6 * math.ceil(entries / ENTRIES_PER_ROW)
    for line in lines:
        share = 0.59 / min(len(line.choices) or 1, CHOICES_PER_LINE)
        needs = [0.9 * wrapped(label, share / 0.9) + 1.2 for label, _ in line.choices]
        rows = (needs[at : at + CHOICES_PER_LINE] for at in range(0, len(needs), CHOICES_PER_LINE))
        label = wrapped(line.label, 0.2) + wrapped(line.definition, 0.27) + 0.4
        count += max(label, sum(map(max, rows)), sum(wrapped(p, 0.59) for p in line.products))
    return count * LINE_HEIGHT * size
