"""The workbook in which a panel answers its "out of 10 patients" questions."""

from collections.abc import Mapping, Sequence
from string import Formatter
from typing import Any

from bayeside.bedside.xlsx import new_book
from bayeside.core.errors import LimitError
from bayeside.core.messages import Message, catalogue
from bayeside.evidence.experts.building import factors_to_ask
from bayeside.evidence.experts.panel import MOST_FACTORS
from bayeside.evidence.experts.signs import FirstRound, Sign
from bayeside.study import Language, Study, in_language

EXPERTS = 10
FACTORS = 10
SPARE_FACTORS = 2
CASES = 20
SIGNS = 60
_HEADER = 3
_FIRST_EXPERT = 4
_CELL = {"border": 1, "border_color": "#b8c0cc", "valign": "vcenter", "text_wrap": True}
_TYPED = _CELL | {"bg_color": "#fff9e0"}
_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 14},
    "help": {"text_wrap": True, "valign": "top"},
    "heading": _CELL | {"bold": True, "bg_color": "#dce8f5"},
    "fixed": _CELL,
    "name": _TYPED,
    "answer": _TYPED | {"align": "center"},
}


def workbook(study: Study, language: Language, first: FirstRound | None = None) -> bytes:
    """The questions, the hypothetical cases, and the signs of the first round.

    It asks about the factors of the `first` round, or else the study's, if it has any.
    """
    words = catalogue("experts.template", language)
    groups = first.factors if first else {}
    factors = list(groups) or factors_to_ask(study)
    if len(factors) > MOST_FACTORS:
        raise LimitError(Message("experts.too_many_to_ask", limit=MOST_FACTORS))
    outcome = next(iter(study.outcomes), "")
    names = [outcome, *factors, *[""] * (SPARE_FACTORS if factors else FACTORS)]
    subjects = [(name, study.label(name, language)) for name in names]
    title = " – ".join(filter(None, [words["title"], in_language(study.title, language)]))
    advice = "\n".join(filter(None, [words["help"], in_language(study.population, language)]))

    with new_book() as (book, buffer):
        styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        headings = {"name": 16, "description": 24, "among": 19, "question": 54}
        sheet = book.add_worksheet(words["sheet.answers"])
        _lay_out(sheet, styles, title, advice, _headings(words, headings))
        _questions(sheet, styles, words, subjects, groups)
        headings = {"case": 7, "round": 7, "present": 44, "unknown": 26}
        sheet = book.add_worksheet(words["sheet.cases"])
        widths = _headings(words, headings) | {words["heading.consensus"]: 12}
        _lay_out(sheet, styles, words["cases.title"], words["cases.help"], widths)
        _cases(sheet, styles, words)
        _signs(book.add_worksheet(words["sheet.signs"]), styles, words, first or FirstRound(()))
    return buffer.getvalue()


def _headings(
    words: Mapping[str, str], widths: Mapping[str, int], named: Sequence[str] = ()
) -> dict[str, int]:
    numbered = (words["heading.expert"].format(number=n + 1) for n in range(EXPERTS))
    experts = dict.fromkeys(named or numbered, 9)
    return {words[f"heading.{key}"]: width for key, width in widths.items()} | experts


