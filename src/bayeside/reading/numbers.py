"""Reading a column of measurements, and noticing codes such as 999 among them."""

import re
from collections.abc import Callable, Iterable
from typing import NoReturn

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.core.messages import Message
from bayeside.reading.cells import Cells, Field
from bayeside.reading.words import Quantity, as_text, quantity, word
from bayeside.study.syntax import toml_text

_MAYBE_THOUSANDS = re.compile(r"\s*[-+]?[1-9][0-9]{0,2}\.[0-9]{3}\s*")
_DECIMAL_COMMA = re.compile(r"[<>-]?(?:[0-9]+,(?:[0-9]{1,2}|[0-9]{4,})|0,[0-9]+)")
# Sentinels: numbers that registers use for "not measured".
NINES = (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 99999, 999999, 9999999, 99999999)
NEGATIVES = (-1, -7, -8, -9, -77, -88, -98, -888, *(-code for code in NINES))
_RARER = (77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998)
# Codes that real values, of an enzyme say, may exceed.
_HEAPED = (999, 9999)
_HIGH = frozenset((9, *NINES, *_RARER))


def read_numbers(field: Field, file_has_commas: Callable[[], bool]) -> Floats:
    """Each distinct value as a number, within the declared range.

    `file_has_commas` says whether other columns have decimal commas. Only text needs to ask.
    """
    cells = field.cells
    numbers = cells.plain.copy()
    typed = {i: quantity(text) for i, text in cells.words.items()}
    found = {i: read for i, read in typed.items() if read}
    unreadable = [i for i in typed if i not in found] + _other_units(field, found)
    if unreadable:
        text = toml_text(as_text(cells.values[unreadable[0]])[:30])
        field.reject(unreadable, "reading.not_a_number", text=text)
    if cells.values.dtype == object:
        commas = file_has_commas()
        if found or commas or field.study.file.decimal == "," or _decimals_are_outliers(numbers):
            _resolve_separators(field, found, numbers, commas)
    if limits := [i for i, read in found.items() if read.at_limit]:
        count = cells.counts[limits].sum()
        field.note("reading.detection_limits", count=count, cell=as_text(cells.values[limits[0]]))
    _check_percentages(field, found, numbers)
    if bounds := field.declared.range:
        outside = np.flatnonzero((numbers < bounds[0]) | (numbers > bounds[1]))
        if outside.size:
            field.reject(outside, "reading.out_of_range", low=bounds[0], high=bounds[1])
    return numbers


def has_decimal_commas(columns: Iterable[Cells]) -> bool:
    """Whether some column is plainly numbers such as 12,5. Its first values are enough."""
    for cells in columns:
        texts = [value.strip() for value in cells.values[:50].tolist() if isinstance(value, str)]
        if sum(bool(_DECIMAL_COMMA.fullmatch(text)) for text in texts) > len(texts) / 4:
            return True
    return False


def _other_units(field: Field, found: dict[int, Quantity]) -> list[int]:
    """Cells with a unit that the rest may not share, such as "8 months" among ages."""
    units = {read.unit for read in found.values()}
    declared = word(field.declared.unit)
    if not declared and len(units) == 1 and len(found) == len(field.cells.values):
        if (unit := units.pop()) not in ("", "%"):
            field.note("reading.unit_dropped", unit=unit)
        return []
    return [i for i, read in found.items() if read.unit not in ("", "%", declared)]


def _decimals_are_outliers(numbers: Floats) -> bool:
    """Whether the decimals are far below the whole numbers, as 1.204 (for 1204) beside 950."""
    fractions, whole = numbers[numbers % 1 > 0], numbers[numbers % 1 == 0]
    if not len(fractions) or not len(whole):
        return False
    return bool(fractions.min() > 1 and np.median(whole) > 10 * np.median(fractions))


def _resolve_separators(
    field: Field, found: dict[int, Quantity], numbers: Floats, file_has_commas: bool
) -> None:
    """Fill in `numbers`, telling decimal marks from thousands separators by the other cells."""
    values = field.cells.values.tolist()
    reads = dict(found)
    points = False
    for i, value in enumerate(values):
        if isinstance(value, str) and "." in value and i not in found:
            if _MAYBE_THOUSANDS.fullmatch(value) and (read := quantity(value.strip())):
                reads[i] = read
            else:
                points = True
    by_point = [read.digits for read in reads.values() if read.with_comma is None]
    by_comma = [read.digits for read in reads.values() if read.with_point is None]
    points = points or bool(by_point)
    mark = field.study.file.decimal
    if mark is None and any("," in digits for digits in by_point) and not by_comma:
        mark = "."
    if mark is None and any("." in digits for digits in by_comma) and not points:
        mark = ","
    commas = bool(by_comma) or (not points and file_has_commas)
    ambiguous = []
    outlying = not points and _decimals_are_outliers(numbers)
    for i, read in reads.items():
        value = read.with_comma if read.with_point is None else read.with_point
        if read.with_comma is not None and read.with_comma != value:
            # A mark is read as a thousands separator only on proof: a mistake is a thousandfold.
            if mark == "," or (mark is None and "," in read.digits and commas and not points):
                value = read.with_comma
            elif mark is None and ("," in read.digits or commas or outlying):
                ambiguous.append(i)
        numbers[i] = value
    if ambiguous:
        point, comma, *_ = reads[ambiguous[0]]
        field.reject(ambiguous, "reading.ambiguous_number", point=point, comma=comma)


