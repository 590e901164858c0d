"""The search for a card's findings, bands and points: as many as one page holds."""

import math

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.core.logistic import covariance_root, logit, nearest_feasible
from bayeside.model.encoders import code
from bayeside.model.indicators import covariances, explained, most_telling
from bayeside.model.model import RiskModel
from bayeside.model.monotone import rises
from bayeside.model.score_examples import PATIENTS, Examples, round_numbers
from bayeside.study import Column, Study

# What fits on the page: lines of findings, and choices on a line.
MOST_LINES = 15
CHOICES_PER_LINE = 5
MOST_POINTS = 25
# A finding or a band must explain this share of what there is to explain.
LEAST_GAIN = 0.002
LEAST_BAND_GAIN = 0.015
# A band that explains this much variance of the log-odds is worth having in any case.
AMPLE_BAND_GAIN = 0.005
MOST_CANDIDATES = 60


def many_points(invented: Examples) -> tuple[dict[str, Column], dict[str, Integers]]:
    model, target, patients, risks, weights = invented
    columns = _banded(model, target.name, patients)
    states = {name: code(patients[name], column)[0] for name, column in columns.items()}
    effects = _selected(columns, states, logit(risks), weights, model.study)
    usual = {name: states[name][:PATIENTS] for name in effects}
    # A discount changes what a point is worth, and leaves the points that the evidence gave.
    kept = model.sources[0].discount if len(model.sources) == 1 else 1.0
    unit = kept * _unit({name: effect / kept for name, effect in effects.items()}, usual)
    points = {name: np.rint(effect / unit).astype(int) for name, effect in effects.items()}
    return columns, {name: values for name, values in points.items() if values.any()}


def lines_for(column: Column) -> int:
    return math.ceil(len(column.states) / CHOICES_PER_LINE)


def _banded(model: RiskModel, outcome: str | None, patients: pd.DataFrame) -> dict[str, Column]:
    """The columns in order of name, with each curve cut into the bands that follow it best."""
    plan = model.plan(outcome)
    columns = {name: model.inputs[name] for name in sorted(patients.columns)}
    # In a short model, there is room for two lines of bands.
    most = CHOICES_PER_LINE * (2 if 2 * len(columns) <= MOST_LINES else 1)
    for name, term in plan.node.curves.items():
        if name in columns:
            assert term.knots is not None
            values = np.sort(patients[name].to_numpy()[:PATIENTS])
            node = plan.additive.node
            effect = np.interp(values, term.knots, node.effects[node.parents.index(name)])
            declared = model.study.variable(name).thresholds
            marks = np.unique([*round_numbers(term.knots, declared), *declared])
            columns[name] = Column(name, cuts=_best_cuts(values, effect, marks, most))
    return columns


def _best_cuts(ordered: Floats, effect: Floats, marks: Floats, most: int) -> tuple[float, ...]:
    """The steps nearest to a curve in least squares, by dynamic programming (Fisher 1958)."""
    places = np.array([0, *np.searchsorted(ordered, marks), len(ordered)])
    centred = effect - effect.mean()
    sums = np.concatenate([[0], centred.cumsum()])[places]
    sizes = places - places[:, None]
    explained = np.where(sizes > 0, (sums - sums[:, None]) ** 2 / sizes.clip(1), -np.inf)
    least = min(LEAST_BAND_GAIN * centred.var(), AMPLE_BAND_GAIN) * len(ordered) + 1e-12
    best = explained[0]
    paths: list[list[int]] = [[] for _ in places]
    for _ in range(most - 1):
        options = best[:, None] + explained
        if options[:, -1].max() - best[-1] <= least:
            break
        best, paths = options.max(axis=0), [[*paths[at], at] for at in options.argmax(axis=0)]
    return tuple(float(marks[at - 1]) for at in paths[-1])


def _selected(
    columns: dict[str, Column],
    states: dict[str, Integers],
    log_odds: Floats,
    weights: Floats,
    study: Study,
) -> dict[str, Floats]:
    """Forward selection by weighted least squares. Each state's effect, the lowest being 0.

    A finding that stands in for others could turn round, so the study's `monotone` binds here too.
    """
    centred = log_odds - weights @ log_odds
    names = [n for n, c in columns.items() if len(c.states) > 1 and lines_for(c) <= MOST_LINES]
    names = most_telling({name: states[name] for name in names}, centred, weights)[:MOST_CANDIDATES]
    ends = np.cumsum([0, *(len(columns[name].states) for name in names)]).tolist()
    spans = dict(zip(names, map(slice, ends, ends[1:]), strict=True))
    flags = [states[name] == np.arange(len(columns[name].states))[:, None] for name in names]
    gram = covariances(flags, centred, weights, 1e-9)

    left, room, chosen = gram.copy(), MOST_LINES, []
    lines = {name: lines_for(columns[name]) for name in names}
    while fitting := [name for name in names if name not in chosen and lines[name] <= room]:
        gains = explained(left[:-1, :-1], left[-1, :-1], [spans[name] for name in fitting])
        # Where everything fits on the page, nothing that earns a point is left out.
        if gains.max() <= LEAST_GAIN * gram[-1, -1] and len(names) > MOST_LINES:
            break
        chosen.append(name := fitting[int(np.argmax(gains))])
        room, span = room - lines[name], spans[name]
        left -= left[:, span] @ np.linalg.solve(left[span, span], left[span])
    kept = [at for name in chosen for at in range(spans[name].start, spans[name].stop)]
    solution = np.zeros(ends[-1])
    if chosen:
        picks, normal = np.eye(ends[-1])[:, kept], gram[np.ix_(kept, kept)]
        constraints = np.vstack(
            [rises(columns[name], picks[spans[name]], study) for name in chosen]
        )
        free, root = (
            np.linalg.solve(normal, gram[kept, -1]),
            covariance_root(normal, np.zeros(len(kept))),
        )
        solution[kept] = nearest_feasible(free.astype(float), root, constraints)
    return {name: solution[spans[name]] - solution[spans[name]].min() for name in chosen}


def _unit(effects: dict[str, Floats], states: dict[str, Integers]) -> float:
    """The log-odds of one point: small totals, and the least lost to rounding."""
    largest = max((effect.max() for effect in effects.values()), default=0.0)
    units = max(largest / MOST_POINTS, min(0.17, largest / 9), 0.02) * np.linspace(1, 1.3, 16)
    lost = np.zeros(len(units))
    for name, effect in effects.items():
        shares = np.bincount(states[name], minlength=len(effect)) / len(states[name])
        errors = np.rint(effect[:, None] / units) * units - effect[:, None]
        lost += shares @ (errors - shares @ errors) ** 2
    return float(units[lost.argmin()])
