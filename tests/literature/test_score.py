from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit, logit

import bayeside
from bayeside import DataError, Study
from bayeside.evidence.literature.case_mix import case_mix_cautions
from bayeside.evidence.literature.reading.columns import COUNTS
from bayeside.evidence.literature.score import distribution
from bayeside.model.format.storage import open_model

NOBODY = pd.DataFrame(index=[0])


def pooled_ratios(se=0.1, **ratios):
    return pd.DataFrame({"factor": list(ratios), "log_or": np.log(list(ratios.values())), "se": se})


def declaring(frequencies, **options):
    factors = {name: {"frequency": share} for name, share in frequencies.items()}
    return Study(literature={"factors": factors, **options})


def table(results, name):
    return next(
        b.data
        for b in results.report.blocks()
        if getattr(b, "name", "") == name and hasattr(b, "data")
    )


def width(found, prefix=""):
    return (logit(found[f"{prefix}high"]) - logit(found[f"{prefix}low"])).to_numpy()


def correlated(n=20_000):
    cells = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], np.array([4, 1, 1, 4]) * n // 10, axis=0)
    return pd.DataFrame(cells, columns=["a", "b"])


def test_the_slope_is_coherent_and_the_intercept_gives_the_prevalence():
    model = bayeside.literature(pooled_ratios(x=3), 0.2, study=declaring({"x": 0.3})).model
    assert open_model(model).pooled.intercepts == pytest.approx([-1.7918], abs=1e-4)
    assert open_model(model).pooled.points["x"] == pytest.approx([0, 100 * np.log(3)], abs=1e-3)
    risks = model.predict(pd.DataFrame({"x": [0, 1, None]}))["risk"]
    assert list(risks) == pytest.approx([1 / 7, 1 / 3, 0.2], abs=1e-6)
    assert open_model(model).cautions == ()


def test_intervals_match_solving_the_intercept_again_for_each_draw():
    study = declaring(
        {"a": 0.3, "b": 0.6}, baseline_spread=0, prevalence_events=400, undiscounted=True
    )
    ratios = pooled_ratios(0.2, a=3, b=2).assign(tau=0.25)
    profiles = np.array(list(product([0, 1], repeat=2)))
    model = bayeside.literature(ratios, 0.2, study=study).model
    found = model.predict(pd.DataFrame(profiles, columns=["a", "b"]))
    generator = np.random.default_rng(0)
    for prefix, spread in (("", 0.2), ("predictive_", np.hypot(0.2, 0.25))):
        drawn = []
        for _ in range(3000):
            scores = profiles @ generator.normal(np.log([3, 2]), spread)
            shares = generator.beta([60, 120], [140, 80])
            mass = np.where(profiles, shares, 1 - shares).prod(axis=1)
            target = generator.beta(400, 1600)
            level = brentq(lambda x, m=mass, s=scores, t=target: m @ expit(x + s) - t, -9, 9)
            drawn.append(level + scores)
        assert width(found, prefix) == pytest.approx(3.92 * np.std(drawn, axis=0), rel=0.05)


def test_an_assumed_frequency_is_stated_and_widens_the_interval():
    ratios, patients = pooled_ratios(x=4, z=2), pd.DataFrame({"x": [None], "z": [1]})
    assumed = bayeside.literature(ratios, 0.2, study=declaring({"z": 0.4})).model
    declared = bayeside.literature(ratios, 0.2, study=declaring({"x": 0.2, "z": 0.4})).model
    assert open_model(assumed).pooled.assumed_frequencies == {"x": 0.2}
    assert any("assumed" in caution and "x 20%" in caution for caution in assumed.describe())
    wide, narrow = assumed.predict(patients), declared.predict(patients)
    assert wide["risk"][0] == pytest.approx(narrow["risk"][0])
    assert width(wide) > 1.5 * width(narrow)


