"""Bringing a column's numbers into one unit, wherever their units are written."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from bayeside.core.arrays import Flags, Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing
from bayeside.core.questions import BLANK, Choice, Question, ask
from bayeside.reading.cells import Field
from bayeside.reading.names import Names
from bayeside.reading.words import Quantity, name_key, word
from bayeside.study import dictionary
from bayeside.study.dictionary import Entry, unit_label
from bayeside.study.units import (
    SAME_UNIT,
    entry_of,
    heading_unit,
    measurement_of,
    scale_for,
    unit_change,
    unit_in,
    without_unit,
)

# Registers of children count in months up to the age of five.
_MOST_MONTHS = 60
_MOST_FOREIGN = 5
# Ashman's D between the two halves of the logarithms. One normal hump, cut in two, gives 2.7.
_APART, _FAR_APART = 4.5, 8


def own_unit(field: Field) -> str | None:
    """The unit that the column is to be in, as the study or its name says."""
    name = field.model.name if field.model else field.name
    return field.declared.unit or heading_unit(name)


def in_one_unit(field: Field, numbers: Floats, found: Mapping[int, Quantity]) -> Floats:
    """`found` holds the values that were typed with a unit. The others have the heading's."""
    entry = entry_of(field.name, field.place.column)
    heading = dictionary.split_unit(field.place.column or field.name)[1]
    if field.model and (named := _new_unit(field)):
        entry, heading = measurement_of(field.name, field.declared) or entry, named
    if stated := field.declared.written_in:
        if heading and unit_change(field.name, field.declared, heading, stated) != SAME_UNIT:
            above, told = unit_label(heading), unit_label(stated)
            raise DataError(field.describe("reading.unit_disagrees", heading=above, study=told))
        entry, heading = measurement_of(field.name, field.declared) or entry, stated
    if field.model and not heading:
        numbers = _in_evident_unit(field, numbers, found)
    if not found and not heading:
        return numbers
    sizes = {_spelt(word(unit)): size for unit, size in field.declared.other_units.items()}
    numbers, written = numbers.copy(), np.full(len(numbers), "", dtype=object)
    for i, read in found.items():
        written[i] = (entry and unit_in(entry, read.unit)) or _spelt(read.unit)
    for declared, size in sizes.items():
        numbers[written == declared] *= size.times / size.divide_by
        written[written == declared] = ""
    spelled = sorted(set(written) - {""})
    bare = (written == "") & ~np.isnan(numbers)
    own = own_unit(field) or (None if field.model else heading)
    unit, *others = [own] if own else _candidates(field, entry, numbers[bare], written, heading)
    if others:
        units = listing(map(unit_label, spelled or [heading or ""]))
        message = field.describe("reading.which_unit", units=units)
        ask(Question(message, unit_choices(field, [unit, *others])))
    written[bare] = heading or unit
    foreign = []
    for other in sorted(set(written) - {""}):
        chosen = written == other
        if word(_spelt(other)) == word(_spelt(unit)):
            continue
        if unit and (scale := scale_for((other, unit), entry)):
            old, new = (str(unit_in(scale, each)) for each in (other, unit))
            if field.model and scale.converted(1, old, new) < 1:
                chosen &= ~(bare & _may_be_codes(field, numbers))
            numbers[chosen] = scale.converted(numbers[chosen], old, new).round(10)
            count = field.cells.counts[chosen].sum()
            field.note("reading.converted", count=count, old=unit_label(old), new=unit_label(new))
        elif other in spelled:
            numbers[chosen] = np.nan
            foreign.append(other)
    _ask_sizes(field, entry, {other: written == other for other in foreign}, unit)
    if unit.strip("0123456789") and not (field.declared.unit or field.model or others):
        # The unit in a heading is shown beside the label from now on, so not in it too.
        stem = without_unit(field.name)
        label = {"label": stem} if stem != field.name and not field.declared.label else {}
        taken = field.describe("reading.unit_taken", unit=unit_label(unit))
        field.assume(taken, {"unit": unit, **label})
    return numbers


def _new_unit(field: Field) -> str | None:
    """The unit of a heading that is not the model's own name. Its numbers must be convertible."""
    heading = field.place.column or field.name
    if heading == field.name or not (named := heading_unit(heading)):
        return None
    if not (own := own_unit(field)):
        if not entry_of(field.name):
            field.note("reading.unit_unchecked", heading=unit_label(named))
    elif unit_change(field.name, field.declared, named, own) is None:
        given, wanted = unit_label(named), unit_label(own)
        # A unit in the study's own words may be the heading's, spelt another way.
        if dictionary.unit_name(own):
            raise DataError(field.describe("reading.unit_inconvertible", heading=given, own=wanted))
        field.note("reading.unit_assumed", heading=given, own=wanted)
    return named


