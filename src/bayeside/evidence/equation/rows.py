"""Each row of a table of terms, checked on its own."""

import math
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

from bayeside.core.errors import DataError, LimitError, Problems, refuse
from bayeside.core.logistic import Z_95
from bayeside.core.messages import Message, Place
from bayeside.evidence.equation.columns import ESTIMATES
from bayeside.model.equation import EquationTerm
from bayeside.reading.table import Table
from bayeside.reading.terms import heading_key

MOST_ROWS = 5000
_TEXTS = ("variable", "level", "label", "unit")
_MEASURED = ("from", "to", "centre", "scale", "min", "max", "mean", "sd")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")
_SHAPE = {"centre": 0.0, "scale": 1.0, "power": 1.0}
_REFERENCE = re.compile(r"(0 |1 )?(0+ )?(ref|reference|referent|baseline)")
_BASELINE_SURVIVAL = re.compile(
    r"(s ?0|h ?0|baseline (survival|(cumulative )?hazard)|survie de base)( .*)?"
)
_PER_AMOUNT = re.compile(
    r"\b(per|par|pour|every|each|chaque) (tranche de |augmentation de |increase of )?"
    r"(?!1(?![\d.,]))(\d[\d.,]*|d[eé]cade|décennie|sd\b|standard dev\w+|[eé]cart.type|doubl\w+)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")


@dataclass(frozen=True)
class Row:
    """`term` is None where the row gives no coefficient."""

    place: Place
    variable: str
    texts: Mapping[str, str]
    numbers: Mapping[str, float]
    term: EquationTerm | None = None

    @property
    def number(self) -> Hashable:
        return self.place.rows[0]


def figure(text: str) -> float | None:
    """A number as papers print it, with a point or a comma as its decimal mark."""
    plain = (
        re.sub(r"\s", "", normalize("NFKC", text)).lower().translate(str.maketrans("−–‐·", "---."))
    )
    return float(plain.replace(",", ".")) if _NUMBER.fullmatch(plain) else None


def last_digit(text: str) -> float:
    """What one in a printed figure's last place is worth."""
    return 10.0 ** -len(text.strip().replace(",", ".").partition(".")[2])


def shares(texts: list[str]) -> list[float | None]:
    """Shares or percentages. Bare numbers are all percentages if any of them exceeds 1."""
    values = [figure(text.removesuffix("%")) for text in texts]
    bare = (value or 0 for text, value in zip(texts, values, strict=True) if "%" not in text)
    hundreds = max(bare, default=0) > 1
    return [
        value and value / (100 if hundreds or "%" in text else 1)
        for text, value in zip(texts, values, strict=True)
    ]


def read_rows(table: Table, columns: Mapping[str, str]) -> list[Row]:
    if len(table) > MOST_ROWS:
        raise LimitError(Message("equation.too_many_rows", table.where(), limit=MOST_ROWS))
    cells = {
        role: table.text(name, gap_words=role not in _TEXTS).fillna("").tolist()
        for role, name in columns.items()
    }
    refuse(_maybe_thousands(table, columns, cells))
    frequencies = shares(cells.get("frequency", [""] * len(table)))
    rows, problems, variable = [], Problems(), ""
    for at, number in enumerate(table.index):
        texts = {role: column[at] for role, column in cells.items() if column[at]}
        if not texts:
            continue
        # Papers name a variable once, above its categories or bands.
        part = texts.keys() & {"level", "from", "to"}
        variable = texts.get("variable") or (variable if part else "")
        with problems.gather():
            numbers = {r: _number(r, t) for r, t in texts.items() if r not in _TEXTS}
            numbers |= {"frequency": frequencies[at]} if "frequency" in texts else {}
            refuse(
                Message("equation.not_number", table.where(columns[role], number), cell=texts[role])
                for role, value in numbers.items()
                if value is None
            )
            given = {role: value for role, value in numbers.items() if value is not None}
            row = Row(table.where(None, number), variable, texts, given)
            refuse(_faults(row))
            rows.append(replace(row, term=_term(row)))
    problems.refuse()
    return rows


def _maybe_thousands(
    table: Table, columns: Mapping[str, str], cells: Mapping[str, list[str]]
) -> Iterator[Message]:
    """A measurement such as 1,500, unless the table shows that to be its decimal mark."""
    figures = [text for role, texts in cells.items() if role not in _TEXTS for text in texts]
    sure = "".join(text for text in figures if not _THOUSANDS.fullmatch(text))
    marks = {mark for mark in ".," if mark in sure} or {"."}
    for role in (role for role in _MEASURED if role in cells):
        for number, text in zip(table.index, cells[role], strict=True):
            if (found := _THOUSANDS.fullmatch(text)) and found[1] not in marks:
                yield Message("equation.thousands", table.where(columns[role], number), cell=text)


