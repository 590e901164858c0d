"""From pooled ratios to the model, with the cautions that go beside its risks."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.errors import refuse
from bayeside.core.logistic import Z_95, logit
from bayeside.core.messages import Message, listing
from bayeside.evidence.literature import weights
from bayeside.evidence.literature.frequencies import (
    PAPER_INTERCEPTS,
    Baselines,
    Frequencies,
    case_mix_variance,
    frequencies,
)
from bayeside.evidence.literature.meta_analysis import Pooling
from bayeside.evidence.literature.options import LiteratureOptions
from bayeside.evidence.literature.overlaps import likely_levels
from bayeside.evidence.literature.reading.effects import Effects, term_name
from bayeside.evidence.literature.reading.factors import UNDECLARED, key
from bayeside.model import RiskModel, Source, Target
from bayeside.model.discount import (
    RESIDUAL_CORRELATION,
    effect_deviation,
    overlap_discount,
    overlap_variance,
)
from bayeside.model.encoders import code
from bayeside.model.history import History
from bayeside.model.pooled import Pooled
from bayeside.network import Network, TableNode
from bayeside.study import BINARY, YES, Column, Study

POINTS_PER_LOG_ODDS = 100
# The slope that Table 1 of the post-COVID paper implies.
PAPER_SLOPE = 0.0324
# A ratio that the corrected model misses by more standard errors than this is reported.
WORST_MISFIT = 2.0
# A larger cohort is thinned evenly for the correction, which more patients would barely change.
MOST_PATIENTS = 20_000


@dataclass(frozen=True, eq=False)
class BuiltScore:
    """The model, and what its report needs to say how it came about."""

    model: RiskModel
    pooled: Pooled
    effects: Effects
    pooling: Pooling
    frequencies: Frequencies
    baselines: Baselines
    # The factors whose crude ratios were corrected for how findings go together.
    corrected: tuple[str, ...]
    # The other crude ratios' factors, if they were discounted for overlap instead.
    discounted: tuple[str, ...]
    # The share of the corrected factors' crude log ratios that was kept.
    residual: float
    paper_scale: bool

    @property
    def discount(self) -> float:
        return self.model.sources[0].discount


def build(
    effects: Effects,
    pooling: Pooling,
    study: Study,
    outcome: str,
    baselines: Baselines,
    cohort: pd.DataFrame | None = None,
) -> BuiltScore:
    """`cohort` is a typed frame with some of the factors. Its outcomes are never used."""
    options = LiteratureOptions.of(study)
    inputs = frequencies(effects, study, baselines.overall, cohort)
    parents = [*filter(None, [baselines.table]), *inputs.tables]
    refuse(_clashes([outcome, *(node.name for node in parents)], effects, study))
    paper_scale = options.scale == "paper"
    crude = [name for name in effects.states if not _is_adjusted(name, effects, options)]
    corrected = tuple(n for n in crude if inputs.origins[n] == "cohort" and not paper_scale)
    # One factor alone in the cohort shows nothing of which go together.
    corrected = corrected if list(inputs.origins.values()).count("cohort") > 1 else ()
    profiles = _profiles(cohort, parents, inputs) if cohort is not None and corrected else None
    design = weights.Design(outcome, parents, len(baselines.prevalences), corrected, profiles)
    terms = [term_name(name, s) for name, states in effects.states.items() for s in states[1:]]
    order = [pooling.records.terms.index(term) for term in terms]
    owners = np.array([name for name, states in effects.states.items() for _ in states[1:]])
    centre, variance = pooling.beta[order, 1], _variance(pooling.beta)[order]
    marginals = design.tables.marginals(np.full((len(parents), 1), -1))[0]

    def by_state(name: str, log_ratios: Floats) -> tuple[Floats, Floats]:
        slots = design.tables.slots[design.tables.numbers[name]]
        return np.append(0, log_ratios[owners == name]), marginals[slots]

    as_published = paper_scale or options.undiscounted
    summed = tuple(n for n in crude if n not in corrected and len(effects.states) > 1)
    deviations = [effect_deviation(*by_state(name, centre)) for name in effects.states]
    discount = overlap_discount(deviations) if summed and not as_published else 1.0
    residual = overlap_discount(deviations, RESIDUAL_CORRELATION)
    residual = residual if corrected and not as_published else 1.0
    baseline_variance = options.baseline_spread**2
    discounted = summed if discount < 1 else ()
    overlapping = np.isin(owners, discounted)
    kept = np.select([overlapping, np.isin(owners, corrected)], [discount, residual], 1.0)
    if not as_published:
        borrowed = (by_state(node.name, kept * centre) for node in inputs.not_local)
        baseline_variance += case_mix_variance(borrowed)

    def solved(mean: Floats, variance: Floats, wider: Floats) -> weights.Solution:
        first = list(PAPER_INTERCEPTS.values()) if paper_scale else logit(baselines.prevalences)
        variance = variance + overlapping * overlap_variance(mean, discount)
        targets = weights.Targets(
            np.concatenate([first, kept * mean]),
            np.concatenate([baselines.variances, variance]),
            np.concatenate([np.zeros(design.settings), wider]),
        )
        if paper_scale:
            return weights.on_paper_scale(design, targets, PAPER_SLOPE * POINTS_PER_LOG_ODDS)
        return weights.solve(design, targets, baseline_variance)

    random = solved(centre, variance, (_variance(pooling.predictive)[order] - variance).clip(0))
    fixed_mean, fixed_variance = pooling.records.fixed
    fixed = solved(fixed_mean[order], fixed_variance[order], np.zeros(len(terms)))
    # A discount that every factor shares goes into the slope, and leaves the points as published.
    slope = PAPER_SLOPE if paper_scale else kept.max() / POINTS_PER_LOG_ODDS
    by_parent = zip(random.node.parents, random.node.effects, strict=True)
    misfit = np.abs(random.ratios - kept * centre) / np.sqrt(variance)
    missed = dict.fromkeys(owners[misfit > WORST_MISFIT].tolist())

    def shares(origin: str) -> dict[str, float]:
        return {n.name: _share(n) for n in inputs.tables if inputs.origins[n.name] == origin}

    points = {n: tuple(((e - e[0]) / slope).tolist()) for n, e in by_parent if n in effects.states}
    pooled = Pooled(
        points=points,
        slope=float(slope),
        intercepts=tuple(random.intercepts.tolist()),
        fixed_effect=replace(fixed.node, new_setting_variance=None),
        setting=baselines.table.name if baselines.table else None,
        assumed_frequencies=shares("assumed"),
        borrowed_frequencies=shares("counts"),
        uncorrected=summed,
        missed=tuple(missed),
    )
    columns = tuple(Column(node.name, node.states) for node in parents)
    provisional = tuple(provisional_cautions(pooled, discount, study, columns))
    model = RiskModel(
        study=_study_for_patients(study, [outcome, *random.node.parents]),
        columns=columns,
        network=Network((*parents, random.node)),
        targets=(Target(outcome, random.node.parents, _event(study, outcome)),),
        sources=(Source("literature", len(effects.results), discount=min(discount, residual)),),
        cautions=(*_lasting_cautions(effects, study), *provisional),
        pooled=pooled,
        history=History(provisional_cautions=provisional),
    )
    return BuiltScore(
        model,
        pooled,
        effects,
        pooling,
        inputs,
        baselines,
        corrected,
        discounted,
        residual,
        paper_scale,
    )


def _study_for_patients(study: Study, variables: list[str]) -> Study:
    """What the study says of the model's own variables, and nothing of the table of studies."""
    needed = {*variables, *(part for name in variables for part in study.ingredients(name))}
    spelt = {key(name): name for name in needed}
    kept = {
        "rename": {old: spelt[key(new)] for old, new in study.rename.items() if key(new) in spelt},
        "variables": {spelt[key(n)]: v for n, v in study.variables.items() if key(n) in spelt},
        "derived": {name: rule for name, rule in study.derived.items() if name in needed},
        "outcomes": {name: v for name, v in study.outcomes.items() if name in needed},
    }
    return study.with_options(LiteratureOptions()).for_model().model_copy(update=kept)


