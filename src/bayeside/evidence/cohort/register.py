"""A register with one row per patient, ready to build a model from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.arrays import Flags, Integers
from bayeside.core.errors import DataError, LimitError, Problems
from bayeside.core.messages import Message, listing
from bayeside.core.questions import Choice, Question, ask
from bayeside.evidence.cohort.design import design_columns, with_design
from bayeside.evidence.cohort.event_times import FollowUp
from bayeside.evidence.cohort.follow_up import (
    ask_about_follow_up,
    follow_up_of,
    follow_up_of_censored,
)
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.model import Target
from bayeside.reading.arguments import Columns, Events, as_names, event_values
from bayeside.reading.limits import MOST_LEVELS
from bayeside.reading.names import Names
from bayeside.reading.opening import Source, read_table
from bayeside.reading.outcomes import Coding, coding_of, declaration, is_timed, read_outcome
from bayeside.reading.rare import drop_rare_ticks, of_patients, without_rare_text
from bayeside.reading.repeats import Repeats, find_repeats
from bayeside.reading.screening import (
    CONSTANT,
    CONSTANT_OR_BLANK,
    DATE,
    EMPTY,
    FOLLOW_UP,
    IDENTIFIER,
    reason_to_set_aside,
    timing_of,
)
from bayeside.reading.table import Table
from bayeside.study import BINARY, YES, Study
from bayeside.study.derived import derive, yes_no


@dataclass(frozen=True)
class Flow:
    """How many rows there were, and where they went."""

    read: int
    excluded: int
    without_outcome: int
    kept: int
    held_out: int = 0


@dataclass(frozen=True, eq=False)
class Register:
    """`frame` holds the predictors, what derived variables need, and the file's outcomes."""

    table: Table
    frame: pd.DataFrame
    predictors: tuple[str, ...]
    outcomes: tuple[str, ...]
    # By outcome, but for those that are derived and have no horizon.
    codings: Mapping[str, Coding]
    set_aside: Mapping[str, Message]
    # Each row's patient. Rows that may be one patient have one number.
    group: Integers
    flow: Flow
    # By outcome, for those that have a horizon. Their columns in `frame` are as last seen.
    follow_up: Mapping[str, FollowUp]

    @property
    def notes(self) -> tuple[Message, ...]:
        return self.table.notes


