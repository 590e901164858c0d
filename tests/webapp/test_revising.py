"""A version is reworded, and its validation recorded, with no study file in sight."""

from playwright.sync_api import expect

import bayeside
from bayeside.model.format.storage import open_model


def test_she_rewords_a_version_and_records_its_validation(visiting, ward):
    her = visiting(locale="fr-FR")
    her.review(ward(), "exit")
    her.build()
    version = her.page.url
    her.start("validate", ward("later.csv", 300, seed=2))
    her.press("#continue")
    her.build()
    her.page.goto(version)
    her.press("#start-revise")
    her.choose("#checked", "results/2")
    her.type("#title-fr", "Décès à l’hôpital")
    row = "tr[data-of='lactate']"
    her.type(f"{row} input[lang=fr]", "Lactate artériel")
    her.type(f"{row} input[name=low]", "50")
    her.type(f"{row} input[name=high]", "90")
    expect(her.page.locator("#problems")).to_contain_text("excluent le patient typique")
    her.type(f"{row} input[name=low]", "0,1")
    her.type(f"{row} input[name=high]", "30")
    expect(her.page.locator("#problems")).to_be_empty()
    said = her.build()
    assert said.index("300 autres patients") < said.index("validation croisée")
    old, new = (bayeside.load(her.project_folder() / "results" / key) for key in "13")
    study = open_model(new).study
    assert study.label("lactate", "fr") == "Lactate artériel" != study.label("lactate", "en")
    assert study.variable("lactate").range == (0.1, 30)
    assert new.predict(ward()).equals(old.predict(ward()))

    her.press("#start-revise")
    her.type("#option-max_inputs", "1")
    said = her.build()
    assert "300 autres patients" not in said and "Sur 3 variables, 1 a été gardée" in said
