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

    by: str | None = None
    """A static variable, such as sex, whose levels have their own thresholds."""
    thresholds: dict[str, tuple[float, ...]] = Field(default_factory=dict)
    """For each level of `by`."""
    names: Cells = ()
    """One for each state that those thresholds make."""
    not_measured: Cell | None = None
    """The name of a further state, for patients not yet measured."""
    when: tuple[Condition, ...] = ()
    """Only patients of whom all these conditions hold take that state."""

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
    """When it begins: a number in the unit of the time column, or text such as `"3d"`."""
    until: Duration | None = None
    """When it no longer holds. By default, never."""


class Scenario(StudyTable):
    """Simulated patients who all start alike, and whose later states are observed or set."""

    name: Text
    """Its name in the report."""
    baseline: tuple[Condition, ...] = ()
    """What holds at admission."""
    observe: tuple[Spell, ...] = ()
    """Keeps the patients in whom this is seen to happen."""
    intervene: tuple[Spell, ...] = ()
    """Makes this happen. That is a treatment's effect only if the arrows are causes."""


class TimelineOptions(EvidenceOptions):
    """Choices for `bayeside timeline`."""

    summaries: tuple[SummaryKind, ...] = ("mean",)
    """What the risk uses of each measurement's history, besides its last value."""
    static: tuple[str, ...] = ()
    """Variables known at admission, on whichever row they are written."""
    start: str | None = None
    """The column that time is counted from. The column of times means the first record."""
    end: str | None = None
    """The column of when each stay, or each row's interval, ends; `""` where one only seems to."""
    measurements: Cells | None = None
    """With a row per measurement, the columns of names and of results. `[]` says that each row is a
    visit.
    """
    censored: Cells | None = None
    """Values of the outcome that mean "no longer followed". All others end the stay."""
    longest: Duration | None = None
    """A stay this long is real, however far it is from the others, as in `"400d"`."""
    descriptive: bool = False
    """Also shows the paper's network, with backward fill and a static outcome."""
    states: dict[str, States] = Field(default_factory=dict)
    """By variable, its states in the two-slice network."""
    scenarios: tuple[Scenario, ...] = ()
    """Stays to simulate for the report."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.measurements and not len(self.measurements) == len(set(self.measurements)) == 2:
            raise DataError(Message("timeline.options.measurements"))
        if len({in_language(scenario.name) for scenario in self.scenarios}) < len(self.scenarios):
            raise DataError(Message("timeline.options.scenario_names"))
        return self
