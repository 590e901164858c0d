import json

import numpy as np
import pandas as pd
import pytest

import bayeside
from bayeside import DataError, Study
from bayeside.model.format import storage
from bayeside.model.format.storage import open_model
from bayeside.report import Bullets


def test_the_command_scores_first_and_never_overwrites(panel, outbreak, tmp_path, bayeside_command):
    old, new, file = tmp_path / "old" / "model.json", tmp_path / "new", tmp_path / "batch.csv"
    panel.save(old)
    patients, kept = outbreak(30, extras=True), old.read_bytes()
    patients.to_csv(file, index=False)
    ran = bayeside_command("update", old, file, "--new-predictors", "--out", new, "--quick")
    assert ran.code == 0
    assert "These figures are for the model as it was" in ran.out
    results = json.loads((new / "results.json").read_bytes())
    brier = ((panel.predict(patients)["risk"] - patients["death"]) ** 2).mean()
    assert results["outcomes"]["death"]["brier"] == pytest.approx(brier)
    assert results["outcomes"]["death"]["validation"] == "prospective"
    assert list(results["update"]["outcomes"]["death"]["comparison"]) == [
        "prior",
        "patients",
        "both",
    ]
    assert (new / "model.json").read_text(encoding="utf-8") == storage.dumps(
        open_model(panel.update(file, new_predictors=True))
    )
    odds_ratios = pd.read_csv(new / "tables" / "factors.csv")
    assert set(odds_ratios["source"]) == {"experts", "patients", "now"}

    ran = bayeside_command("update", old, file, "--no-new-predictors", "--out", old.parent)
    assert (ran.code, old.read_bytes()) == (2, kept)


def test_a_saved_model_updates_as_the_one_in_memory(panel, outbreak, tmp_path):
    first, second = (
        panel.update(outbreak(20, extras=True), new_predictors=True),
        outbreak(20, 1, extras=True),
    )
    saved = bayeside.load(first.save(tmp_path / "model.json"))
    assert storage.dumps(open_model(saved.update(second, new_predictors=True))) == storage.dumps(
        open_model(first.update(second, new_predictors=True))
    )
    assert [
        batch.n for batch in open_model(saved.update(second, new_predictors=True)).history.batches
    ] == [20, 20]


def test_too_few_patients_must_wait(panel, outbreak):
    patients = outbreak(12).astype(float)
    patients.loc[:2, "death"] = np.nan
    with pytest.raises(DataError, match=r"9 patients.*at least 10.*Wait for more"):
        panel.update(patients)


def test_a_batch_is_known_again_however_it_is_saved(panel, outbreak, tmp_path):
    patients = outbreak(10, extras=True)
    model = panel.update(patients, new_predictors=True).update(outbreak(10, 1))
    worded = patients.assign(F1=patients["F1"].map({0: "non", 1: "oui"}))
    worded.iloc[::-1, ::-1].to_excel(tmp_path / "batch.xlsx", index=False)
    for again in (
        tmp_path / "batch.xlsx",
        patients.drop(columns="lactate").sample(frac=1, random_state=0),
    ):
        with pytest.raises(DataError, match="already learned from these 10 patients"):
            model.update(again)
    register = pd.concat([outbreak(5, 2), patients, outbreak(20, 3)], ignore_index=True)
    assert open_model(model.update(register)).history.states["death"].patients == 45


def test_earlier_checks_are_not_passed_off(hospital, wards):
    model = hospital.update(wards(20, 1), "shock")
    assert {(c.outcome, c.kind) for c in open_model(model).checks} == {
        ("death", "cross-validation"),
        ("shock", "prospective"),
    }
    assert np.array_equal(model.network["death"].weights, hospital.network["death"].weights)
    assert "death" not in model.inputs
    assert open_model(model.update(wards(20, 1), "death")).history.states["death"].patients == 20


