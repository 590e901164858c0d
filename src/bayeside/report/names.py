"""What a report calls a variable, a level or a band: the study's words, or else ours."""

import re
from collections.abc import Sequence

from bayeside.core.messages import Message, Words, is_worded, worded
from bayeside.reading.words import name_key
from bayeside.report.formatting import number
from bayeside.study import BINARY, NO, YES, Study
from bayeside.study.column import OTHER
from bayeside.study.derived import gap_name

# As `band_names` writes them.
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
_OPEN = re.compile(rf"(<=|>=|<|>)({_NUMBER})")
_CLOSED = re.compile(rf"(>?)({_NUMBER}) to (<?)({_NUMBER})")
_SIGNS = {">=": "≥", "<=": "≤"}
_SEX = ("sex", "sexe", "gender", "genre")


def input_name(study: Study, name: str) -> Words:
    for measured in study.variables:
        if name == gap_name(measured) and not study.variable(name).label:
            return Message("report.not_measured", label=study.labels(measured))
    return study.labels(name)


def with_unit(study: Study, name: str) -> Words:
    if unit := unit_name(study, name):
        return Message("report.with_unit", label=input_name(study, name), unit=unit)
    return input_name(study, name)


def unit_name(study: Study, name: str) -> Words:
    unit = study.variable(name).unit or ""
    return Message(f"bedside.unit.{unit}") if is_worded(f"bedside.unit.{unit}") else unit


def is_coded(label: Words) -> bool:
    """A column of 0 and 1 is read as no and yes, which under this label would mean nothing."""
    return name_key(worded(label)) in _SEX


def is_yes_or_no(study: Study, name: str, levels: Sequence[str]) -> bool:
    """Whether an input is present or absent, and not one of two things such as a sex."""
    named = study.variable(name).level_labels or is_coded(input_name(study, name))
    return tuple(levels) == BINARY and not named


def level_name(study: Study, name: str, level: str) -> Words:
    if (declared := study.level_labels(name, level)) != level:
        return declared
    if level in (NO, YES) and is_coded(input_name(study, name)):
        return Message("report.level.code", code=int(level == YES))
    if level in (NO, YES, OTHER):
        return Message(f"report.level.{level}")
    if band := _OPEN.fullmatch(level):
        return Message("report.band.open", sign=_SIGNS.get(band[1], band[1]), cut=amount(band[2]))
    if band := _CLOSED.fullmatch(level):
        signs = {"above": band[1], "below": band[3]}
        return Message(
            "report.band.closed", None, low=amount(band[2]), high=amount(band[4]), **signs
        )
    return level


def finding_name(study: Study, name: str, level: str) -> Message:
    """As in "Sex: female"."""
    label, value = input_name(study, name), level_name(study, name, level)
    return Message("report.finding", label=label, value=value)


def amount(value: float | str) -> Message:
    """A measurement, with all the digits that it has."""
    return number(float(value), ",.10g")
