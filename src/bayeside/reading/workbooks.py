"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError, XMLParser

from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import Message, Place, listing
from bayeside.reading.grid import TOP_ROWS, Grid, filled, grids
from bayeside.reading.limits import MOST_WORKBOOK_CELLS, check_shape, check_size
from bayeside.reading.words import is_figure, name_key

_BLOCK = 1 << 20
_SHEET_MEMBER = re.compile(r"content\.xml|xl/worksheets/[^/]+\.xml")
_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def visible_sheets(path: Path) -> list[str]:
    with _opened(path) as book:
        return _visible(book)


def read_workbook(path: Path, sheet: str | None, header_row: int | None) -> Iterator[Grid]:
    place = Place(path.name)
    with _opened(path) as book:
        if sheet is None:
            chosen = _only_table(place, book)
        elif found := [name for name in book.sheet_names if name_key(name) == name_key(sheet)]:
            chosen = _sheet(book, sheet if sheet in found else found[0])
        else:
            sheets = listing(book.sheet_names)
            raise DataError(Message("reading.no_sheet", place, sheet=sheet, sheets=sheets))
        name: str | Message = path.name
        if len(book.sheet_names) > 1:
            name = Message("core.place.sheet", file=name, sheet=chosen.name)
        last_row, last_column = chosen.end or (0, 0)
        check_shape(name, last_row, last_column + 1, MOST_WORKBOOK_CELLS)
        rows = chosen.to_python(skip_empty_area=False, preserve_errors=True)
    from python_calamine import CellError

    texts = (
        [cell.value if type(cell) is CellError else cell for cell in row]
        if CellError in map(type, row)
        else row
        for row in rows
    )
    return grids(name, texts, header_row)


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


def _sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _visible(book: Any) -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    return [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]


def _only_table(place: Place, book: Any) -> Any:
    """The one sheet that holds records, among notes, code lists and empty sheets."""
    sheets = [_sheet(book, name) for name in _visible(book)]
    if not sheets:
        raise DataError(Message("reading.no_visible_sheet", place))
    used = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    tables = [sheet for sheet in used if _holds_records(sheet)] or used
    if len(names := [sheet.name for sheet in tables]) > 1:
        raise DataError(
            Message("reading.which_sheet", place, sheets=listing(names), first=names[0])
        )
    return tables[0]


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


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _xlsx_extents(stream: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The last row and column that hold a value, so far."""
    block = stream.read(_BLOCK)
    stated = _EXTENT.search(block)
    if stated and _column(stated[1]) * int(stated[2]) <= MOST_WORKBOOK_CELLS:
        return
    rows = columns = 0
    while block:
        if found := _FILLED_CELL.findall(block):
            rows = max(rows, int(found[-1][1]))
            columns = max(columns, *map(_column, {letters for letters, _ in found}))
        yield rows, columns
        more = stream.read(_BLOCK)
        block = more and block[-200:] + more


def _ods_extents(stream: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The same for the largest sheet of an OpenDocument file."""
    cursor = _OdsCursor()
    parser = XMLParser(target=cursor)
    while block := stream.read(_BLOCK):
        parser.feed(block)
        yield cursor.largest


class _OdsCursor:
    """Its cells have no address: they are counted, and each may stand for many alike."""

    def __init__(self) -> None:
        self.row = self.column = self.width = 0
        self.largest = (0, 0)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag.endswith("table-cell"):
            self.column += int(attributes.get(f"{_TABLE}number-columns-repeated", 1))
            if _VALUE_TYPE in attributes:
                self.width = max(self.width, self.column)
                if self.row * self.width > self.largest[0] * self.largest[1]:
                    self.largest = (self.row, self.width)
        elif tag.endswith("}table-row"):
            self.row += int(attributes.get(f"{_TABLE}number-rows-repeated", 1))
            self.column = 0
        elif tag.endswith("}table"):
            self.row = self.width = 0
