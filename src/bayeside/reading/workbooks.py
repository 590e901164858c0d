"""Excel and OpenDocument workbooks."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place, listing
from bayeside.core.questions import Choice, Question, ask
from bayeside.reading.appearance import (
    Appearance,
    ods_appearance,
    xlsx_appearance,
)
from bayeside.reading.cells import occupied
from bayeside.reading.extents import check_extents
from bayeside.reading.grid import TOP_ROWS, Grid, grids, stacked, which_sheet
from bayeside.reading.headers import Merge, filled, find_header
from bayeside.reading.limits import MOST_WORKBOOK_CELLS, check_shape
from bayeside.reading.words import is_figure, name_key
from bayeside.study.layout import Layout


def visible_sheets(path: Path) -> list[str]:
    with _opened(path) as book:
        return _visible(book)


def read_workbook(path: Path, layout: Layout) -> Iterator[Grid]:
    with _opened(path) as book:
        named = [layout.sheet] if layout.sheet else layout.sheets
        sheets = [_named_sheet(path, book, name) for name in named]
        sheets = sheets or [_only_table(path, book, layout)]
        several = len(book.sheet_names) > 1
        read = {sheet.name: _read_sheet(path, sheet, layout, several) for sheet in sheets}
    if len(read) > 1:
        return _end_to_end(path.name, {name: stacked(blocks) for name, blocks in read.items()})
    return chain(*read.values())


def _named_sheet(path: Path, book: Any, sheet: str) -> Any:
    if found := [name for name in book.sheet_names if name_key(name) == name_key(sheet)]:
        return _sheet(book, sheet if sheet in found else found[0], path)
    sheets = listing(book.sheet_names)
    raise DataError(Message("reading.no_sheet", Place(path.name), sheet=sheet, sheets=sheets))


def _end_to_end(file: str, sheets: dict[str, Grid]) -> Iterator[Grid]:
    """Sheets with the same headings, in any order. Each numbers its rows from a round number."""
    (first, model), *_ = sheets.items()
    keys = [name_key(text) for text in model.texts]
    step = 10 ** len(str(2 * max(grid.rows.max(initial=0) for grid in sheets.values())))
    for number, (name, grid) in enumerate(sheets.items()):
        own = [name_key(text) for text in grid.texts]
        if sorted(own) != sorted(keys):
            raise DataError(Message("reading.unlike_sheets", Place(file), one=first, other=name))
        order = np.argsort(own, kind="stable")[np.argsort(np.argsort(keys, kind="stable"))]
        columns, added = [grid.columns[i] for i in order], number * step
        joined = Grid(file, model.header, columns, grid.rows + added, grid.notes)
        note = Message("reading.sheet_joined", Place(file), sheet=name, row=str(added + 2))
        yield joined.noting(note) if number else joined


def _read_sheet(path: Path, sheet: Any, layout: Layout, several: bool) -> list[Grid]:
    name = Message("core.place.sheet", file=path.name, sheet=sheet.name) if several else path.name
    last_row, last_column = sheet.end or (0, 0)
    check_shape(name, last_row, last_column + 1, MOST_WORKBOOK_CELLS)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    shown = _appearance(path, sheet)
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
    if _is_binary(path):
        notes += _maybe_percentages(stacked(blocks))
    blocks[0] = replace(blocks[0], notes=[*blocks[0].notes, *notes])
    return _hidden_rows(blocks, shown.hidden, layout)


def _maybe_percentages(grid: Grid) -> list[Message]:
    """The formats of XLS and XLSB cells are not read, so 95% cannot be told from 0.95."""
    names = []
    for text, cells in zip(grid.texts, grid.columns, strict=True):
        numbers = cells.plain[~np.isnan(cells.plain)]
        if (numbers % 1).any() and numbers.min() >= 0 and numbers.max() <= 1:
            names.append(text)
    note = Message("reading.maybe_percentages", Place(grid.name), columns=listing(names))
    return [note] if names else []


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
            mask &= occupied(block.columns, len(mask))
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
            check_extents(path)
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, ParseError) as error:
        problem = Message("reading.unreadable_workbook", Place(path.name), cause=str(error))
        raise DataError(problem) from None


def _sheet(book: Any, name: str, path: Path) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=_is_binary(path))


def _is_binary(path: Path) -> bool:
    return not {"content.xml", "xl/workbook.xml"} & set(_members(path))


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
    alike = defaultdict(list)
    for name, sheet in by_name.items():
        top = sheet.to_python(nrows=TOP_ROWS)
        if (header := find_header(top)) is not None:
            alike[frozenset(map(name_key, filled(top[header])))].append(name)
    together = [names for names in alike.values() if len(names) > 1]
    return by_name[which_sheet(place, list(by_name), layout, together)]


def _holds_records(sheet: Any) -> bool:
    wide = [row for row in map(filled, sheet.to_python(nrows=TOP_ROWS)) if len(row) > 1]
    with_figures = sum(any(map(is_figure, row)) for row in wide[1:])
    repeats = len(wide) > 20 and len({cell for row in wide for cell in row}) < len(wide)
    return repeats or (with_figures >= len(wide) / 2 > 0 and (len(wide) > 5 or sheet.width > 2))
