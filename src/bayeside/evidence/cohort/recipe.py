"""Everything about a cohort model that is settled before any patient is learned from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import get_args

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.errors import check_choice
from bayeside.core.logistic import logit
from bayeside.core.messages import Message, series
from bayeside.evidence.cohort import tiered
from bayeside.evidence.cohort.options import CohortOptions, Method
from bayeside.evidence.cohort.shortening import best_inputs
from bayeside.fitting import input_network
from bayeside.fitting.additive import additive_node, balanced, bases_of
from bayeside.fitting.discretisation import describe_among
from bayeside.fitting.horizons import fit_horizons, horizons_with_sites
from bayeside.fitting.sample import Sample
from bayeside.fitting.screening import made_from
from bayeside.fitting.sites import SiteFit, node_with_sites
from bayeside.model import RiskModel, Source, Target
from bayeside.model.outcome import Outcome
from bayeside.model.rows import Rows, Typed
from bayeside.model.sites import SITE, Baselines, Sites, shifted
from bayeside.network import Network
from bayeside.network.nodes import Node
from bayeside.network.plan import AdditivePlan
from bayeside.network.tables import Tables
from bayeside.structure import Structure
from bayeside.study import Study
from bayeside.validation.case_control import as_population
from bayeside.validation.resampling import Scorer


@dataclass(frozen=True)
class Recipe:
    """The outcomes with their allowed evidence. `fit` is the whole learned pipeline."""

    targets: tuple[Target, ...]
    study: Study
    method: Method = "additive"
    # Variables that are never evidence, but that the tables method may reason through.
    intermediates: tuple[str, ...] = ()
    max_inputs: int | None = None
    # Resampling needs only risks, which are the same without.
    intervals: bool = True

    def __post_init__(self) -> None:
        check_choice("method", self.method, get_args(Method))

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The variables that may be evidence for some outcome."""
        return tuple(dict.fromkeys(name for target in self.targets for name in target.evidence))

    @cached_property
    def for_risks(self) -> "Recipe":
        return replace(self, intervals=False)

    def fit(self, frame: Typed, weight: Floats | None = None) -> RiskModel:
        """Learn from a typed frame with outcomes and derived variables. `weight` is per row."""
        patients = Rows.of(frame)
        if self.max_inputs and self.max_inputs < len(self.inputs):
            return self.keeping(self.ranked(patients, self.max_inputs)).fit(patients, weight)
        sample, baselines = self.sample(patients, weight), dict[str, Baselines]()
        targets = self.targets
        if self.method == "tables":
            nodes: list[Node] = [*tiered.laplace_tables(sample, self.targets, self.study)]
        else:
            nodes, baselines, targets = self._additive_nodes(sample, patients)
        # Remembering an ingredient's levels and range lets a strange value be caught later.
        ingredients = [
            describe_among(patients, name, self.study.variable(name), states=1)[0]
            for name in self._ingredients
            if name in patients
        ]
        first = patients.outcome(self.targets[0].name)
        return RiskModel(
            study=self._kept_study,
            columns=(*sample.columns[: len(self.inputs)], *ingredients),
            network=Network(tuple(nodes)),
            targets=targets,
            sources=(Source("cohort", len(patients), first.counts[0]),),
            cautions=self._cautions,
            sites=Sites(CohortOptions.of(self.study).site, baselines) if SITE in patients else None,
        )

    def scorer(self, frame: Typed) -> Scorer:
        """`fit`, in the form that resampling takes."""
        return partial(_risks, self.for_risks.fit(frame))

    def ranked(self, frame: Typed, count: int) -> list[str]:
        """The `count` inputs that a short model would keep, best first."""
        full = Recipe(self.targets, self.study, intervals=False).fit(frame)
        return best_inputs(full, Rows.of(frame).frame, count)

    def keeping(self, names: Collection[str]) -> "Recipe":
        """This recipe with no other inputs."""
        targets = tuple(
            replace(target, evidence=tuple(name for name in target.evidence if name in names))
            for target in self.targets
        )
        return replace(self, targets=targets)

    def search(self, frame: pd.DataFrame) -> Structure:
        """The search behind the tables that `fit` learns, which knows each arc's reasons."""
        if self.method == "tables":
            return tiered.search(self.sample(frame), self.targets, self.study)
        return input_network.search(self.sample(frame), self.study)

    @cached_property
    def _kept_study(self) -> Study:
        return self.study.for_model()

    @cached_property
    def _ingredients(self) -> list[str]:
        parts = {part for name in self.inputs for part in made_from(name, self.study)}
        return sorted(parts.difference(self.inputs))

    @cached_property
    def _cautions(self) -> tuple[Message, ...]:
        """A table has no weights that a direction could bind."""
        unbound = self.inputs if self.method == "tables" else ()
        labels = [self.study.labels(n) for n in sorted(unbound) if self.study.variable(n).monotone]
        said = [Message("model.monotone_tables", inputs=series(labels))] if labels else []
        if prevalence := CohortOptions.of(self.study).prevalence:
            said.append(Message("cohort.case_control", prevalence=prevalence))
        return tuple(said)

    def sample(self, frame: Typed, weight: Floats | None = None) -> Sample:
        if self.method == "additive":
            return Sample.of(frame, self.inputs, self.study, weight=weight)
        names = [*self.inputs, *self.intermediates, *(target.name for target in self.targets)]
        # Measurements are cut at the study's thresholds, or else at their median.
        return Sample.of(frame, names, self.study, 2, weight)

    def _additive_nodes(
        self, sample: Sample, patients: Rows
    ) -> tuple[list[Node], dict[str, Baselines], tuple[Target, ...]]:
        """Cases and controls give the odds ratios as they are, and frequencies once weighted.

        Their intercept is off by the log of the sampling ratio, which may differ by site.
        Prentice and Pyke (1979), Biometrika 66:403-411.
        """
        fits, weight = [], 1.0 if sample.weight is None else sample.weight
        if prevalence := CohortOptions.of(self.study).prevalence:
            sampled = Outcome.of(patients.frame[self.targets[0].name], weight=weight)
            sample = replace(sample, weight=as_population(sampled, prevalence).weight)
        tables = Tables(input_network.input_tables(sample, self.study))
        targets = {target.name: target for target in self.targets}
        for target in (target for target in self.targets if target.name == target.outcome):
            parents = [
                name
                for name in target.evidence
                if (name, target.name) not in self.study.arcs.forbidden
            ]
            outcome = patients.outcome(target.name).weighted(weight)
            if target.horizon:
                ends = {
                    t.name: t.horizon.time
                    for t in self.targets
                    if t.horizon and t.outcome == target.name
                }
                given = ends, outcome, sample, tables, bases_of(sample, parents)
                timed = (
                    horizons_with_sites(*given, patients.frame[SITE])
                    if SITE in patients
                    else fit_horizons(*given, intervals=self.intervals)
                )
                fits += timed.fits
                targets[target.name] = replace(target, baseline=timed.baseline)
                continue
            if SITE in patients:
                fit = node_with_sites(
                    target.name, outcome, sample, tables, parents, patients.frame[SITE]
                )
            else:
                share = np.average(outcome.event, weights=outcome.weight * outcome.known)
                node = additive_node(
                    target.name, outcome, sample, tables, parents, intervals=self.intervals
                )
                fit = SiteFit(node, float(share), None)
            if prevalence:
                node = shifted(fit.node, float(logit(prevalence) - logit(fit.prevalence)))
                fit = SiteFit(node, prevalence, None)
            fits.append(fit)
        firsts = (fit for fit in fits if targets[fit.node.name].outcome == fit.node.name)
        tables = balanced(tables, [(fit.node, fit.prevalence) for fit in firsts])
        nodes: list[Node] = [*tables.nodes]
        baselines = {}
        for node, _, own in fits:
            if own:
                node, baselines[node.name] = own.averaged(AdditivePlan(tables, node))
            nodes.append(node)
        return nodes, baselines, tuple(targets.values())


def _risks(model: RiskModel, frame: Typed) -> Mapping[str, Floats]:
    return {target.name: model.risks(frame, target.name) for target in model.targets}
