from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest

from bayeside.core.errors import DataError
from bayeside.structure import Structure


def colliders(arcs):
    joined = set(map(frozenset, arcs))
    return {
        (frozenset((a, b)), c)
        for (a, c), (b, d) in combinations(arcs, 2)
        if c == d and frozenset((a, b)) not in joined
    }


@pytest.mark.parametrize("seed", range(60))
def test_the_equivalence_class_matches_enumeration(seed):
    rng = np.random.default_rng(seed)
    names = tuple(rng.permutation(list("abcde")).tolist())
    arcs = tuple(pair for pair in combinations(names, 2) if rng.random() < 0.65)
    constrained = tuple(arc for arc in arcs if seed % 2 and rng.random() < 0.3)
    possible = set()
    for turned in product(*([arc] if arc in constrained else [arc, arc[::-1]] for arc in arcs)):
        if colliders(turned) == colliders(arcs) and nx.is_directed_acyclic_graph(
            nx.DiGraph(turned)
        ):
            possible.update(turned)
    assert Structure(names, arcs, constrained=constrained).cpdag() == possible


def test_distance_ignores_reversible_arcs():
    chain = Structure(tuple("abc"), (("a", "b"), ("b", "c")))
    assert chain.hamming_distance([("c", "b"), ("b", "a")]) == 0
    assert chain.hamming_distance([("a", "b"), ("c", "b")]) == 2
    assert chain.hamming_distance([("a", "b")]) == 1


def test_blankets_components_and_paths():
    graph = Structure(tuple("abcdez"), (("a", "b"), ("a", "d"), ("b", "d"), ("c", "d"), ("d", "e")))
    assert graph.markov_blanket("b") == ("a", "c", "d")
    assert graph.components() == (tuple("abcde"), ("z",))
    assert graph.paths_to("d") == (("a", "d"), ("c", "d"), ("a", "b", "d"))
    assert graph.paths_to("z") == ()
    with pytest.raises(DataError, match="no node 'q'"):
        graph.markov_blanket("q")
