"""How well the records fill their slices."""

import numpy as np
import pandas as pd

from bayeside.core.messages import listing
from bayeside.evidence.timeline.longitudinal_cohort import LongitudinalCohort
from bayeside.model.longitudinal import slice_number

# A variable is mostly filling when more of its known slices than this were carried forward.
MOSTLY_FILLED = 0.6


def coverage(ward: LongitudinalCohort) -> pd.DataFrame:
    """For each dynamic variable: the share of patients measured, and the shares of slices."""
    width, records = ward.stays.clock.width, ward.records
    ends = ward.stays.last if ward.stays.end is None else np.fmax(ward.stays.end, ward.stays.last)
    lengths = np.where(np.isnan(records.first), 0, slice_number(np.nan_to_num(ends), width) + 1)
    rows = []
    for name in ward.variables:
        if name in records.static:
            continue
        track = records.tracks[name]
        numbers, first = slice_number(track.time, width), np.diff(track.patient, prepend=-1) > 0
        measured = (first | (np.diff(numbers, prepend=-1) != 0)).sum() / lengths.sum()
        known = (lengths[track.patient[first]] - numbers[first]).sum() / lengths.sum()
        rows.append(
            (name, first.sum() / (lengths > 0).sum(), measured, known - measured, 1 - known)
        )
    return pd.DataFrame(rows, columns=["variable", "patients", "measured", "filled", "unknown"])


def filling_cautions(table: pd.DataFrame) -> list[str]:
    if not len(table):
        return [
            "No variable was measured again with another value, so the model knows nothing of "
            "change. With one measurement per patient, `bayeside cohort` says more."
        ]
    filled = table[table["filled"] > MOSTLY_FILLED * (table["filled"] + table["measured"])]
    if not len(filled):
        return []
    return [
        f"Most slices of {listing(filled['variable'], 5)} were filled forward from an earlier "
        "measurement, so these seem steadier in the network than they are."
    ]


def width_advice(ward: LongitudinalCohort) -> str:
    """Whether the slices suit how often the variables were measured."""
    clock, gaps = ward.stays.clock, []
    for name in ward.records.dynamic:
        track = ward.records.tracks[name]
        if (steps := np.diff(track.time)[np.diff(track.patient) == 0]).size:
            gaps.append(float(np.median(steps)))
    if not gaps:
        return f"Slices are {clock.span(clock.width)} wide, and nothing was measured twice."
    usual = float(f"{np.median(gaps):.2g}")
    said = (
        f"Slices are {clock.span(clock.width)} wide, and a typical variable is measured every "
        f"{clock.span(usual)}."
    )
    if usual > 2 * clock.width:
        return f"{said} Most slices are empty: try slices of about {clock.span(usual)}."
    if np.nanmedian(ward.fate.time) < 2 * clock.width:
        return f"{said} Half of the stays end within two slices: try narrower ones."
    return f"{said} That suits them."
