"""Trajectories from a cohort's tuned two-slice network: simulations, scenarios and prototypes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core import parallel
from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.messages import Message, in_language
from bayeside.evidence.timeline.courses import censored_like, course_gaps, observed_risk
from bayeside.evidence.timeline.landmarking import at_horizon
from bayeside.evidence.timeline.longitudinal_cohort import LongitudinalCohort
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.evidence.timeline.simulation import (
    ScenarioStates,
    Simulation,
    life_table,
    simulate,
    to_horizon,
)
from bayeside.evidence.timeline.state_sequences import learn_sequences, sequence_patients
from bayeside.evidence.timeline.two_slice import TwoSliceSearch, arcs_table, descriptive_searches
from bayeside.model.dynamics import LEAVING, PERIOD, Dynamics
from bayeside.model.encoders import Clock
from bayeside.network import AdditiveNode, Gaussian
from bayeside.study import BINARY
from bayeside.trajectories import barycenter, divergences
from bayeside.validation.discrimination import Estimate, auc

SIMULATED, TUNING_ROUNDS = 10_000, 4
RESAMPLES, QUICK_RESAMPLES = 200, 20
FOLDS, QUICK_FOLDS = 5, 2
# With fewer steps from one slice to the next than this, there is no network to learn.
FEWEST_TRANSITIONS = 30

# Of each group: the most simulated patients in a barycentre, and the fewest.
MOST_AVERAGED, FEWEST_AVERAGED = 500, 10
SIMULATED_PER_FOLD = 3000
LONGEST_WINDOW = 10
# Soft-DTW's gamma for each standardised channel.
GAMMA_PER_CHANNEL = 2.0


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Soft-DTW barycentres. Cuturi and Blondel (2017), Proceedings of ICML 34:894-903."""

    channels: tuple[str, ...]
    # (without and with the event, step, channel), standardised.
    curves: Floats
    centre: Floats
    spread: Floats

    def closeness(self, series: Floats) -> Floats:
        """D(series, without) − D(series, with), by soft-DTW divergence. NaN counts as average."""
        standard = np.nan_to_num((series - self.centre) / self.spread)
        gamma = GAMMA_PER_CHANNEL * len(self.channels)
        without, having = (divergences(standard, curve, gamma) for curve in self.curves)
        return without - having


@dataclass(frozen=True)
class PrototypeCheck:
    auc: Estimate
    n: int
    events: int
    # How many slices of each stay were compared.
    window: int


@dataclass(frozen=True, eq=False)
class Trajectories:
    simulation: Simulation
    # By their English names, in the study's order.
    scenarios: dict[str, Simulation]
    # Each one's `observed_risk` in the real patients.
    counterparts: list[tuple[float, int] | None]
    # The `course_gaps` between the real stays and the simulated ones.
    gaps: pd.DataFrame
    # The life tables of the "observed" stays, and of the "untuned" and "simulated" ones.
    life_tables: dict[str, pd.DataFrame]
    prototypes: tuple[Prototypes, PrototypeCheck] | None
    # The arcs, with their strengths over this many resamples.
    arcs: pd.DataFrame
    descriptive_arcs: pd.DataFrame | None
    resamples: int

    @property
    def dynamics(self) -> Dynamics:
        return self.simulation.dynamics

    @property
    def followed(self) -> list[str]:
        """The variables whose simulated courses follow the real ones."""
        return self.gaps.loc[self.gaps["followed"], "variable"].unique().tolist()

    def agreement(self) -> dict[str, float]:
        """Each life table's risk and restricted mean stay, over the network's slices."""
        figures = {}
        for kind in ("observed", "simulated", "untuned"):
            curves = self.life_tables[kind]
            figures[f"{kind}_risk"] = curves["event"].iloc[-1]
            figures[f"{kind}_stay"] = np.trapezoid(curves["staying"], curves["time"])
        return {name: round(float(value), 4) for name, value in figures.items()}


def learn_trajectories(
    cohort: LongitudinalCohort, folds: Integers, *, seed: int, jobs: int, quick: bool
) -> Trajectories | None:
    """None where too little changes from slice to slice. `folds` has one for each patient."""
    study, clock, event = cohort.study, cohort.clock, cohort.outcome.name
    options, (patient, slices) = TimelineOptions.of(study), sequence_patients(cohort)
    sequences = learn_sequences(cohort, patient, slices)
    steps = (sequences.ended.clip(1, slices) - 1).sum()
    if steps < FEWEST_TRANSITIONS or not sequences.names(static=False):
        return None
    with parallel.one_thread():
        search = TwoSliceSearch.of(sequences, event, study)
        untuned = simulate(search.dynamics(), clock, None, SIMULATED, seed)
        dynamics = _tuned(untuned.dynamics, sequences.counts(), clock)
        shorter = to_horizon(dynamics, clock, options.scenarios)
        scenarios = {
            in_language(s.name): simulate(shorter, clock, s, SIMULATED, seed)
            for s in options.scenarios
        }
        simulation = simulate(dynamics, clock, None, SIMULATED, seed)
        alike = censored_like(simulation, sequences, seed)
        prototypes, gaps = _whole_stay_prototypes(alike), course_gaps(sequences, alike)
    conditions = (ScenarioStates(shorter, clock, scenario) for scenario in options.scenarios)
    counterparts = [observed_risk(sequences, each) for each in conditions]
    stays = {
        "observed": sequences.counts(),
        "untuned": untuned.counts(),
        "simulated": simulation.counts(),
    }
    tables = {kind: life_table(counts, clock.width) for kind, counts in stays.items()}
    resamples, count = (QUICK_RESAMPLES, QUICK_FOLDS) if quick else (RESAMPLES, FOLDS)
    hazards = [dynamics.transition.additive[name] for name in (event, LEAVING)]
    arcs = arcs_table(search.searches, hazards, resamples, seed, jobs)
    checked = descriptive = None
    if prototypes:
        check = check_prototypes(cohort, patient, slices, folds[patient] % count, seed, jobs)
        checked = prototypes, check
    if options.descriptive:
        searches = descriptive_searches(sequences, event, study)
        descriptive = arcs_table(searches, (), resamples, seed, jobs)
    return Trajectories(
        simulation, scenarios, counterparts, gaps, tables, checked, arcs, descriptive, resamples
    )


