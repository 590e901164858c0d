"""Where two studies mean different things by one name."""

import re
from collections.abc import Iterator

from bayeside.core.spelling import fold
from bayeside.study import Derived, Study


def unit_conflicts(one: Study, other: Study, first: str, second: str) -> Iterator[str]:
    """`first` and `second` are what messages call the two."""
    for name in sorted(one.variables.keys() & other.variables.keys()):
        units = [study.variable(name).unit or "" for study in (one, other)]
        if all(units) and _unit(units[0]) != _unit(units[1]):
            yield (
                f"{name!r} is in {units[0]} in {first}, but in {units[1]} in {second}. Convert "
                "one, so that both use the same unit."
            )


def definition_conflicts(one: Study, other: Study, first: str, second: str) -> Iterator[str]:
    where = f"in {first} and in {second}"
    mend = "Give both the same definition, or different names."
    for name in sorted(one.derived.keys() & other.derived.keys()):
        if _meaning(one.derived[name]) != _meaning(other.derived[name]):
            yield f"{name!r} is defined differently {where}. {mend}"
    for name in sorted(one.variables.keys() & other.variables.keys()):
        for key in ("type", "levels", "thresholds", "worse"):
            mine, theirs = (getattr(study.variable(name), key) for study in (one, other))
            if mine and theirs and mine != theirs:
                yield f"{name!r} has different `{key}` {where}: {mine!r} and {theirs!r}. {mend}"
    for name in sorted(one.outcomes.keys() & other.outcomes.keys()):
        for key in ("event", "defined_from"):
            mine, theirs = (getattr(study.outcomes[name], key) for study in (one, other))
            if mine and theirs and mine != theirs:
                yield f"The outcome {name!r} has different `{key}` {where}. {mend}"
    for heading in sorted(one.rename.keys() & other.rename.keys()):
        if one.rename[heading] != other.rename[heading]:
            yield (
                f"The column {heading!r} is read as {one.rename[heading]!r} in {first}, but as "
                f"{other.rename[heading]!r} in {second}. If they are one thing, name both alike."
            )


def _unit(text: str) -> str:
    return re.sub(r"[\s°]", "", fold(text)).replace("μ", "u")


def _meaning(rule: Derived) -> tuple:
    """The order of a rule's conditions does not matter, nor `any` or `all` when there is one."""
    needed = 1 if rule.any else len(rule.all) if rule.all else rule.at_least
    return frozenset(rule.conditions), needed, rule.bands
