import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayeside.core.errors import DataError
from bayeside.structure import Discrete, hybrid, implications, rule_measures
from bayeside.structure.skeleton import constrain, screen


@pytest.fixture
def findings(reference):
    return pd.read_csv(reference / "sia" / "input.csv")


def ours(expected):
    names = expected.rename(columns=lambda name: name.removeprefix("phi_"))
    return names.rename(columns={"q": "implication_index"})


def test_measures_match_their_formulas(reference):
    expected = ours(pd.read_csv(reference / "sia" / "count_cases.csv").drop(columns="case"))
    found = rule_measures(*expected[["n", "n_a", "n_b", "n_ab"]].to_numpy().T)
    np.testing.assert_allclose(found[expected.columns], expected, rtol=0, atol=1e-9)


def test_rules_match_the_formulas_arules_and_rchic(reference, findings):
    rules = implications(findings).rules.set_index(["antecedent", "consequent"])
    expected, arules, rchic = (
        pd.read_csv(reference / "sia" / f"{name}.csv", index_col=["a", "b"]).drop(columns="tool")
        for name in ("expected", "arules", "rchic")
    )
    arules.columns = ["implication_index", "confidence", "lift", "loevinger", "correlation", "p"]
    # From 48 counter-examples, rchic turns to the Gaussian intensity.
    rchic = rchic[rules.loc[rchic.index, "counterexamples"].to_numpy() < 48]
    for table, tolerance in ((ours(expected), 1e-9), (arules, 1e-9), (rchic, 1e-6)):
        found = rules.loc[table.index, table.columns]
        np.testing.assert_allclose(found, table, rtol=0, atol=tolerance)
    once = rules.query("antecedent < consequent")
    np.testing.assert_allclose(once["p_adjusted"], stats.false_discovery_control(once["p"]))


def test_the_cohesive_tree_matches_rchic(reference, findings):
    expected = json.loads((reference / "sia" / "cohesive_tree.json").read_text("utf-8"))["merges"]
    tree = implications(findings).cohesive_tree()
    for merge, row in zip(expected, tree.itertuples(), strict=True):
        assert (list(row.left), list(row.right)) == (merge["left"], merge["right"])
        assert row.cohesion == pytest.approx(merge["cohesion"], abs=1e-9)


def test_the_hybrid_search_screens_by_fishers_test(findings):
    *_, p = screen(constrain(Discrete.of(findings), None, (), (), ()), rules=True)
    table = pd.crosstab(findings["A"], findings["C"])
    assert p[0, 2] == pytest.approx(2 * stats.fisher_exact(table, alternative="greater").pvalue)


def test_noise_seldom_yields_a_corrected_rule():
    rng = np.random.default_rng(0)
    frames = [pd.DataFrame(rng.random((124, 40)) < np.linspace(0.1, 0.8, 40)) for _ in range(30)]
    assert sum(len(implications(frame).significant) > 0 for frame in frames) <= 3
    paper = implications(frames[0], intensity="symmetric", corrected=False)
    assert 50 < len(paper.significant) < 110


def test_tiers_and_not_rules_direct_the_arc_to_death():
    rows = [(1, 1)] * 24 + [(1, 0)] + [(0, 1)] * 61 + [(0, 0)] * 38
    frame = pd.DataFrame(rows, columns=["death", "qsofa"])
    rules, tiers = implications(frame), {"qsofa": 0, "death": 1}
    assert rules.graph().edges == (("death", "qsofa"),)
    for graph in (rules.graph(tiers=tiers), rules.graph(["death"]), hybrid(frame, tiers=tiers)):
        assert graph.edges == (("qsofa", "death"),)


def test_a_chain_gives_its_path_and_its_transition():
    severity = np.linspace(0, 1, 200)
    frame = pd.DataFrame({"coma": severity > 0.8, "shock": severity > 0.6, "death": severity > 0.4})
    rules = implications(frame)
    assert len(rules.graph(reduced=False).edges) == 3
    assert rules.graph().edges == (("coma", "shock"), ("shock", "death"))
    assert rules.critical_paths("death")["path"].tolist() == [("coma", "shock", "death")]
    assert rules.transition_variables()["finding"].tolist() == ["shock"]


def test_cycles_are_broken():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(300, 1)) + rng.normal(size=(300, 15)) > 0)
    rules = implications(frame.mask(rng.random(frame.shape) < 0.3))
    graph = rules.graph(tiers={0: 2, 1: 1, 2: 0}, reduced=False)
    assert len(graph.edges) > 30
    assert nx.is_directed_acyclic_graph(graph.to_networkx())


def test_findings_states_and_gaps():
    frame = pd.DataFrame(
        {"fever": ["Oui", "non", "oui", None], "sex": list("MFMF"), "ward": ["A"] * 4}
    )
    rules = implications(frame).rules.set_index(["antecedent", "consequent"])
    assert set(rules.index.get_level_values(0)) == {"fever", "sex=F", "sex=M"}
    assert rules.loc[("fever", "sex=M"), ["n", "n_a", "n_b", "n_ab"]].tolist() == [3, 2, 2, 2]
    assert set(implications(frame, present={"sex": "m"}).rules["antecedent"]) == {"fever", "sex"}
    with pytest.raises(DataError, match="no state 'X'"):
        implications(frame, present={"sex": "X"})


def test_no_rules_give_empty_tables():
    rules = implications(pd.DataFrame({"death": [0, 1, 0], "ward": ["A"] * 3}))
    assert not rules.graph().edges
    assert rules.critical_paths(["death"]).empty
    assert rules.transition_variables().empty
    assert rules.cohesive_tree().empty
