"""Telling a laboratory's file, with a row per measurement, from one with a row per visit."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.core.messages import Message, listing
from bayeside.core.questions import Choice, Question, ask
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.reading.cells import Cells
from bayeside.reading.levels import is_yes_no
from bayeside.reading.table import Table
from bayeside.reading.words import quantity
from bayeside.study import dictionary
from bayeside.study.units import entry_of

USUAL_HEADINGS = ("variable", "value")
ROWS_EXAMINED, MOST_OFFERED = 20_000, 3
# Names tell rows apart if they recur, at one id and time, this much less often than by chance.
MOST_RECURRENCE, FEWEST_EXPECTED = 0.25, 5
# Values are on several scales if their names explain this share of the variance of their ranks.
LEAST_EXPLAINED = 0.5


class _Pair(NamedTuple):
    """The signs that one column names what another measures, from the strongest down."""

    # Two or more of the names are the dictionary's measurements.
    known: bool
    tells_apart: bool
    worded: bool
    explained: float
    names: str
    values: str


def measurement_columns(table: Table, keys: Sequence[str]) -> tuple[str, ...]:
    """The column that says what was measured and that of the results, or none.

    `keys` are the columns of ids and times.
    """
    declared = TimelineOptions.of(table.study).measurements
    for pair in (declared or (), USUAL_HEADINGS):
        if pair and all(map(table.find, pair)):
            return tuple(map(table.require, pair))
    if declared == () or len(keys) < 2 or not all(map(table.find, keys)):
        return ()
    pairs = sorted(_pairs(table, [table.require(key) for key in keys]), reverse=True)
    if not pairs:
        return ()
    best, offered = pairs[0], pairs[:MOST_OFFERED]
    choices = [
        Choice(
            Message("timeline.choice.measurements", names=pair.names, values=pair.values),
            {"timeline": {"measurements": [pair.names, pair.values]}},
        )
        for pair in offered
    ]
    choices.append(Choice(Message("timeline.choice.visits"), {"timeline": {"measurements": []}}))
    clear = sum(pair.names == best.names for pair in pairs) == 1
    sure = clear and best.known and (best.tells_apart or best.explained >= LEAST_EXPLAINED)
    what = Message(
        "timeline.measurements_taken" if sure else "timeline.measurements",
        table.where(best.names),
        values=best.values,
    )
    seen = Message("timeline.measurements_seen", names=listing(table.cells(best.names).texts, 6))
    suggested = choices[0] if sure or (clear and best.explained >= LEAST_EXPLAINED) else None
    ask(Question(what, tuple(choices), suggested, (seen,), not sure, sure, sure))
    return best.names, best.values


def _pairs(table: Table, keys: Sequence[str]) -> Iterator[_Pair]:
    # Whole patients, since the file may be sorted by what was measured.
    patient = table.cells(keys[0]).codes
    rows = np.flatnonzero(patient % (len(table) // ROWS_EXAMINED + 1) == 0)
    patient, time = patient[rows], table.cells(keys[1]).codes[rows]
    moment = _combined(patient, time)
    columns = {name: table.cells(name).take(rows) for name in table.columns if name not in keys}
    columns = {name: cells for name, cells in columns.items() if _varies(cells.codes, patient)}
    numbers = {name: _numbers(cells) for name, cells in columns.items()}
    numbers = {name: each for name, each in numbers.items() if np.isfinite(each).mean() > 0.25}
    for name, cells in columns.items():
        worded, texts = name not in numbers, cells.texts
        if len(texts) > len(rows) / 3 or (cells.codes < 0).mean() > 0.1 or is_yes_no(texts):
            continue
        if sum(map(bool, map(dictionary.unit_name, texts))) > len(texts) / 2:
            continue
        known = worded and len({entry_of(text) for text in texts} - {None}) >= 2
        tells_apart = _tells_apart(cells.codes, moment)
        if not (worded or tells_apart):
            continue
        # A normal range is the same for every result of a test.
        results = [n for n in numbers if n != name and _varies(columns[n].codes, cells.codes)]
        explained = {n: _explained(numbers[n], cells.codes) for n in results}
        scaled = [n for n in results if explained[n] >= LEAST_EXPLAINED]
        alone = worded and len(results) == 1
        if known or (alone and tells_apart):
            scaled = scaled or results
        elif not (tells_apart or alone):
            continue
        yield from (_Pair(known, tells_apart, worded, explained[n], name, n) for n in scaled)


def _numbers(cells: Cells) -> Floats:
    """Roughly, and without a question: the column may never be read as a whole."""
    numbers = cells.plain.copy()
    for i, text in cells.words.items():
        if read := quantity(text):
            numbers[i] = read.with_point if read.with_comma is None else read.with_comma
    return cells.spread(numbers, np.nan)


def _combined(one: Integers, other: Integers) -> Integers:
    return pd.factorize(one.astype(np.int64) * (other.max(initial=0) + 2) + other)[0]


def _varies(codes: Integers, group: Integers) -> bool:
    """Whether a column has several values in at least half of the groups that have several rows."""
    within = pd.Series(codes[codes >= 0]).groupby(group[codes >= 0]).agg(["count", "min", "max"])
    within = within[within["count"] > 1]
    return bool((within["min"] < within["max"]).mean() >= 0.5)


def _tells_apart(names: Integers, moment: Integers) -> bool:
    def pairs(groups: Integers) -> float:
        sizes = np.bincount(groups + 1).astype(float)
        return float(sizes @ (sizes - 1) / 2)

    expected = pairs(moment) * pairs(names) / pairs(np.zeros_like(names))
    recurring = pairs(_combined(moment, names))
    return expected >= FEWEST_EXPECTED and recurring <= MOST_RECURRENCE * expected


def _explained(values: Floats, names: Integers) -> float:
    """Kruskal and Wallis's epsilon squared, less what chance gives so many groups."""
    ranks = pd.Series(values).rank().dropna()
    groups = ranks.groupby(names[ranks.index])
    if len(ranks) <= groups.ngroups or not ranks.var():
        return 0.0
    within = ((ranks - groups.transform("mean")) ** 2).sum() / (len(ranks) - groups.ngroups)
    return float(1 - within / ranks.var())
