"""Soft dynamic time warping: Cuturi and Blondel (2017), ICML, PMLR 70:894-903.

Pairs of series run side by side, one to a lane. A cell's value is kept as
`least - gamma * log(paths)`: the cost of the best path to it, and the weight of all paths beside
that one's, which is at least 1 and cannot underflow.
"""

import math
from typing import NamedTuple

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.kernels.compiling import inlined, nonallocating_kernel
from bayeside.kernels.lanes import LANES, exp2, lesser, load, spread, store

# Every few rows, a weight above this is folded into its cost, long before it could overflow.
FOLD_ABOVE = 1e100
ROWS_PER_FOLD = 16


class Batches(NamedTuple):
    """Series in batches of `LANES`, each batch padded to the length of its first."""

    steps: Floats  # (step, channel, lane), batch after batch
    starts: Integers  # (batch,): its first step
    lengths: Integers  # (batch, lane), and 0 where there is no series


@inlined
def _forward(
    step: Floats,
    right: Floats,
    gamma: float,
    first_row: bool,
    row: Floats,
    shares: Floats,
    gap: int,
) -> None:
    """Move `row[least or paths, right step, lane]` on by one step of the left series.

    The share of each cell's paths that came by each of three ways goes to `shares`, `gap` apart.
    """
    least, paths, sharpness = row[0], row[1], spread(1.0 / (gamma * math.log(2.0)))
    beside, beside_paths = spread(np.inf), spread(1.0)
    corner, corner_paths = spread(0.0 if first_row else np.inf), spread(1.0)
    for j in range(len(right)):
        cost = spread(0.0)
        for channel in range(len(step)):
            difference = load(step, channel * LANES) - load(right[j], channel * LANES)
            cost = cost + difference * difference
        above, above_paths = load(least, j * LANES), load(paths, j * LANES)
        best = lesser(lesser(corner, above), beside)
        from_corner = corner_paths * exp2((best - corner) * sharpness)
        from_above = above_paths * exp2((best - above) * sharpness)
        from_beside = beside_paths * exp2((best - beside) * sharpness)
        corner, corner_paths = above, above_paths
        beside, beside_paths = best + cost, from_corner + from_above + from_beside
        store(least, j * LANES, beside)
        store(paths, j * LANES, beside_paths)
        if gap:
            scale = spread(1.0) / beside_paths
            store(shares, 3 * j * gap, from_corner * scale)
            store(shares, (3 * j + 1) * gap, from_above * scale)
            store(shares, (3 * j + 2) * gap, from_beside * scale)


@inlined
def _backward(right: Floats, row: Floats, shares: Floats, gap: int, sums: Floats) -> None:
    """Turn `row[0]`, the probability that comes up into a row, into that which leaves it.

    `row[1]` gets each cell's probability. `sums[channel, lane]` gains the steps of `right`,
    weighted by those, and after its last channel their total.
    """
    upwards, flows = row[0], row[1]
    to_corner = to_beside = total = spread(0.0)
    for j in range(len(right) - 1, -1, -1):
        flow = load(upwards, j * LANES) + to_beside
        store(flows, j * LANES, flow)
        store(upwards, j * LANES, to_corner + flow * load(shares, (3 * j + 1) * gap))
        to_corner = flow * load(shares, 3 * j * gap)
        to_beside = flow * load(shares, (3 * j + 2) * gap)
        total = total + flow
    channels = right.shape[1]
    store(sums, channels * LANES, load(sums, channels * LANES) + total)
    for channel in range(channels):
        total = load(sums, channel * LANES)
        for j in range(len(right)):
            total = total + load(flows, j * LANES) * load(right[j], channel * LANES)
        store(sums, channel * LANES, total)


@nonallocating_kernel
def warp(
    left: Batches,
    right: Batches,
    gamma: float,
    row: Floats,
    shares: Floats,
    gap: int,
    values: Floats,
    sums: Floats,
    alignment: Floats,
) -> None:
    """Fill `values[batch, lane]`. `left` has a batch for each of `right`, or one for them all.

    If `gap`, the lanes in use, is not 0, `sums[left step]` gains what `_backward` says. Unless it
    is empty, `alignment[left step, right step]` is filled too, for the first lane. `row` and
    `shares[left step]` are workspace. In `shares`, unused lanes are overwritten by what follows.
    """
    for batch in range(len(values)):
        own = min(batch, len(left.starts) - 1)
        heights, widths = left.lengths[own], right.lengths[batch]
        steps = right.steps[right.starts[batch] : right.starts[batch] + widths[0]]
        for j in range(len(steps)):
            store(row[0], j * LANES, spread(np.inf))
            store(row[1], j * LANES, spread(1.0))
        for i in range(heights[0]):
            step = left.steps[left.starts[own] + i]
            _forward(step, steps, gamma, i == 0, row, shares[i if gap else 0], gap)
            for lane in range(LANES):
                j = widths[lane] - 1
                if i == heights[lane] - 1 and j >= 0:
                    values[batch, lane] = row[0, j, lane] - gamma * math.log(row[1, j, lane])
            for j in range(0 if (i + 1) % ROWS_PER_FOLD else len(steps)):
                for lane in range(LANES):
                    if row[1, j, lane] > FOLD_ABOVE:
                        row[0, j, lane] -= gamma * math.log(row[1, j, lane])
                        row[1, j, lane] = 1.0
        for j in range(len(steps)):
            store(row[0], j * LANES, spread(0.0))
        for lane in range(gap):
            row[0, max(widths[lane] - 1, 0), lane] = widths[lane] > 0
        for i in range(heights[0] - 1 if gap else -1, -1, -1):
            _backward(steps, row, shares[i], gap, sums[i])
            for j in range(alignment.shape[1]):
                alignment[i, j] = row[1, j, 0]
