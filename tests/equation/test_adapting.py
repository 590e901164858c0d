"""Updating an equation with local patients, and pooling it with other evidence."""

import numpy as np
import pandas as pd
import pytest
from equation import papers
from equation.papers import built
from scipy.special import expit, logit

import bayeside
from bayeside.core.errors import DataError
from bayeside.model.format.storage import open_model

PLAIN = "variable,coefficient\nintercept,-1\nu,0.8\nv,0.8\nw,0.8"


def local(n, intercept, weights, seed=0):
    draw = np.random.default_rng(seed)
    frame = pd.DataFrame(draw.normal(size=(n, 3)).round(2), columns=["u", "v", "w"])
    return frame.assign(died=(draw.random(n) < expit(intercept + frame @ weights)).astype(int))


def line_of(model):
    """The intercept and slopes that its log-odds have among ordinary patients."""
    frame = local(500, 0, [0, 0, 0], seed=9).drop(columns="died").clip(-1.5, 1.5)
    design = np.column_stack([np.ones(500), frame])
    return np.linalg.lstsq(design, logit(model.predict(frame).risk))[0]


def test_the_baseline_moves_first_then_the_slope_then_single_weights():
    def after(n, intercept, weights):
        batches = (local(n, intercept, weights, seed) for seed in range(3))
        return np.mean([line_of(model.update(batch, "died")) for batch in batches], axis=0)

    model = built(PLAIN).model
    few = after(30, 0.3, [1.2, 0.8, 0.4])
    assert few[0] > -0.4 and np.ptp(few[1:]) < 0.2
    more = after(300, -1, [0.3, 0.3, 0.3])
    assert more[1:].mean() < 0.45 and np.ptp(more[1:]) < 0.15
    assert np.allclose(after(2000, -1, [1.4, 0.8, -0.3]), [-1, 1.4, 0.8, -0.3], atol=0.15)


def test_an_update_gives_intervals_and_averages_over_gaps(tmp_path):
    results = bayeside.update(built(PLAIN).model, local(60, -1, [0.8] * 3), "died", quick=True)
    results.save(tmp_path / "out")
    model = bayeside.load(tmp_path / "out")
    found = model.predict(pd.DataFrame({"u": [1.0]}))
    assert found.low[0] < found.risk[0] < found.high[0]
    assert not open_model(model).cautions and open_model(model).equation is None
    again = model.update(local(60, -1, [0.8] * 3, seed=1), "died")
    assert [source.size for source in open_model(again).sources] == [1, 60, 60]


@pytest.mark.parametrize("name", ["curved", "score"])
def test_patients_who_agree_leave_the_ranking_as_it_was(name):
    if name == "score":
        model, risk = built(papers.SCORE, papers.WITH_RISKS).model, papers.score_risk
        patients = pd.concat([papers.score_patients()] * 3, ignore_index=True)
    else:
        model, risk = built(papers.CURVED).model, papers.curved_risk
        patients = papers.curved_patients(120)
    died = np.random.default_rng(0).random(len(patients)) < risk(patients)
    after = model.update(patients.assign(died=died), "died", accept=True)
    assert np.corrcoef(after.predict(patients).risk, risk(patients))[0, 1] > 0.85


def test_two_equations_pool_as_the_mean_of_their_log_odds():
    other = "variable,level,coefficient,from\nintercept,,-5,\nAGE,,0.03,\nAge,,1,65\n"
    other += "inh,no,-1,\ncoma,yes,2,"
    patients = pd.DataFrame(
        {"age": [64, 65], "tbsa": [50, 9], "inh": ["no", "yes"], "coma": [1, 0]}
    )
    models = built(papers.BARE).model, built(other).model
    wanted = np.mean([logit(model.predict(patients).risk) for model in models], axis=0)
    for pair in (models, models[::-1]):
        assert np.allclose(logit(bayeside.combine(*pair).model.predict(patients).risk), wanted)
    with pytest.raises(DataError, match="measurement in one model"):
        bayeside.combine(models[0], built("variable,level,or\nintercept,,1\nage,yes,2").model)


@pytest.mark.parametrize("kind", ["experts", "literature"])
def test_an_equation_pools_with_other_evidence_and_then_updates(kind, tmp_path):
    other, equation = bayeside.demo(kind, quick=True).model, built(PLAIN).model
    patients = other.network.sample(40)[list(other.inputs)].join(local(40, -1, [0.8] * 3))
    pooled = bayeside.combine(other, equation, outcome="died", out=tmp_path / "out").model
    wanted = np.mean([logit(m.predict(patients).risk) for m in (other, equation)], axis=0)
    assert np.allclose(logit(pooled.predict(patients).risk), wanted)
    assert pooled.update(patients, "died", accept=True).predict(patients).low.notna().all()


def test_an_unnamed_reference_is_no_misspelling_of_the_named_category():
    model = built("variable,level,coefficient\nintercept,,-1\nrace,White,1").model
    patients = pd.DataFrame({"race": ["White", "Non-White"] * 30, "died": [1, 0, 0, 0, 1, 1] * 10})
    after = model.update(patients, "died", accept=True)
    assert after.inputs["race"].levels == ("other", "White")
    assert np.allclose(model.predict(patients[:2]).risk, expit([0, -1]))


def test_with_required_inputs_the_cut_off_is_these_patients_mean_risk():
    model, patients = built(PLAIN).model, local(200, -1, [0.8, 0.8, 0.8])
    patients["u"] += 1.5
    mean = pytest.approx(model.predict(patients).risk.mean(), abs=0.005)
    assert bayeside.validate(model, patients).summary["outcomes"]["died"]["cutoff"] == mean
