"""Which patients and which columns a cohort study uses, and why not the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing, suggestion
from bayeside.core.questions import ask
from bayeside.evidence.cohort.design import HeldOut, set_apart
from bayeside.evidence.cohort.horizons import (
    at_horizons,
    require_events,
    suits_tables,
    with_follow_up,
    with_horizons,
)
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.evidence.cohort.recipe import Recipe
from bayeside.evidence.cohort.register import Flow, Register, read_cohort
from bayeside.fitting import screening
from bayeside.fitting.directions import direction_questions
from bayeside.fitting.hindsight import ask_about_hindsight
from bayeside.fitting.linkage import Identifiers, identifiers_of
from bayeside.model import Target
from bayeside.model.outcome import WEIGHT, Outcome
from bayeside.model.sites import SITE
from bayeside.reading import Source
from bayeside.reading.arguments import Columns, Events
from bayeside.reading.names import Names
from bayeside.reading.outcomes import Coding, ask_which_is_the_event, survival_is_yes
from bayeside.reading.screening import FOLLOW_UP
from bayeside.study import BINARY, Study, dictionary
from bayeside.study.risk_bands import by_outcome
from bayeside.validation.case_control import as_population
from bayeside.validation.scores import score_values

# Fewer values teach nothing, and a curve's knots would all but list them.
FEWEST_RECORDED = 8
# Findings with a usual direction of harm must lean the other way by this many SDs, and
# this many times more than they lean the usual way.
REVERSED_Z, REVERSED_RATIO = 3.0, 4.0


@dataclass(frozen=True, eq=False)
class Enrolment:
    """A typed frame of patients, and everything that was settled before learning from them."""

    frame: pd.DataFrame
    recipe: Recipe
    flow: Flow
    # Each row's patient. Rows that may be one patient have one number.
    group: Integers
    # Columns that are evidence for no outcome, and then by outcome those barred for it alone.
    set_aside: Mapping[str, Message]
    barred: Mapping[str, Mapping[str, Message]]
    # By outcome: existing scores that are no part of its definition, turned so that high is worse.
    scores: Mapping[str, Mapping[str, Floats]]
    subgroups: tuple[str, ...]
    notes: tuple[Message, ...]
    identifiers: Identifiers | None = None
    held_out: HeldOut | None = None

    @property
    def study(self) -> Study:
        return self.recipe.study

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """By target: each horizon of an outcome has one."""
        found = {
            target.name: replace(Outcome.from_frame(self.frame, target.name), group=self.group)
            for target in self.recipe.targets
        }
        prevalence = CohortOptions.of(self.study).prevalence
        return {name: as_population(each, prevalence) for name, each in found.items()}

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """Where each candidate input is missing."""
        return self.frame[list(self.recipe.inputs)].isna()


def read_enrolment(
    source: Source, outcome: Columns, event: Events, study: Study, *, directions: bool = False
) -> Enrolment:
    """With `directions`, a quick fit also asks about effects that run the unusual way."""
    options = CohortOptions.of(study)
    also = [*options.scores, *(options.subgroups or ())]
    register, frame, candidates, asked = read_cohort(source, outcome, event, study, also)
    found = enrol(register, frame, candidates, asked, study)
    if directions:
        target, where = found.recipe.targets[0], register.table.where
        for question in direction_questions(found.frame, target, found.study, where):
            ask(question)
    return found


def enrol(
    register: Register,
    frame: pd.DataFrame,
    candidates: Sequence[str],
    asked: Sequence[Target],
    study: Study,
) -> Enrolment:
    """`frame` is the register's with derived variables, and `asked` has as yet no evidence."""
    for name, coding in register.codings.items():
        study = study.with_outcome(name, coding.declared).patched(coding.remembered())
    options, names = CohortOptions.of(study), [target.name for target in asked]
    _require_yes_no(frame, names)
    known = frame[names].notna().any(axis=1)
    frame = with_follow_up(frame, register.follow_up)
    frame, kept, flow = frame[known], int(known.sum()), register.flow
    flow = replace(flow, kept=kept, without_outcome=flow.without_outcome + flow.kept - kept)
    if options.prevalence:
        sampled = as_population(Outcome.from_frame(frame, names[0]), options.prevalence)
        frame = frame.assign(**{WEIGHT: sampled.weight})
    frame, group, held_out = set_apart(frame, register.group[known.to_numpy()], register.table)
    flow = replace(flow, kept=len(frame), held_out=kept - len(frame))
    scores = _columns(frame, options.scores, names, "--score")
    unused = _unused(frame, [n for n in candidates if n not in names], scores, register, study)
    candidates = [name for name in candidates if name not in unused]

    targets, barred = [], {}
    for target in asked:
        name, timed = target.name, register.follow_up.get(target.name)
        require_events(name, Outcome.from_frame(frame, name), timed.horizons if timed else ())
        # As last seen: among those whose status at a horizon is known, whatever goes with a short
        # follow-up would seem to foretell the event.
        outcome = Outcome.from_frame(frame, name).at(None).as_last_seen()
        evidence, barred[name] = screening.allowed_evidence(name, candidates, names, study)
        barred[name] |= screening.recorded_one_way(frame, evidence, outcome, study)
        evidence = tuple(column for column in evidence if column not in barred[name])
        table = register.table
        ask_about_hindsight(frame, evidence, outcome, study, table.where, labels=table.labels)
        if name in register.codings and name not in study.derived:
            _doubt_the_coding(register.codings[name], frame[list(evidence)], outcome)
        if not evidence:
            reasons = {**register.set_aside, **unused, **barred[name]}
            reasons_given = [
                Message("cohort.column_reason", column=c, why=r) for c, r in reasons.items()
            ][:8]
            raise DataError(Message("cohort.no_predictor", name=name, why=reasons_given))
        targets.append(replace(target, evidence=evidence))
    used = {name for target in targets for name in target.evidence}
    never = {column: why for column, why in barred[names[0]].items() if column not in used}
    barred = {o: {c: why for c, why in each.items() if c in used} for o, each in barred.items()}
    between = (screening.LATER.code, screening.ANOTHER_OUTCOME.code, screening.DEFINING)
    intermediates = tuple(column for column, why in never.items() if why.code in between)
    for column, why in (unused | never).items():
        progress.note(Message("cohort.not_evidence", column=column, why=why))
    for name, each in barred.items():
        for column, why in each.items():
            progress.note(Message("cohort.not_evidence_for", column=column, name=name, why=why))

    existing = {name: _existing_scores(frame, scores, name, study) for name in names}
    horizons = {name: each.horizons for name, each in register.follow_up.items()}
    targets, study = with_horizons(targets, horizons, study)
    frame, names = at_horizons(frame, targets), [target.name for target in targets]
    by_outcome(study.risk_bands, names)
    if held_out:
        held_out = held_out._replace(frame=at_horizons(held_out.frame, targets))
    recipe = Recipe(tuple(targets), study, options.method, intermediates, options.max_inputs)
    _require_room(recipe)
    outcomes = (Outcome.from_frame(frame, name) for name in names)
    if options.method == "tables" and not suits_tables(targets, outcomes):
        raise DataError(Message("cohort.follow_up.tables"))
    usual = [n for n in frame if n not in (*names, SITE) and _is_usual_subgroup(frame[n])]
    subgroups = usual if options.subgroups is None else options.subgroups
    return Enrolment(
        frame=frame,
        recipe=recipe,
        flow=flow,
        group=group,
        set_aside={**register.set_aside, **unused, **never},
        barred={target.name: barred[target.outcome] for target in targets},
        scores={target.name: existing[target.outcome] for target in targets},
        subgroups=_columns(frame, subgroups, names, "--subgroup"),
        notes=register.notes,
        identifiers=identifiers_of(register.table, register.set_aside, frame.index),
        held_out=held_out,
    )


