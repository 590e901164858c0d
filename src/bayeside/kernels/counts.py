"""Contingency tables, by AND and popcount over columns packed at one bit per row."""

from functools import lru_cache
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.kernels.bits import HALF, Words, keep_overlap, matches, new_sets, overlap, overlaps
from bayeside.kernels.compiling import inlined, nonallocating_kernel

MOST_CELLS = 1 << 16
MOST_VARIABLES = 16  # in one table
# Of a variable's number. As an unsigned index, it spares a check for negative ones.
NUMBER = np.uint32
_LOW = (1 << HALF) - 1
_UNSPLIT = np.full(MOST_VARIABLES, -1, np.int64)
_SLOTS_PER_VARIABLE, _MOST_SLOTS = 1 << 9, 1 << 17  # of the memo
# Past this many cells, a pass over the rows is quicker than a pass over each stratum's bits.
_MOST_BY_BITS = 1024


class Packed(NamedTuple):
    """Categorical columns, with a row of bits for each state."""

    sizes: Integers  # (variable,): its number of states
    first: Integers  # (variable,): the row of `bits` for its first state
    bits: Words  # (state, word)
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
    observed: Integers
    rows: int
    codes: NDArray[np.int16]
    column: Integers
    log_rows: float
    x_log_x: Floats  # of every count that can occur
    variables: Integers  # which to count next, slowest axis first
    counts: Integers  # the table last counted, flattened
    margin: Integers
    cell: NDArray[np.int32]  # (row,): where each falls in a large table
    masks: Words  # (stratum, word): all rows, then split by the last variable, the last two...
    filled: Integers  # (stratum,): its rows
    split_by: Integers  # the variables behind those strata, last first, and then -1
    keys: Integers  # (2 * variable,): random, so that a sum of them identifies a set
    memo_keys: Integers  # (slot,): a power of two of them
    memo: Floats


def pack(codes: NDArray[np.int16], sizes: Integers, column: Integers) -> Packed:
    """Pack `codes[column]`, whose variables have `sizes` states each (one at least)."""
    ends, codes = sizes.cumsum(), codes.view()
    codes.flags.writeable = False  # or an unpickled array would be a second signature
    first, bits = ends - sizes, new_sets(int(ends[-1]) + 1, codes.shape[1])
    observed, varies = np.empty_like(sizes), np.empty(len(sizes), bool)
    filled = _fill_sets(codes, sizes, column, bits, observed, varies)
    return Packed(sizes, first, bits[:-1], observed, max(1, filled), codes, column, varies)


@nonallocating_kernel
def _fill_sets(
    codes: NDArray[np.int16],
    sizes: Integers,
    column: Integers,
    bits: Words,
    observed: Integers,
    varies: Flags,
) -> int:
    """Gives how many rows have any value. They are the last set of `bits`."""
    rows, own, last = codes.shape[1], 0, len(bits) - 1
    for word in range(bits.shape[1]):
        bits[last, word] = 0
    for variable in range(len(sizes)):
        start, total, occurring = column[variable] * rows, 0, 0
        for state in range(sizes[variable]):
            for word in range(bits.shape[1]):
                found, left = np.uint64(0), min(rows - 64 * word, 64)
                if left > 0 and rows >= 64:
                    # The last word is read backwards from the column's end, never past it.
                    found = matches(codes, start + 64 * word + left - 64, state)
                    found >>= np.uint64(64 - left)
                while rows < 64 and left > 0:
                    left -= 1
                    found |= np.uint64(codes[column[variable], left] == state) << np.uint64(left)
                bits[own, word] = found
                bits[last, word] |= found
            count = overlap(bits, own, bits, own)
            own, total, occurring = own + 1, total + count, occurring + (count > 0)
        observed[variable], varies[variable] = total, occurring > 1
    return overlap(bits, last, bits, last)


