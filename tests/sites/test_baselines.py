import json

import numpy as np
import pandas as pd
import pytest
from risks import widths
from scipy.special import expit, logit
from sites.hospitals import SHIFTS, built, patients

import bayeside
from bayeside.core.logistic import fit_logistic
from bayeside.fitting.sites import SiteCodes, fit_with_sites
from bayeside.model.format.storage import open_model

ONE = pd.DataFrame({"first": [0.5, 0.5], "second": [0.0, np.nan], "marker": 0.0, "sign": [1, None]})


@pytest.fixture(scope="module")
def results():
    return built(patients(500, stronger_at=2)[0], site="place", model_only=False)


def test_integrating_the_sites_out_equals_a_fit_with_a_column_for_each():
    frame = patients(60, 8)[0]
    design = np.column_stack([np.ones(len(frame)), frame[["first", "marker", "sign"]]])
    y, sites = frame["died"].to_numpy(float), SiteCodes.of(frame["place"])
    weights, covariance, found = fit_with_sites(design, y, np.ones(len(y)), sites, np.full(4, 0.1))
    precision = np.append(np.full(4, 0.1), np.full(8, 1 / found.variance))
    dense = fit_logistic(np.hstack([design, np.eye(8)[sites.codes]]), y, precision=precision)
    assert np.append(weights, found.means(weights)) == pytest.approx(dense.coefficients, abs=0.01)
    assert covariance == pytest.approx(dense.covariance[:4, :4], abs=1e-3)
    assert -found.loadings @ covariance == pytest.approx(dense.covariance[4:, :4], abs=1e-3)


def test_baselines_are_recovered_and_a_marker_of_the_site_gets_no_credit():
    frame = patients(1000)[0]
    model = built(frame, site="place").model
    own = open_model(model).baselines()
    assert own.shifts - own.shifts.mean() == pytest.approx(SHIFTS[:5] - SHIFTS[:5].mean(), abs=0.2)

    def marker_effect(model):
        risks = model.predict(ONE[:1].loc[[0, 0]].assign(marker=[-1.0, 1.0]))["risk"]
        return np.diff(logit(risks))[0]

    assert abs(marker_effect(model)) < 0.15 < 0.4 < marker_effect(built(frame.iloc[:, 1:]).model)


def test_a_small_site_is_drawn_to_the_others_and_a_tiny_one_is_not_named(tmp_path):
    frame = patients(200)[0]
    small = frame[:12].assign(place=["Small"] * 8 + ["Dr Abara"] * 4, died=[1, 1, 1, 0] * 3)
    built(pd.concat([frame[12:], small], ignore_index=True), site="place", out=tmp_path)
    model = bayeside.load(tmp_path)
    at_small, average = (model.predict(ONE, at=name)["risk"][0] for name in ("Small", "Elsewhere"))
    assert 0.2 < logit(at_small) - logit(average) < logit(0.75) - logit(frame["died"].mean())
    assert not any(b"Abara" in path.read_bytes() for path in tmp_path.rglob("*.*"))


def test_a_new_or_unstated_site_gets_the_average_and_a_wider_interval(results):
    model = results.model
    known = [model.predict(ONE, at=name) for name in model.sites]
    unstated = model.predict(ONE)
    for other in (ONE.assign(place=["Nowhere", None]), ONE.assign(place="Nowhere")):
        pd.testing.assert_frame_equal(model.predict(other), unstated)
    pd.testing.assert_frame_equal(model.predict(ONE, at="Nowhere"), unstated)
    assert unstated["risk"].to_numpy() == pytest.approx(np.mean([k["risk"] for k in known], 0), 0.1)
    assert all((widths(unstated) > 2 * widths(each)).all() for each in known)


def test_a_site_gives_one_answer_from_a_column_by_name_and_once_saved(results, tmp_path):
    by_name = results.model.predict(ONE, at="Hôpital B")
    model = bayeside.load(results.model.save(tmp_path / "model.json"))
    pd.testing.assert_frame_equal(
        model.predict(ONE.assign(place=" hopital  b")), by_name, atol=1e-7
    )
    renamed = ONE.assign(unit="Hôpital B")
    pd.testing.assert_frame_equal(bayeside.predict(model, renamed, site="unit"), by_name, atol=1e-7)
    with pytest.raises(bayeside.DataError, match="no column 'unit'"):
        bayeside.predict(model, ONE, site="unit")


def test_intervals_cover_the_true_risks_at_known_and_new_sites():
    covered = []
    for seed in range(8):
        shifts = np.random.default_rng(seed).normal(0, 0.6, 30)
        frame, truth = patients(80, 30, seed, shifts=shifts)
        seen = frame["place"] < "Hôpital K"
        risks = built(frame[seen], site="place").model.predict(frame)
        inside = (risks["low"] <= truth) & (truth <= risks["high"])
        covered.append([inside[seen].mean(), inside[~seen].mean()])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.045)


@pytest.mark.parametrize("to", ["calculator", "card", "workbook", "xlsform"])
def test_each_export_says_whose_risks_it_gives(results, to, tmp_path):
    def text(at):
        path = tmp_path / ("out.html" if to in ("calculator", "card") else "out.xlsx")
        results.model.export(to, path, at=at)
        if path.suffix == ".xlsx":
            return "".join(
                s.to_csv() for s in pd.read_excel(path, None, engine="openpyxl").values()
            )
        return path.read_text(encoding="utf-8").replace("\\u00f4", "ô")

    own, average = text("Hôpital B"), text(None)
    assert "Hôpital B" in own and "average site" not in own and "Hôpital A" not in own
    assert "average site" in average and "Hôpital" not in average


