"""Posteriors of one node for a whole frame of patients: exact wherever that is affordable."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import prod

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.errors import DataError, ImpossibleEvidenceError, LimitError
from bayeside.network.circuit import Circuit, elimination_order
from bayeside.network.evidence import NO_CHANCE, as_frame, encode
from bayeside.network.expansion import as_table, table_rows
from bayeside.network.gibbs import ChainSettings, ConvergenceError, GibbsResult, Sampler
from bayeside.network.network import Findings, Network
from bayeside.network.nodes import AdditiveNode, Node
from bayeside.network.plan import AdditivePlan
from bayeside.network.tables import MOST_PRODUCTS, Tables, blocks

# Patients run side by side for as long as their workspace stays in the processor's cache.
WORKSPACE_NUMBERS = 1 << 19
MOST_LANES = 256
# Up to this many rows, an additive node is cheaper as a table.
MOST_TABLED_ROWS = 1024
# The sum of sines errs by about 1e-9, too much to divide by an outcome rarer than this.
RAREST_SEEN_OUTCOME = 1e-5

MOST_SAMPLED_ROWS = 10_000
LARGEST_STANDARD_ERROR = 0.004
LONGER_RUNS = (1, 4, 16)

Evidence = Mapping[str, Integers]


def posterior(network: Network, target: str, given: Findings, seed: int) -> pd.DataFrame:
    """See `Network.posterior`."""
    frame = as_frame(given)
    evidence = encode(network, frame)
    # Every finding is kept, even one that cannot move the target, for it may be impossible.
    needed = [network[name] for name in network.ancestry([target, *evidence])]
    chances = _exact(network, needed, target, evidence, len(frame))
    refuse_impossible(frame.index[chances.sum(axis=1) == 0])
    remarks: dict[str, object] = {"method": "exact"}
    if (rows := np.flatnonzero(np.isnan(chances[:, 0]))).size:
        findings = {name: codes[rows] for name, codes in evidence.items()}
        results = _sampled(network, target, findings, frame.index[rows], seed)
        chances[rows] = [result.probabilities for result in results]
        remarks = {
            "method": "gibbs",
            "standard_error": max(max(result.standard_errors) for result in results),
            "r_hat": max(result.r_hat for result in results),
        }
    chances /= chances.sum(axis=1, keepdims=True)
    answer = pd.DataFrame(chances, frame.index, list(network[target].states), copy=False)
    answer.attrs.update(remarks)
    return answer


def refuse_impossible(rows: pd.Index) -> None:
    """Raise for these rows, if there are any."""
    if len(rows):
        listed = ", ".join(map(str, rows[:10])) + (" and others" if len(rows) > 10 else "")
        raise ImpossibleEvidenceError(
            f"Impossible evidence in row{'s' * (len(rows) > 1)} {listed}: {NO_CHANCE}"
        )


def _exact(
    network: Network, needed: Sequence[Node], target: str, evidence: Evidence, patients: int
) -> Floats:
    """Each row up to a factor: zeros if it is impossible, and NaN if it has to be sampled."""
    additive = [node for node in needed if isinstance(node, AdditiveNode)]
    wide = [node for node in additive if table_rows(network, node) > MOST_TABLED_ROWS]
    if not wide or (len(wide) == 1 and not any(wide[0].name in n.parents for n in needed)):
        tables = Tables([as_table(network, node) for node in needed if node not in wide])
        codes = _stacked(tables, evidence, patients)
        if wide:
            plan = AdditivePlan(tables, wide[0])
            if _affordable(tables, -1, MOST_PRODUCTS // len(plan.frequencies)):
                # What the plan refuses as past its limits can still be sampled.
                with suppress(LimitError):
                    return _with_additive(plan, target, codes, evidence)
        elif _affordable(tables, keep := tables.numbers[target], MOST_PRODUCTS):
            return _among_tables(tables, tables.circuit(keep), codes)[0]
    return np.full((patients, len(network[target].states)), np.nan)


def _affordable(tables: Tables, keep: int, most: int) -> bool:
    """Settled before any memory is taken. A hopeless tangle is not even planned to its end."""
    turns = elimination_order(tables.scopes, tables.sizes, keep)
    if any(prod(tables.sizes[other] for other in around) > most for _, around in turns):
        return False
    return tables.circuit(keep).cost <= most


def _sampled(
    network: Network, target: str, evidence: Evidence, rows: pd.Index, seed: int
) -> list[GibbsResult]:
    """Rows with the same findings share one run, and no row's answer depends on the others."""
    codes = np.array([*evidence.values()], np.int16).reshape(len(evidence), len(rows)).T
    kinds, firsts, kind_of_row = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    if len(kinds) > MOST_SAMPLED_ROWS:
        raise LimitError(
            f"This question about {target!r} needs sampling, which takes at most "
            f"{MOST_SAMPLED_ROWS:,} different rows at once; there are {len(kinds):,}. Give fewer."
        )
    progress.note(
        f"Exact inference cannot answer this question about {target!r}, so Gibbs sampling is "
        f"used. Each probability has a standard error of at most {LARGEST_STANDARD_ERROR}."
    )
    results = []
    for kind, first in progress.track(zip(kinds, firsts, strict=True), "Sampling", len(kinds)):
        seen = {name: n for name, n in zip(evidence, kind.tolist(), strict=True) if n >= 0}
        try:
            results.append(_precisely(Sampler(network, [target], seen, seed)))
        except DataError as error:
            raise type(error)(f"Row {rows[first]}: {error}") from None
    return [results[kind] for kind in kind_of_row]


