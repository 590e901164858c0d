"""A model as whole points per finding, short enough for one printed page.

The points are fitted to the model's own risks for invented patients, so a finding that is
kept also stands in for the related ones that are left out. No real patient is needed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import DataError, refuse
from bayeside.core.logistic import covariance_root, expit, fit_logistic, logit, nearest_feasible
from bayeside.core.messages import Message, series
from bayeside.model.encoders import code
from bayeside.model.invented import invent
from bayeside.model.model import HoldsModel, RiskModel, Target
from bayeside.model.monotone import level_order, rises, safest_values
from bayeside.model.score_tables import Table, risk_entries, risk_groups
from bayeside.model.short_score import Candidate, short_score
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
# The unusual patients are there so that a rare level gets its points. They count for little.
PATIENTS, UNUSUAL, UNUSUAL_WEIGHT = 2000, 400, 0.02


@dataclass(frozen=True)
class Finding:
    """Points for each of the column's states (its levels, or bands), and for not measuring it."""

    column: Column
    points: tuple[int, ...]
    not_measured: int

    @property
    def bands(self) -> list[tuple[list[int], int]]:
        """The numbers of its states, with their points. Levels of equal points go together."""
        if not self.column.levels:
            return [([at], points) for at, points in enumerate(self.points)]
        places = range(len(self.points))
        return [
            ([at for at in places if self.points[at] == p], p) for p in sorted(set(self.points))
        ]


@dataclass(frozen=True)
class Scorecard:
    """Findings, the most useful first, and the risk that goes with each total."""

    outcome: str
    findings: tuple[Finding, ...]
    left_out: tuple[str, ...]
    # (lowest total, risk), rising. The first and last entries hold for all totals beyond them.
    table: Table
    # The intercept and slope of the log-odds on the total.
    line: tuple[float, float]

    @property
    def runs(self) -> list[range]:
        """The totals of each entry of the table."""
        highest = sum(max(finding.points) for finding in self.findings)
        return [
            range(*ends) for ends in pairwise([*(start for start, _ in self.table), highest + 1])
        ]

    def scores(self, prepared: pd.DataFrame) -> Integers:
        """Each patient's total, from a typed frame. An absent column was not measured."""
        totals = np.zeros(len(prepared), int)
        for finding in self.findings:
            name = finding.column.name
            states = code(prepared[name], finding.column)[0] if name in prepared else -1
            totals += np.array([*finding.points, finding.not_measured])[states]
        return totals

    def ungrouped_risks(self, prepared: pd.DataFrame) -> Floats:
        """A risk for each total, on which the totals of different cards can be compared."""
        return expit(self.line[0] + self.line[1] * self.scores(prepared))

    def risks(self, prepared: pd.DataFrame) -> Floats:
        """The risk that a reader of the card would look up for each patient."""
        starts, risks = np.array(self.table).T
        return risks[np.searchsorted(starts[1:], self.scores(prepared), "right")]


def scorecard(model: HoldsModel, outcome: str | None = None, items: int | None = None) -> Scorecard:
    """The whole-points form of one outcome. The same model always gives the same card.

    With `items`, it is a short score: so many findings at most, each with up to three bands and
    0 to 4 points, and a `table` of up to five risk groups.
    """
    return scorecards(model.__risk_model__(), outcome, [items])[0]


def scorecards(
    model: RiskModel, outcome: str | None, sizes: Sequence[int | None]
) -> list[Scorecard]:
    """For each value of `items`, from the same invented patients."""
    refuse(
        Message("model.score_items", items=items, most=MOST_LINES)
        for items in sizes
        if items is not None and not 1 <= items <= MOST_LINES
    )
    if required := model.target(outcome).required:
        raise DataError(Message("bedside.score_needs_spread", names=series(required)))
    patients = invent(model, outcome, PATIENTS + UNUSUAL, unusual=UNUSUAL)
    risks = model.risks(patients, outcome).clip(1e-6, 1 - 1e-6)
    # Errors matter most where the risk moves most.
    weights = risks * (1 - risks)
    weights += weights.mean() / 4
    weights[PATIENTS:] *= UNUSUAL_WEIGHT
    invented = _Invented(model, model.target(outcome), patients, risks, weights / weights.sum())
    return [_card(invented, items) for items in sizes]


class _Invented(NamedTuple):
    model: RiskModel
    target: Target
    patients: pd.DataFrame
    risks: Floats
    weights: Floats


def _many_points(invented: _Invented) -> tuple[dict[str, Column], dict[str, Integers]]:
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


def _few_points(invented: _Invented, items: int) -> tuple[dict[str, Column], dict[str, Integers]]:
    model, target, patients, risks, weights = invented
    curves, log_odds = model.plan(target.name).node.curves, logit(risks)
    columns, ranks, candidates = {}, {}, {}
    for name in sorted(patients.columns):
        column, declared = model.inputs[name], model.study.variable(name).thresholds
        if name in curves:
            # Every other knot, so that there is room for rounder numbers.
            halves = (curves[name].points[start::2] for start in (0, 1))
            knots = (
                [curves[name].points] if len(curves[name].points) < 2 * CHOICES_PER_LINE else halves
            )
            marks = {mark for each in knots for mark in _round_numbers(each, declared)}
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