def _profiles(
    cohort: pd.DataFrame, parents: list[TableNode], inputs: Frequencies
) -> weights.Profiles:
    cohort = cohort.iloc[:: math.ceil(len(cohort) / MOST_PATIENTS)]
    codes = np.full((len(parents), len(cohort)), -1)
    for row, node in zip(codes, parents, strict=True):
        if inputs.origins.get(node.name) == "cohort":
            row[:] = code(cohort[node.name], Column(node.name, node.states))[0]
    return weights.Profiles(*np.unique(codes, axis=1, return_counts=True))


def _share(node: TableNode) -> float:
    """Of patients at any state but the reference."""
    return round(1 - float(node.probabilities[0]), 4)


def _variance(quantiles: Floats) -> Floats:
    """Of the normal with the same 95% interval. The posterior's own may be infinite."""
    return ((quantiles[:, 2] - quantiles[:, 0]) / (2 * Z_95)) ** 2


def _event(study: Study, outcome: str) -> str:
    return next(iter(study.outcomes[outcome].event if outcome in study.outcomes else ()), YES)


def _is_adjusted(name: str, effects: Effects, options: LiteratureOptions) -> bool:
    declared = options.factors.get(name, UNDECLARED).adjusted
    if declared is not None:
        return declared
    rows = [result.adjusted for result in effects.results if result.factor == name]
    return options.adjusted or 2 * sum(rows) > len(rows)