def test_a_new_level_enters_and_learns(hospital, wards):
    patients = wards(150, 1, ("north", "south", "island"))
    results = bayeside.update(hospital, patients, quick=True)
    assert "has a new level: island" in str(results)
    risks = results.model.predict(pd.DataFrame({"crp": 33, "place": ["north", "island"]}))["risk"]
    assert risks[0] < 0.4 < 0.6 < risks[1]
    unknown = patients.assign(place=patients["place"].where(patients["place"] != "island"))
    expected = hospital.predict(unknown)["risk"].mean()
    assert results.performance["death"].mean_risk == pytest.approx(expected)


@pytest.mark.parametrize(
    ("places", "message"),
    [
        (("north", "soutth"), "looks like 'south'"),
        (("north", "S"), "looks like 'south'"),
        (("1", "2"), "unknown category"),
        (("alpha", "omega"), "unknown category"),
    ],
)
def test_a_misspelling_or_another_coding_is_no_new_level(hospital, wards, places, message):
    with pytest.raises(DataError, match=message):
        hospital.update(wards(20, 1, places))


def test_the_study_can_vouch_for_a_level(hospital, wards):
    study = Study(variables={"place": {"levels": ["north", "south", "southern isles"]}})
    model = hospital.update(wards(20, 1, ("north", "southern isles")), study=study)
    assert model.inputs["place"].levels == ("north", "south", "southern isles")


def test_another_unit_is_refused(hospital, wards):
    patients = wards(20, 1)
    with pytest.raises(DataError, match="another unit"):
        hospital.update(patients.assign(crp=patients["crp"] / 100))
    declared = open_model(hospital).with_study(Study(variables={"crp": {"unit": "mg/L"}}))
    with pytest.raises(DataError, match="'crp' in mmol/L, but the model expects mg/L"):
        bayeside.load(declared).update(patients, study=Study(variables={"crp": {"unit": "mmol/L"}}))


def test_what_must_not_predict_stays_out_even_of_a_small_batch(panel, outbreak):
    patients = outbreak(12, 1, extras=True)
    patients = patients.assign(
        patient_id=[f"P{i}" for i in range(12)],
        bed=np.random.default_rng(0).permutation(12) + 101,
        who=[f"Person{letter}" for letter in "ABCDEFGHIJKL"],
        seen=pd.date_range("2020-01-01", periods=12),
        length_of_stay=np.arange(12) % 5,
        morgue=patients["death"],
        rare=[1] + [0] * 11,
        ventilated=[0, 1] * 6,
    )
    model = panel.update(
        patients, study=Study(variables={"ventilated": {"known": "later"}}), new_predictors=True
    )
    assert set(model.inputs) - set(panel.inputs) == {"lactate"}
    assert "Person" not in storage.dumps(open_model(model))


def test_a_plain_leak_is_asked_about(panel, outbreak):
    patients = outbreak(60)
    with pytest.raises(DataError, match="'morgue': is this already known"):
        panel.update(patients.assign(morgue=patients["death"]), new_predictors=True)


def test_a_misnamed_input_does_not_enter_as_a_new_one(hospital, wards):
    model = hospital.update(wards(40, 1).rename(columns={"cough": "coughing"}), new_predictors=True)
    assert set(model.inputs) == set(hospital.inputs)


def test_knots_freeze_and_owe_nothing_to_the_extremes(panel, outbreak):
    patients = outbreak(10, 1, extras=True)
    wilder = patients.replace({"lactate": {patients["lactate"].max(): 37.654}})
    model, other = (
        panel.update(patients, new_predictors=True),
        panel.update(wilder, new_predictors=True),
    )
    later = model.update(outbreak(200, 2, extras=True), new_predictors=True)
    first, *rest = (each.network["death"].terms[-1] for each in (model, other, later))
    assert first.parent == "lactate"
    for term in rest:
        assert np.array_equal(first.knots, term.knots)
        assert np.array_equal(first.spread, term.spread)
    assert not np.isin([patients["lactate"].min(), patients["lactate"].max()], first.knots).any()


