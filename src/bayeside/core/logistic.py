"""The logistic link, and the one Newton solver for the likelihoods that use it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from bayeside.core.arrays import Floats

Z_95 = 1.959963984540054
# Once no patient's log-odds moves by more than this, the likelihood is close to Gaussian.
NEAR = 1.0
MOST_STEPS = 100
ROWS_AT_ONCE = 8192
# Until a log-odds moves by this, most patients' information stays within a few percent.
STALE = 0.5
# A constraint may be missed by this much, which is rounding error.
FEASIBLE = 1e-12

# New prior precisions, from the likelihood's negative Hessian and natural parameter.
Revision = Callable[[Floats, Floats], Floats]


class LogisticFit(NamedTuple):
    """The posterior mode, and R such that R'R is the Laplace covariance."""

    coefficients: Floats
    root: Floats

    @property
    def covariance(self) -> Floats:
        return self.root.T @ self.root


def expit(log_odds: Floats | float) -> Floats:
    """1 / (1 + exp(−x)). Not SciPy's, which would double the time to predict for one patient."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-np.asarray(log_odds, float)))


def logit(risk: Floats | float) -> Floats:
    """ln(p / (1 − p)), kept finite at 0 and 1."""
    inside = np.clip(risk, 1e-15, 1 - 1e-15)
    return np.log(inside) - np.log1p(-inside)


class Likelihood(Protocol):
    """A concave log-likelihood, which reaches its patients through log-odds that are linear."""

    def log_odds(self, coefficients: Floats) -> Floats: ...

    def derivatives(self, coefficients: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
        """The negative Hessian, and the gradient."""

    def slope(self, coefficients: Floats, log_odds: Floats, change: Floats, shift: Floats) -> float:
        """Along `change`, which moves the log-odds by `shift`."""

    def longest_step(self, coefficients: Floats, change: Floats) -> float:
        """The share of `change` that stays well within the likelihood's domain."""


