"""How well the records fill the slices, and what other widths would do."""

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, listing
from bayeside.evidence.timeline.longitudinal_cohort import LongitudinalCohort
from bayeside.model.longitudinal import slice_number

# A variable is mostly filled when more of its known slices than this were carried forward.
MOSTLY_FILLED = 0.6


def coverage(cohort: LongitudinalCohort) -> pd.DataFrame:
    """For each dynamic variable: the share of patients measured, and the shares of slices."""
    width, records, stays = cohort.clock.width, cohort.records, cohort.stays
    ends = stays.last if stays.end is None else np.fmax(stays.end, stays.last)
    lengths = np.where(np.isnan(records.first), 0, slice_number(np.nan_to_num(ends), width) + 1)
    rows = []
    for name in cohort.variables:
        if name in records.static:
            continue
        track = records.tracks[name]
        numbers, first = slice_number(track.time, width), np.diff(track.patient, prepend=-1) > 0
        measured = (first | (np.diff(numbers, prepend=-1) != 0)).sum() / lengths.sum()
        known = (lengths[track.patient[first]] - numbers[first]).sum() / lengths.sum()
        patients = first.sum() / (lengths > 0).sum()
        rows.append((name, patients, measured, known - measured, 1 - known))
    return pd.DataFrame(rows, columns=["variable", "patients", "measured", "filled", "unknown"])


def width_losses(cohort: LongitudinalCohort) -> pd.DataFrame:
    """For slices from half to four times as wide, how many `patients` have too few of them.

    `unpaired` have no records in two slices running, `ended` do not complete their first slice,
    `events` are those of them with the event, and `recorded` is the share of slices with a record.
    """
    records, outcome, own = cohort.records, cohort.outcome, cohort.clock.width
    studied = outcome.at_risk(-np.inf) & ~np.isnan(records.first)
    last, rows = np.fmax(outcome.time, cohort.stays.last)[studied], []
    for width in (own // 2 if own > 20 else own / 2, own, 2 * own, 4 * own):
        lengths = slice_number(last, width) + 1
        # With a spare slice, so that one patient's last is never next to another's first.
        stride, keys = lengths.max() + 1, [np.empty(0, np.int64)]
        for track in (records.tracks[name] for name in records.dynamic):
            keys.append(
                (track.patient * stride + slice_number(track.time, width))[studied[track.patient]]
            )
        recorded = np.sort(pd.unique(np.concatenate(keys)))
        paired = len(np.unique(recorded[1:][np.diff(recorded) == 1] // stride))
        ended, count = studied & ~outcome.at_risk(width), studied.sum()
        events = (ended & outcome.event).sum()
        rows.append(
            (width, count, count - paired, ended.sum(), events, len(recorded) / lengths.sum())
        )
    columns = ["width", "patients", "unpaired", "ended", "events", "recorded"]
    return pd.DataFrame(rows, columns=columns).round(4)


def filling_cautions(table: pd.DataFrame) -> list[Message]:
    if not len(table):
        return [Message("timeline.nothing_repeated")]
    filled = table[table["filled"] > MOSTLY_FILLED * (table["filled"] + table["measured"])]
    names = filled["variable"].tolist()
    return [Message("timeline.mostly_filled", names=listing(names, 5))] if names else []


def width_advice(cohort: LongitudinalCohort) -> Message:
    """Whether the slices suit how often the variables were measured."""
    clock, gaps = cohort.clock, []
    for name in cohort.records.dynamic:
        track = cohort.records.tracks[name]
        if (steps := np.diff(track.time)[np.diff(track.patient) == 0]).size:
            gaps.append(float(np.median(steps)))
    width = clock.span(clock.width)
    if not gaps:
        return Message("timeline.width.no_repeats", width=width)
    usual, advice = float(np.median(gaps)), Message("timeline.width.suits")
    if usual > 2 * clock.width:
        advice = Message("timeline.width.too_narrow", usual=clock.roughly(usual))
    elif np.nanmedian(cohort.outcome.time) < 2 * clock.width:
        advice = Message("timeline.width.too_wide")
    return Message("timeline.width", width=width, usual=clock.roughly(usual), advice=advice)
