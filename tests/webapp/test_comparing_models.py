"""Asking in the app which of two models is better."""

import pandas as pd


def test_she_compares_two_projects_models_in_french(visiting, ward):
    her, first = visiting(locale="fr-FR"), ward("first.csv")
    her.review(first, "exit")
    her.build()
    theirs = f"{her.project_folder().name}/1"
    her.review(ward("second.csv", seed=1), "exit")
    her.build()
    later = ward("later.csv", 300, seed=2)
    pd.concat([pd.read_csv(first), pd.read_csv(later)]).to_csv(later, index=False)

    her.start("validate", later)
    her.choose("#option-against-field select", theirs)
    her.press("#continue")
    said = her.build()
    assert "L’autre modèle a appris sur 200 de ces patients" in said
    assert "300 patients" in said
