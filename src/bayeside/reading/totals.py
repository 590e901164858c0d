"""Rows of totals, which are asked about and left out."""

import re
from collections.abc import Iterator

import numpy as np

from bayeside.core.arrays import Integers
from bayeside.core.messages import Message
from bayeside.core.questions import Choice, Question, ask
from bayeside.reading.cells import Cells, occupied
from bayeside.reading.summaries import only_figures, summary_rows
from bayeside.reading.table import Table
from bayeside.reading.words import is_figure, word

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
        return _totals(table)
    # Row numbers leap furthest from one sheet to the next.
    starts = np.sort(np.argsort(np.diff(table.index))[1 - count :] + 1)
    sheets = np.split(np.arange(len(table)), starts)
    return [int(rows[at]) for rows in sheets for at in _totals(table.take(rows))]


def _totals(table: Table) -> list[int]:
    """Ask about totals, and give their positions."""
    columns, layout = [table.cells(name) for name in table.columns], table.study.file
    excluded = {row for rule in table.study.exclude if not rule.where for row in rule.rows}
    summaries, filled = summary_rows(columns), occupied(columns, len(table))
    filled[summaries] = False
    found = sorted([*summaries, *_at_the_foot(columns, np.flatnonzero(filled))])
    rows = [row for row in found if table.index[row] not in excluded]
    if rows and layout.totals is None:
        skip = Choice(Message("reading.choice.skip_totals"), layout.patch(totals="skip"))
        keep = Choice(Message("reading.choice.keep_totals"), layout.patch(totals="keep"))
        place = table.where(row=table.index[rows[0]])
        ask(Question(Message("reading.totals_row", place), (skip, keep), skip))
    return rows


def _at_the_foot(columns: list[Cells], filled: Integers) -> Iterator[int]:
    """There, a label or the sums are enough, since totals are often left out of date."""
    others = 0
    # From the bottom up. The first row has nothing above it to add up.
    for row in map(int, filled[:0:-1]):
        present = [cells for cells in columns if cells.codes[row] >= 0]
        if _says_total(present, row) or _adds_up(present, row):
            yield row
        elif (others := others + 1) == _OTHER_ROWS:
            return


def _says_total(columns: list[Cells], row: int) -> bool:
    def names_a_total(cells: Cells) -> bool:
        code = cells.codes[row]
        return bool(_TOTAL.fullmatch(word(cells.values[code])) and cells.counts[code] == 1)

    # A row's label comes first; further along, "total" or "average" is a patient's category.
    others = [cells for cells in columns if not names_a_total(cells)]
    return names_a_total(columns[0]) and bool(only_figures(others, np.array([row]))[0])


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
