"""The hidden node by which a simulated patient's variables worsen, or mend, together.

A table has room for three parents, so a sparse network forgets that a very ill patient is ill in
everything. The outlook is whether the patient goes on to have the event. It is known in learning.
In simulation it is drawn afresh in each slice and then forgotten, which sums it out:

    P(slice | slice before) = Σ P(outlook | slice before) Π P(variable | its parents, outlook)

The hazards never see it, so a simulated patient's fate still follows from their states alone.
"""

import numpy as np
from scipy.special import xlogy

from bayeside.core.arrays import Floats
from bayeside.network import TableNode

OUTLOOK = "(outlook)"
# BDeu's imaginary patients, in the scores and in the tables.
PRIOR_SIZE = 1.0
FITTING_ROUNDS = 30


def table_node(
    name: str, states: tuple[str, ...], parents: tuple[str, ...], counts: Floats
) -> TableNode:
    """From `counts` by (outlook, each parent, state), with BDeu's prior.

    The outlook multiplies each state's odds by one factor, whatever the parents, so that it costs
    few parameters. That is fitted by iterative proportional fitting, and kept if AIC prefers it.
    """
    smoothed = (counts + PRIOR_SIZE / counts.size).reshape(2, -1, len(states))
    plain = smoothed.sum(axis=0)
    without = plain * smoothed.sum(axis=2, keepdims=True) / plain.sum(axis=1, keepdims=True)
    fitted, margins = without.copy(), [smoothed.sum(axis, keepdims=True) for axis in range(3)]
    for _ in range(FITTING_ROUNDS):
        for axis, margin in enumerate(margins):
            fitted *= margin / fitted.sum(axis, keepdims=True)
    if np.sum(xlogy(smoothed, fitted / without)) <= len(states) - 1:
        return TableNode(name, states, parents, plain.reshape(counts.shape[1:]))
    return TableNode(name, states, (OUTLOOK, *parents), fitted.reshape(counts.shape))
