"""The fit to follow-up, against its definition. Patients are invented, unless read from `data`."""

import numpy as np
import pandas as pd
import pytest
from cohort.followed import DAYS, aalen_johansen, followed
from scipy.optimize import minimize
from scipy.special import expit

import bayeside
from bayeside.core.logistic import logit, maximise
from bayeside.fitting.proportional_odds import PRIOR_EVENTS, Intervals, ProportionalOdds
from bayeside.fitting.proportionality import time_trends
from bayeside.model.outcome import Outcome, Status

LIGHT = {"quick": True, "model_only": True}
STATUSES = np.array([Status.CENSORED, Status.EVENT, Status.NO_EVENT])


def outcome_of(frame):
    return Outcome.of(STATUSES[frame["status"]], time=frame["days"], horizon=1000)


def test_newton_finds_the_maximum_of_the_likelihood_as_it_is_defined():
    frame, times = followed(200)[0], np.array([200.0, 500, 1000, 2000])
    # With censoring on the grid, no patient is shared between two times.
    frame["days"] = frame["days"].where(frame["status"] == 1, np.resize(times, 200))
    design = np.column_stack([np.ones(200), frame[["x1", "x2"]]])
    interval = np.searchsorted(times, frame["days"])
    event = (frame["status"] == 1).to_numpy() & (interval < 4)

    def deviance(values):
        intercepts, score = (
            values[0] + np.append(0, values[3:]).cumsum(),
            design[:, 1:] @ values[1:3],
        )
        risks = np.column_stack([np.zeros(200), expit(intercepts + score[:, None])])
        before, by = (risks[range(200), interval.clip(max=3) + step] for step in (0, 1))
        prior = PRIOR_EVENTS * np.log(1 - np.exp(-values[3:])).sum()
        return -np.log(np.where(event, by - before, 1 - by)).sum() - prior

    likelihood = ProportionalOdds(design, Intervals.of(outcome_of(frame), times))
    found = maximise(likelihood, likelihood.null())
    bounds = [(None, None)] * 3 + [(0.01, None)] * 3
    expected = minimize(deviance, [-2, 0, 0, 1, 1, 1], bounds=bounds, tol=1e-12).x
    np.testing.assert_allclose(found.coefficients, expected, atol=1e-4)
    steps = 1e-4 * np.eye(6)
    second = [
        [
            sum(a * b * deviance(expected + a * i + b * j) for a in (1, -1) for b in (1, -1))
            for j in steps
        ]
        for i in steps
    ]
    np.testing.assert_allclose(found.covariance, np.linalg.inv(np.array(second) / 4e-8), atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("step", [1, 7])
def test_on_any_grid_the_weights_give_aalen_and_johansen_s_estimate(seed, step):
    frame = followed(150, seed, competing=1 / 800)[0]
    frame["days"] = np.ceil(frame["days"] / 50) * 50
    times = np.unique(frame.query("status == 1")["days"])[::step]
    rows = Intervals.of(outcome_of(frame), times)
    intercepts = logit(rows.incidence())
    found = expit(rows.recalibrated(intercepts, np.zeros(len(frame))))
    kinds = frame["days"], frame["status"] == 1, frame["status"] == 0
    np.testing.assert_allclose(found, [aalen_johansen(*kinds, time) for time in times], atol=1e-6)


def test_risks_and_their_intervals_are_near_the_truth_at_each_horizon():
    (new, truth), covered = followed(500, 99, gaps=0.0), []
    for seed in range(4):
        model = bayeside.cohort(
            followed(800, seed)[0], "status", horizon=[1000, 200], **DAYS, **LIGHT
        ).model
        found = model.predict(new)
        for suffix, time in (("", 1000), ("_at_200", 200)):
            assert np.abs(found[f"risk{suffix}"] - truth(time)).mean() < 0.04
            covered.append(
                found[f"low{suffix}"].le(truth(time)) & found[f"high{suffix}"].ge(truth(time))
            )
    assert 0.9 < np.mean(covered) < 0.999


def test_censoring_may_depend_on_an_input():
    frame, truth = followed(3000)
    lost = (frame["x1"] > 0) & (frame["days"] > 300) & (frame.index % 5 > 0)
    frame.loc[lost, ["days", "status"]] = 300, 0
    risks = bayeside.cohort(frame, "status", horizon=1000, **DAYS, **LIGHT).model.predict(frame)
    kaplan_meier = aalen_johansen(frame["days"], frame["status"] == 1, frame["status"] == 0, 1000)
    assert abs(risks["risk"].mean() - truth(1000).mean()) < 0.02 < truth(1000).mean() - kaplan_meier


def test_the_mean_risk_is_right_where_odds_are_not_proportional_and_most_are_censored():
    rng, n = np.random.default_rng(0), 20_000
    x = rng.normal(size=n)
    # x brings early events only.
    early = rng.random(n) < expit(2 * x - 2)
    event = np.where(early, rng.uniform(0, 100, n), 1500 * rng.weibull(3, n))
    end = rng.exponential(700, n)
    frame = pd.DataFrame(
        {"x": x, "days": np.ceil(np.minimum(event, end)), "status": 1 * (event <= end)}
    )
    model = bayeside.cohort(frame, "status", horizon=[50, 500, 1500], **DAYS, **LIGHT).model
    expected = [(event <= horizon).mean() for horizon in (50, 500, 1500)]
    np.testing.assert_allclose(model.predict(frame).filter(like="risk").mean(), expected, atol=0.01)


@pytest.mark.parametrize(
    ("file", "time", "status", "event", "censored", "horizons"),
    [
        ("veteran", "time", "status", 1, 0, [30, 90, 180, 365]),
        ("transplant", "futime", "event", "death", "censored", [90, 365]),
        ("melanoma", "time", "status", 1, 2, [1825, 3650]),
        ("pbc", "time", "status", 2, 0, [365, 1825, 3650]),
    ],
)
def test_the_mean_risk_is_the_observed_one(data, file, time, status, event, censored, horizons):
    frame = pd.read_csv(data / "follow_up" / f"{file}.csv").drop(columns="year", errors="ignore")
    competing = [value for value in frame[status].unique() if value not in (event, censored)]
    lists = {"event": event, "censored": [censored]}
    study = bayeside.Study.model_validate({"outcomes": {status: lists}})
    options = {"time": time, "horizon": horizons, "competing": competing, "study": study}
    risks = (
        bayeside.cohort(frame, status, **options, **LIGHT).model.predict(frame).filter(like="risk")
    )
    kinds = frame[time], frame[status] == event, frame[status] == censored
    observed = np.array([aalen_johansen(*kinds, horizon) for horizon in horizons])
    np.testing.assert_allclose(risks.mean(), observed, atol=0.015)
    assert (risks.diff(axis=1).iloc[:, 1:] > 0).all(axis=None)


def trends(frame):
    terms = {"x1": 0.9 * frame["x1"].to_numpy(), "x2": -0.6 * frame["x2"].to_numpy()}
    score = sum(terms.values()) + 0.7 * (frame["x4"] == "b").to_numpy()
    return time_trends(outcome_of(frame), [1000], score, terms | {"all": score})


def test_the_check_of_proportional_odds_keeps_its_level_and_finds_a_fading_effect():
    null = pd.DataFrame(trends(followed(300, seed)[0]) for seed in range(200))
    assert null.mean().abs().max() < 0.3 and (null.abs() > 1.96).mean().between(0.015, 0.1).all()
    frame = followed(600)[0]
    early = (frame["x1"] > 0.5) & (frame.index % 2 == 0)
    frame.loc[early & (frame["status"] == 1), "days"] = 3
    found = trends(frame)
    assert found["x1"] < -3 and abs(found["x2"]) < 3


def test_the_report_names_an_effect_that_changes_with_time():
    def section(frame):
        report = bayeside.cohort(frame, "status", horizon=[1000, 200], **DAYS, **LIGHT).report
        (found,) = (s for s in report.sections if str(s.title).startswith("Do the effects change"))
        return found

    frame = followed(600)[0]
    assert section(frame).appendix
    frame.loc[(frame["x1"] > 0.5) & (frame.index % 2 == 0) & (frame["status"] == 1), "days"] = 3
    found = section(frame)
    assert "x1 (the effect fades)" in str(found.blocks[1]) and not found.appendix
