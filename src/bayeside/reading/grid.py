"""From a sheet's rows to named columns: finding the header, and numbering the rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from bayeside.core.arrays import Flags, Integers
from bayeside.core.errors import DataError, refuse
from bayeside.core.messages import Message, Place, listing
from bayeside.core.questions import BLANK, Choice, Question, ask, ask_first
from bayeside.reading.cells import Cells, cells_of, joined
from bayeside.reading.headers import (
    Heading,
    Merge,
    Row,
    describes_columns,
    filled,
    find_header,
    read_header,
    with_units,
)
from bayeside.reading.limits import check_shape
from bayeside.reading.names import Names, mentioned
from bayeside.reading.splitting import Written
from bayeside.study import Study
from bayeside.study.layout import Layout

TOP_ROWS = 60
_CELLS_AT_FIRST, _CELLS_AT_ONCE = 200_000, 800_000


@dataclass(frozen=True, eq=False)
class Grid:
    """Consecutive rows of a file."""

    name: str | Message
    header: Sequence[Heading]
    columns: Sequence[Cells]
    rows: Integers
    notes: Sequence[Message] = ()

    @property
    def texts(self) -> list[str]:
        return [heading.text for heading in self.header]

    def take(self, rows: Flags | Integers) -> "Grid":
        return replace(self, columns=[c.take(rows) for c in self.columns], rows=self.rows[rows])

    def noting(self, note: Message) -> "Grid":
        return replace(self, notes=[*self.notes, note])


def passed_over(grid: Grid, reasons: Mapping[int, str], study: Study, keys: Sequence[str]) -> Grid:
    """Without the columns at these positions, each with the code of the note that lists it.

    A column stays if it is one of the `keys`, or if the study names it and no other.
    """
    wanted, texts = Names([*keys, *study.rename, *mentioned(study)]), grid.texts
    others = Names(text for i, text in enumerate(texts) if i not in reasons)
    gone = [i for i in sorted(reasons) if others.find(texts[i]) or not wanted.find(texts[i])]
    for code in dict.fromkeys(reasons[i] for i in gone):
        names = listing(dict.fromkeys(texts[i] for i in gone if reasons[i] == code), 5)
        grid = grid.noting(Message(code, Place(grid.name), columns=names))
    kept = sorted(set(range(len(texts))) - set(gone))
    header, columns = [grid.header[i] for i in kept], [grid.columns[i] for i in kept]
    return replace(grid, header=header, columns=columns)


def stacked(grids: Sequence[Grid]) -> Grid:
    columns = [joined(parts) for parts in zip(*(grid.columns for grid in grids), strict=True)]
    rows = np.concatenate([grid.rows for grid in grids])
    notes = [note for grid in grids for note in grid.notes]
    return replace(grids[0], columns=columns, rows=rows, notes=notes)


def which_sheet(
    place: Place, sheets: Sequence[str], layout: Layout, alike: Iterable[list[str]] = ()
) -> str:
    """The only one of these sheets, or else a question. Those `alike` may be read as one."""
    if len(sheets) > 1:
        choices = tuple(
            Choice(Message("reading.choice.sheet", sheet=name), layout.patch(sheet=name))
            for name in sheets
        ) + tuple(
            Choice(Message("reading.choice.sheets", sheets=listing(run)), layout.patch(sheets=run))
            for run in alike
        )
        ask_first(Question(Message("reading.which_sheet", place, sheets=listing(sheets)), choices))
    return sheets[0]


def grids(
    name: str | Message,
    source: Iterable[Row],
    layout: Layout,
    merges: Sequence[Merge] = (),
    in_bulk: Callable[[int, int], list[Written] | None] | None = None,
) -> Iterator[Grid]:
    """The rows under the header, a block at a time. There is always at least one block.

    `in_bulk` may take the source's next rows as columns, given their number and the width.
    """
    rows, place = iter(source), Place(name)
    top = list(islice(rows, TOP_ROWS + (layout.header_row or 0)))
    check_shape(name, 0, max(map(len, top), default=0))
    if not any(map(filled, top)):
        raise DataError(Message("reading.empty_file", place))
    start = _header_position(place, top, layout)
    header, position = read_header(top, start, merges, found=not layout.header_row)
    banded, notes = any(heading.band for heading in header), []
    if banded:
        notes.append(Message("reading.two_header_rows", place, rows=(position, position + 1)))
    if not layout.header_row and any(map(filled, top[: position - banded])):
        found = Message("reading.header_found", place, row=position + 1)
        ask(Question(found, (_another_row(layout),), blocks=False))
        notes.append(found)
    if describes_columns(header, top[position + 1 :]):
        position += 1
        header = with_units(header, top[position])
        notes.append(Message("reading.units_row", place, row=position + 1))
    rows = chain(top[position + 1 :], rows)
    ragged = False
    first, size, quick = position + 2, max(_CELLS_AT_FIRST // len(header), len(top), 200), None
    while True:
        if written := quick and quick(size, len(header)):
            count = len(written[0].codes)
            numbers: Integers = first + np.arange(count)
        else:
            # Tuples of text drop out of garbage collection, which lists would slow severalfold.
            block: list[Row] = list(map(tuple, islice(rows, size)))
            cells, numbers, ragged = _rectangle(name, header, block, first, ragged)
            count, codes = len(block), np.arange(len(cells))
            written = [Written(column, codes) for column in cells.T]
        check_shape(name, first + count - position - 2, len(header))
        if ragged:
            notes.append(Message("reading.ragged_rows", Place(name)))
        columns = [_cells(column, compact=layout.decimal != ",") for column in written]
        yield Grid(name, header, columns, numbers, notes)
        if count < size:
            return
        first, notes = first + size, []
        size, quick = max(_CELLS_AT_ONCE // len(header), 200), in_bulk


def _header_position(place: Place, top: Sequence[Row], layout: Layout) -> int:
    if row := layout.header_row:
        if row > len(top) or not filled(top[row - 1]):
            raise DataError(Message("reading.empty_header_row", place, row=row))
        return row - 1
    if (position := find_header(top)) is None:
        written = [(n, cells) for n, cells in enumerate(map(filled, top), 1) if cells]
        choices = [
            Choice(
                Message("reading.choice.row", row=n, cells=listing(cells, 4)),
                layout.patch(header_row=n),
            )
            for n, cells in written[:5]
        ]
        ask_first(Question(Message("reading.no_header", place), (*choices, _another_row(layout))))
    return position


def _another_row(layout: Layout) -> Choice:
    return Choice(Message("reading.choice.another_row"), layout.patch(header_row=BLANK))


def _rectangle(
    name: str | Message, header: Sequence[Heading], block: list[Row], first: int, ragged: bool
) -> tuple[NDArray[np.object_], Integers, bool]:
    """Rows of equal length, their numbers, and whether the file is `ragged` so far.

    A row of another length may be misaligned, unless the file often omits its last empty cells.
    """
    width = len(header)
    named = max(i for i, heading in enumerate(header) if heading.text) + 1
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


def _cells(column: Written, *, compact: bool) -> Cells:
    """A column of many long decimals may be kept as numbers, in a tenth of its text's memory."""
    codes = column.codes
    sample = {value for value in column.decoded(codes[:100]).tolist() if isinstance(value, str)}
    decimals = {len(value.partition(".")[2]) for value in sample} - {0}
    # Points that always come before three digits may part thousands, and only the text can tell.
    long = len(sample) > 20 and max(decimals, default=0) > 2 and decimals != {3}
    numbers = column.numbers() if compact and long and len(codes) >= 500 else None
    cells = cells_of(column.decoded() if numbers is None else numbers)
    return replace(cells, codes=cells.codes[codes])
