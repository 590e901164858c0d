"""An equation gives the paper's risks, and is honest about gaps and uncertainty."""

import numpy as np
import pandas as pd
import pytest
from equation.papers import (
    BARE,
    CURVED,
    SCORE,
    WITH_RISKS,
    bare_risk,
    built,
    curved_patients,
    curved_risk,
    score_patients,
    score_risk,
)
from scipy.special import expit, logit

import bayeside
from bayeside.core.errors import DataError, WithheldRiskWarning


def test_powers_logarithms_splines_and_bands_are_exact_after_saving(tmp_path):
    model, patients = (
        bayeside.load(built(CURVED).model.save(tmp_path / "m.json")),
        curved_patients(4000),
    )
    found = model.predict(patients)
    assert np.abs(found.risk - curved_risk(patients)).max() < 0.0005
    assert found.low.isna().all() and found.high.isna().all() and found.flag.isna().all()


def test_a_line_with_no_range_has_no_end():
    model = built(
        "variable,coefficient,mean,sd\nintercept,-1,,\nu,0.5,0,1\nv,-0.5,0,1\nw,1,0,1"
    ).model
    patients = pd.DataFrame({"u": [900, -300.5, 77, -77, 3], "v": [899, -305, 0, 0, 1]})
    assert np.allclose(
        model.predict(patients.assign(w=0.0)).risk, expit(-1 + (patients.u - patients.v) / 2)
    )
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    known = (-1 + (patients.u - patients.v) / 2).to_numpy()
    wanted = expit(known[:, None] + nodes) @ weights / weights.sum()
    assert np.allclose(model.predict(patients).risk, wanted, atol=2e-4)


def test_beyond_its_range_a_value_counts_as_the_end_and_is_flagged():
    patients = curved_patients(1).loc[[0, 0]].assign(crp=[500, 520]).reset_index(drop=True)
    found = built(CURVED).model.predict(patients)
    assert found.risk[0] == found.risk[1] and found.flag.fillna("").tolist() == ["", "range:crp"]


def test_a_score_gives_its_table_at_every_total_and_edge():
    patients = score_patients()
    risks = built(SCORE, WITH_RISKS).model.predict(patients).risk
    assert np.abs(risks - score_risk(patients)).max() < 0.0003


def test_the_coefficients_of_a_score_are_its_points_and_risks():
    whole = built(SCORE, WITH_RISKS).model.coefficients()
    assert set(whole.query("variable == 'age'").points) == {0, 1, 2.5}
    assert whole.probability.dropna().tolist() == [0, 0.02, 0.31, 0.28, 0.575]
    assert whole.coefficient.isna().all()


def test_a_score_is_averaged_over_its_gaps_as_by_enumeration():
    every = score_patients().query("age in (40, 65, 80)")
    chances = {
        "confused": {"no": 0.8, "yes": 0.2},
        "age": {40: 0.6, 65: 0.3, 80: 0.1},
        "sbp": {89.9: 0.15, 90: 0.85},
        "sex": {"male": 0.5, "female": 0.5},
    }
    weights = np.prod([every[name].map(shares) for name, shares in chances.items()], axis=0)
    model, risks = built(SCORE, WITH_RISKS).model, score_risk(every)
    gappy = every.mask(np.random.default_rng(0).random(every.shape) < 0.5)
    for (_, patient), risk in zip(gappy.iterrows(), model.predict(gappy).risk, strict=True):
        like = (every[patient.dropna().index] == patient.dropna()).all(axis=1).to_numpy()
        assert risk == pytest.approx(np.average(risks[like], weights=weights[like]), abs=0.0003)
    drawn = model.network.sample(20_000)
    assert (drawn.died == "yes").mean() == pytest.approx(risks @ weights, abs=0.01)


def test_points_per_unit_are_looked_up_by_the_total_below():
    text = "variable,level,points,min,max\nage,,1,18,100\nsex,female,-10,,"
    model = built(text, {"equation": {"risks": "<=70: 0.6%; 71-90: 2,8 %; >90: 29"}}).model
    patients = pd.DataFrame({"age": [70, 70.9, 71, 81, 90, 91, 100], "sex": list("mmmfmmf")})
    assert np.allclose(
        model.predict(patients).risk, [0.006, 0.006, 0.028, 0.028, 0.028, 0.29, 0.028]
    )


def test_with_nothing_to_average_by_a_row_has_no_risk():
    results = built(BARE)
    patients = pd.DataFrame(
        {"age": [70, None, 5], "tbsa": [40, 10, 99], "inh": ["yes", "no", None]}
    )
    with pytest.warns(WithheldRiskWarning):
        found = results.model.predict(patients)
    assert found.risk[0] == pytest.approx(bare_risk(patients)[0])
    assert found.risk[1:].isna().all() and found.flag[1:].tolist() == ["missing:age", "missing:inh"]
    codes = {caution.code for caution in results.report.verdict.cautions}
    assert codes >= {"equation.required", "equation.unknown_uncertainty"}


