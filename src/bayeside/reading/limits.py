"""The largest inputs that are read."""

from bayeside.core.errors import LimitError
from bayeside.core.messages import Message, Place

MOST_ROWS = 3_000_000
MOST_COLUMNS = 5_000
MOST_CELLS = 100_000_000
MOST_WORKBOOK_CELLS = 20_000_000
MOST_BYTES = 1_000_000_000
MOST_LEVELS = 200


def check_shape(name: str | Message, rows: int, columns: int, cells: int = MOST_CELLS) -> None:
    for count, limit, code in (
        (rows, MOST_ROWS, "reading.too_many_rows"),
        (columns, MOST_COLUMNS, "reading.too_many_columns"),
        (rows * columns, cells, "reading.too_many_cells"),
    ):
        if count > limit:
            raise LimitError(Message(code, Place(name), limit=limit))


def check_size(name: str, unpacked: int) -> None:
    if unpacked > MOST_BYTES:
        raise LimitError(Message("reading.too_many_bytes", Place(name), limit=MOST_BYTES // 10**6))
