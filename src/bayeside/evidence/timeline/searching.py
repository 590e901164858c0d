"""Finding the parents and tables of one layer of the two-slice network."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayeside import structure
from bayeside.core.arrays import Floats, Integers
from bayeside.core.spelling import fold
from bayeside.evidence.timeline.reading.records import INBORN
from bayeside.fitting.additive import bases_of
from bayeside.fitting.posterior import learn_weights
from bayeside.fitting.sample import Sample
from bayeside.model.dynamics import PERIOD, before
from bayeside.model.outcome import Outcome
from bayeside.network import AdditiveNode, TableNode
from bayeside.study import BINARY, Column, Study

MOST_PARENTS = 3
# BDeu's imaginary patients, in the scores and in the tables.
PRIOR_SIZE = 1.0
# How plainly a variable must bear on a hazard, given all the others, to join its parents.
HAZARD_LEVEL = 0.01

Coded = Mapping[str, tuple[tuple[str, ...], Integers]]


@dataclass(frozen=True, eq=False)
class Search:
    """One part of the graph: its rows, whose they are, and the nodes that may have parents."""

    coded: Coded
    patient: Integers
    children: Sequence[str]
    study: Study

    @cached_property
    def sample(self) -> Sample:
        columns = tuple(Column(name, states) for name, (states, _) in self.coded.items())
        codes = np.array([codes for _, codes in self.coded.values()], np.int16)
        return Sample(columns, (None,) * len(columns), codes, codes)  # type: ignore[arg-type]

    @cached_property
    def parents(self) -> dict[str, tuple[str, ...]]:
        found = structure.mmhc(self.sample.discrete, **self.knowledge).parents if self._open else {}
        return {name: found.get(name, ()) for name in self.children}

    def stability(self, resamples: int, seed: int, jobs: int) -> pd.DataFrame:
        if not self._open:
            return pd.DataFrame({"parent": [], "child": [], "strength": []})
        options = {"groups": self.patient, "jobs": jobs, "seed": seed, **self.knowledge}
        return structure.bootstrap(self.sample.discrete, "mmhc", resamples, 0.9, **options)

    def tables(self) -> list[TableNode]:
        """BDeu's posterior counts."""
        sample, nodes = self.sample, []
        for name, parents in self.parents.items():
            counts = sample.counts([*parents, name])
            nodes.append(
                TableNode(name, self.coded[name][0], parents, counts + PRIOR_SIZE / counts.size)
            )
        return nodes

    @property
    def _open(self) -> bool:
        return bool(self.children and len(self.coded) > 1 and len(self.patient))

    @cached_property
    def knowledge(self) -> dict[str, Any]:
        def earlier(name: str) -> str:
            return before(name) if before(name) in self.coded else name

        def here(arcs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
            return [(p, c) for p, c in arcs if p in self.coded and c in self.children]

        arcs = self.study.arcs
        required = here((earlier(parent), child) for parent, child in arcs.required)
        uncaused = {n for n in self.children if INBORN.fullmatch(fold(n))}
        # An age that rises from slice to slice has at least itself for a parent.
        uncaused = {n for n in uncaused if before(n) not in self.coded} - {c for _, c in required}
        return {
            "roots": [n for n in self.coded if n not in self.children or n in uncaused],
            "tiers": {name: self.study.tier(name) for name in self.children},
            "required": required,
            "forbidden": here([*arcs.forbidden, *((earlier(p), c) for p, c in arcs.forbidden)]),
            "max_parents": MOST_PARENTS,
            "prior_size": PRIOR_SIZE,
            # Deeper tests took up to ten times as long, and led to graphs that scored no better.
            "depth": 1,
        }


def hazard_node(
    search: Search, periods: tuple[str, ...], period: Integers, shares: Floats
) -> AdditiveNode:
    """A hazard is additive, so it can afford more parents than MMHC's tables would.

    They are MMHC's, the period of the stay, and any that matter in a model of all of them.
    """
    ((name, parents),) = search.parents.items()
    barred = {parent for parent, _ in search.knowledge["forbidden"]}
    coded = {n: found for n, found in search.coded.items() if n != name and n not in barred}
    sample = Search(coded | {PERIOD: (periods, period)}, search.patient, (), search.study).sample
    outcome = Outcome.of(search.coded[name][1])

    def fitted(names: Sequence[str]) -> AdditiveNode:
        shapes = bases_of(sample, names)
        bases = [s.term.basis[sample.codes[sample.numbers[s.term.parent]]] for s in shapes]
        design = np.column_stack([np.ones(len(period)), *bases])
        found = learn_weights(design, outcome, shapes, power=shares)
        return AdditiveNode(name, BINARY, tuple(s.term for s in shapes), found.mean, (found,))

    whole, kept = fitted(list(sample.numbers)), []
    for parent, term, span in zip(whole.parents, whole.terms, whole.spans, strict=True):
        weights = whole.weights[span]
        wald = weights @ np.linalg.solve(whole.moments.covariance[span, span], weights)
        if parent in (*parents, PERIOD) or chdtrc(len(term.basis) - 1, wald) < HAZARD_LEVEL:
            kept.append(parent)
    return fitted(kept)
