import json
import os
import subprocess
import sys
from collections import Counter
from functools import partial
from itertools import permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from bayeside.core.errors import DataError
from bayeside.structure import Discrete, bootstrap, hill_climb, hybrid, local_score, mmhc, pc

every_search = pytest.mark.parametrize("search", [hill_climb, mmhc, pc, hybrid])


@pytest.fixture
def cohort(reference):
    return pd.read_csv(reference / "bn" / "input.csv")


def invented(seed, rows=400, columns=7, gaps=0.0):
    """Each column is mostly the greater of two earlier ones."""
    rng = np.random.default_rng(seed)
    values = rng.integers(3, size=(rows, columns))
    for column in range(2, columns):
        copied = values[:, rng.choice(column, 2)].max(axis=1)
        values[:, column] = np.where(rng.random(rows) < 0.6, copied, values[:, column])
    frame = pd.DataFrame(values[:, rng.permutation(columns)]).add_prefix("x")
    return frame.mask(rng.random(frame.shape) < gaps)


def links(arcs):
    return set(map(frozenset, arcs))


@pytest.mark.parametrize(
    ("search", "name"),
    [(hill_climb, "hc_bic"), (partial(mmhc, tabu=0), "mmhc_bdeu1"), (pc, "pc.stable")],
)
def test_skeletons_match_bnlearn(reference, cohort, search, name):
    expected = pd.read_csv(reference / "bn" / "learned_skeletons.csv", index_col="algorithm")
    assert links(search(cohort).edges) == links(expected.loc[name, ["node1", "node2"]].to_numpy())


def test_tabu_finds_the_link_that_greedy_mmhc_misses(reference, cohort):
    model = json.loads((reference / "bn" / "inference_laplace.json").read_text("utf-8"))
    assert links(mmhc(cohort, tabu=0).edges) < links(mmhc(cohort).edges) <= links(model["edges"])


@pytest.mark.parametrize(("search", "most"), [(pc, 4), (mmhc, 5)])
def test_alarm_is_recovered(data, search, most):
    alarm = pd.read_csv(data / "networks" / "alarm_20k.csv.gz", dtype="category")
    truth = pd.read_csv(data / "networks" / "alarm_true_arcs.csv").to_numpy()
    assert search(alarm).hamming_distance(truth) <= most


