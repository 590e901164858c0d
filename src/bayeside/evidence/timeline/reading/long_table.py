"""Files of repeated measurements, whatever their layout, as the cells of each variable."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place, listing, suggestion
from bayeside.evidence.timeline.reading.measurements import measurement_columns
from bayeside.reading.cells import occupied
from bayeside.reading.names import Names
from bayeside.reading.opening import Source, read_table
from bayeside.reading.rare import of_patients
from bayeside.reading.table import Table
from bayeside.reading.words import as_text, id_key
from bayeside.study import Study


@dataclass(frozen=True, eq=False)
class Entry:
    """One variable's cells: a column of `table`, and the patient of each row."""

    name: str
    table: Table
    patient: Integers
    # Where its rows are among the records. None for a column of the patients file.
    rows: Integers | slice | None

    @property
    def place(self) -> Place:
        return self.table.where(self.name)

    def extreme_codes(self, count: int) -> tuple[Floats, Floats]:
        """The `extremes` of the cells' codes, which differ where a patient's cells do."""
        codes = self.table.cells(self.name).codes
        return extremes(np.where(codes < 0, np.nan, codes), self.patient, count)

    def per_patient(self, values: Floats, ids: pd.Index, what: str) -> Floats:
        """Each patient's one value. A conflict is refused, by a code that ends in `what`."""
        low, high = extremes(values, self.patient, len(ids))
        conflicts = np.flatnonzero(low < high)
        if not len(conflicts):
            return low
        shown = []
        for number in conflicts[:8].tolist():
            own = self.patient == number
            rows = [self.table.index[own & (values == bound[number])][0] for bound in (low, high)]
            shown.append(Message("timeline.patient_rows", id=as_text(ids[number]), rows=rows))
        # Those past the eighth are only counted.
        patients = listing([*shown, *conflicts[8:]], most=8)
        raise DataError(Message(f"timeline.conflicting.{what}", self.place, patients=patients))


@dataclass(frozen=True, eq=False)
class LongTable:
    """Records in long form, with the patients file if there is one. Ids are in the file's order."""

    table: Table
    ids: pd.Index
    # Whose each record is.
    patient: Integers
    entries: dict[str, Entry]
    # The columns beside the names and results, in a file with a row per measurement.
    beside: frozenset[str]
    patients: Table | None

    @property
    def notes(self) -> tuple[Message, ...]:
        return (*self.table.notes, *(self.patients.notes if self.patients else ()))

    def note(self, message: Message) -> None:
        self.table.note(message)

    def find(self, name: str) -> Entry | None:
        found = self.table.find(name) or (self.patients and self.patients.find(name))
        return self.entries.get(found or Names(self.entries).find(name) or "")

    def require(self, name: str) -> Entry:
        if entry := self.find(name):
            return entry
        code = "timeline.no_column_in_either" if self.patients else "timeline.no_column"
        files = [table.name for table in (self.table, self.patients) if table is not None]
        hint, known = suggestion(name, self.entries), listing(self.entries, 30)
        raise DataError(Message(code, name=name, files=files, hint=hint, known=known))


def read_long_table(
    source: Source, patients_source: Source | None, id_column: str, time_column: str, study: Study
) -> LongTable:
    table = read_table(source, study, keys=(id_column, time_column))
    keys = [table.require(id_column), table.require(time_column)]
    if keys[0] == keys[1]:
        raise DataError(Message("timeline.id_is_time", name=id_column))
    table = _with_ids(table, keys[0])
    patient, spellings, ids = _identify(table, keys[0])
    _of_patients(table, keys[0], patient)
    entries, beside = {}, []
    if layout := measurement_columns(table, keys):
        table = replace(table, names_in=layout[0])
        keys += layout
        beside = [name for name in table.columns if name not in keys]
        for name, rows, part in table.split(*layout):
            entries[name] = Entry(name, part, patient[rows], rows)
        nameless = (table.cells(layout[0]).codes < 0) & (table.cells(layout[1]).codes >= 0)
        if nameless.any():
            rows_shown = listing(table.index[nameless].tolist(), 5)
            table.note(Message("timeline.nameless_values", table.where(layout[0]), rows=rows_shown))
    added = [Entry(n, table, patient, slice(None)) for n in table.columns if n not in keys]
    patients = None
    if patients_source is not None:
        patients, whose = _read_patients(patients_source, id_column, spellings, study)
        own = patients.require(id_column)
        added += [Entry(name, patients, whose, None) for name in patients.columns if name != own]
    names = Names(entries)
    for entry in added:
        if names.find(entry.name) or (entry.rows is None and table.find(entry.name)):
            if entry.rows is not None:
                raise DataError(Message("timeline.name_clash", entry.place, column=layout[0]))
            # The patients file has the last word, as its owner would expect.
            entries.pop(names.find(entry.name) or table.require(entry.name), None)
            table.note(Message("timeline.in_both_files", name=entry.name, file=entry.table.name))
        entries[entry.name] = entry
    return LongTable(table, ids, patient, entries, frozenset(beside), patients)


