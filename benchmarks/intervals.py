"""How often the 95% interval holds the true risk, on invented patients.

python benchmarks/intervals.py
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from bayeside import RiskClassifier
from bayeside.model.format.storage import open_model

SIZES = (124, 400, 1500)
COHORTS, NEW_PATIENTS = 100, 200
INTERCEPT = -1.2
NODES, SHARES = np.polynomial.hermite_e.hermegauss(21)


class Findings(NamedTuple):
    """Log odds ratios of five standard normal measurements and three yes/no findings."""

    effects: list[float]
    # Whether 4% have the seventh finding. Only new patients who have it are then judged.
    rare: bool = False

    def draw(self, size: int, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        values = generator.normal(size=(size + NEW_PATIENTS, len(self.effects)))
        values[:, 5:] = values[:, 5:] > [0.5, 1.75 if self.rare else 0.5, 0.5]
        if self.rare:
            values[size:, 6] = 1
        return values, expit(values @ self.effects + INTERCEPT)


class Linked(NamedTuple):
    """Eight correlated normal measurements, of which new patients lack most."""

    effects: list[float]
    correlation: float
    missing: float = 0.75

    def draw(self, size: int, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        count = len(self.effects)
        covariance = self.correlation + (1 - self.correlation) * np.eye(count)
        values = generator.multivariate_normal(np.zeros(count), covariance, size + NEW_PATIENTS)
        risks, links = expit(values @ self.effects + INTERCEPT), covariance @ self.effects
        for row in range(size, len(values)):
            # Given the known values the log-odds is normal, and the true risk is its mean risk.
            known = generator.random(count) >= self.missing
            slopes = np.linalg.solve(covariance[np.ix_(known, known)], links[known])
            deviation = np.sqrt(max(links @ self.effects - slopes @ links[known], 0))
            log_odds = INTERCEPT + slopes @ values[row, known] + deviation * NODES
            risks[row] = np.average(expit(log_odds), weights=SHARES)
            values[row, ~known] = np.nan
        return values, risks


MODERATE = [1, -0.7, 0.5, 0, 0, 0.8, 0, -0.5]
SETTINGS = {
    "weak": Findings([0.3, -0.2, 0, 0, 0, 0.3, 0, 0]),
    "moderate": Findings(MODERATE),
    "strong": Findings([2, -1.5, 1, 0, 0, 1.5, 0, -1]),
    "rare": Findings([1, -0.7, 0.5, 0, 0, 0.8, 2.5, -0.5], rare=True),
    "missing, mixed": Linked(MODERATE, 0.5),
    "missing, alike": Linked([0.4] * 8, 0.8),
}


def covered(setting: Findings | Linked, size: int, seed: int) -> float:
    generator = np.random.default_rng(seed)
    values, risks = setting.draw(size, generator)
    frame = pd.DataFrame(values).add_prefix("x")
    model = RiskClassifier().fit(frame[:size], generator.random(size) < risks[:size]).model_
    found = open_model(model).estimate(frame[size:])
    return np.mean((found["low"] <= risks[size:]) & (risks[size:] <= found["high"]))


if __name__ == "__main__":
    shares = {
        name: {n: np.mean([covered(setting, n, seed) for seed in range(COHORTS)]) for n in SIZES}
        for name, setting in SETTINGS.items()
    }
    print(pd.DataFrame(shares).round(3).to_string())
