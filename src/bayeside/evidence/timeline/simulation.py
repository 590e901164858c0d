"""Stays simulated from a two-slice network, freely or under a scenario."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import ValidationError

from bayeside.core import progress
from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import Message, listing, suggestion
from bayeside.evidence.timeline.options import Scenario, Spell
from bayeside.evidence.timeline.reading.stays import duration
from bayeside.model import RiskModel
from bayeside.model.dynamics import LEAVING, PERIOD, Banded, Dynamics, before
from bayeside.model.encoders import Clock, LandmarkEncoder
from bayeside.model.longitudinal import slice_number
from bayeside.network.sampling import draw
from bayeside.reading.names import Names
from bayeside.study import Condition
from bayeside.study.derived import holds

MOST_CELLS = 200_000_000
# A scenario's baseline is sought among this many draws, and must occur this often.
MOST_CANDIDATES = 500_000
FEWEST_MATCHING = 10
NEGLIGIBLE_SHARE = 0.01


Kind = Literal["baseline", "observe", "intervene"]


class Meaning(NamedTuple):
    """The states that a scenario's condition was taken to mean, and between which times."""

    kind: Kind
    name: str
    states: tuple[str, ...]
    since: float
    until: float | None


@dataclass(frozen=True, eq=False)
class Simulation:
    """Simulated stays."""

    dynamics: Dynamics
    width: float
    # (variable, patient, slice): states, and -1 from the slice in which a stay ends.
    codes: Integers
    # The slice in which each stay ended, or the number of slices if it outlasted them.
    ended: Integers
    had_event: Flags
    meanings: tuple[Meaning, ...] = ()

    def __repr__(self) -> str:
        return f"Simulation({len(self.ended):,} patients, {self.risk:.1%} with the event)"

    @property
    def risk(self) -> float:
        """The share with the event by the end of the last slice."""
        return float(self.had_event.mean())

    def counts(self) -> Floats:
        """The `actuarial_counts`. Nobody is censored."""
        censored = np.zeros_like(self.had_event)
        return actuarial_counts(self.ended, self.had_event, censored, self.dynamics.slices)

    def curves(self) -> pd.DataFrame:
        """By each `time`, the shares that had the `event`, that `left`, and that are `staying`."""
        return life_table(self.counts(), self.width)

    def to_frame(self) -> pd.DataFrame:
        """A row per patient and completed slice, with measurements at their states' means."""
        patient, number = np.nonzero(np.arange(self.dynamics.slices) < self.ended[:, None])
        columns = {}
        for variable, codes in zip(self.dynamics.variables, self.codes, strict=True):
            states = codes[patient, number]
            if variable.means:
                columns[variable.name] = variable.decoded(states)
            else:
                columns[variable.name] = pd.Categorical.from_codes(states, variable.states)
        columns[self.dynamics.event] = self.had_event[patient].astype(int)
        keys = pd.MultiIndex.from_arrays([patient, number * self.width], names=["patient", "time"])
        return pd.DataFrame(columns, index=keys)


