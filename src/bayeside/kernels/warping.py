"""Soft dynamic time warping: Cuturi and Blondel (2017), ICML, PMLR 70:894-903."""

import math

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.kernels.compiling import kernel

FOLD_ABOVE = 1e100


@kernel
def warp(
    left: Floats,
    right: Floats,
    spans: Integers,
    gamma: float,
    values: Floats,
    alignment: Floats,
    shares: Floats,
) -> None:
    """Fill `values[pair]` for pairs of series cut from two stacks shaped (step, channel).

    `spans[pair]` holds the left series' start and length, then the right one's. Unless it is
    empty, `alignment[step of the right stack, step of the left series]` is filled too, with
    `shares[left step, right step, 3]` as workspace.

    A cell's value is kept as `least - gamma * log(paths)`: the cost of the best path to it,
    and the weight of all paths beside that one's, which is at least 1 and cannot underflow.
    """
    aligning, sharpness = len(alignment) > 0, 1.0 / gamma
    least, paths = np.empty(len(right) + 1), np.empty(len(right) + 1)
    for pair in range(len(spans)):
        top, height, first, width = spans[pair, 0], spans[pair, 1], spans[pair, 2], spans[pair, 3]
        for j in range(width):
            least[j], paths[j] = np.inf, 0.0
        for i in range(height):
            beside, beside_paths = np.inf, 0.0
            corner, corner_paths = (np.inf, 0.0) if i else (0.0, 1.0)
            for j in range(width):
                cost = 0.0
                for channel in range(left.shape[1]):
                    difference = left[top + i, channel] - right[first + j, channel]
                    cost += difference * difference
                above, above_paths = least[j], paths[j]
                best = min(corner, above, beside)
                from_corner, from_above, from_beside = corner_paths, above_paths, beside_paths
                if best < corner < np.inf:
                    from_corner *= math.exp((best - corner) * sharpness)
                if best < above < np.inf:
                    from_above *= math.exp((best - above) * sharpness)
                if best < beside < np.inf:
                    from_beside *= math.exp((best - beside) * sharpness)
                total = from_corner + from_above + from_beside
                if aligning:
                    scale = 1.0 / total
                    shares[i, j, 0] = from_corner * scale
                    shares[i, j, 1] = from_above * scale
                    shares[i, j, 2] = from_beside * scale
                if total > FOLD_ABOVE:
                    best, total = best - gamma * math.log(total), 1.0
                corner, corner_paths = above, above_paths
                beside, beside_paths = best + cost, total
                least[j], paths[j] = beside, total
        values[pair] = least[width - 1] - gamma * math.log(paths[width - 1])
        if aligning:
            alignment[first + width - 1, height - 1] = 1.0
            for i in range(height - 1, -1, -1):
                for j in range(width - 1, -1, -1):
                    flow = alignment[first + j, i]
                    if i and j:
                        alignment[first + j - 1, i - 1] += flow * shares[i, j, 0]
                    if i:
                        alignment[first + j, i - 1] += flow * shares[i, j, 1]
                    if j:
                        alignment[first + j - 1, i] += flow * shares[i, j, 2]
