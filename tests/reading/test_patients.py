"""Registers to learn from and patients to predict for. Invented, unless read from `data`."""

import numpy as np
import pandas as pd
import pytest

import bayeside
from bayeside.core.errors import DataError
from bayeside.evidence.cohort.register import Flow, read_register
from bayeside.reading import conform, draft_study, load_study, type_frame
from bayeside.study import BINARY, Column, Study

MODEL = [
    Column("creatinine", usual=(0.4, 8), median=1.2),
    Column("temp", usual=(34, 40.5), median=37),
    Column("alt", usual=(10, 150), median=30),
    Column("fever", BINARY),
    Column("stage", ("1", "2", "4")),
]


@pytest.fixture
def register():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"age": rng.integers(20, 90, 60), "y": [0, 1] * 30})


@pytest.mark.parametrize(
    "name",
    [
        *("los", "LOS_days", "Durée de séjour", "icudays", "days_in_hospital"),
        *("time", "N_Days", "time_to_death", "futime", "tiempo_seguimiento", "last_contact"),
        *("mort30", "DOD", "OS_STATUS", "died_before_discharge"),
    ],
)
def test_follow_up_is_set_aside_unless_declared(register, name):
    register[name] = np.arange(60) % 7
    final = Study.model_validate({"outcomes": {"y": {"all_known": True}}})
    assert read_register(register, ["y"], study=final).set_aside[name].code.endswith("follow_up")
    study = Study.model_validate({"variables": {name: {"role": "predictor"}}})
    assert name in read_register(register, ["y"], study=study).predictors


@pytest.mark.parametrize(
    "name",
    [
        *("hday", "referral_time", "prothrombin_time", "vaginal_discharge", "days_since_onset"),
        *("heart_failure_duration", "smoking_status", "chemo_5FU", "ventilated", "PID", "years"),
        *("death_in_household", "outcome_of_triage", "stay_in_endemic_area", "month_of_admission"),
        *("time_to_hospital", "previous_los", "dose", "status", "duree_evolution", "length"),
    ],
)
def test_real_predictors_are_kept(register, name):
    register[name] = np.arange(60) % 7
    assert read_register(register, ["y"]).predictors == ("age", name)


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (44_000 + np.arange(60) % 23 * 9, "a date"),
        (20_240_101 + np.arange(60) % 23, "a date"),
        ([f"{hour % 24}:15" for hour in range(60)], "a time of day"),
        ([f"{100 + i}/{60 + i % 9}" for i in range(60)], "free text"),
        ([f"Village{i // 2}" for i in range(50)] + ["Town"] * 10, "many different texts"),
        ([None] * 56 + ["Name A", "Name B", "Name C", "Name D"], "free text"),
        (["none"] * 40 + [f"Name{i}" for i in range(20)], "free text"),
        (3_000 + np.arange(60) % 23 * 1_500, None),
        (["ward", "home"] * 29 + ["ward", "nursing home"], None),
    ],
)
def test_values_that_point_to_a_patient_never_become_a_predictor(register, cells, reason):
    found = read_register(register.assign(x=cells), ["y"]).set_aside.get("x")
    assert reason in str(found) if reason else found is None


@pytest.mark.parametrize("remark", ["lives with her son above the bakery", "0612345678"])
def test_a_lone_remark_is_pooled_and_its_column_kept(register, remark):
    found = read_register(register.assign(x=["ward", "home"] * 29 + ["ward", remark]), ["y"])
    assert "x" in found.predictors
    assert list(found.frame["x"].cat.categories) == ["home", "ward", "other"]


def test_unusable_columns_are_listed(register):
    extra = {"k": range(60), "c": 1, "e": None, "t": [f"seen by team {i}" for i in range(60)]}
    cohort = read_register(register.assign(**extra, d=pd.date_range("2024", periods=60)), ["Y"])
    assert (cohort.predictors, set(cohort.set_aside)) == (("age",), set("kcetd"))


def test_problems_come_together(register):
    study = Study.model_validate({"variables": {"agee": {}}})
    with pytest.raises(DataError, match=r"(?s)2 problems.*agee.*'7' never occurs"):
        read_register(register, ["y"], events="7", study=study)


def test_a_misspelt_variable_is_refused(register):
    with pytest.raises(DataError, match="Did you mean 'age'"):
        read_register(register, ["y"], study=Study.model_validate({"variables": {"agee": {}}}))


def test_rows_are_accounted_for():
    frame = pd.DataFrame({"A": [5, 30, 40, 50, 60], "y": ["a", "a", None, "b", "c"]})
    rules = {"rename": {"a": "age"}, "exclude": [{"where": [{"column": "age", "below": 18}]}]}
    rules["outcomes"] = {"y": {"no_event": ["a", "c"]}}
    cohort = read_register(frame, ["y"], events={"y": "B"}, study=Study.model_validate(rules))
    assert cohort.flow == Flow(read=5, excluded=1, without_outcome=1, kept=3)
    assert cohort.frame.y.to_dict() == {1: "no", 3: "yes", 4: "no"}


