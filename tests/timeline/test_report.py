import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayeside
from bayeside.core.messages import worded
from bayeside.evidence.timeline.courses import censored_like, course_gaps, observed_courses
from bayeside.evidence.timeline.options import Scenario
from bayeside.evidence.timeline.outlook import OUTLOOK, table_node
from bayeside.evidence.timeline.simulation import Simulation, simulate, to_horizon
from bayeside.evidence.timeline.slicing import width_losses
from bayeside.evidence.timeline.state_sequences import learn_sequences, sequence_patients
from bayeside.evidence.timeline.two_slice import TwoSliceSearch
from bayeside.model.encoders import Clock
from bayeside.report import Figure, ReportTable
from bayeside.report.labels import wrapped
from bayeside.report.page import report_files
from bayeside.study import BINARY, Study


def named(results, kind):
    return {block.name: block for block in results.report.blocks() if isinstance(block, kind)}


def test_observed_courses_run_from_each_patients_first_result_to_the_last(invent, read):
    frame = invent()
    courses = observed_courses(read(frame)).query("variable == 'marker'")
    for progress, pick in ((0, "first"), (1, "last")):
        ends = frame.groupby("id").agg(pick).groupby("death")["marker"]
        found = courses[courses["progress"] == progress]
        assert found["n"].tolist() == ends.size().tolist()
        assert found["mean"].tolist() == pytest.approx(ends.mean().tolist(), abs=0.05)
        for column, share in (("q1", 0.25), ("median", 0.5), ("q3", 0.75)):
            assert found[column].tolist() == pytest.approx(ends.quantile(share).tolist(), abs=0.5)


def test_no_patient_shows_through(invent, read, build):
    frame = invent()
    dead = frame.loc[frame["death"] == 1, "id"].unique()
    frame["rare"] = frame["noise"].where(~frame["id"].isin(dead[9:]))
    assert set(observed_courses(read(frame))["variable"]) == {"marker", "noise"}
    frame["ward"] = np.where(frame["id"] == 7, "Zebulon", np.where(frame["id"] % 2, "east", "west"))
    frame.loc[frame["id"] == 7, "noise"] = 431.7
    files = report_files(build(frame).report)
    written = {name: str(content) for name, content in files.items() if name.endswith(".csv")}
    assert [name for name, text in written.items() if "Zebulon" in text or ",431.7," in text] == []


def test_the_outlook_is_kept_only_where_it_matters():
    odds = np.array([[1, 3], [4, 12]])
    counts = 1000 * np.stack([1 / (1 + odds), odds / (1 + odds)], axis=-1)
    node = table_node("x", BINARY, ("parent",), counts)
    assert node.parents == (OUTLOOK, "parent")
    assert node.probabilities[..., 1] == pytest.approx(odds / (1 + odds), abs=1e-3)
    assert table_node("x", BINARY, ("parent",), counts[[0, 0]]).parents == ("parent",)


def test_simulated_patients_are_ill_in_everything_at_once(read):
    """Twelve invented labs follow one unmeasured severity, which no sparse network can hold."""
    random, n, days = np.random.default_rng(0), 500, 8
    severity = random.normal(size=(n, 1)) + 0.3 * random.normal(size=(n, days)).cumsum(axis=1)
    dies = random.random((n, days)) < expit(3 * severity - 4)
    over = dies | (random.random((n, days)) < 0.1) | (np.arange(days) == days - 1)
    last = over.argmax(axis=1)
    patient, day = np.nonzero(np.arange(days) <= last[:, None])
    labs = severity[patient, day, None] + 1.5 * random.normal(size=(len(day), 12))
    frame = pd.DataFrame(labs).add_prefix("lab").assign(id=patient, day=day, end=last[patient] + 1)
    cohort = read(frame.assign(death=dies[np.arange(n), last][patient].astype(int)))
    real = learn_sequences(cohort, *sequence_patients(cohort))
    dynamics = TwoSliceSearch.of(real, "death", cohort.study).dynamics()
    gaps = course_gaps(real, simulate(dynamics, cohort.clock, None, 5000, 0))
    ends = gaps[gaps["progress"] == 1].groupby("event")[["observed", "simulated"]].mean()
    apart = ends.diff().iloc[1]
    assert apart["simulated"] == pytest.approx(apart["observed"], rel=0.25)


def test_a_course_that_is_not_followed_is_not_shown_as_typical(invent, read, build):
    frame = invent()
    # The network has no clock for its variables, so it cannot follow this one.
    frame["dose"] = frame["noise"] + 100 * (frame["day"] == frame["end"] - 1) * (1 - frame["death"])
    results = build(frame)
    followed, tables = results.summary["courses_followed"], named(results, ReportTable)
    assert followed["marker"] and not followed["dose"]
    assert "marker" in tables["prototypes"].data and "dose" not in tables["prototypes"].data
    assert "dose" in set(tables["courses"].data["variable"])


def test_simulated_stays_are_censored_as_the_real_ones(invent, read, results):
    frame = invent(2000)
    cohort = read(frame, {"timeline": {"censored": [0]}})
    real = learn_sequences(cohort, *sequence_patients(cohort))
    n, slices = 20_000, real.slices
    codes, dynamics = np.zeros((1, n, slices), np.int8), results.model.simulate(1).dynamics
    endless = Simulation(dynamics, 1, codes, np.full(n, slices), np.zeros(n, bool))
    # The invented patients stop being followed with a chance of 8% a day.
    assert (censored_like(endless, real, 0).ended > 5).mean() == pytest.approx(0.92**5, abs=0.04)


