"""Soft dynamic time warping and prototype trajectories.

One series is shaped (step, channel), or (step,) for one channel. Many series are an array
shaped (series, step, channel), or a list of series of any lengths. Trailing steps that are
wholly NaN are padding. Channels count in their own units, so standardise them first.
"""

from bayeside.trajectories.warping import (
    alignment,
    barycenter,
    divergence,
    divergences,
    soft_dtw,
    soft_dtw_gradient,
    soft_dtw_values,
)

__all__ = [
    "alignment",
    "barycenter",
    "divergence",
    "divergences",
    "soft_dtw",
    "soft_dtw_gradient",
    "soft_dtw_values",
]
