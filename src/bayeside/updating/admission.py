"""Which of a batch's unfamiliar levels and columns may enter the model."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from bayeside import reading
from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place, listing, suggestion
from bayeside.core.questions import Question, ask, collecting
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.fitting import screening
from bayeside.fitting.discretisation import FEWEST_BEYOND, describe
from bayeside.fitting.hindsight import ask_about_hindsight
from bayeside.model import RiskModel
from bayeside.model.outcome import Labelled, Outcome
from bayeside.model.sites import SITE
from bayeside.reading.odk import added_columns
from bayeside.reading.screening import FOLLOW_UP, IDENTIFIER
from bayeside.reading.words import level_key, name_key, word
from bayeside.study import BINARY, Column, Study
from bayeside.study.column import OTHER
from bayeside.study.derived import as_numbers, derive
from bayeside.study.syntax import declaring
from bayeside.updating import selection
from bayeside.updating.follow_up import at_every_horizon
from bayeside.validation.discrimination import auc

FEWEST_RECORDED = 7
NO_LEAVE = Message("updating.aside.no_leave")
_BAND = re.compile(r"[<>≤≥]|\d ?(-|to) ?\d")
_NUMBER = re.compile(r"[-+]?[\d.,]+")
# In a few patients, such a column may happen to hold only 0 and 1.
_COUNT = re.compile(r"\b(n|nb|num|number|nombre|count|score|grade|stage|stade|ecog|nodes|days)\b")


@dataclass(frozen=True, eq=False)
class Candidates:
    """The typed frame with the batch's other columns, and those of them that may enter."""

    frame: pd.DataFrame
    names: tuple[str, ...]
    set_aside: Mapping[str, Message]


def new_levels(model: RiskModel, table: reading.Table) -> dict[str, tuple[str, ...]]:
    """By input, the values that are truly new levels. A likely misspelling is refused.

    Values in another coding are left for the reader to refuse, with their rows.
    """
    found, problems = {}, reading.Problems()
    for name, column in model.inputs.items():
        fixed = column.levels in ((), BINARY) or name in model.study.derived
        # In an equation, "other" is the reference, which the paper gave every unlisted category.
        fixed |= OTHER in column.levels and model.sources[0].kind == "equation"
        if fixed or (heading := table.find(name)) is None or _reads(table, heading, column):
            continue
        with problems.gather():
            values = table.categories(heading).dropna().unique().tolist()
            cell = (reading.read_table(pd.DataFrame({name: [v]}), model.study) for v in values)
            new = sorted(
                v for v, one in zip(values, cell, strict=True) if not _reads(one, name, column)
            )
            if not model.study.variable(name).levels:
                if _is_other_coding(new, column.levels, familiar=len(values) > len(new)):
                    continue
                problems.found += _misspellings(new, column, table.where(heading))
            found[name] = tuple(new)
    problems.refuse()
    return found


def candidates(
    model: RiskModel,
    table: reading.Table,
    patients: Labelled,
    outcomes: Collection[str],
    consent: bool | None,
    allowed: Collection[str] = (),
) -> Candidates:
    """The columns that have leave to join. The user is asked about any other that could.

    `table` and `patients` hold the same rows, and `outcomes` names the outcomes' columns.
    `consent` speaks for every column that is not `allowed` anyway; None leaves it to the study.
    """
    study, prepared = model.study, patients.prepared

    def leave(name: str) -> bool | None:
        if name in allowed:
            return True
        if consent is not None:
            return consent
        unasked = study.variable(name).role == "predictor" or study.update.max_inputs
        return study.update.predictors.get(name, True if unasked else None)

    if consent is False and not allowed:
        return Candidates(prepared, (), {})
    found = _screened(model, table, prepared, outcomes, lambda name: bool(leave(name)))
    waiting = [name for name, why in found.set_aside.items() if why == NO_LEAVE]
    for name in waiting:
        if consent is None and leave(name) is False:
            said = Message("updating.join.refused", table.where(name))
            ask(Question(said, (selection.joining([name], True),), blocks=False))
    if undecided := [name for name in waiting if leave(name) is None]:
        # Doubts about a column's cells matter only once it is to join.
        quiet = table.unheard()
        with collecting(), progress.holding_notes(), suppress(DataError):
            trial = _screened(model, quiet, prepared, outcomes, undecided.__contains__)
            unready = admitted(model, trial, patients.outcomes, asking_of=None)[1]
            found = replace(found, set_aside={**found.set_aside, **unready})
            undecided = [name for name in undecided if name not in unready]
        selection.ask_about_joining(model, undecided, table.where())
    return found


