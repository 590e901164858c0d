"""Setting the hazards' level in each period, so that simulated stays end as real ones do.

A sparse network loses some of the ways in which bad values go together and persist, so its
patients drift towards the average and the hazards, learned on real patients, fire too seldom.
"""

from dataclasses import replace

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.evidence.timeline.simulation import simulate
from bayeside.evidence.timeline.state_sequences import StateSequences
from bayeside.model.dynamics import LEAVING, PERIOD, Dynamics
from bayeside.model.encoders import Clock
from bayeside.network import AdditiveNode, Gaussian

ROUNDS, SIMULATED = 4, 10_000


def tuned(dynamics: Dynamics, panel: StateSequences, clock: Clock) -> Dynamics:
    """The same arcs and effects. The seeds are fixed, since this is part of the model."""
    ends, exposed = _tally(dynamics, panel.ended, panel.had_event, panel.censored)
    for seed in range(ROUNDS):
        found = simulate(dynamics, clock, None, SIMULATED, seed)
        counts, of = _tally(dynamics, found.ended, found.had_event, np.zeros(SIMULATED, dtype=bool))
        expected = exposed * (counts + 0.5) / (of + 1)
        odds = (
            (ends + 0.5) / (exposed - ends + 0.5) / ((expected + 0.5) / (exposed - expected + 0.5))
        )
        shifts = dict(zip((dynamics.event, LEAVING), np.log(odds), strict=True))
        hazards = (_shifted(node, shifts[n]) for n, node in dynamics.transition.additive.items())
        dynamics = replace(dynamics, transition=dynamics.transition.replacing(hazards))
    return dynamics


def _tally(
    dynamics: Dynamics, ended: Integers, had_event: Flags, censored: Flags
) -> tuple[Floats, Floats]:
    """Endings and slices at risk of them, each shaped (the event or leaving, period)."""
    slices = dynamics.slices
    events, left, lost = (
        np.bincount(ended[rows].clip(max=slices), minlength=slices + 1)
        for rows in (had_event, ~had_event & ~censored, censored)
    )
    exposed = np.cumsum((events + left + lost)[::-1])[::-1] - lost / 2
    period = np.searchsorted(dynamics.periods, np.arange(1, slices), "right")
    sums = np.array([events, left, exposed, exposed - events])[:, 1:slices]
    sums = sums @ np.eye(len(dynamics.periods) + 1)[period]
    return sums[:2], sums[2:]


def _shifted(node: AdditiveNode, shifts: Floats) -> AdditiveNode:
    place, weights = node.parents.index(PERIOD), node.weights.copy()
    basis = np.column_stack([np.ones(len(shifts)), node.terms[place].basis])
    weights[np.r_[0, node.spans[place]]] += np.linalg.lstsq(basis, shifts, rcond=1e-9)[0]
    return replace(node, weights=weights, posterior=(Gaussian(weights, node.moments.covariance),))