@pytest.mark.parametrize("score", ["bic", "bdeu"])
@pytest.mark.parametrize("seed", range(4))
def test_no_single_move_improves_the_summit(score, seed):
    data = Discrete.of(invented(seed, gaps=0.1 * (seed % 2)))

    def total(graph):
        return sum(local_score(data, node, graph.pred[node], score) for node in graph)

    found = hill_climb(data, score, tabu=20 * (seed // 2))
    assert total(found.to_networkx()) == pytest.approx(found.score)
    assert found.score >= hill_climb(data, score).score
    for a, b in permutations(data.names, 2):
        for arcs in ([], [(a, b)]):
            graph = found.to_networkx()
            graph.remove_edges_from([(a, b), (b, a)])
            graph.add_edges_from(arcs)
            if nx.is_directed_acyclic_graph(graph):
                assert total(graph) <= found.score + 1e-5


@every_search
@pytest.mark.parametrize("seed", range(3))
def test_order_and_empty_rows_change_nothing(search, seed):
    frame = invented(seed, columns=12, gaps=0.1)
    shuffled = frame.reindex(range(900)).sample(frac=1, random_state=1).iloc[:, ::-1]
    assert search(frame).edges == search(shuffled).edges


def test_the_hash_seed_changes_nothing(reference):
    script = (
        "import sys, pandas; from bayeside import structure as s; f = pandas.read_csv(sys.argv[1]);"
        "print([(m(f).edges, m(f).undirected) for m in (s.hill_climb, s.mmhc, s.pc, s.hybrid)])"
    )
    command = [sys.executable, "-c", script, reference / "bn" / "input.csv"]
    first, second = (
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"
    )
    assert first == second


@every_search
@pytest.mark.parametrize("seed", range(25))
def test_knowledge_is_obeyed_and_there_is_no_cycle(search, seed):
    frame = invented(seed, columns=40 if seed == 0 else 10, gaps=0.05)
    tiers = {"x0": 0, "x1": 0, "x2": 1, "x3": 1, "x4": 2, "x5": 2}
    required, forbidden = [("x0", "x6"), ("x6", "x5")], search(frame).edges[:4]
    forbidden = [arc for arc in forbidden if arc not in required]
    found = search(frame, tiers=tiers, required=required, forbidden=forbidden, roots=["x7"])
    assert nx.is_directed_acyclic_graph(found.to_networkx())
    assert set(required) <= set(found.edges) - set(found.undirected)
    assert not set(forbidden) & set(found.edges)
    assert not found.parents["x7"]
    assert all(tiers.get(a, 0) <= tiers.get(b, 2) for a, b in found.edges)


@pytest.mark.parametrize("most", [0, 1, 2])
def test_parents_are_limited(most):
    found = hybrid(invented(0, rows=5000, columns=12), max_parents=most)
    assert max(map(len, found.parents.values())) == most


@pytest.mark.parametrize(
    ("search", "options"), [(hill_climb, {}), (hill_climb, {"score": "bdeu"}), (hybrid, {})]
)
def test_independent_columns_with_gaps_stay_apart(search, options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(3, size=(1000, 20)))
    frame = frame.mask(rng.random(frame.shape) < np.linspace(0, 0.9, 20))
    assert len(search(frame, **options).edges) <= 2


@every_search
def test_constant_and_empty_columns_gain_no_arcs(search, cohort):
    unused = pd.Categorical(["no"] * len(cohort), ["no", "yes"])
    assert search(cohort.assign(ward="A", blank=None, ecmo=unused)).edges == search(cohort).edges


@pytest.mark.parametrize(("states", "noise"), [(2, 0), (2, 0.03), (4, 0.03), (8, 0)])
def test_near_duplicates_stay_linked(states, noise):
    rng = np.random.default_rng(0)
    values = rng.integers(states, size=(124, 10))
    values[:, :3] = np.where(rng.random((124, 3)) < noise, values[:, :3], values[:, :1])
    frame = pd.DataFrame(values).mask(rng.random(values.shape) < 0.1)
    assert {0, 1, 2} <= set(hybrid(frame, max_parents=2).components()[0])


def test_each_arc_says_why_it_is_there(cohort):
    found = hybrid(cohort, required=[("noise", "death")], tiers={"shock": 0, "death": 1})
    assert tuple(found.reasons) == found.edges
    assert found.reasons["noise", "death"] == ("expert",)
    assert found.reasons["shock", "death"] == ("rule", "pc")
    bare = hybrid(
        cohort, required=[("noise", "death")], tiers={"shock": 0, "death": 1}, reasons=False
    )
    assert bare == found
    assert not bare.reasons


def test_pc_directs_a_collider_and_what_follows():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 3000)) < 0.4
    flips = rng.random((3, 3000)) < 0.15
    frame = pd.DataFrame({"z": a, "y": b, "c": (a | b) ^ flips[0], "e": a ^ flips[1]})
    found = pc(frame.assign(a=frame["c"] ^ flips[2]), level=0.01)
    assert set(found.edges) - set(found.undirected) == {("z", "c"), ("y", "c"), ("c", "a")}
    assert links(found.undirected) == links([("e", "z")])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "aic"}, "'bic' or 'bdeu'"),
        ({"prior_size": 0}, "above 0"),
        ({"level": 5}, "between 0 and 1"),
        ({"max_parents": -1}, "0 or more"),
        ({"tiers": {"Death": 1}}, "no column 'Death'"),
        ({"required": ("age", "death")}, "pairs"),
        ({"required": [("age", "death"), ("death", "age")]}, "cycle"),
        ({"required": [("death", "age")], "tiers": {"age": 0, "death": 1}}, "earlier tier"),
    ],
)
def test_bad_options_are_refused(cohort, options, message):
    with pytest.raises(DataError, match=message):
        mmhc(cohort, **options)


