"""An outcome's evaluation plan as plain data, for `templates/plan.js` to interpret."""

import string
from collections.abc import Iterable
from functools import cache, singledispatch
from typing import Any

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import LimitError
from bayeside.core.logistic import Z_95
from bayeside.core.messages import Message
from bayeside.network.nodes import NETWORK_ERROR_STEP
from bayeside.network.plan import SMALLEST_RISK, AdditivePlan, Plan
from bayeside.network.risk_table import SLACK

# Past these, a phone would take seconds to answer each keystroke, or to open the page.
MOST_PRODUCTS = 3_000_000
MOST_WEIGHTS = 1500
MOST_CELLS = 200_000
# The covariance of many weights fills most of the page. Sent in these steps, it moves an
# interval's ends by about 0.0001 at most.
MANY_WEIGHTS, COARSE_STEPS = 200, 2**12


def compiled(plan: Plan) -> dict[str, Any]:
    """Variables are numbered as in `variables`. Their tables are sent apart, to be shared."""
    tables, circuit = plan.tables, plan.tables.circuit()
    outcome = _outcome(plan)
    _check_size(plan, "cells", circuit.unit, MOST_CELLS)
    _check_size(plan, "products", circuit.cost * plan.amplitudes.shape[1], MOST_PRODUCTS)
    return {
        "variables": list(tables.numbers),
        "sizes": tables.sizes,
        "scopes": tables.scopes,
        "steps": [
            [s.shape(tables.sizes), s.starts, s.strides(tables.sizes), s.result_size]
            for s in circuit.steps
        ],
        "amplitudes": [[row.real.tolist(), row.imag.tolist()] for row in plan.amplitudes],
        "z": Z_95,
        **outcome,
    }


def _check_size(plan: Plan, what: str, size: int, limit: int) -> None:
    if size > limit:
        name, counted = plan.node.name, Message(f"bedside.size.{what}")
        raise LimitError(
            Message("bedside.too_large", outcome=name, size=size, what=counted, limit=limit)
        )


@singledispatch
def _outcome(plan: Plan) -> dict[str, Any]:
    return {"outcome": plan.tables.numbers[plan.node.name]}


@_outcome.register
def _additive_outcome(plan: AdditivePlan) -> dict[str, Any]:
    node = plan.node.continued
    _check_size(plan, "weights", len(node.weights), MOST_WEIGHTS)
    terms = [
        {
            "variable": number,
            "start": span.start,
            "basis": packed(term.basis),
            "knots": None if term.knots is None else term.knots.tolist(),
            "spread": None if term.spread is None else packed(term.spread),
            "average": float(average),
        }
        for number, term, span, average in zip(
            plan.parent_numbers, node.terms, node.spans, plan.average_effects, strict=True
        )
    ]
    wider = node.new_setting_variance
    return {
        "terms": terms,
        "weights": rounded(node.weights),
        "meanOffsets": rounded(node.moments.mean - node.weights),
        "root": _packed_root(node.moments.covariance),
        "newSettingVariance": None if wider is None else rounded(wider),
        "networkError": None if node.network_error is None else _packed_error(node.network_error),
        "frequencies": plan.spectrum.frequencies.tolist(),
        "smallestRisk": SMALLEST_RISK,
        "knownLimits": plan.spectrum.known_limits,
        "table": node.table
        and {**vars(node.table), "risks": node.table.risks.tolist(), "slack": SLACK},
        "unknownUncertainty": node.unknown_uncertainty,
    }


def _packed_error(error: Floats) -> dict[str, Any]:
    """It is kept in hundredths, so nearly every entry takes one digit."""
    rows = np.rint(error / NETWORK_ERROR_STEP).astype(int).tolist()
    return {
        "units": [NETWORK_ERROR_STEP] * len(rows),
        "rows": ["".join(map(_spelt, r)) for r in rows],
    }


def _packed_root(covariance: Floats) -> dict[str, Any]:
    """The rows of a lower-triangular L with L @ L.T = covariance."""
    variances, vectors = np.linalg.eigh(covariance)
    # Unlike Cholesky's method, this also serves weights that are known exactly.
    root = np.linalg.qr((vectors * np.sqrt(variances.clip(0))).T).R.T
    rows = (row[: at + 1] for at, row in enumerate(root))
    return packed(rows, COARSE_STEPS) if len(root) > MANY_WEIGHTS else packed(rows)


# None of these needs an escape in a page. A number is any leading digits, then one last digit.
LAST_DIGITS = string.digits + string.ascii_letters + "+-"
LEADING_DIGITS = "!#$%()*,./:;=?@[]^_{|}~"
FINE_STEPS = 2**18


def rounded(values: Floats) -> list[float]:
    """Six figures, which is far finer than any risk is shown."""
    numbers = (float(f"{value:.6g}") for value in values.tolist())
    return [int(number) if number.is_integer() else number for number in numbers]


def packed(rows: Iterable[Floats], steps: int = FINE_STEPS) -> dict[str, Any]:
    """Each row in whole steps of a unit, `steps` of which make its largest entry."""
    units, texts = [], []
    for row in rows:
        units.append(unit := float(f"{np.abs(row).max(initial=0) / steps:.2g}") or 1.0)
        texts.append("".join(map(_spelt, np.rint(row / unit).astype(int).tolist())))
    return {"units": units, "rows": texts}


@cache
def _spelt(number: int) -> str:
    """0, -1, 1, -2... are counted as 0, 1, 2, 3..., so that a small number takes one digit."""
    rest, last = divmod(2 * abs(number) - (number < 0), len(LAST_DIGITS))
    text = LAST_DIGITS[last]
    while rest:
        rest, digit = divmod(rest, len(LEADING_DIGITS))
        text = LEADING_DIGITS[digit] + text
    return text
