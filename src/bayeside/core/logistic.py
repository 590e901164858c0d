"""The logistic link, and the one Newton solver for logistic regression."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayeside.core.arrays import Floats

Z_95 = 1.959963984540054
# Once no patient's log-odds moves by more than this, the likelihood is close to Gaussian.
NEAR = 1.0
MOST_STEPS = 100
ROWS_AT_ONCE = 8192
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
    return np.exp(-np.logaddexp(0.0, -np.asarray(log_odds)))


def logit(risk: Floats | float) -> Floats:
    """ln(p / (1 − p)), kept finite at 0 and 1."""
    inside = np.clip(risk, 1e-15, 1 - 1e-15)
    return np.log(inside) - np.log1p(-inside)


def fit_logistic(
    design: Floats,
    y: Floats,
    *,
    weight: Floats | float = 1.0,
    offset: Floats | float = 0.0,
    mean: Floats | None = None,
    precision: Floats | float = 0.0,
    start: Floats | None = None,
    tolerance: float = 1e-9,
    revise: Revision | None = None,
    revisions: int = 0,
    constraints: Floats | None = None,
) -> LogisticFit:
    """Maximise Σ w [y ln p + (1 − y) ln(1 − p)] − ½ Σ precision (β − mean)², by Newton's method.

    Here p = expit(design @ β + offset), and `y` may be a probability. The search ends when no
    log-odds moves by `tolerance`. Near the mode, `revise` re-estimates the precisions at each of
    `revisions` steps. ArithmeticError means that there is no finite maximum. Every step keeps
    `constraints` @ β ≥ 0, which must hold at the start.

    McCullagh and Nelder (1989), Generalized Linear Models, chapter 4.
    """
    mean = np.zeros(design.shape[1]) if mean is None else mean
    coefficients, reach = mean if start is None else start, np.inf
    precisions = np.full(len(mean), precision)
    log_odds = design @ coefficients + offset
    for _ in range(MOST_STEPS):
        information, score = logistic_derivatives(design, y, log_odds, weight)
        natural = information @ (coefficients - mean) + score
        if revise and revisions and reach < NEAR:
            precisions, revisions = revise(information, natural), revisions - 1
        root = covariance_root(information, precisions)
        aim = mean + root.T @ (root @ natural)
        if constraints is not None:
            aim = nearest_feasible(aim, root, constraints)
        change = aim - coefficients
        shift = design @ change
        reach, length = np.abs(shift).max(), 1.0
        # A full step overshoots on rare, strong findings: shorten it until it still goes uphill.
        while reach > NEAR and length * reach > 1e-6:
            restraint = (precisions * (coefficients + length * change - mean)) @ change
            if (y - expit(log_odds + length * shift)) @ (weight * shift) >= restraint:
                break
            length *= 0.7
        coefficients, log_odds = coefficients + length * change, log_odds + length * shift
        if not revisions and reach < tolerance:
            return LogisticFit(coefficients, root)
    raise ArithmeticError("The logistic regression did not converge.")


def logistic_derivatives(
    design: Floats, y: Floats, log_odds: Floats, weight: Floats | float = 1.0
) -> tuple[Floats, Floats]:
    """The information X' diag(w p (1 − p)) X, and the score X' w (y − p)."""
    from scipy import special

    risk = special.expit(log_odds)
    roots = np.sqrt(weight * risk * (1 - risk))[:, None]
    information = np.zeros((design.shape[1], design.shape[1]))
    for start in range(0, len(design), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        scaled = design[rows] * roots[rows]
        information += scaled.T @ scaled
    return information, (weight * (y - risk)) @ design


def nearest_feasible(point: Floats, root: Floats, constraints: Floats) -> Floats:
    """The likeliest β with A β ≥ 0, under a Gaussian about `point` of covariance R'R.

    It is point + R'x for the shortest x that will do, which non-negative least squares finds.
    Lawson and Hanson (1974), Solving Least Squares Problems, chapter 23.
    """
    if (margins := constraints @ point).min(initial=0) >= -FEASIBLE:
        return point
    from scipy.optimize import nnls

    system = np.vstack([root @ constraints.T, -margins])
    aim = np.append(np.zeros(len(root)), 1.0)
    residual = system @ nnls(system, aim, maxiter=30 * len(constraints))[0] - aim
    return np.asarray(point - root.T @ residual[:-1] / residual[-1])


def covariance_root(information: Floats, precisions: Floats) -> Floats:
    """R such that R'R is the inverse of information + diag(precisions)."""
    from scipy.linalg import lapack

    lower, failed = lapack.dpotrf(information + np.diag(precisions), lower=True)
    if failed:
        raise ArithmeticError("The posterior's precision is not positive definite.")
    return np.asarray(lapack.dtrtri(lower, lower=True)[0])
