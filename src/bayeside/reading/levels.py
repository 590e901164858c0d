"""Reading a column of categories."""

import re
from collections import Counter
from collections.abc import Collection, Container, Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from bayeside.core.arrays import category_type
from bayeside.core.messages import Message, listing, suggestion
from bayeside.core.questions import Choice, Question, ask
from bayeside.core.spelling import NO_WORDS, OTHER_WORDS, YES_WORDS, one_slip_apart
from bayeside.reading.cells import FEWEST_TO_NAME, Cells, Field
from bayeside.reading.faults import Fault
from bayeside.reading.words import is_short_number, level_key, plain_number
from bayeside.study import BINARY, NO, OTHER, YES, Variable

ANSWERS = dict.fromkeys(NO_WORDS, NO) | dict.fromkeys(YES_WORDS, YES)
_SEXES = dict.fromkeys(("m", "male", "man", "h", "homme", "masculin"), "male") | dict.fromkeys(
    ("f", "female", "woman", "femme", "feminin"),
    "female",
)
RESULTS = dict.fromkeys(("pos", "positive", "positif", "positivo"), "positive") | dict.fromkeys(
    ("neg", "negative", "negatif", "negativo"), "negative"
)
_BINARY_SPELLINGS = (*BINARY, "oui", "non")
# What a sign or a test's result most likely means among yeses and noes. It is asked, never assumed.
_SIGNS = {"+": YES} | dict.fromkeys("-−", NO)
_SIGNS |= {key: YES if result == "positive" else NO for key, result in RESULTS.items()}
# A hyphen after a digit joins two bounds, and is no minus sign.
_BOUND = re.compile(r"(?:(?<![\d\s])-|(?<=[^\d\s] )-)?\d+(?:[.,]\d+)?")
_BAND = re.compile(r"[<>≤≥]=? ?-?\d|\d ?(?:[-–—]|to|à|a) ?<?\d")
_MOST_OFFERED = 6
CODES = ("99", "999", "-1", "-9", "-99", "-999")


def level_texts(cells: Cells) -> list[str]:
    """Each value's label where the file gives one, else its own text."""
    return [cells.labels.get(text, text) for text in cells.texts]


def is_answer(key: str) -> bool:
    """A yes or no, a sex or a test's result, in any of the spellings that are read as one."""
    return key in ANSWERS or key in _SEXES or key in RESULTS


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
    order = {key: i for i, key in enumerate(_in_order(spellings))}
    levels = [
        max(sorted(spellings[key], reverse=True), key=spellings[key].__getitem__) for key in order
    ]
    for level, key in zip(levels, order, strict=True):
        if others := sorted(spellings[key].keys() - {level}):
            field.note("reading.spellings_merged", spellings=listing(others), level=level)
    return levels, [order[key] for key in keys]


def _in_order(keys: Collection[str]) -> list[str]:
    """Where some level is a band, as "40-59" or ">60" is, all go by the values that they name."""

    def by_value(key: str) -> tuple[list[float], bool]:
        found = [float(text.replace(",", ".")) for text in _BOUND.findall(key)]
        return found or [np.inf], not re.search("[<≤]", key)

    ordered = sorted(keys, key=_natural_order)
    return sorted(ordered, key=by_value) if any(map(_BAND.search, keys)) else ordered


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
    if OTHER in own:
        lookup |= dict.fromkeys(OTHER_WORDS, own[OTHER])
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
    if field.model and OTHER in lookup:
        lookup = lookup | dict.fromkeys(_unseen(field, keys, lookup, levels), lookup[OTHER])
    if unknown := [i for i, key in enumerate(keys) if key not in lookup]:
        expected = Message("reading.expected_levels", levels=listing(levels, 12))
        if levels == BINARY:
            expected = Message("reading.expected_yes_no")
        rows = field.holding(unknown)
        hint = suggestion(cells.texts[unknown[0]], levels)
        message = field.quote(rows, "reading.unknown_category", expected=expected, hint=hint)
        field.unreadable("category", rows, message, _readings(field, unknown, levels))
    return [lookup.get(key, -1) for key in keys]


