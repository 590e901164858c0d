"""The Ebola paper's tables, and the traps in its method."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayeside
from bayeside.cli import main
from bayeside.model.format.storage import open_model
from bayeside.validation.decisions import Confusion, kappa

FACTORS = [f"F{n}" for n in range(1, 9)]
HARTLEY = Path(__file__).with_name("hartley.toml")


def patient(*present):
    return pd.DataFrame([{name: int(name in present) for name in FACTORS}])


@pytest.fixture
def case9(reference):
    return json.loads((reference / "expert" / "case9_sensitivity.json").read_text())


def test_tables_3_and_4(paper, reference):
    expected = pd.read_csv(reference / "expert" / "likelihood_ratios.csv")
    found = paper.summary["experts"]
    assert found["prior_odds"] == pytest.approx(7 / 3)
    ratios = pd.DataFrame(found["factors"]).T
    names = ["p_with_outcome", "p_without_outcome", "lr_present", "lr_absent"]
    assert_allclose(ratios[names], expected.iloc[:, 1:5], rtol=1e-7)


def test_table_5(paper, reference):
    expected = pd.read_csv(reference / "expert" / "table5_cases.csv").fillna({"present": ""})
    patients = pd.concat([patient(*names.split()) for names in expected["present"]])
    assert_allclose(paper.model.predict(patients)["risk"], expected["p_death"], rtol=1e-7)


def test_all_profiles_through_the_command_line(reference, profiles, tmp_path, capfd):
    folder = reference / "expert"
    command = ["experts", str(folder / "answers_long.csv"), "--undiscounted"]
    assert main([*command, "--out", str(tmp_path)]) == 0
    listed = pd.read_csv(tmp_path / "tables" / "profiles.csv")
    assert_allclose(listed[[*FACTORS, "lr", "odds", "risk"]], profiles, rtol=1e-7)
    assert json.loads((tmp_path / "results.json").read_text())["outcomes"] == {}
    capfd.readouterr()
    assert main(["predict", str(tmp_path), str(folder / "all_256_profiles.csv")]) == 0
    said = capfd.readouterr()
    risks = [float(line.split(",")[0]) for line in said.out.splitlines()[1:]]
    assert_allclose(risks, profiles["p_death"], rtol=1e-7)
    assert "never been checked on patients" in said.err


def test_f6_does_not_always_mean_high_risk(paper, profiles):
    risks = paper.model.predict(profiles[profiles["F6"] == 1])["risk"]
    assert (risks < open_model(paper.model).cutoff()).sum() == 24
    assert risks.min() == pytest.approx(0.042, abs=5e-4)


def test_table_8(reference):
    expected = json.loads((reference / "expert" / "table8_validation.json").read_text())
    counts = Confusion(*(expected[name] for name in ("tp", "fp", "fn", "tn")))
    found = counts.metrics() | {"kappa": kappa(counts)}
    for name in ("sensitivity", "specificity", "ppv", "npv", "accuracy", "kappa"):
        assert found[name].value == pytest.approx(expected[name])
    for name in ("sensitivity", "specificity"):
        assert [found[name].low, found[name].high] == pytest.approx(expected[f"{name}_exact_ci"])
    error = (found["kappa"].value - found["kappa"].low) / 1.959964
    assert error == pytest.approx(expected["kappa_se"])


def test_unknown_is_not_absent(paper, case9):
    known = patient("F3", "F6", "F7")
    assert paper.model.predict(known)["risk"][0] == pytest.approx(case9["pooled"])
    for vague in (known[["F3", "F6", "F7"]], known.where(known == 1)):
        assert paper.model.predict(vague)["risk"][0] == pytest.approx(case9["others_unknown"])


def test_single_experts_are_smoothed(answers, case9, profiles):
    expected = case9["per_expert_with_half_count_smoothing"]
    for (_, own), risk in zip(answers.groupby("expert"), expected, strict=True):
        model = bayeside.experts(own, undiscounted=True).model
        assert model.predict(patient("F3", "F6", "F7"))["risk"][0] == pytest.approx(risk)
        found = model.predict(profiles)[["risk", "low", "high"]]
        assert ((found > 0) & (found < 1)).all(axis=None)


def test_a_factor_entered_twice_is_named_and_can_be_merged(answers):
    twice = pd.concat([answers, answers[answers["factor"] == "F3"].assign(factor="again")])
    both = pd.DataFrame({"F3": [1, 1, 0, 0], "again": [1, None, 0, None]})
    doubled = bayeside.experts(twice, undiscounted=True)
    assert doubled.model.predict(both)["risk"][:2].tolist() == pytest.approx(
        [0.966, 0.891], abs=5e-4
    )
    assert "[experts.merge]" in str(doubled)
    merged = bayeside.experts(
        twice,
        study=bayeside.Study(experts={"merge": {"blood": ["F3", "again"]}, "undiscounted": True}),
    )
    assert merged.model.predict(both)["risk"].tolist() == pytest.approx(
        [0.891, 0.891, 0.530, 0.7], abs=5e-4
    )
    assert "[experts.merge]" not in str(merged)
    with pytest.raises(bayeside.DataError, match="merges 'F9', which is not one of the factors"):
        bayeside.experts(twice, study=bayeside.Study(experts={"merge": {"blood": ["F3", "F9"]}}))


def test_leaving_out_one_expert(paper, case9, saved_table):
    row = saved_table(paper, "profiles").set_index(FACTORS).loc[0, 0, 1, 0, 0, 1, 1, 0]
    risks = case9["leave_one_expert_out"]
    assert row["leave_one_out_low"] == pytest.approx(min(risks))
    assert row["leave_one_out_high"] == pytest.approx(max(risks))


@pytest.mark.parametrize("defined", ["when built", "when checked"])
def test_external_validation_finds_overconfidence(paper, answers, data, defined):
    register = data / "ebola" / "hartley_triage.csv"
    if defined == "when built":
        results = bayeside.validate(
            bayeside.experts(answers, study=HARTLEY, undiscounted=True).model, register, "y"
        )
    else:
        results = bayeside.validate(paper.model, register, "y", study=HARTLEY)
    found = results.performance["death"]
    assert (found.n, found.events, found.cutoff) == (158, 96, 0.4)
    assert found["auc"].value == pytest.approx(0.757, abs=5e-4)
    names = ("calibration_slope", "sensitivity", "specificity")
    assert [found[name].value for name in names] == pytest.approx([0.51, 0.73, 0.56], abs=5e-3)
    assert "differ between patients more than their outcomes do" in str(results)
    assert "high risks are too high" not in str(results)
    assert "bayeside update" in str(results)
