"""Censoring weights: how many patients each known outcome stands for."""

import numpy as np

from bayeside.core.arrays import Flags, Floats
from bayeside.model.outcome import Outcome

# Follow-up that so few patients reach is not trusted to stand for the rest.
LEAST_FOLLOWED = 0.05


def censoring_survival(outcome: Outcome, time: Floats) -> Floats:
    """G(t−) = Π (1 − censored at s / followed to s) over s < t: the reverse Kaplan–Meier estimate.

    Each group counts once. Schemper and Smith (1996), Controlled Clinical Trials 17:343-346.
    """
    patients = outcome[np.unique(outcome.group, return_index=True)[1]]
    ends = np.sort(patients.time)
    losses, counts = np.unique(patients.time[patients.censored], return_counts=True)
    remaining = len(ends) - np.searchsorted(ends, losses)
    curve = np.cumprod(np.append(1.0, 1 - counts / remaining))
    return np.asarray(curve[np.searchsorted(losses, time)])


def censoring_weights(outcome: Outcome, horizon: float | None, since: Floats | float = 0) -> Floats:
    """G(since) / G(min(T, since + horizon)−): inverse probabilities of remaining uncensored.

    They apply to rows whose outcome is known, and assume that censoring is independent of it.
    Graf, Schmoor, Sauerbrei and Schumacher (1999), Statistics in Medicine 18:2529-2545.
    """
    settled = np.minimum(outcome.time, since + (horizon or np.inf))
    at_start = censoring_survival(outcome, np.nextafter(np.asarray(since, float), np.inf))
    return 1 / (censoring_survival(outcome, settled) / at_start).clip(LEAST_FOLLOWED)


def thinning(outcome: Outcome, horizon: float | None, since: float) -> Flags:
    """Which rows to keep so that, unweighted, censoring favours no outcome.

    An early event is known even in a patient who would later have been lost, while a survivor
    must be followed to the horizon. So rows are sampled systematically in order of time, with
    probability proportional to their censoring weights.
    """
    seen = outcome.within(horizon, since)
    if seen.known.all() or not seen.known.any():
        return seen.known
    weights = censoring_weights(outcome, horizon, since)
    # Matching the very largest weights would leave hardly anyone.
    chances = (seen.known * weights / np.quantile(weights[seen.known], 0.95)).clip(max=1)
    order = np.lexsort([outcome.time, seen.event])
    kept = np.empty(len(outcome), dtype=bool)
    kept[order] = np.diff(np.floor(np.cumsum(chances[order]) + 0.5), prepend=0) > 0
    return kept
