"""A register that is given again, whole or in part. All patients are invented."""

import json
import pickle
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayeside
from bayeside import DataError, OpenQuestions, Study
from bayeside.model.format import storage
from bayeside.model.format.storage import open_model
from bayeside.workflows.review import rehearse

CASES = Path(__file__).parents[1] / "cases"


def text(model):
    return storage.dumps(open_model(model))


def added(model, outcome="death"):
    return open_model(model).history.states[outcome].patients


def question(job):
    with pytest.raises(OpenQuestions) as raised:
        job()
    (asked,) = raised.value.questions
    return asked


def answer(said):
    return Study(file={"earlier_patients": said})


def shuffled(*parts):
    return pd.concat(parts).sample(frac=1, random_state=0).reset_index(drop=True)


@pytest.fixture(scope="module")
def later():
    patients = pd.read_csv(CASES / "updates/survived_column.csv")
    return patients.assign(death=1 - patients.pop("survived"))


@pytest.fixture(scope="module")
def score():
    ratios = pd.DataFrame({"factor": ["smoker", "fever"], "or": 2, "lo": 1.2, "hi": 3.3})
    return bayeside.literature(ratios, 0.3, outcome="death").model


def coarse(n, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.binomial(1, 0.4, (n, 2)), columns=["smoker", "fever"])
    return frame.assign(death=rng.binomial(1, 0.2 + 0.15 * frame.sum(axis=1)))


def test_one_edited_cell_counts_once(base, tmp_path, bayeside_command):
    first, edited = CASES / "updates/batch1.csv", CASES / "updates/batch1_one_cell_edited.csv"
    bayeside.load(base).update(first).save(tmp_path / "one" / "model.json")
    model, out = tmp_path / "one" / "model.json", tmp_path / "two"
    ran = bayeside_command("update", model, edited, "--out", out, "--quick", "--jobs", "1")
    assert ran.code == 0 and "100 patients of earlier updates" in ran.out
    assert (out / "model.json").read_text("utf-8") == text(bayeside.load(base).update(edited))
    assert added(bayeside.load(out).update(first)) == 100


def test_a_grown_register_equals_one_update_without_the_cohort(base, later):
    model, cohort = bayeside.load(base), pd.read_csv(CASES / "base.csv")
    waiting = later[:60].assign(death=later["death"][:50])
    twice = model.update(waiting).update(later[:120])
    assert added(twice) == 120
    cohort.loc[6, "sbp"] += 7
    cohort.loc[9, "death"] = 1 - cohort.loc[9, "death"]
    grown = later[:200].drop(index=3)
    grown.loc[70, "age"] += 10
    whole = shuffled(cohort.drop(index=20).assign(new=False), grown.assign(new=True))
    new = whole.pop("new")
    assert text(twice.update(whole)) == text(model.update(whole)) == text(model.update(whole[new]))


def test_separate_batches_and_then_the_whole(panel, outbreak):
    patients = outbreak(150)
    model = panel.update(patients[:40]).update(patients[40:90])
    whole = shuffled(patients.drop(index=7))
    assert text(model.update(whole)) == text(panel.update(whole))
    second = panel.update(patients[:40]).update(patients[40:])
    assert text(model.update(patients[40:])) == text(second)


def test_a_register_saved_with_fewer_decimals_or_columns_is_known(base, later):
    noise = np.random.default_rng(0).random((len(later), 2)) / 10
    exact = later.assign(lactate=later["lactate"] + noise[:, 0], crp=40 + 99 * noise[:, 1])
    model = bayeside.load(base).update(exact[:60], new_predictors=True)
    assert added(model.update(shuffled(exact[:90].round(1)))) == 90
    assert added(model.update(shuffled(exact[:90].drop(columns="age")))) == 90
    asked = question(lambda: model.update(exact[:90].drop(columns=["age", "sbp"])))
    assert asked.evidence[0].code == "updating.earlier.columns_differ"


def test_a_released_private_file_still_knows_its_patients():
    folder = CASES.parent / "released/2/whole_register"
    register = pd.read_csv(folder / "register.csv")
    after = bayeside.load(folder).update(shuffled(register), "final")
    assert added(after) == len(register) == added(folder)


def test_a_batch_from_elsewhere_is_never_undone(base, later):
    model = bayeside.load(base).update(later[:50]).update(later[200:260])
    assert added(model.update(shuffled(later[:100]))) == 160


def test_the_cohort_alone_has_nothing_to_teach(base):
    with pytest.raises(DataError, match="already learned from these"):
        bayeside.load(base).update(shuffled(pd.read_csv(CASES / "base.csv")))


def test_a_partial_overlap_is_asked_about(base, later):
    model, window = bayeside.load(base).update(later[:100]), later[60:160]
    asked = question(lambda: model.update(window))
    assert (asked.code, asked.message.parameters["count"]) == ("updating.earlier.partial", 40)
    assert text(model.update(window, accept=True)) == text(model.update(later[100:160]))
    counts = [added(model.update(window, study=Study().answered(c))) for c in asked.choices]
    assert counts == [160, 100, 200]


