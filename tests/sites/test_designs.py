"""A held-out part, and cases and controls."""

import numpy as np
import pandas as pd
import pytest
from sites.hospitals import built, patients
from sklearn.metrics import brier_score_loss, roc_auc_score

import bayeside


@pytest.fixture(scope="module")
def waves():
    frame = patients(400, 2, stronger_at=1, shifts=np.zeros(2))[0]
    later = frame.pop("place") == "Hôpital B"
    days = np.random.default_rng(0).integers(0, 300, len(frame)) + 366 * later
    came = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    return frame, later, came.dt.strftime("%d/%m/%Y")


def test_nothing_is_learned_from_the_held_out_part(waves):
    frame, later, came = waves
    apart = built(frame[~later]).model
    risks = apart.predict(frame[later])["risk"]
    for column, holdout in ((later + 1, 2), (came, "2021-01-01"), (came, 2021)):
        found = built(frame.assign(part=column), split="part", holdout=holdout)
        assert found.model.predict(frame[later])["risk"].equals(risks)
        held = found.summary["holdout"]["died"]
        assert held["auc"] == pytest.approx(roc_auc_score(frame["died"][later], risks))
        assert (held["n"], found.summary["outcomes"]["died"]["n"]) == (400, 400)
        assert found.report.verdict.findings[0].code == "cohort.holdout.verdict"
        assert found.summary["differing_between_parts"]["effects"] == {"died": ["sign"]}


def test_a_held_out_hospital_is_a_new_site(tmp_path):
    found = built(patients(150)[0], site="place", split="place", holdout="hopital b", out=tmp_path)
    assert "Hôpital B" not in found.model.sites
    assert found.summary["holdout"]["died"]["calibration_intercept"] > 0.3


def test_a_patient_in_both_parts_is_not_held_out(waves):
    frame, later, _ = waves
    ids = np.arange(len(frame)) + 1000
    ids[np.flatnonzero(later)[:30]] = ids[~later][:30]
    found = built(frame.assign(patient_id=ids, part=later + 1), split="part", holdout=2)
    assert found.summary["holdout"]["died"]["n"] == 370


def test_a_missing_or_ambiguous_holdout_is_asked_for(waves):
    frame, later, came = waves
    for column, holdout, code in ((later + 1, None, "which"), (came, "01/02/2021", "which_day")):
        with pytest.raises(bayeside.OpenQuestions) as asked:
            built(frame.assign(part=column), split="part", holdout=holdout)
        assert [q.code for q in asked.value.questions] == [f"cohort.holdout.{code}"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"split": "sign", "holdout": 7}, "no patient has the value"),
        ({"holdout": 1}, "needs --split"),
        ({"site": "died"}, "is an outcome"),
        ({"site": "nowhere"}, "no column"),
        ({"site": "sign", "method": "tables"}, "additive"),
        ({"prevalence": 5}, "prevalence"),
    ],
)
def test_an_impossible_design_is_refused_with_its_cause(waves, options, said):
    with pytest.raises(bayeside.DataError, match=said):
        built(waves[0], **options)


@pytest.fixture(scope="module")
def population():
    frame, truth = patients(60_000, 1, baseline=-4.0, shifts=np.zeros(1))
    return frame.drop(columns="place"), truth


def sampled(frame, seed, each=600):
    return frame.groupby("died").sample(each, random_state=seed).sample(frac=1, random_state=0)


def test_cases_and_controls_give_the_population_s_risks_whatever_is_missing(population):
    frame, truth = population
    share = frame["died"].mean()
    found = built(sampled(frame, 0), prevalence=share, model_only=False)
    for known in (["first", "second", "marker", "sign"], ["first"], ["marker"]):
        risks = found.model.predict(frame[known])["risk"]
        assert risks.mean() == pytest.approx(share, rel=0.12)
    risks = found.model.predict(frame)["risk"]
    assert np.abs(risks - truth).mean() < 0.008
    checked = found.summary["outcomes"]["died"]
    assert checked["brier"] == pytest.approx(brier_score_loss(frame["died"], risks), rel=0.05)
    flagged = risks >= checked["cutoff"]
    assert checked["ppv"] == pytest.approx(frame["died"][flagged].mean(), rel=0.2)
    assert abs(checked["calibration_intercept"]) < 0.15
    assert found.summary["study"]["died"]["comparators"]["tables"]["brier"] < 0.05


def test_later_cases_and_controls_are_asked_about_and_weighted(population):
    frame = population[0]
    share = frame["died"].mean()
    model = built(sampled(frame[:30_000], 0, 300), prevalence=share).model
    later = sampled(frame[30_000:], 1, 400)
    for job in (bayeside.validate, bayeside.Model.update):
        with pytest.raises(bayeside.OpenQuestions) as asked:
            job(model, later)
        assert [q.code for q in asked.value.questions] == ["updating.sampled"]
    checked = bayeside.validate(model, later, prevalence=share).performance["died"]
    assert abs(checked["calibration_intercept"].value) < 0.2
    updated = bayeside.update(model, later, prevalence=share, quick=True).model
    for known in (frame, frame[["marker"]]):
        assert updated.predict(known)["risk"].mean() == pytest.approx(share, rel=0.12)
    assert bayeside.validate(model, frame[-3000:]).performance["died"].n > 2500
