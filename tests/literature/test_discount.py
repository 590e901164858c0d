"""Crude ratios discounted for overlap, and what is asked about the local patients."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import bayeside
from bayeside import Study
from bayeside.core.questions import OpenQuestions
from bayeside.model.discount import CORRELATION
from bayeside.model.format.storage import open_model
from bayeside.model.points import scorecard
from bayeside.workflows.answering import Rehearsed, rehearsing
from bayeside.workflows.demo import demo_inputs
from bayeside.workflows.editing import completed

JUTZELER = Path(__file__).with_name("studies") / "jutzeler.toml"
ALIKE = pd.DataFrame({"factor": list("abc"), "log_or": 1.0, "se": 0.1})
ALONE = pd.DataFrame(np.vstack([np.zeros(3), np.eye(3)]), columns=list("abc"))
KEPT = 1 / (1 + 2 * CORRELATION)


def log_ratios(model):
    log_odds = logit(model.predict(ALONE)["risk"].to_numpy())
    return log_odds[1:] - log_odds[0]


def width(model):
    found = model.predict(ALONE)
    return logit(found["high"]) - logit(found["low"])


def asked(*arguments, **options):
    with rehearsing(), pytest.raises(Rehearsed) as stopped:
        bayeside.literature(*arguments, **options)
    assert stopped.value.found.error is None
    return [*stopped.value.found.questions, *stopped.value.found.assumptions]


def test_crude_ratios_are_discounted_and_keep_their_points():
    study = Study(literature={"factors": {name: {"frequency": 0.3} for name in "abc"}})
    results = bayeside.literature(ALIKE, 0.2, study=study)
    new, old = results.model, bayeside.literature(ALIKE, 0.2, study=study, undiscounted=True).model
    assert log_ratios(new) == pytest.approx([KEPT] * 3)
    assert log_ratios(old) == pytest.approx([1] * 3)
    assert [points[1] for points in new.pooled.points.values()] == pytest.approx([100] * 3)
    risks = new.predict(ALONE)["risk"]
    assert new.pooled.risk_at(np.array([0, 100]))[:, 0] == pytest.approx(risks[:2].to_numpy())
    assert open_model(new).risks(pd.DataFrame(index=[0])) == pytest.approx(0.2)
    assert (width(new) > width(old)).all()
    assert [f.points for f in scorecard(new).findings] == [
        f.points for f in scorecard(old).findings
    ]
    assert f"counts for {KEPT:.0%} of its weight" in str(results)


def test_adjusted_ratios_are_not_discounted():
    assert log_ratios(bayeside.literature(ALIKE.assign(adjusted="yes"), 0.2).model) == (
        pytest.approx([1] * 3)
    )
    mixed = bayeside.literature(ALIKE.assign(adjusted=["yes", "no", "no"]), 0.2).model
    assert log_ratios(mixed) == pytest.approx([1, KEPT, KEPT])
    points = [each[1] for each in mixed.pooled.points.values()]
    assert points == pytest.approx(100 * log_ratios(mixed))


def test_ratios_that_a_cohort_corrects_are_discounted_only_for_their_error():
    cohort = pd.DataFrame({"a": [0, 0, 1, 1] * 50, "b": [0, 1, 0, 1] * 50})
    results = bayeside.literature(ALIKE, 0.2, cohort=cohort)
    assert results.summary["literature"]["discounted"] == ["c"]
    whole = log_ratios(bayeside.literature(ALIKE, 0.2, cohort=cohort, undiscounted=True).model)
    assert (whole[:2] >= 1).all()
    # Three factors of nearly equal strength, with a correlation of 0.05 in place of 0.2.
    assert log_ratios(results.model)[:2] == pytest.approx(whole[:2] / 1.1, rel=0.04)


def test_the_papers_scale_and_the_study_key_turn_it_off():
    paper = bayeside.literature(ALIKE, scale="paper").model
    assert open_model(paper).network["outcome"].weights[-3:] == pytest.approx([3.24] * 3)
    model = bayeside.literature(ALIKE, 0.2, study=Study(literature={"undiscounted": True})).model
    assert log_ratios(model) == pytest.approx([1] * 3)


@pytest.mark.parametrize("kind", ["experts", "literature"])
def test_undiscounted_gives_the_first_releases_figures(kind):
    old = bayeside.load(Path(__file__).parents[1] / "released" / "1" / kind / "model.json")
    new = bayeside.demo(kind, undiscounted=True, quick=True).model
    names = [name for name in old.inputs if name != "variant"]
    cells = np.random.default_rng(0).choice([0, 1, np.nan], (50, len(names)))
    patients = pd.DataFrame(cells, columns=names)
    pd.testing.assert_frame_equal(new.predict(patients), old.predict(patients), rtol=1e-9)


def test_a_missing_prevalence_is_asked_for():
    with pytest.raises(OpenQuestions) as raised:
        bayeside.literature(ALIKE, accept=True)
    (question,) = raised.value.questions
    for typed in ("0,15", "15 %"):
        study = Study().answered(completed(question.choices[0], typed))
        model = open_model(bayeside.literature(ALIKE, study=study).model)
        assert model.risks(pd.DataFrame(index=[0])) == pytest.approx(0.15)


def test_each_frequency_is_asked_for_until_it_is_answered():
    first, second, third = asked(ALIKE, 0.2)
    assert not first.blocks
    study = Study().answered(completed(first.choices[1], "0.6"), second.suggested)
    assert asked(ALIKE, 0.2, study=study) == [third]
    model = bayeside.literature(ALIKE, 0.2, study=study).model
    assert [model.network[n].probabilities[1] for n in "abc"] == pytest.approx([0.6, 0.2, 0.2])
    file, study, _ = demo_inputs("literature")
    assert not asked(file, study=study)


def test_each_level_is_asked_for():
    levels = ALIKE[:2].assign(factor="care", level=["ward", "icu"], reference_level="home")
    first, _ = asked(levels, 0.2)
    study = Study().answered(completed(first.choices[1], "0.3"))
    (rest,) = (question for question in asked(levels, 0.2, study=study) if question.blocks)
    study = study.answered(completed(rest.choices[0], "0.1"))
    assert not asked(levels, 0.2, study=study)
    shares = bayeside.literature(levels, 0.2, study=study).model.network["care"].probabilities
    assert shares == pytest.approx([0.6, 0.3, 0.1])


def test_frequencies_that_are_not_local_widen_the_interval_for_a_new_setting():
    def baseline_variance(**options):
        model = bayeside.literature(ALIKE.assign(adjusted="yes"), 0.2, **options).model
        return model.network["outcome"].new_setting_variance[0]

    # Three weights of 1, each for a share of 0.2, beside the baseline's own spread of 0.5.
    expected = 1 + (3 * 0.2 * 0.8) ** 2 / 0.5**2
    widening = baseline_variance() / baseline_variance(undiscounted=True)
    assert widening == pytest.approx(expected, rel=0.02)


def test_catanzaro_with_and_without_its_own_frequencies(data):
    studies = data / "studies" / "Meta_analysis_survivor_death.csv"
    register = data / "cohorts" / "covid_catanzaro.csv"
    model = bayeside.literature(studies, 0.15, study=JUTZELER, quick=True).model
    checked = bayeside.validate(model, register, "death")
    assert 0.8 < checked.performance["death"]["calibration_slope"].value < 1.25
    bands = pd.DataFrame(checked.summary["goodness_of_fit"]["bands"])
    assert bands["observed"].between(bands["predictive_low"], bands["predictive_high"]).all()

    shares = (model.prepare(register)[list(model.inputs)] == "yes").mean()
    questions = [q for q in asked(studies, 0.15, study=JUTZELER) if "ask_share.counts" in q.code]
    answers = (q.choices[1].filled(shares[q.message.parameters["finding"]]) for q in questions)
    study = bayeside.reading.load_study(JUTZELER).answered(*answers)
    local = bayeside.literature(studies, 0.15, study=study, quick=True).model
    assert local.predict(register)["risk"].mean() == pytest.approx(0.15, abs=0.01)

    corrected = bayeside.literature(studies, 0.15, study=JUTZELER, cohort=register, quick=True)
    checked = bayeside.validate(corrected.model, register, "death")
    assert 0.8 < checked.performance["death"]["calibration_slope"].value < 1.25


@pytest.mark.parametrize(
    ("patch", "table"),
    [
        ({"rename": {"x (2)": "se"}}, "factor,log_or,x,x\na,1,9,0.1\n"),
        ({"variables": {"x (2)": {"role": "ignore"}}}, "factor,log_or,se,x,x\na,1,0.1,u,RR\n"),
    ],
)
def test_the_choices_for_a_repeated_heading_take_effect(tmp_path, patch, table):
    (file := tmp_path / "studies.csv").write_text(table)
    study = Study().patched(patch)
    assert not [q for q in asked(file, 0.2, study=study) if "repeated" in q.code]
    model = bayeside.literature(file, 0.2, study=study).model
    assert model.pooled.points["a"][1] == pytest.approx(100, abs=1e-3)
