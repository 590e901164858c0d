"""A model that reads its measurements in a ward's own units. Only for exports, never to save."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bayeside.core.errors import refuse
from bayeside.core.messages import Message, languages, suggestion
from bayeside.core.spelling import fold
from bayeside.model.encoders import LandmarkEncoder
from bayeside.model.equation import EquationTerm, Predictor
from bayeside.model.model import RiskModel
from bayeside.network import Term
from bayeside.study import Column, Study, dictionary
from bayeside.study.units import (
    SAME_UNIT,
    UnitChange,
    restated,
    unit_change,
    ward_units,
    without_unit,
)


def measurements(model: RiskModel) -> dict[str, Column]:
    """Every number that is asked for at the bedside, be it an input or a rule's ingredient."""
    columns = {column.name: column for column in model.encoder.measured(model.inputs)}
    known = {column.name: column for column in model.columns} | columns
    for part in sorted({part for name in columns for part in model.study.ingredients(name)}):
        columns[part] = known.get(part, Column(part))
    rules = model.study.derived
    columns |= {n: Column(n) for n in columns if n in rules and n in rules[n].ingredients}
    return {name: column for name, column in columns.items() if not column.levels}


def unit_choices(model: RiskModel) -> dict[str, list[str]]:
    """For each measurement that wards write in several ways: the model's unit, then the others."""
    declared = model.study.variable
    others = {name: ward_units(each, declared(name)) for name, each in measurements(model).items()}
    return {name: [str(declared(name).unit), *units] for name, units in others.items() if units}


def in_units(model: RiskModel, units: Mapping[str, str]) -> RiskModel:
    """The same risks, for measurements in `units`. Each one's old unit becomes its `written_in`."""
    changes, patch = _changes(model, units)
    if not changes:
        return model
    encoder, equation = model.encoder, model.equation
    study = model.study.patched(restated(model.study, changes), {"variables": patch})

    def columns(each: tuple[Column, ...]) -> tuple[Column, ...]:
        return tuple(_column(c, changes[c.name]) if c.name in changes else c for c in each)

    if isinstance(encoder, LandmarkEncoder):
        for summary in encoder.summaries:
            if summary.how != "unmeasured" and (change := changes.get(summary.variable)):
                changes[summary.name] = (
                    UnitChange(change.factor) if summary.how == "change" else change
                )
        parts = (columns(each) for each in (encoder.static, encoder.dynamic, encoder.ingredients))
        encoder = replace(encoder, static=next(parts), dynamic=next(parts), ingredients=next(parts))
    if equation:
        predictors = (_predictor(each, changes.get(each.name)) for each in equation.predictors)
        equation = replace(equation, predictors=tuple(predictors))
    nodes = (
        replace(node, terms=tuple(_term(term, changes.get(term.parent)) for term in node.terms))
        for node in model.network.additive.values()
    )
    return replace(
        model,
        study=study,
        columns=columns(model.columns),
        network=model.network.replacing(nodes),
        encoder=encoder,
        equation=equation,
    )


def _changes(
    model: RiskModel, units: Mapping[str, str]
) -> tuple[dict[str, UnitChange], dict[str, dict[str, Any]]]:
    names = {fold(name): name for name in measurements(model)}
    patch: dict[str, dict[str, Any]] = {}
    changes, faults = {}, []
    for given, unit in units.items():
        if (name := names.get(fold(given))) is None:
            near = suggestion(given, names.values())
            faults.append(Message("model.units.no_measurement", name=given, suggestion=near))
        elif (own := (declared := model.study.variable(name)).unit) is None:
            faults.append(Message("model.units.unknown", name=name))
        elif (change := unit_change(name, declared, own, unit)) is None:
            faults.append(Message("model.units.no_conversion", name=name, own=own, unit=unit))
        elif change != SAME_UNIT:
            changes[name] = change
            patch |= _renamed(model.study, name, dictionary.unit_name(unit) or unit)
            patch[name]["written_in"] = own
    refuse(faults)
    return changes, patch


def _renamed(study: Study, name: str, unit: str) -> dict[str, dict[str, Any]]:
    """A measurement and its bands in this unit, with no trace of the old one in their labels."""
    banded = (
        band for band, rule in study.derived.items() if rule.bands and name in rule.ingredients
    )
    return {
        each: {
            "unit": unit,
            "label": {code: without_unit(study.label(each, code)) for code in languages()},
        }
        for each in (name, *banded)
    }


def _column(column: Column, change: UnitChange) -> Column:
    usual, median = column.usual and change.each(column.usual), _unless_none(column.median, change)
    return replace(column, usual=usual, median=median, cuts=change.each(column.cuts))


def _term(term: Term, change: UnitChange | None) -> Term:
    if change is None or term.knots is None:
        return term
    reach = term.reach and UnitChange(change.factor).each(term.reach)
    return replace(term, knots=change.array(term.knots), reach=reach)


def _predictor(predictor: Predictor, change: UnitChange | None) -> Predictor:
    if change is None:
        return predictor
    size = UnitChange(change.factor)

    def term(own: EquationTerm) -> EquationTerm:
        start, stop = (_unless_none(edge, change) for edge in (own.start, own.stop))
        return replace(
            own, start=start, stop=stop, centre=change(own.centre), scale=size(own.scale)
        )

    low, high, mean = (_unless_none(getattr(predictor, k), change) for k in ("low", "high", "mean"))
    terms, sd = tuple(map(term, predictor.terms)), _unless_none(predictor.sd, size)
    return replace(predictor, terms=terms, low=low, high=high, mean=mean, sd=sd)


def _unless_none(value: float | None, change: UnitChange) -> float | None:
    return None if value is None else change(value)
