"""The ways in which a study of a small cohort fools its authors. All patients are invented."""

import numpy as np
import pandas as pd
import pytest
from invented import patients

import bayeside
from bayeside.core.errors import DataError
from bayeside.evidence.cohort.associations import associations
from bayeside.evidence.cohort.enrolment import enrol
from bayeside.evidence.cohort.register import read_cohort
from bayeside.study import Study
from bayeside.validation.discrimination import auc
from bayeside.validation.performance import assess
from bayeside.validation.resampling import assign_folds, cross_validate

METHODS = ("additive", "tables")


def enrolled(frame, asked, **declared):
    study = Study.model_validate(declared)
    return enrol(*read_cohort(frame, asked, None, study), study)


def validated(enrolment, recipe, seed=0, repeats=1):
    folds = assign_folds(*enrolment.outcomes.values(), repeats=repeats, seed=seed)
    return cross_validate(recipe.scorer, enrolment.frame, enrolment.outcomes, folds)


def noise(rng, columns):
    findings = rng.random((124, columns)) < rng.uniform(0.1, 0.8, columns)
    return pd.DataFrame(findings.astype(int)).add_prefix("x").assign(y=1 * (np.arange(124) < 25))


@pytest.mark.parametrize("method", METHODS)
def test_an_outcomes_ingredient_is_no_evidence_for_it(method):
    frame = patients(124)[0].assign(
        qsofa=1 * (np.arange(124) < 85), severe=1 * (np.arange(124) < 95)
    )
    assert auc(frame["severe"].to_numpy(), frame["qsofa"].to_numpy()).value == pytest.approx(
        0.947, abs=5e-4
    )
    enrolment = enrolled(
        frame,
        ["severe", "died"],
        outcomes={"severe": {"defined_from": ["qsofa"]}},
        cohort={"method": method},
    )
    severe, died = enrolment.recipe.targets
    assert set(died.evidence) - set(severe.evidence) == {"qsofa"}
    assert not {"severe", "died"} & {*severe.evidence, *died.evidence}
    scored = validated(enrolment, enrolment.recipe)["severe"]
    assert auc(scored.outcome.y, scored.risks[0]).value < 0.65


@pytest.mark.parametrize("method", METHODS)
def test_altering_a_later_column_leaves_predictions_unchanged(method):
    frame, rng = patients(1500)[0], np.random.default_rng(1)
    frame["shock"] = 1 * (rng.random(1500) < 0.1 + 0.6 * frame["confused"])
    frame["died"] = 1 * (rng.random(1500) < 0.05 + 0.7 * frame["shock"])
    enrolment = enrolled(
        frame, "died", variables={"shock": {"known": "later"}}, cohort={"method": method}
    )
    model = enrolment.recipe.fit(enrolment.frame)
    found = bayeside.load(model).predict(frame)
    assert found.equals(
        bayeside.load(model).predict(frame.assign(shock=1 - frame["shock"], died=0))
    )
    assert found["risk"][frame["confused"] == 1].mean() == pytest.approx(0.05 + 0.7 * 0.7, abs=0.06)
    through_shock = {("confused", "shock"), ("shock", "died")} <= set(model.network.edges)
    assert through_shock == (method == "tables")


def test_inputs_are_chosen_inside_the_folds():
    inside, outside = [], []
    for seed in range(8):
        enrolment = enrolled(noise(np.random.default_rng(seed), 50), "y", cohort={"max_inputs": 5})
        peeking = enrolment.recipe.keeping(enrolment.recipe.ranked(enrolment.frame, 5))
        for aucs, recipe in ((inside, enrolment.recipe), (outside, peeking)):
            scored = validated(enrolment, recipe, seed)["y"]
            aucs.append(auc(scored.outcome.y, scored.risks[0]).value)
    assert np.mean(inside) < 0.57
    assert np.mean(outside) > 0.64


