"""The basis that each input gives its term of an additive node."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtri

from bayeside.core.arrays import Floats
from bayeside.fitting.discretisation import Scale
from bayeside.fitting.sample import FEWEST_IN_LEVEL, Sample
from bayeside.model.extrapolation import reaches
from bayeside.model.monotone import rises
from bayeside.network import Term

NONLINEAR_COLUMNS = 2


@dataclass(frozen=True, eq=False)
class Basis:
    """A centred term, and whether each of its weights is nonlinear."""

    term: Term
    nonlinear: tuple[bool, ...]
    # The study's `monotone` holds where constraints @ weights ≥ 0.
    constraints: Floats
    # Whether intervals take a vaguer prior for it than risks do.
    widened: bool = True


def basis_of(sample: Sample, name: str, *, nonlinear: int = NONLINEAR_COLUMNS) -> Basis:
    number = sample.numbers[name]
    if (scale := sample.scales[number]) is None:
        term = Term(name, _indicators(sample.frequencies[name]))
    else:
        term = _curve(sample, number, scale, nonlinear)
    flags = tuple(scale is not None and at > 0 for at in range(term.basis.shape[1]))
    return Basis(term, flags, rises(sample.columns[number], term.basis, sample.study))


def _indicators(counts: Floats) -> Floats:
    """Centred indicators (x − p) / √(2 √(p(1 − p))), where p is a level's share."""
    levels = len(counts)
    shares = (counts + 0.5 / levels) / (counts.sum() + 0.5)
    deviation = np.sqrt(np.maximum(shares * (1 - shares), 1e-12))
    # A rare finding is allowed a larger effect, though not as large as standardising would allow.
    basis = (np.eye(levels) - shares) / np.sqrt(2 * deviation) * (levels > 1)
    return basis[:, 1:] if levels == 2 else basis


def _curve(sample: Sample, number: int, scale: Scale, nonlinear: int) -> Term:
    column = sample.columns[number]
    mass = _mass(sample, number, scale.knots, len(column.states))
    spread, counts = _spread(mass, scale.knots, column.cuts), mass.sum(axis=0)
    if len(counts) <= 2:
        return Term(column.name, _indicators(counts), scale.knots, spread)
    basis = _curves(scale, counts, nonlinear)
    if scale.coded and nonlinear:
        # A step per value: shrunk to nothing if the numbers are counts, and not if they are codes.
        steps = np.eye(len(counts)) - counts / counts.sum()
        basis = np.column_stack([basis, steps[:, counts >= FEWEST_IN_LEVEL]])
    return Term(column.name, basis, scale.knots, spread, reaches(column))


def _mass(sample: Sample, number: int, knots: Floats, states: int) -> Floats:
    """Patients by state and knot, each shared between the two knots that they lie between."""
    values, codes, known = sample.values[number], sample.codes[number], sample.codes[number] >= 0
    weight = None if sample.weight is None else sample.weight[known]
    places = np.interp(values[known], knots, np.arange(len(knots)))
    below = places.astype(np.intp)
    cells, size = codes[known].astype(np.intp) * len(knots) + below, states * len(knots)
    above = np.bincount(cells, (places - below) * (1 if weight is None else weight), size)
    mass = np.bincount(cells, weight, size).astype(np.float64) - above
    mass[1:] += above[:-1]
    return mass.reshape(states, len(knots))


def _spread(mass: Floats, knots: Floats, cuts: tuple[float, ...]) -> Floats:
    mass = mass.copy()
    # A declared state that no patient was in is put at the knot nearest to it.
    for state in (mass.sum(axis=1) < 0.5).nonzero()[0].tolist():
        mass[state, np.abs(knots - (cuts or (0.0,))[max(state - 1, 0)]).argmin()] = 1
    # Rounded, so that it does not give away where between two knots a lone patient lies.
    rounded = (mass / mass.sum(axis=1, keepdims=True)).round(3)
    return rounded / rounded.sum(axis=1, keepdims=True)


def _curves(scale: Scale, mass: Floats, nonlinear: int) -> Floats:
    """At the knots: a line, which is the standardised normal score, and nonlinear bases.

    The nonlinear ones are the leading principal components of a random walk along the normal
    score, made orthogonal to the line; their variances over patients sum to 1.
    """
    mass = mass + 1e-6
    mass /= mass.sum()
    scores = ndtri(scale.ranks)
    line = scores - mass @ scores
    line /= math.sqrt(max(mass @ line**2, 1e-300))
    nonlinear = min(nonlinear, len(mass) - 2)
    if not nonlinear:
        return line[:, None]
    root = np.sqrt(mass)
    # The walk's steps, each less its regression on a constant and the line.
    steps = (scores[:, None] >= scores[1:]) * np.sqrt(scores[1:] - scores[:-1])
    steps -= mass @ steps
    steps -= line[:, None] * (mass * line @ steps)
    steps *= root[:, None]
    found = lapack.dsyevx(steps @ steps.T, range="I", il=len(mass) - nonlinear + 1, iu=len(mass))
    variances = np.maximum(found[0][nonlinear - 1 :: -1], 1e-12)
    curves = found[1][:, ::-1] / root[:, None] * np.sqrt(variances / variances.sum())
    # Signed so that the first of them rises at both extremes.
    curves *= np.where((mass * line**2) @ curves < 0, -1, 1)
    return np.concatenate([line[:, None], curves], axis=1)
