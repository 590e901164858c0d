"""The largest inputs that are read."""

from bayeside.core.errors import LimitError

MOST_ROWS = 3_000_000
MOST_COLUMNS = 5_000
MOST_CELLS = 100_000_000
MOST_WORKBOOK_CELLS = 20_000_000
MOST_BYTES = 1_000_000_000
MOST_LEVELS = 200


def check_shape(name: str, rows: int, columns: int, cells: int = MOST_CELLS) -> None:
    for count, limit, what in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, cells, "cells"),
    ):
        if count > limit:
            raise LimitError(
                f"{name} has more than {limit:,} {what}, which is the limit. "
                "Keep only the rows and columns that you need."
            )


def check_size(name: str, unpacked: int) -> None:
    if unpacked > MOST_BYTES:
        raise LimitError(
            f"{name} holds more than {MOST_BYTES // 10**6:,} MB once unpacked, which is the limit. "
            "Keep only the rows and columns that you need."
        )