def _tuned(dynamics: Dynamics, observed: Floats, clock: Clock) -> Dynamics:
    """Shift each period's hazards by the log odds ratio of observed to simulated hazard.

    A sparse network loses some of the ways in which bad values go together and persist, so its
    patients drift towards the average and have too few events. Seeds are fixed: this is fitting.
    """
    ends, exposed = _by_period(dynamics, observed)
    for seed in range(TUNING_ROUNDS):
        counts, of = _by_period(dynamics, simulate(dynamics, clock, None, SIMULATED, seed).counts())
        expected = exposed * (counts + 0.5) / (of + 1)
        real, simulated = ((n + 0.5) / (exposed - n + 0.5) for n in (ends, expected))
        shifts = dict(zip((dynamics.event, LEAVING), np.log(real / simulated), strict=True))
        hazards = (_shifted(dynamics.transition.additive[n], by) for n, by in shifts.items())
        dynamics = replace(dynamics, transition=dynamics.transition.replacing(hazards))
    return dynamics


def _by_period(dynamics: Dynamics, counts: Floats) -> tuple[Floats, Floats]:
    """Ends of stay, and slices at risk of them, each shaped (the event or leaving, period)."""
    events, left, at_risk = counts[:, 1:]
    period = np.searchsorted(dynamics.periods, np.arange(1, dynamics.slices), "right")
    sums = np.array([events, left, at_risk, at_risk - events])
    sums = sums @ np.eye(len(dynamics.periods) + 1)[period]
    return sums[:2], sums[2:]


def _shifted(node: AdditiveNode, shifts: Floats) -> AdditiveNode:
    place, weights = node.parents.index(PERIOD), node.weights.copy()
    basis = np.column_stack([np.ones(len(shifts)), node.terms[place].basis])
    weights[np.r_[0, node.spans[place]]] += np.linalg.lstsq(basis, shifts, rcond=1e-9)[0]
    return replace(node, weights=weights, posterior=(Gaussian(weights, node.moments.covariance),))


def _whole_stay_prototypes(simulation: Simulation) -> Prototypes | None:
    """Prototypes from admission to the end of the stay, however long it was."""
    stayed, event = simulation.ended > 0, simulation.had_event
    steps = int(np.clip(np.median(simulation.ended), 4, 2 * LONGEST_WINDOW))
    return _prototypes(simulation, stayed & ~event, stayed & event, None, steps)


def check_prototypes(
    cohort: LongitudinalCohort,
    patient: Integers,
    slices: int,
    folds: Integers,
    seed: int,
    jobs: int,
) -> PrototypeCheck:
    """Score real patients by prototypes from a network that was learned without them.

    Everyone is compared over the same first slices, and only if still at risk at their end.
    Whole stays would not do: the dead have shorter ones, and length alone tells them apart.
    """
    clock = cohort.clock
    window = int(np.clip(round(clock.landmark / clock.width), 2, min(slices, LONGEST_WINDOW)))
    outcome = at_horizon(cohort.outcome[patient], clock.horizon, window * clock.width)
    shared = cohort, patient, slices, folds, window, seed
    numbers = np.unique(folds).tolist()
    parts = parallel.spread(
        _score_fold, shared, numbers, jobs=jobs, label=Message("core.stage.prototypes")
    )
    scores = np.nansum(parts, axis=0)
    return PrototypeCheck(
        auc(outcome, scores), int(outcome.observed.sum()), outcome.counts[0], window
    )


def _score_fold(
    shared: tuple[LongitudinalCohort, Integers, int, Integers, int, int], fold: int
) -> Floats:
    cohort, patient, slices, folds, window, seed = shared
    clock, learning = cohort.clock, folds != fold
    sequences = learn_sequences(cohort, patient, slices, learning)
    scores = np.full(len(patient), np.nan)
    if not sequences.names(static=False):
        return scores
    dynamics = TwoSliceSearch.of(
        sequences.take(learning), cohort.outcome.name, cohort.study
    ).dynamics(intervals=False)
    simulation = simulate(dynamics, clock, None, SIMULATED_PER_FOLD, seed)
    reach = window + (clock.horizon or np.inf) / clock.width
    at_risk, soon = simulation.ended >= window, simulation.had_event & (simulation.ended < reach)
    if prototypes := _prototypes(simulation, at_risk & ~soon, at_risk & soon, window, window):
        real = _decoded(dynamics, prototypes.channels, sequences.codes[:, ~learning, :window])
        scores[~learning] = prototypes.closeness(real)
    return scores


def _prototypes(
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
    # With sharper warping, a barycentre zigzags between kinds of patient, which looks like a trend.
    gamma = GAMMA_PER_CHANNEL * len(channels)
    curves = np.array([barycenter(part, gamma, length=steps, tolerance=1e-4) for part in parts])
    return Prototypes(channels, curves, centre, spread)


def _decoded(dynamics: Dynamics, channels: Sequence[str], codes: Integers) -> Floats:
    """(patient, slice, channel), from states shaped (variable, patient, slice)."""
    pairs = zip(dynamics.variables, codes, strict=True)
    return np.stack([v.decoded(states) for v, states in pairs if v.name in channels], axis=-1)
