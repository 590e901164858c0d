"""Repeated measurements, typed: each variable's values by patient and time."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, as_floats
from bayeside.core.errors import DataError, Problems
from bayeside.core.messages import Message, listing
from bayeside.core.spelling import fold
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.evidence.timeline.reading.long_table import Entry, LongTable, extremes
from bayeside.evidence.timeline.reading.outcomes import StayOutcome
from bayeside.evidence.timeline.reading.stays import Stays
from bayeside.model.flags import Flag
from bayeside.model.longitudinal import Records, Track
from bayeside.reading.cells import FEWEST_TO_NAME
from bayeside.reading.conforming import conform
from bayeside.reading.faults import FaultLog, together
from bayeside.reading.names import but_for_unit, mentioned
from bayeside.reading.rare import drop_rare_ticks, without_rare_text
from bayeside.reading.screening import CONSTANT, CONSTANT_OR_BLANK, reason_to_set_aside
from bayeside.reading.units import check_scale
from bayeside.study import Column, Study, dictionary
from bayeside.study.units import heading_unit

# No true finding has such a rank correlation with the stay's length, in so many patients.
LEAKING_CORRELATION, FEWEST_RANKED = 0.9, 20
# The chance below which values do not all lie within their own stays by luck.
LEAKING_P_VALUE = 1e-6
FEWEST_DISTINCT_TIMES = 6


def learn_records(
    long_table: LongTable, stays: Stays, outcomes: Sequence[str]
) -> tuple[Records, dict[str, Message]]:
    """Type every variable that may predict. Also says why each other was set aside."""
    study, problems = long_table.table.study, Problems()
    reserved = [*outcomes, stays.headings.start or "", stays.headings.end or ""]
    reserved = [entry.name for name in reserved if (entry := long_table.find(name))]
    needed = {part for rule in study.derived.values() for part in rule.ingredients}
    declared = {long_table.require(name).name for name in TimelineOptions.of(study).static}
    tracks, aside, rare = {}, {}, _rare_variables(long_table)
    drop_rare_ticks(long_table.table, long_table.patient)
    for name, entry in sorted(long_table.entries.items()):
        if name in reserved or name in rare:
            continue
        with problems.gather():
            reason = reason_to_set_aside(entry.table, name, outcomes)
            informative = study.variable(name).missing_is_informative
            if informative and reason in (CONSTANT, CONSTANT_OR_BLANK):
                reason = None
            if not reason or name in needed:
                series, why = without_rare_text(entry.table, entry.table.typed(name), entry.patient)
                if not (reason := reason or why) or name in needed:
                    tracks[name] = _track(entry, series, stays, name in declared)
            if reason:
                aside[name] = reason
    problems.refuse()
    first = Records(long_table.ids, tracks, frozenset()).first
    for name in sorted(long_table.beside & tracks.keys()):
        if _varies(tracks[name], len(first)).any() and not study.variable(name).role:
            aside[name] = Message("timeline.aside.describes_measurement")
            del tracks[name]
    once = {name for name, track in tracks.items() if not _varies(track, len(first)).any()}
    static = {name for name in once if is_fixed(name)}
    static |= {name for name in once if _known_from_first_record(tracks[name], first)}
    if late := sorted(once - static - aside.keys()):
        long_table.note(Message("timeline.measured_once_but_late", names=listing(late, 10)))
    return _as_records(long_table, tracks, static | declared), aside


def _rare_variables(long_table: LongTable) -> set[str]:
    """With a row per measurement, a variable's name is itself a cell, which few may have."""
    wanted = {
        *mentioned(long_table.table.study),
        *TimelineOptions.of(long_table.table.study).static,
    }
    rare = {
        name
        for name, entry in long_table.entries.items()
        if isinstance(entry.rows, np.ndarray)
        and len(pd.unique(entry.patient)) < FEWEST_TO_NAME
        and name not in wanted
    }
    if rare:
        names = listing(sorted(rare), 10)
        long_table.note(Message("timeline.rare_variables", names=names, fewest=FEWEST_TO_NAME))
    return rare


def conform_records(
    long_table: LongTable,
    stays: Stays,
    columns: Sequence[Column],
    static: Collection[str],
    flags: list[Flag] | None = None,
) -> Records:
    """The variables of an existing model. Those that the files lack are unknown.

    Given `flags`, a faulty cell adds one for its patient, and is not asked about.
    """
    tracks, table = {}, long_table.table
    entries = map(long_table.find, TimelineOptions.of(table.study).static)
    declared = {entry.name for entry in entries if entry}
    renamed = _in_other_units(long_table, columns)
    with together(table.study) as problems:
        for column in columns:
            if entry := long_table.find(renamed.get(column.name, column.name)):
                with problems.gather():
                    name = column.name if column.name in renamed else entry.name
                    series = _conformed(entry, name, column, flags)
                    tracks[column.name] = _track(entry, series, stays, entry.name in declared)
    wanted = [column.name for column in columns]
    if not tracks:
        uses, has = listing(wanted, 30), listing(long_table.entries, 30)
        raise DataError(Message("timeline.no_shared_column", table.where(), wanted=uses, found=has))
    if absent := [n for n in wanted if n not in tracks and n not in table.study.derived]:
        table.note(Message("timeline.absent_variables", file=table.name, names=listing(absent, 30)))
    # What the patients file says holds from admission, even if it was repeated in training.
    timeless = {name for name, track in tracks.items() if not np.isfinite(track.time).any()}
    timeless = {
        name for name in timeless if long_table.require(renamed.get(name, name)).rows is None
    }
    return _as_records(long_table, tracks, {*static, *timeless})