def _clashes(names: list[str], effects: Effects, study: Study) -> Iterator[Message]:
    keys = [key(name) for name in names]
    for name in (name for name in names if keys.count(key(name)) > 1):
        yield Message("literature.name_clash", name=name)
    for name, states in effects.states.items():
        for spelling in (other for other in study.derived if key(other) == key(name)):
            rule = study.derived[spelling]
            made: tuple[str, ...] = BINARY
            if bands := rule.bands:
                made = bands.levels
            if spelling != name:
                yield Message("literature.derived_spelling", spelling=spelling, name=name)
            elif set(made) != set(states):
                derived, levels = listing(made), listing(states)
                yield Message(
                    "literature.derived_levels", name=name, derived=derived, levels=levels
                )


def _lasting_cautions(effects: Effects, study: Study) -> Iterator[Message]:
    """What stays true however many patients are added."""
    if LiteratureOptions.of(study).scale == "paper":
        yield Message("literature.caution.paper")
    for names in likely_levels(effects):
        yield Message("literature.caution.levels", factors=map(study.labels, names))


def provisional_cautions(
    pooled: Pooled,
    discount: float,
    study: Study,
    columns: Iterable[Column],
    known: Collection[str] = (),
) -> Iterator[Message]:
    """Cautions that lapse once local patients are added. Factors in `known` need none."""
    shares = pooled.assumed_frequencies | pooled.borrowed_frequencies
    states = {column.name: column.levels for column in columns}

    def with_share(name: str) -> Message:
        factor, share = study.labels(name), shares[name]
        if states[name] == BINARY:
            return Message("literature.factor_share", factor=factor, share=share)
        levels = (study.level_labels(name, state) for state in states[name][1:])
        return Message("literature.levels_share", factor=factor, levels=levels, share=share)

    if assumed := [name for name in pooled.assumed_frequencies if name not in known]:
        yield Message("literature.caution.assumed", factors=map(with_share, assumed))
    if borrowed := [name for name in pooled.borrowed_frequencies if name not in known]:
        yield Message("literature.caution.counted", factors=map(with_share, borrowed))
        yield Message("literature.caution.borrowed")
    if pooled.uncorrected and discount < 1:
        yield Message("literature.caution.discounted")
    elif pooled.uncorrected:
        yield Message("literature.caution.summed")
    if pooled.missed:
        yield Message("literature.caution.missed", factors=map(study.labels, pooled.missed))
