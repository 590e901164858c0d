from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from risks import widths
from scipy.special import expit

import bayeside
from bayeside import RiskClassifier, reading
from bayeside.model.format.storage import open_model
from bayeside.network import Term
from bayeside.reading import grid

TESTS = Path(__file__).parents[1]


def model_of(frame, outcome):
    return open_model(RiskClassifier().fit(frame.drop(columns=outcome), frame[outcome]).model_)


@pytest.fixture(scope="module")
def base():
    return model_of(pd.read_csv(TESTS / "cases/base.csv"), "death")


def test_cells_beyond_the_range_are_named_and_only_they_widen_the_interval(base):
    patients = pd.read_csv(TESTS / "cases/risks/outside_training_range.csv").astype(float)
    beyond = base.beyond_range(patients)
    assert [list(beyond.columns[row]) for row in beyond.to_numpy()] == [
        ["age"],
        ["sbp", "lactate"],
        [],
    ]
    unranged = replace(base, columns=tuple(replace(c, usual=None) for c in base.columns))
    gained = widths(base.estimate(patients)) - widths(unranged.estimate(patients))
    assert gained[0] > 0.3 and gained[1] > 3 and gained[2] == 0
    assert not base.beyond_range(patients * np.nan).to_numpy().any()


def test_a_long_list_is_told_once_of_all_who_are_beyond_the_range(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(grid, "_CELLS_AT_FIRST", 1)
    monkeypatch.setattr(grid, "_CELLS_AT_ONCE", 1000)
    monkeypatch.setattr(reading, "chunks", partial(reading.chunks, rows=500))
    known = pd.read_csv(TESTS / "cases/base.csv")
    model = RiskClassifier().fit(known.drop(columns="death"), known["death"]).model_
    infant = pd.read_csv(TESTS / "cases/risks/outside_training_range.csv").head(1)
    usual = known[infant.columns].median().to_frame().T
    pd.concat([infant, *[usual] * 99] * 30).to_csv(tmp_path / "long.csv", index=False)
    bayeside.predict(model, tmp_path / "long.csv")
    (said,) = [note.msg for note in caplog.records if note.code == "workflows.beyond_range"]
    assert said.parameters["count"] == 30


def test_an_infant_and_a_ph_of_6_6_get_wider_intervals(data):
    model = model_of(pd.read_csv(data / "cohorts/support2.csv").head(1500), "y")
    patients = pd.read_csv(TESTS / "cases/risks/support_infant_and_ph.csv")
    found = model.estimate(patients)
    assert model.beyond_range(patients).any(axis=1).tolist() == [True, False, False, True]
    infant, adult, edge, acid = widths(found)
    assert infant > 1.5 * adult and acid > 1.5 * edge
    assert found["risk"][0] == pytest.approx(found["risk"][1])


@pytest.mark.parametrize(
    ("heights", "expected"),
    [
        ([0, 1, 3], [0, 0, 4, 5, 5]),
        ([3, 1, 0], [5, 4, 0, 0, 0]),
        ([1, 0, 2], [2, 1.5, 3, 4, 4]),
        ([0, 1, 0], [0, 0, 0, 0, 0]),
    ],
)
def test_a_curve_carries_on_for_one_reach_and_only_upwards(heights, expected):
    term = Term("x", np.array(heights, float)[:, None], np.arange(3.0), np.eye(3), (1.0, 1.0))
    values = np.array([-9, -0.5, 2.5, 3, 9])
    assert term.continued(np.ones(1)).at(values).ravel() == pytest.approx(expected)
    assert np.interp(values, *term.outline(term.basis[:, 0])) == pytest.approx(expected)


def test_a_far_sicker_patient_gets_nearer_the_true_risk_and_an_interval_that_holds_it():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1500)
    model = model_of(pd.DataFrame({"x": x, "y": rng.random(1500) < expit(0.8 * x - 2)}), "y")
    low, high = model.inputs["x"].usual
    found = model.estimate(pd.DataFrame({"x": [high, 5.0, low, -5.0]}))
    truth = expit(0.8 * 5 - 2)
    assert abs(found["risk"][1] - truth) < 0.1 < 0.25 < truth - found["risk"][0]
    assert found["low"][1] < truth < found["high"][1]
    assert found["risk"][3] == found["risk"][2]


def test_a_saved_model_carries_on_as_it_did(base, tmp_path):
    patients = pd.read_csv(TESTS / "cases/risks/outside_training_range.csv").astype(float)
    again = open_model(bayeside.load(base).save(tmp_path / "model.json"))
    pd.testing.assert_frame_equal(again.estimate(patients), base.estimate(patients))


def test_a_model_of_the_first_release_stays_flat_but_its_interval_widens():
    model = open_model(TESTS / "released/1/cohort")
    low, high = model.inputs["age"].usual
    found = model.estimate(pd.DataFrame({"age": [high, 2 * high - low]}))
    assert found["risk"][0] == found["risk"][1]
    assert widths(found)[1] > 2 * widths(found)[0]
