"""Stays as sequences of states: each slice's worst value, banded, filled forward and imputed."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing
from bayeside.evidence.timeline.landmarking import by_id
from bayeside.evidence.timeline.longitudinal_cohort import LongitudinalCohort
from bayeside.evidence.timeline.options import States, TimelineOptions
from bayeside.evidence.timeline.simulation import actuarial_counts, bounds_of
from bayeside.fitting.discretisation import describe
from bayeside.fitting.imputation import impute
from bayeside.model.dynamics import Banded
from bayeside.model.longitudinal import (
    Track,
    filled_forward,
    latest,
    slice_number,
    sliced,
    typed_as,
)
from bayeside.study import BINARY, Condition, Variable
from bayeside.study.column import band_names
from bayeside.study.derived import holds
from bayeside.study.syntax import declaring

# The network covers this many slices of a stay, and learns from this many cells at most.
MOST_SLICES = 100
MOST_CELLS = 30_000_000
MOST_LEVELS = 20
MOST_DYNAMIC = 40
# A variable stays out of the network unless this share of patients ever had it measured.
LEAST_MEASURED = 0.2
# A variable is static unless it changed its state in this share of the patients measured.
LEAST_CHANGING = 0.05
# A state's mean is kept only if this many patients are behind it.
FEWEST_FOR_MEAN = 5
NEIGHBOURS = 10
NOT_MEASURED = "not measured"


@dataclass(frozen=True, eq=False)
class StateSequences:
    variables: tuple[Banded, ...]
    # (variable, patient, slice), filled forward. Until measured it is -1, or "not measured".
    codes: Integers
    # The slice in which each stay ended or was censored. It may lie beyond the last slice.
    ended: Integers
    had_event: Flags
    censored: Flags

    @property
    def slices(self) -> int:
        return int(self.codes.shape[2])

    def names(self, *, static: bool) -> list[str]:
        return [variable.name for variable in self.variables if variable.static == static]

    def counts(self) -> Floats:
        return actuarial_counts(self.ended, self.had_event, self.censored, self.slices)

    def take(self, rows: Flags) -> "StateSequences":
        ends = self.ended[rows], self.had_event[rows], self.censored[rows]
        return StateSequences(self.variables, self.codes[:, rows], *ends)

    def imputed(self) -> Integers:
        """`codes`, with first-slice gaps taken from the nearest patients, and carried on.

        Neighbours are sought in the first slice alone, so neither outcome nor future has a say.
        """
        first = impute(self.codes[:, :, 0], NEIGHBOURS)
        usual = [np.argmax(variable.shares) for variable in self.variables]
        first = np.where(first < 0, np.array(usual, np.int8)[:, None], first)
        return self.completed(self.codes, first)

    def completed(self, codes: Integers, first: Integers) -> Integers:
        """`codes`, with the `first` slice's states in its gaps, and for static variables."""
        static = np.array([variable.static for variable in self.variables])
        return np.where(
            (codes < 0) | static[:, None, None], first[:, :, None].astype(np.int8), codes
        )


def sequence_patients(cohort: LongitudinalCohort) -> tuple[Integers, int]:
    """The patients that the network may learn from, in order of id, and the number of slices."""
    outcome, width = cohort.outcome, cohort.clock.width
    patient = np.argsort(by_id(cohort.records))
    patient = patient[(outcome.at_risk(-np.inf) & ~np.isnan(cohort.records.first))[patient]]
    lengths = np.sort(slice_number(outcome.time[patient], width))
    slices = int(np.clip(lengths[-FEWEST_FOR_MEAN:][0] + 1, 2, MOST_SLICES))
    return patient[:: math.ceil(len(patient) * slices * len(cohort.variables) / MOST_CELLS)], slices


