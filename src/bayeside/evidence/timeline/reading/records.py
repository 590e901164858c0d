"""Repeated measurements, typed: each variable's values by patient and time."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats
from bayeside.core.errors import DataError, Problems
from bayeside.core.messages import counted, listing
from bayeside.core.spelling import fold
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.evidence.timeline.reading.long_table import Entry, LongTable, extremes
from bayeside.evidence.timeline.reading.stays import Stays
from bayeside.model.longitudinal import Records, Track, as_floats
from bayeside.reading.conforming import conform
from bayeside.reading.screening import CONSTANT, CONSTANT_OR_BLANK, reason_to_set_aside
from bayeside.reading.units import check_scale
from bayeside.study import Column

# Facts about a patient that nothing in the stay causes or reveals.
INBORN = re.compile(r"age|sexe?|gender")


def learn_records(
    ledger: LongTable, stays: Stays, outcomes: Sequence[str]
) -> tuple[Records, dict[str, str]]:
    """Type every variable that may predict. Also says why each other was set aside."""
    study, problems = ledger.table.study, Problems()
    spoken_for = [*outcomes, stays.headings.start or "", stays.headings.end or ""]
    spoken_for = [entry.name for name in spoken_for if (entry := ledger.find(name))]
    needed = {part for rule in study.derived.values() for part in rule.ingredients}
    declared = {ledger.require(name).name for name in TimelineOptions.of(study).static}
    tracks, aside = {}, {}
    for name, entry in sorted(ledger.entries.items()):
        if name in spoken_for:
            continue
        with problems.gather():
            reason = reason_to_set_aside(entry.table, name, outcomes)
            if (
                reason in (CONSTANT, CONSTANT_OR_BLANK)
                and study.variable(name).missing_is_informative
            ):
                reason = None
            if reason:
                aside[name] = reason
            if not reason or name in needed:
                tracks[name] = _track(
                    entry, entry.table.typed(name), stays, ledger.ids, name in declared
                )
    problems.refuse()
    first = Records(ledger.ids, tracks, frozenset()).first
    for name in sorted(ledger.beside & tracks.keys()):
        if _varies(tracks[name], len(first)).any() and not study.variable(name).role:
            aside[name] = "it describes the measurement, not the patient"
            del tracks[name]
    once = {name for name, track in tracks.items() if not _varies(track, len(first)).any()}
    static = {n for n in once if INBORN.fullmatch(fold(n)) or _is_there_at_once(tracks[n], first)}
    if late := sorted(once - static - aside.keys()):
        ledger.table.note(
            f"Each patient has one value of {listing(late, 10)}, but not always on the first "
            "record, so it counts from its own time. List what is known at admission as "
            "static = [...] under [timeline] in the study file."
        )
    return _settled(ledger, tracks, static | declared), aside


def conform_records(
    ledger: LongTable, stays: Stays, columns: Sequence[Column], static: Collection[str]
) -> Records:
    """The variables of an existing model. Those that the files lack are unknown."""
    problems, tracks, table = Problems(), {}, ledger.table
    declared = {
        entry.name
        for name in TimelineOptions.of(table.study).static
        if (entry := ledger.find(name))
    }
    for column in columns:
        if entry := ledger.find(column.name):
            with problems.gather():
                series = _conformed(entry, column)
                tracks[column.name] = _track(
                    entry, series, stays, ledger.ids, entry.name in declared
                )
    problems.refuse()
    wanted = [column.name for column in columns]
    if not tracks:
        raise DataError(
            f"{table.name} shares no column with the model, which uses {listing(wanted, 30)}. "
            f"It has {listing(ledger.entries, 30)}. Check that it is the right file, and name "
            "its columns as the model does."
        )
    if absent := [n for n in wanted if n not in tracks and n not in table.study.derived]:
        table.note(f"{table.name} has no {listing(absent, 30)}: taken as not measured.")
    # What the patients file says holds from admission, even if it was repeated in training.
    timeless = {name for name, track in tracks.items() if not np.isfinite(track.time).any()}
    timeless = {name for name in timeless if ledger.require(name).rows is None}
    return _settled(ledger, tracks, {*static, *timeless})


def _conformed(entry: Entry, column: Column) -> pd.Series:
    table = entry.table
    series = conform(table, [Column(entry.name, column.levels)]).frame[entry.name]
    if not column.levels and series.notna().any():
        # Each patient's extremes only: one very ill patient's many values prove no other unit.
        values = pd.Series(series.to_numpy()).dropna()
        groups = values.groupby(entry.patient[values.index])
        rows = np.union1d(groups.idxmin(), groups.idxmax())
        alone = table.subset(entry.name, rows, entry.name)
        check_scale(replace(alone, name=table.name), entry.name, values[rows].to_numpy(), column)
    return series


def _track(entry: Entry, series: pd.Series, stays: Stays, ids: pd.Index, timeless: bool) -> Track:
    if timeless or entry.rows is None:
        entry.per_patient(as_floats(series), ids, "values")
        return Track.of(series, entry.patient, np.full(len(series), -np.inf))
    return Track.of(series, entry.patient, stays.times[entry.rows])


def _varies(track: Track, count: int) -> Flags:
    low, high = extremes(track.value, track.patient, count)
    return low < high


def _is_there_at_once(track: Track, first: Floats) -> bool:
    """Whether it is there from each patient's first record, and so tells no future."""
    known_from = extremes(track.time, track.patient, len(first))[0]
    return not (known_from > np.fmax(first, 0)).any()


def _settled(ledger: LongTable, tracks: dict[str, Track], static: set[str]) -> Records:
    """Only static variables may do without a time, and they keep their first value."""
    first = Records(ledger.ids, tracks, frozenset()).first
    for name, track in tracks.items():
        if name not in static:
            tracks[name] = track.take(np.isfinite(track.time))
            continue
        if (changing := _varies(track, len(ledger.ids))).any():
            ledger.table.note(
                f"{name!r} should not change, but does for "
                f"{counted(int(changing.sum()), 'patient')}: took the first value."
            )
        tracks[name] = track = track.firsts()
        if INBORN.fullmatch(fold(name)):
            tracks[name] = replace(track, time=np.fmin(track.time, first[track.patient]))
    return Records(ledger.ids, tracks, frozenset(static))
