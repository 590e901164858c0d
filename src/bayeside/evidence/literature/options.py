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

    written_as: Cells = ()
    """Its names in the table of studies, where they are not its name here."""
    levels: dict[str, Cells] = Field(default_factory=dict)
    """Levels that exclude each other: `["current", "ex"]`, or with their names in the table, `{
    "70+" = "age_70_plus" }`.
    """
    reference: Cells = ()
    """The group that its ratios compare with, then other names for that same group."""
    frequency: Share | None = None
    """The share of patients who have it: `0.15` or `"15%"`."""
    frequencies: dict[str, Share] = Field(default_factory=dict)
    """The share at each level but the reference."""
    frequency_unknown: bool = False
    """Keeps the studies' share, or else an assumed one, and ends the question about it."""
    adjusted: bool | None = None
    """Whether its ratios allow for the other factors, whatever the table says."""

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
    """Its mean. Without a prior, 0."""
    variance: float = Field(gt=0, le=1e6)
    """Its variance. Without a prior, 10⁶."""


class Setting(StudyTable):
    """A place or period with its own overall risk, and its relative share of patients."""

    prevalence: Share | None = None
    """The share of its patients who have the outcome."""
    share: float = Field(default=1.0, gt=0, allow_inf_nan=False)
    """Its number of patients, relative to the other settings."""


class LiteratureOptions(EvidenceOptions):
    """Choices for `bayeside literature`."""

    columns: dict[Role, str] = Field(default_factory=dict)
    """What the table of studies calls each column, as in `{ factor = "Condition" }`; `""` for none.
    """
    factor: str | None = None
    """For a table with no column of factors: the one that every row is about."""
    exclude: tuple[Exclusion, ...] = ()
    """Rows of the table to leave out."""
    outcome: str | None = None
    """The outcome's name. By default, the only one under `[outcomes]`."""
    outcome_written_as: Cells = ()
    """Its names in the table's column of outcomes."""
    use: Cells = ()
    """The factors to keep. By default, all."""
    factors: dict[str, FactorOptions] = Field(default_factory=dict)
    """What is known of each factor."""
    adjusted: bool = False
    """All the ratios already allow for the other factors."""
    undiscounted: bool = False
    """Adds crude ratios up as they are, as if no factors overlapped."""

    heterogeneity: Literal["half-normal", "gamma"] = "half-normal"
    """The prior on τ, the standard deviation between studies."""
    heterogeneity_scale: float = Field(default=0.5, ge=0.001, le=10)
    """The half-normal's scale."""
    priors: dict[str, Prior] = Field(default_factory=dict)
    """By factor, or as `"smoking: current"` for a level."""

    prevalence: Share | None = None
    """The share of your patients who have the outcome."""
    prevalence_events: int = Field(default=100, ge=1)
    """How many events the prevalence was counted from, which sets its uncertainty."""
    baseline_spread: float = Field(default=0.5, ge=0, le=5)
    """The standard deviation, in log-odds, of the overall risk from one setting to another."""
    setting: str = "setting"
    """The name of the input that `settings` make, such as a variant."""
    settings: dict[str, Setting] = Field(default_factory=dict)
    """Two or more places or periods, each with its own overall risk."""
    scale: Scale = "coherent"
    """`paper` only reproduces the post-COVID paper, whose slope inflates every ratio."""

    @model_validator(mode="after")
    def _several_settings(self) -> Self:
        if len(self.settings) == 1:
            raise DataError(Message("literature.options.one_setting"))
        return self
