"""Changing what a finished model calls things, and refusing whatever would change more."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayeside.bedside.bands import bands_of
from bayeside.core.errors import refuse
from bayeside.core.messages import Message, Text, in_language, languages, suggestion
from bayeside.evidence.timeline.inputs import with_labels
from bayeside.model import RiskModel
from bayeside.model.encoders import LandmarkEncoder
from bayeside.model.horizons import labelled
from bayeside.reading.levels import level_lookup, levels_by_label
from bayeside.reading.words import level_key
from bayeside.study import Column, OutcomeDeclaration, Study, Variable, dictionary
from bayeside.study.risk_bands import RiskBand
from bayeside.study.units import SAME_UNIT, measurement_of, unit_change, unit_in

OF_THE_STUDY = ("title", "population", "credit")
OF_A_VARIABLE = ("label", "level_labels", "unit", "range")
BANDS = "risk_bands"


class Change(NamedTuple):
    """`name` is the variable's or the outcome's, and `level` that of a level's label."""

    key: str
    old: Any
    new: Any
    name: str = ""
    level: str = ""


def named_columns(model: RiskModel) -> dict[str, Column]:
    """The variables that someone at the bedside is asked for, or sees worked out."""
    if isinstance(encoder := model.encoder, LandmarkEncoder):
        return {c.name: c for c in (*encoder.ingredients, *encoder.measured(model.inputs))}
    # Bands under their measurement's own name are read as the measurement.
    return {column.name: column for column in model.columns}


def reworded(model: RiskModel, given: Study) -> tuple[RiskModel, list[Change]]:
    """Keys that say what the model already holds may be there, so a whole study file will do."""
    refuse(_other_keys(model, given))
    changes = [change for change in _changes(model, given) if change.old != change.new]
    study, columns = model.study, named_columns(model)
    for change in changes:
        study = _with_change(model, study, change)
    refuse(fault for change in changes for fault in _faults(model, study, columns, change))
    if isinstance(encoder := model.encoder, LandmarkEncoder):
        names = {change.name for change in changes}
        following = (s for s in encoder.summaries if s.variable in names and s.name not in names)
        study = with_labels(study, replace(encoder, summaries=tuple(following)))
    revised = replace(model, study=study)
    # This refuses a band for an outcome that the model does not have.
    bands_of(revised)
    return revised, changes


def _other_keys(model: RiskModel, given: Study) -> Iterator[Message]:
    own, said = model.study, given.model_dump(exclude_unset=True)
    known = {*named_columns(model), *model.inputs, *own.variables, *own.outcomes, *model.outcomes}
    for table, wording in (("variables", OF_A_VARIABLE), ("outcomes", ("label",))):
        for name, keys in said.get(table, {}).items():
            if name not in known:
                yield Message("updating.reword.unknown", name=name, near=suggestion(name, known))
            said[table][name] = {key: keys[key] for key in keys if key not in wording}
    held = own.model_dump() | {
        table: {name: getattr(own, table).get(name, blank).model_dump() for name in known}
        for table, blank in (("variables", Variable()), ("outcomes", OutcomeDeclaration()))
    }
    said = {key: value for key, value in said.items() if key not in (*OF_THE_STUDY, BANDS)}
    if keys := list(_differing(said, given.model_dump(), held)):
        yield Message("updating.reword.not_wording", count=len(keys), keys=keys)


def _differing(said: Any, given: Any, held: Any, path: str = "") -> Iterator[str]:
    """`said` has only the keys that were written, and the other two have every default too."""
    if isinstance(said, Mapping):
        for key, value in said.items():
            inner = held.get(key) if isinstance(held, Mapping) else None
            yield from _differing(value, given[key], inner, f"{path}.{key}" if path else key)
    elif given != held:
        yield path


def _changes(model: RiskModel, given: Study) -> Iterator[Change]:
    own = model.study
    for key in (key for key in OF_THE_STUDY if key in given.model_fields_set):
        yield Change(key, getattr(own, key), _merged(getattr(own, key), getattr(given, key)))
    if BANDS in given.model_fields_set:
        lists = ([b.model_dump(exclude_none=True) for b in s.risk_bands] for s in (own, given))
        yield Change(BANDS, next(lists), next(lists))
    columns = model.inputs | named_columns(model)
    for name in dict.fromkeys([*given.variables, *given.outcomes]):
        old, new, outcome = own.variable(name), given.variable(name), given.outcomes.get(name)
        label = outcome.label if outcome and outcome.label is not None else new.label
        if label is not None:
            was = own.labels(name)
            now = _merged(None if was == name else was, label) or name
            if horizon := model.horizons(name).get(name):
                now = horizon.labelling(now, horizon)
            yield Change("label", was, now, name)
        if new.unit is not None:
            yield Change("unit", old.unit, new.unit or None, name)
        if new.range is not None:
            yield Change("range", old.range, new.range, name)
        levels = columns[name].levels if name in columns else ()
        for level, label in new.level_labels.items():
            # A label is found under the level's own spelling.
            at = None if level in old.level_labels else level_lookup(levels).get(level_key(level))
            level = level if at is None else levels[at]
            before = old.level_labels.get(level)
            yield Change("level_labels", before, _merged(before, label), name, level)


