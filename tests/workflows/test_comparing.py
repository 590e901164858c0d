"""Which model is better: `validate` against another model, scores and subgroups."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

import bayeside
from bayeside.core.errors import DataError
from bayeside.core.logistic import expit
from bayeside.model.outcome import Outcome
from bayeside.validation.discrimination import Estimate
from bayeside.validation.head_to_head import choose, head_to_head
from bayeside.validation.resampling import Scored


def invented(seed, n):
    rng = np.random.default_rng(seed)
    age, lactate = rng.normal(60, 12, n).round(4), rng.lognormal(0.7, 0.5, n).round(2)
    risk = expit(-1 + (age - 60) / 25 + 2.5 * (np.log(lactate) - 0.7))
    frame = pd.DataFrame({"age": age, "lactate": lactate, "ward": rng.integers(1, 4, n)})
    frame["relapse"] = (rng.random(n) < expit((age - 65) / 10)).astype(int)
    return frame.assign(died=(rng.random(n) < risk).astype(int))


def built(frame, *inputs, outcome="died", out=None):
    return bayeside.cohort(frame[[*inputs, outcome]], outcome, quick=True, out=out).model


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    built(invented(1, 300), "age", "lactate", out=folder / "full")
    built(invented(2, 300), "age", "ward", out=folder / "short")
    return folder / "full", folder / "short"


@pytest.fixture(scope="module")
def new():
    return invented(3, 500)


def test_paired_differences_are_those_of_the_two_models_own_risks(models, new):
    results = bayeside.validate(models[0], new, against=models[1], cutoff=0.3)
    found, y = results.summary["against"]["died"], new["died"]
    ours, theirs = (bayeside.predict(model, new)["risk"] for model in models)

    def benefit(y, risk):
        return (y[risk >= 0.3].sum() - (1 - y)[risk >= 0.3].sum() * 0.3 / 0.7) / len(y)

    measures = {"auc": roc_auc_score, "brier": brier_score_loss, "net_benefit": benefit}
    for name, measure in measures.items():
        gap = measure(y, ours) - measure(y, theirs)
        assert found[f"{name}_difference"] == pytest.approx(gap, abs=1e-3)
    assert (found["n"], found["use"]) == (500, "model")
    assert "use this model rather than model “short”" in results.text()
    turned = bayeside.validate(models[1], new, against=models[0])
    assert "use model “full”" in turned.text()
    assert turned.text().endswith("check it on its own with this file, to see its cautions.")
    assert turned.summary["against"]["died"]["auc_difference"] == -found["auc_difference"]


def test_a_model_against_itself_and_too_few_events_cannot_tell(models, new):
    same = bayeside.validate(models[0], new, against=models[0]).summary["against"]["died"]
    few = bayeside.validate(models[0], new[:20], against=models[1]).summary["against"]["died"]
    assert (same["use"], same["reason"], few["use"], few["reason"]) == (
        None,
        "same",
        None,
        "too_few",
    )


def test_patients_that_either_model_learned_from_are_left_out(models, new):
    everyone = pd.concat([invented(1, 300), new, invented(2, 300)], ignore_index=True)
    results = bayeside.validate(models[0], everyone, against=models[1])
    alone = bayeside.validate(models[0], new, against=models[1])
    assert results.performance["died"].n == 800
    assert results.summary["against"] == alone.summary["against"]


@pytest.mark.parametrize("first", [0, 1])
def test_no_model_wins_on_its_own_patients(models, first):
    results = bayeside.validate(models[first], invented(1, 300), against=models[1 - first])
    found = results.summary["against"]["died"]
    assert (found["use"], found["reason"]) == (None, "flattered")


def test_a_model_of_another_outcome_is_refused_or_said_to_be_one(models, new):
    other = built(invented(4, 200), "age", "ward", outcome="relapse")
    with pytest.raises(DataError, match="do not predict the same outcome"):
        bayeside.validate(models[0], new, against=other)
    results = bayeside.validate(models[0], new.drop(columns="relapse"), against=other)
    assert "predicts “relapse”, and was judged here on “died”" in results.text()


def test_a_model_of_another_event_in_the_same_column_is_refused(new):
    def coded(frame):
        return frame.assign(died=frame["died"].map({0: "B", 1: "A"}))[["age", "lactate", "died"]]

    first, second = (
        bayeside.cohort(coded(invented(5, 200)), "died", event=event, quick=True).model
        for event in "AB"
    )
    with pytest.raises(DataError, match="differ for 500 patients"):
        bayeside.validate(first, coded(new), "died", against=second)


def test_a_score_is_compared_whichever_end_is_worse(models, new):
    points = (new["lactate"] * 2).round().mask(new.index < 50)
    frame = new.assign(up=points, down=40 - points, chance=expit((new["age"] - 80) / 25))
    results = bayeside.validate(models[0], frame, score=["up", "down", "chance"])
    up, down, chance = results.summary["scores"]["died"].values()
    assert (up.pop("worse"), down.pop("worse"), up["n"]) == ("high", "low", 450)
    assert up == down
    assert up["other_auc"] == pytest.approx(roc_auc_score(new["died"][50:], points[50:]), abs=1e-6)
    assert "brier_difference" not in up
    brier = brier_score_loss(new["died"], frame["chance"])
    assert (chance["other_brier"], chance["use"]) == (pytest.approx(brier, abs=1e-6), "model")


@pytest.mark.parametrize(("column", "said"), [("died", "is an outcome"), ("sofa", "sofa")])
def test_an_unfit_score_is_refused(models, new, column, said):
    with pytest.raises(DataError, match=said):
        bayeside.validate(models[0], new, score=column)


def test_subgroups_are_counted_and_an_ill_served_one_is_named(models, new):
    extra = (new["ward"] == 3) & (new.index % 2 == 0)
    frame = new.assign(died=new["died"] | extra, town=["Kindia"] * 497 + ["Labé"] * 3)
    results = bayeside.validate(models[0], frame, subgroup=["ward", "town"])
    rows = pd.DataFrame(results.summary["subgroups"]["died"])
    assert rows["observed"].tolist() == pytest.approx(frame.groupby("ward")["died"].mean())
    assert results.text().count("off in one subgroup") == results.text().count("(ward: 3)") == 1
    assert "Labé" not in results._repr_html_()


def test_the_command_names_its_models_and_file_but_no_folder(
    models, new, tmp_path, bayeside_command
):
    new.to_csv(tmp_path / "march.csv", index=False)
    options = "--against", models[1], "--score", "age", "--subgroup", "ward", "--language", "fr"
    out = tmp_path / "out"
    ran = bayeside_command("validate", models[0], tmp_path / "march.csv", "--out", out, *options)
    page = (out / "report.html").read_text()
    assert ran.code == 0
    assert "utilisez ce modèle" in ran.out
    assert all(name in page for name in ("full", "short", "march.csv"))
    assert tmp_path.name not in page
    assert models[0].parent.name not in page
    assert json.loads((out / "results.json").read_text())["against"]["died"]["use"] == "model"


def test_patients_without_a_risk_are_left_out_of_both_sides():
    rng = np.random.default_rng(0)
    risk, other = rng.random((2, 200))
    outcome, kinds = Outcome.of(rng.random(200) < risk), ("external", "external")
    gaps = np.where(np.arange(200) < 80, np.nan, other)
    found = head_to_head("y", Scored.of(outcome, risk, 0.5), gaps, kinds, risks=True)
    rest = head_to_head("y", Scored.of(outcome[80:], risk[80:], 0.5), other[80:], kinds, risks=True)
    assert found.summary() == rest.summary()


def test_equally_good_models_are_seldom_told_apart_under_censoring():
    rng, chosen = np.random.default_rng(0), []
    for _ in range(150):
        first, second = rng.normal(0, 0.9, (2, 300))
        time, loss = np.exp(rng.logistic(size=300) + 1 - first - second), rng.uniform(0, 2, 300)
        outcome = Outcome.of(np.where(time < loss, 1, 2), time=np.fmin(time, loss), horizon=1)
        scored, kinds = Scored.of(outcome, expit(first - 1), 0.3), ("external", "external")
        chosen.append(head_to_head("y", scored, expit(second - 1), kinds, risks=True).choice.use)
    assert 0.01 < np.mean([side is not None for side in chosen]) < 0.11


@pytest.mark.parametrize(
    ("auc", "brier", "reason", "use"),
    [
        (0.03, -0.03, "accuracy", "model"),
        (0.03, 0.03, "accuracy_only", "other"),
        (-0.03, 0.01, "ranking", "other"),
        (0.03, 0.01, "ranking_only", None),
        (0.01, -0.01, "unclear", None),
        (0.03, math.nan, "ranking", "model"),
    ],
)
def test_accuracy_decides_before_ranking(auc, brier, reason, use):
    found = choose(Estimate.normal(auc, 1e-4), Estimate.normal(brier, 1e-4))
    assert (found.reason, found.use) == (reason, use)


@pytest.mark.parametrize("shuffled", [False, True])
def test_no_twin_is_left_out_in_place_of_a_patient_whom_the_other_model_knows(shuffled):
    register = invented(5, 900)
    register["years"] = register["age"].round()
    register["score"] = (register["lactate"] * 10).round()
    first = built(register[:300], "age", "lactate")
    second = built(register[300:600], "years", "score")
    given = register.sample(frac=1, random_state=0) if shuffled else register
    found = bayeside.validate(first, given, against=second).summary["against"]["died"]
    new = register[600:]
    if shuffled:
        seen = set(zip(register["years"][300:600], register["score"][300:600], strict=True))
        new = new[[pair not in seen for pair in zip(new["years"], new["score"], strict=True)]]
    assert found["n"] == len(new) > 200
    brier = brier_score_loss(new["died"], first.predict(new)["risk"])
    assert found["model_brier"] == pytest.approx(brier, abs=1e-5)
