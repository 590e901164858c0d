"""Series of any lengths, checked and laid end to end."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import DataError

ManySeries = np.ndarray | Sequence[ArrayLike]

# Sums of squares of larger values would overflow.
LARGEST_VALUE = 1e100


@dataclass(frozen=True, eq=False)
class Stack:
    """`steps` is shaped (step, channel), and holds `lengths[n]` steps of each series in turn."""

    steps: Floats
    lengths: Integers

    @classmethod
    def of(cls, series: ManySeries) -> "Stack":
        if not isinstance(series, np.ndarray) and isinstance(series, Iterable):
            series = list(series)
            _check_channels(series)
        steps, lengths = _joined(series)
        if not (lengths.size and lengths.all() and steps.size):
            raise DataError("Give at least one series, each with a step and a channel at least.")
        stack = cls(steps, lengths)
        return (
            stack if -LARGEST_VALUE < steps.min() <= steps.max() < LARGEST_VALUE else stack._cut()
        )

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum(self.lengths) - self.lengths

    def _cut(self) -> "Stack":
        """Without padding. Any other value that is not an ordinary number is refused."""
        owners = np.repeat(np.arange(len(self.lengths)), self.lengths)
        positions = np.arange(len(owners)) - self.starts[owners]
        filled = ~np.isnan(self.steps).all(axis=1)
        lengths = np.maximum.reduceat(positions * filled, self.starts) + 1
        kept = positions < lengths[owners]
        if (faults := np.argwhere(kept[:, None] & ~(np.abs(self.steps) < LARGEST_VALUE))).size:
            step, channel = faults[0]
            raise DataError(
                f"Series {owners[step]}, step {positions[step]}, channel {channel} (counting from "
                f"0) is {self.steps[step, channel]}. Fill each gap with an ordinary number first."
            )
        return Stack(self.steps[kept], lengths)


def _check_channels(series: Sequence[ArrayLike]) -> None:
    """Channels are matched by position, so frames must not give one name two positions."""
    places: dict[object, int] = {}
    for number, one in enumerate(series):
        for place, name in enumerate(getattr(one, "columns", ())):
            if places.setdefault(name, place) != place:
                raise DataError(
                    f"Series {number} (counting from 0) has {name!r} in another place. Give every "
                    "frame the same columns, once each and in the same order."
                )


def _plain(values: ArrayLike) -> Floats:
    """A masked value is a gap, whatever lies under the mask."""
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(float), np.nan)
    return np.asarray(values, float)


def _joined(series: ManySeries) -> tuple[Floats, Integers]:
    try:
        if isinstance(series, np.ndarray) and series.ndim == 3:
            count, length, channels = series.shape
            steps, lengths = _plain(series).reshape(count * length, channels), [length] * count
        else:
            parts = [_plain(one) for one in series]
            lengths = [len(part) for part in parts]
            steps = np.concatenate([part[:, None] if part.ndim == 1 else part for part in parts])
        checked = np.array(steps, float, order="C")
        _, _ = checked.shape
    except (TypeError, ValueError):
        raise DataError(
            "Give one or more series of numbers, each shaped (step, channel), all with the same "
            "channels."
        ) from None
    return checked, np.array(lengths, np.int64)
