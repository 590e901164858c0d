"""Typical courses of patients with and without the event, and whether real ones follow them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayeside.core import parallel
from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.evidence.timeline.longitudinal_cohort import LongitudinalCohort
from bayeside.evidence.timeline.simulation import Simulation, simulate
from bayeside.evidence.timeline.state_sequences import learn_panel
from bayeside.evidence.timeline.two_slice import Layers
from bayeside.model.dynamics import Dynamics
from bayeside.study import BINARY
from bayeside.trajectories import barycenter, divergences
from bayeside.validation.discrimination import Estimate, auc

# Of each group: the most simulated patients in a barycentre, and the fewest.
MOST_AVERAGED, FEWEST_AVERAGED = 500, 10
SIMULATED_PER_FOLD = 3000
LONGEST_WINDOW = 10
# Soft-DTW's gamma for each standardised channel.
SOFTNESS = 2.0


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Soft-DTW barycentres."""

    channels: tuple[str, ...]
    # (without and with the event, step, channel), standardised.
    curves: Floats
    centre: Floats
    spread: Floats

    def closeness(self, series: Floats) -> Floats:
        """How much nearer each series is to the event's prototype. NaN counts as average."""
        standard = np.nan_to_num((series - self.centre) / self.spread)
        gamma = SOFTNESS * len(self.channels)
        without, having = (divergences(standard, curve, gamma) for curve in self.curves)
        return without - having


@dataclass(frozen=True)
class PrototypeCheck:
    auc: Estimate
    n: int
    events: int
    # How many slices of each stay were compared.
    window: int


def whole_stays(simulation: Simulation) -> Prototypes | None:
    """Prototypes from admission to the end of the stay, however long it was."""
    stayed = simulation.ended > 0
    steps = int(np.clip(np.median(simulation.ended), 4, 2 * LONGEST_WINDOW))
    return _learn(
        simulation, stayed & ~simulation.had_event, stayed & simulation.had_event, None, steps
    )


def check_prototypes(
    ward: LongitudinalCohort, patient: Integers, slices: int, folds: Integers, seed: int, jobs: int
) -> PrototypeCheck:
    """Score real patients by prototypes from a network that was learned without them.

    Everyone is compared over the same first slices, and only if still at risk at their end.
    Whole stays would not do: the dead have shorter ones, and length alone tells them apart.
    """
    clock = ward.stays.clock
    window = int(np.clip(round(clock.landmark / clock.width), 2, min(slices, LONGEST_WINDOW)))
    outcome = ward.fate[patient].within(clock.horizon, window * clock.width)
    shared = ward, patient, slices, folds, window, seed
    numbers = np.unique(folds).tolist()
    parts = parallel.spread(_score_fold, shared, numbers, jobs=jobs, label="Checking prototypes")
    scores = np.nansum(parts, axis=0)
    known = outcome.known
    found = auc(outcome[known].y, scores[known])
    return PrototypeCheck(found, int(known.sum()), outcome.counts[0], window)


def _score_fold(
    shared: tuple[LongitudinalCohort, Integers, int, Integers, int, int], fold: int
) -> Floats:
    ward, patient, slices, folds, window, seed = shared
    clock, learning = ward.stays.clock, folds != fold
    panel = learn_panel(ward, patient, slices, learning)
    scores = np.full(len(patient), np.nan)
    if all(variable.static for variable in panel.variables):
        return scores
    dynamics = Layers.of(panel.take(learning), ward.fate.name, ward.study).dynamics()
    simulation = simulate(dynamics, clock, None, SIMULATED_PER_FOLD, seed)
    reach = window + (clock.horizon or np.inf) / clock.width
    at_risk, soon = simulation.ended >= window, simulation.had_event & (simulation.ended < reach)
    if prototypes := _learn(simulation, at_risk & ~soon, at_risk & soon, window, window):
        real = _decoded(dynamics, prototypes.channels, panel.codes[:, ~learning, :window])
        scores[~learning] = prototypes.closeness(real)
    return scores


def _learn(
    simulation: Simulation, without: Flags, having: Flags, window: int | None, steps: int
) -> Prototypes | None:
    dynamics = simulation.dynamics
    channels = tuple(
        v.name for v in dynamics.variables if not v.static and (v.means or v.states == BINARY)
    )
    groups = [np.flatnonzero(rows)[:MOST_AVERAGED] for rows in (without, having)]
    if not channels or min(map(len, groups)) < FEWEST_AVERAGED:
        return None
    rows = np.concatenate(groups)
    series = _decoded(dynamics, channels, simulation.codes[:, rows, :window])
    known = np.ma.masked_invalid(series.reshape(-1, len(channels)))
    centre, spread = known.mean(axis=0).filled(0.0), known.std(axis=0).filled(0.0)
    spread[spread < 1e-12] = 1.0
    standard = np.nan_to_num((series - centre) / spread)
    standard[np.arange(series.shape[1]) >= simulation.ended[rows, None]] = np.nan
    parts = np.split(standard, [len(groups[0])])
    # With sharper warping, a barycentre zigzags between kinds of patient, which reads as a course.
    gamma = SOFTNESS * len(channels)
    curves = np.array([barycenter(part, gamma, length=steps, tolerance=1e-4) for part in parts])
    return Prototypes(channels, curves, centre, spread)


def _decoded(dynamics: Dynamics, channels: Sequence[str], codes: Integers) -> Floats:
    """(patient, slice, channel), from states shaped (variable, patient, slice)."""
    pairs = zip(dynamics.variables, codes, strict=True)
    return np.stack([v.decoded(states) for v, states in pairs if v.name in channels], axis=-1)
