"""Sites as registers really hold them. Patients are invented."""

import numpy as np
import pandas as pd
import pytest
from sites.hospitals import built, patients

import bayeside
from bayeside.workflows.answering import asking

QUICK = {"quick": True, "model_only": True, "accept": True}


def test_punctuation_does_not_part_a_site():
    frame = patients(100, 2)[0]
    spellings = np.resize(["Saint-Étienne", "saint etienne", "Saint-Étienne"], len(frame))
    frame["place"] = np.where(frame["place"] == "Hôpital A", spellings, "Lyon")
    model = built(frame, site="place").model
    assert model.sites == ("Lyon", "Saint-Étienne")
    one, other = (model.predict(frame[:3], at=at)["risk"] for at in spellings[:2])
    assert one.tolist() == other.tolist()


@pytest.mark.parametrize("variant", ["St-Étienne", "Saint-Etiene"])
@pytest.mark.parametrize("answer", [0, 1])
def test_a_slip_or_a_contraction_is_asked_about(variant, answer):
    frame = patients(100, 3)[0]
    names = {"Hôpital A": "Saint-Étienne", "Hôpital B": "Saint-Denis", "Hôpital C": "Lyon"}
    frame["place"] = frame["place"].map(names)
    frame.loc[frame.index[frame["place"] == "Saint-Étienne"][:10], "place"] = variant
    with pytest.raises(bayeside.DataError, match="same site"):
        built(frame, site="place")
    with asking(lambda questions: [each.choices[answer] for each in questions]):
        model = built(frame, site="place").model
    assert set(model.sites) == {*names.values(), *[variant] * answer}
    row = frame[:1].drop(columns="place")
    own, as_typed = model.predict(row, at="Saint-Étienne"), model.predict(row.assign(place=variant))
    assert (own["risk"].iloc[0] == pytest.approx(as_typed["risk"].iloc[0])) == (answer == 0)


def test_sites_of_like_size_that_are_a_letter_apart_stay_apart():
    frame = patients(100, 2)[0]
    frame["place"] = frame["place"].map({"Hôpital A": "Gambia", "Hôpital B": "Zambia"})
    assert built(frame, site="place").model.sites == ("Gambia", "Zambia")


@pytest.mark.parametrize("by_update", [False, True])
def test_a_site_that_follows_patients_less_long_gets_the_right_incidence(by_update):
    rng, count, discharge = np.random.default_rng(0), 12_000, 0.08
    site, marker = rng.choice(["Early", "Late"], count), rng.normal(size=count).clip(-3, 3)
    hazard = 0.015 * np.exp(0.5 * marker)
    lost = np.where(site == "Late", rng.uniform(0, 32, count), 40)
    times = np.array([lost, rng.exponential(1 / hazard), rng.exponential(1 / discharge, count)])
    frame = pd.DataFrame({"place": site, "marker": marker.round(2)})
    frame["patient_id"] = [f"P{number}" for number in range(count)]
    frame["days"] = times.min(axis=0).round(2)
    frame["status"] = np.array(["censored", "dead", "discharged"])[times.argmin(axis=0)]
    first = frame[:500] if by_update else frame
    model = bayeside.cohort(
        first, "status", time="days", horizon="30d", site="place", **QUICK
    ).model
    model = model.update(frame[500:], accept=True) if by_update else model
    truth = hazard / (hazard + discharge) * -np.expm1(-30 * (hazard + discharge))
    errors = pd.Series(model.predict(frame)["risk"].to_numpy() - truth).groupby(site).mean()
    assert errors.abs().max() < 0.01


def test_a_day_that_could_be_read_two_ways_is_only_asked_about():
    frame = patients(50, 2)[0].assign(admitted=pd.date_range("2023-01-01", periods=100))
    with pytest.raises(bayeside.DataError, match="which day") as raised:
        built(frame, split="admitted", holdout="01/03/2023")
    assert "0 patients" not in str(raised.value)
