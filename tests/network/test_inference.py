import json
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from network.invented_networks import additive, enumerated, random_findings, random_network, table
from scipy.special import expit

from bayeside.core.errors import DataError, ImpossibleEvidenceError
from bayeside.network import (
    AdditiveNode,
    Gaussian,
    Network,
    TableNode,
    Term,
    elimination,
    inference,
)


@pytest.fixture(params=["as a table", "by the plan"])
def route(request, monkeypatch):
    """Small additive nodes become tables, so the route of wide ones has to be forced."""
    if request.param == "by the plan":
        monkeypatch.setattr(inference, "MOST_TABLED_ROWS", 1)


def assert_enumerated(network, frame, tolerance):
    for target in network.names:
        exact = enumerated(network, target, frame)
        possible = ~np.isnan(exact[:, 0])
        found = network.posterior(target, frame[possible])
        assert found.attrs["method"] == "exact"
        np.testing.assert_allclose(found, exact[possible], atol=tolerance, rtol=0)
    for row in frame.index[~possible]:
        with pytest.raises(ImpossibleEvidenceError, match=f"in row {row}:"):
            network.posterior(network.names[0], frame.loc[[row]])


def logistic(name, parents, weights):
    terms = tuple(Term(parent, [[0.0], [1.0]]) for parent in parents)
    certain = Gaussian(weights, np.zeros((len(weights), len(weights))))
    return AdditiveNode(name, ("no", "yes"), terms, weights, (certain,))


@pytest.mark.parametrize("seed", range(20))
def test_tables_match_enumeration(seed):
    network = random_network(seed, size=1 + seed % 8, zeros=0.3)
    assert_enumerated(network, random_findings(network, seed), 1e-12)


