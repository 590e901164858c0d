"""Which way an input may move the risk: as the study binds it, or as is usual."""

from typing import Literal

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.core.spelling import fold
from bayeside.model.model import RiskModel, Target
from bayeside.study import BINARY, Column, Study, dictionary
from bayeside.study.units import unit_in


def rises(column: Column, basis: Floats, study: Study) -> Floats:
    """Rows R such that `basis @ weights` obeys the study wherever R @ weights ≥ 0.

    `basis` has a row for each of the column's levels, or for ascending knots or bands.
    """
    if (direction := study.variable(column.name).monotone) is None:
        return basis[:0]
    steps = np.diff(basis[level_order(column, study)] if column.levels else basis, axis=0)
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


def level_order(column: Column, study: Study) -> list[int]:
    """The levels that have an order. One that the study does not list, such as "other", is free."""
    if column.levels == BINARY or column.name in study.derived:
        return list(range(len(column.levels)))
    places = {fold(level): place for place, level in enumerate(column.levels)}
    if not (declared := study.variable(column.name).levels):
        raise DataError(Message("model.monotone_unordered", name=column.name))
    return [places[level] for level in map(fold, declared) if level in places]


def is_favourable(target: Target) -> bool:
    """Whether the event is a good one, so that the usual directions of harm say nothing of it."""
    meanings = dictionary.meaning(target.event), dictionary.meaning(target.outcome)
    return bool({"recovery", "alive"}.intersection(meanings))


def usual_direction(series: pd.Series, study: Study) -> Literal["high", "low"] | None:
    """The study's `worse`, else the dictionary's where the values fit its entry."""
    declared = study.variable(str(series.name))
    if _levels(series) not in ((), BINARY) and not declared.levels:
        return None
    return declared.worse or (entry.worse if (entry := _entry(series)) else None)


def safest_values(model: RiskModel, target: Target, series: pd.Series) -> tuple[float, float]:
    """The range in which an input can be least dangerous. An end of its scale is an infinity."""
    declared, worse = model.study.variable(str(series.name)), None
    if declared.monotone:
        worse = "high" if declared.monotone == "increasing" else "low"
    elif not is_favourable(target):
        worse, entry = usual_direction(series, model.study), _entry(series)
        if entry and entry.normal and not worse:
            units = entry.fitting_units(series.to_numpy(float))
            own = [unit for unit in units if unit == unit_in(entry, declared.unit)] or units
            ends = np.array(
                [entry.converted(entry.normal, next(iter(entry.units)), u) for u in own]
            )
            return float(ends.min()), float(ends.max())
    return (np.inf if worse == "low" else -np.inf), (-np.inf if worse == "high" else np.inf)


def _levels(series: pd.Series) -> tuple[str, ...]:
    return tuple(series.cat.categories) if series.dtype == "category" else ()


def _entry(series: pd.Series) -> dictionary.Entry | None:
    if (entry := dictionary.named(str(series.name))) is None:
        return None
    if levels := _levels(series):
        return entry if entry.kind == "binary" and levels == BINARY else None
    return entry if entry.kind == "number" and entry.fitting_units(series.to_numpy(float)) else None
