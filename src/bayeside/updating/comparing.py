"""Resampling within a batch: what each source adds, and whether the update did any good."""

from dataclasses import dataclass, replace

import numpy as np

from bayeside.core import parallel
from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.messages import Message
from bayeside.model import RiskModel
from bayeside.model.outcome import Outcome
from bayeside.updating.admission import admitted
from bayeside.updating.evaluation import as_known
from bayeside.updating.learning import learn
from bayeside.updating.step import UpdatePlan
from bayeside.validation import calibration
from bayeside.validation.censoring import Weighted
from bayeside.validation.discrimination import Estimate, auc
from bayeside.validation.head_to_head import Choice, HeadToHead, head_to_head
from bayeside.validation.resampling import FOLDS, Scored, assign_folds

QUICK_FOLDS = 5
ARMS = ("prior", "patients", "both")
MEASURES = {"log_loss": calibration.log_loss, "brier": calibration.brier, "auc": auc}


@dataclass(frozen=True, eq=False)
class ArmComparison:
    """`figures[outcome][arm][measure]`, for each of ARMS and MEASURES."""

    folds: int
    figures: dict[str, dict[str, dict[str, Estimate]]]


def compare(plan: UpdatePlan, *, seed: int, jobs: int, quick: bool) -> ArmComparison:
    """Cross-validation within the batch. Earlier batches are always learned from."""
    prior, frame, outcomes = plan.prior, plan.candidates.frame, plan.outcomes
    count = QUICK_FOLDS if quick else FOLDS
    folds = dealt(next(iter(outcomes.values())).group, count, seed)
    held = [folds == fold for fold in np.unique(folds)]
    parts = parallel.spread(
        _fold,
        plan,
        held,
        jobs=jobs,
        label=Message("core.stage.comparing"),
    )
    sources = prior if is_pooled(prior) else _sources_alone(prior)
    figures = {}
    for name, y in outcomes.items():
        risks, seen = np.empty((len(ARMS), len(y))), Weighted.of(y)
        risks[0] = sources.risks(frame, name)
        for rows, part in zip(held, parts, strict=True):
            risks[1:, rows] = part[name]
        figures[name] = {
            arm: {key: measure(seen, risk) for key, measure in MEASURES.items()}
            for arm, risk in zip(ARMS, risks, strict=True)
        }
    return ArmComparison(count, figures)


def against_previous(
    plan: UpdatePlan, previous: RiskModel, new: Flags, *, seed: int, jobs: int
) -> dict[str, HeadToHead | None]:
    """The update against the `previous` model, on the rows that are `new` to it: prequentially.

    The rows are dealt into parts, and each of the later half is predicted from those before it.
    No outcome then bears on a risk that bears on it in turn, so the paired interval holds; under
    cross-validation it does not, and a sound model seems to beat its own update.
    Dawid (1984), Journal of the Royal Statistical Society A 147:278-292.
    """
    frame, group = plan.candidates.frame, next(iter(plan.outcomes.values())).group
    parts = np.zeros(len(frame), int)
    parts[new] = dealt(group[new], FOLDS, seed)
    # Models of the first few patients are far worse than the final one, and would slander it.
    judged = parts >= FOLDS // 2
    later = np.unique(parts[judged]).tolist()
    label = Message("core.stage.comparing")
    predicted = parallel.spread(_next_part, (plan, parts), later, jobs=jobs, label=label)
    found: dict[str, HeadToHead | None] = {}
    for name, y in plan.outcomes.items():
        risks = np.full(len(frame), np.nan)
        for part, own in zip(later, predicted, strict=True):
            risks[parts == part] = own[name]
        old = previous.risks(as_known(previous, frame), name)
        scored = Scored.of(y.only(judged), risks, previous.cutoff(name, old))
        old = old[scored.rows]
        pair = head_to_head(name, scored, old, ("held-out", "prospective"), risks=True)
        # Each part has its own model's baseline, which blurs the ranking: it may not decide.
        blurred = pair and pair.choice.reason in ("ranking", "ranking_only")
        found[name] = replace(pair, choice=Choice("unclear")) if pair and blurred else pair
    return found


def _next_part(batch: tuple[UpdatePlan, Integers], part: int) -> dict[str, Floats]:
    plan, parts = batch
    model = learned_from(plan, parts < part, plan.prior)
    return {name: model.risks(plan.candidates.frame[parts == part], name) for name in plan.outcomes}


def dealt(group: Integers, count: int, seed: int) -> Integers:
    """Each row's fold. In a small batch, stratifying would hide how unsure the baseline is."""
    patients = Outcome.of(np.zeros(len(group)), group=group)
    return np.asarray(assign_folds(patients, repeats=1, seed=seed, folds=count)[0])


def learned_from(
    plan: UpdatePlan, rows: Flags, start: RiskModel, *, borrowing: bool = True
) -> RiskModel:
    """The update by some of the batch, which alone choose the new predictors."""
    frame, outcomes = plan.candidates.frame[rows], {n: y[rows] for n, y in plan.outcomes.items()}
    found = replace(plan.candidates, frame=frame)
    entering = admitted(plan.prior, found, outcomes, asking_of=None)[0]
    return learn(start, frame, outcomes, entering, borrowing=borrowing, prevalence=plan.prevalence)


def is_pooled(model: RiskModel) -> bool:
    """Whether it is of sites on an equal footing, with no source behind them."""
    return any(state.holds_source for state in model.history.states.values())


def _without_other_sites(prior: RiskModel) -> RiskModel:
    """What a pooled model would have learned from no patients. Any other is left as it is."""
    states = dict(prior.history.states)
    for name, state in states.items():
        if state.holds_source:
            empty = {"information": 0 * state.information, "sites": None}
            natural = 0 * state.natural_parameter
            states[name] = replace(state, patients=0, events=0, natural_parameter=natural, **empty)  # type: ignore[arg-type]
    return replace(prior, history=replace(prior.history, states=states))


def _sources_alone(prior: RiskModel) -> RiskModel:
    """The model with the weights that it had before its first update."""
    nodes = []
    for name, state in prior.history.states.items():
        weights = state.reparameterisation[:, : len(state.mean)] @ state.mean
        nodes.append(replace(prior.network.additive[name], weights=weights))
    return prior.with_nodes(nodes)


def _fold(plan: UpdatePlan, held: Flags) -> dict[str, list[Floats]]:
    models = [
        learned_from(plan, ~held, _without_other_sites(plan.prior), borrowing=False),
        learned_from(plan, ~held, plan.prior),
    ]
    frame = plan.candidates.frame[held]
    return {name: [model.risks(frame, name) for model in models] for name in plan.outcomes}
