"""What a model remembers of a column, so as to read it again in another file."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

NO, YES = BINARY = ("no", "yes")
# The level that holds whatever too few patients have for it to be named.
OTHER = "other"


@dataclass(frozen=True)
class Column:
    """A category if it has levels, else a measurement."""

    name: str
    levels: tuple[str, ...] = ()
    # The trimmed, rounded range and the median of the training patients, where there were any.
    usual: tuple[float, float] | None = None
    median: float | None = None
    # The cut points between a measurement's states. A value equal to a cut belongs above it.
    cuts: tuple[float, ...] = ()
    # Whether patients had only a few whole values, with no unit, as of a stage or a grade.
    whole: bool = False

    @property
    def states(self) -> tuple[str, ...]:
        return self.levels or band_names(self.cuts)


@lru_cache(maxsize=1024)
def band_names(cuts: tuple[float, ...], *, upper_inclusive: bool = False) -> tuple[str, ...]:
    """A readable name for each interval between cuts."""
    if not cuts:
        return ("any",)
    marks = [f"{cut:.10g}" for cut in cuts]
    if upper_inclusive:
        return (f"<={marks[0]}", *(f">{a} to {b}" for a, b in pairwise(marks)), f">{marks[-1]}")
    return (f"<{marks[0]}", *(f"{a} to <{b}" for a, b in pairwise(marks)), f">={marks[-1]}")