def test_a_score_from_the_literature_outgrows_its_cautions(outbreak):
    ratios = pd.DataFrame({"factor": ["F3", "F6"], "or": 3, "lo": 1.5, "hi": 6})
    score = bayeside.literature(ratios, 0.3, outcome="death").model
    early = score.update(outbreak(20), new_predictors=False)
    assert open_model(early).pooled is None
    assert len(open_model(early).cautions) == len(open_model(score).cautions) == 2
    assert not open_model(early.update(outbreak(40, 1), new_predictors=False)).cautions


def test_a_timeline_model_is_recalibrated(tmp_path):
    def stays(n, seed, shift):
        rng = np.random.default_rng(seed)
        level = rng.normal(size=n)
        died = rng.binomial(1, 1 / (1 + np.exp(-1.5 * level - shift)))
        patients = pd.DataFrame({"id": np.arange(n), "died": died})
        records = pd.DataFrame({"id": np.arange(n).repeat(4), "day": np.tile(np.arange(4), n)})
        return records.assign(urea=10 + level.repeat(4) + rng.normal(0, 0.3, 4 * n)), patients

    records, patients = stays(150, 0, -1.5)
    options = {"id": "id", "time": "day", "outcome": "died", "slice": 1, "landmark": 1}
    old = bayeside.timeline(records, patients=patients, quick=True, **options).model
    records, patients = stays(150, 1, 0.5)
    results = bayeside.update(old, records, patients=patients, quick=True)
    seen, early = patients["died"].mean(), records[records["day"] <= 1]
    assert old.predict(early)["risk"].mean() < seen - 0.2
    assert results.model.predict(early)["risk"].mean() == pytest.approx(seen, abs=0.04)
    again = results.model.update(records[4:], patients=patients[1:])
    assert open_model(again).history.states["died"].patients == 149
    turned = patients.assign(final=1 - patients.pop("died"))
    with pytest.raises(DataError, match="coded the other way round"):
        old.update(records, "final", patients=turned)
    told = old.update(records, "final", event="0", patients=turned)
    checked = bayeside.validate(told, records, "final", patients=turned).performance["died"]
    assert (checked.kind, checked.events) == ("apparent", (turned["final"] == 0).sum())


def test_a_few_close_values_do_not_make_later_ones_look_like_another_unit(panel, outbreak):
    model = panel.update(
        outbreak(10, 1).assign(delay=[5, 8, 5, 9, 6, 5, 4, 5, 12, 8]), new_predictors=True
    )
    assert "delay" in model.inputs
    assert model.predict(pd.DataFrame({"delay": [3]}))["risk"].between(0, 1).all()


def test_a_column_with_a_few_gaps_enters_from_the_smallest_batch(panel, outbreak):
    patients = outbreak(10, 1, extras=True)
    patients.loc[:1, "lactate"] = np.nan
    assert "lactate" in panel.update(patients, new_predictors=True).inputs


@pytest.mark.parametrize("levels", [("no", "metastatic", "yes"), ("<20", "20-50", ">50")])
def test_a_level_that_the_first_batch_lacked_is_no_other_coding(panel, outbreak, levels):
    first = panel.update(outbreak(20).assign(tumour=levels[:2] * 10), new_predictors=True)
    second = first.update(outbreak(21, 1).assign(tumour=levels * 7), new_predictors=True)
    assert set(second.inputs["tumour"].levels) == set(levels)


def test_a_check_tells_of_the_cells_that_it_left_out(hospital, wards):
    patients = wards(300, 5).astype({"crp": object})
    patients.loc[3, "crp"] = "<5"
    report = bayeside.validate(hospital, patients).report
    listed = (block.items for block in report.blocks() if isinstance(block, Bullets))
    assert any("crp" in str(note) for notes in listed for note in notes)
