"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import numpy as np

from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import Message, Place, listing
from bayeside.core.questions import Choice, Question, ask
from bayeside.reading.appearance import (
    Appearance,
    OdsCursor,
    column_number,
    ods_appearance,
    xlsx_appearance,
)
from bayeside.reading.grid import TOP_ROWS, Grid, grids, which_sheet
from bayeside.reading.headers import Merge, filled, find_header
from bayeside.reading.limits import MOST_WORKBOOK_CELLS, check_shape, check_size
from bayeside.reading.words import is_figure, name_key
from bayeside.study.layout import Layout

_BLOCK = 1 << 20
_SHEET_MEMBER = re.compile(r"content\.xml|xl/worksheets/[^/]+\.xml")
_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')


def visible_sheets(path: Path) -> list[str]:
    with _opened(path) as book:
        return _visible(book)


def read_workbook(path: Path, layout: Layout) -> Iterator[Grid]:
    place, sheet = Place(path.name), layout.sheet
    with _opened(path) as book:
        if sheet is None:
            chosen = _only_table(path, book, layout)
        elif found := [name for name in book.sheet_names if name_key(name) == name_key(sheet)]:
            chosen = _sheet(book, sheet if sheet in found else found[0], path)
        else:
            sheets = listing(book.sheet_names)
            raise DataError(Message("reading.no_sheet", place, sheet=sheet, sheets=sheets))
        name: str | Message = path.name
        if len(book.sheet_names) > 1:
            name = Message("core.place.sheet", file=name, sheet=chosen.name)
        last_row, last_column = chosen.end or (0, 0)
        check_shape(name, last_row, last_column + 1, MOST_WORKBOOK_CELLS)
        rows = chosen.to_python(skip_empty_area=False, preserve_errors=True)
        shown = _appearance(path, chosen)
    from python_calamine import CellError

    for row in rows:
        if CellError in map(type, row):
            row[:] = [cell.value if type(cell) is CellError else cell for cell in row]
    for at, column in shown.percents:
        if at < len(rows) and column < len(rows[at]) and type(rows[at][column]) in (int, float):
            rows[at][column] = f"{100 * rows[at][column]:.12g}%"
    header = layout.header_row - 1 if layout.header_row else find_header(rows[:TOP_ROWS])
    notes = _fill_merged(Place(name), rows, shown.merges, header or 0)
    blocks = list(grids(name, rows, layout, shown.merges))
    blocks[0] = replace(blocks[0], notes=[*blocks[0].notes, *notes])
    return iter(_hidden_rows(blocks, shown.hidden, layout))


def _appearance(path: Path, sheet: Any) -> Appearance:
    shown, members = Appearance(), _members(path)
    if "content.xml" in members:
        with zipfile.ZipFile(path) as archive:
            return ods_appearance(archive, sheet.name, (sheet.end or (0, 0))[0] + 1)
    if "xl/workbook.xml" in members:
        with zipfile.ZipFile(path) as archive:
            return xlsx_appearance(archive, sheet.name)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        shown.merges.append(Merge(range(top, bottom + 1), range(left, right + 1)))
    return shown


def _fill_merged(
    place: Place, rows: list[list[Any]], merges: list[Merge], header: int
) -> list[Message]:
    """A cell merged downwards speaks for each of its rows. Sideways, it is its first column's."""
    count = 0
    for merge in merges:
        top, left = merge.rows.start, merge.columns.start
        if header < top < len(rows) and left < len(rows[top]) and len(merge.rows) > 1:
            count += 1
            for row in rows[top + 1 : merge.rows.stop]:
                row[left] = rows[top][left]
    return [Message("reading.merged_cells", place, count=count)] if count else []


