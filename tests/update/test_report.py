"""The new model against the one that it replaces, and what the prior is worth."""

import numpy as np
import pandas as pd
import pytest

import bayeside
from bayeside.model.format.storage import open_model
from bayeside.report import ReportTable
from bayeside.updating.contrasts import summarise


def entry(results):
    return results.summary["update"]["outcomes"]["death"]


def test_a_model_that_was_off_is_beaten(panel, outbreak):
    patients = outbreak(200, shift=-2)
    results = bayeside.update(panel, patients, quick=True)
    found = entry(results)["against_previous"]
    assert (found["use"], found["n"]) == ("model", 100)
    assert found["brier_difference_high"] < 0
    assert "the new model beats the one that it replaces" in results.text()
    old, new = (model.predict(patients)["risk"] for model in (panel, results.model))
    moves = (new - old).abs()
    change = {"before": old, "after": new, "move": moves, "moved": moves >= 0.1}
    means = {key: each.mean() for key, each in change.items()}
    assert entry(results)["change"] == pytest.approx(means, abs=6e-4)


def test_learning_noise_by_heart_is_no_gain(panel, outbreak):
    rng, patients = np.random.default_rng(3), outbreak(80)
    patients["death"] = rng.binomial(1, panel.predict(patients)["risk"])
    noise = {f"test_{n}": rng.normal(size=80).round(2) for n in range(25)}
    results = bayeside.update(panel, patients.assign(**noise), new_predictors=True, quick=True)
    assert entry(results)["against_previous"]["use"] != "model"


def test_a_register_given_again_is_judged_on_its_new_patients_alone(panel, outbreak):
    register = outbreak(300, shift=-2, extras=True)
    previous = panel.update(register[:200], new_predictors=True)
    found = entry(bayeside.update(previous, register, quick=True))
    assert (found["against_previous"]["n"], found["against_previous"]["use"]) == (50, None)
    before = previous.predict(register)["risk"].mean()
    assert found["change"]["before"] == pytest.approx(before, abs=6e-4)


def test_the_flow_accounts_for_every_row(hospital, wards):
    register = pd.concat([wards(300), wards(50, 1)], ignore_index=True)
    register.loc[345:, "death"] = np.nan
    blocks = bayeside.update(hospital, register, "death", quick=True).report.blocks()
    tables = {block.name: block.data for block in blocks if isinstance(block, ReportTable)}
    flow = tables["flow"]["Patients"].tolist()
    assert [count for count in flow if count][:4] == [350, 5, 300, 45]
    assert {"cohort", "tripod_ai", "coefficients"} <= tables.keys()


def test_a_register_with_nobody_new_cannot_tell(panel, outbreak):
    register = outbreak(60, extras=True)
    results = bayeside.update(panel.update(register, new_predictors=True), register, quick=True)
    assert entry(results)["against_previous"] is None
    assert "this batch cannot tell" in results.text()


def test_a_prior_is_not_worth_more_because_a_batch_hardly_varies(outbreak):
    model = bayeside.cohort(outbreak(1000), "death", quick=True, comparators=[]).model
    usual = outbreak(60, 1)
    # Patients in whom two signs always go together could never tell their effects apart.
    batches = usual, usual.assign(F2=usual["F3"])
    worths = [summarise(open_model(model.update(batch)), "death") for batch in batches]
    for found in worths:
        assert 200 < found.factors["prior_worth"].max() < 1000
    assert 0.5 < worths[1].ess / worths[0].ess < 2
