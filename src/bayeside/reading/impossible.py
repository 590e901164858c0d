"""Values that no patient can have: outside the study's range, or else the dictionary's."""

from collections.abc import Callable

import numpy as np

from bayeside.core.arrays import Flags, Floats
from bayeside.core.messages import Message
from bayeside.core.questions import Question, ask
from bayeside.reading.cells import Field
from bayeside.reading.conversions import conversion, unit_choices
from bayeside.reading.faults import FaultKind
from bayeside.study import Column, Variable, dictionary
from bayeside.study.units import SAME_UNIT, entry_of, unit_change, unit_in

# Up to this share of a column's values are slips, and more may be a fault of the whole column.
MOST_SLIPS = 0.005
_MOST_TO_SUGGEST = 0.1


def likely_units(
    name: str, declared: Variable, values: Floats, model: Column | None = None
) -> tuple[dictionary.Entry | None, list[str]]:
    """The column's entry in the dictionary and the units that it may be in, if its values fit."""
    if (entry := entry_of(model.name if model else name)) is None:
        return None, []
    if model and model.median is not None:
        values = np.array([model.median])
    values = values[:: len(values) // 5000 + 1]
    stated = declared.unit or dictionary.split_unit(model.name if model else name)[1]
    # With no patients of its own, a model is known by its unit alone. The file may be in another.
    if model and model.median is None and (own := unit_in(entry, stated)):
        return entry, [own]
    units = entry.fitting_units(values[values != 0])
    if stated:
        units = [unit for unit in units if unit == unit_in(entry, stated)]
    elif entry.key == "age":
        units = units[:1]
    return entry if units else None, units


def possible_range(
    name: str, declared: Variable, values: Floats, model: Column | None = None
) -> tuple[float, float]:
    if declared.range:
        return declared.range
    entry, units = likely_units(name, declared, values, model)
    if entry is None or declared.impossible == "real":
        return -np.inf, np.inf
    # A model's own patients were possible, whatever the dictionary says.
    ends = np.append([entry.possible_in(unit) for unit in units], (model and model.usual) or [])
    return min(ends.min(), 0) if "stops" in entry.traits else ends.min(), ends.max()


def check_stated_unit(field: Field, values: Floats) -> bool:
    """Ask if many values cannot be in the unit of the study or heading. Says whether they can."""
    declared, entry = field.declared, entry_of(field.name, field.place.column)
    written = dictionary.split_unit(field.place.column or field.name)[1]
    if not entry or not (unit := unit_in(entry, declared.unit or written)):
        return True
    values = values[values > 0]
    if declared.range or declared.convert or declared.impossible == "real" or not len(values):
        return True
    low, high = entry.possible_in(unit)
    fitting = entry.fitting_units(values)
    if unit in fitting or np.mean((values < low) | (values > high)) <= _MOST_TO_SUGGEST:
        return True
    least, most = values.min(), values.max()
    # The unit in a heading has the last word on what its cells are in, unless they are converted.
    choices = [] if written else list(unit_choices(field, fitting))
    for other in fitting:
        # The model remembers the rule, so its cut must spare later values in the right unit.
        new_least, new_most = entry.converted([least, most], other, unit)
        if new_most < most:
            side, cut = "above", min(np.sqrt(least * max(new_most, 0)), 0.9 * least)
        else:
            side, cut = "below", max(np.sqrt(most * new_least), 1.1 * most)
        choices.append(conversion(field, entry, other, unit, side, cut))
    choices.append(field.choice(Message("reading.choice.real"), impossible="real"))
    choices.append(field.choice(Message("reading.choice.ignore_column"), role="ignore"))
    low, high = (float(f"{end:.3g}") for end in (low, high))
    what = field.describe(
        "reading.not_in_unit",
        unit=dictionary.unit_label(unit),
        least=least,
        most=most,
        low=low,
        high=high,
    )
    ask(Question(what, tuple(choices)))
    return False


def without_impossible(
    values: Floats, bounds: tuple[float, float], field_of: Callable[[], Field]
) -> Floats:
    """A value per row, with those out of bounds missing. A few are listed, and many ask."""
    low, high = bounds
    rows = (values < low) | (values > high)
    if not rows.any():
        return values
    field = field_of()
    declared = field.declared
    if not declared.range:
        rows &= ~np.isin(values, [*declared.real, *[0] * declared.zero_is_real])
        if not rows.any():
            return values
    entry, units = likely_units(field.name, declared, values, field.model)
    least, most = float(np.nanmin(values)), float(np.nanmax(values))
    wider = min(low, least), max(high, most)
    if declared.unit and declared.written_in:
        # The answer goes to the file's study, whose numbers are in the file's unit.
        back = unit_change(field.name, declared, declared.unit, declared.written_in)
        wider = (back or SAME_UNIT).each(
            (wider[0] - 1e-6 * abs(least), wider[1] + 1e-6 * abs(most))
        )
    right = {"range": list(wider)} if declared.range else {"impossible": "real"}
    choices = [
        field.choice(Message("reading.choice.leave_out"), impossible="missing"),
        field.choice(Message("reading.choice.real"), **right),
    ]
    if entry and not (declared.range or declared.unit or field.model) and least >= low:
        others = [u for u in entry.fitting_units(values) if most <= entry.possible_in(u)[1]]
        choices += unit_choices(field, others)
    in_other_unit = np.zeros(len(rows), dtype=bool)
    # An age of 430 would be possible in months, but is a slip.
    if entry and field.model and entry.key != "age":
        own = np.min([entry.oddness(values, unit) for unit in units], axis=0)
        for unit in (unit for unit in entry.units if unit not in units):
            ends = entry.possible_in(unit)
            possible = (ends[0] <= values) & (values <= ends[1])
            in_other_unit |= possible & ~(entry.oddness(values, unit) > own)
    # Just past the dictionary's bounds lies a slip, which training leaves out too. Further past
    # them than they are apart, or past the study's own, the whole row is in doubt.
    slips = (max(2 * low - high, min(low, 0)) <= values) & (values <= 2 * high - low)
    slips &= not declared.range
    share = rows.sum() / np.count_nonzero(~np.isnan(values))
    suggested = choices[0] if share <= _MOST_TO_SUGGEST and len(choices) == 2 else None
    excused = share <= MOST_SLIPS or declared.impossible == "missing"
    code = "reading.out_of_range" if declared.range else "reading.impossible"
    low, high = declared.range or (float(f"{end:.3g}") for end in bounds)
    faulty: list[tuple[FaultKind, Flags, bool]] = [("unit", rows & in_other_unit, False)]
    if field.log.asks:
        faulty.append(("impossible", rows & ~in_other_unit, False))
    else:
        faulty += [("impossible", rows & ~in_other_unit & (slips == s), s) for s in (False, True)]
    for kind, chosen, slight in faulty:
        if chosen.any():
            message = field.quote(chosen, code, low=low, high=high)
            field.fault(kind, chosen, message, choices, suggested, excused=excused, slight=slight)
    return np.where(rows, np.nan, values)
