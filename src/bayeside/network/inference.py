"""Exact posteriors of one node for many patients, and an additive node as the table it implies."""

from contextlib import suppress
from math import prod

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.errors import ImpossibleEvidenceError, LimitError
from bayeside.core.messages import Message
from bayeside.network.circuit import Circuit, elimination_order
from bayeside.network.evidence import Evidence
from bayeside.network.nodes import AdditiveNode, Dag, Node, TableNode
from bayeside.network.plan import AdditivePlan
from bayeside.network.tables import MOST_PRODUCTS, Tables, blocks

# Patients run side by side for as long as their workspace stays in the processor's cache.
WORKSPACE_NUMBERS = 1 << 19
MOST_LANES = 256
# Up to this many rows, an additive node is cheaper as a table.
MOST_TABLED_ROWS = 1024
# The sum of sines errs by about 1e-9, too much to divide by an outcome rarer than this.
RAREST_SEEN_OUTCOME = 1e-5
MOST_EXPANDED_ROWS = 65_536
TAIL_PROBABILITY = 1e-5


def refuse_impossible(rows: pd.Index) -> None:
    """Raise for these rows, if there are any."""
    if count := len(rows):
        shown, more = map(str, rows[:10]), Message("network.and_others") if count > 10 else None
        problem = Message("network.impossible_rows", rows=shown, more=more, count=count)
        raise ImpossibleEvidenceError(problem)


