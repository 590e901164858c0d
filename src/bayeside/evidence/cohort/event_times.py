"""Reading each patient's time and status, and the horizons at which the risk is wanted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats
from bayeside.core.errors import DataError, refuse
from bayeside.core.messages import Message, listing
from bayeside.core.questions import Choice, Question, ask
from bayeside.evidence.cohort.time_units import horizons_in, unit_of
from bayeside.model.horizons import Horizon
from bayeside.model.outcome import Outcome, Status
from bayeside.reading.outcomes import Coding, ask_how_follow_up_ended
from bayeside.reading.table import Table
from bayeside.study.durations import DAYS, Duration
from bayeside.validation.censoring import LEAST_FOLLOWED, censoring_survival

# Where patients were lost, at least as many must have reached a horizon, up to this number.
FEWEST_REACHING = 10
# A patient who was followed for 365 days was followed for a year.
LEAP_DAYS = 365 / DAYS["years"]
# Leaving out those with no time may move the log-odds of the event by this much.
UNTIMED_BIAS = 0.1


class FollowUp(NamedTuple):
    """Times are in the horizons' unit. With no horizon, the outcome is plain yes or no."""

    outcome: Outcome
    horizons: tuple[Horizon, ...] = ()

    def take(self, rows: Flags) -> "FollowUp":
        return self._replace(outcome=self.outcome[rows])

    @property
    def last_seen(self) -> Floats:
        """1 for the event at any time, 0 for none so far, and NaN where nothing is known."""
        return np.where(self.outcome.observed, self.outcome.event, np.nan)


def read_follow_up(table: Table, coding: Coding, learned: Sequence[Horizon] = ()) -> FollowUp:
    """`learned` are a saved model's horizons. Of those, any that too few reached is left out."""
    column = table.require(coding.declared.time or "")
    start = coding.declared.start
    # The model may have been given two dates, where this file has the time between them.
    if learned and column != learned[0].column and table.kind(column) != "date":
        start = start if table.find(start or "") and table.kind(start or "") != "date" else None
    time = _times(table, column, start)
    unit = unit_of(table, coding, column, time, learned)
    horizons, factor = horizons_in(table, coding, column, time, unit, learned)
    time, ends = np.round(time * factor, 6), [horizon.time for horizon in horizons]
    for end in ends:
        time[(time >= LEAP_DAYS * end) & (time < end) & ~coding.rows("event")] = end
    unplaced = coding.placed(None, "no_event")
    doubtful = [v for v in unplaced if (coding.holding([v]) & ~(time >= max(ends))).any()]
    asked = ask_how_follow_up_ended(coding, column, doubtful, time)
    if asked or not coding.settled:
        return FollowUp(Outcome.of(as_written(coding)))
    kinds = coding.rows("event"), coding.rows("competing"), coding.rows("no_event", "censored")
    status = np.select(kinds, [Status.EVENT, Status.NO_EVENT, Status.CENSORED], Status.UNKNOWN)
    outcome = _timed(table, column, Outcome.of(status, time=time, horizon=ends[0]))
    unreached = {h: why for h in horizons for why in _unreached(table, column, outcome, h)}
    refuse(unreached.values() if not learned or len(unreached) == len(horizons) else ())
    for horizon in unreached:
        place = table.where(column)
        table.note(Message("cohort.follow_up.horizon_left_out", place, when=horizon.when))
    horizons = tuple(horizon for horizon in horizons if horizon not in unreached)
    for horizon in horizons:
        seen = outcome.at(horizon.time).at_horizon
        facts = {"events": int(seen.event.sum()), "censored": int(seen.censored.sum())}
        table.note(Message("cohort.follow_up.by_horizon", None, when=horizon.when, **facts))
    if competing := coding.placed("competing"):
        table.note(Message("cohort.follow_up.competing", values=competing))
    return FollowUp(outcome, horizons)


def as_written(coding: Coding) -> Floats:
    """Until its question is answered, a value counts as seems likeliest."""
    doubtful = [v for v in coding.values if not v.placement and not v.suggestion]
    doubtful.sort(key=lambda each: each.count)
    guess = [] if coding.placed("event") else [each.value for each in doubtful[-2:-1]]
    event = coding.rows("event") | coding.holding(guess)
    others = coding.rows("no_event", "competing") | coding.holding([v.value for v in doubtful])
    if coding.declared.horizon and not coding.declared.all_known:
        others |= coding.rows("censored", None)
    return np.select([event, others], [1, 0], np.nan)


