"""Tests of independence, and the searches for a graph's skeleton that rest on them.

Each test uses the rows that have all its variables, and yields the logarithm of its p-value.
"""

from math import erfc, exp, inf, lgamma, log, pi, sqrt

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.kernels.compiling import inlined, nonallocating_kernel, pasted
from bayeside.kernels.counts import (
    MOST_CELLS,
    CountCache,
    count,
    exchange,
    identify,
    slot_of,
    x_log_x,
)

_NO_TEST = -inf
# Given several variables, a test with few rows to a cell parts true neighbours more often than
# false ones. So max-min asks this many times more rows of it than of a test given one.
_ROWS_FACTOR = 10
_NEGLIGIBLE = 1e-17
_LOG_GAMMAS = np.array([inf, *(lgamma(n / 2) for n in range(1, 2048))])


@inlined
def _log_gamma_of_half(n: int) -> float:
    return _LOG_GAMMAS[np.uint64(n)] if n < len(_LOG_GAMMAS) else lgamma(n / 2)


@inlined
def _log_first_term(half: float, freedom: int) -> float:
    return (freedom / 2 - 1) * log(half) - half - _log_gamma_of_half(freedom)


@inlined
def _log_chi_square_tail(statistic: float, freedom: int) -> float:
    """By the finite series for whole degrees of freedom (Abramowitz and Stegun, 26.4.4-5)."""
    half, shape = statistic / 2, freedom / 2
    if freedom == 0 or half < 1e-12:
        return 0.0
    if freedom == 2:
        return -half
    total, term, inverse = 0.0, 1.0, 1 / half
    while shape >= 1 and term > _NEGLIGIBLE * total:
        total += term
        shape -= 1
        term *= shape * inverse
    if shape > 0 and term > _NEGLIGIBLE * total:
        total += term * (sqrt(pi * half) * exp(half) * erfc(sqrt(half)) if half < 600 else 1.0)
    return min(0.0, _log_first_term(half, freedom) + log(total))


@inlined
def _g_squared(cache: CountCache, width: int, cells: int, axis: int) -> tuple[float, int, int]:
    """G², degrees of freedom and rows of the table last counted, for `axis` against the last."""
    height, breadth = cache.sizes[cache.variables[axis]], cache.sizes[cache.variables[width - 1]]
    to_row, later = breadth, axis + 1
    while later < width - 1:
        to_row, later = to_row * cache.sizes[cache.variables[later]], later + 1
    half, freedom, rows, start, row_end = 0.0, 0, 0, 0, to_row
    for y in range(breadth):
        cache.margin[y] = 0
    while start < cells:
        total = filled_rows = filled_columns = 0
        cell, start = np.uint64(start), start + breadth
        if start == row_end:
            start, row_end = start + (height - 1) * to_row, row_end + height * to_row
        # Sums of their own, so that no addition waits for all those before it.
        within = 0.0
        for _ in range(height):
            across, in_row = 0, 0.0
            for y in range(np.uint64(breadth)):
                found = cache.counts[cell + y]
                in_row += x_log_x(cache, found)
                across += found
                cache.margin[y] += found
            within += in_row - x_log_x(cache, across)
            total += across
            filled_rows += across > 0
            cell += np.uint64(to_row)
        if total:
            for y in range(np.uint64(breadth)):
                within -= x_log_x(cache, cache.margin[y])
                filled_columns += cache.margin[y] > 0
                cache.margin[y] *= start == cells  # those of the last stratum are kept
            half += within + x_log_x(cache, total)
            freedom += (filled_rows - 1) * (filled_columns - 1)
            rows += total
    return max(0.0, 2 * half), freedom, rows


@nonallocating_kernel
def g_test(cache: CountCache, width: int) -> tuple[float, int, float]:
    """G², its degrees of freedom less empty margins, and log p, for the last two variables."""
    cells = identify(cache, width, width)[0]
    count(cache, width, cells)
    statistic, freedom, _ = _g_squared(cache, width, cells, width - 2)
    return statistic, freedom, _log_chi_square_tail(statistic, freedom)


@inlined
def _log_choose(n: int, k: int) -> float:
    orders = _log_gamma_of_half(2 * k + 2) + _log_gamma_of_half(2 * (n - k) + 2)
    return _log_gamma_of_half(2 * n + 2) - orders


