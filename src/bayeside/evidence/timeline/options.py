"""The study file's `[timeline]` table."""

from itertools import pairwise
from typing import Self

from pydantic import Field, model_validator

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, in_language
from bayeside.model.encoders import SummaryKind
from bayeside.study.declarations import Cell, Cells, Condition, StudyTable, Text
from bayeside.study.study import EvidenceOptions

# A number in the unit of the time column, or text such as "3d" or "12h".
Duration = float | str


class States(StudyTable):
    """A variable's states in the two-slice network, where `thresholds` alone cannot say."""

    # The thresholds for each level of a static variable, such as sex.
    by: str | None = None
    thresholds: dict[str, tuple[float, ...]] = Field(default_factory=dict)
    names: Cells = ()
    # A state for patients not yet measured, of whom all the `when` conditions hold.
    not_measured: Cell | None = None
    when: tuple[Condition, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.by) != bool(self.thresholds):
            raise DataError(Message("timeline.options.by_and_thresholds"))
        if any(a >= b for cuts in self.thresholds.values() for a, b in pairwise(cuts)):
            raise DataError(Message("timeline.options.thresholds_order"))
        sizes = {len(cuts) + 1 for cuts in self.thresholds.values()}
        if len(sizes | ({len(set(self.names))} if self.names else set())) > 1:
            raise DataError(Message("timeline.options.thresholds_count"))
        if (self.when and not self.not_measured) or (self.names and not self.by):
            raise DataError(Message("timeline.options.unpaired_keys"))
        return self


class Spell(Condition):
    """A condition that holds from one time since admission until just before another."""

    since: Duration = 0.0
    until: Duration | None = None


class Scenario(StudyTable):
    """Simulated patients who all start alike, and whose later states are observed or set."""

    name: Text
    baseline: tuple[Condition, ...] = ()
    # Among patients in whom this is seen to happen.
    observe: tuple[Spell, ...] = ()
    # If this were made to happen, whatever its usual causes.
    intervene: tuple[Spell, ...] = ()


class TimelineOptions(EvidenceOptions):
    """Choices for `bayeside timeline`."""

    # What the risk uses of each measurement's history, besides its last value.
    summaries: tuple[SummaryKind, ...] = ("mean",)
    # Known at admission, on whichever row they are written.
    static: tuple[str, ...] = ()
    # The column that time is counted from. The column of times means the first record.
    start: str | None = None
    # The column where each row stops, in a file of intervals; or "", where one only seems to.
    end: str | None = None
    # With a row per measurement, the columns of names and of results. Empty, with a row per visit.
    measurements: Cells | None = None
    # Values of the outcome that mean "no longer followed", all others ending the stay.
    censored: Cells | None = None
    # A stay this long is real, however far it is from the others.
    longest: Duration | None = None
    # Also learn the network with backward fill and the outcome as a static variable.
    descriptive: bool = False
    states: dict[str, States] = Field(default_factory=dict)
    scenarios: tuple[Scenario, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.measurements and not len(self.measurements) == len(set(self.measurements)) == 2:
            raise DataError(Message("timeline.options.measurements"))
        if len({in_language(scenario.name) for scenario in self.scenarios}) < len(self.scenarios):
            raise DataError(Message("timeline.options.scenario_names"))
        return self
