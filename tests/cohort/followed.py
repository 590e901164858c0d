"""Invented patients with follow-up, whose true risks are known."""

import numpy as np
import pandas as pd
from scipy.special import expit

DAYS = {"time": "days", "accept": True}


def followed(n, seed=0, *, shift=0.0, longest=2500, competing=0.0, gaps=0.0):
    """The register, and the true risk by a time. With no competing event, odds are proportional."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 3)).round(2), columns=["x1", "x2", "x3"])
    frame["x4"] = rng.choice(["a", "b"], n)
    score = 0.9 * frame["x1"] - 0.6 * frame["x2"] + 0.7 * (frame["x4"] == "b") + shift
    event = 1500 * np.exp(rng.logistic(size=n) - score)
    rival = rng.exponential(1 / competing, n) if competing else np.full(n, np.inf)
    times = np.array([rng.uniform(0, longest, n), event, rival])
    frame = frame.mask(rng.random(frame.shape) < gaps)
    frame = frame.assign(days=np.ceil(times.min(axis=0)), status=times.argmin(axis=0))
    return frame, lambda time: expit(np.log(time / 1500) + score.to_numpy())


def aalen_johansen(time, event, censored, horizon):
    """By its definition, one time after another."""
    time, event, censored = map(np.asarray, (time, event, censored))
    free, incidence = 1.0, 0.0
    for at in np.unique(time[time <= horizon]):
        now, at_risk = time == at, (time >= at).sum()
        incidence += free * (now & event).sum() / at_risk
        free *= 1 - (now & ~censored).sum() / at_risk
    return incidence