def _in_evident_unit(field: Field, numbers: Floats, found: Mapping[int, Quantity]) -> Floats:
    """A file's "crp" for a model's "crp_mg_dl" is asked about, if its values suit another unit."""
    (entry, own), heading = dictionary.split_unit(field.name), field.place.column or ""
    bare = name_key(heading) == name_key(without_unit(field.name))
    if not (entry and own and bare) or Names(field.study.rename).find(heading):
        return numbers
    doubted = numbers > 0
    doubted[list(found)] = False
    fitting = entry.fitting_units(numbers[doubted])
    others = [unit for unit in fitting if _size(entry, unit) != _size(entry, own)]
    # A bare time is matched only to its usual unit.
    if not others or own in dictionary.TIME_UNITS:
        return numbers
    choices = [
        field.choice(Message("reading.choice.unit", unit=unit), written_in=unit)
        for unit in (own, *others)
    ]
    message = field.describe("reading.unit_unstated", own=own, others=others)
    field.fault("unit", field.cells.spread(doubted, False), message, choices)
    return np.where(doubted, np.nan, numbers)


def _ask_sizes(field: Field, entry: Entry | None, foreign: Mapping[str, Flags], unit: str) -> None:
    """Ask what each unit is that the dictionary cannot convert. `foreign` flags its values."""
    if len(foreign) > _MOST_FOREIGN:
        rows = field.cells.spread(np.any(list(foreign.values()), axis=0), False)
        field.unreadable("unreadable", rows, field.quote(rows, "reading.not_a_number"))
        return
    own = entry and unit_in(entry, unit)
    for other, values in foreign.items():
        sizes: dict[Message, dict[str, object]]
        if entry and own:
            sizes = {
                Message("reading.choice.unit_is", other=other, unit=unit_label(each)): {
                    "times": float(f"{entry.converted(1, each, own):.6g}")
                }
                for each in entry.units
                if not entry.converted(0, each, own)
            }
        else:
            sizes = {
                Message("reading.choice.unit_smaller", other=other): {"divide_by": BLANK},
                Message("reading.choice.unit_larger", other=other): {"times": BLANK},
                Message("reading.choice.unit_same", other=other): {"times": 1},
            }
        usual = {unit: {"times": 1}} if unit and not own else {}
        into = {"unit": unit} if own else {}
        choices = [
            field.choice(label, other_units={**usual, other: size}, **into)
            for label, size in sizes.items()
        ]
        rows = field.cells.spread(values, False)
        field.unreadable("unit", rows, field.quote(rows, "reading.unit_unknown"), choices)


def _spelt(unit: str) -> str:
    return dictionary.unit_name(unit) or unit


def _candidates(
    field: Field, entry: Entry | None, bare: Floats, written: np.ndarray, heading: str | None
) -> list[str]:
    """The units that the numbers with none may be in: this column's, or those a model learned."""
    counts = field.cells.counts
    spelled = sorted(set(written) - {""}, key=lambda unit: (-counts[written == unit].sum(), unit))
    spelled = spelled or ([heading] if heading else [])
    if field.model and field.model.usual:
        bare = np.array([*field.model.usual, field.model.median or np.mean(field.model.usual)])
    # Units that nobody knows say nothing about the numbers that have none.
    known = [unit for unit in spelled if entry and unit_in(entry, unit)]
    if entry and (known or len(spelled) > 1 or (written == "").any()):
        scale, spelled = entry, known or list(entry.units)[:1]
    elif field.declared.other_units or not spelled:
        return [""]
    elif scale_for(spelled, None):
        scale = cast(Entry, scale_for(spelled, None))
    else:
        mostly_bare = counts[written == ""].sum() > counts.sum() / 2
        return [""] if mostly_bare else spelled[:1]
    if len(scale.units) == 1:
        return spelled[:1]
    is_time = "years" in scale.units and "days" in scale.units
    if not len(bare) and not field.model:
        return [max(spelled, key=lambda unit: _size(scale, unit)) if is_time else spelled[0]]
    if scale is entry:
        fitting = scale.fitting_units(bare) or list(scale.units)
    else:
        fitting = list(scale.units) if is_time else spelled
    if entry and entry.key == "age" and "years" in fitting:
        infants = "months" in spelled and "years" not in spelled and not field.model
        if infants or bare.max(initial=0) > _MOST_MONTHS:
            return ["years"]
    return fitting if len({_size(scale, unit) for unit in fitting}) > 1 else fitting[:1]


def _size(entry: Entry, unit: str) -> float:
    return float(np.ravel(entry.units[str(unit_in(entry, unit))])[0])


def unit_choices(field: Field, units: Sequence[str]) -> tuple[Choice, ...]:
    return tuple(
        field.choice(Message("reading.choice.unit", unit=unit_label(u)), unit=u) for u in units
    )


