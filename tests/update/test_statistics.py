from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax

import bayeside
from bayeside import Study
from bayeside.model import Source
from bayeside.model.format.storage import open_model
from bayeside.model.history import UpdateState
from bayeside.updating import mixture_prior
from bayeside.updating.contrasts import summarise
from bayeside.updating.evaluation import drift
from bayeside.updating.learning import as_prior
from bayeside.updating.likelihood import add_likelihood

FACTORS = [f"F{i}" for i in range(1, 9)]

# The answer that outcomes which run against the model are right.
CHECKED = Study(file={"coding_checked": {"death": True}})


def test_the_converted_panel_predicts_as_before_whatever_is_missing(panel):
    patients = pd.DataFrame(product([0, 1, np.nan], repeat=8), columns=FACTORS)[::7]
    before, after = (
        panel.predict(patients),
        bayeside.load(as_prior(open_model(panel))).predict(patients),
    )
    assert after["risk"].to_numpy() == pytest.approx(before["risk"].to_numpy(), abs=1e-7)
    whole = patients.notna().all(axis=1)
    pd.testing.assert_frame_equal(after[whole], before[whole], rtol=0, atol=1e-7)


def test_no_patients_change_nothing(panel, outbreak):
    patients = outbreak(20)
    assert panel.update(patients[:0]).predict(patients).equals(panel.predict(patients))


def test_the_posterior_is_that_of_the_mixture_by_importance_sampling(monkeypatch):
    monkeypatch.setattr(mixture_prior, "SCALE_STRENGTH", 1e9)
    rng = np.random.default_rng(1)
    design = np.column_stack([np.ones(40), rng.normal(size=(40, 2))])
    y = rng.binomial(1, expit(design @ [0.3, 0.8, 0.0])).astype(float)
    mean, covariance = np.array([-0.5, 1.2, 0.8]), 0.1 * np.eye(3)
    nothing = np.zeros((3, 3)), np.zeros(3)
    state = UpdateState(
        mean, covariance, np.eye(3)[0], -0.5, ("", "a", "b"), [0, 1, 1], np.eye(3), *nothing
    )
    mixture_weights, draws, names = mixture_prior.prior_weights([Source("experts", 7)]), [], []
    for component, chance in mixture_weights.items():
        for variance, share in component.baselines:
            n = round(150_000 * chance * share)
            slopes = rng.normal(component.slope, component.slope_spread, (n, 1))
            spreads = np.sqrt(
                np.array([variance, component.heterogeneity, component.heterogeneity])
                + 0.1 * component.slope
            )
            centre = slopes * [0, 1.2, 0.8] + [-0.5, 0, 0]
            draws.append(rng.normal(centre, spreads))
            names += [component.name] * n
    draws = np.concatenate(draws)
    shares = softmax(-np.logaddexp(0, draws @ design.T * (1 - 2 * y)).sum(axis=1))
    found = mixture_prior.RobustMixturePrior(
        add_likelihood(state, mixture_weights, design, np.zeros(40), y), mixture_weights
    ).converged()
    assert found.mean == pytest.approx(shares @ draws, abs=0.03)
    assert found.covariance == pytest.approx(np.cov(draws.T, aweights=shares), abs=0.015)
    expected = pd.Series(shares).groupby(names).sum().to_dict()
    assert mixture_prior.RobustMixturePrior(state, mixture_weights).component_weights(
        found
    ) == pytest.approx(expected, abs=0.04)


def test_many_patients_give_the_maximum_likelihood_fit(panel, outbreak):
    from sklearn.linear_model import LogisticRegression

    patients = outbreak(20_000, shift=-1.5)
    peer = LogisticRegression(C=np.inf, tol=1e-8).fit(patients[FACTORS], patients["death"])
    model = panel.update(patients)
    assert model.network["death"].weights[1:] == pytest.approx(peer.coef_[0], abs=0.02)
    unknown = open_model(model).risks(pd.DataFrame(index=[0]))[0]
    assert unknown == pytest.approx(patients["death"].mean(), abs=0.005)


