import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayeside
from bayeside import DataError, reading
from bayeside.model.format.storage import open_model

STUDIES = Path(__file__).with_name("studies")
JUTZELER = "Meta_analysis_survivor_death.csv"


def pooled(results):
    return pd.DataFrame(results.summary["literature"]["pooled"]).set_index("factor")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    bayeside.demo("literature", out=folder)
    return folder


def test_the_demo_is_labelled_and_has_the_paper_s_effects(demo, reference):
    model = bayeside.load(demo)
    printed = pd.read_csv(reference / "meta" / "paper_priors.csv")
    points = [points[1] for points in open_model(model).pooled.points.values()]
    assert points == pytest.approx(100 * printed["mean_log_or"], abs=1e-3)
    assert "illustration" in open_model(model).study.population["en"]
    assert "not for patient care" in (demo / "report.html").read_text(encoding="utf-8")
    assert json.loads((demo / "results.json").read_bytes())["outcomes"] == {}


def test_validation_with_only_some_factors_and_outcomes(demo, tmp_path):
    model = bayeside.load(demo)
    everything = model.network.sample(3000, seed=1)
    patients = everything[["female", "severe_covid", "no_vaccine", "post_covid"]].astype(object)
    patients.loc[:99, "post_covid"] = None
    summary = bayeside.validate(model, patients, "post_covid", out=tmp_path).summary
    fit = summary["goodness_of_fit"]
    bands = pd.DataFrame(fit["bands"])
    assert bands["n"].sum() == 2900
    assert bands["events"].sum() == summary["outcomes"]["post_covid"]["events"]
    ends = bands[["predictive_low", "low", "predicted", "high", "predictive_high"]]
    assert (np.diff(ends) > 0).all()
    assert fit["grouped"]["df"] == len(bands)
    assert fit["grouped"]["p"] > 0.01
    assert fit["johnson"]["share_rejecting"] < 0.3
    assert summary["fixed_effect"]["n"] == 2900
    assert (tmp_path / "figures" / "score_bands.svg").exists()


def test_a_band_of_like_patients_has_their_interval(demo):
    patients = pd.DataFrame({"female": [1] * 30, "y": [0, 1, 0] * 10})
    (band,) = bayeside.validate(demo, patients, "y").summary["goodness_of_fit"]["bands"]
    expected = (
        bayeside.load(demo).predict(patients).iloc[0].drop("flag").rename({"risk": "predicted"})
    )
    assert [band[name] for name in expected.index] == pytest.approx(list(expected), abs=1e-8)


def test_the_fixed_effect_score_has_its_own_weights(reference):
    results = bayeside.literature(reference / "meta" / "input.csv", 0.2, undiscounted=True)
    expected = pd.read_csv(reference / "meta" / "metafor_reml.csv")["fixed_beta"]
    assert open_model(results.model).pooled.fixed_effect.weights[1:] == pytest.approx(
        expected, abs=1e-6
    )


def test_row_order_changes_no_risk(reference):
    rows = pd.read_csv(reference / "meta" / "input.csv")
    patients = pd.DataFrame({"moderate": [1, 0], "three_studies": [None, 1]})
    first, second = (
        bayeside.literature(r, 0.2).model.predict(patients) for r in (rows, rows[::-1])
    )
    pd.testing.assert_frame_equal(first, second, atol=1e-9, rtol=0)


def test_one_study_under_the_gamma_prior_still_gives_a_report(tmp_path):
    rows = pd.DataFrame([{"study": "A", "factor": "<b>x", "or": 2, "lo": 1, "hi": 4}])
    study = bayeside.Study(literature={"heterogeneity": "gamma"})
    model = bayeside.literature(rows, 0.2, study=study, out=tmp_path).model
    assert open_model(model).pooled.points["<b>x"][1] == pytest.approx(69.3, abs=1)
    assert "<b>x" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_cohort_s_outcomes_check_the_score_but_do_not_change_it(data):
    cohort = pd.read_csv(data / "cohorts" / "covid_catanzaro.csv")
    checked, blind = (
        bayeside.literature(
            data / "studies" / JUTZELER, 0.15, study=STUDIES / "jutzeler.toml", cohort=c
        )
        for c in (cohort, cohort.drop(columns="y"))
    )
    assert open_model(checked.model).pooled.points == open_model(blind.model).pooled.points
    assert checked.summary["outcomes"]["death"]["events"] == 80
    assert blind.summary["outcomes"] == {}
    assert checked.performance["death"].mean_risk == pytest.approx(0.15, abs=0.01)


def test_all_of_jutzeler_s_conditions(data):
    columns = reading.load_study(STUDIES / "jutzeler.toml").literature.columns
    study = bayeside.Study(literature={"columns": columns})
    model = bayeside.literature(data / "studies" / JUTZELER, 0.15, study=study).model
    assert len(model.inputs) == 33
    assert "sex_female" not in model.inputs
    assert open_model(model).risks(pd.DataFrame(index=[0])) == pytest.approx(0.15, abs=1e-7)


def test_the_spirometry_table_needs_its_seven_bad_rows_excluded(data):
    file, study = data / "studies" / "data_GOLD_risk-factor.xlsx", STUDIES / "gold.toml"
    model = bayeside.literature(file, 0.1, study=study).model
    assert model.inputs["smoking"].levels == ("never", "current", "ex")
    careless = bayeside.Study(
        literature={"columns": reading.load_study(study).literature.columns, "outcome": "prism"}
    )
    with pytest.raises(DataError, match=r"(?s)row 192: .*no width.*row 236: .*outside"):
        bayeside.literature(file, 0.1, study=careless)


def test_one_factor_tables(data):
    trials = pd.read_csv(data / "studies" / "dat.bcg.csv")
    results = bayeside.literature(
        data / "studies" / "dat.bcg.csv", 0.01, study=STUDIES / "bcg.toml"
    )
    weights = 1 / (1 / trials[["tpos", "tneg", "cpos", "cneg"]]).sum(axis=1)
    expected = np.average(np.log(trials.eval("tpos * cneg / (tneg * cpos)")), weights=weights)
    assert pooled(results).loc["vaccinated", "fixed_or"] == pytest.approx(np.exp(expected))

    file = data / "studies" / "dat.hackshaw1998.csv"
    results, given = (
        bayeside.literature(file, 0.005, study=STUDIES / "hackshaw.toml"),
        pd.read_csv(file),
    )
    expected = np.average(given["yi"], weights=1 / given["vi"])
    assert pooled(results).loc["passive_smoking", "fixed_or"] == pytest.approx(
        np.exp(expected), abs=1e-3
    )


def test_pooled_ratios_run_with_no_study_file(data):
    file = data / "studies" / "post_covid_pooled.csv"
    found = pooled(bayeside.literature(file, 0.2))["or"]
    assert found.to_numpy() == pytest.approx(pd.read_csv(file)["or"], rel=1e-5)
