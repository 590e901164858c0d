"""A register with one row per patient, ready to build a model from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.arrays import category_type
from bayeside.core.errors import DataError, LimitError, Problems
from bayeside.core.messages import Message, listing
from bayeside.evidence.cohort.follow_up import statuses
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.model import Target
from bayeside.reading.arguments import Columns, Events, as_names, event_values
from bayeside.reading.limits import MOST_LEVELS
from bayeside.reading.names import Names
from bayeside.reading.opening import Source, read_table
from bayeside.reading.outcomes import Coding, read_outcome
from bayeside.reading.screening import (
    CONSTANT,
    CONSTANT_OR_BLANK,
    DATE,
    EMPTY,
    check_one_row_per_patient,
    reason_to_set_aside,
)
from bayeside.reading.table import Table
from bayeside.study import BINARY, YES, Study
from bayeside.study.derived import derive
from bayeside.study.syntax import declaring


@dataclass(frozen=True)
class Flow:
    """How many rows there were, and where they went."""

    read: int
    excluded: int
    without_outcome: int
    kept: int


@dataclass(frozen=True, eq=False)
class Register:
    """`frame` holds the predictors, what derived variables need, and the file's outcomes."""

    name: str | Message
    frame: pd.DataFrame
    predictors: tuple[str, ...]
    outcomes: tuple[str, ...]
    # By outcome, but for those that are derived.
    codings: Mapping[str, Coding]
    set_aside: Mapping[str, Message]
    notes: tuple[Message, ...]
    flow: Flow


def read_cohort(
    source: Source,
    outcomes: Sequence[str],
    *,
    events: Events = None,
    study: Study | None = None,
    also: Sequence[str] = (),
) -> Register:
    """Type a register. Rows with none of the outcomes are left out, and counted.

    Columns in `also` are kept in the frame even if they are no predictors.
    """
    table = read_table(source, study)
    study, rows, problems = table.study, len(table), Problems()
    with problems.gather():
        table.check_study()
    names, codings = _outcomes(table, outcomes, events, problems)
    happened = {name: statuses(coding) for name, coding in codings.items()}
    if happened and len(happened) == len(names):
        known = np.asarray(~np.isnan(list(happened.values())).all(axis=0))
        if not known.all():
            table.note(
                Message(
                    "cohort.left_out",
                    count=int((~known).sum()),
                    rows=listing(table.index[~known].tolist(), 5),
                )
            )
            table = table.take(known)
            happened = {name: values[known] for name, values in happened.items()}
    with problems.gather():
        check_one_row_per_patient(table)
    predictors, set_aside = [], {}
    for name in table.columns:
        if name not in names:
            with problems.gather():
                if reason := reason_to_set_aside(table, name, names):
                    set_aside[name] = reason
                else:
                    predictors.append(name)
    choices = CohortOptions.of(study)
    needed = {table.find(name) for rule in study.derived.values() for name in rule.ingredients}
    needed |= {
        table.find(name) for name in (*also, *choices.scores, *(choices.subgroups or ()))
    } | set(predictors)
    with problems.gather():
        frame = table.typed_frame(n for n in table.columns if n in needed and n not in happened)
    problems.refuse()
    _check_levels(table, frame[predictors])
    for name, values in happened.items():
        codes = np.nan_to_num(values, nan=-1).astype(np.int8)
        frame[name] = pd.Categorical.from_codes(codes, dtype=category_type(BINARY))
    _note_set_aside(table, set_aside)
    flow = Flow(rows + table.excluded, table.excluded, rows - len(table), len(table))
    return Register(
        table.name, frame, tuple(predictors), names, codings, set_aside, table.notes, flow
    )


def _outcomes(
    table: Table, outcomes: Sequence[str], event: Events, problems: Problems
) -> tuple[tuple[str, ...], dict[str, Coding]]:
    events = event_values(outcomes, event)
    derived, asked = Names(table.study.derived), Names(events)
    names, codings = [], {}
    for outcome in outcomes:
        name = derived.find(outcome) or table.find(outcome) or outcome
        names.append(name)
        if name not in table.study.derived:
            with problems.gather():
                given = events.get(asked.find(outcome) or asked.find(name) or "", ())
                codings[name] = read_outcome(table, name, given)
    if len(set(names)) < len(names):
        raise DataError(Message("cohort.outcome_twice", items=listing(outcomes)))
    return tuple(names), codings


def _check_levels(table: Table, predictors: pd.DataFrame) -> None:
    for name, column in predictors.select_dtypes("category").items():
        if len(column.cat.categories) > MOST_LEVELS:
            raise LimitError(
                Message("cohort.too_many_categories", place=table.where(name), limit=MOST_LEVELS)
            )


def _note_set_aside(table: Table, set_aside: Mapping[str, Message]) -> None:
    by_reason: dict[Message, list[str]] = {}
    for name, reason in set_aside.items():
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        table.note(Message("cohort.set_aside", items=listing(names, 30), reason=reason))
    guessed = [
        name
        for name, reason in set_aside.items()
        if not table.study.variable(name).role
        and reason not in (EMPTY, CONSTANT, CONSTANT_OR_BLANK, DATE)
    ]
    if guessed:
        mend = declaring(guessed[-1], 'role = "predictor"')
        table.note(Message("cohort.overrule_set_aside", column=guessed[-1], advice=mend))


class Cohort(NamedTuple):
    register: Register
    # The register's frame with derived variables added, and its possible predictors.
    frame: pd.DataFrame
    candidates: list[str]
    # Each outcome with how the file wrote it, and as yet no evidence.
    targets: list[Target]


def read_register(
    source: Source, outcome: Columns, event: Events, study: Study, also: Sequence[str] = ()
) -> Cohort:
    names = as_names(outcome)
    table = read_table(source, study)
    register = read_cohort(table, names, events=event, study=study, also=also)
    for note in register.notes:
        progress.note(note)
    frame = derive(register.frame, study)
    derived = [name for name in frame if name not in register.frame]
    candidates = [n for n in (*register.predictors, *derived) if study.variable(n).role != "ignore"]
    targets = []
    for name in register.outcomes:
        written = register.codings[name].written if name in register.codings else (YES, ())
        targets.append(Target(name, (), *written))
    return Cohort(register, frame, candidates, targets)
