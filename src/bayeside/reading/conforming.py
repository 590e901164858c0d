"""Reading new patients in the terms of an existing model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing, suggestion
from bayeside.reading.cells import Cells, Field
from bayeside.reading.codes import without_zeros
from bayeside.reading.faults import Fault, FaultLog, together
from bayeside.reading.impossible import likely_units, possible_range, without_impossible
from bayeside.reading.kinds import kind_of
from bayeside.reading.levels import is_yes_no, read_categories
from bayeside.reading.names import but_for_unit
from bayeside.reading.numbers import read_numbers
from bayeside.reading.opening import Source, every_row
from bayeside.reading.rare import of_patients
from bayeside.reading.table import Table
from bayeside.reading.units import check_scale
from bayeside.study import BINARY, Column, Study, disclosure
from bayeside.study.dictionary import unit_label
from bayeside.study.units import heading_unit


@dataclass(frozen=True, eq=False)
class Conformed:
    """One row per input row. `absent` lists the model's columns that the input lacks."""

    frame: pd.DataFrame
    absent: tuple[str, ...]
    notes: tuple[Message, ...]
    # The cells that could not be taken as they stood. `frame` has them as missing, or as "other".
    faults: tuple[Fault, ...] = ()

    def fault_kinds(self) -> pd.DataFrame:
        """Like `frame`, for the columns with any fault: each cell's kind of fault, or None."""
        kinds = {fault.column: np.full(len(self.frame), None) for fault in self.faults}
        for fault in self.faults:
            kinds[fault.column][fault.rows] = fault.kind
        return pd.DataFrame(kinds, index=self.frame.index, dtype=object)


def conform(
    source: Source,
    columns: Sequence[Column],
    study: Study | None = None,
    *,
    also: Sequence[str] = (),
    asks: bool = True,
    checks_scale: bool = True,
) -> Conformed:
    """Type the input as `columns` say, and the names in `also` by declaration or inference.

    Unless it `asks`, faulty cells are only noted, for the caller to judge row by row.
    Rows that are one patient's many values say little of the unit: turn off `checks_scale`.
    """
    table = every_row(source, study)
    # Without `asks`, the rows are only scored for whoever gave them, and need not be held.
    if asks:
        of_patients(table)
        disclosure.current().columns.extend(columns)
    known = {column.name: column for column in columns}
    wanted = list(dict.fromkeys([*known, *also]))
    headings = _headings(table, wanted)
    table = _under_names(table, headings, FaultLog(asks))
    typed: dict[str, Any] = {}
    with together(table.study) as problems:
        for name in headings:
            with problems.gather():
                if name not in known:
                    typed[name] = _ingredient(table, name)
                elif levels := known[name].levels:
                    field = replace(table.field(name, levels), model=known[name])
                    typed[name] = read_categories(field, levels)
                else:
                    typed[name] = _measurement(table, name, known[name], checks_scale)
    # A frame with no columns at all is no wrong file: it asks about patients with nothing known.
    if wanted and table.columns and not typed:
        uses, has = listing(wanted, 30), listing(table.columns, 30)
        raise DataError(Message("reading.no_shared_column", table.where(), uses=uses, has=has))
    absent = tuple(name for name in known if name not in typed)
    if unknown := [name for name in absent if name not in table.study.derived]:
        table.note(Message("reading.absent_columns", table.where(), columns=listing(unknown, 30)))
        spare = [name for name in table.columns if name not in typed]
        for name in unknown if len(spare) * len(unknown) < 2000 else ():
            if spare and (hint := suggestion(name, spare)):
                table.note(Message("reading.misnamed_column", table.where(), name=name, hint=hint))
    frame = pd.DataFrame(typed, index=table.index)
    return Conformed(frame, absent, table.notes, tuple(table.log.faults))