def _unseen(
    field: Field, keys: Sequence[str], known: Container[str], levels: Sequence[str]
) -> list[str]:
    """The keys that a model scores as "other". A number is likelier a code than a new category."""
    texts = level_texts(field.cells)
    unseen = [i for i, key in enumerate(keys) if key not in known and not is_short_number(texts[i])]
    # Where none of many patients has a level that the model knows, the file is coded another way.
    recoded = len(unseen) == len(keys) and field.cells.counts.max(initial=0) >= FEWEST_TO_NAME
    if not unseen or (recoded and field.log.asks):
        return []
    rows, hint = field.holding(unseen), suggestion(texts[unseen[0]], levels)
    message = field.quote(rows, "reading.scored_as_other", hint=hint)
    field.log.faults.append(Fault("other", field.name, np.flatnonzero(rows), message))
    field.on_note(message)
    return [keys[i] for i in unseen]


def _readings(field: Field, unknown: Sequence[int], levels: Sequence[str]) -> list[Choice]:
    """What unknown values may have meant: each its nearest level, or a lone one any of a few."""
    texts = [field.cells.texts[i] for i in unknown]
    near = _as_answers(texts) if levels == BINARY else _slips(texts, levels)
    if near:
        return [mending(field, near)]
    few = len(texts) == 1 and len(levels) <= _MOST_OFFERED
    return [mending(field, {texts[0]: level}) for level in levels if few]


def _as_answers(texts: Sequence[str]) -> dict[str, str]:
    """The texts that are likely a yes or a no, each with its answer."""
    signs = {text: _SIGNS[level_key(text)] for text in texts if level_key(text) in _SIGNS}
    return _slips(texts, _BINARY_SPELLINGS) | signs


def _slips(texts: Iterable[str], levels: Sequence[str]) -> dict[str, str]:
    """The texts that are one slip from exactly one of the levels, each with that level."""
    near = {t: [v for v in levels if one_slip_apart(level_key(t), level_key(v))] for t in texts}
    return {text: found[0] for text, found in near.items() if len(found) == 1}


def mending(field: Field, meant: dict[str, str]) -> Choice:
    pairs = [Message("reading.choice.pair", cell=old, level=new) for old, new in meant.items()]
    return field.choice(Message("reading.choice.read_as", pairs=pairs), read_as=meant)


def check_spellings(field: Field) -> None:
    """Ask about rare values that are likelier a code or a slip than a category of their own."""
    cells, declared = field.cells, field.declared
    if declared.type or declared.levels or declared.keep_spellings or cells.labels:
        return
    keys = [level_key(text) for text in cells.texts]
    rows: Counter[str] = Counter()
    for key, count in zip(keys, cells.counts.tolist(), strict=True):
        rows[key] += count
    spelt = dict(zip(keys, cells.texts, strict=True))
    keep = field.choice(Message("reading.choice.own_category"), keep_spellings=True)
    if {ANSWERS.get(key) for key in keys if not key.isdigit()} >= {YES, NO}:
        others = [i for i, key in enumerate(keys) if key not in ANSWERS]
        near = _slips([keys[i] for i in others], _BINARY_SPELLINGS)
        if others and all(_is_stray(keys[i], rows[keys[i]], near) for i in others):
            texts = [cells.texts[i] for i in others]
            missing = field.choice(Message("reading.choice.not_measured"), missing=texts)
            choices = (*_readings(field, others, BINARY), missing, keep)
            ask(Question(field.quote(field.holding(others), "reading.third_answer"), choices))
            return
    common = [spelt[key] for key in rows if rows[key] >= FEWEST_TO_NAME]
    near = _slips([spelt[key] for key in rows if rows[key] < FEWEST_TO_NAME], common)
    near = {
        old: new for old, new in near.items() if 5 * rows[level_key(old)] <= rows[level_key(new)]
    }
    if near:
        slipped = field.holding(i for i, key in enumerate(keys) if spelt[key] in near)
        mend, blocks = mending(field, near), slipped.sum() > max(2, rows.total() / 50)
        message = field.quote(slipped, "reading.misspelt" if blocks else "reading.few_misspelt")
        ask(Question(message, (mend, keep), None if blocks else keep, blocks=bool(blocks)))


def _is_stray(key: str, count: int, slips: Container[str]) -> bool:
    return key in (*CODES, "9", *_SIGNS) or (count <= 2 and (key.isdigit() or key in slips))
