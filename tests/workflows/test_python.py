"""What a program that imports the package can rely on."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from invented import patients

import bayeside
from bayeside.workflows.demo import DEMOS


def test_a_users_program_is_type_checked(tmp_path):
    program = "import bayeside\nreveal_type(bayeside.load('m').predict)\nbayeside.cohrot()\n"
    checker = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path, "--no-site-packages"]
    options = ["--follow-imports=silent", "--ignore-missing-imports", "--config-file="]
    said = subprocess.run(
        [*checker, *options, "-c", program], cwd=DEMOS.parents[2], capture_output=True, text=True
    ).stdout
    assert "def (source:" in said
    assert 'no attribute "cohrot"' in said


def test_a_model_shows_only_what_a_user_needs():
    members = {name for name in dir(bayeside.Model) if not name.startswith("_")}
    calls = {"predict", "prepare", "explain", "update", "simulate", "export", "save", "describe"}
    assert members == calls | {"coefficients", "inputs", "network", "pooled", "sites"}


@pytest.mark.parametrize("kind", ["cohort", "experts", "literature", "timeline"])
def test_pickled_results_save_the_same_files(kind, tmp_path):
    results = bayeside.demo(kind, quick=True)
    copy = pickle.loads(pickle.dumps(results))
    assert isinstance(copy, bayeside.Results)
    folders = results.save(tmp_path / "a"), copy.save(tmp_path / "b")
    for name in ("report.html", "model.json", "results.json"):
        assert len({(folder / name).read_bytes() for folder in folders}) == 1


def test_pickled_results_hold_no_patient():
    frame = patients(200)[0].assign(id=[f"PLANTED{n}" for n in range(200)])
    assert b"PLANTED" not in pickle.dumps(bayeside.cohort(frame, "died", quick=True))


def test_the_classifier_follows_its_study():
    frame = patients(400)[0].rename(columns={"age": "years"})
    died = frame.pop("died")
    study = bayeside.Study(
        rename={"years": "age"},
        missing=[999],
        variables={"lactate": {"known": "later"}},
        derived={"old": {"any": [{"column": "age", "above": 80}]}},
    )
    fitted = bayeside.RiskClassifier(study=study).fit(frame, died)
    assert {"age", "old"} <= fitted.model_.inputs.keys() and "lactate" not in fitted.model_.inputs
    coded, blank = frame[:5].assign(years=999), frame[:5].assign(years=np.nan, lactate=50)
    assert fitted.predict_proba(coded) == pytest.approx(fitted.predict_proba(blank))


def test_sample_weights_undo_the_oversampling_of_events():
    frame, truth = patients(6000)
    died = frame.pop("died").astype(bool)
    kept = died | (np.random.default_rng(0).random(len(died)) < 0.3)
    weight = np.where(died, 1, 1 / 0.3)[kept]
    fitted = bayeside.RiskClassifier().fit(frame[kept], died[kept], sample_weight=weight)
    assert fitted.predict_proba(frame)[:, 1].mean() == pytest.approx(truth.mean(), abs=0.015)
    nothing_known = fitted.model_.predict(pd.DataFrame(index=[0]))["risk"][0]
    assert nothing_known == pytest.approx(truth.mean(), abs=0.015)