def test_frequencies_from_counts_do_not_depend_on_how_many_controls_were_taken():
    for controls in (1, 20):
        counts = dict(zip(COUNTS, [600, 100 * controls, 400, 900 * controls], strict=True))
        model = bayeside.literature(
            pd.DataFrame([{"study": "A", "factor": "x", **counts}]), 0.1
        ).model
        assert model.network["x"].probabilities[1] == pytest.approx(0.15, abs=1e-3)
        assert open_model(model).pooled.borrowed_frequencies.keys() == {"x"}


def test_a_cohort_corrects_the_double_counting_of_crude_ratios():
    ratios, both = pooled_ratios(0.05, a=3, b=1.887573964), pd.DataFrame({"a": [0, 1], "b": [0, 1]})
    summed = bayeside.literature(ratios, 0.175, undiscounted=True).model
    assert np.exp(np.diff(logit(summed.predict(both)["risk"]))) == pytest.approx(5.6627, abs=1e-3)
    assert any("count twice" in caution for caution in summed.describe())

    model = bayeside.literature(ratios, 0.175, cohort=correlated(), undiscounted=True).model
    solved = [np.exp(open_model(model).pooled.points[name][1] / 100) for name in "ab"]
    assert solved == pytest.approx([3, 1], abs=0.01)
    assert open_model(model).risks(NOBODY) == pytest.approx(0.175, abs=1e-7)
    assert open_model(model).cautions == ()


def test_the_correction_recovers_the_weights_of_many_weakly_linked_factors():
    generator, names = np.random.default_rng(0), list("abcdefgh")
    present = generator.normal(size=(1500, 8)) + 0.6 * generator.normal(size=(1500, 1)) > 0.5
    weights = np.linspace(0, 1, 8)
    risk = expit(present @ weights - 3)
    crude = [logit(risk[has].mean()) - logit(risk[~has].mean()) for has in present.T]
    ratios = pd.DataFrame({"factor": names, "log_or": crude, "se": 0.1})
    cohort = pd.DataFrame(present.astype(int), columns=names)
    model = bayeside.literature(ratios, risk.mean(), cohort=cohort, undiscounted=True).model
    assert np.abs(crude - weights).min() > 0.2
    assert model.network["outcome"].weights[1:] == pytest.approx(weights, abs=0.02)


def test_adjusted_ratios_are_not_corrected_again():
    ratios = pooled_ratios(a=3, b=2).assign(adjusted="yes")
    points = open_model(bayeside.literature(ratios, 0.2, cohort=correlated()).model).pooled.points
    assert [points["a"][1], points["b"][1]] == pytest.approx(100 * np.log([3, 2]), abs=1e-3)


def test_identical_factors_share_their_weight_and_contradictions_are_stated():
    twins = correlated().assign(b=lambda frame: frame["a"])
    points = open_model(
        bayeside.literature(pooled_ratios(a=4, b=4), 0.2, cohort=twins).model
    ).pooled.points
    assert [points["a"][1], points["b"][1]] == pytest.approx([50 * np.log(4)] * 2, abs=2)
    model = bayeside.literature(pooled_ratios(a=4, b=0.5), 0.2, cohort=twins).model
    assert any("cannot all be true" in caution for caution in model.describe())


def test_percentiles_follow_the_frequencies():
    results = bayeside.literature(pooled_ratios(x=3), 0.2, study=declaring({"x": 0.1}))
    assert table(results, "deciles").set_index("percentile").loc[50, "score"] == 0
    assert list(table(results, "quartiles")["share"]) == pytest.approx([0.9, 0.1])


