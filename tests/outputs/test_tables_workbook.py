"""The tables' workbook, read back by openpyxl and held against the CSV files."""

import random
from io import BytesIO

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bayeside
from bayeside.core.messages import Message
from bayeside.report.content import Report, ReportTable, Section, Verdict
from bayeside.workflows import tables
from bayeside.workflows.tables import sheet_names, tables_workbook


def opened(*blocks, language="en"):
    report = Report("=Title", Verdict([], []), [Section("Tables", blocks)])
    return openpyxl.load_workbook(BytesIO(tables_workbook(report, language)))


def test_results_hold_each_table_under_its_caption_with_the_values_of_its_csv(tmp_path):
    rng = np.random.default_rng(0)
    ward = pd.DataFrame({"âge": rng.integers(20, 90, 150), "toux": rng.choice(["oui", "non"], 150)})
    ward["died"] = rng.logistic(size=150) < (ward["âge"] - 60) / 15
    results = bayeside.cohort(ward, "died", quick=True, accept=True, jobs=1, out=tmp_path)
    blocks = [block for block in results.report.blocks() if isinstance(block, ReportTable)]
    book = openpyxl.load_workbook(tmp_path / "tables.xlsx")
    contents, *sheets = book
    assert len(sheets) == len(list(tmp_path.glob("tables/*.csv"))) > 3
    for block, sheet, (link, caption) in zip(blocks, sheets, contents[3:99], strict=False):
        assert sheet["A1"].value == caption.value == str(block.caption)
        assert link.hyperlink.location.replace("'", "") == f"{sheet.title}!A1"
        pd.testing.assert_frame_equal(
            pd.read_excel(book, sheet.title, header=2, engine="openpyxl"),
            pd.read_csv(tmp_path / f"tables/{block.name}.csv"),
            check_dtype=False,
            check_index_type=False,
            rtol=1e-12,
        )
    assert tables_workbook(results.report) == (tmp_path / "tables.xlsx").read_bytes()


@pytest.mark.parametrize(
    "text", ["=1+1", "{=1+1}", "@A1", "+33", "007", "mailto:a", "<r>a & b</r>", "œdème 🩺"]
)
def test_text_stays_text(text):
    contents, sheet = opened(ReportTable(text, text, pd.DataFrame({text: [text, np.str_(text)]})))
    cells = [*(sheet[place] for place in ("A1", "A3", "A4", "A5")), contents["B3"]]
    assert {(cell.value, cell.data_type, cell.hyperlink) for cell in cells} == {(text, "s", None)}
    assert (contents["A3"].value, contents["A3"].data_type) == (sheet.title, "s")


def test_gaps_are_empty_and_messages_are_worded():
    values = [np.nan, pd.NA, None, -np.inf, np.True_, np.int64(3), 0.25]
    table = pd.DataFrame({"x": [*values, Message("workflows.tables.contents")]})
    book = opened(ReportTable("t", "", table), language="fr")
    found = [cell.value for cell in book["t"]["A"][3:]]
    assert found == [None, None, None, "-inf", True, 3, 0.25, "Sommaire"] and found[4] is True


def test_any_names_become_valid_and_distinct():
    rng = random.Random(0)
    pieces = [*"aA'[]:*?/\\ \né🩺!", "History", "Contents", "x" * 29, " (2)"]
    wanted = ["".join(rng.choices(pieces, k=rng.randrange(4))) for _ in range(300)]
    names = opened(*(ReportTable(name, "", pd.DataFrame()) for name in wanted)).sheetnames
    assert len({name.lower() for name in names} - {"history"}) == 301
    for name in names:
        assert 0 < len(name.encode("utf-16-le")) <= 62 and not set(name) & set("'[]:*?/\\\n")
    assert sheet_names(["odds", "Odds", "a/b"]) == ["odds", "Odds (2)", "a_b"]


def test_a_table_that_is_cut_says_so(monkeypatch):
    monkeypatch.setattr(tables, "MOST_CELLS", 10)
    sheet = opened(ReportTable("t", "", pd.DataFrame(np.ones((6, 2)))))["t"]
    assert sheet.max_row == 3 + 5 and "first 5 of 6 rows" in sheet["A2"].value
