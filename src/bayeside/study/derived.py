"""Conditions on columns, and the variables that a study works out from them."""

import operator
from contextlib import suppress

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.core.spelling import NO_WORDS, YES_WORDS, fold
from bayeside.study.column import BINARY, NO, YES
from bayeside.study.declarations import Bands, Condition, Derived
from bayeside.study.study import Study


def gap_name(name: str) -> str:
    """The yes/no finding that a variable was not measured, where the study counts that."""
    return f"{name} not measured"


def gap_findings(study: Study) -> dict[str, str]:
    """Each such finding, and its variable."""
    return {gap_name(name): name for name, v in study.variables.items() if v.missing_is_informative}


def derive(frame: pd.DataFrame, study: Study) -> pd.DataFrame:
    """A typed frame with the study's derived variables added.

    A result is unknown unless the known ingredients settle it. Where the frame already has
    the derived column, its values stand and only missing ones are filled.
    """
    gaps = gap_findings(study)
    if not study.derived and not gaps:
        return frame
    frame = frame.copy(deep=False)
    for name in study.derivation_order():
        rule = study.derived[name]
        if not any(ingredient in frame for ingredient in rule.ingredients):
            continue
        result = pd.Series(_evaluate(rule, frame), index=frame.index)
        if name in frame and name not in rule.ingredients:
            result = _filled(frame[name], result)
        frame[name] = result
    for finding, name in gaps.items():
        if name in frame:
            frame[finding] = yes_no(frame[name].isna().to_numpy(float))
    return frame


def yes_no(values: Floats) -> pd.Categorical:
    """1, 0 and NaN as a yes/no column."""
    return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(np.int8), BINARY)


def _evaluate(rule: Derived, frame: pd.DataFrame) -> pd.Categorical | Floats:
    if rule.bands:
        return _banded(rule.bands, frame[rule.bands.column])
    unknown = np.full(len(frame), np.nan)
    tests = np.array(
        [holds(c, frame[c.column]) if c.column in frame else unknown for c in rule.conditions]
    )
    if (needed := rule.needed) is None:
        return tests.sum(axis=0)
    fewest, most = (tests == 1).sum(axis=0), (tests != 0).sum(axis=0)
    return yes_no(np.where(fewest >= needed, 1, np.where(most < needed, 0, np.nan)))


def _banded(bands: Bands, column: pd.Series) -> pd.Categorical:
    names = bands.levels
    if column.dtype == "category" and set(column.dropna().unique()) <= set(names):
        return column.cat.set_categories(names).array
    numbers = as_numbers(column, bands.column)
    codes = np.searchsorted(bands.cuts, numbers, side="left" if bands.upper_inclusive else "right")
    return pd.Categorical.from_codes(np.where(np.isnan(numbers), -1, codes), names)


def _filled(given: pd.Series, result: pd.Series) -> pd.Series:
    if result.dtype != "category":
        numbers = as_numbers(given, str(given.name))
        return result.where(np.isnan(numbers), numbers)
    given = given.astype("category")
    levels = list(dict.fromkeys([*result.cat.categories, *given.cat.categories]))
    return given.cat.set_categories(levels).where(given.notna(), result.to_numpy(object))


def holds(condition: Condition, column: pd.Series) -> Floats:
    """1 where the condition holds, 0 where it does not, and NaN where the value is unknown."""
    result = np.ones(len(column), dtype=bool)
    if condition.compares_numbers:
        numbers = as_numbers(column, condition.column)
        for compare, bound in (
            (operator.gt, condition.above),
            (operator.ge, condition.at_least),
            (operator.lt, condition.below),
            (operator.le, condition.at_most),
        ):
            if bound is not None:
                result &= compare(numbers, bound)
    if condition.equals or not condition.compares_numbers:
        codes, values = pd.factorize(column)
        meanings = [_canonical(value) for value in values]
        if not condition.equals and not set(meanings) <= {NO, YES}:
            raise DataError(Message("study.not_yes_no", column=condition.column))
        wanted = {_canonical(value) for value in condition.equals or (YES,)}
        result &= np.array([*(meaning in wanted for meaning in meanings), False])[codes]
    return np.where(column.isna(), np.nan, result)


def as_numbers(column: pd.Series, name: str) -> Floats:
    """A typed column's values as numbers. Few distinct numbers may have been read as levels."""
    if column.dtype.kind in "fiub":
        return column.to_numpy(np.float64)
    codes, values = pd.factorize(column)
    numbers = []
    for value in values:
        meaning = _canonical(value)
        if isinstance(meaning, str) and meaning not in (NO, YES):
            raise DataError(Message("study.not_comparable", column=name, value=str(value)))
        numbers.append(meaning if isinstance(meaning, float) else float(meaning == YES))
    return np.array([*numbers, np.nan])[codes]


def _canonical(value: object) -> str | float:
    word = fold(str(value))
    with suppress(ValueError):
        number = float(word)
        return {0.0: NO, 1.0: YES}.get(number, number)
    return YES if word in YES_WORDS else NO if word in NO_WORDS else word
