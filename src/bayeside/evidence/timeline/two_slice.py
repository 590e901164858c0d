"""Learning the two-slice dynamic Bayesian network, and the stability of its arcs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayeside import structure
from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.evidence.timeline.outlook import OUTLOOK, PRIOR_SIZE, table_node
from bayeside.evidence.timeline.reading.records import is_fixed
from bayeside.evidence.timeline.state_sequences import NEIGHBOURS, StateSequences
from bayeside.fitting.additive import bases_of
from bayeside.fitting.imputation import impute
from bayeside.fitting.posterior import learn_node
from bayeside.fitting.sample import Sample
from bayeside.model.dynamics import LEAVING, PERIOD, Dynamics, before
from bayeside.model.longitudinal import filled_forward
from bayeside.model.outcome import Outcome
from bayeside.network import AdditiveNode, Network, TableNode
from bayeside.study import BINARY, Column, Study

PERIODS = 20

MOST_PARENTS = 3
# How plainly a variable must bear on a hazard, given all the others, to be drawn as its parent.
HAZARD_LEVEL = 0.01

Coded = dict[str, tuple[tuple[str, ...], Integers]]


@dataclass(frozen=True, eq=False)
class StructureSearch:
    """MMHC for part of the graph: its rows, their patients, and the nodes that may have parents.

    Tsamardinos, Brown and Aliferis (2006), Machine Learning 65:31-78.
    """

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
        found = (
            structure.mmhc(self.sample.discrete, **self.knowledge).parents
            if self._searchable
            else {}
        )
        return {name: found.get(name, ()) for name in self.children}

    def stability(self, resamples: int, seed: int, jobs: int) -> pd.DataFrame:
        if not self._searchable:
            return pd.DataFrame({"parent": [], "child": [], "strength": []})
        options = {"groups": self.patient, "jobs": jobs, "seed": seed, **self.knowledge}
        return structure.bootstrap(self.sample.discrete, "mmhc", resamples, 0.9, **options)

    def tables(self, outlook: Flags) -> list[TableNode]:
        """Each child given its parents and, where it matters, each row's `outlook`."""
        coded = self.coded | {OUTLOOK: (BINARY, outlook.astype(np.int8))}
        sample = replace(self, coded=coded).sample
        return [
            table_node(name, coded[name][0], parents, sample.counts([OUTLOOK, *parents, name]))
            for name, parents in self.parents.items()
        ]

    @property
    def _searchable(self) -> bool:
        return bool(self.children and len(self.coded) > 1 and len(self.patient))

    @cached_property
    def knowledge(self) -> dict[str, Any]:
        def earlier(name: str) -> str:
            return before(name) if before(name) in self.coded else name

        def here(arcs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
            return [(p, c) for p, c in arcs if p in self.coded and c in self.children]

        arcs = self.study.arcs
        required = here((earlier(parent), child) for parent, child in arcs.required)
        uncaused = set(filter(is_fixed, self.children))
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
            # Weak candidates seldom part a pair, and with many rows nearly every variable is one.
            "max_given": 2 * MOST_PARENTS,
        }


def _additive_node(
    search: StructureSearch,
    periods: tuple[str, ...],
    period: Integers,
    shares: Floats,
    intervals: bool,
) -> AdditiveNode:
    """logit P = α(period) + Σ f(variable), with rows weighted by exposure.

    Being additive and shrunken, it can afford every variable. With only the plainest, patients
    who have the event would look ordinary in all the rest.
    """
    (name,) = search.children
    barred = {parent for parent, _ in search.knowledge["forbidden"]}
    coded = {n: found for n, found in search.coded.items() if n != name and n not in barred}
    sample = StructureSearch(
        coded | {PERIOD: (periods, period)}, search.patient, (), search.study
    ).sample
    bases = bases_of(sample, list(sample.numbers))
    blocks = [s.term.basis.T.take(sample.codes[sample.numbers[s.term.parent]], 1) for s in bases]
    design, outcome = (
        np.vstack([np.ones(len(period)), *blocks]).T,
        Outcome.of(search.coded[name][1]),
    )
    return learn_node(name, design, outcome, bases, power=shares, intervals=intervals)


