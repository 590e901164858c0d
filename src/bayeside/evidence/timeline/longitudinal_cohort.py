"""A longitudinal cohort: its records, stays and outcomes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Integers
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place, listing
from bayeside.core.questions import BLANK, Choice, Question, ask
from bayeside.evidence.timeline.options import Duration
from bayeside.evidence.timeline.reading.intervals import likely_end
from bayeside.evidence.timeline.reading.long_table import LongTable
from bayeside.evidence.timeline.reading.outcomes import (
    StayOutcome,
    read_intermediate_event,
    read_stay_outcome,
    risk_set,
)
from bayeside.evidence.timeline.reading.readmissions import repeated_stays
from bayeside.evidence.timeline.reading.records import known_in_hindsight, learn_records
from bayeside.evidence.timeline.reading.stays import (
    Stays,
    duration,
    likely_start,
    read_clock,
    read_stays,
)
from bayeside.fitting import screening
from bayeside.model.encoders import Clock, Headings
from bayeside.model.longitudinal import Records, latest, typed_as, with_derived
from bayeside.reading import Problems
from bayeside.reading.outcomes import declaration
from bayeside.reading.screening import IDENTIFIER
from bayeside.study import Study
from bayeside.study.outcomes import listed

# With more of the patients censored than this, and than left, "eventually" has no meaning.
MOST_CENSORED_WITHOUT_HORIZON = 0.1


@dataclass(frozen=True, eq=False)
class LongitudinalCohort:
    """Everything that was read. The first of the outcomes is the one that ends a stay."""

    study: Study
    records: Records
    stays: Stays
    outcomes: Mapping[str, StayOutcome]
    # For each outcome, the variables that may be evidence.
    evidence: Mapping[str, tuple[str, ...]]
    set_aside: Mapping[str, Message]
    # For each stay, a number that it shares with any that may be the same patient's.
    person: Integers

    @property
    def outcome(self) -> StayOutcome:
        return next(iter(self.outcomes.values()))

    @property
    def clock(self) -> Clock:
        return self.stays.clock

    @property
    def variables(self) -> list[str]:
        return sorted({name for names in self.evidence.values() for name in names})


def read_longitudinal_cohort(
    long_table: LongTable,
    headings: Headings,
    events: Mapping[str, str | Sequence[str] | None],
    *,
    width: Duration,
    horizon: Duration | None = None,
    landmark: Duration | None = None,
) -> LongitudinalCohort:
    """`events` gives each outcome's column, with any values that are said to be its event."""
    study, table = long_table.table.study, long_table.table
    table.ask_about_compound_columns(repeated=True)
    table.check_study(also=long_table.entries)
    (first, event), *others = events.items()
    stays = _stays(long_table, headings, width, horizon, landmark, first)
    problems = Problems()
    with problems.gather():
        records, aside = learn_records(long_table, stays, list(events))
    try:
        outcome = read_stay_outcome(long_table, stays, first, listed(event))
    except DataError as error:
        raise (DataError(*problems.found, *error.messages) if problems.found else error) from None
    problems.refuse()
    study = study.patched(outcome.placements)
    during = [read_intermediate_event(long_table.require(c), stays, outcome) for c, _ in others]
    outcomes = {each.name: each for each in (outcome, *during)}
    repeats = repeated_stays(long_table, records, aside)
    aside |= {name: IDENTIFIER for name in repeats.keys if not study.variable(name).role}
    for name, reason in known_in_hindsight(records, stays, outcome, study).items():
        if aside.setdefault(name, reason) is reason:
            use = Choice(
                Message("reading.known.baseline"), {"variables": {name: {"known": "baseline"}}}
            )
            what = Message("timeline.hindsight", long_table.require(name).place, reason=reason)
            ask(Question(what, (use,), blocks=False))
    records = with_derived(records, study)
    clock, left = stays.clock, (outcome.known & ~outcome.event).mean()
    if clock.horizon is None and outcome.censored.mean() > max(MOST_CENSORED_WITHOUT_HORIZON, left):
        chosen = clock.width * max(1, math.ceil(np.nanmedian(outcome.time) / clock.width / 2))
        stays = replace(stays, clock=replace(clock, horizon=chosen))
        note = Message("timeline.chose_horizon", horizon=clock.span(chosen))
        other = Choice(
            Message("timeline.choice.horizon"), {"outcomes": {outcome.name: {"horizon": BLANK}}}
        )
        ask(Question(note, (other,), blocks=False))
        table.note(note)
    candidates = [
        name
        for name, track in records.tracks.items()
        if name not in aside and study.variable(name).role != "ignore" and len(track.value)
    ]
    evidence = {}
    for name, each in outcomes.items():
        evidence[name], barred = screening.allowed_evidence(name, candidates, [*outcomes], study)
        aside |= barred
        _screen(long_table, records, stays, each, evidence[name], study)
    for reason in dict.fromkeys(aside.values()):
        names = listing([name for name in aside if aside[name] == reason], 30)
        table.note(Message("timeline.set_aside", names=names, reason=reason))
    if static := sorted(records.static & set().union(*evidence.values())):
        table.note(Message("timeline.taken_as_static", names=listing(static, 30)))
    if empty := int(np.isnan(records.first).sum()):
        table.note(Message("timeline.no_record_inside", count=empty))
    return LongitudinalCohort(study, records, stays, outcomes, evidence, aside, repeats.group)


