"""Repeated measurements by patient and time, and cutting them into slices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, Integers, as_floats
from bayeside.study import Study
from bayeside.study.derived import derive

Pick = Literal["latest", "high", "low"]


@dataclass(frozen=True, eq=False)
class Track:
    """One variable's values in order of patient and time. A category's are level numbers."""

    levels: tuple[str, ...]
    patient: Integers
    # -inf for what is known from admission.
    time: Floats
    value: Floats

    @classmethod
    def of(cls, series: pd.Series, patient: Integers, time: Floats) -> "Track":
        """From typed cells in any order. Values with the same time are merged."""
        levels = tuple(series.cat.categories) if series.dtype == "category" else ()
        numbers = as_floats(series)
        kept = np.flatnonzero(~np.isnan(numbers) & ~np.isnan(time))
        kept = kept[in_order(patient[kept], time[kept])]
        patient, time, numbers = patient[kept], time[kept], numbers[kept]
        new = np.ones(len(kept), dtype=bool)
        new[1:] = (patient[1:] != patient[:-1]) | (time[1:] != time[:-1])
        starts, numbers = np.flatnonzero(new), numbers[in_order(new.cumsum(), numbers)]
        sizes = np.diff(starts, append=len(kept))
        # The median, so that neither the order of rows nor a repeated row matters much.
        upper = numbers[starts + sizes // 2]
        merged = upper if levels else (upper + numbers[starts + (sizes - 1) // 2]) / 2
        return cls(levels, patient[starts], time[starts], merged)

    def take(self, rows: Flags) -> "Track":
        return Track(self.levels, self.patient[rows], self.time[rows], self.value[rows])

    def firsts(self) -> "Track":
        """Each patient's first value."""
        return self.take(np.diff(self.patient, prepend=-1) > 0)


@dataclass(frozen=True, eq=False)
class Records:
    """Patients' rows: never write them out."""

    ids: pd.Index
    tracks: Mapping[str, Track]
    static: frozenset[str]

    @property
    def dynamic(self) -> list[str]:
        return [name for name in self.tracks if name not in self.static]

    @cached_property
    def first(self) -> Floats:
        """The time of each patient's first value, or NaN."""
        first = np.full(len(self.ids), np.nan)
        for track in self.tracks.values():
            timed = np.isfinite(track.time)
            np.fmin.at(first, track.patient[timed], track.time[timed])
        return first


def slice_number(time: Floats, width: float) -> Integers:
    """Counted from 0, which also takes what came just before admission."""
    return np.floor(np.clip(time, 0, None) / width + 1e-6).astype(np.int64)


def latest(track: Track, patient: Integers, time: Floats) -> Floats:
    """Each patient's last value up to and including a time, or NaN."""
    return np.append(track.value, np.nan)[_last_rows(track, patient, time)]


def sliced(
    track: Track | None, patient: Integers, time: Floats, width: float, pick: Pick = "latest"
) -> Floats:
    """A row for each patient and time, and a column per slice, using no later record.

    A slice holds its latest, highest or lowest value, or NaN where it has none.
    """
    current = slice_number(time, width)
    values = np.full((len(time), current.max(initial=0) + 1), np.nan)
    if track is None or not len(track.value):
        return values
    numbers = slice_number(track.time, width)
    closes = np.append((np.diff(track.patient) != 0) | (np.diff(numbers) != 0), True)
    running = track.value
    if pick != "latest":
        groups = pd.Series(running).groupby(np.cumsum(closes) - closes)
        running = (groups.cummax() if pick == "high" else groups.cummin()).to_numpy()
    last = _last_rows(track, patient, time)
    # Every slice that closed before a row's last record, and then that record's own.
    closing = np.flatnonzero(closes)
    begins = np.searchsorted(track.patient[closing], patient)
    counts = (np.searchsorted(closing, last) - begins).clip(0)
    rows = np.repeat(np.arange(len(time)), counts)
    taken = closing[np.arange(len(rows)) + np.repeat(begins + counts - counts.cumsum(), counts)]
    values[rows, numbers[taken]] = running[taken]
    rows = np.flatnonzero(last >= 0)
    values[rows, numbers[last[rows]]] = running[last[rows]]
    return values


def filled_forward(values: Floats) -> Floats:
    """Each gap of a (patient, slice) array takes the value before it."""
    sources = np.maximum.accumulate(~np.isnan(values) * np.arange(values.shape[1]), axis=1)
    return np.take_along_axis(values, sources, axis=1)


def typed_as(values: Floats, levels: tuple[str, ...]) -> Floats | pd.Categorical:
    """Measurements as they are, and level numbers as the levels."""
    if not levels:
        return values
    return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(np.int16), levels)


def with_derived(records: Records, study: Study) -> Records:
    """Each derived variable, worked out from the latest values whenever one of them is new."""
    tracks, static = dict(records.tracks), set(records.static)
    for name in study.derivation_order():
        rule = study.derived[name]
        if not any(part in tracks for part in rule.ingredients):
            continue
        parts = {part: tracks[part] for part in (*rule.ingredients, name) if part in tracks}
        patient = np.concatenate([track.patient for track in parts.values()])
        time = np.concatenate([track.time for track in parts.values()])
        frame = {n: typed_as(latest(t, patient, time), t.levels) for n, t in parts.items()}
        result = derive(pd.DataFrame(frame), Study(derived={name: rule}))[name]
        tracks[name] = Track.of(result, patient, time)
        if static >= parts.keys():
            static.add(name)
    return replace(records, tracks=tracks, static=frozenset(static))


def in_order(groups: Integers, values: Floats) -> Integers:
    """The rows by group and then value, with NaN after all others. Quick if they nearly are."""
    return np.argsort(_pairs(groups, values), kind="stable")


def _pairs(groups: Integers, values: Floats) -> np.ndarray:
    """As complex numbers, which sort by their real part and then the imaginary."""
    pairs = np.empty(len(values), complex)
    pairs.real, pairs.imag = groups, values
    return pairs


def _last_rows(track: Track, patient: Integers, time: Floats) -> Integers:
    rows = np.searchsorted(_pairs(track.patient, track.time), _pairs(patient, time), "right") - 1
    return np.where(np.append(track.patient, -1)[rows] == patient, rows, -1)
