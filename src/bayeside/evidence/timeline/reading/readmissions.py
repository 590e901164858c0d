"""Stays that may be one patient's, which validation must not part."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeside.core.messages import Message
from bayeside.evidence.timeline.reading.long_table import LongTable
from bayeside.model.longitudinal import Records, typed_as
from bayeside.reading.repeats import Repeats, find_repeats


def repeated_stays(
    long_table: LongTable, records: Records, aside: Mapping[str, Message]
) -> Repeats:
    """The stays are judged as a register's rows are: by their steady columns and first values."""
    count, sources, firsts = len(records.ids), {}, {}
    for name, entry in long_table.entries.items():
        if name in aside or name in records.static:
            low, high = entry.extreme_codes(count)
            if not (low < high).any():
                codes = np.nan_to_num(low, nan=-1).astype(np.int32)
                sources[name] = entry.table.cells(name).with_codes(codes)
    for name, track in records.tracks.items():
        if name not in aside:
            first, values = track.firsts(), np.full(count, np.nan)
            values[first.patient] = first.value
            firsts[name] = typed_as(values, track.levels)
    table = replace(long_table.table, index=pd.RangeIndex(count), sources=sources)
    return find_repeats(table, pd.DataFrame(firsts, table.index), aside)
