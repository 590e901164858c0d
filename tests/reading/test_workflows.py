"""What reaches the user: the draft of a study file, and names in a saved model. All invented."""

import numpy as np
import pandas as pd
import pytest

import bayeside
from bayeside.core.errors import DataError
from bayeside.model.format.storage import open_model


@pytest.fixture
def register(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "patient_id": [f"P{i:03}" for i in range(80)],
            "âge": rng.integers(20, 90, 80),
            "Age group": rng.choice(["<90%", "≥90%"], 80),
            "ward": rng.integers(1, 5, 80),
            "y": [0, 1] * 40,
        }
    )
    frame.to_csv(tmp_path / "register.csv", index=False)
    return tmp_path / "register.csv"


def test_init_says_what_to_check(register, tmp_path, caplog):
    bayeside.init(register, tmp_path / "study.toml")
    assert "may be category codes: 'ward'" in caplog.text
    assert "unless they are outcomes: 'patient_id'" in caplog.text


def test_init_leaves_an_existing_study_file(register, tmp_path):
    (tmp_path / "study.toml").write_text('title = "Mine"')
    with pytest.raises(DataError, match=r"already there.*--study.*--out"):
        bayeside.init(register, tmp_path / "study.toml")
    assert (tmp_path / "study.toml").read_text() == 'title = "Mine"'


def test_a_saved_model_keeps_awkward_names_and_no_identifier(register, tmp_path):
    model = bayeside.cohort(register, outcome="y", quick=True).model
    model.save(tmp_path / "model.json")
    loaded = bayeside.load(tmp_path / "model.json")
    levels = {column.name: column.levels for column in open_model(loaded).columns}
    assert levels == {"âge": (), "Age group": ("<90%", "≥90%"), "ward": ()}
    assert "P001" not in (tmp_path / "model.json").read_text("utf-8")
    pd.testing.assert_frame_equal(loaded.predict(register), model.predict(register))
