"""The composite score: each patient's, and its distribution over all profiles."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.model import RiskModel
from bayeside.model.pooled import Pooled
from bayeside.network.tables import Tables

# Shares below this are rounding error of the Fourier transform.
NEGLIGIBLE = 1e-12


@dataclass(frozen=True, eq=False)
class Distribution:
    """The share of patients at each whole score that occurs, lowest first."""

    scores: Integers
    shares: Floats

    def percentiles(self, percents: Floats | Integers) -> Integers:
        """The lowest score that at least this percentage of patients do not exceed."""
        return self.scores[np.searchsorted(self.shares.cumsum(), percents / 100 - 1e-9)]


def distribution(model: RiskModel, pooled: Pooled, *, equally_likely: bool = False) -> Distribution:
    """Exact for whole points, from the score's characteristic function: no profile is listed."""
    tables = model.plan().tables
    if equally_likely:
        tables = Tables(
            [replace(n, parents=(), counts=np.ones(len(n.states))) for n in tables.nodes]
        )
    points = np.rint(_by_slot(tables, pooled))
    lowest, highest = (int(sum(end(points[s]) for s in tables.slots)) for end in (min, max))
    scores = np.arange(lowest, highest + 1)
    unknown = np.full((len(tables.nodes), 1), -1)
    # The first lane is the whole probability. Of the second, take the real and imaginary parts.
    parts, waves = np.array([[[0, 1], [0, -1j]]]), []
    for frequency in 2 * np.pi * np.fft.rfftfreq(len(scores)):
        factors = np.exp(-1j * np.outer(points, [0, frequency]))
        waves.append(complex(*tables.expectations(unknown, unknown < 0, factors, parts).means[0]))
    shares = np.fft.irfft(waves, len(scores))[scores % len(scores)]
    occurs = shares > NEGLIGIBLE
    return Distribution(scores[occurs], shares[occurs] / shares[occurs].sum())


def patients_scores(model: RiskModel, pooled: Pooled, prepared: pd.DataFrame) -> Floats:
    """An unknown factor adds the points to be expected of a patient with the known ones."""
    tables = model.plan().tables
    return tables.marginals(model.findings(prepared)[0]) @ _by_slot(tables, pooled)


def _by_slot(tables: Tables, pooled: Pooled) -> Floats:
    return np.concatenate([pooled.points.get(n.name, (0.0,) * len(n.states)) for n in tables.nodes])
