"""The four ways to learn a graph.

All take the same knowledge: no arc points to an earlier one of `tiers` or to one of `roots`;
`required` and `forbidden` are (parent, child) pairs. Required arcs stand even past `max_parents`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress
from math import nan
from typing import TYPE_CHECKING

import numpy as np

from bayeside.core.arrays import Flags
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.core.significance import benjamini_hochberg
from bayeside.structure.discrete import Data, Discrete
from bayeside.structure.graph import Arc, Pdag, Structure
from bayeside.structure.scores import prior_for
from bayeside.structure.skeleton import (
    Constraints,
    Separators,
    colliders,
    constrain,
    each_once,
    marked,
    max_min_skeleton,
    pc_skeleton,
    screen,
)

if TYPE_CHECKING:
    from bayeside.kernels.climbing import Prior


def hill_climb(
    data: Data,
    score: str = "bic",
    *,
    tiers: Mapping[str, int] | None = None,
    required: Iterable[Arc] = (),
    forbidden: Iterable[Arc] = (),
    roots: Iterable[str] = (),
    max_parents: int | None = None,
    tabu: int = 10,
    prior_size: float = 1.0,
) -> Structure:
    """Add, drop or reverse one arc at a time, to raise `score`: "bic" or "bdeu".

    At a local maximum, the search makes `tabu` more moves to look for a higher one.
    """
    prior = prior_for(score, prior_size)
    known = constrain(Discrete.of(data), tiers, required, forbidden, roots)
    return known.structure(*_climb(known, known.allowed, max_parents, prior, tabu))


def mmhc(
    data: Data,
    score: str = "bdeu",
    *,
    tiers: Mapping[str, int] | None = None,
    required: Iterable[Arc] = (),
    forbidden: Iterable[Arc] = (),
    roots: Iterable[str] = (),
    max_parents: int | None = None,
    tabu: int = 100,
    prior_size: float = 1.0,
    level: float = 0.05,
    depth: int | None = 2,
    max_tests: int = 2,
    max_given: int | None = None,
) -> Structure:
    """Max-min hill climbing: G² tests choose the pairs, and `score` the arcs among them.

    Tests are shallow by default. The score can drop a false pair, but not restore a true one.
    With `max_given`, tests are given only so many of a variable's candidates, strongest first.

    Tsamardinos, Brown and Aliferis (2006), Machine Learning 65:31-78.
    """
    prior = prior_for(score, prior_size)
    known = constrain(Discrete.of(data), tiers, required, forbidden, roots)
    pairs = max_min_skeleton(known, level, depth, max_tests, max_given)
    return known.structure(*_climb(known, pairs, max_parents, prior, tabu))


def pc(
    data: Data,
    *,
    tiers: Mapping[str, int] | None = None,
    required: Iterable[Arc] = (),
    forbidden: Iterable[Arc] = (),
    roots: Iterable[str] = (),
    level: float = 0.05,
    depth: int | None = None,
    max_tests: int = 200,
) -> Structure:
    """PC-stable with G² tests. `.edges` is one DAG of the class; `.undirected` may be reversed.

    A pair is tested given at most `depth` variables, and given at most `max_tests` sets of each
    size from each end's neighbours, likeliest first. Sets of three or more hold only neighbours
    on another path between the pair, and need five rows to a cell. There is no score.

    Colombo and Maathuis (2014), Journal of Machine Learning Research 15:3921-3962.
    """
    known = constrain(Discrete.of(data), tiers, required, forbidden, roots)
    _, log_p, _ = screen(known)
    separators: Separators = {}
    adjacent = pc_skeleton(known, log_p, known.pairs, level, depth, max_tests, separators)
    return known.structure(_orient(known, adjacent, separators, level), nan)


def hybrid(
    data: Data,
    *,
    tiers: Mapping[str, int] | None = None,
    required: Iterable[Arc] = (),
    forbidden: Iterable[Arc] = (),
    roots: Iterable[str] = (),
    max_parents: int | None = None,
    tabu: int = 10,
    level: float = 0.05,
    depth: int | None = 2,
    max_tests: int = 2,
    reasons: bool = True,
) -> Structure:
    """Implication rules and PC propose pairs, knowledge constrains the arcs, and BIC decides.

    A rule links a state of one variable to a state of another. A pair's best rule is corrected
    for the number of rules in the pair, and then for false discoveries among pairs at `level`.
    `.reasons` gives what proposed each arc: "expert", "rule" and "pc". With `reasons=False` it
    stays empty, which spares some tests.
    """
    known = constrain(Discrete.of(data), tiers, required, forbidden, roots)
    _, log_p, rule_p = screen(known, rules=True)
    tested = each_once(known.pairs)
    by_rule = np.zeros(tested.shape, bool)
    by_rule[tested] = benjamini_hochberg(rule_p[tested]) <= level
    by_rule |= by_rule.T
    by_pc = pc_skeleton(known, log_p, ~by_rule, level, depth, max_tests)
    arcs, score = _climb(known, by_rule | by_pc, max_parents, prior_for("bic", 1.0), tabu)
    found = known.structure(arcs, score)
    if not reasons:
        return found
    # A pair that a rule proposes needs PC's verdict only if it became an arc.
    by_pc |= pc_skeleton(known, log_p, by_rule & (arcs | arcs.T), level, depth, max_tests)
    # PC never tests a required arc, so it cannot be said to back one.
    sources = {"expert": known.required, "rule": by_rule, "pc": by_pc & ~known.required}
    by_arc = zip(*(pairs.T[arcs.T].tolist() for pairs in sources.values()), strict=True)
    backers = [tuple(compress(sources, proposed)) for proposed in by_arc]
    return replace(found, reasons=dict(zip(found.edges, backers, strict=True)))


def _climb(
    known: Constraints, pairs: Flags, max_parents: int | None, prior: "Prior", tabu: int
) -> tuple[Flags, float]:
    from bayeside.kernels.climbing import climb, new_search
    from bayeside.kernels.counts import MOST_VARIABLES

    most = MOST_VARIABLES - 1 if max_parents is None else min(int(max_parents), MOST_VARIABLES - 1)
    if most < 0 or tabu < 0:
        raise DataError(Message("structure.search_range"))
    search = new_search(known.allowed & pairs, known.required)
    return search.best, climb(known.cache, search, most, prior, int(tabu))


def _orient(known: Constraints, adjacent: Flags, separators: Separators, level: float) -> Flags:
    """Knowledge first, then colliders that contradict nothing, then what follows from those."""
    graph = Pdag(marked(each_once(adjacent)))
    one_way = adjacent & ~known.allowed.T
    for constrained in (known.required, one_way & ~known.required):
        for child, parent in marked(constrained):
            if graph.can_direct(parent, child):
                graph.direct(parent, child)
    for x, middle, y in colliders(known, graph.unshielded(), separators, level):
        if graph.can_direct(x, middle) and graph.can_direct(y, middle):
            graph.parents[middle] |= {x, y}
    graph.complete()
    arcs = np.zeros(adjacent.shape, bool)
    for child, parents in graph.parents.items():
        for parent in parents:
            arcs[child, parent] = True
    return arcs & known.allowed
