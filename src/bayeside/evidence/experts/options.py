"""The study file's `[experts]` table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.study.study import EvidenceOptions


class ExpertsOptions(EvidenceOptions):
    """Choices for `bayeside experts`."""

    factors: tuple[str, ...] = ()
    """What the blank workbook asks about. By default, the study's yes/no variables that are no
    ingredient of another.
    """
    cutoff: float | None = Field(default=None, gt=0, lt=1)
    """The risk at which the panel would flag a patient, on its own undiscounted scale."""
    undiscounted: bool = False
    """Multiplies the likelihood ratios as they are, as if no factors overlapped."""
    merge: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Overlapping factors that count once, as in `bleeding = ["melaena", "haematemesis"]`. It is
    present if any of them is, and takes each expert's highest answer.
    """
    columns: dict[Literal["expert", "factor", "outcome", "count"], str] = Field(
        default_factory=dict
    )
    """What a table with a row per answer calls each column."""
    outcome: str | None = None
    """The outcome that is predicted, where the file does not show it."""
    is_expert: dict[str, bool] = Field(default_factory=dict)
    """By column, whether it holds an expert's answers."""
    probabilities: dict[str, bool] = Field(default_factory=dict)
    """By expert, whether the answers are probabilities, not counts."""
    spellings: dict[str, str] = Field(default_factory=dict)
    """The factor that each doubtful spelling stands for, which may be itself."""

    @model_validator(mode="after")
    def _merges_once(self) -> Self:
        members = [member for group in self.merge.values() for member in group]
        if any(len(group) < 2 for group in self.merge.values()):
            raise DataError(Message("experts.merge_too_few"))
        if len({*members, *self.merge}) < len(members) + len(self.merge):
            raise DataError(Message("experts.merged_twice"))
        return self