def burns(n, seed=0):
    draw = np.random.default_rng(seed)
    tbsa = draw.gamma(2, 12, n).clip(1, 99).round()
    inh = np.where(draw.random(n) < tbsa / 100, "yes", "no")
    frame = pd.DataFrame({"age": draw.uniform(1, 90, n).round(), "tbsa": tbsa, "inh": inh})
    return frame.assign(died=(draw.random(n) < bare_risk(frame)).astype(int))


def test_a_cohort_averages_over_gaps_and_checks_the_equation():
    cohort = burns(3000)
    results = built(BARE, cohort=cohort)
    assert np.allclose(results.model.predict(cohort).risk, bare_risk(cohort))
    assert results.performance["died"].n == 3000
    for inh, like in cohort.groupby("inh"):
        risk = results.model.predict(pd.DataFrame({"age": [70], "inh": [inh]})).risk[0]
        assert risk == pytest.approx(bare_risk(like.assign(age=70)).mean(), abs=0.03)


def test_validation_leaves_out_and_counts_the_rows_with_no_risk():
    cohort = burns(200)
    cohort.loc[:29, "age"] = np.nan
    results = bayeside.validate(built(BARE).model, cohort, "died")
    assert results.performance["died"].n == 170
    with pytest.raises(DataError, match="tbsa"):
        bayeside.validate(built(BARE).model, cohort.drop(columns="tbsa"), "died")


@pytest.mark.parametrize("text, study", [(CURVED, {}), (SCORE, WITH_RISKS)])
def test_a_prevalence_becomes_the_average_risk(text, study):
    model = built(text, study, prevalence=0.3).model
    assert model.predict(pd.DataFrame(index=[0])).risk[0] == pytest.approx(0.3, abs=1e-4)


def test_odds_ratios_need_a_prevalence_and_frequencies():
    model = built("variable,or,frequency\nshock,4,0.5", prevalence=0.5).model
    assert np.allclose(model.predict(pd.DataFrame({"shock": [0, 1]})).risk, [1 / 3, 2 / 3])


@pytest.mark.parametrize("intercept_has_error", [True, False])
def test_intervals_are_near_those_of_the_fit_that_was_published(intercept_has_error):
    from bayeside.core.logistic import fit_logistic

    cohort = burns(1500)
    design = np.column_stack([np.ones(1500), cohort.age, cohort.tbsa, cohort.inh == "yes"])
    fit = fit_logistic(design, cohort.died.to_numpy(float))
    table = pd.DataFrame({"variable": ["intercept", "age", "tbsa", "inh"]})
    table["coefficient"], table["se"] = fit.coefficients, np.sqrt(np.diag(fit.covariance))
    table.loc[0, "se"] = table.se[0] if intercept_has_error else np.nan
    found = bayeside.equation(table, "died", cohort=cohort).model.predict(cohort)
    errors = (logit(found.high) - logit(found.low)) / 3.92
    ratios = errors / np.sqrt(((design @ fit.covariance) * design).sum(axis=1))
    assert ratios.quantile(0.05) > 0.8 and ratios.quantile(0.95) < 1.25


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_our_own_model_reads_back_with_the_same_risks(tmp_path, ending):
    cohort = burns(300).assign(ward=lambda f: np.array(["a", "b", "c"])[f.index % 3])
    cohort["grade"] = cohort.index % 4
    model = bayeside.RiskClassifier().fit(cohort.drop(columns="died"), cohort.died).model_
    back = bayeside.equation(model.export("equation", tmp_path / f"e.{ending}"), "died").model
    patients = burns(500, 1).assign(ward="b", grade=lambda f: f.index % 4)
    assert np.allclose(back.predict(patients).risk, model.predict(patients).risk, atol=1e-6)
    assert back.predict(patients[["age"]]).risk.notna().all()


@pytest.mark.parametrize("text, study", [(CURVED, {}), (BARE, {}), (SCORE, WITH_RISKS)])
def test_an_equation_exports_as_itself(tmp_path, text, study):
    model = built(text, study).model
    again = built(model.export("equation", tmp_path / "e.csv").read_text("utf-8-sig"), study).model
    patients = {CURVED: curved_patients(99), BARE: burns(99), SCORE: score_patients()}[text]
    assert np.allclose(again.predict(patients).risk, model.predict(patients).risk, atol=5e-4)


def test_no_short_score_is_fitted_to_stand_in_patients():
    from bayeside.model.points import scorecard

    with pytest.raises(DataError, match="tbsa"):
        scorecard(built(BARE).model, items=3)


def test_two_equations_are_compared_on_the_patients_who_have_both_risks():
    cohort = burns(200)
    cohort.loc[:29, "tbsa"] = np.nan
    by_age = built("variable,coefficient\nintercept,-4\nage,0.04").model
    results = bayeside.validate(by_age, cohort, "died", against=built(BARE).model, quick=True)
    assert "170" in results.text() and "nan" not in results.text().split()
