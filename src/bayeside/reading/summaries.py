"""Rows anywhere in a list that name a statistic, and hold that statistic of the rows above."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.reading.cells import Cells, occupied
from bayeside.reading.words import MISSING_WORDS, is_figure, word

Statistic = Callable[[Floats], float]


def _deviation(values: Floats) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else np.nan


# A row of totals often has the mean or the count where a sum would make no sense.
_STATISTICS: dict[str, Sequence[Statistic]] = {
    "(sub)?totals?|totaux|sum|somme": (np.sum, np.mean, len),
    "mean|average|moyenne": (np.mean,),
    "m[eé]diane?": (np.median,),
    "min|minimum": (np.min,),
    "max|maximum": (np.max,),
    "sd|stdd?ev|deviation|[eé]cart.?type": (_deviation,),
    "count|nombre|effectif": (len,),
}
_NAMED = re.compile(rf"\b(?:{'|'.join(_STATISTICS)})\b")


def summary_rows(columns: Sequence[Cells]) -> list[int]:
    """Their positions. The label proves nothing: "Max" is a name, and "moyenne" a severity."""
    labelled = _labelled(columns)
    if not labelled:
        return []
    candidates = np.unique(np.concatenate(list(labelled.values())))
    records = np.setdiff1d(np.flatnonzero(occupied(columns, len(columns[0].codes))), candidates)
    ends = np.unique(np.searchsorted(records, candidates))

    @cache
    def above(cells: Cells, start: int, end: int) -> Floats:
        codes = cells.codes[records[start:end]]
        values = cells.plain[codes[codes >= 0]]
        return values[~np.isnan(values)]

    def signs(row: int, statistics: Sequence[Statistic]) -> int | None:
        """None if a figure disagrees. Else how many are more than 0s and 1s, which agree easily."""
        end = np.searchsorted(records, row)
        group = int(np.searchsorted(ends, end))
        present = [(c, c.plain[c.codes[row]]) for c in columns if c.codes[row] >= 0]
        figures = [(cells, value) for cells, value in present if not np.isnan(value)]
        # The last rows may sum up the whole list, and not only its last group.
        for start in {ends[group - 1] if group else 0, *([0] if end == ends[-1] else [])}:
            pairs = [(above(cells, start, end), value) for cells, value in figures]
            if pairs and all(_agrees(*pair, statistics) for pair in pairs):
                # A label that begins its row is a sign too: further along, it may be a category.
                first, _ = present[0]
                leads = bool(_NAMED.search(word(first.values[first.codes[row]])))
                return leads + sum(len(np.unique(np.append(*pair))) > 2 for pair in pairs)
        return None

    found: dict[int, int] = {}
    for label, rows in labelled.items():
        named = (each for names, each in _STATISTICS.items() if re.search(rf"\b({names})\b", label))
        statistics, agreeing = [statistic for each in named for statistic in each], {}
        # A category's rows may agree by chance, but not all of them.
        for row in rows.tolist():
            if (count := signs(row, statistics)) is None:
                break
            agreeing[row] = count
        else:
            found |= agreeing
    return sorted(found) if max(found.values(), default=0) >= 2 else []


def only_figures(columns: Sequence[Cells], rows: Integers) -> Flags:
    """Which of these rows have no text in these columns."""
    fits = np.ones(len(rows), bool)
    for cells in (cells.take(rows) for cells in columns):
        text = np.zeros(len(cells.values), bool)
        for code, folded in cells.words.items():
            text[code] = not (is_figure(cells.values[code]) or folded in MISSING_WORDS)
        fits &= ~cells.spread(text, False)
    return fits


def _labelled(columns: Sequence[Cells]) -> dict[str, Integers]:
    """The rows whose only text names a statistic, by that text."""
    labels: dict[str, list[int]] = {}
    for cells in columns:
        if cells.values.dtype.kind == "f" or not _NAMED.search(_all_text(cells)):
            continue
        named = np.zeros(len(cells.values), bool)
        named[[code for code, text in cells.words.items() if _NAMED.search(text)]] = True
        rows = np.flatnonzero(cells.spread(named, False))
        rows = rows[only_figures([other for other in columns if other is not cells], rows)]
        for row, code in zip(rows.tolist(), cells.codes[rows].tolist(), strict=True):
            labels.setdefault(cells.words[code], []).append(row)
    return {label: np.array(rows) for label, rows in labels.items()}


def _all_text(cells: Cells) -> str:
    """Without digits, so that a column of numbers or ids leaves little to search."""
    return (
        "\n".join(map(str, cells.values.tolist())).lower().translate(dict.fromkeys(b"0123456789"))
    )


def _agrees(values: Floats, figure: float, statistics: Sequence[Statistic]) -> bool:
    """To the decimals that are shown, since a CSV file holds a figure as it was rounded."""
    decimals = next((d for d in range(6) if round(figure, d) == figure), 6)
    within = 0.5001 * 10.0**-decimals
    return bool(len(values)) and any(abs(each(values) - figure) <= within for each in statistics)