@pytest.mark.parametrize(
    ("name", "outcome", "rows", "aside"),
    [
        ("UmgCovidWave.csv", "death", 527, {"idpatient", "los"}),
        ("electric.sav", "VITAL10", 240, {"CASEID", "DAYOFWK"}),
        ("indo_rct_pep.dta", "outcome", 602, {"subject"}),
        ("Intima_Media.csv", "SPORT", 110, set()),
        ("satisfaction_hopital.csv", "sexe", 534, set()),
    ],
)
def test_real_files_read_the_same_with_their_draft(data, tmp_path, name, outcome, rows, aside):
    path = data / "as-saved" / name
    cohort = read_register(path, [outcome])
    assert (len(cohort.frame), set(cohort.set_aside)) == (rows, aside)
    (tmp_path / "study.toml").write_text(draft_study(path), encoding="utf-8")
    drafted = read_register(path, [outcome], study=load_study(tmp_path / "study.toml"))
    pd.testing.assert_frame_equal(drafted.frame, cohort.frame)


def test_public_cohorts_keep_every_column_and_number(data):
    for path in (data / "cohorts").glob("*.csv"):
        cohort, plain = read_register(path, ["y"]), pd.read_csv(path)
        assert cohort.predictors == tuple(plain.columns.drop("y"))
        numbers = cohort.frame.select_dtypes(float)
        given = plain[numbers.columns].astype(float)
        np.testing.assert_allclose(numbers, given.where(numbers.notna().to_numpy()))
        # Such as an albumin of 29 g/dL, and a count of no white cells.
        impossible = {"wblc": 10, "alb": 3, "glucose": 3} if path.stem == "support2" else {}
        lost = given.count() - numbers.count()
        assert lost[lost > 0].to_dict() == impossible


def test_new_patients_take_the_model_s_terms():
    given = pd.DataFrame(
        {"Stage": [1.0, None], "fever": [True, None], "alt": pd.array([5000, None], "Int64")}
    )
    before = given.copy()
    result = conform(given, MODEL)
    assert result.frame.iloc[0].to_dict() == {"alt": 5000, "fever": "yes", "stage": "1"}
    assert result.frame.iloc[1].isna().all()
    assert result.absent == ("creatinine", "temp")
    pd.testing.assert_frame_equal(given, before)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"stage": [3]}, "unknown category"),
        ({"fever": [1, 2]}, "expected yes or no"),
        ({"temp": [98.6]}, "another unit"),
        ({"creatinine": [88]}, "another unit"),
        ({"temp": [37, 999]}, "not measured"),
        ({"other": [1]}, "shares no column"),
    ],
)
def test_patients_that_would_be_misread_are_refused(given, message):
    with pytest.raises(DataError, match=message):
        conform(pd.DataFrame(given), MODEL)


@pytest.mark.parametrize(
    ("usual", "median", "value"), [((0, 1), 1, 3), ((0.5, 0.5), 0.5, 49), ((10, 150), 30, 5000)]
)
def test_an_extreme_patient_is_not_taken_for_another_unit(usual, median, value):
    result = conform(pd.DataFrame({"x": [value]}), [Column("x", usual=usual, median=median)])
    assert result.frame.x.tolist() == [value]


def test_a_category_called_total_is_no_row_of_totals(tmp_path):
    (tmp_path / "new.csv").write_text("temp,resection\n37,partial\n38,partial\n39,total\n")
    assert conform(tmp_path / "new.csv", MODEL).frame.temp.tolist() == [37, 38, 39]


def test_a_blank_patient_is_still_a_row(tmp_path):
    (tmp_path / "new.csv").write_text("temp,fever\n37,1\n,\n\n")
    assert conform(tmp_path / "new.csv", MODEL).frame.index.tolist() == [2, 3]


def test_the_estimator_s_frame_keeps_its_numbers():
    typed = type_frame(pd.DataFrame({"id": [0, 1, 999], "a": ["Yes", "no ", "?"]}))
    assert typed.id.tolist() == [0, 1, 999]
    assert typed.a.cat.codes.tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    "units", [",µmol/L,°C", "-,(umol/l),-", ",µmol/L,", "Number,Creatinine (µmol/L),Temperature"]
)
def test_a_unit_under_a_heading_counts_as_one_in_it(tmp_path, units):
    (ward := tmp_path / "a.csv").write_text(
        f"id,creatinine,temp\n{units}\n1,88.4,37\n2,176.8,38\n", encoding="utf-8"
    )
    study = Study.model_validate({"variables": {"creatinine": {"unit": "mg/dL"}}})
    frame = conform(ward, MODEL, study).frame
    assert frame.creatinine.tolist() == pytest.approx([1, 2], rel=1e-3)
    assert frame.temp.tolist() == [37, 38]


def test_a_register_keeps_its_names_and_takes_the_units_below_them(tmp_path, register):
    rows = register.assign(crp=np.arange(60) % 17 + 0.5).to_csv(index=False, header=False)
    (tmp_path / "a.csv").write_text(f"age,y,crp\nans,,mg/dL\n{rows}", encoding="utf-8")
    model = bayeside.cohort(tmp_path / "a.csv", "y", quick=True).model.__risk_model__()
    assert [model.study.variable(name).unit for name in ("age", "crp")] == ["years", "mg/dL"]


def test_a_patient_whose_sex_looks_like_a_unit_is_no_row_of_units(tmp_path):
    (ward := tmp_path / "a.csv").write_text("sex,temp\nm,\nf,37\nm,38\n", encoding="utf-8")
    assert len(conform(ward, MODEL).frame) == 3
