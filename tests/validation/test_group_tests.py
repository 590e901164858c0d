"""The tests of a table of patients, and the tails behind rules, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from bayeside.core.significance import benjamini_hochberg, hypergeometric_tail
from bayeside.validation.group_tests import independence, mann_whitney, shapiro_wilk


@pytest.mark.parametrize("n", [6, 8, 11, 12, 30, 124, 5000])
def test_shapiro_wilk(n):
    rng = np.random.default_rng(n)
    for values in (rng.normal(size=n), rng.exponential(size=n), np.arange(n) // 3 * 1.0):
        expected = stats.shapiro(values).pvalue
        assert shapiro_wilk(np.sort(values)) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("m", "n"), [(1, 7), (3, 3), (8, 300), (200, 5), (9, 9), (400, 3000)])
@pytest.mark.parametrize("digits", [0, 12])
def test_mann_whitney(m, n, digits):
    rng = np.random.default_rng(m + n)
    for shift in (0, 0.5, -1, 9):
        first, second = rng.normal(shift, size=m).round(digits), rng.normal(size=n).round(digits)
        expected = stats.mannwhitneyu(first, second).pvalue
        assert mann_whitney(first, second) == pytest.approx(expected, rel=1e-8)


def test_fisher_and_pearson():
    rng = np.random.default_rng(0)
    for scale in (3, 10, 100, 50_000) * 10:
        counts = rng.integers(1, scale, (2, 2))
        assert independence(counts) == ("Fisher", pytest.approx(stats.fisher_exact(counts).pvalue))
        counts = rng.integers(20, 20 + scale, (2, 4))
        pearson = stats.chi2_contingency(counts).pvalue
        assert independence(counts) == ("chi-square", pytest.approx(pearson))


def test_simulated_fisher_is_near_the_exact_test():
    counts = np.array([[1, 4, 3], [5, 1, 2]])
    exact = stats.fisher_exact(counts, method=stats.PermutationMethod(9_999, rng=0)).pvalue
    assert independence(counts) == ("Fisher, simulated", pytest.approx(exact, abs=0.02))


@pytest.mark.parametrize("n", [2, 9, 124, 250_000])
def test_hypergeometric_tail(n):
    rng = np.random.default_rng(n)
    a, b = rng.integers(1, n, (2, 40))
    near = rng.hypergeometric(a, n - a, b)
    anywhere = rng.integers(np.maximum(0, a + b - n), np.minimum(a, b) + 1)
    for both in (near, anywhere):
        found = hypergeometric_tail(1.0 * both, np.full(40, 1.0 * n), 1.0 * a, 1.0 * b)
        expected = stats.hypergeom.sf(both - 1, n, a, b)
        assert found == pytest.approx(expected, rel=1e-8, abs=1e-290)


def test_benjamini_hochberg():
    p = (np.random.default_rng(0).random(300) ** 4).round(3)
    assert benjamini_hochberg(p) == pytest.approx(stats.false_discovery_control(p))
    assert benjamini_hochberg(p[:0]).size == 0
