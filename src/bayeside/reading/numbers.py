"""Reading a column of measurements."""

import re
from collections.abc import Iterable

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.messages import counted
from bayeside.reading.cells import Cells
from bayeside.reading.field import Field
from bayeside.reading.words import Quantity, as_text, quantity, word
from bayeside.study.syntax import declaring, toml_text

_MAYBE_THOUSANDS = re.compile(r"\s*[-+]?[1-9][0-9]{0,2}\.[0-9]{3}\s*")
_DECIMAL_COMMA = re.compile(r"[<>-]?(?:[0-9]+,(?:[0-9]{1,2}|[0-9]{4,})|0,[0-9]+)")


def read_numbers(field: Field) -> Floats:
    """The number that each distinct value stands for, within the declared range."""
    cells = field.cells
    numbers = cells.plain.copy()
    typed = {i: quantity(text) for i, text in cells.words.items()}
    found = {i: read for i, read in typed.items() if read}
    stray = [i for i in typed if i not in found] + _foreign_units(field, found)
    if stray:
        code = toml_text(as_text(cells.values[stray[0]])[:30])
        field.reject(
            stray,
            "is not a number",
            "Correct the cell, or delete the row if it is not a record. If it means "
            f'"not measured", {declaring(field.name, f"missing = [{code}]")}.',
        )
    if cells.values.dtype == object and (
        found
        or field.table.study.file.decimal == ","
        or field.table.shows_decimal_commas
        or _fractions_lie_apart(numbers)
    ):
        _settle_marks(field, found, numbers)
    if limits := [i for i, read in found.items() if read.at_limit]:
        count = counted(int(cells.counts[limits].sum()), "cell")
        field.note(
            f"read {count} such as {as_text(cells.values[limits[0]])!r} as the limit itself."
        )
    _check_percentages(field, found, numbers)
    if bounds := field.declared.range:
        outside = np.flatnonzero((numbers < bounds[0]) | (numbers > bounds[1]))
        if outside.size:
            field.reject(
                outside,
                f"is outside the study's range, {bounds[0]:g} to {bounds[1]:g}",
                "Correct the cell and check its unit, widen the range, or list the value under "
                "`missing` in the study file.",
            )
    return numbers


def has_decimal_commas(columns: Iterable[Cells]) -> bool:
    """Whether some column is plainly numbers such as 12,5. Its first values are enough."""
    for cells in columns:
        texts = [value.strip() for value in cells.values[:50].tolist() if isinstance(value, str)]
        if sum(bool(_DECIMAL_COMMA.fullmatch(text)) for text in texts) > len(texts) / 4:
            return True
    return False


def _foreign_units(field: Field, found: dict[int, Quantity]) -> list[int]:
    """Cells with a unit that the rest may not share, such as "8 months" among ages."""
    units = {read.unit for read in found.values()}
    declared = word(field.declared.unit)
    if not declared and len(units) == 1 and len(found) == len(field.cells.values):
        if (unit := units.pop()) not in ("", "%"):
            field.note(f"read the numbers without their unit, {unit!r}.")
        return []
    return [i for i, read in found.items() if read.unit not in ("", "%", declared)]


def _fractions_lie_apart(numbers: Floats) -> bool:
    """Whether whole numbers dwarf the others, as 420 and 950 do 1.204 when it means 1204."""
    fractions, whole = numbers[numbers % 1 > 0], numbers[numbers % 1 == 0]
    if not len(fractions) or not len(whole):
        return False
    return bool(fractions.min() > 1 and np.median(whole) > 10 * np.median(fractions))


def _settle_marks(field: Field, found: dict[int, Quantity], numbers: Floats) -> None:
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
    mark = field.table.study.file.decimal
    if mark is None and any("," in digits for digits in by_point) and not by_comma:
        mark = "."
    if mark is None and any("." in digits for digits in by_comma) and not points:
        mark = ","
    commas = bool(by_comma) or (not points and field.table.shows_decimal_commas)
    doubtful = []
    apart = not points and _fractions_lie_apart(numbers)
    for i, read in reads.items():
        value = read.with_comma if read.with_point is None else read.with_point
        if read.with_comma is not None and read.with_comma != value:
            # A mark is taken to part thousands only on proof, since that is a thousandfold.
            if mark == "," or (mark is None and "," in read.digits and commas and not points):
                value = read.with_comma
            elif mark is None and ("," in read.digits or commas or apart):
                doubtful.append(i)
        numbers[i] = value
    if doubtful:
        first = reads[doubtful[0]]
        field.reject(
            doubtful,
            f"is ambiguous: it could be {first.with_point:g} or {first.with_comma:g}",
            'Write decimal = "." or decimal = "," under [file] in the study file, or save the '
            "numbers without thousands separators.",
        )


def _check_percentages(field: Field, found: dict[int, Quantity], numbers: Floats) -> None:
    """A spreadsheet stores 88% as 0.88, which must not sit beside the text "90%"."""
    percent = np.zeros(len(numbers), dtype=bool)
    percent[[i for i, read in found.items() if read.unit == "%"]] = True
    if percent.any() and numbers[percent].min() > 5:
        fractions = np.flatnonzero(~percent & (numbers > 0) & (numbers <= 1))
        if fractions.size:
            field.reject(
                fractions,
                "looks like a fraction among percentages",
                "Write the whole column in one way.",
            )
