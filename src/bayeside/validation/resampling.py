"""Cross-validation of a whole pipeline, given as a function from patients to a scorer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayeside.core import parallel
from bayeside.core.arrays import Flags, Floats, Integers, freeze
from bayeside.core.messages import Message
from bayeside.model.outcome import Outcome
from bayeside.validation.censoring import Weighted
from bayeside.validation.discrimination import youden_cutoff

CROSS_VALIDATING = Message("core.stage.folds")
FOLDS = 10
# The column by which a frame tells a fit that resamples within itself which rows are one patient.
GROUP = "(patient)"

# Risks by name (an outcome, say) for a typed frame.
Scorer = Callable[[pd.DataFrame], Mapping[str, Floats]]
# Everything that is learned from patients happens in here. It must be picklable.
Fit = Callable[[pd.DataFrame], Scorer]


@dataclass(frozen=True, eq=False)
class Scored:
    """Risks of patients whose outcome is `observed`. These are patient rows: never write them."""

    outcome: Outcome
    # (repeat, patient), each from a model that had not seen the patient.
    risks: Floats
    # The cut-off that applies to each risk, chosen without that patient.
    cutoffs: Floats
    # Where these patients are in the frame that was scored.
    rows: Integers

    def __post_init__(self) -> None:
        freeze(self, "risks", "cutoffs")

    @classmethod
    def of(cls, outcome: Outcome, risks: Floats, cutoffs: Floats | float) -> "Scored":
        """Keep the patients whose outcome is known, or who were followed for a time."""
        rows, risks = np.flatnonzero(outcome.observed), np.atleast_2d(risks)
        cutoffs = np.broadcast_to(cutoffs, risks.shape)
        return cls(outcome[rows], risks[:, rows], cutoffs[:, rows], rows)

    def among(self, members: Flags) -> "Scored":
        """Some of these patients. They get censoring weights of their own."""
        risks, cutoffs = self.risks[:, members], self.cutoffs[:, members]
        return Scored(self.outcome[members], risks, cutoffs, self.rows[members])

    @cached_property
    def weighted(self) -> Weighted:
        return Weighted.of(self.outcome)

    @property
    def mean_risk(self) -> float:
        return float(np.average(self.risks.mean(axis=0), weights=self.outcome.weight))


def strata_of(*outcomes: Outcome) -> Floats:
    """A number for each combination of outcomes, the first outcome counting most."""
    seen = (outcome.at_horizon for outcome in outcomes)
    patterns = np.array([1.0 * each.known + each.event for each in seen])
    return np.asarray(3.0 ** -np.arange(len(patterns)) @ patterns)


def assign_folds(*outcomes: Outcome, repeats: int, seed: int, folds: int = FOLDS) -> Integers:
    """Each row's fold, shaped (repeat, row) and stratified. The first outcome's groups hold."""
    units = np.unique(outcomes[0].group, return_inverse=True)[1]
    strata = pd.Series(strata_of(*outcomes)).groupby(units).max().to_numpy()
    assigned = np.empty((repeats, len(strata)), np.int16)
    for row, sequence in zip(assigned, parallel.seeds(seed, repeats), strict=True):
        shuffled = np.lexsort([np.random.default_rng(sequence).random(len(strata)), strata])
        row[shuffled] = np.arange(len(strata)) % folds
    return assigned[:, units]


def design_effect(group: Integers) -> float:
    """How many rows carry one row's information, if those of a group are all alike: Kish's."""
    sizes = np.unique(group, return_counts=True)[1]
    return float(sizes @ sizes / len(group))


def resampled(group: Integers, rng: np.random.Generator) -> Integers:
    """The rows of as many groups as there are, drawn with replacement: the cluster bootstrap."""
    order, sizes = np.argsort(group, kind="stable"), np.unique(group, return_counts=True)[1]
    drawn = rng.integers(len(sizes), size=len(sizes))
    shifts = np.repeat(np.cumsum(sizes)[drawn] - np.cumsum(sizes[drawn]), sizes[drawn])
    return order[np.arange(len(shifts)) + shifts]


def cross_validate(
    fit: Fit,
    frame: pd.DataFrame,
    outcomes: Mapping[str, Outcome],
    folds: Integers,
    *,
    jobs: int = 1,
    label: Message = CROSS_VALIDATING,
) -> dict[str, Scored]:
    """Refit without each fold, and score that fold. `outcomes` is keyed as the scorer's risks."""
    tasks = [(repeat, fold) for repeat, row in enumerate(folds) for fold in np.unique(row).tolist()]
    shared = fit, frame, dict(outcomes), folds
    results = parallel.spread(_score_fold, shared, tasks, jobs=jobs, label=label)
    scored = {}
    for name, outcome in outcomes.items():
        risks, cutoffs = np.empty(folds.shape), np.empty(folds.shape)
        for (repeat, fold), result in zip(tasks, results, strict=True):
            held_out = folds[repeat] == fold
            risks[repeat, held_out], cutoffs[repeat, held_out] = result[name]
        scored[name] = Scored.of(outcome, risks, cutoffs)
    return scored


# Enough training patients to place a cut-off.
MOST_FOR_CUTOFF = 5000


def _score_fold(
    shared: tuple[Fit, pd.DataFrame, dict[str, Outcome], Integers], task: tuple[int, int]
) -> dict[str, tuple[Floats, float]]:
    fit, frame, outcomes, folds = shared
    held_out = folds[task[0]] == task[1]
    train, test = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    scorer = fit(frame.iloc[train])
    if len(train) > MOST_FOR_CUTOFF:
        train = np.random.default_rng(task).choice(train, MOST_FOR_CUTOFF, replace=False)
    risks = scorer(frame.iloc[np.concatenate([test, train])])
    found = {}
    for name, outcome in outcomes.items():
        held, own = np.split(risks[name], [len(test)])
        found[name] = held, youden_cutoff(outcome[train], own)
    return found
