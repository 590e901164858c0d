"""The printed model is the model: risks worked out from it by hand are those of `predict`."""

import numpy as np
import pandas as pd
import pytest
from invented import patients
from scipy.special import expit, logit

import bayeside
from bayeside.network import TableNode
from bayeside.network.tables import Tables
from bayeside.reading.levels import _in_order
from bayeside.report import ReportTable


def tables(results):
    return {b.name: b.data for b in results.report.blocks() if isinstance(b, ReportTable)}


@pytest.fixture(scope="module")
def results():
    return bayeside.cohort(patients(400)[0], "died", repeats=1, bootstraps=200, comparators=[])


def test_risks_by_hand_from_the_coefficients(results):
    new = patients(300, seed=5)[0].drop(columns="died")
    new.loc[0, ["age", "lactate"]] = 104, 9
    terms = results.model.coefficients()
    total = terms["coefficient"].iloc[0]
    for name, rows in terms[1:].groupby("variable"):
        if rows["level"].isna().all():
            total = total + np.interp(new[name], rows["value"], rows["coefficient"])
        else:
            levels = new[name].replace({0: "no", 1: "yes"})
            total = total + levels.map(rows.set_index("level")["coefficient"]).to_numpy(float)
        assert rows.loc[rows["reference"], "coefficient"].tolist() == [0]
    assert expit(total) == pytest.approx(results.model.predict(new)["risk"].to_numpy(), abs=1e-6)


def test_an_odds_ratio_is_that_of_two_patients_who_differ_in_one_input(results):
    patient = patients(1, seed=2)[0].drop(columns="died")
    for row in tables(results)["odds_ratios"].itertuples():
        pair = pd.concat([patient] * 2).assign(**{row.input: [row.value, row.reference]})
        ours, theirs = logit(results.model.predict(pair)["risk"])
        assert row.odds_ratio == pytest.approx(np.exp(ours - theirs), rel=1e-4)
        assert row.low <= row.odds_ratio <= row.high


def test_the_worked_patient_adds_up(results):
    worked = tables(results)["worked_patient"]
    risk, values = worked["term"].iloc[-1], worked[1:-1].set_index("variable")["value"]
    assert expit(worked["term"][:-1].sum()) == pytest.approx(risk, abs=1e-6)
    assert results.model.predict(values.to_frame().T)["risk"].item() == pytest.approx(risk)


def test_a_model_of_tables_gives_risks_by_bayes_rule():
    frame = patients(400)[0][["confused", "ward", "died"]]
    model = bayeside.cohort(frame, "died", method="tables", quick=True).model
    entries, state = model.coefficients(), {"confused": "yes", "ward": "trauma"}

    def joint(died):
        world = state | {"died": died}
        return np.prod(
            [
                row.probability
                for row in entries.itertuples()
                if {(row.variable, row.level), *row.given} <= world.items()
            ]
        )

    risk = model.predict(pd.DataFrame([state]))["risk"].item()
    assert risk == pytest.approx(joint("yes") / (joint("yes") + joint("no")))


def test_the_bootstrap_interval_of_the_auc_is_near_delongs(results):
    said = next(b for b in results.report.blocks() if "bootstrap_auc" in getattr(b, "code", ""))
    ours, delong = said.parameters["auc"], said.parameters["own"]
    assert (ours.low, ours.high) == pytest.approx((delong.low, delong.high), abs=0.015)


def test_figures_by_fold_vary_as_a_tenth_of_the_patients_would(results):
    folds, whole = tables(results)["folds"].set_index("measure"), results.performance["died"]
    assert folds.loc["brier", "folds"] == 10
    assert folds.loc["brier", "mean"] == pytest.approx(whole["brier"].value)
    error = (whole["auc"].high - whole["auc"].low) / 3.92
    assert 0.5 < folds.loc["auc", "sd"] / (error * 10**0.5) < 2


def test_a_tables_entry_varies_as_a_proportion_does(results):
    entries = tables(results)["table_entries"]
    roots = entries[entries["given"] == ""]
    binomial = np.sqrt(roots["probability"] * (1 - roots["probability"]) / 400)
    assert len(roots) and roots["sd"].to_numpy() == pytest.approx(binomial.to_numpy(), rel=0.25)


@pytest.mark.parametrize(
    ("parents", "width"),
    [
        ({"a": []}, 0),
        ({"a": [], "b": "a", "c": "b"}, 1),
        ({"a": [], "b": [], "c": [], "d": "abc"}, 3),
        ({"a": [], "b": "a", "c": "a", "d": "b", "e": "cd"}, 2),
    ],
)
def test_treewidth(parents, width):
    nodes = [
        TableNode(name, ("no", "yes"), tuple(own), np.ones((2,) * (len(own) + 1)))
        for name, own in parents.items()
    ]
    assert Tables(nodes).treewidth == width


@pytest.mark.parametrize(
    "bands",
    [
        ["<5", "5-14", "15-49", "50+"],
        ["<40", ">=40"],
        ["≤2,5", "2,6 à 10", ">10"],
        ["moins de 18 ans", "18 à 64 ans", "65 ans et plus", "autre"],
        ["under $11k", "$11-25k", ">$50k"],
        ["<-2", "-2 to <-1", "-1 to <1", ">=1"],
        ["a2", "b1"],
    ],
)
def test_bands_sort_by_value(bands):
    assert _in_order(sorted(bands)) == _in_order(sorted(bands)[::-1]) == bands


def test_every_table_follows_the_one_ranking(results):
    found = tables(results)
    ranked = list(found["risk_curves"]["predictor"].unique())
    assert ranked != list(results.model.coefficients()["variable"].unique()[1:])
    assert list(found["odds_ratios"]["input"].unique()) == ranked
    assert list(found["coefficients"]["variable"].unique()) == ["intercept", *ranked]
    assert list(found["worked_patient"]["variable"]) == ["intercept", *ranked, "risk"]


def test_a_model_of_tables_opens_on_its_outcome_and_then_follows_the_ranking():
    found = tables(bayeside.demo("experts"))
    ranked = list(found["risk_curves"]["predictor"].unique())
    assert list(found["coefficients"]["variable"].unique()) == ["death", *ranked]
