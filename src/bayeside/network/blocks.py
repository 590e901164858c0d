"""One patient's query as a product of factors, and the blocks in which a Gibbs sampler draws it.

A block is drawn exactly, given everything outside it: its variables are summed out one by one,
and then drawn in the opposite order.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import log, prod
from typing import NamedTuple

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.network.circuit import Scope, elimination_order, strides
from bayeside.network.inference import as_table
from bayeside.network.nodes import AdditiveNode, Dag, TableNode

# Stands for the logarithm of zero. Being finite, it lets a chain find its way to possible states.
IMPOSSIBLE = -1e9
# A block with nothing outside it is worked out once, so such blocks share a large allowance.
MOST_CLOSED_CELLS = 1 << 20
MOST_SMALL_CLOSED_CELLS = 1 << 10
# Any other is worked out in every sweep. For each strength of coupling within it,
# the cells that it may have per state.
CELLS_PER_STATE = {log(8): 4, log(50): 16, log(1000): 32, -IMPOSSIBLE / 2: 128}
MOST_FAMILY_CELLS = 4096


@dataclass(frozen=True, eq=False)
class Factor:
    """A table of log probabilities with an axis per variable of `scope`, or an additive node.

    For an additive node, `logs` holds the intercept and then each variable's effects in turn,
    and `outcome` is the node's own variable, which ends the scope unless it is known.
    """

    scope: Scope
    logs: Floats
    outcome: int | None = None

    @property
    def coupling(self) -> float:
        """How strongly it can tie variables together: the range of its logarithms."""
        return float(np.ptp(self.logs)) if len(self.scope) > 1 and self.outcome is None else 0.0

    @property
    def has_zeros(self) -> bool:
        return bool(self.logs.min() <= IMPOSSIBLE)


@dataclass(frozen=True, eq=False)
class Query:
    """Variables are the nodes that matter, and for each curve the knot at which the patient lies.

    `ancestral` holds the factors of the findings and their ancestors. `barren` holds the rest,
    parents first: they have no observed descendant, so each is simply drawn given its parents.
    """

    numbers: dict[str, int]
    sizes: tuple[int, ...]
    known: dict[int, int]
    ancestral: tuple[Factor, ...]
    barren: tuple[Factor, ...]

    @classmethod
    def of(cls, network: Dag, targets: Iterable[str], seen: Mapping[str, int]) -> "Query":
        names, upstream = network.ancestry([*targets, *seen]), set(network.ancestry(seen))
        numbers = {name: number for number, name in enumerate(names)}
        sizes = [len(network[name].states) for name in names]
        known = {numbers[name]: state for name, state in seen.items()}
        ancestral: list[Factor] = []
        barren: list[Factor] = []
        for name in names:
            node = network[name]
            family = tuple(numbers[member] for member in (*node.parents, name))
            part = ancestral if name in upstream else barren
            if isinstance(node, TableNode) or node.table is not None:
                part.append(_table(family, as_table(network, node).probabilities, known))
            elif not known.keys() >= set(family):
                part.extend(_additive(node, family, known, sizes))
        return cls(numbers, tuple(sizes), known, tuple(ancestral), tuple(barren))


def _table(family: Scope, chances: Floats, known: Mapping[int, int]) -> Factor:
    cells = np.asarray(chances[tuple(known.get(variable, slice(None)) for variable in family)])
    logs = np.log(cells, out=np.full(cells.shape, IMPOSSIBLE), where=cells > 0)
    return Factor(tuple(variable for variable in family if variable not in known), logs)


def _additive(
    node: AdditiveNode, family: Sequence[int], known: Mapping[int, int], sizes: list[int]
) -> Iterator[Factor]:
    """The node's factor, after those of its curves, whose knots are added to `sizes`."""
    *parents, own = family
    scope, intercept, effects = [], node.weights[0], []
    for variable, term, effect in zip(parents, node.terms, node.effects, strict=True):
        if term.spread is not None:
            sizes.append(len(effect))
            yield _table((variable, len(sizes) - 1), term.spread, known)
            variable = len(sizes) - 1
        if variable in known:
            intercept += effect[known[variable]]
        else:
            scope.append(variable)
            effects.append(effect)
    scope += [own] * (own not in known)
    yield Factor(tuple(scope), np.concatenate([[intercept], *effects]), own)