def _hidden_rows(blocks: list[Grid], hidden: list[int], layout: Layout) -> list[Grid]:
    """A filter that was left on is more usual than one that chooses the patients."""
    masks = [np.isin(block.rows - 1, hidden) for block in blocks]
    for block, mask in zip(blocks, masks, strict=True):
        if mask.any():
            mask &= np.any([cells.codes >= 0 for cells in block.columns], axis=0)
    numbers = np.concatenate([block.rows[mask] for block, mask in zip(blocks, masks, strict=True)])
    if not len(numbers):
        return blocks
    skip = layout.hidden_rows == "skip"
    code = "reading.hidden_rows_skipped" if skip else "reading.hidden_rows"
    note = Message(
        code, Place(blocks[0].name), count=len(numbers), rows=listing(numbers.tolist(), 5)
    )
    if layout.hidden_rows is None:
        keep = Choice(Message("reading.choice.keep_hidden"), layout.patch(hidden_rows="keep"))
        leave = Choice(Message("reading.choice.skip_hidden"), layout.patch(hidden_rows="skip"))
        ask(Question(note, (keep, leave), keep, blocks=False))
    if skip:
        blocks = [block.take(~mask) for block, mask in zip(blocks, masks, strict=True)]
    return [blocks[0].noting(note), *blocks[1:]]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            _check_extents(path)
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, ParseError) as error:
        problem = Message("reading.unreadable_workbook", Place(path.name), cause=str(error))
        raise DataError(problem) from None


def _sheet(book: Any, name: str, path: Path) -> Any:
    binary = not {"content.xml", "xl/workbook.xml"} & set(_members(path))
    return book.get_sheet_by_name(name, load_merged_cells=binary)


def _members(path: Path) -> list[str]:
    """OpenDocument has "content.xml", XLSX has "xl/workbook.xml", and XLS is no zip file."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        return archive.namelist()


def _visible(book: Any) -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    return [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]


def _only_table(path: Path, book: Any, layout: Layout) -> Any:
    """The one sheet that holds records, among notes, code lists and empty sheets."""
    place = Place(path.name)
    sheets = [_sheet(book, name, path) for name in _visible(book)]
    if not sheets:
        raise DataError(Message("reading.no_visible_sheet", place))
    used = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    tables = [sheet for sheet in used if _holds_records(sheet)] or used
    # KoBoToolbox gives each repeated group of a form a sheet of its own.
    roots = [sheet for sheet in tables if "_parent_index" not in chain(*sheet.to_python(nrows=1))]
    by_name = {sheet.name: sheet for sheet in roots or tables}
    return by_name[which_sheet(place, list(by_name), layout)]


def _holds_records(sheet: Any) -> bool:
    wide = [row for row in map(filled, sheet.to_python(nrows=TOP_ROWS)) if len(row) > 1]
    with_figures = sum(any(map(is_figure, row)) for row in wide[1:])
    repeats = len(wide) > 20 and len({cell for row in wide for cell in row}) < len(wide)
    return repeats or (with_figures >= len(wide) / 2 > 0 and (len(wide) > 5 or sheet.width > 2))


def _check_extents(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one distant cell could exhaust memory.

    An XLS sheet needs no check: its format stops short of the limit.
    """
    with zipfile.ZipFile(path) as archive:
        check_size(path.name, sum(member.file_size for member in archive.infolist()))
        for member in filter(_SHEET_MEMBER.fullmatch, archive.namelist()):
            with archive.open(member) as stream:
                extents = _ods_extents if member == "content.xml" else _xlsx_extents
                for rows, columns in extents(stream):
                    if rows * columns > (limit := MOST_WORKBOOK_CELLS):
                        place, last = Place(path.name), column_letters(columns - 1)
                        raise LimitError(
                            Message("reading.far_cell", place, column=last, row=rows, limit=limit)
                        )


def column_letters(position: int) -> str:
    """A spreadsheet's name for a column, counted from 0."""
    before, last = divmod(position, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


def _xlsx_extents(stream: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The last row and column that hold a value, so far."""
    block = stream.read(_BLOCK)
    stated = _EXTENT.search(block)
    if stated and column_number(stated[1]) * int(stated[2]) <= MOST_WORKBOOK_CELLS:
        return
    rows = columns = 0
    while block:
        if found := _FILLED_CELL.findall(block):
            rows = max(rows, int(found[-1][1]))
            columns = max(columns, *map(column_number, {letters for letters, _ in found}))
        yield rows, columns
        more = stream.read(_BLOCK)
        block = more and block[-200:] + more


def _ods_extents(stream: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The same for the largest sheet of an OpenDocument file."""
    cursor = OdsCursor()
    cursor.read(stream)
    yield cursor.largest
