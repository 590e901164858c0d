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
    assert "«\xa0statut = décédé\xa0» à 3 ans" in her.build()
    calculator = her.page.frame_locator("#calculator")
    assert "6 mois" in calculator.locator(".course").get_attribute("aria-label")
    assert "risk_at_6 mois" in bayeside.load(her.project_folder() / "results/1").predict(frame)


def test_a_coded_event_goes_by_its_name_from_the_verdict_to_the_printed_score(visiting, tmp_path):
    frame = followed(250)[0].rename(columns={"days": "time"})
    frame["status"] += 1
    frame.to_csv(file := tmp_path / "registre.csv", index=False)
    her = visiting(locale="fr-FR")
    her.start("cohort", file)
    her.choose("#option-outcome", "status")
    for cell, place in (("1", "censored"), ("2", "event")):
        her.tick(f".placing tr:has([name=cell][value='{cell}']) [value={place}]")
    her.type("#event-1", "Décès")
    her.press("#continue")
    assert not her.page.inner_text("#problems").strip()
    assert her.page.input_value("tr[data-of=status] [id$=-label]") == "Décès"
    her.type("tr[data-of=status] [id$=-label]", "Décès toutes causes")
    her.type(".question .short >> nth=0", "2 ans")
    assert "Décès toutes causes à 2 ans" in her.build()
    score = her.download("#export-score").path().read_text("utf-8")
    assert "Décès toutes causes à 2 ans" in score and "status" not in score