def test_a_site_calculator_shows_that_site_s_risk(results, browser, tmp_path):
    page = browser.new_page()
    page.goto(results.model.export("calculator", tmp_path / "b.html", at="Hôpital B").as_uri())
    page.get_by_label("first").fill("0.5")
    risk = results.model.predict(pd.DataFrame({"first": [0.5], "place": "Hôpital B"})).iloc[0]
    assert all(f"{risk[end]:.0%}" in page.inner_text("body") for end in ("risk", "low", "high"))


def test_each_site_is_scored_by_a_model_that_never_saw_it(results):
    from sklearn.metrics import roc_auc_score

    frame, found = patients(500, stronger_at=2)[0], results.summary["leave_one_site_out"]["died"]
    here = frame["place"] == "Hôpital B"
    risks = built(frame[~here], site="place").model.predict(frame[here])["risk"]
    row = next(row for row in found["sites"] if row["site"] == "Hôpital B")
    assert row["auc"] == pytest.approx(roc_auc_score(frame["died"][here], risks), abs=1e-3)
    moved = expit(logit(risks) + row["calibration_intercept"])
    assert moved.mean() == pytest.approx(frame["died"][here].mean(), abs=1e-3)
    for each in found["pooled"].values():
        ends = [each[k] for k in ("predictive_low", "low", "value", "high", "predictive_high")]
        assert ends == sorted(ends)
    json.dumps(results.summary, allow_nan=False)


def test_only_an_effect_that_differs_is_said_to(results):
    differing = results.summary["differing_between_sites"]
    assert differing["effects"] == {"died": ["sign"]} and "sign → died" in differing["rules"]
    alike = built(patients(300, seed=1)[0], site="place", model_only=False)
    assert alike.summary["differing_between_sites"] == {"effects": {"died": []}, "rules": []}


def test_validate_goes_site_by_site_with_any_model(results):
    later = patients(300, seed=5, stronger_at=2)[0]
    known = bayeside.validate(results.model, later).summary["by_site"]["died"]
    assert max(abs(row["calibration_intercept"]) for row in known["sites"]) < 0.45
    plain = built(patients(300)[0].drop(columns=["place", "marker"])).model
    found = bayeside.validate(plain, later.rename(columns={"place": "unit"}), site="unit")
    assert found.summary["by_site"]["died"]["pooled"]["calibration_intercept"]["tau"] > 0.4
    one = later[later["place"] == "Hôpital A"]
    named = bayeside.validate(results.model, one.drop(columns="place"), at="hopital a")
    assert named.summary["outcomes"] == bayeside.validate(results.model, one).summary["outcomes"]


@pytest.mark.parametrize(("heading", "in_blocks"), [("Hôpital", False), ("Einrichtung", True)])
def test_a_predictor_that_looks_like_a_site_is_a_stated_assumption(heading, in_blocks):
    frame = patients(60)[0].rename(columns={"place": heading})
    frame = frame.sort_values(heading) if in_blocks else frame
    found = bayeside.review(frame, "died")
    (assumed,) = (q for q in found.assumptions if q.code == "cohort.site.predictor")
    assert not found.questions
    for choice in assumed.choices:
        again = bayeside.review(frame, "died", study=bayeside.Study().answered(choice))
        assert not [q for q in again.assumptions if q.code.startswith("cohort.site")]


def test_sites_that_are_followed_for_different_times_get_their_own_risks():
    frame, truth = patients(500)
    rng = np.random.default_rng(1)
    # Log-logistic times, under which the risk by 10 is `truth`.
    time = 10 * np.exp(rng.logistic(size=len(frame)) - logit(truth))
    lost = rng.uniform(0, np.where(frame["place"] == "Hôpital B", 14, 40))
    frame = frame.assign(
        died=(time < lost).astype(int), weeks=np.minimum(time, lost).round(3) + 0.01
    )
    options = {"time": "weeks", "horizon": [10, 5], "site": "place", "accept": True}
    together = built(frame, **options, model_only=False).model
    first, *rest = (part for _, part in frame.groupby("place"))
    passed = built(first, **options).model
    for part in rest:
        passed = passed.update(part, accept=True)
    for model in (together, passed):
        risks = model.predict(frame)
        for column, true in (("risk", truth), ("risk_at_5", expit(logit(truth) - np.log(2)))):
            assert (risks[column] - true).groupby(frame["place"]).mean().abs().max() < 0.05


def test_the_forests_weights_give_the_pooled_figures(results):
    later = patients(300, seed=5)[0]
    # A site with no death has no AUC or slope, and so no weight in them.
    later.loc[later["place"] == "Hôpital B", "died"] = 0
    found = bayeside.validate(results.model, later).summary["by_site"]["died"]
    sites = pd.DataFrame(found["sites"]).set_index("site")
    for name, pooled in found["pooled"].items():
        weights = sites[f"{name}_weight"]
        assert weights.isna().equals(sites[name].isna())
        assert weights.sum() == pytest.approx(1, abs=0.005)
        assert (weights * sites[name]).sum() == pytest.approx(pooled["value"], abs=0.01)
    assert sites["auc_weight"].isna().tolist() == [False, True, False, False, False]
