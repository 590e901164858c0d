"""A network of tables in three tiers: inputs, intermediate states, then outcomes."""

from collections.abc import Collection, Sequence

from bayeside import structure
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.fitting import input_network
from bayeside.fitting.sample import Sample
from bayeside.model import Target
from bayeside.network import TableNode
from bayeside.study import Study

MOST_PARENTS = 4


def tiers(names: Collection[str], targets: Sequence[Target], study: Study) -> dict[str, int]:
    """Whatever is neither evidence nor outcome lies between them, unless its tier is declared."""
    outcomes = {target.name for target in targets}
    evidence = {name for target in targets for name in target.evidence}
    middle = 1 + max(map(study.tier, evidence), default=0)
    found = {
        name: study.tier(name)
        if name in evidence or study.variable(name).tier is not None
        else max(middle, study.tier(name))
        for name in names
        if name not in outcomes
    }
    last = 1 + max(found.values(), default=0)
    return found | {name: max(last, study.tier(name)) for name in names if name in outcomes}


def search(
    sample: Sample, targets: Sequence[Target], study: Study, reasons: bool = True
) -> structure.Structure:
    return input_network.search(
        sample, study, tiers(sample.numbers, targets, study), MOST_PARENTS, reasons
    )


def laplace_tables(sample: Sample, targets: Sequence[Target], study: Study) -> list[TableNode]:
    """A node for each of the sample's variables, counted where its whole family is recorded."""
    parents = input_network.affordable(
        search(sample, targets, study, reasons=False).parents, sample, study.arcs.required
    )
    return [
        TableNode(
            column.name,
            column.states,
            parents[column.name],
            sample.counts([*parents[column.name], column.name]) + CohortOptions.of(study).smoothing,
        )
        for column in sample.columns
    ]
