"""Forward sampling: each node is drawn given its parents."""

from collections.abc import Mapping
from graphlib import TopologicalSorter

import numpy as np
from numpy.typing import ArrayLike

from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import Message
from bayeside.network.nodes import AdditiveNode, Dag, TableNode

MOST_SAMPLED_CELLS = 1_000_000_000


def draw(
    network: Dag,
    n: int,
    generator: np.random.Generator,
    held: Mapping[str, ArrayLike] | None = None,
) -> dict[str, Integers]:
    """Each node's state numbers for `n` simulated patients, as int16 arrays.

    `held` sets nodes whatever their parents are, as an intervention does: one state number
    for all, or one per patient, with -1 for "draw it". The same random numbers are used
    whatever is held, so scenarios from equal generators differ only by the intervention.
    """
    if n < 0:
        raise DataError(Message("network.negative_size", n=n))
    if n * len(network.nodes) > MOST_SAMPLED_CELLS:
        raise LimitError(
            Message(
                "network.sample_too_large", n=n, nodes=len(network.nodes), limit=MOST_SAMPLED_CELLS
            )
        )
    fixed = {name: _held(network, name, states, n) for name, states in (held or {}).items()}
    blank = np.zeros((len(network.nodes), n), np.int16)
    codes: dict[str, Integers] = dict(zip(network.names, blank, strict=True))
    # Sorted, so that the draws do not depend on the order in which nodes are listed.
    families = {name: sorted(network[name].parents) for name in sorted(network.names)}
    for name in TopologicalSorter(families).static_order():
        node = network[name]
        if isinstance(node, TableNode):
            _choose(node.probabilities, _table_rows(node, codes, n), generator, codes[name])
        else:
            codes[name][:] = generator.random(n) < node.risk_at(
                _log_odds(node, codes, n, generator)
            )
        if name in fixed:
            np.copyto(codes[name], fixed[name], where=fixed[name] >= 0)
    return codes


def _held(network: Dag, name: str, states: ArrayLike, n: int) -> Integers:
    numbers, count = np.broadcast_to(states, n), len(network[name].states)
    if n and not (numbers.dtype.kind in "iub" and -1 <= numbers.min() <= numbers.max() < count):
        raise DataError(Message("network.held_out_of_range", name=name, last=count - 1))
    return numbers.astype(np.int16)


def _table_rows(node: TableNode, codes: Mapping[str, Integers], n: int) -> Integers:
    rows: np.ndarray = np.zeros(n, np.int16 if node.counts.size < 2**15 else np.int32)
    for parent, size in zip(node.parents, node.counts.shape, strict=False):
        rows *= size
        rows += codes[parent]
    return rows


def _log_odds(
    node: AdditiveNode, codes: Mapping[str, Integers], n: int, generator: np.random.Generator
) -> Floats:
    total = np.full(n, node.weights[0])
    for term, effect in zip(node.terms, node.effects, strict=True):
        points = codes[term.parent]
        if term.spread is not None:
            points = np.zeros(n, np.int16)
            _choose(term.spread, codes[term.parent], generator, points)
        total += effect[points]
    return total


def _choose(chances: Floats, rows: Integers, generator: np.random.Generator, out: Integers) -> None:
    """Draw from the given rows of a table, to one part in 2**32, into zeroed `out`."""
    from bayeside.kernels.drawing import draw_states

    totals = chances.reshape(-1, chances.shape[-1]).cumsum(axis=1).T
    thresholds = np.rint(totals[:-1] / totals[-1] * 2.0**32).astype(np.int64, order="C")
    random = generator.integers(2**64, size=(len(out) + 1) // 2, dtype=np.uint64).view(np.uint32)
    draw_states(thresholds, rows.astype(np.uint32), random, out)
