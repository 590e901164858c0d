import itertools

import numpy as np
import pandas as pd
import pytest
from invented import patients
from scipy.special import expit, logit
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayeside import RiskClassifier
from bayeside.core.errors import LimitError
from bayeside.core.logistic import Logistic, RoughLogistic, maximise
from bayeside.fitting import input_network, posterior
from bayeside.fitting.bases import Basis
from bayeside.fitting.posterior import INTERCEPT_VARIANCE, learn_node
from bayeside.fitting.sample import Sample
from bayeside.model.format.storage import open_model
from bayeside.model.outcome import Outcome
from bayeside.network import TableNode, Term
from bayeside.network.circuit import eliminate
from bayeside.network.plan import TablePlan
from bayeside.network.tables import Tables
from bayeside.study import Study
from bayeside.validation.decisions import proportion
from bayeside.validation.discrimination import auc
from bayeside.validation.resampling import assign_folds, cross_validate


def fitted(frame, outcome="died"):
    return RiskClassifier().fit(frame.drop(columns=outcome), frame[outcome])


@pytest.fixture(scope="module")
def model():
    return fitted(patients(600, gaps=0.1)[0]).model_


# The checks feed NaN and infinity to scikit-learn's own target validation.
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@parametrize_with_checks([RiskClassifier(), RiskClassifier(method="tables")])
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@pytest.mark.parametrize(("n", "cohorts"), [(150, 120), (1500, 60)])
def test_intervals_cover_the_true_risk(n, cohorts):
    new, truth = patients(100, seed=9999)
    covered = []
    for seed in range(cohorts):
        found = fitted(patients(n, seed)[0]).model_.predict(new)
        covered.append((found["low"] <= truth) & (truth <= found["high"]))
    assert 0.90 <= np.mean(covered) <= 0.98


def test_with_nothing_known_the_interval_is_that_of_the_prevalence():
    for seed in range(5):
        frame = patients(400, seed)[0]
        found = fitted(frame).model_.predict(pd.DataFrame({"age": [np.nan]}))
        exact = proportion(frame["died"].sum(), len(frame))
        assert found.iloc[0, :3].tolist() == pytest.approx(
            [exact.value, exact.low, exact.high], abs=0.01
        )


def test_shuffled_outcomes_validate_at_chance():
    frame, rng = patients(124)[0], np.random.default_rng(0)

    def fit(train):
        classifier = fitted(train)
        return lambda test: {"y": classifier.predict_proba(test.drop(columns="died"))[:, 1]}

    aucs = []
    for seed in range(30):
        outcome = rng.permutation(frame["died"]).astype(float)
        folds = assign_folds(Outcome.of(outcome), repeats=1, seed=seed)
        scored = cross_validate(fit, frame.assign(died=outcome), {"y": Outcome.of(outcome)}, folds)[
            "y"
        ]
        aucs.append(auc(outcome, scored.risks[0]).value)
    assert 0.40 <= np.mean(aucs) <= 0.55


def test_blanked_inputs_keep_the_mean_risk_on_every_real_cohort(data):
    rng = np.random.default_rng(0)
    for path in sorted((data / "cohorts").glob("*.csv")):
        frame = pd.read_csv(path)
        classifier, findings = fitted(frame, "y"), frame.drop(columns="y")
        many = findings.iloc[np.resize(np.arange(len(frame)), max(len(frame), 2000))]
        half = classifier.predict_proba(many.mask(rng.random(many.shape) < 0.5))[:, 1]
        nothing = classifier.predict_proba(findings.head(1).mask(lambda f: f.notna()))[:, 1]
        assert half.mean() == pytest.approx(frame["y"].mean(), abs=0.02), path.name
        assert nothing[0] == pytest.approx(frame["y"].mean(), abs=0.005), path.name


