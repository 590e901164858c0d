"""Hypothetical cases. All of these are invented: the paper did not publish its own."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import bayeside
from bayeside import DataError, Study
from bayeside.model.format.storage import open_model
from bayeside.validation.decisions import Confusion, kappa

STUDY = Study(experts={"cutoff": 0.4})


def test_invented_cases_with_the_counts_of_table_8(answers, profiles, saved_table, tmp_path):
    high, low = (profiles[(profiles["p_death"] >= 0.4) == side] for side in (True, False))
    cases = (
        pd.concat([high[:38], low[:4]])
        .iloc[:, :8]
        .assign(consensus=["death"] * 39 + ["survival"] * 3)
    )
    results = bayeside.experts(answers, cases=cases, study=STUDY, out=tmp_path)
    summary = json.loads((tmp_path / "results.json").read_text())
    found = summary["hypothetical_cases"]
    assert [found[name] for name in ("tp", "fp", "fn", "tn")] == [38, 0, 1, 3]
    assert found["kappa"] == pytest.approx(0.8444, abs=5e-5)
    assert found["specificity_low"] == pytest.approx(0.2924, abs=5e-5)
    assert found["constant_accuracy"] == pytest.approx(39 / 42)
    scan = saved_table(results, "cases_cutoffs")
    assert (scan["tp"] + scan["fn"]).tolist() == [39] * 9
    assert summary["outcomes"] == {}
    assert "This model has never been checked on patients." in bayeside.load(tmp_path).describe()


def test_kappas_and_consensus_over_two_rounds(answers, profiles, saved_table):
    generator = np.random.default_rng(0)
    chosen = profiles.sample(30, random_state=0)
    risks = chosen["p_death"].to_numpy()
    verdicts = (generator.random((2, 4, 30)) < risks).astype(int)
    rounds = [
        chosen.iloc[:, :8].assign(
            case=range(30), round=turn, **dict(zip("ABCD", said, strict=True))
        )
        for turn, said in enumerate(verdicts, 1)
    ]
    results = bayeside.experts(answers, cases=pd.concat(rounds), study=STUDY)
    kappas = saved_table(results, "cases_kappas").set_index(["rater", "other"])["kappa"]
    assert len(kappas) == 4 + 6 + 4
    assert kappas["B", "B"] == pytest.approx(cohen_kappa_score(*verdicts[:, 1]))
    assert kappas["A", "D"] == pytest.approx(cohen_kappa_score(verdicts[1, 0], verdicts[1, 3]))
    assert kappas["C", "model"] == pytest.approx(cohen_kappa_score(verdicts[1, 2], risks >= 0.4))
    votes = verdicts[1].sum(axis=0)
    np.testing.assert_array_equal(
        saved_table(results, "cases")["consensus"], np.where(votes == 2, np.nan, votes > 2)
    )


def test_counted_ratings_are_cut_once_and_no_cutoff_is_tuned(answers, saved_table):
    cases = pd.DataFrame(
        {
            "present": ["F3 F6 F7", "F1, F2; F3", "none"],
            "out_of": 10,
            "A": [7, 5, 1],
            "B": [9, 3, 0],
        }
    )
    declared = bayeside.experts(answers, cases=cases, study=STUDY)
    assert saved_table(declared, "cases")["consensus"].tolist() == [1, 1, 0]
    assert saved_table(declared, "cases")["risk"].tolist() == pytest.approx(
        [0.740, 0.355, 0.006], abs=5e-4
    )
    plain = bayeside.experts(answers, cases=cases)
    assert saved_table(plain, "cases")["consensus"].tolist() == [1, 0, 0]
    assert open_model(plain.model).target().cutoff is None


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ({"present": ["F1 F76"], "A": "yes"}, "'F1 F76' is not one of the factors"),
        ({"present": ["F1"], "A": 7}, "neither yes nor no"),
        ({"present": ["F1"], "A": 7, "out_of": 6}, "'7' out of '6'"),
        ({"present": ["F1"], "A": None}, "No case has been rated"),
        ({"present": ["F1"], "A": "yes", "B": "no"}, "evenly split"),
        ({"present": ["F1"], "A": "yes", "round": 3}, "must be 1 or 2"),
        ({"present": ["F1", "F2"], "A": "yes", "case": 1}, "listed twice"),
        ({"present": ["F1", "F2"], "A": "yes", "case": 1, "round": [1, 2]}, "other findings"),
        (
            {"present": ["F1", None], "A": "yes", "case": [1, 2], "round": ["1.0", "2.0"]},
            "not described",
        ),
        ({"present": [None], "A": "yes"}, "List each case's factors"),
        ({"F1": [1], "F22": 0, "A": "yes"}, "no column for 'F2'"),
    ],
)
def test_refusals(answers, cases, message):
    with pytest.raises(DataError, match=message):
        bayeside.experts(answers, cases=pd.DataFrame(cases))


def test_kappa_claims_nothing_that_the_cases_cannot_show():
    assert math.isnan(kappa(Confusion(9, 0, 0, 0)).value)
    assert math.isnan(kappa(Confusion(0, 0, 0, 0)).value)
    perfect = kappa(Confusion(2, 0, 0, 2))
    assert perfect.value == 1
    assert math.isnan(perfect.low)
