"""The clinical dictionary, from `dictionary.toml`. It suggests, and never reinterprets a value."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.messages import Message
from bayeside.core.spelling import fold

# The values fit a unit if this share of them are possible in it, around a typical median.
LEAST_POSSIBLE = 0.5
TIME_UNITS = ("hours", "days", "weeks", "months", "years")
# What follows a name in a heading, as in "Creatinine (µmol/L)" or "Weight [kg]".
BRACKETED = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]\s*")


@dataclass(frozen=True, eq=False)
class Entry:
    """One common variable. The keys are described in `dictionary.toml`."""

    key: str
    label: dict[str, str]
    names: list[str] = field(default_factory=list)
    kind: Literal["number", "binary", "category", "identifier"] = "number"
    units: dict[str, Any] = field(default_factory=lambda: {"": 1})
    possible: tuple[float, float] = (-np.inf, np.inf)
    typical: tuple[float, float] = (-np.inf, np.inf)
    normal: tuple[float, float] | None = None
    worse: Literal["high", "low"] | None = None
    traits: list[str] = field(default_factory=list)

    def unit(self, text: str) -> str | None:
        """Which of this variable's units `text` spells."""
        wanted = _unit_key(unit_name(text) or text)
        return next((unit for unit in self.units if _unit_key(unit) == wanted), None)

    def converted(self, values: Any, old: str, new: str) -> Floats:
        (scale, shift), (to_scale, to_shift) = self._lines[old], self._lines[new]
        return (np.asarray(values, float) * scale + shift - to_shift) / to_scale

    @cached_property
    def _lines(self) -> dict[str, list[float]]:
        """Each unit's scale and shift."""
        return {unit: np.append(given, 0)[:2].tolist() for unit, given in self.units.items()}

    def possible_in(self, unit: str) -> Floats:
        """The lowest and highest value that a living patient can have."""
        return self.converted(self.possible, next(iter(self.units)), unit)

    def oddness(self, values: Floats, unit: str) -> Floats:
        """How far each lies from the middle of the typical range, on a log scale, or else NaN."""
        standard = self.converted(values, unit, next(iter(self.units)))
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.abs(np.log(standard) - np.log(self.typical).mean()))

    def fitting_units(self, values: Floats) -> list[str]:
        """The units in which these could be a cohort's values. None means that it is no match."""
        known, fitting = np.sort(values[~np.isnan(values)]), []
        for unit in self.units if len(known) else ():
            standard = self.converted(known, unit, next(iter(self.units)))
            first = int(standard.searchsorted(self.possible[0]))
            end = int(standard.searchsorted(self.possible[1], "right"))
            if end - first >= LEAST_POSSIBLE * len(known):
                median = (standard[(first + end - 1) // 2] + standard[(first + end) // 2]) / 2
                fitting += [unit] * bool(self.typical[0] <= median <= self.typical[1])
        return fitting


@lru_cache(maxsize=4096)
def named(heading: str) -> Entry | None:
    """The entry that a whole heading names, with or without a unit. Check that its values fit."""
    return _by_name().get(_name_key(heading)) or split_unit(heading)[0]


def split_unit(heading: str) -> tuple[Entry | None, str | None]:
    """The entry and unit of a heading such as "Créatinine (µmol/l)" or "age_months"."""
    if match := BRACKETED.fullmatch(heading):
        entry = _by_name().get(_name_key(match[1]))
        unit = entry.unit(match[2]) if entry else unit_name(match[2])
        return (entry, unit) if unit else (None, None)
    name, unit = split_suffix(heading)
    return (_by_name()[_name_key(name)], unit) if unit else (None, None)


def split_suffix(heading: str) -> tuple[str, str | None]:
    """An entry's name and the unit that follows it with no brackets; or the heading, whole."""
    for gap in re.finditer(r"[\s_.,]+((en|in|em)[\s_])?", heading):
        entry = _by_name().get(_name_key(name := heading[: gap.start()]))
        if entry and (unit := entry.unit(heading[gap.end() :])):
            return name, unit
    return heading, None


def unit_name(text: str) -> str | None:
    """The dictionary's spelling of a unit."""
    return _units().get(_unit_key(text))


def unit_label(unit: str) -> Message | str:
    """A unit for a sentence. Only those of time are words, which differ between languages."""
    return Message(f"study.unit.{unit}") if unit in TIME_UNITS else unit


def meaning(value: str) -> str | None:
    """What a whole value says: death, recovery, alive, lost, transfer, ongoing or unknown."""
    return _meanings().get(_name_key(value))


def heading_words() -> dict[str, list[str]]:
    return dict(_file()["headings"])


@cache
def entries() -> dict[str, Entry]:
    return {key: Entry(key, **given) for key, given in _file()["variables"].items()}


@cache
def _file() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def _by_name() -> dict[str, Entry]:
    every = entries().values()
    return {_name_key(n): e for e in every for n in (e.key, *e.label.values(), *e.names)}


@cache
def _units() -> dict[str, str]:
    own = {_unit_key(unit): unit for entry in entries().values() for unit in entry.units if unit}
    spellings = _file()["spellings"].items()
    return own | {_unit_key(other): unit for unit, others in spellings for other in others}


@cache
def _meanings() -> dict[str, str]:
    return {_name_key(word): what for what, words in _file()["words"].items() for word in words}


def _name_key(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(name))


def _unit_key(unit: str) -> str:
    return re.sub(r"[\s_/.°]", "", fold(unit).replace("μ", "u").replace("micro", "u"))
