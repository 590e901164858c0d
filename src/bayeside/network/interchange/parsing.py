"""What the readers share: a tokeniser, and checks that are the same whatever the format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError, LimitError, refuse
from bayeside.core.messages import Message, listing
from bayeside.network.nodes import TableNode

MOST_NODES = 10_000
MOST_STATES = 10_000
MOST_PARENTS = 30
MOST_CELLS = 5_000_000
# Rounding to two decimals can leave a row this far from 1.
ROUNDING = 0.0201
STRING = r'"(?:[^"\\]|\\.?)*+"?'


@dataclass
class ParsedNetwork:
    """Declare every variable, then give each its parents and fill its table."""

    # Whether rows are weights in any scale, as in NET files.
    weights: bool = False
    states: dict[str, tuple[str, ...]] = field(default_factory=dict)
    families: dict[str, tuple[tuple[str, ...], Floats]] = field(default_factory=dict)
    cells: int = 0

    def declare(self, name: str, states: Sequence[str]) -> None:
        if name in self.states:
            raise DataError(Message("network.declared_twice", name=name))
        if not (name and states and all(states)):
            raise DataError(Message("network.unnamed", name=name))
        if len(self.states) == MOST_NODES or len(states) > MOST_STATES:
            raise LimitError(
                Message("network.too_many_nodes", nodes=MOST_NODES, states=MOST_STATES)
            )
        self.states[name] = tuple(states)

    def table(self, name: str, parents: Sequence[str]) -> Floats:
        """A table of NaN for the caller to fill, shaped (first parent, ..., own state)."""
        if unknown := [other for other in (*parents, name) if other not in self.states]:
            raise DataError(Message("network.undeclared", name=name, others=listing(unknown)))
        if name in self.families:
            raise DataError(Message("network.two_tables", name=name))
        if len(parents) > MOST_PARENTS:
            raise LimitError(Message("network.too_many_parents", name=name, limit=MOST_PARENTS))
        shape = [len(self.states[other]) for other in (*parents, name)]
        self.cells += prod(shape)
        if self.cells > MOST_CELLS:
            raise LimitError(Message("network.too_many_cells", name=name, limit=MOST_CELLS))
        self.families[name] = tuple(parents), np.full(shape, np.nan)
        return self.families[name][1]

    def nodes(self) -> list[TableNode]:
        if not self.states:
            raise DataError(Message("network.empty_file"))
        refuse(filter(None, map(self._problem, self.states)))
        return [
            TableNode(name, states, *self.families[name], fixed=True)
            for name, states in self.states.items()
        ]

    def _problem(self, name: str) -> Message | None:
        if name not in self.families:
            return Message("network.no_table", name=name)
        parents, table = self.families[name]
        totals = table.sum(axis=-1)
        sound = totals > 0 if self.weights else abs(totals - 1) <= ROUNDING
        if sound.all():
            return None
        row = np.unravel_index(np.argmin(sound), totals.shape)
        states = [f"{p} = {self.states[p][n]}" for p, n in zip(parents, row, strict=True)]
        given = Message("network.given", states=states) if states else None
        if np.isnan(totals[row]):
            return Message("network.row_missing", name=name, given=given)
        return Message("network.row_total", name=name, given=given, total=totals[row])


def fill(cells: Floats, words: Sequence[str], name: str) -> None:
    """Put written numbers into part or all of a table, its last axis changing fastest."""
    if len(words) != cells.size:
        raise DataError(Message("network.table_size", name=name, count=len(words), size=cells.size))
    numbers = []
    for word in words:
        try:
            numbers.append(float(word))
        except ValueError:
            raise DataError(Message("network.not_a_number", name=name, text=word)) from None
    if not all(0 <= number < 1e300 for number in numbers):
        raise DataError(Message("network.bad_probability", name=name))
    cells[...] = np.reshape(numbers, cells.shape)


class Tokens:
    """`current` is the next token, and is empty at the end. Strings keep their quotes."""

    def __init__(self, text: str, comment: str, token: str) -> None:
        self._text = text
        self._matches = (m for m in re.finditer(f"{comment}|({STRING}|{token})", text) if m[1])
        self.current, self._position = "", 0
        self.take()

    def take(self) -> str:
        taken, match = self.current, next(self._matches, None)
        self._taken_at = self._position
        self.current = match[1] if match else ""
        self._position = match.start() if match else len(self._text)
        return taken

    def accept(self, token: str) -> bool:
        return self.current == token and bool(self.take())

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(token)

    def until(self, closer: str) -> list[str]:
        """The tokens before `closer`, which is taken too. They must lie in one statement."""
        found = []
        while self.current != closer:
            if self.current in ("", ";", "{", "}"):
                raise self.unexpected(closer)
            found.append(self.take())
        self.take()
        return found

    def written(self, closer: str) -> tuple[list[str], str]:
        """As `until`, with the same stretch of the file as it is written."""
        start, found = self._position, self.until(closer)
        return found, self._text[start : self._taken_at]

    def block(self) -> Iterator[str]:
        """The first token of each statement, up to the closing brace. The caller takes the rest."""
        while not self.accept("}"):
            if not self.current:
                raise self.unexpected("}")
            if not self.accept(";"):
                yield self.take()

    def unexpected(self, wanted: str | Message) -> DataError:
        line = self._text.count("\n", 0, self._position) + 1
        found = self.current or Message("network.end_of_file")
        return DataError(Message("network.syntax", line=line, found=found, wanted=wanted))


def unquoted(token: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", token[1:-1]) if token.startswith('"') else token
