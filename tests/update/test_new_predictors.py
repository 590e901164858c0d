"""Columns join a model only with leave; those of its own form never do."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayeside
from bayeside import DataError, OpenQuestions, Study
from bayeside.model.format import storage
from bayeside.model.format.storage import open_model

ODK = Path(__file__).parents[1] / "cases" / "odk"


@pytest.fixture(scope="module")
def wide(outbreak):
    """Lactate matters, its second assay adds nothing to it, and the rest is noise."""

    def invent(n, seed):
        rng, patients = np.random.default_rng([seed, 1]), outbreak(n, seed, extras=True)
        noise = pd.DataFrame(rng.normal(50, 9, (n, 4)).round(1), columns=list("abcd"))
        return patients.join(noise).assign(assay=(3 * patients["lactate"]).round(3))

    return invent


def test_new_columns_are_asked_about_and_the_answer_lasts(panel, wide):
    patients = wide(80, 0)
    with pytest.raises(OpenQuestions) as raised:
        panel.update(patients.assign(rare=[1] + [0] * 79))
    (asked,) = raised.value.questions
    assert (asked.code, asked.message.parameters["count"]) == ("updating.join", 6)
    _, best, each, every = asked.choices
    assert len(panel.update(patients, study=Study().answered(every)).inputs) == 14
    assert len(panel.update(patients, study=Study().answered(best.filled(10))).inputs) == 10
    with pytest.raises(OpenQuestions) as raised:
        panel.update(patients, study=Study().answered(each))
    singly = [q.choices[q.message.place.column == "lactate"] for q in raised.value.questions]
    chosen = panel.update(patients, study=Study().answered(each, *singly))
    assert set(chosen.inputs) == {*panel.inputs, "lactate"}
    kept = panel.update(patients, accept=True).update(wide(40, 1))
    assert set(kept.inputs) == set(panel.inputs)
    assert len(kept.update(wide(60, 2), max_inputs=9).inputs) == 9


def test_the_most_useful_join_and_a_copy_of_one_does_not(panel, wide):
    joined = set(panel.update(wide(200, 0), max_inputs=10).inputs) - set(panel.inputs)
    assert len(joined) == 2 and len(joined & {"lactate", "assay"}) == 1
    with pytest.raises(DataError, match="has 8 inputs, and an update removes none"):
        panel.update(wide(20, 0), max_inputs=5)


@pytest.mark.parametrize(
    ("flags", "inputs"),
    [(["--no-new-predictors"], 8), (["--max-inputs", "9"], 9), (["--new-predictors"], 14)],
)
def test_the_flags_answer(panel, wide, tmp_path, bayeside_command, flags, inputs):
    wide(40, 0).to_csv(tmp_path / "batch.csv", index=False)
    given = (panel.save(tmp_path / "model.json"), tmp_path / "batch.csv", "--out", tmp_path / "new")
    assert bayeside_command("update", *given, "--quick", "--jobs", "1", *flags).code == 0
    assert len(bayeside.load(tmp_path / "new").inputs) == inputs


def test_a_predictor_that_joined_stays_when_the_register_comes_whole(panel, outbreak):
    patients = outbreak(90, extras=True)
    again = panel.update(patients[:40], new_predictors=True).update(patients[::-1])
    once = panel.update(patients[::-1], new_predictors=True)
    assert storage.dumps(open_model(again)) == storage.dumps(open_model(once))


@pytest.mark.parametrize(
    ("file", "export", "outcome"),
    [("model.json", "central.csv", "death"), ("status_model.json", "status_central.csv", "status")],
)
def test_centrals_export_teaches_what_the_plain_rows_do(file, export, outcome):
    model = bayeside.load(ODK / file)
    submitted = pd.read_csv(ODK / export)
    kept = submitted[submitted["ReviewState"] != "rejected"]
    assert 0 < len(kept) < len(submitted)
    after = model.update(ODK / export, outcome, new_predictors=True)
    plain = model.update(kept[[*model.inputs, outcome]])
    assert set(after.inputs) == set(model.inputs)
    frame = kept.drop(columns="Status")
    assert set(model.update(frame, outcome, new_predictors=True).inputs) == set(model.inputs)
    assert after.network[outcome].weights == pytest.approx(plain.network[outcome].weights)
    assert open_model(after.update(ODK / export)).history.states[outcome].patients == len(kept)


def test_the_panels_form_brings_none_of_its_sums(panel):
    assert set(panel.update(ODK / "panel20.csv", new_predictors=True).inputs) == set(panel.inputs)
