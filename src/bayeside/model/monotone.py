"""The study's `monotone`, as linear constraints on a term's weights."""

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.core.spelling import fold
from bayeside.model.model import RiskModel
from bayeside.study import BINARY, Column, Study


def rises(column: Column, basis: Floats, study: Study) -> Floats:
    """Rows R such that `basis @ weights` obeys the study wherever R @ weights ≥ 0.

    `basis` has a row for each of the column's levels, or for ascending knots or bands.
    """
    if (direction := study.variable(column.name).monotone) is None:
        return basis[:0]
    steps = np.diff(basis[_order(column, study)] if column.levels else basis, axis=0)
    return steps if direction == "increasing" else -steps


def constraints_of(model: RiskModel, outcome: str) -> Floats:
    """The same, over all the weights of an additive outcome."""
    node = model.network.additive[outcome]
    picks = np.eye(len(node.weights))
    blocks = (
        rises(model.inputs[term.parent], term.basis, model.study) @ picks[span]
        for term, span in zip(node.terms, node.spans, strict=True)
        if term.parent in model.inputs
    )
    return np.vstack([picks[:0], *blocks])


def _order(column: Column, study: Study) -> list[int]:
    """The levels that have an order. One that the study does not list, such as "other", is free."""
    if column.levels == BINARY or column.name in study.derived:
        return list(range(len(column.levels)))
    places = {fold(level): place for place, level in enumerate(column.levels)}
    if not (declared := study.variable(column.name).levels):
        raise DataError(Message("model.monotone_unordered", name=column.name))
    return [places[level] for level in map(fold, declared) if level in places]
