"""Replaying one tape (see `expectations`) for several patients at once, a patient to a lane.

The tape of a patient of whom nothing is known serves anyone, once the states that disagree with
their findings count for 0. Where gaps are many, that is quicker than writing a tape for each.
"""

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.kernels.compiling import nonallocating_kernel
from bayeside.kernels.lanes import LANES, load, spread, store


@nonallocating_kernel
def replay(
    rows: Integers, scales: Floats, allowed: Integers, work: Floats, chances: Floats, totals: Floats
) -> None:
    """Fill `chances[slot, patient]`, and `totals` with the probability of each one's findings.

    A product adds its scale times its first two `rows` to its third. The rows of `work`, which is
    shaped (mass/slope, row, lane), are the state slots, the number 1, and then the results.
    `allowed[slot, patient]` is 1 where the findings allow the state. Patients fill whole lanes.
    """
    masses, slopes, (slots, patients) = work[0], work[1], chances.shape
    root, zero, one = rows[-1, 2], spread(0.0), spread(1.0)
    for first in range(0, patients, LANES):
        for row in range(root + 1):
            store(masses, row * LANES, one if row == slots else zero)
            store(slopes, row * LANES, one if row == root else zero)
        for slot in range(np.uint64(slots)):
            for lane in range(LANES):
                masses[slot, lane] = allowed[slot, np.uint64(first + lane)]
        for at in range(np.uint64(len(rows))):
            left, right, result = rows[at, 0] * LANES, rows[at, 1] * LANES, rows[at, 2] * LANES
            added = spread(scales[at]) * load(masses, left) * load(masses, right)
            store(masses, result, load(masses, result) + added)
        for done in range(len(rows)):
            back = np.uint64(len(rows) - 1 - done)
            left, right = rows[back, 0] * LANES, rows[back, 1] * LANES
            slope = spread(scales[back]) * load(slopes, rows[back, 2] * LANES)
            store(slopes, left, load(slopes, left) + slope * load(masses, right))
            store(slopes, right, load(slopes, right) + slope * load(masses, left))
        store(totals, first, load(masses, root * LANES))
        share = one / load(totals, first)
        for slot in range(slots):
            joint = load(masses, slot * LANES) * load(slopes, slot * LANES)
            store(chances, slot * patients + first, joint * share)
