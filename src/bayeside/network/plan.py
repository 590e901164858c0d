"""One outcome's evaluation plan: everything that turns findings into a risk and its interval.

The risk of an additive node is averaged over its unknown parents without listing their
combinations, in a lane for each frequency of its `Spectrum`. A table node needs two lanes of the
same pass: all of the probability, and the part of it that comes with the event.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.errors import DataError, LimitError
from bayeside.core.logistic import Z_95, expit, logit
from bayeside.core.messages import Message
from bayeside.kernels.expectations import Expectations
from bayeside.network.nodes import AdditiveNode, Dag, TableNode
from bayeside.network.spectrum import Spectrum, factors_of, spectrum_of
from bayeside.network.tables import MOST_PRODUCTS, Tables

# Nearer to 0 or 1 than this, the error of the sum of sines would swamp the interval.
SMALLEST_RISK = 1e-7
# Nearer to 0 or 1 than this, rounding a risk would coarsen its log-odds.
LEAST_ROUNDED = 1e-4
# A state that falls further behind another than this would underflow, and be lost for good.
MOST_LOG_RATIO = 600.0


class Evaluation(NamedTuple):
    """Risks, NaN where the findings are impossible, and how they depend on the parameters."""

    risk: Floats
    # Of the risk's log-odds: the slope along each weight, and the variance due to the tables.
    # For a missing curve, the slope takes the mean basis within each state.
    gradient: Floats
    table_variance: Floats
    # (patient, state slot): each state's probability, and that of the state with the event.
    # Zero for patients of whom every parent is known.
    chances: Floats
    chances_with_event: Floats


class Effect(NamedTuple):
    """The risk at each of an input's knots, or state numbers, with its 95% interval."""

    points: Floats
    risk: Floats
    low: Floats
    high: Floats
    # The standard deviation, over patients, of the log-odds that the input adds.
    influence: float


@dataclass(frozen=True, eq=False)
class Plan(ABC):
    """The tables that bear on an outcome, and the outcome's node. Its last state is the event.

    Patients come as two arrays shaped (variable, patient). `codes` holds states, with -1 for
    unknown. `values` holds a curve's raw measurement and a category's state, with NaN for unknown.
    """

    tables: Tables
    node: TableNode | AdditiveNode

    @staticmethod
    def of(network: Dag, outcome: str, evidence: Iterable[str]) -> "Plan":
        needed = dict.fromkeys(network.ancestry([outcome, *evidence]))
        additive = network.additive.get(outcome)
        beyond = [name for name in needed if additive and outcome in network[name].parents]
        beyond += [name for name in needed if name in network.additive and name != outcome]
        if beyond:
            raise DataError(Message("network.two_additive", outcome=outcome, other=beyond[0]))
        tables = Tables([node for name, node in network.tables.items() if name in needed])
        return AdditivePlan(tables, additive) if additive else TablePlan(tables, network[outcome])

    @property
    @abstractmethod
    def amplitudes(self) -> np.ndarray:
        """(risk or its slope, lane): how the lanes of one pass add up."""

    @abstractmethod
    def evaluate(self, codes: Integers, values: Floats) -> Evaluation:
        """Evaluate a block of patients."""

    @abstractmethod
    def contributions(self, codes: Integers, values: Floats, names: Sequence[str]) -> Floats:
        """The log-odds that each named finding adds, shaped (name, patient)."""

    @abstractmethod
    def effect(self, name: str) -> Effect | None:
        """How the risk moves with one input, if it has an effect of its own."""

    @abstractmethod
    def log_odds_ratios(self, names: Sequence[str], codes: Integers, values: Floats) -> Floats:
        """For each name, one value against another. Both arrays are shaped (name, 2)."""

    @abstractmethod
    def risks(self, codes: Integers, values: Floats) -> Floats:
        """The risks of `evaluate`, and nothing else."""

    @property
    def additive(self) -> "AdditivePlan":
        """This plan, for work that needs weights."""
        raise TypeError(f"{self.node.name!r} is a table, and has no weights.")

    @cached_property
    def parent_numbers(self) -> list[int]:
        return [self.tables.numbers[parent] for parent in self.node.parents]

    @cached_property
    def state_shares(self) -> Floats:
        """Each state slot's share of all patients."""
        return self.tables.marginals(np.full((len(self.tables.nodes), 1), -1))[0]

    @cached_property
    def overall(self) -> Evaluation:
        """A patient of whom nothing is known."""
        nothing = np.full((len(self.tables.nodes), 1), -1)
        return self.evaluate(nothing, np.full(nothing.shape, np.nan))

    def interval(
        self, found: Evaluation, *, new_setting: bool = False, extrapolation: Floats | float = 0.0
    ) -> tuple[Floats, Floats]:
        """The 95% interval, by the delta method on the log-odds: expit(centre ± 1.96 √variance).

        The variance is g'Σg for the weights plus that of the tables, taken to be independent,
        plus that of any `extrapolation`.
        """
        centre, variance = self._log_odds_moments(found, new_setting)
        half_width = Z_95 * np.sqrt(variance.clip(0) + extrapolation)
        low, high = expit(centre - half_width), expit(centre + half_width)
        return np.minimum(low, found.risk), np.maximum(high, found.risk)

    def information(self, found: Evaluation) -> Floats:
        """Mutual information H(Y) − Σ P(x) H(Y | x) of each variable: (patient, variable), nats."""
        chances = found.chances.clip(0)
        risks = found.chances_with_event / np.maximum(chances, 1e-300)
        gains = chances * (_entropy(found.risk)[:, None] - _entropy(risks))
        starts = [slots.start for slots in self.tables.slots]
        return np.add.reduceat(gains, starts, axis=1).clip(0) if starts else gains

    def _log_odds_moments(self, found: Evaluation, new_setting: bool) -> tuple[Floats, Floats]:
        return logit(found.risk), found.table_variance

    def _check_limits(self) -> None:
        if self._cost * self.amplitudes.shape[1] > MOST_PRODUCTS:
            raise LimitError(Message("network.too_tangled", name=self.node.name, steps=self._cost))
        if self.tables.strongest_evidence > MOST_LOG_RATIO:
            raise LimitError(Message("network.ratio_overflow", name=self.node.name))

    @cached_property
    def _cost(self) -> int:
        return self.tables.circuit().cost


