"""The mean risk of invented patients who often lack a strong input."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayeside


@pytest.mark.parametrize(
    "design", [{}, {"site": "place"}, {"time": "days", "horizon": "30d"}], ids=str
)
def test_the_mean_risk_is_the_observed_one_with_and_without_the_gap(design):
    rng, count = np.random.default_rng(0), 6000
    strong, weak = rng.normal(size=(2, count)).clip(-3, 3)
    days = 30 * np.exp(rng.logistic(size=count) + 2.6 - 1.5 * strong - 0.5 * weak)
    died, gap = days <= 30, rng.random(count) < 0.5
    frame = pd.DataFrame({"strong": np.where(gap, np.nan, strong), "weak": weak}).round(2)
    frame["died"] = died.astype(int)
    if "site" in design:
        frame["place"] = rng.choice(["North", "South", "East"], count)
    if "time" in design:
        frame["days"] = days.clip(max=30).round(2)
    result = bayeside.cohort(frame, "died", quick=True, model_only=True, accept=True, **design)
    risk = result.model.predict(frame)["risk"].to_numpy()
    truth = expit(-2.6 + 1.5 * strong + 0.5 * weak)
    assert risk.mean() == pytest.approx(died.mean(), abs=0.004)
    for rows in (gap, ~gap):
        assert risk[rows].mean() == pytest.approx(truth[rows].mean(), abs=0.012)
