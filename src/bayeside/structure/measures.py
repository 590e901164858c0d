"""Gras's measures of the rule a → b, from four counts."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

INTENSITIES = ("poisson", "binomial", "gaussian", "hypergeometric", "symmetric")


def rule_measures(
    n: ArrayLike, n_a: ArrayLike, n_b: ArrayLike, n_ab: ArrayLike, *, intensity: str = "poisson"
) -> "pd.DataFrame":
    """One row per rule: of `n` patients, `n_a` have a, `n_b` have b and `n_ab` have both.

    An intensity is the chance that independence would give more counter-examples than were
    seen. The one named by `intensity` enters `entropic`, `implifiance` and `cohesion`.
    """
    import pandas as pd
    from scipy import special, stats

    if intensity not in INTENSITIES:
        raise DataError(f"`intensity` must be one of {', '.join(INTENSITIES)}, not {intensity!r}.")
    counts = np.broadcast_arrays(*map(np.atleast_1d, (n, n_a, n_b, n_ab)))
    rows, a, b, both = (count.astype(float) for count in counts)
    cells = np.array([both, a - both, b - both, rows - a - b + both])
    if np.any((cells < 0) | (cells != cells.round())):
        raise DataError("These counts fit no 2 × 2 table of patients.")
    if np.any((a % rows.clip(1) == 0) | (b % rows.clip(1) == 0)):
        raise DataError("A finding that every patient has, or that none has, yields no rule.")
    against, expected = a - both, a * (rows - b) / rows
    index = (against - expected) / np.sqrt(expected)
    excess = both - a * b / rows
    correlation = rows * excess / np.sqrt(a * b * (rows - a) * (rows - b))
    z_fixed_margins = correlation * np.sqrt(rows - 1)
    fisher = stats.hypergeom.sf(both - 1, rows, np.maximum(a, b), np.minimum(a, b))
    intensities = {
        "poisson": special.pdtrc(against, expected),
        "binomial": stats.binom.sf(against, rows, expected / rows),
        "gaussian": special.ndtr(-index),
        "hypergeometric": 1 - fisher,
        "symmetric": special.ndtr(z_fixed_margins),
    }
    phi = intensities[intensity]
    misses = np.array([against / a, against / (rows - b)])  # of the rule and its contrapositive
    inclusion = np.prod(_certainty(np.minimum(misses, 0.5)), axis=0) ** 0.25
    return pd.DataFrame(
        {
            **dict(zip(("n", "n_a", "n_b", "n_ab"), counts, strict=True)),
            "counterexamples": against.astype(int),
            "expected": expected,
            "implication_index": index,
            "intensity": phi,
            **intensities,
            "inclusion": inclusion,
            "entropic": np.sqrt(phi * inclusion),
            "implifiance": phi * np.prod(1 - misses, axis=0) ** 0.25,
            "cohesion": np.sqrt(_certainty(np.maximum(phi, 0.5))),
            "confidence": both / a,
            "lift": rows * both / (a * b),
            "loevinger": 1 - against / expected,
            "correlation": correlation,
            "z_lerman": excess / np.sqrt(a * b / rows),
            "z_fixed_margins": z_fixed_margins,
            "p": fisher,
        }
    )


def _certainty(share: Floats) -> Floats:
    """1 − H², where H is binary entropy in bits."""
    from scipy.special import entr

    return (1 - ((entr(share) + entr(1 - share)) / np.log(2)) ** 2).clip(0)
