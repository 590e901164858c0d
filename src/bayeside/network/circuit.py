"""Variable elimination, written out once as a list of products of tables."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import NamedTuple

Scope = tuple[int, ...]

# Counting a hub's missing links costs more than it could save.
MOST_NEIGHBOURS_INSPECTED = 24


class Elimination(NamedTuple):
    """`result += left * right` over a grid, which sums out any variable that the result lacks.

    `starts` and `strides` place the left, right and result arrays in one flat workspace.
    """

    grid: Scope
    scopes: tuple[Scope, Scope, Scope]
    starts: tuple[int, int, int]
    result_size: int
    # The variable that is summed out, or -1.
    summed: int

    def shape(self, sizes: Sequence[int]) -> list[int]:
        return [sizes[variable] for variable in self.grid]

    def strides(self, sizes: Sequence[int]) -> list[tuple[int, ...]]:
        return [strides(scope, self.grid, sizes) for scope in self.scopes]


@dataclass(frozen=True, eq=False)
class Circuit:
    """The workspace holds each table in turn, then the number 1, then each step's result."""

    unit: int
    steps: tuple[Elimination, ...]
    # Of the workspace.
    size: int
    # Multiplications per patient; known before any memory is taken for them.
    cost: int


@lru_cache(maxsize=8)
def eliminate(scopes: tuple[Scope, ...], sizes: tuple[int, ...], names: tuple[str, ...]) -> Circuit:
    """Sum the product of tables over every variable.

    Each variable has a table over its `scopes`, and `sizes` states. Ties go by `names`, so that the
    cost does not depend on how variables are numbered.
    Dechter (1999), Artificial Intelligence 113:41-85.
    """

    def cells(scope: Scope) -> int:
        return prod([sizes[variable] for variable in scope])

    order = [variable for variable, _ in elimination_order(scopes, sizes, -1, names)]
    positions = {variable: at for at, variable in enumerate(order)}
    # Each factor as its size, its turn among those of that size, its start and its scope.
    buckets: list[list[tuple[int, int, int, Scope]]] = [[] for _ in range(len(order) + 1)]

    def place(size: int, turn: int, start: int, scope: Scope) -> None:
        first = min(map(positions.__getitem__, scope)) if scope else len(order)
        buckets[first].append((size, turn, start, scope))

    turns = {name: turn for turn, name in enumerate(sorted(names))}
    unit, cost, steps = 0, 0, list[Elimination]()
    for name, scope in zip(names, scopes, strict=True):
        place(size := cells(scope), turns[name], unit, scope)
        unit += size
    free = unit + 1
    for variable, bucket in zip([*order, -1], buckets, strict=True):
        factors = sorted(bucket) + [(1, 0, unit, ())] * (2 - len(bucket))
        size, _, left_start, left = factors[0]
        for position, (_, _, right_start, right) in enumerate(factors[1:], start=2):
            grid = tuple(dict.fromkeys(left + right))
            summed = variable if position == len(factors) else -1
            result = tuple([v for v in grid if v != summed])
            size, starts = cells(result), (left_start, right_start, free)
            steps.append(Elimination(grid, (left, right, result), starts, size, summed))
            cost += size * (sizes[summed] if summed >= 0 else 1)
            left, left_start, free = result, free, free + size
        if variable >= 0:
            place(size, free, left_start, left)
    return Circuit(unit, tuple(steps), free, cost)


def elimination_order(
    scopes: Sequence[Scope], sizes: Sequence[int], keep: int, names: Sequence[str] = ()
) -> Iterator[tuple[int, set[int]]]:
    """Each variable but `keep`, with its neighbours when it is eliminated.

    The min-fill heuristic: the variable that adds the fewest links, then the smallest table,
    then the first by name, or else by number.
    """
    neighbours: dict[int, set[int]] = {}
    for scope in scopes:
        for variable in scope:
            neighbours.setdefault(variable, set()).update(scope)
    for variable, around in neighbours.items():
        around.remove(variable)

    def rank(variable: int) -> tuple[int, int, str, int]:
        around, name = neighbours[variable], names[variable] if names else ""
        if len(around) > MOST_NEIGHBOURS_INSPECTED:
            return len(around) ** 2, 0, name, variable
        links = sum([len(around - neighbours[other]) - 1 for other in around])
        return links, prod([sizes[other] for other in around]), name, variable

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
