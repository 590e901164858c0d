"""Constraints on the arcs, and the skeletons that tests of independence leave under them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from math import log, prod
from typing import TYPE_CHECKING

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.errors import DataError, refuse
from bayeside.core.messages import Message
from bayeside.structure.discrete import Discrete
from bayeside.structure.graph import Arc, Structure
from bayeside.structure.scores import check_level

if TYPE_CHECKING:
    from bayeside.kernels.counts import CountCache

Separators = dict[tuple[int, int], list[int]]
Triple = tuple[int, int, int]
# Tsamardinos, Brown and Aliferis (2006): with fewer, G² finds independence where there is none.
_ROWS_PER_CELL = 5
# From this size on, PC's sets are so many and so costly that it pays to choose among them.
_DEEP = 3


@dataclass(frozen=True, eq=False)
class Constraints:
    """Both arrays are indexed (child, parent), by the ranks of `data`."""

    data: Discrete
    allowed: Flags
    required: Flags

    @cached_property
    def cache(self) -> "CountCache":
        """For every stage of the one search that these constraints are for."""
        return self.data.count_cache()

    @property
    def pairs(self) -> Flags:
        """Which variables may be joined, in one direction or the other."""
        return self.allowed | self.allowed.T

    def named(self, arcs: Flags) -> tuple[Arc, ...]:
        """The (parent, child) pairs of a matrix, in alphabetical order."""
        names = list(self.data.ranks)
        return tuple([(names[parent], names[child]) for parent, child in marked(arcs.T)])

    def structure(self, arcs: Flags, score: float) -> Structure:
        constrained = self.named(arcs & (self.required | ~self.allowed.T))
        return Structure(self.data.names, self.named(arcs), score, constrained, self.data.set_aside)


def marked(matrix: Flags) -> list[tuple[int, int]]:
    """Each (row, column) that is true. `np.argwhere` is several times slower."""
    width = len(matrix)
    return [divmod(place, width) for place in matrix.ravel().nonzero()[0].tolist()]


def each_once(pairs: Flags) -> Flags:
    """The upper triangle of a symmetric matrix."""
    ranks = np.arange(len(pairs))
    return pairs & (ranks[:, None] < ranks)


def constrain(
    data: Discrete,
    tiers: Mapping[str, int] | None,
    required: Iterable[Arc],
    forbidden: Iterable[Arc],
    roots: Iterable[str],
) -> Constraints:
    """Check the user's knowledge against the data and itself. A name with no tier is free."""
    varies = data.packed.varies
    allowed = varies & varies[:, None]
    allowed.flat[:: len(allowed) + 1] = False
    needed = np.zeros(allowed.shape, bool)
    if tiers is not None and not isinstance(tiers, Mapping):
        raise DataError(Message("structure.not_tiers"))
    tiers, roots = tiers or {}, [roots] if isinstance(roots, str) else list(roots)
    required, forbidden = _arcs(required, "required"), _arcs(forbidden, "forbidden")
    if not (tiers or roots or required or forbidden):
        return Constraints(data, allowed, needed)
    mentioned = {*tiers, *roots}.union(*forbidden).difference(data.set_aside).union(*required)
    ranks = data.ranks
    data.require(sorted(mentioned.difference(ranks), key=str))
    tier = np.array([tiers.get(name, np.nan) for name in ranks], dtype=float)
    barred = tier[:, None] < tier
    for root in ranks.keys() & roots:
        barred[ranks[root]] = True
    for parent, child in forbidden:
        if parent in ranks and child in ranks:
            barred[ranks[child], ranks[parent]] = True
    if required:
        refuse(
            Message("structure.contradictory_arc", parent=parent, child=child)
            for parent, child in required
            if parent == child or barred[ranks[child], ranks[parent]]
        )
        _check_families(data, required)
    for parent, child in required:
        needed[ranks[child], ranks[parent]] = barred[ranks[parent], ranks[child]] = True
    return Constraints(data, (allowed | needed) & ~barred, needed)


def _arcs(arcs: Iterable[Arc], kind: str) -> list[Arc]:
    if not (listed := list(arcs)):
        return []
    if any(isinstance(arc, str) or len(arc) != 2 for arc in listed):
        raise DataError(Message("structure.not_arcs", option=kind))
    return list(dict.fromkeys((parent, child) for parent, child in listed))


def _check_families(data: Discrete, required: list[Arc]) -> None:
    families: dict[str, list[str]] = {}
    for parent, child in required:
        families.setdefault(child, []).append(parent)
    try:
        TopologicalSorter(families).prepare()
    except CycleError as error:
        raise DataError(Message("structure.required_cycle", nodes=error.args[1])) from None
    for child, parents in families.items():
        data.require_countable((*parents, child))


