"""Each horizon of an outcome as a target of its own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeside.core.errors import DataError, refuse
from bayeside.core.messages import Message, Text, languages
from bayeside.evidence.cohort.event_times import FollowUp
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.fitting import screening
from bayeside.model import Target
from bayeside.model.horizons import Horizon, labelled
from bayeside.model.outcome import Outcome
from bayeside.study import YES, OutcomeDeclaration, Study
from bayeside.study.derived import yes_no

# Of either kind, at each horizon. The effects are learned from all the follow-up.
FEWEST_AT_HORIZON = 5


def with_follow_up(frame: pd.DataFrame, follow_up: Mapping[str, FollowUp]) -> pd.DataFrame:
    for name, (outcome, _) in follow_up.items():
        frame = frame.assign(**outcome.follow_up_columns(name))
    return frame


def at_horizons(frame: pd.DataFrame, targets: Sequence[Target]) -> pd.DataFrame:
    """From `with_follow_up`: with each target's follow-up, and its yes or no where known."""
    for target in targets:
        if target.horizon:
            outcome = Outcome.from_frame(frame, target.outcome).at(target.horizon.time)
            seen = outcome.at_horizon
            status = {target.name: yes_no(np.where(seen.known, seen.event, np.nan))}
            frame = frame.assign(**status, **outcome.follow_up_columns(target.name))
    return frame


def with_horizons(
    targets: Sequence[Target], horizons: Mapping[str, Sequence[Horizon]], study: Study
) -> tuple[list[Target], Study]:
    """A target for each horizon, and the study with what to call each."""
    if horizons and CohortOptions.of(study).prevalence:
        raise DataError(Message("cohort.follow_up.case_control"))
    every = []
    for target in targets:
        if not (own := horizons.get(target.name)):
            every.append(target)
            continue
        named = {horizon.name(own[0]): horizon for horizon in own}
        every += [replace(target, name=name, horizon=horizon) for name, horizon in named.items()]
        later = OutcomeDeclaration(defined_from=(*sorted(screening.defining(target.name, study)),))
        laters = dict.fromkeys(list(named)[1:], later)
        study = study.model_copy(update={"outcomes": study.outcomes | laters})
        study = labelled(study, named, _event(target, study))
    return every, study


def _event(target: Target, study: Study) -> Text:
    """A bare column name would not say which of its values is the event."""
    own = study.labels(target.name)
    if target.event == YES or study.outcomes[target.name].label:
        return own
    value = study.level_labels(target.name, target.event)
    event = Message("cohort.follow_up.event", column=own, value=value)
    return {code: event.text(code) for code in languages()}


def require_events(name: str, outcome: Outcome, horizons: Sequence[Horizon]) -> None:
    refuse(problem for horizon in horizons for problem in _too_few(outcome, horizon))
    last = outcome.at(max((horizon.time for horizon in horizons), default=None))
    screening.require_events(name, last.at_horizon.as_last_seen())


def _too_few(outcome: Outcome, horizon: Horizon) -> Iterable[Message]:
    events, others = outcome.at(horizon.time).counts
    facts = {"when": horizon.when, "limit": FEWEST_AT_HORIZON}
    if events < FEWEST_AT_HORIZON:
        yield Message("cohort.follow_up.few_by_horizon", None, count=events, **facts)
    elif others < FEWEST_AT_HORIZON:
        yield Message("cohort.follow_up.few_free", None, count=others, **facts)


def suits_tables(targets: Sequence[Target], outcomes: Iterable[Outcome]) -> bool:
    """A table counts patients at one horizon, and has no place for the censored."""
    several = any(target.name != target.outcome for target in targets)
    return not several and not any(outcome.at_horizon.censored.any() for outcome in outcomes)
