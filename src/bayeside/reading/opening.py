"""From a path or a DataFrame to a table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from bayeside.core.errors import DataError, Problems, refuse
from bayeside.core.files import file_errors
from bayeside.core.messages import counted, listing
from bayeside.reading.delimited import read_delimited
from bayeside.reading.extents import column_letters
from bayeside.reading.grid import Grid, stacked
from bayeside.reading.labelled import read_labelled
from bayeside.reading.limits import check_shape
from bayeside.reading.names import study_names
from bayeside.reading.table import Table
from bayeside.reading.totals import check_no_totals
from bayeside.reading.words import word
from bayeside.reading.workbooks import read_workbook, visible_sheets
from bayeside.study import Study
from bayeside.study.derived import holds

Source: TypeAlias = str | PathLike[str] | pd.DataFrame | Table
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(source: Source, study: Study | None = None, *, sheet: str | None = None) -> Table:
    """The records of a file or frame: header found, study applied, a file's empty rows dropped.

    A `Table` is returned as it is, with the study that it was read under.
    """
    if isinstance(source, Table):
        return source
    table = every_row(source, study, sheet=sheet, blank_rows=False)
    table = _without_excluded(table)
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
        raise DataError(
            f"Give a file's path or a pandas DataFrame, not this {type(source).__name__}. "
            'For one patient, write pd.DataFrame([{"age": 60}]).'
        )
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
    check_shape("The data frame", len(frame), frame.shape[1], cells=frame.size)
    headings = [str(heading) for heading in frame.columns.tolist()]
    names = study_names(headings, study)
    _check_distinct("The data frame", names, names)
    sources = {name: column for name, (_, column) in zip(names, frame.items(), strict=True)}
    renamed = {name: old for name, old in zip(names, headings, strict=True) if name != old}
    return _filled_down(Table("The data frame", study, frame.index, sources, renamed))


def _of_grid(grid: Grid, study: Study, blank_rows: bool) -> Table:
    headings = [text or f"column {column_letters(i)}" for i, text in enumerate(grid.header)]
    names = study_names(headings, study)
    _check_distinct(grid.name, names, [word(name) for name in names])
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
        what = "kept as patients of whom nothing is known" if blank_rows else "skipped"
        table.note(f"{grid.name}: {counted(int((~occupied).sum()), 'empty row')} {what} ({rows}).")
        table = table if blank_rows else table.take(occupied)
    if not len(table):
        raise DataError(f"{grid.name} has column names but no rows below them.")
    return _filled_down(table)


def _check_distinct(source: str, names: Sequence[str], keys: Sequence[str]) -> None:
    if len(set(keys)) < len(keys):
        refuse(
            f"{source}: duplicate column name {names[keys.index(key)]!r}, in columns "
            f"{' and '.join(column_letters(i) for i, other in enumerate(keys) if other == key)}. "
            "Give each column its own name, or delete the copy."
            for key, count in Counter(keys).items()
            if count > 1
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
            elif table.name == "The data frame":
                raise DataError(
                    "The study excludes rows by their number in a file, which a data frame does "
                    "not have. Pass the file's path, or exclude them with `where`."
                )
            else:
                chosen = table.index.isin(rule.rows)
            for condition in rule.where:
                name = table.require(condition.column)
                by_text = not condition.compares_numbers and table.kind(name) in ("number", "text")
                column = table.categories(name) if by_text else table.typed(name, sentinels=False)
                chosen = chosen & (holds(condition, column) == 1)
            reason = f": {rule.reason}" if rule.reason else ""
            table.note(f"The study excludes {counted(int(chosen.sum()), 'row')}{reason}.")
            table = table.take(~chosen) if chosen.any() else table
    problems.refuse()
    if before and not len(table):
        raise DataError(
            f"The study excludes every row of {table.name}. Check its [[exclude]] rules."
        )
    return replace(table, excluded=before - len(table))