def exact_posteriors(network: Dag, target: str, evidence: Evidence, patients: int) -> Floats:
    """P(target, findings) up to a factor per row: 0 if impossible, NaN if it must be sampled."""
    # Every finding is kept, even one that cannot move the target, for it may be impossible.
    needed = [network[name] for name in network.ancestry([target, *evidence])]
    additive = [node for node in needed if isinstance(node, AdditiveNode)]
    wide = [node for node in additive if table_rows(network, node) > MOST_TABLED_ROWS]
    if not wide or (len(wide) == 1 and not any(wide[0].name in n.parents for n in needed)):
        tables = Tables([as_table(network, node) for node in needed if node not in wide])
        unknown = np.full(patients, -1, np.int16)
        codes = np.array([evidence.get(name, unknown) for name in tables.numbers], np.int16)
        codes = codes.reshape(len(tables.nodes), patients)
        if wide:
            plan = AdditivePlan(tables, wide[0])
            if _affordable(tables, -1, MOST_PRODUCTS // len(plan.frequencies)):
                # What the plan refuses as past its limits can still be sampled.
                with suppress(LimitError):
                    return _with_additive(plan, target, codes, evidence)
        elif _affordable(tables, keep := tables.numbers[target], MOST_PRODUCTS):
            return _among_tables(tables, tables.circuit(keep), codes)[0]
    return np.full((patients, len(network[target].states)), np.nan)


def _affordable(tables: Tables, keep: int, most: int) -> bool:
    """Whether elimination takes at most `most` products. Planning stops at a larger clique."""
    order = elimination_order(tables.scopes, tables.sizes, keep)
    if any(prod(tables.sizes[other] for other in around) > most for _, around in order):
        return False
    return tables.circuit(keep).cost <= most


def _among_tables(tables: Tables, circuit: Circuit, codes: Integers) -> tuple[Floats, Flags]:
    """Sum-product, each row up to a factor; and which rows underflowed and were redone in logs."""
    from bayeside.kernels.sum_product import SAFE_ABOVE, sum_product

    patients, shapes = codes.shape[1], [node.counts.shape for node in tables.nodes]
    owners = np.repeat(np.arange(len(shapes), dtype=np.int32), list(map(prod, shapes)))
    states = np.concatenate([np.arange(prod(s), dtype=np.int32) % s[-1] for s in shapes])
    lanes = max(1, min(MOST_LANES, WORKSPACE_NUMBERS // circuit.size, patients))
    chances = np.empty((patients, circuit.steps[-1].result_size))
    unsafe = np.zeros(patients, bool)
    work = np.empty((circuit.size, lanes))
    sum_product(
        tables.cells, owners, states, circuit.products, circuit.bounds, codes, work, chances, unsafe
    )
    unsafe |= tables.cells[tables.cells > 0].min() < SAFE_ABOVE
    for rows in np.array_split(np.flatnonzero(unsafe), 1 + unsafe.sum() // lanes):
        if len(rows):
            seen = codes[:, rows][owners]
            allowed = (seen < 0) | (seen == states[:, None])
            chances[rows] = _in_logarithms(tables.cells[:, None] * allowed, circuit)
    return chances, unsafe


def _in_logarithms(cells: Floats, circuit: Circuit) -> Floats:
    """The same circuit by log-sum-exp: slow, but it cannot underflow."""
    work = np.full((circuit.size, cells.shape[1]), -np.inf)
    np.log(cells, out=work[: circuit.unit], where=cells > 0)
    work[circuit.unit] = 0.0
    for products in np.split(circuit.products, circuit.bounds[:-1, 0]):
        left, right, result = products.T
        np.logaddexp.at(work, result, work[left] + work[right])
    last = work[circuit.bounds[-1, 1] :]
    return np.exp(last - last.max(axis=0).clip(-1e300)).T


def _with_additive(plan: AdditivePlan, target: str, codes: Integers, evidence: Evidence) -> Floats:
    patients, is_outcome = codes.shape[1], target == plan.node.name
    outcome = evidence.get(plan.node.name, np.full(patients, -1))
    slots = slice(0, 2) if is_outcome else plan.tables.slots[plan.tables.numbers[target]]
    totals, underflowed = _among_tables(plan.tables, plan.tables.circuit(), codes)
    chances = np.zeros((patients, slots.stop - slots.start))
    chances[underflowed & (totals[:, 0] > 0)] = np.nan
    ordinary = np.flatnonzero(~underflowed & (totals[:, 0] > 0))
    for block in blocks(len(ordinary)):
        rows = ordinary[block]
        # Only states are given, so each curve still varies within its state.
        found = plan.evaluate(codes[:, rows], np.full((len(codes), len(rows)), np.nan))
        seen = outcome[rows, None]
        if is_outcome:
            predicted = np.column_stack([1 - found.risk, found.risk])
            given = np.where(seen < 0, predicted, seen == [0, 1])
        else:
            with_event = found.chances_with_event[:, slots].clip(0)
            without = (found.chances[:, slots] - with_event).clip(0)
            given = with_event * (seen != 0) + without * (seen != 1)
            given[given.sum(axis=1) < RAREST_SEEN_OUTCOME] = np.nan
        chances[rows] = given
    return chances


def table_rows(network: Dag, node: Node) -> int:
    """How many combinations of states the node's parents have."""
    return prod(len(network[parent].states) for parent in node.parents)


def as_table(network: Dag, node: Node) -> TableNode:
    """The risk for each combination of states. A curve is averaged within each of its states."""
    if not isinstance(node, AdditiveNode):
        return node
    if (rows := table_rows(network, node)) > MOST_EXPANDED_ROWS:
        size = {"inputs": len(node.parents), "rows": rows, "limit": MOST_EXPANDED_ROWS}
        raise LimitError(Message("network.too_wide", None, name=node.name, **size))
    states = {parent: network[parent].states for parent in node.parents}
    shape = tuple(map(len, states.values()))
    roots = [
        TableNode(name, own, (), np.ones(len(own)), fixed=True) for name, own in states.items()
    ]
    plan = AdditivePlan(Tables(roots), node)
    codes = np.indices(shape, np.int16).reshape(len(shape), rows)
    values = codes.astype(float)
    values[[term.spread is not None for term in node.terms]] = np.nan
    parts = [plan.evaluate(codes[:, block], values[:, block]).risk for block in blocks(rows)]
    risk = np.concatenate(parts).reshape(shape)
    tails = [1 - risk, risk]
    if node.table is None:
        tails = [_refined_tail(node, -1, 1 - risk), _refined_tail(node, 1, risk)]
    table = np.stack(tails, axis=-1)
    return TableNode(node.name, node.states, node.parents, table, fixed=True)


def _refined_tail(node: AdditiveNode, sign: int, chances: Floats) -> Floats:
    """A tiny chance, as E[odds], whose relative error is below E[odds²] / E[odds]."""

    def log_moment(power: int) -> Floats:
        total = np.asarray(power * node.weights[0])
        for term, effect in zip(node.terms, node.effects, strict=True):
            with np.errstate(divide="ignore"):
                logs = np.log(term.points_by_state) + power * effect
            total = np.add.outer(total, np.logaddexp.reduce(logs, axis=1))
        return total

    odds = log_moment(sign)
    tiny = log_moment(2 * sign) - odds < np.log(TAIL_PROBABILITY)
    return np.where(tiny, np.exp(odds.clip(-700, 0)), chances.clip(1e-300))
