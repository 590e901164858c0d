"""Cutting many lines of delimited text into columns, without making a string of every cell."""

import csv
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeside.core.arrays import Floats, Integers
from bayeside.reading.words import plain_numbers

# In bytes. Every cell of a column is handled as if it were as long as the longest.
LONGEST_CELL = 120
_WORD = 8
# By how many of a word's bytes belong to the cell.
_MASKS = np.array([256**kept - 1 for kept in range(_WORD + 1)], "<u8")
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_EXACT_DIGITS = 15
_POWERS = np.array([10**power for power in range(_EXACT_DIGITS + 1)], float)
_NEWLINE, _QUOTE = b'\n"'


class Written(NamedTuple):
    """A column whose row `i` holds `values[codes[i]]`. Text may still be bytes of UTF-8."""

    values: NDArray[Any]
    codes: Integers

    def decoded(self, which: Integers | slice = slice(None)) -> NDArray[np.object_]:
        values = self.values[which]
        if values.dtype.kind != "S":
            return values
        return np.array(b"\n".join(values.tolist()).decode().split("\n"), object)

    def numbers(self) -> Floats | None:
        """Of each value, with NaN for the empty one, if all others are ordinary numbers."""
        if self.values.dtype.kind == "S" and (numbers := _short_decimals(self.values)) is not None:
            return numbers
        values = self.decoded()
        numbers, filled = np.full(len(values), np.nan), values != ""
        numbers[filled] = plain_numbers(values[filled].tolist())
        return None if np.isnan(numbers[filled]).any() else numbers


def records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def split_columns(lines: list[str], separator: str, width: int) -> list[Written] | None:
    """The cells that `records` would give, if each line is plainly a record of this width."""
    data = "".join(lines).encode()
    if not lines or width < 2 or b"\0" in data:
        return None
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data += b"\n" * (data[-1] != _NEWLINE) + bytes(LONGEST_CELL + _WORD)
    octets = np.frombuffer(data, np.uint8)
    marks = (octets == ord(separator)) | (octets == _NEWLINE)
    if _QUOTE in data:
        marks &= ~np.logical_xor.accumulate(octets == _QUOTE)
    ends = np.flatnonzero(marks)
    if len(ends) != len(lines) * width or (octets[ends[width - 1 :: width]] != _NEWLINE).any():
        return None
    # The eight bytes from each position, as one number.
    windows = np.ndarray(len(data) - _WORD, "<u8", data, strides=(1,))
    by_column = ends.astype(np.int32).reshape(-1, width).T.copy()
    columns, before = [], np.append(-1, by_column[-1, :-1])
    for after in by_column:
        if (column := _column(windows, before + 1, after - before - 1, separator)) is None:
            return None
        columns.append(column)
        before = after
    return columns


def _column(
    windows: NDArray[np.uint64], starts: Integers, lengths: Integers, separator: str
) -> Written | None:
    if (longest := lengths.max()) > LONGEST_CELL:
        return None
    words = [
        windows[starts + done] & _MASKS.take(lengths - done, mode="clip")
        for done in range(0, max(longest, 1), _WORD)
    ]
    keys = words[0]
    for word in words[1:]:
        keys = _mixed(keys) + word
    # Mixed, since pandas hashes a number by few of its bits.
    codes, distinct = pd.factorize(_mixed(keys))
    examples = np.empty(len(distinct), np.intp)
    examples[codes] = np.arange(len(codes))
    kept = [word[examples] for word in words]
    # Given the later words, the key settles the first. So equal keys hide no other difference.
    if any((few[codes] != every).any() for few, every in zip(kept[1:], words[1:], strict=True)):
        return None
    packed = np.column_stack(kept).view(f"S{_WORD * len(kept)}")[:, 0]
    column, octets = Written(packed, codes), packed.tobytes()
    if b'"' not in octets and b" " not in octets:
        return column
    try:
        rows = list(records(column.decoded().tolist(), separator))
    except csv.Error:
        return None
    texts = [row[0] if row else "" for row in rows if len(row) < 2]
    return Written(np.array(texts, object), codes) if len(texts) == len(distinct) else None


def _mixed(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One to one."""
    return (keys ^ keys >> 29) * _MIXER


def _short_decimals(values: NDArray[np.bytes_]) -> Floats | None:
    """Cells such as -12.345, as `float` reads them: one division of two exact numbers."""
    places = values.view(np.uint8).reshape(len(values), -1).T.copy()
    negative, points, digits = places[0] == ord("-"), places == ord("."), places - ord("0") < 10
    counts, marks, lengths = (
        np.add.reduce(f, dtype=np.uint8) for f in (digits, points, places > 0)
    )
    plain = (counts + marks + negative == lengths) & (marks < 2) & ((counts > 0) | (lengths == 0))
    if not plain.all() or counts.max() > _EXACT_DIGITS:
        return None
    whole, decimals, pointed = np.zeros(len(values)), np.zeros_like(counts), points[0] & False
    for place in range(lengths.max()):
        is_digit = digits[place].view(np.uint8)
        whole *= 1 + 9 * is_digit
        whole += (places[place] - ord("0")) * is_digit
        pointed |= points[place]
        decimals += is_digit & pointed
    return np.where(lengths, np.where(negative, -whole, whole) / _POWERS[decimals], np.nan)
