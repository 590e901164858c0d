"""A register with times, through the screens and in French. Patients are invented."""

from cohort.followed import followed

import bayeside


def test_times_and_two_horizons_lead_to_a_calculator_with_the_risk_over_time(visiting, tmp_path):
    frame = followed(250)[0].rename(columns={"days": "recul", "status": "statut"})
    frame["statut"] = frame["statut"].map({0: "vivant", 1: "décédé"})
    frame.to_csv(file := tmp_path / "registre.csv", index=False)
    her = visiting(locale="fr-FR")
    her.start("cohort", file)
    her.choose("#option-outcome", "statut")
    her.press("#continue")
    her.page.locator("#more").evaluate("details => details.open = true")
    her.choose("#option-time", "recul")
    her.type("#option-horizon", "3 ans")
    her.type("#option-horizon-2", "6 mois")
    assert "ils n’ont plus été suivis" in her.text()
    assert "statut = décédé à 3 ans" in her.build()
    calculator = her.page.frame_locator("#calculator")
    assert "6 mois" in calculator.locator(".course").get_attribute("aria-label")
    assert "risk_at_6 mois" in bayeside.load(her.project_folder() / "results/1").predict(frame)
