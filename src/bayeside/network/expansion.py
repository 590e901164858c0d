"""An additive node, written out as the table that it implies."""

from math import prod

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import LimitError
from bayeside.network.network import Network
from bayeside.network.nodes import AdditiveNode, Node, TableNode
from bayeside.network.plan import AdditivePlan
from bayeside.network.tables import Tables, blocks

MOST_EXPANDED_ROWS = 65_536
TINY_CHANCE = 1e-5


def table_rows(network: Network, node: Node) -> int:
    """How many combinations of states the node's parents have."""
    return prod(len(network[parent].states) for parent in node.parents)


def as_table(network: Network, node: Node) -> TableNode:
    """The risk for each combination of states. A curve is averaged within each of its states."""
    if not isinstance(node, AdditiveNode):
        return node
    if (rows := table_rows(network, node)) > MOST_EXPANDED_ROWS:
        raise LimitError(
            f"{node.name!r} adds up the effects of {len(node.parents)} inputs. As a table it "
            f"would need {rows:,} rows, one for each combination of their states, and the limit "
            f"is {MOST_EXPANDED_ROWS:,}. Build a model with fewer inputs, or share the model file."
        )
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
    table = np.stack([_sharpened(node, -1, 1 - risk), _sharpened(node, 1, risk)], axis=-1)
    return TableNode(node.name, node.states, node.parents, table, fixed=True)


def _sharpened(node: AdditiveNode, sign: int, chances: Floats) -> Floats:
    """The plan's error is absolute. A tiny chance is nearer to its mean odds, which factorise."""

    def log_moment(power: int) -> Floats:
        total = np.asarray(power * node.weights[0])
        for term, effect in zip(node.terms, node.effects, strict=True):
            with np.errstate(divide="ignore"):
                logs = np.log(term.points_by_state) + power * effect
            total = np.add.outer(total, np.logaddexp.reduce(logs, axis=1))
        return total

    odds = log_moment(sign)
    tiny = log_moment(2 * sign) - odds < np.log(TINY_CHANCE)
    return np.where(tiny, np.exp(odds.clip(-700, 0)), chances.clip(1e-300))
