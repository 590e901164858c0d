"""Each patient's status: as the file gives it, or at a horizon."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Text, in_language, languages, listing
from bayeside.core.questions import BLANK, Choice, Question, ask
from bayeside.reading.outcomes import Coding
from bayeside.reading.screening import timing_of
from bayeside.reading.table import Table
from bayeside.study import YES, dictionary
from bayeside.validation.discrimination import auc

MOST_OFFERED = 4
# A horizon with fewer events is not worth advising.
FEWEST_EVENTS = 20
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


def statuses(table: Table, coding: Coding) -> Floats:
    """1 for the event, 0 for none and NaN where it is unknown; at the horizon, if there is one."""
    declared, found = coding.declared, _as_written(coding)
    if not is_timed(table, coding) or not coding.settled:
        return found
    if len(declared.horizon) > 1:
        raise DataError(Message("cohort.follow_up.one_horizon", coding.place))
    time, horizon = _times(table, declared.time or "", declared.start), declared.horizon[0]
    # Recovery ends the risk, as a competing event does. "No event" may mean only "not yet".
    recovered = [v.value for v in coding.values if v.sense == "recovery"]
    over = coding.rows("competing") | (coding.rows("no_event") & coding.holding(recovered))
    at_risk = coding.rows("no_event", "censored") & ~over
    if (early := at_risk & (time < horizon)).any():
        raise DataError(_censored(table, coding, time, early))
    event, timed = coding.rows("event"), ~np.isnan(time)
    if untimed := int(((event | at_risk) & ~timed).sum()):
        table.note(Message("cohort.follow_up.untimed", table.where(declared.time), count=untimed))
    late = int((event & (time > horizon)).sum())
    table.note(Message("cohort.follow_up.at_horizon", when=by_horizon(table, coding), count=late))
    known = over | ((event | at_risk) & timed)
    return np.where(known, event & (time <= horizon), np.nan)


def _censored(table: Table, coding: Coding, time: Floats, early: Flags) -> Message:
    """A shorter horizon is advised only if enough events come before anyone is censored."""
    values = [v.value for v in coding.values if (early & coding.holding([v.value])).any()]
    shortest, horizon = time[early].min(), coding.declared.horizon[0]
    kept, events = (
        int((coding.rows("event") & (time <= end)).sum()) for end in (shortest, horizon)
    )
    advice = Message("cohort.follow_up.no_horizon")
    if kept >= min(FEWEST_EVENTS, max(events, 1)):
        advice = Message("cohort.follow_up.shorter", shortest=shortest, count=kept)
    facts = {"count": early.sum(), "values": values, "horizon": horizon, "advice": advice}
    return Message("cohort.follow_up.censored", table.where(coding.declared.time), **facts)


def by_horizon(table: Table, coding: Coding) -> Message:
    """The horizon in words, with its unit where that is known."""
    name, horizon = table.require(coding.declared.time or ""), coding.declared.horizon[0]
    unit = table.study.variable(name).unit or dictionary.split_unit(name)[1]
    unit = "days" if table.kind(name) == "date" else dictionary.unit_name(unit or name)
    if unit in dictionary.TIME_UNITS:
        return Message(f"cohort.horizon.{unit}", count=horizon)
    return Message("cohort.horizon.bare", horizon=horizon, column=name)


def label_with_horizon(table: Table, coding: Coding) -> Text | None:
    """What to call the outcome, so that no calculator shows its risk without the horizon."""
    if coding.declared.label or not is_timed(table, coding):
        return coding.declared.label
    own, event = table.study.labels(coding.name), coding.written[0]
    what = own if event == YES else {"en": f"{in_language(own)} = {event}"}
    label = Message("cohort.horizon.label", outcome=what, when=by_horizon(table, coding))
    return {language: label.text(language) for language in languages()}


def ask_about_follow_up(
    table: Table, coding: Coding, typed: pd.DataFrame, taken: Collection[str] = ()
) -> None:
    """Where a time lies beside the status. `typed` holds columns whose headings say nothing, and
    `taken` names those that are known to be something else.
    """
    declared, event = coding.declared, _as_written(coding)
    if is_timed(table, coding):
        return
    if declared.all_known:
        table.note(Message("cohort.follow_up.stated", coding.place))
        return
    if declared.time and table.find(declared.time):
        clocks = [_Clock(declared.time, declared.start)]
    else:
        if declared.time and not declared.horizon:
            table.require(declared.time)
        others = ~coding.rows("event", "unknown") & (coding.codes >= 0) & (event != 1)
        clocks = list(_named_clocks(table, coding.name, event == 1, others, taken))
        if not any(clock.uneven for clock in clocks):
            clocks = [*_shaped_like_a_time(typed, event == 1, others, table), *clocks]
    blocks = bool(declared.horizon) or any(clock.uneven for clock in clocks)
    clocks = sorted(clocks, key=lambda clock: not clock.uneven)[:MOST_OFFERED]
    if clocks or blocks:
        ask(_question(table, coding, clocks, blocks=blocks))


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
        label = Message("cohort.follow_up.use", time=time) if horizon and not start else label
        choices.append(choice(label, [time], **{k: v for k, v in keys.items() if v}))
    if horizon:
        choices.append(choice(Message("cohort.follow_up.name_it"), (), time=BLANK))
        choices.append(choice(Message("cohort.follow_up.known_by_then"), (), all_known=True))
        what = Message("cohort.follow_up.which_time", coding.place, horizon=horizon[0])
        return Question(what, tuple(choices))
    guessed = [name for name in times if not timing_of(table, name, [coding.name])]
    choices.append(known := choice(Message("cohort.follow_up.all_known"), guessed, all_known=True))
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


def is_timed(table: Table, coding: Coding) -> bool:
    declared = coding.declared
    return bool(declared.horizon and declared.time and table.find(declared.time))


def _as_written(coding: Coding) -> Floats:
    """Until its question is answered, a value counts as seems likeliest."""
    doubtful = [v for v in coding.values if not v.placement and not v.suggestion]
    doubtful.sort(key=lambda each: each.count)
    guess = [] if coding.placed("event") else [each.value for each in doubtful[-2:-1]]
    event = coding.rows("event") | coding.holding(guess)
    others = coding.rows("no_event", "competing") | coding.holding([v.value for v in doubtful])
    return np.select([event, others], [1, 0], np.nan)


def _times(table: Table, column: str, start: str | None) -> Floats:
    if table.kind(column) != "date":
        time = table.numbers(column) - (table.numbers(start) if start else 0)
    elif start:
        time = (table.dates(column) - table.dates(start)) / pd.Timedelta(days=1)
    else:
        raise DataError(Message("cohort.follow_up.no_start", table.where(column)))
    if len(backwards := time.index[time < 0]):
        rows = listing(backwards.tolist(), 5)
        raise DataError(Message("cohort.follow_up.negative", table.where(column), rows=rows))
    return time.to_numpy(float)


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
