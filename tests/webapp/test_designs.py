"""A held-out part, and cases and controls, through the screens in French. Patients are invented."""

import pandas as pd
import pytest

import bayeside


def _reviewing(visiting, file):
    her = visiting(locale="fr-FR")
    her.review(file, "exit")
    her.page.locator("#more").evaluate("details => details.open = true")
    return her


def test_the_later_patients_are_held_out(visiting, ward):
    days = pd.date_range("2022-01-01", periods=400).strftime("%d/%m/%Y")
    her = _reviewing(visiting, ward(patients=400, entrée=days))
    her.choose("#option-split", "entrée")
    her.page.locator("#more").evaluate("details => details.open = true")
    her.type("#option-holdout", "2022-10-28")
    text = her.build()
    assert "100 patients" in text.replace("\xa0", " ")


def test_a_prevalence_is_typed_with_a_decimal_comma(visiting, ward):
    her = _reviewing(visiting, file := ward(patients=400))
    her.type("#option-prevalence", "0,05")
    her.build()
    model = bayeside.load(her.project_folder() / "results/1")
    patients = pd.read_csv(file)
    means = model.predict(patients)["risk"].groupby(patients["exit"].to_numpy()).mean()
    assert 0.05 * means["Died"] + 0.95 * means["Recovered"] == pytest.approx(0.05, abs=0.005)
