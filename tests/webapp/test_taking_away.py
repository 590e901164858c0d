"""A score in her ward's units, and her manuscript, from the app in French."""

import docx
import pandas as pd
from playwright.sync_api import expect


def test_she_chooses_her_units_and_downloads_a_score_and_a_manuscript(visiting, ward):
    her, file = visiting(locale="fr-FR"), ward()
    pd.read_csv(file).rename(columns={"lactate": "lactate (mmol/L)"}).to_csv(file, index=False)
    her.review(file, "exit")
    her.build()
    assert "(mmol/L)" in her.download("#export-score").path().read_text("utf-8")
    her.page.click("#units summary")
    her.choose("#unit-1", "mg/dL")
    expect(her.page.frame_locator("#calculator").locator(".units option:checked")).to_have_text(
        "mg/dL"
    )
    her.page.reload()
    score = her.download("#export-score").path().read_text("utf-8")
    assert "(mg/dL)" in score and "mmol" not in score and "Additionnez" in score
    assert score.count("<dl>") > 1
    her.choose("#items", "1")
    assert "n’a pas été vérifié" in her.page.inner_text("#items-unchecked")
    assert her.download("#export-score").path().read_text("utf-8").count("<dl>") == 1
    with her.download("#export-manuscript").path().open("rb") as paper:
        assert "Résultats" in [paragraph.text for paragraph in docx.Document(paper).paragraphs]


def test_she_names_the_codes_of_a_sex_and_each_download_says_what_it_is(visiting, ward):
    her, file = visiting(locale="fr-FR"), ward()
    frame = pd.read_csv(file)
    men = (frame["exit"] == "Died") ^ (frame.index % 4 == 0)
    frame.assign(sex=men.astype(int)).to_csv(file, index=False)
    her.review(file, "exit")
    assert "Sexe (code 1)" in her.build()
    her.press("#again")
    her.press("text=Nommer les codes")
    her.type("tr:has-text('ou 0') input[lang=fr]", "Femme")
    her.type("tr:has-text('ou 1') input[lang=fr]", "Homme")
    her.press("text=Retour à la revue")
    assert "Nommer les codes" not in her.text()
    assert "Sexe (Homme)" in her.build()
    score = her.download("#export-score")
    assert "Homme" in score.path().read_text("utf-8")
    assert score.suggested_filename == "ward, version 2 - Score court.html"
    assert her.download("#file-report").suggested_filename == "ward, version 2 - Rapport.html"
