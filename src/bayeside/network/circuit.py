"""Variable elimination, written out once as a list of multiplications."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import prod

import numpy as np

from bayeside.core.arrays import Integers

Scope = tuple[int, ...]

# Counting a hub's missing links costs more than it could save.
MOST_NEIGHBOURS_INSPECTED = 24


@dataclass(frozen=True)
class Elimination:
    """`result += left * right` over a grid, which sums out any axis that the result lacks.

    `starts` and `strides` place the left, right and result arrays in one flat workspace.
    """

    shape: tuple[int, ...]
    starts: tuple[int, int, int]
    strides: tuple[tuple[int, ...], ...]
    result_size: int
    # The variable that is summed out, or -1.
    summed: int


@dataclass(frozen=True, eq=False)
class Circuit:
    """The workspace holds each table in turn, then the number 1, then each step's result."""

    unit: int
    steps: tuple[Elimination, ...]

    @property
    def size(self) -> int:
        return self.steps[-1].starts[2] + self.steps[-1].result_size

    @cached_property
    def cost(self) -> int:
        """Multiplications per patient; known before any memory is taken for them."""
        return sum(prod(step.shape) for step in self.steps)

    @cached_property
    def products(self) -> Integers:
        """The workspace slots of each multiplication: (product, left/right/result)."""
        return np.concatenate(
            [_offsets(s.shape, s.strides) + np.array(s.starts, np.int32) for s in self.steps]
        )

    @cached_property
    def bounds(self) -> Integers:
        """Per step: where its products end, and where its result starts and ends."""
        ends = np.cumsum([prod(step.shape) for step in self.steps])
        results = [(s.starts[2], s.starts[2] + s.result_size) for s in self.steps]
        return np.column_stack([ends, results]).astype(np.int32)


@lru_cache(maxsize=8)
def eliminate(scopes: tuple[Scope, ...], sizes: tuple[int, ...], keep: int = -1) -> Circuit:
    """Sum the product of tables over every variable but `keep`.

    `scopes` gives each table's variables, and `sizes` each variable's number of states.
    Dechter (1999), Artificial Intelligence 113:41-85.
    """

    def cells(scope: Scope) -> int:
        return prod(sizes[variable] for variable in scope)

    starts = [0]
    for scope in scopes:
        starts.append(starts[-1] + cells(scope))
    unit = starts.pop()
    free = unit + 1
    steps: list[Elimination] = []
    order = [variable for variable, _ in elimination_order(scopes, sizes, keep)]
    positions = {variable: position for position, variable in enumerate(order)}
    buckets: list[list[tuple[Scope, int]]] = [[] for _ in range(len(order) + 1)]

    def place(scope: Scope, start: int) -> None:
        first = min((positions.get(variable, len(order)) for variable in scope), default=len(order))
        buckets[first].append((scope, start))

    for scope, start in zip(scopes, starts, strict=True):
        place(scope, start)
    for variable, bucket in zip([*order, None], buckets, strict=True):
        factors = sorted(bucket, key=lambda factor: cells(factor[0]))
        while len(factors) < 2:
            factors.append(((), unit))
        left, left_start = factors[0]
        for position, (right, right_start) in enumerate(factors[1:], start=2):
            grid = tuple(dict.fromkeys(left + right))
            result = tuple(v for v in grid if v != variable or position < len(factors))
            moves = tuple(strides(part, grid, sizes) for part in (left, right, result))
            shape = tuple(sizes[v] for v in grid)
            summed = next((v for v in grid if v not in result), -1)
            places = left_start, right_start, free
            steps.append(Elimination(shape, places, moves, cells(result), summed))
            left, left_start = result, free
            free += steps[-1].result_size
        if variable is not None:
            place(left, left_start)
    return Circuit(unit, tuple(steps))


def elimination_order(
    scopes: Sequence[Scope], sizes: Sequence[int], keep: int
) -> Iterator[tuple[int, set[int]]]:
    """Each variable but `keep`, with its neighbours when it is eliminated.

    The min-fill heuristic: the variable that adds the fewest links, then the smallest table.
    """
    neighbours: dict[int, set[int]] = {}
    for scope in scopes:
        for variable in scope:
            neighbours.setdefault(variable, set()).update(v for v in scope if v != variable)

    def rank(variable: int) -> tuple[int, int, int]:
        around = neighbours[variable]
        if len(around) > MOST_NEIGHBOURS_INSPECTED:
            return len(around) ** 2, 0, variable
        links = sum(len(around - neighbours[other]) - 1 for other in around)
        return links, prod(sizes[other] for other in around), variable

    ranks = {variable: rank(variable) for variable in neighbours if variable != keep}
    queue = sorted(ranks.values())
    while queue:
        best = heapq.heappop(queue)
        if ranks.get(variable := best[-1]) != best:
            continue
        del ranks[variable]
        around = neighbours.pop(variable)
        yield variable, around
        for other in around:
            neighbours[other] |= around
            neighbours[other] -= {other, variable}
        for other in around - {keep}:
            ranks[other] = rank(other)
            heapq.heappush(queue, ranks[other])


def strides(scope: Scope, grid: Scope, sizes: Sequence[int]) -> tuple[int, ...]:
    """How far a step along each variable of `grid` moves in a flat table over `scope`."""
    found, stride = {}, 1
    for variable in reversed(scope):
        found[variable] = stride
        stride *= sizes[variable]
    return tuple(found.get(variable, 0) for variable in grid)


def _offsets(shape: tuple[int, ...], strides: tuple[tuple[int, ...], ...]) -> Integers:
    # Small patterns recur in every refit; large ones are not worth their memory.
    expand = _expand if prod(shape) <= 1024 else _expand.__wrapped__
    return expand(shape, strides)


@lru_cache(maxsize=2048)
def _expand(shape: tuple[int, ...], strides: tuple[tuple[int, ...], ...]) -> Integers:
    offsets = np.zeros((1, 3), np.int32)
    for size, stride in zip(shape, np.array(strides, np.int32).T, strict=True):
        along = np.arange(size, dtype=np.int32)[:, None] * stride
        offsets = (offsets[:, None] + along).reshape(-1, 3)
    return offsets
