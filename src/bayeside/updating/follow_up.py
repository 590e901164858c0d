"""Updating a model that was learned from follow-up.

A batch first revises how the risk grows with time. Given that, its follow-up is a logistic
likelihood for the weights, as in `fitting.proportional_odds`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.logistic import expit, logit, maximise
from bayeside.core.messages import Message
from bayeside.fitting.proportional_odds import Intervals, ProportionalOdds
from bayeside.fitting.sites import SiteCodes
from bayeside.model import RiskModel, Target
from bayeside.model.horizons import Baseline
from bayeside.model.outcome import Outcome
from bayeside.model.sites import shifted
from bayeside.network import Gaussian
from bayeside.updating.converting import overall_log_odds

# The variance by which the logarithm of a gap between intercepts may differ in a new batch.
GAP_DRIFT = 0.25**2
# While the gaps are revised, the batch's level and slope may differ from the model's by these.
LEVEL_VARIANCE, SLOPE_VARIANCE = 1.0, 0.25


class TimedRows(NamedTuple):
    """A batch's follow-up, and what is added to a target's log-odds at each of its times."""

    rows: Intervals
    by_time: Floats


def timed_rows(
    model: RiskModel, batch: pd.DataFrame, name: str, outcome: Outcome
) -> TimedRows | None:
    """Where the target has a baseline. Of the rows that are observed.

    An outcome with no times is the status at the first horizon.
    """
    target = model.target(name)
    first = model.target(target.outcome)
    if not (target.horizon and first.horizon and first.baseline):
        return None
    times, shifts = np.array(first.baseline.times), first.baseline.shifts_from(target.horizon.time)
    if outcome.horizon is None:
        rows = Intervals.of_binary(outcome[outcome.observed])
        return TimedRows(rows, shifts[times == first.horizon.time])
    return TimedRows(_intervals(model, batch, first, outcome), shifts)


def _intervals(model: RiskModel, batch: pd.DataFrame, first: Target, outcome: Outcome) -> Intervals:
    """A batch may end within an interval, so the model says how the risk grows there."""
    assert first.baseline
    risks = expit(overall_log_odds(model.plan(first.name)) + np.array(first.baseline.shifts))
    sites = SiteCodes.of_frame(batch).codes[outcome.observed]
    return Intervals.of(outcome[outcome.observed], np.array(first.baseline.times), risks, sites)


def at_every_horizon(model: RiskModel, outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """Follow-up that reaches only one horizon of an outcome still bears on the others."""
    joined: dict[str, Outcome] = {}
    for name, y in outcomes.items():
        own = model.target(name).outcome
        if own != name and y.horizon is None:
            outcome = model.study.labels(name)
            raise DataError(Message("updating.later_horizon_untimed", outcome=outcome))
        joined[own] = y.only(joined[own].observed) if own in joined else y
    return {
        t.name: y.at(t.horizon.time) if t.horizon and y.horizon else y
        for t in model.targets
        for own, y in joined.items()
        if own == t.outcome
    }


def with_revised_baselines(
    model: RiskModel, batch: pd.DataFrame, outcomes: Mapping[str, Outcome]
) -> RiskModel:
    targets = []
    for target in model.targets:
        y = outcomes.get(target.name)
        if target.baseline and target.horizon and y is not None and y.horizon is not None:
            score = logit(model.risks(batch[y.observed], target.name))
            revised = _revised(
                target.baseline,
                _intervals(model, batch, target, y),
                score,
                target.horizon.time,
            )
            target = replace(target, baseline=revised)
        targets.append(target)
    return replace(model, targets=tuple(targets))


def _revised(old: Baseline, rows: Intervals, score: Floats, horizon: float) -> Baseline:
    """Each gap has a conjugate prior: the events that it rests on, less an allowance for drift."""
    times, gaps = np.array(old.times), np.diff(old.shifts)
    events = np.array(old.events).clip(1)
    events /= 1 + GAP_DRIFT * events
    design = np.column_stack([np.ones(len(score)), score - score.mean()])
    likelihood = ProportionalOdds(design, rows, score + old.shifts[0], events[1:], gaps)
    precision = np.append([1 / LEVEL_VARIANCE, 1 / SLOPE_VARIANCE], 0 * gaps)
    found = maximise(likelihood, np.append([0.0, 0.0], gaps), precision=precision, tolerance=1e-4)
    # Rounded, as any sum over a batch is.
    gaps = np.array([float(f"{gap:.2g}") for gap in found.coefficients[2:]])
    shifts = np.cumsum(np.append(0, gaps))
    return Baseline.of(times, shifts - shifts[times == horizon], old.events + rows.events)


def tied(model: RiskModel, outcomes: Iterable[str]) -> RiskModel:
    """With the first horizon's weights at every other, so that risks never fall with time."""
    nodes = []
    for outcome in outcomes:
        first, baseline = model.network.additive[outcome], model.target(outcome).baseline
        for name, horizon in model.horizons(outcome).items() if baseline else ():
            assert baseline
            at = baseline.times.index(horizon.time)
            covariance = model.network.additive[name].moments.covariance
            node = replace(first, name=name, posterior=(Gaussian(first.moments.mean, covariance),))
            nodes.append(shifted(node, baseline.shifts[at], _shape_variance(baseline, at)))
    return model.with_nodes(nodes)


def _shape_variance(baseline: Baseline, at: int) -> float:
    """Of one intercept about the mean of all, which the weights' likelihood takes as known."""
    events, gaps = np.array(baseline.events).clip(1), np.diff(baseline.shifts)
    along = (np.arange(len(gaps)) < at) - (1 - events.cumsum()[:-1] / events.sum())
    return float((along * gaps) ** 2 @ (1 / events[1:]))
