"""What each value of an outcome means. All patients are invented."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from invented import patients

import bayeside
from bayeside.core.errors import DataError
from bayeside.evidence.cohort.enrolment import read_enrolment
from bayeside.reading import read_table
from bayeside.reading.outcomes import coding_of
from bayeside.study import Study
from bayeside.study.outcomes import PLACEMENTS
from bayeside.study.study import patch_into
from bayeside.workflows.answering import answered

CASES = Path(__file__).parents[1] / "cases" / "outcomes"


def accepted(source, outcome, event=None):
    return answered(lambda s: read_enrolment(source, outcome, event, s), Study(), accept=True).value


def grid(cells, **declared):
    study = Study.model_validate({"outcomes": {"y": declared}})
    found = coding_of(read_table(pd.DataFrame({"y": cells.split(",")}), study), "y").values
    shown = {v.value: v.placement or f"?{v.suggestion or ''}" for v in found}
    return ",".join(shown[cell] for cell in cells.split(","))


@pytest.mark.parametrize(
    ("cells", "declared", "wanted"),
    [
        ("0,1", {}, "no_event,event"),
        ("0,1", {"event": 0}, "event,no_event"),
        ("non,oui", {"event": 1}, "no_event,event"),
        ("1,2", {}, "?,?"),
        ("1,2", {"event": 2}, "no_event,event"),
        ("1,9", {"event": 1}, "event,?unknown"),
        ("0,1,9", {}, "no_event,event,?unknown"),
        ("0,1,2", {}, "?,?,?"),
        ("0,1,2", {"event": 2}, "?,?,event"),
        ("1", {"event": 2, "no_event": 1}, "no_event"),
        ("neg,pos", {}, "no_event,event"),
        ("Décédé,Guéri,Évadé,Transféré", {}, "event,no_event,?censored,?censored"),
        ("óbito,alta,fallecido", {}, "event,no_event,event"),
        ("died,lost", {"event": "died"}, "event,?censored"),
        ("died,cured,improved", {"event": "cured"}, "no_event,event,?event"),
        ("relapse,died,alive", {"event": "relapse"}, "event,?,no_event"),
        ("overleden,ontslagen,overgeplaatst", {"event": "overleden"}, "event,?,?"),
        ("died,ltx,alive", {"competing": "LTX"}, "event,competing,no_event"),
    ],
)
def test_only_what_is_sure_is_settled(cells, declared, wanted):
    assert grid(cells, **declared) == wanted


@pytest.mark.parametrize(("name", "column"), [("lost", "exit"), ("still_in_hospital", "outcome")])
def test_lost_and_open_cases_are_asked_about_and_left_out(name, column):
    path = CASES / f"{name}.csv"
    counts = pd.read_csv(path)[column].str.lower().value_counts()
    others = counts.drop(["died", "discharged"])
    asked = [q.message.parameters for q in bayeside.review(path, column).questions]
    assert {p["value"].lower(): p["count"] for p in asked} == others.to_dict()
    enrolment = accepted(path, column)
    assert enrolment.outcomes[column].counts == (counts["died"], counts["discharged"])
    assert enrolment.flow.without_outcome == others.sum()


@pytest.mark.parametrize("event", [None, "mort", ["mort", "died"]])
def test_several_values_may_be_the_event(event):
    assert accepted(CASES / "three_spellings.csv", "issue", event).outcomes["issue"].counts[0] == 50


@pytest.mark.parametrize("seed", range(12))
def test_any_answers_take_one_round_and_give_those_counts(seed):
    rng, frame = np.random.default_rng(seed), patients(300)[0].drop(columns="died")
    frame["end"] = rng.choice(["Died", "Home", "x", "y z", "9", "Lost"], 300)
    meant, choices = {"Died": "event", "Home": "no_event"}, []
    for question in bayeside.review(frame, "end").questions:
        number = rng.integers(5)
        meant[question.message.parameters["value"]] = PLACEMENTS[number]
        choices.append(question.choices[number])
    found = read_enrolment(frame, "end", None, Study().answered(*choices))
    placed = frame["end"].map(meant)
    wanted = (placed == "event").sum(), placed.isin(["no_event", "competing"]).sum()
    assert found.outcomes["end"].counts == wanted
    assert found.study.outcomes["end"].placements == meant


def test_a_patch_moves_a_value():
    tables = tomllib.loads('[outcomes.y]\nevent = 2\nno_event = [0, "1"]')
    patch_into(tables, {"outcomes": {"y": {"event": ["1"]}}})
    assert tables["outcomes"]["y"] == {"event": [2, "1"], "no_event": [0]}
    with pytest.raises(ValueError, match="listed under both"):
        Study.model_validate({"outcomes": {"y": {"event": "a", "unknown": "A"}}})


def test_a_misspelt_event_is_refused():
    with pytest.raises(DataError, match="'Dide' never occurs"):
        read_enrolment(CASES / "lost.csv", "exit", "Dide", Study())


def test_an_outcome_that_is_only_marked_asks_what_a_blank_means():
    frame = patients(200)[0]
    deaths = frame["died"].sum()
    frame["died"] = frame["died"].map({1: "Décédé"})
    (question,) = bayeside.review(frame, "died").questions
    found = read_enrolment(frame, "died", None, Study().answered(question.choices[0]))
    assert found.outcomes["died"].counts == (deaths, 200 - deaths)


def test_other_codes_under_the_same_heading_are_not_read_by_the_old_ones():
    frame, later = patients(200)[0], patients(150, 1)[0]
    model = bayeside.cohort(frame.assign(died=1 + frame["died"]), "died", event=2, quick=True).model
    with pytest.raises(bayeside.OpenQuestions, match="which value is the event") as raised:
        bayeside.validate(model, later)
    study = Study().answered(raised.value.questions[0].choices[0])
    checked = bayeside.validate(model, later, study=study)
    assert checked.performance["died"].events == later["died"].sum()


def test_a_model_remembers_the_coding():
    frame, later = patients(200)[0], patients(150, 1)[0]
    results = bayeside.cohort(frame.assign(died=1 - frame["died"]), "died", event="0", quick=True)
    assert "The event is “0”" in str(results)
    checked = bayeside.validate(results.model, later.assign(died=1 - later["died"]))
    assert checked.performance["died"].events == later["died"].sum()
    with pytest.raises(bayeside.OpenQuestions, match="which value is the event"):
        bayeside.validate(results.model, later.rename(columns={"died": "end"}), "end")


def test_an_update_remembers_the_coding_and_doubts_a_column_of_survival():
    model = bayeside.cohort(patients(200)[0], "died", quick=True).model
    one, two = (patients(100, seed)[0] for seed in (1, 2))
    deaths = two["died"].sum()
    one, two = (f.assign(died=1 - f["died"]).rename(columns={"died": "final"}) for f in (one, two))
    updated = bayeside.update(model, one, "final", event="0", quick=True).model
    assert bayeside.validate(updated, two, "final").performance["died"].events == deaths
    with pytest.raises(bayeside.OpenQuestions, match="other way round"):
        bayeside.update(model, two.rename(columns={"final": "survived"}), "survived")