def test_the_distribution_of_linked_factors_is_that_of_the_cohort():
    ratios = pooled_ratios(a=np.exp(1), b=np.exp(-0.3)).assign(adjusted="yes")
    model = bayeside.literature(ratios, 0.2, cohort=correlated()).model
    found = distribution(open_model(model), open_model(model).pooled)
    assert list(found.scores) == [-30, 0, 70, 100]
    assert found.shares == pytest.approx([0.1, 0.4, 0.4, 0.1], abs=1e-3)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.floats(-3, 4), st.floats(0.01, 0.99)), min_size=1, max_size=6),
    st.floats(0.001, 0.99),
)
def test_prevalence_and_distribution_agree_with_listing_the_profiles(factors, prevalence):
    names, (weights, shares) = list("abcdef")[: len(factors)], np.array(factors).T
    ratios = pd.DataFrame({"factor": names, "log_or": weights, "se": 0.1})
    study = declaring(dict(zip(names, shares, strict=True)))
    model = bayeside.literature(ratios, prevalence, study=study).model
    profiles = np.array(list(product([0, 1], repeat=len(names))))
    mass = np.where(profiles, shares, 1 - shares).prod(axis=1)
    risks = model.predict(pd.DataFrame(profiles, columns=names))["risk"]
    assert mass @ risks == pytest.approx(prevalence, abs=1e-7)
    scores = profiles @ np.rint([open_model(model).pooled.points[name][1] for name in names])
    found = distribution(open_model(model), open_model(model).pooled)
    assert found.shares == pytest.approx([mass[scores == s].sum() for s in found.scores], abs=1e-9)


def test_fifty_factors():
    ratios = pooled_ratios(**{f"f{n}": 1.1 + n / 40 for n in range(50)})
    results = bayeside.literature(ratios, 0.1)
    present = np.random.default_rng(0).random((100_000, 50)) < 0.2
    scores = present @ ratios["log_or"].to_numpy() * 100
    assert open_model(results.model).pooled.risk_at(scores).mean() == pytest.approx(0.1, abs=0.002)
    expected = np.percentile(scores, np.arange(10, 100, 10))
    assert table(results, "deciles")["score"].to_numpy() == pytest.approx(expected, abs=4)


def test_exclusive_levels_are_one_input():
    care = {
        "reference": "home",
        "levels": ["ward", "icu"],
        "frequencies": {"ward": 0.2, "icu": 0.05},
    }
    study = Study(literature={"factors": {"care": care}})
    model = bayeside.literature(pooled_ratios(ward=2, icu=3), 0.2, study=study).model
    risks = model.predict(pd.DataFrame({"care": ["home", "Ward", "ICU"]}))["risk"].to_numpy()
    assert np.exp(logit(risks) - logit(risks[0])) == pytest.approx([1, 2, 3], rel=1e-5)
    assert risks @ [0.75, 0.2, 0.05] == pytest.approx(0.2)
    with pytest.warns(Warning, match="could not be scored"):
        assert model.predict(pd.DataFrame({"care": ["ward and icu"]}))["risk"].isna().all()


def test_bands_of_a_measurement_must_be_the_factor_s_levels():
    def study(names):
        bands = {"column": "age", "cuts": [40, 70], "names": names}
        age = {"reference": "young", "levels": ["middle", "old"]}
        return Study(literature={"factors": {"age": age}}, derived={"age": {"bands": bands}})

    ratios = pooled_ratios(middle=2, old=3)
    model = bayeside.literature(ratios, 0.2, study=study(["young", "middle", "old"])).model
    log_odds = logit(model.predict(pd.DataFrame({"age": [39, 40, 85]}))["risk"].to_numpy())
    assert np.exp(log_odds - log_odds[0]) == pytest.approx([1, 2, 3], rel=1e-5)
    with pytest.raises(DataError, match="same levels"):
        bayeside.literature(ratios, 0.2, study=study(["a", "b", "c"]))


def test_each_setting_has_its_own_baseline():
    settings = {"Delta": {"share": 3}, "Omicron": {"prevalence": 0.06}}
    study = declaring({"x": 0.3}, setting="variant", settings=settings)
    model = bayeside.literature(pooled_ratios(x=3), 0.17, study=study).model
    found = model.predict(pd.DataFrame({"variant": ["Delta", "omicron", None]}))
    assert list(found["risk"]) == pytest.approx([0.17, 0.06, 0.1425], abs=1e-7)
    assert (width(found, "predictive_") > width(found)).all()


