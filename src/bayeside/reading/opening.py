"""From a path or a DataFrame to a table."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from bayeside.core.errors import DataError, Problems, refuse
from bayeside.core.files import file_errors
from bayeside.core.messages import DATA_FRAME, Message, Place, listing
from bayeside.reading.cells import Cells
from bayeside.reading.delimited import read_delimited
from bayeside.reading.grid import Grid, stacked
from bayeside.reading.labelled import read_labelled
from bayeside.reading.limits import check_shape
from bayeside.reading.names import study_names
from bayeside.reading.table import Table
from bayeside.reading.words import is_figure, word
from bayeside.reading.workbooks import column_letters, read_workbook, visible_sheets
from bayeside.study import Study
from bayeside.study.derived import holds

Source: TypeAlias = str | PathLike[str] | pd.DataFrame | Table
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TOTAL = re.compile(
    r"(grand |sous-|sub-?)?(total|totals|totaux|sum|somme|mean|average|moyenne|median|mediane)"
    r"( general| patients)? ?(\(.*\))? ?:?"
)


def read_table(source: Source, study: Study | None = None, *, sheet: str | None = None) -> Table:
    """The records of a file or frame: header found, study applied, a file's empty rows dropped.

    A `Table` is returned as it is, with the study that it was read under.
    """
    if isinstance(source, Table):
        return source
    table = _without_excluded(every_row(source, study, sheet=sheet, blank_rows=False))
    if not isinstance(source, pd.DataFrame):
        check_no_totals(table)
    return table


def every_row(
    source: Source, study: Study | None, *, sheet: str | None = None, blank_rows: bool = True
) -> Table:
    """A table with no row excluded."""
    if isinstance(source, Table):
        return source
    study = study or Study()
    if isinstance(source, pd.DataFrame):
        return _of_frame(source, study)
    if not isinstance(source, str | PathLike):
        raise DataError(Message("reading.not_a_source", given=type(source).__name__))
    return _of_grid(stacked(list(_grids(Path(source), study, sheet))), study, blank_rows)


def chunks(source: Source, study: Study | None = None, rows: int = 100_000) -> Iterator[Table]:
    """Every row to predict for, blank ones too, in tables of about `rows` rows."""
    study = study or Study()
    if isinstance(source, Table | pd.DataFrame):
        yield every_row(source, study)
        return
    whole = any(variable.fill_down for variable in study.variables.values())
    pending: list[Grid] = []
    waiting, commas = 0, False
    for grid in _grids(Path(source), study, None):
        pending.append(grid)
        waiting += len(grid.rows)
        # A few last rows stay with those before, which show how their cells are to be read.
        if not whole and waiting - len(pending[-2:][0].rows) - len(grid.rows) >= rows:
            table = _of_grid(stacked(pending[:-2]), study, blank_rows=True)
            table = replace(table, follows_decimal_commas=commas)
            commas = table.shows_decimal_commas
            yield table
            pending = pending[-2:]
            waiting = sum(len(held.rows) for held in pending)
    table = _of_grid(stacked(pending), study, blank_rows=True)
    check_no_totals(table)
    yield replace(table, follows_decimal_commas=commas)


def sheet_names(path: str | PathLike[str]) -> list[str]:
    """A workbook's visible sheets. Other files have none."""
    with file_errors(Path(path)):
        return visible_sheets(Path(path)) if _is_workbook(Path(path)) else []


def _is_workbook(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) in _WORKBOOK_SIGNATURES


def _grids(path: Path, study: Study, sheet: str | None) -> Iterator[Grid]:
    with file_errors(path):
        if _is_workbook(path):
            yield from read_workbook(path, sheet or study.file.sheet, study.file.header_row)
        elif path.suffix.lower() in (".sav", ".zsav", ".dta"):
            yield read_labelled(path)
        else:
            yield from read_delimited(path, study.file.header_row)


def _of_frame(frame: pd.DataFrame, study: Study) -> Table:
    check_shape(DATA_FRAME, len(frame), frame.shape[1], cells=frame.size)
    headings = [str(heading) for heading in frame.columns.tolist()]
    names = study_names(headings, study)
    _check_distinct(Place(DATA_FRAME), names, names)
    sources = {name: column for name, (_, column) in zip(names, frame.items(), strict=True)}
    renamed = {name: old for name, old in zip(names, headings, strict=True) if name != old}
    return _filled_down(Table(DATA_FRAME, study, frame.index, sources, renamed))


