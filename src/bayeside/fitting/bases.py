"""The basis that each input gives its term of an additive node."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtri

from bayeside.core.arrays import Floats, Integers
from bayeside.fitting.discretisation import Scale
from bayeside.fitting.sample import FEWEST_IN_LEVEL, Sample
from bayeside.model.extrapolation import reaches
from bayeside.model.monotone import rises
from bayeside.network import Term
from bayeside.study import Column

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
    return each_basis(sample, [name], nonlinear)[0]


def each_basis(sample: Sample, names: Sequence[str], nonlinear: int) -> list[Basis]:
    """The measurements are worked on together, since a small fit's time goes on NumPy's calls."""
    numbers, bases = [sample.numbers[name] for name in names], []
    scales = {number: scale for number in numbers if (scale := sample.scales[number])}
    curves = dict(zip(scales, _curves(sample, scales, nonlinear), strict=True)) if scales else {}
    for name, number in zip(names, numbers, strict=True):
        term = curves.get(number) or _category(name, sample.frequencies[name])
        flags = tuple([number in curves and at > 0 for at in range(term.basis.shape[1])])
        bases.append(Basis(term, flags, rises(sample.columns[number], term.basis, sample.study)))
    return bases


def _category(name: str, counts: Floats) -> Term:
    if len(counts) == 2:
        return _two_levels(name, *counts.tolist())
    return Term(name, _indicators(counts))


@lru_cache(maxsize=2048)
def _two_levels(name: str, first: float, second: float) -> Term:
    """Resamples meet the same two counts again and again."""
    return Term(name, _indicators(np.array([first, second])))


def _indicators(counts: Floats) -> Floats:
    """Centred indicators (x − p) / √(2 √(p(1 − p))), where p is a level's share."""
    levels = len(counts)
    shares = (counts + 0.5 / levels) / (counts.sum() + 0.5)
    deviation = np.sqrt(np.maximum(shares * (1 - shares), 1e-12))
    # A rare finding is allowed a larger effect, though not as large as standardising would allow.
    basis = (np.eye(levels) - shares) / np.sqrt(2 * deviation) * (levels > 1)
    return basis[:, 1:] if levels == 2 else basis


def _curves(sample: Sample, scales: dict[int, Scale], nonlinear: int) -> list[Term]:
    """`scales` are by the number of their variable. Arrays are padded to the most knots."""
    columns, terms = [sample.columns[number] for number in scales], []
    sizes = np.array([len(scale.knots) for scale in scales.values()])
    masses = np.zeros((len(scales), max(len(column.states) for column in columns), sizes.max()))
    ranks = np.empty(masses.shape[::2])
    for at, (number, scale) in enumerate(scales.items()):
        own = _mass(sample, number, scale.knots, len(columns[at].states))
        masses[at, : len(own), : len(scale.knots)] = own
        ranks[at, : len(scale.knots)], ranks[at, len(scale.knots) :] = scale.ranks, scale.ranks[-1]
    counts, spreads = masses.sum(axis=1), _spreads(masses, columns, list(scales.values()))
    shapes = _shapes(ndtri(ranks), counts, sizes, nonlinear)
    for at, (column, scale) in enumerate(zip(columns, scales.values(), strict=True)):
        size = len(scale.knots)
        spread, own = spreads[at, : len(column.states), :size], counts[at, :size]
        if size <= 2:
            terms.append(Term(column.name, _indicators(own), scale.knots, spread))
            continue
        basis = shapes[at, :size, : size - 1]
        if scale.coded and nonlinear:
            # A step per value: shrunk away if the numbers are counts, and not if they are codes.
            steps = np.eye(size) - own / own.sum()
            basis = np.column_stack([basis, steps[:, own >= FEWEST_IN_LEVEL]])
        terms.append(Term(column.name, basis, scale.knots, spread, reaches(column)))
    return terms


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


def _spreads(masses: Floats, columns: Sequence[Column], scales: Sequence[Scale]) -> Floats:
    """(measurement, state, knot): where each state's patients lie."""
    masses = masses.copy()
    # A declared state that no patient was in is put at the knot nearest to it, as is padding.
    for at, state in np.argwhere(masses.sum(axis=2) < 0.5).tolist():
        cuts = columns[at].cuts or (0.0,)
        edge = cuts[min(max(state, 1), len(cuts)) - 1]
        masses[at, state, np.abs(scales[at].knots - edge).argmin()] = 1
    # Rounded, so that it does not give away where between two knots a lone patient lies.
    rounded = (masses / masses.sum(axis=2, keepdims=True)).round(3)
    return rounded / rounded.sum(axis=2, keepdims=True)


def _shapes(scores: Floats, counts: Floats, sizes: Integers, nonlinear: int) -> Floats:
    """(measurement, knot, basis): a line, which is the standardised normal score, and bends.

    The bends are the leading principal components of a random walk along the normal score, made
    orthogonal to the line; their variances over patients sum to 1. Each measurement has `sizes`
    knots, and room for two bends fewer than that.
    """
    mass = (counts + 1e-6) * (np.arange(counts.shape[1]) < sizes[:, None])
    mass /= mass.sum(axis=1, keepdims=True)
    line: Floats = scores - np.vecdot(mass, scores)[:, None]
    line /= np.sqrt(np.maximum(np.vecdot(mass, line**2), 1e-300))[:, None]
    if not nonlinear:
        return line[..., None]
    # The walk's steps, each less its regression on a constant and the line.
    root, later = np.sqrt(mass)[..., None], scores[:, None, 1:]
    steps = np.sqrt(later - scores[:, None, :-1]) * (scores[..., None] >= later)
    steps -= mass[:, None] @ steps
    steps -= line[..., None] * ((mass * line)[:, None] @ steps)
    steps *= root
    covariances = steps @ steps.mT
    variances, bends = np.zeros((len(mass), 1, nonlinear)), np.zeros((*mass.shape, nonlinear))
    for at, size in enumerate(sizes.tolist()):
        if (count := min(nonlinear, size - 2)) > 0:
            own = covariances[at, :size, :size]
            found = lapack.dsyevx(own, range="I", il=size - count + 1, iu=size)
            variances[at, 0, :count] = found[0][count - 1 :: -1]
            bends[at, :size, :count] = found[1][:, ::-1] / root[at, :size]
    variances = np.maximum(variances, 1e-12)
    bends *= np.sqrt(variances / variances.sum(axis=2, keepdims=True))
    # Signed so that the first of them rises at both extremes.
    bends *= np.where((mass * line**2)[:, None] @ bends < 0, -1, 1)
    return np.concatenate([line[..., None], bends], axis=2)
