"""Each patient's status: as the file gives it, or at a horizon."""

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.reading.outcomes import Coding


def statuses(coding: Coding) -> Floats:
    """1 for the event, 0 for none and NaN where it is unknown."""
    return np.select([coding.rows("event"), coding.rows("no_event", "competing")], [1, 0], np.nan)
