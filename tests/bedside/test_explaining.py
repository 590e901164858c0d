"""An explanation leads from the overall risk to the patient's. Patients are invented."""

import numpy as np
import pandas as pd
import pytest
from bedside.kinds import KINDS, model_of, questions, register

import bayeside
from bayeside.core.logistic import expit, logit
from bayeside.model.format.storage import open_model


def reached(explained):
    return expit(logit(explained.starting_risk) + explained.contributions.sum(axis=1))


@pytest.mark.parametrize("gaps", [0, 0.4])
@pytest.mark.parametrize("kind", KINDS)
def test_the_steps_add_up_for_every_outcome_and_horizon(kind, gaps):
    model, patients = model_of(kind), questions(kind, 30, gaps)
    saved, risks = open_model(model), model.predict(patients)
    for target in saved.targets:
        explained = model.explain(patients, outcome=target.name)
        np.testing.assert_allclose(explained.starting_risk, saved.plan(target.name).overall.risk[0])
        expected = risks["risk" + saved.suffix(target.name)]
        np.testing.assert_allclose(reached(explained), expected, atol=1e-8)


def test_a_finding_counts_with_what_it_implies():
    """Smokers here are young, so smoking alone means a lower risk, though it harms at any age."""
    generator = np.random.default_rng(0)
    smokes = generator.random(3000) < 0.4
    age = generator.normal(70 - 25 * smokes, 8).round()
    died = generator.logistic(size=3000) < 0.1 * (age - 65) + 0.8 * smokes
    frame = pd.DataFrame({"age": age, "smokes": smokes * 1, "died": died * 1})
    model = bayeside.cohort(frame, "died", model_only=True).model
    patients = pd.DataFrame({"age": [np.nan, 85], "smokes": 1})
    alone, with_age = model.explain(patients).contributions["smokes"]
    assert alone == pytest.approx(logit(died[smokes].mean()) - logit(died.mean()), abs=0.25)
    assert alone < 0 < with_age


def test_the_steps_start_from_the_patients_own_site():
    frame = register("cohort", 600)
    shares = np.where(frame["died"], 0.7, 0.3)
    frame["hospital"] = np.where(np.random.default_rng(0).random(600) < shares, "North", "South")
    model = bayeside.cohort(frame, "died", site="hospital", model_only=True, accept=True).model
    patients = frame[:20].drop(columns="died")
    explained = model.explain(patients)
    nothing = model.predict(patients.assign(**dict.fromkeys(model.inputs, np.nan)))["risk"]
    assert np.ptp(nothing) > 0.1
    np.testing.assert_allclose(explained.starting_risk, nothing)
    np.testing.assert_allclose(reached(explained), model.predict(patients)["risk"])


@pytest.mark.parametrize("spread", [{"frequency": [0.3, 0.2, 0.5]}, {}])
def test_a_points_score_is_explained_by_its_table_of_risks(spread):
    terms = pd.DataFrame({"variable": ["coma", "shock", "fever"], "points": [3, 2, 1], **spread})
    terms["level"] = "yes"
    study = bayeside.Study(equation={"risks": "0: 2%; 1: 5%; 2-3: 20%; 4-6: 60%"})
    model = bayeside.equation(terms, outcome="death", study=study, accept=True).model
    explained = model.explain(pd.DataFrame({"coma": ["yes"], "shock": "no", "fever": "no"}))
    assert reached(explained).item() == pytest.approx(0.2)
    assert explained.contributions.count(axis=1).item() == (3 if spread else 0)
