"""Prototype trajectories beside tslearn, and imputation beside scikit-learn."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from race import Race, best_of, once, timed
from race_networks import networks

from bayeside import trajectories
from bayeside.fitting.imputation import impute

# (series, step, channel)
SHAPES = ((1000, 10, 17), (200, 30, 3), (50, 100, 1), (20, 48, 5))
MOST_IMPUTED_COLUMNS = 60


def tslearn(series):
    from tslearn.barycenters import softdtw_barycenter

    softdtw_barycenter(series[:2], max_iter=1)  # compiles
    call = partial(softdtw_barycenter, series, gamma=1.0, init=series.mean(axis=0))
    return best_of(partial(once, call))


def scikit_learn(codes):
    from sklearn.impute import KNNImputer

    rows = np.where(codes < 0, np.nan, codes).T
    return timed(lambda: KNNImputer(n_neighbors=10).fit_transform(rows).round().T)


def no_worse(series, *answers):
    ours, theirs = (trajectories.soft_dtw_values(series, answer).sum() for answer in answers)
    return ours <= theirs + 1e-9 * abs(theirs), f"objective {ours:,.2f} against {theirs:,.2f}"


def as_accurate(truth, gaps, *answers):
    ours, theirs = ((answer == truth)[gaps].mean() for answer in answers)
    return ours >= theirs, f"{ours:.1%} of gaps right, against {theirs:.1%}"


def random_walks(generator, shape):
    return generator.normal(size=shape).cumsum(axis=1)


def shifted_peaks(generator, shape):
    """One peak in each channel, which each series has at its own time and of its own width."""
    count, steps, channels = shape
    centres, widths = generator.uniform([0.25, 0.04], [0.75, 0.12], (count, 1, 1, 2)).T.swapaxes(
        1, 3
    )
    heights = generator.uniform(2, 4, channels) * generator.choice([-1, 1], channels)
    peaks = heights * np.exp(-(((np.linspace(0, 1, steps)[:, None] - centres) / widths) ** 2) / 2)
    return peaks + generator.normal(0, 0.2, shape)


def stretched_waves(generator, shape):
    """Two turns of a wave in each channel, on a clock that runs at its own pace in each series."""
    count, steps, channels = shape
    clock = np.linspace(0, 1, steps)[:, None] ** np.exp(generator.normal(0, 0.4, (count, 1, 1)))
    waves = 2 * np.sin(4 * np.pi * clock + generator.uniform(0, 2 * np.pi, channels))
    return waves + generator.normal(0, 0.2, shape)


def races(data: Path) -> Iterator[Race]:
    for kind in (random_walks, shifted_peaks, stretched_waves):
        for shape in SHAPES:
            series = kind(np.random.default_rng(0), shape)
            yield Race(
                "Soft-DTW barycentre, invented series",
                f"{kind.__name__.replace('_', ' ')}, {' × '.join(f'{n:,}' for n in shape)}",
                "tslearn",
                4,
                partial(timed, partial(trajectories.barycenter, series)),
                partial(tslearn, series),
                partial(no_worse, series),
            )
    for name, model in networks(data):
        patients = model.sample(2000).iloc[:, :MOST_IMPUTED_COLUMNS]
        truth = np.array([column.cat.codes for _, column in patients.items()], np.int16)
        gaps = np.random.default_rng(1).random(truth.shape) < 0.2
        codes = np.where(gaps, np.int16(-1), truth)
        yield Race(
            "10-neighbour imputation, 2,000 rows, 20% missing",
            name,
            "scikit-learn",
            5,
            partial(timed, partial(impute, codes)),
            partial(scikit_learn, codes),
            partial(as_accurate, truth, gaps),
        )
