"""What the timeline asks, and what each answer does. All patients are invented."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayeside
from bayeside.evidence.timeline.longitudinal_cohort import read_longitudinal_cohort
from bayeside.evidence.timeline.reading.long_table import read_long_table
from bayeside.evidence.timeline.validation import patient_folds
from bayeside.model.encoders import Headings
from bayeside.study import Study
from bayeside.workflows.answering import read_once

CASES = Path(__file__).parents[1] / "cases"


def reading(
    source, *choices, time="day", end="end", outcome="death", event=None, width=1, study=None
):
    def read(study):
        long_table = read_long_table(source, None, "id", time, study)
        headings = Headings("id", time, None, end)
        return read_longitudinal_cohort(long_table, headings, {outcome: event}, width=width)

    return read_once(read, Study.model_validate(study or {}).answered(*choices))


def test_a_zero_of_unknown_meaning_is_asked_about():
    path = CASES / "outcomes/censored_timeline.csv"
    options = {"time": "t", "end": "t_last", "outcome": "event", "width": 0.5}
    (question,) = reading(path, **options).questions
    assert question.suggested is None
    zeros = pd.read_csv(path).groupby("id").event.first() == 0
    for choice, censored in zip(question.choices, (zeros & False, zeros), strict=True):
        again = reading(path, choice, **options)
        assert not again.questions
        assert again.value.outcome.censored.tolist() == censored.tolist()


@pytest.mark.parametrize(
    ("time", "end", "scale", "blocks", "likely"),
    [
        ("day", "end", 1, False, "competing"),
        ("t", "fecha_alta", 1, False, "competing"),
        ("day", "futime", 1, True, "censored"),
        ("día", "fin", 365, True, "censored"),
        ("mois", "fin", 1, True, "censored"),
        ("t", "end", 24, True, None),
    ],
)
def test_discharge_is_assumed_only_of_stays_in_hospital(invent, time, end, scale, blocks, likely):
    frame = invent(120).eval(f"day = day * {scale}\nend = end * {scale}")
    found = reading(
        frame.rename(columns={"day": time, "end": end}), time=time, end=end, width=scale
    )
    question = (found.questions if blocks else found.assumptions)[0]
    assert len(found.questions) == blocks
    assert (question.suggested and question.suggested.patch) == (
        likely and {"outcomes": {"death": {likely: ["0"]}}}
    )


def test_each_value_is_placed_in_one_round_and_remembered(invent, build):
    frame = invent(200)
    other = np.array(["Guéri", "Guéri", "Guéri", "Évadé", "Autre"])[frame["id"] % 5]
    frame["death"] = np.where(frame["death"], np.where(frame["id"] % 2, "DCD", "Décédé"), other)
    unclear, lost = reading(frame).questions
    choices = unclear.choices[1], lost.suggested
    again, values = reading(frame, *choices), frame.groupby("id")["death"].first()
    assert not again.questions
    meaning = {"DCD": 1, "Décédé": 1, "Guéri": 0, "Évadé": 2, "Autre": -1}
    assert again.value.outcome.status.tolist() == values.map(meaning).tolist()
    results = build(frame, study=Study().answered(*choices))
    checked = bayeside.validate(results.model, frame, quick=True)
    assert checked.performance["death"].n == results.performance["death"].n
    with pytest.raises(bayeside.OpenQuestions, match="'Parti'"):
        bayeside.validate(results.model, frame.replace({"Autre": "Parti"}))


def test_the_list_of_censored_values_places_all_the_others(invent):
    frame = invent(120)
    frame["death"] = np.where(frame["death"], 2, frame["id"] % 2)
    found = reading(frame, event="2", study={"timeline": {"censored": [0]}})
    assert not found.questions
    codes = found.value.outcome.censoring_codes
    assert (codes.censored, codes.competing) == (("0",), ("1",))


def test_start_stop_rows_end_with_the_last():
    frame = pd.read_csv(CASES / "layouts/start_stop.csv")
    options = {"time": "tstart", "end": "tstop", "width": 180}
    found = reading(frame.sample(frac=1, random_state=0), **options)
    last, outcome = frame.groupby("id").last().loc[found.value.records.ids], found.value.outcome
    assert not found.questions
    assert outcome.time.tolist() == last.tstop.tolist()
    assert outcome.event.tolist() == (last.death == 1).tolist() == (~outcome.censored).tolist()
    assert found.value.variables == ["albumin"]
    frame.loc[0, "death"] = 1
    assert "conflicting outcomes for patient '1'" in str(reading(frame, **options).error)


def test_rows_that_start_a_day_after_a_stop_are_joined_despite_rounding():
    # In floats, 2.2 − 1.2 is a little over 1.
    frame = pd.DataFrame({"id": np.repeat(range(60), 2), "day": [0.2, 2.2] * 60})
    frame["end"], frame["death"] = [1.2, 3.2] * 60, [0, 0, 0, 1] * 30
    frame["marker"] = np.random.default_rng(0).normal(50, 5, 120).round()
    outcome = reading(frame).value.outcome
    assert outcome.time.tolist() == [3.2] * 60
    assert outcome.event.tolist() == [False, True] * 30


def test_a_treatment_with_no_time_is_asked_about():
    path = CASES / "hindsight/dialysis_timeline.csv"
    saturation, question = reading(path).questions
    assert question.message.place.column == "dialysis"
    for choice, used in zip(question.choices, (False, True), strict=True):
        again = reading(path, saturation.suggested, choice)
        assert (again.questions, "dialysis" in again.value.variables) == ((), used)


@pytest.mark.parametrize("heading", ["mrn", "Akte"])
def test_one_patients_stays_share_a_fold(invent, heading):
    frame = invent(240)
    person = (frame["id"] - 1) % 80
    frame[heading], frame["age"] = 700_000 + 37 * person, 20 + person * 7 % 70
    cohort = reading(frame).value
    folds = pd.Series(patient_folds(cohort, 5, 0)).groupby((cohort.records.ids - 1) % 80)
    assert (folds.nunique() == 1).all()
    assert heading not in cohort.variables
    assert len(set(reading(invent(240)).value.person)) == 240
