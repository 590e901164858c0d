import numpy as np
import pandas as pd
import pytest

import bayeside
from bayeside import DataError, Study
from bayeside.model.format import storage
from bayeside.model.format.storage import open_model
from bayeside.updating.contrasts import odds_ratios
from bayeside.updating.mixture_prior import prior_weights


def score(factors=("f3", "unvaccinated"), outcome="death", **study):
    ratios = pd.DataFrame({"factor": factors, "or": [3, 2], "lo": [1.5, 1], "hi": [6, 4]})
    return bayeside.literature(ratios, 0.5, outcome=outcome, study=Study(**study)).model


def test_a_shared_factor_counts_once(panel):
    results = bayeside.combine(panel, score())
    model = results.model
    assert list(model.inputs) == [*panel.inputs, "unvaccinated"]
    said = odds_ratios(open_model(model), "death").set_index(["factor", "source"])
    logs = np.log(said[["odds_ratio", "low", "high"]])
    ratios, widths = logs["odds_ratio"], logs["high"] - logs["low"]
    (joint,) = {source.discount for source in open_model(model).sources}
    judged, published = (joint / open_model(m).sources[0].discount for m in (panel, score()))
    ends = sorted([published * ratios["F3", "literature"], judged * ratios["F3", "experts"]])
    assert ends[0] < ratios["F3", "now"] < ends[1]
    assert widths["F3", "now"] >= widths["F3"][["experts", "literature"]].min()
    assert ratios["F1", "now"] == pytest.approx(judged * ratios["F1", "experts"])
    assert ratios["unvaccinated", "now"] == pytest.approx(np.log(2) * joint, abs=1e-3)
    assert 0.5 < open_model(model).risks(pd.DataFrame(index=[0]))[0] < 0.7
    assert storage.dumps(open_model(bayeside.combine(score(), panel).model)) == storage.dumps(
        open_model(model)
    )
    assert "never been checked" in str(results)
    assert "which was assumed: unvaccinated 20%." in str(results)


def test_overlap_between_the_two_sources_is_discounted_once(answers, panel):
    """The discount is that of one source with all the factors; none is added against a wish."""
    whole = bayeside.experts(answers, undiscounted=True).model
    published = score(("a", "b"), literature={"undiscounted": True})
    crude = open_model(bayeside.combine(whole, published).model)
    weights = crude.network["death"].weights[1:]
    assert weights[-2:] == pytest.approx(np.log([3, 2]), abs=1e-3)
    model = open_model(bayeside.combine(panel, score(("a", "b"))).model)
    shares = np.array([mass[1] for mass in model.plan().additive.masses])
    spreads = np.abs(weights) * np.sqrt(shares * (1 - shares))
    expected = 1 / (1 + 0.2 * (spreads.sum() ** 2 / (spreads**2).sum() - 1))
    assert expected < open_model(panel).sources[0].discount
    assert model.network["death"].weights[1:] == pytest.approx(expected * weights)


def test_the_combined_prior_is_updated_and_remembers_both_sources(panel, outbreak):
    model = bayeside.combine(panel, score()).model.update(outbreak(20))
    said = odds_ratios(open_model(model), "death")
    assert list(said["source"][said["factor"] == "F3"]) == ["experts", "literature", "now"]


def test_outcomes_and_factors_can_be_declared_the_same(panel):
    other = score(("bleeding", "unvaccinated"), "mortality")
    with pytest.raises(DataError, match=r"'death'.*'mortality'.*giving it a name"):
        bayeside.combine(panel, other)
    study = Study(rename={"bleeding": "F3"})
    model = bayeside.combine(panel, other, outcome="died", study=study).model
    assert (open_model(model).target().name, len(model.inputs)) == ("died", 9)
    risks = [model.predict(pd.DataFrame({name: [1]}))["risk"][0] for name in ("F3", "bleeding")]
    assert risks[0] == risks[1] > open_model(model).risks(pd.DataFrame(index=[0]))[0]


def test_conflicting_units_and_definitions_are_refused_by_name(panel):
    def fever(above, unit):
        rule = {"F1": {"any": [{"column": "temperature", "above": above}]}}
        return {"derived": rule, "variables": {"temperature": {"unit": unit}}}

    celsius, factors = (
        open_model(panel).with_study(Study(**fever(38, "°C"))),
        ("F1", "unvaccinated"),
    )
    with pytest.raises(
        DataError, match=r"(?s)'temperature' is in °C.*°F.*'F1' is defined differently"
    ):
        bayeside.combine(celsius, score(factors, **fever(100.4, "°F")))
    model = bayeside.combine(celsius, score(factors, **fever(38, "C"))).model
    assert model.predict(pd.DataFrame({"temperature": [37, 39]}))["risk"].is_monotonic_increasing


def test_other_kinds_of_model_are_refused(panel, tmp_path, bayeside_command):
    file = panel.save(tmp_path / "model.json")
    ran = bayeside_command("combine", file, file, "--out", tmp_path / "out")
    assert ran.code == 2
    assert "one from published studies" in ran.err


def test_a_combined_prior_outgrows_the_cautions_of_its_score(panel, outbreak):
    study = Study(rename={"unvaccinated": "no_vaccine"})
    model = bayeside.combine(panel, score(), study=study).model
    assert model.describe()[-2].endswith("assumed: no_vaccine 20%.")
    assert open_model(model.update(outbreak(20))).cautions == open_model(model).cautions
    assert not open_model(model.update(outbreak(60))).cautions


def test_an_update_does_not_discount_a_second_time(answers, panel):
    def kept(prior):
        """The factor by which the prior mean of an update scales the panel's own log ratios."""
        (source,) = open_model(prior).sources
        mixture = prior_weights([source])
        return source.discount * sum(part.slope * weight for part, weight in mixture.items())

    whole = bayeside.experts(answers, undiscounted=True).model
    (source,) = open_model(panel).sources
    assert kept(panel) > 0.85 * source.discount
    two = answers[answers["factor"].isin(["F3", "F6"]) | answers["factor"].isna()]
    assert kept(bayeside.experts(two).model) == pytest.approx(kept(whole))
