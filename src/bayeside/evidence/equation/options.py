"""The study file's `[equation]` table."""

from typing import Literal

from pydantic import Field

from bayeside.study.declarations import Cell, StudyTable
from bayeside.study.study import EvidenceOptions

Role = Literal[
    "variable", "level", "coefficient", "or", "points", "se", "lo", "hi", "from", "to", "centre",
    "scale", "power", "min", "max", "mean", "sd", "frequency", "label", "unit", "notes",
]  # fmt: skip


class Example(StudyTable):
    """The paper's worked example: one patient, and the risk or the total that it prints."""

    patient: dict[str, Cell] = Field(default_factory=dict)
    risk: Cell | None = None
    points: float | None = None


class EquationOptions(EvidenceOptions):
    """Choices for `bayeside equation`."""

    # A score's risk by total, as {"0" = "1%", "1-2" = "5%", "3+" = "20%"} or "0: 1%; 1-2: 5%".
    risks: dict[str, Cell] | str = Field(default_factory=dict)
    example: Example | None = None
    # What each of the table's headings means, where it is none of the usual ones.
    columns: dict[str, Role] = Field(default_factory=dict)
    # The category that adds nothing, for a variable whose rows leave it out.
    reference: dict[str, Cell] = Field(default_factory=dict)