def test_without_the_private_file_a_long_file_is_asked_about(base, later, tmp_path):
    bayeside.load(base).update(later[:100]).save(tmp_path / "model.json")
    shutil.copy(base / "model.private.json", tmp_path)
    model, whole = bayeside.load(tmp_path), pd.concat([later[1:100][::-1], later[100:150]])
    assert added(model.update(later[100:150])) == 150
    asked = question(lambda: model.update(whole, accept=True))
    assert asked.code == "updating.earlier.absent"
    assert added(model.update(whole, study=Study().answered(asked.choices[1].filled(100)))) == 150
    assert added(model.update(later[150:], study=answer("none"))) == 250
    # The model file's own checksums still know an unchanged run of rows.
    assert added(model.update(later[:150])) == 150


@pytest.mark.parametrize("seed", range(5))
def test_coarse_rows_are_not_taken_for_the_same_patients(panel, outbreak, seed):
    assert added(panel.update(outbreak(200, seed)).update(outbreak(300, 9 + seed))) == 500


def test_rows_too_coarse_to_tell_are_asked_about_unless_numbered(score):
    old, new = coarse(60, 0), coarse(200, 1)
    model = score.update(old)
    assert question(lambda: model.update(new)).code == "updating.earlier.coarse"
    assert added(model.update(new, study=answer("none"))) == 260
    whole = shuffled(old, new)
    assert text(model.update(whole, study=answer("all"))) == text(score.update(whole))

    old, new = old.assign(patient_id=range(1, 61)), new.assign(patient_id=range(61, 261))
    model, whole = score.update(old), shuffled(old, new)
    assert added(model.update(new)) == 260
    assert text(model.update(whole)) == text(score.update(whole))
    assert added(model.update(whole[whole["patient_id"] > 30], accept=True)) == 260


def test_another_hospital_may_use_the_same_numbers(base, later):
    one, other = (later[at : at + 80].assign(patient_id=range(1, 81)) for at in (0, 80))
    assert added(bayeside.load(base).update(one).update(other)) == 160


def test_validate_scores_only_patients_who_are_new(base, later):
    cohort = pd.read_csv(CASES / "base.csv")
    alone = bayeside.validate(base, later).performance["death"]
    mixed = bayeside.validate(base, shuffled(cohort[100:], later)).performance["death"]
    assert (alone.kind, mixed.kind, mixed.n) == ("external", "held-out", len(later))
    assert mixed["auc"].value == pytest.approx(alone["auc"].value)
    own = bayeside.validate(base, shuffled(cohort[1:]))
    assert own.summary["outcomes"]["death"]["validation"] == "apparent"
    assert "flatter" in str(own)


def test_validate_asks_when_the_private_file_is_absent(base, later, tmp_path):
    model = shutil.copy(base / "model.json", tmp_path)
    cohort = pd.read_csv(CASES / "base.csv")

    def kind(patients, choice=None):
        study = Study().answered(choice) if choice else None
        results = bayeside.validate(model, patients, study=study)
        return results.summary["outcomes"]["death"]["validation"], results.performance["death"].n

    assert kind(cohort) == ("apparent", len(cohort))
    assert kind(later[:100]) == ("external", 100)
    whole = pd.concat([cohort[1:][::-1], later], ignore_index=True)
    new, from_row, mixed = question(lambda: bayeside.validate(model, whole, accept=True)).choices
    assert kind(whole, from_row.filled(len(cohort) - 1)) == ("held-out", len(later))
    assert (kind(whole, new)[0], kind(whole, mixed)[0]) == ("external", "apparent")


def test_an_answer_holds_only_for_the_file_and_model_that_it_was_given_for(score, tmp_path):
    model, file = score.update(coarse(60, 0)), tmp_path / "register.csv"
    coarse(200, 1).to_csv(file, index=False)
    study = Study().answered(question(lambda: model.update(file)).choices[0])
    after = model.update(file, study=study)
    assert added(after) == 260
    shuffled(coarse(60, 0), coarse(200, 1)).to_csv(file, index=False)
    for each in (model, after):
        assert question(partial(each.update, file, study=study)).code == "updating.earlier.coarse"


def test_saving_over_an_updated_model_keeps_it(base, later, tmp_path):
    model, file = bayeside.load(base), tmp_path / "ward.json"
    first = model.update(later[:30])
    first.save(first.save(file))
    assert not (tmp_path / "replaced").exists()
    model.save(file)
    (kept,) = (tmp_path / "replaced").iterdir()
    assert text(kept) == text(first)
    assert added(bayeside.load(kept).update(shuffled(later[:45]))) == 45


def test_the_private_file_stays_private_and_reading_writes_nothing(base, later, tmp_path):
    assert rehearse(lambda: bayeside.update(base, later)).questions == ()
    results = bayeside.update(base, later[:30], quick=True, out=tmp_path, language="fr")
    assert results.language == "fr"
    rosters = json.loads((tmp_path / "model.private.json").read_bytes())["rosters"]
    assert [roster["size"] for roster in rosters] == [len(pd.read_csv(CASES / "base.csv")), 30]
    shared = [p.read_bytes() for p in tmp_path.rglob("*.*") if p.name != "model.private.json"]
    for secret in (each for roster in rosters for each in (roster["key"], roster["hashes"][:20])):
        assert not any(secret.encode() in each for each in (*shared, pickle.dumps(results)))

    updated = (tmp_path / "model.json").read_bytes()
    bayeside.load(base).update(later[30:60]).save(tmp_path / "other.json")
    bayeside.update(tmp_path / "other.json", later[60:90], quick=True, out=tmp_path)
    (kept,) = (tmp_path / "replaced").iterdir()
    assert (kept / "model.json").read_bytes() == updated
    assert added(bayeside.load(kept).update(shuffled(later[:45]))) == 45