def _of_grid(grid: Grid, study: Study, blank_rows: bool) -> Table:
    headings = [text or f"column {column_letters(i)}" for i, text in enumerate(grid.header)]
    names = study_names(headings, study)
    _check_distinct(Place(grid.name), names, [word(name) for name in names])
    used = [i for i, cells in enumerate(grid.columns) if grid.header[i] or len(cells.values)]
    table = Table(
        grid.name,
        study,
        pd.Index(grid.rows, name="row"),
        {names[i]: grid.columns[i] for i in used},
        {names[i]: grid.header[i] for i in used if names[i] != grid.header[i]},
        {names[i]: grid.labels[headings[i]] for i in used if headings[i] in grid.labels},
    )
    for note in grid.notes:
        table.note(note)
    occupied = np.zeros(len(table), dtype=bool)
    for cells in grid.columns:
        occupied |= cells.codes >= 0
    if not occupied.all():
        rows = listing(grid.rows[~occupied].tolist(), 5)
        code = "reading.empty_rows_kept" if blank_rows else "reading.empty_rows_skipped"
        table.note(Message(code, table.where(), count=(~occupied).sum(), rows=rows))
        table = table if blank_rows else table.take(occupied)
    if not len(table):
        raise DataError(Message("reading.no_rows", table.where()))
    return _filled_down(table)


def _check_distinct(place: Place, names: Sequence[str], keys: Sequence[str]) -> None:
    positions = defaultdict(list)
    for position, key in enumerate(keys):
        positions[key].append(position)
    refuse(
        Message("reading.duplicate_column", place, name=names[at[0]], at=map(column_letters, at))
        for at in positions.values()
        if len(at) > 1
    )


def _filled_down(table: Table) -> Table:
    for name, variable in table.study.variables.items():
        if variable.fill_down and table.find(name):
            table = table.filled_down(name)
    return table


def _without_excluded(table: Table) -> Table:
    rules, before, problems = table.study.exclude, len(table), Problems()
    # Numbered rows go first, since they may hold the very cells that cannot be typed.
    for rule in sorted(rules, key=lambda rule: bool(rule.where)):
        with problems.gather():
            if not rule.rows:
                chosen = np.ones(len(table), dtype=bool)
            elif table.name == DATA_FRAME:
                raise DataError(Message("reading.frame_has_no_row_numbers", table.where()))
            else:
                chosen = table.index.isin(rule.rows)
            for condition in rule.where:
                name = table.require(condition.column)
                by_text = not condition.compares_numbers and table.kind(name) in ("number", "text")
                column = table.categories(name) if by_text else table.typed(name, sentinels=False)
                chosen = chosen & (holds(condition, column) == 1)
            code = "reading.excluded_because" if rule.reason else "reading.excluded"
            table.note(Message(code, table.where(), count=chosen.sum(), reason=rule.reason))
            table = table.take(~chosen) if chosen.any() else table
    problems.refuse()
    if before and not len(table):
        raise DataError(Message("reading.all_excluded", table.where()))
    return replace(table, excluded=before - len(table))


def check_no_totals(table: Table) -> None:
    """Refuse a row of totals or means among the last three."""
    columns = [table.cells(name) for name in table.columns]
    for row in range(max(len(table) - 3, 2), len(table)):
        present = [cells for cells in columns if cells.codes[row] >= 0]
        if present and (_says_total(present, row) or _adds_up(present, row)):
            number = table.index[row]
            raise DataError(Message("reading.totals_row", table.where(row=number), row=number))


def _says_total(columns: list[Cells], row: int) -> bool:
    words = [cells for cells in columns if not is_figure(cells.values[cells.codes[row]])]
    # A row's label comes first; further along, "total" or "average" is a patient's category.
    return columns[0] in words and all(
        _TOTAL.fullmatch(word(cells.values[cells.codes[row]]))
        and cells.counts[cells.codes[row]] == 1
        for cells in words
    )


def _adds_up(columns: list[Cells], row: int) -> bool:
    """Whether most of the row's numbers are the sums of their columns."""
    sums = numeric = 0
    for cells in columns:
        code = cells.codes[row]
        if is_figure(cells.values[code]):
            numeric += 1
            if cells.counts[code] == 1 and cells.counts.sum() > 8:
                value, whole = cells.plain[code], np.nansum(cells.plain * cells.counts)
                sums += bool(value > 2 and abs(whole - 2 * value) <= 1e-4 * value)
    return sums >= max(2, numeric / 2)
