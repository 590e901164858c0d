"""Which units a variable can be in, and a study's numbers in another."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.messages import Message
from bayeside.core.spelling import fold
from bayeside.study import dictionary
from bayeside.study.column import Column, band_names
from bayeside.study.declarations import Condition, Derived, Variable
from bayeside.study.dictionary import BRACKETED, Entry
from bayeside.study.study import Study

_LIMITS = ("above", "at_least", "below", "at_most")


@dataclass(frozen=True)
class UnitChange:
    """new = old × factor + shift."""

    factor: float
    shift: float = 0.0

    def __call__(self, value: float) -> float:
        """Rounded, so that a cut and a value that were equal stay equal."""
        return float(f"{value * self.factor + self.shift:.9g}")

    def each(self, values: Iterable[float]) -> Any:
        return tuple(map(self, values))

    def array(self, values: Floats) -> Floats:
        return np.array(self.each(values))


SAME_UNIT = UnitChange(1.0)


def entry_of(field_name: str, heading: str | None = None) -> Entry | None:
    """The measurement that a column is named after. Its values have yet to fit."""
    entry = dictionary.named(field_name) or dictionary.named(heading or "")
    return entry if entry and entry.kind == "number" else None


def heading_unit(heading: str) -> str | None:
    """The unit that a heading names, even one that its measurement is not known to have."""
    if (unit := dictionary.split_unit(heading)[1]) or not (parts := BRACKETED.fullmatch(heading)):
        return unit
    entry = entry_of(parts[1])
    return (entry and unit_in(entry, parts[2])) or dictionary.unit_name(parts[2])


def without_unit(heading: str) -> str:
    """A heading less its unit: "Hb (g/dL)" is "Hb", and "bili_umol_l" is "bili"."""
    if parts := BRACKETED.fullmatch(heading):
        return parts[1] if heading_unit(heading) else heading
    return dictionary.split_suffix(heading)[0]


def unit_in(entry: Entry, text: str | None) -> str | None:
    if text == "m" and "months" in entry.units:
        return "months"
    if text and fold(text) == "g/l" and "10^9/L" in entry.units:
        return "10^9/L"  # giga, as French laboratories write it
    return entry.unit(text) if text else None


def scale_for(units: Iterable[str], entry: Entry | None) -> Entry | None:
    """An entry that converts between all these units: the column's own, or any, if all agree."""
    units = list(units)
    if entry and all(unit_in(entry, unit) for unit in units):
        return entry
    # Between moles and grams, the factor depends on the substance.
    if len({"mol" in unit for unit in units}) > 1:
        return None
    return next((e for e in dictionary.entries().values() if all(map(e.unit, units))), None)


def measurement_of(name: str, declared: Variable) -> Entry | None:
    """By its name or, since a name may be a database's code, by its label."""
    labels = declared.label.values() if isinstance(declared.label, dict) else [declared.label or ""]
    return next(filter(None, map(entry_of, [name, *labels])), None)


def unit_change(name: str, declared: Variable, old: str, new: str) -> UnitChange | None:
    """None where the dictionary cannot convert between the two."""
    if fold(old).replace(" ", "") == fold(new).replace(" ", ""):
        return SAME_UNIT
    if (scale := scale_for((old, new), measurement_of(name, declared))) is None:
        return None
    zero, one = scale.converted([0, 1], str(unit_in(scale, old)), str(unit_in(scale, new)))
    return UnitChange(float(f"{one - zero:.9g}"), round(float(zero), 6))


def ward_units(column: Column, declared: Variable) -> dict[str, UnitChange]:
    """The other units that a ward may measure it in. A unit of time goes with the patient."""
    entry = None if column.levels else measurement_of(column.name, declared)
    own = entry and unit_in(entry, declared.unit)
    if not entry or not own or own in dictionary.TIME_UNITS:
        return {}
    if column.median is not None and own not in entry.fitting_units(np.array([column.median])):
        return {}
    changes = {unit: unit_change(column.name, declared, own, unit) for unit in entry.units}
    return {unit: change for unit, change in changes.items() if change and change != SAME_UNIT}


def restated(study: Study, changes: Mapping[str, UnitChange]) -> dict[str, Any]:
    """A patch that puts the study's ranges, thresholds and rules for these variables in new units.

    A band keeps its name, since a model's tables know it by that, and gains a label that is true.
    """
    variables: dict[str, dict[str, Any]] = {}
    for name, change in changes.items():
        numbers = {key: getattr(study.variable(name), key) for key in ("range", "thresholds")}
        variables[name] = {key: change.each(given) for key, given in numbers.items() if given}
    derived = {}
    for name, rule in study.derived.items():
        if changes.keys() & rule.ingredients:
            derived[name] = (new := _restated_rule(rule, changes)).model_dump(exclude_defaults=True)
            if bands := new.bands:
                true = band_names(bands.cuts, upper_inclusive=bands.upper_inclusive)
                variables.setdefault(name, {})["level_labels"] = {
                    level: label
                    for level, label in zip(bands.names, true, strict=True)
                    if re.search(r"\d", str(study.level_labels(name, level)))
                }
    return {"variables": variables, "derived": derived}


def _restated_rule(rule: Derived, changes: Mapping[str, UnitChange]) -> Derived:
    def condition(test: Condition) -> Condition:
        change, given = changes.get(test.column, SAME_UNIT), test.model_dump(exclude_defaults=True)
        if test.column in changes and test.equals:
            given["equals"] = change.each(map(float, test.equals))
        return Condition.model_validate(
            given | {k: change(given[k]) for k in _LIMITS if k in given}
        )

    if bands := rule.bands:
        names = bands.levels
        cuts = changes[bands.column].each(bands.cuts)
        return Derived(bands=bands.model_copy(update={"cuts": cuts, "names": names}))
    tests = {key: tuple(map(condition, getattr(rule, key))) for key in ("any", "all", "count")}
    return rule.model_copy(update=tests)


def in_units_of(own: Study, told: Study) -> tuple[Study, list[Message]]:
    """`told`, which describes a new file, in the units of a model's `own` study; and the faults.

    A variable that it gives in another unit is marked as `written_in` that one.
    """
    changes, faults, declared = {}, [], told.model_dump(exclude_unset=True)
    for name, given in told.variables.items():
        if not (old := given.unit) or not (new := own.variable(name).unit):
            continue
        change = unit_change(name, own.variable(name), old, new)
        if change is None or (
            change != SAME_UNIT and given.convert != own.variable(name).convert and given.convert
        ):
            faults.append(Message("study.other_unit", name=name, given=old, own=new))
        elif change != SAME_UNIT:
            changes[name] = change
            # What only repeats the model's own study was copied from it, and is in its unit.
            kept = {
                k: v
                for k, v in declared["variables"][name].items()
                if getattr(given, k) != getattr(own.variable(name), k)
            }
            declared["variables"][name] = kept | {
                "unit": new,
                "written_in": given.written_in or old,
            }
    if not changes:
        return told, faults
    rules = declared.get("derived", {})
    declared["derived"] = {n: r for n, r in rules.items() if told.derived[n] != own.derived.get(n)}
    told = Study.model_validate(declared)
    return told.patched(restated(told, changes)), faults
