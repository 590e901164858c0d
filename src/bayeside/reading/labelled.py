"""SPSS and Stata files, with their labels and declared missing codes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place
from bayeside.reading.cells import cells_of
from bayeside.reading.grid import Grid
from bayeside.reading.headers import Heading
from bayeside.reading.limits import MOST_CELLS, MOST_ROWS, check_shape, check_size
from bayeside.reading.words import as_text


def read_labelled(path: Path) -> Grid:
    """Rows are numbered as in those programs' data views, from 1."""
    import pyreadstat

    read = _read_stata if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    try:
        _, about = read(path, metadataonly=True)
        check_shape(path.name, about.number_rows or 0, len(about.column_names))
        row_bytes = sum(about.variable_storage_width.values())
        check_size(path.name, (about.number_rows or 0) * row_bytes)
        # Some programs leave the number of rows unstated.
        most = min(MOST_ROWS, MOST_CELLS // max(len(about.column_names), 1))
        frame, about = read(path, row_limit=most + 1)
        check_shape(path.name, *frame.shape)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise DataError(
            Message("reading.unreadable_labelled", Place(path.name), cause=str(error))
        ) from None
    columns = []
    for name, column in frame.items():
        labels = about.variable_value_labels.get(name, {})
        named = {as_text(code): as_text(label) for code, label in labels.items() if label}
        cells = replace(cells_of(column), labels=named)
        if about.readstat_variable_types[name] == "float" and cells.values.dtype.kind == "f":
            # Stata keeps 38.1 as 38.099998, which would fall below a threshold of 38.1.
            cells = replace(cells, values=cells.values.astype(np.float32).astype(str).astype(float))
        columns.append(cells)
    titles = about.column_names_to_labels
    header = [Heading(name, label=as_text(titles.get(name))) for name in frame.columns]
    return Grid(path.name, header, columns, np.arange(len(frame)) + 1)


def _read_stata(path: Path, **options: Any) -> Any:
    """Up to Stata 13 a file states no encoding: R and Macs write UTF-8, and Windows its own."""
    import pyreadstat

    try:
        return pyreadstat.read_dta(path, encoding="utf-8", **options)
    except (pyreadstat.ReadstatError, UnicodeError):
        return pyreadstat.read_dta(path, **options)
