"""The first round: experts list the signs that bear on the outcome, and group them as factors."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from bayeside.core.errors import DataError, Problems
from bayeside.core.messages import Message, listing
from bayeside.core.spelling import NO_WORDS, YES_WORDS
from bayeside.evidence.experts.answers import (
    columns_by_role,
    expert_columns,
    named_sheet,
    open_sheet,
    records,
)
from bayeside.reading.opening import Source
from bayeside.reading.table import Table
from bayeside.reading.words import level_key, name_key
from bayeside.study import Study

SHEETS = ("Signs", "Signes")
_ROLES = {
    "sign": ("signs", "signe", "signes"),
    "factor": ("facteur", "group", "groupe"),
    "expert": (),
    "definition": ("description",),
}
_TICKS = {"x", "×", "✓", "✔"}


class Sign(NamedTuple):
    name: str
    # Empty for a sign that the panel dropped.
    factor: str
    named_by: tuple[str, ...]
    definition: str


@dataclass(frozen=True)
class FirstRound:
    signs: tuple[Sign, ...]
    notes: tuple[Message, ...] = ()

    @property
    def experts(self) -> list[str]:
        return sorted({expert for sign in self.signs for expert in sign.named_by}, key=_natural)

    @property
    def factors(self) -> dict[str, list[Sign]]:
        """In the order in which they are first named."""
        groups: dict[str, list[Sign]] = {}
        for sign in (sign for sign in self.signs if sign.factor):
            groups.setdefault(sign.factor, []).append(sign)
        return groups


def signs_in_workbook(source: Source, study: Study) -> FirstRound | None:
    """None unless the workbook of answers has our sheet of signs, and it has been filled in."""
    try:
        return _read_signs(source, study) if named_sheet(source, SHEETS) else None
    except DataError as error:
        if error.messages[0].code in ("reading.no_rows", "experts.signs.columns"):
            return None
        raise


def _read_signs(source: Source, study: Study) -> FirstRound | None:
    """A row per sign with a column per expert, or a row per sign and expert."""
    table = open_sheet(source, SHEETS, study, study.file.of_other("signs"))
    columns = columns_by_role(table, _ROLES)
    if not {"sign", "factor"} <= columns.keys():
        raise DataError(
            Message("experts.signs.columns", table.where(), found=listing(table.columns))
        )
    ticking = [] if "expert" in columns else expert_columns(table, list(columns.values()))
    ticks = dict(records(table, {f"by {name}": name for name in ticking}))
    problems, signs = Problems(), dict[str, Sign]()
    factors, experts = dict[str, str](), dict[str, str]()
    for row, cells in records(table, columns):
        named = [name for name in ticking if _ticked(table, name, row, ticks[row], problems)]
        if expert := cells.get("expert"):
            named.append(experts.setdefault(_key(expert), expert))
        factor = cells["factor"] and factors.setdefault(_key(cells["factor"]), cells["factor"])
        if not (name := cells["sign"]):
            if factor or named:
                problems.add(Message("experts.signs.unnamed", table.where(columns["sign"], row)))
            continue
        known = signs.get(_key(name), Sign(name, factor, (), ""))
        if factor and known.factor not in ("", factor):
            place, both = table.where(columns["factor"], row), [known.factor, factor]
            problems.add(Message("experts.signs.twice", place, sign=name, factors=both))
        signs[_key(name)] = Sign(
            known.name,
            known.factor or factor,
            tuple(dict.fromkeys([*known.named_by, *named])),
            known.definition or cells.get("definition", ""),
        )
    problems.refuse()
    return FirstRound(tuple(signs.values()), table.notes) if signs else None


def grouped_signs(source: Source, study: Study) -> FirstRound:
    """A first round that is over: its signs are listed, and some are grouped."""
    if (found := _read_signs(source, study)) is None or not found.factors:
        raise DataError(Message("experts.signs.ungrouped"))
    return found


def _key(text: str) -> str:
    """It is typed in a cell, as a category is, and may come to name a column."""
    return name_key(level_key(text))


def _ticked(
    table: Table, expert: str, row: Hashable, cells: Mapping[str, str], problems: Problems
) -> bool:
    text = cells[f"by {expert}"]
    ticked = text.casefold() in _TICKS or level_key(text) in YES_WORDS
    if text and not ticked and level_key(text) not in NO_WORDS:
        problems.add(Message("experts.signs.tick", table.where(expert, row), text=text))
    return ticked


def _natural(name: str) -> tuple[int, str]:
    """So that "Expert 10" follows "Expert 9"."""
    return len(name), name