@inlined
def _rule_p(cache: CountCache, height: int, breadth: int, n: int) -> float:
    """Fisher's one-sided p for the cell most in excess, times the number of distinct rules.

    It reads the two-way table and the column totals that `_g_squared` left in the tally.
    """
    strongest, a, b, both = 1.0, 0, 0, 0  # an excess under one standard deviation is no rule
    for x in range(height):
        n_a = 0
        for y in range(breadth):
            n_a += cache.counts[x * breadth + y]
        for y in range(breadth):
            n_b, n_ab = cache.margin[y], cache.counts[x * breadth + y]
            excess = float(n * n_ab - n_a * n_b)
            spread = float(n_a * (n - n_a)) * float(n_b * (n - n_b)) / n
            if excess > 0 and excess * excess > strongest * spread:
                strongest, a, b, both = excess * excess / spread, n_a, n_b, n_ab
    if both == 0:
        return 1.0
    tail = term = exp(_log_choose(b, both) + _log_choose(n - b, a - both) - _log_choose(n, a))
    while term > 1e-9 * tail:
        term *= (a - both) / (both + 1) * (b - both) / (n - a - b + both + 1)
        tail += term
        both += 1
    # In a 2 × 2 table, each rule and its contrapositive share one test.
    return min(1.0, tail * (2 if height * breadth == 4 else height * breadth))


@nonallocating_kernel
def screen_pairs(
    cache: CountCache, pairs: Flags, statistics: Floats, log_p: Floats, rule_p: Floats
) -> None:
    """For each marked pair, write G², its log p and, unless `rule_p` is empty, its best rule's p.

    G² is written as infinite if the pair has gaps, since it cannot then be compared with another.
    """
    for y in range(len(pairs)):
        for x in range(y + 1, len(pairs)):
            cells = cache.sizes[x] * cache.sizes[y]
            if pairs[x, y] and cells <= MOST_CELLS:
                cache.variables[0], cache.variables[1] = x, y
                count(cache, 2, cells)
                statistic, freedom, rows = _g_squared(cache, 2, cells, 0)
                statistics[x, y] = statistics[y, x] = statistic if rows == cache.rows else inf
                log_p[x, y] = log_p[y, x] = _log_chi_square_tail(statistic, freedom)
                if len(rule_p) and freedom:
                    p = _rule_p(cache, cache.sizes[x], cache.sizes[y], rows)
                    rule_p[x, y] = rule_p[y, x] = p


@pasted
def _conditional_log_p(
    cache: CountCache, given: int, rows_per_cell: int, turned: bool, shared: bool
) -> float:
    """A table too thin to test, or with no freedom left, is no evidence of independence.

    `turned` is quicker when the one variable given stays the same from test to test.
    A `shared` table also tests the last variable against each of those given, for later.
    """
    cells, key = identify(cache, given + 2, given)
    slot = slot_of(cache, key)
    if cells > MOST_CELLS or cells * rows_per_cell > cache.rows:
        return _NO_TEST
    if cache.memo_keys[slot] == key:
        return cache.memo[slot]
    tested, place = cache.variables[given], 0 if turned else given
    cache.variables[given], cache.variables[place] = cache.variables[place], tested
    count(cache, given + 2, cells)
    for axis in range(0 if shared else place, place + 1):
        own_key = exchange(cache, key, tested, cache.variables[axis])
        slot = slot_of(cache, own_key)
        statistic, freedom, rows = _g_squared(cache, given + 2, cells, axis)
        testable = freedom > 0 and rows >= cells * rows_per_cell
        cache.memo_keys[slot] = own_key
        cache.memo[slot] = _log_chi_square_tail(statistic, freedom) if testable else _NO_TEST
    return cache.memo[slot]


@pasted
def _max_log_p(
    cache: CountCache,
    pair: tuple[int, int],
    pool: Integers,
    picks: Integers,
    fixed: int,
    settings: tuple[float, int, int],
) -> float:
    """The greatest log p given `len(picks)` of `pool`, and `fixed` more that follow in the tally.

    It stops at the first set that separates the pair, and leaves that set in the tally.
    `settings` are the log level, the rows needed per cell and the most sets to try.
    Sets drawn from the front of the pool come first.
    """
    log_level, rows_per_cell, most_sets = settings
    size, max_log_p = len(picks), _NO_TEST
    turned = fixed == 1 and size == 0
    # Pairs that come this far mostly stay, so the last variable's other pairs will ask for these.
    shared = 1 < size < most_sets
    for place in range(size):
        picks[place] = place
    cache.variables[fixed + size], cache.variables[fixed + size + 1] = pair
    for _ in range(most_sets if size <= len(pool) else 0):
        for place in range(size):
            cache.variables[place] = pool[picks[place]]
        found = _conditional_log_p(cache, fixed + size, rows_per_cell, turned, shared)
        max_log_p = max(max_log_p, found)
        if max_log_p > log_level or size == 0:
            break
        place = 0
        while place < size - 1 and picks[place] + 1 == picks[place + 1]:
            picks[place] = place
            place += 1
        picks[place] += 1
        if picks[place] == len(pool):
            break
    return max_log_p


