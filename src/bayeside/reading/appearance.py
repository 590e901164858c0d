"""What a sheet shows that its values do not tell: percentages, hidden rows and merged cells."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.etree.ElementTree import XMLParser, fromstring
from zipfile import ZipFile

from bayeside.reading.headers import Merge

_BLOCK = 1 << 20
# Excel's built-in formats "0%" and "0.00%".
_PERCENT_FORMATS = {"9", "10"}
# A quoted or escaped % is only a sign after the number, which it does not multiply.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
_HIDDEN = re.compile(rb""" hidden=["'][1t]""")
_ROW = re.compile(rb"""<(?:\w+:)?row\b[^>]* r=["'](\d+)""")
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\b(?![^>]*/>)[^>]* r=["']([A-Z]+)(\d+)""")
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+)(\d+):([A-Z]+)(\d+)""")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass(frozen=True)
class Appearance:
    """Rows and columns are counted from 0."""

    percents: list[tuple[int, int]] = field(default_factory=list)
    hidden: list[int] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)


def column_number(letters: bytes) -> int:
    """A spreadsheet's column, counted from 1."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def xlsx_appearance(archive: ZipFile, sheet: str) -> Appearance:
    """The library that reads the values can give merged cells, but takes twice as long then."""
    shown, styles = Appearance(), _percent_styles(archive)
    styled = re.compile(rb""" s=["'](?:%b)["']""" % "|".join(styles).encode())
    with archive.open(_sheet_member(archive, sheet)) as stream:
        for block in _whole_tags(stream):
            shown.hidden.extend(int(tag[1]) - 1 for tag in _tags(block, _ROW, _HIDDEN))
            for tag in _tags(block, _FILLED_CELL, styled) if styles else ():
                shown.percents.append((int(tag[2]) - 1, column_number(tag[1]) - 1))
            for left, top, right, bottom in _MERGED.findall(block):
                columns = range(column_number(left) - 1, column_number(right))
                shown.merges.append(Merge(range(int(top) - 1, int(bottom)), columns))
    return shown


def _tags(
    block: bytes, tag: re.Pattern[bytes], having: re.Pattern[bytes]
) -> Iterator[re.Match[bytes]]:
    """Seeking the rare attribute first is several times quicker than reading every tag."""
    starts = (block.rfind(b"<", 0, found.start()) for found in having.finditer(block))
    return filter(None, (tag.match(block, start) for start in starts))


def _whole_tags(stream: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while block := stream.read(_BLOCK):
        whole, end, tail = block.rpartition(b">")
        yield rest + whole + end
        rest = tail


def _sheet_member(archive: ZipFile, sheet: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    chosen = next(each for each in sheets if each.get("name") == sheet)
    key = next(value for name, value in chosen.items() if name.endswith("}id"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def _percent_styles(archive: ZipFile) -> list[str]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = fromstring(archive.read("xl/styles.xml"))
    formats = _PERCENT_FORMATS | {
        each.get("numFmtId", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERAL.sub("", each.get("formatCode", ""))
    }
    used = styles.iterfind("{*}cellXfs/{*}xf")
    return [str(number) for number, style in enumerate(used) if style.get("numFmtId") in formats]


def ods_appearance(archive: ZipFile, sheet: str, height: int) -> Appearance:
    cursor = OdsCursor(sheet, height)
    with archive.open("content.xml") as stream:
        cursor.read(stream)
    return cursor.shown


class OdsCursor:
    """Its cells have no address: they are counted, and each may stand for many alike."""

    def __init__(self, sheet: str | None = None, height: int = 0) -> None:
        self.sheet, self.height, self.inside = sheet, height, False
        self.rows = self.columns = range(0)
        self.width = 0
        # The last row and column that hold a value, in the largest sheet.
        self.largest = (0, 0)
        # Of the first `height` rows of `sheet`.
        self.shown = Appearance()

    def read(self, stream: IO[bytes]) -> None:
        parser = XMLParser(target=self)
        while block := stream.read(_BLOCK):
            parser.feed(block)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag.endswith("table-cell"):
            self.columns = _span(self.columns.stop, attributes, "columns-repeated")
            if _VALUE_TYPE in attributes:
                self._filled(attributes)
        elif tag.endswith("}table-row"):
            self.rows, self.columns = _span(self.rows.stop, attributes, "rows-repeated"), range(0)
            if self.inside and attributes.get(f"{_TABLE}visibility", "visible") != "visible":
                self.shown.hidden.extend(range(self.rows.start, min(self.rows.stop, self.height)))
        elif tag.endswith("}table"):
            self.rows, self.width = range(0), 0
            self.inside = attributes.get(f"{_TABLE}name", "") == self.sheet

    def _filled(self, attributes: dict[str, str]) -> None:
        self.width = max(self.width, self.columns.stop)
        if self.rows.stop * self.width > self.largest[0] * self.largest[1]:
            self.largest = (self.rows.stop, self.width)
        if not self.inside:
            return
        if attributes[_VALUE_TYPE] == "percentage":
            self.shown.percents.extend((row, at) for row in self.rows for at in self.columns)
        rows = _span(self.rows.start, attributes, "rows-spanned")
        columns = _span(self.columns.start, attributes, "columns-spanned")
        if len(rows) * len(columns) > 1:
            self.shown.merges.append(Merge(rows, columns))


def _span(start: int, attributes: dict[str, str], count: str) -> range:
    return range(start, start + int(attributes.get(f"{_TABLE}number-{count}", 1)))
