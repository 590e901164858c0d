"""Contingency tables, by AND and popcount over columns packed at one bit per row."""

from functools import lru_cache
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.kernels.bits import LANES, intersect
from bayeside.kernels.compiling import inlined

MOST_CELLS = 1 << 16
MOST_VARIABLES = 16  # in one table
_MEMO_SLOTS = 1 << 13
# Past this many, a pass over the rows is quicker than a pass over each stratum's bits.
_MOST_STRATA = 1024
_X_LOG_X = np.arange(4096) * np.log(np.arange(4096).clip(1))

Words = NDArray[np.uint64]


class Packed(NamedTuple):
    """Categorical columns, with a row of bits for each state."""

    sizes: Integers  # (variable,): its number of states
    first: Integers  # (variable,): the row of `bits` for its first state
    bits: Words  # (state, word)
    totals: Integers  # (state,): its rows
    observed: Integers  # (variable,): rows that have a value
    rows: int  # rows that have any value, and 1 at least
    codes: NDArray[np.int16]  # (column, row), with -1 for a gap
    column: Integers  # (variable,): its place in `codes`
    varies: Flags  # (variable,): whether two states occur


class CountCache(NamedTuple):
    """What one search counts with: the packed columns, scratch space and remembered results."""

    sizes: Integers
    first: Integers
    bits: Words
    totals: Integers
    observed: Integers
    rows: int
    codes: NDArray[np.int16]
    column: Integers
    log_rows: float
    variables: Integers  # which to count next, slowest axis first
    counts: Integers  # the table last counted, flattened
    margin: Integers
    cell: NDArray[np.int32]  # (row,): where each falls in a large table
    masks: Words  # (stratum, word): all rows, then split by the last variable, the last two...
    filled: Integers  # (stratum,): its rows
    split_by: Integers  # the variables behind those strata, last first, and then -1
    keys: Integers  # (2 * variable,): random, so that a sum of them identifies a set
    memo_keys: Integers
    memo: Floats


