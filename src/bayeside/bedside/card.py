"""The card: one black-and-white page of whole points, with a table from total to risk."""

from collections.abc import Sequence

import pandas as pd

from bayeside.bedside import equation_card
from bayeside.bedside.bands import band_numbers, bands_of
from bayeside.bedside.card_layout import ENTRIES_PER_ROW, Card, type_size
from bayeside.bedside.equation_card import Line
from bayeside.bedside.pages import render
from bayeside.bedside.words import Words
from bayeside.core.errors import LimitError
from bayeside.core.messages import Message
from bayeside.model import RiskModel
from bayeside.model.card_points import CHOICES_PER_LINE
from bayeside.model.invented import ApproximationError, approximation_errors
from bayeside.model.points import Finding, Scorecard, scorecard
from bayeside.report.score import totals_name
from bayeside.study import Language

# A card would mislead if, on average, it strayed from the model by more than this risk, or by
# more than this share of what giving everyone the overall risk would, unless that is slight.
MOST_STRAY, MOST_SHARE, SLIGHT_STRAY = 0.10, 2 / 3, 0.01


def card(model: RiskModel, outcome: str, language: Language = "en") -> str:
    words = Words(model, language)
    if equation := model.equation:
        lines = equation_card.lines_of(words, equation)
        entries, cautions = equation_card.entries_of(words, equation), words.cautions(outcome)
        rule = " ".join([equation_card.rule_of(words, equation), words("card.no_gaps")])
        notes = [rule, " ".join(words.record(outcome)), " ".join(words.footer())]
        try:
            return _page(words, outcome, lines, entries, cautions, notes, None)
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
    return _page(words, outcome, lines, entries, cautions, notes, points)


def _page(
    words: Words,
    outcome: str,
    lines: Sequence[Line],
    entries: Sequence[tuple[str, str]],
    cautions: Sequence[str],
    notes: Sequence[str],
    points: Scorecard | None,
) -> str:
    """`points` are those that were fitted, unless the card is a published one."""
    circle = [words("card.circle"), *[words("card.work_out")] * any(x.products for x in lines)]
    content = Card(
        title=words.title(outcome),
        population=words.population(),
        cautions=" ".join(cautions),
        instructions=(" ".join(circle), f"{words('card.look_up')} {words.risk_of(outcome)}"),
        lines=lines,
        entries=entries,
        cutoff=cutoff_of(words, points) if points else "",
        advice=_advice(words, outcome, points),
        notes=notes,
    )
    if not (size := type_size(content)):
        raise LimitError(Message("bedside.card_too_long"))
    layout = {"size": size, "per_line": CHOICES_PER_LINE, "per_row": ENTRIES_PER_ROW}
    return render("card", (), words=words, gaps=content.has_gaps, **content._asdict(), **layout)


def cutoff_of(words: Words, points: Scorecard) -> str:
    """The model's own cut-off, if it has one, and the lowest total whose risk reaches it."""
    if not (cutoff := words.model.target(points.outcome).cutoff):
        return ""
    # Both are compared as they are printed.
    totals = [total for total, risk in points.table if risk >= float(f"{cutoff:.2g}")]
    if not totals:
        return words("card.cutoff.unreached", cutoff=words.percent(cutoff))
    return words("card.cutoff", cutoff=words.percent(cutoff), total=totals[0])


def _advice(words: Words, outcome: str, points: Scorecard | None) -> list[tuple[str, str, str]]:
    """Each band, the totals whose printed risks are in it, and its advice."""
    bands, rows = bands_of(words.model, outcome), []
    runs = points.runs if points else []
    numbers = band_numbers(bands, [risk for _, risk in points.table] if points else [])
    for at, band in enumerate(bands):
        own = [total for run, n in zip(runs, numbers, strict=True) if n == at for total in run]
        totals = own and words("risk_band.totals", totals=totals_name(range(own[0], own[-1] + 1)))
        rows.append((words.band(band), totals or "", words.advice(band)))
    return rows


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
