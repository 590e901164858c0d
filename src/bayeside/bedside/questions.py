"""What to ask about a patient, and the rules that turn the answers into a model's inputs."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.errors import DataError
from bayeside.model import RiskModel
from bayeside.model.encoders import Encoder, LandmarkEncoder
from bayeside.reading.impossible import possible_range
from bayeside.reading.levels import is_yes_no
from bayeside.reading.words import level_key, name_key
from bayeside.study import BINARY, OTHER, YES, Column, Condition, Derived, Study
from bayeside.study.derived import as_numbers, derive, gap_findings, holds

COMPARISONS = {"above": ">", "at_least": ">=", "below": "<", "at_most": "<="}
# In years. Where the patients' ages stopped short of `OLD`, they may be in months or days.
OLD, OLDEST = 60.0, 125.0


@dataclass(frozen=True)
class Criterion:
    """A category's verdict at each level, or what a measurement must be."""

    column: str
    verdicts: tuple[int, ...] = ()
    bounds: tuple[tuple[str, float], ...] = ()
    among: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Rule:
    """How many criteria hold or, given `needed`, whether that many do. Bands count their cuts."""

    name: str
    criteria: tuple[Criterion, ...]
    needed: int | None
    # The level that each result stands for (-1 for none); empty where the result is a number.
    levels: tuple[int, ...]
    # Whether the result takes the place of the answer of that name, or only fills its gap.
    replaces: bool


@dataclass(frozen=True)
class FormField:
    column: Column
    # Values outside this are impossible. It may have no top, and then starts at zero.
    range: tuple[float, float] | None
    # Whether it is a grade or a count, with nothing between one whole number and the next.
    whole: bool = False

    @property
    def name(self) -> str:
        return self.column.name


@dataclass(frozen=True)
class Questionnaire:
    """Questions, the most useful first. Apply the rules in order, and then the gaps."""

    questions: tuple[FormField, ...]
    rules: tuple[Rule, ...]
    # Each finding that a variable was not measured, and that variable.
    gaps: dict[str, str]
    # The question that best answers each input.
    answered_by: dict[str, str]
    # The questions that are asked once a slice, and how their answers become inputs.
    repeated: frozenset[str] = frozenset()
    slicing: dict[str, Any] | None = None


def questionnaire(model: RiskModel, outcomes: Sequence[str]) -> Questionnaire:
    """Everything that `predict` can use for these outcomes.

    A measurement is asked for in place of its bands. Any other derived input can be given
    outright or worked out from its ingredients.
    """
    return _questionnaire(model.encoder, model, by_usefulness(model, outcomes))


@singledispatch
def _questionnaire(encoder: Encoder, model: RiskModel, inputs: list[str]) -> Questionnaire:
    study = model.study
    gaps = {finding: name for finding, name in gap_findings(study).items() if finding in inputs}
    wanted = [gaps.get(name, name) for name in inputs]
    asked = {name: _asked_for(name, study, wanted) for name in wanted}
    known = {column.name: column for column in model.columns}
    columns = {name: _as_asked(name, known, study) for names in asked.values() for name in names}
    questions = tuple(_question(column, study) for column in columns.values())

    needed, rules = set(wanted).union(*map(study.ingredients, wanted)), []
    for name in filter(needed.__contains__, study.derivation_order()):
        result = known.get(name) or Column(name, _results(study.derived[name]))
        rules.append(_rule(study.derived[name], result, columns))
        columns[name] = result
    answers = {name: asked[source][-1] for name, source in zip(inputs, wanted, strict=True)}
    return Questionnaire(questions, tuple(rules), gaps, answers)


@_questionnaire.register
def _of_records(encoder: LandmarkEncoder, model: RiskModel, inputs: list[str]) -> Questionnaire:
    columns = {column.name: column for column in (*encoder.static, *encoder.dynamic)}
    answers = {name: encoder.variable_of(name) for name in inputs}
    answers = {name: source for name, source in answers.items() if source in columns}
    # Even a variable that no input reads says which slice the patient has reached.
    names = dict.fromkeys([*answers.values(), *(column.name for column in encoder.dynamic)])
    fields = tuple(_question(columns[name], model.study) for name in names)
    repeated = frozenset(column.name for column in encoder.dynamic)
    slicing = {"slices": encoder.slices, "summaries": list(map(asdict, encoder.summaries))}
    return Questionnaire(fields, (), {}, answers, repeated, asdict(encoder.clock) | slicing)


def by_usefulness(model: RiskModel, outcomes: Sequence[str]) -> list[str]:
    """The outcomes' inputs, by what each tells about a patient of whom nothing is known."""
    worth: dict[str, float] = {}
    for outcome in outcomes:
        plan = model.plan(outcome)
        _, found = next(model.evaluations(pd.DataFrame(index=[0]), outcome))
        gains = plan.information(found)[0]
        for name in model.target(outcome).evidence:
            worth[name] = worth.get(name, 0.0) + float(gains[plan.tables.numbers[name]])
    return sorted(worth, key=lambda name: (-round(worth[name], 9), name))


