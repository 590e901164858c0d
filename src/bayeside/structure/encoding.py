"""From the columns of a frame to states and codes."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bayeside.core.arrays import Integers
from bayeside.core.errors import DataError, refuse
from bayeside.core.spelling import fold

if TYPE_CHECKING:
    import pandas as pd

MOST_STATES = 100
MOST_WHOLE_NUMBERS = 20
MOST_FRACTIONS = 10
# So few values say nothing about whether a column is an identifier or a measurement.
_FEW_VALUES = 5
# Not COVID or STEROID: in capitals, ID must stand alone or follow a word for a patient.
_IDENTIFIER = re.compile(
    r"(^|[^A-Za-z])(id|ID|Id)$|[a-z](ID|Id)$|^(id|ID)[\W_]"
    r"|(?i:^(patient|subject|participant|mrn)$)"
    r"|(?i:^(patient|pat|u?subj|subject|participant|record|case)[\W_]*(id|no|num|number)$)"
)
# What a gap becomes when a column is turned into text.
_GAPS = frozenset({"nan", "NaN", "<NA>", "NaT"})
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")

States = tuple[str, ...]


def encode(frame: "pd.DataFrame") -> tuple[States, tuple[States, ...], NDArray[np.int16], States]:
    """Names, states, codes shaped (variable, row), and the names set aside as identifiers."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"The data must be a pandas DataFrame, not {type(frame).__name__}.")
    names: list[Any] = []
    all_states, set_aside, problems = [], [], []
    all_codes = np.empty(frame.shape[::-1], np.int16)
    for name, cells in zip(frame.columns.tolist(), _arrays(frame), strict=True):
        declared = isinstance(cells, pd.Categorical)
        try:
            codes, values = (cells.codes, cells.categories) if declared else pd.factorize(cells)
        except TypeError:
            problems.append(f"Column {name!r} holds lists or the like. Give one value to a cell.")
            continue
        if declared and len(values) > _FEW_VALUES:
            codes, values = _in_use(codes, values)
        texts = tuple([v if type(v) is str else _spell(v) for v in values.tolist()])
        merge = _merge_spellings if len(texts) > MOST_STATES else _merge_remembered
        states, renumber = merge(texts, declared)
        if renumber is not None:
            codes = renumber[codes]
        if len(states) > _FEW_VALUES:
            numbers = _numbers(states)
            if _is_identifier(str(name), codes, states, numbers):
                set_aside.append(name)
                continue
            if _is_measurement(numbers, declared):
                problems.append(
                    f"Column {name!r} looks like a measurement: it has {len(states)} different "
                    f"numbers. Cut it into states first, as pandas.qcut(frame[{name!r}], 3) "
                    "does, or leave it out."
                )
                continue
        all_codes[len(names)] = codes
        names.append(name)
        all_states.append(states)
    refuse(problems)
    all_codes.flags.writeable = False
    return tuple(names), tuple(all_states), all_codes[: len(names)], tuple(set_aside)


def _arrays(frame: "pd.DataFrame") -> Iterable[Any]:
    """Each column's cells. Making a Series of each takes as long as a search on a small cohort.

    The quick way is not public in pandas, so the slow one stands behind it.
    """
    quick = getattr(frame, "_iter_column_arrays", None)
    return quick() if quick else [column.array for _, column in frame.items()]


def _in_use(codes: Integers, categories: "pd.Index") -> tuple[Integers, "pd.Index"]:
    """Without unused categories, a great many of which would make any arc look too dear."""
    used = np.bincount(codes + np.int64(1), minlength=len(categories) + 1)[1:] > 0
    if used.all():
        return codes, categories
    return np.append(np.cumsum(used) - 1, -1)[codes], categories[used]


def _spell(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _merge_spellings(texts: States, keep_order: bool) -> tuple[States, Integers | None]:
    """One state per word, and the new code for each old one (None if none changes)."""
    words = ["" if text in _GAPS else fold(text) for text in texts]
    spelling: dict[str, str] = {}
    for word, text in zip(words, map(str.strip, texts), strict=True):
        if word:
            spelling[word] = max(text, spelling.get(word, text))
    order = list(spelling)
    if not keep_order:
        numbers = _numbers(tuple(order)) or [0.0] * len(order)
        order = [word for _, word in sorted(zip(numbers, order, strict=True))]
    states = tuple(spelling[word] for word in order)
    if order == words:
        return states, None
    place = {word: code for code, word in enumerate(order)}
    return states, np.array([*(place.get(word, -1) for word in words), -1])


_merge_remembered = lru_cache(maxsize=1024)(_merge_spellings)


def _numbers(states: States) -> list[float]:
    """The states as numbers, or nothing if they are mostly words. A stray word counts as 0."""
    matches = [_NUMBER.fullmatch(state) for state in states]
    if 4 * matches.count(None) > len(matches):
        return []
    return [float(match[0].replace(",", ".")) if match else 0.0 for match in matches]


def _is_identifier(name: str, codes: Integers, states: States, numbers: list[float]) -> bool:
    filled = codes[codes >= 0]
    distinct = int(np.count_nonzero(np.bincount(filled)))
    if distinct > MOST_FRACTIONS and _IDENTIFIER.search(name):
        return True
    if numbers:
        return distinct == len(filled) and all(number.is_integer() for number in numbers)
    return len(states) > MOST_STATES or distinct > max(_FEW_VALUES, len(filled) / 2)


def _is_measurement(numbers: list[float], declared: bool) -> bool:
    if not all(number.is_integer() for number in numbers):
        return len(numbers) > MOST_FRACTIONS
    return len(numbers) > (MOST_STATES if declared else MOST_WHOLE_NUMBERS)
