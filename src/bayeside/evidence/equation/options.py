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
    """The patient's value of each variable."""
    risk: Cell | None = None
    """The run stops if its own differs by more than this figure's rounding plus 0.001."""
    points: float | None = None
    """The run stops if its own total differs."""


class EquationOptions(EvidenceOptions):
    """Choices for `bayeside equation`."""

    risks: dict[str, Cell] | str = Field(default_factory=dict)
    """A score's risk at each possible total, as `{ "0" = "1%", "1-2" = "5%", "3+" = "20%" }`. `<3`
    and `>=3` also serve.
    """
    example: Example | None = None
    """The paper's worked example, to check the table against."""
    columns: dict[str, Role] = Field(default_factory=dict)
    """What each of the table's headings means, where it is none of the usual ones."""
    reference: dict[str, Cell] = Field(default_factory=dict)
    """By variable, the category that adds nothing, where no row names it."""
