"""How often each arc survives resampling."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core import parallel
from bayeside.core.arrays import Integers
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.structure import searches
from bayeside.structure.discrete import Data, Discrete
from bayeside.structure.graph import Arc, Structure

METHODS: dict[str, Callable[..., Structure]] = {
    "hill_climb": searches.hill_climb,
    "mmhc": searches.mmhc,
    "pc": searches.pc,
    "hybrid": partial(searches.hybrid, reasons=False),
}
# Starting a task takes as long as learning a small graph, so small resamples share one.
CELLS_PER_TASK = 2_000_000


@dataclass(frozen=True, eq=False)
class _Resampling:
    data: Discrete
    order: Integers  # the rows, group by group
    units: Integers  # the group of each of those rows, from 0
    draws: int
    method: str
    options: dict[str, Any]


def bootstrap(
    data: Data,
    method: str = "mmhc",
    resamples: int = 200,
    fraction: float = 0.9,
    groups: Any = None,
    jobs: int = 1,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Relearn the graph on resamples, each `fraction` of the rows drawn with replacement.

    The result has a row for each arc seen, strongest first. `strength` is the share of resamples
    that joined the pair either way. `direction` is the share of those that point from `parent` to
    `child`; an arc that could as well be reversed counts a half each way.

    `groups`, a column's name or one label per row, makes it draw whole patients instead of rows.
    `options` go to the search that `method` names.
    """
    if method not in METHODS:
        raise DataError(Message("structure.unknown_method", choices=list(METHODS), given=method))
    if resamples < 1 or not 0 < fraction <= 1:
        raise DataError(Message("structure.resampling_range"))
    discrete, labels = (Discrete.of(data), None) if groups is None else _grouped(data, groups)
    order, units = _units(discrete, labels)
    # An iterator would be spent on the first resample.
    options = {k: list(v) if isinstance(v, Iterator) else v for k, v in options.items()}
    draws = max(1, round(fraction * int(units[-1] + 1)))
    plan = _Resampling(discrete, order, units, draws, method, options)
    seeds = parallel.seeds(seed, resamples)
    size = max(1, CELLS_PER_TASK // discrete.codes.size)
    tasks = [seeds[start : start + size] for start in range(0, resamples, size)]
    parts = parallel.spread(_relearn, plan, tasks, jobs=jobs, label=Message("core.stage.graph"))
    halves: Counter[Arc] = Counter()
    for part in parts:
        halves.update(part)
    rows = []
    for arc, share in (+halves).items():
        joined = share + halves[arc[::-1]]
        rows.append((*arc, joined / (2 * resamples), share / joined))
    rows.sort(key=lambda row: (-row[2], sorted(map(str, row[:2])), -row[3], str(row[0])))
    table = pd.DataFrame(rows, columns=["parent", "child", "strength", "direction"])
    table.attrs["set_aside"] = discrete.set_aside
    return table if rows else table.astype({"strength": float, "direction": float})


def _grouped(data: Data, groups: Any) -> tuple[Discrete, Integers]:
    """The data without the column that the groups come from, and each row's group number."""
    if np.ndim(groups) == 0:
        groups = _named(data, groups)
    elif isinstance(groups, pd.Series) and isinstance(data, pd.DataFrame):
        groups = _aligned(groups, data.index)
    rows = data.codes.shape[1] if isinstance(data, Discrete) else len(data)
    if np.shape(groups) != (rows,):
        raise DataError(Message("structure.groups_length", rows=rows))
    groups = pd.Series(groups)
    labels, distinct = pd.factorize(groups, sort=True)
    if (labels < 0).any():
        raise DataError(Message("structure.groups_blank", count=(labels < 0).sum()))
    if len(distinct) < 2:
        raise DataError(Message("structure.one_group"))
    if not isinstance(data, pd.DataFrame):
        return Discrete.of(data), labels
    cells = groups.tolist()
    sources = [name for name, column in data.items() if _holds(column, cells)]
    discrete = Discrete.of(data.drop(columns=sources))
    return replace(discrete, set_aside=(*discrete.set_aside, *sources)), labels


def _holds(column: pd.Series, cells: list[Any]) -> bool:
    return column.dtype.kind != "b" and not column.hasnans and column.tolist() == cells


def _named(data: Data, name: Any) -> Any:
    if not isinstance(data, Discrete):
        if name in data.columns:
            return data[name]
        if name in data.index.names:
            return data.index.get_level_values(name)
    raise DataError(Message("structure.groups_column", name=name))


def _aligned(groups: pd.Series, index: pd.Index) -> pd.Series:
    """By label if the frame is a part of the series' rows, and otherwise by position."""
    if groups.index.equals(index) or not (
        groups.index.is_unique and index.isin(groups.index).all()
    ):
        return groups
    if len(groups) == len(index):
        raise DataError(Message("structure.groups_order"))
    return groups.loc[index]


def _units(data: Discrete, labels: Integers | None) -> tuple[Integers, Integers]:
    """The rows in an order that does not depend on the file's, and the unit of each."""
    if labels is not None:
        return np.argsort(labels), np.sort(labels)
    columns = dict(zip(data.names, data.codes, strict=True))
    order = np.lexsort([columns[name] for name in data.ranks])
    return order, np.arange(len(order))


def _resample(plan: _Resampling, seed: np.random.SeedSequence) -> Discrete:
    count = int(plan.units[-1]) + 1
    drawn = np.random.default_rng(seed).integers(count, size=plan.draws)
    if count == len(plan.units):
        return plan.data.take(plan.order[drawn])
    return plan.data.take(plan.order.repeat(np.bincount(drawn, minlength=count)[plan.units]))


def _relearn(plan: _Resampling, seeds: list[np.random.SeedSequence]) -> Counter[Arc]:
    """Each resample gives each of its arcs two halves, one of them to the reverse if reversible."""
    search = METHODS[plan.method]
    graphs = Counter(search(_resample(plan, seed), **plan.options) for seed in seeds)
    halves: Counter[Arc] = Counter()
    for graph, times in graphs.items():
        halves.update(graph.edges * (2 * times))
        for arc in graph.undirected:
            halves[arc] -= times
            halves[arc[::-1]] += times
    return halves
