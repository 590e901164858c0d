"""A status whose censoring is declared before any time or horizon. Patients are invented."""

import numpy as np
import pytest
from cohort.followed import followed

import bayeside

STUDY = bayeside.Study(outcomes={"status": {"event": 1, "censored": 0, "competing": 2}})


def risks(frame, study, **options):
    results = bayeside.cohort(frame, "status", study=study, quick=True, model_only=True, **options)
    return results.model.predict(frame)["risk"].tolist()


@pytest.mark.parametrize("time", ["follow_up_days", "zq"])
def test_the_answers_lead_to_the_model_of_that_follow_up(time):
    frame, study = followed(300)[0].rename(columns={"days": time}), STUDY
    for _ in range(2):
        found = bayeside.review(frame, "status", study=study)
        assert not found.problems
        for question in found.questions:
            value = time if question.code == "cohort.follow_up.which_time" else "365"
            study = study.answered(question.choices[0].filled(value))
    assert risks(frame, study) == pytest.approx(risks(frame, STUDY, time=time, horizon="365"))


def test_with_no_time_in_sight_it_is_asked_for():
    found = bayeside.review(followed(300)[0].drop(columns="days"), "status", study=STUDY)
    assert [q.code for q in found.questions] == ["cohort.follow_up.needed"] and not found.problems


def test_the_choice_that_drops_the_censored_says_so():
    frame = followed(300)[0].rename(columns={"days": "follow_up_days"})
    frame.loc[np.flatnonzero(frame["status"] == 0)[:30], "status"] = 2
    (question,) = bayeside.review(frame, "status", study=STUDY).questions
    assert f"leave out the {(frame['status'] == 0).sum()} patients" in question.text()
