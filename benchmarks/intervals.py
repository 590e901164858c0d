"""How often the 95% interval holds the true risk, on invented patients.

python benchmarks/intervals.py
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from bayeside import RiskClassifier
from bayeside.model.format.storage import open_model

# Log odds ratios of five standard normal measurements and three yes/no findings.
EFFECTS = {
    "weak": [0.3, -0.2, 0, 0, 0, 0.3, 0, 0],
    "moderate": [1, -0.7, 0.5, 0, 0, 0.8, 0, -0.5],
    "strong": [2, -1.5, 1, 0, 0, 1.5, 0, -1],
}
SIZES = (124, 400, 1500)
COHORTS, NEW_PATIENTS = 100, 200


def covered(effects: list[float], size: int, seed: int) -> float:
    generator = np.random.default_rng(seed)
    values = generator.normal(size=(size + NEW_PATIENTS, len(effects)))
    values[:, 5:] = values[:, 5:] > 0.5
    risks, frame = expit(values @ effects - 1.2), pd.DataFrame(values).add_prefix("x")
    model = RiskClassifier().fit(frame[:size], generator.random(size) < risks[:size]).model_
    found = open_model(model).estimate(frame[size:])
    return np.mean((found["low"] <= risks[size:]) & (risks[size:] <= found["high"]))


if __name__ == "__main__":
    shares = {
        name: {n: np.mean([covered(effects, n, seed) for seed in range(COHORTS)]) for n in SIZES}
        for name, effects in EFFECTS.items()
    }
    print(pd.DataFrame(shares).round(3))
