"""Deciding what may be evidence for each outcome, and whether a model can be built at all."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.core.spelling import fold
from bayeside.model.outcome import Outcome
from bayeside.study import Study
from bayeside.study.derived import gap_name

FEWEST_EVENTS = 10
LEAKING_AUC = 0.98
# With fewer patients of either kind, a perfect split may be luck.
FEWEST_TO_SHOW_A_LEAK = 5
BEYOND_CHANCE = 1e-5
LATER = Message("fitting.barred.later")
ANOTHER_OUTCOME = Message("fitting.barred.outcome")
DEFINING = "fitting.barred.defining"


def made_from(name: str, study: Study) -> set[str]:
    """A variable, and every variable whose value or absence goes into it."""
    origin = {variable for variable in study.variables if gap_name(variable) == name}
    return {name, *origin}.union(*map(study.ingredients, (name, *origin)))


def defining(outcome: str, study: Study) -> set[str]:
    """The variables that an outcome is derived from, or is declared to be defined from."""
    declared = study.outcomes[outcome].defined_from if outcome in study.outcomes else ()
    return set(study.ingredients(outcome)).union(*(made_from(name, study) for name in declared))


def allowed_evidence(
    outcome: str, candidates: Sequence[str], outcomes: Sequence[str], study: Study
) -> tuple[tuple[str, ...], dict[str, Message]]:
    """The candidates that may be evidence for `outcome`, and why each other may not."""
    ingredients = defining(outcome, study)
    # An outcome that the study declares stays one, even in a run that does not predict it.
    others = {name for name in study.outcomes if study.variable(name).role != "predictor"}
    times = {fold(each.time) for each in study.outcomes.values() if each.time}
    evidence, barred = [], {}
    for name in candidates:
        parts = made_from(name, study)
        if name in outcomes:
            continue
        if name in others:
            barred[name] = ANOTHER_OUTCOME
        elif parts & {*outcomes, *others}:
            barred[name] = Message("fitting.barred.derived")
        elif parts & ingredients:
            barred[name] = Message(DEFINING, outcome=study.labels(outcome))
        elif any(study.variable(part).known == "later" or fold(part) in times for part in parts):
            barred[name] = LATER
        elif not all(study.variable(part).available for part in parts):
            barred[name] = Message("fitting.barred.unavailable")
        else:
            evidence.append(name)
    return tuple(evidence), barred


def require_events(name: str, outcome: Outcome) -> None:
    advice = Message("fitting.start_elsewhere", limit=FEWEST_EVENTS)
    for count, code in zip(
        outcome.counts, ("fitting.few_events", "fitting.few_without"), strict=True
    ):
        if count < FEWEST_EVENTS:
            raise DataError(Message(code, count=count, name=name, advice=advice))


def recorded_one_way(
    frame: pd.DataFrame, evidence: Sequence[str], outcome: Outcome, study: Study
) -> dict[str, Message]:
    """Columns, such as a cause of death, that only patients with one outcome have; and why."""
    known, barred = outcome.known, {}
    for name in evidence:
        seen = outcome.event[known & frame[name].notna().to_numpy()]
        declared = study.variable(name)
        trusted = declared.role == "predictor" or declared.missing_is_informative
        if trusted or seen.any() != seen.all():
            continue
        if (outcome.event[known] == seen[0]).mean() ** len(seen) < BEYOND_CHANCE:
            barred[name] = Message(
                "fitting.barred.only_with" if seen[0] else "fitting.barred.only_without"
            )
    return barred


def presence_auc(column: pd.Series, outcome: Outcome) -> float:
    """How well merely knowing that a value was recorded tells the outcome, either way round."""
    known, outcome = outcome.at_horizon.known, outcome.at_horizon
    recorded, happened = column.notna().to_numpy()[known], outcome.event[known]
    return float(0.5 + abs(recorded[happened].mean() - recorded[~happened].mean()) / 2)


def lone_auc(column: pd.Series, outcome: Outcome) -> float:
    """Among the patients who have the column, either way round."""
    outcome = outcome.at_horizon
    known = column.notna().to_numpy() & outcome.known
    event = outcome.event[known]
    if min(event.sum(), (~event).sum()) < FEWEST_TO_SHOW_A_LEAK or len(event) < 2 * FEWEST_EVENTS:
        return 0.5
    if column.dtype == "category":
        codes = column.cat.codes.to_numpy()[known]
        sizes, events = np.bincount(codes)[codes], np.bincount(codes, event)[codes]
        # A level with one patient would predict that patient perfectly.
        score = np.where(sizes > 2, events / sizes, event.mean())
    else:
        score = column.to_numpy(float)[known]
    # Every column of a file comes here, so the work of an interval is spared.
    cases, controls = np.sort(score[event]), np.sort(score[~event])
    beaten = np.searchsorted(controls, cases, "left") + np.searchsorted(controls, cases, "right")
    value = float(beaten.mean() / (2 * len(controls)))
    return max(value, 1 - value)
