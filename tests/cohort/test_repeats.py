"""One patient on several rows. All patients are invented."""

from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from invented import patients

import bayeside
from bayeside.evidence.cohort.enrolment import read_enrolment
from bayeside.evidence.cohort.trials import Trials
from bayeside.model.outcome import Outcome
from bayeside.study import Study
from bayeside.validation import comparators
from bayeside.validation.comparison import compare
from bayeside.validation.performance import assess
from bayeside.validation.resampling import Scored, assign_folds, resampled

CASES = Path(__file__).parents[1] / "cases" / "repeats"


def enrolled(source, study=None):
    return read_enrolment(source, "died", None, study or Study())


def noise(rng, rows, columns, coarse):
    cells = rng.integers(2, size=(rows, columns)) if coarse else rng.normal(size=(rows, columns))
    return pd.DataFrame(cells).add_prefix("x").assign(died=rng.integers(2, size=rows))


def test_copies_are_noticed_kept_and_dropped_only_if_asked():
    path = CASES / "entered_twice.csv"
    found = enrolled(path)
    assert (len(found.frame), len(set(found.group))) == (160, 80)
    (said,) = (q for q in bayeside.review(path, "died").assumptions if "copies" in q.code)
    flow = enrolled(path, Study().answered(said.choices[1])).flow
    assert (flow.read, flow.excluded, flow.kept) == (160, 80, 80)


@pytest.mark.parametrize("coarse", [False, True])
def test_tripled_noise_validates_at_chance(coarse):
    aucs = []
    for seed in range(3):
        frame = pd.concat([noise(np.random.default_rng(seed), 80, 15, coarse)] * 3)
        results = bayeside.cohort(frame, "died", quick=True)
        aucs.append(results.performance["died"]["auc"].value)
    assert np.mean(aucs) < 0.56
    assert "240 rows may be only" in str(results)


@pytest.mark.parametrize("seed", range(8))
def test_chance_twins_among_linked_coarse_columns_are_left_alone(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice([150, 600, 3000]), rng.integers(3, 14)
    frail = rng.normal(size=(rows, 1))
    frame = pd.DataFrame(1 * (frail + rng.normal(size=(rows, columns)) > 1)).add_prefix("x")
    frame = frame.assign(died=rng.integers(2, size=rows))
    assert len(set(enrolled(frame).group)) == rows


@pytest.mark.parametrize(
    ("heading", "spelt"),
    [
        ("patient_id", lambda n: n),
        ("Dossiernummer", lambda n: n + 5000),
        ("Akte", lambda n: f"{n * 7919 + 0xA00000:x}"),
        ("Wer", lambda n: f"Invented {'abcdefghijklm'[n % 13]} {'nopqrstuvwxyz'[n // 13]}"),
    ],
)
def test_readmissions_share_a_group_under_any_heading(heading, spelt):
    rng, frame = np.random.default_rng(0), patients(300)[0]
    patient = rng.integers(160, size=300)
    frame["age"] = rng.integers(20, 90, 160)[patient] + rng.integers(2, size=300)
    found = enrolled(frame.assign(**{heading: list(map(spelt, patient.tolist()))}))
    assert found.group.tolist() == pd.factorize(patient)[0].tolist()


def test_related_measurements_and_a_study_s_number_join_nobody():
    rng, frame = np.random.default_rng(0), patients(300)[0]
    frame["u"] = rng.integers(50, 200, 300)
    found = enrolled(frame.assign(v=6000 / frame["u"], study_id=np.arange(300) % 6))
    assert len(set(found.group)) == 300 and "u" in found.recipe.inputs


def test_nested_categories_and_shared_gaps_join_nobody():
    rng, frame = np.random.default_rng(0), patients(200)[0]
    illness = rng.integers(30, size=200)
    frame["illness"], frame["organ"] = ([f"k{n}" for n in each] for each in (illness, illness % 5))
    assert len(set(enrolled(frame).group)) == 200
    frame = noise(rng, 200, 8, coarse=False)
    frame.iloc[:6, 1:-1], frame["x0"] = np.nan, rng.integers(2, size=200)
    assert len(set(enrolled(frame).group)) == 200


def test_codes_of_letters_and_digits_are_identifiers():
    assert enrolled(CASES / "hex_ids.csv").set_aside["source_case"].code.endswith("identifier")


def test_copies_do_not_narrow_an_interval():
    frame, risk = patients(200)
    found = []
    for rows in (np.arange(200), np.tile(np.arange(200), 3)):
        scored = Scored.of(Outcome.of(frame["died"].to_numpy()[rows], group=rows), risk[rows], 0.3)
        age = frame["age"].to_numpy(float)[None, rows]
        own, against = assess("died", scored, "external"), compare(scored, age, risks=False)
        found.append([*map(astuple, (own["auc"], own["brier"], against.auc_difference))])
    np.testing.assert_allclose(*found, atol=0.002)


def test_the_bootstrap_draws_whole_groups():
    group = np.random.default_rng(0).integers(30, size=100) * 3
    draws = np.bincount(resampled(group, np.random.default_rng(1)), minlength=100)
    by_group = pd.Series(draws).groupby(group)
    assert (by_group.nunique() == 1).all() and by_group.first().sum() == len(set(group))


def test_a_comparator_is_tuned_on_whole_groups(monkeypatch):
    found, splits = enrolled(CASES / "entered_twice.csv"), []
    tuned = comparators.Comparator._tuned

    def watched(self, design, y, folds, *more):
        for train, test in folds.split():
            splits.append({*map(tuple, design[train])} & {*map(tuple, design[test])})
        return tuned(self, design, y, folds, *more)

    monkeypatch.setattr(comparators.Comparator, "_tuned", watched)
    study = Study.model_validate({"cohort": {"comparators": ["logistic"]}})
    recipe = enrolled(CASES / "entered_twice.csv", study).recipe
    folds = assign_folds(*found.outcomes.values(), repeats=1, seed=0, folds=2)
    trials = Trials(found.frame, found.outcomes, folds, 1)
    trials.against_comparators(recipe, trials.run(recipe.scorer, ""), np.arange(160), 1, 0)
    assert len(splits) == 6 and not any(splits)


@pytest.mark.parametrize(
    ("often", "joined"), [("H0123", True), ("unknown one", False), ("H0000", False)]
)
def test_a_patient_who_often_came_back_is_no_filler(often, joined):
    frame = patients(200, 0)[0].assign(patient_id=[f"H{n + 1000}" for n in range(200)])
    frame.loc[:29, "patient_id"] = often
    group = read_enrolment(frame, "died", None, Study()).group
    assert len(set(group[:30])) == (1 if joined else 30)