def _asked_for(name: str, study: Study, inputs: Sequence[str]) -> list[str]:
    if (rule := study.derived.get(name)) is None:
        return [name]
    parts = [part for part in rule.ingredients if part != name]
    asked = [found for part in parts for found in _asked_for(part, study, inputs)]
    return [*asked, *[name] * (name in rule.ingredients or (name in inputs and not rule.bands))]


def _as_asked(name: str, known: dict[str, Column], study: Study) -> Column:
    """A column as the model knows it, else as the study declares it or as its rules need it."""
    rebanded = name in study.derived and name in study.derived[name].ingredients
    if name in known and not rebanded:
        return known[name]
    rules, declared = study.derived.values(), study.variable(name)
    tests = [test for rule in rules for test in rule.conditions if test.column == name]
    banded = any(rule.bands and rule.bands.column == name for rule in rules)
    if banded or declared.type == "number" or any(test.compares_numbers for test in tests):
        return Column(name)
    named = declared.levels or tuple(dict.fromkeys(v for test in tests for v in test.equals))
    if is_yes_no(named):
        return Column(name, BINARY)
    return Column(name, declared.levels or tuple(dict.fromkeys([*named, OTHER])))


def _question(column: Column, study: Study) -> FormField:
    limits, rule = study.variable(column.name).range, study.derived.get(column.name)
    if column.levels:
        return FormField(column, None)
    if rule and rule.count and column.name not in rule.ingredients:
        return FormField(column, limits or (0.0, float(len(rule.count))), whole=True)
    whole = column.whole and not study.variable(column.name).unit
    return FormField(column, limits or _evident_range(column, study), whole)


def _evident_range(column: Column, study: Study) -> tuple[float, float] | None:
    """With no range declared, a measurement that patients had from zero up cannot be negative."""
    is_age = name_key(column.name) == "age"
    if column.usual is None:
        # An equation knows no patients, so only its unit says what cannot be.
        declared = study.variable(column.name)
        low, high = possible_range(column.name, declared, np.empty(0), column)
        if column.median is None and math.isfinite(high):
            return float(f"{low:.3g}"), float(f"{high:.3g}")
        return (0.0, math.inf) if is_age else None
    low, high = column.usual
    in_years = is_age and study.variable(column.name).unit in (None, "years")
    return None if low < 0 else (0.0, OLDEST if in_years and OLD <= high < OLDEST else math.inf)


def _results(rule: Derived) -> tuple[str, ...]:
    if bands := rule.bands:
        return bands.levels
    return () if rule.needed is None else BINARY


def _rule(rule: Derived, result: Column, columns: dict[str, Column]) -> Rule:
    if rule.bands:
        criteria = _cuts_passed(rule, columns[rule.bands.column])
    else:
        criteria = [_criterion(test, columns[test.column]) for test in rule.conditions]
    places = {level_key(level): place for place, level in enumerate(result.levels)}
    names = _results(rule) or [str(count) for count in range(len(criteria) + 1)]
    levels = tuple(places.get(level_key(name), -1) for name in names) if places else ()
    return Rule(result.name, tuple(criteria), rule.needed, levels, result.name in rule.ingredients)


def _cuts_passed(rule: Derived, source: Column) -> list[Criterion]:
    assert rule.bands
    if not source.levels:
        sign = ">" if rule.bands.upper_inclusive else ">="
        return [Criterion(source.name, bounds=((sign, cut),)) for cut in rule.bands.cuts]
    frame = derive(_each_level(source).to_frame(), Study(derived={source.name: rule}))
    passed = frame[source.name].cat.codes.to_numpy() > np.arange(len(rule.bands.cuts))[:, None]
    return [Criterion(source.name, tuple(row)) for row in passed.astype(int).tolist()]


def _criterion(test: Condition, source: Column) -> Criterion:
    if source.levels:
        return Criterion(source.name, tuple(holds(test, _each_level(source)).astype(int).tolist()))
    limits = ((sign, getattr(test, key)) for key, sign in COMPARISONS.items())
    bounds = tuple((sign, limit) for sign, limit in limits if limit is not None)
    if bounds and not test.equals:
        return Criterion(source.name, bounds=bounds)
    among = []
    for value in test.equals or (YES,):
        # A word can never equal a measurement.
        with suppress(DataError):
            among.append(float(as_numbers(pd.Series([value]), source.name)[0]))
    return Criterion(source.name, bounds=bounds, among=tuple(among))


def _each_level(column: Column) -> pd.Series:
    return pd.Series(pd.Categorical(column.levels, column.levels), name=column.name)