def test_missing_inputs_equal_enumeration(model):
    node, network = model.network["outcome"], model.network
    effects = dict(zip(node.parents, node.effects, strict=True))
    points = {term.parent: term.points_by_state for term in node.terms}
    total = risk = 0.0
    for states in itertools.product(*(range(len(network[p].states)) for p in node.parents)):
        at = dict(zip(node.parents, states, strict=True))
        if at["confused"] != 1:
            continue
        chance = np.prod(
            [network[p].probabilities[tuple(at[v] for v in (*network[p].parents, p))] for p in at]
        )
        log_odds, weights = node.weights[:1], np.ones(1)
        for name, state in at.items():
            inside = points[name][state] > 0
            # The one known finding is a measurement at its upper knot.
            inside = np.arange(len(inside)) == len(inside) - 1 if name == "confused" else inside
            log_odds = np.add.outer(log_odds, effects[name][inside]).ravel()
            weights = np.outer(weights, points[name][state][inside]).ravel()
        total, risk = total + chance, risk + chance * weights @ expit(log_odds)
    found = model.predict(pd.DataFrame({"confused": [1]}))["risk"].item()
    assert found == pytest.approx(risk / total, abs=1e-7)


def test_risks_alone_equal_those_that_come_with_intervals(model):
    model = open_model(model)
    frame = patients(300, seed=5, gaps=0.3)[0].assign(age=lambda f: 2 * f["age"] - 60)
    assert model.risks(frame) == pytest.approx(model.estimate(frame)["risk"].to_numpy(), abs=1e-12)


def test_contributions_add_up_and_the_best_measurement_is_named(model):
    frame = patients(50, seed=3)[0]
    shares = model.explain(frame).contributions.sum(axis=1)
    assert np.ptp(logit(model.predict(frame)["risk"]) - shares) < 1e-9
    table = model.explain(frame[["lactate", "confused", "ward"]]).to_frame()
    assert set(table["missing"]) == {"age; pressure"}
    assert set(table["measure_next"]) == {"age"}


def test_risk_has_no_cliff_and_is_flat_far_beyond_the_data(model):
    ages = pd.DataFrame({"age": np.arange(18, 150, 0.1)})
    complete = ages.assign(lactate=2.0, pressure=110, confused=0, ward="medical")
    risks = open_model(model).risks(complete)
    assert np.abs(np.diff(risks)).max() < 0.005
    assert risks[-1] == risks[-100] > risks[0]


def test_order_of_rows_and_columns_changes_nothing():
    frame = patients(300, gaps=0.15)[0]
    shuffled = frame.sample(frac=1, random_state=1).iloc[:, ::-1]
    findings = frame.drop(columns="died")
    assert fitted(shuffled).predict_proba(findings) == pytest.approx(
        fitted(frame).predict_proba(findings), abs=1e-8
    )


def test_knots_are_nobodys_extreme_value():
    frame = patients(200)[0]
    frame.loc[0, "lactate"], frame.loc[1, "lactate"] = 31.77, 0.013
    lactate = fitted(frame).model_.inputs["lactate"]
    ordered = np.sort(frame["lactate"])
    assert ordered[1] <= lactate.usual[0] < lactate.usual[1] <= ordered[-2]


def test_a_level_seen_in_one_fold_only_does_not_stop_cross_validation():
    frame = patients(200)[0]
    frame.loc[0, "ward"] = "burns"
    scores = cross_val_score(
        RiskClassifier(), frame.drop(columns="died"), frame["died"], error_score="raise"
    )
    assert scores.min() > 0.6


def test_a_rare_decisive_finding_converges_to_the_posterior_mode():
    rng = np.random.default_rng(0)
    rare = (np.arange(3000) < 12).astype(float)
    outcome = np.maximum(rare, rng.random(3000) < 0.02)
    design = np.column_stack([np.ones(3000), 3 * rare])
    basis = Basis(Term("rare", [[0.0], [3.0]]), (False,), np.zeros((0, 1)))
    weights = learn_node("died", design, Outcome.of(outcome), [basis]).weights
    risk = expit(design @ weights)
    assert (outcome - risk).sum() == pytest.approx(weights[0] / INTERCEPT_VARIANCE, abs=0.02)
    assert risk[0] > 0.9


