"""Censored follow-up through whole jobs, on invented patients whose true risks are known."""

import numpy as np
import pandas as pd
import pytest

import bayeside
from bayeside.core.errors import DataError
from bayeside.report.content import Figure

STUDY = bayeside.Study(outcomes={"status": {"event": "died", "censored": "alive"}})


def invented(seed, n):
    rng = np.random.default_rng(seed)
    lactate, age = rng.normal(3, 0.8, n).round(3), rng.normal(60, 10, n).round(1)
    death = 700 * np.exp(rng.logistic(size=n) - 1.5 * (lactate - 3) - (age - 60) / 30)
    loss = rng.uniform(1, 1500, n)
    frame = pd.DataFrame({"lactate": lactate, "age": age, "days": np.ceil(np.fmin(death, loss))})
    return frame.assign(status=np.where(death < loss, "died", "alive"))


def built(frame, horizon, **options):
    return bayeside.cohort(frame, "status", time="days", horizon=horizon, study=STUDY, **options)


def curves(results):
    names = (block.name for block in results.report.blocks() if isinstance(block, Figure))
    return [name for name in names if name.startswith("observed_curves")]


@pytest.fixture(scope="module")
def results():
    return built(invented(0, 300), [700, 200], comparators=["cox"], repeats=1, bootstraps=20)


def test_a_cohort_is_set_beside_cox_regression_at_every_horizon(results):
    tables = {block.name: block.data for block in results.report.blocks() if hasattr(block, "data")}
    assert len(curves(results)) == 2
    for name, found in results.performance.items():
        cox = tables["comparators" if name == "status" else f"comparators_{name}"].iloc[0]
        assert (cox["comparator"], cox["n"]) == ("Cox regression", 300)
        assert cox["auc"] == pytest.approx(found["auc"].value, abs=0.03)
        assert 0.65 < results.summary["outcomes"][name]["concordance"] < found["auc"].high


def test_a_check_and_an_update_give_the_true_risk_and_curves(results):
    later = invented(1, 1500)
    for job in (bayeside.validate, bayeside.update):
        done = job(results.model, later, quick=True)
        found = done.performance["status"]
        assert found.events / found.n < found.observed.low < 0.5 < found.observed.high
        assert len(curves(done)) == 2


def test_models_are_compared_at_the_horizons_that_they_share(results):
    theirs, later = invented(2, 300).drop(columns="lactate"), invented(3, 600)
    other = built(theirs, [400, 200], quick=True).model
    found = bayeside.validate(results.model, pd.concat([later, invented(2, 300)]), against=other)
    (name, compared), *others = found.summary["against"].items()
    assert (name, compared["n"], compared["use"], others) == ("status_at_200", 600, "model", [])
    with pytest.raises(DataError, match="cannot be compared"):
        bayeside.validate(results.model, later, against=built(theirs, 400, quick=True).model)


def test_a_model_without_a_horizon_is_compared_with_a_caution(results):
    plain = invented(2, 300).drop(columns="days").replace({"alive": "recovered"})
    other = bayeside.cohort(plain, "status", quick=True).model
    found = bayeside.validate(results.model, invented(3, 300), against=other)
    assert found.summary["against"]["status"]["n"] == 300
    assert "Only one of the two models says by when" in found.text()


def test_the_time_of_follow_up_is_no_score(results):
    with pytest.raises(DataError, match="neither a score"):
        bayeside.validate(results.model, invented(3, 100), score="days")
