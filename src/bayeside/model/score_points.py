"""A model's inputs as candidates for a short score, with the directions that each may take."""

import numpy as np

from bayeside.core.arrays import Integers
from bayeside.core.logistic import logit
from bayeside.model.encoders import code
from bayeside.model.monotone import level_order, safest_values
from bayeside.model.score_examples import Examples, round_numbers
from bayeside.model.short_score import Candidate, short_score
from bayeside.study import Column

MANY_KNOTS = 10


def few_points(invented: Examples, items: int) -> tuple[dict[str, Column], dict[str, Integers]]:
    model, target, patients, risks, weights = invented
    curves, log_odds = model.plan(target.name).node.curves, logit(risks)
    columns, ranks, candidates = {}, {}, {}
    for name in sorted(patients.columns):
        column, declared = model.inputs[name], model.study.variable(name).thresholds
        if name in curves:
            # Every other knot, so that there is room for rounder numbers.
            halves = (curves[name].points[start::2] for start in (0, 1))
            knots = [curves[name].points] if len(curves[name].points) < MANY_KNOTS else halves
            marks = {mark for each in knots for mark in round_numbers(each, declared)}
            column = Column(name, cuts=tuple(sorted(marks.union(declared))))
        columns[name], states = column, code(patients[name], column)[0]
        ends, count = safest_values(model, target, patients[name]), len(column.states)
        first, last = np.searchsorted(column.cuts or range(1, count), ends, "right").tolist()
        ranks[name] = np.arange(count)
        if count > 2 and column.levels:
            mass = np.bincount(states, weights, count).clip(1e-12)
            means = np.bincount(states, weights * (log_odds - weights @ log_odds), count) / mass
            if first == last:
                # Its ordered levels keep their order, whatever their means.
                order = level_order(column, model.study)
                means[order] = np.sort(means[order])[:: -1 if first else 1]
            ranks[name], first, last = means.argsort(kind="stable").argsort(), 0, 0
        candidates[name] = Candidate(ranks[name][states], count, (first, last), not column.levels)
    points = short_score(candidates, log_odds, weights, items)
    return columns, {name: values[ranks[name]] for name, values in points.items()}
