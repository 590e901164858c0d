"""A sample of cases and controls, weighted to stand for the population that it was drawn from."""

import numpy as np

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.model.outcome import Outcome


def as_population(outcome: Outcome, prevalence: float | None) -> Outcome:
    """With weights under which this share has the event. No row stands for more than it did.

    King and Zeng (2001), Political Analysis 9:137-163.
    """
    if prevalence is None:
        return outcome
    if not 0 < prevalence < 1:
        raise DataError(Message("validation.prevalence_range", prevalence=prevalence))
    if outcome.horizon is not None:
        raise DataError(Message("validation.prevalence_with_follow_up"))
    cases, controls = (
        outcome.weight @ outcome.event,
        outcome.weight @ (outcome.known & ~outcome.event),
    )
    if not (cases and controls):
        return outcome
    ratio = float(prevalence / (1 - prevalence) * controls / cases)
    return outcome.weighted(outcome.weight * np.where(outcome.event, ratio, 1) / max(ratio, 1))
