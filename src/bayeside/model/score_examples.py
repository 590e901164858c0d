"""The invented patients to which a card or score is fitted, and round numbers to cut them at."""

import math
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.model.invented import invent
from bayeside.model.model import RiskModel, Target

# The unusual patients are there so that a rare level gets its points. They count for little.
PATIENTS, UNUSUAL, UNUSUAL_WEIGHT = 2000, 400, 0.02


class Examples(NamedTuple):
    model: RiskModel
    target: Target
    patients: pd.DataFrame
    risks: Floats
    weights: Floats


def examples(model: RiskModel, outcome: str | None) -> Examples:
    patients = invent(model, outcome, PATIENTS + UNUSUAL, unusual=UNUSUAL)
    risks = model.risks(patients, outcome).clip(1e-6, 1 - 1e-6)
    # Errors matter most where the risk moves most.
    weights = risks * (1 - risks)
    weights += weights.mean() / 4
    weights[PATIENTS:] *= UNUSUAL_WEIGHT
    return Examples(model, model.target(outcome), patients, risks, weights / weights.sum())


def round_numbers(knots: Floats, declared: tuple[float, ...]) -> list[float]:
    """The roundest number near each knot but the first, unless a declared threshold is there."""
    edges = [*((knots[:-1] + knots[1:]) / 2).tolist(), float(knots[-1])]
    marks = []
    for knot, (low, high) in zip(knots[1:].tolist(), pairwise(edges), strict=True):
        power = math.ceil(math.log10(high - low)) + 1
        steps = (part * 10.0**p for p in range(power, power - 3, -1) for part in (1, 0.5))
        rounded = (float(f"{round(knot / step) * step:.12g}") for step in steps)
        marks.append(next((x for x in (*declared, *rounded) if low < x <= high), knot))
    return marks
