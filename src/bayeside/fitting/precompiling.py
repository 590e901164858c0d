"""On first use, compiling a study's kernels side by side instead of as each is met."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bayeside import structure
from bayeside.core import parallel
from bayeside.network import Network, TableNode
from bayeside.network.tables import Tables
from bayeside.structure.skeleton import constrain, max_min_skeleton
from bayeside.study import BINARY


def precompile(jobs: int, *, timeline: bool = False) -> None:
    """Workers leave what they compile in the cache, where this process finds it."""
    if jobs == 1:
        return
    from bayeside.kernels.compiling import is_awaiting_cache

    # Linked, so that every search has something to do.
    codes = np.tile(np.array([0, 1], np.int16), (3, 40))
    data = structure.Discrete(("a", "b", "c"), (BINARY,) * 3, codes)
    calls: dict[str, Callable[[], Any]] = {
        "separate_pairs": partial(structure.pc, data),
        "climb": partial(structure.hill_climb, data),
        "expectations": partial(_infer, data),
    }
    if timeline:
        calls["max_min_neighbours"] = partial(_skeleton, data)
    if len(missing := [call for name, call in calls.items() if is_awaiting_cache(name)]) > 1:
        parallel.side_by_side(missing, jobs)


def _infer(data: structure.Discrete) -> None:
    structure.mutual_information(data, "a")
    node = TableNode("a", BINARY, (), np.ones(2))
    Network((node,)).sample(1)
    Tables([node]).marginals(np.full((1, 1), -1))


def _skeleton(data: structure.Discrete) -> None:
    max_min_skeleton(constrain(data, None, (), (), ()), 0.05, 1, 2)
