"""Measures under censoring and competing events, against R, brute force and known truths."""

import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayeside.core.logistic import Z_95, expit
from bayeside.model import Target
from bayeside.model.outcome import Outcome, Status
from bayeside.validation import calibration
from bayeside.validation.censoring import Weighted
from bayeside.validation.cohort_table import cohort_table
from bayeside.validation.comparators import Comparator
from bayeside.validation.cox import fit_cox, likelihood_ratio
from bayeside.validation.decisions import observed_risk
from bayeside.validation.discrimination import auc, compare_auc
from bayeside.validation.follow_up import FEWEST_PER_STEP, concordance
from bayeside.validation.head_to_head import head_to_head
from bayeside.validation.performance import assess
from bayeside.validation.resampling import Scored
from bayeside.validation.sample_size import riley
from bayeside.validation.subgroups import by_subgroup

STATUSES = np.array([Status.CENSORED, Status.EVENT, Status.NO_EVENT])
seeds = st.integers(0, 10_000)


@pytest.fixture(scope="module")
def peer(reference):
    frame = pd.read_csv(reference / "follow_up/input.csv")
    outcome = Outcome.of(STATUSES[frame["cause"]], time=frame["time"], horizon=12)
    columns = {name: column.to_numpy() for name, column in frame.items()}
    return outcome, columns, pd.read_csv(reference / "follow_up/expected.csv", index_col=0)["value"]


def invented(seed, n, loss=1.5, ties=False):
    """By time 1 the risk is the one returned. Some who never have the event have another."""
    rng = np.random.default_rng(seed)
    score = rng.normal(-0.8, 1.2, n)
    event = np.exp(rng.logistic(size=n) - score)
    other = np.where((event > 1) & (rng.random(n) < 0.3), rng.uniform(0, 1, n), np.inf)
    times = np.array([rng.uniform(0, loss, n) if loss else np.full(n, 9.0), event, other])
    time = np.ceil(8 * times.min(0)) / 8 if ties else times.min(0)
    return Outcome.of(STATUSES[times.argmin(0)], time=time, horizon=1), expit(score)


def with_error(found):
    return found.value, (found.high - found.low) / (2 * Z_95)


def test_auc_and_brier_match_riskregression(peer):
    outcome, columns, r = peer
    found = {
        "auc": auc(outcome, columns["first"]),
        "auc_gain": compare_auc(outcome, columns["first"], columns["second"]).difference,
        "brier": calibration.brier(outcome, columns["first"]),
    }
    scored, kinds = Scored.of(outcome, columns["first"], 0.3), ("external", "external")
    paired = head_to_head("y", scored, columns["second"], kinds, risks=True).risks
    found["brier_gain"] = paired.brier_difference
    for name, (value, error) in zip(found, map(with_error, found.values()), strict=True):
        assert value == pytest.approx(r[name], abs=1e-9)
        assert error == pytest.approx(r[f"{name}_se"], rel=0.01)


def test_the_observed_risk_and_its_variance_are_aalen_and_johansens(peer):
    outcome, _, r = peer
    seen = Weighted.of(outcome)
    assert observed_risk(outcome).value == pytest.approx(r["incidence"])
    error = seen.variance((seen.y - r["incidence"]) / len(outcome)) ** 0.5
    assert error == pytest.approx(r["incidence_se"])


def test_concordance_matches_r_without_competing_events(peer):
    outcome, columns, r = peer
    alone = Outcome.of(np.where(outcome.event, 1, 2), time=outcome.time, horizon=12)
    value, error = with_error(concordance(alone, columns["first"]))
    assert value == pytest.approx(r["uno"])
    assert error == pytest.approx(r["uno_se"], rel=0.02)


@given(seeds)
def test_concordance_counts_every_pair(seed):
    outcome, risk = invented(seed, 60, ties=True)
    seen, risk = Weighted.of(outcome), risk.round(1)
    time, weight, hits, pairs = seen.seen.time, seen.weight, 0, 0
    for i, j in np.ndindex(60, 60):
        later = time[j] > time[i] or (time[j] == time[i] and not seen.cases[j])
        pair = seen.cases[i] * weight[i] * (weight[i] if later else seen.controls[j] * weight[j])
        hits, pairs = hits + pair * (np.sign(risk[i] - risk[j]) + 1) / 2, pairs + pair
    assert concordance(outcome, risk).value == pytest.approx(hits / pairs)


def test_cox_regression_matches_r(peer):
    outcome, columns, r = peer
    design = np.column_stack([columns["x"], columns["z"]])
    cox = fit_cox(design, outcome, np.arange(len(outcome)) % 3, penalties=[1e-9])
    assert cox.coefficients[:, 0] == pytest.approx([r["cox_x"], r["cox_z"]], abs=1e-5)
    # R multiplies by 1 − dΛ at each time, where this takes exp(−dΛ).
    assert cox.risks(design[:3]) == pytest.approx(r[["risk1", "risk2", "risk3"]], rel=0.03)
    assert likelihood_ratio(outcome, columns["x"]) == pytest.approx(r["ratio"])


