"""Telling what kind of column the cells make."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np

from bayeside.reading.cells import Cells, Field
from bayeside.reading.dates import looks_like_date
from bayeside.reading.levels import is_yes_no, level_texts
from bayeside.reading.limits import MOST_LEVELS
from bayeside.reading.words import Quantity, level_key, quantity
from bayeside.study import dictionary
from bayeside.study.units import entry_of, scale_for, unit_in

Kind = Literal["number", "category", "binary", "date", "text", "empty"]
_MANY_NUMBERS = 8
_ENOUGH_TO_JUDGE = 2000


def kind_of(field: Field) -> Kind:
    """The declared kind, else the likeliest. A number column may still hold a few words."""
    declared, cells = field.declared, field.cells
    if declared.type:
        return declared.type
    if declared.levels:
        return "binary" if is_yes_no(declared.levels) else "category"
    if declared.range or declared.thresholds or declared.unit_column or declared.convert:
        return "number"
    if not len(cells.values):
        return "empty"
    labelled = bool(cells.labels) and _mostly_labelled(cells)
    if len(cells.values) <= 60 and is_yes_no(level_texts(cells) if labelled else cells.texts):
        return "binary"
    if labelled or cells.categorical or declared.level_labels:
        return "category"
    if not cells.words:
        return _kind_of_numbers(field)
    return _kind_of_mixture(cells, entry_of(field.name))


def _mostly_labelled(cells: Cells) -> bool:
    """A scale with only its ends labelled is still a measurement."""
    return sum(text in cells.labels for text in cells.texts) > 0.7 * len(cells.values)


def _kind_of_numbers(field: Field) -> Kind:
    cells = field.cells
    if (cells.plain % 1).any() or field.declared.unit:
        return "number"
    padded = cells.values.dtype == object and any(
        isinstance(value, str) and re.fullmatch(r"0\d{3,}", value.strip())
        for value in cells.values[:_ENOUGH_TO_JUDGE].tolist()
    )
    if padded:
        return _kind_of_words(cells)
    return "category" if len(np.unique(cells.plain)) == 2 else "number"


def _kind_of_mixture(cells: Cells, entry: dictionary.Entry | None) -> Kind:
    counts = cells.counts
    # Judged on evenly spaced values when there are very many, such as names.
    step = len(cells.words) // _ENOUGH_TO_JUDGE + 1
    judged = list(cells.words.items())[::step]
    dates = [i for i, text in judged if looks_like_date(text)]
    if counts[dates].sum() * step > counts.sum() / 2:
        return "date"
    reads = {i: read for i, text in judged if (read := quantity(text))}
    if len(reads) > 0.9 * len(cells.values) and _are_pairs(reads.values()):
        return _kind_of_words(cells)
    # One unit, or lengths of time in several, as in "8 months" and "3 years".
    units = {read.unit for read in reads.values()} - {""}
    exact = len(reads) == len(judged) and not any(read.at_limit for read in reads.values())
    if entry and units and exact and all(unit_in(entry, unit) for unit in units):
        return "number"
    # A letter after a number is as often a bed, a stage or a code as a unit.
    worded = any(len(unit) > 1 for unit in units)
    on_one_scale = len(units) == 1 or (worded and (len(reads) > 30 or bool(scale_for(units, None))))
    bare = [i for i, read in reads.items() if read.unit in ("", "%") and not read.at_limit]
    limits = [i for i, read in reads.items() if read.at_limit]
    plain = ~np.isnan(cells.plain)
    distinct = plain.sum() + len(bare) * step
    share = (counts[plain].sum() + counts[bare].sum() * step) / counts.sum()
    if distinct + (len(reads) - len(bare) - len(limits)) * step >= _MANY_NUMBERS:
        numeric = (counts[plain].sum() + counts[list(reads)].sum() * step) / counts.sum()
        few_words = len(judged) - len(reads) <= 3
        alike = distinct >= _MANY_NUMBERS or on_one_scale or (bool(entry) and len(reads) > 30)
        if alike and (numeric >= 0.5 or (few_words and numeric >= 0.1)):
            return "number"
    if len(bare) == len(judged):
        keys = {level_key(text) for text in cells.texts}
        return "category" if len(keys) == 2 and all(map(str.isdigit, keys)) else "number"
    if len(bare) + len(limits) == len(judged):
        return "number" if share > 0.5 or distinct >= 5 else "category"
    non_numeric = round((1 - share) * counts.sum())
    if share > 0.6 and (share >= 0.97 or non_numeric <= 2):
        return "number"
    return _kind_of_words(cells)


def _are_pairs(reads: Iterable[Quantity]) -> bool:
    """Pressures such as 120/80 are two numbers, whereas marks such as 7/10 are one."""
    return len({read.unit for read in reads if re.fullmatch(r"/\d+", read.unit)}) > 3


def _kind_of_words(cells: Cells) -> Kind:
    if len(cells.values) > 10 * MOST_LEVELS:
        return "text"
    keys = {level_key(text) for text in cells.texts}
    rarely_repeats = len(keys) > cells.counts.sum() / 2
    sentences = sum(key.count(" ") for key in keys) >= 2 * len(keys) and len(keys) > 4
    free_text = len(keys) > MOST_LEVELS or (rarely_repeats and (len(keys) > 15 or sentences))
    return "text" if free_text else "category"
