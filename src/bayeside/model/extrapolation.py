"""Measurements beyond the range of the patients whom a model learned from.

Distances are counted in *reaches*. On each side, a reach runs from the training patients' median
to that end of their range, so a long tail has a long reach.
"""

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.study import Column

# Where most patients lie at one end, the reach on that side is still this share of the range.
SHORTEST_REACH = 0.25
# A value is beyond the range once it is this many reaches past an end.
MARGIN = 0.25
# What such a value adds to the log-odds has this standard deviation per reach, up to the most.
DEVIATION_PER_REACH, MOST_DEVIATION = 1.0, 2.0


def reaches(column: Column) -> tuple[float, float] | None:
    """Below and above the range. None where the model knows of no range."""
    if column.usual is None or column.median is None:
        return None
    low, high = column.usual
    # Where nearly everyone had one value, its size stands in for the range.
    least = SHORTEST_REACH * (high - low or abs(high) or 1.0)
    return max(column.median - low, least), max(high - column.median, least)


def extrapolation_deviation(values: Floats, column: Column) -> Floats:
    """The standard deviation that each value adds to the log-odds: 0 unless it is beyond."""
    if column.usual is None or (reach := reaches(column)) is None:
        return np.zeros(len(values))
    low, high = column.usual
    past = np.maximum((low - values) / reach[0], (values - high) / reach[1])
    return np.where(past > MARGIN, np.minimum(DEVIATION_PER_REACH * past, MOST_DEVIATION), 0.0)