def _number(role: str, text: str) -> float | None:
    if role in ESTIMATES and _REFERENCE.fullmatch(heading_key(text)):
        return float(role == "or")
    if role == "power" and heading_key(text) == "ln":
        return 0.0
    value = figure(text)
    return value if value is None or math.isfinite(value) else None


def _faults(row: Row) -> Iterator[Message]:
    given, place = row.numbers, row.place
    if not row.variable:
        yield Message("equation.no_variable", place)
    if _BASELINE_SURVIVAL.fullmatch(heading_key(row.variable)):
        yield Message("equation.cox", place)
    for role in ("or", "sd", "scale"):
        if given.get(role, 1) <= 0:
            yield Message("equation.not_positive", place, role=Message(f"equation.role.{role}"))
    if given.get("se", 0) < 0:
        yield Message("equation.not_positive", place, role=Message("equation.role.se"))
    if not 0 <= given.get("frequency", 0) <= 1:
        yield Message("equation.not_share", place)
    if "points" in given and given.keys() & {"coefficient", "or"}:
        yield Message("equation.points_and_odds", place)
    for low, high in (("from", "to"), ("min", "max")):
        if given.get(low, -math.inf) >= given.get(high, math.inf):
            yield Message("equation.order", place, low=given[low], high=given[high])
    shaped = any(given.get(role, usual) != usual for role, usual in _SHAPE.items())
    banded = bool(given.keys() & {"from", "to"})
    if "level" in row.texts and (shaped or banded):
        yield Message("equation.level_and_shape", place)
    elif banded and not shaped and 0 < len(given.keys() & _SHAPE) < len(_SHAPE):
        yield Message("equation.step_or_slope", place)
    if given.keys() & ESTIMATES and not (banded or given.keys() & _SHAPE):
        yield from _unscaled(row)


def _unscaled(row: Row) -> Iterator[Message]:
    """Words such as "per 10 years" scale nothing, so the weight would count for each year."""
    if level := row.texts.get("level"):
        found = [_PER_AMOUNT.match(level)]
    else:
        found = [_PER_AMOUNT.search(row.texts.get(role, "")) for role in _TEXTS]
    if words := next(filter(None, found), None):
        yield Message("equation.per_amount", row.place, words=words[0])


def band_gaps(rows: Sequence[Row]) -> Iterator[Message]:
    """Papers print 40-64 and then 65-74. Copied so, 64 itself would fall in no band."""
    spans = [
        (row, row.numbers.get("from", -math.inf), row.numbers.get("to", math.inf))
        for row in rows
        if row.numbers.keys() & {"from", "to"}
    ]
    for row, _, end in spans:
        later = [(start, other) for other, start, _ in spans if start > end]
        if not later or any(start <= end < stop for _, start, stop in spans):
            continue
        start, following = min(later, key=lambda each: each[0])
        texts = {"end": row.texts["to"], "start": following.texts["from"]}
        if math.isclose(start - end, min(map(last_digit, texts.values()))):
            yield Message("equation.band_gap", row.place, other=following.number, **texts)


def _term(row: Row) -> EquationTerm | None:
    given = row.numbers
    if given.keys().isdisjoint(ESTIMATES):
        return None
    ratio = given.get("or")
    coefficient = given.get("coefficient", given.get("points", math.log(ratio or 1)))
    if ratio and abs(coefficient - math.log(ratio)) > 0.06 + 0.06 / ratio:
        raise DataError(Message("equation.or_disagrees", row.place))
    shape = {role: given.get(role, usual) for role, usual in _SHAPE.items()}
    term = EquationTerm(coefficient, given.get("se") or _from_interval(row, coefficient))
    term = replace(
        term, level=row.texts.get("level"), start=given.get("from"), stop=given.get("to")
    )
    if shape == _SHAPE and (term.level or term.edges):
        return term
    return replace(term, centre=shape["centre"], scale=shape["scale"], power=shape["power"])


def _from_interval(row: Row, coefficient: float) -> float | None:
    """Limits are of the odds ratio where there is one, and they lie about it."""
    low, high, ratio = map(row.numbers.get, ("lo", "hi", "or"))
    if low is None and high is None:
        return None
    if low is not None and high is not None:
        if ratio and 0 < low <= ratio <= high:
            return math.log(high / low) / (2 * Z_95) or None
        if "coefficient" in row.numbers and low <= coefficient <= high:
            return (high - low) / (2 * Z_95) or None
    raise DataError(Message("equation.interval", row.place))
