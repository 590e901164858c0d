"""The study file's `[experts]` table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.study.study import EvidenceOptions


class ExpertsOptions(EvidenceOptions):
    """Choices for `bayeside experts`."""

    # What the blank workbook asks about. By default, the study's yes/no variables.
    factors: tuple[str, ...] = ()
    # The risk at which the panel would flag a patient.
    cutoff: float | None = Field(default=None, gt=0, lt=1)
    # Multiply the likelihood ratios as they are, as if no factors overlapped.
    undiscounted: bool = False
    # Overlapping factors that count once, under a new name: present if any of them is.
    merge: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    # How to read the answers. What a table of a row per answer calls each column:
    columns: dict[Literal["expert", "factor", "outcome", "count"], str] = Field(
        default_factory=dict
    )
    # The outcome that is predicted, where the file does not show it.
    outcome: str | None = None
    # Whether a column holds an expert's answers, and whether an expert's are probabilities.
    is_expert: dict[str, bool] = Field(default_factory=dict)
    probabilities: dict[str, bool] = Field(default_factory=dict)
    # The factor that a doubtful spelling stands for, which may be itself.
    spellings: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _merges_once(self) -> Self:
        members = [member for group in self.merge.values() for member in group]
        if any(len(group) < 2 for group in self.merge.values()):
            raise DataError(Message("experts.merge_too_few"))
        if len({*members, *self.merge}) < len(members) + len(self.merge):
            raise DataError(Message("experts.merged_twice"))
        return self
