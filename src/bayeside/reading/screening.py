"""Columns that should not predict: identifiers, dates, free text and follow-up."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from bayeside.core.messages import Message
from bayeside.reading.cells import Field
from bayeside.reading.dates import parse_date
from bayeside.reading.kinds import Kind, kind_of
from bayeside.reading.levels import level_texts, read_categories
from bayeside.reading.table import Table
from bayeside.reading.words import is_short_number, level_key
from bayeside.study import dictionary, headings

IDENTIFIER = Message("reading.aside.identifier")
IGNORED = Message("reading.aside.ignored")
EMPTY = Message("reading.aside.empty")
CONSTANT = Message("reading.aside.constant")
CONSTANT_OR_BLANK = Message("reading.aside.constant_or_blank")
DATE = Message("reading.aside.date")
FOLLOW_UP = Message("reading.aside.follow_up")
FREE_TEXT = Message("reading.aside.free_text")
VERY_MANY = Message("reading.aside.very_many")

_OPAQUE = re.compile(r"(?=.{5})[\w-]*[A-Za-z][\d-]*\d[\w-]*")
_CLOCK = re.compile(r"[0-2]?\d[:h][0-5]\d(:[0-5]\d)?( ?[ap]m)?")
# More texts than this, with fewer patients than this to each, are no categories.
MANY_VALUES = 20
# As a spreadsheet counts days, from 1980 to 2040.
_SERIAL_DATES = (29_221, 51_136)


def reason_to_set_aside(table: Table, column: str, outcomes: Sequence[str] = ()) -> Message | None:
    """Why a column is no predictor of these outcomes, or None when it may be one."""
    field = table.field(column)
    role, cells, kind = field.declared.role, field.cells, kind_of(field)
    if role in ("id", "ignore"):
        return IDENTIFIER if role == "id" else IGNORED
    if not len(cells.values):
        return EMPTY
    if _is_constant(field):
        return CONSTANT if (cells.codes >= 0).all() else CONSTANT_OR_BLANK
    if kind == "date":
        return DATE
    if role == "predictor":
        return None
    if table.headings.get(field.name) == "" and re.fullmatch("column [A-Z]+", field.name):
        return Message("reading.aside.unnamed")
    if _is_patient_id(field) or _is_other_id(field, kind):
        return IDENTIFIER
    if _holds_dates(field, kind):
        return DATE
    words = list(cells.words.values()) if kind in ("category", "text") else []
    if len(words) > 8 and all(map(_CLOCK.fullmatch, words[:100])):
        return Message("reading.aside.time_of_day")
    if _is_follow_up(table, field, kind, outcomes):
        return FOLLOW_UP
    if kind == "text" or (kind == "category" and _is_comment(field)):
        return FREE_TEXT
    if kind == "category":
        return _seldom_repeats(field)
    return IDENTIFIER if _is_serial_number(field, kind) else None


def timing_of(table: Table, column: str, outcomes: Sequence[str] = ()) -> headings.Timing | None:
    """By the column's name, or else by the description that its file keeps."""
    texts = filter(None, (column, table.labels.get(column)))
    return next(filter(None, (headings.timing(text, outcomes) for text in texts)), None)


def names_patients(table: Table, column: str) -> bool:
    """Whether the study or the heading says that the column identifies patients."""
    return table.study.variable(column).role == "id" or _is_patient_id(table.field(column))


def _is_follow_up(table: Table, field: Field, kind: Kind, outcomes: Sequence[str]) -> bool:
    """Only where heading and values leave no doubt. The rest is for the user to say."""
    if field.declared.known == "baseline":
        return False
    timing = timing_of(table, field.name, outcomes)
    if timing in ("follow_up", "stay"):
        called = f"{field.name} {table.labels.get(field.name, '')}"
        return kind == "number" or headings.mentions(called, "ending")
    return timing == "ending"


def _is_constant(field: Field) -> bool:
    cells = field.cells
    if len(cells.values) > 30:
        return False
    if kind_of(field) == "binary":
        return len(set(read_categories(field).codes) - {-1}) == 1
    return len({level_key(text) for text in level_texts(cells)}) == 1


