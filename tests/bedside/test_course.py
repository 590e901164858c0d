"""A model with follow-up, at the bedside. Patients are invented."""

import zipfile

import numpy as np
import pytest
from bedside.kinds import as_typed, model_of, questions
from bedside.test_calculator import ENTER

from bayeside.model.format.storage import open_model


def test_the_risk_over_time_is_averaged_over_gaps_and_meets_each_horizon(opened):
    model, patients = model_of("followed"), questions("followed", 6)
    page, saved = opened(model), open_model(model)
    baseline, plan = saved.target().baseline, saved.plan().additive
    for row in range(len(patients)):
        patient = patients.iloc[[row]]
        page.evaluate(ENTER, as_typed(patient))
        drawn = np.array(page.get_attribute(".course", "data-risks").split(","), float)
        findings = (
            each.repeat(len(drawn), axis=1) for each in saved.findings(model.prepare(patient))
        )
        np.testing.assert_allclose(
            drawn, plan.risks(*findings, np.array(baseline.shifts)), atol=1e-4
        )
        expected = model.predict(patient)[["risk_at_30", "risk", "risk_at_730"]].iloc[0]
        np.testing.assert_allclose(
            drawn[np.isin(baseline.times, [30, 365, 730])], expected, atol=1e-4
        )
    assert "within 30 days" in page.inner_text("#results") and "2 years" in page.text_content(
        ".course"
    )


@pytest.mark.parametrize(("outcome", "said"), [(None, "à 1 an"), ("died_at_30", "à 30 jours")])
def test_the_card_the_workbook_and_the_form_say_their_horizon(tmp_path, outcome, said):
    model, options = model_of("followed"), {"language": "fr", "outcome": outcome}
    assert said in model.export("card", tmp_path / "card.html", **options).read_text(
        encoding="utf-8"
    )
    for to in ("workbook", "xlsform"):
        with zipfile.ZipFile(model.export(to, tmp_path / f"{to}.xlsx", **options)) as book:
            assert any(said.encode() in book.read(name) for name in book.namelist())
