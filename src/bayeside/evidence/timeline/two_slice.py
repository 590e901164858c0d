"""Learning the two-slice network, and how stable its arcs are."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.evidence.timeline.searching import PRIOR_SIZE, Search, hazard_node
from bayeside.evidence.timeline.state_sequences import NEIGHBOURS, StateSequences
from bayeside.fitting.imputation import impute
from bayeside.model.dynamics import LEAVING, PERIOD, Dynamics, before
from bayeside.model.longitudinal import filled_forward
from bayeside.network import Network, TableNode
from bayeside.network.nodes import Node
from bayeside.study import BINARY, Study

PERIODS = 20


@dataclass(frozen=True, eq=False)
class Layers:
    """The searches behind a network. Each sees only the rows on which its children are known."""

    panel: StateSequences
    event: str
    # One row per patient, since repeating static values would inflate their evidence.
    static: Search
    first: Search
    moves: Search
    hazards: tuple[Search, Search]
    # For each hazard's rows: the slice, and how much of it the patient was followed for.
    exposure: tuple[tuple[Integers, Floats], ...]

    @classmethod
    def of(cls, panel: StateSequences, event: str, study: Study) -> "Layers":
        codes, ended = panel.imputed(), panel.ended
        static, dynamic = _names(panel)
        stayed = np.flatnonzero(ended > 0)
        admitted = _slice(panel, codes, stayed, 0)
        numbers = np.arange(panel.slices)
        patient, number = np.nonzero((numbers > 0) & (numbers <= ended[:, None]))
        last = number == ended[patient]
        events = last & panel.had_event[patient]
        leaves = last & ~events & ~panel.censored[patient]
        hazards, exposure = [], []
        for name, rows, happens in (
            (event, np.ones_like(last), events),
            (LEAVING, ~events, leaves),
        ):
            given = _given(panel, codes, patient[rows], number[rows])
            coded = given | {name: (BINARY, happens[rows].astype(np.int8))}
            hazards.append(Search(coded, patient[rows], [name], study))
            exposure.append((number[rows], 1 - (last & panel.censored[patient])[rows] / 2))
        return cls(
            panel,
            event,
            Search({name: admitted[name] for name in static}, stayed, static, study),
            Search(admitted, stayed, dynamic, study),
            _moves(panel, codes, patient[~last], number[~last], study),
            (hazards[0], hazards[1]),
            tuple(exposure),
        )

    def dynamics(self) -> Dynamics:
        panel = self.panel
        exits = panel.ended[panel.ended > 0].clip(max=panel.slices - 1)
        marks = np.quantile(np.append(exits, 1), np.arange(1, PERIODS) / PERIODS, method="lower")
        periods = tuple(sorted({*marks.tolist(), *(marks[-1:] + 1).tolist()} - {1, panel.slices}))
        states = tuple(f"from slice {number}" for number in (1, *periods))
        given = [
            TableNode(name, levels, (), np.ones(len(levels)))
            for name, (levels, _) in (*self.moves.coded.items(), (PERIOD, (states, None)))
            if name not in self.moves.children
        ]
        hazards = [
            hazard_node(search, states, np.searchsorted(periods, number, "right"), shares)
            for search, (number, shares) in zip(self.hazards, self.exposure, strict=True)
        ]
        early = panel.ended == 0
        events, lost = (early & panel.had_event).sum(), (early & panel.censored).sum()
        exposed, left = len(early) - lost / 2, early.sum() - events - lost
        at_once = [
            TableNode(name, BINARY, (), np.array([of - count, count]) + PRIOR_SIZE / 2)
            for name, count, of in (
                (self.event, events, exposed),
                (LEAVING, left, exposed - events),
            )
        ]
        return Dynamics(
            variables=panel.variables,
            event=self.event,
            first=Network((*self.static.tables(), *self.first.tables(), *at_once)),
            transition=Network((*given, *self.moves.tables(), *hazards)),
            periods=periods,
            slices=panel.slices,
        )

    @property
    def searches(self) -> tuple[Search, ...]:
        """Those whose arcs are shown."""
        return self.static, self.moves, *self.hazards


def descriptive_searches(panel: StateSequences, event: str, study: Study) -> tuple[Search, ...]:
    """The Padova study's layering: the outcome is static, and gaps are filled backward.

    Both let the future into the past, so this yields arcs to look at, and no model.
    """
    lengths = (panel.ended + 1).clip(max=panel.slices)
    numbers, kept = np.arange(panel.slices), np.flatnonzero(lengths > 1)
    codes = np.empty_like(panel.codes)
    for filled, forward in zip(codes, panel.codes, strict=True):
        values = np.where(forward < 0, np.nan, forward)
        filled[:] = np.nan_to_num(filled_forward(values[:, ::-1])[:, ::-1], nan=-1)
    first = impute(np.vstack([codes[:, :, 0], panel.had_event]), NEIGHBOURS)[:-1]
    codes = panel.completed(codes, first)
    patient, number = np.nonzero((numbers > 0) & (numbers < lengths[:, None]))
    moves, outcome = _moves(panel, codes, patient, number, study), panel.had_event.astype(np.int8)
    admitted = _slice(panel, codes, kept, 0)
    static = {name: admitted[name] for name in _names(panel)[0]} | {event: (BINARY, outcome[kept])}
    return (
        Search(static, kept, list(static), study),
        Search({**moves.coded, event: (BINARY, outcome[patient])}, patient, moves.children, study),
    )


def arcs_table(
    searches: Iterable[Search], hazards: Iterable[Node], resamples: int, seed: int, jobs: int
) -> pd.DataFrame:
    """The learned arcs, each with the share of resampled patients' graphs that join its ends."""
    rows, wider = [], {node.name: node.parents for node in hazards}
    for search in searches:
        found = search.stability(resamples, seed, jobs)
        strengths = {frozenset((arc.parent, arc.child)): arc.strength for arc in found.itertuples()}
        rows += [
            (parent, child, strengths.get(frozenset((parent, child)), 0.0))
            for child, parents in search.parents.items()
            for parent in wider.get(child, parents)
            if parent != PERIOD
        ]
    table = pd.DataFrame(rows, columns=["parent", "child", "strength"])
    return table.sort_values("strength", ascending=False, kind="stable", ignore_index=True)


def _names(panel: StateSequences) -> tuple[list[str], list[str]]:
    static = [variable.name for variable in panel.variables if variable.static]
    return static, [variable.name for variable in panel.variables if not variable.static]


def _slice(
    panel: StateSequences, codes: Integers, patient: Integers, number: Integers | int
) -> dict[str, Any]:
    pairs = zip(panel.variables, codes, strict=True)
    return {variable.name: (variable.states, states[patient, number]) for variable, states in pairs}


def _given(
    panel: StateSequences, codes: Integers, patient: Integers, number: Integers
) -> dict[str, Any]:
    static, earlier = _names(panel)[0], _slice(panel, codes, patient, number - 1)
    return {name if name in static else before(name): coded for name, coded in earlier.items()}


def _moves(
    panel: StateSequences, codes: Integers, patient: Integers, number: Integers, study: Study
) -> Search:
    coded = _slice(panel, codes, patient, number) | _given(panel, codes, patient, number)
    return Search(coded, patient, _names(panel)[1], study)
