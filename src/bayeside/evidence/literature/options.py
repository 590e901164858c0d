"""The study file's `[literature]` table."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.study.declarations import Cells, StudyTable
from bayeside.study.layout import Exclusion
from bayeside.study.study import EvidenceOptions


def _from_percentage(value: Any) -> Any:
    if isinstance(value, str) and value.endswith("%"):
        return float(value[:-1].replace(",", ".")) / 100
    return value


Share = Annotated[float, Field(gt=0, lt=1), BeforeValidator(_from_percentage)]
Scale = Literal["coherent", "paper"]
Role = Literal[
    "study",
    "factor",
    "level",
    "reference_level",
    "outcome",
    "measure",
    "adjusted",
    "or",
    "lo",
    "hi",
    "log_or",
    "se",
    "variance",
    "tau",
    "baseline_risk",
    "exposed_events",
    "exposed_nonevents",
    "unexposed_events",
    "unexposed_nonevents",
    "total_events",
    "total_nonevents",
    "total_exposed",
    "total_unexposed",
]


class FactorOptions(StudyTable):
    """One input of the model: yes/no, or a category if it has `levels`."""

    # What the table of studies calls it, where that is not its name here.
    written_as: Cells = ()
    # Levels that exclude each other, each with what the table of studies calls it.
    levels: dict[str, Cells] = Field(default_factory=dict)
    # The group that its ratios compare with, then other names for that same group.
    reference: Cells = ()
    # The share of patients who have it, or who are at each level but the reference.
    frequency: Share | None = None
    frequencies: dict[str, Share] = Field(default_factory=dict)
    # Whether to go without those, and take the studies' share or else an assumed one.
    frequency_unknown: bool = False
    adjusted: bool | None = None

    @field_validator("levels", mode="before")
    @classmethod
    def _from_list(cls, value: Any) -> Any:
        return {str(level): level for level in value} if isinstance(value, list) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.levels and not self.reference:
            raise DataError(Message("literature.options.no_reference"))
        if self.frequency and self.frequencies:
            raise DataError(Message("literature.options.both_frequencies"))
        if sum(self.frequencies.values()) > 1 + 1e-6:
            raise DataError(Message("literature.options.frequencies_sum"))
        return self


class Prior(StudyTable):
    """A normal prior on a pooled log odds ratio."""

    mean: float = Field(ge=-10, le=10)
    variance: float = Field(gt=0, le=1e6)


class Setting(StudyTable):
    """A place or period with its own overall risk, and its relative share of patients."""

    prevalence: Share | None = None
    share: float = Field(default=1.0, gt=0, allow_inf_nan=False)


class LiteratureOptions(EvidenceOptions):
    """Choices for `bayeside literature`."""

    # What the table of studies calls each column ("" for none), and which of its rows count.
    columns: dict[Role, str] = Field(default_factory=dict)
    # For a table with no column of factors: the one that every row is about.
    factor: str | None = None
    exclude: tuple[Exclusion, ...] = ()
    outcome: str | None = None
    outcome_written_as: Cells = ()
    use: Cells = ()
    factors: dict[str, FactorOptions] = Field(default_factory=dict)
    # Whether the ratios already allow for the other factors.
    adjusted: bool = False
    # Add crude ratios up as they are, as if no factors overlapped.
    undiscounted: bool = False

    heterogeneity: Literal["half-normal", "gamma"] = "half-normal"
    heterogeneity_scale: float = Field(default=0.5, ge=0.001, le=10)
    priors: dict[str, Prior] = Field(default_factory=dict)

    prevalence: Share | None = None
    # How sure a prevalence is: the number of events that it was counted from.
    prevalence_events: int = Field(default=100, ge=1)
    # The standard deviation, in log-odds, of the overall risk from one setting to another.
    baseline_spread: float = Field(default=0.5, ge=0, le=5)
    setting: str = "setting"
    settings: dict[str, Setting] = Field(default_factory=dict)
    scale: Scale = "coherent"

    @model_validator(mode="after")
    def _several_settings(self) -> Self:
        if len(self.settings) == 1:
            raise DataError(Message("literature.options.one_setting"))
        return self
