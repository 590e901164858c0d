import base64
import hashlib
import re

import numpy as np
import pandas as pd
import pytest

import bayeside
from bayeside.core.errors import DataError
from bayeside.evidence.timeline.courses import observed_risk
from bayeside.evidence.timeline.options import Scenario
from bayeside.evidence.timeline.simulation import ScenarioStates, simulate
from bayeside.evidence.timeline.state_sequences import learn_sequences, sequence_patients
from bayeside.evidence.timeline.trajectories import check_prototypes
from bayeside.evidence.timeline.two_slice import TwoSliceSearch, arcs_table, descriptive_searches
from bayeside.model.dynamics import LEAVING, PERIOD, Banded, Dynamics, before
from bayeside.model.encoders import Clock
from bayeside.network import Network, TableNode
from bayeside.study import BINARY, Study


def node(name, chances, *parents):
    chances = np.array(chances, float)
    return TableNode(name, BINARY, parents, np.stack([1 - chances, chances], axis=-1))


def known_network(death, leaving=0.0):
    """Frailty drives a marker and a lab; the lab of the slice before drives a sign."""
    dynamic = ("lab", "marker", "sign")
    variables = [Banded(n, BINARY, n == "frail", (0.5, 0.5)) for n in ("frail", *dynamic)]
    first = [node("frail", 0.5), node("marker", [0.1, 0.9], "frail"), node("lab", 0.3)]
    first += [node("sign", 0.3), node("death", 0), node(LEAVING, 0)]
    given = [node(name, 0.5) for name in ("frail", PERIOD, *map(before, dynamic))]
    transitions = [
        node("marker", [0.1, 0.9], "frail"),
        node("lab", [0.2, 0.7], before("lab")),
        node("sign", [[0.1, 0.5], [0.5, 0.9]], before("lab"), before("sign")),
    ]
    transition = Network((*given, *transitions, death, node(LEAVING, leaving)))
    return Dynamics(tuple(variables), "death", Network(tuple(first)), transition, (), 11)


def run(dynamics, n=20_000, **conditions):
    return simulate(
        dynamics, Clock(1), Scenario(name="", **conditions) if conditions else None, n, 0
    )


def sequences_of(cohort):
    return learn_sequences(cohort, *sequence_patients(cohort))


def test_death_is_absorbing_and_competes_with_discharge():
    assert run(known_network(node("death", 0.1))).risk == pytest.approx(0.6513, abs=0.01)
    competing = run(known_network(node("death", 0.1), 0.2))
    assert competing.risk == pytest.approx(0.1 * (1 - 0.72**10) / 0.28, abs=0.01)
    assert competing.curves()["staying"].iloc[4] == pytest.approx(0.72**3, abs=0.01)


def test_setting_a_marker_leaves_the_risk_but_observing_it_does_not():
    dynamics = known_network(node("death", [0.02, 0.2], "frail"))
    robust, frail = 1 - 0.98**10, 1 - 0.8**10
    assert run(dynamics, intervene=["marker"]).risk == pytest.approx((robust + frail) / 2, abs=0.01)
    seen = run(dynamics, baseline=["marker"]).risk
    assert seen == pytest.approx(0.1 * robust + 0.9 * frail, abs=0.01)
    assert run(dynamics, observe=["marker"]).risk > seen + 0.03


def test_observing_a_whole_stay_does_not_favour_short_ones():
    seen = run(known_network(node("death", 0.1)), observe=[{"column": "lab", "since": 2}])
    assert seen.risk == pytest.approx(0.6513, abs=0.01)
    assert (seen.to_frame().query("time >= 2")["lab"] == "yes").all()