@pytest.mark.parametrize("extras", [False, True])
def test_batches_match_one_joint_batch(panel, outbreak, loss, extras):
    test, gaps = outbreak(2000, 99, extras=extras), []
    for seed in range(4):
        patients, model = outbreak(100, seed, extras=extras), panel
        for rows in (slice(10), slice(10, 40), slice(40, 100)):
            model = model.update(patients[rows], new_predictors=True)
        gaps.append(loss(model, test) - loss(panel.update(patients, new_predictors=True), test))
    assert abs(np.mean(gaps)) < 0.01


def test_the_order_of_rows_and_columns_changes_nothing(panel, outbreak):
    patients = outbreak(60, extras=True).assign(noise=np.random.default_rng(0).normal(size=60))
    patients = patients.mask(np.random.default_rng(1).random(patients.shape) < 0.1)
    one, other = (
        panel.update(patients, new_predictors=True),
        panel.update(patients.iloc[::-1, ::-1], new_predictors=True),
    )
    pd.testing.assert_frame_equal(one.predict(patients), other.predict(patients), rtol=0, atol=1e-6)


# The discount widens the panel's intervals, so that it is worth fewer patients.
@pytest.mark.parametrize(("undiscounted", "worth"), [(True, 20), (False, 10)])
def test_a_wrong_prior_is_overruled_and_a_sound_one_is_worth_patients(
    answers, outbreak, undiscounted, worth
):
    panel, patients = bayeside.experts(answers, undiscounted=undiscounted).model, outbreak(100)
    sound = summarise(open_model(panel.update(patients, study=CHECKED)), "death")
    wrong = summarise(
        open_model(panel.update(patients.assign(death=1 - patients["death"]), study=CHECKED)),
        "death",
    )
    assert (sound.overruled, wrong.overruled) == (False, True)
    assert sound.component_weights["none"] < 0.1
    # The invented effects are about half of those that the panel stated, before its discount.
    discount = open_model(panel).sources[0].discount
    assert -0.7 < wrong.slope * discount < -0.2
    assert wrong.ess < 5 < worth < sound.ess < 500
    assert 0.3 < sound.slope * discount < 0.7


def test_a_wrong_baseline_does_not_discredit_the_effects(panel, outbreak):
    found = summarise(open_model(panel.update(outbreak(100, shift=-2.5))), "death")
    assert not found.overruled
    assert found.component_weights["none"] < 0.2


def test_a_few_patients_hardly_move_a_sound_cohort_model(hospital, wards):
    test = wards(200, 2)
    change = hospital.update(wards(15, 1)).predict(test) - hospital.predict(test)
    assert change[["risk", "risk_shock"]].abs().mean().max() < 0.04


def test_an_absent_column_gives_no_evidence_on_its_weight(panel, outbreak):
    model = panel.update(outbreak(5000).drop(columns="F8"))
    errors = np.sqrt(np.diag(model.network["death"].moments.covariance))
    assert errors[8] > 0.3 > 0.12 > errors[1:8].max()
    factors = summarise(open_model(model), "death").factors
    assert set(factors["factor"][factors["source"] == "patients"]) == set(FACTORS[:7])
    test = outbreak(4000, 1).drop(columns="F8")
    assert model.predict(test)["risk"].mean() == pytest.approx(test["death"].mean(), abs=0.03)


def test_the_tables_learn_how_common_each_finding_is(panel, outbreak):
    patients = outbreak(300).assign(F3=lambda frame: frame["F3"] * frame["F4"] * frame["F5"])
    seen = panel.update(patients).network.posterior("F3", pd.DataFrame(index=[0]))["yes"][0]
    assert seen == pytest.approx(patients["F3"].mean(), abs=0.04)


