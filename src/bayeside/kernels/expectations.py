"""Running a circuit (see `network.circuit`) forwards and backwards, a patient at a time.

This loop is compiled by its caller, so that one patient can do without loading the compiler.
"""

import numpy as np
from numpy.typing import NDArray

from bayeside.core.arrays import Flags, Floats, Integers

Complexes = NDArray[np.complex128]

RESCALE_BELOW = 1e-30


def expectations(
    cells: Floats,
    counts: Floats,
    members: Integers,
    slot_owners: Integers,
    slot_states: Integers,
    products: Integers,
    bounds: Integers,
    factors: Complexes,
    codes: Integers,
    unknown: Flags,
    coefficients: Complexes,
    means: Floats,
    by_state: Floats,
    variances: Floats,
) -> None:
    """Expected values of two functions of the states, given each patient's findings.

    A state slot numbers one state of one variable; `members[cell]` lists a cell's
    slots, its own node's first. Function m is the real part of the sum over lanes of
    `coefficients[patient, m, lane]` times the product of `factors[slot, lane]` over the
    variables marked `unknown[variable, patient]`. Lane 0 of `factors` must be 1.

    Fills `means[patient, m]` (NaN for impossible findings); `by_state[patient, m, slot]`,
    the part of that mean that comes with each state, and for m = 2 the state's
    probability; and `variances[patient]`, the first function's delta-method variance
    under Dirichlet `counts`. The backward pass is that of Darwiche (2003), J ACM 50:280;
    the variance that of Van Allen et al. (2008), Artificial Intelligence 172:483.
    Where `by_state` has no rows, that pass is left out and only the means are filled.
    """
    lanes, size, unit = factors.shape[1], bounds[-1, 2], len(cells)
    work, slopes = np.empty((size, lanes), np.complex128), np.empty((size, lanes), np.complex128)
    alive, allowed = np.empty(size, np.bool_), np.empty(len(slot_owners), np.bool_)
    live, live_ends = np.empty(len(products), np.int64), np.zeros(len(bounds) + 1, np.int64)
    scales = np.empty(len(bounds))
    for patient in range(len(means)):
        for slot in range(len(allowed)):
            code = codes[slot_owners[slot], patient]
            allowed[slot] = (code < 0) | (code == slot_states[slot])
        for slot in range(size):
            alive[slot] = False
        for cell in range(unit):
            possible = cells[cell] > 0.0
            for member in range(members.shape[1]):
                possible &= allowed[members[cell, member]]
            if possible:
                alive[cell], own = True, members[cell, 0]
                is_unknown = unknown[slot_owners[own], patient]
                for lane in range(lanes):
                    work[cell, lane] = cells[cell] * (factors[own, lane] if is_unknown else 1.0)
                    slopes[cell, lane] = 0.0
        alive[unit] = True
        for lane in range(lanes):
            work[unit, lane], slopes[unit, lane] = 1.0, 0.0

        done, found, total = 0, 0, 0.0
        for step in range(len(bounds)):
            total = 0.0
            for index in range(done, bounds[step, 0]):
                left, right, result = products[index, 0], products[index, 1], products[index, 2]
                if alive[left] & alive[right]:
                    live[found] = index
                    found += 1
                    if not alive[result]:
                        alive[result] = True
                        for lane in range(lanes):
                            work[result, lane], slopes[result, lane] = 0.0, 0.0
                    for lane in range(lanes):
                        work[result, lane] += work[left, lane] * work[right, lane]
                    total += work[left, 0].real * work[right, 0].real
            done, live_ends[step + 1], scales[step] = bounds[step, 0], found, 1.0
            if total > 0.0 and (total < RESCALE_BELOW or step == len(bounds) - 1):
                scales[step] = 1.0 / total
                for slot in range(bounds[step, 1], bounds[step, 2]):
                    for lane in range(lanes if alive[slot] else 0):
                        work[slot, lane] *= scales[step]
        if total == 0.0:
            means[patient, 0] = np.nan
            continue

        for lane in range(lanes):
            slopes[size - 1, lane] = 1.0
            for m in range(2):
                means[patient, m] += (coefficients[patient, m, lane] * work[size - 1, lane]).real
        if not len(by_state):
            continue
        for step in range(len(bounds) - 1, -1, -1):
            if scales[step] != 1.0:
                for slot in range(bounds[step, 1], bounds[step, 2]):
                    for lane in range(lanes if alive[slot] else 0):
                        slopes[slot, lane] *= scales[step]
            for position in range(live_ends[step], live_ends[step + 1]):
                index = live[position]
                left, right, result = products[index, 0], products[index, 1], products[index, 2]
                for lane in range(lanes):
                    slopes[left, lane] += slopes[result, lane] * work[right, lane]
                    slopes[right, lane] += slopes[result, lane] * work[left, lane]

        if lanes == 1 and not coefficients[patient].any():
            # Both functions are zero, so only the probabilities are wanted.
            for cell in range(unit):
                if alive[cell]:
                    by_state[patient, 2, members[cell, 0]] += (
                        work[cell, 0].real * slopes[cell, 0].real
                    )
            continue
        row_sum, row_count = 0.0, 0.0
        for cell in range(unit):
            own = members[cell, 0]
            if slot_states[own] == 0:
                variances[patient] -= row_sum**2 / row_count if row_count else 0.0
                row_sum, row_count = 0.0, 0.0
            row_count += counts[cell]
            if alive[cell]:
                first, second = 0.0, 0.0
                for lane in range(lanes):
                    flow = work[cell, lane] * slopes[cell, lane]
                    first += (coefficients[patient, 0, lane] * flow).real
                    second += (coefficients[patient, 1, lane] * flow).real
                chance = work[cell, 0].real * slopes[cell, 0].real
                by_state[patient, 0, own] += first
                by_state[patient, 1, own] += second
                by_state[patient, 2, own] += chance
                centred = first - means[patient, 0] * chance
                variances[patient] += centred**2 / counts[cell]
                row_sum += centred
        variances[patient] -= row_sum**2 / row_count
