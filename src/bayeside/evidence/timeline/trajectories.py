"""The two-slice network of a timeline, and everything that is simulated from it."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bayeside.core import parallel
from bayeside.core.arrays import Integers
from bayeside.evidence.timeline.longitudinal_cohort import LongitudinalCohort
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.evidence.timeline.prototypes import check_prototypes, whole_stays
from bayeside.evidence.timeline.report import simulation as shown
from bayeside.evidence.timeline.report.network import Links, descriptive_section, network_section
from bayeside.evidence.timeline.simulation import life_table, simulate
from bayeside.evidence.timeline.state_sequences import learn_panel, panel_patients
from bayeside.evidence.timeline.tuning import tuned
from bayeside.evidence.timeline.two_slice import Layers, arcs_table, descriptive_searches
from bayeside.model.dynamics import LEAVING, Dynamics
from bayeside.report import Section

SIMULATED = 10_000
RESAMPLES, QUICK_RESAMPLES = 200, 20
FOLDS, QUICK_FOLDS = 5, 2
# With fewer steps from one slice to the next than this, there is no network to learn.
FEWEST_TRANSITIONS = 30


@dataclass(frozen=True, eq=False)
class Trajectories:
    dynamics: Dynamics | None
    sections: list[Section]
    cautions: list[str]
    details: dict[str, Any]


def trajectories(
    ward: LongitudinalCohort, folds: Integers, *, seed: int, jobs: int, quick: bool
) -> Trajectories:
    """`folds` has one for each of the ward's patients."""
    study, clock, event = ward.study, ward.stays.clock, ward.fate.name
    patient, slices = panel_patients(ward)
    panel = learn_panel(ward, patient, slices)
    steps = (panel.ended.clip(1, slices) - 1).sum()
    if steps < FEWEST_TRANSITIONS or all(variable.static for variable in panel.variables):
        caution = "Too little changes from slice to slice to simulate stays or scenarios."
        return Trajectories(None, [], [caution], {})
    with parallel.one_thread():
        layers = Layers.of(panel, event, study)
        learned = layers.dynamics()
        untuned = simulate(learned, clock, None, SIMULATED, seed)
        dynamics = tuned(learned, panel, clock)
        scenarios = {
            s.name: simulate(dynamics, clock, s, SIMULATED, seed)
            for s in TimelineOptions.of(study).scenarios
        }
        simulation = simulate(dynamics, clock, None, SIMULATED, seed)
        prototypes = whole_stays(simulation)

    resamples, label = QUICK_RESAMPLES if quick else RESAMPLES, study.label(event)
    hazards = [dynamics.transition[name] for name in (event, LEAVING)]
    arcs = arcs_table(layers.searches, hazards, resamples, seed, jobs)
    links = Links(arcs, panel.variables, event, study)
    observed = life_table(panel.ended, panel.had_event, panel.censored, slices, clock.width)
    left_out = [name for name in ward.evidence[event] if name not in dynamics.by_name]
    sections = [
        network_section(links, resamples, clock.span(clock.width), left_out),
        shown.simulation_section(
            observed, simulation, untuned, clock, label, ended=ward.stays.end is not None
        ),
    ]
    details: dict[str, Any] = {
        "simulation": shown.agreement(observed, simulation, untuned),
        "markov_blanket": list(links.graph.markov_blanket(event)),
        "scenarios": {name: round(found.risk, 4) for name, found in scenarios.items()},
    }
    if prototypes:
        fewer = folds[patient] % (QUICK_FOLDS if quick else FOLDS)
        check = check_prototypes(ward, patient, slices, fewer, seed, jobs)
        sections.append(shown.prototypes_section(prototypes, check, clock, study, event))
        auc = {k: None if np.isnan(v) else round(v, 6) for k, v in asdict(check.auc).items()}
        details["prototypes"] = asdict(check) | {
            "auc": auc["value"],
            "auc_low": auc["low"],
            "auc_high": auc["high"],
        }

    groups = {name: (found, np.ones(SIMULATED, dtype=bool)) for name, found in scenarios.items()}
    if scenarios:
        sections.append(shown.scenarios_section(scenarios, clock, label))
    else:
        had = simulation.had_event
        ways = {"Invented patients who have the event": had, "Those who do not": ~had}
        groups = {name: (simulation, rows) for name, rows in ways.items() if rows.any()}
    spells = (
        spell for s in TimelineOptions.of(study).scenarios for spell in (*s.observe, *s.intervene)
    )
    sections.append(shown.animation_section(links, groups, [s.column for s in spells], clock))
    if TimelineOptions.of(study).descriptive:
        arcs = arcs_table(descriptive_searches(panel, event, study), (), resamples, seed, jobs)
        sections.append(descriptive_section(Links(arcs, panel.variables, event, study), resamples))
    return Trajectories(dynamics, sections, shown.disagreement(details["simulation"]), details)
