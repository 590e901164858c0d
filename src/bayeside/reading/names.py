"""Matching column names across spellings."""

from collections.abc import Iterable, Sequence

from bayeside.reading.words import name_key, unescaped, word
from bayeside.study import Study, dictionary
from bayeside.study.units import heading_unit, without_unit


class Names:
    """Finds a name whatever its letter case, accents, spaces or underscores."""

    def __init__(self, names: Iterable[str]) -> None:
        self._spellings: dict[str, list[str]] = {}
        for name in dict.fromkeys(names):
            self._spellings.setdefault(name_key(name), []).append(name)

    def find(self, name: str) -> str | None:
        near = self._spellings.get(name_key(name), [])
        if name in near:
            return name
        if len(near) > 1:
            near = [other for other in near if word(other) == word(name)]
        return near[0] if len(near) == 1 else None


def but_for_unit(names: Iterable[str], headings: Sequence[str]) -> dict[str, str]:
    """For each name, the one heading that differs from it only by a unit, if any."""
    stems = [without_unit(heading) for heading in headings]
    single = Names(stem for stem in stems if stems.count(stem) == 1)
    found = {name: single.find(without_unit(name)) for name in names}
    matched = {name: headings[stems.index(stem)] for name, stem in found.items() if stem}
    return {name: each for name, each in matched.items() if heading_unit(each) or _implied(name)}


def _implied(name: str) -> bool:
    """Whether a bare heading can be taken to be in this name's unit. A bare time has its usual
    one: an "age" of 4 is not in months.
    """
    entry, unit = dictionary.split_unit(name)
    return not entry or unit not in dictionary.TIME_UNITS or unit == next(iter(entry.units))


def mentioned(study: Study) -> list[str]:
    """Every variable that the study names."""
    return [
        *study.variables,
        *study.outcomes,
        *(name for rule in study.derived.values() for name in rule.ingredients),
        *(name for outcome in study.outcomes.values() for name in outcome.defined_from),
        *(name for arc in (*study.arcs.required, *study.arcs.forbidden) for name in arc),
    ]


def study_names(headings: Iterable[str], study: Study) -> list[str]:
    """What the study calls each heading: renamed, then spelt as the study spells it."""
    old, headings = Names(study.rename), map(unescaped, headings)
    names = [study.rename[key] if (key := old.find(name)) else name for name in headings]
    present = Names(names)
    wanted = mentioned(study)
    respelt = {present.find(name): name for name in reversed(wanted)}
    return [name if name in wanted else respelt.get(name, name) for name in names]
