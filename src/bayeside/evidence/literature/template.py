"""A workbook for extracting published odds ratios."""

from collections.abc import Iterator
from typing import Any

from bayeside.bedside.xlsx import new_book
from bayeside.core.messages import catalogue
from bayeside.evidence.literature.options import LiteratureOptions
from bayeside.evidence.literature.reading.columns import COUNTS
from bayeside.study import Language, Study

ROWS_CHECKED = 2000
_POSITIVE = {"validate": "decimal", "criteria": ">", "value": 0}
_ANY = {"validate": "any"}
# Each group of columns has its colour, and each column the values that it accepts.
_GROUPS: dict[str, dict[str, dict[str, Any]]] = {
    "#e4e8ed": dict.fromkeys(("study", "factor", "level", "reference_level"), _ANY),
    "#d5e5f7": dict.fromkeys(("or", "lo", "hi"), _POSITIVE),
    "#d8efe3": {
        "log_or": {"validate": "decimal", "criteria": "between", "minimum": -12, "maximum": 12},
        "se": _POSITIVE,
    },
    "#fbeccb": {name: {"validate": "integer", "criteria": ">=", "value": 0} for name in COUNTS},
    "#ece4f3": {
        "measure": {"validate": "list", "source": ["OR", "RR", "HR"]},
        "baseline_risk": {"validate": "decimal", "criteria": "between", "minimum": 0, "maximum": 1},
        "adjusted": _ANY,
        "notes": _ANY,
    },
}


def workbook(study: Study, language: Language) -> bytes:
    """The headings are the same in every language, so that any filled copy reads as it is."""
    words = catalogue("literature.template", language)
    with new_book() as (book, buffer):
        sheet, text = book.add_worksheet(words["results"]), book.add_format({"num_format": "@"})
        columns = [(tint, *column) for tint, group in _GROUPS.items() for column in group.items()]
        for place, (tint, name, rule) in enumerate(columns):
            style = book.add_format({"bold": True, "bg_color": tint, "bottom": 1})
            sheet.write_string(0, place, name, style)
            width = 22 if name in ("study", "factor", "notes") else max(9, len(name) + 3)
            sheet.set_column(place, place, width, text if rule is _ANY else None)
            prompts = {"input_message": words[name], "error_message": words[name]}
            sheet.data_validation(1, place, ROWS_CHECKED, place, rule | prompts)
        for row, cells in enumerate(_declared_rows(study), start=1):
            for place, cell in enumerate(cells, start=1):
                sheet.write_string(row, place, cell, text)
        sheet.freeze_panes(1, 2)

        # In a text box, the guide has no cells that could be taken for results.
        guide = book.add_worksheet(words["guide"])
        guide.hide_gridlines(2)
        chosen = LiteratureOptions.of(study).outcome
        outcomes = [chosen] if chosen else list(study.outcomes)
        lines = [words["outcome"].format(name=study.label(name, language)) for name in outcomes]
        lines += [words["how"], "\n".join(f"{name} – {words[name]}" for _, name, _ in columns)]
        box = {"width": 900, "height": 720, "line": {"none": True}}
        guide.insert_textbox(0, 0, "\n\n".join(lines), box)
    return buffer.getvalue()


def _declared_rows(study: Study) -> Iterator[tuple[str, ...]]:
    """A first row for each factor, or for each of its levels."""
    for name, declared in LiteratureOptions.of(study).factors.items():
        yield from ((name, level, declared.reference[0]) for level in declared.levels)
        if not declared.levels:
            yield (name,)
