"""Which of the team's bands a risk is in.

The band is that of the exact risk, so that every output gives a patient the same one. A risk just
under a band's start is shown rounded down, so that the figure and the band never disagree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.model import RiskModel
from bayeside.study.risk_bands import WHOLE_FROM, RiskBand, by_outcome

# A published risk of exactly 20% stays in the band from 20%, after any arithmetic on its log-odds.
ROUNDING_ERROR = 1e-6
TENTH = 0.001


@dataclass(frozen=True)
class Band:
    declared: RiskBand
    low: float
    high: float

    @property
    def start(self) -> float:
        return round(self.low - ROUNDING_ERROR, 9)

    @property
    def below(self) -> float:
        """The highest risk under this band that the calculator or the form can show."""
        return round(self.low - (0.01 if self.declared.from_percent > WHOLE_FROM else TENTH), 9)


def bands_of(model: RiskModel, outcome: str | None = None) -> list[Band]:
    """One outcome's bands, rising. A risk below the first has none."""
    names = [target.name for target in model.targets]
    own = by_outcome(model.study.risk_bands, names)[model.target(outcome).name]
    edges = [*(band.low for band in own), 1.0]
    return [Band(band, *ends) for band, ends in zip(own, pairwise(edges), strict=True)]


def band_numbers(bands: Sequence[Band], risks: Floats | Sequence[float]) -> Integers:
    """Each risk's place among the bands: -1 below the first, and where there is no risk."""
    return (np.asarray(risks)[:, None] >= [band.start for band in bands]).sum(axis=1) - 1


def in_tenths(bands: Sequence[Band], risks: Floats) -> Floats:
    """The risks for a spreadsheet's cells, which show tenths of a percent."""
    tops = np.array([*(round(band.low - TENTH, 9) for band in bands), 1.0])
    return np.minimum(risks, tops[band_numbers(bands, risks) + 1].clip(0))
