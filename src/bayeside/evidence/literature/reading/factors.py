"""Which factor, and which level of it, each published result is about."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from bayeside.core.messages import Message, Place, suggestion
from bayeside.core.spelling import YES_WORDS, fold
from bayeside.evidence.literature.options import FactorOptions, LiteratureOptions
from bayeside.reading.words import name_key
from bayeside.study import YES

UNDECLARED = FactorOptions()
_SEPARATORS = re.compile(r"_|[.,;:*](?!\d)|(?<=[^\W\d])-(?=[^\W\d])")
_PER_UNIT = re.compile(
    r"\(per |\bper ([\d.]+ ?)?(unit|sd|decade|point)|\bper .*\b(increase|increment)|[( ]continuous$"
    r"|\(continuous\)|^(age|bmi) (per|par) "
)


def key(text: str) -> str:
    """What all spellings of a name share. Signs such as < and + tell bands apart, so they stay."""
    return " ".join(_SEPARATORS.sub(" ", fold(text)).split())


def is_per_unit(name: str) -> bool:
    """Whether a name such as "age (per year)" is a measurement's, and so no yes/no factor's."""
    return bool(_PER_UNIT.search(key(name)))


def usual_spellings(texts: Sequence[str]) -> list[str]:
    """Each text, spelt as most rows spell it."""
    usual: dict[str, str] = {}
    counts = Counter(texts)
    for text in sorted(counts, key=lambda text: (-counts[text], text.isupper(), text)):
        usual.setdefault(name_key(key(text)), text)
    return [usual[name_key(key(text))] for text in texts]


def subjects(
    factors: Sequence[str], levels: Sequence[str], options: LiteratureOptions
) -> list[tuple[str, str]]:
    """Each row's factor and level, under the study's names. A yes/no factor's level is yes."""
    names: dict[str, str] = {}
    named_levels: dict[tuple[str, str], str] = {}
    whole_rows: dict[str, tuple[str, str]] = {}
    for name, declared in options.factors.items():
        names |= {key(text): name for text in (name, *declared.written_as)}
        for level, written in declared.levels.items():
            named_levels |= {(name, key(text)): level for text in (level, *written)}
            whole_rows |= {key(text): (name, level) for text in written}
    found = []
    for factor, level in zip(usual_spellings(factors), usual_spellings(levels), strict=True):
        name = names.get(key(factor), factor)
        if level and not (key(level) in YES_WORDS and not level.isdigit()):
            found.append((name, named_levels.get((name, key(level)), level)))
        else:
            found.append(whole_rows.get(key(factor), (name, YES)))
    return found


def misnamed(options: LiteratureOptions, present: Iterable[str], place: Place) -> list[Message]:
    """Factors in the study file that the table does not have."""
    names = list(dict.fromkeys(present))
    keys = set(map(key, names))
    return [
        Message("literature.unknown_factor", name=name, place=place, hint=suggestion(name, names))
        for name in (*options.factors, *options.use)
        if key(name) not in keys
    ]
