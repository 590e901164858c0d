"""Testing the assumption that each input's odds ratio is the same at every time."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit

from bayeside.core.arrays import Floats
from bayeside.core.logistic import maximise
from bayeside.fitting.proportional_odds import Intervals, ProportionalOdds, time_grid
from bayeside.model.outcome import Outcome

VAGUE_PRECISION = 1e-3
FEWEST_DIFFERING = 10


def time_trends(
    outcome: Outcome, horizons: Sequence[float], score: Floats, terms: Mapping[str, Floats]
) -> dict[str, float]:
    """A z statistic for each term, positive where its effect grows with time.

    There are none if the events are too few to be parted into early and late.
    `score` is each patient's log-odds, of which `terms` are parts. Each is a score test of γ = 0 in
    logit F(t) = (1 + γ · term) α(t) + score, with the patients' scores made orthogonal to those of
    the level and the slopes. Neyman's C(α) test, for the model of Peterson and Harrell (1990),
    Applied Statistics 39:205-217.
    """
    rows = Intervals.of(outcome, time_grid(outcome, horizons))
    if np.count_nonzero(rows.events) < 2:
        return {}
    likelihood = ProportionalOdds(
        np.column_stack([np.ones(len(score)), score - score.mean()]), rows
    )
    fitted = maximise(likelihood, likelihood.null(), precision=VAGUE_PRECISION).coefficients
    intercepts = likelihood.intercepts(fitted)
    gaps, residuals = (
        np.diff(intercepts),
        rows.weight * (rows.y - expit(likelihood.log_odds(fitted))),
    )
    of_gaps = rows.y * rows.weight * np.append(0, gaps / np.expm1(gaps))[rows.at]
    level, stretch = (
        rows.by_patient(each) for each in (residuals, residuals * intercepts[rows.at] + of_gaps)
    )
    trends = {}
    for name, term in terms.items():
        # A finding that few patients have would be tested on them alone.
        if np.count_nonzero(term != np.median(term)) >= FEWEST_DIFFERING:
            nuisance = np.column_stack([level, stretch, level * score, level * term])
            own = stretch * term
            own -= nuisance @ np.linalg.lstsq(nuisance, own)[0]
            trends[name] = float(own.sum() / np.sqrt(own @ own + 1e-300))
    return trends
