"""Every bedside output gives the published risk, and none where `predict` gives none."""

import shutil
import subprocess
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bedside.conftest import opened  # noqa: F401
from bedside.kinds import as_typed, worked
from bedside.test_calculator import ENTER
from bedside.test_xlsform import converted, submissions
from equation import papers

from bayeside import network
from bayeside.bedside.formula import formula
from bayeside.bedside.workbook import FIRST_ROW
from bayeside.model.format.storage import open_model

LINES = pd.DataFrame(
    {"age": [70, 0, 104, 3000], "tbsa": [40, 99, 0, -2900], "inh": ["yes", "no"] * 2}
)
CASES = {
    "curved": (papers.CURVED, {}, papers.curved_patients(120), papers.curved_risk),
    "score": (papers.SCORE, papers.WITH_RISKS, papers.score_patients(), papers.score_risk),
    "bare": (papers.BARE, {}, LINES[:3], papers.bare_risk),
}


@cache
def case(name):
    text, study, patients, published = CASES[name]
    return papers.built(text, study).model, patients, published(patients)


def with_gaps(patients):
    return patients.mask(np.random.default_rng(1).random(patients.shape) < 0.3)


@pytest.mark.filterwarnings("ignore::bayeside.core.errors.WithheldRiskWarning")
@pytest.mark.parametrize("name", CASES)
def test_the_calculator(opened, name):  # noqa: F811
    model, patients, published = case(name)
    page, gappy = opened(model), with_gaps(patients)

    def risks(frame):
        results = [each["results"][0] for each in page.evaluate(ENTER, as_typed(frame))]
        assert not any("low" in result for result in results)
        return [float(result.get("risk", "nan")) for result in results]

    np.testing.assert_allclose(risks(gappy), model.predict(gappy).risk, atol=2e-4)
    np.testing.assert_allclose(risks(patients), published, atol=6e-4)
    assert page.inner_text(".interval") == "Uncertainty unknown"
    page.click("#clear")
    assert page.locator("#needed").count() == (name == "bare")


@pytest.mark.parametrize("name", CASES)
def test_the_form(name, tmp_path):
    model, patients, published = case(name)
    form = converted(model, tmp_path)
    risks = submissions(form, patients[:40])["risk"].astype(float)
    np.testing.assert_allclose(risks, published[:40], atol=5e-4)
    gap = submissions(form, patients[:1].assign(age=np.nan)).iloc[0]
    assert (not gap["risk"] and not gap["risk_percent"]) == (name == "bare")


def test_formulas_follow_a_line_far_out():
    found = formula(open_model(case("bare")[0]), "died")
    risks = [worked(found, patient) for _, patient in LINES.iterrows()]
    np.testing.assert_allclose(risks, papers.bare_risk(LINES), atol=1e-4)


def test_the_workbook_as_libreoffice_works_it_out(tmp_path):
    if not (program := shutil.which("soffice")):
        pytest.skip("LibreOffice (soffice) is not on PATH")
    wanted = {}
    for name in CASES:
        model, patients, published = case(name)
        book = openpyxl.load_workbook(model.export("workbook", tmp_path / "blank" / f"{name}.xlsx"))
        formulas = (cell.value for row in book.worksheets[2] for cell in row)
        assert max(len(text) for text in formulas if isinstance(text, str)) < 8192
        asked = [question.name for question in formula(open_model(model), "died").asked.questions]
        at = int(np.abs(published - 0.4).argmin())
        entries = {name: (patients.iloc[at], pytest.approx(published[at], abs=5e-4))}
        if name == "bare":
            entries["gap"] = patients.iloc[0].drop("age"), None
        for file, (patient, wanted[file]) in entries.items():
            for row, question in enumerate(asked, start=FIRST_ROW):
                book.active[f"B{row}"] = patient.get(question)
            book.save(tmp_path / f"{file}.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = [program, profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "out"]
    subprocess.run(
        [*convert, *tmp_path.glob("*.xlsx")], check=True, capture_output=True, timeout=300
    )
    for file, risk in wanted.items():
        front = openpyxl.load_workbook(tmp_path / "out" / f"{file}.xlsx", data_only=True).active
        assert (front["B2"].value or None) == risk


def test_the_card_prints_the_published_points_and_risks(opened):  # noqa: F811
    page = opened(case("score")[0], "card")
    assert page.locator(".choices b").all_inner_texts() == [
        "0",
        "1",
        "0",
        "1",
        "2.5",
        "2",
        "0",
        "0",
        "-1",
    ]
    assert page.locator(".risks b").all_inner_texts() == ["0%", "2%", "31%", "28%", "57.5%"]
    text = opened(case("bare")[0], "card").inner_text("main")
    assert text.count("7.75 × x") == 2 and "131.75" in text and "(881.63 − total) ÷ 100" in text


def test_the_network_of_a_score_holds_its_table(tmp_path):
    model = case("score")[0]
    saved = network.read(model.export("bif", tmp_path / "score.bif"))
    states = {name: saved[name].states[-1] for name in model.inputs}
    assert saved.posterior("died", states)["yes"].item() == pytest.approx(0.31, abs=1e-6)
    assert model.network.gibbs(states, "died", draws=2000).probabilities[1] == pytest.approx(
        0.31, abs=0.03
    )


def test_the_calculator_gives_no_risk_for_a_value_that_cannot_be_in_the_papers_unit(opened):  # noqa: F811
    page = opened(papers.built("variable,or,unit\nintercept,0.1,\ncreatinine,2,mg/dL").model)
    own, other = page.evaluate(ENTER, as_typed(pd.DataFrame({"creatinine": [1, 88]})))
    assert float(own["results"][0]["risk"]) == pytest.approx(1 / 6, abs=1e-4)
    assert "risk" not in other["results"][0]
