"""The courses that real patients took, by outcome, and whether simulated ones follow them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.evidence.timeline.longitudinal_cohort import LongitudinalCohort
from bayeside.evidence.timeline.simulation import ScenarioStates, Simulation, life_table
from bayeside.evidence.timeline.state_sequences import StateSequences
from bayeside.model.longitudinal import Track, latest
from bayeside.study import BINARY
from bayeside.validation.cohort_table import quartiles

# Where in a course its values are read, from the first to the last.
PROGRESS = np.linspace(0, 1, 5)
# A smaller group is not described, since its figures would all but be one patient's.
FEWEST_DESCRIBED = 10
# A simulated course follows the real one if it is never further off, in standard deviations.
FARTHEST = 0.3


def observed_courses(cohort: LongitudinalCohort) -> pd.DataFrame:
    """A row per variable, `event` (0 or 1) and `progress` from the first result to the last.

    A measurement has its `mean` and quartiles, and a yes/no finding its share as the `mean`.
    """
    outcome, records = cohort.outcome, cohort.records
    studied = outcome.at_risk(-np.inf)
    rows = (
        {"variable": name} | row
        for name in cohort.evidence[outcome.name]
        if name not in records.static and (track := records.tracks[name]).levels in ((), BINARY)
        for row in _course(
            track.take(studied[track.patient] & np.isfinite(track.time)), outcome.event
        )
    )
    columns = ["variable", "event", "progress", "n", "mean", "q1", "median", "q3"]
    return pd.DataFrame(rows, columns=columns)


def _course(track: Track, event: Flags) -> Iterator[dict[str, Any]]:
    firsts, lasts = track.firsts(), track.time[np.diff(track.patient, append=-1) != 0]
    groups = [event[firsts.patient] == had for had in (False, True)]
    if min(rows.sum() for rows in groups) < FEWEST_DESCRIBED:
        return
    for had, rows in enumerate(groups):
        first, last = firsts.time[rows], lasts[rows]
        for share in PROGRESS:
            time = (first * (1 - share) + last * share).clip(first, last)
            values = latest(track, firsts.patient[rows], time)
            spread = np.full(3, np.nan) if track.levels else quartiles(values)
            yield {
                "event": had,
                "progress": share,
                "n": len(values),
                "mean": float(f"{values.mean():.3g}"),
                **dict(zip(("q1", "median", "q3"), spread, strict=True)),
            }


def observed_risk(real: StateSequences, scenario: ScenarioStates) -> tuple[float, int] | None:
    """A scenario's risk in the real patients, and the fewest of them at risk in any slice.

    As in its simulation, a patient counts in a slice if the conditions held in all those before.
    None for an intervention, which nobody real underwent, and where the patients are too few.
    """
    if scenario.set:
        return None
    states = dict(zip((variable.name for variable in real.variables), real.imputed(), strict=True))
    counts, alike = np.zeros((3, scenario.dynamics.slices)), np.ones(len(real.ended), bool)
    for number in range(1, scenario.dynamics.slices):
        earlier = {name: codes[:, number - 1] for name, codes in states.items()}
        alike &= scenario.seen(number - 1, earlier, len(alike))
        counts[:, number] = real.take(alike).counts()[:, number]
    if (fewest := int(np.ceil(counts[2, 1:].min()))) < FEWEST_DESCRIBED:
        return None
    return float(life_table(counts, 1)["event"].iloc[-1]), fewest


def censored_like(simulation: Simulation, real: StateSequences, seed: int) -> Simulation:
    """The stays, cut short as often as the real ones were. Else survivors would be older."""
    lost = np.bincount(real.ended[real.censored], minlength=real.slices)[: real.slices]
    hazards = lost / np.maximum(real.counts()[2] + lost / 2, 1)
    random, n = np.random.default_rng(seed), len(simulation.ended)
    lost_in = np.searchsorted(1 - np.cumprod(1 - hazards), random.random(n))
    # Within one slice, either may come first.
    cut = lost_in + random.integers(2, size=n) <= simulation.ended
    ended = np.where(cut, lost_in, simulation.ended)
    codes = np.where(np.arange(real.slices) < ended[:, None], simulation.codes, -1)
    return replace(simulation, codes=codes, ended=ended, had_event=simulation.had_event & ~cut)


def course_gaps(real: StateSequences, simulated: Simulation) -> pd.DataFrame:
    """The mean band of `observed` and `simulated` patients, over their completed slices.

    A row per variable, `event` and `progress`. The `gap` is in standard deviations of the real
    bands, and `followed` says that none of the variable's gaps is above `FARTHEST`.
    """
    rows = []
    for variable, seen, drawn in zip(real.variables, real.codes, simulated.codes, strict=True):
        if variable.static or not (variable.means or variable.states == BINARY):
            continue
        graded = len(variable.means or BINARY)
        own, other = (
            _along(codes, stays.ended, stays.had_event, graded)
            for codes, stays in ((seen, real), (drawn, simulated))
        )
        spread = np.ma.concatenate(own).std() or 1.0
        for had, (bands, theirs) in enumerate(zip(own, other, strict=True)):
            means = (
                np.where(b.count(axis=0) < FEWEST_DESCRIBED, np.nan, b.mean(axis=0).filled(np.nan))
                for b in (bands, theirs)
            )
            rows += [
                (variable.name, had, share, a, b, (b - a) / spread)
                for share, a, b in zip(PROGRESS, *means, strict=True)
            ]
    columns = ["variable", "event", "progress", "observed", "simulated", "gap"]
    table = pd.DataFrame(rows, columns=columns).astype({"gap": float}).round(3)
    worst = table["gap"].abs().groupby(table["variable"]).transform("max")
    both = table["gap"].notna().groupby([table["variable"], table["event"]]).transform("any")
    return table.assign(
        followed=(worst <= FARTHEST) & both.groupby(table["variable"]).transform("all")
    )


def _along(codes: Integers, ended: Integers, event: Flags, graded: int) -> list[Any]:
    """For those without and with the event, bands by (patient, progress), masked if unknown."""
    lengths = ended.clip(max=codes.shape[1])
    places: Floats = np.outer((lengths - 1).clip(0), PROGRESS).round()
    bands = np.ma.masked_outside(np.take_along_axis(codes, places.astype(int), 1), 0, graded - 1)
    return [bands[(lengths > 0) & (event == had)].astype(float) for had in (False, True)]
