"""From a sheet's rows to named columns: finding the header, and numbering the rows."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayeside.core.arrays import Integers
from bayeside.core.errors import DataError, refuse
from bayeside.core.messages import Message, Place
from bayeside.core.spelling import NO_WORDS, YES_WORDS
from bayeside.reading.cells import Cells, cells_of, joined
from bayeside.reading.limits import check_shape
from bayeside.reading.words import MISSING_WORDS, as_text, is_figure, word

Row = Sequence[Any]
TOP_ROWS = 60
_CELLS_AT_ONCE = 200_000


@dataclass(frozen=True, eq=False)
class Grid:
    """Consecutive rows of a file. A column with no heading has the name ""."""

    name: str | Message
    header: Sequence[str]
    columns: Sequence[Cells]
    rows: Integers
    notes: Sequence[Message] = ()
    labels: Mapping[str, str] = field(default_factory=dict)


def stacked(grids: Sequence[Grid]) -> Grid:
    columns = [joined(parts) for parts in zip(*(grid.columns for grid in grids), strict=True)]
    rows = np.concatenate([grid.rows for grid in grids])
    notes = [note for grid in grids for note in grid.notes]
    return replace(grids[0], columns=columns, rows=rows, notes=notes)


def filled(row: Row) -> list[str]:
    return [text for text in map(as_text, row) if text]


def find_header(top: Sequence[Row]) -> int | None:
    """The position of the row that names the columns, below any title or group headings."""
    cells = [filled(row) for row in top]
    usual = max(map(len, cells), default=0)
    wide = [i for i, row in enumerate(cells) if len(row) > usual / 2]
    if not wide:
        return None
    header = wide[0]
    for later in wide[1:10]:
        above, row = cells[header], cells[later]
        fuller = len(row) > max(map(len, cells[:later])) or (
            len(row) >= len(above)
            and (
                (later == header + 1 and len(set(above)) < len(above))
                or (not cells[later - 1] and len(above) <= 2)
            )
        )
        if fuller and _names_what_follows(top[later], top[later + 1 :]):
            header = later
    return None if all(map(is_figure, cells[header])) else header


def _names_what_follows(row: Row, below: Sequence[Row]) -> bool:
    names = {i: word(cell) for i, cell in enumerate(row) if as_text(cell)}
    if len(set(names.values())) < len(names) or any(map(is_figure, names.values())):
        return False
    under = [
        (name, word(other[i])) for other in below for i, name in names.items() if i < len(other)
    ]
    return any(is_figure(cell) and name not in MISSING_WORDS for name, cell in under) and not any(
        name == cell for name, cell in under
    )


def _describes_columns(rows: Sequence[Row]) -> bool:
    """Whether the first row has no number, and different words above columns of numbers."""
    first = [word(cell) for cell in rows[0]] if rows else []
    if any(re.fullmatch(r"[-+<>]?[\d.,]+( ?[a-z%]+)?", text) for text in first):
        return False
    headings = set()
    for i, text in enumerate(first):
        if text not in MISSING_WORDS and not is_figure(text):
            below = [
                row[i] for row in rows[1:] if i < len(row) and word(row[i]) not in MISSING_WORDS
            ]
            if below and all(map(is_figure, below)):
                headings.add(text)
    # A patient may answer "yes" where those below have 1.
    return len(headings - YES_WORDS - NO_WORDS) >= 2


def grids(name: str | Message, source: Iterable[Row], header_row: int | None) -> Iterator[Grid]:
    """The rows under the header, a block at a time. There is always at least one block."""
    rows = iter(source)
    top = list(islice(rows, TOP_ROWS + (header_row or 0)))
    check_shape(name, 0, max(map(len, top), default=0))
    if not any(map(filled, top)):
        raise DataError(Message("reading.empty_file", Place(name)))
    position = header_row - 1 if header_row else find_header(top)
    if position is None or position >= len(top) or not filled(top[position]):
        raise DataError(Message("reading.no_header", Place(name)))
    header = [as_text(cell) for cell in top[position]]
    notes = []
    if not header_row and any(map(filled, top[:position])):
        notes.append(Message("reading.header_found", Place(name), row=position + 1))
    if _describes_columns(top[position + 1 :]):
        position += 1
        notes.append(Message("reading.units_row", Place(name), row=position + 1))
    rows = chain(top[position + 1 :], rows)
    ragged = False
    first, size = position + 2, max(_CELLS_AT_ONCE // len(header), 200)
    while True:
        # Tuples of text drop out of garbage collection, which lists would slow severalfold.
        block: list[Row] = list(map(tuple, islice(rows, size)))
        check_shape(name, first + len(block) - position - 2, len(header))
        cells, numbers, ragged = _rectangle(name, header, block, first, ragged)
        if ragged:
            notes.append(Message("reading.ragged_rows", Place(name)))
        columns = [_compact(cells_of(column)) for column in cells.T]
        yield Grid(name, header, columns, numbers, notes)
        if len(block) < size:
            return
        first, notes = first + size, []


def _rectangle(
    name: str | Message, header: Sequence[str], block: list[Row], first: int, ragged: bool
) -> tuple[NDArray[np.object_], Integers, bool]:
    """Rows of equal length, their numbers, and whether the file is `ragged` so far.

    A row of another length may be misaligned, unless the file often omits its last empty cells.
    """
    width = len(header)
    named = max(i for i, heading in enumerate(header) if heading) + 1
    lengths = np.fromiter(map(len, block), np.int64, len(block))
    kept = np.ones(len(block), dtype=bool)
    short, long = [], []
    for i in np.flatnonzero(lengths != width).tolist():
        row = block[i]
        if not filled(row):
            # An empty line is no patient, unless it is the one cell of a one-column file.
            kept[i] = len(row) > 1 or (width == 1 and bool(lengths[i:].any()))
        elif len(row) < named:
            short.append(i)
        elif filled(row[width:]):
            long.append(i)
        block[i] = [*row[:width], *[""] * (width - len(row))]
    ragged = ragged or len(short) >= max(3, len(block) / 20)
    problems = []
    for i in sorted(long if ragged else short + long):
        code = "reading.long_row" if lengths[i] > width else "reading.short_row"
        place = Place(name, rows=(first + i,))
        problems.append(Message(code, place, count=lengths[i], expected=named))
    refuse(problems)
    cells = np.fromiter(chain.from_iterable(block), object, len(block) * width).reshape(-1, width)
    return cells if kept.all() else cells[kept], first + np.flatnonzero(kept), ragged


def _compact(cells: Cells) -> Cells:
    """Keep a column of many long decimals as numbers, in a tenth of the memory of its text."""
    sample = cells.values[:20].tolist()
    if len(cells.values) < 500 or not any(
        isinstance(value, str) and len(value.partition(".")[2]) > 3 for value in sample
    ):
        return cells
    if np.isnan(cells.plain).any():
        return cells
    return cells_of(cells.spread(cells.plain, np.nan))
