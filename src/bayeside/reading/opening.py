"""From a path or a DataFrame to a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from bayeside.core.errors import DataError, Problems
from bayeside.core.messages import DATA_FRAME, Message, Place, listing
from bayeside.core.user_files import file_errors
from bayeside.reading import odk, redcap
from bayeside.reading.cells import cells_of, occupied
from bayeside.reading.delimited import read_delimited, read_zipped
from bayeside.reading.grid import Grid, stacked
from bayeside.reading.headers import Heading
from bayeside.reading.labelled import read_labelled
from bayeside.reading.limits import check_shape
from bayeside.reading.names import study_names
from bayeside.reading.naming import check_distinct, named_table
from bayeside.reading.rare import pooled
from bayeside.reading.table import Table
from bayeside.reading.totals import without_totals
from bayeside.reading.workbooks import read_workbook, visible_sheets
from bayeside.study import Study, disclosure
from bayeside.study.derived import derive, holds
from bayeside.study.layout import Layout

Source: TypeAlias = str | PathLike[str] | pd.DataFrame | Table
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    source: Source,
    study: Study | None = None,
    *,
    keys: Sequence[str] = (),
) -> Table:
    """The records of a file or frame: header found, study applied, a file's empty rows dropped.

    A `Table` is returned as it is, with the study that it was read under. With `keys`, the
    columns that name a row of repeated measurements, a REDCap record's events stay apart.
    """
    if isinstance(source, Table):
        return source
    table = _without_excluded(every_row(source, study, blank_rows=False, keys=keys))
    if not disclosure.current().studies:
        return table
    # New patients may bring a model new categories, but no rare ones.
    return _with_timed_outcomes(replace(table, pool=pooled))


def _with_timed_outcomes(table: Table) -> Table:
    """A derived outcome that has a horizon becomes a column, and so is timed as any other is."""
    study = table.study
    for name, declared in study.outcomes.items():
        if declared.horizon and name in study.derived and not table.find(name):
            parts = filter(table.find, sorted(study.ingredients(name)))
            if name in (frame := derive(table.typed_frame(parts, sentinels=False), study)):
                table = table.with_column(name, frame[name])
    return table


def every_row(
    source: Source,
    study: Study | None,
    *,
    blank_rows: bool = True,
    keys: Sequence[str] = (),
) -> Table:
    """A table with no row excluded. Without `blank_rows`, only rows that are records."""
    if isinstance(source, Table):
        return source
    study = study or Study()
    if isinstance(source, pd.DataFrame):
        return _of_frame(source, study, blank_rows, keys)
    if not isinstance(source, str | PathLike):
        raise DataError(Message("reading.not_a_source", given=type(source).__name__))
    path, layout = Path(source), study.file
    changes = {"hidden_rows": "keep"} if blank_rows else {}
    blocks = _grids(path, layout.model_copy(update=changes))
    return without_totals(_of_grid(stacked(list(blocks)), path, study, blank_rows, keys))


def chunks(source: Source, study: Study | None = None, rows: int = 100_000) -> Iterator[Table]:
    """Every row to predict for, blank ones too, in tables of about `rows` rows.

    Hidden and rejected rows stay too, so that the risks line up with the file.
    """
    study = study or Study()
    if not isinstance(source, str | PathLike):
        yield every_row(source, study)
        return
    whole = any(variable.fill_down for variable in study.variables.values())
    pending: list[Grid] = []
    path, waiting, commas = Path(source), 0, False
    for grid in _grids(path, study.file.model_copy(update={"hidden_rows": "keep"})):
        pending.append(grid)
        waiting += len(grid.rows)
        whole = whole or redcap.is_export(grid.texts, grid.columns[-1], study.file)
        # A few last rows stay with those before, which show how their cells are to be read.
        if not whole and waiting - len(pending[-2:][0].rows) - len(grid.rows) >= rows:
            table = _of_grid(stacked(pending[:-2]), path, study, blank_rows=True)
            table = replace(table, follows_decimal_commas=commas)
            commas = table.shows_decimal_commas
            yield table
            pending = pending[-2:]
            waiting = sum(len(held.rows) for held in pending)
    table = without_totals(_of_grid(stacked(pending), path, study, blank_rows=True))
    yield replace(table, follows_decimal_commas=commas)


def sheet_names(path: str | PathLike[str]) -> list[str]:
    """A workbook's visible sheets. Other files have none."""
    with file_errors(Path(path)):
        return visible_sheets(Path(path)) if _is_workbook(Path(path)) else []


def _is_workbook(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) in _WORKBOOK_SIGNATURES and path.suffix.lower() != ".zip"


def _grids(path: Path, layout: Layout) -> Iterator[Grid]:
    with file_errors(path):
        if _is_workbook(path):
            yield from read_workbook(path, layout)
        elif path.suffix.lower() == ".zip":
            yield from read_zipped(path, layout)
        elif path.suffix.lower() in (".sav", ".zsav", ".dta"):
            yield read_labelled(path)
        else:
            yield from read_delimited(path, layout)


def _of_frame(frame: pd.DataFrame, study: Study, blank_rows: bool, keys: Sequence[str]) -> Table:
    check_shape(DATA_FRAME, len(frame), frame.shape[1], cells=frame.size)
    headings = [str(heading) for heading in frame.columns.tolist()]
    from_redcap = bool(headings) and redcap.is_export(headings, frame.iloc[:, -1], study.file)
    if from_redcap or odk.added_columns(headings):
        columns = [cells_of(column) for _, column in frame.items()]
        grid = Grid(DATA_FRAME, list(map(Heading, headings)), columns, frame.index.to_numpy())
        table = _of_grid(grid, Path(), study, blank_rows, keys)
        index = frame.index if len(table) == len(frame) else table.index.rename(frame.index.name)
        return replace(table, index=index)
    names = study_names(headings, study)
    check_distinct(Place(DATA_FRAME), names, names)
    sources = {name: column for name, (_, column) in zip(names, frame.items(), strict=True)}
    renamed = {name: old for name, old in zip(names, headings, strict=True) if name != old}
    return _filled_down(Table(DATA_FRAME, study, frame.index, sources, renamed))


def _of_grid(
    grid: Grid, path: Path, study: Study, blank_rows: bool, keys: Sequence[str] = ()
) -> Table:
    # A form keeps the names that its model's variables had in REDCap.
    if not odk.added_columns(grid.texts) and redcap.is_export(
        grid.texts, grid.columns[-1], study.file
    ):
        fields = {}
        if study.file.dictionary:
            blocks = _grids(path.parent / study.file.dictionary, Layout(header_row=1))
            fields = redcap.read_dictionary(stacked(list(blocks)))
        grid = redcap.records(grid, fields, study, keys, blank_rows)
    else:
        grid = odk.submissions(grid, study, keys, blank_rows)
    table = named_table(grid, study)
    if not (used := occupied(grid.columns, len(table))).all():
        rows = listing(grid.rows[~used].tolist(), 5)
        code = "reading.empty_rows_kept" if blank_rows else "reading.empty_rows_skipped"
        table.note(Message(code, table.where(), count=(~used).sum(), rows=rows))
        table = table if blank_rows else table.take(used)
    if not len(table):
        raise DataError(Message("reading.no_rows", table.where()))
    return _filled_down(table)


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