class Bucket(NamedTuple):
    """A variable to sum out, and the variables on which the result depends."""

    variable: int
    rest: Scope


class Block(NamedTuple):
    """`constant` if its tables are the same in every sweep."""

    buckets: list[Bucket]
    factors: list[Factor]
    constant: bool


@dataclass(frozen=True, eq=False)
class BlockLayout:
    """Everything that `kernels.sweeps.sweep` reads.

    `values` holds all factors' logarithms; `tempered` marks those of ancestral tables. `factors`
    lists the ancestral ones, each bucket's message and then the barren ones, as (start in `values`,
    first member, end of members, whether additive). A member is (variable, stride or start of
    its effects, states). A bucket is (variable, states, first state slot, first input, end of
    inputs, start of its table of chances, rows of that table), and an input is (factor, that
    stride or start for the bucket's variable).
    A block is (first bucket, end of buckets, whether constant).
    """

    values: Floats
    tempered: np.ndarray
    factors: Integers
    members: Integers
    inputs: Integers
    buckets: Integers
    blocks: Integers
    ancestral: int
    cells: int
    # Whether every sweep is an independent draw, wherever the chain was.
    independent: bool
    steps_per_sweep: int


def lay_out(query: Query, targets: Sequence[int]) -> BlockLayout:
    sizes = query.sizes
    ancestral, blocks = _ancestral_blocks(query, targets)
    independent = all(block.constant for block in blocks)
    for factor in query.barren:
        rest = factor.scope[:-1] if factor.outcome is None else ()
        blocks.append(Block([Bucket(factor.scope[-1], rest)], [factor], factor.outcome is None))
    messages = [
        Factor(bucket.rest, np.zeros(_cells(bucket.rest, sizes)))
        for block in blocks
        for bucket in block.buckets
    ]
    every = [*ancestral, *messages, *query.barren]
    numbers = {factor: number for number, factor in enumerate(every)}
    factors, members, offsets = _members(every, sizes)
    slots = np.cumsum([0, *sizes]).tolist()
    inputs: list[tuple[int, int]] = []
    buckets: list[tuple[int, ...]] = []
    spans, cells, steps = [], 0, 0
    for block in blocks:
        spans.append((len(buckets), len(buckets) + len(block.buckets), block.constant))
        own = messages[len(buckets) : spans[-1][1]]
        for (variable, rest), taken in zip(block.buckets, _inputs(block, own), strict=True):
            size, rows, first = sizes[variable], _cells(rest, sizes), len(inputs)
            inputs += [(numbers[f], offsets[numbers[f]][variable]) for f in taken]
            buckets.append((variable, size, slots[variable], first, len(inputs), cells, rows))
            cells += rows * size
            steps += size * (1 if block.constant else rows * sum(len(f.scope) for f in taken))
    tempered = [n < len(ancestral) and factor.outcome is None for n, factor in enumerate(every)]
    return BlockLayout(
        np.concatenate([np.zeros(0), *(factor.logs.ravel() for factor in every)]),
        np.repeat(np.array(tempered, bool), np.array([factor.logs.size for factor in every], int)),
        factors,
        members,
        _rows(inputs, 2),
        _rows(buckets, 7),
        _rows(spans, 3),
        len(ancestral),
        cells,
        independent,
        steps,
    )


