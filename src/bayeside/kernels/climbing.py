"""Family scores, and the search for the acyclic graph with the best sum of them."""

from functools import lru_cache
from math import inf, lgamma
from typing import NamedTuple

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.kernels.compiling import inlined, nonallocating_kernel, pasted
from bayeside.kernels.counts import MOST_CELLS, CountCache, count, identify, x_log_x

# Equivalent graphs differ by rounding alone; the earlier move wins such a tie.
_TIE = 1e-6
_TABU_STEPS = 10
# Of a table's cells, and of the count in one, up to which log gamma is remembered.
_MOST_REMEMBERED = 1000
_NOT_ZERO = 1e-300


class Prior(NamedTuple):
    """BDeu's imaginary sample; or, with a size of 0, BIC."""

    size: float
    # (cells, count): what `_log_rising` gave, or 0. All searches share it, as resamples ask alike.
    known: Floats


@lru_cache(maxsize=4)
def prior_of(size: float) -> Prior:
    return Prior(size, np.zeros((_MOST_REMEMBERED * (size > 0),) * 2))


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
    moved: Integers  # the step at which the pair last changed on the way downhill


def new_search(allowed: Flags, required: Flags, max_parents: int) -> SearchState:
    """A search that starts from the required arcs, which must form no cycle."""
    nodes = len(allowed)
    children, options = np.divmod(np.flatnonzero(allowed | required), nodes)
    return SearchState(
        options=options,
        first=np.searchsorted(children, np.arange(nodes + 1)),
        required=required,
        arcs=required.copy(),
        best=required.copy(),
        parents=np.zeros((nodes, max(max_parents, required.sum(axis=1).max())), np.int64),
        degree=np.zeros(nodes, np.int64),
        local=np.zeros(nodes),
        gain=np.full((nodes, nodes), -inf),
        top=np.zeros(nodes),
        ancestors=np.zeros((-(-nodes // 64), nodes), np.int64),
        stale=np.zeros(nodes, np.int64),
        moved=np.full((nodes, nodes), -_TABU_STEPS, np.int64),
    )


@inlined
def _log_rising(prior: Prior, cells: int, count: int) -> float:
    """ln Γ(α + count) − ln Γ(α), where α is a cell's share of the prior."""
    # An empty cell gives the same in any table. A test for it would often be mispredicted.
    place = np.uint64(cells * min(count, 1)), np.uint64(count)
    remembered = max(place) < _MOST_REMEMBERED
    value = prior.known[place] if remembered else 0.0
    if value == 0.0:
        value = lgamma(prior.size / cells + count) - lgamma(prior.size / cells) + _NOT_ZERO
        if remembered:
            prior.known[place] = value
    return value


@inlined
def _log_likelihood(counts: Integers, rows: int, states: int, prior: Prior) -> float:
    """Log-likelihood of a table: maximised for BIC, and otherwise marginal."""
    fit = 0.0
    for row in range(rows):
        total, own = 0, 0.0
        for cell in range(np.uint64(row * states), np.uint64(row * states + states)):
            found = counts[cell]
            own += _log_rising(prior, rows * states, found) if prior.size else x_log_x(found)
            total += found
        fit += own - (_log_rising(prior, rows, total) if prior.size else x_log_x(total))
    return fit


@inlined
def _score_gain(cache: CountCache, width: int, prior: Prior, floor: float) -> float:
    """How far the last variable's score with the others as parents exceeds its score alone.

    Both are taken on the rows that have the whole family, so dropping rows earns nothing.
    With no parents this is the score itself.
    `floor` is the score to beat, if any: a family that cannot earn it may get -inf.
    """
    # Between two variables the gain is symmetric, so one count serves both arcs.
    cells, key, slot = identify(cache, width, 0 if width == 2 else width - 1)
    states = cache.sizes[cache.variables[width - 1]]
    configurations = 1
    for axis in range(width - 1):
        configurations *= cache.sizes[cache.variables[axis]]
    per_configuration = 0.0 if prior.size else (states - 1) * cache.log_rows / 2
    penalty = configurations * per_configuration
    if cells > MOST_CELLS or -penalty < floor:
        return -inf
    if cache.memo_keys[slot] == key:
        return cache.memo[slot]
    count(cache, width, cells)
    score = _log_likelihood(cache.counts, configurations, states, prior) - penalty
    for state in range(states):
        cache.margin[state] = 0
    for row in range(configurations):
        for state in range(states):
            cache.margin[state] += cache.counts[row * states + state]
    if prior.size and floor > -inf:
        rows = 0
        for state in range(states):
            rows += cache.margin[state]
        # BDeu overrates a nearly empty table, and gaps must not be a way to reach one.
        if rows < min(cells, cache.rows):
            return -inf
    if width > 1:
        score -= _log_likelihood(cache.margin, 1, states, prior) - per_configuration
    cache.memo_keys[slot], cache.memo[slot] = key, score
    return score


@nonallocating_kernel
def family_score(cache: CountCache, width: int, prior: Prior) -> float:
    """BIC or BDeu of the last of `width` variables, given the others.

    Schwarz (1978); Heckerman, Geiger and Chickering (1995), Machine Learning 20:197-243.
    """
    score = 0.0
    while width:  # the family, then the child alone: one call, so that it is compiled once
        score += _score_gain(cache, width, prior, -inf)
        cache.variables[0] = cache.variables[width - 1]
        width = int(width > 1)
    return score


@pasted
def _rescore(
    cache: CountCache, search: SearchState, child: int, max_parents: int, prior: Prior
) -> None:
    """Score the child's family, and every family one parent away from it."""
    options, degree = search.options[search.first[child] : search.first[child + 1]], 0
    for parent in options:
        if search.arcs[child, parent]:
            search.parents[child, degree] = parent
            degree += 1
    search.degree[child], search.top[child] = degree, -inf
    alone = floor = -inf
    # -2 scores the child alone, -1 its present family.
    for place in range(-2, len(options)):
        other = options[place] if place >= 0 else place
        adding = other >= 0 and not search.arcs[child, other]
        if other >= 0:
            search.gain[child, other] = -inf
            if search.required[child, other] or (adding and degree >= max_parents):
                continue
        cache.variables[0], width = other, int(adding)
        for slot in range(degree if other > -2 else 0):
            if search.parents[child, slot] != other:
                cache.variables[width] = search.parents[child, slot]
                width += 1
        cache.variables[width] = child
        score = 0.0
        if width or other == -2:
            score = _score_gain(cache, width + 1, prior, floor if adding else -inf)
        if other == -2:
            alone = score
        elif other == -1:
            search.local[child] = floor = alone + score
        else:
            search.gain[child, other] = alone + score - floor
            if adding:
                search.top[child] = max(search.top[child], alone + score - floor)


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
                    after |= ancestors[np.uint64(search.parents[child, np.uint64(slot)])]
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
            parent = search.options[place]
            change = gain[child, parent]
            if change > best + _TIE and not search.arcs[child, parent]:
                free = change > incumbent or step - search.moved[child, parent] >= _TABU_STEPS
                if free and not _is_ancestor(search, child, parent):
                    best, move = change, (child, parent, False)
        for slot in range(search.degree[child]):
            parent = search.parents[child, slot]
            change = gain[child, parent]
            if max(change, change + gain[parent, child]) < min(best, -_TIE):
                continue
            least = -inf if step - search.moved[child, parent] >= _TABU_STEPS else incumbent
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
        total = 0.0
        for node in range(nodes):
            if step == 0 or node == child or (reverse and node == parent):
                _rescore(cache, search, node, max_parents, prior)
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
                search.moved[child, parent] = search.moved[parent, child] = step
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
