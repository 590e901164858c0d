import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sites.hospitals import built, expected_loss, patients

import bayeside
from bayeside.model.format.storage import open_model


def passed(parts, model=None):
    for part in parts:
        if model is None:
            model = built(part, site="place").model
        else:
            model = model.update(part.drop(columns="place"), at=part["place"].iloc[0])
    return model


def by_site(frame):
    return [part for _, part in frame.groupby("place")]


@pytest.mark.parametrize("seed", [0, 1])
def test_a_file_passed_round_in_any_order_is_as_good_as_pooling(seed):
    frame, (later, truth) = patients(100, 10, seed)[0], patients(300, 10, 99)
    frame.loc[frame.index % 4 == 0, "second"] = np.nan
    parts = by_site(frame)
    pooled = expected_loss(built(frame, site="place").model, later, truth)
    forth, back = passed(parts), passed(parts[::-1])
    for model in (forth, back):
        assert expected_loss(model, later, truth) < pooled + 0.003
    assert (forth.predict(later)["risk"] - back.predict(later)["risk"]).abs().mean() < 0.02
    own = [later["place"] == part["place"].iloc[0] for part in parts]
    alone = [
        expected_loss(built(part.drop(columns="place")).model, later[rows], truth[rows])
        for part, rows in zip(parts, own, strict=True)
    ]
    assert expected_loss(forth, later, truth) < np.mean(alone) - 0.005


def test_a_site_can_come_back_and_a_batch_can_hold_several():
    frame = patients(200)[0]
    whole, halves = built(frame, site="place").model, built(frame[:400], site="place").model
    halves = halves.update(frame[400:700]).update(
        frame[700:].rename(columns={"place": "u"}), site="u"
    )
    once, thrice = (open_model(model).baselines() for model in (whole, halves))
    assert (thrice.names, thrice.patients, thrice.events) == (
        once.names,
        once.patients,
        once.events,
    )
    assert thrice.shifts == pytest.approx(once.shifts, abs=0.08)


def test_any_model_can_start_to_learn_sites():
    parts = by_site(patients(300)[0].drop(columns="marker"))
    model = passed(parts[1:], built(parts[0].drop(columns="place")).model)
    for part in parts[1:]:
        risks = model.predict(part, at=part["place"].iloc[0])["risk"]
        assert risks.mean() == pytest.approx(part["died"].mean(), abs=0.025)


def test_a_curve_grows_into_a_range_that_the_first_site_never_saw():
    rng = np.random.default_rng(0)

    def ward(name, low, high):
        age = rng.uniform(low, high, 600).round(1)
        died = rng.random(600) < expit(-2 + 0.05 * (age - 20).clip(0))
        return pd.DataFrame({"place": name, "age": age, "died": died.astype(int)})

    model = passed([ward("Children", 1, 14), ward("Adults", 16, 85)])
    risks = model.predict(pd.DataFrame({"age": [25, 75], "place": "Adults"}))
    assert risks["risk"].to_numpy() == pytest.approx(expit([-1.75, 0.75]), abs=0.08)
    assert risks["flag"].isna().all()


def test_the_commands_need_only_the_model_file(tmp_path, bayeside_command, monkeypatch):
    """Each hospital numbers its patients from 1, and the second records one thing more."""
    monkeypatch.chdir(tmp_path)
    first, second = (p.assign(id=range(1, 151)) for p in by_site(patients(150, 2)[0]))
    first.drop(columns=["place", "sign"]).to_csv("a.csv", index=False)
    second.drop(columns="place").to_csv("b.csv", index=False)
    quick = "--quick", "--jobs", 1
    ran = bayeside_command(
        "cohort", "a.csv", "--outcome", "died", "--at", "A", "--out", "a", *quick
    )
    assert ran.code == 0
    (tmp_path / "a/model.json").rename("sent.json")
    told = "--at", "B", "--new-predictors", "--language", "fr"
    ran = bayeside_command("update", "sent.json", "b.csv", *told, "--out", "b", *quick)
    assert ran.code == 0, ran.err
    model = bayeside.load("b")
    assert model.sites == ("A", "B") and set(model.inputs) == {"first", "second", "marker", "sign"}
    assert open_model(model).baselines().patients == (150, 150)
    assert "Quiconque le détient" in (tmp_path / "b/report.html").read_text(encoding="utf-8")


def test_sites_may_share_patients_numbers_but_a_batch_counts_once():
    parts = [part.assign(id=range(1, 151)) for part in by_site(patients(150, 3)[0])]
    model = passed(parts)
    assert open_model(model).baselines().patients == (150, 150, 150)
    for name in ("Hôpital B", "Hospital B"):
        with pytest.raises(bayeside.DataError, match="already"):
            model.update(parts[1].drop(columns="place"), at=name)


def test_the_file_keeps_no_average_of_a_small_site():
    frame = patients(100)[0]
    frame.loc[:5, ["place", "first"]] = "Small", 2.5
    sums = open_model(built(frame, site="place").model).history.states["died"].sites
    small = sums.information[sums.names.index("Small")]
    everyone = sums.information[:, 1:].sum(0) / sums.information[:, 0].sum()
    assert small[1:] / small[0] == pytest.approx(everyone, abs=0.15)