def _times(table: Table, column: str, start: str | None) -> Floats:
    """In days between dates."""
    if table.kind(column) != "date":
        if start and table.kind(table.require(start)) == "date":
            raise DataError(Message("cohort.follow_up.no_end", table.where(column), start=start))
        time = table.numbers(column) - (table.numbers(start) if start else 0)
    elif start:
        time = (table.dates(column) - table.dates(start)) / pd.Timedelta(days=1)
        # A date with no hour is that whole day, and so ends no earlier than a start within it.
        same_day = table.dates(column) == table.dates(start).dt.normalize()
        time = time.mask(same_day, 0.0)
    else:
        raise DataError(Message("cohort.follow_up.no_start", table.where(column)))
    if len(backwards := time.index[time < 0]):
        place = replace(table.where(column), rows=tuple(backwards[:5].tolist()))
        if start:
            raise DataError(
                Message("cohort.follow_up.backwards", place, count=len(backwards), start=start)
            )
        raise DataError(Message("cohort.follow_up.negative", place, count=len(backwards)))
    return time.to_numpy(float, copy=True)


def ask_for_start(table: Table, coding: Coding) -> bool:
    """Whether the times are dates with none to count from, which is then asked."""
    column = table.require(coding.declared.time or "")
    if table.kind(column) != "date" or table.find(coding.declared.start or ""):
        return False
    starts = [name for name in table.columns if name != column and table.kind(name) == "date"]
    choices = (
        Choice(
            Message("cohort.follow_up.use", time=name), {"outcomes": {coding.name: {"start": name}}}
        )
        for name in starts
    )
    if starts:
        ask(Question(Message("cohort.follow_up.which_start", table.where(column)), tuple(choices)))
    return bool(starts)


def _timed(table: Table, column: str, outcome: Outcome) -> Outcome:
    """Without a time a status says nothing, but that a competing event rules the event out."""
    untimed, competing = np.isnan(outcome.time), outcome.status == Status.NO_EVENT
    if (lost := untimed & outcome.observed & ~competing).any():
        groups = outcome.event, outcome.observed & ~outcome.event
        (events, others), (a, b) = ([(g & r).sum() for g in groups] for r in (True, lost))
        bias = np.log((events - a + 0.5) / (events + 0.5) * (others + 0.5) / (others - b + 0.5))
        error = np.sqrt(a / (events + 0.5) ** 2 + b / (others + 0.5) ** 2)
        place, rows = table.where(column), listing(table.index[lost].tolist(), 5)
        if abs(bias) > max(UNTIMED_BIAS, 2 * error):
            counts = {"with_event": int(a), "without": int(b)}
            raise DataError(Message("cohort.follow_up.untimed_bias", place, rows=rows, **counts))
        table.note(Message("cohort.follow_up.untimed", place, count=int(lost.sum())))
    others = outcome.time[competing & ~untimed]
    time = np.where(untimed, np.median(others) if len(others) else 0.0, outcome.time)
    return replace(outcome.only(~lost), time=time)


def _unreached(table: Table, column: str, outcome: Outcome, horizon: Horizon) -> Iterator[Message]:
    """Those with a competing event count by the chance that they would have been followed."""
    outcome = outcome[outcome.observed]
    if not (lost := int((outcome.censored & (outcome.time < horizon.time)).sum())):
        return
    reached, ruled_out = outcome.time >= horizon.time, outcome.status == Status.NO_EVENT
    followed = censoring_survival(outcome, np.array([horizon.time]))[0]
    chances = followed / censoring_survival(outcome, outcome.time[ruled_out & ~reached])
    if followed < LEAST_FOLLOWED or reached.sum() + chances.sum() < min(lost, FEWEST_REACHING):
        times = np.sort(outcome.time)[::-1]
        enough = times[min(FEWEST_REACHING, len(times)) - 1 :]
        latest = enough[censoring_survival(outcome, enough) >= LEAST_FOLLOWED].max(initial=0)
        yield Message(
            "cohort.follow_up.unreached",
            table.where(column),
            when=horizon.when,
            count=int(reached.sum()),
            lost=lost,
            latest=Duration(float(f"{latest:.4g}"), horizon.unit).words,
        )
