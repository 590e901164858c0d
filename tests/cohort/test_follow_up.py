"""A time beside a status. Patients are invented, unless read from `data`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from invented import patients

import bayeside
from bayeside.evidence.cohort.enrolment import read_enrolment
from bayeside.study import Study

CENSORED = Path(__file__).parents[1] / "cases" / "outcomes" / "censored.csv"
ASKED = "cohort.follow_up.question"


def followed(seed=0, heading="time"):
    """Everyone is followed for 100 days at least, and for 600 at most."""
    rng, frame = np.random.default_rng(seed), patients(400, seed)[0].drop(columns="died")
    death, end = rng.exponential(1200 / frame["lactate"]), rng.uniform(100, 600, 400)
    return frame.assign(**{heading: np.ceil(np.minimum(death, end))}, status=1 * (death <= end))


def only_question(source, study=None):
    (question,) = bayeside.review(source, "status", study=study).questions
    return question


def test_a_censored_register_asks_for_a_horizon_and_then_what_zero_means():
    question, frame = only_question(CENSORED), pd.read_csv(CENSORED)
    assert (question.code, question.suggested) == (ASKED, None)
    study = Study().answered(question.choices[0].filled(365))
    ending = only_question(CENSORED, study)
    assert ending.suggested.patch == {"outcomes": {"status": {"censored": ["0"]}}}
    found = read_enrolment(CENSORED, "status", None, study.answered(ending.suggested))
    early = len(frame.query("status == 0 and time < 365"))
    assert found.outcomes["status"].at_horizon.censored.sum() == early
    assert len(found.frame) == len(frame)


@pytest.mark.parametrize("heading", ["time", "Durée de suivi", "Observatietijd"])
def test_each_answer_settles_it_under_any_heading(heading):
    frame = followed(heading=heading)
    horizon, final, no_time = only_question(frame).choices
    by_90 = ((frame[heading] <= 90) & (frame["status"] == 1)).sum()
    everyone = frame["status"].sum()
    for choice, events in ((horizon.filled(90), by_90), (final, everyone), (no_time, everyone)):
        found = read_enrolment(frame, "status", None, Study().answered(choice))
        assert found.outcomes["status"].counts == (events, 400 - events)
        assert (heading in found.recipe.inputs) == (choice is no_time)


def test_follow_up_may_run_between_two_dates():
    frame = followed()
    frame["Date of admission"] = pd.date_range("2020", periods=400)
    days = frame.pop("time")
    frame["Date of last contact"] = frame["Date of admission"] + pd.to_timedelta(days, "D")
    study = Study().answered(only_question(frame).choices[0].filled(90))
    found = read_enrolment(frame, "status", None, study)
    assert found.outcomes["status"].counts[0] == ((days <= 90) & (frame["status"] == 1)).sum()
    assert found.study.label("status") == "status within 90 days"


def test_the_discharged_are_not_censored_and_a_stay_is_only_an_assumption():
    frame = followed(heading="los").assign(los=lambda f: f["los"] // 10)
    frame["status"] = frame["status"].map({0: "discharged", 1: "died"})
    found = bayeside.review(frame, "status")
    (assumed,) = (q for q in found.assumptions if q.code == "cohort.follow_up.assumed")
    assert not found.questions
    study = Study().answered(assumed.choices[0].filled(28))
    study = study.answered(only_question(frame, study).suggested)
    deaths = len(frame.query("status == 'died' and los <= 28"))
    counts = read_enrolment(frame, "status", None, study).outcomes["status"].counts
    assert counts == (deaths, 400 - deaths)


def test_validation_keeps_the_horizon():
    study = Study.model_validate({"outcomes": {"status": {"time": "time", "horizon": 90}}})
    results, later = bayeside.cohort(followed(), "status", study=study, quick=True), followed(1)
    assert "by time 90" in str(results)
    by_90 = len(later.query("status == 1 and time <= 90"))
    assert bayeside.validate(results.model, later).performance["status"].events == by_90
    later = later.rename(columns={"time": "futime"})
    with pytest.raises(bayeside.OpenQuestions, match="Which column holds") as raised:
        bayeside.validate(results.model, later)
    study = Study().answered(raised.value.questions[0].choices[0])
    assert (
        bayeside.validate(results.model, later, study=study).performance["status"].events == by_90
    )


def test_an_update_takes_no_time_of_follow_up_for_a_new_predictor():
    study = Study.model_validate({"outcomes": {"status": {"time": "Tijd", "horizon": 90}}})
    model = bayeside.cohort(followed(0, "Tijd"), "status", study=study, quick=True).model
    assert "Tijd" not in model.update(followed(1, "Tijd")).inputs


def test_public_registers_ask_only_where_there_is_follow_up(data):
    for path in (data / "cohorts").glob("*.csv"):
        assert not bayeside.review(path, "y").questions, path.name
    statuses = {"rotterdam": "death", "transplant": "event", "whas500": "fstat"}
    for path in (data / "follow_up").glob("*.csv"):
        found = bayeside.review(path, statuses.get(path.stem, "status"))
        assert ASKED in [question.code for question in found.questions], path.name


def test_a_derived_outcome_is_asked_about_and_taken_at_its_horizon():
    def register(seed):
        frame = followed(seed)
        return frame.assign(bleeding=(frame.index % 9 == 0) * 1)

    frame, rule = register(0), {"bad": {"any": ["status", "bleeding"]}}
    (question,) = bayeside.review(frame, "bad", study=Study(derived=rule)).questions
    assert question.code == ASKED
    study = Study(derived=rule).answered(question.choices[0].filled(100))
    light = {"quick": True, "repeats": 1}
    model = (built := bayeside.cohort(frame, "bad", study=study, **light)).model
    checked = bayeside.validate(model, register(1))
    for results, rows in ((built, frame), (checked, register(1))):
        events = (rows["status"] | rows["bleeding"]) & (rows["time"] <= 100)
        assert results.performance["bad"].events == events.sum()
    assert "time" not in model.inputs
    later = bayeside.cohort(frame, "bad", study=study, horizon=300, accept=True, **light)
    events = (frame["status"] | frame["bleeding"]) & (frame["time"] <= 300)
    assert later.performance["bad"].events == events.sum()


def test_a_rule_that_tests_the_time_has_its_own_horizon():
    rule = {"early": {"all": ["status", {"column": "time", "at_most": 100}]}}
    assert not bayeside.review(followed(), "early", study=Study(derived=rule)).questions
