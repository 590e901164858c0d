"""Every output gives the team's advice, for the band that its own figure is in."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bedside.kinds import model_of, questions, register
from bedside.test_card import independent_findings
from bedside.test_xlsform import FUNCTIONS, converted, submissions
from lxml import etree

import bayeside
from bayeside.bedside.formula import formula
from bayeside.bedside.words import Words
from bayeside.bedside.workbook import FIRST_ROW
from bayeside.core.errors import DataError
from bayeside.core.logistic import logit
from bayeside.evidence.cohort.recipe import Recipe
from bayeside.model.format.storage import open_model

BANDS = [
    {
        "from_percent": 20,
        "label": {"en": "High", "fr": "Élevé"},
        "advice": {"en": "=Call", "fr": "Appeler"},
    },
    {"from_percent": 5, "advice": "Review <b>hourly</b>"},
]
WATCH, CALL = "5% to under 20%: Review <b>hourly</b>", "High (20% or more): =Call"
# Each is the risk of the patient who has that finding alone.
RISKS = [0.03, 0.04996, 0.05, 0.196, 0.19996, 0.2, 0.5]
WORDS = ["", "", WATCH, WATCH, WATCH, CALL, CALL]
PATIENTS = pd.DataFrame(np.where(np.eye(7), "yes", "no")).add_prefix("x")


@pytest.fixture(scope="module")
def model():
    study = bayeside.Study(risk_bands=BANDS)
    return independent_findings(logit(np.array(RISKS)) + 2, study=study)


def test_the_calculator_never_rounds_a_risk_into_the_next_band(opened, model):
    page, shown = opened(model), []
    for patient in PATIENTS.to_dict("records"):
        for name, value in patient.items():
            page.locator(f"[name={name}][value={value}]").evaluate("choice => choice.click()")
        words = ": ".join(page.locator(".band > *").all_inner_texts())
        shown.append((page.inner_text(".risk"), words))
        assert page.locator(".effects b").last.inner_text().endswith(shown[-1][0])
    assert shown == list(zip(["3%", "4.9%", "5%", "19%", "19%", "20%", "50%"], WORDS, strict=True))
    page.click("#language")
    assert re.fullmatch(r"Élevé \(20\s% ou plus\) Appeler", page.inner_text(".band"))


def test_the_form_shows_one_band(model, tmp_path):
    form = converted(model, tmp_path)
    exported = submissions(form, PATIENTS)
    assert exported["risk_percent"].tolist() == ["3", "4.9", "5", "19", "19", "20", "50"]
    for risk, words in zip(exported["risk"], WORDS, strict=True):
        data = etree.fromstring(f"<data><risk>{risk}</risk></data>")
        shown = [
            form.xpath(f".//text[@id='{bind.get('nodeset')}:label']/value/text()")[0]
            for bind in form.xpath(".//bind[contains(@nodeset, 'risk_band')]")
            if data.xpath(bind.get("relevant"), extensions=FUNCTIONS)
        ]
        assert "".join(shown).replace("\u2060", "") == words


def test_the_workbook_shows_the_band_under_the_risk(model, tmp_path):
    if not (program := shutil.which("soffice")):
        pytest.skip("LibreOffice (soffice) is not on PATH")
    book = openpyxl.load_workbook(model.export("workbook", tmp_path / "blank.xlsx"))
    names = [question.name for question in formula(open_model(model), "y").asked.questions]
    patients = [*PATIENTS.to_dict("records"), dict.fromkeys(names, "perhaps")]
    files = [tmp_path / f"{number}.xlsx" for number in range(len(patients))]
    for patient, file in zip(patients, files, strict=True):
        for row, name in enumerate(names, start=FIRST_ROW):
            book.active[f"B{row}"] = patient[name]
        book.save(file)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [program, profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "out"]
    subprocess.run([*command, *files], check=True, capture_output=True, timeout=120)
    fronts = [
        openpyxl.load_workbook(tmp_path / "out" / f.name, data_only=True).active for f in files
    ]
    assert [front["A3"].value or "" for front in fronts] == [*WORDS, ""]
    shown = [round(100 * front["B2"].value, 1) for front in fronts[:-1]]
    assert shown == [3, 4.9, 5, 19.6, 19.9, 20, 50]


def test_the_wards_list_gains_two_columns_before_the_flag(model, tmp_path):
    risks = bayeside.predict(model, PATIENTS, out=tmp_path / "list.xlsx", language="fr")
    assert list(risks) == ["risk", "low", "high", "band", "advice", "flag"]
    np.testing.assert_allclose(risks["risk"], RISKS)
    advice = ["", "", *["Review <b>hourly</b>"] * 3, "Appeler", "Appeler"]
    assert risks["advice"].fillna("").tolist() == advice
    sheet = pd.read_excel(tmp_path / "list.xlsx", sheet_name=1, engine="calamine")
    assert sheet["Conduite à tenir"].fillna("").tolist() == advice
    assert (100 * sheet.iloc[:, 0]).round(1).tolist() == [3, 4.9, 5, 19.6, 19.9, 20, 50]


def test_a_row_with_no_risk_gets_no_advice(model):
    with pytest.warns(UserWarning):
        risks = model.predict(PATIENTS[-2:].assign(x0=["no", "purple"]))
    assert risks["advice"].isna().tolist() == [False, True]


def test_the_card_and_the_score_band_their_own_printed_risks(opened, model):
    def advice(risk):
        risk = float(risk.strip("≤≥%"))
        return "=Call" if risk >= 20 else "Review <b>hourly</b>" if risk >= 5 else ""

    def totals(text):
        ends = [int(end) for end in re.findall(r"\d+", text)]
        return range(ends[0], ends[-1] + 1)

    page = opened(model, "card")
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="Letter"))) == 1
    runs, risks = (page.locator(f".risks tr:nth-child({n}) td").all_inner_texts() for n in (1, 2))
    expected = {t: advice(risk) for run, risk in zip(runs, risks, strict=True) for t in totals(run)}
    rows = zip(
        *(page.locator(f".advice {x}").all_inner_texts() for x in ("small", "td")), strict=True
    )
    printed = {total: text for run, text in rows for total in totals(run)}
    assert printed == {total: text for total, text in expected.items() if text}

    rows = opened(model, "score").locator("tbody tr").all()
    cells = [row.locator("td").all_inner_texts() for row in rows]
    assert all(
        text.endswith(advice(risk)) and bool(text) == bool(advice(risk)) for risk, text in cells
    )


def test_bands_belong_to_one_outcome_or_horizon(opened, tmp_path):
    def with_bands(outcome):
        saved = open_model(model_of("followed"))
        patch = {"risk_bands": [{"from_percent": 0, "advice": "Rest", "outcome": outcome}]}
        return bayeside.load(replace(saved, study=saved.study.patched(patch)))

    model = with_bands("died_at_30")
    assert list(model.predict(questions("followed", 2)))[-3:] == [
        "band_at_30",
        "advice_at_30",
        "flag",
    ]
    assert opened(model).locator(".result:has(.band)").get_attribute("data-outcome") == "died_at_30"
    assert "Rest" not in opened(model, "card").inner_text("main")
    with pytest.raises(DataError, match="does not predict"):
        with_bands("dead").export("card", tmp_path / "card.html")


@pytest.mark.parametrize("starts", [[12.5], [0.05], [-1], [100], [float("nan")], [5, 5]])
def test_a_start_that_no_shown_risk_could_match_is_refused(starts, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text("".join(f"[[risk_bands]]\nfrom_percent = {start}\n" for start in starts))
    with pytest.raises(DataError, match="start"):
        bayeside.predict(model_of("cohort"), questions("cohort", 1), study=study)


def test_a_finished_model_gains_and_loses_bands_and_keeps_its_risks(tmp_path):
    model, patients = model_of("cohort"), questions("cohort", 10)
    bayeside.revise(model, study=bayeside.Study(risk_bands=BANDS), out=tmp_path, language="fr")
    assert "High / Élevé – =Call / Appeler" in (tmp_path / "report.html").read_text("utf-8")
    risks = bayeside.predict(tmp_path, patients)
    assert ((risks["advice"] == "=Call") == (risks["risk"] >= 0.2)).all()
    np.testing.assert_allclose(risks["risk"], model.predict(patients)["risk"])
    plain = bayeside.revise(tmp_path, study=bayeside.Study(risk_bands=[])).model
    assert list(plain.predict(patients)) == list(model.predict(patients))


def test_no_band_is_shown_unless_the_study_declares_it(opened):
    assert opened(model_of("cohort")).locator(".band").count() == 0


def test_a_band_for_an_unknown_outcome_is_refused_before_anything_is_fitted(monkeypatch):
    monkeypatch.setattr(Recipe, "fit", None)
    study = bayeside.Study(risk_bands=[{"from_percent": 5, "outcome": "dead"}])
    with pytest.raises(DataError, match="'dead', which this model does not predict"):
        bayeside.cohort(register("cohort", 200), "died", study=study, quick=True)


def test_a_derived_band_is_named_in_the_readers_language():
    words = Words(open_model(model_of("derived")), "fr")
    assert words.level("age", ">50 to 70") == ">50 à 70"