def pack(codes: NDArray[np.int16], sizes: Integers, column: Integers) -> Packed:
    """Pack `codes[column]`, whose variables have `sizes` states each (one at least)."""
    first = np.cumsum(sizes) - sizes
    owner = np.repeat(column, sizes)
    state = (np.arange(len(owner)) - np.repeat(first, sizes)).astype(np.int16)[:, None]
    rows = codes.shape[1]
    bits = np.zeros((len(owner), LANES * -(-rows // (64 * LANES))), np.uint64)
    octets = bits.view(np.uint8)
    block = 64 * max(16, 4096 // len(owner))  # stays in the processor's cache
    for start in range(0, rows, block):
        chunk = np.packbits(codes[owner, start : start + block] == state, axis=1)
        octets[:, start // 8 : start // 8 + chunk.shape[1]] = chunk
    totals = np.bitwise_count(bits).sum(axis=1, dtype=np.int64)
    observed = np.add.reduceat(totals, first)
    varies = np.maximum.reduceat(totals, first) < observed
    filled = int(np.bitwise_count(np.bitwise_or.reduce(bits, axis=0)).sum())
    codes = np.asarray(codes).view()
    codes.flags.writeable = False  # or an unpickled array would be a second signature
    return Packed(sizes, first, bits, totals, observed, max(1, filled), codes, column, varies)


def new_cache(packed: Packed) -> CountCache:
    """Fresh scratch space. It remembers results, so it serves one score and one test."""
    masks = np.empty((_MOST_STRATA + 1, packed.bits.shape[1]), np.uint64)  # one to spare
    filled = np.empty(_MOST_STRATA, np.int64)
    masks[0], filled[0] = ~np.uint64(0), packed.rows
    return CountCache(
        *packed[:8],
        log_rows=log(packed.rows),
        variables=np.zeros(MOST_VARIABLES, np.int64),
        counts=np.empty(MOST_CELLS, np.int64),
        margin=np.empty(packed.sizes.max(), np.int64),
        cell=np.empty(packed.codes.shape[1], np.int32),
        masks=masks,
        filled=filled,
        split_by=np.full(MOST_VARIABLES, -1, np.int64),
        keys=_keys(len(packed.sizes)),
        memo_keys=np.zeros(_MEMO_SLOTS, np.int64),
        memo=np.empty(_MEMO_SLOTS),
    )


@lru_cache(maxsize=8)
def _keys(variables: int) -> Integers:
    # Small enough that the sum over one table cannot overflow.
    return np.random.default_rng(0).integers(1, 1 << 58, 2 * variables)


@inlined
def x_log_x(count: int) -> float:
    return _X_LOG_X[count] if count < len(_X_LOG_X) else count * log(count)


@inlined
def identify(cache: CountCache, width: int, given: int) -> tuple[int, int, int]:
    """The cells, memo key and memo slot of a table whose first `given` variables are conditions."""
    cells, key = 1, 0
    for axis in range(width):
        variable = cache.variables[axis]
        cells = min(cells * cache.sizes[variable], MOST_CELLS + 1)
        key += cache.keys[2 * variable + (axis < given)]
    return cells, key, key & (_MEMO_SLOTS - 1)


@inlined
def count(cache: CountCache, width: int, cells: int) -> None:
    """Fill `counts` with the table of the first `width` variables, over rows that have them all.

    Searches vary the first variable most often, so the strata of the later ones are kept.
    """
    start, strata = 0, 1
    for level in range(width - 1):
        variable = cache.variables[width - 1 - level]
        end = start + strata
        if end + strata * cache.sizes[variable] > _MOST_STRATA:
            _count_rows(cache, width, cells)
            return
        if cache.split_by[level] != variable:
            cache.split_by[level], cache.split_by[level + 1] = variable, -1
            _split(cache, variable, start, strata)
        start, strata = end, strata * cache.sizes[variable]
    _count_within(cache, cache.variables[0], start, strata)


@inlined
def _split(cache: CountCache, variable: int, start: int, strata: int) -> None:
    """Divide the strata from `start` by the variable's states, into the slots that follow them."""
    # Unsigned indices spare a check for negative ones.
    bits, masks, first = cache.bits, cache.masks, cache.first[variable]
    slot = np.uint64(start + strata)
    for state in range(np.uint64(first), np.uint64(first + cache.sizes[variable])):
        for stratum in range(np.uint64(start), np.uint64(start + strata)):
            found = cache.filled[stratum] and intersect(masks[stratum], bits[state], masks[slot])
            cache.filled[slot] = found
            slot += np.uint64(1)


@inlined
def _count_within(cache: CountCache, variable: int, start: int, strata: int) -> None:
    """If the variable has no gaps, its last state gets the rows that the others left."""
    bits, masks, first = cache.bits, cache.masks, cache.first[variable]
    last = np.uint64(first + cache.sizes[variable] - (cache.observed[variable] == cache.rows))
    for offset in range(strata):
        stratum, cell = np.uint64(start + offset), np.uint64(offset)
        left = cache.filled[stratum]
        for state in range(np.uint64(first), np.uint64(first + cache.sizes[variable])):
            found = left
            if left and state < last:
                found = intersect(masks[stratum], bits[state], masks[_MOST_STRATA])
            cache.counts[cell] = found
            left -= found
            cell += np.uint64(strata)


@inlined
def _count_rows(cache: CountCache, width: int, cells: int) -> None:
    rows = np.uint64(len(cache.cell))
    for axis in range(width):
        variable = cache.variables[axis]
        codes, states = cache.codes[cache.column[variable]], cache.sizes[variable]
        for row in range(rows):
            above = cache.cell[row] if axis else 0
            cache.cell[row] = -1 if (above | codes[row]) < 0 else above * states + codes[row]
    for cell in range(cells):
        cache.counts[cell] = 0
    for row in range(rows):
        if cache.cell[row] >= 0:
            cache.counts[cache.cell[row]] += 1
