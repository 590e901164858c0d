"""What each step of the fit is worth, on the splits of the accuracy benchmark.

python benchmarks/ablations.py DATA_FOLDER
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from accuracy import score
from scipy.special import expit
from sklearn.metrics import log_loss

from bayeside import RiskClassifier

# Each step is switched off by the value of one constant.
WITHOUT = {
    "shared severity": ("posterior.LARGEST_SHARE", 0),
    "bends and steps": ("additive.NONLINEAR_COLUMNS", 0),
    "a scale per variable": ("posterior.SCALE_STRENGTH", 1e9),
    "learned shared variances": ("posterior.SHARED_STRENGTH", 1e9),
    "smaller priors past 30 inputs": ("posterior.MANY_INPUTS", 1e9),
}


def noise_loss(seed: int) -> float:
    """The log loss on new patients, from 124 invented ones with 300 useless columns."""
    generator = np.random.default_rng(seed)
    values, y = generator.normal(size=(624, 300)), generator.random(624) < expit(-1.1)
    return log_loss(
        y[124:], RiskClassifier().fit(values[:124], y[:124]).predict_proba(values[124:])
    )


def measures(data: Path) -> pd.Series:
    cohorts = sorted((data / "cohorts").glob("*.csv"))
    scores = pd.concat(score("bayeside", cohort, 0) for cohort in cohorts)
    means = scores.groupby(["setting", "cohort"])[["auc", "log_loss"]].mean().groupby("setting")
    found = means.mean().stack()
    found["noise", "log_loss"] = np.mean([noise_loss(seed) for seed in range(3)])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    rows = {"nothing": measures(data)}
    for step, (constant, value) in WITHOUT.items():
        with patch(f"bayeside.fitting.{constant}", value):
            rows[step] = measures(data)
    print(pd.DataFrame(rows).T.round(4).to_string())


if __name__ == "__main__":
    main()
