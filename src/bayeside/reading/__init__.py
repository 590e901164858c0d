"""A user's file becomes a typed frame, or a list of every problem in it.

A typed frame has float64 measurements (NaN is a gap), Categoricals of text (yes/no findings
have exactly the categories `study.BINARY`) and datetime64 dates.

A file passes through four stages:

1. `opening` picks a format (`delimited`, `workbooks`, `labelled`), within `limits` and `extents`.
2. `grid` finds the header and makes untyped `cells`, which a `table` holds under their `names`.
3. Each column is typed on request, as a `field`: `kinds` chooses among `numbers`, `levels` and
   `dates`, which read single cells with `words`.
4. `cohort` prepares a register to learn from (`screening`, `follow_up`, `sentinels`, `totals`),
   and `conforming` prepares new patients for a model (`units`).
"""

from bayeside.core.errors import Problems
from bayeside.reading.conforming import Conformed, conform, type_frame
from bayeside.reading.drafting import draft_study
from bayeside.reading.opening import Source, chunks, read_table, sheet_names
from bayeside.reading.screening import reason_to_set_aside
from bayeside.reading.study_file import load_study
from bayeside.reading.table import Table

__all__ = [
    "Conformed",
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
