"""Inputs that may be known too late. All patients are invented."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from invented import patients

import bayeside
from bayeside.evidence.cohort.enrolment import read_enrolment
from bayeside.study import Study

CASES = Path(__file__).parents[1] / "cases" / "hindsight"


def asked(frame, outcome="died", study=None):
    found = bayeside.review(frame, outcome, study=study).questions
    return {question.message.place.column: question for question in found}


@pytest.mark.parametrize(("name", "outcome"), [("destination", "died"), ("ventilated", "death")])
def test_either_answer_is_followed_and_setting_aside_is_suggested(name, outcome):
    path = CASES / f"{name}.csv"
    (question,) = bayeside.review(path, outcome).questions
    for choice in question.choices:
        inputs = read_enrolment(path, outcome, None, Study().answered(choice)).recipe.inputs
        assert (name in inputs) == (choice != question.suggested)


@pytest.mark.parametrize("levels", [("Leichenhalle", "Station", "Heim"), (4, 1, 2)])
def test_a_level_that_decides_the_outcome_needs_no_word(levels):
    frame, rng = patients(300)[0], np.random.default_rng(0)
    decided = (frame["died"] == 1) & (rng.random(300) < 0.4)
    frame["Ziel"] = np.where(decided, levels[0], rng.choice(levels[1:], 300))
    (evidence,) = asked(frame)["Ziel"].evidence
    assert evidence.parameters == {
        "level": str(levels[0]),
        "count": decided.sum(),
        "total": decided.sum(),
    }


@pytest.mark.parametrize(
    ("heading", "doubted"),
    [
        *((h, True) for h in ("Glasgow outcome score", "CRP at discharge", "discharge_creatinine")),
        *((h, True) for h in ("years_to_heart_failure", "status", "Dialyse", "needed_intubation")),
        *((h, False) for h in ("death_in_household", "chronic_dialysis", "time_to_hospital")),
        *((h, False) for h in ("intubated_on_arrival", "outcome_of_triage", "ECOG status")),
    ],
)
def test_a_heading_raises_a_question_and_drops_nothing(heading, doubted):
    frame = patients(400)[0]
    frame[heading] = 1 * (np.random.default_rng(0).random(400) < 0.2 + 0.4 * frame["died"])
    assert list(asked(frame)) == [heading] * doubted
    study = Study.model_validate({"variables": {heading: {"known": "baseline"}}})
    assert heading in read_enrolment(frame, "died", None, study).recipe.inputs


def test_a_vague_heading_that_says_nothing_of_the_outcome_is_left_alone():
    assert not asked(patients(300)[0].assign(status=["single", "married"] * 150))


def test_a_gap_that_is_known_in_time_is_used():
    frame = pd.read_csv(CASES / "informative_gaps.csv")
    question = asked(frame, "death")["lactate"]
    assert question.suggested is None
    assert not any(asked(frame, "death", Study().answered(c)) for c in question.choices)
    study = Study().answered(question.choices[0])
    results = bayeside.cohort(frame, "death", study=study, quick=True)
    risks, gap = results.model.predict(frame)["risk"], frame["lactate"].isna()
    observed = frame["death"].groupby(gap).mean()
    np.testing.assert_allclose(risks.groupby(gap).mean(), observed, atol=0.025)
    assert "lactate: not measured (no)" in str(results)


def test_tests_that_are_ordered_together_make_one_question():
    frame = pd.read_csv(CASES / "informative_gaps.csv")
    frame["base_excess"] = -frame["lactate"]
    (question,) = asked(frame, "death").values()
    assert set(question.choices[0].patch["variables"]) == {"lactate", "base_excess"}


def test_zero_for_death_is_noticed():
    frame = patients(400)[0]
    deaths = frame["died"].sum()
    frame["final"] = 1 - frame.pop("died")
    study = Study().answered(asked(frame, "final")["final"].choices[1])
    assert read_enrolment(frame, "final", None, study).outcomes["final"].counts[0] == deaths
