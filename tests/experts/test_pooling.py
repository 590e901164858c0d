"""Risks and intervals for panels other than the paper's."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from risks import widths
from scipy.special import expit, logit

import bayeside
from bayeside.core.files import as_json
from bayeside.evidence.experts.pooling import pool, ratios

FEVER = pd.DataFrame({"F1": [1, 0, None]})


def log_odds(means, findings):
    sick, well = means[1::2], means[2::2]
    return (
        logit(means[0])
        + findings @ np.log(sick / well)
        + (1 - findings) @ np.log((1 - sick) / (1 - well))
    )


def test_intervals_agree_with_resampling_the_experts(paper, answers, profiles, saved_table):
    shares = np.array([own["count"] / 10 for _, own in answers.groupby("expert")])
    findings = profiles.iloc[:, :8].to_numpy()
    weights = np.random.default_rng(0).dirichlet(np.ones(7), 2000)
    # The Bayesian bootstrap's variance of a mean is (n - 1) / (n + 1) of the unbiased one.
    spread = np.std([log_odds(w @ shares, findings) for w in weights], axis=0) * np.sqrt(8 / 6)
    listed = saved_table(paper, "profiles")
    relative = widths(listed) / (2 * 1.96 * spread)
    assert 1 < np.median(relative) < 1.4
    assert relative.min() > 0.7
    assert (listed["low"] < listed["leave_one_out_low"]).all()
    assert (listed["high"] > listed["leave_one_out_high"]).all()


def test_disagreement_widens_the_interval_and_leaves_the_risk(long_layout):
    close, apart = (
        bayeside.experts(
            long_layout([[5 + d, 6 + d, 4 - d], [5 - d, 6 - d, 4 + d]] * 3)
        ).model.predict(FEVER)
        for d in (1, 3)
    )
    assert_allclose(close["risk"], apart["risk"])
    assert (widths(apart) > 1.3 * widths(close)).all()


def test_small_or_unanimous_panels_are_not_certain(long_layout):
    found = [
        bayeside.experts(long_layout([[5, 8, 2]] * n)).model.predict(FEVER) for n in (1, 2, 3, 50)
    ]
    assert (np.diff([widths(f) for f in found], axis=0) < 0).all()
    lengths = [f["high"][2] - f["low"][2] for f in found]
    assert lengths[0] > 0.7
    assert lengths[2] > 0.4
    assert lengths[3] > 0.19


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 9), st.just(3)),
        elements=st.sampled_from([0, 0.1, 0.5, 0.9, 1, np.nan]),
    )
)
def test_smoothing_never_reverses_a_factor(shares):
    pooled = pool(shares, np.where(np.isnan(shares), np.nan, 10))
    assert np.isfinite(np.log(ratios(pooled))).all()
    if np.isfinite(shares[:, 1:]).any(axis=0).all():
        sick, well = np.nanmean(shares[:, 1:], axis=0)
        assert np.sign(round(pooled[1] - pooled[2], 9)) == np.sign(round(sick - well, 9))


def test_one_voice_against_a_unanimous_zero_still_raises_the_risk(long_layout):
    model = bayeside.experts(long_layout([[5, 1, 0], *[[5, 0, 0]] * 6])).model
    assert model.predict(FEVER)["risk"][0] > 0.5


@pytest.mark.parametrize(
    "counts",
    [[[10, 10, 0]], [[0, 0, 0]] * 3, [[0, 0, 10], [10, 10, 0]], [[7, None, 2], [None, 9, None]]],
)
def test_extreme_and_skipped_answers_give_finite_risks(long_layout, counts):
    results = bayeside.experts(long_layout(counts))
    found = results.model.predict(FEVER)
    assert (np.diff(found[["low", "risk", "high"]], prepend=0, append=1) > 0).all()
    assert "NaN" not in as_json(results.summary)


def test_a_skipped_question_is_pooled_over_the_others(long_layout):
    results = bayeside.experts(
        long_layout([[5, 8, 2, 7, None], [5, 6, 4, 7, None], [5, None, 3, 7, None]])
    )
    assert results.model.predict(FEVER)["risk"][0] == pytest.approx(0.7)
    assert results.summary["experts"]["left_out"] == ["F2"]
    assert "nobody answered" in str(results)


def test_fifty_factors_need_no_list_of_profiles(long_layout):
    generator = np.random.default_rng(1)
    counts = generator.integers(1, 10, (5, 101))
    results = bayeside.experts(long_layout(counts), undiscounted=True)
    findings = generator.integers(0, 2, (100, 50))
    found = results.model.predict(pd.DataFrame(findings, columns=list(results.model.inputs)))
    assert_allclose(found["risk"], expit(log_odds(counts.mean(axis=0) / 10, findings)), rtol=1e-7)
    assert "profiles" not in [getattr(block, "name", "") for block in results.report.blocks()]
    with pytest.raises(bayeside.DataError, match="more than 100 factors"):
        bayeside.experts(long_layout([[5] * 203]))
