"""Rows of totals or means at the foot of a table."""

import re

import numpy as np

from bayeside.core.messages import Message
from bayeside.core.questions import Choice, Question, ask
from bayeside.reading.cells import Cells
from bayeside.reading.table import Table
from bayeside.reading.words import MISSING_WORDS, is_figure, word

_TOTAL = re.compile(
    r"(grand |sous-|sub-?)?(total|totals|totaux|sum|somme|mean|average|moyenne|median|mediane)"
    r"( general| patients)? ?(\(.*\))? ?:?"
)
# The foot ends at this many rows that are neither empty nor totals: patients, or a signature.
_OTHER_ROWS = 3


def without_totals(table: Table) -> Table:
    if table.study.file.totals == "keep" or not (rows := _totals_of_each_sheet(table)):
        return table
    table.note(
        Message(
            "reading.totals_skipped",
            table.where(),
            rows=table.index[rows].tolist(),
            count=len(rows),
        )
    )
    return table.take(np.delete(np.arange(len(table)), rows))


def _totals_of_each_sheet(table: Table) -> list[int]:
    if (count := len(table.study.file.sheets)) < 2 or table.study.file.sheet:
        return check_no_totals(table)
    # Row numbers leap furthest from one sheet to the next.
    starts = np.sort(np.argsort(np.diff(table.index))[1 - count :] + 1)
    sheets = np.split(np.arange(len(table)), starts)
    return [int(rows[at]) for rows in sheets for at in check_no_totals(table.take(rows))]


def check_no_totals(table: Table) -> list[int]:
    """Ask about totals at the foot of the table, and give their positions."""
    columns, layout = [table.cells(name) for name in table.columns], table.study.file
    excluded = {row for rule in table.study.exclude if not rule.where for row in rule.rows}
    filled = np.zeros(len(table), dtype=bool)
    for cells in columns:
        filled |= cells.codes >= 0
    rows: list[int] = []
    # From the bottom up. The first row has nothing above it to add up.
    for seen, row in enumerate(map(int, np.flatnonzero(filled)[:0:-1])):
        if seen - len(rows) == _OTHER_ROWS:
            break
        present = [cells for cells in columns if cells.codes[row] >= 0]
        if table.index[row] not in excluded and (
            _says_total(present, row) or _adds_up(present, row)
        ):
            rows.insert(0, row)
    if rows and layout.totals is None:
        skip = Choice(Message("reading.choice.skip_totals"), layout.patch(totals="skip"))
        keep = Choice(Message("reading.choice.keep_totals"), layout.patch(totals="keep"))
        place = table.where(row=table.index[rows[0]])
        ask(Question(Message("reading.totals_row", place), (skip, keep), skip))
    return rows


def _says_total(columns: list[Cells], row: int) -> bool:
    def is_label(cells: Cells) -> bool:
        code = cells.codes[row]
        return bool(_TOTAL.fullmatch(word(cells.values[code])) and cells.counts[code] == 1)

    # A row's label comes first; further along, "total" or "average" is a patient's category.
    others = (cells.values[cells.codes[row]] for cells in columns if not is_label(cells))
    return is_label(columns[0]) and all(
        is_figure(value) or word(value) in MISSING_WORDS for value in others
    )


def _adds_up(columns: list[Cells], row: int) -> bool:
    """Whether most of the row's numbers are the sums of their columns."""
    sums = numeric = 0
    for cells in columns:
        code = cells.codes[row]
        if is_figure(cells.values[code]):
            numeric += 1
            if cells.counts[code] == 1 and cells.counts.sum() > 8:
                value, whole = cells.plain[code], np.nansum(cells.plain * cells.counts)
                sums += bool(value > 2 and abs(whole - 2 * value) <= 1e-4 * value)
    return sums >= max(2, numeric / 2)
