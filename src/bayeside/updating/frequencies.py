"""The tables that link a model's inputs, as new patients change them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import gammaln

from bayeside.core.arrays import Floats, Integers
from bayeside.fitting.input_network import smoothed_table
from bayeside.fitting.sample import Sample
from bayeside.network import TableNode
from bayeside.network.tables import Tables
from bayeside.updating.coarsening import FEWEST_CROSSED, rounded

# The shares of its old counts that a table may keep, and the log prior of each. It discounts
# them only when the new patients are plainly of another kind.
DISCOUNTS = np.array([1.0, 1 / 4, 1 / 16, 1 / 64, 1 / 256, 1 / 1024])
LOG_PRIOR = np.array([0.0, -4.0, -4.0, -4.0, -4.0, -4.0])
FEWEST_KEPT = 4.0
ROUNDS = 3
RAKINGS = 8


def with_patients(tables: Tables, codes: Integers, *, pooling: bool = False) -> list[TableNode]:
    """The tables with these patients added. `codes` is (variable, patient), -1 for unknown.

    A patient counts in the table of each input that they have, shared among the states of
    any unknown parent by their probabilities. A hidden node learns from everyone.
    In `pooling` sites, old counts are kept however the new patients differ, so order is no matter.
    """
    current = list(tables.nodes)
    for _ in range(ROUNDS if (codes < 0).any() else 1):
        marginals = Tables(current).marginals(codes).T
        current = []
        for node, scope in zip(tables.nodes, tables.scopes, strict=True):
            rows = codes[scope[-1]] >= 0
            if not rows.any() and len(scope) == 1:
                # Only its recorded children speak for it.
                children = [s[-1] for s in tables.scopes if scope[0] in s[:-1]]
                rows = (codes[children] >= 0).any(axis=0)
            if rows.any() and not node.fixed:
                shares = [marginals[tables.slots[number]].compress(rows, 1).T for number in scope]
                new = _new_counts(node, shares)
                node = (
                    replace(node, counts=node.counts + new) if pooling else _with_counts(node, new)
                )
            current.append(node)
    return current


def attached(sample: Sample, new: Sequence[str]) -> list[TableNode]:
    """A table for each of the sample's `new` variables, under the parent that tells most of it.

    One parent each keeps inference as cheap as it was. This is Prim's spanning tree, grown
    from the old variables, on the gain in BIC.
    """
    names, sizes = list(sample.numbers), np.array([len(c.states) for c in sample.columns])
    starts = np.cumsum(sizes) - sizes
    indicators = np.concatenate(
        [np.arange(s)[:, None] == c for s, c in zip(sizes, sample.codes, strict=True)]
    )
    cells = (indicators.astype(np.float32) @ indicators.T.astype(np.float32)).astype(np.float64)
    margins = np.add.reduceat(cells, starts, axis=1)
    totals = np.add.reduceat(margins, starts, axis=0)
    of_margins = np.add.reduceat(_n_log_n(margins), starts, axis=0)
    of_cells = np.add.reduceat(np.add.reduceat(_n_log_n(cells), starts, axis=1), starts, axis=0)
    penalty = np.outer(sizes - 1, sizes - 1) * np.log(totals.clip(2)) / 2
    gains = (of_cells + _n_log_n(totals) - of_margins - of_margins.T - penalty).round(6)
    gains[totals < FEWEST_CROSSED] = 0
    waiting, tables = np.isin(names, new), {}
    while waiting.any():
        open_gains = np.where(np.outer(~waiting, waiting), gains, -np.inf)
        parent, child = np.unravel_index(open_gains.argmax(), gains.shape)
        linked = open_gains[parent, child] > 0
        child = child if linked else waiting.argmax()
        tables[names[child]] = smoothed_table(sample, names[child], (names[parent],) * int(linked))
        waiting[child] = False
    return [tables[name] for name in new]


def _n_log_n(counts: Floats) -> Floats:
    return counts * np.log(counts.clip(1))


def _new_counts(node: TableNode, shares: Sequence[Floats]) -> Floats:
    """To half a patient. A few give only their margins, to which the old table is scaled."""
    patients = len(shares[0])
    if patients >= FEWEST_CROSSED:
        return rounded(_cross_table(shares), 0.5)
    table, axes = node.counts + 1e-9, range(len(shares))
    margins = [rounded(each.sum(axis=0), 0.5) + 1e-9 for each in shares]
    for axis in [*axes] * RAKINGS:
        present = table.sum(axis=tuple(a for a in axes if a != axis), keepdims=True)
        table = table * margins[axis].reshape(present.shape) / present
    return table * patients / table.sum()


def _cross_table(shares: Sequence[Floats]) -> Floats:
    """The sum over patients of the outer product of their (patient, state) shares."""
    axes: list[Any] = [part for axis, each in enumerate(shares, 1) for part in (each, [0, axis])]
    return np.asarray(np.einsum(*axes, list(range(1, len(shares) + 1))))


def _with_counts(node: TableNode, new: Floats) -> TableNode:
    """A power prior: old counts are discounted to maximise the Dirichlet-multinomial evidence."""
    old = node.counts.clip(1e-9)
    allowed = (DISCOUNTS == 1) | (DISCOUNTS * old.sum() >= FEWEST_KEPT * old[..., 0].size)
    kept = np.multiply.outer(DISCOUNTS[allowed], old.reshape(-1, old.shape[-1]))
    rows = new.reshape(kept.shape[1:])
    cells = (gammaln(kept + rows) - gammaln(kept)).sum(axis=(1, 2))
    totals = (gammaln((kept + rows).sum(axis=2)) - gammaln(kept.sum(axis=2))).sum(axis=1)
    best = (cells - totals + LOG_PRIOR[allowed]).argmax()
    return replace(node, counts=DISCOUNTS[best] * old + new)
