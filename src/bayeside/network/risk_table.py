"""A points score's table of risks, which takes the place of the logistic curve.

Totals lie on a lattice, so the table is exactly a finite sum of waves: its discrete Fourier
transform. The plan averages those over missing inputs just as it does the logistic curve's.
"""

from dataclasses import dataclass

import numpy as np

from bayeside.core.arrays import Floats, freeze

# In steps. A total that rounding has left this little short of an entry still reaches it.
SLACK = 0.002


@dataclass(frozen=True, eq=False)
class RiskTable:
    """`risks[k]` holds from a linear predictor of `origin` + k × `step` up to the next entry."""

    origin: float
    step: float
    risks: Floats

    def __post_init__(self) -> None:
        freeze(self, "risks")

    def at(self, predictor: Floats) -> Floats:
        places = np.floor((predictor - self.origin) / self.step + SLACK)
        return self.risks[places.clip(0, len(self.risks) - 1).astype(np.intp)]

    def floored(self, predictor: Floats) -> Floats:
        """The linear predictor of the entry that holds."""
        return self.origin + self.step * np.floor((predictor - self.origin) / self.step + SLACK)

    def whole(self, effects: Floats) -> Floats:
        """In whole steps, as they already are unless points are given per unit."""
        return self.step * np.rint(effects / self.step)

    @property
    def frequencies(self) -> Floats:
        return 2 * np.pi * np.fft.rfftfreq(len(self.risks)) / self.step

    @property
    def amplitudes(self) -> np.ndarray:
        """(risk or its slope, frequency). The slope is along a shift of every entry's log-odds."""
        size = len(self.risks)
        spectrum = np.fft.rfft([self.risks, self.risks * (1 - self.risks)]) / size
        spectrum[:, 1 : (size + 1) // 2] *= 2
        return spectrum * np.exp(-1j * self.frequencies * self.origin)
