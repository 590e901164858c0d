"""One patient's question as a product of factors, with the findings written in."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.network.circuit import Scope
from bayeside.network.network import Network
from bayeside.network.nodes import AdditiveNode, TableNode

# Stands for the logarithm of zero. Being finite, it lets a chain find its way to possible states.
IMPOSSIBLE = -1e9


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
    def grip(self) -> float:
        """How strongly it can tie variables together: the range of its logarithms."""
        return float(np.ptp(self.logs)) if len(self.scope) > 1 and self.outcome is None else 0.0

    @property
    def forbids(self) -> bool:
        return bool(self.logs.min() <= IMPOSSIBLE)


@dataclass(frozen=True, eq=False)
class Query:
    """Variables are the nodes that matter, and for each curve the knot at which the patient lies.

    `core` holds the factors of the findings and their ancestors. `followers` holds the rest,
    parents first: nothing observed hangs on them, so each is simply drawn given its parents.
    """

    numbers: dict[str, int]
    sizes: tuple[int, ...]
    known: dict[int, int]
    core: tuple[Factor, ...]
    followers: tuple[Factor, ...]

    @classmethod
    def of(cls, network: Network, targets: Iterable[str], seen: Mapping[str, int]) -> "Query":
        names, upstream = network.ancestry([*targets, *seen]), set(network.ancestry(seen))
        numbers = {name: number for number, name in enumerate(names)}
        sizes = [len(network[name].states) for name in names]
        known = {numbers[name]: state for name, state in seen.items()}
        core: list[Factor] = []
        followers: list[Factor] = []
        for name in names:
            node = network[name]
            family = tuple(numbers[member] for member in (*node.parents, name))
            part = core if name in upstream else followers
            if isinstance(node, TableNode):
                part.append(_table(family, node.probabilities, known))
            elif not known.keys() >= set(family):
                part.extend(_additive(node, family, known, sizes))
        return cls(numbers, tuple(sizes), known, tuple(core), tuple(followers))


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
