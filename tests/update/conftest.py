from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayeside

PANEL = Path(bayeside.__file__).parent / "workflows" / "demos" / "ebola_panel.csv"
CASES = Path(__file__).parents[1] / "cases"


@pytest.fixture(scope="session")
def answers():
    return pd.read_csv(PANEL)


@pytest.fixture(scope="session")
def panel():
    return bayeside.experts(PANEL).model


@pytest.fixture(scope="session")
def outbreak():
    """Makes invented patients, in whom the panel's factors have about half its effects."""

    def invent(n, seed=0, *, shift=0.0, extras=False):
        rng = np.random.default_rng(seed)
        signs = rng.normal(size=(n, 8)) + 0.5 * rng.normal(size=(n, 1)) > 0
        frame = pd.DataFrame(signs.astype(int), columns=[f"F{i}" for i in range(1, 9)])
        log_odds = (signs - 0.5) @ [0.5, 0.8, 1.0, 0.0, 0.4, 1.0, 1.1, 0.8] + shift
        if extras:
            frame["lactate"] = rng.lognormal(0.7, 0.6, n).round(3)
            log_odds += 2 * (np.log(frame["lactate"].to_numpy()) - 0.7)
        return frame.assign(death=rng.binomial(1, expit(log_odds)))

    return invent


@pytest.fixture(scope="session")
def wards():
    """Makes invented patients with a measurement, a category and two outcomes."""

    def invent(n, seed=0, places=("north", "south")):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame({"crp": rng.lognormal(3.5, 0.7, n).round(1)})
        frame["place"], frame["cough"] = rng.choice(places, n), rng.binomial(1, 0.4, n)
        score = 1.3 * (np.log(frame["crp"]) - 3.5) + 2.5 * (frame["place"] == "island")
        frame["death"] = rng.binomial(1, expit(score - 1))
        return frame.assign(shock=rng.binomial(1, expit(frame["cough"] - 1)))

    return invent


@pytest.fixture(scope="session")
def hospital(wards):
    return bayeside.cohort(wards(300), ["death", "shock"], quick=True).model


@pytest.fixture(scope="session")
def loss():
    def of(model, patients, outcome="death"):
        risk, y = bayeside.load(model).predict(patients)["risk"], patients[outcome]
        return -np.mean(np.log(np.where(y == 1, risk, 1 - risk)))

    return of


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    """The folder of a model of the invented register `base.csv`."""
    out = tmp_path_factory.mktemp("base")
    bayeside.cohort(CASES / "base.csv", "death", quick=True, comparators=[], out=out)
    return out
