"""Exact posteriors of one node for many patients, and an additive node as the table it implies."""

from contextlib import suppress
from math import prod

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import ImpossibleEvidenceError, LimitError
from bayeside.core.messages import Message
from bayeside.network.elimination import joint_with_findings
from bayeside.network.evidence import Evidence
from bayeside.network.nodes import AdditiveNode, Dag, Node, TableNode
from bayeside.network.plan import AdditivePlan
from bayeside.network.tables import MOST_PRODUCTS, Tables, blocks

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
        if not wide:
            return joint_with_findings(tables, tables.numbers[target], codes)[0]
        plan = AdditivePlan(tables, wide[0])
        if _affordable(tables, MOST_PRODUCTS // len(plan.spectrum.frequencies)):
            # What the plan refuses as past its limits can still be sampled.
            with suppress(LimitError):
                return _with_additive(plan, target, codes, evidence)
    return np.full((patients, len(network[target].states)), np.nan)


def _affordable(tables: Tables, most: int) -> bool:
    """Whether elimination takes at most `most` products. Planning stops at a larger clique."""
    if any(
        prod(tables.sizes[other] for other in around) > most for around in tables.neighbourhoods()
    ):
        return False
    return tables.circuit().cost <= most


def _with_additive(plan: AdditivePlan, target: str, codes: Integers, evidence: Evidence) -> Floats:
    patients, is_outcome = codes.shape[1], target == plan.node.name
    outcome = evidence.get(plan.node.name, np.full(patients, -1))
    slots = slice(0, 2) if is_outcome else plan.tables.slots[plan.tables.numbers[target]]
    joint, underflowed = joint_with_findings(plan.tables, 0, codes)
    possible = joint.any(axis=1)
    chances = np.zeros((patients, slots.stop - slots.start))
    chances[underflowed & possible] = np.nan
    ordinary = np.flatnonzero(~underflowed & possible)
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
