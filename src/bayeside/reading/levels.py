"""Reading a column of categories."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from bayeside.core.arrays import category_type
from bayeside.core.messages import Message, listing, suggestion
from bayeside.core.spelling import NO_WORDS, YES_WORDS
from bayeside.reading.cells import Cells, Field
from bayeside.reading.words import level_key, plain_number
from bayeside.study import BINARY, NO, YES, Variable

ANSWERS = dict.fromkeys(NO_WORDS, NO) | dict.fromkeys(YES_WORDS, YES)
_SEXES = dict.fromkeys(("m", "male", "man", "h", "homme", "masculin"), "male") | dict.fromkeys(
    ("f", "female", "woman", "femme", "feminin"), "female"
)
RESULTS = dict.fromkeys(("pos", "positive", "positif"), "positive") | dict.fromkeys(
    ("neg", "negative", "negatif"), "negative"
)
CODES = ("99", "999", "-1", "-9", "-99", "-999")


def level_texts(cells: Cells) -> list[str]:
    """Each value's label where the file gives one, else its own text."""
    return [cells.labels.get(text, text) for text in cells.texts]


def is_yes_no(texts: Sequence[str]) -> bool:
    return all(level_key(text) in ANSWERS for text in texts)


def read_categories(field: Field, levels: Sequence[str] = ()) -> pd.Categorical:
    """The column under the given levels, else the declared ones, else those that it holds."""
    declared = field.declared
    if not levels and (declared.type == "binary" or declared.levels):
        binary = declared.type == "binary" or is_yes_no(declared.levels)
        levels = BINARY if binary else declared.levels
    levels, positions = (levels, _match(field, tuple(levels))) if levels else _infer_levels(field)
    codes = field.cells.spread(np.array(positions, dtype=np.int32), -1)
    return pd.Categorical.from_codes(codes, dtype=category_type(tuple(levels)), validate=False)


def _infer_levels(field: Field) -> tuple[Sequence[str], list[int]]:
    texts = level_texts(field.cells)
    aliases = levels_by_label(field.declared)
    texts = [aliases.get(level_key(text), text) for text in texts] if aliases else texts
    keys = [level_key(text) for text in texts]
    if is_yes_no(texts):
        return BINARY, [BINARY.index(ANSWERS[key]) for key in keys]
    distinct = set(keys)
    if distinct <= _SEXES.keys() and {_SEXES[key] for key in distinct} == {"male", "female"}:
        keys = [_SEXES[key] for key in keys]
    elif distinct <= RESULTS.keys():
        keys = [RESULTS[key] for key in keys]
    elif {"yes", "oui"} & distinct:
        coded = any(key.isdigit() for key in distinct - {"0", "1"})
        keys = [key if coded and key.isdigit() else ANSWERS.get(key, key) for key in keys]
    spellings: dict[str, Counter[str]] = {}
    for key, text, count in zip(keys, texts, field.cells.counts.tolist(), strict=True):
        is_number = plain_number(key) == plain_number(key) and not re.match(r"0\d", text)
        spellings.setdefault(key, Counter())[key if is_number else text] += count
    order = {key: i for i, key in enumerate(sorted(spellings, key=_natural_order))}
    levels = [
        max(sorted(spellings[key], reverse=True), key=spellings[key].__getitem__) for key in order
    ]
    for level, key in zip(levels, order, strict=True):
        if others := sorted(spellings[key].keys() - {level}):
            field.note("reading.spellings_merged", spellings=listing(others), level=level)
    return levels, [order[key] for key in keys]


def _natural_order(key: str) -> tuple[float, list[str]]:
    """Numbers by size, then words, with "stage 2" before "stage 10"."""
    number = plain_number(key)
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(12), key)
    return number if number == number else np.inf, [padded, key]


def levels_by_label(declared: Variable) -> dict[str, str]:
    """The level that each of the study's labels stands for."""
    aliases = {
        level_key(wording): level
        for level, label in declared.level_labels.items()
        for wording in (label.values() if isinstance(label, dict) else [label])
    }
    codes = {level_key(level) for level in declared.level_labels}
    return {key: level for key, level in aliases.items() if key not in codes}


@lru_cache(maxsize=1024)
def level_lookup(levels: tuple[str, ...]) -> dict[str, int]:
    """The position of the level that each known spelling means."""
    own = {level_key(level): i for i, level in enumerate(levels)}
    lookup: dict[str, int] = {}
    for synonyms in (ANSWERS, _SEXES, RESULTS):
        meant = [synonyms[key] for key in own if key in synonyms]
        coded = any(key.isdigit() for key in own)
        if len(meant) == len(set(meant)) == 2 and not coded:
            position = {synonyms[key]: i for key, i in own.items() if key in synonyms}
            lookup |= {key: position[meaning] for key, meaning in synonyms.items()}
    return lookup | own


def _match(field: Field, levels: tuple[str, ...]) -> list[int]:
    lookup, declared, cells = level_lookup(levels), field.declared, field.cells
    if declared.type == "binary" and len(declared.levels) == 2 and not is_yes_no(declared.levels):
        lookup = lookup | {level_key(level): i for i, level in enumerate(declared.levels)}
    for key, level in levels_by_label(declared).items():
        if level_key(level) in lookup:
            lookup = {key: lookup[level_key(level)]} | lookup
    keys = [level_key(text) for text in cells.texts]
    if cells.labels:
        named = [level_key(text) for text in level_texts(cells)]
        keys = named if any(key in lookup for key in named) else keys
    if {"h", "m"} <= set(keys) and "f" not in keys:  # hombre and mujer, not homme and male
        lookup = {level_key(level): i for i, level in enumerate(levels)}
    if unknown := [i for i, key in enumerate(keys) if key not in lookup]:
        expected = Message("reading.expected_levels", levels=listing(levels, 12))
        if levels == BINARY:
            expected = Message("reading.expected_yes_no")
        hint = suggestion(cells.texts[unknown[0]], levels)
        field.reject(unknown, "reading.unknown_category", expected=expected, hint=hint)
    return [lookup[key] for key in keys]


def check_answers(field: Field) -> None:
    """Among yes and no, refuse a code or a typo, which would make a third answer."""
    cells = field.cells
    if field.declared.type or field.declared.levels or cells.labels:
        return
    keys = [level_key(text) for text in cells.texts]
    if {ANSWERS.get(key) for key in keys if not key.isdigit()} >= {YES, NO}:
        others = [i for i, key in enumerate(keys) if key not in ANSWERS]
        if others and all(_is_typo(keys[i], cells.counts[i]) for i in others):
            field.reject(others, "reading.third_answer")


def _is_typo(key: str, count: int) -> bool:
    misspelt = len(key) <= 4 and any(len(set(key) ^ set(word)) <= 1 for word in ("yes", "oui"))
    return key in CODES or key == "9" or (count <= 2 and (key.isdigit() or misspelt))
