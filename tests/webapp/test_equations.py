"""A published score, entered with no file and no study."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import bayeside


def test_a_typed_score_is_stopped_by_its_example_until_it_is_mended(her):
    her.press("#start-equation")
    her.press("a[href$='/panel']")
    her.type("#outcome", "death")
    rows = {
        2: {"variable": "coma", "level": "oui", "points": "2"},
        3: {"variable": "âge", "from": "65", "points": "2"},
    }
    for row, cells in rows.items():
        for role, text in cells.items():
            her.type(f"#term-{row}-{role}", text)
    for number, (total, risk) in enumerate((("0", "0,5"), ("1-2", "12"), ("3+", "40 %")), start=1):
        her.type(f"#total-{number}", total)
        her.type(f"#risk-{number}", risk)
    for label, text in (("coma", "oui"), ("âge", "70")):
        her.type(f"#example input[aria-label='{label}']", text)
    her.type("#example-points", "3")
    her.press("#continue")
    her.page.click("#continue")
    expect(her.page.locator("main")).to_contain_text("these terms give 4 points")

    her.page.goto(her.page.url.rpartition("/")[0] + "/panel")
    her.type("#term-3-points", "1")
    her.press("#continue")
    her.press("#continue")
    assert "reproduces the paper's worked example" in her.build()
    model = bayeside.load(her.project_folder() / "results/1")
    risks = model.predict(pd.DataFrame({"coma": [0, 0, 1], "âge": [64, 65, 65]})).risk
    assert risks.tolist() == pytest.approx([0.005, 0.12, 0.4])


def test_a_file_of_points_gets_its_risks_typed_in(her, tmp_path):
    (file := tmp_path / "score.csv").write_text("variable,level,points\ncoma,yes,1\nshock,yes,1\n")
    her.start("equation", file)
    her.press("a[href$='/panel']")
    for number, (total, risk) in enumerate((("0", "1"), ("1+", "30")), start=1):
        her.type(f"#total-{number}", total)
        her.type(f"#risk-{number}", risk)
    her.press("#continue")
    her.press("#continue")
    her.build()
    model = bayeside.load(her.project_folder() / "results/1")
    assert model.predict(pd.DataFrame({"coma": [0], "shock": [1]})).risk[0] == pytest.approx(0.3)
