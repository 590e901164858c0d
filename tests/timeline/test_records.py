import logging

import numpy as np
import pandas as pd
import pytest

from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import worded
from bayeside.core.questions import OpenQuestions
from bayeside.evidence.timeline.landmarking import landmark_data
from bayeside.evidence.timeline.longitudinal_cohort import read_longitudinal_cohort
from bayeside.evidence.timeline.reading.long_table import read_long_table
from bayeside.evidence.timeline.slicing import (
    coverage,
    filling_cautions,
)
from bayeside.model.encoders import Headings, summarise
from bayeside.model.longitudinal import Track, filled_forward, sliced
from bayeside.study import Study

ADMITTED = pd.Timestamp("2020-03-01")


def dated(frame):
    start = ADMITTED + pd.to_timedelta(frame["id"], "D")
    times = {name: start + pd.to_timedelta(frame[name], "D") for name in ("day", "end")}
    return frame.assign(**times)


def as_long(frame):
    long = frame.melt(["id", "day"], ["marker", "noise"])
    return long, frame.drop_duplicates("id")[["id", "end", "death", "age", "sex"]]


@pytest.mark.parametrize("pick", ["latest", "high", "low"])
def test_slices_agree_with_a_loop(pick):
    random = np.random.default_rng(0)
    whose, when, what = random.integers(0, 9, 80), random.random(80) * 10, random.random(80)
    track = Track.of(pd.Series(what), whose, when)
    patient, time = random.integers(0, 10, 60), np.append(when[:30], random.random(30) * 10)
    found = sliced(track, patient, time, 3, pick)
    for row, number in np.ndindex(found.shape):
        inside = (whose == patient[row]) & (when <= time[row]) & (when // 3 == number)
        values = what[inside][np.argsort(when[inside])]
        choose = {"latest": lambda v: v[-1], "high": max, "low": min}[pick]
        np.testing.assert_equal(found[row, number], choose(values) if len(values) else np.nan)


def test_summaries_by_hand():
    series = np.array([[np.nan, 2, 8, np.nan, 5], [np.nan] * 5, [3, *[np.nan] * 4]])
    expected = {"first": 2, "last": 5, "lowest": 2, "highest": 8, "mean": 5, "change": 3}
    for how, value in (expected | {"recent": (2 / 8 + 8 / 4 + 5) / (1 / 8 + 1 / 4 + 1)}).items():
        np.testing.assert_allclose(
            summarise(series, how), [value, np.nan, np.nan if how == "change" else 3]
        )
    assert summarise(series, "unmeasured").tolist() == [0, 1, 0]
    np.testing.assert_equal(filled_forward(series)[0], [np.nan, 2, 8, 8, 5])


def test_every_layout_gives_the_same_inputs(invent, read):
    frame = invent(120)
    expected = landmark_data(read(frame)).inputs
    long, patients = as_long(frame)
    later = frame["id"].duplicated()
    once = frame.assign(**{name: frame[name].mask(later) for name in ("id", "age", "sex", "death")})
    for cohort in (
        read(frame.sample(frac=1, random_state=0).iloc[:, ::-1]),
        read(long.sample(frac=1, random_state=0), patients=patients),
        read(once),
        read(dated(frame), width="1d"),
        read(pd.concat([frame, frame])),
    ):
        pd.testing.assert_frame_equal(landmark_data(cohort).inputs, expected)


def test_records_outside_the_stay_are_counted(invent):
    frame = invent(120)
    outside = frame.head(3).assign(day=[np.nan, 99, 99], marker=999.5)
    long_table = read_long_table(
        pd.concat([frame, outside], ignore_index=True), None, "id", "day", Study()
    )
    cohort = read_longitudinal_cohort(
        long_table, Headings("id", "day", None, "end"), {"death": None}, width=1
    )
    assert cohort.records.tracks["marker"].value.max() < 200
    assert "1 record with no time" in worded(long_table.notes)
    assert "2 records after the end" in worded(long_table.notes)


def test_a_discharge_date_covers_its_whole_day(invent, read):
    frame = dated(invent(120).eval("end = end - 1"))
    frame["admission"] = frame.groupby("id")["day"].transform("min")
    frame["day"] += pd.Timedelta(hours=9)
    assert len(read(frame, width="1d").records.tracks["marker"].value) == len(frame)


def test_conflicting_outcomes_are_refused_by_id(invent, read):
    frame = invent(120)
    row = frame.index[frame["day"] == 2][0]
    frame.loc[row, "death"] = 1 - frame.loc[row, "death"]
    with pytest.raises(DataError, match=f"conflicting outcomes for patient '{frame['id'][row]}'"):
        read(frame)


@pytest.mark.parametrize(("years", "error"), [(-18, LimitError), (-1, DataError)])
def test_a_mistyped_year_is_refused(invent, read, years, error):
    frame = dated(invent(120))
    frame.loc[7, "day"] += pd.DateOffset(years=years)
    with pytest.raises(error, match=f"patient '{frame['id'][7]}'.*rows 7.*mistyped year"):
        read(frame, width="1d")


def test_a_long_stay_can_be_declared_real(invent, read):
    frame = dated(invent(120))
    frame.loc[frame["id"] == 1, "end"] += pd.DateOffset(years=1)
    assert read(frame, {"timeline": {"longest": "400d"}}, width="1d").stays.end.max() > 365


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": "three"}, "not a length of time"),
        ({"width": 0}, "longer than 0"),
        ({"width": -1}, "not a length of time"),
        ({"width": 0.001}, "limit is 1,000"),
        ({"horizon": 3, "end": None}, "needs --end"),
        ({"landmark": 50}, "another --landmark"),
        ({"end": "fin"}, "no column 'fin'"),
    ],
)
def test_bad_options_say_what_to_do(invent, read, options, message):
    with pytest.raises(DataError, match=message):
        read(invent(120), **options)