class TablePlan(Plan):
    """A table has no separate effects, so an input's is measured against not knowing it."""

    amplitudes = np.array([[0.0, 1.0], [0.0, 0.0]], complex)

    @cached_property
    def factors(self) -> np.ndarray:
        """(state slot, lane): the second lane keeps only the probability of the event."""
        factors = np.ones((len(self.tables.slot_owners), 2), complex)
        factors[self.tables.slots[self.tables.numbers[self.node.name]]][:-1, 1] = 0
        return factors

    def evaluate(self, codes: Integers, values: Floats | None = None) -> Evaluation:
        self._check_limits()
        found = self.tables.expectations(codes, codes < 0, self.factors, self.amplitudes)
        risk = found.means[:, 0].clip(0, 1)
        variance = found.variances.clip(0) / np.maximum(risk * (1 - risk), 1e-15) ** 2
        no_weights = np.zeros((len(risk), 0))
        return Evaluation(risk, no_weights, variance, found.chances, found.by_state[:, 0])

    def risks(self, codes: Integers, values: Floats) -> Floats:
        # A finding that has no bearing leaves rounding error, which would rank patients who tie.
        risk = self.evaluate(codes).risk
        return np.where(np.minimum(risk, 1 - risk) > LEAST_ROUNDED, risk.round(12), risk)

    def contributions(self, codes: Integers, values: Floats, names: Sequence[str]) -> Floats:
        log_odds, added = logit(self.evaluate(codes).risk), np.empty((len(names), codes.shape[1]))
        for row, name in zip(added, names, strict=True):
            without = codes.copy()
            without[self.tables.numbers[name]] = -1
            row[:] = log_odds - logit(self.evaluate(without).risk)
        return added

    def effect(self, name: str) -> Effect:
        shares = self.state_shares[self.tables.slots[self.tables.numbers[name]]]
        possible = np.flatnonzero(shares > 0)
        found = self._given_one([name] * len(possible), possible)
        effect, mass = logit(found.risk), shares[possible]
        influence = round(float(np.sqrt(mass @ (effect - mass @ effect) ** 2)), 9)
        return Effect(possible.astype(float), found.risk, *self.interval(found), influence)

    def log_odds_ratios(self, names: Sequence[str], codes: Integers, values: Floats) -> Floats:
        twice = [name for name in names for _ in range(2)]
        log_odds = logit(self._given_one(twice, codes.ravel()).risk)
        return np.round(log_odds[::2] - log_odds[1::2], 9)

    def _given_one(self, names: Sequence[str], states: Integers) -> Evaluation:
        codes = np.full((len(self.tables.nodes), len(names)), -1)
        codes[[self.tables.numbers[name] for name in names], range(len(names))] = states
        return self.evaluate(codes)


