"""Posteriors by Gibbs sampling, for questions that exact inference cannot take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import DataError, ImpossibleEvidenceError, LimitError
from bayeside.core.messages import Message
from bayeside.network.blocks import IMPOSSIBLE, Query, lay_out
from bayeside.network.evidence import Evidence
from bayeside.network.nodes import Dag

BATCHES = 100
HIGHEST_R_HAT = 1.05
# Batches that all agree this closely have nothing left to diagnose.
SAME_WITHIN = 1e-4
# Some minutes of work.
MOST_STEPS = 100_000_000_000
MOST_CHAINS = 64
MOST_SAMPLED_ROWS = 10_000
LARGEST_STANDARD_ERROR = 0.004
LONGER_RUNS = (1, 4, 16)

# Short runs that look for separate modes, before the chains are started.
PILOT_RUNS = 32
PILOT_SWEEPS = 20
# A pilot run anneals the tables: each stage has a power, and a floor on their logarithms.
POWERS = (0.0, 0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 1)
LOG_FLOORS = (0, -8, -8, -8, -8, -8, -12, -16)


class ConvergenceError(LimitError):
    """Chains that do not agree, so that no figure from them can be trusted."""


@dataclass(frozen=True, eq=False)
class GibbsResult:
    """Posterior probabilities from chains that agreed. Each tuple has one entry per state."""

    nodes: tuple[str, ...]
    states: tuple[str, ...]
    probabilities: tuple[float, ...]
    standard_errors: tuple[float, ...]
    r_hats: tuple[float, ...]
    chains: int
    draws: int

    def __getitem__(self, node: str) -> pd.Series:
        """The probability of each of a node's states."""
        if node not in self.nodes:
            raise DataError(Message("network.not_a_target", node=node))
        return self.to_frame()["probability"].loc[node].rename(node)

    def __repr__(self) -> str:
        return f"Gibbs sampling, {self.chains} chains of {self.draws:,} draws\n{self.to_frame()}"

    @property
    def r_hat(self) -> float:
        """The worst of all."""
        return max(self.r_hats)

    def to_frame(self) -> pd.DataFrame:
        """A row per node and state: probability, its Monte Carlo standard error, and R-hat."""
        index = pd.MultiIndex.from_arrays([self.nodes, self.states], names=["node", "state"])
        figures = np.transpose([self.probabilities, self.standard_errors, self.r_hats])
        return pd.DataFrame(figures, index, ["probability", "standard_error", "r_hat"])


@dataclass(frozen=True)
class ChainSettings:
    """`draws` and `burn_in` are sweeps in each chain."""

    draws: int = 10_000
    burn_in: int = 1_000
    chains: int = 4

    def __post_init__(self) -> None:
        if self.draws < BATCHES or self.burn_in < 0 or not 2 <= self.chains <= MOST_CHAINS:
            raise DataError(Message("network.chain_settings", limit=MOST_CHAINS, draws=BATCHES))


