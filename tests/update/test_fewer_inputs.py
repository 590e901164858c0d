"""Shortening a model without its patients, against exact averaging and against the patients."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayeside
from bayeside.model.format.storage import open_model
from bayeside.model.identity import weights_code
from bayeside.model.sites import SITE
from bayeside.updating.mixture_prior import RobustMixturePrior, prior_weights
from bayeside.workflows.demo import demo_inputs
from tests.invented import patients

EVERY = sorted(p.parent for p in (Path(__file__).parents[1] / "released").glob("*/*/model.json"))
RELEASED = [folder for folder in EVERY if folder.name != "equation"]
QUICK = {"quick": True, "jobs": 1}


def shorter(model, count):
    return bayeside.revise(model, max_inputs=count).model


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("folder", RELEASED, ids=lambda p: f"{p.parent.name}-{p.name}")
def test_its_risks_are_near_the_exact_average_over_the_dropped_inputs(folder, count, tmp_path):
    full = bayeside.load(folder)
    short = bayeside.load(shorter(full, count).save(tmp_path / "model.json"))
    old, new = open_model(full), open_model(short)
    if len(old.encoder.measured(old.inputs)) <= count:
        assert weights_code(new) == weights_code(old)
        return
    assert len(new.encoder.measured(new.inputs)) == count
    assert weights_code(new) != weights_code(old) and not new.checks
    known = full.prepare(folder / "patients.csv").filter([*new.inputs, SITE])
    for target in old.targets:
        gaps = np.abs(new.risks(known, target.name) - old.risks(known, target.name))
        assert gaps.mean() < (0.02 if old.network.additive else 1e-9)
    for name in new.history.states:
        means = (
            RobustMixturePrior(m.history.states[name], prior_weights(m.sources)).converged().mean
            for m in (old, new)
        )
        before, after = (
            m.history.states[name].reparameterisation @ mean - m.network.additive[name].moments.mean
            for m, mean in zip((old, new), means, strict=True)
        )
        assert np.abs(after).max() < np.abs(before).max() + 0.03
    short.export("calculator", tmp_path / "calculator.html")


def test_the_inputs_that_matter_are_kept_and_the_risks_stay_calibrated():
    full = bayeside.cohort(patients(1500)[0], "died", **QUICK).model
    short, (later, truth) = shorter(full, 2), patients(20_000, seed=1)
    assert set(short.inputs) == {"age", "lactate"}
    risks = short.predict(later[["age", "lactate"]])["risk"]
    by_band = (
        pd.DataFrame({"risk": risks, "truth": truth})
        .groupby(pd.qcut(risks, 5), observed=True)
        .mean()
    )
    np.testing.assert_allclose(by_band["risk"], by_band["truth"], atol=0.04)


def test_an_updated_model_keeps_what_its_patients_taught():
    """Shortening and then updating ends near where updating and then shortening does."""
    first, second, third, later = (
        patients(n, seed)[0] for seed, n in enumerate((60, 600, 40, 500))
    )
    updated = bayeside.cohort(first, "died", **QUICK).model.update(second)
    one, other = shorter(updated, 3).update(third), shorter(updated.update(third), 3)
    assert one.inputs.keys() == other.inputs.keys()
    risks = [each.predict(later) for each in (one, other)]
    assert (risks[0]["risk"] - risks[1]["risk"]).abs().mean() < 0.01
    widths = [(each["high"] - each["low"]).mean() for each in risks]
    assert widths[0] == pytest.approx(widths[1], rel=0.2)
    # A dropped input may join again, and go again.
    wider = one.update(patients(200, 9)[0], new_predictors=True)
    assert len(wider.inputs) == 5 and len(shorter(wider, 2).inputs) == 2


@pytest.mark.parametrize("kind", ["cohort", "follow-up", "sites", "timeline"])
def test_it_still_knows_its_own_patients_and_can_learn_from_others(kind, tmp_path):
    file, study, options = demo_inputs(kind)
    register = pd.read_csv(file)
    new = register.get("id", register.index) % 3 == 0
    job = bayeside.timeline if kind == "timeline" else bayeside.cohort
    short = shorter(job(register[~new], study=study, accept=True, **options, **QUICK).model, 2)
    reading = {"study": study, "accept": True}
    unlinked = open_model(short)
    for model in (short, unlinked):
        checks = bayeside.validate(model, register[~new], **reading).performance
        assert {found.kind for found in checks.values()} == {"apparent"}
    checked = bayeside.validate(short, register, **reading)
    assert {found.kind for found in checked.performance.values()} == {"held-out"}
    updated = short.update(register, **reading)
    assert updated.inputs.keys() == short.inputs.keys()
    assert open_model(updated).sources[-1].size == next(iter(checked.performance.values())).n
    risks = updated.predict(register[new][:50])
    assert (risks.filter(like="risk_at_2").le(risks["risk"], axis=0)).all(axis=None)


def test_an_equation_stays_one_unless_nothing_describes_its_patients():
    local, later = patients(400)[0], patients(60, 1)[0]
    terms = pd.DataFrame(
        {
            "variable": ["intercept", "age", "lactate", "pressure"],
            "coefficient": [-4.6, 0.05, 0.7, -0.012],
        }
    )
    with pytest.raises(bayeside.DataError, match="nothing says how these inputs are spread"):
        shorter(bayeside.equation(terms, "died").model, 2)
    for count in (1, 2):
        short = shorter(bayeside.equation(terms, "died", cohort=local).model, count)
        equation = open_model(short).equation
        by_hand = equation.intercept + sum(
            p.terms[0].coefficient * later[p.name] for p in equation.predictors
        )
        risks = short.predict(later)
        np.testing.assert_allclose(risks["risk"], expit(by_hand), atol=1e-3)
        assert risks["low"].isna().all() and "shortened form" in " ".join(short.describe())
        assert short.update(later, accept=True).inputs.keys() == short.inputs.keys()


@pytest.mark.parametrize("kind", ["experts", "literature"])
def test_a_model_that_met_no_patients_is_updated_and_validated(kind):
    short = shorter(bayeside.demo(kind, **QUICK).model, 3)
    rng = np.random.default_rng(0)
    batch = pd.DataFrame({name: rng.choice(c.levels, 80) for name, c in short.inputs.items()})
    batch[open_model(short).outcomes[0]] = (rng.random(80) < short.predict(batch)["risk"]) * 1
    assert bayeside.validate(short, batch, accept=True).summary["record"]["checks"][0]["n"] == 80
    assert len(bayeside.update(short, batch, accept=True, **QUICK).model.inputs) == 3


def test_a_shortened_score_is_not_combined_as_if_it_were_published():
    panel, score = (EVERY[-1].parent / kind for kind in ("experts", "literature"))
    with pytest.raises(bayeside.DataError, match="Combine the whole models"):
        bayeside.combine(panel, shorter(score, 3), outcome="death")
