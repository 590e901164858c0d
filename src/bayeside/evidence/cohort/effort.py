"""How much resampling a cohort gets. It follows from sizes alone, never from the clock."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.validation.resampling import FOLDS

# What a small cohort gets comes first.
REPEATS = (10, 5, 2, 1)
BOOTSTRAPS = (1000, 500, 200, 100, 50, 20)
DRAWS = (20, 10, 5)
RIVAL_REPEATS = (3, 2, 1)
SHORT_REPEATS = (3, 1)
# Comparators, stress tests and the instability plot use at most this many patients.
MOST_SAMPLED = 2000
FEWEST_OF_A_KIND = 100


@dataclass(frozen=True)
class ResamplingPlan:
    """A count of zero leaves that part of the study out."""

    repeats: int
    rival_repeats: int
    short_repeats: int
    draws: int
    bootstraps: int
    quick: bool = False


def effort_for(
    patients: int, incomplete: int, inputs: int, outcomes: int, options: CohortOptions, quick: bool
) -> ResamplingPlan:
    """`incomplete` patients have a gap among their inputs, which costs ten times as much."""
    if quick:
        return ResamplingPlan(1, 0, int(options.max_inputs is not None), 0, 0, quick=True)
    # One fit and one scoring of everyone, in units of about two microseconds.
    work = outcomes * inputs * (400 + incomplete + (patients - incomplete) / 10) + 3 * inputs**2
    sampled = min(patients, MOST_SAMPLED)
    forest = outcomes * (275 + sampled) * (1 + inputs / 100) * (1 + options.eliminate_features)
    repeats = options.repeats or _most(REPEATS, 5e6 / (FOLDS * work))
    return ResamplingPlan(
        repeats=repeats,
        rival_repeats=min(repeats, _most(RIVAL_REPEATS, 2000 / forest)),
        short_repeats=min(repeats, _most(SHORT_REPEATS, 1e6 / (FOLDS * work))),
        draws=_most(DRAWS, 6e6 / (FOLDS * work)),
        bootstraps=_most(BOOTSTRAPS, 45e6 / work)
        if options.bootstraps is None
        else options.bootstraps,
    )


def sampled_rows(strata: Floats, seed: int) -> Integers:
    """About MOST_SAMPLED rows, or all. Each stratum keeps its share, but a rare one keeps 100."""
    rng, share, kept = np.random.default_rng(seed), min(1.0, MOST_SAMPLED / len(strata)), []
    for stratum in np.unique(strata):
        rows = rng.permutation(np.flatnonzero(strata == stratum))
        kept.append(rows[: max(FEWEST_OF_A_KIND, round(share * len(rows)))])
    return np.sort(np.concatenate(kept))


def _most(choices: Sequence[int], affordable: float) -> int:
    return next((choice for choice in choices if choice <= affordable), choices[-1])
