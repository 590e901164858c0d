"""Stays as states in slices: worst values, banded, filled forward and imputed."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.errors import DataError
from bayeside.core.messages import listing
from bayeside.evidence.timeline.landmarking import by_id
from bayeside.evidence.timeline.longitudinal_cohort import LongitudinalCohort
from bayeside.evidence.timeline.options import States, TimelineOptions
from bayeside.evidence.timeline.scenarios import bounds_of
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


@dataclass(frozen=True, eq=False)
class StateSequences:
    variables: tuple[Banded, ...]
    # (variable, patient, slice), filled forward. Until measured it is -1, or "not measured".
    codes: Integers
    # The slice in which each stay ended or was censored. It may lie beyond the panel.
    ended: Integers
    had_event: Flags
    censored: Flags

    @property
    def slices(self) -> int:
        return int(self.codes.shape[2])

    def take(self, rows: Flags) -> "StateSequences":
        fates = self.ended[rows], self.had_event[rows], self.censored[rows]
        return StateSequences(self.variables, self.codes[:, rows], *fates)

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


def panel_patients(ward: LongitudinalCohort) -> tuple[Integers, int]:
    """The patients that the network may learn from, in order of id, and the number of slices."""
    fate, width = ward.fate, ward.stays.clock.width
    patient = np.argsort(by_id(ward.records))
    patient = patient[(fate.at_risk(-np.inf) & ~np.isnan(ward.records.first))[patient]]
    lengths = np.sort(slice_number(fate.time[patient], width))
    slices = int(np.clip(lengths[-FEWEST_FOR_MEAN:][0] + 1, 2, MOST_SLICES))
    return patient[:: math.ceil(len(patient) * slices * len(ward.variables) / MOST_CELLS)], slices


def learn_panel(
    ward: LongitudinalCohort, patient: Integers, slices: int, learning: Flags | None = None
) -> StateSequences:
    """Directions, terciles and means are learned from the `learning` ones among these patients."""
    fate, width = ward.fate, ward.stays.clock.width
    ended = slice_number(fate.time[patient], width)
    slicer = _Slicer(
        ward, patient, slices, np.ones(len(patient), bool) if learning is None else learning
    )
    tracks = {name: ward.records.tracks[name] for name in ward.evidence[fate.name]}
    for other in list(ward.fates.values())[1:]:
        happened = np.flatnonzero(other.event)
        whose, when = (
            np.append(patient, happened),
            np.append(np.full(len(patient), -1.0), other.time[happened]),
        )
        states = pd.Series(typed_as(np.repeat([0.0, 1.0], [len(patient), len(happened)]), BINARY))
        tracks[other.name] = Track.of(states, whose, when)
    found = [banded for name in sorted(tracks) if (banded := slicer.banded(name, tracks[name]))]
    dynamic = sorted((each for each in found if not each[0].static), key=slicer.priority)
    spare = {variable.name for variable, _ in dynamic[MOST_DYNAMIC:]}
    found = [each for each in found if each[0].name not in spare]
    shape = (len(found), len(patient), slices)
    codes = np.array([each[1] for each in found], np.int8).reshape(shape)
    variables = tuple(each[0] for each in found)
    return StateSequences(variables, codes, ended, fate.event[patient], fate.censored[patient])


@dataclass(frozen=True, eq=False)
class _Slicer:
    ward: LongitudinalCohort
    patient: Integers
    slices: int
    learning: Flags

    def banded(self, name: str, track: Track) -> tuple[Banded, Integers] | None:
        """A variable with its filled states, unless it is of no use."""
        ward, width = self.ward, self.ward.stays.clock.width
        rule = TimelineOptions.of(ward.study).states.get(name, States())
        if not rule.not_measured and ward.study.variable(name).missing_is_informative:
            rule = rule.model_copy(update={"not_measured": "not measured"})
        worse = self._direction(name, track)
        until = np.full(len(self.patient), (self.slices - 1e-5) * width)
        values = sliced(track, self.patient, until, width, worse or "latest")
        if name in ward.records.static:
            values[:, 0], values[:, 1:] = latest(track, self.patient, until), np.nan
        known = ~np.isnan(values) & self.learning[:, None]
        wanted = bool(rule.not_measured or self._conditions(name))
        rare = known.any(axis=1).sum() < max(LEAST_MEASURED * self.learning.sum() * (not wanted), 1)
        if rare or len(track.levels) > MOST_LEVELS:
            return None
        cuts: tuple[float, ...] = ()
        if track.levels and rule.by:
            mend = declaring(name, 'type = "number"')
            raise DataError(
                f"{name!r} has thresholds, but reads as a category. If it is not, {mend}."
            )
        if track.levels:
            states, numbers = track.levels, values
        elif rule.by:
            states, numbers = self._by_group(name, rule, values)
        else:
            cuts = self._cuts(name, values[known])[:MOST_LEVELS]
            states = band_names(cuts)
            numbers = np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values, "right"))
        means = (
            ()
            if track.levels
            else _means(values, np.where(known, numbers, np.nan), len(states), cuts)
        )
        filled = filled_forward(numbers)
        if rule.not_measured:
            filled[np.isnan(filled) & self._all_hold(rule.when)[:, None]] = len(states)
            states = (*states, rule.not_measured)
        seen = filled[self.learning]
        changing = np.fmin.reduce(seen, axis=1) < np.fmax.reduce(seen, axis=1)
        scripted = any(getattr(condition, "since", 0) for condition in self._conditions(name))
        static = changing.sum() < LEAST_CHANGING * known.any(axis=1).sum() and not scripted
        static = bool(static and name not in ward.fates)
        counts = np.bincount(numbers[known & ~np.isnan(numbers)].astype(int), minlength=len(states))
        if len(states) < 2 or not counts.any():
            return None
        shares = tuple((counts / counts.sum()).round(3).tolist())
        variable = Banded(name, states, static, shares, means, cuts, worse)
        return variable, np.nan_to_num(filled, nan=-1).astype(np.int8)

    def priority(self, found: tuple[Banded, Integers]) -> tuple[bool, float]:
        """First those that the study names, then those that go most with the outcome."""
        variable, codes = found
        study, outcome = self.ward.study, self.ward.fate.event[self.patient[self.learning]]
        named = {*self.ward.fates, *TimelineOptions.of(study).states}.union(*study.arcs.required)
        states = np.ma.masked_less(codes[self.learning], 0).mean(axis=1)
        centred = (states - states.mean()).filled(0.0)
        link = abs(centred @ outcome) / (np.linalg.norm(centred) or 1.0)
        return not (variable.name in named or self._conditions(variable.name)), -float(link)

    def _direction(self, name: str, track: Track) -> Literal["high", "low"] | None:
        """As declared, else the side on which patients with the event lie on average."""
        if declared := self.ward.study.variable(name).worse:
            return declared
        if len(track.levels) > 2 or name in self.ward.records.static:
            return None
        count, learners = len(self.ward.records.ids), self.patient[self.learning]
        sizes = np.bincount(track.patient, minlength=count)[learners]
        means = (
            np.bincount(track.patient, track.value, count)[learners][sizes > 0] / sizes[sizes > 0]
        )
        outcome = self.ward.fate.event[learners][sizes > 0]
        ranks = pd.Series(means).rank().to_numpy()
        rising = name in self.ward.fates or outcome @ (ranks - (len(ranks) + 1) / 2) >= 0
        return "high" if rising else "low"

    def _conditions(self, name: str) -> list[Condition]:
        scenarios = TimelineOptions.of(self.ward.study).scenarios
        every = (c for s in scenarios for c in (*s.baseline, *s.observe, *s.intervene))
        return [condition for condition in every if condition.column == name]

    def _cuts(self, name: str, values: Floats) -> tuple[float, ...]:
        """The thresholds, else those that the scenarios imply, else terciles of unfilled values."""
        if declared := self.ward.study.variable(name).thresholds:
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
                f"The study gives no thresholds of {name!r} where {rule.by!r} is "
                f"{listing(map(str, group[missed].unique()))}. Add them."
            )
        names = rule.names or tuple(f"band {n + 1}" for n in range(len(cuts) + 1))
        return names, np.where(np.isnan(values), np.nan, numbers)

    def _all_hold(self, conditions: tuple[Condition, ...]) -> Flags:
        tests = [holds(c, self._baseline(c.column)) == 1 for c in conditions]
        return np.asarray(np.all([np.ones(len(self.patient), dtype=bool), *tests], axis=0))

    def _baseline(self, name: str) -> pd.Series:
        """Another variable, as it was known by the end of the first slice."""
        records = self.ward.records
        if name not in records.tracks:
            raise DataError(f"[timeline.states] names {name!r}, which is no variable of the files.")
        until = np.inf if name in records.static else self.ward.stays.clock.width * (1 - 1e-5)
        values = latest(records.tracks[name], self.patient, np.full(len(self.patient), until))
        return pd.Series(typed_as(values, records.tracks[name].levels))


def _means(
    values: Floats, numbers: Floats, states: int, cuts: tuple[float, ...]
) -> tuple[float, ...]:
    """A state with too few patients stands at its border, so that it tells nobody's value."""
    means = []
    for state in range(states):
        inside = numbers == state
        if inside.any(axis=1).sum() >= FEWEST_FOR_MEAN:
            mean = values[inside].mean()
        elif not cuts:
            mean = values[~np.isnan(numbers)].mean()
        else:
            borders = (
                cuts[0] - 0.01 * (abs(cuts[0]) or 1),
                *cuts,
                cuts[-1] + 0.02 * (abs(cuts[-1]) or 1),
            )
            mean = (borders[state] + borders[state + 1]) / 2
        means.append(float(f"{mean:.5g}"))
    return tuple(means)
