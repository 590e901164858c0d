"""Family scores, and the search for the acyclic graph with the best sum of them."""

from functools import lru_cache
from math import inf, lgamma
from typing import NamedTuple

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.kernels.compiling import inlined, nonallocating_kernel, pasted
from bayeside.kernels.counts import (
    MOST_CELLS,
    MOST_VARIABLES,
    NUMBER,
    CountCache,
    count,
    identify,
    slot_of,
    x_log_x,
)

# Equivalent graphs differ by rounding alone; the earlier move wins such a tie.
_TIE = 1e-6
_TABU_STEPS = 10
# Log gamma is remembered for counts up to the first, and up to the second over a table's cells.
_MOST_COUNT, _MOST_SPREAD = 1 << 12, 1 << 18
_NOT_ZERO = 1e-300


class Prior(NamedTuple):
    """BDeu's imaginary sample; or, with a size of 0, BIC."""

    size: float
    # What `_term` gave, or 0. All searches share it, as resamples ask alike.
    known: Floats
    ends: Integers  # (cells,): where the counts of a table of that size end in `known`


@lru_cache(maxsize=4)
def prior_of(size: float) -> Prior:
    cells = np.arange(1, 1 + MOST_CELLS * (size > 0))
    ends = np.append(0, np.minimum(_MOST_COUNT, _MOST_SPREAD // cells).cumsum())
    return Prior(size, np.zeros(ends[-1]), ends)


class SearchState(NamedTuple):
    """The state of one search. Square arrays are indexed (child, parent)."""

    options: Integers  # the parents that each child may have, child after child
    first: Integers  # (child + 1,): where its options start
    required: Flags
    arcs: Flags
    best: Flags
    parents: Integers  # (child, slot)
    degree: Integers  # (child,)
    local: Floats  # (child,): its family's score
    gain: Floats  # what adding or dropping the parent would do to that score
    top: Floats  # (child,): the best gain from one more parent
    ancestors: Integers  # (word, node): a bit for each, the node itself included
    stale: Integers  # the nodes whose ancestors are being traced
    thaw: Integers  # the step from which a pair that changed on the way downhill is free again


def new_search(allowed: Flags, required: Flags) -> SearchState:
    """A search that starts from the required arcs, which must form no cycle."""
    nodes = len(allowed)
    places = (allowed | required).ravel().nonzero()[0]
    return SearchState(
        options=(places % nodes).astype(NUMBER),
        first=places.searchsorted(np.arange(0, nodes * nodes + 1, nodes)),
        required=required,
        arcs=required.copy(),
        best=required.copy(),
        parents=np.zeros((nodes, MOST_VARIABLES), NUMBER),
        degree=np.zeros(nodes, np.int64),
        local=np.zeros(nodes),
        gain=np.full((nodes, nodes), -inf),
        top=np.zeros(nodes),
        ancestors=np.zeros((-(-nodes // 64), nodes), np.int64),
        stale=np.zeros(nodes, NUMBER),
        thaw=np.zeros((nodes, nodes), np.int64),
    )


@inlined
def _share(prior: Prior, cells: int) -> tuple[int, int, int]:
    """A table's cells, where its counts start in `known`, and how many are there."""
    start = prior.ends[cells - 1] if prior.size else 0
    return cells, start, prior.ends[cells] - start if prior.size else 0


@inlined
def _term(cache: CountCache, prior: Prior, share: tuple[int, int, int], count: int) -> float:
    """For BIC n ln n. Otherwise ln Γ(α + n) − ln Γ(α), where α is a cell's share of the prior."""
    if not prior.size:
        return x_log_x(cache, count)
    cells, start, remembered = share
    place = np.uint64(start + count)
    value = prior.known[place] if count < remembered else 0.0
    if value == 0.0:
        value = lgamma(prior.size / cells + count) - lgamma(prior.size / cells) + _NOT_ZERO
        if count < remembered:
            prior.known[place] = value
    return value


@inlined
def _log_likelihood(
    cache: CountCache, counts: Integers, rows: int, states: int, prior: Prior
) -> tuple[float, int]:
    """A table's log-likelihood, maximised for BIC and otherwise marginal, and its total."""
    fit, everyone, of_cell, of_row = 0.0, 0, _share(prior, rows * states), _share(prior, rows)
    for row in range(rows):
        total, own = 0, 0.0
        for cell in range(np.uint64(row * states), np.uint64(row * states + states)):
            found = counts[cell]
            own += _term(cache, prior, of_cell, found)
            total += found
        fit += own - _term(cache, prior, of_row, total)
        everyone += total
    return fit, everyone


@inlined
def _penalty(cache: CountCache, child: int, prior: Prior) -> float:
    """For each configuration of the child's parents."""
    return 0.0 if prior.size else (cache.sizes[child] - 1) * cache.log_rows / 2


@pasted
def _score_gain(cache: CountCache, width: int, prior: Prior, alone: float) -> tuple[float, bool]:
    """How far the last variable's score with the others as parents exceeds its score `alone`.

    Both are taken on the rows that have the whole family, so dropping rows earns nothing.
    It also tells whether gaps have left fewer of those rows than cells.
    """
    child, cells = cache.variables[width - 1], identify(cache, width, 0)[0]
    if cells > MOST_CELLS:
        return -inf, False
    states, penalty = cache.sizes[child], _penalty(cache, child, prior)
    configurations = cells // states
    count(cache, width, cells)
    fit, rows = _log_likelihood(cache, cache.counts, configurations, states, prior)
    if rows < cache.observed[child]:
        for state in range(states):
            total, cell = 0, state
            while cell < cells:
                total, cell = total + cache.counts[cell], cell + states
            cache.margin[state] = total
        alone = _log_likelihood(cache, cache.margin, 1, states, prior)[0] - penalty
    return fit - configurations * penalty - alone, rows < min(cells, cache.rows)


@nonallocating_kernel
def family_score(cache: CountCache, width: int, prior: Prior) -> float:
    """BIC or BDeu of the last of `width` variables, given the others.

    Schwarz (1978); Heckerman, Geiger and Chickering (1995), Machine Learning 20:197-243.
    """
    score, variables = 0.0, cache.variables
    # The child alone, then the family: one call, so that it is compiled once.
    for size in range(1, width + 1, max(1, width - 1)):
        variables[0], variables[width - 1] = variables[width - 1], variables[0]
        score += _score_gain(cache, size, prior, score)[0]
    return score


@pasted
def _rescore(
    cache: CountCache, search: SearchState, child: int, max_parents: int, prior: Prior
) -> None:
    """Score the child's family, and every family one parent away from it."""
    start, end, own = search.first[child], search.first[child + 1], cache.keys[2 * child]
    degree, configurations, keys, numbers = 0, 1, 0, 0
    for place in range(start, end):
        parent = search.options[np.uint64(place)]
        if search.arcs[child, parent]:
            search.parents[child, degree] = parent
            degree += 1
            configurations *= cache.sizes[parent]
            keys += cache.keys[2 * parent + 1]
            numbers += parent
    search.degree[child] = degree
    penalty, alone, present, top = _penalty(cache, child, prior), 0.0, 0.0, -inf
    # The child alone comes first, then its present family, then each option added or dropped.
    for place in range(start - 2, end):
        other, sign = child, 0
        if place >= start:
            other = search.options[np.uint64(place)]
            sign = 1 - 2 * search.arcs[child, other]
            hopeless = -(configurations * cache.sizes[other] * penalty) < present
            if search.required[child, other] | (sign > 0) & ((degree >= max_parents) | hopeless):
                search.gain[child, other] = -inf
                continue
        members = 0 if place == start - 2 else degree + sign
        # A memo key is a sum over the family, so each neighbour's is one term away.
        key = own + (keys + sign * cache.keys[2 * other + 1] if members else 0)
        if members == 1:
            # Between two variables the gain is symmetric, so one count serves both arcs.
            key = own + cache.keys[2 * (numbers + sign * other)]
        slot = slot_of(cache, key)
        score = cache.memo[slot]
        if cache.memo_keys[slot] != key:
            cache.variables[0], width = other, int(sign > 0)
            for member in range(degree if members else 0):
                cache.variables[width] = search.parents[child, member]
                width += cache.variables[width] != other
            cache.variables[width] = child
            score, emptied = _score_gain(cache, width + 1, prior, alone if members else 0.0)
            # BDeu overrates a nearly empty table, and gaps must not be a way to reach one.
            if emptied & (prior.size > 0) & (sign > 0):
                score = -inf
            else:
                cache.memo_keys[slot], cache.memo[slot] = key, score
        score += alone if members else 0.0
        if place == start - 2:
            alone = score
        elif place < start:
            search.local[child] = present = score
        else:
            search.gain[child, other] = score - present
            top = max(top, score - present if sign > 0 else -inf)
    search.top[child] = top


@inlined
def _is_ancestor(search: SearchState, source: int, node: int) -> int:
    """1 if `source` is the node or one of its ancestors, and otherwise 0."""
    return search.ancestors[np.uint64(source >> 6), np.uint64(node)] >> (source & 63) & 1


@inlined
def _trace_ancestors(search: SearchState, changed: int) -> None:
    """Bring the descendants of `changed` up to date; -1 stands for every node."""
    stale = 0
    for node in range(len(search.degree)):
        search.stale[stale] = node
        stale += 1 if changed < 0 else _is_ancestor(search, changed, node)
    for word in range(len(search.ancestors)):
        ancestors = search.ancestors[word]
        for node in search.stale[:stale]:
            ancestors[node] = (node >> 6 == word) << (node & 63)
        grown = 1
        while grown:
            grown = 0
            for child in search.stale[:stale]:
                before = after = ancestors[child]
                slot = search.degree[child]
                while slot:  # a `for` would be vectorised, at a loss
                    slot -= 1
                    after |= ancestors[search.parents[child, np.uint64(slot)]]
                ancestors[child] = after
                grown |= before ^ after


@inlined
def _best_move(
    search: SearchState, step: int, incumbent: float, plateau: bool
) -> tuple[int, int, bool]:
    """The (child, parent) to toggle, and whether to turn the arc round; -1 when there is none.

    A pair that changed lately may change again only to gain more than `incumbent`.
    On a `plateau`, a fixed hash picks among the reversals that leave the score as it is.
    """
    gain = search.gain
    best, move = -inf, (-1, -1, False)
    for child in range(len(gain)):
        promising = search.top[child] > best + _TIE
        for place in range(search.first[child], search.first[child + 1] if promising else 0):
            parent = search.options[np.uint64(place)]
            change = gain[child, parent]
            if change > best + _TIE and not search.arcs[child, parent]:
                free = change > incumbent or step >= search.thaw[child, parent]
                if free and not _is_ancestor(search, child, parent):
                    best, move = change, (child, parent, False)
        for slot in range(search.degree[child]):
            parent = search.parents[child, slot]
            change = gain[child, parent]
            if max(change, change + gain[parent, child]) < min(best, -_TIE):
                continue
            least = -inf if step >= search.thaw[child, parent] else incumbent
            if change > max(best + _TIE, least):
                best, move = change, (child, parent, False)
            change += gain[parent, child]
            if plateau and abs(change) < _TIE:
                change, least = 2 * _TIE * (1 + (step * 31 + child * 17 + 1) ** 3 % 251), -inf
            if change > max(best + _TIE, least):
                routes = 0
                for way in range(search.degree[child]):
                    routes += _is_ancestor(search, parent, search.parents[child, way])
                if routes == 1:
                    best, move = change, (child, parent, True)
    return move


@nonallocating_kernel
def climb(
    cache: CountCache, search: SearchState, max_parents: int, prior: Prior, tabu: int
) -> float:
    """Add, drop or reverse one arc at a time; leave the best graph in `search.best`.

    The search stops after `tabu` further moves with no new best score, and returns the best.
    The first half of them move among equivalent graphs, whose neighbours differ (Castelo and
    Kočka 2003, JMLR 4:527-574). The second half may go downhill, and are not soon undone.
    """
    nodes = len(search.degree)
    incumbent, step, idle = -inf, 0, 0
    child, parent, reverse = -1, -1, False
    while True:
        for turn in range(1 + reverse if step else nodes):
            node = turn if step == 0 else parent if turn else child
            _rescore(cache, search, int(NUMBER(node)), max_parents, prior)
        total = 0.0
        for node in range(nodes):
            total += search.local[node]
        if total > incumbent + _TIE:
            for node in range(nodes):
                if idle or node in (child, parent):
                    for other in search.options[search.first[node] : search.first[node + 1]]:
                        search.best[node, other] = search.arcs[node, other]
            incumbent, idle = total, 0
        else:
            idle += 1
            if idle > tabu // 2:
                search.thaw[child, parent] = search.thaw[parent, child] = step + _TABU_STEPS
        if idle > tabu:
            return incumbent
        _trace_ancestors(search, parent if reverse else child)
        step += 1
        child, parent, reverse = _best_move(
            search, step, incumbent - total + _TIE, idle < tabu // 2
        )
        if child < 0:
            return incumbent
        search.arcs[child, parent] = not search.arcs[child, parent]
        search.arcs[parent, child] = reverse