def _is_usual_subgroup(column: pd.Series) -> bool:
    entry = dictionary.named(str(column.name))
    return entry is not None and "group" in entry.traits and column.dtype.kind != "M"


def _doubt_the_coding(coding: Coding, findings: pd.DataFrame, outcome: Outcome) -> None:
    """In some registers 0 is death. The findings whose direction of harm is known show it."""
    if coding.declared.event or survival_is_yes(coding.name):
        return
    scores = {}
    for name, column in findings.items():
        if (entry := dictionary.named(str(name))) is None:
            continue
        if column.dtype != "category":
            values = column.to_numpy(float)
            fits = entry.kind == "number" and bool(entry.fitting_units(values))
        else:
            values = np.where(column.isna(), np.nan, column.cat.codes)
            fits = entry.kind == "binary" and tuple(column.cat.categories) == BINARY
        seen = outcome.known & ~np.isnan(values)
        adults = fits and entry.key == "age" and np.nanmedian(values) >= 18
        worse = "high" if adults else entry.worse
        if fits and worse and seen.any() and np.ptp(values[seen]) and np.ptp(outcome[seen].y):
            ranks = pd.Series(values[seen]).rank()
            z = np.corrcoef(ranks, outcome[seen].y)[0, 1] * np.sqrt(seen.sum())
            scores[str(name)] = z if worse == "high" else -z
    usual, contrary = (sum(max(sign * z, 0) for z in scores.values()) for sign in (1, -1))
    if contrary - usual > REVERSED_Z * np.sqrt(len(scores)) and contrary > REVERSED_RATIO * usual:
        against = listing([name for name, z in scores.items() if z < 0], 3)
        ask_which_is_the_event(coding, Message("cohort.reversed", columns=against))


