"""A published equation or points score, in the paper's own terms."""

from dataclasses import dataclass

import numpy as np

from bayeside.core.arrays import Flags, Floats


@dataclass(frozen=True)
class EquationTerm:
    """`coefficient` × ((x − centre) / scale) ** power, where x has `level` or start ≤ x < stop.

    A power of 0 is the natural logarithm. With none, the coefficient counts as it is.
    """

    coefficient: float
    se: float | None = None
    level: str | None = None
    start: float | None = None
    stop: float | None = None
    centre: float = 0.0
    scale: float = 1.0
    power: float | None = None

    @property
    def edges(self) -> tuple[float, ...]:
        return tuple(edge for edge in (self.start, self.stop) if edge is not None)


@dataclass(frozen=True)
class Predictor:
    """One variable's terms, and what the paper says of its patients. Levels make it a category."""

    name: str
    terms: tuple[EquationTerm, ...]
    levels: tuple[str, ...] = ()
    # The range over which the equation holds. Beyond it, a value counts as the nearer end.
    low: float | None = None
    high: float | None = None
    mean: float | None = None
    sd: float | None = None
    # Of each level, or of each band between `edges`.
    shares: tuple[float, ...] = ()

    @property
    def edges(self) -> tuple[float, ...]:
        return tuple(sorted({edge for term in self.terms for edge in term.edges}))

    @property
    def is_stepped(self) -> bool:
        """Whether it is a measurement that counts only by its band."""
        return not self.levels and all(term.power is None for term in self.terms)

    @property
    def limits(self) -> tuple[float, float]:
        return -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high

    @property
    def band_values(self) -> Floats:
        """A value well inside each band."""
        edges = np.array(self.edges)
        width = np.ptp(edges) / (len(edges) - 1) if len(edges) > 1 else abs(edges[0]) / 4 or 1.0
        low = self.low if self.low is not None and self.low < edges[0] else edges[0] - width
        high = self.high if self.high is not None and self.high > edges[-1] else edges[-1] + width
        ends = np.concatenate([[low], edges, [high]])
        return (ends[:-1] + ends[1:]) / 2

    def design(self, values: Floats) -> Floats:
        """(value, term): what each coefficient multiplies. A category's value is its state."""
        design = np.zeros((len(values), len(self.terms)))
        for column, term in zip(design.T, self.terms, strict=True):
            if term.level is not None:
                column[:] = values == self.levels.index(term.level)
                continue
            inside = np.ones(len(values), bool) if term.start is None else values >= term.start
            inside &= True if term.stop is None else values < term.stop
            scaled = (values[inside].clip(*self.limits) - term.centre) / term.scale
            if term.power is None:
                column[inside] = 1
            else:
                column[inside] = scaled**term.power if term.power else np.log(scaled)
        return design

    def effect(self, values: Floats) -> Floats:
        return self.design(values) @ [term.coefficient for term in self.terms]

    def outside(self, values: Floats) -> Flags:
        return np.asarray((values < self.limits[0]) | (values > self.limits[1]))


@dataclass(frozen=True)
class ScoreBand:
    """The risk of totals from `low` to `high`, both included. None leaves that end open."""

    risk: float
    low: float | None = None
    high: float | None = None

    def holds(self, totals: Floats) -> Flags:
        low, high = -np.inf if self.low is None else self.low, self.high
        return np.asarray((totals >= low) & (totals <= (np.inf if high is None else high)))


@dataclass(frozen=True)
class Equation:
    """The terms sum to the log-odds or, given `risks`, to a total of points."""

    predictors: tuple[Predictor, ...]
    intercept: float = 0.0
    intercept_se: float | None = None
    risks: tuple[ScoreBand, ...] = ()
