"""A report's tables as one workbook, which Excel opens alike whatever its regional settings."""

import math
import re
from collections.abc import Iterable
from itertools import count
from numbers import Real

import numpy as np
import pandas as pd
from xlsxwriter.format import Format
from xlsxwriter.utility import quote_sheetname
from xlsxwriter.worksheet import Worksheet

from bayeside.bedside.xlsx import new_book
from bayeside.core.messages import Language, Message, worded
from bayeside.report.content import Report, ReportTable

# A second or two of writing, and well within Excel's rows. The CSV file has the rest.
MOST_CELLS = 200_000
HEADING_ROW = 2
NAME_LENGTH = 31
# What Excel refuses in a sheet's name, or would count as two characters.
_UNFIT = re.compile(r"[][:*?/\\'\x00-\x1f\ufffe-\U0010ffff]")


def tables_workbook(report: Report, language: Language = "en") -> bytes:
    """A sheet of contents, then each table under its caption, with the values of its CSV file."""
    tables = [block for block in report.blocks() if isinstance(block, ReportTable)]
    first = Message("workflows.tables.contents").text(language)
    first, *names = sheet_names([first, *(table.name for table in tables)])
    with new_book() as (book, file):
        bold = book.add_format({"bold": True})
        heading = book.add_format({"bold": True, "bottom": 1})
        contents = book.add_worksheet(first)
        contents.set_column(0, 0, NAME_LENGTH + 2)
        contents.write(0, 0, worded(report.title, language), bold)
        for row, (name, table) in enumerate(zip(names, tables, strict=True), start=HEADING_ROW):
            caption = worded(table.caption, language)
            contents.write_url(row, 0, f"internal:{quote_sheetname(name)}!A1")
            contents.write(row, 0, name, book.get_default_url_format())
            contents.write(row, 1, caption)
            sheet = book.add_worksheet(name)
            sheet.write(0, 0, caption, bold)
            _write_table(sheet, table.data, heading, language)
    return file.getvalue()


def sheet_names(wanted: Iterable[str]) -> list[str]:
    """Names that Excel takes, and that differ whatever their case."""
    # Excel keeps the first for itself, under its name in each language.
    taken, names = {"history", "historique"}, []
    for text in wanted:
        stem = _UNFIT.sub("_", text).strip() or "_"
        for number in count(1):
            ending = f" ({number})" if number > 1 else ""
            name = stem[: NAME_LENGTH - len(ending)] + ending
            if (key := name.upper().casefold()) not in taken:
                break
        taken.add(key)
        names.append(name)
    return names


def _write_table(sheet: Worksheet, data: pd.DataFrame, heading: Format, language: Language) -> None:
    kept = data.iloc[: MOST_CELLS // max(data.shape[1], 1)]
    if len(kept) < len(data):
        cut = Message("workflows.tables.cut", shown=len(kept), rows=len(data))
        sheet.write(1, 0, cut.text(language))
    sheet.freeze_panes(HEADING_ROW + 1, 0)
    for position, (name, column) in enumerate(zip(kept, kept.to_numpy(object).T, strict=True)):
        title, cells = worded(name, language), [_cell(value, language) for value in column]
        sheet.write(HEADING_ROW, position, title, heading)
        sheet.write_column(HEADING_ROW + 1, position, cells)
        longest = max(len(text) for text in (title, *cells) if isinstance(text, str))
        sheet.set_column(position, position, min(max(longest + 2, 12), 60))


def _cell(value: object, language: Language) -> str | float | None:
    if pd.isna(value) is True:
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Real):
        # Excel has no infinity.
        return float(f"{value:.10g}") if math.isfinite(value) else str(value)
    return worded(value, language)
