"""Votes among the rows that are most like a row with gaps."""

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.kernels.compiling import kernel


@kernel
def fill_by_vote(
    rows: Integers, donors: Integers, neighbours: int, shares: Floats, whole: int
) -> None:
    """Fill the gaps (-1) of `rows[row, variable]` from `donors[variable, donor]`.

    A donor scores `whole` for each of the row's states that it has too, and for each that it lacks
    that state's part of `whole`, by `shares[variable, state]`. The `neighbours` best donors that
    have the variable vote, and so do any as good as the last. Shares also settle tied votes.
    """
    variables, count = donors.shape
    agreements, ranked = np.empty(count, np.int16), np.empty(count, np.uint32)
    most = variables * whole
    ends, votes = np.empty(most + 2, np.uint32), np.empty(shares.shape[1])
    for row in range(len(rows)):
        for donor in range(count):
            agreements[donor] = 0
        for variable in range(variables):
            state, theirs = rows[row, variable], donors[variable]
            if state >= 0:
                same, unknown = np.int16(whole), np.int16(whole * shares[variable, state] + 0.5)
                for donor in range(count):
                    agreements[donor] += same * (theirs[donor] == state) + unknown * (
                        theirs[donor] < 0
                    )

        # A counting sort, nearest first.
        for distance in range(len(ends)):
            ends[distance] = 0
        for donor in range(count):
            ends[np.uint32(most + 1 - agreements[donor])] += 1
        for distance in range(most):
            ends[distance + 1] += ends[distance]
        for donor in range(count):
            level = np.uint32(most - agreements[donor])
            ranked[ends[level]] = donor
            ends[level] += 1

        for variable in range(variables):
            if rows[row, variable] < 0:
                for option in range(len(votes)):
                    votes[option] = shares[variable, option]
                voters, last = 0, 0
                for position in range(count):
                    nearest = ranked[position]
                    if voters >= neighbours and agreements[nearest] < last:
                        break
                    if donors[variable, nearest] >= 0:
                        votes[donors[variable, nearest]] += 1.0
                        voters, last = voters + 1, agreements[nearest]
                winning = 1.0
                for option in range(len(votes)):
                    if votes[option] > winning:
                        winning, rows[row, variable] = votes[option], option