def _is_patient_id(field: Field) -> bool:
    name, cells = field.name, field.cells
    if len(cells.values) <= 2 or (cells.plain % 1 > 0).any():
        return False
    listed = (entry := dictionary.named(name)) is not None and entry.key == "patient_id"
    if not listed and not headings.consists_of(name, "person", "number", "id"):
        return False
    numbered = headings.mentions(name, "person") and headings.mentions(name, "number")
    if numbered or headings.mentions(name, "id"):
        return True
    # Such a name may also be that of a finding or a drug, which takes few values.
    fewest = min(10, len(cells.codes) / 2) if listed else 0.8 * cells.counts.sum()
    return bool(len(cells.values) > fewest)


def _is_other_id(field: Field, kind: Kind) -> bool:
    entry = dictionary.named(field.name)
    listed = entry is not None and entry.kind == "identifier" and entry.key != "patient_id"
    named = listed or headings.mentions(field.name, "id", "personal")
    return (named and kind != "binary") or _is_opaque(field)


def _is_opaque(field: Field) -> bool:
    """Many codes of one length in which letters and digits are mixed, such as "78c756"."""
    cells = field.cells
    if field.declared.type or len(cells.words) < max(20, len(cells.values) / 2):
        return False
    texts = cells.texts[:200]
    if len({text[-2:] for text in texts}) < 10:
        return False  # a number and its unit
    mixed = sum(bool(_OPAQUE.fullmatch(text)) for text in texts)
    return len(set(map(len, texts))) == 1 and mixed > len(texts) / 2


def _is_amount(field: Field) -> bool:
    entry = dictionary.named(field.name)
    fits = entry is not None and entry.kind == "number" and entry.fitting_units(field.cells.plain)
    return bool(fits) or headings.mentions(field.name, "amount")


def _holds_dates(field: Field, kind: Kind) -> bool:
    """Dates that lost their format, and so look like measurements."""
    name, cells, declared = field.name, field.cells, field.declared
    dated = headings.mentions(name, "date")
    if kind in ("number", "text") and dated and not (cells.plain < 5000).any():
        return True
    if kind != "number" or declared.type or declared.unit or declared.range or cells.words:
        return False
    low, high = cells.plain.min(), cells.plain.max()
    if len(cells.values) < 10 or _is_amount(field) or high < 10_000:
        return False
    if low >= 19_000_101 and high <= 21_000_101:
        return all(parse_date(text).day_first for text in cells.texts[:100])
    earliest = 0 if headings.mentions(name, "birth") else _SERIAL_DATES[0]
    return bool(earliest <= low and high <= _SERIAL_DATES[1])


def has_very_many(values: int, patients: int) -> bool:
    """So many texts may be names or villages, and too few share each to learn from it."""
    return values > MANY_VALUES and patients < MANY_VALUES * values


def _seldom_repeats(field: Field) -> Message | None:
    declared, cells = field.declared, field.cells
    if declared.type or declared.levels or cells.labels or not cells.words:
        return None
    rows: Counter[str] = Counter()
    for text, count in zip(cells.texts, cells.counts.tolist(), strict=True):
        rows[level_key(text)] += count
    singletons = sum(count == 1 for count in rows.values())
    if singletons > min(max(15, 0.6 * len(rows)), max(2, 0.8 * rows.total())):
        return FREE_TEXT
    worded = sum(not is_short_number(key) for key in rows)
    return VERY_MANY if has_very_many(worded, rows.total()) else None


def _is_comment(field: Field) -> bool:
    named = headings.mentions(field.name, "comment")
    return bool(named and field.cells.words and not field.declared.type)


def _is_serial_number(field: Field, kind: Kind) -> bool:
    """Whole numbers that hardly repeat, and are nearly consecutive, in order or equally long."""
    cells, declared = field.cells, field.declared
    count = len(cells.values)
    if kind != "number" or declared.type or declared.unit or declared.range or count < 20:
        return False
    if count < 0.98 * cells.counts.sum() or cells.words or (cells.plain % 1).any():
        return False
    if _is_amount(field):
        return False
    low, high = cells.plain.min(), cells.plain.max()
    in_order = (np.diff(cells.plain) > 0).all()
    same_digits = len(f"{low:.0f}") == len(f"{high:.0f}")
    equally_long = low >= 1e5 and same_digits and (cells.plain % 10).any()
    # By chance, so many values in so narrow a range would have repeated about ten times.
    too_distinct = count**2 / (2 * (high - low + 1)) > 10 + 2 * (cells.counts.sum() - count)
    return bool(in_order or equally_long or too_distinct or high - low < 1.2 * count)
