"""Weighted least squares of the log-odds on findings, as the card and the score choose theirs."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers


def most_telling(states: Mapping[str, Integers], centred: Floats, weights: Floats) -> list[str]:
    """The inputs, by how much of the centred log-odds each explains alone."""
    weighted = weights * centred

    def alone(name: str) -> float:
        mass = np.bincount(states[name], weights).clip(1e-12)
        return float((np.bincount(states[name], weighted) ** 2 / mass).sum())

    return sorted(states, key=alone, reverse=True)


def covariances(blocks: Sequence[Flags], centred: Floats, weights: Floats, ridge: float) -> Floats:
    """Of each row of (indicator, patient), and last of the log-odds. `weights` sum to 1."""
    design, roots = np.vstack([*blocks, centred]), np.sqrt(weights)
    design *= roots
    means = design @ roots
    gram = design @ design.T - means[:, None] * means
    gram.flat[:: len(gram) + 1] += ridge
    return np.asarray(gram)


def explained(gram: Floats, cross: Floats, spans: Sequence[slice]) -> Floats:
    """The variance that each span of indicators explains alone: c' G⁻¹ c, over that span."""
    starts, ends = np.array([(span.start, span.stop) for span in spans]).T
    gains = np.empty(len(spans))
    # Spans of one width are solved in one call.
    for width in set((widths := ends - starts).tolist()):
        places = starts[alike := widths == width, None] + np.arange(width)
        own, blocks = cross[places], gram[places[:, :, None], places[:, None]]
        gains[alike] = np.vecdot(own, np.linalg.solve(blocks, own[..., None])[..., 0])
    return gains