def _plain_parents(node: AdditiveNode) -> Iterator[str]:
    """Those that pass a Wald test, given all the others."""
    for parent, term, span in zip(node.parents, node.terms, node.spans, strict=True):
        weights = node.moments.mean[span]
        wald = weights @ np.linalg.solve(node.moments.covariance[span, span], weights)
        if chdtrc(len(term.basis) - 1, wald) < HAZARD_LEVEL:
            yield parent


@dataclass(frozen=True, eq=False)
class TwoSliceSearch:
    """The searches behind a network. Each sees only the rows on which its children are known."""

    sequences: StateSequences
    event: str
    # One row per patient, since repeating static values would inflate their evidence.
    static: StructureSearch
    first: StructureSearch
    transitions: StructureSearch
    hazards: tuple[StructureSearch, StructureSearch]
    outlook: StructureSearch
    # For the rows of each hazard, and of the outlook: the slice, and the share of it followed.
    exposure: tuple[tuple[Integers, Floats], ...]

    @classmethod
    def of(cls, sequences: StateSequences, event: str, study: Study) -> "TwoSliceSearch":
        codes, ended = sequences.imputed(), sequences.ended
        static, dynamic = sequences.names(static=True), sequences.names(static=False)
        stayed = np.flatnonzero(ended > 0)
        admitted = _slice(sequences, codes, stayed, 0)
        numbers = np.arange(sequences.slices)
        patient, number = np.nonzero((numbers > 0) & (numbers <= ended[:, None]))
        last = number == ended[patient]
        events = last & sequences.had_event[patient]
        leaves = last & ~events & ~sequences.censored[patient]
        additive, exposure = [], []
        for name, rows, happens in (
            (event, np.ones_like(last), events),
            (LEAVING, ~events, leaves),
            (OUTLOOK, ~last, sequences.had_event[patient]),
        ):
            given = _given(sequences, codes, patient[rows], number[rows])
            coded = given | {name: (BINARY, happens[rows].astype(np.int8))}
            additive.append(StructureSearch(coded, patient[rows], [name], study))
            exposure.append((number[rows], 1 - (last & sequences.censored[patient])[rows] / 2))
        return cls(
            sequences,
            event,
            StructureSearch({name: admitted[name] for name in static}, stayed, static, study),
            StructureSearch(admitted, stayed, dynamic, study),
            _transitions(sequences, codes, patient[~last], number[~last], study),
            (additive[0], additive[1]),
            additive[2],
            tuple(exposure),
        )

    def dynamics(self, *, intervals: bool = True) -> Dynamics:
        sequences = self.sequences
        exits = sequences.ended[sequences.ended > 0].clip(max=sequences.slices - 1)
        marks = np.quantile(np.append(exits, 1), np.arange(1, PERIODS) / PERIODS, method="lower")
        periods = tuple(
            sorted({*marks.tolist(), *(marks[-1:] + 1).tolist()} - {1, sequences.slices})
        )
        states = tuple(f"from slice {number}" for number in (1, *periods))
        given = [
            TableNode(name, levels, (), np.ones(len(levels)))
            for name, (levels, _) in (*self.transitions.coded.items(), (PERIOD, (states, None)))
            if name not in self.transitions.children
        ]
        additive = [
            _additive_node(
                search, states, np.searchsorted(periods, number, "right"), shares, intervals
            )
            for search, (number, shares) in zip(
                (*self.hazards, self.outlook), self.exposure, strict=True
            )
        ]
        static, first, transitions = (
            search.tables(sequences.had_event[search.patient])
            for search in (self.static, self.first, self.transitions)
        )
        fates = sequences.had_event[self.first.patient]
        events, left, at_risk = sequences.counts()[:, 0]
        outcomes = (
            (self.event, events, at_risk),
            (LEAVING, left, at_risk - events),
            (OUTLOOK, fates.sum(), len(fates)),
        )
        at_once = [
            TableNode(name, BINARY, (), np.array([of - count, count]) + PRIOR_SIZE / 2)
            for name, count, of in outcomes
        ]
        return Dynamics(
            variables=sequences.variables,
            event=self.event,
            first=Network((*static, *first, *at_once)),
            transition=Network((*given, *transitions, *additive)),
            periods=periods,
            slices=sequences.slices,
        )

    @property
    def searches(self) -> tuple[StructureSearch, ...]:
        """Those whose arcs are shown."""
        return self.static, self.transitions, *self.hazards