def _in_other_units(long_table: LongTable, columns: Sequence[Column]) -> dict[str, str]:
    """The entry of each measurement of a known unit that the files name with another."""
    study, found = long_table.table.study, {c.name: long_table.find(c.name) for c in columns}
    absent = [n for n in found if not found[n] and (study.variable(n).unit or heading_unit(n))]
    taken = {entry.name for entry in found.values() if entry}
    return but_for_unit(absent, [name for name in long_table.entries if name not in taken])


def _conformed(entry: Entry, name: str, column: Column, flags: list[Flag] | None) -> pd.Series:
    table, log = entry.table, FaultLog(asks=flags is None)
    if name != entry.name:
        # With a row per measurement, the unit is in its name, and not in the results' heading.
        table = replace(table, headings={**table.headings, entry.name: entry.name})
    found = conform(table, [Column(name, column.levels)], asks=log.asks, checks_scale=False)
    series, faults = found.frame[name], [(each, each.rows) for each in found.faults]
    if not column.levels and series.notna().any():
        # Each patient's extremes only: one very ill patient's many values prove no other unit.
        values = pd.Series(series.to_numpy()).dropna()
        groups = values.groupby(entry.patient[values.index])
        rows = np.union1d(groups.idxmin(), groups.idxmax())
        alone = table.subset(entry.name, rows, name)
        alone = replace(alone, name=table.name, log=log)
        check_scale(alone, name, values[rows].to_numpy(), column, leaves_out=not log.asks)
        faults += [(each, rows[each.rows]) for each in log.faults]
    if flags is not None:
        # A doubted extreme is still among the values, so its patient can have no risk.
        flags += (
            Flag(each.kind, column.name, entry.patient[at], each.withholds or each in log.faults)
            for each, at in faults
        )
    return series


def _track(entry: Entry, series: pd.Series, stays: Stays, timeless: bool) -> Track:
    if timeless or entry.rows is None:
        entry.per_patient(as_floats(series), stays.ids, "values")
        return Track.of(series, entry.patient, np.full(len(series), -np.inf))
    return Track.of(series, entry.patient, stays.times[entry.rows])


def is_fixed(name: str) -> bool:
    """Whether it is known from admission, as age is, on whichever row it is written."""
    return (entry := dictionary.named(name)) is not None and "fixed" in entry.traits


def _varies(track: Track, count: int) -> Flags:
    low, high = extremes(track.value, track.patient, count)
    return low < high


def _known_from_first_record(track: Track, first: Floats) -> bool:
    """Whether every patient who has a value has it by their first record, or by admission."""
    known_from = extremes(track.time, track.patient, len(first))[0]
    return not (known_from > np.fmax(first, 0)).any()


def _as_records(long_table: LongTable, tracks: dict[str, Track], static: set[str]) -> Records:
    """Only static variables may do without a time, and they keep their first value."""
    first = Records(long_table.ids, tracks, frozenset()).first
    for name, track in tracks.items():
        if name not in static:
            tracks[name] = track.take(np.isfinite(track.time))
            continue
        if (changing := _varies(track, len(long_table.ids))).any():
            long_table.note(Message("timeline.static_changes", name=name, count=changing.sum()))
        tracks[name] = track = track.firsts()
        if is_fixed(name):
            tracks[name] = replace(track, time=np.fmin(track.time, first[track.patient]))
    return Records(long_table.ids, tracks, frozenset(static))


def known_in_hindsight(
    records: Records, stays: Stays, outcome: StayOutcome, study: Study
) -> dict[str, Message]:
    """Why each variable whose values were surely filled in after the stay is set aside.

    A variable that the study gives a role or a time, or lists as static, is not examined.
    """
    found, declared = {}, set(map(fold, TimelineOptions.of(study).static))
    for name, track in records.tracks.items():
        if study.variable(name).role or study.variable(name).known or fold(name) in declared:
            continue
        static, firsts = name in records.static, track.firsts()
        if track.levels or len(firsts.value) < FEWEST_RANKED:
            continue
        if _ranks_stays(firsts, stays.last, outcome.time):
            found[name] = Message("timeline.aside.tells_length")
        elif static and _lies_within_stays(firsts, outcome.time, stays.start):
            found[name] = Message("timeline.aside.later_time")
    return found


def _ranks_stays(firsts: Track, *lengths: Floats) -> bool:
    """Whether Spearman's correlation with length of stay is that of an end date or a countdown."""
    table = pd.DataFrame(np.column_stack([firsts.value, *(e[firsts.patient] for e in lengths)]))
    correlations = table.corr("spearman", FEWEST_RANKED).iloc[0, 1:]
    return bool((correlations.abs() > LEAKING_CORRELATION).any())


def _lies_within_stays(firsts: Track, lengths: Floats, starts: Floats) -> bool:
    """Whether no value outlasts its own patient's stay, though many would outlast another's.

    If values were independent of stays, this has probability Π P(length ≥ value).
    """
    own, others = lengths[firsts.patient], np.sort(lengths[~np.isnan(lengths)])
    if len(np.unique(firsts.value)) < FEWEST_DISTINCT_TIMES:
        return False
    for times in (firsts.value, firsts.value - starts[firsts.patient]):
        if not ((times < 0) | (times > own)).any():
            chances = 1 - np.searchsorted(others, times[~np.isnan(own)]) / len(others)
            if np.log(chances).sum() < np.log(LEAKING_P_VALUE):
                return True
    return False