def learn_sequences(
    cohort: LongitudinalCohort, patient: Integers, slices: int, learning: Flags | None = None
) -> StateSequences:
    """Directions, terciles and means are learned from the `learning` ones among these patients."""
    outcome, width = cohort.outcome, cohort.clock.width
    ended = slice_number(outcome.time[patient], width)
    learning = np.ones(len(patient), bool) if learning is None else learning
    discretiser = _Discretiser(cohort, patient, slices, learning)
    tracks = {name: cohort.records.tracks[name] for name in cohort.evidence[outcome.name]}
    for other in list(cohort.outcomes.values())[1:]:
        happened = np.flatnonzero(other.event)
        whose = np.append(patient, happened)
        when = np.append(np.full(len(patient), -1.0), other.time[happened])
        states = pd.Series(typed_as(np.repeat([0.0, 1.0], [len(patient), len(happened)]), BINARY))
        tracks[other.name] = Track.of(states, whose, when)
    found = [
        banded for name in sorted(tracks) if (banded := discretiser.banded(name, tracks[name]))
    ]
    dynamic = sorted((each for each in found if not each[0].static), key=discretiser.priority)
    spare = {variable.name for variable, _ in dynamic[MOST_DYNAMIC:]}
    found = [each for each in found if each[0].name not in spare]
    shape = (len(found), len(patient), slices)
    codes = np.array([each[1] for each in found], np.int8).reshape(shape)
    variables = tuple(each[0] for each in found)
    return StateSequences(
        variables, codes, ended, outcome.event[patient], outcome.censored[patient]
    )


