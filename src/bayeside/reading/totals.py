"""Noticing a row of totals under the records."""

import re

import numpy as np

from bayeside.core.errors import DataError
from bayeside.reading.cells import Cells
from bayeside.reading.table import Table
from bayeside.reading.words import is_figure, word

_TOTAL = re.compile(
    r"(grand |sous-|sub-?)?(total|totals|totaux|sum|somme|mean|average|moyenne|median|mediane)"
    r"( general| patients)? ?(\(.*\))? ?:?"
)


def check_no_totals(table: Table) -> None:
    columns = [table.cells(name) for name in table.columns]
    for row in range(max(len(table) - 3, 2), len(table)):
        present = [cells for cells in columns if cells.codes[row] >= 0]
        if present and (_is_labelled(present, row) or _adds_up(present, row)):
            number = table.index[row]
            raise DataError(
                f"{table.where(row=number)} looks like a row of totals, not a record. Delete it, "
                f"or, except to predict, write rows = [{number}] under [[exclude]] in the study "
                "file."
            )


def _is_labelled(columns: list[Cells], row: int) -> bool:
    words = [cells for cells in columns if not is_figure(cells.values[cells.codes[row]])]
    # A row's label comes first; further along, "total" or "average" is a patient's category.
    return columns[0] in words and all(
        _TOTAL.fullmatch(word(cells.values[cells.codes[row]]))
        and cells.counts[cells.codes[row]] == 1
        for cells in words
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