def test_a_known_network_is_recovered_from_its_own_simulation(read):
    dynamics = known_network(node("death", [0.02, 0.2], before("lab")), 0.05)
    truth = run(dynamics, 3000)
    frame = truth.to_frame().reset_index().rename(columns={"patient": "id", "time": "day"})
    cohort = read(frame.assign(end=truth.ended[frame["id"]]))
    search = TwoSliceSearch.of(sequences_of(cohort), "death", cohort.study)
    learned = search.dynamics()
    arcs = arcs_table(search.searches, learned.transition.additive.values(), 2, 0, 1)
    assert set(zip(arcs["parent"], arcs["child"], strict=True)) == set(dynamics.transition.edges)
    stays = run(learned)
    lab = stays.codes[[variable.name for variable in learned.variables].index("lab")]
    earlier, later = lab[:, :-1][lab[:, 1:] >= 0], lab[:, 1:][lab[:, 1:] >= 0]
    assert [later[earlier == state].mean() for state in (0, 1)] == pytest.approx(
        [0.2, 0.7], abs=0.02
    )
    assert stays.risk == pytest.approx(truth.risk, abs=0.02)
    # Neither the hidden outlook nor a hazard's weak terms make a cause of a mere sign.
    for setting in (["lab"], ["sign"], ["marker"]):
        expected = run(dynamics, intervene=setting).risk
        assert run(learned, intervene=setting).risk == pytest.approx(expected, abs=0.03)


def test_a_scenario_is_checked_on_the_real_patients_who_fit_it(read):
    dynamics = known_network(node("death", [0.02, 0.2], before("lab")), 0.05)
    truth = run(dynamics, 30_000)
    frame = truth.to_frame().reset_index().rename(columns={"patient": "id", "time": "day"})
    real = sequences_of(read(frame.assign(end=truth.ended[frame["id"]])))

    def checked(**conditions):
        return observed_risk(
            real, ScenarioStates(dynamics, Clock(1), Scenario(name="", **conditions))
        )

    staying = 0.98 * 0.95
    risk, _ = checked(observe=[{"column": "lab", "equals": "no"}])
    assert risk == pytest.approx(0.02 * (1 - staying**10) / (1 - staying), abs=0.015)
    assert checked(intervene=["lab"]) is None


def test_static_arcs_are_learned_from_one_row_per_patient(invent, read):
    cohort = read(invent())
    searches = TwoSliceSearch.of(sequences := sequences_of(cohort), "death", cohort.study)
    assert len(searches.static.patient) == len(set(searches.static.patient)) == 300
    assert set(searches.static.coded) == {"age", "sex"}
    # No pair spans patients: each gives one fewer than their completed slices.
    assert (
        np.bincount(searches.transitions.patient, minlength=300).tolist()
        == (sequences.ended - 1).tolist()
    )


def test_only_the_descriptive_mode_fills_backward(invent, read, build, results):
    frame = invent()
    frame["late"] = (frame["noise"] + 100 * frame["death"]).where(frame["day"] == 3)
    cohort = read(frame)
    sequences = sequences_of(cohort)
    row = [variable.name for variable in sequences.variables].index("late")
    assert (sequences.codes[row, :, :3] == -1).all()
    static, transitions = descriptive_searches(sequences, "death", cohort.study)
    assert "death" in static.children
    assert np.corrcoef(transitions.coded["late"][1], transitions.coded["death"][1])[0, 1] > 0.5
    described = build(invent(), landmark=2, study=Study(timeline={"descriptive": True}))
    assert "The descriptive network" in [
        str(section.title) for section in described.report.sections
    ]
    assert described.model.predict(invent()).equals(results.model.predict(invent()))


def test_worst_values_thresholds_by_sex_and_a_level_for_not_measured(invent, read):
    frame = invent()
    frame["marker"] *= -1
    frame["hdl"] = np.where(frame["day"] % 2, 45, 60) + frame["id"] % 3
    frame["spo2"] = frame["noise"].where(frame["id"] % 3 > 0)
    states = {
        "hdl": {"by": "sex", "thresholds": {"m": [40], "f": [50]}, "names": ["low", "normal"]},
        "spo2": {"not_measured": "not needed", "when": [{"column": "age", "below": 60}]},
    }
    variables = {"hdl": {"worse": "low"}, "spo2": {"thresholds": [90, 94]}}
    cohort = read(frame, {"timeline": {"states": states}, "variables": variables}, width=2)
    patient, _ = sequence_patients(cohort)
    sequences, people = sequences_of(cohort), frame.drop_duplicates("id").iloc[patient]
    found = {
        v.name: (v, codes[:, 0])
        for v, codes in zip(sequences.variables, sequences.codes, strict=True)
    }
    assert found["marker"][0].worse == "low"
    assert ((found["hdl"][1] == 0) == (people["sex"] == "f") & (people["end"] > 1)).all()
    assert found["spo2"][0].states[-1] == "not needed"
    assert ((found["spo2"][1] == 3) == (people["id"] % 3 == 0) & (people["age"] < 60)).all()


