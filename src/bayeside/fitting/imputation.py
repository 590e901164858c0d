"""Filling gaps in training data from the most similar rows."""

import numpy as np

from bayeside.core.arrays import Flags, Integers
from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import Message

# Past this many rows, neighbours are sought in an even selection, so that time grows linearly.
MOST_DONORS = 8192
LEAST_DONORS_PER_VARIABLE = 256
MOST_VARIABLES = 30_000
# An agreement counts in so many parts, or fewer if their sum would pass 16 bits.
PARTS = 8


def impute(codes: Integers, neighbours: int = 10) -> Integers:
    """A copy of `codes[variable, row]` with each gap (-1) set to its neighbours' mode.

    Neighbours are the rows expected to agree with most of what is known of a row. A neighbour's
    own gap agrees as often as the row's state occurs; or else the fullest rows would be nearest.
    Rows as near as the last neighbour vote too, and a tied vote goes to the commoner state. Filled
    values never count as known. A variable that no row has stays -1.
    """
    from bayeside.kernels.neighbours import fill_by_vote

    if neighbours < 1:
        raise DataError(Message("fitting.no_neighbours", neighbours=neighbours))
    filled = np.array(codes, np.int16, order="C")
    if len(filled) > MOST_VARIABLES:
        raise LimitError(Message("fitting.too_many_to_impute", limit=MOST_VARIABLES))
    known = filled >= 0
    if known.all() or not known.any():
        return filled
    states = int(filled.max()) + 1
    pairs = zip(filled, known, strict=True)
    counts = np.array([np.bincount(column[has], minlength=states) for column, has in pairs])
    donors = np.ascontiguousarray(filled[:, _donors(known, neighbours)])
    gappy = np.flatnonzero(~known.all(axis=0))
    rows = np.ascontiguousarray(filled.T[gappy])
    shares = counts / (counts.sum(axis=1, keepdims=True) + 1)
    fill_by_vote(rows, donors, int(neighbours), shares, min(PARTS, MOST_VARIABLES // len(filled)))
    filled[:, gappy] = rows.T
    return filled


def _donors(known: Flags, neighbours: int) -> Flags:
    chosen = np.zeros(known.shape[1], bool)
    chosen[_evenly(np.arange(len(chosen)), MOST_DONORS)] = True
    wanted = max(neighbours, LEAST_DONORS_PER_VARIABLE)
    for has in known[np.count_nonzero(known[:, chosen], axis=1) < wanted]:
        chosen[_evenly(np.flatnonzero(has), wanted)] = True
    return chosen


def _evenly(rows: Integers, most: int) -> Integers:
    """One row from each of `most` runs, at a varying place, lest it always be the same slice."""
    if len(rows) <= most:
        return rows
    edges = np.arange(most + 1) * len(rows) // most
    return rows[np.random.default_rng(0).integers(edges[:-1], edges[1:])]
