"""Files of repeated measurements, whatever their layout, as the cells of each variable."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import DataError, refuse
from bayeside.core.messages import counted, listing, suggestion
from bayeside.reading.names import Names
from bayeside.reading.opening import Source, read_table
from bayeside.reading.table import Table
from bayeside.reading.words import as_text, word
from bayeside.study import Study


@dataclass(frozen=True, eq=False)
class Entry:
    """One variable's cells: a column of `table`, and whose each row is."""

    name: str
    table: Table
    patient: Integers
    # Where its rows are among the records. None for a column of the patients file.
    rows: Integers | slice | None

    def per_patient(self, values: Floats, ids: pd.Index, what: str) -> Floats:
        """The one value that each patient has, from a value per row. Conflicts are refused."""
        low, high = extremes(values, self.patient, len(ids))
        conflicts = np.flatnonzero(low < high)
        if not len(conflicts):
            return low
        shown = []
        for number in conflicts[:8].tolist():
            rows = [
                self.table.index[(self.patient == number) & (values == bound[number])][0]
                for bound in (low, high)
            ]
            shown.append(f"{as_text(ids[number])!r} (rows {rows[0]} and {rows[1]})")
        more = f" and {len(conflicts) - 8:,} more" if len(conflicts) > 8 else ""
        raise DataError(
            f"{self.table.where(self.name)}: conflicting {what} for patient {', '.join(shown)}"
            f"{more}. Give each patient one value, and each new stay its own id."
        )


@dataclass(frozen=True, eq=False)
class LongTable:
    """The records, with the patients file if there is one. Patients come in the file's order."""

    table: Table
    ids: pd.Index
    # Whose each record is.
    patient: Integers
    entries: dict[str, Entry]
    # The columns beside `variable` and `value`, in a file with a row per measurement.
    beside: frozenset[str]
    register: Table | None

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.table.notes, *(self.register.notes if self.register else ()))

    def find(self, name: str) -> Entry | None:
        found = self.table.find(name) or (self.register and self.register.find(name))
        return self.entries.get(found or Names(self.entries).find(name) or "")

    def require(self, name: str) -> Entry:
        if (entry := self.find(name)) is None:
            files = self.table.name + (f" or {self.register.name}" if self.register else "")
            hint = "" if self.register else " If it is in another file, give that with --patients."
            raise DataError(
                f"There is no column {name!r} in {files}.{suggestion(name, self.entries)}{hint} "
                f"The columns are {listing(self.entries, 30)}."
            )
        return entry


def read_long_table(
    source: Source, patients: Source | None, id_column: str, time_column: str, study: Study
) -> LongTable:
    table = read_table(source, study)
    keys = [table.require(id_column), table.require(time_column)]
    if keys[0] == keys[1]:
        raise DataError(f"{id_column!r} cannot be both the id and the time. Name two columns.")
    table = _with_ids(table, keys[0])
    patient, spellings, ids = _identify(table, keys[0])
    entries, beside = {}, []
    layout = [found for name in ("variable", "value") if (found := table.find(name))]
    if len(layout) == 2:
        keys += layout
        beside = [name for name in table.columns if name not in keys]
        for name, rows, part in table.split(*layout):
            entries[name] = Entry(name, part, patient[rows], rows)
        nameless = (table.cells(layout[0]).codes < 0) & (table.cells(layout[1]).codes >= 0)
        if nameless.any():
            rows_shown = listing(table.index[nameless].tolist(), 5)
            table.note(f"Left out values with no variable's name (rows {rows_shown}).")
    added = [Entry(n, table, patient, slice(None)) for n in table.columns if n not in keys]
    register = None
    if patients is not None:
        register, whose = _register(patients, id_column, spellings, study)
        own = register.require(id_column)
        added += [Entry(name, register, whose, None) for name in register.columns if name != own]
    names = Names(entries)
    for entry in added:
        if names.find(entry.name) or (entry.rows is None and table.find(entry.name)):
            if entry.rows is not None:
                raise DataError(
                    f"{table.where(entry.name)} is also the name of a variable in column "
                    f"{layout[0]!r}. Rename one of them."
                )
            # The patients file has the last word, as its owner would expect.
            entries.pop(names.find(entry.name) or table.require(entry.name), None)
            table.note(f"Both files have {entry.name!r}: took it from {entry.table.name}.")
        entries[entry.name] = entry
    return LongTable(table, ids, patient, entries, frozenset(beside), register)


def extremes(values: Floats, patient: Integers, count: int) -> tuple[Floats, Floats]:
    """Each patient's lowest and highest value, or NaN."""
    low, high = np.full((2, count), np.nan)
    np.fmin.at(low, patient, values)
    np.fmax.at(high, patient, values)
    return low, high


def _with_ids(table: Table, column: str) -> Table:
    """A table in which every row has an id."""
    cells = table.field(column).cells
    blank = cells.codes < 0
    if blank.any():
        filled = np.zeros(len(table), dtype=bool)
        for name in table.columns:
            filled |= table.cells(name).codes >= 0
        if not filled.all():
            return _with_ids(table.take(filled), column)
    if not len(table):
        raise DataError(f"{table.name} has no records.")
    if not blank.any():
        return table
    # A few blanks among ids that never repeat are more likely forgotten than left out.
    once = not blank[0] and (cells.counts == 1).all() and blank.mean() >= 0.25
    if once and (table.cells(column).codes[blank] < 0).all():
        table.note(f"Column {column!r}: each id is written once, and serves the rows below it.")
        return table.filled_down(column)
    rows = table.index[blank].tolist()
    raise DataError(
        f"{table.where(column, rows[0])} has no id ({counted(len(rows), 'row')}: "
        f"{listing(rows, 5)}). Say whose each record is, or delete it."
    )


def _identify(table: Table, column: str) -> tuple[Integers, pd.Index, pd.Index]:
    """Each row's patient, and each patient's id: folded, and as first written."""
    cells = table.cells(column)
    merged, spellings = pd.factorize(np.array([word(text) for text in cells.texts], object))
    patient, order = pd.factorize(merged[cells.codes])
    firsts = cells.codes[np.unique(patient, return_index=True)[1]]
    values = cells.values[firsts]
    if values.dtype.kind == "f" and not (values % 1).any() and np.abs(values).max() < 2**53:
        values = values.astype(np.int64)
    ids = pd.Index(values.tolist(), name=column)
    return patient.astype(np.int32), pd.Index(spellings[order]), ids


def _register(
    source: Source, id_column: str, spellings: pd.Index, study: Study
) -> tuple[Table, Integers]:
    # The study excludes rows of the records, not of this file.
    table = read_table(source, study.model_copy(update={"exclude": (), "file": _shared(study)}))
    column = table.require(id_column)
    patient, own, _ = _identify(table := _with_ids(table, column), column)
    whose = spellings.get_indexer(own)[patient]
    refuse(
        [f"No id in {table.where(column)} is among the records. Write the ids alike in both."]
        * bool((whose < 0).all())
    )
    if extra := len(np.unique(patient[whose < 0])):
        table.note(f"Left out {counted(extra, 'patient')} of {table.name} with no records.")
    if absent := len(spellings) - len(np.unique(whose[whose >= 0])):
        table.note(f"{table.name} lacks {counted(absent, 'patient')} of the records.")
    return table.take(whose >= 0), whose[whose >= 0]


def _shared(study: Study) -> object:
    """How numbers and dates are written holds for both files, but not the sheet or header."""
    return study.file.model_copy(update={"sheet": None, "header_row": None})
