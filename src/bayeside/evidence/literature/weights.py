"""The outcome's node, solved so that the model gives back what is known of it.

What is known is each setting's prevalence and each pooled ratio. A ratio is either a weight
itself or, where it is crude and a cohort shows which factors go together, the odds ratio that
the model's risks give between the cohort's patients with and without that factor.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import DataError
from bayeside.core.logistic import logit
from bayeside.core.messages import Message
from bayeside.network import AdditiveNode, Gaussian, TableNode, Term
from bayeside.network.plan import AdditivePlan, Evaluation
from bayeside.network.tables import Tables, blocks
from bayeside.study import BINARY

# A corrected weight has this prior variance about its crude value. It matters only where
# factors overlap so much that their ratios cannot tell them apart.
CORRECTION_VARIANCE = 4.0
NETWORK_PRIOR_SIZE = 10.0
MOST_STEPS = 200
LONGEST_STEP = 3.0
TOLERANCE = 1e-4


class Targets(NamedTuple):
    """On the log-odds scale: the settings' prevalences, then the ratios in the tables' order."""

    value: Floats
    variance: Floats
    new_setting_variance: Floats


class Profiles(NamedTuple):
    """A cohort's distinct `codes[parent, profile]`, and how many patients have each."""

    codes: Integers
    counts: Integers


class Solution(NamedTuple):
    node: AdditiveNode
    # Each setting's log-odds for a patient at the reference state of every factor.
    intercepts: Floats
    # The ratios that the solved model gives back.
    ratios: Floats


@dataclass(frozen=True, eq=False)
class Design:
    """The outcome's parents, the setting first if there is one. Each first state has no weight."""

    outcome: str
    parents: Sequence[TableNode]
    settings: int
    # The factors whose ratios are to be read as crude, and the patients to read them in.
    corrected: Collection[str] = ()
    cohort: Profiles | None = None

    @cached_property
    def tables(self) -> Tables:
        return Tables(self.parents)

    @cached_property
    def owners(self) -> Integers:
        """The parent that each weight belongs to; -1 for the intercept."""
        return np.concatenate([[-1], self.tables.slot_owners[self.tables.slot_states > 0]])

    @cached_property
    def crude(self) -> Integers:
        """The weights that are corrected."""
        names = [self.parents[owner].name for owner in self.owners[1:]]
        return 1 + np.flatnonzero([name in self.corrected for name in names])

    def node(self, weights: Floats, centres: Floats | None = None) -> AdditiveNode:
        """A node with no uncertainty, whose indicators are less `centres` if those are given."""
        centres = np.zeros(len(weights)) if centres is None else centres
        terms = tuple(
            Term(parent.name, np.eye(len(parent.states))[:, 1:] - centres[self.owners == number])
            for number, parent in enumerate(self.parents)
        )
        certain = Gaussian(weights, np.zeros((len(weights), len(weights))))
        return AdditiveNode(self.outcome, BINARY, terms, weights, (certain,))

    def implied(self, weights: Floats) -> tuple[Floats, Floats, Evaluation]:
        """What these weights give for each target, and the Jacobian (target, weight)."""
        plan, first = AdditivePlan(self.tables, self.node(weights)), self.settings
        found = _evaluated(plan, self._patients)
        values, slopes = weights.copy(), np.eye(len(weights))
        values[:first], slopes[:first] = logit(found.risk[:first]), found.gradient[:first]
        if self.cohort:
            risk, gradient = self._in_cohort(plan, self.cohort, found)
            values[self.crude] = logit(risk[1::2]) - logit(risk[::2])
            slopes[self.crude] = gradient[1::2] - gradient[::2]
        return values, slopes, found

    def _in_cohort(
        self, plan: AdditivePlan, cohort: Profiles, found: Evaluation
    ) -> tuple[Floats, Floats]:
        """The mean risk of the cohort's patients in each compared group, and its log-odds' slopes.

        The patients keep every weak link that the network's few arcs leave out. The network's own
        answer, `found`, steadies a group with few patients.
        """
        groups = self._patients[:, self.settings :]
        owners, states = groups.argmax(axis=0), groups.max(axis=0)
        total, sizes = NETWORK_PRIOR_SIZE * _with_slopes(found)[self.settings :], NETWORK_PRIOR_SIZE
        for block in blocks(len(cohort.counts)):
            codes = cohort.codes[:, block]
            members = (codes[owners] == states[:, None]) * cohort.counts[block].astype(float)
            total += members @ _with_slopes(_evaluated(plan, codes))
            sizes += members.sum(axis=1, keepdims=True)
        means = total / sizes
        risk = means[:, 0]
        return risk, means[:, 1:] / (risk * (1 - risk)).clip(1e-300)[:, None]

    @cached_property
    def _patients(self) -> Integers:
        """One known only by their setting; then, per crude ratio, one without and one with."""
        codes = np.full((len(self.parents), self.settings + 2 * len(self.crude)), -1)
        if self.settings > 1:
            codes[0, : self.settings] = np.arange(self.settings)
        states = self.tables.slot_states[self.tables.slot_states > 0]
        without = self.settings + 2 * np.arange(len(self.crude))
        codes[self.owners[self.crude], without] = 0
        codes[self.owners[self.crude], without + 1] = states[self.crude - 1]
        return codes


