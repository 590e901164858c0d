"""The running risk: one additive node over every moment of the stay.

It is a landmark supermodel. Van Houwelingen (2007), Scandinavian Journal of Statistics 34:70-85.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.logistic import expit
from bayeside.evidence.timeline.inputs import ELAPSED
from bayeside.evidence.timeline.reading.outcomes import StayOutcome
from bayeside.fitting.additive import balanced, bases_of, expected_design
from bayeside.fitting.bases import Basis
from bayeside.fitting.input_network import input_tables
from bayeside.fitting.posterior import learn_weights
from bayeside.fitting.sample import Sample
from bayeside.model import RiskModel, Source, Target
from bayeside.model.encoders import LandmarkEncoder, code
from bayeside.model.outcome import Outcome
from bayeside.network import AdditiveNode, Gaussian, Network
from bayeside.network.plan import AdditivePlan
from bayeside.network.tables import Tables
from bayeside.study import BINARY, Study
from bayeside.validation.censoring import censoring_weights

# The landmark counts for at least this much, beside all other moments together.
LANDMARK_ODDS = 0.5
WORTH_REFITTING = 1.2
# Enough moments to see how far summing out gaps moves the average risk.
MOST_FOR_LEVELLING = 1000
# Multiples of the golden ratio spread evenly over a stay, however many patients there are.
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class LandmarkData:
    """Moments in order of patient and time, and the model's inputs at each."""

    timeline: LandmarkEncoder
    study: Study
    targets: tuple[Target, ...]
    fates: Mapping[str, StayOutcome]
    patient: Integers
    time: Floats
    inputs: pd.DataFrame

    def take(self, rows: Flags) -> "LandmarkData":
        return replace(
            self, patient=self.patient[rows], time=self.time[rows], inputs=self.inputs[rows]
        )

    def outcome(self, name: str) -> Outcome:
        return self.fates[name][self.patient].within(self.timeline.clock.horizon, self.time)

    def fit(self) -> RiskModel:
        """The whole learned pipeline."""
        # Knots, states and the links among inputs come from one moment of each patient.
        starts = np.flatnonzero(np.diff(self.patient, prepend=-1))
        places = (np.arange(len(starts)) * _GOLDEN) % 1
        chosen = starts + (places * np.diff(starts, append=len(self.patient))).astype(np.intp)
        sample = Sample.of(self.inputs.iloc[chosen], list(self.inputs), self.study)
        tables = Tables(input_tables(sample, self.study))
        coded = [code(self.inputs[column.name], column) for column in sample.columns]
        codes, values = (np.array(part) for part in zip(*coded, strict=True))
        codes = sample.without_rare_levels(codes)
        nodes, prevalences, renewed = [], [], self.timeline.clock.horizon is not None
        for target in self.targets:
            outcome = self.outcome(target.name)
            known = np.flatnonzero(outcome.known)
            shares = self._importance(target.name, known)
            shapes = bases_of(sample, self._parents(target))
            terms = tuple(shape.term for shape in shapes)
            design = expected_design(terms, tables, codes[:, known], values[:, known])
            posterior = _by_patient(design, outcome[known], shapes, shares, renewed)
            nodes.append(AdditiveNode(target.name, BINARY, terms, posterior.mean, (posterior,)))
            risks = expit(design @ posterior.mean)
            prevalences.append(float(np.interp(chosen, known, risks).mean()))
            some = np.linspace(0, len(known) - 1, min(len(known), MOST_FOR_LEVELLING)).astype(int)
            rows = known[some]
            plan = AdditivePlan(tables, nodes[-1])
            nodes[-1] = _levelled(plan, codes[:, rows], values[:, rows], risks[some], shares[some])
        tables = balanced(tables, list(zip(nodes, prevalences, strict=True)))
        events = self.fates[self.targets[0].name].event[self.patient[starts]].sum()
        return RiskModel(
            study=self.study.for_model(),
            columns=sample.columns,
            network=Network((*tables.nodes, *nodes)),
            targets=self.targets,
            sources=(Source("timeline", len(starts), int(events)),),
            encoder=self._described(sample),
        )

    def _importance(self, name: str, known: Integers) -> Floats:
        """Each row's weight beside the others.

        Dividing it by its own patient's number of rows would favour short stays, which is to
        say early deaths.
        """
        clock = self.timeline.clock
        weights = censoring_weights(self.fates[name][self.patient], clock.horizon, self.time)[known]
        main = self.time[known] == clock.landmark
        weights[main] *= max(1.0, LANDMARK_ODDS * (~main).sum() / max(main.sum(), 1))
        return weights

    def _parents(self, target: Target) -> list[str]:
        origin = {summary.name: summary.variable for summary in self.timeline.summaries}
        barred = self.study.arcs.forbidden
        return [n for n in target.evidence if (origin.get(n, n), target.name) not in barred]

    def _described(self, sample: Sample) -> LandmarkEncoder:
        """The timeline, with each raw variable's usual range, by which new files are checked."""
        timeline, learned = self.timeline, {column.name: column for column in sample.columns}
        last = {s.variable: learned[s.name] for s in timeline.summaries if s.how == "last"}
        return replace(
            timeline,
            static=tuple(learned[column.name] for column in timeline.static),
            dynamic=tuple(replace(last[c.name], name=c.name) for c in timeline.dynamic),
        )


def _by_patient(
    design: Floats, outcome: Outcome, shapes: list[Basis], weights: Floats, renewed: bool
) -> Gaussian:
    """The posterior, with the likelihood tempered because a patient's rows are not independent.

    Together they count for one patient (Kish's effective size). Under a horizon the question
    is `renewed` as a stay goes on, so the design effect is then measured on the residuals.
    """
    patient = outcome.group
    totals = np.bincount(patient, weights)
    least, most = totals.sum() / (totals @ totals), weights.sum() / (weights @ weights)
    posterior = learn_weights(design, outcome, shapes, power=least * weights)
    if not renewed:
        return posterior
    residuals = outcome.y - expit(design @ posterior.mean)
    sums = np.bincount(patient, weights * residuals)
    measured = min(most, weights @ residuals**2 / (sums @ sums))
    if measured < WORTH_REFITTING * least:
        return posterior
    return learn_weights(design, outcome, shapes, power=measured * weights)


def _levelled(
    plan: AdditivePlan, codes: Integers, values: Floats, fitted: Floats, shares: Floats
) -> AdditiveNode:
    """The node, with the level of its risks at each time put back where learning had it.

    Learning gives a gap its expected term, while a prediction averages the risk over it.
    That draws risks towards a half, most of all early in a stay, when most is unknown.
    """
    node = plan.node
    found = plan.evaluate(codes, values)
    free = np.r_[0, node.spans[node.parents.index(ELAPSED)]]
    slopes = found.gradient[:, free]
    curvature = slopes.T * (shares * found.risk * (1 - found.risk)) @ slopes
    curvature += 1e-3 * np.trace(curvature) * np.eye(len(free))
    weights = node.weights.copy()
    weights[free] += np.linalg.solve(curvature, (shares * (fitted - found.risk)) @ slopes)
    return replace(node, weights=weights, posterior=(Gaussian(weights, node.moments.covariance),))
