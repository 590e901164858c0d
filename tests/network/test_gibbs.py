from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from network.invented_networks import additive, enumerated, random_findings, random_network, table
from scipy.special import expit, logsumexp
from scipy.stats import binom

from bayeside.core.errors import DataError, ImpossibleEvidenceError, LimitError
from bayeside.network import AdditiveNode, Gaussian, Network, Term, blocks, read

XOR = np.eye(2)[[[0, 1], [1, 0]]]


@pytest.fixture(params=["one block", "small blocks"])
def blocking(request, monkeypatch):
    """Small networks fit in one block, so the moves of a real chain have to be forced."""
    if request.param == "small blocks":
        monkeypatch.setattr(blocks, "MOST_CLOSED_CELLS", 0)
        monkeypatch.setattr(blocks, "MOST_SMALL_CLOSED_CELLS", 0)


def all_pairs(size, agree, first=(1, 1)):
    """Roots, with an observed child for every pair: exact inference needs 2**size cells."""
    roots = [table(f"r{n}", [], (1, 1) if n else first) for n in range(size)]
    counts = np.where(np.eye(2, dtype=bool)[..., None], [1 - agree, agree], [agree, 1 - agree])
    pairs = [
        table(f"c{a}_{b}", [f"r{a}", f"r{b}"], counts) for a, b in combinations(range(size), 2)
    ]
    return Network([*roots, *pairs]), {node.name: "yes" for node in pairs}


def second_root(size, agree, first):
    """Its posterior in `all_pairs`, which depends only on how many roots are 'yes'."""
    others, logs = np.arange(size - 1), np.empty((2, 2))
    for one, two in np.ndindex(2, 2):
        yes = others + one + two
        apart = yes * (size - yes) * np.log((1 - agree) / agree)
        logs[one, two] = np.log(first[one]) + logsumexp(binom.logpmf(others, size - 2, 0.5) + apart)
    return np.exp(logsumexp(logs[:, 1]) - logsumexp(logs))


@pytest.mark.parametrize("seed", range(12))
def test_random_networks_match_enumeration(blocking, seed):
    network = random_network(seed, size=7, additives=[(), (3,), (2, 5)][seed % 3], zeros=0.3)
    frame = random_findings(network, seed, rows=2, missing=0.6)
    for row, findings in frame.iterrows():
        exact = np.hstack(
            [enumerated(network, name, frame.loc[[row]])[0] for name in network.names]
        )
        if np.isnan(exact).any():
            with pytest.raises(ImpossibleEvidenceError):
                network.gibbs(findings)
        else:
            found = network.gibbs(findings, seed=seed)
            np.testing.assert_allclose(found.probabilities, exact, atol=0.012)


@pytest.mark.parametrize("name", ["alarm", "asia", "insurance", "win95pts"])
def test_public_networks_are_within_a_hundredth(data, name):
    network = read(data / "networks" / f"{name}.bif")
    leaves = sorted(set(network.names) - {parent for parent, _ in network.edges})
    frame = network.sample(1, seed=3)[leaves]
    found = network.gibbs(frame.iloc[0])
    for target in network.names[:37]:
        exact = network.posterior(target, frame).iloc[0]
        np.testing.assert_allclose(found[target], exact, atol=0.01)


@pytest.mark.parametrize("slip", [0, 1e-6])
def test_a_chain_of_exclusive_ors_does_not_trap_it(blocking, slip):
    roots = [table(f"r{n}", [], (1, 1) if n else (1, 3)) for n in range(30)]
    links = [table(f"x{a.name}", [a.name, b.name], XOR + slip) for a, b in pairwise(roots)]
    found = Network([*roots, *links]).gibbs({link.name: "yes" for link in links})
    assert found["r28"]["yes"] == pytest.approx(0.75, abs=0.01)
    assert found["r29"]["yes"] == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("agree", [0.51, 0.9, 1.0])
