"""What a study may declare about how its files are laid out."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.core.questions import Patch
from bayeside.study.declarations import Cells, Condition, StudyTable


class FileLayout(StudyTable):
    """Answers that hold for one file only."""

    # A workbook's sheet, or one of the tables in a zip file.
    sheet: str | None = None
    # Several sheets with the same headings, read one below the other.
    sheets: Cells = ()
    header_row: int | None = Field(default=None, ge=1, le=10_000)
    hidden_rows: Literal["keep", "skip"] | None = None
    # Last rows that look like totals.
    totals: Literal["keep", "skip"] | None = None
    # For REDCap columns filled at several events: these take a record's last value, not its first.
    last_event: Cells | None = None


class BatchAnswers(StudyTable):
    """Answers about the patients that a saved model is given, to learn from or be checked on."""

    # How many of the patients that it has learned from are among them, if in doubt.
    earlier_patients: Literal["all", "some", "none"] | None = None
    first_new_row: int | None = None
    # By outcome: it is coded as the study says, though it runs against the model's risks.
    coding_checked: dict[str, bool] = Field(default_factory=dict)
    # Whether its patients were chosen as cases and controls, as the model's were.
    case_control: bool | None = None


class Layout(BatchAnswers, FileLayout):
    """Answers for a file that could be read in more than one way."""

    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    # REDCap's data dictionary. A relative path starts from the folder of the data.
    dictionary: str | None = None
    # Answers that hold for one batch alone, by its checksum.
    batches: dict[str, BatchAnswers] = Field(default_factory=dict)
    # For a job's second file, by its part: "patients", "cases" or "cohort".
    other: dict[str, FileLayout] = Field(default_factory=dict)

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
    where: tuple[Condition, ...] = ()
    reason: str = ""

    @model_validator(mode="after")
    def _chooses_rows(self) -> Self:
        if not self.rows and not self.where:
            raise DataError(Message("study.empty_exclusion"))
        return self