def _unused(
    frame: pd.DataFrame,
    candidates: Sequence[str],
    scores: Sequence[str],
    register: Register,
    study: Study,
) -> dict[str, Message]:
    follow_up = {name for name, why in register.set_aside.items() if why == FOLLOW_UP}
    most, unused = CohortOptions.of(study).max_missing, {}
    for name in candidates:
        trusted = study.variable(name).role == "predictor"
        if not trusted and (parts := screening.made_from(name, study) & follow_up):
            unused[name] = Message(
                "cohort.aside.from_follow_up", items=listing(sorted(parts)), reason=FOLLOW_UP
            )
        elif not trusted and name in scores:
            unused[name] = Message("cohort.aside.score")
        elif frame[name].count() < FEWEST_RECORDED:
            unused[name] = Message("cohort.aside.seldom_known", limit=FEWEST_RECORDED)
        elif most is not None and frame[name].isna().mean() > most:
            unused[name] = Message("cohort.aside.often_missing", most=most)
    return unused


def _require_yes_no(frame: pd.DataFrame, outcomes: Sequence[str]) -> None:
    for name in outcomes:
        if frame[name].dtype != "category" or tuple(frame[name].cat.categories) != BINARY:
            raise DataError(Message("cohort.outcome_not_binary", name=name))


def _require_room(recipe: Recipe) -> None:
    outcomes = {target.name for target in recipe.targets}
    arcs = recipe.study.arcs.required
    required = sorted({a for a, b in arcs if b in outcomes}.intersection(recipe.inputs))
    if recipe.max_inputs and len(required) > recipe.max_inputs:
        raise DataError(
            Message(
                "cohort.too_many_required", items=listing(required), max_inputs=recipe.max_inputs
            )
        )


def _columns(
    frame: pd.DataFrame, asked: Sequence[str], outcomes: Sequence[str], option: str
) -> tuple[str, ...]:
    found, names = [], Names(frame.columns)
    for wanted in asked:
        if (name := names.find(wanted)) is None:
            hint = suggestion(wanted, frame.columns)
            raise DataError(
                Message("cohort.no_column_for", column=wanted, option=option, hint=hint)
            )
        if name in outcomes or frame[name].dtype.kind == "M":
            raise DataError(Message("cohort.unfit_for", column=name, option=option))
        found.append(name)
    return tuple(dict.fromkeys(found))


def _existing_scores(
    frame: pd.DataFrame, scores: Sequence[str], outcome: str, study: Study
) -> dict[str, Floats]:
    barred = screening.allowed_evidence(outcome, scores, [outcome], study)[1]
    circular = {name: why for name, why in barred.items() if why.code == screening.DEFINING}
    for name, why in circular.items():
        progress.note(Message("cohort.score_not_compared", name=name, outcome=outcome, why=why))
    return {name: _score(frame[name], study) for name in scores if name not in circular}


def _score(column: pd.Series, study: Study) -> Floats:
    values, declared = score_values(column, study), study.variable(str(column.name))
    return -values if declared.worse == "low" else values