def test_a_question_of_2_to_the_34_cells_is_sampled_and_says_so(agree, caplog):
    network, findings = all_pairs(34, agree, first=(1, 3))
    found = network.posterior("r1", pd.DataFrame([findings, findings], index=["a", "b"]))
    exact = second_root(34, min(agree, 1 - 1e-9), (1, 3))
    np.testing.assert_allclose(found.loc[["a", "b"], "yes"], exact, atol=0.01)
    assert found.attrs["method"] == "gibbs"
    assert found.attrs["standard_error"] <= 0.004
    assert "Gibbs sampling" in caplog.text


def test_impossible_evidence_in_a_tangle_names_its_row():
    network, findings = all_pairs(26, 1.0)
    frame = pd.DataFrame([findings | {"c3_4": "no"}], index=["bed 7"])
    with pytest.raises(ImpossibleEvidenceError, match="Row bed 7: Impossible evidence"):
        network.posterior("r1", frame)


def test_chains_that_disagree_are_refused(monkeypatch):
    from bayeside.network.gibbs import Sampler

    pilot = Sampler._pilot_runs
    monkeypatch.setattr(Sampler, "_pilot_runs", lambda self, chains: (pilot(self, chains)[0], None))
    network, findings = all_pairs(26, 0.9)
    for seed in range(10):
        with pytest.raises(LimitError, match="chains do not agree about 'r"):
            network.gibbs(findings, "r1", draws=100, burn_in=0, seed=seed)


def test_wide_additive_nodes_with_children_are_sampled():
    roots = [table(f"x{n}", [], (7, 3)) for n in range(24)]
    terms = tuple(Term(root.name, [[0.0], [1.0]]) for root in roots)
    weights = np.array([-3, *[0.4] * 24])
    certain = (Gaussian(weights, np.zeros((25, 25))),)
    outcomes = [AdditiveNode(name, ("no", "yes"), terms, weights, certain) for name in "ab"]
    network = Network([*roots, *outcomes, table("sign", ["a"], [[9, 1], [2, 8]])])
    found = network.posterior("b", pd.DataFrame({"sign": ["yes"]}))
    risk = expit(-3 + 0.4 * np.arange(25))
    shares = binom.pmf(np.arange(25), 24, 0.3) * (0.1 + 0.7 * risk)
    assert found.attrs["method"] == "gibbs"
    assert found["yes"][0] == pytest.approx(shares @ risk / shares.sum(), abs=0.005)


def test_an_observed_outcome_of_many_curves_matches_the_plan():
    generator = np.random.default_rng(0)
    roots = [table(f"x{n}", [], generator.uniform(1, 2, 3)) for n in range(16)]
    network = Network([*roots, additive("y", roots, generator, curves=0.7, strength=0.5)])
    exact = network.posterior("x0", pd.DataFrame({"y": ["yes"]}))
    assert exact.attrs["method"] == "exact"
    found = network.gibbs({"y": "yes"}, "x0", draws=2000, burn_in=200)
    np.testing.assert_allclose(found["x0"], exact.iloc[0], atol=0.01)


def test_standard_errors_describe_the_real_error(blocking):
    network, scores = random_network(4, size=8, zeros=0), []
    frame = pd.DataFrame({"v7": [network["v7"].states[0]]})
    exact = np.hstack([enumerated(network, name, frame)[0] for name in network.names])
    for seed in range(15):
        found = network.gibbs(frame.iloc[0], draws=500, burn_in=50, seed=seed).to_frame()
        noisy = found["standard_error"] > 1e-9
        scores += list(((found["probability"] - exact) / found["standard_error"])[noisy])
    assert 0.75 < np.sqrt(np.mean(np.square(scores))) < 1.35


def test_the_seed_alone_decides_the_result():
    network = random_network(2)
    one, same, other = (network.gibbs(draws=200, seed=seed).probabilities for seed in (1, 1, 2))
    assert one == same != other


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"evidence": {"v0": None, "v9": "yes"}}, "no node 'v9'"),
        ({"evidence": {"v0": "maybe"}}, "'maybe' is not one of its states"),
        ({"targets": "v9"}, "no node 'v9'"),
        ({"targets": []}, "at least one node"),
        ({"chains": 1}, "2 to 64 chains"),
        ({"draws": 10**12}, "the limit is"),
    ],
)
def test_bad_questions_are_refused(options, message):
    with pytest.raises(DataError, match=message):
        random_network(0).gibbs(**options)
