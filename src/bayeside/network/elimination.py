"""Exact posteriors among table nodes, each patient at the cost of their own gaps."""

from collections import Counter
from functools import lru_cache
from itertools import chain
from math import prod

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.network.circuit import Scope, elimination_order, strides
from bayeside.network.tables import MOST_PRODUCTS, Tables


def joint_with_findings(tables: Tables, target: int, codes: Integers) -> tuple[Floats, Flags]:
    """P(target, findings) for `codes[variable, patient]`, up to a factor per patient.

    It is NaN for a patient whose gaps are too tangled. The flags mark those whose probabilities
    would have underflowed, and were worked out in logarithms.
    """
    from bayeside.kernels import sum_product as kernel

    distinct, inverse = _distinct(codes, tables.sizes)
    # A variable with one state is never in doubt.
    distinct[:, np.equal(tables.sizes, 1)] = 0
    known = frozenset(np.flatnonzero((distinct >= 0).all(axis=0)).tolist())
    order, most = _order(tables.scopes, tables.sizes, target, known)
    starts = np.cumsum([0, *(node.counts.size for node in tables.nodes)])
    factors = kernel.Factors(
        sizes=np.array(tables.sizes),
        starts=starts,
        first=np.cumsum([0, *map(len, tables.scopes)]).astype(np.uint32),
        members=np.fromiter(chain(*tables.scopes), np.uint32),
        strides=np.fromiter(
            chain(*(strides(s, s, tables.sizes) for s in tables.scopes)), np.uint32
        ),
        floors=np.minimum.reduceat(np.where(tables.cells > 0, tables.cells, 1.0), starts[:-1]),
        order=np.array(order, np.uint32),
        ranks=np.argsort(order).astype(np.uint32),
    )

    def run(rows: Integers, mode: int, cells: Floats) -> tuple[Floats, Integers, Flags]:
        work = kernel.new_workspace(factors, cells, min(most, MOST_PRODUCTS))
        results = np.empty((len(rows), tables.sizes[target]))
        spent, safe = np.empty(len(rows), np.int64), np.empty(len(rows), bool)
        kernel.sum_product(factors, work, distinct[rows], mode, results, spent, safe)
        return results, spent, safe

    rows = np.arange(len(distinct))
    if most > MOST_PRODUCTS:
        rows = rows[run(rows, kernel.COUNTING, tables.cells)[1] <= MOST_PRODUCTS]
    chances, safe = (
        np.full((len(distinct), tables.sizes[target]), np.nan),
        np.ones(len(distinct), bool),
    )
    chances[rows], _, safe[rows] = run(rows, kernel.PLAIN, tables.cells)
    if len(rows := np.flatnonzero(~safe)):
        with np.errstate(divide="ignore"):
            logs = run(rows, kernel.LOGARITHMS, np.log(tables.cells))[0]
        chances[rows] = np.exp(logs - logs.max(axis=1, keepdims=True).clip(-1e300))
    return chances[inverse], ~safe[inverse]


def _distinct(codes: Integers, sizes: tuple[int, ...]) -> tuple[Integers, Integers]:
    """Rows of findings, shaped (row, variable), and which of them each patient has.

    Patients alike share a row, unless findings are too many to be told apart by one integer.
    """
    varying = np.flatnonzero((codes != codes[:, :1]).any(axis=1)).tolist()
    if prod(sizes[variable] + 1 for variable in varying) >= 2**63:
        return np.array(codes.T, order="C"), np.arange(codes.shape[1])
    keys = np.zeros(codes.shape[1], np.int64)
    for variable in varying:
        keys *= sizes[variable] + 1
        keys += codes[variable]
    inverse, found = pd.factorize(keys)
    examples = np.empty(len(found), np.intp)
    examples[inverse] = np.arange(len(keys))
    return np.array(codes[:, examples].T, order="C"), inverse


@lru_cache(maxsize=8)
def _order(
    scopes: tuple[Scope, ...], sizes: tuple[int, ...], target: int, known: frozenset[int]
) -> tuple[list[int], int]:
    """One order for all patients, and the cells that it takes if only `known` are known."""
    unknown = [tuple(v for v in scope if v not in known) for scope in scopes]
    order, cells = [], sizes[target]
    for variable, around in elimination_order(unknown, sizes, target):
        order.append(variable)
        cells += prod(sizes[other] for other in (variable, *around))
        if cells > MOST_PRODUCTS:
            break  # planning a tangle is slow, and only patients with few gaps will gain by it
    families = Counter(chain(*scopes))
    rest = sorted(families.keys() - {*order, target}, key=lambda v: (families[v], v))
    return [*order, *rest, target], cells