def test_the_paper_s_scale_reproduces_its_table(reference):
    printed = pd.read_csv(reference / "meta" / "paper_table1.csv")
    ratios = pooled_ratios(**{f"s{score}": np.exp(score / 100) for score in printed["score"]})
    results = bayeside.literature(ratios, scale="paper")
    patients = pd.DataFrame(np.eye(9, dtype=int), columns=ratios["factor"])
    risks = results.model.predict(patients.assign(setting="wild type or Alpha"))["risk"]
    for found in (risks, table(results, "paper_table_1")["risk_wild type or Alpha"]):
        assert found.to_numpy() == pytest.approx(printed["risk_slope_0_0324"], abs=1e-5)
        assert found.to_numpy() == pytest.approx(printed["printed_risk"], abs=0.008)
    assert open_model(results.model).pooled.intercepts == (-9.056, -9.532, -10.717)


def test_what_the_study_says_of_the_table_does_not_reach_patients():
    study = Study(
        rename={"dm": "diabetes"},
        literature={
            "columns": {"factor": "condition"},
            "exclude": [{"where": [{"column": "condition", "equals": "fever"}]}],
        },
        variables={"factor": {"fill_down": True}, "diabetes": {"label": "Diabetes"}},
    )
    ratios = pooled_ratios(diabetes=3, fever=2).rename(columns={"factor": "condition"})
    model = bayeside.literature(ratios, 0.2, study=study).model
    assert open_model(model).study == Study(
        rename={"dm": "diabetes"}, variables={"diabetes": {"label": "Diabetes"}}
    )
    assert model.predict(pd.DataFrame({"dm": ["0"]}))["risk"][0] < 0.19
    patients = pd.DataFrame({"dm": [0, 1] * 20, "y": [0, 0, 0, 1] * 10})
    checked = bayeside.validate(model, patients, "y", study=study)
    assert checked.summary["outcomes"]["outcome"]["n"] == 40


def test_what_the_study_says_of_patients_does_not_reach_the_table():
    study = Study(
        rename={"outcome": "death"},
        missing=["3"],
        exclude=[{"where": [{"column": "ward", "equals": "maternity"}]}],
    )
    ratios = pooled_ratios(diabetes=3, fever=2).assign(outcome=["death", "admission"])
    cohort = pd.DataFrame({"diabetes": [1, 0] * 200, "ward": ["medical", "maternity"] * 200})
    cohort.loc[:199, "ward"] = "medical"
    results = bayeside.literature(ratios, 0.2, outcome="death", study=study, cohort=cohort)
    assert open_model(results.model).pooled.points == {
        "diabetes": pytest.approx((0, 109.86), abs=0.01)
    }
    shares = [row["frequency"] for row in results.summary["literature"]["points"]]
    assert shares == pytest.approx([1 / 3, 2 / 3], abs=0.01)
    assert results.model.predict(pd.DataFrame({"diabetes": [3]}))["risk"][0] == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"exclude": [{"rows": [2]}]}, "literature.exclude"),
        ({"exclude": [{"where": [{"column": "factor", "equals": "x"}]}]}, "literature.exclude"),
        ({"rename": {"paper": "study"}}, 'study = "paper" under'),
    ],
)
def test_a_rule_for_patients_that_seems_meant_for_the_table_is_refused(keys, message):
    with pytest.raises(DataError, match=message):
        bayeside.literature(pooled_ratios(x=3, z=2).assign(paper="A"), 0.2, study=Study(**keys))


def test_patients_unlike_those_assumed_are_noticed_without_outcomes():
    model = bayeside.literature(pooled_ratios(x=4, z=4), 0.2).model
    generator = np.random.default_rng(0)

    def said(share, count=500):
        patients = pd.DataFrame(generator.random((count, 2)) < share, columns=["x", "z"])
        return " ".join(map(str, case_mix_cautions(open_model(model), model.prepare(patients))))

    assert not any(said(0.2, 30) for _ in range(20))
    assert "prevalence of 20.0%" in said(0.6)
    assert "too high" in said(0.6)
    assert "too low" in said(0.01)
    assert not said(0.9, 5)


@pytest.mark.parametrize(
    ("prevalence", "message"),
    [(None, "What share"), (15, "write 0.15"), (0, "between"), (np.nan, "between")],
)
def test_a_bad_prevalence_is_refused(prevalence, message):
    with pytest.raises(DataError, match=message):
        bayeside.literature(pooled_ratios(x=3), prevalence)
