"""A panel's likelihood ratios, discounted for the overlap between its factors."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.metrics import log_loss

import bayeside
from bayeside import Study
from bayeside.bedside.formula import formula
from bayeside.bedside.steps import RISK
from bayeside.evidence.experts.pooling import panel_discount, ratios, tempered
from bayeside.model.discount import CORRELATION, overlap_discount
from bayeside.model.format.storage import open_model
from bayeside.model.points import scorecard

FACTORS = [f"F{n}" for n in range(1, 9)]
HARTLEY = Path(__file__).with_name("hartley.toml")
EVERY = pd.DataFrame(list(product([0, 1, np.nan], repeat=8)), columns=FACTORS)


@pytest.fixture(scope="module")
def default():
    return bayeside.demo("experts")


def test_the_discount_is_the_regression_slope_under_equal_correlation():
    deviations = np.array([0.9, 0.5, 0.4, 0.1])
    correlations = CORRELATION + (1 - CORRELATION) * np.eye(4)
    # Each crude effect is that factor's covariance with the true score.
    joint = np.linalg.solve(correlations, deviations)
    slope = (deviations @ correlations @ joint) / (deviations @ correlations @ deviations)
    assert overlap_discount(deviations) == pytest.approx(slope)
    assert overlap_discount([2.0, 0.0]) == overlap_discount([0.0, 0.0]) == 1


@settings(max_examples=40)
@given(arrays(float, 9, elements=st.sampled_from([0.01, 0.1, 0.3, 0.5, 0.9, 0.99])))
def test_tempered_answers_are_shares_that_give_the_discounted_ratios(pooled):
    discount = panel_discount(pooled)
    answers = tempered(pooled, discount)
    assert ((answers > 0) & (answers < 1)).all()
    assert_allclose(ratios(answers), ratios(pooled) ** discount)


def test_every_patient_moves_alike_and_gets_a_wider_interval(default, paper):
    new, old = (
        logit(each.model.predict(EVERY)[["risk", "low", "high"]]) for each in (default, paper)
    )
    discount = default.summary["experts"]["discount"]
    assert_allclose(new["risk"] - logit(0.7), discount * (old["risk"] - logit(0.7)), atol=1e-9)
    widening = (new["high"] - new["low"]) / (old["high"] - old["low"])
    assert np.median(widening) > 1.1
    cutoffs = (logit(open_model(each.model).cutoff()) for each in (default, paper))
    assert (new["risk"] >= next(cutoffs)).equals(old["risk"] >= next(cutoffs))


def test_the_report_says_what_was_done_and_keeps_the_panels_ratios(default, paper, saved_table):
    assert "counts for 47% of its weight" in str(default)
    assert "40% becomes 56%" in str(default)
    assert "counted twice" in str(paper)
    assert default.summary["experts"]["factors"] == paper.summary["experts"]["factors"]
    listed = saved_table(default, "profiles")
    assert_allclose(listed["odds"] / (1 + listed["odds"]), listed["risk"])
    assert listed["risk"].between(listed["leave_one_out_low"], listed["leave_one_out_high"]).all()


def test_the_card_keeps_its_points(default, paper):
    new, old = (
        {found.column.name: found.points for found in scorecard(each.model).findings}
        for each in (default, paper)
    )
    assert new == old


def test_the_workbook_and_form_are_exact_with_gaps(default):
    model, patients = open_model(default.model), EVERY.sample(30, random_state=0)
    steps = formula(model, "death")
    worked = [steps.worked(row.dropna().to_dict())[RISK] for _, row in patients.iterrows()]
    assert_allclose(worked, default.model.predict(patients)["risk"], atol=1e-6)


def test_one_factor_overlaps_with_nothing(long_layout):
    model = bayeside.experts(long_layout([[5, 8, 2]] * 3)).model
    assert model.predict(pd.DataFrame({"F1": [1, 0]}))["risk"].tolist() == pytest.approx([0.8, 0.2])


def test_the_study_can_turn_it_off(answers, profiles):
    model = bayeside.experts(answers, study=Study(experts={"undiscounted": True})).model
    assert_allclose(model.predict(profiles)["risk"], profiles["p_death"], rtol=1e-7)


def test_the_panel_is_calibrated_on_hartleys_patients(answers, data):
    register = pd.read_csv(data / "ebola" / "hartley_triage.csv")
    model = bayeside.experts(answers, study=HARTLEY).model
    found = bayeside.validate(model, register, "y").performance["death"]
    assert 0.8 < found["calibration_slope"].value < 1.25
    assert log_loss(register["y"], model.predict(register)["risk"]) < 0.59
    same = [found[name].value for name in ("auc", "sensitivity", "specificity")]
    assert same == pytest.approx([0.757, 0.729, 0.565], abs=1e-3)


@pytest.mark.parametrize(
    ("patch", "risk"),
    [({"variables": {"A (2)": {"role": "ignore"}}}, 0.4), ({"rename": {"A (2)": "C"}}, 0.5)],
)
def test_the_choices_for_a_repeated_heading_take_effect(tmp_path, patch, risk):
    file = tmp_path / "panel.csv"
    file.write_text(
        "name,among,A,B,A\ndeath,all patients,3,5,7\n"
        "coma,with the outcome,6,5,9\ncoma,without the outcome,1,2,1\n"
    )
    results = bayeside.experts(file, study=Study().patched(patch))
    assert results.summary["experts"]["prior"] == pytest.approx(risk)
    assert "A (2)" not in str([section.blocks for section in results.report.sections])
