"""A whole update: check the batch, score it, learn from it, and write it in the record."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from bayeside.core.errors import refuse
from bayeside.core.messages import Message, Place
from bayeside.fitting import fingerprints
from bayeside.model import RiskModel
from bayeside.model.outcome import Outcome
from bayeside.updating import admission, evaluation
from bayeside.updating.admission import Candidates
from bayeside.updating.learning import learn
from bayeside.validation.performance import Performance, assess
from bayeside.validation.resampling import Scored

FEWEST_PATIENTS = 10
PATIENTS_TO_OUTWEIGH = 50
NO_EVENTS_YET = Message("updating.no_events_yet")
ONLY_EVENTS_YET = Message("updating.only_events_yet")


@dataclass(frozen=True, eq=False)
class Update:
    """`prior` is `before` in additive form, with room for the batch's new levels."""

    before: RiskModel
    prior: RiskModel
    after: RiskModel
    candidates: Candidates
    outcomes: Mapping[str, Outcome]
    # Of the model before this batch.
    performance: Mapping[str, Performance]
    # The batch's columns that are no input of the new model, and why.
    set_aside: Mapping[str, Message]


def update_step(
    before: RiskModel,
    prior: RiskModel,
    found: Candidates,
    outcomes: Mapping[str, Outcome],
    place: Place | None,
) -> Update:
    """`place` is the batch's file, where it came from just one."""
    frame = found.frame
    refuse(_obstacles(prior, frame, outcomes, place))
    batch = place or Place(Message("updating.the_batch"))
    predictors, waiting = admission.admitted(prior, found, outcomes, asking_of=batch)
    readable = evaluation.as_known(before, frame)
    performance = {
        name: assess(
            name, Scored.of(y, before.risks(readable, name), before.cutoff(name)), "prospective"
        )
        for name, y in outcomes.items()
    }
    after = learn(prior, frame, outcomes, predictors)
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
    checks = [check for check in before.checks if check.outcome not in outcomes]
    checks += map(evaluation.recorded_check, performance.values())
    after = replace(
        after,
        study=after.study.for_model(),
        checks=tuple(checks),
        cautions=_cautions(after),
        history=history,
    )
    aside = {**found.set_aside, **waiting}
    return Update(before, prior, after, found, outcomes, performance, dict(sorted(aside.items())))


def _obstacles(
    model: RiskModel, frame: pd.DataFrame, outcomes: Mapping[str, Outcome], place: Place | None
) -> Iterator[Message]:
    file = place or Message("updating.the_batch")
    for name, y in outcomes.items():
        if (count := int(y.known.sum())) < FEWEST_PATIENTS:
            facts = {"count": count, "name": name, "limit": FEWEST_PATIENTS}
            yield Message("updating.too_few_patients", place, file=file, **facts)
        for seen in (seen for seen in model.history.fingerprints if seen.outcome == name):
            if (rows := fingerprints.repeated(seen, frame, y)) is not None:
                which = Message("updating.repeated.all")
                if len(rows) < count:
                    first, last = frame.index[rows[0]], frame.index[rows[-1]]
                    which = Message("updating.repeated.rows", first=first, last=last)
                yield Message("updating.repeated", place, file=file, which=which, n=seen.n)
                break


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
