"""Simulated stays, left to themselves or under a scenario."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import Message
from bayeside.evidence.timeline.options import Scenario
from bayeside.evidence.timeline.scenarios import Script, scenario_of
from bayeside.model import RiskModel
from bayeside.model.dynamics import LEAVING, PERIOD, Dynamics, before
from bayeside.model.encoders import Clock, LandmarkEncoder
from bayeside.network.sampling import draw

MOST_CELLS = 200_000_000
# A scenario's baseline is sought among this many draws, and must occur this often.
MOST_CANDIDATES = 500_000
FEWEST_MATCHING = 10
STRAGGLERS = 0.01


@dataclass(frozen=True, eq=False)
class Simulation:
    """Invented patients."""

    dynamics: Dynamics
    width: float
    # (variable, patient, slice): states, and -1 from the slice in which a stay ends.
    codes: Integers
    # The slice in which each stay ended, or the number of slices if it outlasted them.
    ended: Integers
    had_event: Flags
    # The states that each of a scenario's conditions was taken to mean.
    meanings: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Simulation({len(self.ended):,} patients, {self.risk:.1%} with the event)"

    @property
    def risk(self) -> float:
        """The share with the event by the end of the last slice."""
        return float(self.had_event.mean())

    def curves(self) -> pd.DataFrame:
        """By each `time`, the shares that had the `event`, that `left`, and that are `staying`."""
        uncensored = np.zeros(len(self.ended), dtype=bool)
        return life_table(self.ended, self.had_event, uncensored, self.dynamics.slices, self.width)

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


def life_table(
    ended: Integers, had_event: Flags, censored: Flags, slices: int, width: float
) -> pd.DataFrame:
    """Cumulative incidences by the actuarial method, with the other ending as a competing risk."""

    def count(rows: Flags) -> Floats:
        return np.bincount(ended[rows].clip(max=slices), minlength=slices + 1).astype(np.float64)

    events, lost, left = count(had_event), count(censored), count(~had_event & ~censored)
    entering = np.cumsum((events + lost + left)[::-1])[::-1]
    hazards = (np.array([events, left]) / np.maximum(entering - lost / 2, 1))[:, :slices]
    staying = np.cumprod(np.append(1.0, 1 - hazards.sum(axis=0)))
    event, gone = np.pad(np.cumsum(hazards * staying[:-1], axis=1), ((0, 0), (1, 0)))
    time = np.arange(slices + 1) * width
    return pd.DataFrame({"time": time, "event": event, "left": gone, "staying": staying})


def simulate_model(
    model: RiskModel, conditions: Mapping[str, Any], n: int, seed: int
) -> Simulation:
    """Under a scenario's `baseline`, `observe` and `intervene`, if any of them is given."""
    encoder = model.encoder
    if not isinstance(encoder, LandmarkEncoder) or not encoder.dynamics:
        raise DataError(Message("timeline.cannot_simulate"))
    scenario = scenario_of({"name": "given", **conditions}) if any(conditions.values()) else None
    return simulate(encoder.dynamics, encoder.clock, scenario, n, seed)


def simulate(
    dynamics: Dynamics, clock: Clock, scenario: Scenario | None, n: int, seed: int
) -> Simulation:
    """A scenario follows patients who completed the first slice.

    To observe is to keep, at each slice, those still there who show the finding; asking it
    of whole stays would favour the short ones. To intervene is to set it, whatever its parents.
    """
    variables, slices = dynamics.variables, dynamics.slices
    if not 0 < n * slices * len(variables) <= MOST_CELLS:
        most = MOST_CELLS // (slices * len(variables))
        raise LimitError(f"This model can simulate from 1 to {most:,} patients at a time.")
    random, script = np.random.default_rng(seed), Script(dynamics, clock, scenario)
    codes = np.full((len(variables), n, slices), -1, np.int8)
    ended, had_event = np.full(n, slices), np.zeros(n, dtype=bool)
    present, now = np.arange(n), _admitted(dynamics, script, n, random)
    for number in range(slices):
        if number:
            given = {v.name if v.static else before(v.name): now[v.name] for v in variables}
            given[PERIOD] = np.searchsorted(dynamics.periods, [number], "right")
            given |= script.settings(number, len(present), random)
            now = draw(dynamics.transition, len(present), random, given)
        going = (now[dynamics.event] | now[LEAVING]).astype(bool) & bool(number or not scenario)
        ended[present[going]], had_event[present[going]] = number, now[dynamics.event][going]
        present, now = present[~going], {v.name: now[v.name][~going] for v in variables}
        if not len(present):
            break
        if not (seen := script.seen(number, now, len(present))).all():
            # The last few of a stay's patients add too little to be worth a refusal.
            if not seen.any() and len(present) < STRAGGLERS * n:
                seen[:] = True
            elif not seen.any():
                raise script.too_rare(f"at {clock.span(number * clock.width)}")
            stand_ins = np.arange(len(present))
            stand_ins[~seen] = random.choice(np.flatnonzero(seen), (~seen).sum())
            codes[:, present, :number] = codes[:, present[stand_ins], :number]
            now = {name: states[stand_ins] for name, states in now.items()}
        codes[:, present, number] = [now[variable.name] for variable in variables]
    return Simulation(dynamics, clock.width, codes, ended, had_event, tuple(script.meanings))


def _admitted(
    dynamics: Dynamics, script: Script, n: int, random: np.random.Generator
) -> dict[str, Integers]:
    found, matching, drawn = [], 0, 0
    while matching < n and drawn < MOST_CANDIDATES:
        size = max(n, drawn)
        batch = draw(dynamics.first, size, random, script.settings(0, size, random))
        kept = script.seen(0, batch, size)
        found.append({name: states[kept] for name, states in batch.items()})
        matching, drawn = matching + kept.sum(), drawn + size
    if matching < min(n, FEWEST_MATCHING):
        raise script.too_rare("at admission")
    return {name: np.resize(np.concatenate([f[name] for f in found]), n) for name in found[0]}
