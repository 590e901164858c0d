from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest

from bayeside.structure import Discrete, g_test, pc
from bayeside.structure.skeleton import _blocks, constrain, max_min_skeleton


def invented(seed, rows, gaps=0.0):
    """Nine variables that share two hidden causes, and each copies an earlier one at times."""
    rng = np.random.default_rng(seed)
    sizes, hidden = rng.integers(2, 5, 9), rng.integers(12, size=(2, rows))
    codes = rng.integers(sizes[:, None], size=(9, rows))
    for variable, size in enumerate(sizes):
        for source in (hidden[variable % 2], codes[rng.integers(variable or 1)]):
            codes[variable] = np.where(rng.random(rows) < 0.4, source % size, codes[variable])
    codes[::3][rng.random((3, rows)) < gaps] = -1
    return Discrete(tuple("abcdefghi"), [tuple("wxyz"[:size]) for size in sizes], codes)


def plain_max_min(data, level, max_given=9):
    """Given one variable at a time. Each newcomer tests the candidates and the earlier members."""
    chosen = {}
    for target in data.names:
        others = [x for x in data.names if x != target and target in chosen.get(x, {target})]
        p, members = {x: g_test(data, x, target).p for x in others}, set()
        while waiting := [x for x in others if x not in members and p[x] < level]:
            members.add(newest := min(waiting, key=p.get))
            for x in set(others) - {newest} if len(members) <= max_given else ():
                p[x] = max(p[x], g_test(data, x, target, newest).p)
            members = {x for x in members if p[x] <= level}
        chosen[target] = members
    return [[x in chosen[y] and y in chosen[x] for x in data.names] for y in data.names]


@pytest.mark.parametrize("gaps", [0, 0.4])
@pytest.mark.parametrize("seed", range(12))
def test_max_min_keeps_the_pairs_that_every_test_keeps(seed, gaps):
    data = invented(seed, 1000, gaps)
    found = max_min_skeleton(constrain(data, None, (), (), ()), 0.05, 1, 2)
    assert found.tolist() == plain_max_min(data, 0.05)


@pytest.mark.parametrize("max_given", [0, 1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_max_min_tests_given_only_the_first_candidates(seed, max_given):
    data = invented(seed, 1000)
    found = max_min_skeleton(constrain(data, None, (), (), ()), 0.05, 1, 2, max_given)
    assert found.tolist() == plain_max_min(data, 0.05, max_given)


@pytest.mark.parametrize("seed", range(6))
def test_pc_keeps_the_pairs_that_no_set_of_neighbours_parts(seed):
    data = invented(seed, 1000)
    graph = nx.complete_graph(data.names)
    for size in range(3):
        before = graph.copy()
        for x, y in before.edges:
            sets = (s for a in (x, y) for s in combinations(set(before[a]) - {x, y}, size))
            if any(g_test(data, x, y, given).p > 0.05 for given in sets):
                graph.remove_edge(x, y)
    assert set(map(frozenset, pc(data, depth=2).edges)) == set(map(frozenset, graph.edges))


@pytest.mark.parametrize("causes", [3, 4])
def test_pc_parts_two_effects_of_many_causes(causes):
    rng = np.random.default_rng(0)
    drawn = rng.random((causes, 20_000)) < 0.5
    effects = rng.random((2, 20_000)) < 0.05 + 0.9 * drawn.mean(axis=0)
    names = ("x", "y", *"abcd"[:causes])
    data = Discrete(names, [("no", "yes")] * len(names), np.vstack([effects, drawn]))
    assert set(pc(data, level=0.001).edges) == set(product(names[2:], "xy"))
    assert {("x", "y"), ("y", "x")} & set(pc(data, level=0.001, depth=causes - 1).edges)


@pytest.mark.parametrize("seed", range(10))
def test_a_block_holds_the_neighbours_on_another_path(seed):
    graph = nx.gnm_random_graph(9, 11, seed)
    blocks = _blocks(nx.to_numpy_array(graph, dtype=bool))
    for x, y in graph.to_directed().edges:
        on_paths = {path[1] for path in nx.all_simple_paths(graph, x, y)}
        assert set(np.flatnonzero(blocks[x] == blocks[x, y])) == on_paths
