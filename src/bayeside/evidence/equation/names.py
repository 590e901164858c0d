"""What a variable's name says of it: that it is no column, or that its unit matters."""

import re
from collections.abc import Mapping

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place
from bayeside.core.questions import Choice, Question, ask
from bayeside.reading.terms import heading_key
from bayeside.reading.words import name_key
from bayeside.study import Study, dictionary
from bayeside.study.units import entry_of

_PRODUCT = re.compile(r"\s*[*×#]\s*|\s+(?:x|by)\s+|\s*:\s*", re.IGNORECASE)
_FORMULA = re.compile(r"^(ln|log\d*|sqrt|exp|i|rcs|ns|poly)\s*\(|[\^²³]\s*[-\d.]*$|[<>≤≥]", re.I)
_TOTAL = re.compile(r"(score )?(total|sum|somme|maximum)( (score|points|des points))?")


def check_name(name: str, place: Place, names: Mapping[str, object], study: Study) -> None:
    """A product, a formula or a total would be taken for a column that no file has."""
    if study.variable(name).role == "predictor":
        return
    parts, keys = _PRODUCT.split(name), set(map(name_key, names))
    if len(parts) > 1 and all(name_key(part) in keys for part in parts):
        raise DataError(Message("equation.interaction", place, name=name))
    doubt = None
    if re.search(r"[^\W\d]\s*[*×]\s*[^\W\d]|[^\W\d]:[^\W\d]", name):
        doubt = Message("equation.interaction", place, name=name)
    elif _FORMULA.search(name):
        doubt = Message("equation.formula", place, name=name)
    elif _TOTAL.fullmatch(heading_key(name)):
        doubt = Message("equation.total_row", place, name=name)
    if doubt:
        patch = {"variables": {name: {"role": "predictor"}}}
        ask(Question(doubt, (Choice(Message("equation.choice.is_column"), patch),)))


def ask_about_unit(name: str, place: Place, study: Study) -> None:
    """Only a stated unit lets a file in another be converted, or stopped."""
    entry = entry_of(name)
    if not entry or study.variable(name).unit or dictionary.split_unit(name)[1]:
        return
    if len(units := [unit for unit in entry.units if unit not in dictionary.TIME_UNITS]) > 1:
        choices = tuple(
            Choice(Message("core.text", text=unit), {"variables": {name: {"unit": unit}}})
            for unit in units
        )
        ask(Question(Message("equation.no_unit", place, name=name), choices, blocks=False))
