"""Prototype trajectories beside tslearn, and imputation beside scikit-learn."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from race import Race, timed

from bayeside import network, trajectories
from bayeside.fitting.imputation import impute


def tslearn(series):
    from tslearn.barycenters import softdtw_barycenter

    return timed(lambda: softdtw_barycenter(series, gamma=1.0, init=series.mean(axis=0)), 3)


def scikit_learn(codes):
    from sklearn.impute import KNNImputer

    rows = np.where(codes < 0, np.nan, codes).T
    return timed(lambda: KNNImputer(n_neighbors=10).fit_transform(rows).round().T, 3)


def no_worse(series, *answers):
    ours, theirs = (trajectories.soft_dtw_values(series, answer).sum() for answer in answers)
    return ours <= theirs + 1e-9 * abs(theirs), f"objective {ours:,.1f} against {theirs:,.1f}"


def as_accurate(truth, gaps, *answers):
    ours, theirs = ((answer == truth)[gaps].mean() for answer in answers)
    return ours >= theirs, f"{ours:.1%} of gaps right, against {theirs:.1%}"


def races(data: Path) -> Iterator[Race]:
    generator = np.random.default_rng(0)
    noise = generator.normal(size=(1000, 10, 17))
    for kind, series in (("noise", noise), ("random walks", noise.cumsum(axis=1) / 2)):
        yield Race(
            f"Soft-DTW barycentre, 1,000 × 10 × 17, invented {kind}",
            "tslearn",
            4,
            partial(timed, partial(trajectories.barycenter, series)),
            partial(tslearn, series),
            partial(no_worse, series),
        )
    patients = network.read(data / "networks" / "hepar2.bif").sample(2000)
    truth = np.array([column.cat.codes for _, column in patients.items()][:60], np.int16)
    gaps = generator.random(truth.shape) < 0.2
    codes = np.where(gaps, np.int16(-1), truth)
    yield Race(
        "10-neighbour imputation, HEPAR II 2,000 × 60, 20% missing",
        "scikit-learn",
        5,
        partial(timed, partial(impute, codes)),
        partial(scikit_learn, codes),
        partial(as_accurate, truth, gaps),
    )
