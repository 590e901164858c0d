"""Which pairs of variables the tests of independence leave joined."""

from collections.abc import Iterable
from math import log, prod

import numpy as np

from bayeside.core.arrays import Flags, Floats
from bayeside.core.errors import DataError
from bayeside.structure.constraints import Constraints
from bayeside.structure.scores import check_level

Separators = dict[tuple[int, int], list[int]]
Triple = tuple[int, int, int]

_ROWS_PER_CELL_IN_MMHC = 5


def screen(known: Constraints, *, rules: bool = False) -> tuple[Floats, Floats]:
    """For every pair that may be joined: G²'s log p, and if asked its best rule's p."""
    from bayeside.kernels.independence import screen_pairs

    log_p = np.zeros(known.allowed.shape)
    rule_p = np.ones(log_p.shape if rules else (0, 0))
    screen_pairs(known.data.tally(), known.pairs, log_p, rule_p)
    return log_p, rule_p


def pc_skeleton(
    known: Constraints,
    marginal: Floats,
    asked: Flags,
    level: float,
    depth: int | None,
    max_tests: int,
) -> tuple[Flags, Separators]:
    """Which of the `asked` pairs PC-stable keeps, and the sets that parted the others.

    Sets are keyed by pair, lower rank first. A pair parted by the empty set has no entry.
    """
    from bayeside.kernels.independence import separate_pairs

    rules = _test_rules(level, 0, max_tests)
    kept = known.required | known.required.T
    adjacent = (marginal <= rules[0]) | kept
    tested = np.triu(asked & ~kept)
    closest = np.argsort(marginal, axis=1, kind="stable")
    tally, scratch = known.data.tally(), np.empty((2, len(adjacent)), np.int64)
    separators: Separators = {}
    for size in range(1, _depth(depth) + 1):
        pairs = np.argwhere(adjacent & tested).copy(order="C")
        if not len(pairs) or adjacent.sum(axis=1).max() <= size:
            break
        sets, log_p = np.empty((len(pairs), size), np.int64), np.empty(len(pairs))
        separate_pairs(tally, adjacent, closest, pairs, rules, scratch, sets, log_p)
        parted = log_p > rules[0]
        x, y = pairs[parted].T
        adjacent[x, y] = adjacent[y, x] = False
        keys = zip(x.tolist(), y.tolist(), strict=True)
        separators.update(zip(keys, sets[parted].tolist(), strict=True))
    return adjacent & asked, separators


def colliders(
    known: Constraints, triples: Iterable[Triple], separators: Separators, level: float
) -> list[Triple]:
    """The unshielded paths x - middle - y in which both ends point to the middle, surest first.

    The middle must lie outside the set that parted the ends, and join them again when added to it.
    """
    from bayeside.kernels.counts import MOST_CELLS, MOST_VARIABLES
    from bayeside.kernels.independence import g_test

    tally, tested, found = known.data.tally(), known.pairs, []
    sizes = tally.sizes.tolist()
    for x, middle, y in triples:
        given = separators.get((min(x, y), max(x, y)), [])
        table = [middle, *given, x, y]
        countable = len(table) <= MOST_VARIABLES and prod(sizes[v] for v in table) <= MOST_CELLS
        if tested[x, y] and middle not in given and countable:
            tally.variables[: len(table)] = table
            found.append((g_test(tally, len(table))[2], (x, middle, y)))
    return [triple for log_p, triple in sorted(found) if log_p <= log(level)]


def max_min_skeleton(known: Constraints, level: float, depth: int | None, max_tests: int) -> Flags:
    """The pairs in which each variable keeps the other as a candidate parent or child."""
    from bayeside.kernels.independence import max_min_neighbours

    rules = _test_rules(level, _ROWS_PER_CELL_IN_MMHC, max_tests)
    log_p, _ = screen(known)
    chosen, scratch = np.zeros_like(known.allowed), np.empty((3, len(log_p)), np.int64)
    max_min_neighbours(known.data.tally(), log_p, _depth(depth), rules, scratch, chosen)
    return chosen & chosen.T


def _test_rules(level: float, rows_per_cell: int, max_tests: int) -> tuple[float, int, int]:
    check_level(level)
    if max_tests < 1:
        raise DataError(f"`max_tests` must be 1 or more, not {max_tests!r}.")
    return log(level), rows_per_cell, int(max_tests)


def _depth(depth: int | None) -> int:
    from bayeside.kernels.counts import MOST_VARIABLES

    if depth is not None and depth < 0:
        raise DataError(f"`depth` must be 0 or more, not {depth!r}.")
    return MOST_VARIABLES - 2 if depth is None else min(int(depth), MOST_VARIABLES - 2)
