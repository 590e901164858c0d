"""CSV and TSV files, plain or gzipped."""

import csv
import gzip
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

from bayeside.core.errors import DataError
from bayeside.core.files import encoding_of
from bayeside.core.messages import Message, Place
from bayeside.reading.grid import TOP_ROWS, Grid, Row, find_header, grids
from bayeside.reading.limits import check_shape, check_size
from bayeside.reading.words import is_figure

_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_BLOCK = 1 << 18
_LONGEST_LINE = 1 << 22


def read_delimited(path: Path, header_row: int | None) -> Iterator[Grid]:
    sample, lines = _scan(path)
    encoding = encoding_of(sample, path.name)
    with io.TextIOWrapper(_open(path), encoding, newline="") as text:
        try:
            top = list(islice(text, TOP_ROWS + (header_row or 0)))
            if top and top[0].count("\0") > 1:
                raise DataError(Message("reading.binary_file", Place(path.name)))
            rows = _rows(path.name, chain(top, text), _separator(top))
            for grid in grids(path.name, rows, header_row):
                check_shape(path.name, lines - TOP_ROWS, len(grid.header))
                yield grid
        except UnicodeError:
            raise DataError(Message("reading.mixed_encodings", Place(path.name))) from None


def _open(path: Path) -> IO[bytes]:
    packed = path.suffix.lower() == ".gz"
    return cast(IO[bytes], gzip.open(path)) if packed else path.open("rb")


def _scan(path: Path) -> tuple[bytes, int]:
    """Check the limits before parsing. Gives bytes that show the encoding, and the line count."""
    sample, size, lines, unbroken = b"", 0, 0, 0
    with _open(path) as stream:
        while block := stream.read(_BLOCK):
            if not sample and not block.isascii():
                # A sample must end on a whole character, as a block of UTF-16 already does.
                block += b"" if b"\0" in block else stream.readline(_BLOCK)
                sample = block
            ends = block.count(b"\n") or block.count(b"\r")
            size += len(block)
            lines += ends
            unbroken = 0 if ends else unbroken + len(block)
            check_size(path.name, size)
            check_shape(path.name, lines - TOP_ROWS, 0)
            if unbroken > _LONGEST_LINE:
                raise DataError(Message("reading.line_too_long", Place(path.name)))
    return sample, lines


def _separator(lines: list[str]) -> str:
    """The separator under which most rows are as long as a header. A comma wins no tie.

    Dialect sniffers do not know about headers, and take decimal commas for separators.
    """
    scores = {_NO_SEPARATOR: 0.0}
    for separator in _SEPARATORS:
        with suppress(csv.Error):
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
            header = find_header(rows)
            if header is not None and len(rows[header]) > 1:
                lengths = Counter(len(row) for row in rows[header:] if len(row) > 1)
                scores[separator] = lengths.total() + lengths[len(rows[header])]
                if header and any(map(is_figure, rows[header])):
                    # Likelier a record split at its decimal commas, under the true header.
                    scores[separator] /= 3
    return max(scores, key=lambda separator: scores[separator])


def _rows(name: str, text: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, row in enumerate(reader, 1):  # noqa: B007
            yield row
    except csv.Error:
        raise DataError(Message("reading.open_quote", Place(name, rows=(number + 1,)))) from None
