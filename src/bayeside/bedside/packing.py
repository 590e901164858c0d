"""Numbers in few characters, so that a calculator is small enough to send by message."""

import string
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from bayeside.core.arrays import Floats

# None of these needs an escape in a page. A number is any leading digits, then one last digit.
LAST_DIGITS = string.digits + string.ascii_letters + "+-"
LEADING_DIGITS = "!#$%()*,./:;=?@[]^_{|}~"
FINE_STEPS = 2**18


def rounded(values: Floats) -> list[float]:
    """Six figures, which is far finer than any risk is shown."""
    numbers = (float(f"{value:.6g}") for value in values.tolist())
    return [int(number) if number.is_integer() else number for number in numbers]


def packed(rows: Iterable[Floats], steps: int = FINE_STEPS) -> dict[str, Any]:
    """Each row in whole steps of a unit, `steps` of which make its largest entry."""
    units, texts = [], []
    for row in rows:
        units.append(unit := float(f"{np.abs(row).max(initial=0) / steps:.2g}") or 1.0)
        texts.append("".join(map(_spelt, np.rint(row / unit).astype(int).tolist())))
    return {"units": units, "rows": texts}


@cache
def _spelt(number: int) -> str:
    """0, -1, 1, -2... are counted as 0, 1, 2, 3..., so that a small number takes one digit."""
    rest, last = divmod(2 * abs(number) - (number < 0), len(LAST_DIGITS))
    text = LAST_DIGITS[last]
    while rest:
        rest, digit = divmod(rest, len(LEADING_DIGITS))
        text = LEADING_DIGITS[digit] + text
    return text