def screen(known: Constraints, *, rules: bool = False) -> tuple[Floats, Floats, Floats]:
    """For every pair that may be joined: G², its log p, and if asked its best rule's p."""
    from bayeside.kernels.independence import screen_pairs

    statistics, log_p = np.full(known.allowed.shape, np.inf), np.zeros(known.allowed.shape)
    rule_p = np.ones(log_p.shape if rules else (0, 0))
    screen_pairs(known.cache, known.pairs, statistics, log_p, rule_p)
    return statistics, log_p, rule_p


def pc_skeleton(
    known: Constraints,
    marginal: Floats,
    asked: Flags,
    level: float,
    depth: int | None,
    max_tests: int,
    separators: Separators | None = None,
) -> Flags:
    """Which of the `asked` pairs PC-stable keeps. The sets that part others go to `separators`.

    Sets are keyed by pair, lower rank first. A pair parted by the empty set has no entry.
    """
    from bayeside.kernels.independence import separate_pairs

    settings = _test_settings(level, 0, max_tests)
    kept = known.required | known.required.T
    adjacent = (marginal <= settings[0]) | kept
    places = each_once(adjacent & asked & ~kept).ravel().nonzero()[0]
    closest = marginal.argsort(axis=1, kind="stable")
    cache, scratch = known.cache, np.empty((2, len(adjacent)), np.int64)
    parted = np.zeros(0, bool)
    for size in range(1, _depth(depth) + 1):
        if not len(places) or adjacent.sum(axis=1).max() <= size:
            break
        if size < _DEEP:
            groups: Integers = adjacent.astype(np.int32)
        elif size == _DEEP or parted.any():
            settings, groups = _test_settings(level, _ROWS_PER_CELL, max_tests), _blocks(adjacent)
        sets, parted = np.empty((len(places), size), np.int64), np.empty(len(places), bool)
        separate_pairs(cache, groups, closest, places, settings, scratch, sets, parted, adjacent)
        if separators is not None:
            pairs = [divmod(place, len(adjacent)) for place in places[parted].tolist()]
            separators.update(zip(pairs, sets[parted].tolist(), strict=True))
        places = places[~parted]
    return adjacent & asked


def _blocks(adjacent: Flags) -> Integers:
    """A number for each link, the same for links that lie on one cycle; 0 where there is no link.

    Only a variable on a path between two others can be needed to part them, as in the PC*
    of Spirtes, Glymour and Scheines (2000), Causation, Prediction, and Search.
    """
    import networkx as nx

    graph = nx.Graph()
    graph.add_edges_from(marked(each_once(adjacent)))
    blocks = np.zeros(adjacent.shape, np.int32)
    for number, links in enumerate(nx.biconnected_component_edges(graph), start=1):
        for x, y in links:
            blocks[x, y] = blocks[y, x] = number
    return blocks


def colliders(
    known: Constraints, triples: Iterable[Triple], separators: Separators, level: float
) -> list[Triple]:
    """The unshielded paths x - middle - y in which both ends point to the middle, surest first.

    The middle must lie outside the set that parted the ends, and join them again when added to it.
    """
    from bayeside.kernels.counts import MOST_CELLS, MOST_VARIABLES
    from bayeside.kernels.independence import g_test

    cache, tested, found = known.cache, known.pairs, []
    sizes = cache.sizes.tolist()
    for x, middle, y in triples:
        given = separators.get((min(x, y), max(x, y)), [])
        table = [middle, *given, x, y]
        countable = len(table) <= MOST_VARIABLES and prod(sizes[v] for v in table) <= MOST_CELLS
        if tested[x, y] and middle not in given and countable:
            cache.variables[: len(table)] = table
            found.append((g_test(cache, len(table))[2], (x, middle, y)))
    return [triple for log_p, triple in sorted(found) if log_p <= log(level)]


def max_min_skeleton(
    known: Constraints,
    level: float,
    depth: int | None,
    max_tests: int,
    max_given: int | None = None,
) -> Flags:
    """The pairs in which each variable keeps the other as a candidate parent or child."""
    from bayeside.kernels.independence import max_min_neighbours

    settings = _test_settings(level, _ROWS_PER_CELL, max_tests)
    statistics, log_p, _ = screen(known)
    chosen, scratch = np.zeros(log_p.shape, bool), np.empty((3, len(log_p)), np.int64)
    given = len(log_p) if max_given is None else int(max_given)
    if given < 0:
        raise DataError(Message("structure.max_given_range", given=max_given))
    max_min_neighbours(
        known.cache, statistics, log_p, _depth(depth), given, settings, scratch, chosen
    )
    return chosen & chosen.T


def _test_settings(level: float, rows_per_cell: int, max_tests: int) -> tuple[float, int, int]:
    check_level(level)
    if max_tests < 1:
        raise DataError(Message("structure.max_tests_range", given=max_tests))
    return log(level), rows_per_cell, int(max_tests)


def _depth(depth: int | None) -> int:
    from bayeside.kernels.counts import MOST_VARIABLES

    if depth is not None and depth < 0:
        raise DataError(Message("structure.depth_range", given=depth))
    return MOST_VARIABLES - 2 if depth is None else min(int(depth), MOST_VARIABLES - 2)
