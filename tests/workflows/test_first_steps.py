"""Slips and short cuts of someone who joins the commands for the first time."""

import pickle

import pandas as pd
import pytest
from invented import patients

import bayeside

RATIOS = pd.DataFrame({"factor": ["fever", "cough"], "or": [3, 2], "lo": [2, 1], "hi": [4.5, 4]})


@pytest.fixture(scope="module")
def results():
    return bayeside.literature(RATIOS, 0.2, outcome="died")


@pytest.fixture
def folder(results, tmp_path):
    return results.save(tmp_path / "score")


def test_an_update_can_be_kept_to_the_old_predictors(folder, tmp_path, bayeside_command):
    outcomes = patients(80)[0]["died"]
    batch = pd.DataFrame({"fever": [0, 1] * 40, "rash": [0, 0, 1, 1] * 20, "died": outcomes})
    batch.to_csv(tmp_path / "batch.csv", index=False)
    command = (
        "update",
        folder,
        tmp_path / "batch.csv",
        "--quick",
        "--accept",
        "--out",
        tmp_path / "next",
    )
    assert bayeside_command(*command, "--no-new-predictors").code == 0
    assert set(bayeside.load(tmp_path / "next").inputs) == {"fever", "cough"}
    assert "rash" in bayeside.load(folder).update(batch, new_predictors=True).inputs


def test_a_check_takes_the_options_of_every_other_job(results):
    batch = pd.DataFrame({"fever": [0, 1] * 40, "died": patients(80)[0]["died"]})
    hasty = bayeside.validate(results.model, batch, seed=0, jobs=2, quick=True)
    assert hasty.summary == bayeside.validate(results.model, batch).summary


def test_a_frame_with_no_columns_gets_the_overall_risk(results):
    model = pickle.loads(pickle.dumps(results.model))
    risks = model.predict(pd.DataFrame(index=["a", "a"]))["risk"]
    assert list(risks.index) == ["a", "a"]
    assert risks.tolist() == pytest.approx([0.2, 0.2], abs=0.001)
    assert model.predict(pd.DataFrame()).empty


@pytest.mark.parametrize("name", ["report.html", "results.json", "model.json"])
def test_an_export_never_replaces_the_record_of_a_run(results, folder, name):
    before = (folder / name).read_bytes()
    with pytest.raises(bayeside.DataError, match="belongs to the results"):
        results.model.export("bif", folder / name)
    assert (folder / name).read_bytes() == before


def test_exports_that_a_new_model_leaves_behind_are_named(results, folder, caplog):
    results.model.export("card", folder / "card.html")
    results.model.export("calculator", folder / "calculator.html", language="fr")
    results.save(folder)
    assert "export it again" not in caplog.text
    bayeside.literature(RATIOS, 0.4, outcome="died", out=folder)
    assert "has changed, but not card.html. " in caplog.text


def test_one_format_of_figures_needs_no_list(results, tmp_path):
    assert list(results.save(tmp_path, figures="pdf").glob("figures/*.pdf"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda results: results.model.predict({"fever": 1}), "DataFrame, not this dict"),
        (bayeside.load, "results.model"),
        (lambda results: results.save("out", figures=["jpg"]), "pdf or png"),
        (lambda _: bayeside.demo("cohorts"), "cohort, follow-up, sites, experts"),
        (lambda _: bayeside.template("expert", "a.xlsx"), "experts or literature"),
        (lambda _: bayeside.template("experts", "a.xlsx", language="de"), "en or fr"),
        (lambda _: bayeside.literature(RATIOS, 0.2, study={"title": "x"}), "bayeside.Study"),
    ],
)
def test_a_wrong_argument_is_explained(results, call, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(bayeside.DataError, match=message):
        call(results)


def test_a_workbook_given_as_the_study_is_explained(tmp_path):
    workbook = bayeside.template("literature", tmp_path / "blank.xlsx")
    with pytest.raises(bayeside.DataError, match="not a study file"):
        bayeside.literature(RATIOS, 0.2, study=workbook)
