"""Reading new patients in the terms of an existing model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError, Problems
from bayeside.core.messages import Message, listing, suggestion
from bayeside.reading.cells import Cells
from bayeside.reading.kinds import kind_of
from bayeside.reading.levels import is_yes_no, read_categories
from bayeside.reading.opening import Source, check_no_totals, every_row
from bayeside.reading.table import Table
from bayeside.reading.units import check_scale
from bayeside.study import BINARY, Column, Study


@dataclass(frozen=True, eq=False)
class Conformed:
    """One row per input row. `absent` lists the model's columns that the input lacks."""

    frame: pd.DataFrame
    absent: tuple[str, ...]
    notes: tuple[Message, ...]


def conform(
    source: Source,
    columns: Sequence[Column],
    study: Study | None = None,
    *,
    also: Sequence[str] = (),
) -> Conformed:
    """Type the input as `columns` say, and the names in `also` by declaration or inference."""
    table = every_row(source, study)
    if not isinstance(source, Table | pd.DataFrame):
        check_no_totals(table)
    known = {column.name: column for column in columns}
    wanted = list(dict.fromkeys([*known, *also]))
    problems = Problems()
    typed: dict[str, Any] = {}
    used = set()
    for name in wanted:
        found = table.find(name)
        if found is None or (found != name and found in wanted):
            continue
        used.add(found)
        with problems.gather():
            if name not in known:
                typed[name] = _ingredient(table, found)
            elif known[name].levels:
                levels = known[name].levels
                typed[name] = read_categories(table.field(found, levels), levels)
            else:
                typed[name] = _measurement(table, found, known[name])
    problems.refuse()
    # A frame with no columns at all is no wrong file: it asks about patients with nothing known.
    if wanted and table.columns and not typed:
        uses, has = listing(wanted, 30), listing(table.columns, 30)
        raise DataError(Message("reading.no_shared_column", table.where(), uses=uses, has=has))
    absent = tuple(name for name in known if name not in typed)
    if unknown := [name for name in absent if name not in table.study.derived]:
        table.note(Message("reading.absent_columns", table.where(), columns=listing(unknown, 30)))
        spare = [name for name in table.columns if name not in used]
        for name in unknown if len(spare) * len(unknown) < 2000 else ():
            if spare and (hint := suggestion(name, spare)):
                table.note(Message("reading.misnamed_column", table.where(), name=name, hint=hint))
    return Conformed(pd.DataFrame(typed, index=table.index), absent, table.notes)


def type_frame(frame: pd.DataFrame, study: Study | None = None) -> pd.DataFrame:
    """Type every column, and set none aside. Numeric columns stay the numbers that they are."""
    table, problems = every_row(frame, study), Problems()
    typed: dict[str, Any] = {}
    for name in table.columns:
        with problems.gather():
            if (values := _clean_numbers(table, name, "fiu")) is not None:
                typed[name] = values
                continue
            field = table.field(name)
            kind = kind_of(field)
            numeric = not field.cells.categorical and all(
                isinstance(value, int | float | np.number) and not isinstance(value, bool)
                for value in field.cells.values
            )
            if numeric or kind in ("number", "empty"):
                typed[name] = table.numbers(name).to_numpy()
            else:
                typed[name] = table.dates(name).array if kind == "date" else read_categories(field)
    problems.refuse()
    return pd.DataFrame(typed, index=frame.index)


def _clean_numbers(table: Table, name: str, kinds: str) -> Floats | None:
    """A copy of a frame's numeric column, unless it may hold missing-value codes or bad values."""
    source, declared = table.sources[name], table.study.variable(name)
    if isinstance(source, Cells) or source.dtype.kind not in kinds:
        return None
    if isinstance(source.dtype, np.dtype):
        values = source.values.astype(np.float64)
    else:
        values = source.to_numpy(np.float64, copy=True, na_value=np.nan)
    invalid = np.isinf(values)
    if declared.range:
        invalid |= (values < declared.range[0]) | (values > declared.range[1])
    return None if declared.missing or table.study.missing or invalid.any() else values


def _measurement(table: Table, name: str, column: Column) -> Floats:
    values = _clean_numbers(table, name, "fiub")
    if values is None:
        field = table.field(name)
        if column.usual == (0, 1) and field.cells.words and is_yes_no(field.cells.texts):
            codes = read_categories(field, BINARY).codes
            return np.where(codes < 0, np.nan, codes)
        values = table.numbers(name).to_numpy(copy=True)
    check_scale(table, name, values, column)
    return values


def _ingredient(table: Table, name: str) -> Any:
    """A few rows cannot show a column's kind, so the rules that use it say what they need."""
    rules = table.study.derived.values()
    tests = [test for rule in rules for test in rule.conditions if test.column == name]
    compared = any(test.compares_numbers for test in tests) or any(
        rule.bands and rule.bands.column == name for rule in rules
    )
    if not table.study.variable(name).type:
        if compared and table.kind(name) != "binary":
            return table.numbers(name).array
        if not compared and any(not test.equals for test in tests):
            return table.categories(name, BINARY).array
    return table.typed(name, sentinels=False).array
