"""Reading a column of measurements."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.messages import Message
from bayeside.core.questions import BLANK, Choice
from bayeside.reading.cells import Cells, Field
from bayeside.reading.conversions import as_declared, in_one_unit
from bayeside.reading.words import DECIMAL_COMMA, Quantity, as_text, quantity

_MAYBE_THOUSANDS = re.compile(r"\s*[-+]?[1-9][0-9]{0,2}\.[0-9]{3}\s*")
# With more distinct values than this, a column of numbers and words is no list of grades.
_MOST_GRADES = 20


def read_numbers(
    field: Field, file_has_commas: Callable[[], bool], *, may_be_grades: bool = False
) -> Floats:
    """Each distinct value as a number in the column's unit, or NaN where it cannot be read.

    `file_has_commas` says whether other columns have decimal commas. Only text needs to ask.
    Categories are offered for unreadable cells only if the column `may_be_grades`.
    """
    cells = field.cells
    numbers = cells.plain.copy()
    typed = {i: quantity(text) for i, text in cells.words.items()}
    found = {i: read for i, read in typed.items() if read}
    # A mark out of ten is a number, but "12/8" among numbers is not.
    if len({read.unit for read in found.values() if _is_over(read)}) > 1:
        found = {i: read for i, read in found.items() if not _is_over(read)}
    if unreadable := [i for i in typed if i not in found]:
        rows = field.holding(unreadable)
        named = field.choice(Message("reading.choice.categories"), type="category")
        others = [named] if may_be_grades and len(cells.values) <= _MOST_GRADES else []
        if len(unreadable) == 1:
            cell = as_text(cells.values[unreadable[0]])
            label = Message("reading.choice.a_number", cell=cell)
            others.append(field.choice(label, read_as={cell: BLANK}))
        field.unreadable("unreadable", rows, field.quote(rows, "reading.not_a_number"), others)
    # Only a point can be misread in what is already a number.
    if cells.values.dtype == object and (found or any("." in str(v) for v in cells.values)):
        commas = file_has_commas()
        if found or commas or field.study.file.decimal == "," or _decimals_are_outliers(numbers):
            _resolve_separators(field, found, numbers, commas)
    if limits := [i for i, read in found.items() if read.at_limit]:
        count = cells.counts[limits].sum()
        field.note("reading.detection_limits", count=count, cell=as_text(cells.values[limits[0]]))
    _mend_percentages(field, found, numbers)
    with_unit = {i: read for i, read in found.items() if read.unit not in ("", "%")}
    return as_declared(field, in_one_unit(field, numbers, with_unit))


def _is_over(read: Quantity) -> bool:
    return read.unit.startswith("/") and read.unit[1:].isdigit()


def has_decimal_commas(columns: Iterable[Cells]) -> bool:
    """Whether some column is plainly numbers such as 12,5. Its first values are enough."""
    for cells in columns:
        texts = [value.strip() for value in cells.values[:50].tolist() if isinstance(value, str)]
        if sum(bool(DECIMAL_COMMA.fullmatch(text)) for text in texts) > len(texts) / 4:
            return True
    return False


def _decimals_are_outliers(numbers: Floats) -> bool:
    """Whether the decimals are far below the whole numbers, as 1.204 (for 1204) beside 950."""
    fractions, whole = numbers[numbers > np.floor(numbers)], numbers[numbers == np.floor(numbers)]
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
        numbers[ambiguous], rows = np.nan, field.holding(ambiguous)
        message = field.quote(rows, "reading.ambiguous_number", point=point, comma=comma)
        choices = [
            Choice(Message("reading.choice.decimal_point"), {"file": {"decimal": "."}}),
            Choice(Message("reading.choice.decimal_comma"), {"file": {"decimal": ","}}),
        ]
        field.fault("unreadable", rows, message, choices)


def _mend_percentages(field: Field, found: dict[int, Quantity], numbers: Floats) -> None:
    """A spreadsheet stores 88% as 0.88, which must not sit beside the text "90%"."""
    percent = np.zeros(len(numbers), dtype=bool)
    percent[[i for i, read in found.items() if read.unit == "%"]] = True
    settled = field.declared.convert or field.declared.one_unit
    if not settled and percent.any() and numbers[percent].min() > 5:
        fractions = np.flatnonzero(~percent & (numbers > 0) & (numbers <= 1))
        if fractions.size:
            rows = field.holding(fractions)
            rule = {"below": 1.001, "divide_by": 0.01}
            convert = field.choice(Message("reading.choice.fractions"), convert=rule)
            right = field.choice(Message("reading.choice.real"), one_unit=True)
            message = field.quote(rows, "reading.fraction_among_percentages")
            field.fault("unit", rows, message, (convert, right), convert)
            numbers[fractions] = np.nan
