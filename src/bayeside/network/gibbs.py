"""Posteriors by Gibbs sampling, for questions that exact inference cannot take."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import DataError, ImpossibleEvidenceError, LimitError
from bayeside.network.blocks import BlockLayout, lay_out
from bayeside.network.evidence import NO_CHANCE, encode_patient
from bayeside.network.factors import IMPOSSIBLE, Query
from bayeside.network.network import Findings, Network

BATCHES = 100
HIGHEST_R_HAT = 1.05
# Batches that all agree this closely have nothing left to diagnose.
SAME_WITHIN = 1e-4
# Some minutes of work.
MOST_STEPS = 100_000_000_000
MOST_CHAINS = 64

# Short runs that look for separate islands of probable states, before the chains are started.
SCOUTS = 32
SCOUT_SWEEPS = 20
# A scout feels the tables gradually: each stage is a power, and a floor on their logarithms.
COOLING = ((0.0, 0), (0.02, -8), (0.06, -8), (0.15, -8), (0.3, -8), (0.5, -8), (0.7, -12), (1, -16))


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
            raise DataError(f"{node!r} is not among the nodes that were asked for.")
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


class ChainSettings(NamedTuple):
    """`draws` and `burn_in` are sweeps in each chain."""

    draws: int = 10_000
    burn_in: int = 1_000
    chains: int = 4


def gibbs(
    network: Network,
    evidence: Findings,
    targets: Iterable[str] | str | None,
    effort: ChainSettings,
    seed: int,
) -> GibbsResult:
    """See `Network.gibbs`."""
    if effort.draws < BATCHES or effort.burn_in < 0 or not 2 <= effort.chains <= MOST_CHAINS:
        raise DataError(
            f"Gibbs sampling needs 2 to {MOST_CHAINS} chains, at least {BATCHES} draws, and a "
            "burn-in that is not negative."
        )
    names = [targets] if isinstance(targets, str) else targets
    names = list(dict.fromkeys(network.names if names is None else names))
    if not names:
        raise DataError("Name at least one node to ask about.")
    return Sampler(network, names, encode_patient(network, evidence), seed).run(effort)


class Sampler:
    """The chains for one patient's findings, given as state numbers."""

    def __init__(
        self, network: Network, targets: Sequence[str], seen: Mapping[str, int], seed: int
    ) -> None:
        self.network, self.targets = network, targets
        self.question = Query.of(network, targets, seen)
        self.layout: BlockLayout = lay_out(
            self.question, [self.question.numbers[t] for t in targets]
        )
        self.generator = np.random.default_rng(seed)
        self.ends = np.cumsum([0, *self.question.sizes])

    def run(self, effort: ChainSettings) -> GibbsResult:
        steps = self.layout.steps_per_sweep * effort.chains * (effort.draws + effort.burn_in)
        if steps > MOST_STEPS:
            raise LimitError(
                f"Sampling would take {steps:,} steps, and the limit is {MOST_STEPS:,}. Ask for "
                "fewer draws, or give fewer findings."
            )
        landmarks = None
        if self.layout.independent:
            states = self._blank(effort.chains)
        else:
            states, landmarks = self._scout(effort.chains)
        chances, possible = self._advance(states, effort.burn_in, effort.draws, BATCHES, landmarks)
        if not possible.all():
            raise ImpossibleEvidenceError(f"Impossible evidence: {NO_CHANCE}")
        return self._result(chances, effort)

    def _blank(self, chains: int) -> Integers:
        states = np.zeros((chains, len(self.question.sizes)), np.int64)
        states[:, list(self.question.known)] = list(self.question.known.values())
        return states

    def _scout(self, chains: int) -> tuple[Integers, Integers]:
        """Starts that are as unlike as possible, and landmarks for chains to jump between."""
        layout, states = self.layout, self._blank(SCOUTS)
        for sweeps in (SCOUT_SWEEPS, 8 * SCOUT_SWEEPS):
            for power, floor in COOLING:
                soft = np.where(layout.softenable, power * layout.values.clip(floor), layout.values)
                self._advance(states, 0, sweeps, 1, values=soft)
            chances, possible = self._advance(states, sweeps, 4 * SCOUT_SWEEPS, 1)
            if possible.sum() >= SCOUTS // 2:
                break
        if not possible.any():
            raise ImpossibleEvidenceError(
                "Impossible evidence, as far as sampling can tell: no way was found for those "
                "findings to occur together. Correct one, or leave it blank."
            )
        if possible.sum() < SCOUTS // 4:
            raise ConvergenceError(
                "The sampler so seldom finds a way for those findings to occur together that it "
                "cannot weigh one way against another. Give fewer findings."
            )
        states, chances = states[possible], chances[possible, 0]
        chosen, apart = [0], np.full(len(states), np.inf)
        while len(chosen) < chains:
            apart = np.minimum(apart, abs(chances - chances[chosen[-1]]).max(axis=1))
            chosen.append(int(apart.argmax()))
        likeliest = [part.argmax(axis=1) for part in np.split(chances, self.ends[1:-1], axis=1)]
        return states[chosen], np.unique(np.vstack([states, np.column_stack(likeliest)]), axis=0)

    def _advance(
        self,
        states: Integers,
        burn_in: int,
        draws: int,
        batches: int,
        landmarks: Integers | None = None,
        values: Floats | None = None,
    ) -> tuple[Floats, np.ndarray]:
        """Move `states` on. Gives means by (chain, batch, state slot), and who is possible."""
        from bayeside.kernels.sweeps import sweep

        layout = self.layout
        tallies, scores = np.zeros((len(states), batches, self.ends[-1])), np.zeros(len(states))
        sweep(
            layout.values if values is None else values,
            layout.factors,
            layout.members,
            layout.inputs,
            layout.buckets,
            layout.blocks,
            layout.core,
            np.empty(layout.cells),
            np.ascontiguousarray(states[:0] if landmarks is None else landmarks),
            self.generator,
            int(burn_in),
            int(draws),
            states,
            tallies,
            scores,
        )
        for variable, state in self.question.known.items():
            tallies[..., self.ends[variable] + state] = 1.0
        totals = np.add.reduceat(tallies, self.ends[:-1], axis=-1).clip(1e-300)
        tallies /= np.repeat(totals, self.question.sizes, axis=-1)
        return tallies, scores > IMPOSSIBLE / 2

    def _result(self, chances: Floats, effort: ChainSettings) -> GibbsResult:
        from arviz_stats.base import array_stats

        # Every variable is checked: one that is stuck can hold a target at a steady, wrong value.
        r_hats = np.ones(chances.shape[-1])
        moving = np.ptp(chances, axis=(0, 1)) > SAME_WITHIN
        if moving.any():
            with np.errstate(divide="ignore"):
                r_hats[moving] = array_stats.rhat(
                    np.moveaxis(chances[..., moving], -1, 0), method="split"
                )
        if not r_hats.max() <= HIGHEST_R_HAT:
            worst = int(np.searchsorted(self.ends, r_hats.argmax(), side="right")) - 1
            name = [*self.question.numbers, "a curve"][min(worst, len(self.question.numbers))]
            raise ConvergenceError(
                f"The {effort.chains} chains do not agree about {name!r} after {effort.draws:,} "
                f"draws each (R-hat {r_hats.max():.3g}; at most {HIGHEST_R_HAT} is accepted), so "
                "no probability is given. Call Network.gibbs with more draws."
            )
        # Fifths of a chain that passed are long enough to be nearly independent.
        fifths = chances.reshape(effort.chains * 5, BATCHES // 5, -1).mean(axis=1)
        errors = fifths.std(axis=0, ddof=1) / np.sqrt(len(fifths))
        rows = [
            (name, state, self.ends[self.question.numbers[name]] + number)
            for name in self.targets
            for number, state in enumerate(self.network[name].states)
        ]
        nodes, states, slots = zip(*rows, strict=True)
        means, errors, r_hats = np.array([fifths.mean(axis=0), errors, r_hats])[:, slots].tolist()
        return GibbsResult(
            nodes, states, tuple(means), tuple(errors), tuple(r_hats), effort.chains, effort.draws
        )
