"""Each check of a model, against a closed form or another library."""

import numpy as np
import pandas as pd
import pytest
from invented import patients
from scipy import stats
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from bayeside import reading
from bayeside.core import parallel
from bayeside.evidence.cohort.recipe import Recipe
from bayeside.model import Target
from bayeside.model.format.storage import open_model
from bayeside.model.outcome import Outcome
from bayeside.study import Study
from bayeside.study.derived import yes_no
from bayeside.validation import bootstrap, comparators, robustness
from bayeside.validation.bootstrap import contrasts, log_odds_ratios
from bayeside.validation.calibration import calibration_bands
from bayeside.validation.cohort_table import cohort_table
from bayeside.validation.comparison import compare
from bayeside.validation.discrimination import compare_auc
from bayeside.validation.resampling import Scored, assign_folds, cross_validate
from bayeside.validation.sample_size import cox_snell, riley
from bayeside.validation.subgroups import by_subgroup

TARGETS = (Target("died", ("age", "lactate", "pressure", "confused", "ward")),)
RECIPE = Recipe(TARGETS, Study())


def typed(n, seed=0, gaps=0.0):
    frame = patients(n, seed, gaps)[0]
    outcome = frame.pop("died").to_numpy(float)
    frame = reading.type_frame(frame)
    return frame.assign(died=yes_no(outcome)), outcome


def test_rileys_criteria_solve_their_defining_equations():
    size = riley(24, 0.174, 0.288)

    def shrinkage(n):
        return 1 + 24 / (n * np.log(1 - 0.288 / 0.9))

    assert shrinkage(size.for_shrinkage - 1) < 0.9 <= shrinkage(size.for_shrinkage)
    # The example of the R package pmsampsize: 24 parameters, prevalence 0.174, R² 0.288.
    assert (size.for_shrinkage, size.for_optimism, size.for_overall_risk) == (623, 662, 221)
    assert cox_snell(0.5, 0.0) == pytest.approx(0.75)
    assert riley(10, 0.5, -0.02).r_squared == pytest.approx(0.15 * 0.75)


def test_the_cohort_table_agrees_with_scipy_and_pandas():
    frame, outcome = typed(300, gaps=0.1)
    table = cohort_table(frame, ["age", "ward"], Outcome.of(outcome)).set_index("variable")
    age, ward = table.loc["age"], table.loc["ward"]
    dead, alive = (frame["age"][outcome == value].dropna() for value in (1, 0))
    assert age["p"] == pytest.approx(stats.mannwhitneyu(dead, alive).pvalue)
    assert age["p_bonferroni"] == pytest.approx(2 * age["p"])
    assert age["shapiro_p"] == pytest.approx(stats.shapiro(frame["age"].dropna()).pvalue)
    assert age["event_median"] == pytest.approx(dead.median(), abs=0.5)
    assert age["missing"] == frame["age"].isna().sum()
    crossed = pd.crosstab(frame["ward"], outcome)
    assert ward["event_count"].tolist() == crossed[1.0].tolist()
    assert ward["p"].iloc[0] == pytest.approx(stats.chi2_contingency(crossed).pvalue)


def test_the_cohort_table_withholds_the_values_of_a_few_and_uses_fishers_test():
    outcome = np.repeat([1.0, 0.0], [4, 4])
    frame = pd.DataFrame(
        {"rare": np.arange(8.0), "tea": yes_no(np.array([1.0, 1, 1, 0, 1, 0, 0, 0]))}
    )
    table = cohort_table(frame, list(frame), Outcome.of(outcome))
    assert table.filter(regex="event_(q1|median|q3)").isna().all(axis=None)
    assert table["p"][1] == pytest.approx(34 / 70)


def test_ties_leave_no_calibration_band_of_a_few_patients():
    risk = np.concatenate([np.full(120, 0.1), [0.2], np.full(78, 0.3), [0.9]])
    bands = calibration_bands(Outcome.of(np.arange(200) % 4 == 0), risk)
    assert bands["n"].tolist() == [120, 80]


@pytest.mark.parametrize(
    ("kind", "eliminate"), [("logistic", False), ("forest", False), ("svm", False), ("svm", True)]
)
def test_a_comparator_nears_the_true_risk_and_sees_only_the_evidence(kind, eliminate):
    train, outcome = typed(400, gaps=0.1)
    comparator = comparators.Comparator(kind, TARGETS, eliminate)
    scorer, (test, seen) = comparator.scorer(train.assign(leak=outcome)), typed(3000, seed=1)
    risks = scorer(test.drop(columns="died"))["died"]
    assert roc_auc_score(seen, risks) > roc_auc_score(seen, patients(3000, 1)[1]) - 0.07
    assert risks.mean() == pytest.approx(outcome.mean(), abs=0.03)


