"""Numbers such as 999 or -1 that stand for "not measured"."""

from typing import NoReturn

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.core.messages import counted
from bayeside.reading.field import Field
from bayeside.study.syntax import declaring

NINES = (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 99999, 999999, 9999999, 99999999)
NEGATIVES = (-1, -7, -8, -9, -77, -88, -98, -888, *(-code for code in NINES))
_RARER = (77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998)
# Codes that real values, of an enzyme say, may exceed.
_PILED = (999, 9999)
_HIGH = frozenset((9, *NINES, *_RARER))


def check_sentinels(field: Field, numbers: Floats) -> None:
    """Refuse a usual code that lies apart from the other values, unless a range allows it."""
    if field.declared.range or len(numbers) < 3:
        return
    _note_zeros(field, numbers)
    if not (numbers.max() in _HIGH or numbers.min() in NEGATIVES or np.isin(_PILED, numbers).any()):
        return
    values, positions = np.unique(numbers, return_inverse=True)
    counts = np.bincount(positions, field.cells.counts).astype(np.int64)
    if counts.sum() >= 10 and (codes := suspects(values, counts)):
        reject_sentinels(field, numbers, codes, "lies apart from the other values")
    for i in np.flatnonzero(np.isin(values, _PILED)).tolist() if len(values) >= 10 else ():
        nearby = np.delete(counts, i)[max(i - 5, 0) : i + 5]
        if counts[i] >= 5 + 2 * nearby.max():
            reject_sentinels(field, numbers, [values[i]], "is far commoner than values near it")


def _note_zeros(field: Field, numbers: Floats) -> None:
    """A pressure of 0 is a gap in one register and a cardiac arrest in another, so it is kept."""
    if numbers.min() != 0 or len(others := numbers[numbers > 0]) < 20:
        return
    if others.min() > np.median(others) / 5:
        count = counted(int(field.cells.counts[numbers == 0].sum()), "cell")
        field.note(
            f"0 ({count}) lies far below the other values, and was kept as a true value. If it "
            f'means "not measured", {declaring(field.name, "missing = [0]")}.'
        )


def reject_sentinels(field: Field, numbers: Floats, codes: list[float], why: str) -> NoReturn:
    listed = ", ".join(f"{code:.10g}" for code in codes)
    field.reject(
        np.flatnonzero(np.isin(numbers, codes)),
        f'{why}, like a code for "not measured"',
        f"If it is one, empty those cells or {declaring(field.name, f'missing = [{listed}]')}. "
        "If it is real, write a range = [lowest, highest] there that includes it.",
    )


def suspects(values: Floats, counts: Integers) -> list[float]:
    """The likely codes among sorted distinct values."""
    start, stop = 0, len(values)
    while stop - start > 2 and values[start] in NEGATIVES:
        start += 1
    while stop - start > 2 and values[stop - 1] in _HIGH:
        stop -= 1
    # Real values may happen to be codes too, so try each place where the codes could begin.
    high = next(
        (
            i
            for i in range(stop, len(values))
            if _apart_above(values[i:], int(counts[i:].sum()), values[start:i])
        ),
        len(values),
    )
    low = next(
        (
            i
            for i in range(start, 0, -1)
            if _apart_below(values[i - 1], int(counts[:i].sum()), values[i:high])
        ),
        0,
    )
    return [*values[:low].tolist(), *values[high:].tolist()]


def _apart_above(codes: Floats, count: int, rest: Floats) -> bool:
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


def _apart_below(code: float, count: int, rest: Floats) -> bool:
    gap = rest[0] - code
    if rest[0] < 0:
        return bool(code <= -77 and gap > rest[-1] - rest[0])
    if code < -1:
        return bool(count >= 2 or gap > 3 * np.median(np.diff(rest[:10])))
    # On a scale that runs through zero, -1 is one more step.
    return bool(gap > (1.5 if count >= 3 else 5) * np.median(np.diff(rest[:10])))