class AdditivePlan(Plan):
    """An input's effect is its term, measured from the average patient."""

    node: AdditiveNode

    @property
    def additive(self) -> "AdditivePlan":
        return self

    @cached_property
    def spectrum(self) -> Spectrum:
        return spectrum_of(self.node)

    @property
    def amplitudes(self) -> np.ndarray:
        return self.spectrum.amplitudes

    @cached_property
    def factors(self) -> np.ndarray:
        """(state slot, lane): what a state multiplies each lane by while its value is unknown."""
        factors = np.ones((len(self.tables.slot_owners), self.amplitudes.shape[1]), complex)
        factors[self.parent_slots] = factors_of(self.node)
        return factors

    @cached_property
    def parent_slots(self) -> list[int]:
        """The state slots of each parent in turn."""
        spans = (self.tables.slots[number] for number in self.parent_numbers)
        return [slot for span in spans for slot in range(span.start, span.stop)]

    @cached_property
    def masses(self) -> list[Floats]:
        """For each term, the share of all patients at each of its points."""
        pairs = zip(self.parent_numbers, self.node.terms, strict=True)
        return [self.state_shares[self.tables.slots[n]] @ term.points_by_state for n, term in pairs]

    @cached_property
    def average_effects(self) -> Floats:
        """Each term's mean over all patients."""
        return np.array(list(map(np.dot, self.masses, self.node.effects)))

    def evaluate(self, codes: Integers, values: Floats, offset: Floats | float = 0.0) -> Evaluation:
        """`offset` is added to each patient's log-odds, as a site's baseline is."""
        node, offset = self.node.continued, np.broadcast_to(offset, codes.shape[1])
        patients, unknown = codes.shape[1], np.isnan(values)
        # (weight, patient): first the design, with zeros for gaps, and in the end the gradient.
        gradient, gaps = np.ones((len(node.weights), patients)), unknown[self.parent_numbers]
        for number, term, span in zip(self.parent_numbers, node.terms, node.spans, strict=True):
            term.fill(gradient[span], values[number])
        log_odds = node.weights @ gradient + offset
        risk, incomplete = node.risk_at(log_odds), gaps.any(axis=0)
        if not incomplete.any():
            chances = np.zeros((2, patients, len(self.tables.slot_owners)))
            return Evaluation(risk, gradient.T, np.zeros(patients), *chances)

        found = self._summed_out(codes, unknown, log_odds, np.flatnonzero(incomplete))
        mean, slope = found.means.T
        # So close to certainty, the unknown terms are simply taken at their means.
        ordinary = incomplete & ~(np.minimum(mean, 1 - mean) < SMALLEST_RISK)
        extreme, slopes = np.flatnonzero(incomplete & ~ordinary), found.by_state[:, 1]
        slopes[extreme] = found.chances[extreme]
        spread = np.where(ordinary, mean * (1 - mean), 1.0)
        gradient *= np.where(ordinary, slope / spread, 1.0)
        for place in np.flatnonzero(gaps.any(axis=1)).tolist():
            rows, slots = np.flatnonzero(gaps[place]), self.tables.slots[self.parent_numbers[place]]
            expected = slopes[rows, slots] @ node.terms[place].basis_by_state
            gradient[node.spans[place], rows] = expected.T / spread[rows]
        risk = np.where(ordinary, mean, risk)
        risk[extreme] = expit(np.nan_to_num(node.weights @ gradient[:, extreme]) + offset[extreme])
        variance = np.where(ordinary, found.variances.clip(0) / spread**2, 0.0)
        if node.network_error is not None:
            # Known inputs overlap in what they say of the gaps, so only the worst error counts.
            variance += (np.square(node.network_error @ gaps.astype(float)) * ~gaps).max(axis=0)
        return Evaluation(risk, gradient.T, variance, found.chances, found.by_state[:, 0])

    def risks(self, codes: Integers, values: Floats, offset: Floats | float = 0.0) -> Floats:
        return self.risks_and_damping(codes, values, offset)[0]

    def risks_and_damping(
        self, codes: Integers, values: Floats, offset: Floats | float = 0.0
    ) -> tuple[Floats, Floats]:
        """The damping is the slope of a risk's log-odds along the intercept, which gaps lessen."""
        node, unknown = self.node, np.isnan(values)
        offset, gaps = np.broadcast_to(offset, codes.shape[1]), unknown[self.parent_numbers]
        terms = np.empty(gaps.shape)
        for place, number in enumerate(self.parent_numbers):
            terms[place] = np.interp(values[number], *node.outlines[place])
        terms[gaps] = 0.0
        # Added a term at a time, so that patients who are alike tie exactly.
        log_odds = reduce(np.add, terms, node.weights[0] + offset)
        risks, damping = node.risk_at(log_odds), np.ones(len(log_odds))
        if len(rows := np.flatnonzero(gaps.any(axis=0))):
            found = self._summed_out(codes, unknown, log_odds, rows, only_means=True)
            mean, slope = found.means[rows].T
            risks[rows], damping[rows] = mean, slope / (mean * (1 - mean)).clip(1e-300)
            if len(rows := rows[np.minimum(risks, 1 - risks)[rows] < SMALLEST_RISK]):
                risks[rows] = self.evaluate(codes[:, rows], values[:, rows], offset[rows]).risk
                damping[rows] = 1.0
        return risks, damping

    def with_nothing_known(self) -> Expectations:
        """What `overall` rests on, for those that need no gradient."""
        nothing = np.full((len(self.tables.nodes), 1), -1)
        return self._summed_out(nothing, nothing < 0, self.node.weights[:1], np.arange(1))

    def contributions(self, codes: Integers, values: Floats, names: Sequence[str]) -> Floats:
        added = np.zeros((len(names), codes.shape[1]))
        for row, name in zip(added, names, strict=True):
            if (at := self._places.get(name)) is not None:
                row[:] = self._term_at(at, values[self.parent_numbers[at]])
                row -= self.average_effects[at]
        return added

    def effect(self, name: str) -> Effect | None:
        if (at := self._places.get(name)) is None:
            return None
        term, span, mass = self.node.terms[at], self.node.spans[at], self.masses[at]
        centred = term.basis - mass @ term.basis
        effect = centred @ self.node.weights[span]
        variance = ((centred @ self.node.moments.covariance[span, span]) * centred).sum(axis=1)
        overall, half_width = logit(self.overall.risk), Z_95 * np.sqrt(variance.clip(0))
        risk, centre = expit(overall + effect), overall + centred @ self.node.moments.mean[span]
        low = np.minimum(expit(centre - half_width), risk)
        high = np.maximum(expit(centre + half_width), risk)
        if self.node.unknown_uncertainty:
            low = high = np.full(len(risk), np.nan)
        return Effect(term.points, risk, low, high, float(np.sqrt(mass @ effect**2)))

    def log_odds_ratios(self, names: Sequence[str], codes: Integers, values: Floats) -> Floats:
        ends = np.zeros(values.shape)
        for row, name in enumerate(names):
            if (at := self._places.get(name)) is not None:
                ends[row] = np.interp(values[row], *self.node.outlines[at])
        return ends[:, 0] - ends[:, 1]

    def interval(
        self, found: Evaluation, *, new_setting: bool = False, extrapolation: Floats | float = 0.0
    ) -> tuple[Floats, Floats]:
        if self.node.unknown_uncertainty:
            return found.risk * np.nan, found.risk * np.nan
        return super().interval(found, new_setting=new_setting, extrapolation=extrapolation)

    def _log_odds_moments(self, found: Evaluation, new_setting: bool) -> tuple[Floats, Floats]:
        moments, gradient = self.node.moments, found.gradient
        variance = np.einsum("wp,wp->p", moments.covariance @ gradient.T, gradient.T)
        if new_setting and self.node.new_setting_variance is not None:
            variance += gradient**2 @ self.node.new_setting_variance
        centre = logit(found.risk) + gradient @ (moments.mean - self.node.weights)
        return centre, found.table_variance + variance

    def _summed_out(
        self,
        codes: Integers,
        unknown: Flags,
        log_odds: Floats,
        rows: Integers,
        *,
        only_means: bool = False,
    ) -> Expectations:
        """The risk and its slope, averaged over the unknown terms that `log_odds` leaves out."""
        self._check_limits()
        log_odds = self.node.table.floored(log_odds) if self.node.table else log_odds
        frequencies, _, limits = self.spectrum
        log_odds = log_odds.clip(*limits) if limits else log_odds
        return self.tables.expectations(
            codes,
            unknown,
            self.factors,
            self.amplitudes,
            frequencies=frequencies,
            phases=log_odds,
            patients=rows,
            only_means=only_means,
        )

    def _term_at(self, place: int, values: Floats) -> Floats:
        found = np.interp(values, *self.node.outlines[place])
        return np.where(np.isnan(values), np.nan, found)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {parent: place for place, parent in enumerate(self.node.parents)}


def _entropy(risk: Floats) -> Floats:
    inside = risk.clip(1e-15, 1 - 1e-15)
    return -inside * np.log(inside) - (1 - inside) * np.log1p(-inside)