def descriptive_searches(
    sequences: StateSequences, event: str, study: Study
) -> tuple[StructureSearch, ...]:
    """The Padova study's design: the outcome is static, and gaps are filled backward.

    Both let the future into the past, so this yields arcs to look at, and no model.
    """
    lengths = (sequences.ended + 1).clip(max=sequences.slices)
    numbers, kept = np.arange(sequences.slices), np.flatnonzero(lengths > 1)
    codes = np.empty_like(sequences.codes)
    for filled, forward in zip(codes, sequences.codes, strict=True):
        values = np.where(forward < 0, np.nan, forward)
        filled[:] = np.nan_to_num(filled_forward(values[:, ::-1])[:, ::-1], nan=-1)
    first = impute(np.vstack([codes[:, :, 0], sequences.had_event]), NEIGHBOURS)[:-1]
    codes = sequences.completed(codes, first)
    patient, number = np.nonzero((numbers > 0) & (numbers < lengths[:, None]))
    transitions, outcome = (
        _transitions(sequences, codes, patient, number, study),
        sequences.had_event.astype(np.int8),
    )
    admitted = _slice(sequences, codes, kept, 0)
    static = {name: admitted[name] for name in sequences.names(static=True)} | {
        event: (BINARY, outcome[kept])
    }
    return (
        StructureSearch(static, kept, list(static), study),
        StructureSearch(
            {**transitions.coded, event: (BINARY, outcome[patient])},
            patient,
            transitions.children,
            study,
        ),
    )


def arcs_table(
    searches: Iterable[StructureSearch],
    hazards: Iterable[AdditiveNode],
    resamples: int,
    seed: int,
    jobs: int,
) -> pd.DataFrame:
    """The learned arcs, each with the share of resampled patients' graphs that join its ends."""
    rows, wider = [], {node.name: [*_plain_parents(node)] for node in hazards}
    for search in searches:
        found = search.stability(resamples, seed, jobs)
        strengths = {frozenset((arc.parent, arc.child)): arc.strength for arc in found.itertuples()}
        rows += [
            (parent, child, strengths.get(frozenset((parent, child)), 0.0))
            for child, parents in search.parents.items()
            for parent in dict.fromkeys([*parents, *wider.get(child, ())])
            if parent != PERIOD
        ]
    table = pd.DataFrame(rows, columns=["parent", "child", "strength"])
    return table.sort_values("strength", ascending=False, kind="stable", ignore_index=True)


def _slice(
    sequences: StateSequences, codes: Integers, patient: Integers, number: Integers | int
) -> Coded:
    pairs = zip(sequences.variables, codes, strict=True)
    return {variable.name: (variable.states, states[patient, number]) for variable, states in pairs}


def _given(
    sequences: StateSequences, codes: Integers, patient: Integers, number: Integers
) -> Coded:
    """The static variables, and the dynamic ones of the slice before."""
    static, earlier = sequences.names(static=True), _slice(sequences, codes, patient, number - 1)
    return {name if name in static else before(name): coded for name, coded in earlier.items()}


def _transitions(
    sequences: StateSequences, codes: Integers, patient: Integers, number: Integers, study: Study
) -> StructureSearch:
    coded = _slice(sequences, codes, patient, number) | _given(sequences, codes, patient, number)
    return StructureSearch(coded, patient, sequences.names(static=False), study)
