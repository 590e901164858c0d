import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import bayeside
from bayeside import RiskClassifier
from bayeside.fitting.discretisation import describe
from bayeside.model.format.storage import open_model
from bayeside.study import Variable

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests/cases"


def fitted(frame, outcome="death"):
    return RiskClassifier().fit(frame.drop(columns=outcome), frame[outcome])


def test_a_vaccine_under_which_nobody_died_does_not_raise_the_risk():
    frame = pd.read_csv(CASES / "risks/vaccinated_no_deaths.csv")
    classifier, findings = fitted(frame), frame.drop(columns="death")
    without, having = (classifier.predict_proba(findings.assign(vaccinated=v)) for v in (0, 1))
    assert (having[:, 1] < without[:, 1]).all()


def test_the_prior_does_not_care_which_way_a_finding_or_the_outcome_is_written():
    frame = pd.read_csv(CASES / "risks/vaccinated_no_deaths.csv")

    def effects(frame):
        return open_model(fitted(frame).model_).network["outcome"].effects[-1]

    expected = effects(frame)
    assert -effects(frame.assign(death=1 - frame["death"])) == pytest.approx(expected)
    assert effects(frame.assign(vaccinated=1 - frame["vaccinated"]))[::-1] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("codes", [(1, 2, 3, 4, 5, 6), (101, 102, 205, 310, 311, 999)])
def test_whole_numbers_that_are_codes_follow_the_data(codes):
    frame = pd.read_csv(CASES / "values/coded_category.csv")
    frame["dx"] = np.array(codes)[frame["dx"] - 1]
    frame["risk"] = fitted(frame).predict_proba(frame.drop(columns="death"))[:, 1]
    means = frame.groupby("dx")[["risk", "death"]].mean()
    assert means["risk"].tolist() == pytest.approx(means["death"].tolist(), abs=0.04)


def test_a_known_measurement_is_not_taken_for_codes():
    values = pd.Series(np.resize([20.0, 25, 30, 35, 40, 50, 60], 200))
    assert describe(values.rename("ward"), Variable(), 3)[1].coded
    assert not describe(values.rename("ward"), Variable(unit="%"), 3)[1].coded
    assert not describe(values.rename("Ejection fraction"), Variable(), 3)[1].coded


def test_whole_numbers_that_are_counts_stay_near_their_line():
    rng, errors = np.random.default_rng(0), []
    for _ in range(20):
        count = rng.integers(0, 10, 300)
        frame = pd.DataFrame({"count": count, "death": rng.random(300) < expit(0.3 * count - 2)})
        risks = fitted(frame).predict_proba(pd.DataFrame({"count": range(10)}))[:, 1]
        errors.append(logit(risks) - (0.3 * np.arange(10) - 2))
    # A free step per value would err by 0.45.
    assert np.sqrt(np.mean(np.square(errors))) < 0.28


@pytest.mark.parametrize("setting", ["strong", "rare", "missing, mixed", "missing, alike"])
def test_intervals_hold_the_true_risk_in_the_hard_settings(setting):
    benchmark = runpy.run_path(str(ROOT / "benchmarks/intervals.py"))
    size = 400 if setting.startswith("missing") else 124
    shares = [benchmark["covered"](benchmark["SETTINGS"][setting], size, s) for s in range(40)]
    assert 0.92 <= np.mean(shares) <= 0.99


def test_the_network_error_is_what_it_misses_of_a_regression():
    rng = np.random.default_rng(0)
    x, noise, other = rng.normal(size=(3, 5000))
    frame = pd.DataFrame({"x": x, "linked": 0.9 * x + 0.436 * noise, "other": other})
    frame["death"] = rng.random(5000) < expit(2 * frame["linked"] + other)
    model = open_model(fitted(frame).model_)
    bands = np.searchsorted(model.inputs["x"].cuts, x)
    within = (x - pd.Series(x).groupby(bands).transform("mean")).var()
    error = model.network["outcome"].network_error
    assert 0.8 * 2 * 0.9 * within < error[0, 1] < 2 * 2 * 0.9 * within
    assert abs(error[0, 2]) < 0.05


NEARLY_CONSTANT = [
    [-1.4916549, 0.7096765],
    [0.3, 0.1 + 0.2],
    [0.8472979, 0.8472979000000001, 1.5],
    [1e-300, 2e-300],
    [1e12 + 0.25, 1e12 + 0.5],
    [-0.076961, 0.0454624, 0.0454625],
]


@pytest.mark.parametrize("values", NEARLY_CONSTANT)
def test_knots_and_their_ranks_always_rise(values):
    for size in (8, 20, 200):
        scale = describe(pd.Series(np.resize(values, size), name="x"), Variable(), 3)[1]
        assert (np.diff(scale.knots) > 1e-14 * np.abs(scale.knots).max()).all()
        assert (np.diff(scale.ranks) > 0).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_nearly_constant_columns_can_join_a_model():
    from bayeside.updating.extension import with_predictors
    from bayeside.updating.learning import as_prior

    prior = as_prior(open_model(ROOT / "tests/released/1/experts"))
    frame = pd.read_csv(CASES / "odk/panel20.csv").filter(like="calc_").astype(float)
    for number, values in enumerate(NEARLY_CONSTANT):
        frame[f"x{number}"] = np.resize(values, len(frame))
    outcome = prior.target().name
    wider = with_predictors(prior, frame, {outcome: list(frame)})
    assert wider.risks(frame) == pytest.approx(prior.risks(frame), abs=1e-7)


def test_an_update_with_a_form_s_own_sums_gives_finite_risks():
    model = bayeside.demo("experts", quick=True).model
    updated = model.update(CASES / "odk/panel20.csv", outcome="death", accept=True)
    assert updated.predict(CASES / "odk/panel20.csv")["risk"].between(0.01, 0.99).all()
