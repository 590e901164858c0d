"""Noticing that each row runs from a start to a stop, where the user named no end."""

import numpy as np

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.core.questions import Choice, Question, ask, collecting
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.evidence.timeline.reading.long_table import LongTable
from bayeside.evidence.timeline.reading.stays import follows_on, read_times, successive_rows
from bayeside.model.encoders import Clock

# This share of a patient's later rows start where the one before stopped, or on the morrow.
LEAST_JOINED = 0.9


def likely_end(long_table: LongTable, time: str, clock: Clock, outcome: str) -> str | None:
    """The column of stops, as the study says or else as is asked."""
    table, patient = long_table.table, long_table.patient
    if (declared := TimelineOptions.of(table.study).end) is not None:
        return declared or None
    whole = (name for name, entry in long_table.entries.items() if isinstance(entry.rows, slice))
    starts = read_times(table, time, clock)
    if not (names := [name for name in whole if table.kind(name) == table.kind(time)]):
        return None
    earlier, later = successive_rows(patient, starts)
    for name in names if len(earlier) else ():
        try:
            with collecting():
                stops = read_times(table, name, clock)
        except DataError:
            continue
        joined, lengths = follows_on(stops[earlier], starts[later], clock), stops - starts
        if joined.mean() < LEAST_JOINED or (lengths < 0).any() or not (lengths > 0).any():
            continue
        # With daily rows, the number of the visit is the next row's day too.
        if np.nanstd(lengths) or _changes(long_table, outcome):
            stop = Choice(Message("timeline.choice.stop"), {"timeline": {"end": name}})
            other = Choice(Message("timeline.choice.no_stop"), {"timeline": {"end": ""}})
            asked = Message("timeline.stop", long_table.entries[name].place, time=time)
            ask(Question(asked, (stop, other), stop))
            return name
    return None


def _changes(long_table: LongTable, column: str) -> bool:
    low, high = long_table.require(column).extreme_codes(len(long_table.ids))
    return bool((low < high).any())