def read_register(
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
    for check in (table.check_study, table.ask_about_compound_columns):
        with problems.gather():
            check()
    names, codings = _outcomes(table, outcomes, events, problems)
    happened = {}
    censored = {n for n, c in codings.items() if c.placed("censored") and not is_timed(table, c)}
    for name, coding in codings.items():
        with problems.gather():
            if name in censored:
                happened[name] = follow_up_of_censored(table, coding, names)
            else:
                happened[name] = follow_up_of(table, coding)
    if happened and len(happened) == len(names):
        known = np.any([each.outcome.observed for each in happened.values()], axis=0)
        if not known.all():
            left_out = listing(table.index[~known].tolist(), 5)
            table.note(Message("cohort.left_out", count=int((~known).sum()), rows=left_out))
            table = table.take(known)
            happened = {name: each.take(known) for name, each in happened.items()}
            codings = {name: replace(c, codes=c.codes[known]) for name, c in codings.items()}
    clocks = {table.find(each.declared.time or "") for each in codings.values()}
    predictors, set_aside = [], design_columns(table, names)
    planned = {*clocks, *set_aside}
    for name in table.columns:
        if name not in names and name not in set_aside:
            with problems.gather():
                reason = FOLLOW_UP if name in clocks else reason_to_set_aside(table, name, names)
                if reason:
                    set_aside[name] = reason
                else:
                    predictors.append(name)
    choices = CohortOptions.of(study)
    needed = {table.find(name) for rule in study.derived.values() for name in rule.ingredients}
    needed |= {
        table.find(name) for name in (*also, *choices.scores, *(choices.subgroups or ()))
    } | set(predictors)
    frame = pd.DataFrame(index=table.index)
    with problems.gather():
        frame = table.typed_frame(n for n in table.columns if n in needed and n not in codings)
    findings = frame[[name for name in predictors if name in frame]]
    for coding in (coding for name, coding in codings.items() if name not in censored):
        with problems.gather():
            ask_about_follow_up(table, coding, findings, names)
    problems.refuse()
    for name, each in happened.items():
        frame[name] = yes_no(each.last_seen)
    for name in (name for name in names if name in study.derived):
        if timed := _followed_up(table, name, frame, findings, names):
            codings[name], happened[name] = timed, follow_up_of(table, timed)
            frame[name] = yes_no(happened[name].last_seen)
    repeats = find_repeats(table, findings, set_aside)
    set_aside |= {name: IDENTIFIER for name in repeats.keys if not study.variable(name).role}
    of_patients(table, repeats.group)
    drop_rare_ticks(table, repeats.group)
    for name in frame.select_dtypes("category").columns.difference(names, sort=False):
        frame[name], reason = without_rare_text(table, frame[name], repeats.group)
        if reason:
            set_aside.setdefault(name, reason)
    used = tuple(name for name in predictors if name not in set_aside)
    _check_levels(table, frame[list(used)])
    _say_what_is_set_aside(table, {n: why for n, why in set_aside.items() if n not in planned})
    frame = with_design(frame, table, used)
    kept = _without_copies(table, repeats, frame[list(happened)])
    dropped = len(table) - int(kept.sum())
    flow = Flow(rows + table.excluded, table.excluded + dropped, rows - len(table), int(kept.sum()))
    followed = {name: each.take(kept) for name, each in happened.items() if each.horizons}
    group = repeats.group[kept]
    return Register(table, frame[kept], used, names, codings, set_aside, group, flow, followed)


def _followed_up(
    table: Table, name: str, frame: pd.DataFrame, findings: pd.DataFrame, outcomes: Sequence[str]
) -> Coding | None:
    """Ask about a derived outcome's follow-up. Its coding, if it is to be taken at a horizon."""
    column, parts = derive(frame, table.study).get(name), table.study.ingredients(name)
    if column is None or column.dtype != "category" or tuple(column.cat.categories) != BINARY:
        return None
    declared = declaration(table.study, name)
    # A rule that tests the time has its own horizon.
    timings = {timing_of(table, part, outcomes) for part in parts if table.find(part)}
    if column.isna().all() or ("follow_up" in timings and not declared.time):
        return None
    coding = coding_of(table.with_column(name, column), name)
    others = findings.drop(columns=list(parts), errors="ignore")
    ask_about_follow_up(table, coding, others, [*outcomes, *parts])
    return coding if is_timed(table, coding) else None


def _without_copies(table: Table, repeats: Repeats, outcomes: pd.DataFrame) -> Flags:
    """The rows to keep: all of them, unless the study says otherwise."""
    copies = outcomes.assign(**{"": repeats.same}).duplicated().to_numpy()
    dropping = CohortOptions.of(table.study).drop_copies
    if count := int(copies.sum()):
        keep, drop = (
            Choice(Message(f"cohort.copies.{name}"), {"cohort": {"drop_copies": name == "drop"}})
            for name in ("keep", "drop")
        )
        code = "cohort.copies.dropped" if dropping else "cohort.copies.kept"
        said = Message(code, table.where(), count=count)
        ask(Question(said, (keep, drop), drop if dropping else keep, blocks=False))
    return ~(copies & dropping)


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


def _say_what_is_set_aside(table: Table, set_aside: Mapping[str, Message]) -> None:
    """A guess is an assumption, which the user may overrule. The rest are plain facts."""
    by_reason: dict[Message, list[str]] = {}
    for name, reason in set_aside.items():
        if table.study.variable(name).role or reason in (EMPTY, CONSTANT, CONSTANT_OR_BLANK, DATE):
            by_reason.setdefault(reason, []).append(name)
            continue
        use = Choice(Message("cohort.use_it"), {"variables": {name: {"role": "predictor"}}})
        said = Message("cohort.set_aside", table.where(name), items=listing([name]), reason=reason)
        ask(Question(said, (use,), blocks=False))
    for reason, names in by_reason.items():
        table.note(Message("cohort.set_aside", items=listing(names, 30), reason=reason))


class Cohort(NamedTuple):
    register: Register
    # The register's frame with derived variables added, and its possible predictors.
    frame: pd.DataFrame
    candidates: list[str]
    # Each outcome with how the file wrote it, and as yet no evidence.
    targets: list[Target]


def read_cohort(
    source: Source, outcome: Columns, event: Events, study: Study, also: Sequence[str] = ()
) -> Cohort:
    names = as_names(outcome)
    table = read_table(source, study)
    register = read_register(table, names, events=event, study=study, also=also)
    for note in register.notes:
        progress.note(note)
    # An outcome that is unknown at its horizon must not be worked out again.
    frame = derive(register.frame, study).assign(**register.frame[list(register.codings)])
    derived = [name for name in frame if name not in register.frame]
    candidates = [n for n in (*register.predictors, *derived) if study.variable(n).role != "ignore"]
    targets = []
    for name in register.outcomes:
        written = register.codings[name].written if name in register.codings else (YES, ())
        targets.append(Target(name, (), *written))
    return Cohort(register, frame, candidates, targets)
