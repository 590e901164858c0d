"""An additive node's risk as a sum of waves, whose means factorise over a network.

The logistic curve is a sum of sines,

    expit(x) = 1/2 + integral over w > 0 of sin(w x) / sinh(pi w),

so one pass of messages per frequency averages it over the unknown parents.
"""

from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.network.nodes import AdditiveNode

# The sum of sines is cut at this frequency, and repeats this far beyond the largest
# possible log-odds. Each errs by about 1e-9 in risk.
TOP_FREQUENCY = 6.0
MARGIN = 21.0


class Spectrum(NamedTuple):
    # Zero, and then rising by equal steps.
    frequencies: Floats
    # (risk or its slope, frequency).
    amplitudes: np.ndarray
    # Where a line has no end: the sums of known terms past which the outcome is certain.
    known_limits: tuple[float, float] | None


# A node meets several sets of tables as it is fitted.
_SPECTRA: WeakKeyDictionary[AdditiveNode, Spectrum] = WeakKeyDictionary()
_FACTORS: WeakKeyDictionary[AdditiveNode, np.ndarray] = WeakKeyDictionary()


def spectrum_of(node: AdditiveNode) -> Spectrum:
    if node not in _SPECTRA:
        _SPECTRA[node] = _spectrum(node)
    return _SPECTRA[node]


def factors_of(node: AdditiveNode) -> np.ndarray:
    """The mean of exp(i w term) within each state of each parent in turn: (state, frequency)."""
    if node not in _FACTORS:
        _FACTORS[node] = _factors(node, spectrum_of(node).frequencies)
    return _FACTORS[node]


def _spectrum(node: AdditiveNode) -> Spectrum:
    limits = None
    if any(term.straight for term in node.terms):
        lowest, highest = _extent(node.effects)
        limits = -MARGIN - highest, MARGIN - lowest
    if node.table:
        return Spectrum(node.table.frequencies, node.table.amplitudes, limits)
    # Within `limits` the known terms may sum to anything, and the unknown ones add to it.
    if limits:
        ends = np.add(limits, _extent(node.effects))
    else:
        ends = node.weights[0] + _extent(effect for _, effect in node.outlines)
    step = 2 * np.pi / (max(-ends[0], ends[1]) + MARGIN)
    waves = np.arange(step / 2, TOP_FREQUENCY, step)
    heights = step / np.sinh(np.pi * waves)
    amplitudes = np.zeros((2, 1 + len(waves)), complex)
    amplitudes[0, 0], amplitudes[0, 1:], amplitudes[1, 1:] = 0.5, -1j * heights, waves * heights
    return Spectrum(np.concatenate([[0.0], waves]), amplitudes, limits)


def _extent(effects: Iterable[Floats]) -> tuple[float, float]:
    """The least and the most that any of these terms can add up to."""
    lists = [effect.tolist() for effect in effects]
    return sum(min(0.0, *each) for each in lists), sum(max(0.0, *each) for each in lists)


def _factors(node: AdditiveNode, frequencies: Floats) -> np.ndarray:
    effects = np.concatenate([np.zeros(0), *node.effects])
    effects = node.table.whole(effects) if node.table else effects
    # From the third on, each wave is the one before it, turned by the same angle.
    waves = np.ones((len(effects), len(frequencies)), complex)
    turns = np.exp(1j * effects[:, None] * np.diff(frequencies[:3]))
    waves[:, 1:2], waves[:, 2:] = turns[:, :1], turns[:, -1:]
    parts, start = [np.zeros((0, 2 * len(frequencies)))], 0
    pairs = waves.cumprod(axis=1).view(float)
    for term in node.terms:
        parts.append(term.by_state(pairs[start : (start := start + len(term.basis))]))
    return np.concatenate(parts).view(complex)
