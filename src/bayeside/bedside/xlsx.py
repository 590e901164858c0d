"""Excel files in memory: text never becomes a formula, and invented patients serve as a check."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from io import BytesIO

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from bayeside.bedside.bands import bands_of, in_tenths
from bayeside.bedside.formula import Formula
from bayeside.bedside.steps import RISK
from bayeside.bedside.words import Words
from bayeside.model.encoders import code
from bayeside.model.invented import invent, with_gaps


class _TextStaysText(Worksheet):
    def __init__(self) -> None:
        super().__init__()
        # XlsxWriter's own options still let "{=1+1}" through.
        self.add_write_handler(str, _write_text)


class _Book(Workbook):
    worksheet_class = _TextStaysText


def _write_text(sheet: Worksheet, row: int, column: int, text: str, style: object = None) -> int:
    write = sheet.write_string if text else sheet.write_blank
    return int(write(row, column, text, style))


@contextmanager
def new_book() -> Iterator[tuple[Workbook, BytesIO]]:
    """The book, and the file that holds it once the block ends."""
    file = BytesIO()
    with _Book(file, {"in_memory": True}) as book:
        # A fixed date, so that the same model always gives the same bytes.
        book.set_properties({"created": datetime(2000, 1, 1)})
        yield book, file


PATIENTS = 4


def add_examples(book: Workbook, words: Words, outcome: str, formula: Formula) -> None:
    """The first patient has every input, and the others have gaps."""
    model, columns = words.model, [question.column for question in formula.asked.questions]
    complete = invent(model, outcome, PATIENTS, seed=2)
    patients = with_gaps(complete, seed=2, but=model.target(outcome).required)
    patients.iloc[0] = complete.iloc[0]
    # A measurement that the model reads only in bands is not among the invented findings.
    values = {
        column.name: code(patients[column.name], column)[1]
        for column in columns
        if column.name in patients and column == model.inputs[column.name]
    }
    sheet, bold = book.add_worksheet(words("sheet.examples")), book.add_format({"bold": True})
    sheet.set_column(0, 0, 44)
    sheet.set_column(1, PATIENTS, 24, book.add_format({"align": "right"}))
    sheet.write_string(1, 0, words.risk_of(outcome), bold)
    for row, column in enumerate(columns, start=2):
        sheet.write_string(row, 0, words.with_unit(column.name))
    heading = book.add_format({"bold": True, "align": "right"})
    percent = book.add_format({"bold": True, "num_format": "0.0%"})
    whole = {question.name for question in formula.asked.questions if question.whole}
    bands = bands_of(model, outcome)
    for patient in range(PATIENTS):
        given = {name: row[patient] for name, row in values.items() if not np.isnan(row[patient])}
        answers = {name: float(f"{value:.4g}") for name, value in given.items()}
        answers |= {name: float(round(answers[name])) for name in whole.intersection(answers)}
        risk = np.array([formula.worked(answers)[RISK]])
        sheet.write_string(0, patient + 1, words("sheet.example", number=patient + 1), heading)
        sheet.write_number(1, patient + 1, in_tenths(bands, risk)[0], percent)
        for row, column in enumerate(columns, start=2):
            if (value := answers.get(column.name)) is not None:
                sheet.write(
                    row, patient + 1, words.states(column)[int(value)] if column.levels else value
                )
