"""What the text of one cell can mean."""

import math
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.spelling import fold
from bayeside.study import dictionary


class _MissingWords:
    """Folded cells that say "not measured": signs, abbreviations and the dictionary's words."""

    _SIGNS = re.compile(r"[?.–—-]{0,3}|n[/.]?[ad]\.?|#n/a|<na>|na[nt]|null|#null!")

    def __contains__(self, text: str) -> bool:
        # To refuse a treatment is a fact about the patient.
        worded = text != "refused" and not _DIGIT.search(text)
        unknown = worded and dictionary.meaning(text) == "unknown"
        return unknown or bool(self._SIGNS.fullmatch(text))


MISSING_WORDS = _MissingWords()

_DIGIT = re.compile("[0-9]")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\u200b\u200e\u200f\ufeff]")
_QUANTITY = re.compile(
    r"(?P<limit>[<>]=?|[≤≥])? ?(?P<sign>[-+−–])? ?(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?[.,]?)"
    r"(?P<power>e[-+]?[0-9]{1,3})? ?"
    r"(?P<unit>%|/\d{1,3}|\[.{1,30}\]|[x×*] ?10\^?\d/\w{1,3}|"
    r"(?:[^\W\d_]|[°/]){1,12}(?:(?<=m)[23])?\.?)?"
)
_LENGTH_OF_TIME = re.compile(r"(\d{1,3}) ?([a-z]+),? ?(?:(?:et|and|y|e) )?(\d{1,2}) ?([a-z]+)")
_IN_WORDS = re.compile(r"(.+) (?:old|de vie|de vida|de edad)")
# A comma that cannot part thousands.
DECIMAL_COMMA = re.compile(r"^[<>-]?(?:[0-9]+,(?:[0-9]{1,2}|[0-9]{4,})|0,[0-9]+)$", re.MULTILINE)
_OTHER_MARKS = re.compile(r"\.[0-9]|,[0-9]*,")
_WRITTEN_WITH = {
    mark: re.compile(rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+)(?:[{mark}][0-9]*)?")
    for mark, group in (".,", ",.")
}


class Quantity(NamedTuple):
    """A number as typed: its value if the decimal mark is a point, and if it is a comma."""

    with_point: float | None
    with_comma: float | None
    digits: str
    at_limit: bool
    unit: str


def as_text(value: object) -> str:
    """A cell of any type as tidy text: 12.0 is "12", and extra spaces are gone."""
    if isinstance(value, str):
        if value.isascii() and value.isalnum():
            return value
        return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", value)).split())
    if isinstance(value, float):
        whole = value.is_integer() and abs(value) < 1e18
        return str(int(value)) if whole else "" if math.isnan(value) else f"{value:.15g}"
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else as_text(str(value))


def unescaped(text: str) -> str:
    """Restore the characters that an XLSForm's names and choices had to spell out."""
    return re.sub(r"_u([0-9A-F]{2,5})_", lambda hit: chr(int(hit[1], 16)), text)


def word(value: object) -> str:
    """A cell without letter case, accents or extra spaces."""
    text = as_text(value)
    return text.lower() if text.isascii() else fold(text)


def plain_number(value: object) -> float:
    """The value of a cell that any program would read as a finite number, else NaN."""
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return math.nan
    unusual = isinstance(value, bool) or (isinstance(value, str) and "_" in value)
    return math.nan if unusual or math.isinf(number) else number


def plain_numbers(values: list[Any]) -> Floats:
    """`plain_number` of a column's cells. If they plainly have decimal commas, those count too."""
    with suppress(TypeError, ValueError):  # not all text, or not all numbers
        text = "\n".join(values)
        commas = "," in text and DECIMAL_COMMA.search(text) and not _OTHER_MARKS.search(text)
        if commas and text.count("\n") == len(values) - 1:
            values = text.replace(",", ".").split("\n")
        if "_" not in text:
            numbers = np.fromiter(map(float, values), np.float64, len(values))
            return np.where(np.isfinite(numbers), numbers, np.nan)
    return np.fromiter(map(plain_number, values), np.float64, len(values))


def quantity(text: str) -> Quantity | None:
    """Read a folded cell such as "1 234,5", "<0.5", "90+" or "88%"."""
    if text.endswith("+") and re.fullmatch(r"[0-9]{2,}\+", text):  # not a dipstick's 2+
        text = ">" + text[:-1]
    text = hit[1] if (hit := _IN_WORDS.fullmatch(text)) else text
    if parts := _LENGTH_OF_TIME.fullmatch(text):
        return _sum_of(*parts.groups())
    match = _QUANTITY.fullmatch(text) if len(text) <= 60 else None
    if not match:
        return None
    sign = "-" if match["sign"] not in (None, "+") else ""
    values: list[float | None] = []
    for mark, pattern in _WRITTEN_WITH.items():
        bare = re.sub(f"[^0-9{mark}]", "", match["digits"]).replace(",", ".")
        value = plain_number(sign + bare + (match["power"] or ""))
        values.append(value if pattern.fullmatch(match["digits"]) and value == value else None)
    if values == [None, None]:
        return None
    return Quantity(
        values[0],
        values[1],
        match["digits"],
        bool(match["limit"]),
        (match["unit"] or "").strip("[]"),
    )


def _sum_of(many: str, large: str, few: str, small: str) -> Quantity | None:
    """A length of time in two units, as in "2 ans 3 mois", in the larger."""
    age = dictionary.entries()["age"]
    unit, other = age.unit(large), age.unit("months" if small == "m" else small)
    if not unit or not other or age.units[unit] <= age.units[other]:
        return None
    value = int(many) + float(age.converted(int(few), other, unit))
    return Quantity(value, value, many, False, unit)


def is_short_number(text: str) -> bool:
    """A code, grade or band, such as "9", "2+" or "20-29": never an id, a telephone or a date."""
    wholes = re.findall(r"(\d+)(?:[.,]\d+)?", text)
    short = all(len(whole) <= 4 or set(whole) == {"9"} for whole in wholes)
    return len(wholes) <= 2 and short and not any(map(str.isalpha, text))


def is_figure(value: object) -> bool:
    """Whether a cell is a number or a date, and so unlikely to be a column's name."""
    return isinstance(value, date) or bool(re.fullmatch(r"[-+<>]?\d[\d.,:/ e+-]*%?", word(value)))


@lru_cache(maxsize=4096)
def level_key(text: str) -> str:
    """What all spellings of a category share: "Male" and "male.", or "1", "1.0" and "1,0"."""
    key = word(unescaped(text))
    key = key.replace("≤", "<=").replace("≥", ">=").replace("’", "'").replace("–", "-")
    key = re.sub(r"(?<=[<>=]) | ?(?<=\d )-(?= \d) ", lambda hit: hit[0].strip(), key)
    key = re.sub(r"(?<=\d),(?=\d{1,2}(?!\d|,\d))", ".", key)
    number = plain_number(key)
    if abs(number) < 1e15:
        return as_text(number)
    return key.removesuffix(".") or key


def id_key(text: str) -> str:
    """What all spellings of a patient's id share. A program may write 12 as "12.0"."""
    key = word(text)
    return key[:-2] if key.endswith((".0", ",0")) and key[:-2].isdigit() else key


@lru_cache(maxsize=16384)
def name_key(name: str) -> str:
    """What all spellings of a column's name share: "Heart rate" and "heart_rate"."""
    return re.sub(r"[\s_]|(?<!\d)[.-](?=\w)", "", word(name))
