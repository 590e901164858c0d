"""Joining the rows that REDCap writes for a record's events and repeated forms."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Integers
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place, listing
from bayeside.core.questions import Choice, Question, ask
from bayeside.reading.cells import Cells, occupied
from bayeside.reading.grid import Grid
from bayeside.reading.names import Names
from bayeside.study.layout import Layout

EVENT = ("redcap_event_name", "Event Name")
INSTRUMENT = ("redcap_repeat_instrument", "Repeat Instrument")
INSTANCE = ("redcap_repeat_instance", "Repeat Instance")
_ARM = re.compile(r"_arm_\d+[a-z]?$| \(Arm \d+.*\)$")
# A column with more values than this is no outcome.
_MOST_ENDINGS = 8


def joined_events(grid: Grid, unused: Collection[int], layout: Layout, every_row: bool) -> Grid:
    """A row per record. Each column's band is the event that it was taken from, if a later one.

    A gap at a column's first event is not filled from a later one, which would be hindsight.
    With `every_row`, each of the file's rows stays, and holds its whole record.
    """
    texts, place = grid.texts, Place(grid.name)
    if not {*EVENT, *INSTANCE} & set(texts):
        return grid
    numbers, used = grid.rows, occupied(grid.columns, len(grid.rows))
    whole, grid = grid, grid.take(used)
    if texts[0] in (*EVENT, *INSTRUMENT) or (grid.columns[0].codes < 0).any():
        raise DataError(Message("reading.redcap.no_record", place))
    record = pd.factorize(grid.columns[0].codes)[0]
    firsts = np.unique(record, return_index=True)[1]
    if len(firsts) == len(record):
        return whole
    event, events = _events(grid, record)
    instance = _instances(grid)
    final = Names(layout.last_event or ())
    header, columns, repeated, latest = list(grid.header), [], [], []
    for i, cells in enumerate(grid.columns):
        rows = cells.codes >= 0
        if i and i not in unused and rows.any():
            opening = rows & (event == event[rows].min())
            opening &= instance == instance[opening].min()
            if final.find(texts[i]):
                latest.append(texts[i])
            else:
                if _differs(cells, record, rows, opening):
                    repeated.append(i)
                rows = opening
            if at := event[rows].max():
                header[i] = replace(header[i], band=events[at], later=True)
        columns.append(_per_record(cells, record, rows))
    notes = [Message("reading.redcap.joined", place, rows=len(record), records=len(firsts))]
    if repeated:
        names = listing([texts[i] for i in repeated])
        notes.append(Message("reading.redcap.first_event", place, columns=names))
    if latest:
        notes.append(Message("reading.redcap.last_event", place, columns=listing(latest)))
    endings = [texts[i] for i in repeated if len(grid.columns[i].values) <= _MOST_ENDINGS]
    if endings and layout.last_event is None:
        _ask_which_is_final(place, endings, layout)
    if every_row:
        whose = np.full(len(numbers), -1)
        whose[used] = record
        columns = [replace(cells, codes=np.append(cells.codes, -1)[whose]) for cells in columns]
    numbers = numbers if every_row else grid.rows[firsts]
    return Grid(grid.name, header, columns, numbers, [*grid.notes, *notes])


def _events(grid: Grid, record: Integers) -> tuple[Integers, list[str]]:
    """Each row's event, numbered in the order in which records have them; and their names."""
    cells = next(
        (c for text, c in zip(grid.texts, grid.columns, strict=True) if text in EVENT), None
    )
    if cells is None:
        return np.zeros(len(record), int), [""]
    names = np.array([_ARM.sub("", text).replace("_", " ") for text in cells.texts], object)
    rows = pd.DataFrame({"record": record, "event": cells.spread(names, "")})
    visits = rows.drop_duplicates()
    turn = visits.groupby("record").cumcount().groupby(visits["event"], sort=False).mean()
    order = turn.sort_values(kind="stable").index
    return order.get_indexer(rows["event"]), order.tolist()


def _instances(grid: Grid) -> Integers:
    for text, cells in zip(grid.texts, grid.columns, strict=True):
        if text in INSTANCE:
            return np.nan_to_num(cells.spread(cells.plain, 1), nan=1).astype(int)
    return np.ones(len(grid.rows), int)


def _per_record(cells: Cells, record: Integers, rows: Flags) -> Cells:
    """Each record's value in the last of these rows."""
    last = np.full(record.max() + 1, -1)
    np.maximum.at(last, record[rows], np.flatnonzero(rows))
    return cells.with_codes(np.where(last < 0, -1, cells.codes[last]))


def _differs(cells: Cells, record: Integers, rows: Flags, opening: Flags) -> bool:
    """Whether a later row says anything that the record's opening row did not."""
    first = np.full(record.max() + 1, -1)
    first[record[opening]] = cells.codes[opening]
    return bool((first[record[rows]] != cells.codes[rows]).any())


def _ask_which_is_final(place: Place, columns: list[str], layout: Layout) -> None:
    choices = [Choice(Message("reading.choice.none_final"), layout.patch(last_event=[]))]
    for name in columns:
        label = Message("reading.choice.final", column=name)
        choices.append(Choice(label, layout.patch(last_event=[name])))
    message = Message("reading.redcap.which_is_final", place, columns=listing(columns))
    ask(Question(message, tuple(choices)))