def test_admission_is_to_the_hospital_and_not_to_intensive_care(invent, read):
    frame = dated(invent(120))
    first = frame.groupby("id")["day"].transform("min")
    frame = frame.assign(date_admitted=first, admission_icu=frame["end"])
    assert read(frame, width="1d").stays.headings.start == "date_admitted"
    assert (
        read(frame.rename(columns={"date_admitted": "Opname"}), width="1d").stays.headings.start
        == "Opname"
    )
    frame["triage"] = first - pd.Timedelta(days=1)
    with pytest.raises(OpenQuestions, match="could be the admission") as raised:
        read(frame, width="1d")
    for choice, start in zip(
        raised.value.questions[0].choices, ("date_admitted", "triage", "day"), strict=True
    ):
        assert read(frame, choice.patch, width="1d").stays.headings.start == start


def test_dates_need_a_unit(invent, read):
    with pytest.raises(DataError, match="as in 3d"):
        read(dated(invent(120)), width=3)


def test_a_lab_measured_once_but_late_is_not_static(invent, read):
    frame = invent(120)
    frame["late"] = frame["noise"].where(frame["day"] == 3)
    stacked = landmark_data(read(frame))
    assert stacked.inputs["late (last)"][stacked.time < 3].isna().all()
    assert stacked.inputs["late (last)"][stacked.time >= 3].notna().all()


def test_leaks_are_sought_at_the_first_landmark(invent, read):
    frame = invent()
    dying = frame["death"] * (frame["day"] == frame["end"] - 1) * (frame["day"] > 1)
    assert "terminal" in read(frame.assign(terminal=frame["noise"] + 100 * dying)).variables
    with pytest.raises(OpenQuestions, match="'copy'"):
        read(frame.assign(copy=frame["death"] * 100 + frame["noise"]))
    assert read(frame.assign(los=frame["end"])).set_aside.keys() == {"los"}


def test_one_measurement_per_patient_is_warned_of(invent, read, build, caplog):
    frame = invent()
    frame["once"] = frame["noise"].where(frame["day"] == frame["id"] % 2)
    table = coverage(read(frame))
    shares = table.set_index("variable")["filled"]
    assert shares["once"] > 2 * shares["marker"]
    assert "'once'" in filling_cautions(table)[0].text()
    with caplog.at_level(logging.WARNING):
        alone = build(frame.drop(columns="once").drop_duplicates("id").assign(never=np.nan))
    assert "nothing of change" in str(alone)
    assert "'never': empty" in caplog.text


def test_what_is_known_only_in_hindsight_is_set_aside(invent, read):
    frame = invent()
    worsened = (frame["end"] * (frame["id"] % 10 + 1) / 10).where(frame["id"] % 3 == 1)
    frame = frame.assign(
        a=frame["end"],
        b=frame["end"] - frame["day"],
        c=worsened,
        ventilated_on_admission=frame["id"] % 3 == 0,
        score=frame["id"] % 7,
    )
    assert read(frame).set_aside.keys() == {"a", "b", "c"}
    assert "end" in read(frame, end=None).set_aside
    assert "c" in read(frame, {"variables": {"c": {"role": "predictor"}}}).variables


@pytest.mark.parametrize("origin", [lambda f: 100, lambda f: f["id"] % 12, lambda f: -f["end"]])
def test_numbers_that_do_not_count_from_admission(invent, read, origin):
    frame = invent(120)
    moved = frame.assign(day=frame["day"] + origin(frame), end=frame["end"] + origin(frame))
    pd.testing.assert_frame_equal(
        landmark_data(read(moved)).inputs, landmark_data(read(frame)).inputs
    )


def test_age_is_known_at_admission_on_whichever_row_it_is_written(invent, read):
    frame = invent(120)
    moved = frame.assign(age=frame["age"].mask(frame["id"].duplicated(keep="last")))
    pd.testing.assert_frame_equal(
        landmark_data(read(moved)).inputs, landmark_data(read(frame)).inputs
    )


def test_a_length_is_no_end_for_dated_records(invent, read):
    frame = invent(120)
    with pytest.raises(DataError, match="not its length"):
        read(dated(frame).assign(end=frame["end"]), width="1d")


@pytest.mark.parametrize("outcome", [0, np.nan])
def test_patients_with_no_end_are_still_there(invent, read, outcome):
    frame = invent()
    there = frame["id"] % 5 == 0
    cohort = read(
        frame.assign(end=frame["end"].mask(there), death=frame["death"].mask(there, outcome))
    )
    assert (cohort.outcome.censored == (cohort.records.ids % 5 == 0)).all()
    assert cohort.stays.clock.horizon is None


def test_an_end_that_dates_only_the_deaths(invent, read):
    frame = invent()
    outcome = read(frame.assign(end=frame["end"].where(frame["death"] == 1))).outcome
    assert not outcome.censored.any()
    np.testing.assert_equal(outcome.time, read(frame).outcome.time)