def test_a_contest_is_paired_within_repeats_on_patients_who_have_the_score():
    frame, outcome = typed(200)
    risk, age = patients(200)[1], frame["age"].to_numpy().copy()
    age[:50] = np.nan
    found = compare(
        Scored.of(Outcome.of(outcome), np.tile(risk, (3, 1)), 0.5),
        np.tile(age, (3, 1)),
        risks=False,
    )
    assert found.n == 150
    assert found.p == pytest.approx(compare_auc(outcome[50:], risk[50:], age[50:]).p)
    assert found.model_auc.value == pytest.approx(roc_auc_score(outcome[50:], risk[50:]))


def test_subgroups_are_scored_apart_and_small_ones_withheld():
    outcome, risk = typed(300)[1], patients(300)[1]
    outcome[:20] = np.nan
    sites = pd.Categorical(["a"] * 150 + ["b"] * 147 + ["c"] * 3)
    table = by_subgroup(Scored.of(Outcome.of(outcome), risk, 0.5), {"site": sites})
    assert table[["group", "n"]].to_numpy().tolist() == [["a", 130], ["b", 147]]
    assert table["auc"][0] == round(roc_auc_score(outcome[20:150], risk[20:150]), 2)


@pytest.mark.parametrize("method", ["additive", "tables"])
def test_an_odds_ratio_is_that_of_two_predictions(method):
    frame = typed(800)[0]
    model = Recipe(TARGETS, Study(), method).fit(frame)
    age = contrasts(model, frame, "died")[0]
    pair = frame.iloc[[0, 0]].assign(age=[age.value, age.reference])
    high, low = logit(open_model(model).risks(pair if method == "additive" else pair[["age"]]))
    assert log_odds_ratios(model, "died", [age])[0] == pytest.approx(high - low)
    assert high > low


def test_optimism_is_harrells():
    frame, outcome = typed(150)
    model, gaps = RECIPE.fit(frame), []
    found = bootstrap.refit(RECIPE.fit, model, frame, np.arange(150), {"died": 0.2}, resamples=20)
    for seed in parallel.seeds(0, 20):
        drawn = np.random.default_rng(seed).integers(150, size=150)
        score = RECIPE.fit(frame.iloc[drawn]).risks
        gaps.append(
            roc_auc_score(outcome[drawn], score(frame.iloc[drawn]))
            - roc_auc_score(outcome, score(frame))
        )
    stability = found.outcomes["died"]
    wanted = roc_auc_score(outcome, open_model(model).risks(frame)) - np.mean(gaps)
    assert stability.optimism["corrected"][0] == pytest.approx(wanted)
    assert stability.instability["n"].min() >= 10 and stability.instability["n"].sum() == 150
    assert found.links[frozenset({"age", "died"})] == 1


def test_stress_starts_from_the_cross_validated_risks_and_grows_with_its_level():
    frame, outcome = typed(200, gaps=0.05)
    folds = assign_folds(Outcome.of(outcome), repeats=1, seed=0, folds=4)
    table = robustness.stress(RECIPE.fit, frame, folds[0], np.arange(200), {"died": 0.2}, draws=20)[
        "died"
    ]
    risks = cross_validate(RECIPE.scorer, frame, {"died": Outcome.of(outcome)}, folds)[
        "died"
    ].risks[0]
    assert table["auc"][0] == pytest.approx(roc_auc_score(outcome, risks))
    assert (table["risk_change"][0], table["robustness"][0]) == pytest.approx((0, 1))
    for _, rows in table[1:].groupby("stress"):
        assert (np.diff([0, *rows["risk_change"]]) > 0).all()


def test_input_noise_has_the_stated_size_and_fills_no_gap():
    frame = typed(20_000, gaps=0.1)[0][["age", "ward"]]
    noisy = robustness.with_noisy_inputs(
        frame, 0.15, pd.Series({"age": 12}), np.random.default_rng(0)
    )
    assert noisy.isna().equals(frame.isna())
    assert (noisy["age"] - frame["age"]).std() == pytest.approx(0.15 * 12, rel=0.03)
    assert (noisy["ward"] != frame["ward"])[frame["ward"].notna()].mean() == pytest.approx(
        0.15, abs=0.01
    )