def _screened(
    model: RiskModel,
    table: reading.Table,
    prepared: pd.DataFrame,
    outcomes: Collection[str],
    has_leave: Callable[[str], bool],
) -> Candidates:
    study, aside, usable = model.study, {}, []
    taken = {table.find(name) for name in (*model.inputs, *outcomes, *study.outcomes)}
    taken |= {table.find(target.name) for target in model.targets}
    taken |= {SITE, table.find(model.sites.column or SITE)} if model.sites else set()
    # A file has lost these by now, but a frame has not.
    taken |= added_columns(table.columns)
    absent = [name for name in model.inputs if name not in prepared]
    problems = reading.Problems()
    for name in (name for name in table.columns if name not in taken):
        with problems.gather():
            reason = _unwanted(name, model, absent)
            if reason := reason or reading.reason_to_set_aside(table, name, list(outcomes)):
                aside[name] = reason
            elif not has_leave(name):
                aside[name] = NO_LEAVE
            else:
                usable.append(name)
    parts = {table.find(part) for rule in study.derived.values() for part in rule.ingredients}
    unread = [n for n in table.columns if n not in prepared and (n in usable or n in parts)]
    with problems.gather():
        typed = table.typed_frame(unread)
    problems.refuse()
    frame = derive(pd.concat([prepared, typed], axis=1), study) if unread else prepared
    known = {SITE, *model.inputs, *table.columns, *(target.name for target in model.targets)}
    for name in (name for name in frame if name not in known):
        lost = [part for part in screening.made_from(name, study) if aside.get(part) == FOLLOW_UP]
        if lost:
            aside[name] = Message("updating.aside.derived", columns=listing(lost), reason=FOLLOW_UP)
        elif reason := _unwanted(name, model, ()):
            aside[name] = reason
        elif not has_leave(name):
            aside[name] = NO_LEAVE
        else:
            usable.append(name)
    counts = {n: as_numbers(frame[n], n) for n in usable if _is_count(frame[n], study)}
    return Candidates(frame.assign(**counts) if counts else frame, tuple(sorted(usable)), aside)


def admitted(
    model: RiskModel, found: Candidates, outcomes: Mapping[str, Outcome], *, asking_of: Place | None
) -> tuple[dict[str, list[str]], dict[str, Message]]:
    """By outcome, the candidates that enter now; and why each of the others does not.

    With a file to be `asking_of`, hindsight is asked about, as it is for a cohort model.
    """
    study, frame = model.study, found.frame
    counted = {part for name in model.inputs for part in study.ingredients(name)}
    waiting = {n: why for n in found.names if (why := _unready(frame[n], study, counted))}
    ready = [name for name in found.names if name not in waiting]
    entering, suspects = {}, {}
    # What joins an outcome joins each of its horizons.
    outcomes = {n: y for n, y in at_every_horizon(model, outcomes).items() if n in model.outcomes}
    for outcome, y in outcomes.items():
        names = [target.name for target in model.targets]
        allowed, barred = screening.allowed_evidence(outcome, ready, names, study)
        suspects[outcome] = [*allowed, *_brought(model, outcome, frame)]
        for name in allowed:
            if (name, outcome) in study.arcs.forbidden:
                barred[name] = Message("updating.aside.forbidden")
            elif study.variable(name).role != "predictor" and (why := _untested(frame[name], y)):
                barred[name] = why
        entering[outcome] = [name for name in allowed if name not in barred]
        waiting |= barred
    used, surplus = {name for names in entering.values() for name in names}, set[str]()
    if most := study.update.max_inputs:
        room = max(most - len(model.inputs), 0)
        surplus = used - set(selection.most_useful(model, frame, entering, outcomes, room))
        waiting |= dict.fromkeys(sorted(surplus), Message("updating.aside.max_inputs", count=most))
        entering = {o: [n for n in each if n not in surplus] for o, each in entering.items()}
        used -= surplus
    for outcome, y in outcomes.items():
        if asking_of:
            names = [name for name in suspects[outcome] if name not in surplus]
            last_seen = y.at(None).as_last_seen()
            ask_about_hindsight(frame, names, last_seen, study, partial(Place, asking_of.file))
    entering = {t.name: entering[t.outcome] for t in model.targets if t.outcome in entering}
    return entering, {name: why for name, why in waiting.items() if name not in used}


def _brought(model: RiskModel, outcome: str, frame: pd.DataFrame) -> list[str]:
    """Predictors that earlier batches brought, which may have been too small to show a leak."""
    state = model.history.states[outcome]
    late = set(state.owners).difference(state.owners[: len(state.mean)])
    return sorted(late.intersection(frame.columns))


def _reads(table: reading.Table, heading: str, column: Column) -> bool:
    try:
        table.categories(heading, column.levels)
    except DataError:
        return False
    return True


