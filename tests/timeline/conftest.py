import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayeside
from bayeside.evidence.timeline.longitudinal_cohort import (
    read_longitudinal_cohort,
)
from bayeside.evidence.timeline.reading.long_table import read_long_table
from bayeside.model.encoders import Headings
from bayeside.study import Study


def _invent(n=300, seed=0, days=8):
    """Invented stays, in which death follows the level of a drifting marker."""
    random = np.random.default_rng(seed)
    marker = 50 + 10 * (random.normal(size=(n, 1)) + 0.4 * random.normal(size=(n, days)).cumsum(1))
    dies = random.random((n, days)) < expit((marker - 70) / 7)
    over = dies | (random.random((n, days)) < 0.08)
    over[:, -1] = True
    last = over.argmax(axis=1)
    patient, day = np.nonzero(np.arange(days) <= last[:, None])
    return pd.DataFrame(
        {
            "id": patient + 1,
            "day": day,
            "end": last[patient] + 1,
            "death": dies[np.arange(n), last][patient].astype(int),
            "age": random.integers(30, 90, n)[patient],
            "sex": random.choice(["f", "m"], n)[patient],
            "marker": marker[patient, day].round(1),
            "noise": random.normal(100, 15, len(day)).round(1),
        }
    )


def _read(frame, study=None, *, patients=None, end="end", outcomes=("death",), width=1, **clock):
    long_table = read_long_table(frame, patients, "id", "day", Study.model_validate(study or {}))
    headings = Headings("id", "day", None, end)
    return read_longitudinal_cohort(
        long_table, headings, dict.fromkeys(outcomes), width=width, **clock
    )


def _build(frame, outcome="death", **options):
    options = {"id": "id", "time": "day", "end": "end", "slice": 1, "quick": True} | options
    return bayeside.timeline(frame, outcome, **options)


@pytest.fixture(scope="session")
def invent():
    return _invent


@pytest.fixture(scope="session")
def read():
    return _read


@pytest.fixture(scope="session")
def build():
    return _build


@pytest.fixture(scope="session")
def results():
    return _build(_invent(), landmark=2)
