"""A user's file becomes a typed frame, or a list of every problem in it.

A typed frame has float64 measurements (NaN is missing), Categoricals of text (yes/no findings
have exactly the categories `study.BINARY`) and datetime64 dates.

A file passes through four stages:

1. `opening` picks a format (`delimited`, `workbooks`, `labelled`), within `limits`.
2. `grid` makes untyped `cells` under the `headers`; `redcap` and `odk` undo what their servers
   add; and a `table` holds the columns under the names that `naming` gives them.
3. The table hands one column at a time, as a `cells.Field`, to `numbers`, `levels` or `dates`,
   as `kinds` chooses. These read single cells with `words`, and know nothing of tables.
4. `screening` finds the columns that should not predict, and `conforming` prepares new patients
   for a model (`units`).
"""

from bayeside.core.errors import Problems
from bayeside.reading.conforming import conform, type_frame
from bayeside.reading.opening import Source, chunks, read_table, sheet_names
from bayeside.reading.screening import reason_to_set_aside
from bayeside.reading.study_file import draft_study, load_study
from bayeside.reading.table import Table

__all__ = [
    "Problems",
    "Source",
    "Table",
    "chunks",
    "conform",
    "draft_study",
    "load_study",
    "read_table",
    "reason_to_set_aside",
    "sheet_names",
    "type_frame",
]