def _precisely(sampler: Sampler) -> GibbsResult:
    for factor in LONGER_RUNS:
        try:
            result = sampler.run(ChainSettings(draws=factor * ChainSettings().draws))
        except ConvergenceError:
            if factor > LONGER_RUNS[0]:
                raise
            continue
        if max(result.standard_errors) <= LARGEST_STANDARD_ERROR:
            return result
    raise ConvergenceError(
        f"Sampling leaves a standard error of {max(result.standard_errors):.2g}, above the "
        f"{LARGEST_STANDARD_ERROR} that is accepted. Call Network.gibbs with more draws."
    )


def _stacked(tables: Tables, evidence: Evidence, patients: int) -> Integers:
    codes = np.full((len(tables.nodes), patients), -1, np.int16)
    for name, number in tables.numbers.items():
        if name in evidence:
            codes[number] = evidence[name]
    return codes


def _among_tables(tables: Tables, circuit: Circuit, codes: Integers) -> tuple[Floats, Flags]:
    """Each row up to a factor, and whether it was too lopsided for plain floating point."""
    from bayeside.kernels.messages import SAFE_ABOVE, sum_product

    patients, shapes = codes.shape[1], [node.counts.shape for node in tables.nodes]
    owners = np.repeat(np.arange(len(shapes), dtype=np.int32), list(map(prod, shapes)))
    states = np.concatenate([np.arange(prod(s), dtype=np.int32) % s[-1] for s in shapes])
    lanes = max(1, min(MOST_LANES, WORKSPACE_NUMBERS // circuit.size, patients))
    chances = np.empty((patients, circuit.steps[-1].result_size))
    unsafe = np.zeros(patients, bool)
    work = np.empty((circuit.size, lanes))
    sum_product(
        tables.cells, owners, states, circuit.products, circuit.bounds, codes, work, chances, unsafe
    )
    unsafe |= tables.cells[tables.cells > 0].min() < SAFE_ABOVE
    for rows in np.array_split(np.flatnonzero(unsafe), 1 + unsafe.sum() // lanes):
        if len(rows):
            seen = codes[:, rows][owners]
            allowed = (seen < 0) | (seen == states[:, None])
            chances[rows] = _in_logarithms(tables.cells[:, None] * allowed, circuit)
    return chances, unsafe


def _in_logarithms(cells: Floats, circuit: Circuit) -> Floats:
    """The same circuit, slowly, for evidence so lopsided that rescaling cannot hold it."""
    work = np.full((circuit.size, cells.shape[1]), -np.inf)
    np.log(cells, out=work[: circuit.unit], where=cells > 0)
    work[circuit.unit] = 0.0
    for products in np.split(circuit.products, circuit.bounds[:-1, 0]):
        left, right, result = products.T
        np.logaddexp.at(work, result, work[left] + work[right])
    last = work[circuit.bounds[-1, 1] :]
    return np.exp(last - last.max(axis=0).clip(-1e300)).T


def _with_additive(plan: AdditivePlan, target: str, codes: Integers, evidence: Evidence) -> Floats:
    patients, is_outcome = codes.shape[1], target == plan.node.name
    outcome = evidence.get(plan.node.name, np.full(patients, -1))
    slots = slice(0, 2) if is_outcome else plan.tables.slots[plan.tables.numbers[target]]
    totals, lopsided = _among_tables(plan.tables, plan.tables.circuit(), codes)
    chances = np.zeros((patients, slots.stop - slots.start))
    chances[lopsided & (totals[:, 0] > 0)] = np.nan
    ordinary = np.flatnonzero(~lopsided & (totals[:, 0] > 0))
    for block in blocks(len(ordinary)):
        rows = ordinary[block]
        # Only states are given, so each curve still varies within its state.
        found = plan.evaluate(codes[:, rows], np.full((len(codes), len(rows)), np.nan))
        seen = outcome[rows, None]
        if is_outcome:
            given = np.where(
                seen < 0, np.column_stack([1 - found.risk, found.risk]), seen == [0, 1]
            )
        else:
            with_event = found.chances_with_event[:, slots].clip(0)
            without = (found.chances[:, slots] - with_event).clip(0)
            given = with_event * (seen != 0) + without * (seen != 1)
            given[given.sum(axis=1) < RAREST_SEEN_OUTCOME] = np.nan
        chances[rows] = given
    return chances
