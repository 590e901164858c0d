"""How far a workbook's sheets reach, found before they are loaded.

A sheet is loaded as a full rectangle, so one stray far cell could exhaust memory. An XLS sheet
needs no check: its format stops short of the limit.
"""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import XMLParser

from bayeside.core.errors import LimitError
from bayeside.reading.limits import MOST_WORKBOOK_CELLS, check_size

_BLOCK = 1 << 20
_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def check_extents(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_size(path.name, sum(member.file_size for member in archive.infolist()))
        for member in archive.namelist():
            if member != "content.xml" and not re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                continue
            reach = _ods_reach if member == "content.xml" else _xlsx_reach
            with archive.open(member) as stream:
                for rows, columns in reach(stream):
                    if rows * columns > MOST_WORKBOOK_CELLS:
                        raise LimitError(
                            f"{path.name} has a sheet that reaches column "
                            f"{column_letters(columns - 1)} and row {rows}: more than the limit of "
                            f"{MOST_WORKBOOK_CELLS:,} cells. Delete stray cells, or save it as CSV."
                        )


def column_letters(position: int) -> str:
    """A spreadsheet's name for a column, counted from 0."""
    before, last = divmod(position, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _xlsx_reach(stream: IO[bytes]) -> Iterator[tuple[int, int]]:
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


def _ods_reach(stream: IO[bytes]) -> Iterator[tuple[int, int]]:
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