@nonallocating_kernel
def separate_pairs(
    cache: CountCache,
    groups: Integers,
    closest: Integers,
    places: Integers,
    settings: tuple[float, int, int],
    scratch: Integers,
    separators: Integers,
    parted: Flags,
    adjacent: Flags,
) -> None:
    """One round of PC-stable (Colombo and Maathuis 2014, JMLR 15:3921-3962).

    `places` are pairs, in the flattened `adjacent`. For each, write whether it is parted, in both
    `parted` and `adjacent`, and the last set tried, whose size is the width of `separators`.
    `closest[x]` ranks all variables by their association with x.
    Sets are drawn from the links that have the pair's own number in `groups`, where 0 is no link.
    `scratch` is shaped (2, variable).
    """
    size, pool = separators.shape[1], scratch[0]
    for pair in range(len(places)):
        y, x = places[pair] // len(groups), places[pair] % len(groups)
        for _ in range(2):
            x, y = y, x
            members = 0
            for rank in range(len(groups)):
                other = closest[y, rank]
                if groups[x, other] == groups[x, y] and other != y:
                    pool[members] = other
                    members += 1
                    if members == size + settings[2]:
                        break
            log_p = _max_log_p(cache, (y, x), pool[:members], scratch[1][:size], 0, settings)
            parted[pair] = log_p > settings[0]
            if parted[pair]:
                adjacent[x, y] = adjacent[y, x] = False
                break
        for place in range(size):
            separators[pair, place] = cache.variables[place]


@inlined
def _log_p_bound(cache: CountCache, statistics: Floats, x: int, y: int, given: int) -> float:
    """What log p cannot exceed, known without counting: I(x; y | z) ≥ I(x; y) − I(x; z)."""
    least = statistics[x, y] - min(statistics[x, given], statistics[y, given])
    freedom = (cache.sizes[x] - 1) * (cache.sizes[y] - 1) * cache.sizes[given]
    if not freedom < least < inf:
        return 0.0
    # The tail's series falls faster than a geometric one of ratio r, and -ln(1 - r) ≤ r / (1 - r).
    return _log_first_term(least / 2, freedom) + max(0, freedom - 2) / (least - freedom + 2)


@nonallocating_kernel
def max_min_neighbours(
    cache: CountCache,
    statistics: Floats,
    log_p: Floats,
    depth: int,
    max_given: int,
    settings: tuple[float, int, int],
    scratch: Integers,
    chosen: Flags,
) -> None:
    """Each variable's candidate parents and children, in `chosen`. Overwrites the marginal `log_p`.

    Tsamardinos, Brown and Aliferis (2006), Machine Learning 65:31-78.
    """
    nodes, pool, picks = len(log_p), scratch[0], scratch[1]
    for target in range(nodes):
        max_log_p, members = log_p[target], 0
        for other in range(target):
            if not chosen[other, target]:
                max_log_p[other] = 0.0  # already found independent from the other end
        while True:
            newest, strongest = -1, settings[0]
            for other in range(nodes):
                if not chosen[target, other] and max_log_p[other] < strongest:
                    newest, strongest = other, max_log_p[other]
            if newest < 0:
                break
            # Of a member, it matters only whether a test passes the level.
            chosen[target, newest], max_log_p[newest] = True, settings[0]
            for other in range(nodes if members < max_given else 0):
                if max_log_p[other] > settings[0] or other == newest:
                    continue
                # Members are retested too, which does the backward phase's work as the set grows.
                cells = cache.sizes[other] * cache.sizes[target] * cache.sizes[newest]
                # A further variable would at least double the cells.
                too_thin, rest = 2 * cells * settings[1] * _ROWS_FACTOR > cache.rows, 0
                for member in range(0 if too_thin else members):
                    if scratch[2, member] != other:
                        pool[rest] = scratch[2, member]
                        rest += 1
                        if rest == depth + settings[2]:  # no set reaches further
                            break
                futile = _log_p_bound(cache, statistics, other, target, newest) < max_log_p[other]
                for size in range(int(futile), min(rest + 1, depth)):
                    cache.variables[size] = newest
                    asked = settings[0], settings[1] * (_ROWS_FACTOR if size else 1), settings[2]
                    found = _max_log_p(cache, (other, target), pool[:rest], picks[:size], 1, asked)
                    max_log_p[other] = max(max_log_p[other], found)
                    if found > settings[0]:
                        chosen[target, other] = False
                        break
            kept = 0
            scratch[2, members] = newest
            for member in range(members + 1):
                if chosen[target, scratch[2, member]]:
                    scratch[2, kept] = scratch[2, member]
                    kept += 1
            members = kept
