"""Through the screens, from a file to the bedside and back a week later."""

import json
import shlex
import tomllib
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

import bayeside


def test_a_register_becomes_the_model_that_the_shown_command_gives(
    her, ward, bayeside_command, monkeypatch
):
    file = ward(hindsight=True)
    frame = pd.read_csv(file)
    frame.loc[:8, "exit"] = "Code B"
    frame.to_csv(file, index=False)
    original = file.read_bytes()
    her.start("cohort", file)
    assert "200 rows and 5 columns" in her.text()
    her.choose("#option-outcome", "exit")
    unplaced = her.page.locator(".placing tr.open")
    assert unplaced.locator("td").first.inner_text() == "9"
    unplaced.locator("[value=unknown]").check()
    her.settled()
    her.press("#continue")
    assert "destination" in her.page.inner_text(".question.suggested")
    assert her.page.input_value("#c2-label") == "Lactate"
    her.type("#c2-unit", "mmol/L")
    her.choose("#c3-use", "ignore")
    assert "Version 1" in her.build()

    folder = her.project_folder()
    model = bayeside.load(folder / "results/1")
    assert set(model.inputs) == {"age", "lactate"} and file.read_bytes() == original
    assert (
        json.loads((folder / "results/1/results.json").read_text())["outcomes"]["exit"]["n"] == 191
    )
    calculator = her.page.frame_locator("#calculator")
    calculator.get_by_label("Age").fill("80")
    risk = model.predict(pd.DataFrame({"age": [80]}))["risk"].iloc[0]
    expect(calculator.locator("#summary")).to_contain_text(f"{risk:.0%}")
    with her.context.expect_page() as opened:
        her.page.click("#report")
    expect(opened.value.locator("h2").first).to_be_visible()
    for link in her.page.locator(".downloads a").all():
        assert her.download(f"#{link.get_attribute('id')}").path().stat().st_size > 200

    monkeypatch.chdir(folder)
    command = shlex.split(her.page.locator("#command pre").text_content())
    assert bayeside_command(*command[1:]).code == 0
    again = bayeside.load("results/1-again")
    pd.testing.assert_frame_equal(again.predict(file), model.predict(file))
    her.press("#crumb a")
    assert "Version 2 · Made on the command line" in her.text()


def test_next_week_she_checks_updates_scores_and_goes_back(her, ward):
    her.review(ward(), "exit")
    her.build()
    folder, later = her.project_folder(), ward("later.csv", 80, seed=1)
    first = bayeside.load(folder / "results/1")
    renamed = later.with_name("renamed.csv")
    pd.read_csv(later).rename(columns={"lactate": "gas_2"}).to_csv(renamed, index=False)

    her.start("validate", renamed)
    her.press("#continue")
    her.choose("#match-1", "gas_2")
    auc = bayeside.validate(first, later).summary["outcomes"]["exit"]["auc"]
    assert f"AUC of {auc:.2f}" in her.build()

    her.press("#crumb a")
    her.start("update", later)
    her.press("#continue")
    assert "Version 2" in her.build()
    her.press("#crumb a")
    assert "280 patients" in her.text() and "same 3 inputs as version 1" in her.text()
    her.page.click("#run-1-use")
    expect(her.page.locator("#in-use")).to_contain_text("Open version 1")

    odd = pd.read_csv(later).astype({"lactate": object})
    odd.loc[0, "lactate"] = "see notes"
    odd.to_csv(later, index=False)
    her.start("predict", later)
    her.press("#continue")
    assert "Holds patients' data" in her.build() and "One patient could not be scored" in her.text()
    scored = pd.read_excel(her.download("#list-1").path(), engine="openpyxl")["risk"]
    assert scored[1:].tolist() == pytest.approx(first.predict(odd[1:])["risk"].tolist())


