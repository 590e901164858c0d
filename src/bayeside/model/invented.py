"""Invented patients, drawn from a model's own network, on which to fit and judge a simpler form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers, category_type
from bayeside.model.model import RiskModel
from bayeside.network import Network, TableNode, Term
from bayeside.network.sampling import draw

GAP_SHARE = 0.3
PATIENTS_JUDGED = 1000


@dataclass(frozen=True)
class ApproximationError:
    """How far simplified risks are from the model's: on average, and for 95% of patients."""

    mean: float
    most: float


def invent(
    model: RiskModel, outcome: str | None, patients: int, *, seed: int = 0, unusual: int = 0
) -> pd.DataFrame:
    """A typed frame of one outcome's evidence, with no gaps.

    The last `unusual` patients often have any possible state, however rare it is.
    """
    plan, generator = model.plan(outcome), np.random.default_rng(seed)
    # By name, so that the order of columns changes nothing.
    nodes = sorted(plan.tables.nodes, key=lambda node: node.name)
    codes = draw(Network(tuple(nodes)), patients - unusual, generator)
    if unusual:
        odd = draw(Network(tuple(map(_flattened, nodes))), unusual, generator)
        codes = {name: np.concatenate([codes[name], odd[name]]) for name in codes}
    terms, frame = plan.node.curves, {}
    for name in sorted(model.target(outcome).evidence):
        column = model.inputs[name]
        if column.levels:
            frame[name] = pd.Categorical.from_codes(
                codes[name], dtype=category_type(column.levels), validate=False
            )
        elif name in terms:
            frame[name] = _measured(terms[name], codes[name], generator)
        else:
            frame[name] = np.array([min(column.cuts, default=1) - 1, *column.cuts])[codes[name]]
    return pd.DataFrame(frame, index=pd.RangeIndex(patients))


def with_gaps(patients: pd.DataFrame, *, seed: int = 0, but: Sequence[str] = ()) -> pd.DataFrame:
    """The same patients, each finding `but` those left unmeasured with a chance of `GAP_SHARE`."""
    gaps = np.random.default_rng([seed, 1]).random(patients.shape) < GAP_SHARE
    return patients.mask(gaps & ~patients.columns.isin(but))


def approximation_errors(
    model: RiskModel, outcome: str | None, risks: Callable[[pd.DataFrame], Floats]
) -> tuple[ApproximationError, ApproximationError]:
    """How far `risks` is from the model's, on fresh patients: with every finding, and with gaps."""

    def on(patients: pd.DataFrame) -> ApproximationError:
        errors = np.abs(risks(patients) - model.risks(patients, outcome))
        return ApproximationError(float(errors.mean()), float(np.quantile(errors, 0.95)))

    complete = invent(model, outcome, PATIENTS_JUDGED, seed=1)
    return on(complete), on(with_gaps(complete, seed=1, but=model.target(outcome).required))


def _flattened(node: TableNode) -> TableNode:
    possible = node.counts > 0
    even = possible / possible.sum(axis=-1, keepdims=True)
    return replace(node, counts=node.probabilities + even)


def _measured(term: Term, states: Integers, generator: np.random.Generator) -> Floats:
    """A value near a knot that suits each state. Whole-numbered scales stay whole."""
    assert term.knots is not None
    which, where = generator.random((2, len(states)))
    knots = (term.points_by_state.T.cumsum(axis=0)[:-1].take(states, axis=1) <= which).sum(axis=0)
    values = np.interp(knots + where - 0.5, np.arange(len(term.knots)), term.knots)
    return values if (term.knots % 1).any() else values.round()
