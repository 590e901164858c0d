"""The Ebola panel on Hartley's patients. benchmarks/learning_curves.py takes many more draws."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import bayeside
from bayeside.model.format.storage import open_model

STUDY = Path(__file__).parent.parent / "experts" / "hartley.toml"
DRAWS = 16
CHECKED = bayeside.Study(file={"coding_checked": {"death": True}})


@pytest.fixture(scope="module")
def panel(answers):
    """Discounted, as by default."""
    return bayeside.experts(answers).model


@pytest.fixture(scope="module")
def patients(data, answers):
    raw = pd.read_csv(data / "ebola" / "hartley_triage.csv")
    model = bayeside.experts(answers, study=STUDY).model
    return model.prepare(raw)[list(model.inputs)].assign(death=raw["y"])


def gain(prior, patients, n, measure):
    """The mean over draws of the measure with the prior, less that of the patients alone."""
    gains = []
    for seed in range(DRAWS):
        train, test = (patients.sample(frac=1, random_state=seed)[s] for s in np.s_[:n, n:])
        y = test.pop("death")
        alone = bayeside.RiskClassifier().fit(train.drop(columns="death"), train["death"])
        both = open_model(prior.update(train, study=CHECKED)).risks(test)
        gains.append(measure(y, both) - measure(y, alone.predict_proba(test)[:, 1]))
    return np.mean(gains)


@pytest.mark.parametrize(("n", "most"), [(10, -0.05), (20, -0.03), (40, -0.01), (80, 0.0)])
def test_the_panel_lowers_the_log_loss(panel, patients, n, most):
    assert gain(panel, patients, n, log_loss) < most


def test_the_discounted_panel_is_the_better_prior(answers, panel, patients):
    whole = bayeside.experts(answers, undiscounted=True).model
    assert gain(panel, patients, 20, log_loss) < gain(whole, patients, 20, log_loss)


def test_a_reversed_panel_is_overruled_by_100_patients(answers, patients):
    swapped = answers["outcome"].map({"death": "survival", "survival": "death"})
    swapped = swapped.where(answers["quantity"] != "prior", answers["outcome"])
    wrong = bayeside.experts(answers.assign(outcome=swapped)).model
    assert roc_auc_score(patients["death"], open_model(wrong).risks(patients)) < 0.3
    assert gain(wrong, patients, 100, roc_auc_score) > -0.02
