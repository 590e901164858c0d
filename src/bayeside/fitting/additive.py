"""An additive outcome node, learned from patients."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.errors import LimitError
from bayeside.core.messages import Message
from bayeside.fitting.bases import NONLINEAR_COLUMNS, Basis, each_basis
from bayeside.fitting.gaps import at_averaged_risks, jensen_offsets
from bayeside.fitting.network_error import with_network_error
from bayeside.fitting.posterior import learn_node
from bayeside.fitting.sample import Sample
from bayeside.model.outcome import Outcome
from bayeside.network import AdditiveNode, Term
from bayeside.network.nodes import weight_spans
from bayeside.network.plan import AdditivePlan
from bayeside.network.tables import Tables, blocks

MOST_WEIGHTS = 3000
# With more measurements than this, and too few patients to support them, curves stay straight.
MOST_NONLINEAR_CURVES = 100
PATIENTS_PER_NONLINEAR_CURVE = 10


def additive_node(
    name: str,
    outcome: Outcome,
    sample: Sample,
    tables: Tables,
    parents: Sequence[str],
    offset: Floats | float = 0.0,
    *,
    intervals: bool = True,
) -> AdditiveNode:
    """`tables` links the sample's variables, in the sample's order. `offset` is per row."""
    bases = bases_of(sample, parents)
    design, masked = designs(bases, sample, tables, outcome.known, masking=intervals)
    offset = np.broadcast_to(offset, len(outcome))[outcome.known]
    learn = partial(learn_node, name, design, outcome[outcome.known], bases, masked)
    node = at_averaged_risks(
        lambda more: learn(offset=offset + more, intervals=intervals),
        lambda node: jensen_offsets(node, tables, sample, outcome.known, design, offset),
    )
    return with_network_error(node, tables, sample) if intervals else node


def designs(
    bases: Sequence[Basis], sample: Sample, tables: Tables, rows: Flags, *, masking: bool = True
) -> tuple[Floats, Floats | None]:
    """The design of these rows; and, if any has a rare level, the same with those masked."""
    terms, kept = tuple(basis.term for basis in bases), slice(None) if rows.all() else rows
    codes, values = sample.codes[:, kept], sample.values[:, kept]
    design, masked = expected_design(terms, tables, codes, values), None
    if masking and ((common := sample.without_rare_levels(codes)) != codes).any():
        masked = expected_design(terms, tables, common, values)
    return design, masked


def bases_of(sample: Sample, parents: Sequence[str]) -> list[Basis]:
    """A term for each parent, as flexible as the number of patients allows."""
    curves = sum(sample.scales[sample.numbers[parent]] is not None for parent in parents)
    room = min(
        sample.codes.shape[1] / PATIENTS_PER_NONLINEAR_CURVE, MOST_WEIGHTS / (2 + NONLINEAR_COLUMNS)
    )
    nonlinear = NONLINEAR_COLUMNS if curves <= max(MOST_NONLINEAR_CURVES, room) else 0
    bases = each_basis(sample, parents, nonlinear)
    if _size(bases) > MOST_WEIGHTS:
        bases = each_basis(sample, parents, 0)
    if (size := _size(bases)) > MOST_WEIGHTS:
        raise LimitError(Message("fitting.too_many_weights", size=size, limit=MOST_WEIGHTS))
    return bases


def _size(bases: Sequence[Basis]) -> int:
    return sum(len(basis.nonlinear) for basis in bases)


def expected_design(
    terms: Sequence[Term], tables: Tables, codes: Integers, values: Floats
) -> Floats:
    """(patient, weight), intercept first. A gap gets its expected basis given the rest.

    `codes` and `values` are (variable, patient), in the order of `tables`.
    """
    spans = weight_spans(terms)
    numbers = [tables.numbers[term.parent] for term in terms]
    design = np.empty((spans[-1].stop if spans else 1, codes.shape[1]))
    design[0], lowest, gappy = 1.0, codes.min(axis=1).tolist(), []
    for term, number, span in zip(terms, numbers, spans, strict=True):
        term.fill(design[span], codes[number] if term.knots is None else values[number])
        if lowest[number] < 0:
            gappy.append((number, span, term.basis_by_state))
    incomplete = np.flatnonzero((codes[[number for number, _, _ in gappy]] < 0).any(axis=0))
    for block in blocks(len(incomplete)):
        rows = incomplete[block]
        chances = tables.marginals(own := codes.take(rows, axis=1)).T
        for number, span, state_basis in gappy:
            gaps = (own[number] < 0).nonzero()[0]
            expected = state_basis.T @ chances[tables.slots[number]]
            design[span, rows[gaps]] = expected.take(gaps, axis=1)
    return design.T


TOLERANCE = 0.002
MOST_SWEEPS = 8
# In one sweep, no state's odds change by more than this on the log scale.
LARGEST_CHANGE = 0.2


def balanced(
    tables: Tables, outcomes: Sequence[tuple[AdditiveNode, float]], sweeps: int = MOST_SWEEPS
) -> Tables:
    """`tables`, tilted until each outcome's risk with nothing known equals its prevalence.

    A sparse network misses weak links among the inputs, so it understates how much risks vary,
    and the average risk drifts. Each table is multiplied by exp(tilt × its variable's effect),
    a change to any one frequency that is small beside its sampling error.
    """
    for _ in range(sweeps):
        before = tables
        for node, prevalence in (pair for pair in outcomes if pair[0].terms):
            plan = AdditivePlan(tables, node)
            found = plan.with_nothing_known()
            if abs(shortfall := prevalence - (risk := found.means[0, 0])) < TOLERANCE:
                continue
            effects = np.zeros(len(tables.slot_owners))
            effects[plan.parent_slots] = np.concatenate(
                [t.by_state(own) for t, own in zip(node.terms, node.effects, strict=True)]
            )
            # The slope of the risk along the tilt is the covariance of outcome and effects.
            slope = (found.by_state[0, 0] - risk * found.chances[0]) @ effects
            largest = LARGEST_CHANGE / max(np.abs(effects).max(), 1e-9)
            tilt = np.clip(shortfall / max(slope, 1e-9), -largest, largest)
            tables = tables.tilted(np.exp(tilt * effects))
        if tables is before:
            break
    return tables
