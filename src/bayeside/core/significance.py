"""Tails and false discovery rates, without `scipy.stats`, whose import outlasts a small study."""

import numpy as np
from numpy.typing import ArrayLike

from bayeside.core.arrays import Floats


def benjamini_hochberg(p: Floats) -> Floats:
    """The least false discovery rate at which each test passes."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    scaled = p[order] * len(p) / np.arange(1, len(p) + 1)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted.clip(0, 1)


def log_binomial(n: ArrayLike, k: ArrayLike) -> Floats:
    """ln C(n, k), for 0 ≤ k ≤ n."""
    from scipy.special import betaln

    return np.asarray(-np.log1p(n) - betaln(np.subtract(n, k) + 1, np.add(k, 1)))


def hypergeometric_tail(both: Floats, n: Floats, a: Floats, b: Floats) -> Floats:
    """The chance that `both` or more of `n` are in two random sets, of `a` and of `b`.

    Terms are summed away from the mean, where each is a falling multiple of the one before.
    """
    a, b = np.maximum(a, b), np.minimum(a, b)
    # Fewer in both sets are more in the first and out of the second.
    upper = both * n > a * b
    k, b = np.where(upper, both, a - both + 1), np.where(upper, b, n - b)
    tail, at = np.zeros(len(k)), np.flatnonzero(k <= np.minimum(a, b))
    k, n, a, b = k[at], n[at], a[at], b[at]
    term = np.exp(log_binomial(a, k) + log_binomial(n - a, b - k) - log_binomial(n, b))
    while len(at):
        tail[at] += term
        term = term * (a - k) * (b - k) / ((k + 1) * (n - a - b + k + 1))
        going = term > 1e-17 * tail[at]
        at, term, k, n, a, b = (each[going] for each in (at, term, k + 1, n, a, b))
    return np.where(upper, tail, 1 - tail).clip(0, 1)
