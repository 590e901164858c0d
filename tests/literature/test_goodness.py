import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from bayeside.validation.calibration import (
    ChiSquare,
    grouped_chi_square,
    johnson_chi_square,
    score_bands,
)

RUNS = 600


def cohorts():
    """Invented patients' true risks and outcomes."""
    generator = np.random.default_rng(0)
    for _ in range(RUNS):
        risk = expit(generator.normal(-0.4, 0.8, 951))
        yield risk, (generator.random(len(risk)) < risk).astype(float), generator


def test_p_values_of_the_paper(reference):
    for row in pd.read_csv(reference / "meta" / "paper_chi_square.csv").itertuples():
        assert ChiSquare(row.statistic, row.df).p == pytest.approx(row.p)


def test_the_grouped_statistic_by_hand():
    found = grouped_chi_square(
        np.array([1, 1, 0, 1]), np.array([0.5, 0.5, 0.2, 0.2]), np.array([0, 0, 1, 1])
    )
    assert (found.statistic, found.df) == (pytest.approx(1 / 0.5 + 0.36 / 0.32), 2)


def test_the_grouped_test_rejects_a_true_model_one_time_in_twenty():
    tests = [grouped_chi_square(y, risk, score_bands(risk, 7)) for risk, y, _ in cohorts()]
    assert {test.df for test in tests} == {7}
    assert 0.025 < np.mean([test.p < 0.05 for test in tests]) < 0.08


@pytest.mark.parametrize(
    ("model", "least", "most"),
    [
        (lambda risk: risk, 0.025, 0.08),
        (lambda risk: np.full(len(risk), risk.mean()), 0.025, 0.08),
        (lambda risk: expit(3.25 * logit(risk)), 0.95, 1),
    ],
    ids=["true", "useless constant risk", "inflated slope"],
)
def test_how_often_johnson_s_test_rejects(model, least, most):
    found = [johnson_chi_square(y, [model(risk)], generator) for risk, y, generator in cohorts()]
    assert least <= np.mean([test.share_rejecting for test in found]) <= most


def test_equal_scores_share_a_band():
    assert list(score_bands(np.array([5.0, 0, 0, 0, 0, 0, 0, 9]), 7)) == [1, 0, 0, 0, 0, 0, 0, 2]
    assert list(score_bands(np.array([0.0, 0, 0, 0, 1, 2]), 2)) == [0, 0, 0, 0, 1, 1]
