import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.pipeline import make_pipeline

import bayeside
from bayeside.core.errors import DataError
from bayeside.core.messages import worded
from bayeside.core.questions import OpenQuestions
from bayeside.evidence.timeline import validation
from bayeside.evidence.timeline.landmarking import fit_supermodel, landmark_data
from bayeside.model.format import storage
from bayeside.model.format.storage import open_model
from bayeside.model.outcome import Outcome
from bayeside.study import Study
from bayeside.validation.censoring import Weighted
from bayeside.validation.comparators import preprocessing, ridge_regression
from bayeside.workflows.patients import reader_for
from bayeside.workflows.predict import write_predictions


def read_labelled(model, source):
    return reader_for(open_model(model)).labelled(source, None, None)


def test_the_marker_is_found(results, invent):
    assert results.summary["outcomes"]["death"]["auc"] > 0.75
    assert bayeside.validate(results.model, invent(seed=1)).performance["death"]["auc"].value > 0.75


def test_records_after_the_prediction_time_change_nothing(results, invent):
    frame, model = invent(seed=1), results.model
    late = frame["day"] > 2
    changed = frame.assign(marker=frame["marker"].mask(late, 30 + 50 * frame["death"]))
    versions = [read_labelled(model, f).prepared for f in (frame, changed, frame[~late])]
    for other in versions[1:]:
        pd.testing.assert_frame_equal(other, versions[0])
    as_of = model.predict(frame[~late].drop(columns=["death", "end"])).loc[versions[0].index]
    pd.testing.assert_frame_equal(
        as_of.drop(columns="flag"), open_model(model).estimate(versions[0])
    )


def test_a_lab_that_tells_only_after_the_landmark_does_not_help_there(invent, build):
    frame = invent(400).drop(columns="marker")
    frame["noise"] += 100 * frame["death"] * (frame["day"] > 2)
    assert build(frame, landmark=2.5, slice=2).performance["death"]["auc"].value < 0.6


def test_predict_gives_a_row_per_patient(results, invent, tmp_path):
    frame = invent(20, seed=2).iloc[::-1]
    expected = results.model.predict(frame)
    assert expected.index.tolist() == list(range(20, 0, -1))
    assert ((expected["low"] < expected["risk"]) & (expected["risk"] < expected["high"])).all()
    pd.testing.assert_frame_equal(results.model.predict(frame[frame["id"] == 3]), expected.loc[[3]])
    frame.melt(["id", "day"], ["marker", "noise"]).to_csv(tmp_path / "labs.csv", index=False)
    frame[["id", "age", "sex"]].drop_duplicates().to_csv(tmp_path / "people.csv", index=False)
    saved, stream = results.model.save(tmp_path / "model.json"), io.BytesIO()
    write_predictions(saved, tmp_path / "labs.csv", stream, patients=tmp_path / "people.csv")
    written = pd.read_csv(io.BytesIO(stream.getvalue()), index_col="id", dtype={"flag": "str"})
    pd.testing.assert_frame_equal(written, expected)


def test_reading_new_patients_loads_no_slow_library():
    program = "import sys, bayeside.evidence.timeline.new_patients; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "bayeside.evidence.timeline.landmarking" in loaded
    assert not {"scipy", "sklearn"} & set(loaded)


def test_strange_files_are_refused_at_prediction(results, invent):
    frame = invent(20)
    for changed, flag in (
        (frame.assign(marker=frame["marker"] * 100), "unit:marker"),
        (frame.assign(sex="x"), "category:sex"),
    ):
        with pytest.warns(bayeside.WithheldRiskWarning):
            risks = results.model.predict(changed)
        assert risks["risk"].isna().all() and (risks["flag"] == flag).all()
    with pytest.raises(DataError, match="shares no column"):
        results.model.predict(frame[["id", "day"]].assign(other=1))


def test_no_patient_spans_folds_and_quick_builds_the_same_model(
    invent, build, results, monkeypatch
):
    seen, score = [], validation._score_fold
    monkeypatch.setattr(validation, "_score_fold", lambda s, f: seen.append(s) or score(s, f))
    full = build(invent().sample(frac=1, random_state=0), landmark=2, quick=False, seed=3)
    stacked, folds, _ = seen[0]
    assert pd.Series(folds).groupby(stacked.patient).nunique().max() == 1
    texts = [storage.dumps(open_model(r.model)) for r in (full, results)]
    learned = [
        t[t.index('"model":') : t.index('"checks"')] + t[t.rindex('"timeline"') :] for t in texts
    ]
    assert learned[0] == learned[1]


