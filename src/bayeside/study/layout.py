"""What a study may declare about how its files are laid out."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.core.questions import Patch
from bayeside.study.declarations import Cells, Condition, StudyTable


class FileLayout(StudyTable):
    """Answers that hold for one file only."""

    sheet: str | None = None
    """A workbook's sheet, or one of the tables in a zip file."""
    sheets: Cells = ()
    """Several sheets with the same headings, read one below the other."""
    header_row: int | None = Field(default=None, ge=1, le=10_000)
    """The row of the columns' names."""
    hidden_rows: Literal["keep", "skip"] | None = None
    """What to do with hidden or filtered rows."""
    totals: Literal["keep", "skip"] | None = None
    """What to do with rows that look like totals."""
    last_event: Cells | None = None
    """REDCap columns that take a record's last value, not its first."""


class BatchAnswers(StudyTable):
    """Answers about the patients that a saved model is given, to learn from or be checked on."""

    earlier_patients: Literal["all", "some", "none"] | None = None
    """How many of the patients that a model has learned from are in this file. It counts only where
    there is doubt.
    """
    first_new_row: int | None = None
    """Where the new patients begin, if the model's private file cannot tell."""
    coding_checked: dict[str, bool] = Field(default_factory=dict)
    """By outcome: it is right as it was read, though it runs against the model's risks."""
    case_control: bool | None = None
    """Whether these patients were chosen as cases and controls, as the model's were."""


class Layout(BatchAnswers, FileLayout):
    """Answers for a file that could be read in more than one way."""

    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    dates: Literal["day-first", "month-first"] | None = None
    """How to read a date such as 03/04/2021."""
    dictionary: str | None = None
    """REDCap's data dictionary. A relative path starts from the folder of the data."""
    batches: dict[str, BatchAnswers] = Field(default_factory=dict)
    """Answers for one batch alone, under the checksum that its question prints."""
    other: dict[str, FileLayout] = Field(default_factory=dict)
    """The layout of a job's second file: `patients`, `cases` or `cohort`."""

    def patch(self, **answers: object) -> Patch:
        return {"file": answers}

    def of_batch(self, key: str) -> BatchAnswers:
        """That batch's own answers, over those that were declared of any file."""
        own = self.batches.get(key, BatchAnswers())
        return BatchAnswers(
            earlier_patients=own.earlier_patients or self.earlier_patients,
            first_new_row=self.first_new_row if own.first_new_row is None else own.first_new_row,
            coding_checked=self.coding_checked | own.coding_checked,
            case_control=self.case_control if own.case_control is None else own.case_control,
        )

    def of_other(self, part: str) -> "Layout":
        """The layout of a second file, which shares the first's formats of numbers and dates."""
        own = self.other.get(part, FileLayout())
        return _OtherLayout(part=part, **(dict(self) | dict(own)))


class _OtherLayout(Layout):
    part: str

    def patch(self, **answers: object) -> Patch:
        return {"file": {"other": {self.part: answers}}}


class Exclusion(StudyTable):
    """Rows to leave out: by spreadsheet row number, or where all the conditions hold."""

    rows: tuple[int, ...] = ()
    """By their numbers in the spreadsheet."""
    where: tuple[Condition, ...] = ()
    """Those of which all these conditions hold."""
    reason: str = ""
    """Why, for the report."""

    @model_validator(mode="after")
    def _chooses_rows(self) -> Self:
        if not self.rows and not self.where:
            raise DataError(Message("study.empty_exclusion"))
        return self
