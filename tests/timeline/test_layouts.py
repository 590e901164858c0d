"""A row per measurement, or per interval, under any headings. All patients are invented."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayeside
from bayeside.evidence.timeline.reading.long_table import read_long_table
from bayeside.study import Study
from bayeside.workflows.answering import read_once
from bayeside.workflows.profile import profile
from bayeside.workflows.review import rehearse

CASES = Path(__file__).parents[1] / "cases"


def visits(names=("CRP", "Na"), count=80):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": np.repeat(range(count), 4), "day": np.tile(range(4), count)})
    ill = np.repeat(rng.random(count) < 0.4, 4)
    frame[names[0]] = rng.lognormal(3 + ill / 2, 0.4).round(1)
    frame[names[1]] = rng.normal(138, 4, len(frame)).round()
    return frame.assign(death=ill.astype(int))


def export(frame):
    return frame.melt(["id", "day", "death"], var_name="Examen", value_name="Wert")


def reading(frame, *choices):
    return read_once(partial(read_long_table, frame, None, "id", "day"), Study().answered(*choices))


def values(found, name):
    return found.value.entries[name].table.numbers(name).tolist()


def test_known_measurements_settle_it_and_the_model_remembers():
    wide = visits()
    long = export(wide).assign(Norm=lambda rows: rows.Examen.map({"CRP": 5, "Na": 145}))
    found = reading(long)
    assert not found.questions
    assert values(found, "Na") == wide.Na.tolist()
    assert [each.name for each in profile(long, Study(), ("id", "day")).measured] == ["CRP", "Na"]
    build = partial(bayeside.timeline, outcome="death", id="id", time="day", slice=1, quick=True)
    assumed = rehearse(partial(build, long)).assumptions
    assert "reading.read_as_missing" not in {each.code for each in assumed}
    model = build(export(wide)).model
    expected = build(wide).model.predict(wide)
    pd.testing.assert_frame_equal(model.predict(wide), expected)
    # Too few rows to show their layout.
    alone = model.predict(export(wide[:1]))
    pd.testing.assert_frame_equal(alone, model.predict(wide[:1]))


@pytest.mark.parametrize("names", [("Qa", "Qb"), (50912, 50983)])
def test_unknown_names_and_codes_are_asked_about(names):
    wide = visits(names)
    (question,) = reading(long := export(wide)).questions
    yes, no = question.choices
    assert question.suggested == yes
    assert not reading(long, yes).questions and not reading(long, no).questions
    assert values(reading(long, yes), str(names[0])) == wide[names[0]].tolist()
    assert "Wert" in reading(long, no).value.entries


def test_measurements_that_each_have_their_own_time_are_noticed():
    long = export(visits(("Qa", "Qb")))
    long["day"] += np.linspace(0, 0.9, len(long))
    assert [question.code for question in reading(long).questions] == ["timeline.measurements"]


def test_two_visits_a_day_are_no_measurements():
    wide = visits().assign(day=lambda rows: rows.day // 2, shift=["morning", "evening"] * 160)
    found = reading(wide)
    assert not found.questions and not found.assumptions


def test_a_column_of_stops_is_suggested():
    build = partial(bayeside.timeline, outcome="death", id="id", quick=True)
    job = partial(build, CASES / "layouts/start_stop.csv", time="tstart", slice=180)
    (question,) = rehearse(job).questions
    assert question.suggested.patch == {"timeline": {"end": "tstop"}}
    answered = rehearse(partial(job, study=Study().answered(question.suggested)))
    assert answered == rehearse(partial(job, end="tstop")) and not answered.problems
    numbered = visits().assign(visit=lambda rows: rows.day + 1)
    assert not rehearse(partial(build, numbered, time="day", slice=1)).questions


def test_an_id_is_the_same_with_a_decimal_zero():
    records = visits(count=3).assign(id=["1"] * 3 + ["1.0"] + ["1.1"] * 4 + ["1.10"] * 4)
    patients = pd.DataFrame({"id": ["1.10", "1,0", "1.1"], "age": [70, 50, 60]})
    found = read_long_table(records, patients, "id", "day", Study())
    assert found.patient.tolist() == [0] * 4 + [1] * 4 + [2] * 4
    assert found.entries["age"].patient.tolist() == [2, 0, 1]