def _card(invented: _Invented, items: int | None) -> Scorecard:
    columns, points = _few_points(invented, items) if items else _many_points(invented)
    target, risks = invented.target, invented.risks[:PATIENTS]
    usual = {name: code(invented.patients[name], columns[name])[0][:PATIENTS] for name in points}
    totals = sum((points[name][usual[name]] for name in points), np.zeros(PATIENTS, int))
    intercept, slope = _calibrated(totals, risks)

    blanks = []
    for name, values in points.items():
        # Not measuring a finding must leave the overall risk as it is.
        others = intercept + slope * (totals - values[usual[name]])
        lift = _shift(others, float(risks.mean()), slope * values[usual[name]].mean())
        blanks.append(np.clip(lift / slope, 0, values.max()))
    findings = [
        _merged(columns[name], values, blank)
        for (name, values), blank in zip(points.items(), _rounded_together(blanks), strict=True)
    ]
    highest = sum(max(finding.points) for finding in findings)
    return Scorecard(
        target.name,
        tuple(findings),
        tuple(name for name in target.evidence if name not in points),
        risk_groups(totals, risks)
        if items
        else risk_entries(highest, intercept, slope, float(risks.mean())),
        (intercept, slope),
    )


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
            marks = np.unique([*_round_numbers(term.knots, declared), *declared])
            columns[name] = Column(name, cuts=_best_cuts(values, effect, marks, most))
    return columns


def _round_numbers(knots: Floats, declared: tuple[float, ...]) -> list[float]:
    """The roundest number near each knot but the first, unless a declared threshold is there."""
    edges = [*((knots[:-1] + knots[1:]) / 2).tolist(), float(knots[-1])]
    marks = []
    for knot, (low, high) in zip(knots[1:].tolist(), pairwise(edges), strict=True):
        power = math.ceil(math.log10(high - low)) + 1
        steps = (part * 10.0**p for p in range(power, power - 3, -1) for part in (1, 0.5))
        rounded = (float(f"{round(knot / step) * step:.12g}") for step in steps)
        marks.append(next((x for x in (*declared, *rounded) if low < x <= high), knot))
    return marks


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

    def alone(name: str) -> float:
        mass = np.bincount(states[name], weights)
        return float((np.bincount(states[name], weights * centred) ** 2 / mass.clip(1e-12)).sum())

    names = [n for n, c in columns.items() if len(c.states) > 1 and lines_for(c) <= MOST_LINES]
    names = sorted(names, key=alone, reverse=True)[:MOST_CANDIDATES]
    ends = np.cumsum([0, *(len(columns[name].states) for name in names)]).tolist()
    spans = dict(zip(names, map(slice, ends, ends[1:]), strict=True))
    design = np.zeros((len(centred), ends[-1] + 1))
    for name, span in spans.items():
        design[np.arange(len(centred)), span.start + states[name]] = 1
    design[:, -1] = centred
    design = (design - weights @ design) * np.sqrt(weights)[:, None]
    gram = design.T @ design + 1e-9 * np.eye(design.shape[1])

    left, room, chosen = gram.copy(), MOST_LINES, []
    while fitting := [n for n in names if n not in chosen and lines_for(columns[n]) <= room]:
        gains = [
            left[-1, span] @ np.linalg.solve(left[span, span], left[span, -1])
            for span in map(spans.__getitem__, fitting)
        ]
        # Where everything fits on the page, nothing that earns a point is left out.
        if max(gains) <= LEAST_GAIN * gram[-1, -1] and len(names) > MOST_LINES:
            break
        chosen.append(name := fitting[int(np.argmax(gains))])
        room, span = room - lines_for(columns[name]), spans[name]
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


def _calibrated(totals: Integers, risks: Floats) -> tuple[float, float]:
    """The logistic curve through the model's risks at each total."""
    design = np.column_stack([np.ones(len(totals)), totals])
    line = np.linalg.lstsq(design, logit(risks))[0].astype(float)
    # The slight prior serves a card on which every total is the same.
    line = fit_logistic(design, risks, mean=line, precision=1e-9, tolerance=1e-4).coefficients
    return float(line[0]), float(line[1])


def _shift(log_odds: Floats, mean_risk: float, start: float) -> float:
    """What to add to every patient's log-odds for their risks to average `mean_risk`."""
    ones, aim = np.ones((len(log_odds), 1)), np.full(len(log_odds), mean_risk)
    fit = fit_logistic(ones, aim, offset=log_odds, mean=np.array([start]), tolerance=1e-2)
    return float(fit.coefficients[0])


def _rounded_together(values: list[float]) -> list[int]:
    """Whole numbers with the nearest whole sum, lest many gaps pile up their rounding errors."""
    whole = np.floor(values).astype(int)
    whole[np.argsort(whole - values, kind="stable")[: round(sum(values)) - whole.sum()]] += 1
    return [int(value) for value in whole]


def _merged(column: Column, points: Integers, not_measured: int) -> Finding:
    """Neighbouring bands with equal points become one."""
    if column.levels:
        return Finding(column, tuple(points.tolist()), not_measured)
    changes = np.flatnonzero(np.diff(points))
    banded = Column(column.name, cuts=tuple(column.cuts[at] for at in changes))
    return Finding(banded, tuple(points[[0, *changes + 1]].tolist()), not_measured)