def as_declared(field: Field, numbers: Floats) -> Floats:
    """With the values converted that the study says are in a second unit."""
    if (rule := field.declared.convert) is None:
        return numbers
    chosen = numbers > rule.above if rule.above is not None else numbers < (rule.below or 0)
    chosen &= (numbers > 0) & ~_may_be_codes(field, numbers)
    if count := field.cells.counts[chosen].sum():
        field.note("reading.converted_as_declared", count=count)
    return np.where(chosen, (numbers - rule.subtract) / rule.divide_by, numbers)


def _may_be_codes(field: Field, numbers: Floats) -> Flags:
    """Once converted, a code for "not measured" would pass for a measurement."""
    return np.isin(numbers, np.setdiff1d(10.0 ** np.arange(3, 9) - 1, field.declared.real))


def conversion(field: Field, entry: Entry, old: str, new: str, side: str, cut: float) -> Choice:
    """The answer that the values on one side of `cut` are in the unit `old`."""
    zero, one = entry.converted([0, 1], new, old)
    rule = {side: float(f"{cut:.3g}"), "divide_by": float(f"{one - zero:.6g}")}
    rule |= {"subtract": float(f"{zero:.6g}")} if zero else {}
    label = Message(
        f"reading.choice.convert.{side}", cut=rule[side], old=unit_label(old), new=unit_label(new)
    )
    return field.choice(label, convert=rule, unit=field.declared.unit or new)


def check_one_unit(field: Field, numbers: Floats) -> bool:
    """Ask if the values form two groups, as two units would. Says whether they are one."""
    declared, positive = field.declared, np.flatnonzero(numbers > 0)
    # One stray negative is a slip, but a scale that runs through zero has no logarithms.
    signed = field.cells.counts[numbers < 0].sum() > field.cells.counts.sum() / 20
    if declared.one_unit or declared.convert or len(positive) < 10 or signed:
        return True
    order = positive[np.argsort(numbers[positive])]
    values, counts = numbers[order], field.cells.counts[order]
    at, separation = _best_split(np.log(values), counts)
    fewer = min(counts[:at].sum(), counts[at:].sum())
    if separation < _APART or fewer < max(2, counts.sum() / 200):
        return True
    cut, clear = np.sqrt(values[at - 1] * values[at]), values[at] / values[at - 1]
    low, high = np.repeat(values[:at], counts[:at]), np.repeat(values[at:], counts[at:])
    entry = entry_of(field.name, field.place.column)
    if not entry and _two_units(temperature := dictionary.entries()["temperature"], low, high):
        entry = temperature  # whose two groups no other measurement has
    if entry and (units := _two_units(entry, low, high)):
        small, large = units
        kept = unit_in(entry, own_unit(field)) or (small if len(low) > len(high) else large)
        old, side = (small, "below") if kept == large else (large, "above")
        convert = conversion(field, entry, old, large if kept == large else small, side, cut)
        suggested = convert if clear > 1.5 and kept in units else None
    elif not entry and separation > _FAR_APART and clear > 2 and _alike_but_for_scale(low, high):
        cut = float(f"{cut:.3g}")
        label = Message("reading.choice.convert_by", cut=cut)
        convert, suggested = field.choice(label, convert={"above": cut, "divide_by": BLANK}), None
    else:
        return True
    evidence = tuple(
        Message("reading.group", count=len(g), low=g[0], high=g[-1]) for g in (low, high)
    )
    trusted = {"impossible": "real"} if entry else {}
    one = field.choice(Message("reading.choice.one_unit"), one_unit=True, **trusted)
    ask(Question(field.describe("reading.two_units"), (convert, one), suggested, evidence))
    return False


def _best_split(values: Floats, counts: np.ndarray) -> tuple[int, float]:
    """Where sorted values part with the least variance within (Otsu 1979), and Ashman's D there."""
    total = counts.sum()
    centred = values - values @ counts / total
    below, sums = np.cumsum(counts)[:-1], np.cumsum(centred * counts)[:-1]
    between = sums**2 / (below * (total - below))
    at = int(np.argmax(between))
    within = max(centred**2 @ counts / total - between[at], 1e-12)
    distance = -sums[at] * total / (below[at] * (total - below[at]))
    return at + 1, float(distance / np.sqrt(within))


def _alike_but_for_scale(low: Floats, high: Floats) -> bool:
    """A change of unit leaves the spread of the logarithms as it was."""
    narrow, wide = sorted(np.log(group).std() for group in (low, high))
    return min(len(np.unique(low)), len(np.unique(high))) >= 5 and wide < 3 * narrow


def _two_units(entry: Entry, low: Floats, high: Floats) -> tuple[str, str] | None:
    """The units in which both groups would be alike, unless both could be in one."""
    of_low, of_high = entry.fitting_units(low), entry.fitting_units(high)
    if "days" in entry.units or set(of_low) & set(of_high):
        return None
    pairs = [(small, large) for small in of_low for large in of_high]
    middle, target = np.median(low), np.median(high)
    return min(pairs, key=lambda p: abs(np.log(entry.converted(middle, *p) / target)), default=None)
