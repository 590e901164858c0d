"""Reading a scenario in the terms of a two-slice network."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from pydantic import ValidationError

from bayeside.core import progress
from bayeside.core.arrays import Flags, Integers
from bayeside.core.errors import DataError
from bayeside.core.messages import listing, suggestion
from bayeside.evidence.timeline.options import Scenario, Spell
from bayeside.evidence.timeline.reading.times import duration
from bayeside.model.dynamics import Banded, Dynamics
from bayeside.model.encoders import Clock
from bayeside.model.longitudinal import slice_number
from bayeside.reading.names import Names
from bayeside.study import Condition
from bayeside.study.derived import holds


class Script:
    """A scenario's conditions, as the states that each allows in each slice."""

    def __init__(self, dynamics: Dynamics, clock: Clock, scenario: Scenario | None) -> None:
        self.dynamics, self.clock = dynamics, clock
        self.scenario = scenario = scenario or Scenario(name="")
        self.meanings: list[str] = []
        self.observed = self._allowed(scenario.baseline, "At admission")
        for name, allowed in self._allowed(scenario.observe, "Observed").items():
            self.observed[name] = self.observed.get(name, True) & allowed
        self.set = self._allowed(scenario.intervene, "Set")
        for name, allowed in (*self.observed.items(), *self.set.items()):
            if not allowed.any(axis=1).all():
                raise DataError(
                    f"Scenario {scenario.name!r} asks for two things of {name!r} at once. Say when "
                    "each holds, with `since` and `until`."
                )

    def seen(self, number: int, states: dict[str, Integers], count: int) -> Flags:
        matches = [allowed[number][states[name]] for name, allowed in self.observed.items()]
        return np.asarray(np.all([np.ones(count, dtype=bool), *matches], axis=0))

    def settings(self, number: int, count: int, random: np.random.Generator) -> dict[str, Integers]:
        """Where several states would do, each is as common as it usually is."""
        chosen: dict[str, Integers] = {}
        for name, allowed in self.set.items():
            variable = self.dynamics.by_name[name]
            if not allowed[number].all() and not (number and variable.static):
                odds = allowed[number] * (np.array(variable.shares) + 1e-6)
                chosen[name] = random.choice(len(odds), count, p=odds / odds.sum())
        return chosen

    def too_rare(self, when: str) -> DataError:
        return DataError(
            f"Scenario {self.scenario.name!r}: hardly any simulated patient is like this {when}. "
            "Ask for fewer conditions, or for wider ranges."
        )

    def _allowed(self, conditions: Sequence[Condition], kind: str) -> dict[str, Flags]:
        found: dict[str, Flags] = {}
        for condition in conditions:
            variable, states = self._states(condition)
            when, during = "", slice(0, 1)
            if isinstance(condition, Spell):
                since = duration(condition.since, self.clock, "since")
                until = condition.until and duration(condition.until, self.clock, "until")
                ends = slice_number(np.array([since, until or 0]), self.clock.width).tolist()
                during = slice(ends[0], ends[1] if until else None)
                if not range(self.dynamics.slices)[during] or (variable.static and since):
                    raise DataError(
                        f"Scenario {self.scenario.name!r}: {variable.name!r} cannot be given from "
                        f"{self.clock.span(since)}. It must vary, and the spell must cover one of "
                        f"the {self.dynamics.slices} slices of {self.clock.span(self.clock.width)}."
                    )
                when = f" from {self.clock.span(ends[0] * self.clock.width)}" * bool(ends[0])
                when += f" until {self.clock.span(ends[1] * self.clock.width)}" * bool(until)
            everything = np.ones((self.dynamics.slices, len(states)), dtype=bool)
            found.setdefault(variable.name, everything)[during] &= states
            names = " or ".join(np.array(variable.states)[states])
            self.meanings.append(f"{kind}{when}: {variable.name} {names}")
        return found

    def _states(self, condition: Condition) -> tuple[Banded, Flags]:
        known, place = self.dynamics.by_name, f"Scenario {self.scenario.name!r}"
        if (name := Names(known).find(condition.column)) is None:
            raise DataError(
                f"{place}: the network has no variable {condition.column!r}."
                f"{suggestion(condition.column, known)} It has {listing(known, 30)}."
            )
        variable = known[name]
        states = np.zeros(len(variable.states), dtype=bool)
        if variable.means:
            means = pd.Series(variable.decoded(np.arange(len(states))))
            states = holds(condition, means) == 1
        if not variable.means or (condition.equals and not states.any()):
            states = holds(condition, pd.Series(variable.states)) == 1
        if not states.any():
            raise DataError(
                f"{place}: no state of {name!r} fits. Its states are {listing(variable.states)}; "
                "`thresholds` in the study file sets them."
            )
        parts = {*variable.cuts, *(cut - 1 for cut in variable.cuts)}
        if variable.means and not parts.issuperset(bounds_of(condition)):
            chosen = listing(np.array(variable.states)[states].tolist())
            progress.note(f"{place}: {name!r} is simulated in bands, so took {chosen}.")
        return variable, states


def scenario_of(given: Mapping[str, object]) -> Scenario:
    try:
        return Scenario.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise DataError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None


def bounds_of(condition: Condition) -> list[float]:
    every = (condition.above, condition.at_least, condition.below, condition.at_most)
    return [bound for bound in every if bound is not None]