def extremes(values: Floats, patient: Integers, count: int) -> tuple[Floats, Floats]:
    """Each patient's lowest and highest value, or NaN."""
    low, high = np.full((2, count), np.nan)
    np.fmin.at(low, patient, values)
    np.fmax.at(high, patient, values)
    return low, high


def _of_patients(table: Table, id_column: str, patient: Integers) -> None:
    of_patients(table.whole, table.whole.cells(id_column).codes + 1)
    of_patients(table, patient)


def _with_ids(table: Table, column: str) -> Table:
    """A table in which every row has an id."""
    cells = table.field(column).cells
    blank = cells.codes < 0
    if blank.any():
        filled = occupied(map(table.cells, table.columns), len(table))
        if not filled.all():
            return _with_ids(table.take(filled), column)
    if not len(table):
        raise DataError(Message("timeline.no_records", file=table.name))
    if not blank.any():
        return table
    # A few blanks among ids that never repeat are more likely forgotten than left out.
    once = not blank[0] and (cells.counts == 1).all() and blank.mean() >= 0.25
    if once and (table.cells(column).codes[blank] < 0).all():
        table.note(Message("timeline.ids_filled_down", table.where(column), column=column))
        return table.filled_down(column)
    rows = table.index[blank].tolist()
    place = table.where(column, rows[0])
    raise DataError(Message("timeline.no_id", place, count=len(rows), rows=listing(rows, 5)))


def _identify(table: Table, column: str) -> tuple[Integers, pd.Index, pd.Index]:
    """Each row's patient, and each patient's id: folded, and as first written."""
    cells = table.cells(column)
    merged, spellings = pd.factorize(np.array([id_key(text) for text in cells.texts], object))
    patient, order = pd.factorize(merged[cells.codes])
    # Patients are numbered as they first appear.
    firsts = cells.codes[np.maximum.accumulate(patient).searchsorted(np.arange(len(order)))]
    values = cells.values[firsts]
    if values.dtype.kind == "f" and not (values % 1).any() and np.abs(values).max() < 2**53:
        values = values.astype(np.int64)
    ids = pd.Index(values.tolist(), name=column)
    return patient.astype(np.int32), pd.Index(spellings[order]), ids


def _read_patients(
    source: Source, id_column: str, spellings: pd.Index, study: Study
) -> tuple[Table, Integers]:
    # Formats of numbers and dates hold for both files; the sheet, header and exclusions do not.
    file = study.file.of_other("patients")
    table = read_table(source, study.model_copy(update={"exclude": (), "file": file}))
    column = table.require(id_column)
    patient, own, _ = _identify(table := _with_ids(table, column), column)
    _of_patients(table, column, patient)
    whose = spellings.get_indexer(own)[patient]
    if (whose < 0).all():
        raise DataError(Message("timeline.no_shared_id", table.where(column)))
    if extra := len(np.unique(patient[whose < 0])):
        table.note(Message("timeline.without_records", count=extra, file=table.name))
    if absent := len(spellings) - len(np.unique(whose[whose >= 0])):
        table.note(Message("timeline.not_in_patients_file", file=table.name, count=absent))
    return table.take(whose >= 0), whose[whose >= 0]
