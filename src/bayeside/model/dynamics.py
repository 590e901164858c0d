"""The two-slice network: how stays begin, go on and end. It simulates, and never predicts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.network import Network

# The nodes that are no variable of the user's.
LEAVING = "(leaves without the event)"
PERIOD = "(period of the stay)"


def before(name: str) -> str:
    """The node that holds a variable's state in the previous slice."""
    return f"{name} (slice before)"


@dataclass(frozen=True)
class Banded:
    """A variable of the network."""

    name: str
    states: tuple[str, ...]
    static: bool
    # The share of the training slices in each state.
    shares: tuple[float, ...]
    # A measurement's mean within each state; a last state for "not measured" has none.
    means: tuple[float, ...] = ()
    # Empty for a category, and where the study gives thresholds by group.
    cuts: tuple[float, ...] = ()
    # Which of a slice's values stands for it. None takes the latest.
    worse: Literal["high", "low"] | None = None

    def decoded(self, codes: Integers) -> Floats:
        """Each state's mean, or its number for a category. NaN where there is none."""
        return np.array([*(self.means or range(len(self.states))), np.nan, np.nan])[codes]


@dataclass(frozen=True, eq=False)
class Dynamics:
    """In each slice a patient has the event, or else leaves, or else takes new states.

    Both networks hold the two hazards, `event` and LEAVING. In `transition`, the static
    variables, those of the slice before and PERIOD are given, and their own tables are unused.
    """

    variables: tuple[Banded, ...]
    event: str
    first: Network
    transition: Network
    # The slices at which PERIOD moves to its next state.
    periods: tuple[int, ...]
    slices: int

    @cached_property
    def by_name(self) -> dict[str, Banded]:
        return {variable.name: variable for variable in self.variables}
