"""How far a workbook's sheets reach, found before any is loaded."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from bayeside.core.errors import LimitError
from bayeside.core.messages import Message, Place
from bayeside.reading.appearance import OdsCursor, column_number
from bayeside.reading.limits import MOST_WORKBOOK_CELLS, check_size

_BLOCK = 1 << 20
_SHEET_MEMBER = re.compile(r"content\.xml|xl/worksheets/[^/]+\.xml")
_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')


def check_extents(path: Path) -> None:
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
