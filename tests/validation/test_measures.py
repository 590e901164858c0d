import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from bayeside.model.outcome import Outcome
from bayeside.validation import calibration
from bayeside.validation.decisions import Confusion, net_benefit, proportion
from bayeside.validation.discrimination import auc, auc_value, compare_auc, youden_cutoff
from bayeside.validation.performance import assess
from bayeside.validation.resampling import Scored, assign_folds, cross_validate

seeds = st.integers(0, 10_000)


def scored(seed, n=200):
    rng = np.random.default_rng(seed)
    risk = rng.beta(2, 4, n).round(2).clip(0.01, 0.99)
    return (rng.random(n) < risk**0.8).astype(float), risk


def test_delong_and_youden_match_proc(reference):
    outcome, first, second = pd.read_csv(reference / "roc/input.csv").to_numpy(float).T
    expected = pd.read_csv(reference / "roc/expected.csv", index_col=0)["value"]
    a, b, paired = auc(outcome, first), auc(outcome, second), compare_auc(outcome, first, second)
    cutoff = youden_cutoff(outcome, first)
    flagged = Confusion.of(outcome, first >= cutoff).metrics()
    found = {
        **{"auc_a": a.value, "ci_low_a": a.low, "ci_high_a": a.high},
        **{"auc_b": b.value, "ci_low_b": b.low, "ci_high_b": b.high},
        **{"paired_z": paired.z, "paired_p": paired.p, "youden_midpoint_a": cutoff},
        **{"diff_ci_low": paired.difference.low, "diff_ci_high": paired.difference.high},
        "youden_sensitivity_a": flagged["sensitivity"].value,
        "youden_specificity_a": flagged["specificity"].value,
    }
    assert found == pytest.approx(expected[list(found)].to_dict(), abs=1e-9)


@given(seeds)
def test_measures_match_scikit_learn(seed):
    outcome, risk = scored(seed)
    flagged = Confusion.of(outcome, risk >= 0.3).metrics()
    assert auc(outcome, risk).value == pytest.approx(metrics.roc_auc_score(outcome, risk))
    assert auc_value(outcome, risk) == auc(outcome, risk).value
    assert auc(outcome, -risk).value == pytest.approx(1 - metrics.roc_auc_score(outcome, risk))
    assert calibration.brier(outcome, risk).value == pytest.approx(
        metrics.brier_score_loss(outcome, risk)
    )
    assert calibration.log_loss(outcome, risk).value == pytest.approx(
        metrics.log_loss(outcome, risk)
    )
    for name, peer in {
        "sensitivity": metrics.recall_score,
        "ppv": metrics.precision_score,
        "accuracy": metrics.accuracy_score,
        "f1": metrics.f1_score,
    }.items():
        assert flagged[name].value == pytest.approx(peer(outcome, risk >= 0.3))


@pytest.mark.parametrize("seed", range(3))
def test_calibration_matches_logistic_regression(seed):
    outcome, risk = scored(seed)
    log_odds = special.logit(risk)
    slope = LogisticRegression(C=1e12, tol=1e-10).fit(log_odds[:, None], outcome).coef_.item()
    shift = optimize.brentq(lambda a: (special.expit(log_odds + a) - outcome).sum(), -5, 5)
    assert calibration.calibration_slope(outcome, risk).value == pytest.approx(slope, abs=1e-5)
    assert calibration.calibration_intercept(outcome, risk).value == pytest.approx(shift)


@given(st.integers(0, 30), st.integers(1, 30))
def test_proportions_have_exact_intervals(hits, misses):
    found, exact = proportion(hits, hits + misses), stats.binomtest(hits, hits + misses)
    assert (found.low, found.high) == pytest.approx(tuple(exact.proportion_ci()), abs=1e-9)


def test_net_benefit_by_counting():
    outcome, risk = scored(0)
    flagged = risk >= 0.2
    expected = (outcome[flagged].sum() - (1 - outcome[flagged]).sum() / 4) / len(risk)
    assert net_benefit(outcome, risk).set_index("threshold")["model"][0.2] == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("outcome", "risk", "unknown"),
    [
        ([0, 0, 0], [0.1, 0.2, 0.3], "auc"),
        ([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9], "calibration_slope"),
        ([0, 1, 0, 1], [0.4, 0.4, 0.4, 0.4], "calibration_slope"),
        ([1], [0.4], "specificity"),
    ],
)
def test_what_cannot_be_estimated_is_left_blank(outcome, risk, unknown):
    found = assess(
        "y", Scored.of(Outcome.of(np.array(outcome, float)), np.array(risk), 0.5), "external"
    )
    assert found.summary()[unknown] is None
    assert found.summary()["brier"] == pytest.approx(np.mean(np.subtract(outcome, risk) ** 2))


@given(seeds)
def test_folds_are_stratified_and_keep_groups_whole(seed):
    outcome, _ = scored(seed)
    for folds in assign_folds(Outcome.of(outcome), repeats=2, seed=seed):
        assert np.ptp(np.bincount(folds, outcome)) <= 1
        assert np.ptp(np.bincount(folds)) <= 1
    groups = np.arange(len(outcome)) // 3
    folds = assign_folds(Outcome.of(outcome, group=groups), repeats=1, seed=seed)[0]
    assert pd.Series(folds).groupby(groups).nunique().max() == 1


def test_no_patient_is_scored_by_a_model_that_saw_them():
    outcome, _ = scored(0)
    frame = pd.DataFrame({"patient": np.arange(len(outcome))})

    def remembering(train):
        return lambda test: {"y": test["patient"].isin(train["patient"]).to_numpy(float)}

    folds = assign_folds(Outcome.of(outcome), repeats=3, seed=0)
    found = cross_validate(remembering, frame, {"y": Outcome.of(outcome)}, folds)["y"]
    assert found.risks.shape == (3, len(outcome))
    assert not found.risks.any()
