import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bayeside import DataError, Study
from bayeside.evidence.literature.meta_analysis import (
    EffectSizes,
    dic_table,
    sensitivity_table,
)
from bayeside.evidence.literature.reading.effects import PublishedRatio, read_effects
from bayeside.validation.meta_analysis import TauPrior, pool
from bayeside.workflows.literature import meta_analyse

PRIORS = {"paper_gamma": TauPrior("gamma"), "half_normal_0.5": TauPrior()}


@pytest.fixture(scope="module")
def records(reference):
    return EffectSizes.of(read_effects(reference / "meta" / "input.csv", Study()).results, {})


def one_factor(log_ors, errors):
    pairs = enumerate(zip(log_ors, errors, strict=True))
    return EffectSizes.of([PublishedRatio(n, f"s{n}", "x", "yes", *pair) for n, pair in pairs], {})


@pytest.mark.parametrize(("file", "tolerance"), [("quadrature.csv", 1e-3), ("jags.csv", 0.02)])
def test_quantiles_agree_with_the_references(reference, records, file, tolerance):
    found = {name: pool(records, prior) for name, prior in PRIORS.items()}
    for row in pd.read_csv(reference / "meta" / file).itertuples():
        quantiles = getattr(found[row.prior], row.parameter.replace("z", "predictive"))
        expected = pytest.approx([row.q025, row.median, row.q975], abs=tolerance)
        assert quantiles[records.terms.index(row.factor)] == expected, row


def test_fixed_effect_and_q_agree_with_metafor(reference, records):
    expected = pd.read_csv(reference / "meta" / "metafor_reml.csv")
    assert records.fixed.mean == pytest.approx(expected["fixed_beta"], abs=1e-6)
    assert np.sqrt(records.fixed.variance) == pytest.approx(expected["fixed_se"], abs=1e-6)
    table = meta_analyse(reference / "meta" / "input.csv")
    assert table["q"].to_numpy() == pytest.approx(expected["Q"])


def test_the_gamma_prior_hides_a_precise_effect_and_is_not_the_default(reference):
    file, ends = reference / "meta" / "input.csv", ["log_or_low", "log_or_high"]
    gamma = meta_analyse(file, study=Study(literature={"heterogeneity": "gamma"}))
    assert list(gamma.loc[2, ends]) == pytest.approx([-0.002, 0.190], abs=1e-3)
    assert list(meta_analyse(file).loc[2, ends]) == pytest.approx([0.065, 0.126], abs=1e-3)


def test_sensitivity_holds_each_prior_once(records):
    table = sensitivity_table(pool(records, TauPrior()))
    widths = table[table["factor"] == "three_studies"].set_index("prior").eval("or_high / or_low")
    assert len(widths) == 4
    assert widths["half-normal(0.25)"] < widths["half-normal(0.5)"] < widths["half-normal(1)"]


def test_draws_follow_the_posterior(records):
    pooling = pool(records, TauPrior())
    drawn = pooling.draws(40_000).query("factor == 'moderate'").iloc[:, 2:]
    exact = np.column_stack([pooling.beta[1], pooling.tau[1], pooling.predictive[1]])
    assert drawn.quantile([0.025, 0.5, 0.975]).to_numpy() == pytest.approx(exact, abs=0.03)


def test_dic_matches_the_deviance_of_simulated_study_effects(records):
    pooling, own = pool(records, TauPrior()), records.term_of == 1
    seen, variance = records.value[own], records.variance[own]
    drawn = pooling.draws(40_000).query("factor == 'moderate'")
    beta, between = drawn[["log_or"]].to_numpy(), drawn[["tau"]].to_numpy() ** 2
    precision = 1 / variance + 1 / between
    centre = (seen / variance + beta / between) / precision
    effects = np.random.default_rng(1).normal(centre, precision**-0.5)

    def deviance(at):
        return -2 * stats.norm.logpdf(seen, at, np.sqrt(variance)).sum(axis=-1)

    table = dic_table(pooling).set_index("factor")
    expected = 2 * deviance(effects).mean() - deviance(effects.mean(axis=0))
    assert table.loc["moderate", "dic_random"] == pytest.approx(expected, abs=0.15)
    assert table.loc["moderate", "dic_fixed"] == pytest.approx(deviance(records.fixed.mean[1]) + 2)
    assert table["cumulative_dic_random"].iloc[-1] == pytest.approx(table["dic_random"].sum())


def test_one_study_leaves_the_prior_on_heterogeneity():
    pooling = pool(one_factor([0.7], [0.2]), TauPrior())
    prior = stats.halfnorm.ppf([0.025, 0.5, 0.975], scale=0.5)
    assert pooling.tau[0] == pytest.approx(prior, abs=2e-3)
    assert pooling.beta[0, 1] == pytest.approx(0.7, abs=1e-5)


def test_a_pooled_ratio_keeps_its_interval_and_may_state_its_tau():
    rows = {"factor": ["a", "b"], "or": 2.0, "lo": 1.0, "hi": 4.0, "tau": [0.3, None]}
    table = meta_analyse(pd.DataFrame(rows))
    assert table[["or", "or_low", "or_high"]].to_numpy() == pytest.approx(
        np.tile([2, 1, 4], (2, 1))
    )
    reach = np.hypot(np.log(2), 1.959964 * 0.3)
    assert table.loc[0, "predictive_or_high"] == pytest.approx(2 * np.exp(reach), rel=1e-5)
    assert table.loc[1, "predictive_or_high"] > table.loc[0, "predictive_or_high"]


def test_an_informative_prior_is_a_variance():
    rows = pd.DataFrame({"factor": ["a"], "log_or": 1.0, "se": 0.2})
    prior = {"mean": 0.0, "variance": 0.04}
    table = meta_analyse(rows, study=Study(literature={"priors": {"A": prior}}))
    assert table.loc[0, "log_or"] == pytest.approx(0.5)
    with pytest.raises(DataError, match="prior for 'b'"):
        meta_analyse(rows, study=Study(literature={"priors": {"b": prior}}))


@given(st.integers(1, 400), st.floats(-4, 0.5), st.floats(0, 2), st.sampled_from(list(PRIORS)))
def test_the_grid_follows_any_posterior(studies, log_error, tau, prior):
    generator = np.random.default_rng(studies)
    errors = 10**log_error * generator.uniform(0.3, 1, studies)
    records = one_factor(generator.normal(0.5, np.hypot(errors, tau)), errors)
    pooling = pool(records, PRIORS[prior])

    log_tau = np.linspace(-22, 18, 4001)[None]
    given_tau, density = records.given(np.exp(log_tau))
    density += PRIORS[prior].log_density(log_tau, records.already_pooled)
    mass = np.exp(density - density.max())[0]
    below = stats.norm.cdf(pooling.beta.T, given_tau.mean, np.sqrt(given_tau.variance)) @ mass
    assert below / mass.sum() == pytest.approx([0.025, 0.5, 0.975], abs=2e-4)