def test_independent_findings_seldom_yield_a_rule():
    corrected, published = [], []
    for seed in range(15):
        frame = noise(np.random.default_rng(seed), 39)
        paper = {"intensity": "symmetric", "correct_rules": False}
        for counts, options in ((corrected, {}), (published, paper)):
            counts.append(
                len(associations(enrolled(frame, "y", cohort=options)).implications.significant)
            )
    assert np.count_nonzero(corrected) <= 2
    assert np.mean(published) == pytest.approx(78, rel=0.2)


def test_a_rule_from_death_never_becomes_an_arc():
    qsofa = [1] * 24 + [0] + [1] * 61 + [0] * 38
    frame = pd.DataFrame({"qsofa": qsofa, "death": [1] * 25 + [0] * 99})
    enrolment = enrolled(frame, "death", cohort={"method": "tables"})
    linked = associations(enrolment)
    assert tuple(linked.implications.rules.iloc[0][["antecedent", "consequent"]]) == (
        "death",
        "qsofa",
    )
    assert linked.implications.graph(["death"], tiers=linked.tiers).edges == (("qsofa", "death"),)
    assert enrolment.recipe.fit(enrolment.frame).network.edges == (("qsofa", "death"),)


@pytest.mark.parametrize("method", METHODS)
def test_shuffled_outcomes_validate_at_chance(method):
    frame, rng, aucs = patients(124)[0], np.random.default_rng(0), []
    for seed in range(30):
        shuffled = frame.assign(died=rng.permutation(frame["died"]))
        enrolment = enrolled(shuffled, "died", cohort={"method": method})
        found = assess(
            "died", validated(enrolment, enrolment.recipe, seed)["died"], "cross-validation"
        )
        aucs.append(found["auc"].value)
    assert 0.40 <= np.mean(aucs) <= 0.55


def test_a_declared_outcome_is_no_evidence_even_when_not_asked_for():
    frame = patients(200)[0]
    enrolment = enrolled(frame, "died", outcomes={"confused": {}})
    assert "confused" not in enrolment.recipe.inputs


def test_what_is_derived_from_follow_up_is_no_evidence():
    frame = patients(200)[0].assign(length_of_stay=np.arange(200) % 17)
    long = {"any": [{"column": "length_of_stay", "above": 7}]}
    enrolment = enrolled(frame, "died", derived={"long": long})
    assert "follow-up" in str(enrolment.set_aside["long"])
    assert "long" not in enrolment.recipe.inputs


@pytest.mark.parametrize("values", [lambda f: f["age"], lambda f: f["ward"]])
def test_a_column_whose_presence_gives_the_outcome_away_is_refused(values):
    frame = patients(300)[0]
    frame["review"] = values(frame).where(frame["died"] == 1)
    with pytest.raises(DataError, match="'review': whether this is filled in"):
        enrolled(frame, "died", variables={"review": {"missing_is_informative": True}})
    assert "only for patients with the event" in str(enrolled(frame, "died").set_aside["review"])
    trusted = enrolled(frame, "died", variables={"review": {"role": "predictor"}})
    scored = validated(trusted, trusted.recipe)["died"]
    assert "review" in trusted.recipe.inputs
    assert auc(scored.outcome.y, scored.risks[0]).value < 0.85


def test_a_leak_with_gaps_among_few_events_still_stops_the_run():
    frame = patients(100)[0].assign(died=1 * (np.arange(100) < 12))
    frame["final"] = pd.Series(np.arange(100, 0, -1) / 10).mask(np.arange(100) < 4)
    with pytest.raises(DataError, match=r"(?s)'final'.*AUC of 1"):
        enrolled(frame, "died")


def test_the_values_of_a_few_patients_never_become_knots():
    frame = patients(200)[0].assign(troponin=pd.Series([1234.5, 8765.4, 40.0]))
    assert "fewer than 8 patients" in str(enrolled(frame, "died").set_aside["troponin"])


def test_a_score_is_not_compared_for_the_outcome_that_it_defines():
    severe = {"any": [{"column": "lactate", "above": 2.5}]}
    options = {"derived": {"severe": severe}, "cohort": {"scores": ["lactate"]}}
    scores = enrolled(patients(200)[0], ["died", "severe"], **options).scores
    assert (list(scores["died"]), list(scores["severe"])) == (["lactate"], [])
