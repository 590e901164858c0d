"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from bayeside.core.errors import DataError
from bayeside.core.messages import listing
from bayeside.reading.extents import check_extents
from bayeside.reading.grid import TOP_ROWS, Grid, filled, grids
from bayeside.reading.limits import MOST_WORKBOOK_CELLS, check_shape
from bayeside.reading.words import is_figure, name_key


def visible_sheets(path: Path) -> list[str]:
    with _opened(path) as book:
        return _visible(book)


def read_workbook(path: Path, sheet: str | None, header_row: int | None) -> Iterator[Grid]:
    with _opened(path) as book:
        if sheet is None:
            chosen = _only_table(path, book)
        elif found := [name for name in book.sheet_names if name_key(name) == name_key(sheet)]:
            chosen = _sheet(book, sheet if sheet in found else found[0])
        else:
            raise DataError(
                f"{path.name} has no sheet {sheet!r}. Its sheets are {listing(book.sheet_names)}."
            )
        name = path.name if len(book.sheet_names) == 1 else f"{path.name}, sheet {chosen.name!r}"
        last_row, last_column = chosen.end or (0, 0)
        check_shape(name, last_row, last_column + 1, MOST_WORKBOOK_CELLS)
        rows = chosen.to_python(skip_empty_area=False, preserve_errors=True)
    from python_calamine import CellError

    texts = (
        [cell.value if type(cell) is CellError else cell for cell in row]
        if CellError in map(type, row)
        else row
        for row in rows
    )
    return grids(name, texts, header_row)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            check_extents(path)
        with (
            path.open("rb") as stream,
            CalamineWorkbook.from_filelike(stream) as book,
        ):
            yield book
    except (CalamineError, zipfile.BadZipFile, ParseError) as error:
        raise DataError(
            f"{path.name} cannot be opened as a workbook ({error}). Remove its password if it has "
            "one, and save it again as .xlsx or CSV."
        ) from None


def _sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _visible(book: Any) -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    return [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]


def _only_table(path: Path, book: Any) -> Any:
    """The one sheet that holds records, among notes, code lists and empty sheets."""
    sheets = [_sheet(book, name) for name in _visible(book)]
    if not sheets:
        raise DataError(f"{path.name} has no visible sheet. Unhide the one that holds the data.")
    used = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    tables = [sheet for sheet in used if _holds_records(sheet)] or used
    if len(tables) > 1:
        raise DataError(
            f"{path.name}: sheets {listing(sheet.name for sheet in tables)} could each be the "
            f'data. Write sheet = "{tables[0].name}" (or another) under [file] in the study file, '
            "or save that sheet as a file of its own."
        )
    return tables[0]


def _holds_records(sheet: Any) -> bool:
    wide = [row for row in map(filled, sheet.to_python(nrows=TOP_ROWS)) if len(row) > 1]
    with_figures = sum(any(map(is_figure, row)) for row in wide[1:])
    repeats = len(wide) > 20 and len({cell for row in wide for cell in row}) < len(wide)
    return repeats or (with_figures >= len(wide) / 2 > 0 and (len(wide) > 5 or sheet.width > 2))
