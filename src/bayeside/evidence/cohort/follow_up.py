"""Finding whether a status has a time beside it, and reading the two together if it has."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats
from bayeside.core.messages import Message, listing
from bayeside.core.questions import BLANK, Choice, Question, ask
from bayeside.evidence.cohort.event_times import FollowUp, as_written, ask_for_start, read_follow_up
from bayeside.model.horizons import Horizon
from bayeside.model.outcome import Outcome
from bayeside.reading.outcomes import Coding, is_timed
from bayeside.reading.screening import reason_to_set_aside, timing_of
from bayeside.reading.table import Table
from bayeside.study import dictionary
from bayeside.validation.discrimination import auc

MOST_OFFERED = 4
# Under an unknown heading, a time is told by its shape: it is shorter with the event, by this
# AUC; the first tenth of events come within this share of the others' median; and few of the
# others have none.
TIME_AUC, EARLY_EVENTS, MOST_ZEROS, FEWEST_TIMES = 0.7, 0.2, 0.05, 20


class _Clock(NamedTuple):
    """Columns that may say how long each patient was followed."""

    time: str
    start: str | None = None
    # Whether some patients without the event seem to have been followed for less than others.
    uneven: bool = True


def follow_up_of(table: Table, coding: Coding, learned: Sequence[Horizon] = ()) -> FollowUp:
    """With times if the outcome has a horizon. `learned` are a saved model's."""
    if is_timed(table, coding) and not ask_for_start(table, coding):
        return read_follow_up(table, coding, learned)
    return FollowUp(Outcome.of(as_written(coding)))


def follow_up_of_censored(table: Table, coding: Coding, outcomes: Sequence[str]) -> FollowUp:
    """Ask before the censored are left out, since it is their times that show a follow-up. While
    the question is open, they stay.
    """
    numbers = {
        name: _plain(table, name)
        for name in table.columns
        if table.kind(name) == "number" and not reason_to_set_aside(table, name, outcomes)
    }
    typed = pd.DataFrame(numbers).drop(columns=list(outcomes), errors="ignore")
    if ask_about_follow_up(table, coding, typed, outcomes, needed=not _is_anyone_free(coding)):
        return FollowUp(Outcome.of(np.where(coding.rows("censored"), 0, as_written(coding))))
    return follow_up_of(table, coding)


def _is_anyone_free(coding: Coding) -> bool:
    """Whether, with no times, any patient is known not to have had the event."""
    return bool((as_written(coding) == 0).any())


def ask_about_follow_up(
    table: Table,
    coding: Coding,
    typed: pd.DataFrame,
    taken: Collection[str] = (),
    *,
    needed: bool = False,
) -> bool:
    """Where a time lies beside the status, or is `needed`; and whether the question blocks.

    `typed` holds columns whose headings say nothing, and `taken` names those that are known to be
    something else.
    """
    declared, event = coding.declared, as_written(coding)
    if is_timed(table, coding):
        return False
    if declared.all_known:
        table.note(Message("cohort.follow_up.stated", coding.place))
        return False
    if declared.time and table.find(declared.time):
        clocks = [_Clock(declared.time, declared.start)]
    else:
        if declared.time and not declared.horizon:
            table.require(declared.time)
        others = ~coding.rows("event", "unknown") & (coding.codes >= 0) & (event != 1)
        clocks = list(_named_clocks(table, coding.name, event == 1, others, taken))
        if not any(clock.uneven for clock in clocks):
            clocks = [*_shaped_like_a_time(typed, event == 1, others, table), *clocks]
    blocks = needed or bool(declared.horizon) or any(clock.uneven for clock in clocks)
    clocks = sorted(clocks, key=lambda clock: not clock.uneven)[:MOST_OFFERED]
    if clocks or blocks:
        ask(_question(table, coding, clocks, blocks=blocks))
    return blocks


