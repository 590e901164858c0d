"""A model as whole points per finding, short enough for one printed page.

The points are fitted to the model's own risks for invented patients, so a finding that is
kept also stands in for the related ones that are left out. No real patient is needed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import DataError, refuse
from bayeside.core.logistic import Logistic, expit, fit_logistic, logit, maximise
from bayeside.core.messages import Message, series
from bayeside.model.card_points import MOST_LINES, many_points
from bayeside.model.encoders import code
from bayeside.model.model import HoldsModel, RiskModel, Target
from bayeside.model.score_examples import PATIENTS, Examples, examples
from bayeside.model.score_points import few_points
from bayeside.model.score_tables import Table, risk_entries, risk_groups
from bayeside.study import Column
from bayeside.study.risk_bands import by_outcome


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
    invented = examples(model, outcome)
    return [_card(invented, items) for items in sizes]


def _card(invented: Examples, items: int | None) -> Scorecard:
    columns, points = few_points(invented, items) if items else many_points(invented)
    target, risks = invented.target, invented.risks[:PATIENTS]
    usual = {name: code(invented.patients[name], columns[name])[0][:PATIENTS] for name in points}
    totals = sum((points[name][usual[name]] for name in points), np.zeros(PATIENTS, int))
    intercept, slope = _calibrated(totals, risks)

    blanks, overall = [], float(risks.mean())
    for name, values in points.items():
        # Not measuring a finding must leave the overall risk as it is.
        own = values[usual[name]]
        counts = np.bincount(totals - own)
        others = intercept + slope * np.arange(len(counts))
        lift = _shift(others, counts, overall, slope * own.mean())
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
        risk_groups(totals, risks, _thresholds(invented.model, target))
        if items
        else risk_entries(highest, intercept, slope, overall),
        (intercept, slope),
    )


def _thresholds(model: RiskModel, target: Target) -> list[float]:
    """The risks at which something is to be done: each band's start, and a panel's cut-off."""
    bands = by_outcome(model.study.risk_bands, [each.name for each in model.targets])[target.name]
    cutoffs = [float(f"{target.cutoff:.2g}")] if target.cutoff else []
    return sorted([*(band.low for band in bands), *cutoffs])


def _calibrated(totals: Integers, risks: Floats) -> tuple[float, float]:
    """The logistic curve through the model's risks at each total."""
    seen = np.flatnonzero(np.bincount(totals))
    design, counts = np.ones((len(seen), 2)), np.bincount(totals)[seen].astype(float)
    design[:, 1] = seen
    means, log_odds = (np.bincount(totals, each)[seen] / counts for each in (risks, logit(risks)))
    roots = np.sqrt(counts)
    line = np.linalg.lstsq(design * roots[:, None], log_odds * roots)[0].astype(float)
    # The slight prior serves a card on which every total is the same.
    fit = fit_logistic(design, means, weight=counts, mean=line, precision=1e-9, tolerance=1e-4)
    return float(fit.coefficients[0]), float(fit.coefficients[1])


def _shift(log_odds: Floats, counts: Integers, mean_risk: float, start: float) -> float:
    """What to add to these log-odds, of so many patients each, for risks to average `mean_risk`."""
    ones, aim = np.ones((len(log_odds), 1)), np.full(len(log_odds), mean_risk)
    given = Logistic(ones, aim, counts.astype(float), log_odds)
    return float(maximise(given, np.array([start]), tolerance=1e-2).coefficients[0])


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