def test_a_batch_with_no_deaths_lowers_the_risks(panel, outbreak):
    patients = outbreak(15).assign(death=0)
    model = panel.update(patients, study=CHECKED)
    assert 0.005 < model.predict(patients)["risk"].mean() < 0.2
    assert (open_model(model).checks[-1].events, open_model(model).checks[-1].auc) == (0, None)
    assert "No local patient" in model.describe()[-1]
    assert not open_model(model.update(outbreak(30, 1), study=CHECKED)).cautions


def test_a_strong_new_predictor_helps_and_noise_does_little_harm(panel, outbreak, loss):
    def noisy(frame):
        noise = np.random.default_rng(len(frame)).normal(size=(len(frame), 30))
        return frame.join(pd.DataFrame(noise).add_prefix("x"))

    patients, test = outbreak(100, extras=True), noisy(outbreak(1500, 1, extras=True))
    without = panel.update(patients, new_predictors=False)
    assert "lactate" not in without.inputs
    assert loss(panel.update(patients, new_predictors=True), test) < loss(without, test) - 0.05
    few = patients[:10].drop(columns="lactate")
    assert (
        loss(panel.update(noisy(few), new_predictors=True), test)
        < loss(panel.update(few, new_predictors=True), test) + 0.02
    )


def test_a_late_copy_of_an_old_input_is_not_counted_again(hospital, wards):
    def copied(frame):
        return frame.assign(second_test=frame["crp"] * 2)

    test = copied(wards(500, 2))
    model = hospital.update(copied(wards(80, 1)), new_predictors=True)
    plain = hospital.update(wards(80, 1), new_predictors=True)
    spreads = [logit(each.predict(test)["risk"]).std() for each in (model, plain)]
    assert "second_test" in model.inputs
    assert spreads[0] == pytest.approx(spreads[1], rel=0.12)


def test_drift_is_flagged_and_its_absence_is_not(panel, outbreak):
    model = panel.update(outbreak(400), study=CHECKED)
    assert not any(
        drift(open_model(model.update(outbreak(60, s), study=CHECKED)).history.batches[-1])
        for s in range(1, 7)
    )
    moved = open_model(model.update(outbreak(60, 1, shift=-1.5), study=CHECKED)).history.batches[-1]
    assert drift(moved)[0].text() == "fewer events than predicted"
    patients = outbreak(100, 1)
    turned = open_model(
        model.update(patients.assign(death=1 - patients["death"]), study=CHECKED)
    ).history.batches[-1]
    assert "higher risks went with fewer events" in map(str, drift(turned))


def test_a_tables_model_becomes_the_nearest_additive_one(wards, loss):
    study = bayeside.Study(cohort={"method": "tables"})
    tables = bayeside.cohort(wards(400).drop(columns="shock"), "death", study=study, quick=True)
    old, test = replace(open_model(tables.model), checks=()), wards(1000, 2).drop(columns="shock")
    assert bayeside.load(as_prior(old)).predict(test)["risk"].to_numpy() == pytest.approx(
        bayeside.load(old).predict(test)["risk"].to_numpy(), abs=0.03
    )
    results = bayeside.update(old, wards(60, 1).drop(columns="shock"), quick=True)
    assert loss(results.model, test) < loss(old, test) + 0.01


def test_a_batch_of_only_deaths_is_cautioned_against(panel, outbreak):
    model = panel.update(outbreak(15).assign(death=1))
    assert "Every local patient" in model.describe()[-1]
    assert not open_model(model.update(outbreak(30, 1))).cautions


def test_the_overall_risk_soon_leaves_a_panel_that_misjudged_it(panel, outbreak):
    mild = outbreak(600).loc[lambda frame: frame[FACTORS].sum(axis=1) < 4][:20]
    unknown = open_model(panel.update(mild)).risks(pd.DataFrame(index=[0]))[0]
    assert unknown == pytest.approx(mild["death"].mean(), abs=0.1)