class ScenarioStates:
    """A scenario's conditions, as the states that each allows in each slice."""

    def __init__(self, dynamics: Dynamics, clock: Clock, scenario: Scenario | None) -> None:
        self.dynamics, self.clock = dynamics, clock
        scenario = scenario or Scenario(name="")
        self.name = scenario.name
        self.meanings: list[Meaning] = []
        self.observed = self._allowed(scenario.baseline, "baseline")
        for name, allowed in self._allowed(scenario.observe, "observe").items():
            self.observed[name] = self.observed.get(name, True) & allowed
        self.set = self._allowed(scenario.intervene, "intervene")
        for name, allowed in (*self.observed.items(), *self.set.items()):
            if not allowed.any(axis=1).all():
                raise DataError(Message("timeline.scenario.clash", scenario=self.name, name=name))

    def seen(self, number: int, states: dict[str, Integers], count: int) -> Flags:
        matches = [allowed[number][states[name]] for name, allowed in self.observed.items()]
        return np.asarray(np.all([np.ones(count, dtype=bool), *matches], axis=0))

    def settings(self, number: int, count: int, random: np.random.Generator) -> dict[str, Integers]:
        """The states that are set. Where several are allowed, each keeps its usual frequency."""
        chosen: dict[str, Integers] = {}
        for name, allowed in self.set.items():
            variable = self.dynamics.by_name[name]
            if not allowed[number].all() and not (number and variable.static):
                odds = allowed[number] * (np.array(variable.shares) + 1e-6)
                chosen[name] = random.choice(len(odds), count, p=odds / odds.sum())
        return chosen

    def _allowed(self, conditions: Sequence[Condition], kind: Kind) -> dict[str, Flags]:
        found: dict[str, Flags] = {}
        for condition in conditions:
            variable, states = self._states(condition)
            during = slice(0, 1)
            if isinstance(condition, Spell):
                since = duration(condition.since, self.clock, "since")
                until = condition.until and duration(condition.until, self.clock, "until")
                ends = slice_number(np.array([since, until or 0]), self.clock.width).tolist()
                during = slice(ends[0], ends[1] if until else None)
                if not range(self.dynamics.slices)[during] or (variable.static and since):
                    raise DataError(
                        Message(
                            "timeline.scenario.bad_spell",
                            scenario=self.name,
                            name=variable.name,
                            since=self.clock.span(since),
                            slices=self.dynamics.slices,
                            width=self.clock.span(self.clock.width),
                        )
                    )
            everything = np.ones((self.dynamics.slices, len(states)), dtype=bool)
            found.setdefault(variable.name, everything)[during] &= states
            names, width = tuple(compress(variable.states, states)), self.clock.width
            times = during.start * width, during.stop and during.stop * width
            self.meanings.append(Meaning(kind, variable.name, names, *times))
        return found

    def _states(self, condition: Condition) -> tuple[Banded, Flags]:
        known = self.dynamics.by_name
        about: dict[str, Any] = {"scenario": self.name, "name": condition.column}
        if (name := Names(known).find(condition.column)) is None:
            hint, names = suggestion(condition.column, known), listing(known, 30)
            raise DataError(Message("timeline.scenario.unknown", hint=hint, known=names, **about))
        variable, about["name"] = known[name], name
        states = np.zeros(len(variable.states), dtype=bool)
        if variable.means:
            means = pd.Series(variable.decoded(np.arange(len(states))))
            states = holds(condition, means) == 1
        if not variable.means or (condition.equals and not states.any()):
            states = holds(condition, pd.Series(variable.states)) == 1
        if not states.any():
            every = listing(variable.states)
            raise DataError(Message("timeline.scenario.no_state", states=every, **about))
        parts = {*variable.cuts, *(cut - 1 for cut in variable.cuts)}
        if variable.means and not parts.issuperset(bounds_of(condition)):
            chosen = listing(compress(variable.states, states))
            progress.note(Message("timeline.scenario.banded", states=chosen, **about))
        return variable, states


def actuarial_counts(ended: Integers, had_event: Flags, censored: Flags, slices: int) -> Floats:
    """(events, competing events or number at risk; slice). The censored count for half a slice."""
    events, left, lost = (
        np.bincount(ended[rows].clip(max=slices), minlength=slices + 1)
        for rows in (had_event, ~had_event & ~censored, censored)
    )
    at_risk = np.cumsum((events + left + lost)[::-1])[::-1] - lost / 2
    return np.array([events, left, at_risk])[:, :slices]


def life_table(counts: Floats, width: float) -> pd.DataFrame:
    """Cumulative incidences from `actuarial_counts`: F(k) = Σ S(j) h(j) over slices j < k.

    h is the cause-specific hazard and S the share still at risk, as in Aalen and Johansen's
    estimator. Censoring is assumed to be independent, and even within a slice.
    """
    hazards = counts[:2] / np.maximum(counts[2], 1)
    staying = np.cumprod(np.append(1.0, 1 - hazards.sum(axis=0)))
    event, gone = np.pad(np.cumsum(hazards * staying[:-1], axis=1), ((0, 0), (1, 0)))
    time = np.arange(len(staying)) * width
    return pd.DataFrame({"time": time, "event": event, "left": gone, "staying": staying})


def simulate_model(
    model: RiskModel, conditions: Mapping[str, Any], n: int, seed: int
) -> Simulation:
    """Under a scenario's `baseline`, `observe` and `intervene`, if any of them is given."""
    encoder = model.encoder
    if not isinstance(encoder, LandmarkEncoder) or not encoder.dynamics:
        raise DataError(Message("timeline.cannot_simulate"))
    scenario = _scenario_of(conditions) if any(conditions.values()) else None
    return simulate(encoder.dynamics, encoder.clock, scenario, n, seed)


