import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

from bayeside import trajectories
from bayeside.core.errors import DataError, LimitError
from bayeside.trajectories import alignment, barycenter, divergence, soft_dtw, soft_dtw_values
from bayeside.trajectories.warping import Ragged, _warp


@pytest.fixture(scope="module")
def expected(reference):
    return json.loads((reference / "dtw" / "expected.json").read_text("utf-8"))


def path_costs(x, y):
    cost = np.sum((x[-1] - y[-1]) ** 2)
    before = [(x[:-1], y), (x, y[:-1]), (x[:-1], y[:-1])]
    return [cost + c for a, b in before if len(a) and len(b) for c in path_costs(a, b)] or [cost]


def walks(seed, lengths, channels=2):
    generator = np.random.default_rng(seed)
    return [generator.normal(size=(length, channels)).cumsum(axis=0) for length in lengths]


def test_values_and_alignment_equal_tslearns(expected):
    x, y = expected["series"]["x"], expected["series"]["y"]
    for case in expected["values"]:
        assert soft_dtw(x, y, case["gamma"]) == pytest.approx(case["xy"], abs=1e-12)
        assert divergence(x, y, case["gamma"]) == pytest.approx(case["divergence"], abs=1e-12)
    np.testing.assert_allclose(alignment(x, y), expected["alignment_xy_gamma1"], atol=1e-12)


def test_barycentres_equal_tslearns(expected):
    series = list(expected["series"].values())
    for case in expected["barycentres"]:
        found = barycenter(series, case["gamma"], start=expected["series"]["x"])
        np.testing.assert_allclose(found, case["barycentre"], atol=1e-3)


@pytest.mark.parametrize("gamma", [1e-12, 1e-3, 1.0, 1e4])
@pytest.mark.parametrize("scale", [1.0, 1e6])
@pytest.mark.parametrize("lengths", [(1, 1), (1, 4), (5, 3)])
def test_the_value_is_the_soft_minimum_over_every_path(gamma, scale, lengths):
    x, y = (scale * walk for walk in walks(0, lengths))
    exact = -gamma * logsumexp(-np.array(path_costs(x, y)) / gamma)
    assert soft_dtw(x, y, gamma) == pytest.approx(exact, rel=1e-12)
    aligned = alignment(x, y, gamma)
    assert aligned[0, 0] == pytest.approx(1)
    assert 0 <= aligned.min() <= aligned.max() <= 1 + 1e-12


def test_more_paths_than_a_float_can_count():
    # With no cost, the value counts the paths: a central Delannoy number.
    before, paths = 1, 3
    for n in range(2, 600):
        before, paths = paths, (3 * (2 * n - 1) * paths - (n - 1) * before) // n
    assert soft_dtw(np.zeros(600), np.zeros(600)) == pytest.approx(-math.log(paths), rel=1e-12)
    assert alignment(np.zeros(600), np.zeros(600))[0, 0] == pytest.approx(1)


def test_the_gradient_matches_finite_differences():
    x, y = walks(1, (5, 7))
    nudges = 1e-6 * np.eye(x.size).reshape(-1, *x.shape)
    slopes = [(soft_dtw(x + h, y, 0.5) - soft_dtw(x - h, y, 0.5)) / 2e-6 for h in nudges]
    np.testing.assert_allclose(trajectories.soft_dtw_gradient(x, y, 0.5).ravel(), slopes, atol=1e-6)


def test_batches_and_padding_equal_single_pairs():
    prototype, *series = walks(2, (4, 1, 6, 3))
    padded = np.full((3, 6, 2), np.nan)
    for row, one in zip(padded, series, strict=True):
        row[: len(one)] = one
    for given in (series, padded):
        values = [soft_dtw(prototype, one) for one in series]
        np.testing.assert_allclose(soft_dtw_values(given, prototype), values)
        values = [divergence(one, prototype) for one in series]
        np.testing.assert_allclose(trajectories.divergences(given, prototype), values)
    assert divergence(prototype, prototype) == 0


@pytest.mark.parametrize("count", [2, 8, 9, 21])
def test_series_side_by_side_do_not_disturb_each_other(count):
    lengths = np.random.default_rng(count).integers(1, 6, count)
    prototype, *series = walks(count, (4, *lengths))

    def exact(x, y):
        return -logsumexp(-np.array(path_costs(x, y)))

    values = np.array([exact(prototype, one) for one in series])
    np.testing.assert_allclose(soft_dtw_values(series, prototype), values, rtol=1e-12)
    own = np.array([exact(one, one) for one in series]) + exact(prototype, prototype)
    np.testing.assert_allclose(trajectories.divergences(series, prototype), values - own / 2)
    together = _warp(prototype, Ragged.of(series), 1.0, aligning=True).gradient
    apart = sum(trajectories.soft_dtw_gradient(prototype, one) for one in series)
    np.testing.assert_allclose(together, apart, atol=1e-12)


@pytest.mark.parametrize("lengths", [(6,) * 8, (2, 9, 5, 4, 7)])
def test_the_barycentre_is_a_minimum_in_any_units(lengths):
    series = walks(3, lengths)
    found = barycenter(series)
    assert found.shape == (np.median(lengths), 2)
    slope = sum(trajectories.soft_dtw_gradient(found, one) for one in series)
    assert abs(slope).max() < 0.02 * len(series)
    moved = barycenter([1e4 * one + 1e6 for one in series], gamma=1e8)
    np.testing.assert_allclose((moved - 1e6) / 1e4, found, atol=1e-5)


def test_barycentres_of_simple_groups():
    np.testing.assert_allclose(barycenter(np.ones((3, 4, 2))), np.ones((4, 2)))
    np.testing.assert_allclose(barycenter([[1.0, 2.0], [6.0]], length=1), [[3.0]], atol=1e-6)


@pytest.mark.parametrize(
    ("series", "options", "message"),
    [
        ([], {}, "one or more series"),
        ([[1, np.nan, 2]], {}, "Series 0, step 1, channel 0"),
        ([[1], [np.nan]], {}, "Series 1, step 0"),
        (np.ma.masked_equal([[[1], [999], [2]]], 999), {}, "Series 0, step 1"),
        ([pd.DataFrame([[1, 2]], columns=list(names)) for names in ("ab", "ba")], {}, "same order"),
        ([[1, np.inf]], {}, "is inf"),
        ([np.ones((2, 2)), np.ones((2, 3))], {}, "same channels"),
        ([[1, 2]], {"start": np.ones((2, 2))}, "2 and 1 channels"),
        ([[1, 2]], {"gamma": 0}, "positive"),
        ([[1, 2]], {"length": 0}, "at least one step"),
    ],
)
def test_bad_series_are_refused(series, options, message):
    with pytest.raises(DataError, match=message):
        barycenter(series, **options)


def test_alignments_past_the_limit_are_refused():
    with pytest.raises(LimitError, match="pairs of steps"):
        alignment(np.zeros(10_000), np.zeros(10_000))
