"""Everything that a timeline study found, for its report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from bayeside.core.messages import Message, Text
from bayeside.evidence.timeline.courses import observed_courses
from bayeside.evidence.timeline.longitudinal_cohort import LongitudinalCohort
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.evidence.timeline.simulation import Simulation
from bayeside.evidence.timeline.slicing import coverage
from bayeside.evidence.timeline.trajectories import Trajectories
from bayeside.evidence.timeline.validation import LandmarkChecks
from bayeside.model import RiskModel
from bayeside.model.encoders import Clock, LandmarkEncoder
from bayeside.model.explaining import risk_curves
from bayeside.study import Study
from bayeside.validation.performance import Performance


@dataclass(frozen=True, eq=False)
class Analysis:
    cohort: LongitudinalCohort
    model: RiskModel
    checks: LandmarkChecks
    trajectories: Trajectories | None
    # Those made while reading.
    notes: Sequence[Message]
    folds: int
    seed: int

    @property
    def study(self) -> Study:
        return self.cohort.study

    @property
    def clock(self) -> Clock:
        return self.cohort.clock

    @property
    def encoder(self) -> LandmarkEncoder:
        assert isinstance(self.model.encoder, LandmarkEncoder)
        return self.model.encoder

    @property
    def event(self) -> str:
        """The outcome that ends a stay."""
        return self.cohort.outcome.name

    @property
    def performance(self) -> dict[str, Performance]:
        """Of each outcome, at the main landmark."""
        return {name: by[self.clock.landmark].performance for name, by in self.checks.items()}

    @property
    def scenarios(self) -> list[tuple[Text, Simulation]]:
        stays = self.trajectories.scenarios.values() if self.trajectories else ()
        names = (scenario.name for scenario in TimelineOptions.of(self.study).scenarios)
        return list(zip(names, stays, strict=False))

    @cached_property
    def courses(self) -> pd.DataFrame:
        return observed_courses(self.cohort)

    @cached_property
    def filled(self) -> pd.DataFrame:
        return coverage(self.cohort)

    def suffix(self, outcome: str) -> str:
        return "" if outcome == self.event else f"_{outcome}"

    def ranked(self, variables: Sequence[str]) -> list[str]:
        """In the order of the risk curves, so that a report has one ranking."""
        return sorted(set(variables), key=lambda n: (self._ranks.get(n, len(self._ranks)), n))

    @cached_property
    def _ranks(self) -> dict[str, int]:
        names = (self.encoder.variable_of(c.name) for c in risk_curves(self.model, self.event))
        return {name: rank for rank, name in enumerate(dict.fromkeys(names))}
