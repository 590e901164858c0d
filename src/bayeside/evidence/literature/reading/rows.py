"""Rows of a table of studies that are no study of their own: totals, repeats and faulty rows."""

import re
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from bayeside.core.messages import DATA_FRAME, Message, Place, listing
from bayeside.core.questions import Choice
from bayeside.evidence.literature.reading.factors import key

# "Total", "Subtotal (95% CI)", "Overall (I-squared = 0%)", or any name with a level of confidence.
_SUMMARY = re.compile(
    r"(sub|sous)? ?(pooled|overall|total|summary|combined|meta analysis)( ?\(.*\))?"
    r"|.*\([^()]*\b9[059] ?%[^()]*\)|(fixed|common|random) effects?( model)?"
)


def names_summary(study: str) -> bool:
    return bool(_SUMMARY.fullmatch(key(study)))


def sums_the_others(tables: Sequence[tuple[float, ...]]) -> list[bool]:
    """For each of one factor's 2×2 tables, whether it is the sum of two or more others."""
    if len(counted := [table for table in tables if table]) < 3:
        return [False] * len(tables)
    half = tuple(np.sum(counted, axis=0) / 2)
    return [table == half for table in tables]


def leaving_out(place: Place, rows: Iterable[Hashable]) -> tuple[Choice, ...]:
    """The choice to do without these rows. A data frame has none, having no row numbers."""
    if place.file == DATA_FRAME:
        return ()
    rows = list(rows)
    label = Message("literature.choice.leave_out", rows=listing(rows), count=len(rows))
    return (Choice(label, {"literature": {"exclude": [{"rows": rows}]}}),)
