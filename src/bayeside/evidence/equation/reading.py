"""A table of terms, and the study's table of risks, as an equation."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError, Problems, refuse
from bayeside.core.messages import Message, Place
from bayeside.core.questions import BLANK, Choice, Question, ask
from bayeside.evidence.equation.columns import open_terms
from bayeside.evidence.equation.names import ask_about_unit, check_name
from bayeside.evidence.equation.options import EquationOptions
from bayeside.evidence.equation.rows import Row, band_gaps, read_rows
from bayeside.evidence.equation.scores import read_risks
from bayeside.model.equation import Equation, EquationTerm, Predictor
from bayeside.reading.levels import ANSWERS, is_answer, is_yes_no
from bayeside.reading.names import study_names
from bayeside.reading.opening import Source
from bayeside.reading.table import Table
from bayeside.reading.terms import names_intercept
from bayeside.reading.words import level_key
from bayeside.study import BINARY, YES, Study, dictionary
from bayeside.study.column import OTHER

_BAND = re.compile(r"[<>≤≥]=?\s*[-\d].*|[\d.,]+\s*((-|–|to|à)\s*[\d.,]+|\+)\D*")
_PAIRS = (
    ("male", "female"), ("m", "f"), ("man", "woman"), ("homme", "femme"), ("h", "f"),
    ("masculin", "féminin"), ("positive", "negative"), ("positif", "négatif"), ("pos", "neg"),
)  # fmt: skip
_OPPOSITE = {level_key(a): b for pair in _PAIRS[::-1] for a, b in (pair, pair[::-1])}
# Published percentages are rounded, so they may miss their sum by this much.
_ROUNDING = 0.025


@dataclass(frozen=True)
class Published:
    equation: Equation
    has_intercept: bool
    place: Place
    # With the table's labels and units.
    study: Study


def read_equation(source: Source, study: Study, cohort: Table | None = None) -> Published:
    """`cohort` tells a yes/no finding from a measurement, where the table does not."""
    table, columns = open_terms(source, study)
    rows, problems = read_rows(table, columns), Problems()
    intercepts = [row for row in rows if names_intercept(row.variable)]
    rows = [row for row in rows if not names_intercept(row.variable)]
    groups: dict[str, list[Row]] = defaultdict(list)
    spelt: dict[str, str] = {}
    for row, name in zip(rows, study_names([r.variable for r in rows], study), strict=True):
        groups[spelt.setdefault(level_key(name), name)].append(row)
    refuse(_misfits(intercepts, rows, table.where()))
    predictors = []
    for name, own in groups.items():
        with problems.gather():
            if not (name in study.derived or (cohort and cohort.find(name))):
                check_name(name, own[0].place, groups, study)
            predictors.append(_predictor(name, own, study, cohort))
    problems.refuse()
    first = intercepts[0].term if intercepts else None
    equation = Equation(tuple(predictors), *((first.coefficient, first.se) if first else ()))
    if any("points" in row.numbers for row in rows):
        places = {name: own[0].place for name, own in groups.items()}
        equation = read_risks(equation, study, table.where(), places)
    elif EquationOptions.of(study).risks:
        raise DataError(Message("equation.risks_without_points", table.where()))
    has_intercept = bool(first or equation.risks)
    study = _worded(study, groups)
    for each in equation.predictors:
        if not (each.levels or each.name in study.derived):
            ask_about_unit(each.name, groups[each.name][0].place, study)
    return Published(equation, has_intercept, table.where(), study)


def _misfits(intercepts: Sequence[Row], rows: Sequence[Row], place: Place) -> Iterator[Message]:
    if not rows:
        yield Message("equation.no_terms", place)
    for row in intercepts:
        term = row.term
        if term is None:
            yield Message("equation.no_coefficient", row.place)
        elif term != EquationTerm(term.coefficient, term.se, power=1.0):
            yield Message("equation.plain_intercept", row.place)
        elif row is not intercepts[0]:
            yield Message("equation.repeated", row.place, first=intercepts[0].number)
    counted = [row for row in (*rows, *intercepts) if row.term]
    for row in counted:
        if ("points" in row.numbers) != ("points" in counted[0].numbers):
            yield Message("equation.points_and_odds", row.place)


def _predictor(name: str, rows: Sequence[Row], study: Study, cohort: Table | None) -> Predictor:
    facts = {role: _only(rows, role) for role in ("min", "max", "mean", "sd")}
    if any("level" in row.texts for row in rows):
        return _category(name, rows, study)
    counted = [(row, row.term) for row in rows if row.term]
    refuse(
        Message("equation.no_coefficient", row.place)
        for row in rows
        if not row.term
        and (not counted or row.numbers.keys() - {*facts, "from", "to", "frequency"})
    )
    refuse([*_repeats(counted), *band_gaps(rows)])
    term = counted[0][1]
    plain = len(counted) == 1 and term == EquationTerm(term.coefficient, term.se, power=1.0)
    if plain and _is_finding(name, rows, facts, study, cohort):
        share = _only(rows, "frequency")
        share = facts["mean"] if share is None else share
        terms = (replace(term, level=YES, power=None),)
        return Predictor(name, terms, BINARY, shares=() if share is None else (1 - share, share))
    found = Predictor(name, tuple(term for _, term in counted), (), facts["min"], facts["max"])
    found = replace(found, mean=facts["mean"], sd=facts["sd"])
    refuse(_impossible(found, counted))
    banded = [r for r in rows if "frequency" in r.numbers and r.numbers.keys() & {"from", "to"}]
    if not (found.is_stepped and banded):
        return found
    values = found.band_values
    within = [
        (values >= r.numbers.get("from", -np.inf)) & (values < r.numbers.get("to", np.inf))
        for r in banded
    ]
    return replace(found, shares=_shares(banded, np.array(within), found.effect(values)))


def _only(rows: Sequence[Row], role: str) -> float | None:
    """What is true of a variable may stand on any of its rows, if they agree."""
    given = [row for row in rows if role in row.numbers]
    refuse(
        Message(
            "equation.disagree",
            row.place,
            role=Message(f"equation.role.{role}"),
            first=given[0].number,
        )
        for row in given
        if row.numbers[role] != given[0].numbers[role]
    )
    return given[0].numbers[role] if given else None


def _repeats(counted: Sequence[tuple[Row, EquationTerm]]) -> Iterator[Message]:
    first: dict[EquationTerm, Row] = {}
    for row, term in counted:
        if (other := first.setdefault(replace(term, coefficient=0, se=None), row)) is not row:
            yield Message("equation.repeated", row.place, first=other.number)


def _is_finding(
    name: str,
    rows: Sequence[Row],
    facts: Mapping[str, float | None],
    study: Study,
    cohort: Table | None,
) -> bool:
    """Whether a bare coefficient is for a yes. As a measurement, it reads 0 and 1 just as well."""
    declared, rule = study.variable(name), study.derived.get(name)
    if declared.type or rule:
        return declared.type == "binary" or bool(rule and (not rule.count or rule.at_least))
    if any("frequency" in row.numbers for row in rows):
        return True
    if declared.unit or any("unit" in row.texts for row in rows) or declared.range:
        return False
    if any(value is not None for value in facts.values()):
        return False
    # As a number, a sex coded 1 and 2 would pass unquestioned.
    if (entry := dictionary.named(name)) and entry.kind in ("binary", "category"):
        return True
    if cohort and (column := cohort.find(name)):
        return cohort.kind(column) == "binary"
    number, finding = (
        Choice(Message(f"equation.choice.{kind}"), {"variables": {name: {"type": kind}}})
        for kind in ("number", "binary")
    )
    message = Message("equation.taken_as_number", rows[0].place, name=name)
    ask(Question(message, (number, finding), number, blocks=False))
    return False


def _impossible(found: Predictor, counted: Sequence[tuple[Row, EquationTerm]]) -> Iterator[Message]:
    (low, high), place = found.limits, counted[0][0].place
    if low >= high:
        yield Message("equation.order", place, low=low, high=high)
    if (found.mean is None) != (found.sd is None):
        yield Message("equation.mean_and_sd", place)
    elif (mean := found.mean) is not None and not (
        low < mean < high and (found.sd or 0) ** 2 < (mean - low) * (high - mean)
    ):
        yield Message("equation.mean_outside", place)
    for row, term in counted:
        if term.power is None or term.power == 1:
            continue
        least = low if term.start is None else max(low, term.start)
        most = high if term.stop is None else min(high, term.stop)
        if not np.isfinite([low, high]).all():
            yield Message("equation.needs_range", row.place)
        elif (term.power % 1 and least < term.centre) or (
            term.power <= 0 and least <= term.centre and (most >= term.centre or not term.power)
        ):
            yield Message("equation.undefined", row.place, centre=term.centre)


def _category(name: str, rows: Sequence[Row], study: Study) -> Predictor:
    # A row that only heads the categories says nothing.
    rows = [row for row in rows if "level" in row.texts or row.numbers]
    refuse(Message("equation.no_level", r.place, name=name) for r in rows if "level" not in r.texts)
    named = [row.texts["level"] for row in rows]
    named = [bare if is_answer(level_key(bare := v.rstrip("."))) else v for v in named]
    if binary := is_yes_no(named) and not study.variable(name).levels:
        named = [ANSWERS[level_key(level)] for level in named]
    first: dict[str, str] = {}
    named = [first.setdefault(level_key(level), level) for level in named]
    terms = [
        replace(row.term or EquationTerm(0.0), level=level)
        for row, level in zip(rows, named, strict=True)
    ]
    refuse(_repeats(list(zip(rows, terms, strict=True))))
    blank = [row for row in rows if row.term is None]
    references = [term.level or "" for term in terms if not term.coefficient]
    if blank and (len(references) > 1 or len(blank) == len(rows)):
        refuse(Message("equation.no_coefficient", row.place) for row in blank)
    if binary:
        levels: tuple[str, ...] = BINARY
    else:
        unnamed = [v for v in study.variable(name).levels if level_key(v) not in first]
        if not (references or unnamed or study.variable(name).levels):
            unnamed = [_reference(name, named, rows[0].place, study)]
        levels = tuple(dict.fromkeys([*references[:1], *unnamed, *named]))
    if len(levels) < 2:
        raise DataError(Message("equation.no_coefficient", rows[0].place))
    found = Predictor(name, tuple(t for t in terms if t.coefficient or t.se), levels)
    given = {
        level: row for level, row in zip(named, rows, strict=True) if "frequency" in row.numbers
    }
    if not given:
        return found
    within = np.array([[level == each for each in levels] for level in given])
    effects = found.effect(np.arange(len(levels), dtype=float))
    return replace(found, shares=_shares(list(given.values()), within, effects))


def _reference(name: str, named: Sequence[str], place: Place, study: Study) -> str:
    """The level that the rows leave out."""
    if given := EquationOptions.of(study).reference.get(name):
        return given
    if len(named) == 1 and level_key(named[0]) in _OPPOSITE:
        return _OPPOSITE[level_key(named[0])]
    # Every measured value would otherwise count as the reference.
    if any(map(_BAND.fullmatch, named)):
        raise DataError(Message("equation.level_is_band", place, name=name))
    naming = Choice(Message("equation.choice.name"), {"equation": {"reference": {name: BLANK}}})
    other = Choice(Message("equation.choice.other"), {"equation": {"reference": {name: OTHER}}})
    # A code is never read as "other", so such a reference has to be named.
    coded = all(level.isdigit() for level in named)
    if coded and "0" not in named and min(map(int, named)) <= 2:
        return str(min(map(int, named)) - 1)
    if coded:
        ask(Question(Message("equation.which_reference", place, name=name), (naming,)))
    else:
        message = Message("equation.no_reference", place, name=name)
        ask(Question(message, (other, naming), other, blocks=False))
    return OTHER


def _shares(rows: Sequence[Row], within: Floats, effects: Floats) -> tuple[float, ...]:
    """Each state's share, from the frequencies of some sets of states, shaped (row, state).

    States of equal effect may divide what is left evenly. Nothing is given if the rest matters.
    """
    sets = np.vstack([within, np.ones(len(effects))]).astype(float)
    wanted = np.array([*(row.numbers["frequency"] for row in rows), 1.0])
    found = np.linalg.lstsq(sets, wanted)[0]
    if found.min() < -_ROUNDING or np.abs(sets @ found - wanted).max() > _ROUNDING:
        place = replace(rows[0].place, rows=tuple(row.number for row in rows))
        raise DataError(Message("equation.shares_sum", place))
    alike = (effects[:, None] == np.unique(effects)).astype(float)
    if not np.allclose(np.linalg.pinv(sets) @ sets @ alike, alike):
        return ()
    return tuple((found.clip(0) / found.clip(0).sum()).tolist())


def _worded(study: Study, groups: Mapping[str, Sequence[Row]]) -> Study:
    said: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, rows in groups.items():
        for row in reversed(rows):
            for key in ("label", "unit"):
                if key in row.texts and not getattr(study.variable(name), key):
                    said[name][key] = row.texts[key]
    return study.patched({"variables": dict(said)}) if said else study
