"""The p-values of a table of patients. They equal those of `scipy.stats`, slow to import."""

import math

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from bayeside.core.arrays import Floats, Integers
from bayeside.core.significance import log_binomial

MOST_FOR_EXACT_RANKS = 8
SIMULATED_TABLES = 9999
# Tables whose log-probabilities differ by less are equally likely.
ROUNDING_ERROR = 1e-7


def shapiro_wilk(ordered: Floats) -> float:
    """For 6 to 5,000 sorted values. Royston (1992), Statistics and Computing 2:117-119."""
    n = len(ordered)
    scores = ndtri((np.arange(1, n + 1) - 0.375) / (n + 0.25))
    corrections = (
        [-3.582633, 5.682633, -1.752461, -0.293762, 0.042981, 0],
        [-2.706056, 4.434685, -2.071190, -0.147981, 0.221157, 0],
    )
    ends = scores[-2:] / np.linalg.norm(scores) + [np.polyval(c, n**-0.5) for c in corrections]
    middle = scores[2:-2] * math.sqrt(1 - 2 * ends @ ends) / np.linalg.norm(scores[2:-2])
    centred = ordered - ordered.mean()
    w = (np.concatenate([-ends[::-1], middle, ends]) @ centred) ** 2 / (centred @ centred)
    score = math.log(max(1 - w, 1e-300))
    if n <= 11:
        score = -math.log(max(0.459 * n - 2.273 - score, 1e-300))
        mean = np.polyval([-0.0006714, 0.025054, -0.39978, 0.5440], n)
        log_deviation = np.polyval([-0.0020322, 0.062767, -0.77857, 1.3822], n)
    else:
        mean = np.polyval([0.0038915, -0.083751, -0.31082, -1.5861], math.log(n))
        log_deviation = np.polyval([0.0030302, -0.082676, -0.4803], math.log(n))
    return float(ndtr((mean - score) / math.exp(log_deviation)))


def mann_whitney(first: Floats, second: Floats) -> float:
    """Two-sided. Exact for a small group with no ties; else normal, corrected for continuity."""
    _, places, ties = np.unique(np.append(first, second), return_inverse=True, return_counts=True)
    m, n, total = len(first), len(second), len(places)
    u = (ties.cumsum() - (ties - 1) / 2)[places[:m]].sum() - m * (m + 1) / 2
    u = min(u, m * n - u)
    if min(m, n) <= MOST_FOR_EXACT_RANKS and len(ties) == total:
        return min(1.0, 2 * _rankings(*sorted((m, n)), most=round(u)) / math.comb(total, m))
    variance = m * n / 12 * (total + 1 - (ties**3.0 - ties).sum() / (total * (total - 1)))
    return min(1.0, float(2 * ndtr((u - m * n / 2 + 0.5) / math.sqrt(variance)))) if variance else 1


def _rankings(m: int, n: int, *, most: int) -> float:
    """How many have U ≤ `most`, from the Gaussian binomial Π (1 − q^(n + i)) / (1 − q^i)."""
    counts = np.append(1.0, np.zeros(most))
    for i in range(1, m + 1):
        counts[n + i :] -= counts[: -n - i].copy()
        for start in range(i):
            counts[start::i] = counts[start::i].cumsum()
    return float(counts.sum())


def independence(counts: Integers) -> tuple[str, float]:
    """The test that suits a table of two rows with no empty margin, and its p-value."""
    sizes, drawn = counts.sum(axis=0), int(counts[0].sum())
    observed = log_binomial(sizes, counts[0]).sum()
    if len(sizes) == 2:
        first = np.arange(max(0, drawn - sizes[1]), min(drawn, sizes[0]) + 1)
        ways = log_binomial(sizes[0], first) + log_binomial(sizes[1], drawn - first)
        chances = np.exp(ways - ways.max())
        return "Fisher", float(chances[ways <= observed + ROUNDING_ERROR].sum() / chances.sum())
    expected = np.outer(counts.sum(axis=1), sizes / sizes.sum())
    if expected.min() >= 5:
        pearson = ((counts - expected) ** 2 / expected).sum()
        return "chi-square", float(chdtrc(len(sizes) - 1, pearson))
    tables = np.random.default_rng(0).multivariate_hypergeometric(sizes, drawn, SIMULATED_TABLES)
    rarer = log_binomial(sizes, tables).sum(axis=1) <= observed + ROUNDING_ERROR
    return "Fisher, simulated", float(rarer.sum() + 1) / (SIMULATED_TABLES + 1)
