"""What the writers share: numbers as text, and where other programs should draw each node."""

from collections import Counter
from collections.abc import Sequence

from bayeside.core.arrays import Floats
from bayeside.network.network import Network
from bayeside.network.nodes import TableNode


def numbers(cells: Floats, separator: str = " ") -> str:
    """With every digit, the last axis changing fastest."""
    return separator.join(map(repr, cells.ravel().tolist()))


def positions(nodes: Sequence[TableNode]) -> dict[str, tuple[int, int]]:
    """Pixels from the left and from the top, a row per generation. Parents are listed first."""
    network = Network(tuple(nodes))
    depths: dict[str, int] = {}
    taken: Counter[int] = Counter()
    places = {}
    for name in network.order:
        depth = depths[name] = max((depths[p] + 1 for p in network[name].parents), default=0)
        places[name] = 40 + 160 * taken[depth], 40 + 110 * depth
        taken[depth] += 1
    return places
