"""The summaries of each variable that the landmark supermodel uses, and their labels."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayeside.core.messages import Message, languages
from bayeside.evidence.timeline.longitudinal_cohort import LongitudinalCohort
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.model.encoders import How, LandmarkEncoder, Summary
from bayeside.model.longitudinal import Track, slice_number
from bayeside.study import BINARY, Column, Study, Variable

ELAPSED = "time since admission"
# A variable's history is summarised if this share of those measured have it in two slices.
LEAST_REPEATED = 0.25
# The model holds for as long as this many of its patients stayed, and had records.
FEWEST_STAYING = 5


def draft_encoder(cohort: LongitudinalCohort) -> LandmarkEncoder:
    """Choose the summaries. No outcome affects the choice, so it need not be repeated in folds."""
    records, stays, study, variables = cohort.records, cohort.stays, cohort.study, cohort.variables
    width, chosen = stays.clock.width, dict.fromkeys(TimelineOptions.of(study).summaries)
    static, dynamic, summaries = [], [], []
    for name in variables:
        track, informative = records.tracks[name], study.variable(name).missing_is_informative
        if name in records.static and not informative:
            static.append(Column(name, track.levels))
            continue
        dynamic.append(Column(name, track.levels))
        hows: list[How] = ["last"]
        if _is_repeated(track, width) and track.levels in ((), BINARY):
            hows += ["highest"] if track.levels else chosen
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
    lengths = np.nan_to_num(np.minimum(cohort.outcome.time, stays.last + width))
    longest = np.sort(lengths)[-FEWEST_STAYING:][0]
    return LandmarkEncoder(
        headings=stays.headings,
        clock=stays.clock,
        static=tuple(static),
        dynamic=tuple(dynamic),
        summaries=(*summaries, Summary(ELAPSED, "", "elapsed")),
        slices=max(1, math.ceil(longest / width)),
        ingredients=tuple(ingredients),
        events=tuple(cohort.outcomes)[1:],
    )


def with_labels(study: Study, encoder: LandmarkEncoder) -> Study:
    """The study, with each summary declared as its variable is."""
    levels = {column.name: column.levels for column in encoder.dynamic}
    variables = dict(study.variables)
    for summary in encoder.summaries:
        source, how = study.variable(summary.variable), summary.how
        kind = "ever" if how == "highest" and levels[summary.variable] else how
        named = Message(f"timeline.summary.{kind}", variable=study.labels(summary.variable))
        label = {language: named.text(language) for language in languages()}
        if how == "elapsed":
            variables[summary.name] = Variable(label=label, unit=encoder.clock.unit or None)
        elif how == "unmeasured":
            variables[summary.name] = Variable(label=label)
        else:
            variables[summary.name] = Variable(
                label=label, unit=source.unit, level_labels=source.level_labels
            )
    return study.model_copy(update={"variables": variables})


def with_ranges(encoder: LandmarkEncoder, inputs: Sequence[Column]) -> LandmarkEncoder:
    """The encoder, with each raw variable's usual range, by which new files are checked."""
    learned = {column.name: column for column in inputs}
    last = {s.variable: learned[s.name] for s in encoder.summaries if s.how == "last"}
    return replace(
        encoder,
        static=tuple(learned[column.name] for column in encoder.static),
        dynamic=tuple(replace(last[c.name], name=c.name) for c in encoder.dynamic),
    )


def _is_repeated(track: Track, width: float) -> bool:
    again = (np.diff(track.patient) == 0) & (np.diff(slice_number(track.time, width)) > 0)
    repeated = len(np.unique(track.patient[1:][again]))
    return repeated >= max(1, LEAST_REPEATED * len(np.unique(track.patient)))