def _merged(old: Text | None, new: Text | None) -> Text | None:
    """A translation is added to the other languages. An empty wording removes one."""
    if not isinstance(new, dict):
        return new or None
    others = old if isinstance(old, dict) else dict.fromkeys(languages(), old or "")
    every = {language: text for language, text in (others | new).items() if text}
    return old if all(in_language(every, each) == old for each in languages()) else every or None


def _with_change(model: RiskModel, study: Study, change: Change) -> Study:
    key, _, new, name, level = change
    if key == BANDS:
        return study.model_copy(update={key: tuple(RiskBand(**band) for band in new)})
    if not name:
        return study.model_copy(update={key: new})
    if key == "label" and (horizons := model.horizons(name)):
        return labelled(study, horizons, new)
    if key == "label" and (name in study.outcomes or name in model.outcomes):
        declared = study.outcomes.get(name, OutcomeDeclaration())
        outcomes = study.outcomes | {name: declared.model_copy(update={key: new})}
        return study.model_copy(update={"outcomes": outcomes})
    if level:
        new = {
            k: text
            for k, text in (study.variable(name).level_labels | {level: new}).items()
            if text
        }
    variable = study.variable(name).model_copy(update={key: new})
    return study.model_copy(update={"variables": study.variables | {name: variable}})


def _faults(
    model: RiskModel, study: Study, columns: Mapping[str, Column], change: Change
) -> Iterator[Message]:
    name, column = change.name, columns.get(change.name)
    if column is None or change.new is None or change.key == "label":
        return
    # Bands may replace their own measurement, which keeps its unit and range.
    is_number = not column.levels or name in getattr(study.derived.get(name), "ingredients", ())
    if change.key == "level_labels":
        yield from _level_faults(model.study.variable(name), study.variable(name), column, change)
    elif not is_number:
        yield Message(f"updating.reword.category.{change.key}", name=name)
    elif change.key == "unit":
        old = change.old or dictionary.split_unit(name)[1]
        yield from _unit_faults(column, study.variable(name), old, change.new)
    elif column.median is not None and not change.new[0] <= column.median <= change.new[1]:
        yield Message("updating.reword.range", name=name, median=column.median)


def _level_faults(
    old: Variable, new: Variable, column: Column, change: Change
) -> Iterator[Message]:
    """A file may write a level as its label, so no label may come to mean another level."""
    name, level, lookup = column.name, change.level, level_lookup(column.levels)
    if level not in column.levels and level not in old.level_labels:
        yield Message("updating.reword.no_level", name=name, level=level, levels=column.levels)
        return
    others = {key: label for key, label in new.level_labels.items() if key != level}
    for text in dict.fromkeys(in_language(change.new, each) for each in languages()):
        key = level_key(text)
        meant = {
            levels_by_label(old).get(key),
            levels_by_label(Variable(level_labels=others)).get(key),
            column.levels[lookup[key]] if key in lookup else None,
        }
        for other in sorted(filter(None, meant - {level})):
            yield Message("updating.reword.taken", name=name, label=text, other=other)


def _unit_faults(
    column: Column, declared: Variable, old: str | None, new: str
) -> Iterator[Message]:
    """Files that state their own unit are converted to this one, so it must be the true one."""
    name, entry, median = column.name, measurement_of(column.name, declared), column.median
    fitting = entry.fitting_units(np.array([median])) if entry and median is not None else []
    if entry and fitting and unit_in(entry, new) not in (None, *fitting):
        yield Message("updating.reword.unfit_unit", name=name, new=new, median=median)
    elif old and dictionary.unit_name(old) and dictionary.unit_name(new):
        # The patients' values may show that the old name was a mistake.
        mistaken = entry and fitting and unit_in(entry, old) not in fitting
        if not mistaken and unit_change(name, declared, old, new) != SAME_UNIT:
            yield Message("updating.reword.other_unit", name=name, old=old, new=new)