class Sampler:
    """The chains for one patient's findings, given as state numbers."""

    def __init__(
        self, network: Dag, targets: Sequence[str], seen: Mapping[str, int], seed: int
    ) -> None:
        if not targets:
            raise DataError(Message("network.no_target"))
        self.network, self.targets = network, targets
        self.query = Query.of(network, targets, seen)
        self.layout = lay_out(self.query, [self.query.numbers[t] for t in targets])
        self.generator = np.random.default_rng(seed)
        self.ends = np.cumsum([0, *self.query.sizes])

    def run(self, settings: ChainSettings) -> GibbsResult:
        steps = self.layout.steps_per_sweep * settings.chains * (settings.draws + settings.burn_in)
        if steps > MOST_STEPS:
            raise LimitError(Message("network.too_many_steps", steps=steps, limit=MOST_STEPS))
        modes = None
        if self.layout.independent:
            states = self._initial_states(settings.chains)
        else:
            states, modes = self._pilot_runs(settings.chains)
        chances, possible = self._advance(states, settings.burn_in, settings.draws, BATCHES, modes)
        if not possible.all():
            raise ImpossibleEvidenceError(Message("network.impossible"))
        return self._result(chances, settings)

    def _initial_states(self, chains: int) -> Integers:
        states = np.zeros((chains, len(self.query.sizes)), np.int64)
        states[:, list(self.query.known)] = list(self.query.known.values())
        return states

    def _pilot_runs(self, chains: int) -> tuple[Integers, Integers]:
        """Starts that are as unlike as possible, and modes for chains to jump between."""
        layout, states = self.layout, self._initial_states(PILOT_RUNS)
        for sweeps in (PILOT_SWEEPS, 8 * PILOT_SWEEPS):
            for power, floor in zip(POWERS, LOG_FLOORS, strict=True):
                tempered = power * layout.values.clip(floor)
                values = np.where(layout.tempered, tempered, layout.values)
                self._advance(states, 0, sweeps, 1, values=values)
            chances, possible = self._advance(states, sweeps, 4 * PILOT_SWEEPS, 1)
            if possible.sum() >= PILOT_RUNS // 2:
                break
        if not possible.any():
            raise ImpossibleEvidenceError(Message("network.no_state_found"))
        if possible.sum() < PILOT_RUNS // 4:
            raise ConvergenceError(Message("network.few_states_found"))
        states, chances = states[possible], chances[possible, 0]
        chosen, distance = [0], np.full(len(states), np.inf)
        while len(chosen) < chains:
            distance = np.minimum(distance, abs(chances - chances[chosen[-1]]).max(axis=1))
            chosen.append(int(distance.argmax()))
        likeliest = [part.argmax(axis=1) for part in np.split(chances, self.ends[1:-1], axis=1)]
        return states[chosen], np.unique(np.vstack([states, np.column_stack(likeliest)]), axis=0)

    def _advance(
        self,
        states: Integers,
        burn_in: int,
        draws: int,
        batches: int,
        modes: Integers | None = None,
        values: Floats | None = None,
    ) -> tuple[Floats, np.ndarray]:
        """Move `states` on. Gives means by (chain, batch, state slot), and which are possible."""
        from bayeside.kernels.sweeps import sweep

        layout = self.layout
        sums, scores = np.zeros((len(states), batches, self.ends[-1])), np.zeros(len(states))
        sweep(
            layout.values if values is None else values,
            layout.factors,
            layout.members,
            layout.inputs,
            layout.buckets,
            layout.blocks,
            layout.ancestral,
            np.empty(layout.cells),
            np.ascontiguousarray(states[:0] if modes is None else modes),
            self.generator,
            int(burn_in),
            int(draws),
            states,
            sums,
            scores,
        )
        for variable, state in self.query.known.items():
            sums[..., self.ends[variable] + state] = 1.0
        totals = np.add.reduceat(sums, self.ends[:-1], axis=-1).clip(1e-300)
        sums /= np.repeat(totals, self.query.sizes, axis=-1)
        return sums, scores > IMPOSSIBLE / 2

    def _result(self, chances: Floats, settings: ChainSettings) -> GibbsResult:
        """Rao-Blackwellised means with batch-means errors, if split R-hat (Gelman-Rubin) passes."""
        from arviz_stats.base import array_stats

        # Every variable is checked: one that is stuck can hold a target at a steady, wrong value.
        r_hats = np.ones(chances.shape[-1])
        moving = np.ptp(chances, axis=(0, 1)) > SAME_WITHIN
        if moving.any():
            by_slot = np.moveaxis(chances[..., moving], -1, 0)
            with np.errstate(divide="ignore"):
                r_hats[moving] = array_stats.rhat(by_slot, method="split")
        if not r_hats.max() <= HIGHEST_R_HAT:
            worst = int(np.searchsorted(self.ends, r_hats.argmax(), side="right")) - 1
            names = list(self.query.numbers)
            name = names[worst] if worst < len(names) else Message("network.a_curve")
            raise ConvergenceError(
                Message(
                    "network.not_converged",
                    name=name,
                    chains=settings.chains,
                    draws=settings.draws,
                    r_hat=r_hats.max(),
                    limit=HIGHEST_R_HAT,
                )
            )
        # Fifths of a chain that passed are long enough to be nearly independent.
        batch_means = chances.reshape(settings.chains * 5, BATCHES // 5, -1).mean(axis=1)
        errors = batch_means.std(axis=0, ddof=1) / np.sqrt(len(batch_means))
        rows = [
            (name, state, self.ends[self.query.numbers[name]] + number)
            for name in self.targets
            for number, state in enumerate(self.network[name].states)
        ]
        nodes, states, slots = zip(*rows, strict=True)
        columns = np.array([batch_means.mean(axis=0), errors, r_hats])[:, slots]
        mean, error, r_hat = map(tuple, columns.tolist())
        return GibbsResult(nodes, states, mean, error, r_hat, settings.chains, settings.draws)


def sampled_posteriors(
    network: Dag, target: str, evidence: Evidence, rows: pd.Index, seed: int
) -> list[GibbsResult]:
    """Rows with the same findings share one run, and no row's answer depends on the others."""
    codes = np.array([*evidence.values()], np.int16).reshape(len(evidence), len(rows)).T
    patterns, firsts, inverse = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    if (distinct := len(patterns)) > MOST_SAMPLED_ROWS:
        raise LimitError(
            Message("network.too_many_rows", target=target, limit=MOST_SAMPLED_ROWS, rows=distinct)
        )
    progress.note(Message("network.sampled", target=target, limit=LARGEST_STANDARD_ERROR))
    results = []
    for pattern, first in progress.track(
        zip(patterns, firsts, strict=True), Message("core.stage.sampling"), distinct
    ):
        seen = {name: n for name, n in zip(evidence, pattern.tolist(), strict=True) if n >= 0}
        try:
            results.append(_run_until_precise(Sampler(network, [target], seen, seed)))
        except DataError as error:
            row = str(rows[first])
            placed = (Message("network.in_row", row=row, problem=m) for m in error.messages)
            raise type(error)(*placed) from None
    return [results[pattern] for pattern in inverse]


def _run_until_precise(sampler: Sampler) -> GibbsResult:
    for factor in LONGER_RUNS:
        try:
            result = sampler.run(ChainSettings(draws=factor * ChainSettings().draws))
        except ConvergenceError:
            if factor > LONGER_RUNS[0]:
                raise
            continue
        if (error := max(result.standard_errors)) <= LARGEST_STANDARD_ERROR:
            return result
    raise ConvergenceError(Message("network.imprecise", error=error, limit=LARGEST_STANDARD_ERROR))
