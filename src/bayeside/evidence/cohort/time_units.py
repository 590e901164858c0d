"""Putting a file's times and the horizons into one unit, and asking where either has none."""

from collections.abc import Sequence

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.core.questions import Choice, Question, ask
from bayeside.model.horizons import Horizon
from bayeside.reading.outcomes import Coding
from bayeside.reading.table import Table
from bayeside.study import dictionary
from bayeside.study.durations import DAYS, Duration, TimeUnit, time_unit, units_named

LONGEST_LIFE = Duration(110, "years")


def unit_of(
    table: Table, coding: Coding, column: str, time: Floats, learned: Sequence[Horizon]
) -> TimeUnit | None:
    """The unit of the times. It is asked for only where a horizon has to be converted."""
    if table.kind(column) == "date":
        return "days"
    named = units_named(f"{column} {table.labels.get(column, '')}")
    declared = table.study.variable(column).unit or dictionary.split_unit(column)[1]
    if unit := time_unit(declared) or (named.pop() if len(named) == 1 else None):
        return unit
    longest, place = float(np.fmax.reduce(time, initial=0)), table.where(column)
    choices = {
        unit: Choice(Message(f"cohort.time_unit.{unit}"), {"variables": {column: {"unit": unit}}})
        for unit in DAYS
        if longest <= LONGEST_LIFE.counted_in(unit)
    }
    offered, wanted = tuple(choices.values()), coding.declared.durations
    if learned:
        if (unit := learned[0].unit) and column != learned[0].column:
            said = Message("cohort.time_unit.as_model", place, unit=dictionary.unit_label(unit))
            ask(Question(said, offered, choices.get(unit), blocks=False))
        return unit
    if any(each.unit for each in wanted):
        reached = [unit for unit in choices if wanted[0].counted_in(unit) <= longest]
        # Nobody counts a lifetime in weeks, so days are safe once the other units are ruled out.
        safe = choices["days"] if set(reached) - {"weeks"} == {"days"} else None
        ask(Question(Message("cohort.time_unit.which", place, longest=longest), offered, safe))
        return "days" if safe else None
    if "days" in choices and any(Duration(n, "days").spoken().unit == "years" for n, _ in wanted):
        said = Message("cohort.time_unit.assumed_days", place)
        ask(Question(said, offered, choices["days"], blocks=False, lasting=True))
        return "days"
    ask(Question(Message("cohort.time_unit.unstated", place), offered, blocks=False))
    return None


def horizons_in(
    table: Table,
    coding: Coding,
    column: str,
    time: Floats,
    unit: TimeUnit | None,
    learned: Sequence[Horizon],
) -> tuple[tuple[Horizon, ...], float]:
    """The horizons, and what the file's times must be multiplied by to be in their unit."""
    declared, dated = coding.declared, table.kind(column) == "date"
    if learned:
        _require_own(coding, learned, unit)
        theirs = learned[0].unit or declared.horizon_unit
        if not theirs and unit and (dated or column != learned[0].column):
            theirs = _horizon_unit(table, coding, column, learned[0].time, time, unit)
        return tuple(learned), Duration(1e6, unit).counted_in(theirs) / 1e6
    horizons: dict[float, Horizon] = {}
    for typed, wanted in zip(declared.horizon, declared.durations, strict=True):
        text = typed if isinstance(typed, str) else f"{typed:.12g}"
        if dated and not wanted.unit:
            longest = max(number for number, own in declared.durations if not own)
            wanted = wanted._replace(
                unit=_horizon_unit(table, coding, column, longest, time, "days")
            )
        length = wanted.counted_in(unit)
        said = Duration(wanted.number, wanted.unit or unit).spoken()
        horizon = Horizon(coding.name, text, length, said.number, unit, said.unit, column)
        horizons.setdefault(length, horizon)
    return tuple(horizons.values()), 1.0


def _horizon_unit(
    table: Table, coding: Coding, column: str, horizon: float, time: Floats, unit: TimeUnit
) -> TimeUnit:
    """Of a bare number. A unit in which nobody was followed for that long is not offered."""
    longest, place = np.fmax.reduce(time, initial=0), table.where(column)
    possible = [u for u in DAYS if Duration(horizon, u).counted_in(unit) <= longest]
    if unit != "hours" and not np.any(time % 1 > 0):
        possible = [u for u in possible if u != "hours"]
    choices = tuple(
        Choice(Duration(horizon, u).words, {"outcomes": {coding.name: {"horizon_unit": u}}})
        for u in possible
    )
    if len(choices) > 1:
        ask(Question(Message("cohort.time_unit.of_horizon", place, horizon=horizon), choices))
    return possible[0] if possible else unit


def _require_own(coding: Coding, learned: Sequence[Horizon], unit: TimeUnit | None) -> None:
    """A model's risks hold at its own horizons, and at no other."""
    for typed, wanted in zip(coding.declared.horizon, coding.declared.durations, strict=True):
        readings = wanted, wanted._replace(unit=wanted.unit or unit)
        if not any(
            horizon.is_at(reading) or wanted == Duration.read(horizon.typed)
            for horizon in learned
            for reading in readings
        ):
            own = [horizon.when for horizon in learned]
            asked = typed if isinstance(typed, str) else f"{typed:g}"
            raise DataError(Message("cohort.follow_up.other_horizon", horizon=asked, own=own))