def new_cache(packed: Packed) -> CountCache:
    """Fresh scratch space. It remembers results, so it serves one score and one kind of test."""
    masks = new_sets(_MOST_BY_BITS, packed.codes.shape[1])
    filled = np.empty(_MOST_BY_BITS, np.int64)
    masks[0], filled[0] = ~np.uint64(0), packed.rows
    slots = min(_MOST_SLOTS, _SLOTS_PER_VARIABLE << len(packed.sizes).bit_length())
    return CountCache(
        *packed[:7],
        log_rows=log(packed.rows),
        x_log_x=_x_log_x(packed.rows.bit_length()),
        variables=np.zeros(MOST_VARIABLES, NUMBER),
        counts=np.empty(MOST_CELLS, np.int64),
        margin=np.empty(len(packed.bits), np.int64),
        cell=np.empty(packed.codes.shape[1], np.int32),
        masks=masks,
        filled=filled,
        split_by=_UNSPLIT.copy(),
        keys=_keys(len(packed.sizes)),
        memo_keys=np.zeros(slots, np.int64),
        memo=np.empty(slots),
    )


@lru_cache(maxsize=8)
def _keys(variables: int) -> Integers:
    # Small enough that the sum over one table cannot overflow.
    return np.random.default_rng(0).integers(1, 1 << 58, 2 * variables)


@lru_cache(maxsize=4)
def _x_log_x(bits: int) -> Floats:
    counts = np.arange(1 << bits)
    return np.asarray(counts * np.log(counts.clip(1)))


@inlined
def x_log_x(cache: CountCache, count: int) -> float:
    return cache.x_log_x[np.uint64(count)]


@inlined
def slot_of(cache: CountCache, key: int) -> np.uint64:
    return np.uint64(key & (len(cache.memo) - 1))


@inlined
def identify(cache: CountCache, width: int, given: int) -> tuple[int, int]:
    """The cells and memo key of a table whose first `given` variables are conditions."""
    cells, key = 1, 0
    for axis in range(width):
        variable = cache.variables[axis]
        cells = min(cells * cache.sizes[variable], MOST_CELLS + 1)
        key += cache.keys[2 * variable + (axis < given)]
    return cells, key


@inlined
def exchange(cache: CountCache, key: int, free: int, given: int) -> int:
    """The memo key of the same table, with `free` as a condition in place of `given`."""
    key += cache.keys[2 * free + 1] - cache.keys[2 * free]
    return key + cache.keys[2 * given] - cache.keys[2 * given + 1]


@inlined
def count(cache: CountCache, width: int, cells: int) -> None:
    """Fill `counts` with the table of the first `width` variables, over rows that have them all.

    Searches vary the first variable most often, so the strata of the later ones are kept.
    """
    start, strata = 0, 1
    for level in range(width - 1):
        variable = cache.variables[width - 1 - level]
        end = start + strata
        if max(cells, end + strata * cache.sizes[variable]) > _MOST_BY_BITS:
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
    for stratum in range(np.uint64(start), np.uint64(start + strata)):
        slot = np.uint64(stratum)
        for state in range(np.uint64(first), np.uint64(first + cache.sizes[variable])):
            slot += np.uint64(strata)
            found = cache.filled[stratum] and keep_overlap(masks, stratum, bits, state, masks, slot)
            cache.filled[slot] = found


@inlined
def _count_within(cache: CountCache, variable: int, start: int, strata: int) -> None:
    """If the variable has no gaps, its last state gets the rows that the others left."""
    bits, masks, first = cache.bits, cache.masks, cache.first[variable]
    end = first + cache.sizes[variable]
    last = end - (cache.observed[variable] == cache.rows)
    # Two strata at a time, each in half a word. An odd one is counted twice.
    one = start
    while one < start + strata:
        two = one + (one + 1 < start + strata)
        low, high = cache.filled[np.uint64(one)], cache.filled[np.uint64(two)]
        # An empty stratum's bits were never written.
        left, written = low + (high << HALF), (low > 0) * _LOW + (high > 0) * ~_LOW
        state, cell = first, one - start
        while state < end:
            found = left
            if (state < last) & (left != 0):
                found = written & overlaps(bits, state, masks, one, masks, two)
            cache.counts[np.uint64(cell)] = found & _LOW
            cache.counts[np.uint64(cell + two - one)] = found >> HALF
            state, cell, left = state + 1, cell + strata, left - found
        one += 2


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