@dataclass(frozen=True, eq=False)
class _Discretiser:
    cohort: LongitudinalCohort
    patient: Integers
    slices: int
    learning: Flags

    def banded(self, name: str, track: Track) -> tuple[Banded, Integers] | None:
        """A variable with its filled states, unless it is of no use."""
        cohort, width = self.cohort, self.cohort.clock.width
        rule = TimelineOptions.of(cohort.study).states.get(name, States())
        if not rule.not_measured and cohort.study.variable(name).missing_is_informative:
            rule = rule.model_copy(update={"not_measured": NOT_MEASURED})
        worse = self._direction(name, track)
        until = np.full(len(self.patient), (self.slices - 1e-5) * width)
        values = sliced(track, self.patient, until, width, worse or "latest")
        if name in cohort.records.static:
            values[:, 0], values[:, 1:] = latest(track, self.patient, until), np.nan
        known = ~np.isnan(values) & self.learning[:, None]
        wanted = bool(rule.not_measured or self._conditions(name))
        rare = known.any(axis=1).sum() < max(LEAST_MEASURED * self.learning.sum() * (not wanted), 1)
        if rare or len(track.levels) > MOST_LEVELS:
            return None
        cuts: tuple[float, ...] = ()
        if track.levels and rule.by:
            mend = declaring(name, 'type = "number"')
            raise DataError(Message("timeline.thresholds_for_category", name=name, advice=mend))
        if track.levels:
            states, numbers = track.levels, values
        elif rule.by:
            states, numbers = self._by_group(name, rule, values)
        else:
            cuts = self._cuts(name, values[known])[:MOST_LEVELS]
            states = band_names(cuts)
            numbers = np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values, "right"))
        learned = np.where(known, numbers, np.nan)
        means = () if track.levels else _means(values, learned, len(states), cuts)
        filled = filled_forward(numbers)
        if rule.not_measured:
            filled[np.isnan(filled) & self._all_hold(rule.when)[:, None]] = len(states)
            states = (*states, rule.not_measured)
        seen = filled[self.learning]
        changing = np.fmin.reduce(seen, axis=1) < np.fmax.reduce(seen, axis=1)
        in_scenario = any(getattr(condition, "since", 0) for condition in self._conditions(name))
        static = changing.sum() < LEAST_CHANGING * known.any(axis=1).sum() and not in_scenario
        static = bool(static and name not in cohort.outcomes)
        counts = np.bincount(numbers[known & ~np.isnan(numbers)].astype(int), minlength=len(states))
        if len(states) < 2 or not counts.any():
            return None
        shares = tuple((counts / counts.sum()).round(3).tolist())
        variable = Banded(name, states, static, shares, means, cuts, worse)
        return variable, np.nan_to_num(filled, nan=-1).astype(np.int8)

    def priority(self, found: tuple[Banded, Integers]) -> tuple[bool, float]:
        """First those that the study names, then those that go most with the outcome."""
        variable, codes = found
        study, outcome = self.cohort.study, self.cohort.outcome.event[self.patient[self.learning]]
        named = {*self.cohort.outcomes, *TimelineOptions.of(study).states}.union(
            *study.arcs.required
        )
        states = np.ma.masked_less(codes[self.learning], 0).mean(axis=1)
        centred = (states - states.mean()).filled(0.0)
        link = abs(centred @ outcome) / (np.linalg.norm(centred) or 1.0)
        return not (variable.name in named or self._conditions(variable.name)), -float(link)

    def _direction(self, name: str, track: Track) -> Literal["high", "low"] | None:
        """As declared, else the side on which patients with the event lie on average."""
        if declared := self.cohort.study.variable(name).worse:
            return declared
        if len(track.levels) > 2 or name in self.cohort.records.static:
            return None
        count, learners = len(self.cohort.records.ids), self.patient[self.learning]
        sizes = np.bincount(track.patient, minlength=count)[learners]
        sums = np.bincount(track.patient, track.value, count)[learners]
        means = sums[sizes > 0] / sizes[sizes > 0]
        outcome = self.cohort.outcome.event[learners][sizes > 0]
        ranks = pd.Series(means).rank().to_numpy()
        rising = name in self.cohort.outcomes or outcome @ (ranks - (len(ranks) + 1) / 2) >= 0
        return "high" if rising else "low"

    def _conditions(self, name: str) -> list[Condition]:
        scenarios = TimelineOptions.of(self.cohort.study).scenarios
        every = (c for s in scenarios for c in (*s.baseline, *s.observe, *s.intervene))
        return [condition for condition in every if condition.column == name]

    def _cuts(self, name: str, values: Floats) -> tuple[float, ...]:
        """The thresholds, else those that the scenarios imply, else terciles of unfilled values."""
        if declared := self.cohort.study.variable(name).thresholds:
            return declared
        whole = not (values % 1).any()
        implied = {
            bound + (whole and bound in (condition.above, condition.at_most))
            for condition in self._conditions(name)
            for bound in bounds_of(condition)
        }
        distinct, counts = np.unique(values, return_counts=True)
        if not implied and len(distinct) <= 4 and counts.min() >= FEWEST_FOR_MEAN:
            implied = set(distinct[1:].tolist())
        return tuple(sorted(implied)) or describe(pd.Series(values), Variable(), 3)[0].cuts

    def _by_group(self, name: str, rule: States, values: Floats) -> tuple[tuple[str, ...], Floats]:
        numbers, group = np.full(values.shape, np.nan), self._baseline(rule.by or "")
        for level, cuts in rule.thresholds.items():
            rows = holds(Condition(column=rule.by or "", equals=(level,)), group) == 1
            numbers[rows] = np.searchsorted(cuts, values[rows], "right")
        if (missed := group.notna() & np.isnan(numbers[:, 0])).any():
            raise DataError(
                Message(
                    "timeline.thresholds_missing",
                    name=name,
                    by=rule.by,
                    levels=listing(map(str, group[missed].unique())),
                )
            )
        names = rule.names or tuple(f"band {n + 1}" for n in range(len(cuts) + 1))
        return names, np.where(np.isnan(values), np.nan, numbers)

    def _all_hold(self, conditions: tuple[Condition, ...]) -> Flags:
        tests = [holds(c, self._baseline(c.column)) == 1 for c in conditions]
        return np.asarray(np.all([np.ones(len(self.patient), dtype=bool), *tests], axis=0))

    def _baseline(self, name: str) -> pd.Series:
        """Another variable, as it was known by the end of the first slice."""
        records = self.cohort.records
        if name not in records.tracks:
            raise DataError(Message("timeline.unknown_in_states", name=name))
        until = np.inf if name in records.static else self.cohort.clock.width * (1 - 1e-5)
        values = latest(records.tracks[name], self.patient, np.full(len(self.patient), until))
        return pd.Series(typed_as(values, records.tracks[name].levels))


def _means(
    values: Floats, numbers: Floats, states: int, cuts: tuple[float, ...]
) -> tuple[float, ...]:
    """Each state's mean. With too few patients it is the midpoint, which discloses no value."""
    means = []
    for state in range(states):
        inside = numbers == state
        if inside.any(axis=1).sum() >= FEWEST_FOR_MEAN:
            mean = values[inside].mean()
        elif not cuts:
            mean = values[~np.isnan(numbers)].mean()
        else:
            low, high = cuts[0] - 0.01 * (abs(cuts[0]) or 1), cuts[-1] + 0.02 * (abs(cuts[-1]) or 1)
            borders = (low, *cuts, high)
            mean = (borders[state] + borders[state + 1]) / 2
        means.append(float(f"{mean:.5g}"))
    return tuple(means)
