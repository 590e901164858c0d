"""A table as CSV that is safe to open in a spreadsheet."""

import re

import numpy as np
import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NEEDS_QUOTES = re.compile('[",\r\n]')
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?( \(-?[\d.]+ to -?[\d.]+\))?")


def to_csv(table: pd.DataFrame, *, header: bool = True) -> str:
    """The table without its index, with text escaped that a spreadsheet would run as a formula."""
    columns = [[*[_as_text(name)] * header, *_as_texts(column)] for name, column in table.items()]
    # A line with nothing on it would be no row.
    return "".join([(line or '""') + "\n" for line in map(",".join, zip(*columns, strict=True))])


def _as_texts(column: pd.Series) -> list[str]:
    """A column at a time, which is several times quicker than `DataFrame.to_csv`."""
    if (column := column.infer_objects()).dtype.kind == "f":
        text = "%.10g " * len(column) % tuple(column.to_numpy(float).tolist())
        return text.replace("nan", "").split(" ")[:-1]
    codes, texts = pd.factorize(column.astype(str))
    return list(np.array([*map(_as_text, texts.tolist()), ""], object)[codes].tolist())


def _as_text(cell: object) -> str:
    text = str(cell)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