def _headings(table: Table, wanted: Sequence[str]) -> dict[str, str]:
    """The table's column for each name that it has, be it with another unit in its heading."""
    found = {name: table.find(name) for name in wanted}
    if absent := [name for name, heading in found.items() if heading is None]:
        found |= but_for_unit(absent, [n for n in table.columns if n not in found.values()])
    return {n: h for n, h in found.items() if h is not None and (h == n or h not in wanted)}


def _under_names(table: Table, headings: Mapping[str, str], log: FaultLog) -> Table:
    """The table with these columns called as the model and its study call them."""
    renamed = {name: heading for name, heading in headings.items() if name != heading}
    sources = {n: source for n, source in table.sources.items() if n not in renamed.values()}
    sources |= {name: table.sources[heading] for name, heading in renamed.items()}
    written = {name: table.headings.get(heading) or heading for name, heading in renamed.items()}
    return replace(table, sources=sources, headings={**table.headings, **written}, log=log)


def type_frame(frame: pd.DataFrame, study: Study | None = None) -> pd.DataFrame:
    """Type every column, and set none aside. Numeric columns stay the numbers that they are."""
    table = every_row(frame, study)
    typed: dict[str, Any] = {}
    with together(table.study) as problems:
        for name in table.columns:
            with problems.gather():
                typed[name] = _as_given(table, name)
    return pd.DataFrame(typed, index=frame.index)


def _as_given(table: Table, name: str) -> Any:
    if (values := _clean_numbers(table, name, "fiu")) is not None:
        return values
    field = table.field(name)
    kind = kind_of(field)
    numeric = not field.cells.categorical and all(
        isinstance(value, int | float | np.number) and not isinstance(value, bool)
        for value in field.cells.values
    )
    if (numeric and not field.declared.blank) or kind in ("number", "empty"):
        return table.numbers(name).to_numpy()
    return table.dates(name).array if kind == "date" else read_categories(field)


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
    converted = declared.convert or declared.written_in
    recoded = converted or declared.missing or declared.read_as or declared.blank
    return None if recoded or table.study.missing or invalid.any() else values


def _measurement(table: Table, name: str, column: Column, checks_scale: bool) -> Floats:
    values = _clean_numbers(table, name, "fiub")

    def field() -> Field:
        return replace(table.field(name), model=column)

    has_unit = name in table.headings and any(map(heading_unit, (table.headings[name], name)))
    if values is None or has_unit or (column.usual and column.usual[0] > 0 and not values.all()):
        found = field()
        # A published coefficient does not say whether it is for a measurement or for a yes.
        if column.usual in ((0, 1), None) and found.cells.words and is_yes_no(found.cells.texts):
            codes = read_categories(found, BINARY).codes
            return np.where(codes < 0, np.nan, codes)
        numbers = read_numbers(found, lambda: table.shows_decimal_commas)
        values = found.cells.spread(without_zeros(found, numbers), np.nan)
    scaled = check_scale(table, name, values, column, leaves_out=True) if checks_scale else values
    possible = _possible(table, name, scaled, column, field)
    for fault in table.log.faults:
        if (fault.column, fault.kind) == (name, "unit"):
            _name_likely_unit(table, name, values[fault.rows], column)
    return possible


def _name_likely_unit(table: Table, name: str, values: Floats, column: Column) -> None:
    entry, units = likely_units(name, table.study.variable(name), values, column)
    if entry and (others := [unit for unit in entry.fitting_units(values) if unit not in units]):
        likely, own = (list(map(unit_label, each)) for each in (others, units))
        progress.note(Message("reading.likely_unit", table.where(name), others=likely, own=own))


def _possible(
    table: Table, name: str, values: Floats, column: Column, field: Callable[[], Field]
) -> Floats:
    declared = table.study.variable(name)
    # A model that withholds its usual range, as the estimator does, takes numbers as they come.
    withheld = column.usual is None and column.median is not None
    low, high = column.usual or (np.inf, -np.inf)
    if not declared.range and (withheld or not ((values < low) | (values > high)).any()):
        return values
    return without_impossible(values, possible_range(name, declared, values, column), field)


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