def to_horizon(dynamics: Dynamics, clock: Clock, scenarios: Sequence[Scenario]) -> Dynamics:
    """The network, stopped at the model's horizon after admission.

    Where that would leave a condition no slice to act in, the horizon counts from the last one.
    """
    if not clock.horizon:
        return dynamics
    spells = (spell for each in scenarios for spell in (*each.observe, *each.intervene))
    since = max((duration(spell.since, clock, "since") for spell in spells), default=0.0)
    acting = int(slice_number(np.array(since), clock.width)) + 1
    # A horizon of five years is five slices of 365 days, though it is a day longer.
    slices = math.ceil(clock.horizon / clock.width - 0.05)
    slices = slices if slices > acting else acting + max(slices, 1)
    return replace(dynamics, slices=min(slices, dynamics.slices))


def simulate(
    dynamics: Dynamics, clock: Clock, scenario: Scenario | None, n: int, seed: int
) -> Simulation:
    """Draw `n` stays by forward sampling. A scenario follows those who complete the first slice.

    An observation replaces, at each slice, the patients who lack the finding by resampling those
    who have it; conditioning whole stays would favour the short ones. An intervention sets the
    variable whatever its parents, as Pearl's do-operator does.
    """
    variables, slices = dynamics.variables, dynamics.slices
    if not 0 < n * slices * len(variables) <= MOST_CELLS:
        most = MOST_CELLS // (slices * len(variables))
        raise LimitError(Message("timeline.too_many_simulated", most=most))
    random, constraints = np.random.default_rng(seed), ScenarioStates(dynamics, clock, scenario)
    codes = np.full((len(variables), n, slices), -1, np.int8)
    ended, had_event = np.full(n, slices), np.zeros(n, dtype=bool)
    present, now = np.arange(n), _admitted(constraints, n, random)
    for number in range(slices):
        if number:
            given = {v.name if v.static else before(v.name): now[v.name] for v in variables}
            given[PERIOD] = np.searchsorted(dynamics.periods, [number], "right")
            given |= constraints.settings(number, len(present), random)
            now = draw(dynamics.transition, len(present), random, given)
        going = (now[dynamics.event] | now[LEAVING]).astype(bool) & bool(number or not scenario)
        ended[present[going]], had_event[present[going]] = number, now[dynamics.event][going]
        present, now = present[~going], {v.name: now[v.name][~going] for v in variables}
        if not len(present):
            break
        if not (seen := constraints.seen(number, now, len(present))).all():
            # The last few of a stay's patients add too little to be worth a refusal.
            if not seen.any() and len(present) < NEGLIGIBLE_SHARE * n:
                seen[:] = True
            elif not seen.any():
                time = clock.span(number * clock.width)
                raise DataError(
                    Message("timeline.scenario.rare", scenario=constraints.name, time=time)
                )
            resampled = np.arange(len(present))
            resampled[~seen] = random.choice(np.flatnonzero(seen), (~seen).sum())
            codes[:, present, :number] = codes[:, present[resampled], :number]
            now = {name: states[resampled] for name, states in now.items()}
        codes[:, present, number] = [now[variable.name] for variable in variables]
    return Simulation(dynamics, clock.width, codes, ended, had_event, tuple(constraints.meanings))


def _admitted(
    constraints: ScenarioStates, n: int, random: np.random.Generator
) -> dict[str, Integers]:
    found, matching, drawn = [], 0, 0
    while matching < n and drawn < MOST_CANDIDATES:
        size = max(n, drawn)
        batch = draw(
            constraints.dynamics.first, size, random, constraints.settings(0, size, random)
        )
        kept = constraints.seen(0, batch, size)
        found.append({name: states[kept] for name, states in batch.items()})
        matching, drawn = matching + kept.sum(), drawn + size
    if matching < min(n, FEWEST_MATCHING):
        raise DataError(Message("timeline.scenario.rare_baseline", scenario=constraints.name))
    return {name: np.resize(np.concatenate([f[name] for f in found]), n) for name in found[0]}


def _scenario_of(conditions: Mapping[str, object]) -> Scenario:
    try:
        return Scenario.model_validate({"name": "given", **conditions})
    except ValidationError as error:
        first = error.errors()[0]
        key, cause = ".".join(map(str, first["loc"])), first.get("ctx", {}).get("error")
        complaint = getattr(cause, "messages", first["msg"])
        raise DataError(
            Message("timeline.scenario.invalid", key=key, complaint=complaint)
        ) from None


def bounds_of(condition: Condition) -> list[float]:
    every = (condition.above, condition.at_least, condition.below, condition.at_most)
    return [bound for bound in every if bound is not None]
