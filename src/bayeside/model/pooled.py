"""What a model keeps of the meta-analyses that it came from."""

from dataclasses import dataclass, field

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.core.logistic import expit
from bayeside.network import AdditiveNode


@dataclass(frozen=True, eq=False)
class Pooled:
    """The composite score: log-odds = intercept + `slope` × the sum of a patient's points."""

    # Each factor's points at each of its states. Its first state is the reference, at 0.
    points: dict[str, tuple[float, ...]]
    slope: float
    # One for each state of the input `setting`, or just one where there is no such input.
    intercepts: tuple[float, ...]
    # The outcome's node, had the studies been pooled with no allowance for their differences.
    fixed_effect: AdditiveNode
    setting: str | None = None
    # By factor, the share of patients taken to be at any state but its first, for want of data.
    assumed_frequencies: dict[str, float] = field(default_factory=dict)
    # The same, where the share is that of the studies' patients, not of the model's own.
    borrowed_frequencies: dict[str, float] = field(default_factory=dict)
    # Crude ratios that no cohort corrected. Their overlap is left to the source's discount.
    uncorrected: tuple[str, ...] = ()
    # Factors whose published ratios the score cannot give back in patients like the model's.
    missed: tuple[str, ...] = ()

    def risk_at(self, scores: Floats | Integers) -> Floats:
        """The risk at each score in each setting, shaped (score, setting)."""
        return expit(np.add.outer(self.slope * scores, self.intercepts))