@dataclass(frozen=True, eq=False)
class Logistic:
    """Σ w [y ln p + (1 − y) ln(1 − p)], where p = expit(design @ β + offset).

    `y` may be a probability. McCullagh and Nelder (1989), Generalized Linear Models, chapter 4.
    """

    design: Floats
    y: Floats
    weight: Floats | float = 1.0
    offset: Floats | float = 0.0

    def log_odds(self, coefficients: Floats) -> Floats:
        return self.design @ coefficients + self.offset

    def derivatives(self, coefficients: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
        return logistic_derivatives(self.design, self.y, log_odds, self.weight)

    def slope(self, coefficients: Floats, log_odds: Floats, change: Floats, shift: Floats) -> float:
        return float((self.y - expit(log_odds)) @ (self.weight * shift))

    def longest_step(self, coefficients: Floats, change: Floats) -> float:
        return 1.0

    @property
    def events(self) -> tuple[float, float]:
        """The weight of those with the event, and of those without."""
        return float(np.sum(self.weight * self.y)), float(np.sum(self.weight * (1 - self.y)))

    def null(self, prior_events: float = 0.0) -> Floats:
        """The coefficients with no effects, where the design's first column is the intercept."""
        events, others = self.events
        share = (events + prior_events) / (events + others + 2 * prior_events)
        return np.append(logit(share), np.zeros(self.design.shape[1] - 1))

    def by_patient(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Each patient's residual and information, along their own log-odds."""
        risk = expit(self.log_odds(coefficients))
        return self.weight * (self.y - risk), self.weight * risk * (1 - risk)


@dataclass(frozen=True, eq=False)
class RoughLogistic(Logistic):
    """With its information summed in single precision, and kept until it is `STALE`.

    The score is exact, and so the mode is too. The covariance is not fit for intervals.
    """

    # The log-odds at which the information was last summed, and that sum.
    _kept: list[Floats] = field(default_factory=list, init=False)

    def derivatives(self, coefficients: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
        risk = expit(log_odds)
        if not self._kept or np.abs(log_odds - self._kept[0]).max() > STALE:
            curvature = self.weight * risk * (1 - risk)
            self._kept[:] = log_odds, weighted_gram(self.design, curvature, np.float32)
        return self._kept[1], (self.weight * (self.y - risk)) @ self.design


def fit_logistic(
    design: Floats,
    y: Floats,
    *,
    weight: Floats | float = 1.0,
    offset: Floats | float = 0.0,
    mean: Floats | None = None,
    precision: Floats | float = 0.0,
    **search: Any,
) -> LogisticFit:
    """`maximise`, for a `Logistic` likelihood."""
    mean = np.zeros(design.shape[1]) if mean is None else mean
    likelihood = Logistic(design, y, weight, offset)
    return maximise(likelihood, mean, mean=mean, precision=precision, **search)


def maximise(
    likelihood: Likelihood,
    start: Floats,
    *,
    mean: Floats | float = 0.0,
    precision: Floats | float = 0.0,
    tolerance: float = 1e-9,
    revise: Revision | None = None,
    revisions: int = 0,
    constraints: Floats | None = None,
) -> LogisticFit:
    """Maximise the log-likelihood − ½ Σ precision (β − mean)², by Newton's method.

    The search ends when no log-odds moves by `tolerance`. Near the mode, `revise` re-estimates the
    precisions at each of `revisions` steps. ArithmeticError means that there is no finite maximum.
    Every step keeps `constraints` @ β ≥ 0, which must hold at the start.
    """
    from scipy.linalg import lapack

    coefficients, reach, precisions = start, np.inf, np.full(len(start), precision)
    log_odds = likelihood.log_odds(coefficients)
    for _ in range(MOST_STEPS):
        information, score = likelihood.derivatives(coefficients, log_odds)
        natural = information @ (coefficients - mean) + score
        if revise and revisions and reach < NEAR:
            precisions, revisions = revise(information, natural), revisions - 1
        lower = _cholesky(information, precisions)
        aim = mean + lapack.dpotrs(lower, natural, lower=True)[0]
        if constraints is not None and len(constraints):
            aim = nearest_feasible(aim, _inverse(lower), constraints)
        change = aim - coefficients
        shift = likelihood.log_odds(aim) - log_odds
        reach, length = np.abs(shift).max(), likelihood.longest_step(coefficients, change)
        # A full step overshoots on rare, strong findings: shorten it until it still goes uphill.
        while reach > NEAR and length * reach > 1e-6:
            trial = coefficients + length * change
            restraint = (precisions * (trial - mean)) @ change
            if likelihood.slope(trial, log_odds + length * shift, change, shift) >= restraint:
                break
            length *= 0.7
        coefficients, log_odds = coefficients + length * change, log_odds + length * shift
        if not revisions and reach < tolerance:
            return LogisticFit(coefficients, _inverse(lower))
    raise ArithmeticError("The logistic regression did not converge.")


def logistic_derivatives(
    design: Floats, y: Floats, log_odds: Floats, weight: Floats | float = 1.0
) -> tuple[Floats, Floats]:
    """The information X' diag(w p (1 − p)) X, and the score X' w (y − p)."""
    from scipy import special

    risk = special.expit(log_odds)
    return weighted_gram(design, weight * risk * (1 - risk)), (weight * (y - risk)) @ design


def weighted_gram(design: Floats, weight: Floats, dtype: DTypeLike = np.float64) -> Floats:
    """X' diag(w) X, with no copy of the whole design."""
    roots, gram = np.sqrt(weight)[:, None], np.zeros((design.shape[1], design.shape[1]))
    for start in range(0, len(design), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        scaled = np.multiply(design[rows], roots[rows], dtype=dtype)
        gram += scaled.T @ scaled
    return gram


def nearest_feasible(point: Floats, root: Floats, constraints: Floats) -> Floats:
    """The likeliest β with A β ≥ 0, under a Gaussian about `point` of covariance R'R.

    It is point + R'x for the shortest x that will do, which non-negative least squares finds.
    Lawson and Hanson (1974), Solving Least Squares Problems, chapter 23.
    """
    if not len(constraints) or (margins := constraints @ point).min() >= -FEASIBLE:
        return point
    from scipy.optimize import nnls

    system = np.vstack([root @ constraints.T, -margins])
    aim = np.append(np.zeros(len(root)), 1.0)
    residual = system @ nnls(system, aim, maxiter=30 * len(constraints))[0] - aim
    return np.asarray(point - root.T @ residual[:-1] / residual[-1])


def covariance_root(information: Floats, precisions: Floats) -> Floats:
    """R such that R'R is the inverse of information + diag(precisions)."""
    return _inverse(_cholesky(information, precisions))


def _cholesky(information: Floats, precisions: Floats) -> Floats:
    from scipy.linalg import lapack

    # Symmetric, so its transpose is the same matrix in the order that LAPACK need not copy.
    total = information.copy()
    total.ravel()[:: len(total) + 1] += precisions
    lower, failed = lapack.dpotrf(total.T, lower=True, overwrite_a=True)
    if failed:
        raise ArithmeticError("The posterior's precision is not positive definite.")
    return np.asarray(lower)


def _inverse(lower: Floats) -> Floats:
    from scipy.linalg import lapack

    # LAPACK inverts an upper triangle twice as quickly.
    return np.asarray(lapack.dtrtri(lower.T)[0].T)