@pytest.mark.parametrize("missing", [0.1, 0.9])
@pytest.mark.parametrize("seed", range(4))
def test_few_or_many_gaps_match_enumeration(seed, missing):
    network = random_network(seed, size=10, zeros=0.05)
    assert_enumerated(network, random_findings(network, seed, 6, missing), 1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_logarithms_match_enumeration(seed):
    """Findings that are all but impossible, and say nothing, force every row into logarithms."""
    network = random_network(seed, zeros=0.3)
    rare = [
        table(f"rare_{node.name}", [node.name], [[1, 1e-200]] * len(node.states))
        for node in network.nodes
    ]
    frame = random_findings(network, seed)
    exact = enumerated(network, "v2", frame)
    possible, wider = ~np.isnan(exact[:, 0]), Network([*network.nodes, *rare])
    frame[[node.name for node in rare]] = "yes"
    np.testing.assert_allclose(wider.posterior("v2", frame[possible]), exact[possible], atol=1e-12)
    for row in frame.index[~possible]:
        with pytest.raises(ImpossibleEvidenceError):
            wider.posterior("v2", frame.loc[[row]])


def test_a_tangle_is_exact_for_rows_with_few_gaps():
    """Summing out all 40 roots would take 2**40 cells."""
    roots = [table(f"r{n}", [], [1, 1]) for n in range(40)]
    alike = [[[4, 6], [5, 5]], [[5, 5], [4, 6]]]
    pairs = [table(a.name + b.name, [a.name, b.name], alike) for a, b in combinations(roots, 2)]
    network = Network([*roots, *pairs])
    frame = pd.DataFrame("yes", range(20), network.names).drop(columns="r0")
    for row in range(20):
        frame.loc[row, [f"r{2 * row + 1}"]] = frame.loc[row, [f"r{max(2 * row, 2)}"]] = None
    found = network.posterior("r0", frame)
    assert found.attrs["method"] == "exact"
    odds = {
        (r0, a, b): 1.2 ** (37 * (r0 + a + b) + (r0 == a) + (r0 == b) + (a == b))
        for r0, a, b in product((0, 1), repeat=3)
    }
    exact = sum(value for states, value in odds.items() if not states[0]) / sum(odds.values())
    np.testing.assert_allclose(found["no"], exact, rtol=1e-9)


def test_only_the_rows_past_the_limit_are_sampled(monkeypatch):
    monkeypatch.setattr(elimination, "MOST_PRODUCTS", 6)
    links = [table(f"v{n + 1}", [f"v{n}"], [[9, 1], [2, 8]]) for n in range(5)]
    network = Network([table("v0", [], [1, 1]), *links])
    frame = pd.DataFrame([["yes"] * 5, [None] * 4 + ["yes"]], columns=network.names[1:])
    found, exact = network.posterior("v0", frame), enumerated(network, "v0", frame)
    elimination._order.cache_clear()
    assert found.attrs["method"] == "gibbs"
    np.testing.assert_allclose(found.iloc[0], exact[0], atol=1e-12)
    np.testing.assert_allclose(found.iloc[1], exact[1], atol=0.015)


def test_a_node_with_one_state_changes_nothing():
    only = TableNode("only", ("so",), ("a",), [[1], [1]])
    network = Network([table("a", [], [1, 3]), only, table("b", ["only", "a"], [[[1, 1], [1, 3]]])])
    frame = pd.DataFrame({"b": ["yes", None], "only": [None, "so"]})
    np.testing.assert_allclose(network.posterior("a", frame)["yes"], [9 / 11, 0.75])
    np.testing.assert_allclose(network.posterior("only", frame), 1)


@pytest.mark.parametrize("seed", range(12))
def test_an_additive_outcome_matches_enumeration(route, seed):
    network = random_network(seed, size=1 + seed % 6, additives=[seed % 6])
    assert_enumerated(network, random_findings(network, seed), 1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_several_additive_nodes_and_their_children_match_enumeration(seed):
    network = random_network(seed, additives=[1, 3, 4])
    assert_enumerated(network, random_findings(network, seed), 1e-5)


def test_pgmpys_answers_on_laplace_tables(reference):
    expected = json.loads((reference / "bn" / "inference_laplace.json").read_text("utf-8"))
    rows, nodes = pd.read_csv(reference / "bn" / "input.csv", dtype="category"), []
    for name in rows:
        parents = tuple(parent for parent, child in expected["edges"] if child == name)
        counts = np.ones([rows[member].nunique() for member in (*parents, name)])
        np.add.at(counts, tuple(rows[member].cat.codes for member in (*parents, name)), 1)
        nodes.append(TableNode(name, tuple(rows[name].cat.categories), parents, counts))
    frame = pd.DataFrame([query["evidence"] for query in expected["queries"]])
    found = Network(nodes).posterior("death", frame)["yes"]
    np.testing.assert_allclose(
        found, [query["p_death"] for query in expected["queries"]], atol=1e-12
    )


@pytest.mark.parametrize(("children", "first"), [(300, "yes"), (300, "no"), (3000, "no")])
def test_many_observed_children_do_not_underflow(route, children, first):
    """Half of the signs pull one way, far past the range of a float, and the rest pull back."""
    signs = [table(f"s{n}", ["ill"], [[999, 1], [1, 999]]) for n in range(children)]
    network = Network([table("ill", [], [7, 3]), *signs, logistic("death", ["ill"], [-1.0, 2.0])])
    second = {"yes": "no", "no": "yes"}[first]
    rows = [[first] * (children // 2) + [second] * (children // 2), [first] * children]
    frame = pd.DataFrame(rows, columns=[sign.name for sign in signs])
    ill = np.array([0.3, first == "yes"])
    np.testing.assert_allclose(network.posterior("ill", frame)["yes"], ill, atol=1e-9)
    risk = ill * expit(1) + (1 - ill) * expit(-1)
    found = network.posterior("death", frame)
    # The plan cannot hold such odds, so a wide outcome's rows are sampled.
    error = 1e-7 + 4 * found.attrs.get("standard_error", 0)
    np.testing.assert_allclose(found["yes"], risk, atol=error)


def test_mild_findings_in_a_network_that_could_be_lopsided(route):
    signs = [table(f"s{n}", ["ill"], [[999, 1], [1, 999]]) for n in range(300)]
    network = Network([table("ill", [], [7, 3]), *signs, logistic("death", ["ill"], [-1.0, 2.0])])
    frame = pd.DataFrame([["yes", "no"] * 150], columns=network.names[1:-1])
    found = network.posterior("death", frame)
    error = 1e-7 + 4 * found.attrs.get("standard_error", 0)
    assert found["yes"][0] == pytest.approx(0.3 * expit(1) + 0.7 * expit(-1), abs=error)


def test_a_state_that_fell_far_behind_can_be_the_only_one_left():
    signs = [table(f"s{n}", ["ill"], [[999, 1], [1, 999]]) for n in range(300)]
    network = Network([table("ill", [], [7, 3]), *signs, table("proof", ["ill"], np.eye(2))])
    frame = pd.DataFrame([{sign.name: "no" for sign in signs} | {"proof": "yes"}])
    assert network.posterior("ill", frame)["yes"][0] == 1


def test_tables_of_tiny_probabilities_do_not_underflow():
    signs = [table(name, ["ill"], [[1, 1e-200], [1, 3e-200]]) for name in "ab"]
    network = Network([table("ill", [], [1, 1]), *signs])
    found = network.posterior("ill", pd.DataFrame({"a": ["yes"], "b": ["yes"]}))
    assert found["yes"][0] == pytest.approx(0.9)


@pytest.mark.parametrize("target", ["cut", "death", "apart"])
def test_impossible_evidence_is_refused_even_when_screened_off(route, target):
    network = Network(
        [
            table("a", [], [1, 1]),
            table("copy", ["a"], np.eye(2)),
            table("cut", ["a"], [[1, 2], [2, 1]]),
            table("apart", [], [1, 1]),
            logistic("death", ["cut"], [0.0, 1.0]),
        ]
    )
    frame = pd.DataFrame({"a": ["yes", "yes"], "copy": ["yes", "no"], "cut": "no"}, ["p1", "p2"])
    with pytest.raises(ImpossibleEvidenceError, match="in row p2:"):
        network.posterior(target, frame)


def test_a_very_rare_outcome_can_still_be_evidence(route):
    network = Network([table("a", [], [1, 1]), logistic("death", ["a"], [-25.0, np.log(3)])])
    found = network.posterior("a", pd.DataFrame({"death": ["yes"]}))
    assert found["yes"][0] == pytest.approx(0.75, abs=1e-6)


def test_a_very_rare_outcome_of_curves_can_still_be_evidence(route):
    curve = Term("a", [[0.0], [1.0], [2.0]], [0.0, 1.0, 2.0], [[0.5, 0.5, 0], [0, 0.1, 0.9]])
    certain = (Gaussian([-25.0, 2.0], np.zeros((2, 2))),)
    death = AdditiveNode("death", ("no", "yes"), (curve,), [-25.0, 2.0], certain)
    found = Network([table("a", [], [1, 1]), death]).posterior(
        "a", pd.DataFrame({"death": ["yes"]})
    )
    chances = curve.spread @ np.exp([0, 2, 4])
    assert found["yes"][0] == pytest.approx(chances[1] / chances.sum(), abs=1e-6)


def test_a_wide_outcome_is_exact_without_a_table():
    generator = np.random.default_rng(0)
    roots = [table(f"x{n}", [], generator.uniform(1, 2, 2)) for n in range(12)]
    network = Network([*roots, additive("y", roots, generator, curves=0)])
    frame = random_findings(network, 0, rows=4)
    for target in ("y", "x0"):
        found = network.posterior(target, frame)
        assert found.attrs["method"] == "exact"
        np.testing.assert_allclose(found, enumerated(network, target, frame), atol=1e-5)


def test_long_frames_equal_their_rows():
    network = random_network(1, zeros=0)
    frame = random_findings(network, 0, rows=7)
    long = pd.concat([frame] * 100).astype("category")
    found = network.posterior("v2", long)
    assert found.index.equals(long.index)
    np.testing.assert_allclose(found, np.tile(enumerated(network, "v2", frame), (100, 1)))


@pytest.mark.parametrize(
    "cells",
    [
        ["YES ", "No", ""],
        [True, False, None],
        [1.0, 0.0, np.nan],
        pd.array([1, 0, None], "Int64"),
        pd.Categorical(["oui", "non", None], ["unused", "oui", "non"]),
    ],
)
def test_findings_are_read_however_they_are_spelled(cells):
    network = Network([table("fièvre", [], [1, 1]), table("b", ["fièvre"], [[9, 1], [3, 7]])])
    found = network.posterior("b", pd.DataFrame({"Fievre": cells, "id": [1, 2, 3]}))
    np.testing.assert_allclose(found["yes"], [0.7, 0.1, 0.4])


def test_numbers_are_not_taken_for_other_states():
    network = Network([TableNode("grade", ("1", "2", "3"), (), [1, 1, 1])])
    assert network.posterior("grade", pd.DataFrame({"grade": [2.0]}))["2"][0] == 1
    for cell in (0, True, "yes"):
        with pytest.raises(DataError, match=r"Column 'grade', row 0: .* is not one of its states"):
            network.posterior("grade", pd.DataFrame({"grade": [cell]}))


def test_a_column_that_fits_two_nodes_is_refused():
    network = Network([table("âge", [], [1, 1]), table("age", [], [1, 1])])
    assert network.posterior("âge", pd.DataFrame({"âge": ["no"]}))["no"][0] == 1
    with pytest.raises(DataError, match="'AGE' could stand for"):
        network.posterior("age", pd.DataFrame({"AGE": ["no"]}))


def test_a_column_that_is_nearly_a_node_is_not_ignored_silently(caplog):
    network = Network([table("saturation", [], [1, 1]), table("b", [], [1, 1])])
    network.posterior("b", pd.DataFrame({"saturaton": ["no"], "b": [None], "id": [1]}))
    assert "'saturaton'" in caplog.text
    assert "'id'" not in caplog.text


def test_columns_that_could_be_findings_under_other_names_are_noted(caplog):
    network = Network([table(name, [], [1, 1]) for name in ("fever", "cough", "death")])
    network.posterior("death", pd.DataFrame({"pyrexia": ["no"], "cough": ["no"]}))
    assert "'pyrexia'" in caplog.text


@pytest.mark.parametrize("form", [dict, pd.Series, lambda findings: pd.DataFrame([findings])])
def test_one_patient_can_be_given_in_any_form(form):
    network = Network([table("ill", [], [1, 1]), table("sign", ["ill"], [[9, 1], [1, 4]])])
    findings = form({"sign": "yes"})
    assert network.posterior("ill", findings)["yes"].tolist() == pytest.approx([8 / 9])
    assert network.gibbs(findings)["ill"]["yes"] == pytest.approx(8 / 9, abs=0.01)


def test_findings_in_a_wrong_form_are_refused():
    network = Network([table("a", [], [1, 1])])
    with pytest.raises(DataError, match="'a' holds lists"):
        network.posterior("a", {"a": ["yes", "no"]})
    with pytest.raises(DataError, match="not as list"):
        network.posterior("a", ["yes"])
    with pytest.raises(DataError, match="one patient"):
        network.gibbs(pd.DataFrame({"a": ["yes", "no"]}))


def test_frames_without_rows_or_columns():
    network = Network([table("a", [], [1, 3])])
    assert network.posterior("a", pd.DataFrame({"a": []})).shape == (0, 2)
    assert network.posterior("a", pd.DataFrame(index=[5]))["yes"][5] == 0.75
    with pytest.raises(DataError, match="No column is a node"):
        network.posterior("a", pd.DataFrame({"other": [1]}))
