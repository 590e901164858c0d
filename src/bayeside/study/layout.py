"""What a study may declare about how its files are laid out."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.study.declarations import Condition, StudyTable


class Layout(StudyTable):
    """Answers for a file that could be read in more than one way."""

    sheet: str | None = None
    header_row: int | None = Field(default=None, ge=1, le=10_000)
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None


class Exclusion(StudyTable):
    """Rows to leave out: by spreadsheet row number, or where all the conditions hold."""

    rows: tuple[int, ...] = ()
    where: tuple[Condition, ...] = ()
    reason: str = ""

    @model_validator(mode="after")
    def _chooses_rows(self) -> Self:
        if not self.rows and not self.where:
            raise DataError(Message("study.empty_exclusion"))
        return self
