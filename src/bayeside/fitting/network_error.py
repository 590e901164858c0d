"""How far the input network errs when it stands in for missing inputs.

It has few arcs and coarse states, so it misses part of what a known input says about the others.
More patients barely mend that, and the tables' own variance does not show it.
"""

from dataclasses import replace

import numpy as np

from bayeside.fitting.sample import Sample
from bayeside.network import AdditiveNode
from bayeside.network.nodes import NETWORK_ERROR_STEP
from bayeside.network.plan import AdditivePlan
from bayeside.network.tables import Tables

MOST_PATIENTS = 5000
# A pair of inputs is taken to have been seen together in this many more patients, with no error.
PRIOR_PATIENTS = 10


def with_network_error(node: AdditiveNode, tables: Tables, sample: Sample) -> AdditiveNode:
    """Entry (k, j) is Cov(z_k, f_j − E[f_j | state of k]) over the patients who have both.

    f_j is term j, E is the network's expectation, and z_k is input k standardised: a curve's line,
    or a category's term. `tables` links the sample's variables, in the sample's order.
    """
    if len(node.terms) < 2:
        return node
    numbers = AdditivePlan(tables, node).parent_numbers
    some = slice(None, None, -(-sample.codes.shape[1] // MOST_PATIENTS))
    codes = sample.without_rare_levels(sample.codes[:, some])[numbers]
    known = (codes >= 0) * (1.0 if sample.weight is None else sample.weight[some])
    effects, scores = np.empty((2, *codes.shape))
    for at, (term, effect) in enumerate(zip(node.terms, node.effects, strict=True)):
        if term.knots is None:
            effects[at] = scores[at] = effect[codes[at]]
        else:
            # As complex numbers, the two share one search among the knots.
            both = np.interp(
                sample.values[numbers[at], some], term.knots, effect + 1j * term.basis[:, 0]
            )
            effects[at], scores[at] = both.real, both.imag
    effects[codes < 0] = scores[codes < 0] = 0
    totals = known.sum(axis=1, keepdims=True).clip(1e-9)
    scores -= (known * scores).sum(axis=1, keepdims=True) / totals
    scores *= known / np.sqrt((known * scores**2).sum(axis=1, keepdims=True) / totals + 1e-12)

    # A row for each state of each input, and the terms that the network expects given it alone.
    sizes, recorded = np.array(node.parent_sizes), (codes >= 0).astype(float)
    owners, starts = np.repeat(np.arange(len(sizes)), sizes), sizes.cumsum() - sizes
    states = np.arange(len(owners)) - starts[owners]
    given = np.full((len(tables.nodes), len(owners)), -1)
    given[np.array(numbers)[owners], np.arange(len(owners))] = states
    chances = tables.marginals(given)
    pairs = zip(numbers, node.terms, node.effects, strict=True)
    expected = np.array([chances[:, tables.slots[n]] @ t.points_by_state @ f for n, t, f in pairs])

    by_state = (scores[owners] * (codes[owners] == states[:, None])) @ recorded.T
    missed = scores @ effects.T - np.add.reduceat(by_state * expected.T, starts)
    np.fill_diagonal(missed, 0)
    error = missed / (known @ recorded.T + PRIOR_PATIENTS)
    steps = np.rint(error / NETWORK_ERROR_STEP).astype(int)
    return replace(node, network_error=steps / round(1 / NETWORK_ERROR_STEP))