def _ancestral_blocks(query: Query, targets: Sequence[int]) -> tuple[list[Factor], list[Block]]:
    """The factors that can bear on the answer, and blocks that cover their variables."""
    wanted = set(targets).union(*(factor.scope for factor in query.barren))
    last = targets[0] if targets else -1
    ancestral = [factor for factor in query.ancestral if not factor.scope]
    touching = defaultdict(list)
    for factor in query.ancestral:
        for variable in factor.scope:
            touching[variable].append(factor)

    def around(variables: Collection[int]) -> list[Factor]:
        return list(dict.fromkeys(f for variable in sorted(variables) for f in touching[variable]))

    def block(variables: Collection[int], most: float, constant: bool = False) -> Block | None:
        factors = around(variables)
        scopes = [tuple(v for v in factor.scope if v in variables) for factor in factors]
        buckets = _buckets(scopes, query.sizes, last, most)
        return Block(buckets, factors, constant) if buckets else None

    def split(variables: set[int], levels: list[tuple[float, int]]) -> Iterator[Block | None]:
        if not levels:
            yield from (block({variable}, np.inf) for variable in sorted(variables))
            return
        (coupling, allowance), *tighter = levels
        ties = [
            variables.intersection(f.scope) for f in around(variables) if f.coupling >= coupling
        ]
        for group in _connected(variables, ties):
            if whole := block(group, allowance * sum(query.sizes[v] for v in group)):
                yield whole
                continue
            yield from split(group, tighter)
            if len(tighter) == 1:
                # No block can hold all of these, so each table's own variables move together.
                yield from (block(tie, MOST_FAMILY_CELLS) for tie in _cover(ties, group))

    blocks, allowance_left = [], MOST_CLOSED_CELLS
    for group in _connected(touching, (factor.scope for factor in query.ancestral)):
        factors = around(group)
        if wanted.isdisjoint(group) and not any(factor.has_zeros for factor in factors):
            continue
        ancestral += factors
        if whole := block(group, max(allowance_left, MOST_SMALL_CLOSED_CELLS), constant=True):
            blocks.append(whole)
            allowance_left -= sum(_cells((v, *rest), query.sizes) for v, rest in whole.buckets)
        else:
            blocks += filter(None, split(group, list(CELLS_PER_STATE.items())))
    return ancestral, blocks


def _connected(variables: Iterable[int], ties: Iterable[Iterable[int]]) -> list[set[int]]:
    groups = {variable: {variable} for variable in sorted(variables)}
    for tie in ties:
        joined = sorted((groups[variable] for variable in tie), key=len, reverse=True)
        for group in joined[1:]:
            if group is not joined[0]:
                joined[0].update(group)
                groups.update(dict.fromkeys(group, joined[0]))
    return list({id(group): group for group in groups.values()}.values())


def _cover(ties: Iterable[set[int]], group: set[int]) -> Iterator[set[int]]:
    """Enough of the ties within `group` to hold each of its variables."""
    held: set[int] = set()
    for tie in ties:
        if len(tie) > 1 and tie <= group and not tie <= held:
            held.update(tie)
            yield tie


def _buckets(scopes: list[Scope], sizes: Sequence[int], last: int, most: float) -> list[Bucket]:
    """The order of summing out, with `last` at its end. Empty if it takes over `most` cells."""
    buckets, cells = [], 0
    for variable, rest in elimination_order(scopes, sizes, last):
        buckets.append(Bucket(variable, tuple(sorted(rest))))
        cells += _cells((variable, *rest), sizes)
        if cells > most:
            return []
    return buckets + [Bucket(last, ())] * any(last in scope for scope in scopes)


def _inputs(block: Block, messages: list[Factor]) -> list[list[Factor]]:
    """Each factor and message goes to the first bucket whose variable it has."""
    positions = {bucket.variable: position for position, bucket in enumerate(block.buckets)}
    taken: list[list[Factor]] = [[] for _ in positions]
    for factor in (*block.factors, *messages[:-1]):
        if own := [positions[variable] for variable in factor.scope if variable in positions]:
            taken[min(own)].append(factor)
    return [sorted(factors, key=lambda factor: factor.outcome is not None) for factors in taken]


def _members(
    every: Sequence[Factor], sizes: Sequence[int]
) -> tuple[Integers, Integers, list[dict[int, int]]]:
    factors, offsets, start = [], [], 0
    members: list[tuple[int, int, int]] = []
    for factor in every:
        scope, first = factor.scope, len(members)
        if factor.outcome is None:
            places = strides(scope, scope, sizes)
        else:
            scope = tuple(dict.fromkeys((*scope, factor.outcome)))
            effects = accumulate((sizes[v] for v in scope[:-1]), initial=start + 1)
            places = (*list(effects)[:-1], start)
        offsets.append(dict(zip(scope, places, strict=True)))
        members += [(variable, place, sizes[variable]) for variable, place in offsets[-1].items()]
        factors.append((start, first, len(members), factor.outcome is not None))
        start += factor.logs.size
    return _rows(factors, 4), _rows(members, 3), offsets


def _cells(scope: Iterable[int], sizes: Sequence[int]) -> int:
    return prod(sizes[variable] for variable in scope)


def _rows(rows: Sequence[tuple[int, ...]], width: int) -> Integers:
    return np.array(rows, np.uint32).reshape(-1, width)