def test_the_model_file_names_no_patient(invent, build):
    frame = invent(150)
    frame.loc[0, "marker"] = 187.654
    text = storage.dumps(open_model(build(frame.assign(id="MRN" + frame["id"].astype(str))).model))
    assert "MRN" not in text
    assert "187.65" not in text


@pytest.mark.parametrize(
    "options", [{}, {"horizon": 3, "study": Study(timeline={"censored": [0]})}]
)
def test_the_training_patients_are_known_again(invent, build, options):
    model, frame = build(invent(), **options).model, invent().sample(frac=1, random_state=0)
    with pytest.raises(DataError, match="already learned"):
        model.update(frame)
    assert "already learned" in str(bayeside.validate(model, frame))
    assert "already learned" not in str(bayeside.validate(model, invent(seed=1)))


def test_a_file_with_nobody_at_the_landmark_is_refused(results, invent):
    with pytest.raises(DataError, match="still at risk at the model's landmark"):
        bayeside.validate(results.model, invent().query("end < 2"))


def test_a_validation_report_names_no_patient(results, invent):
    frame = invent(seed=1)
    frame = frame.assign(id="MRN" + frame["id"].astype(str), age=frame["age"] + frame["day"] // 5)
    notes = worded(read_labelled(results.model, frame).notes)
    assert "should not change" in notes
    assert "MRN" not in notes


def test_repeating_a_patient_does_not_narrow_the_interval(read):
    random, widths = np.random.default_rng(0), []
    age = random.normal(60, 10, 300).round()
    people = pd.DataFrame(
        {"id": range(300), "age": age, "death": random.random(300) < expit((age - 65) / 10)}
    )
    for days in (2, 12):
        frame = people.merge(pd.DataFrame({"day": range(days)}), how="cross").assign(end=days)
        found = bayeside.load(fit_supermodel(landmark_data(read(frame)))).predict(
            frame[frame["day"] == 1]
        )
        widths.append((found["high"] - found["low"]).mean())
    assert 0.95 * widths[0] < widths[1] < 1.5 * widths[0]


def test_censoring_biases_neither_the_risk_nor_its_check(read):
    random, n = np.random.default_rng(0), 3000
    death, loss = random.exponential(10, (2, n))
    people = pd.DataFrame({"id": range(n), "futime": np.minimum(death, loss).clip(max=20)})
    people = people.assign(death=death <= people["futime"], age=random.normal(60, 10, n).round())
    frame = people.assign(day=0)
    model = bayeside.load(
        fit_supermodel(
            landmark_data(
                read(frame, {"outcomes": {"death": {"censored": False}}}, end="futime", horizon=5)
            )
        )
    )
    truth = 1 - np.exp(-0.5)
    assert model.predict(frame)["risk"].mean() == pytest.approx(truth, abs=0.03)
    found = bayeside.validate(model, frame.assign(id=frame["id"] + n)).performance["death"]
    assert found.n == (frame["futime"] > 1).sum()
    assert found.observed.low < truth < found.observed.high
    assert found.events / (found.events + found.without) > truth + 0.04
    death, loss = random.exponential([[20], [5]], (2, n))
    later = frame.assign(id=frame["id"] + n, futime=np.minimum(death, loss), death=death <= loss)
    updated = bayeside.update(model, later, quick=True).model
    assert updated.predict(frame)["risk"].mean() == pytest.approx(1 - np.exp(-0.25), abs=0.03)


def test_a_long_follow_up_does_not_swamp_the_days_with_records(invent, read):
    frame = invent(1000, days=25).query("day < 3")
    frame = frame.assign(end=frame["end"].where(frame["death"] == 1, 90))
    model = bayeside.load(fit_supermodel(landmark_data(read(frame, horizon=28))))
    admitted = frame[frame["day"] == 0]
    assert model.predict(admitted)["risk"].mean() == pytest.approx(
        admitted["death"].mean(), abs=0.025
    )


def test_a_second_event_is_predicted_only_from_before_it(invent, build):
    frame = invent(400)
    frame["icu"] = (frame["marker"] > 62).groupby(frame["id"]).cummax().astype(int)
    results = build(frame, ["death", "icu"])
    waiting = frame[(frame["day"] == 1) & (frame["icu"] == 0)]
    assert results.performance["icu"].n == len(waiting)
    risks, had = results.model.predict(frame), frame.groupby("id")["icu"].max() == 1
    assert (risks["risk_icu"].isna() == had).all()
    assert risks["risk"].notna().all()
    later = results.model.predict(frame[frame["day"] == 0].assign(icu=2.5 + frame["id"] % 3))
    assert later["risk_icu"].notna().all()
    assert not any("icu" in name for name in results.model.inputs)
    assert bayeside.validate(results.model, frame).performance.keys() == {"death", "icu"}
    with pytest.raises(DataError, match="but not when"):
        build(frame.assign(icu=frame.groupby("id")["icu"].transform("max")), ["death", "icu"])


def test_derived_and_unmeasured_variables(invent, build):
    frame = invent()
    frame["lactate"] = frame["noise"].where(frame["marker"] > 60)
    rule = {"all": [{"column": "marker", "above": 55}, {"column": "age", "above": 60}]}
    variables = {"lactate": {"missing_is_informative": True}, "marker": {"role": "ignore"}}
    model = build(frame, study=Study(derived={"alarm": rule}, variables=variables)).model
    visits = pd.DataFrame({"id": [1, 1, 2], "day": [0, 1, 0], "marker": [60, 40, 40], "age": 70})
    prepared = model.prepare(visits.assign(lactate=[100, None, None]))
    assert prepared["alarm (highest)"].tolist() == ["yes", "no"]
    assert prepared["alarm (last)"].tolist() == ["no", "no"]
    assert prepared["lactate (unmeasured)"].tolist() == ["no", "yes"]


def test_the_tongji_workbook_as_saved(data):
    from bayeside.evidence.timeline.longitudinal_cohort import read_longitudinal_cohort
    from bayeside.evidence.timeline.reading.long_table import read_long_table
    from bayeside.model.encoders import Headings

    folder, headings = data / "timelines", Headings("PATIENT_ID", "RE_DATE", None, "Discharge time")
    file = folder / "time_series_375_prerpocess_en.xlsx"
    # Eighteen haemoglobins are in g/dL, among others in g/L.
    in_grams = {"hemoglobin": {"convert": {"below": 30, "divide_by": 0.1}}}
    study = Study(missing=["-1"], variables=in_grams)
    long_table = read_long_table(file, None, headings.id, headings.time, study)
    stacked = landmark_data(
        read_longitudinal_cohort(long_table, headings, {"outcome": None}, width="3d")
    )
    assert "14 records with no time" in worded(long_table.notes)
    assert "71 records after the end" in worded(long_table.notes)
    found = validation.check_landmarks(stacked, [3], stacked.patient % 5, 1)["outcome"][3]
    assert found.performance["auc"].value >= 0.96
    other = bayeside.validate(
        fit_supermodel(stacked), folder / "time_series_test_110_preprocess_en.xlsx"
    )
    assert other.performance["outcome"]["auc"].value > 0.9


def test_copied_stays_do_not_narrow_a_check(invent, results):
    frame = invent(200, seed=5).assign(mrn=lambda rows: "H" + rows["id"].astype(str))
    thrice = pd.concat([frame.assign(id=frame["id"] + 1000 * n) for n in range(3)])
    once, copied = (
        bayeside.validate(results.model, rows).performance["death"]["auc"]
        for rows in (frame, thrice.reset_index(drop=True))
    )
    assert copied.high - copied.low == pytest.approx(once.high - once.low, rel=0.05)


def test_the_kind_of_unit_is_no_hindsight(invent, read):
    frame = invent()
    unit = (1 + frame["id"] % 4).where(frame["id"] % 3 > 0, 1 + frame["death"])
    assert "ICUType" in read(frame.assign(ICUType=unit)).variables
    with pytest.raises(OpenQuestions):
        read(frame.assign(icu_course=unit))


def test_the_comparator_is_the_ridge_regression_of_scikit_learn():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"lab": rng.lognormal(size=400), "same": 0.1, "unseen": np.nan})
    frame["ward"] = pd.Categorical([*rng.choice(list("bcd"), 399), "a"])
    y, weight = rng.random(300) < expit(frame["lab"][:300] - 2), rng.uniform(1, 2, 300)
    frame = frame.mask(rng.random(frame.shape) < 0.2)
    seen = Weighted.of(Outcome.of(y).weighted(weight))
    found = validation._comparator(frame[:300], seen, frame[300:])
    frame["lab"] = frame["lab"].clip(*frame["lab"][:300].quantile([0.01, 0.99]))
    regression = ridge_regression(1 / validation.PENALTY).set_params(tol=1e-10)
    peer = make_pipeline(preprocessing(frame), regression)
    peer.fit(frame[:300], y, logisticregression__sample_weight=weight)
    np.testing.assert_allclose(found, peer.predict_proba(frame[300:])[:, 1], atol=1e-6)