def solve(design: Design, targets: Targets, baseline_variance: float) -> Solution:
    """The weights, with the uncertainty of everything that they were solved from.

    By the delta method, with Jacobian J and independent targets: (J' V⁻¹ J + prior precision)⁻¹.
    """
    first, plain = design.settings, replace(design, corrected=(), cohort=None)
    prior = np.zeros(len(targets.value))
    prior[design.crude] = 1 / CORRECTION_VARIANCE
    weights = _at_prevalence(plain, targets.value.copy(), targets.value[:first])
    if len(design.crude):
        weights = _at_prevalence(
            plain, _posterior_mode(design, weights, targets, prior), targets.value[:first]
        )
    values, slopes, found = design.implied(weights)
    # How common the factors are moves the intercept that gives the prevalence.
    variance = targets.variance.copy()
    variance[:first] += found.table_variance[:first]
    covariance = np.linalg.inv((slopes.T / variance) @ slopes + np.diag(prior))

    # Centred so, a weight can change and leave the overall risk as it is. A variance for each
    # weight is then enough to describe a new setting.
    centres = (slopes[:first] / slopes[:first, :1]).mean(axis=0)
    centres[:first] = 0
    shift = np.eye(len(weights))
    shift[0] += centres
    gain = shift @ covariance @ (slopes.T / variance)
    wider = gain**2 @ targets.new_setting_variance
    wider[0] += baseline_variance / slopes[:first, 0].mean() ** 2
    node = replace(
        design.node(shift @ weights, centres),
        posterior=(Gaussian(shift @ weights, shift @ covariance @ shift.T),),
        new_setting_variance=wider,
    )
    return Solution(node, weights[0] + np.array([0, *weights[1:first]]), values[first:])


def on_paper_scale(design: Design, targets: Targets, inflation: float) -> Solution:
    """A node whose intercepts are the first known values, and whose ratios are all inflated."""
    first = design.settings
    stretch = np.where(np.arange(len(targets.value)) < first, 0.0, inflation)
    weights = stretch * targets.value
    weights[:first] = targets.value[0], *(targets.value[1:first] - targets.value[0])
    node = replace(
        design.node(weights),
        posterior=(Gaussian(weights, np.diag(stretch**2 * targets.variance)),),
        new_setting_variance=stretch**2 * targets.new_setting_variance,
    )
    return Solution(node, targets.value[:first], targets.value[first:])


def _evaluated(plan: AdditivePlan, codes: Integers) -> Evaluation:
    return plan.evaluate(codes, np.where(codes < 0, np.nan, codes))


def _with_slopes(found: Evaluation) -> Floats:
    """A row per patient: the risk, then its slope along each weight."""
    return np.column_stack([found.risk, found.gradient * (found.risk * (1 - found.risk))[:, None]])


def _at_prevalence(design: Design, weights: Floats, log_odds: Floats) -> Floats:
    """`weights` with the baselines that give each setting its prevalence. Guarded Newton."""
    weights, first = weights.copy(), design.settings
    reach = np.abs(weights[first:]).sum() + 1
    low, high = log_odds - reach, log_odds + reach
    levels = log_odds.copy()
    for _ in range(MOST_STEPS):
        weights[:first] = levels[0], *(levels[1:] - levels[0])
        values, slopes, _ = design.implied(weights)
        excess = values[:first] - log_odds
        if np.abs(excess).max() < 1e-10 or (high - low).max() < 1e-10:
            break
        low, high = np.where(excess <= 0, levels, low), np.where(excess >= 0, levels, high)
        newton = levels - excess / slopes[:first, 0].clip(1e-6)
        levels = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
    if np.abs(excess).max() > 1e-3:
        raise DataError(Message("literature.no_intercept"))
    return weights


def _posterior_mode(design: Design, weights: Floats, targets: Targets, prior: Floats) -> Floats:
    """The posterior mode, by Gauss-Newton steps that are halved until they help."""
    precision = 1 / targets.variance

    def misfit(trial: Floats) -> tuple[float, Floats, Floats]:
        values, slopes, _ = design.implied(trial)
        gap = targets.value - values
        return float(precision @ gap**2 + prior @ (trial - targets.value) ** 2), gap, slopes

    loss, gap, slopes = misfit(weights)
    for _ in range(MOST_STEPS):
        gradient = slopes.T @ (precision * gap) + prior * (targets.value - weights)
        step = np.linalg.solve((slopes.T * precision) @ slopes + np.diag(prior), gradient)
        step *= LONGEST_STEP / max(np.abs(step).max(), LONGEST_STEP)
        while np.abs(step).max() > TOLERANCE and (found := misfit(weights + step))[0] > loss:
            step /= 2
        if np.abs(step).max() <= TOLERANCE:
            break
        weights, (loss, gap, slopes) = weights + step, found
    return weights
