"""What a file declares, checked in the same way whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError, LimitError, refuse
from bayeside.core.messages import listing, quoted
from bayeside.network.nodes import TableNode

MOST_NODES = 10_000
MOST_STATES = 10_000
MOST_PARENTS = 30
MOST_CELLS = 5_000_000
# Rounding to two decimals can leave a row this far from 1.
ROUNDING = 0.0201


@dataclass
class Draft:
    """Declare every variable, then give each its parents and fill its table."""

    # Whether rows are weights in any scale, as in NET files.
    weights: bool = False
    states: dict[str, tuple[str, ...]] = field(default_factory=dict)
    families: dict[str, tuple[tuple[str, ...], Floats]] = field(default_factory=dict)
    cells: int = 0

    def declare(self, name: str, states: Sequence[str]) -> None:
        if name in self.states:
            raise DataError(f"The variable {quoted(name)} is declared twice. Remove one.")
        if not (name and states and all(states)):
            raise DataError(f"The variable {quoted(name)} needs a name and named states.")
        if len(self.states) == MOST_NODES or len(states) > MOST_STATES:
            raise LimitError(
                f"The limits are {MOST_NODES:,} nodes, of {MOST_STATES:,} states each."
            )
        self.states[name] = tuple(states)

    def table(self, name: str, parents: Sequence[str]) -> Floats:
        """A table of NaN for the caller to fill, shaped (first parent, ..., own state)."""
        if unknown := [other for other in (*parents, name) if other not in self.states]:
            raise DataError(f"The table of {quoted(name)} names {listing(unknown)}, not declared.")
        if name in self.families:
            raise DataError(f"{quoted(name)} has two tables. Remove one.")
        if len(parents) > MOST_PARENTS:
            raise LimitError(f"{quoted(name)} is past the limit of {MOST_PARENTS} parents.")
        shape = [len(self.states[other]) for other in (*parents, name)]
        self.cells += prod(shape)
        if self.cells > MOST_CELLS:
            raise LimitError(
                f"With {quoted(name)}, the tables pass the limit of {MOST_CELLS:,} cells."
            )
        self.families[name] = tuple(parents), np.full(shape, np.nan)
        return self.families[name][1]

    def nodes(self) -> list[TableNode]:
        if not self.states:
            raise DataError("It declares no variable. Give a BIF, XMLBIF, NET or XDSL file.")
        refuse(filter(None, map(self._fault, self.states)))
        return [
            TableNode(name, states, *self.families[name], fixed=True)
            for name, states in self.states.items()
        ]

    def _fault(self, name: str) -> str | None:
        if name not in self.families:
            return f"{quoted(name)} has no table of probabilities. Add one."
        parents, table = self.families[name]
        totals = table.sum(axis=-1)
        sound = totals > 0 if self.weights else abs(totals - 1) <= ROUNDING
        if sound.all():
            return None
        row = np.unravel_index(np.argmin(sound), totals.shape)
        given = ", ".join(f"{p} = {self.states[p][n]}" for p, n in zip(parents, row, strict=True))
        fault = "are missing" if np.isnan(totals[row]) else f"add up to {totals[row]:.4g}, not 1"
        return f"The probabilities of {quoted(name)}{' given ' * bool(given)}{given} {fault}."


def fill(cells: Floats, words: Sequence[str], name: str) -> None:
    """Put written numbers into part or all of a table, its last axis changing fastest."""
    if len(words) != cells.size:
        raise DataError(
            f"The table of {quoted(name)} has {len(words):,} numbers where {cells.size:,} belong."
        )
    try:
        numbers = [float(word) for word in words]
    except ValueError as error:
        raise DataError(f"In the table of {quoted(name)}: {str(error)[:100]}.") from None
    if not all(0 <= number < 1e300 for number in numbers):
        raise DataError(f"The table of {quoted(name)} has a negative or infinite number, or NaN.")
    cells[...] = np.reshape(numbers, cells.shape)
