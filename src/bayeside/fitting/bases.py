"""The basis that each input gives its term of an additive node."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from bayeside.core.arrays import Floats
from bayeside.fitting.discretisation import Scale
from bayeside.fitting.sample import Sample
from bayeside.model.extrapolation import reaches
from bayeside.network import Term

NONLINEAR_COLUMNS = 2
# A measurement's straight line is a blend of its normal score, its rank and its trimmed value.
LINE_BLEND = (0.4, 0.3, 0.3)
CATEGORY_SCALE = 0.8
# Prior means, in log-odds per unit of the basis, towards the rarer outcome.
LINE_PRIOR_MEAN, LEVEL_PRIOR_MEAN, CURVE_PRIOR_MEAN = 0.2, 0.1, 0.05
SKEW_GAIN = 0.4


@dataclass(frozen=True, eq=False)
class Basis:
    """A centred term. Per weight: whether it is nonlinear, and its prior mean for a rare event."""

    term: Term
    nonlinear: tuple[bool, ...]
    prior_means: tuple[float, ...]


def basis_of(sample: Sample, name: str, *, nonlinear: int = NONLINEAR_COLUMNS) -> Basis:
    number = sample.numbers[name]
    if (scale := sample.scales[number]) is None:
        return _of_category(name, sample.counts([name]))
    states = len(sample.columns[number].states)
    mass = _mass(sample, number, scale.knots, states)
    spread = _spread(mass, scale.knots, sample.columns[number].cuts)
    if len(scale.knots) < 2:
        return Basis(Term(name, np.zeros((1, 1)), scale.knots, spread), (False,), (0.0,))
    if len(scale.knots) == 2:
        binary = _of_category(name, mass.sum(axis=0))
        return replace(binary, term=Term(name, binary.term.basis, scale.knots, spread))
    basis, skewness = _curves(scale, mass.sum(axis=0), nonlinear)
    width = basis.shape[1]
    means = (LINE_PRIOR_MEAN * np.tanh(SKEW_GAIN * skewness), CURVE_PRIOR_MEAN, *[0.0] * nonlinear)[
        :width
    ]
    term = Term(name, basis, scale.knots, spread, reaches(sample.columns[number]))
    return Basis(term, (False, *[True] * (width - 1)), means)


def _of_category(name: str, counts: Floats) -> Basis:
    """Centred indicators (x − p) / √(2 √(p(1 − p))), where p is a level's share."""
    levels = len(counts)
    shares = (counts + 0.5 / levels) / (counts.sum() + 0.5)
    deviation = np.sqrt(np.maximum(shares * (1 - shares), 1e-12))
    # A rare finding is allowed a larger effect, though not as large as standardising would allow.
    basis = (np.eye(levels) - shares) / np.sqrt(2 * deviation) * (levels > 1)
    rarity = np.tanh(SKEW_GAIN * (1 - levels * shares) / deviation / (1 + (levels > 2)))
    if levels == 2:
        return Basis(
            Term(name, basis[:, 1:]), (False,), (LINE_PRIOR_MEAN * rarity[1] * counts.all(),)
        )
    means = tuple(LEVEL_PRIOR_MEAN * rarity * (counts > 0))
    return Basis(Term(name, CATEGORY_SCALE * basis), (False,) * levels, means)


def _mass(sample: Sample, number: int, knots: Floats, states: int) -> Floats:
    """Patients by state and knot, each shared between the two knots that they lie between."""
    values, codes, known = sample.values[number], sample.codes[number], sample.codes[number] >= 0
    weight = np.ones(known.sum()) if sample.weight is None else sample.weight[known]
    places = np.interp(values[known], knots, np.arange(len(knots)))
    below = places.astype(np.intp)
    cells, size = codes[known].astype(np.intp) * len(knots) + below, states * len(knots)
    above = np.bincount(cells, weight * (places - below), size)
    mass = np.bincount(cells, weight, size).astype(np.float64) - above
    mass[1:] += above[:-1]
    return mass.reshape(states, len(knots))


def _spread(mass: Floats, knots: Floats, cuts: tuple[float, ...]) -> Floats:
    mass = mass.copy()
    # A declared state that no patient was in is put at the knot nearest to it.
    for state in np.flatnonzero(mass.sum(axis=1) < 0.5).tolist():
        mass[state, np.abs(knots - (cuts or (0.0,))[max(state - 1, 0)]).argmin()] = 1
    # Rounded, so that it does not give away where between two knots a lone patient lies.
    rounded = np.round(mass / mass.sum(axis=1, keepdims=True), 3)
    return rounded / rounded.sum(axis=1, keepdims=True)


def _curves(scale: Scale, mass: Floats, nonlinear: int) -> tuple[Floats, float]:
    """A linear basis and nonlinear ones at the knots, and the measurement's skewness.

    The nonlinear ones are the leading principal components of a random walk along the normal
    score, made orthogonal to the line; their variances over patients sum to 1.
    """
    mass = (mass + 1e-6) / (mass + 1e-6).sum()

    def standardised(columns: Floats) -> Floats:
        centred = columns - mass @ columns
        return centred / np.sqrt(np.maximum(mass @ centred**2, 1e-300))

    scores = ndtri(scale.ranks)
    spaced = (scale.knots - scale.knots[0]) / (scale.knots[-1] - scale.knots[0])
    forms = standardised(np.array([scores, scale.ranks, spaced]).T)
    line, skewness = standardised(forms @ LINE_BLEND), float(mass @ forms[:, 2] ** 3)
    nonlinear = min(nonlinear, len(mass) - 2)
    if not nonlinear:
        return line[:, None], skewness
    root = np.sqrt(mass)
    away = (np.eye(len(mass)) - np.outer(root, root) - np.outer(root * line, root * line)) * root
    walk = np.minimum.outer(scores, scores) - scores[0]
    variances, vectors = np.linalg.eigh(away @ walk @ away.T)
    variances = variances[: -nonlinear - 1 : -1].clip(1e-12)
    curves = (
        vectors[:, : -nonlinear - 1 : -1] / root[:, None] * np.sqrt(variances / variances.sum())
    )
    # Signed so that the first of them rises at both extremes.
    curves *= np.where((mass * line**2) @ curves < 0, -1, 1)
    return np.column_stack([line, curves]), skewness