def test_changing_an_answer_makes_a_new_version_that_says_so(her, ward):
    her.review(ward(), "exit")
    her.build()
    her.press("#again")
    her.choose("#c2-use", "later")
    her.press("#c1-name")
    her.type("#label-fr", "Âge du patient")
    her.type("#range", "18; 110,5")
    her.choose("#monotone", "increasing")
    her.press(".bar a")
    her.build()
    study = tomllib.loads(her.download_text("#file-study"))["variables"]["age"]
    assert study["label"] == {"en": "Age", "fr": "Âge du patient"}
    assert (study["range"], study["monotone"]) == ([18, 110.5], "increasing")
    her.press("#crumb a")
    assert "Gone since version 1: Lactate." in her.text()


def test_a_typed_panel_gives_bayes_rule_and_combines_with_studies(her, tmp_path):
    her.press("#start-experts")
    her.press("a[href$='/panel']")
    typed = {
        "name-0": "death",
        "all-0": "9",
        "name-1": "=bleeding",
        "with-1": "8",
        "without-1": "2",
    }
    for cell, text in typed.items():
        for suffix in [""] if cell.startswith("name") else ["-1", "-2"]:
            her.type(f"#{cell}{suffix}", text)
    her.type("#with-1-3", "12")
    expect(her.page.locator("td:has(#with-1-3)")).to_contain_text("from 0 to 10")
    her.type("#with-1-3", "")
    her.press("#continue")
    her.page.go_back()
    for expert in "12":
        her.type(f"#all-0-{expert}", "4")
    her.press("#crumb a")
    her.press(".history a")
    her.press("#continue")
    her.build()
    found = json.loads((her.project_folder() / "results/1/results.json").read_text())["experts"]
    assert (found["experts"], found["prior"]) == (2, pytest.approx(0.4, abs=0.02))
    assert list(found["factors"]) == ["=bleeding"]

    studies = tmp_path / "studies.csv"
    studies.write_text("study,factor,or,lo,hi\nA,coma,3,2,4.5\nB,coma,2.5,1.5,4.2\n")
    her.home()
    her.start("literature", studies)
    her.type("#option-prevalence", "a third")
    her.page.click("#continue")
    expect(her.page.locator("#option-prevalence-field")).to_contain_text("not a number")
    assert her.page.input_value("#option-prevalence") == "a third"
    her.type("#option-prevalence", "35 %")
    her.type("#option-outcome", "death")
    her.press("#continue")
    her.build()
    her.press("#start-combine")
    her.page.select_option("#option-second-among", label="death, version 1")
    her.settled()
    her.press("#continue")
    her.build()
    assert set(bayeside.load(her.project_folder() / "results/2").inputs) == {"=bleeding", "coma"}


@pytest.mark.parametrize("kind", ["cohort", "follow-up", "timeline", "experts", "literature"])
def test_each_demo_runs_in_french(visiting, kind):
    her = visiting(locale="fr-FR")
    her.press(f"#demo-{kind}")
    assert her.page.locator(".question.open, .problem").count() == 0
    assert "Version 1" in her.build() and "Lire le rapport" in her.text()
    assert "Nouveau patient" in her.page.frame_locator("#calculator").locator("body").inner_text()


def test_a_model_or_a_backup_opens_on_another_computer(her, reference, tmp_path):
    with her.page.expect_navigation():
        her.page.set_input_files("#open input", reference.parent / "released/1/cohort/model.json")
    assert "Version 1 · Saved model" in her.text()
    first = her.project_folder()
    her.press("#crumb a")
    her.download("#backup").save_as(backup := tmp_path / "backup.zip")
    her.home()
    with her.page.expect_navigation():
        her.page.set_input_files("#open input", backup)
    second, model = her.project_folder(), "results/1/model.json"
    assert first != second and (first / model).read_bytes() == (second / model).read_bytes()

    her.home()
    with zipfile.ZipFile(damaged := tmp_path / "damaged.zip", "w") as packed:
        packed.writestr("project.json", "{")
    her.page.set_input_files("#open input", damaged)
    expect(her.page.locator(".slot:has(#open)")).to_contain_text("nothing was restored")
