"""Counting the pairs that two orderings put the same way round."""

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.kernels.compiling import kernel


@kernel
def earlier_and_lower(steps: Integers, ranks: Integers, weights: Floats) -> Floats:
    """Per row, the weight of rows with an earlier step and a lower rank. Equal ranks count half.

    Rows come in order of step. Fenwick (1994), Software: Practice and Experience 24:327-336.
    """
    tree, found, added = np.zeros(len(ranks) + 1), np.zeros(len(ranks)), 0
    for row in range(len(ranks)):
        while steps[added] < steps[row]:
            node = ranks[added] + 1
            while node < len(tree):
                tree[node] += weights[added]
                node += node & -node
            added += 1
        for ties in range(2):
            node = ranks[row] + ties
            while node > 0:
                found[row] += tree[node] / 2
                node -= node & -node
    return found