@pytest.mark.parametrize(
    ("horizon", "since", "slices"),
    [(None, 0, 9), (5, 2, 5), (5.01, 2, 5), (2, 3, 6), (1, 0, 2), (99, 0, 9)],
)
def test_scenarios_stop_at_the_horizon(results, horizon, since, slices):
    scenario = Scenario(name="", observe=[{"column": "marker", "above": 55, "since": since}])
    dynamics = results.model.simulate(1).dynamics
    assert to_horizon(dynamics, Clock(1, horizon=horizon), [scenario]).slices == slices


def test_slice_widths_against_a_count_by_hand(invent, read):
    frame = invent().query("day == 0 or noise > 95")
    stays = frame.groupby("id").first()
    for row in width_losses(read(frame)).itertuples():
        slices = (frame["day"] // row.width).groupby(frame["id"]).agg(set)
        assert row.unpaired == sum(not any(n + 1 in own for n in own) for own in slices)
        ended = stays["end"] <= row.width
        assert (row.ended, row.events) == (ended.sum(), stays["death"][ended].sum())


def test_the_flow_and_table_one_agree_with_the_file(invent, results):
    frame, tables = invent(), named(results, ReportTable)
    there = frame.query("end > 2 and day <= 2").groupby("id").last()
    flow = dict(tables["flow"].data.itertuples(index=False))
    assert (flow["Patients in the data"], flow["Studied"]) == (300, len(there))
    assert flow["death: had the event"] == there["death"].sum()
    marker = tables["cohort"].data.set_index("variable").loc["marker"]
    assert marker["event_median"] == pytest.approx(
        there.query("death == 1")["marker"].median(), abs=0.5
    )


def test_the_invented_patients_risks_are_those_that_predict_gives(results):
    visits = named(results, ReportTable)["invented_patients"].data
    rows = visits.rename(columns={"patient": "id", "time": "day"}).drop(
        columns=["risk", "low", "high"]
    )
    rows["sex"] = np.array(["f", "m"])[rows["sex"].astype(int)]
    for day, seen in visits.groupby("time"):
        risks = results.model.predict(rows[rows["day"] <= day])["risk"]
        assert risks.tolist() == pytest.approx(seen["risk"].tolist(), abs=1e-4)
    assert seen["risk"].diff().iloc[-1] > 0.2


def test_each_outcome_has_its_blanket_paths_and_table_of_patients(invent, build):
    frame = invent(600)
    frame["icu"] = frame["day"].where(frame["noise"] > 120).groupby(frame["id"]).transform("min")
    scenario = {
        "name": {"en": "High", "fr": "Haut"},
        "intervene": [{"column": "marker", "above": 55}],
    }
    results = build(frame, ["death", "icu"], study=Study(timeline={"scenarios": [scenario]}))
    blankets = results.summary["markov_blankets"]
    assert "marker (slice before)" in blankets["death"] and "noise" in blankets["icu"]
    figures, tables = named(results, Figure), named(results, ReportTable)
    assert {"paths", "scenarios_heat_map_1"} <= figures.keys()
    assert {"paths_icu", "cohort_icu", "coefficients_icu"} <= tables.keys()
    assert list(results.summary["scenarios"]) == ["High"]
    assert "Haut" in worded(figures["scenarios_heat_map_1"].caption, "fr")
    apart = tables["scenarios_heat_map_1"].data.iloc[0]
    assert apart["marker"] > 1 > 0.2 > abs(apart["noise"])
    page = report_files(results.report, language="fr")["report.html"]
    assert "Couverture de Markov de «\xa0icu\xa0»" in page


@pytest.mark.parametrize(
    ("unit", "duration", "exact", "rough"),
    [
        ("days", 1825, "5 years", "5 years"),
        ("days", 1826.25, "5 years", "5 years"),
        ("days", 3111, "3,111 days", "8.5 years"),
        ("days", 360, "360 days", "1 year"),
        ("days", 28, "28 days", "28 days"),
        ("days", 11.24, "11.24 days", "11.2 days"),
        ("days", 0.5, "12 hours", "12 hours"),
        ("days", 1 / 48, "30 minutes", "30 minutes"),
        ("hours", 48, "48 hours", "48 hours"),
        ("hours", 168, "7 days", "7 days"),
        ("", 365, "365 time units", "365 time units"),
    ],
)
def test_times_are_said_as_a_person_would(unit, duration, exact, rough):
    clock = Clock(1, unit)
    assert (str(clock.span(duration)), str(clock.roughly(duration))) == (exact, rough)


def test_a_long_name_is_cut_before_its_summary_is():
    label = "Red blood cell distribution width in venous blood, average so far"
    assert wrapped(label, 26) == "Red blood cell…,\naverage so far"


def test_the_manuscript(results, tmp_path):
    from docx import Document

    results.save(tmp_path / "out")
    bayeside.export(tmp_path / "out", to="manuscript", out=tmp_path / "paper.docx")
    text = " ".join(paragraph.text for paragraph in Document(tmp_path / "paper.docx").paragraphs)
    for part in (
        "landmark supermodel",
        "Patient flow",
        "the medians of",
        "at 2 days (",
        "TRIPOD+AI",
    ):
        assert part in text