def _is_other_coding(new: list[str], levels: tuple[str, ...], *, familiar: bool) -> bool:
    numbered = [int(level) for level in levels if level.isdigit()]
    if len(numbered) == len(levels):
        # The next grade or ward number is plausible. A 9 or a 99 is a code for unknown.
        steps = range(min(numbered) - 1, max(numbered) + len(new) + 1)
        return not (familiar and all(value.isdigit() and int(value) in steps for value in new))
    sexes = {"male", "female", "m", "f", "homme", "femme"}
    return (
        any(_NUMBER.fullmatch(value) for value in new)
        or (not set(BINARY).isdisjoint(new) and set(BINARY).isdisjoint(levels))
        or (not familiar and (len(new) > 1 or bool(sexes & set(map(level_key, levels)))))
        or ((len(new) > 1 or not familiar) and any(map(_BAND.search, new)))
    )


def _misspellings(new: list[str], column: Column, place: Place) -> Iterator[Message]:
    advice = declaring(column.name, Message("updating.all_levels"))
    for number, value in enumerate(new):
        for level in (*column.levels, *new[:number]):
            if _alike(value, level):
                yield Message("updating.misspelt", place, value=value, level=level, advice=advice)


def _alike(one: str, other: str) -> bool:
    """Near in spelling, or an abbreviation; but "ward B" is not "ward A" misspelt."""
    first, second = (re.findall(r"[^\W\d_]+|\d+", word(text)) for text in (one, other))
    if "".join(first) == "".join(second):
        return True
    differing = set(first) ^ set(second)
    if len(first) == len(second) and all(re.fullmatch(r"\d+|[ivx]+|.", w) for w in differing):
        return False
    short, long = sorted(("".join(first), "".join(second)), key=len)
    return long.startswith(short) or bool(suggestion(short, [long]))


def _unwanted(name: str, model: RiskModel, absent: Collection[str]) -> Message | None:
    declared, options = model.study.variable(name), CohortOptions.of(model.study)
    if declared.role == "predictor":
        return None
    if declared.role:
        return Message("updating.aside.ignored")
    if name_key(name) in map(name_key, options.scores):
        return Message("updating.aside.comparator")
    if options.max_inputs and not model.study.update.max_inputs:
        return Message("updating.aside.max_inputs", count=options.max_inputs)
    for other in absent:
        if len(other) > 2 and _alike(name, other):
            return Message("updating.aside.other_name", other=other)
    return None


def _is_count(series: pd.Series, study: Study) -> bool:
    """Whether a column that was read as two levels is likelier to be a measurement."""
    name, declared = str(series.name), study.variable(str(series.name))
    if series.dtype != "category" or declared.type or declared.levels or name in study.derived:
        return False
    levels = tuple(series.dtype.categories)
    if levels == BINARY:
        return bool(_COUNT.search(re.sub(r"[\W_]+", " ", word(name))))
    return all(level.isdigit() for level in levels) and len(levels) == 2


def _unready(series: pd.Series, study: Study, counted: Collection[str]) -> Message | None:
    """Why these patients cannot bring a column in. Later ones still may."""
    declared, values = study.variable(str(series.name)), series.dropna()
    tally, most = values.value_counts().to_numpy(), CohortOptions.of(study).max_missing
    if len(values) < FEWEST_RECORDED:
        return Message("updating.aside.seldom_recorded", limit=FEWEST_RECORDED)
    if most is not None and len(values) < (1 - most) * len(series):
        return Message("updating.aside.missing", share=most)
    flat = Message("updating.aside.nearly_constant", limit=FEWEST_BEYOND)
    if len(values) - tally.max() < FEWEST_BEYOND:
        return flat
    if series.dtype != "category":
        usual = describe(values, declared, states=1)[0].usual
        if usual and usual[0] == usual[1]:
            return flat
        in_a_row = len(values) == len(tally) == values.max() - values.min() + 1
        return IDENTIFIER if in_a_row and not declared.role else None
    if series.name in counted and declared.role != "predictor":
        return Message("updating.aside.ingredient")
    if not declared.levels and np.count_nonzero(tally) * FEWEST_BEYOND > len(values):
        return Message("updating.aside.many_levels")
    return None


def _untested(series: pd.Series, y: Outcome) -> Message | None:
    """Among few patients a leak cannot be told from luck, so such a column waits."""
    y = y.at_horizon
    known = series.notna().to_numpy() & y.known
    seen = y[known].y
    if not 0 < seen.sum() < len(seen):
        return Message("updating.aside.one_outcome")
    if series.dtype == "category":
        codes = series.array.codes[known]
        values = np.bincount(codes, seen)[codes] / np.bincount(codes)[codes]
    else:
        values = series.to_numpy()[known]
    if abs(auc(seen, values).value - 0.5) + 0.5 >= screening.LEAKING_AUC:
        return Message("updating.aside.leak")
    return None