def _lay_out(
    sheet: Any, styles: Mapping[str, Any], title: str, advice: str, widths: Mapping[str, int]
) -> None:
    sheet.write_string(0, 0, title, styles["title"])
    sheet.merge_range(1, 0, 1, _FIRST_EXPERT + 6, advice, styles["help"])
    sheet.set_row(1, 16 * sum(1 + len(line) // 190 for line in advice.splitlines()))
    for column, (heading, width) in enumerate(widths.items()):
        sheet.set_column(column, column, width)
        sheet.write_string(_HEADER, column, heading, styles["heading"])
    sheet.freeze_panes(_HEADER + 1, 0)
    sheet.repeat_rows(_HEADER)
    sheet.hide_gridlines(2)
    sheet.set_landscape()
    sheet.set_paper(9)
    sheet.fit_to_pages(1, 0)


def _questions(
    sheet: Any,
    styles: Mapping[str, Any],
    words: Mapping[str, str],
    subjects: list[tuple[str, str]],
    signs: Mapping[str, Sequence[Sign]],
) -> None:
    """`subjects` are (name, description): the outcome, then each factor."""
    row = top = _HEADER + 1
    for name, description in subjects:
        groups = ("all",) if row == top else ("with", "without")
        for column, text in enumerate((name, description)):
            if len(groups) > 1:
                sheet.merge_range(row, column, row + 1, column, "", styles["name"])
            sheet.write(row, column, text, styles["name"])
        texts = {"outcome": subjects[0][1], "factor": description}
        cells = {"outcome": _wording_in(top), "factor": _wording_in(row)}
        for among in groups:
            question = words[f"question.{among}"]
            shown = question.format_map({key: text or "…" for key, text in texts.items()})
            if listed := ", ".join(sign.name for sign in signs.get(name, ())):
                shown = f"{shown} {words['any_of'].format(signs=listed)}"
                sheet.write_string(row, 3, shown, styles["fixed"])
            else:
                sheet.write_formula(row, 3, _formula(question, cells), styles["fixed"], shown)
            sheet.set_row(row, 2 + 15 * max(2, 1 + len(shown) // 52))
            sheet.write_string(row, 2, words[f"among.{among}"], styles["fixed"])
            sheet.write_row(row, _FIRST_EXPERT, [None] * EXPERTS, styles["answer"])
            row += 1
    rule = {"validate": "integer", "criteria": "between", "minimum": 0, "maximum": 10}
    rule["error_message"] = words["out_of_range"]
    sheet.data_validation(top, _FIRST_EXPERT, row - 1, _FIRST_EXPERT + EXPERTS - 1, rule)


def _wording_in(row: int) -> str:
    """A formula for a row's description, or else its name."""
    name, description = f"$A{row + 1}", f"$B{row + 1}"
    if row == _HEADER + 1:  # The outcome stays put when a factor's rows are copied.
        name, description = f"$A${row + 1}", f"$B${row + 1}"
    return f'IF({description}<>"",{description},IF({name}<>"",{name},"…"))'


def _formula(question: str, cells: Mapping[str, str]) -> str:
    """The question, reworded as names are typed. Users' text is referred to, never written in."""
    parts = []
    for literal, key, _, _ in Formatter().parse(question):
        parts += [f'"{literal}"', *([cells[key]] if key else [])]
    return "=" + "&".join(parts)


def _signs(
    sheet: Any, styles: Mapping[str, Any], words: Mapping[str, str], first: FirstRound
) -> None:
    headings = {"sign": 34, "factor": 26, "definition": 40}
    widths = _headings(words, headings, first.experts)
    _lay_out(sheet, styles, words["signs.title"], words["signs.help"], widths)
    blank = [Sign("", "", (), "")] * (SIGNS - len(first.signs))
    for row, sign in enumerate([*first.signs, *blank], _HEADER + 1):
        sheet.write_row(row, 0, [sign.name, sign.factor, sign.definition], styles["name"])
        ticks = ["x" * (expert in sign.named_by) for expert in list(widths)[len(headings) :]]
        sheet.write_row(row, len(headings), ticks, styles["answer"])


def _cases(sheet: Any, styles: Mapping[str, Any], words: Mapping[str, str]) -> None:
    top = _HEADER + 1
    for number in range(2 * CASES):
        round_index, case = divmod(number, CASES)
        sheet.write_row(top + number, 0, [case + 1, round_index + 1], styles["fixed"])
        sheet.write_row(top + number, 2, [None] * 2, styles["fixed" if round_index else "name"])
        sheet.write_row(top + number, _FIRST_EXPERT, [None] * (EXPERTS + 1), styles["answer"])
    rule = {"validate": "list", "source": [words["yes"], words["no"]]}
    sheet.data_validation(top, _FIRST_EXPERT, top + 2 * CASES - 1, _FIRST_EXPERT + EXPERTS, rule)
