"""Running a circuit of sums and products (see `network.circuit`) for many patients.

It takes the tables as one flat array of cells, and `codes[variable, patient]`
with -1 for a gap.
"""

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.kernels.compiling import kernel

# Two numbers above this can be multiplied without underflow.
SAFE_ABOVE = 1e-150


@kernel
def sum_product(
    cells: Floats,
    owners: Integers,
    own_states: Integers,
    products: Integers,
    bounds: Integers,
    codes: Integers,
    work: Floats,
    results: Floats,
    unsafe: Flags,
) -> None:
    """Fill `results[patient]` with the last step's values, up to a factor.

    Patients run side by side in the columns of `work[slot, lane]`. `unsafe` marks
    those for whom one state fell so far behind another that it may have been lost.
    """
    totals, least = np.empty(work.shape[1]), np.empty(work.shape[1])
    for first in range(0, len(results), work.shape[1]):
        lanes = min(work.shape[1], len(results) - first)
        for cell in range(len(cells)):
            seen, target = codes[owners[cell], first:], work[cell]
            state, value = own_states[cell], cells[cell]
            for lane in range(lanes):
                target[lane] = value * ((seen[lane] < 0) | (seen[lane] == state))
        for lane in range(lanes):
            work[len(cells), lane] = 1.0
            least[lane] = 1.0
        done = 0
        for step in range(len(bounds)):
            end, low, high = bounds[step, 0], bounds[step, 1], bounds[step, 2]
            for slot in range(low, high):
                for lane in range(lanes):
                    work[slot, lane] = 0.0
            for index in range(done, end):
                left, right = work[products[index, 0]], work[products[index, 1]]
                target = work[products[index, 2]]
                for lane in range(lanes):
                    target[lane] += left[lane] * right[lane]
            done = end
            for lane in range(lanes):
                totals[lane] = 1e-300
            for slot in range(low, high):
                for lane in range(lanes):
                    totals[lane] += work[slot, lane]
            for lane in range(lanes):
                totals[lane] = 1.0 / totals[lane]
            for slot in range(low, high):
                target = work[slot]
                for lane in range(lanes):
                    value = target[lane] * totals[lane]
                    target[lane] = value
                    least[lane] = value if (value > 0.0) & (value < least[lane]) else least[lane]
        for lane in range(lanes):
            unsafe[first + lane] = least[lane] < SAFE_ABOVE
            for state in range(results.shape[1]):
                results[first + lane, state] = work[bounds[-1, 1] + state, lane]