def test_held_out_patients_have_no_say_in_states_or_directions(invent, read):
    frame, learned = invent(), []
    for factor in (1, -30):
        cohort = read(frame.assign(marker=frame["marker"] * np.where(frame["id"] > 200, factor, 1)))
        patient, slices = sequence_patients(cohort)
        learned.append(learn_sequences(cohort, patient, slices, patient < 200).variables)
    assert learned[0] == learned[1]


def test_prototypes_are_not_fooled_by_length(read, results):
    random, n = np.random.default_rng(0), 800
    dead = random.random(n) < 0.5
    lengths = np.where(dead, random.integers(3, 10, n), 10)
    patient, day = np.nonzero(np.arange(10) < lengths[:, None])
    frame = pd.DataFrame(random.normal(size=(len(day), 5)), columns=list("abcde"))
    cohort = read(frame.assign(id=patient, day=day, end=lengths[patient], death=dead[patient]))
    patient, slices = sequence_patients(cohort)
    check = check_prototypes(cohort, patient, slices, patient % 2, 0, 1)
    assert check.auc.value == pytest.approx(0.5, abs=0.06)
    assert results.summary["prototypes"]["auc"] > 0.7


def test_simulated_stays_agree_with_the_observed(results):
    figures = results.summary["simulation"]
    for kind, tolerance in (("untuned", 0.03), ("simulated", 0.015)):
        assert figures[f"{kind}_risk"] == pytest.approx(figures["observed_risk"], abs=tolerance)
        assert figures[f"{kind}_stay"] == pytest.approx(figures["observed_stay"], rel=0.05)


def test_scenarios_from_a_saved_model(results, tmp_path):
    model = bayeside.load(results.model.save(tmp_path / "model.json"))
    men = [{"column": "sex", "equals": "m"}]
    low = model.simulate(2000, baseline=men, intervene=[{"column": "marker", "below": 45}])
    high = model.simulate(
        2000, baseline=men, intervene=[{"column": "marker", "above": 55, "since": 2}]
    )
    assert high.risk > low.risk + 0.2
    assert set(high.to_frame()["sex"]) == {"m"}
    for conditions, message in (
        ([{"column": "markr", "above": 1}], "Did you mean 'marker'"),
        ([{"column": "marker", "above": 900}], "no state"),
        ([{"column": "marker", "abov": 1}], "abov"),
        ([{"column": "marker", "above": 55, "since": 99}], "must cover"),
        ([{"column": "marker", "above": 55}, {"column": "marker", "below": 45}], "two things"),
    ):
        with pytest.raises(DataError, match=message):
            model.simulate(100, observe=conditions)


def test_the_report_allows_only_its_own_script(invent, build, tmp_path):
    hostile = "<script>alert(1)</script>"
    build(invent(150).rename(columns={"marker": hostile}), out=tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    (script,) = re.findall("<script>(.*?)</script>", page)
    assert base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() in page
    assert hostile not in page
    assert 'type="range"' in page


def test_the_demo():
    summary = bayeside.demo("timeline", quick=True).summary
    assert summary["outcomes"]["status"]["auc"] > 0.85
    steady, rising = summary["scenarios"].values()
    # Within five years, 6% and 21% of the trial's patients with such bilirubins died.
    assert steady < 0.15
    assert 2 * steady < rising < 0.35
