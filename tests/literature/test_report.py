"""What the report of a score prints beside its forests, and in which order."""

import numpy as np
import pandas as pd
import pytest
from lxml import html

import bayeside
from bayeside.report.page import report_files
from bayeside.validation.meta_analysis import Estimates, TauPrior, pool

# Invented.
STUDIES = pd.DataFrame(
    [
        ("Alpha", "cough", 1.2, 0.9, 1.6),
        ("Bravo", "cough", 1.1, 0.55, 2.2),
        ("Alpha", "coma", 4.0, 2.0, 8.0),
        ("Bravo", "coma", 3.0, 1.5, 6.0),
    ],
    columns=["study", "factor", "or", "lo", "hi"],
)


@pytest.fixture(scope="module")
def files():
    return report_files(bayeside.literature(STUDIES, 0.2, quick=True).report, language="fr")


def texts(picture):
    return html.fromstring(picture).xpath("//text//text()")


def test_a_forest_prints_each_ratio_with_its_interval_and_weight(files):
    printed = texts(files["figures/forest_and_funnel_coma.svg"])
    assert {"4,00 (2,00 à 8,00)", "3,00 (1,50 à 6,00)"} <= set(printed)
    assert printed.count("50\xa0%") == 2


def test_figures_rank_the_factors_alike(files):
    for name in ("risk_curves", "forest"):
        named = [text for text in texts(files[f"figures/{name}.svg"]) if text in ("coma", "cough")]
        assert named == ["coma", "cough"]
    assert "figures/diagram.svg" in files


def test_a_weight_is_a_share_in_the_posterior_mean():
    values, variances = np.array([0.1, 0.9, 0.4]), np.array([0.01, 0.09, 0.3])
    found = pool(Estimates.vague(["x"], np.zeros(3, int), values, variances), TauPrior())
    beta, tau = np.meshgrid(np.linspace(-5, 6, 1101), np.arange(0.001, 3, 0.002))
    spread = variances + tau[..., None] ** 2
    misfit = ((values - beta[..., None]) ** 2 / spread + np.log(spread)).sum(axis=2)
    mean = np.average(beta, weights=np.exp(-misfit / 2 - 2 * tau**2))
    assert found.weights.sum() == pytest.approx(1, abs=1e-5)
    assert found.weights @ values == pytest.approx(mean, abs=1e-3)


def test_a_long_forest_prints_every_study():
    ratios = 1.5 + np.arange(50) / 100
    names = [f"Study {number}" for number in range(50)]
    table = pd.DataFrame({"study": names, "factor": "coma", "or": ratios})
    table = table.assign(lo=ratios / 2, hi=ratios * 2)
    files = report_files(bayeside.literature(table, prevalence=0.2, quick=True).report)
    pages = "forest_and_funnel_coma", "forest_coma_from_46"
    printed = {text for page in pages for text in texts(files[f"figures/{page}.svg"])}
    assert {*names, "1.50 (0.75 to 3.00)", "1.99 (1.00 to 3.98)"} <= printed
