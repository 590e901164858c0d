"""Sums over a batch, made too coarse to give its patients back.

Exact sums of squares and products are as good as the rows: with more weights than patients they
span them, and their last digits tell which patterns of findings were added up. So whatever a
model keeps of a batch is worked out from rounded sums alone. Sums over pairs of inputs, which tie
one patient's values together, are kept only where many patients stand behind them.
"""

from typing import NamedTuple

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.fitting.sites import SiteCodes
from bayeside.network.tables import blocks

# Every pair is kept once there are this many patients per column, if this many bear on each.
PATIENTS_PER_COLUMN = 2
FEWEST_BEARING = 5
# Until then, a pair is kept if its t statistic passes this, which takes at least 7 patients.
PLAIN_LINK = 2.5
# Fewer patients than this are not cross-tabulated.
FEWEST_CROSSED = 30


class Moments(NamedTuple):
    """Weighted sums: `scatter` is of the products of departures from `centre`."""

    total: float
    centre: Floats
    scatter: Floats


def keeps_pairs(columns: Floats) -> bool:
    """Whether (patient, column) has patients enough for sums over every pair of columns."""
    return len(columns) >= max(FEWEST_CROSSED, PATIENTS_PER_COLUMN * columns.shape[1])


def rounded(sums: Floats, step: float) -> Floats:
    return np.round(sums / step) * step


def moments(columns: Floats, weights: Floats, sizes: Floats) -> Moments:
    """Of (patient, column), each rounded to about half of what one patient adds.

    `sizes` are the prior variances of the columns' weights, which put them on one scale.
    """
    units = _units(sizes)
    step = _power_of_two(weights.mean() / 2)
    total, mean = float(rounded(weights.sum(), step)), weights @ columns / weights.sum()
    scatter, noise = np.zeros((2, len(units), len(units)))
    for rows in blocks(len(columns)):
        parts = (columns[rows] - mean) / units * np.sqrt(weights[rows, None])
        scatter += parts.T @ parts
        parts *= parts
        noise += parts.T @ parts
    bearing = np.diag(scatter) ** 2 >= FEWEST_BEARING * np.diag(noise)
    bearing &= keeps_pairs(columns)
    kept = np.outer(bearing, bearing) | (scatter**2 > PLAIN_LINK**2 * noise)
    np.fill_diagonal(kept, True)
    rates, axes = np.linalg.eigh(rounded(scatter * kept, step))
    scatter = (axes * rates.clip(0)) @ axes.T
    centre = rounded(mean / units * total, step) / total
    return Moments(total, centre * units, scatter * np.outer(units, units))


def likelihood(
    design: Floats, curvatures: Floats, residuals: Floats, mode: Floats, sizes: Floats
) -> tuple[Floats, Floats]:
    """A coarse Gaussian likelihood's information and natural parameter, true in slope at `mode`.

    `design` is (patient, coefficient), with the intercept first.
    """
    total, centre, scatter = moments(design[:, 1:], curvatures, sizes[1:])
    step, units = _power_of_two(np.sqrt(curvatures.mean()) / 2), _units(sizes[1:])
    average = np.concatenate([[1.0], centre])
    information = total * np.outer(average, average)
    information[1:, 1:] += scatter
    level = rounded(residuals.sum() + total * average @ mode, step)
    effects = residuals @ design[:, 1:] - residuals.sum() * centre + scatter @ mode[1:]
    natural = level * average
    natural[1:] += rounded(effects / units, step) * units
    return information, natural


def likelihood_by_site(
    design: Floats,
    curvatures: Floats,
    residuals: Floats,
    mode: Floats,
    sizes: Floats,
    sites: SiteCodes,
    shifts: Floats,
) -> tuple[Floats, Floats, Floats, Floats]:
    """As `likelihood`, where each site's baseline is at its shift; then each site's part of the
    intercept's row, of both. Sums over pairs of inputs are kept only for all the sites together.
    """
    fine, units = _power_of_two(curvatures.mean() / 2), _units(sizes[1:])
    step = _power_of_two(np.sqrt(curvatures.mean()) / 2)
    totals = rounded(sites.total(curvatures), fine).clip(fine)[:, None]
    centres = rounded(sites.centres(curvatures, design[:, 1:]) * totals / units, fine)
    centres *= units / totals
    within = design[:, 1:] - centres[sites.codes]
    scatter = moments(within, curvatures, sizes[1:]).scatter
    averages = np.column_stack([np.ones(len(centres)), centres])
    information = averages.T @ (totals * averages)
    information[1:, 1:] += scatter
    levels = rounded(sites.total(residuals) + totals[:, 0] * (averages @ mode + shifts), step)
    natural = levels @ averages
    natural[1:] += rounded((residuals @ within + scatter @ mode[1:]) / units, step) * units
    return information, natural, totals * averages, levels


def _units(sizes: Floats) -> Floats:
    return 1 / np.sqrt(np.where(sizes > 0, sizes, 1.0))


def _power_of_two(value: float) -> float:
    """A step that is itself no exact sum."""
    return float(2 ** np.round(np.log2(max(value, 1e-9))))
