"""Times, statuses and horizons, from the file to the risks. Patients are invented."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from cohort.followed import DAYS, aalen_johansen, followed

import bayeside
from bayeside import Study
from bayeside.cli import main
from bayeside.core.errors import DataError
from bayeside.model.format.storage import open_model
from bayeside.study.durations import Duration
from bayeside.workflows.answering import asking

LIGHT = {"quick": True, "model_only": True}


def built(frame, **options):
    return bayeside.cohort(frame, "status", **(DAYS | LIGHT | options))


@cache
def two_horizons():
    return built(followed(300)[0], horizon=["3y", 180])


def codes(frame, **options):
    return [question.code for question in bayeside.review(frame, "status", **options).questions]


def with_dates(frame):
    entry = pd.Series(pd.date_range("2015", periods=len(frame)))
    return frame.drop(columns="days").assign(
        entry=entry, exit=entry + pd.to_timedelta(frame["days"], "D")
    )


@pytest.mark.parametrize(
    ("typed", "unit", "said"),
    [
        (1825, "days", "5 years"),
        (1826, "days", "5 years"),
        (28, "days", "28 days"),
        (12, "months", "1 year"),
        (18, "months", "18 months"),
        ("1,5 ans", None, "1.5 years"),
        ("48h", None, "48 hours"),
        ("6 Monate", None, "6 months"),
    ],
)
def test_a_horizon_is_said_as_a_person_would(typed, unit, said):
    read = Duration.read(typed)
    assert str(read._replace(unit=read.unit or unit).spoken().words) == said


@pytest.mark.parametrize("typed", [0, -1, "soon", "5 kg", "1,825", "6m", float("nan")])
def test_what_is_no_horizon_is_refused(typed):
    with pytest.raises(DataError, match="is no horizon"):
        built(followed(100)[0], horizon=typed)


def test_each_horizon_has_its_columns_its_label_and_its_validation(tmp_path):
    results, new = two_horizons(), followed(50, 1, gaps=0.3)[0]
    risks = bayeside.load(results.model.save(tmp_path / "model.json")).predict(new)
    assert [*risks] == ["risk", "low", "high", "risk_at_180", "low_at_180", "high_at_180", "flag"]
    pd.testing.assert_frame_equal(risks, results.model.predict(new))
    assert (risks["risk_at_180"] < risks["risk"]).all()
    assert list(results.performance) == ["status", "status_at_180"]
    study = open_model(results.model).study
    assert study.label("status") == "status within 3 years"
    assert study.label("status_at_180", "fr") == "status à 180 jours"


def test_a_study_s_own_label_never_loses_the_horizon():
    study = Study.model_validate({"outcomes": {"status": {"label": "Death"}}})
    text = str(bayeside.validate(two_horizons().model, followed(300, 1)[0], study=study))
    assert "Death within 3 years" in text and "Death within 180 days" in text


def test_days_months_and_dates_give_one_model():
    frame = followed(300)[0]
    months = frame.assign(days=frame["days"] / 30.4375).rename(columns={"days": "Suivi (mois)"})
    expected = built(frame, horizon="2y").model.predict(frame)["risk"]
    dated = built(with_dates(frame), time="exit", start="entry", horizon="24 months").model
    pd.testing.assert_series_equal(dated.predict(frame)["risk"], expected)
    # The grid of times is rounded in the file's own unit.
    monthly = built(months, time="Suivi (mois)", horizon=24).model
    np.testing.assert_allclose(monthly.predict(frame)["risk"], expected, atol=0.015)
    later = followed(300, 1)[0]
    found = [
        bayeside.validate(monthly, later, time="days").performance["status"],
        bayeside.validate(monthly, with_dates(later), time="exit", start="entry").performance[
            "status"
        ],
        bayeside.validate(dated, later, time="days").performance["status"],
    ]
    assert {each.events for each in found} == {len(later.query("status == 1 and days <= 730"))}


def test_a_unit_is_asked_for_only_where_it_matters():
    frame = followed(300)[0].assign(status=lambda f: f["status"].map({0: "lost", 1: "died"}))
    study = Study.model_validate({"outcomes": {"status": {"censored": ["lost"]}}})
    bare, dated = frame.rename(columns={"days": "t"}), {"time": "exit", "start": "entry"}
    assert codes(bare, time="t", horizon=400, study=study) == []
    assert codes(bare, time="t", horizon="2y", study=study) == ["cohort.time_unit.which"]
    assert codes(with_dates(frame), horizon=3, study=study, **dated) == [
        "cohort.time_unit.of_horizon"
    ]
    assert codes(with_dates(frame), horizon=400, study=study, **dated) == []
    asked = codes(with_dates(frame), time="exit", horizon="2y", study=study)
    assert asked == ["cohort.follow_up.which_start"]


@pytest.mark.parametrize(
    ("value", "heading", "suggested"),
    [
        (0, "days", "censored"),
        ("alive", "days", "censored"),
        ("censored", "days", "censored"),
        ("discharged", "days", "competing"),
        (0, "length of stay", "competing"),
        ("greffe", "days", None),
    ],
)
def test_each_other_value_is_asked_about(value, heading, suggested):
    frame = followed(200)[0].rename(columns={"days": heading})
    frame["status"] = frame["status"].map({0: value, 1: "died" if value else 1})
    (question,) = bayeside.review(frame, "status", time=heading, horizon=400).questions
    placed = [next(iter(choice.patch["outcomes"]["status"])) for choice in question.choices]
    assert placed[-2:] in (["censored", "competing"], ["competing", "unknown"])
    assert question.suggested == (suggested and question.choices[placed.index(suggested)])
    for choice in question.choices:
        assert not codes(frame, time=heading, horizon=400, study=Study().answered(choice))


def test_a_competing_event_is_not_censoring():
    frame = followed(1500, competing=1 / 500)[0]
    risk = built(frame, event=1, competing=2, horizon=1000).model.predict(frame)["risk"].mean()
    kinds = frame["days"], frame["status"] == 1
    assert risk == pytest.approx(aalen_johansen(*kinds, frame["status"] == 0, 1000), abs=0.01)
    assert risk < aalen_johansen(*kinds, frame["status"] != 1, 1000) - 0.1


def test_follow_up_that_stops_at_365_days_reaches_a_year():
    frame = followed(300, longest=1e9)[0]
    frame.loc[frame["days"] > 365, ["days", "status"]] = 365, 0
    assert built(frame, horizon="1 year").performance["status"].events == frame["status"].sum()


def test_each_refusal_names_its_cause():
    frame = followed(200)[0]
    with pytest.raises(DataError, match="2 times of follow-up are negative"):
        built(frame.assign(days=[-1, -5, *frame["days"][2:]]), horizon=400)
    backwards = with_dates(frame.assign(days=[-1, *frame["days"][1:]]))
    with pytest.raises(DataError, match="ends before it starts in 'entry'"):
        built(backwards, time="exit", start="entry", horizon="1y")
    with pytest.raises(DataError, match=r"almost nobody was followed .* within 10 years"):
        built(frame, horizon=["1y", "10y"])
    untimed = frame.assign(days=frame["days"].mask((frame["status"] == 0) & (frame.index < 70)))
    with pytest.raises(DataError, match="would bias every risk"):
        built(untimed, horizon=400)
    with pytest.raises(DataError, match="method of tables"):
        built(frame, horizon=400, method="tables")
    with pytest.raises(DataError, match="cases and controls"):
        built(frame, horizon=400, prevalence=0.1)


def test_a_model_is_judged_at_its_own_horizons_only():
    model, later = two_horizons().model, followed(300, 1)[0]
    with pytest.raises(DataError, match="cannot be checked or updated at a horizon of 90"):
        bayeside.validate(model, later, horizon=90)
    with pytest.raises(DataError, match="within 400 days"):
        bayeside.validate(model, later, against=built(followed(300, 2)[0], horizon=400).model)
    same = built(followed(300, 2)[0], horizon=180).model
    assert "status within 180 days" in str(bayeside.validate(model, later, against=same))
    recent = followed(300, 1, longest=400)[0]
    assert list(bayeside.validate(model, recent).performance) == ["status_at_180"]


def errors(model, shift=0.0, **columns):
    new, truth = followed(1000, 99, shift=shift)
    risks = model.predict(new.assign(**columns))
    return [
        np.abs(risks[c] - truth(t)).mean() for c, t in (("risk", 1095.75), ("risk_at_180", 180))
    ]


def test_an_update_with_censored_patients_is_near_the_fit_to_all_of_them():
    batch = followed(600, 1)[0]
    updated = two_horizons().model.update(batch)
    pooled = built(
        pd.concat([followed(300)[0], batch], ignore_index=True), horizon=["3y", 180]
    ).model
    ours, theirs = (model.predict(batch).filter(like="risk") for model in (updated, pooled))
    assert (ours - theirs).abs().mean().max() < 0.02
    assert (ours["risk_at_180"] < ours["risk"]).all()


@pytest.mark.parametrize("longest", [2500, 500])
def test_an_update_follows_a_sicker_batch_even_to_a_horizon_that_it_does_not_reach(longest):
    model, batch = two_horizons().model, followed(800, 1, shift=1, longest=longest, gaps=0.1)[0]
    assert min(errors(model, 1)) > 0.12 and max(errors(model.update(batch), 1)) < 0.06


def test_the_register_given_again_with_longer_follow_up_counts_nobody_twice():
    early, late = followed(400, longest=1500)[0], followed(400, longest=3000)[0]
    assert (early["status"] != late["status"]).sum() > 20
    model = built(early[:300], horizon=400).model
    assert open_model(model.update(late, accept=True)).sources[-1].size == 100


def test_sites_share_effects_and_keep_their_own_baselines_whether_or_not_rows_are_pooled():
    shifts = {"A": -1, "B": 0, "C": 0.5, "D": 1}
    parts = [
        followed(250, n, shift=s)[0].assign(centre=c) for n, (c, s) in enumerate(shifts.items())
    ]
    options = {"horizon": ["3y", 180], "site": "centre"}
    chain = built(parts[0], **options).model
    for part in parts[1:]:
        chain = chain.update(part)
    for model in (built(pd.concat(parts, ignore_index=True), **options).model, chain):
        assert max(*errors(model, 1, centre="D"), *errors(model, -1, centre="A")) < 0.06


def test_the_command_line(tmp_path):
    followed(200, competing=1 / 2000)[0].to_csv(file := tmp_path / "register.csv", index=False)
    options = "--outcome status --event 1 --competing 2 --time days --horizon 2y --horizon 0.5y"
    light = "--accept --quick --jobs 1 --max-inputs 2"
    assert not main(
        ["cohort", str(file), *options.split(), *light.split(), "--out", str(tmp_path / "m")]
    )
    summary = json.loads((tmp_path / "m/results.json").read_bytes())
    assert list(summary["outcomes"]) == ["status", "status_at_0.5y"]
    assert not main(["predict", str(tmp_path / "m"), str(file), "--out", str(tmp_path / "r.csv")])
    assert "high_at_0.5y" in pd.read_csv(tmp_path / "r.csv")
    assert set(bayeside.load(tmp_path / "m").inputs) == {"x1", "x2"}


def test_a_mistyped_column_of_times_is_mended_by_an_answer():
    with asking(lambda questions: [question.choices[0] for question in questions]):
        found = bayeside.validate(
            two_horizons().model, followed(300, 1)[0].rename(columns={"days": "time"}), time="tiem"
        )
    assert found.performance["status"].n == 300
