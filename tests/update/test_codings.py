"""Outcome codings: remembered, and doubted where they run against the model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayeside
from bayeside import OpenQuestions, Study
from bayeside.model.format.storage import open_model
from bayeside.updating import reversal

CASES = Path(__file__).parents[1] / "cases" / "updates"
NEW = Study(file={"earlier_patients": "none"})


def weights(model):
    return model.network["death"].weights


def as_death(file, column):
    patients = pd.read_csv(CASES / file)
    return patients.assign(death=1 - patients.pop(column))


def test_zero_stays_the_event(base, tmp_path):
    model, files = bayeside.load(base), ("zero_is_death_1.csv", "zero_is_death_2.csv")
    saved = model.update(CASES / files[0], "final", event="0").save(tmp_path / "model.json")
    plain = model.update(as_death(files[0], "final"))
    checked = bayeside.validate(saved, CASES / files[1], "final").performance["death"]
    right = bayeside.validate(plain, as_death(files[1], "final")).performance["death"]
    assert checked["auc"] == right["auc"] and right["auc"].value > 0.6
    after = bayeside.load(saved).update(CASES / files[1], "final")
    assert np.array_equal(weights(after), weights(plain.update(as_death(files[1], "final"))))


@pytest.mark.parametrize("job", [bayeside.update, bayeside.validate])
@pytest.mark.parametrize("heading", ["survived", "final", "death"])
def test_a_reversed_batch_is_asked_about_once(base, job, heading):
    patients = pd.read_csv(CASES / "survived_column.csv").rename(columns={"survived": heading})
    with pytest.raises(OpenQuestions) as raised:
        job(base, patients, heading, accept=True)
    (asked,) = raised.value.questions
    assert asked.message.place.column == heading
    choice = next(
        c for c in asked.choices if c.patch["outcomes"][heading]["event"] in (["0"], ["no"])
    )
    results = job(base, patients, heading, study=Study().answered(choice), quick=True)
    assert results.performance["death"].events == (patients[heading] == 0).sum()
    if job is bayeside.update:
        more = pd.read_csv(CASES / "zero_is_death_2.csv").rename(columns={"final": heading})
        checked = bayeside.validate(results.model, more, heading).performance["death"]
        assert checked.events == (more[heading] == 0).sum()
        # The form writes the model's own column, and must write it as it will be read.
        assert (open_model(results.model).target().event == "yes") == (heading != "death")


def test_a_coding_that_was_confirmed_once_is_doubted_in_the_next_file(base):
    patients = pd.read_csv(CASES / "survived_column.csv").rename(columns={"survived": "death"})
    with pytest.raises(OpenQuestions) as raised:
        bayeside.validate(base, patients[:100])
    study = Study().answered(raised.value.questions[0].choices[1])
    assert bayeside.validate(base, patients[:100], study=study).performance["death"].n == 100
    with pytest.raises(OpenQuestions, match="the other way round"):
        bayeside.load(base).update(patients[100:], study=study)


def test_a_model_of_the_first_release_keeps_the_coding_that_it_recorded(tmp_path):
    model = bayeside.load(CASES / "zero_is_death_model.json")
    patients = pd.read_csv(CASES / "zero_is_death_2.csv")
    checked = bayeside.validate(model, patients, study=NEW).performance["final"]
    assert checked.events == (patients["final"] == 0).sum()
    state = open_model(model.update(patients[:40])).history.states["final"]
    assert state.events == (patients["final"][:40] == 0).sum()


@pytest.mark.parametrize(("n", "caught"), [(20, 0.6), (50, 0.9), (200, 0.99)])
def test_reversals_are_caught_and_sound_batches_pass(n, caught):
    rng, factors = np.random.default_rng(0), []
    for _ in range(200):
        log_odds = rng.normal(-1, 1.2, n)
        y = rng.binomial(1, expit(0.8 * log_odds + rng.normal(0, 0.5)))
        factors.append(reversal.log_bayes_factor(expit(log_odds), y.astype(float)))
    limit = np.log(reversal.LEAST_BAYES_FACTOR)
    assert np.mean(np.array(factors) > limit) <= 0.02
    assert np.mean(np.array(factors) < -limit) >= caught
