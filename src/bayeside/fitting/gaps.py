"""Fitting the risk that a patient with missing inputs is really given.

A design holds each gap's expected term, but a prediction averages the risk over the gap, which by
Jensen's inequality is nearer to a half. With the difference as an offset, each further fit is a
step towards the likelihood of what was observed. Without it, the mean risk of a rare event is too
high.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from bayeside.core.arrays import Flags, Floats
from bayeside.core.logistic import expit, logit
from bayeside.fitting.sample import Sample
from bayeside.network import AdditiveNode
from bayeside.network.plan import AdditivePlan
from bayeside.network.tables import Tables

# Each step removes about two thirds or more of what is left of the difference in mean risk.
STEPS = 2

Fit = TypeVar("Fit")


def at_averaged_risks(fit: Callable[[Floats], Fit], offsets: Callable[[Fit], Floats]) -> Fit:
    """`fit` takes what to add to each row's offset, and `offsets` gives its `jensen_offsets`."""
    found = fit(np.zeros(1))
    for _ in range(STEPS):
        if not (more := offsets(found)).any():
            break
        found = fit(more)
    return found


def jensen_offsets(
    node: AdditiveNode,
    tables: Tables,
    sample: Sample,
    rows: Flags,
    design: Floats,
    offset: Floats,
) -> Floats:
    """The log-odds of the averaged risk, less the design's. `design` and `offset` are of `rows`.

    Averaging takes longer than a fit, so they are all 0 where, to second order, they would move
    the mean risk by less than its standard error.
    """
    plan, log_odds = AdditivePlan(tables, node), design @ node.weights + offset
    missing, variance = sample.codes[plan.parent_numbers][:, rows] < 0, np.zeros(len(design))
    for span, gaps, count in zip(node.spans, missing, missing.sum(axis=1).tolist(), strict=True):
        if 0 < count < len(design):
            known = (design[:, span] @ node.weights[span])[~gaps]
            variance[gaps] += known @ known / len(known) - (known.sum() / len(known)) ** 2
    risk = expit(log_odds)
    information = risk * (1 - risk)
    if abs(information * (0.5 - risk) @ variance) <= np.sqrt(information.sum()):
        return np.zeros(len(design))
    averaged = plan.risks(sample.codes[:, rows], sample.values[:, rows], offset)
    return np.where(missing.any(axis=0), logit(averaged.clip(1e-12, 1 - 1e-12)) - log_odds, 0.0)
