import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bedside.kinds import AWKWARD, KINDS, model_of, questions, worked
from bedside.test_card import independent_findings

from bayeside.bedside.expressions import Cell, call, evaluate, spell, total
from bayeside.bedside.formula import formula
from bayeside.bedside.steps import RISK, Sheet
from bayeside.bedside.words import Words
from bayeside.bedside.workbook import FIRST_ROW
from bayeside.model.format.storage import open_model

RECOMPUTED = ("cohort", "derived", "awkward", "tables")
WRONG = {
    "text": {"pressure": "high"},
    "range": {"age": 250},
    "level": {"ward": "med*"},
    "negative": {"lactate": -1},
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_formulas_are_the_model_for_complete_patients_and_near_it_with_gaps(kind):
    model = model_of(kind)
    found = formula(open_model(model), open_model(model).target().name)
    for gaps, mean, most in ((0, 1e-5, 1e-5), (0.3, 0.02, 0.15), (1, 1e-5, 1e-5)):
        if (kind, gaps) == ("derived", 1):
            continue  # That lactate was not measured is itself a finding.
        patients = questions(kind, 60, gaps)
        risks = [worked(found, patient) for _, patient in patients.iterrows()]
        errors = np.abs(risks - model.predict(patients)["risk"])
        assert errors.mean() < mean and errors.max() < most


def test_no_formula_of_a_wide_model_is_too_long_for_excel(tmp_path):
    model = independent_findings(np.linspace(-0.3, 0.3, 280))
    book = openpyxl.load_workbook(model.export("workbook", tmp_path / "wide.xlsx"))
    assert max(len(str(cell)) for sheet in book for row in sheet.values for cell in row) < 8192


def test_a_formula_that_is_split_keeps_its_value():
    entries, sheet, place = (
        np.random.default_rng(0).normal(size=900).round(3),
        Sheet(None),
        Cell("x"),
    )
    sheet.add(RISK, total([sheet.look_up(place, entries), *[call("*", 2, place)] * 900]))
    cells = {place: np.arange(900)}
    for cell, step in sheet.steps.items():
        assert len(spell(step, lambda _: "C10000", "excel")) < 8192
        cells[cell] = evaluate(step, cells.__getitem__)
    np.testing.assert_allclose(cells[RISK], entries + 1800 * np.arange(900))


@pytest.fixture(scope="module")
def recomputed(tmp_path_factory):
    """Front sheets after LibreOffice has worked them out, with the risk that each should show."""
    if not (program := shutil.which("soffice")):
        pytest.skip("LibreOffice (soffice) is not on PATH")
    folder, expected = tmp_path_factory.mktemp("workbooks"), {}
    for kind in RECOMPUTED:
        model, language = model_of(kind), "fr" if kind == "cohort" else "en"
        book = openpyxl.load_workbook(
            model.export("workbook", folder / kind / "blank.xlsx", language=language)
        )
        front, examples = book.worksheets[:2]
        names = [question.name for question in formula(open_model(model), "died").asked.questions]
        patient = questions(kind, 3, gaps=0).iloc[[1]]
        _, stated, *values = (cell.value for cell in examples["C"])
        cases = {
            "complete": (patient.iloc[0].dropna(), model.predict(patient)["risk"].item()),
            "example": (dict(zip(names, values, strict=True)), stated),
            "blank": (
                {},
                openpyxl.load_workbook(folder / kind / "blank.xlsx", data_only=True)
                .active["B2"]
                .value,
            ),
        }
        if kind == "derived":
            cases |= {case: (entries, None) for case, entries in WRONG.items()}
        for case, (entries, risk) in cases.items():
            for row, name in enumerate(names, start=FIRST_ROW):
                cell = front[f"B{row}"]
                cell.value = entries.get(name)
                cell.data_type = "s" if isinstance(cell.value, str) else "n"
            book.save(folder / f"{kind}-{case}.xlsx")
            expected[f"{kind}-{case}"] = risk
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    convert = [program, profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "out"]
    subprocess.run([*convert, *folder.glob("*.xlsx")], check=True, capture_output=True, timeout=300)
    return {
        name: (openpyxl.load_workbook(folder / "out" / f"{name}.xlsx", data_only=True).active, risk)
        for name, risk in expected.items()
    }


@pytest.mark.parametrize("case", ["complete", "example", "blank"])
@pytest.mark.parametrize("kind", RECOMPUTED)
def test_libreoffice_gives_the_stated_risks(recomputed, kind, case):
    sheet, risk = recomputed[f"{kind}-{case}"]
    assert sheet["B2"].value == pytest.approx(risk, abs=1e-5)


def test_the_entries_are_counted_beside_the_risk(recomputed):
    assert recomputed["tables-blank"][0]["D2"].value == "Entered: 0 of 5"
    assert recomputed["tables-complete"][0]["D2"].value == "Entered: 5 of 5"


@pytest.mark.parametrize("case", WRONG)
def test_a_bad_entry_gives_a_message_and_no_risk(recomputed, case):
    sheet, _ = recomputed[f"derived-{case}"]
    assert not sheet["B2"].value and "Correct" in sheet["C2"].value
    flagged = [row[0] for row in sheet.iter_rows(FIRST_ROW, values_only=True) if row[2]]
    assert flagged == list(WRONG[case])


def test_labels_stay_text_and_the_stray_is_stated(tmp_path):
    model = model_of("awkward")
    book = openpyxl.load_workbook(model.export("workbook", tmp_path / "w.xlsx"))
    cells = [cell for sheet in book for row in sheet for cell in row if cell.value is not None]
    texts = pd.Series([cell.value for cell in cells if cell.data_type == "s"])
    formulas = " ".join(cell.value for cell in cells if cell.data_type == "f")
    for label in AWKWARD:
        assert texts.str.contains(label, regex=False).any() and label not in formulas
    assert Words(open_model(model), "en").approximation(
        *formula(open_model(model), "died").approximation_errors
    ) in set(texts)