def test_rough_information_leads_to_the_same_weights(monkeypatch):
    rng, rows = np.random.default_rng(0), posterior.MOST_PATIENTS_ROUGHLY
    # Twin inputs and full sets of indicators leave directions that only the prior settles.
    codes = rng.integers(3, size=(2, rows))[[0, 0, 1, 1]]
    terms = [Term(f"x{number}", np.eye(3)) for number in range(4)]
    bases = [Basis(term, (False,) * 3, np.zeros((0, 3))) for term in terms]
    design = np.column_stack([np.ones(rows), *np.eye(3)[codes]])
    outcome = Outcome.of(rng.random(rows) < expit(3 * (codes[0] - 1.0)))
    rough, exact = (
        maximise(kind(design, outcome.y), np.zeros(13), precision=0.1).coefficients
        for kind in (RoughLogistic, Logistic)
    )
    np.testing.assert_allclose(rough, exact, atol=1e-6)
    assert design.size > posterior.FEWEST_CELLS_ROUGHLY
    rough = learn_node("died", design, outcome, bases).weights
    monkeypatch.setattr(posterior, "FEWEST_CELLS_ROUGHLY", np.inf)
    exact = learn_node("died", design, outcome, bases).weights
    np.testing.assert_allclose(design @ rough, design @ exact, atol=posterior.TOLERANCE / 10)


def test_a_tangled_input_network_is_thinned_until_inference_is_cheap():
    rng, columns = np.random.default_rng(0), []
    for number in range(60):
        earlier = [columns[n] for n in rng.choice(number, 2, replace=False)] if number > 8 else []
        columns.append(sum(earlier) / 1.8 + 0.5 * rng.normal(size=20_000))
    frame = pd.DataFrame(np.transpose(columns)).add_prefix("lab")
    sample = Sample.of(frame, list(frame), Study())
    wanted, tables = (
        input_network.search(sample, Study()),
        Tables(input_network.input_tables(sample, Study())),
    )
    scopes = tuple(tuple(sample.numbers[v] for v in (*wanted.parents[n], n)) for n in frame)
    budget = 60 * input_network.PRODUCTS_PER_VARIABLE
    assert eliminate(scopes, tables.sizes, tuple(tables.numbers)).cost > 10 * budget
    assert tables.circuit().cost <= budget
    for _ in range(5):
        shuffled = Tables([tables.nodes[at] for at in rng.permutation(60)])
        assert shuffled.circuit().cost == tables.circuit().cost
    assert sum(len(node.parents) for node in tables.nodes) > 50


def test_evidence_that_would_underflow_is_refused():
    outcome = TableNode("y", ("no", "yes"), (), [0.7, 0.3])
    signs = [TableNode(f"s{n}", ("no", "yes"), ("y",), [[999, 1], [1, 999]]) for n in range(220)]

    def risk(count):
        codes = np.array([-1, *[1] * (count // 2), *[0] * (count // 2)])[:, None]
        plan = TablePlan(Tables([outcome, *signs[:count]]), outcome)
        return plan.evaluate(codes, codes.astype(float)).risk.item()

    assert risk(86) == pytest.approx(0.3)
    with pytest.raises(LimitError, match="likelihood ratio"):
        risk(220)


def test_hundreds_of_useless_columns_do_not_make_the_model_overconfident():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1124, 300))).add_prefix("lab")
    outcome = (rng.random(1124) < 0.25).astype(float)
    risks = RiskClassifier().fit(frame[:124], outcome[:124]).predict_proba(frame[124:])[:, 1]
    flat = np.full(1000, outcome[:124].mean())
    assert log_loss(outcome[124:], risks) < log_loss(outcome[124:], flat) + 0.02


def test_a_lone_patient_in_a_rare_level_cannot_be_read_from_the_covariance():
    """Left as it is, that level's row of the precision would be the patient's record."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 2, (200, 30))).add_prefix("sign")
    frame.insert(0, "transplant", pd.Categorical(["yes", *["no"] * 199]))
    node = fitted(frame.assign(died=rng.random(200) < 0.4)).model_.network["outcome"]
    precision = np.linalg.inv(node.moments.covariance)
    own = precision[1] - node.terms[0].basis[0, 0] * precision[0]
    guessed = own[2:] > 0
    assert 0.25 < np.mean(guessed == frame.iloc[0, 1:].to_numpy(bool)) < 0.75
