"""Choosing the summaries of each variable that the running risk uses, and naming them."""

import math
from collections.abc import Sequence

import numpy as np

from bayeside.core.messages import Message, languages
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.evidence.timeline.reading.outcomes import StayOutcome
from bayeside.evidence.timeline.reading.stays import Stays
from bayeside.model.encoders import How, LandmarkEncoder, Summary
from bayeside.model.longitudinal import Records, Track, slice_number
from bayeside.study import BINARY, Column, Study, Variable

ELAPSED = "time since admission"
# A variable's course counts once this share of those measured were measured in two slices.
LEAST_REPEATED = 0.25
# The model is trusted for as long as this many of its patients stayed, and had records.
FEWEST_STAYING = 5


def draft_timeline(
    records: Records, stays: Stays, fate: StayOutcome, variables: Sequence[str], study: Study
) -> LandmarkEncoder:
    """What to work out from these variables. Outcomes have no say in it."""
    width = stays.clock.width
    static, dynamic, summaries = [], [], []
    for name in sorted(variables):
        track, informative = records.tracks[name], study.variable(name).missing_is_informative
        if name in records.static and not informative:
            static.append(Column(name, track.levels))
            continue
        dynamic.append(Column(name, track.levels))
        hows: list[How] = ["last"]
        if _is_repeated(track, width) and track.levels in ((), BINARY):
            hows += (
                ["highest"] if track.levels else dict.fromkeys(TimelineOptions.of(study).summaries)
            )
        if informative:
            hows.append("unmeasured")
        summaries += [Summary(f"{name} ({how})", name, how) for how in hows]
    parts = {part for name in variables for part in study.ingredients(name)} - set(variables)
    ingredients = [
        Column(n, records.tracks[n].levels) for n in sorted(parts & records.tracks.keys())
    ]
    # Bands that replace their own column are read as the measurement.
    ingredients += [
        Column(name)
        for name, rule in sorted(study.derived.items())
        if name in rule.ingredients and name in {*variables, *parts}
    ]
    longest = np.sort(np.nan_to_num(np.minimum(fate.time, stays.last + width)))[-FEWEST_STAYING:][
        :1
    ]
    return LandmarkEncoder(
        headings=stays.headings,
        clock=stays.clock,
        static=tuple(static),
        dynamic=tuple(dynamic),
        summaries=(*summaries, Summary(ELAPSED, "", "elapsed")),
        slices=max(1, math.ceil(longest[0] / width)),
        ingredients=tuple(ingredients),
    )


def with_labels(study: Study, timeline: LandmarkEncoder) -> Study:
    """The study, with each summary declared as its variable is."""
    levels = {column.name: column.levels for column in timeline.dynamic}
    variables = dict(study.variables)
    for summary in timeline.summaries:
        source, how = study.variable(summary.variable), summary.how
        kind = "ever" if how == "highest" and levels[summary.variable] else how
        named = Message(f"timeline.summary.{kind}", variable=study.labels(summary.variable))
        label = {language: named.text(language) for language in languages()}
        if how == "elapsed":
            variables[summary.name] = Variable(label=label, unit=timeline.clock.unit or None)
        elif how == "unmeasured":
            variables[summary.name] = Variable(label=label)
        else:
            variables[summary.name] = Variable(
                label=label, unit=source.unit, level_labels=source.level_labels
            )
    return study.model_copy(update={"variables": variables})


def _is_repeated(track: Track, width: float) -> bool:
    again = (np.diff(track.patient) == 0) & (np.diff(slice_number(track.time, width)) > 0)
    repeated = len(np.unique(track.patient[1:][again]))
    return repeated >= max(1, LEAST_REPEATED * len(np.unique(track.patient)))
