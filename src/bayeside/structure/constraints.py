"""What is known before the data: which arcs may be drawn, and which must."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np

from bayeside.core.arrays import Flags
from bayeside.core.errors import DataError, refuse
from bayeside.structure.discrete import Discrete
from bayeside.structure.graph import Arc, Structure


@dataclass(frozen=True, eq=False)
class Constraints:
    """Both arrays are indexed (child, parent), by the ranks of `data`."""

    data: Discrete
    allowed: Flags
    required: Flags

    @property
    def pairs(self) -> Flags:
        """Which variables may be joined, in one direction or the other."""
        return self.allowed | self.allowed.T

    def named(self, arcs: Flags) -> tuple[Arc, ...]:
        """The (parent, child) pairs of a matrix, in alphabetical order."""
        names = np.fromiter(self.data.ranks, dtype=object)
        parents, children = np.nonzero(arcs.T)
        return tuple(zip(names[parents].tolist(), names[children].tolist(), strict=True))

    def structure(self, arcs: Flags, score: float) -> Structure:
        settled = self.named(arcs & (self.required | ~self.allowed.T))
        return Structure(self.data.names, self.named(arcs), score, settled, self.data.set_aside)


def constrain(
    data: Discrete,
    tiers: Mapping[str, int] | None,
    required: Iterable[Arc],
    forbidden: Iterable[Arc],
    roots: Iterable[str],
) -> Constraints:
    """Check the user's knowledge against the data and itself. A name with no tier is free."""
    if not isinstance(tiers, Mapping | None):
        raise DataError("`tiers` must give each name a number, as {'age': 0, 'death': 1} does.")
    tiers, roots = tiers or {}, [roots] if isinstance(roots, str) else list(roots)
    required, forbidden = _arcs(required, "required"), _arcs(forbidden, "forbidden")
    mentioned = {*tiers, *roots}.union(*forbidden).difference(data.set_aside).union(*required)
    data.require(sorted(mentioned, key=str))
    ranks = data.ranks
    allowed = ~np.eye(len(ranks), dtype=bool)
    if tiers:
        tier = np.array([tiers.get(name, np.nan) for name in ranks], dtype=float)
        allowed &= ~(tier[:, None] < tier)
    for root in ranks.keys() & roots:
        allowed[ranks[root]] = False
    for parent, child in forbidden:
        if parent in ranks and child in ranks:
            allowed[ranks[child], ranks[parent]] = False
    refuse(
        f"The arc {parent!r} -> {child!r} is required, but it is also forbidden, is a loop, or "
        "points to an earlier tier or to a root. Drop one of the two demands."
        for parent, child in required
        if not allowed[ranks[child], ranks[parent]]
    )
    allowed &= data.packed.varies & data.packed.varies[:, None]
    needed = np.zeros_like(allowed)
    for parent, child in required:
        needed[ranks[child], ranks[parent]] = True
    if required:
        _check_families(data, required)
    return Constraints(data, (allowed | needed) & ~needed.T, needed)


def _arcs(arcs: Iterable[Arc], kind: str) -> list[Arc]:
    listed = list(arcs)
    if any(isinstance(arc, str) or len(arc) != 2 for arc in listed):
        raise DataError(f"`{kind}` must be a list of (parent, child) pairs.")
    return list(dict.fromkeys((parent, child) for parent, child in listed))


def _check_families(data: Discrete, required: list[Arc]) -> None:
    families: dict[str, list[str]] = {}
    for parent, child in required:
        families.setdefault(child, []).append(parent)
    try:
        TopologicalSorter(families).prepare()
    except CycleError as error:
        cycle = " -> ".join(map(str, error.args[1]))
        raise DataError(f"The required arcs form a cycle: {cycle}. Drop one of them.") from None
    for child, parents in families.items():
        data.require_countable((*parents, child))