def _question(table: Table, coding: Coding, clocks: Sequence[_Clock], *, blocks: bool) -> Question:
    def choice(label: Message, later: Sequence[str], **keys: object) -> Choice:
        variables = {"variables": {name: {"known": "later"} for name in later}} if later else {}
        return Choice(label, {"outcomes": {coding.name: keys}, **variables})

    horizon, times = coding.declared.horizon, list(dict.fromkeys(c.time for c in clocks))
    choices = []
    for time, start, _ in clocks:
        if start:
            label = Message("cohort.follow_up.between", time=time, start=start)
        else:
            label = Message("cohort.follow_up.horizon", time=time)
        keys = {"time": time, "start": start, "horizon": None if horizon else BLANK}
        keys["horizon_unit"] = "days" if start and not horizon else None
        label = Message("cohort.follow_up.use", time=time) if horizon and not start else label
        choices.append(choice(label, [time], **{k: v for k, v in keys.items() if v}))
    if horizon:
        choices.append(choice(Message("cohort.follow_up.name_it"), (), time=BLANK))
        choices.append(choice(Message("cohort.follow_up.known_by_then"), (), all_known=True))
        first = coding.declared.durations[0]
        what = Message("cohort.follow_up.which_time", coding.place, horizon=first.words)
        return Question(what, tuple(choices))
    if coding.placed("censored") and not _is_anyone_free(coding):
        choices.append(choice(Message("cohort.follow_up.other_column"), (), horizon=BLANK))
        what = Message("cohort.follow_up.needed", coding.place, values=coding.placed("censored"))
        return Question(what, tuple(choices))
    guessed = [name for name in times if not timing_of(table, name, [coding.name])]
    # Whoever was said to be censored has no outcome without a time, whatever is final.
    if censored := int(coding.rows("censored").sum()):
        label = Message("cohort.follow_up.drop_censored", count=censored)
    else:
        label = Message("cohort.follow_up.all_known")
    choices.append(known := choice(label, guessed, all_known=True))
    place, facts = table.where(times[0]), {"times": listing(times), "outcome": coding.name}
    if not blocks:
        what = Message("cohort.follow_up.assumed", place, **facts)
        return Question(what, tuple(choices), known, blocks=False)
    if not coding.declared.time:
        doubtful = {clock.time: {"known": "baseline"} for clock in clocks if clock.uneven}
        label = Message("cohort.follow_up.no_time", times=listing(doubtful))
        choices.append(Choice(label, {"variables": doubtful}))
    what = Message("cohort.follow_up.question", place, **facts)
    return Question(what, tuple(choices), evidence=tuple(_spread(table, coding, clocks[0])))


def _spread(table: Table, coding: Coding, clock: _Clock) -> Iterator[Message]:
    time = _plain(table, clock.time)[coding.rows("no_event", "censored")]
    if not clock.start and len(time := time[~np.isnan(time)]):
        yield Message("cohort.follow_up.spread", time=clock.time, low=time.min(), high=time.max())


def _plain(table: Table, column: str) -> Floats:
    """Without asking about a column that may never be used."""
    cells = table.field(column).cells
    return cells.spread(cells.plain, np.nan)


def _named_clocks(
    table: Table, outcome: str, event: Flags, others: Flags, taken: Collection[str]
) -> Iterator[_Clock]:
    for name in table.columns:
        declared = table.study.variable(name)
        if name == outcome or name in taken or declared.known == "baseline":
            continue
        timing = timing_of(table, name, [outcome])
        if timing not in ("follow_up", "stay") or declared.role == "predictor":
            continue
        cells, kind = table.field(name).cells, table.kind(name)
        # A time that only the event has, such as that of death, censors nobody.
        uneven = timing == "follow_up" and not declared.role
        uneven = uneven and (cells.codes[others] >= 0).sum() > others.sum() / 2
        if kind == "date":
            dates = (n for n in table.columns if not timing_of(table, n, [outcome]))
            starts = [other for other in dates if table.kind(other) == "date"]
            yield from (_Clock(name, start, uneven) for start in starts)
        elif kind == "number":
            time = _plain(table, name)
            last = np.fmax.reduce(time[event], initial=-np.inf)
            outlasted = (time[others & (cells.codes >= 0)] >= last).all()
            yield _Clock(name, None, uneven and not outlasted)


def _shaped_like_a_time(
    typed: pd.DataFrame, event: Flags, others: Flags, table: Table
) -> Iterator[_Clock]:
    found = {}
    for name, column in typed.select_dtypes("number").items():
        time, declared = column.to_numpy(), table.study.variable(str(name))
        with_event, without = (time[rows & ~np.isnan(time)] for rows in (event, others))
        if min(len(with_event), len(without)) < FEWEST_TIMES / 2 or np.nanmin(time) < 0:
            continue
        if dictionary.named(str(name)) or declared.role or column.isna().mean() > 0.1:
            continue
        if with_event.mean() >= without.mean() or (without == 0).mean() > MOST_ZEROS:
            continue
        early = np.quantile(with_event, 0.1) <= EARLY_EVENTS * np.median(without)
        if early and column.nunique() >= FEWEST_TIMES:
            y = np.repeat([0.0, 1.0], [len(with_event), len(without)])
            found[str(name)] = auc(y, np.concatenate([with_event, without]))
    best = max(found, key=lambda name: found[name].value, default=None)
    if best and found[best].value >= TIME_AUC and found[best].low > 0.6:
        yield from [_Clock(best)] * (table.study.variable(best).known is None)
