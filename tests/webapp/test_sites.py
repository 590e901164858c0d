"""Two hospitals build one model in French, and each takes its own calculator."""

import pandas as pd
from playwright.sync_api import expect

import bayeside


def test_a_model_file_goes_from_one_hospital_to_the_next(visiting, ward, tmp_path):
    her = visiting(locale="fr-FR")
    her.review(ward(patients=300, hôpital=["Nord", "Sud"] * 150), "exit")
    her.page.get_by_label("C’est le centre").check(force=True)
    her.settled()
    assert "2 centres" in her.build()
    sent = tmp_path / "reçu.json"
    her.download("#file-model").save_as(sent)

    him = visiting(locale="fr-FR")
    with him.page.expect_navigation():
        him.page.set_input_files("input[type=file]", sent)
    him.start("update", ward("est.csv", 300, seed=1))
    him.type("#option-at input, input#option-at", "Est")
    him.press("#continue")
    assert "Est, Nord et Sud" in him.build()
    assert him.page.input_value("#at") == "Est"
    with him.page.expect_navigation():
        him.page.select_option("#at", "Sud")
    assert "« Sud »" in him.download("#export-card").path().read_text("utf-8").replace("\xa0", " ")
    model = bayeside.load(him.download("#file-model").path())
    risk = model.predict(pd.DataFrame({"age": [80]}), at="Sud")["risk"].iloc[0]
    calculator = him.page.frame_locator("#calculator")
    calculator.get_by_label("Âge").fill("80")
    expect(calculator.locator("#summary")).to_contain_text(f"{100 * risk:.0f}")
