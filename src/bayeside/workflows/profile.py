"""A file as it is read, column by column. It quotes cells, so it is for the screen alone."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside import reading
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Text, languages
from bayeside.core.progress import holding_notes
from bayeside.core.questions import Question, collecting
from bayeside.evidence.timeline.reading.measurements import measurement_columns
from bayeside.study import Study, dictionary
from bayeside.workflows.answering import read_once

ROWS_SHOWN = 6
MOST_BARS = 14
MOST_LEVELS_SHOWN = 30


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    # What the file calls it, which is how messages name it.
    heading: str
    kind: str
    first_cells: tuple[str, ...]
    # The share of rows that have no value.
    gaps: float = 0.0
    # A histogram's counts, or those of the commonest values.
    bars: tuple[int, ...] = ()
    span: tuple[float, float] | tuple[str, str] | None = None
    levels: tuple[tuple[str, int], ...] = ()
    distinct: int = 0
    # What the file's own description or the dictionary suggests.
    label: Text | None = None
    units: tuple[str, ...] = ()


@dataclass(frozen=True)
class Profile:
    """`table` is None if the file cannot be read until a question or a problem is dealt with."""

    table: reading.Table | None
    columns: tuple[ColumnProfile, ...]
    # About the file as a whole, such as which sheet to read.
    questions: tuple[Question, ...]
    problems: tuple[Message, ...]
    notes: tuple[Message, ...]
    # Where there is a row per measurement: what was measured, in place of its two columns.
    measured: tuple[ColumnProfile, ...] = ()
    paired: tuple[str, ...] = ()

    @property
    def variables(self) -> tuple[ColumnProfile, ...]:
        return (*(each for each in self.columns if each.name not in self.paired), *self.measured)


def profile(source: reading.Source, study: Study, keys: Sequence[str] = ()) -> Profile:
    """`keys` are the columns that name a row of repeated measurements."""
    opened = read_once(lambda study: reading.read_table(source, study, keys=keys), study)
    asked = (*opened.questions, *opened.assumptions)
    if (table := opened.value) is None:
        return Profile(None, (), asked, opened.error.messages if opened.error else (), ())
    notes = table.notes
    # A job asks about the columns that it uses, so the doubts raised here are dropped.
    with collecting(), holding_notes():
        paired = measurement_columns(table, keys) if keys else ()
        table = replace(table, names_in=paired[0]) if paired else table
        columns = tuple(_column(table, name) for name in table.columns)
        parts = table.split(*paired) if paired else ()
        measured = tuple(replace(_column(part, name), heading=name) for name, _, part in parts)
    return Profile(table, columns, asked, (), notes, measured, paired)


def _column(table: reading.Table, name: str) -> ColumnProfile:
    cells, heading = table.cells(name), table.where(name).column or name
    first = cells.take(np.arange(min(ROWS_SHOWN, len(table))))
    shown = tuple(first.texts[code] if code >= 0 else "" for code in first.codes)
    found = ColumnProfile(name, heading, "text", shown, label=table.label(name))
    with suppress(DataError):
        found = replace(found, kind=table.kind(name))
        return _suggested(_described(found, values := table.typed(name)), values)
    return _described(found, table.text(name))


def _described(found: ColumnProfile, values: pd.Series) -> ColumnProfile:
    known = values.dropna()
    found = replace(found, gaps=1 - len(known) / len(values), distinct=known.nunique())
    if not len(known):
        return found
    if known.dtype.kind == "M":
        days = known.to_numpy().astype("datetime64[D]")
        span = str(days.min()), str(days.max())
        return replace(found, span=span, bars=_histogram(days.astype(float), found.distinct))
    if known.dtype.kind == "f":
        bars = _histogram(known.to_numpy(), found.distinct)
        return replace(found, span=(known.min(), known.max()), bars=bars)
    counts = known.value_counts().head(MOST_LEVELS_SHOWN)
    levels = tuple((str(level), int(count)) for level, count in counts.items())
    return replace(found, levels=levels, bars=tuple(count for _, count in levels[:MOST_BARS]))


def _histogram(values: np.ndarray, distinct: int) -> tuple[int, ...]:
    return tuple(np.histogram(values, min(distinct, MOST_BARS))[0].tolist())


def _suggested(found: ColumnProfile, values: pd.Series) -> ColumnProfile:
    """A name alone is no match: the values must fit the dictionary's entry too."""
    entry, written = dictionary.named(found.name), dictionary.split_unit(found.heading)[1]
    units: Sequence[str] = ()
    if entry and entry.kind == "number":
        units = entry.fitting_units(values.to_numpy()) if values.dtype.kind == "f" else ()
        entry = entry if units else None
    elif values.dtype != "category" or (entry and entry.kind == "identifier"):
        # A "study id" may name studies or patients, and its heading says which column it is.
        entry = None
    label = found.label or (entry.label if entry else None)
    if found.kind == "binary" and dictionary.meaning(found.name) == "death":
        label = label or {code: Message("workflows.death").text(code) for code in languages()}
    return replace(found, label=label, units=(written,) if written else tuple(filter(None, units)))
