"""The group that each factor's ratios compare with."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import NoReturn

from bayeside.core.messages import Message, Place, listing
from bayeside.core.questions import BLANK, Choice, OpenQuestions, Question
from bayeside.core.spelling import NO_WORDS, YES_WORDS
from bayeside.evidence.literature.options import FactorOptions
from bayeside.evidence.literature.reading.factors import key
from bayeside.evidence.literature.reading.rows import leaving_out
from bayeside.study import BINARY, NO, YES

Rows = Mapping[str, Sequence[Hashable]]
_ABSENCE = re.compile(r"(no|non|not|none|never|without|sans|pas|jamais)\b.*")


def states_of(
    name: str, levels: Rows, references: Rows, declared: FactorOptions, place: Place
) -> tuple[str, ...]:
    """A factor's states, the reference first; or else `OpenQuestions`, with the doubt."""

    def naming(label: Message, reference: object) -> Choice:
        return Choice(label, {"literature": {"factors": {name: {"reference": reference}}}})

    binary = set(levels) == {YES} and not declared.levels
    allowed = {
        _group(text)
        for text in (*declared.reference, *[NO] * (binary and bool(declared.reference)))
    }
    groups = {_group(text) for text in references}
    if not groups <= allowed if allowed else len(groups) > 1:
        names = list(dict.fromkeys([*declared.reference, *references]))
        choices = [naming(Message("literature.choice.one_group"), names)]
        for kept in [allowed] if allowed else [{group} for group in sorted(groups)]:
            others = [
                n for text, rows in references.items() if _group(text) not in kept for n in rows
            ]
            choices += leaving_out(place, others)
        where = (
            Message("literature.reference.rows", text=text, rows=listing(rows, 4))
            for text, rows in references.items()
        )
        _doubt(Message("literature.reference.differs", place, name=name, groups=where), *choices)
    if binary:
        for text, rows in references.items():
            if key(text) in {*YES_WORDS, key(name)}:
                what = Message(
                    "literature.reference.yes", place, rows=listing(rows, 4), text=text, name=name
                )
                _doubt(what, *leaving_out(place, rows))
        return BINARY
    if YES in levels:
        _doubt(
            Message("literature.level_missing", place, name=name), *leaving_out(place, levels[YES])
        )
    if not declared.reference and not references:
        choice = naming(Message("literature.choice.reference"), BLANK)
        _doubt(Message("literature.reference.missing", place, name=name), choice)
    if absent := [level for level in declared.levels if level not in levels]:
        _doubt(Message("literature.level_without_result", place, levels=listing(absent), name=name))
    reference = declared.reference[0] if declared.reference else min(references)
    if own := [
        row for level, rows in levels.items() if key(level) == key(reference) for row in rows
    ]:
        what = Message("literature.reference.has_ratio", place, reference=reference, name=name)
        _doubt(what, *leaving_out(place, own))
    return (reference, *dict.fromkeys([*declared.levels, *levels]))


def _doubt(message: Message, *choices: Choice) -> NoReturn:
    raise OpenQuestions((Question(message, choices),))


def _group(reference: str) -> str:
    """One name for those without the factor, whether "no", "non-smoker" or "never"."""
    word = key(reference)
    return NO if word in NO_WORDS or _ABSENCE.fullmatch(word) else word
