"""CSV and TSV files, plain, gzipped or in a zip file."""

import csv
import gzip
import io
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place, listing
from bayeside.core.user_files import encoding_of
from bayeside.reading.grid import TOP_ROWS, Grid, grids, which_sheet
from bayeside.reading.headers import Row, find_header
from bayeside.reading.limits import check_shape, check_size
from bayeside.reading.splitting import Written, records, split_columns
from bayeside.reading.words import is_figure
from bayeside.study.layout import Layout

_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_BLOCK = 1 << 18
_LONGEST_LINE = 1 << 22


def read_delimited(path: Path, layout: Layout) -> Iterator[Grid]:
    return _read(path.name, partial(_open, path), layout)


def read_zipped(path: Path, layout: Layout) -> Iterator[Grid]:
    """The table of a zip file. ODK Central packs the submissions with their repeats and media."""
    place = Place(path.name)
    try:
        with zipfile.ZipFile(path) as archive:
            tables = [name for name in archive.namelist() if _is_table(name)]
            if not tables:
                raise DataError(Message("reading.zip_without_table", place))
            roots = [name for name in tables if _holds_submissions(archive, name)] or tables
            if layout.sheet and layout.sheet not in tables:
                sheets = listing(tables)
                raise DataError(
                    Message("reading.no_sheet", place, sheet=layout.sheet, sheets=sheets)
                )
            chosen = layout.sheet or which_sheet(place, roots, layout)
            for number, grid in enumerate(_read(chosen, partial(archive.open, chosen), layout)):
                if number == 0 and (others := [name for name in tables if name != chosen]):
                    grid = grid.noting(
                        Message("reading.zip_others", place, table=chosen, others=listing(others))
                    )
                yield grid
    # A password raises RuntimeError, and so does an unknown way of packing.
    except (zipfile.BadZipFile, RuntimeError) as error:
        raise DataError(Message("reading.unreadable_zip", place, cause=str(error))) from None


def _is_table(member: str) -> bool:
    return member.lower().endswith((".csv", ".tsv")) and not member.startswith("__MACOSX/")


def _holds_submissions(archive: zipfile.ZipFile, member: str) -> bool:
    with archive.open(member) as stream:
        return b"SubmissionDate" in stream.read(20)


def _read(name: str, opened: Callable[[], IO[bytes]], layout: Layout) -> Iterator[Grid]:
    sample, lines = _scan(name, opened)
    encoding = encoding_of(sample, name)
    with io.TextIOWrapper(opened(), encoding, newline="") as text:
        try:
            every = chain.from_iterable(_blocks_of_lines(text))
            top = list(islice(every, TOP_ROWS + (layout.header_row or 0)))
            if top and top[0].count("\0") > 1:
                raise DataError(Message("reading.binary_file", Place(name)))
            source = _Lines(name, chain(top, every), _separator(top, layout.header_row))
            for grid in grids(name, source.rows(), layout, in_bulk=source.columns):
                check_shape(name, lines - TOP_ROWS, len(grid.header))
                yield grid
        except UnicodeError:
            raise DataError(Message("reading.mixed_encodings", Place(name))) from None


def _blocks_of_lines(text: IO[str]) -> Iterator[Iterator[str]]:
    """Taking lines one by one from a packed file costs a call of Python for each."""
    while block := text.read(_BLOCK):
        yield io.StringIO(block + text.readline(), newline="")


def _open(path: Path) -> IO[bytes]:
    packed = path.suffix.lower() == ".gz"
    return cast(IO[bytes], gzip.open(path)) if packed else path.open("rb")


def _scan(name: str, opened: Callable[[], IO[bytes]]) -> tuple[bytes, int]:
    """Check the limits before parsing. Gives bytes that show the encoding, and the line count."""
    sample, size, lines, unbroken = b"", 0, 0, 0
    with opened() as stream:
        while block := stream.read(_BLOCK):
            if not sample and not block.isascii():
                # A sample must end on a whole character, as a block of UTF-16 already does.
                block += b"" if b"\0" in block else stream.readline(_BLOCK)
                sample = block
            ends = block.count(b"\n") or block.count(b"\r")
            size += len(block)
            lines += ends
            unbroken = 0 if ends else unbroken + len(block)
            check_size(name, size)
            check_shape(name, lines - TOP_ROWS, 0)
            if unbroken > _LONGEST_LINE:
                raise DataError(Message("reading.line_too_long", Place(name)))
    return sample, lines


def _separator(lines: list[str], header_row: int | None) -> str:
    """The separator under which most rows are as long as a header. A comma wins no tie.

    Dialect sniffers do not know about headers, and take decimal commas for separators.
    """
    scores = {_NO_SEPARATOR: 0.0}
    for separator in _SEPARATORS:
        with suppress(csv.Error):
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
            header = header_row - 1 if header_row else find_header(rows) or 0
            if header < len(rows) and len(rows[header]) > 1:
                lengths = Counter(len(row) for row in rows[header:] if len(row) > 1)
                scores[separator] = lengths.total() + lengths[len(rows[header])]
                if header and any(map(is_figure, rows[header])):
                    # Likelier a record split at its decimal commas, under the true header.
                    scores[separator] /= 3
    return max(scores, key=lambda separator: scores[separator])


class _Lines:
    """A file's lines, to be taken in turn as rows or as blocks of columns."""

    def __init__(self, name: str, lines: Iterator[str], separator: str) -> None:
        self.name, self.lines, self.separator = name, lines, separator
        self.put_back: list[str] = []
        self.taken = 0

    def rows(self) -> Iterator[Row]:
        try:
            for row in records(self._remaining(), self.separator):
                self.taken += 1
                yield row
        except csv.Error:
            place = Place(self.name, rows=(self.taken + 1,))
            raise DataError(Message("reading.open_quote", place)) from None

    def columns(self, count: int, width: int) -> list[Written] | None:
        """The next `count` rows. After None, at least as many must be taken from `rows`."""
        lines = list(islice(self.lines, count))
        if columns := split_columns(lines, self.separator, width):
            self.taken += len(lines)
        else:
            self.put_back = lines[::-1]
        return columns

    def _remaining(self) -> Iterator[str]:
        while line := self.put_back.pop() if self.put_back else next(self.lines, ""):
            yield line