def _check_percentages(field: Field, found: dict[int, Quantity], numbers: Floats) -> None:
    """A spreadsheet stores 88% as 0.88, which must not sit beside the text "90%"."""
    percent = np.zeros(len(numbers), dtype=bool)
    percent[[i for i, read in found.items() if read.unit == "%"]] = True
    if percent.any() and numbers[percent].min() > 5:
        fractions = np.flatnonzero(~percent & (numbers > 0) & (numbers <= 1))
        if fractions.size:
            field.reject(fractions, "reading.fraction_among_percentages")


def check_sentinels(field: Field, numbers: Floats) -> None:
    """Refuse a usual code that lies apart from the other values, unless a range allows it."""
    if field.declared.range or len(numbers) < 3:
        return
    _note_zeros(field, numbers)
    at_an_end = numbers.max() in _HIGH or numbers.min() in NEGATIVES
    if not at_an_end and not np.isin(_HEAPED, numbers).any():
        return
    values, positions = np.unique(numbers, return_inverse=True)
    counts = np.bincount(positions, field.cells.counts).astype(np.int64)
    if counts.sum() >= 10 and (codes := _outlying_codes(values, counts)):
        reject_sentinels(field, numbers, codes, Message("reading.sentinel.outlying"))
    for i in np.flatnonzero(np.isin(values, _HEAPED)).tolist() if len(values) >= 10 else ():
        nearby = np.delete(counts, i)[max(i - 5, 0) : i + 5]
        if counts[i] >= 5 + 2 * nearby.max():
            reject_sentinels(field, numbers, [values[i]], Message("reading.sentinel.heaped"))


def _note_zeros(field: Field, numbers: Floats) -> None:
    """A pressure of 0 is missing in one register and a cardiac arrest in another, so it is kept."""
    if numbers.min() != 0 or len(others := numbers[numbers > 0]) < 20:
        return
    if others.min() > np.median(others) / 5:
        field.note("reading.outlying_zeros", count=field.cells.counts[numbers == 0].sum())


def reject_sentinels(field: Field, numbers: Floats, codes: list[float], why: Message) -> NoReturn:
    holding = np.flatnonzero(np.isin(numbers, codes))
    field.reject(holding, "reading.sentinel", why=why, codes=[f"{code:.10g}" for code in codes])


def _outlying_codes(values: Floats, counts: Integers) -> list[float]:
    """The likely codes among sorted distinct values."""
    start, stop = 0, len(values)
    while stop - start > 2 and values[start] in NEGATIVES:
        start += 1
    while stop - start > 2 and values[stop - 1] in _HIGH:
        stop -= 1
    # Real values may happen to be codes too, so try each place where the codes could begin.
    low, high = start, stop
    while high < len(values):
        if _is_high_outlier(values[high:], counts[high:].sum(), values[start:high]):
            break
        high += 1
    while low and not _is_low_outlier(values[low - 1], counts[:low].sum(), values[low:high]):
        low -= 1
    return [*values[:low].tolist(), *values[high:].tolist()]


def _is_high_outlier(codes: Floats, count: int, rest: Floats) -> bool:
    gap = (codes[0] - rest[-1]) / (rest[-1] - rest[0])
    if codes[0] == 9:
        # A count may reach 9 once; a short list of codes from 0 or 1 does not jump there.
        listed = rest[0] <= 1 and (rest % 1 == 0).all()
        return bool(gap >= 1 and listed and (count >= 3 or len(rest) == 2))
    if not np.isin(codes, NINES).any():
        return bool(gap > 3 and (count >= 3 or len(rest) == 2))
    if codes[0] < 100:
        return bool(gap > (0.5 if count >= 5 else 1) and rest[-1] < 90)
    return bool(gap > (0.1 if count >= 3 else 0.5))


def _is_low_outlier(code: float, count: int, rest: Floats) -> bool:
    gap = rest[0] - code
    if rest[0] < 0:
        return bool(code <= -77 and gap > rest[-1] - rest[0])
    if code < -1:
        return bool(count >= 2 or gap > 3 * np.median(np.diff(rest[:10])))
    # On a scale that runs through zero, -1 is one more step.
    return bool(gap > (1.5 if count >= 3 else 5) * np.median(np.diff(rest[:10])))