@pytest.mark.parametrize("method", ["hill_climb", "mmhc", "pc", "hybrid"])
def test_real_links_survive_resampling_in_any_order(cohort, method):
    table = bootstrap(cohort, method, 30, tiers={"shock": 0, "death": 1})
    assert list(table) == ["parent", "child", "strength", "direction"]
    assert table.query("parent == 'death' and child == 'shock'").empty
    assert table.set_index(["parent", "child"])["strength"]["shock", "death"] > 0.9
    assert (table.query("parent == 'noise' or child == 'noise'")["strength"] < 0.5).all()
    turned = bootstrap(cohort.iloc[::-1, ::-1], method, 30, jobs=2, tiers={"shock": 0, "death": 1})
    pd.testing.assert_frame_equal(table, turned)


@every_search
@pytest.mark.parametrize("per_patient", [1, 3])
def test_the_bootstrap_tallies_each_resamples_class(search, per_patient):
    frame, patient = invented(1, rows=150, columns=5, gaps=0.1), np.arange(150) // per_patient
    data, count, options = Discrete.of(frame), 150 // per_patient, {"roots": ["x0"]}
    joined, pointing = Counter(), Counter()
    for seed in np.random.SeedSequence(0).spawn(20):
        drawn = np.random.default_rng(seed).integers(count, size=count)
        rows = np.concatenate([np.flatnonzero(patient == one) for one in drawn])
        arcs = search(data.take(rows), **options).cpdag()
        joined.update(links(arcs))
        pointing.update({arc: 0.5 if arc[::-1] in arcs else 1 for arc in arcs})
    table = bootstrap(frame, search.__name__, 20, 1.0, patient, **options)
    assert {(p, c): (s, d) for p, c, s, d in table.itertuples(index=False)} == {
        arc: (joined[frozenset(arc)] / 20, times / joined[frozenset(arc)])
        for arc, times in pointing.items()
    }


def test_whole_patients_are_drawn():
    # One patient of 20 carries the only link, so it survives just when that patient is drawn.
    patient = np.repeat(np.arange(20), 50)
    frame = pd.DataFrame({"patient": patient, "a": patient == 0, "b": patient == 0})
    table = bootstrap(frame, resamples=300, groups="patient")
    assert table["strength"].tolist() == pytest.approx([1 - 0.95**18] * 2, abs=0.08)
    assert bootstrap(frame[["a", "b"]], resamples=300, groups=patient).equals(table)
    assert bootstrap(frame[["a", "b"]], resamples=30)["strength"].tolist() == [1, 1]
    with pytest.raises(DataError, match="one label for each"):
        bootstrap(frame, groups=[1, 2])
    with pytest.raises(DataError, match="two patients"):
        bootstrap(frame, groups=[1] * len(frame))


def test_groups_can_be_given_in_any_form(cohort):
    frame = cohort.assign(bed=np.arange(len(cohort)) // 3)
    kept = frame[frame.index % 4 > 0]
    expected = bootstrap(kept, resamples=10, groups="bed", tiers={"bed": 0})
    assert expected.attrs["set_aside"] == ("bed",)
    for groups in (kept["bed"], kept["bed"].tolist(), frame["bed"]):
        assert bootstrap(kept, resamples=10, groups=groups).equals(expected)
    assert bootstrap(kept.set_index("bed"), resamples=10, groups="bed").equals(expected)
    with pytest.raises(DataError, match="another order"):
        bootstrap(frame.iloc[::-1], groups=frame["bed"])


def test_a_true_arc_is_found_under_its_own_direction():
    rng = np.random.default_rng(0)
    a, b, c = rng.random((3, 2000)) < 0.5
    slips = rng.random((2, 2000)) < 0.1
    frame = pd.DataFrame({"a": a, "b": b, "either": (a | b) ^ slips[0], "c": c, "d": c ^ slips[1]})
    table = bootstrap(frame, resamples=40).set_index(["parent", "child"])
    for arc, direction in {("a", "either"): 1, ("c", "d"): 0.5, ("d", "c"): 0.5}.items():
        assert table.loc[arc].tolist() == pytest.approx([1, direction], abs=0.1)
