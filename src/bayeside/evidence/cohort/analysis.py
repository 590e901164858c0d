"""The whole study of a cohort: the model, and as much resampling of it as its size allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core import parallel
from bayeside.core.arrays import Floats, Integers
from bayeside.evidence.cohort.associations import Associations, associations
from bayeside.evidence.cohort.enrolment import Enrolment
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.evidence.cohort.paper import ShortScore, short_score
from bayeside.evidence.cohort.table_entries import entry_ranges
from bayeside.evidence.cohort.trials import Trials, short_sizes
from bayeside.fitting.fingerprints import fingerprint
from bayeside.fitting.grouping import grouping
from bayeside.fitting.screening import defining
from bayeside.model import RiskModel
from bayeside.model.history import History
from bayeside.model.points import scorecard
from bayeside.validation import bootstrap, robustness
from bayeside.validation.cohort_table import cohort_tables
from bayeside.validation.comparison import Comparison, compare
from bayeside.validation.discrimination import Estimate
from bayeside.validation.performance import Performance, assess
from bayeside.validation.resampling import CROSS_VALIDATING, FOLDS, Scored, assign_folds, strata_of
from bayeside.validation.sample_size import SampleSize, sample_size
from bayeside.validation.subgroups import by_subgroup
from bayeside.validation.variability import bootstrap_auc, by_fold

COMPLETENESS = "(inputs missing)"
# What a small cohort gets comes first.
REPEATS = (10, 5, 2, 1)
BOOTSTRAPS = (1000, 500, 200, 100, 50, 20)
DRAWS = (20, 10, 5)
COMPARATOR_REPEATS = (3, 2, 1)
SHORT_REPEATS = (3, 1)
# Comparators, stress tests and the instability plot use at most this many patients.
MOST_SAMPLED = 2000
FEWEST_OF_A_KIND = 100


@dataclass(frozen=True)
class ResamplingPlan:
    """A count of zero leaves that part of the study out."""

    repeats: int
    comparator_repeats: int
    short_repeats: int
    draws: int
    bootstraps: int
    quick: bool = False


@dataclass(frozen=True, eq=False)
class Appraisal:
    """Everything that was found about one outcome. None marks a part that was not run."""

    performance: Performance
    card: Comparison | None
    short_score: ShortScore | None
    # By the comparator's kind or the other method's name; and by the score's column.
    comparators: Mapping[str, Comparison]
    scores: Mapping[str, Comparison | None]
    # By number of inputs; the last has them all.
    shorter: Mapping[int, Comparison]
    subgroups: pd.DataFrame
    sample_size: SampleSize
    patients: pd.DataFrame | None
    stresses: pd.DataFrame | None
    by_fold: pd.DataFrame
    bootstrap_auc: Estimate | None


@dataclass(frozen=True, eq=False)
class Analysis:
    enrolment: Enrolment
    effort: ResamplingPlan
    seed: int
    # How many patients the comparators, stress tests and instability plot used.
    sampled: int
    model: RiskModel
    outcomes: Mapping[str, Appraisal]
    # The order in which a short model takes its inputs, where that was studied.
    ranking: Sequence[str]
    reasons: Mapping[tuple[str, str], tuple[str, ...]]
    refits: bootstrap.Refits | None
    associations: Associations
    table_entries: pd.DataFrame | None


def analyse(
    enrolment: Enrolment,
    *,
    seed: int = 0,
    jobs: int = 1,
    quick: bool = False,
    model_only: bool = False,
) -> Analysis:
    """With `model_only`, neither its card nor any other method is tried."""
    frame, recipe, outcomes = enrolment.frame, enrolment.recipe, enrolment.outcomes
    incomplete = int(enrolment.gaps.any(axis=1).sum())
    sizes = len(frame), incomplete, len(recipe.inputs), len(outcomes)
    effort = resampling_plan(*sizes, CohortOptions.of(enrolment.study), quick)
    folds = assign_folds(*outcomes.values(), repeats=effort.repeats, seed=seed)
    trials, rows = (
        Trials(frame, outcomes, folds, jobs),
        sampled_rows(strata_of(*outcomes.values()), seed),
    )
    with parallel.one_thread():
        model = _remembering(recipe.fit(frame), enrolment)
        reasons = recipe.keeping(model.inputs).search(frame).reasons
        counts = short_sizes(recipe) if effort.short_repeats else []
        ranking = recipe.ranked(frame, max(counts)) if counts else []

    cards: dict[str, Comparison | None] = {}
    short: dict[str, ShortScore | None] = {}
    if model_only:
        scored: Mapping[str, Scored] = trials.run(recipe.scorer, CROSS_VALIDATING)
    else:
        scored, by_card, by_score = trials.with_cards(recipe)
        for name, own in scored.items():
            cards[name] = compare(own, by_card[name].risks)
            final = scorecard(model, name, CohortOptions.of(enrolment.study).items)
            short[name] = short_score(final, frame, own, by_score[name])
    performance = {name: assess(name, scored[name], "cross-validation") for name in outcomes}
    cutoffs = {name: found.cutoff for name, found in performance.items()}
    comparators: dict[str, dict[str, Comparison]] = {name: {} for name in outcomes}
    if not model_only:
        repeats = effort.comparator_repeats
        comparators = trials.against_comparators(recipe, scored, rows, repeats, seed)
    shorter = trials.first(effort.short_repeats).shortened(recipe, counts, scored)
    refit, stresses, refits = recipe.for_risks.fit, {}, None
    if effort.draws:
        stresses = robustness.stress(
            refit, frame, folds[0], rows, cutoffs, draws=effort.draws, seed=seed, jobs=jobs
        )
    if effort.bootstraps:
        with parallel.one_thread():
            refits = bootstrap.refit(
                refit,
                model,
                frame,
                rows,
                cutoffs,
                resamples=effort.bootstraps,
                group=enrolment.group,
                seed=seed,
                jobs=jobs,
            )

    groupings, described = _groupings(enrolment, model), [*recipe.inputs, *recipe.intermediates]
    appraisals, tables = {}, cohort_tables(frame, described, outcomes)
    for name, own in scored.items():
        scores = {
            column: compare(own, np.tile(values[own.rows], (effort.repeats, 1)), risks=False)
            for column, values in enrolment.scores[name].items()
        }
        # Within a group that the outcome is defined from, no honest risk could be the right size.
        parts = defining(name, enrolment.study)
        appraisals[name] = Appraisal(
            performance=performance[name],
            card=cards.get(name),
            short_score=short.get(name),
            comparators=comparators[name],
            scores=scores,
            shorter=shorter[name],
            subgroups=by_subgroup(own, {v: g for v, g in groupings.items() if v not in parts}),
            sample_size=sample_size(_parameters(enrolment, name), own, performance[name]),
            patients=tables[name],
            stresses=stresses.get(name),
            by_fold=by_fold(own, folds),
            bootstrap_auc=bootstrap_auc(own, effort.bootstraps, seed) if refits else None,
        )
    linked, entries = associations(enrolment), None
    if refits:
        sample = recipe.keeping(model.inputs).sample(frame)
        entries = entry_ranges(model, sample, enrolment.group, effort.bootstraps, seed)
    return Analysis(
        enrolment,
        effort,
        seed,
        len(rows),
        model,
        appraisals,
        ranking,
        reasons,
        refits,
        linked,
        entries,
    )


def _remembering(model: RiskModel, enrolment: Enrolment) -> RiskModel:
    """So that an update can tell that it is being given the same patients again."""
    prints = (
        fingerprint(enrolment.frame, target.evidence, target.name, enrolment.outcomes[target.name])
        for target in model.targets
    )
    return replace(model, history=History(tuple(prints)))


def _groupings(enrolment: Enrolment, model: RiskModel) -> dict[str, pd.Categorical]:
    """The chosen subgroups, and patients with few or many inputs missing."""
    frame, study = enrolment.frame, enrolment.study
    groupings = {name: grouping(frame[name], study.variable(name)) for name in enrolment.subgroups}
    gaps = enrolment.gaps[list(model.inputs)].sum(axis=1).to_numpy()
    if gaps.min() < gaps.max():
        few = min(int(np.median(gaps)), gaps.max() - 1)
        names = (f"{few} or fewer", f"{few + 1} or more") if few else ("none", "1 or more")
        groupings[COMPLETENESS] = pd.Categorical.from_codes((gaps > few).astype(int), names)
    return groupings


def _parameters(enrolment: Enrolment, outcome: str) -> int:
    """Every candidate counts, kept or not: a measurement, or a level but the first, as one."""
    evidence = next(t.evidence for t in enrolment.recipe.targets if t.name == outcome)
    columns = (enrolment.frame[name] for name in evidence)
    return sum(max(c.nunique() - 1, 1) if c.dtype == "category" else 1 for c in columns)


def resampling_plan(
    patients: int, incomplete: int, inputs: int, outcomes: int, options: CohortOptions, quick: bool
) -> ResamplingPlan:
    """`incomplete` patients have a gap among their inputs, which costs ten times as much."""
    if quick:
        return ResamplingPlan(1, 0, int(options.max_inputs is not None), 0, 0, quick=True)
    # One fit and one scoring of everyone, in units of about two microseconds.
    work = outcomes * inputs * (400 + incomplete + (patients - incomplete) / 10) + 3 * inputs**2
    sampled = min(patients, MOST_SAMPLED)
    forest = outcomes * (275 + sampled) * (1 + inputs / 100) * (1 + options.eliminate_features)
    repeats = options.repeats or _most(REPEATS, 5e6 / (FOLDS * work))
    return ResamplingPlan(
        repeats=repeats,
        comparator_repeats=min(repeats, _most(COMPARATOR_REPEATS, 2000 / forest)),
        short_repeats=min(repeats, _most(SHORT_REPEATS, 1e6 / (FOLDS * work))),
        draws=_most(DRAWS, 6e6 / (FOLDS * work)),
        bootstraps=_most(BOOTSTRAPS, 45e6 / work)
        if options.bootstraps is None
        else options.bootstraps,
    )


def sampled_rows(strata: Floats, seed: int) -> Integers:
    """About MOST_SAMPLED rows, or all. Each stratum keeps its share, but a rare one keeps 100."""
    rng, share, kept = np.random.default_rng(seed), min(1.0, MOST_SAMPLED / len(strata)), []
    for stratum in np.unique(strata):
        rows = rng.permutation(np.flatnonzero(strata == stratum))
        kept.append(rows[: max(FEWEST_OF_A_KIND, round(share * len(rows)))])
    return np.sort(np.concatenate(kept))


def _most(choices: Sequence[int], affordable: float) -> int:
    return next((choice for choice in choices if choice <= affordable), choices[-1])
