"""The tables that link a model's inputs, through which missing ones are summed out."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

import numpy as np

from bayeside import structure
from bayeside.fitting.sample import Sample
from bayeside.network import TableNode
from bayeside.network.circuit import eliminate
from bayeside.study import Study

MOST_PARENTS = 2
# The bound on treewidth, in the unit that matters: multiplications for one patient.
PRODUCTS_PER_VARIABLE = 250
FEWEST_PRODUCTS_ALLOWED = 4000
# Imaginary patients in each row of a table. They follow the variable's overall frequencies,
# since spreading them evenly would make every rare finding commoner.
ROW_PRIOR = 2.0

Parents = Mapping[str, tuple[str, ...]]


def search(
    sample: Sample,
    study: Study,
    tiers: Mapping[str, int] | None = None,
    max_parents: int = MOST_PARENTS,
    reasons: bool = True,
) -> structure.Structure:
    """The hybrid search over a sample's variables, within the study's tiers and arcs."""
    names = sample.numbers
    return structure.hybrid(
        sample.discrete,
        tiers=tiers or {name: study.tier(name) for name in names},
        required=[arc for arc in study.arcs.required if names.keys() >= set(arc)],
        forbidden=[arc for arc in study.arcs.forbidden if names.keys() >= set(arc)],
        max_parents=max_parents,
        reasons=reasons,
    )


def input_tables(sample: Sample, study: Study) -> list[TableNode]:
    """A node for each of the sample's variables, in its order."""
    if not sample.columns:
        return []
    parents = affordable(search(sample, study, reasons=False).parents, sample, study.arcs.required)
    return [smoothed_table(sample, name, parents[name]) for name in sample.numbers]


def smoothed_table(sample: Sample, name: str, parents: tuple[str, ...]) -> TableNode:
    """Dirichlet counts N_jk + ROW_PRIOR · p_k, where p is the variable's overall distribution."""
    states = sample.columns[sample.numbers[name]].states
    overall = sample.frequencies[name] + 1 / len(states)
    if not parents:
        return TableNode(name, states, (), overall)
    counts = sample.counts([*parents, name]) + ROW_PRIOR * overall / overall.sum()
    return TableNode(name, states, parents, counts)


def affordable(parents: Parents, sample: Sample, required: Sequence[tuple[str, str]]) -> Parents:
    """The graph without as many of its weakest arcs as it takes to keep inference cheap."""
    # Numbered as the tables will be, so that they find their circuit made.
    numbers, sizes = sample.numbers, tuple(len(column.states) for column in sample.columns)
    budget = max(FEWEST_PRODUCTS_ALLOWED, PRODUCTS_PER_VARIABLE * len(sizes))

    def fits(graph: Parents) -> bool:
        scopes = tuple(tuple(numbers[v] for v in (*graph[name], name)) for name in numbers)
        return eliminate(scopes, sizes, tuple(numbers)).cost <= budget

    if fits(parents):
        return parents

    def loss(arc: tuple[str, str]) -> tuple[float, tuple[str, str]]:
        others = [parent for parent in parents[arc[1]] if parent != arc[0]]
        whole = structure.local_score(sample.discrete, arc[1], parents[arc[1]])
        return round(whole - structure.local_score(sample.discrete, arc[1], others), 6), arc

    arcs = [(p, child) for child in numbers for p in parents[child] if (p, child) not in required]
    weakest = sorted(arcs, key=loss)

    def without(count: int) -> Parents:
        gone = set(weakest[:count])
        return {c: tuple(p for p in family if (p, c) not in gone) for c, family in parents.items()}

    return without(bisect_left(np.arange(len(weakest)), True, key=lambda n: fits(without(n))))
