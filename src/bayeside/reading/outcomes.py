"""Reading an outcome, and telling which of its values is the event."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing, suggestion
from bayeside.reading.cells import Field
from bayeside.reading.levels import (
    ANSWERS,
    CODES,
    RESULTS,
    level_lookup,
    level_texts,
    levels_by_label,
    read_categories,
)
from bayeside.reading.table import Table
from bayeside.reading.words import as_text, level_key
from bayeside.study import BINARY, YES

_EVENTS = re.compile(r"dead|died|death|deceased|expired|non[- ]?survivor|dece(s|dee?)|dcd|morte?")
_NON_EVENTS = re.compile(
    r"alive|lived|living|surviv(ed|or|al|ante?)|survie|discharged?|recovered|cured|vivante?"
    r"|guerie?|guerison|sortie?"
)


def read_event(table: Table, column: str, event: object = None) -> tuple[pd.Series, str]:
    """1 where the event happened, 0 where it did not, NaN where unknown; and its name."""
    name = table.require(column)
    if event is None and name in table.study.outcomes:
        event = table.study.outcomes[name].event
    wanted = None if event is None else as_text(event)
    found = table.field(name, [wanted] if wanted else [])
    if not len(found.cells.values):
        raise DataError(Message("reading.empty_outcome", found.place))
    outcome = read_categories(found)
    level = find_event(found, outcome, wanted)
    check_event_spellings(found, list(outcome.categories), level)
    happened: Floats = np.where(outcome.codes < 0, np.nan, outcome == level)
    return pd.Series(happened, table.index, name=name), level


def find_event(field: Field, outcome: pd.Categorical, event: str | None) -> str:
    """The level of `outcome` that is the event."""
    levels = tuple(outcome.categories)
    keys = [level_key(level) for level in levels]
    codes = {level_key(code): level_key(label) for code, label in field.cells.labels.items()}
    lookup, shown = level_lookup(levels), listing(levels, 12)
    if event is not None:
        key = level_key(event)
        by_label = levels_by_label(field.declared).get(key, "")
        for spelling in (codes.get(key), key, level_key(by_label)):
            if spelling in lookup:
                return levels[lookup[spelling]]
        if _EVENTS.fullmatch(key) and len(alike := list(filter(_EVENTS.fullmatch, keys))) == 1:
            return levels[keys.index(alike[0])]
        raise DataError(field.describe("reading.event_absent", event=event, levels=shown))
    if levels == BINARY:
        return YES
    if len(levels) == 2:
        for this, other in ((0, 1), (1, 0)):
            if (_EVENTS.fullmatch(keys[this]) and _NON_EVENTS.fullmatch(keys[other])) or (
                (RESULTS.get(keys[this]), RESULTS.get(keys[other])) == ("positive", "negative")
            ):
                return levels[this]
    if len(levels) > 20:
        raise DataError(Message("reading.outcome_many_values", field.place, count=len(levels)))
    rare = [i for i, text in enumerate(field.cells.texts) if level_key(text) not in ANSWERS]
    if rare and field.cells.counts[rare].sum() <= field.cells.counts.sum() / 50:
        field.reject(rare, "reading.third_outcome")
    raise DataError(field.describe("reading.event_unclear", levels=shown))


def check_event_spellings(field: Field, levels: Sequence[str], event: str) -> None:
    """All other values count as no event, so none of them may be the event misspelt."""
    if len(levels) <= 2 or field.declared.levels:
        return
    key = level_key(event)
    counts = field.cells.counts
    suspect = [
        i
        for i, other in enumerate(map(level_key, level_texts(field.cells)))
        if other != key
        and (
            (_EVENTS.fullmatch(key) and _EVENTS.fullmatch(other))
            or (len(key) > 3 and counts[i] <= 2 and suggestion(other, [key]))
            or (not field.cells.labels and other in CODES)
        )
    ]
    if suspect:
        field.reject(suspect, "reading.event_misspelt", event=event)
    others = listing(level for level in levels if level != event)
    field.note("reading.event_chosen", event=event, others=others)