def _stays(
    long_table: LongTable,
    headings: Headings,
    width: Duration,
    horizon: Duration | None,
    landmark: Duration | None,
    outcome: str,
) -> Stays:
    table = long_table.table
    time = table.require(headings.time)
    clock = read_clock(table, time, width)
    if not headings.end:
        headings = replace(headings, end=likely_end(long_table, time, clock, outcome))
    declared = declaration(table.study, outcome).durations
    if landmark is not None:
        clock = replace(clock, landmark=duration(landmark, clock, "--landmark"))
    if horizon is None and declared and headings.end:
        first = declared[0]
        horizon = f"{first.counted_in('days'):f}d" if first.unit or clock.dated else first.number
    if horizon is not None:
        clock = replace(clock, horizon=duration(horizon, clock, "--horizon"))
        if not headings.end or not clock.horizon:
            raise DataError(Message("timeline.horizon_needs_end"))
    start = headings.start or likely_start(long_table, headings, clock)
    if start:
        start = time if table.find(start) == time else long_table.require(start).name
    end = headings.end and long_table.require(headings.end).name
    return read_stays(long_table, Headings(table.require(headings.id), time, start, end), clock)


def _screen(
    long_table: LongTable,
    records: Records,
    stays: Stays,
    outcome: StayOutcome,
    evidence: Sequence[str],
    study: Study,
) -> None:
    """Refuse too few events, and ask about hindsight in early values: late ones may foretell."""
    from bayeside.fitting.hindsight import ask_about_hindsight

    clock = stays.clock
    if not evidence:
        raise DataError(Message("timeline.no_predictors", name=outcome.name))
    screening.require_events(outcome.name, outcome.as_last_seen())
    patient = risk_set(records, outcome, clock.landmark)
    had, had_not = outcome[patient].within(clock.horizon, clock.landmark).counts
    if min(had, had_not) < screening.FEWEST_EVENTS:
        options = ["--landmark", "--horizon"] if clock.horizon else ["--landmark"]
        narrower = Message("timeline.or_narrower_slice") if clock.landmark == clock.width else None
        raise DataError(
            Message(
                "timeline.few_at_landmark",
                landmark=clock.span(clock.landmark),
                count=len(patient),
                name=outcome.name,
                had=had,
                had_not=had_not,
                fewest=screening.FEWEST_EVENTS,
                options=options,
                narrower=narrower,
            )
        )
    patient = risk_set(records, outcome, first := min(clock.width, clock.landmark))
    time = np.full(len(patient), first)
    tracks = {name: records.tracks[name] for name in evidence}
    values = {name: typed_as(latest(t, patient, time), t.levels) for name, t in tracks.items()}
    frame = pd.DataFrame(values)
    # A copy of the outcome gives away how the stay ends, whatever the horizon.
    entries, timed = long_table.entries, [name for name in evidence if name not in records.static]
    labels = {name: entry.table.labels.get(name, name) for name, entry in entries.items()}

    def where(name: str) -> Place:
        return entries[name].place if name in entries else long_table.table.where(name)

    ask_about_hindsight(
        frame, evidence, outcome.as_last_seen()[patient], study, where, timed, labels
    )
