"""An Excel file in memory, in which text never becomes a formula or a link."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from io import BytesIO

from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet


class _TextStaysText(Worksheet):
    def __init__(self) -> None:
        super().__init__()
        # XlsxWriter's own options still let "{=1+1}" through.
        self.add_write_handler(str, _write_text)


class _Book(Workbook):
    worksheet_class = _TextStaysText


def _write_text(sheet: Worksheet, row: int, column: int, text: str, style: object = None) -> int:
    write = sheet.write_string if text else sheet.write_blank
    return int(write(row, column, text, style))


@contextmanager
def new_book() -> Iterator[tuple[Workbook, BytesIO]]:
    """The book, and the file that holds it once the block ends."""
    file = BytesIO()
    with _Book(file, {"in_memory": True}) as book:
        # A fixed date, so that the same model always gives the same bytes.
        book.set_properties({"created": datetime(2000, 1, 1)})
        yield book, file