def test_intervals_cover_what_uncensored_patients_would_show():
    def figures(outcome, risk):
        found = assess("y", Scored.of(outcome, risk, 0.3), "external")
        return found.measures | {"risk": found.observed, "c": found.follow_up.concordance}

    truth = figures(*invented(0, 100_000, loss=None))
    trials = pd.DataFrame(figures(*invented(seed, 400)) for seed in range(1, 201))
    for name, found in trials.items():
        covered = np.mean([each.low <= truth[name].value <= each.high for each in found])
        assert 0.91 <= covered <= 0.99, name


def test_net_benefit_allows_for_censoring():
    censored, whole = (
        assess("y", Scored.of(*invented(0, 20_000, loss), 0.3), "external") for loss in (1.5, None)
    )
    gap = (censored.decision_curve - whole.decision_curve)[:60]
    assert gap.abs().max().max() < 0.02
    assert censored.calibration["observed"].to_numpy() == pytest.approx(
        censored.calibration["predicted"], abs=0.04
    )
    assert censored.events / censored.n < censored.observed.low - 0.04


@given(seeds, st.integers(20, 150))
def test_no_curve_shows_a_patients_own_time(seed, n):
    outcome, risk = invented(seed, n)
    found = assess("y", Scored.of(outcome, risk, 0.3), "external").follow_up
    ranked = np.split(np.argsort(risk), found.groups["n"].cumsum()[:-1])
    for number, rows in enumerate(ranked, 1):
        times = found.curves.loc[found.curves["group"] == number, "time"].to_numpy()
        assert set(times) <= set(np.arange(21) / 20)
        events = np.histogram(outcome.time[rows][outcome.event[rows]], times)[0]
        left = found.at_risk.loc[found.at_risk["group"] == number, "at_risk"].dropna()
        assert left.iloc[-1] == (outcome.time[rows] >= 1).sum()
        for steps in (events, -np.diff(left)):
            assert steps.sum() < FEWEST_PER_STEP or steps[steps > 0].min() >= FEWEST_PER_STEP


def test_a_subgroup_that_was_followed_too_briefly_gets_no_figures():
    outcome, risk = invented(0, 400, loss=None)
    late = np.arange(400) < 150
    cut = late & (outcome.time > 0.5)
    status, time = np.where(cut, 2, outcome.status), np.where(cut, 0.5, outcome.time)
    scored = Scored.of(Outcome.of(status, time=time, horizon=1), risk, 0.3)
    early, recent = by_subgroup(scored, {"late": pd.Categorical(late)}).itertuples()
    assert early.observed == pytest.approx(outcome[~late].at_horizon.y.mean())
    assert np.isnan([recent.observed, recent.auc, recent.calibration_intercept]).all()
    assert observed_risk(scored.outcome[late]).high > 0.7


def test_the_cohort_table_puts_the_censored_on_neither_side():
    outcome, risk = invented(0, 200)
    frame = pd.DataFrame({"risk": risk, "high": pd.Categorical(risk > 0.3)})
    counts = cohort_table(frame, list(frame), outcome)[["all_n", "event_n", "no_event_n"]]
    assert (counts == [200, *outcome.counts]).all(axis=None)
    assert sum(outcome.counts) < 150


def test_the_cohort_table_does_not_single_out_a_lone_censored_patient():
    outcome = Outcome.of([2] + [0, 1] * 20, time=0.5, horizon=1)
    table = cohort_table(
        pd.DataFrame({"ward": pd.Categorical([*"ab"] * 20 + ["a"])}), ["ward"], outcome
    )
    assert (table["all_count"] == table["event_count"] + table["no_event_count"]).all()


@pytest.mark.parametrize("kind", ["cox", "logistic", "svm", "forest"])
def test_comparators_get_the_mean_risk_right(kind):
    outcome, risk = invented(1, 600)
    frame = pd.DataFrame({"x": np.log(risk / (1 - risk)), **outcome.follow_up_columns("y")})
    found = Comparator(kind, (Target("y", ("x",)),)).scorer(frame)(frame)["y"]
    assert found.mean() == pytest.approx(observed_risk(outcome).value, abs=0.03)
    assert np.corrcoef(found, risk)[0, 1] > 0.75


def test_rileys_criteria_match_pmsampsize_for_a_time_to_an_event():
    # 1.1.3: type="s", csrsquared=0.051, parameters=30, rate=0.065, timepoint=2, meanfup=2.07
    size = riley(30, 0.122, 0.051, events_per_patient=0.065 * 2.07)
    assert size.for_shrinkage == 5143
    assert size.for_optimism == 1039


@pytest.mark.parametrize("horizon", [None, 2.0])
def test_an_outcome_is_freed_without_a_search_for_garbage(horizon):
    outcome = Outcome.of([1, 0, 1], time=[1.0, 2.0, 3.0], horizon=horizon)
    assert outcome.counts == ((1, 2) if horizon else (2, 1))
    held = weakref.ref(outcome)
    del outcome
    assert held() is None
