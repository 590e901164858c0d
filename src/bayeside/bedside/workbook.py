"""The workbook: a calculator of ordinary formulas, with no macros."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import quote_sheetname
from xlsxwriter.worksheet import Worksheet

from bayeside.bedside.bands import TENTH, Band, band_numbers, bands_of, in_tenths
from bayeside.bedside.expressions import decimal, spell
from bayeside.bedside.formula import Formula, formula
from bayeside.bedside.questions import FormField
from bayeside.bedside.steps import LACKING, RISK, answer, entered
from bayeside.bedside.words import Words
from bayeside.bedside.xlsx import add_examples, new_book
from bayeside.model import RiskModel
from bayeside.study import BINARY, Language

# Rows are counted from 1, as formulas count them.
RISK_ROW, FIRST_ROW = 2, 7
WIDTHS = (40, 24, 44, 40)
FINE, DOUBTFUL, WRONG = range(3)
# A spreadsheet has no infinity.
LARGEST = 1e15


def workbook(model: RiskModel, outcome: str, language: Language = "en") -> bytes:
    words, found = Words(model, language), formula(model, outcome)
    with new_book() as (book, file):
        front = book.add_worksheet(words("sheet.calculator"))
        add_examples(book, words, outcome, found)
        workings = book.add_worksheet(words("sheet.workings"))
        risk = _fill_workings(workings, front, words, found)
        if bands := bands_of(model, outcome):
            risk = _fill_bands(workings, words, bands, risk)
        _fill_front(book, front, workings, words, found, outcome, risk)
        for sheet in (front, workings):
            sheet.protect(options={"format_columns": True, "format_rows": True})
    return file.getvalue()


def _fill_workings(sheet: Worksheet, front: Worksheet, words: Words, found: Formula) -> str:
    """Columns A to C hold the steps; E to G each entry's verdict and messages; I and J the lists.

    Returns where the risk is.
    """
    values = found.worked({})
    places = {cell: f"C{row}" for row, cell in enumerate(values, start=1)}
    formulas = {
        cell: spell(step, places.__getitem__, "excel") for cell, step in found.steps.items()
    }
    listed = 0
    for row, question in enumerate(found.asked.questions, start=FIRST_ROW):
        name, entry = question.name, f"{quote_sheetname(front.name)}!B{row}"
        text = f'TRIM({entry}&"")'
        rule: dict[str, object] = {"error_message": words.refusal(question)}
        if question.column.levels:
            spellings, first = _spellings(words, question), listed + 1
            for listed, pair in enumerate(spellings, start=first):
                sheet.write_row(f"I{listed}", pair)
            # MATCH would read * and ? in a label as wildcards.
            matches = f"(LOWER(TRIM(I{first}:I{listed}))=LOWER({text}))"
            numbers = f"J{first}:J{listed}"
            formulas[entered(name)] = f"SUMPRODUCT({matches}*({numbers}>=0))"
            formulas[answer(name)] = f"SUMPRODUCT({matches}*{numbers})"
            verdict = f"IF(SUMPRODUCT({matches}*1)=1, {FINE}, {WRONG})"
            offered = f"$I${first}:$I${first + len(question.column.levels)}"
            rule |= {"validate": "list", "source": f"={quote_sheetname(sheet.name)}!{offered}"}
        else:
            formulas[entered(name)] = f"IF(ISNUMBER({entry}), 1, 0)"
            formulas[answer(name)] = f"IF(ISNUMBER({entry}), {entry}, 0)"
            usual = _if_within(entry, question.column.usual, FINE, DOUBTFUL)
            low, high = question.range or (-LARGEST, LARGEST)
            high = min(high, LARGEST)
            possible = _if_within(entry, (low, high), usual, WRONG)
            if question.whole:
                possible = f"IF({entry}=INT({entry}), {possible}, {WRONG})"
            verdict = f"IF(ISNUMBER({entry}), {possible}, {WRONG})"
            rule |= {"criteria": "between", "minimum": low, "maximum": high}
            rule["validate"] = "integer" if question.whole else "decimal"
        front.data_validation(f"B{row}", rule)
        sheet.write_formula(f"E{row}", f'IFERROR(IF({text}="", {FINE}, {verdict}), {WRONG})')
        usual_values = question.column.usual
        sheet.write(f"F{row}", usual_values and words.between("entry.unusual", usual_values))
        sheet.write(f"G{row}", rule["error_message"])
    for row, (cell, value) in enumerate(values.items(), start=1):
        sheet.write_row(f"A{row}", cell)
        sheet.write_formula(places[cell], formulas[cell], None, value)
    sheet.write_formula(
        f"E{RISK_ROW}", f"MAX(0, E{FIRST_ROW}:E{FIRST_ROW + len(found.asked.questions)})"
    )
    sheet.write_row(f"F{RISK_ROW}", [words("sheet.check"), words("sheet.correct")])
    sheet.set_column("A:C", 22)
    if LACKING not in places:
        return places[RISK]
    sheet.write_formula("E1", f'IF({places[LACKING]}>0, "", {places[RISK]})', None, "")
    return "E1"


def _fill_bands(sheet: Worksheet, words: Words, bands: Sequence[Band], risk: str) -> str:
    """Columns L to N hold each band's start, highest risk shown and words, from "no band" up.

    O1 is the row of the patient's band. Returns where the risk to show is.
    """
    last = len(bands) + 1
    sheet.write_column("L2", [band.start for band in bands])
    sheet.write_column("M1", [*(max(0, round(band.low - TENTH, 9)) for band in bands), 1])
    sheet.write_column("N2", list(map(words.band_with_advice, bands)))
    sheet.write_formula("O1", f'IF({risk}="", 1, 1+SUMPRODUCT((L2:L{last}<={risk})*1))')
    sheet.write_formula("O2", f'IF({risk}="", "", MIN({risk}, INDEX(M1:M{last}, O1)))')
    sheet.write_formula("O3", f'INDEX(N1:N{last}, O1)&""')
    return "O2"


def _fill_front(
    book: Workbook,
    sheet: Worksheet,
    workings: Worksheet,
    words: Words,
    found: Formula,
    outcome: str,
    risk: str,
) -> None:
    def style(**properties: object) -> object:
        return book.add_format({"text_wrap": True, "valign": "vcenter", **properties})

    def paragraph(row: int, text: str, size: int = 11, **properties: object) -> None:
        sheet.merge_range(f"A{row}:D{row}", text, style(font_size=size, **properties))
        sheet.set_row(row - 1, _height([(text, sum(WIDTHS) * 11 // size)], size))

    def message(row: int) -> None:
        verdict, doubtful, wrong = (f"{there}{column}{row}" for column in "EFG")
        text = f'IF({verdict}={WRONG}, {wrong}, IF({verdict}={DOUBTFUL}, {doubtful}, ""))'
        sheet.write_formula(f"C{row}", text, style(font_color="#A8261C", bold=True), "")

    bands = bands_of(words.model, outcome)
    blank = np.array([np.nan if LACKING in found.steps else found.worked({})[RISK]])
    there = f"{quote_sheetname(workings.name)}!"
    for column, width in enumerate(WIDTHS):
        sheet.set_column(column, column, width)
    paragraph(1, words.title(outcome), 15, bold=True)
    sheet.write(f"A{RISK_ROW}", words.risk_of(outcome), style(bold=True, font_size=13))
    shown = f'[<0.001]"<{words.percent(0.001)}";[>0.99]">{words.percent(0.99)}";0.0%'
    sheet.write_formula(
        f"B{RISK_ROW}",
        f'IF({there}E{RISK_ROW}={WRONG}, "", {there}{risk})',
        style(bold=True, font_size=22, bg_color="#EEF4FB", border=1, num_format=shown),
        "" if LACKING in found.steps else float(in_tenths(bands, blank)[0]),
    )
    book.define_name("risk", f"={quote_sheetname(sheet.name)}!$B${RISK_ROW}")
    message(RISK_ROW)
    # This stays in view, so that the last patient's entries are noticed further down.
    total = len(found.asked.questions)
    count = f'"&COUNTA(B{FIRST_ROW}:B{FIRST_ROW + total})&"'
    tally = partial(words, "page.answered", total=total)
    sheet.write_formula(f"D{RISK_ROW}", f'"{tally(count=count)}"', style(), tally(count=0))
    sheet.set_row(RISK_ROW - 1, 38)
    how = words("sheet.how.required" if LACKING in found.steps else "sheet.how")
    if bands:
        # The advice takes the row under the risk, and stays in view with it.
        texts = [*map(words.band_with_advice, bands), ""]
        look: dict[str, object] = {"bold": True, "bg_color": "#EEF4FB", "border": 1}
        paragraph(3, max(texts, key=lambda text: _height([(text, sum(WIDTHS))])), 12, **look)
        advice = f'IF(B{RISK_ROW}="", "", {there}O3)'
        first = texts[band_numbers(bands, blank)[0]]
        sheet.write_formula("A3", advice, style(font_size=12, **look), first)
        how = f"{words.population()} {how}"
    else:
        paragraph(3, words.population())
    cautions = [*words.cautions(outcome), *words.rough(found.approximation_errors)]
    paragraph(4, " ".join(cautions), font_color="#6B4300", bold=True)
    paragraph(5, how)
    headings = [words(f"sheet.{key}") for key in ("finding", "value", "message", "hint")]
    sheet.write_row(f"A{FIRST_ROW - 1}", headings, style(bold=True, bottom=1))
    entry = {"locked": False, "bg_color": "#FFF9DB", "border": 1, "align": "right"}
    for row, question in enumerate(found.asked.questions, start=FIRST_ROW):
        label, hint = words.with_unit(question.name), words.hint(question)
        sheet.write(f"A{row}", label, style())
        # As text, so that a choice such as 1-2 is not turned into a date.
        kind = "@" if question.column.levels else "General"
        sheet.write_blank(f"B{row}", None, style(num_format=kind, **entry))
        message(row)
        sheet.write(f"D{row}", hint, style(font_color="#4A5666"))
        sheet.set_row(row - 1, max(30, _height([(label, WIDTHS[0]), (hint, WIDTHS[3])])))
    notes = [
        words.approximation(*found.approximation_errors),
        *words.record(outcome),
        *words.footer(),
    ]
    for row, text in enumerate(notes, start=FIRST_ROW + total + 1):
        paragraph(row, text, 10)
    sheet.freeze_panes(RISK_ROW + bool(bands), 0)
    sheet.set_selection(f"B{FIRST_ROW}")
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)


def _spellings(words: Words, question: FormField) -> list[tuple[str, int]]:
    """The list's choices, then the other ways to type them, each with its level's number."""
    levels = question.column.levels
    ways = [words.states(question.column), levels, *[("0", "1")] * (levels == BINARY)]
    pairs = [(text, number) for way in ways for number, text in enumerate(way)]
    pairs.insert(len(levels), (words("not_measured"), -1))
    distinct: dict[str, tuple[str, int]] = {}
    for pair in pairs:
        distinct.setdefault(" ".join(pair[0].lower().split()), pair)
    return list(distinct.values())


def _if_within(entry: str, limits: tuple[float, float] | None, then: object, otherwise: int) -> str:
    if limits is None:
        return str(then)
    low, high = map(decimal, limits)
    return f"IF(AND({entry}>={low}, {entry}<={high}), {then}, {otherwise})"


def _height(texts: list[tuple[str, int]], size: int = 11) -> float:
    """The height in points of a row of (text, column width), which no program sets by itself."""
    return 4 + 1.35 * size * max(math.ceil(len(text) / width) for text, width in texts)
