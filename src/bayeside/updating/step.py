"""A whole update: check the batch, score it, learn from it, and write it in the record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bayeside.core.errors import refuse
from bayeside.core.messages import Message, Place
from bayeside.fitting import fingerprints
from bayeside.model import RiskModel
from bayeside.model.outcome import Outcome
from bayeside.updating import admission, evaluation
from bayeside.updating.admission import Candidates
from bayeside.updating.follow_up import at_every_horizon
from bayeside.updating.learning import learn
from bayeside.validation.performance import Performance, assess
from bayeside.validation.resampling import Scored

FEWEST_PATIENTS = 10
PATIENTS_TO_OUTWEIGH = 50
NO_EVENTS_YET = Message("updating.no_events_yet")
ONLY_EVENTS_YET = Message("updating.only_events_yet")


@dataclass(frozen=True, eq=False)
class UpdatePlan:
    """`prior` is `before` in additive form, with room for the batch's new levels."""

    before: RiskModel
    prior: RiskModel
    candidates: Candidates
    outcomes: Mapping[str, Outcome]
    # By outcome, the new ones.
    predictors: Mapping[str, Sequence[str]]
    # The batch's columns that will be no input of the new model, and why.
    set_aside: Mapping[str, Message]
    # For cases and controls, the share of all patients who have the event.
    prevalence: float | None


@dataclass(frozen=True, eq=False)
class Update(UpdatePlan):
    after: RiskModel
    # Of the model before this batch.
    performance: Mapping[str, Performance]


def plan_step(
    before: RiskModel,
    prior: RiskModel,
    found: Candidates,
    outcomes: Mapping[str, Outcome],
    place: Place,
    prevalence: float | None = None,
) -> UpdatePlan:
    """Check the batch, and ask what must be asked of its columns."""
    sizes = {name: int(y.observed.sum()) for name, y in outcomes.items()}
    refuse(
        Message("updating.too_few_patients", place, count=count, name=name, limit=FEWEST_PATIENTS)
        for name, count in sizes.items()
        if count < FEWEST_PATIENTS
    )
    predictors, waiting = admission.admitted(prior, found, outcomes, asking_of=place)
    aside = dict(sorted({**found.set_aside, **waiting}.items()))
    return UpdatePlan(before, prior, found, outcomes, predictors, aside, prevalence)


def update_step(plan: UpdatePlan) -> Update:
    before, prior, frame, outcomes = plan.before, plan.prior, plan.candidates.frame, plan.outcomes
    readable = evaluation.as_known(before, frame)
    risks = {name: before.risks(readable, name) for name in outcomes}
    performance = {
        name: assess(
            name, Scored.of(y, risks[name], before.cutoff(name, risks[name])), "prospective"
        )
        for name, y in outcomes.items()
    }
    after = learn(prior, frame, outcomes, plan.predictors, prevalence=plan.prevalence)
    # The fingerprint of the old inputs alone still knows the batch with its other columns removed.
    marks = (
        fingerprints.fingerprint(frame, model.inputs, name, y)
        for name, y in outcomes.items()
        for model in (prior, after)
    )
    batches = (
        evaluation.batch_record(prior, frame, y, performance[n]) for n, y in outcomes.items()
    )
    history = replace(
        after.history,
        fingerprints=(*after.history.fingerprints, *dict.fromkeys(marks)),
        batches=(*after.history.batches, *batches),
    )
    # Earlier checks, and their cut-offs, were of weights that no longer exist.
    changed = at_every_horizon(before, outcomes)
    checks = [check for check in before.checks if check.outcome not in changed]
    checks += map(evaluation.recorded_check, performance.values())
    after = replace(
        after,
        study=after.study.for_model(),
        checks=tuple(checks),
        cautions=_cautions(after),
        history=history,
    )
    return Update(**vars(plan), after=after, performance=performance)


def _cautions(model: RiskModel) -> tuple[Message, ...]:
    states = model.history.states.values()
    outgrown = [NO_EVENTS_YET, ONLY_EVENTS_YET]
    if min(state.patients for state in states) >= PATIENTS_TO_OUTWEIGH:
        outgrown += model.history.provisional_cautions
    return (
        *(caution for caution in model.cautions if caution not in outgrown),
        *[NO_EVENTS_YET] * any(b.patients > b.events == 0 for b in states),
        *[ONLY_EVENTS_YET] * any(b.patients == b.events > 0 for b in states),
    )
