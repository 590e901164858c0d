"""Drawing one node's state for many patients."""

import numpy as np

from bayeside.core.arrays import Integers
from bayeside.kernels.compiling import kernel


@kernel
def draw_states(thresholds: Integers, rows: Integers, random: Integers, states: Integers) -> None:
    """Add to `states[patient]` each of `thresholds[:, rows[patient]]` that `random` reaches."""
    # Taking thresholds three at a time serves most nodes in one pass.
    for first in range(0, len(thresholds), 3):
        left, a = len(thresholds) - first, thresholds[first]
        b, c = thresholds[first + (left > 1)], thresholds[first + 2 * (left > 2)]
        for patient in range(len(states)):
            row, uniform = rows[patient], np.int64(random[patient])
            passed = np.int64(uniform >= a[row])
            if left > 1:
                passed += uniform >= b[row]
            if left > 2:
                passed += uniform >= c[row]
            states[patient] += passed
