"""The first round, who disagrees, and the choice of a cut-off. All answers are invented."""

from itertools import product

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bayeside
from bayeside.core.errors import DataError
from bayeside.report.page import report_files

SIGNS = [
    ["Méléna", "Saignement", None, "x", "X"],
    ["Coma", "Troubles neurologiques", "Glasgow < 9", None, "oui"],
    ["=Épistaxis", "saignement", None, "x", None],
    ["Hoquet", None, None, None, "x"],
]


def type_in(file, sheet, rows, column=1):
    book = openpyxl.load_workbook(file)
    for (row, cells), place in product(enumerate(rows, 5), range(5)):
        if place < len(cells) and cells[place] is not None:
            cell = book.worksheets[sheet].cell(row, column + place, cells[place])
            cell.data_type = "s" if isinstance(cells[place], str) else "n"
    book.save(file)
    return file


@pytest.mark.parametrize("language", ["en", "fr"])
def test_the_first_round_leads_to_the_second(tmp_path, saved_table, bayeside_command, language):
    first = type_in(bayeside.template("experts", tmp_path / "1.xlsx", language=language), 2, SIGNS)
    second = tmp_path / "2.xlsx"
    options = "--signs", first, "--out", second, "--language", language
    assert bayeside_command("template", "experts", *options).code == 0
    sheet = openpyxl.load_workbook(second).active
    assert [sheet["A6"].value, sheet["A8"].value] == ["Saignement", "Troubles neurologiques"]
    assert "Méléna, =Épistaxis" in sheet["D6"].value
    type_in(second, 0, [["décès"]])
    results = bayeside.experts(type_in(second, 0, [[4, 5], [6, 7], [2, 1], [5, 5], [1, 2]], 5))
    assert list(results.summary["experts"]["factors"]) == ["Saignement", "Troubles neurologiques"]
    signs = saved_table(results, "signs").set_index("sign")
    assert signs["experts"].to_dict() == {"Méléna": 2, "=Épistaxis": 1, "Coma": 1, "Hoquet": 1}
    assert (signs["factor"]["Hoquet"], signs["definition"]["Coma"]) == ("", "Glasgow < 9")
    assert not [said for said in results.report.verdict.cautions if ".first." in said.code]


def test_each_expert_may_list_alone_and_the_rounds_are_compared(long_layout, saved_table):
    rows = [("Ada", "Rash", "F1"), ("Bo", "rash", None), ("Bo", "Cough", "lungs")]
    signs = pd.DataFrame(rows, columns=["expert", "sign", "factor"])
    results = bayeside.experts(long_layout([[5, 8, 2, 6, 3]] * 2), signs=signs)
    assert saved_table(results, "signs")["named_by"].tolist() == ["Ada; Bo", "Bo"]
    assert "no part of the model: lungs" in results.text()
    assert "given no signs in the first: F2" in results.text()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("rash", "F1", "x"), ("Rash", "F2", "x")], "would count twice"),
        ([("rash", "F1", "perhaps")], "does not say whether"),
        ([("rash", "F1", "x"), (None, "F1", "x")], "has no sign"),
        ([("rash", None, "x"), ("coma", None, "x")], "no factor yet"),
    ],
)
def test_a_first_round_is_refused_with_its_cause(tmp_path, rows, message):
    signs = pd.DataFrame(rows, columns=["sign", "factor", "Ada"])
    with pytest.raises(DataError, match=message):
        bayeside.template("experts", tmp_path / "2.xlsx", signs=signs)


def test_the_report_names_who_disagrees(long_layout):
    results = bayeside.experts(long_layout([[5, 8, 2], [5, 8, 3], [5, 1, 3]]))
    page = report_files(results.report)["report.html"]
    assert "F1 raises the risk according to E1 and E2, but lowers it according to E3" in page
    assert "1 in 10 according to E3, but 8 in 10 according to E1 and E2" in page


def test_what_a_cutoff_would_do_follows_from_the_answers(long_layout, saved_table):
    results = bayeside.experts(long_layout([[3, 8, 2]] * 3), cutoff=0.45)
    row = saved_table(results, "cutoffs").set_index("cutoff").loc[0.45]
    found = row[["flagged", "sensitivity", "specificity"]].to_numpy()
    assert found == pytest.approx([0.3 * 0.8 + 0.7 * 0.2, 0.8, 0.8], abs=0.01)
    with pytest.raises(DataError, match="between 0 and 1"):
        bayeside.experts(long_layout([[3, 8, 2]] * 3), cutoff=40)


def test_the_demo_scans_cutoffs_on_cases_that_it_calls_invented(saved_table):
    results = bayeside.demo("experts")
    scan, page = saved_table(results, "cases_cutoffs"), report_files(results.report)["report.html"]
    best = scan["cutoff"][np.argmax(scan["kappa"])]
    assert f"agrees best with the panel at {best:.0%}" in page
    assert "X7, are invented" in page
    assert set(saved_table(results, "cases_kappas")["kind"]) == {"within", "between", "model"}
