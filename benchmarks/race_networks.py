"""The networks of the speed benchmark: the standard ones, and invented ones."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bayeside import network

STANDARD = (
    "test1.net",
    "dog.bifxml",
    "asia.bif",
    "test2.net",
    "child.bif",
    "insurance.bif",
    "alarm.bif",
    "hepar2.bif",
    "win95pts.bif",
    "andes.bif",
)
# Nodes, and the most states that one has.
INVENTED = ((30, 5), (60, 3))


def invented(size: int, most_states: int) -> network.Network:
    """Each node has up to three parents, among the twelve nodes before it."""
    generator, nodes = np.random.default_rng(size), []
    for number in range(size):
        earlier = generator.permutation(np.arange(number)[-12:])
        parents = [nodes[n] for n in earlier[: generator.integers(4)]]
        states = tuple(f"s{state}" for state in range(generator.integers(2, most_states + 1)))
        table = generator.dirichlet(np.ones(len(states)) / 2, [len(p.states) for p in parents])
        names = tuple(parent.name for parent in parents)
        nodes.append(network.TableNode(f"v{number}", states, names, table, fixed=True))
    return network.Network(nodes)


def networks(data: Path) -> Iterator[tuple[str, network.Network]]:
    """Each with its name."""
    for file in STANDARD:
        model = network.read(data / "networks" / file)
        plain = {name: name.replace("-", "_") for name in model.names}  # as BIF has them
        yield Path(file).stem.upper(), network.Network([n.renamed(plain) for n in model.nodes])
    for size, most_states in INVENTED:
        yield f"invented, {size} nodes", invented(size, most_states)
