"""Which site each row is from, however its name was typed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.arrays import Integers
from bayeside.core.messages import Message
from bayeside.core.questions import Question, ask
from bayeside.core.spelling import one_slip_apart
from bayeside.reading.cells import FEWEST_TO_NAME, Field
from bayeside.reading.levels import level_texts, mending
from bayeside.reading.table import Table
from bayeside.reading.words import as_text, level_key

NAMES_THE_SITE = Message("reading.aside.site")
# What parts two words, one of which is no number: "Saint-Louis", but neither "1-2" nor "<5".
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[\s_'.-]+(?=\w)|(?<=\d)[\s_'.-]+(?=[^\W\d_])")


def _words(name: str) -> tuple[str, ...]:
    return tuple(_BETWEEN_WORDS.split(level_key(name)))


def _site_key(name: str) -> str:
    return "".join(_words(name))


def site_named(name: object, known: Sequence[str]) -> str:
    """The known site that `name` spells, or else `name` itself as text."""
    text = " ".join(as_text(name).split())
    return next((site for site in known if _site_key(site) == _site_key(text)), text)


def read_sites(table: Table, column: str, known: Sequence[str] = ()) -> pd.Series:
    """A Categorical. Each site is spelled as in `known`, or else as most rows spell it."""
    field = table.field(column, known)
    cells, texts = field.cells, level_texts(field.cells)
    spelled = {_site_key(site): site for site in known}
    for at in sorted(range(len(texts)), key=lambda at: (-cells.counts[at], texts[at])):
        spelled.setdefault(_site_key(texts[at]), texts[at])
    # A model may know two sites whose names differ only in their punctuation.
    own = {level_key(site): site for site in known}
    names = [own.get(level_key(text)) or spelled[_site_key(text)] for text in texts]
    if field.log.asks and not (field.declared.keep_spellings or cells.labels):
        _ask_about_spellings(field, names, known)
    return pd.Series(cells.spread(np.array(names, object), None), table.index, "category")


def _ask_about_spellings(field: Field, names: Sequence[str], known: Sequence[str]) -> None:
    """A site under two names would get two baselines, and be validated on itself."""
    sizes = Counter(dict.fromkeys(known, len(field.rows)))
    for name, count in zip(names, field.cells.counts.tolist(), strict=True):
        sizes[name] += count
    meant = {name: other for name, other in _variants(sizes) if name not in known}
    if not (values := [at for at, name in enumerate(names) if name in meant]):
        return
    same = mending(field, {field.cells.texts[at]: meant[names[at]] for at in values})
    apart = field.choice(Message("reading.choice.other_sites"), keep_spellings=True)
    # Two true sites may be a letter apart, as Gambia and Zambia are, but a slip is far the rarer.
    blocks = any(FEWEST_TO_NAME <= sizes[name] <= sizes[meant[name]] / 5 for name in meant)
    code = "reading.site_misspelt" if blocks else "reading.site_kept_apart"
    what = field.quote(field.holding(values), code)
    ask(Question(what, (same, apart), None if blocks else apart, blocks=blocks))


def _variants(sizes: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Each name that may be a slip or a contraction, with the commoner one that it stands for."""
    # Names that differ in one word are all that need comparing.
    commoner: dict[tuple[str, ...], list[tuple[str, str]]] = defaultdict(list)
    for name in sorted(sizes, key=lambda name: (-sizes[name], name)):
        words = _words(name)
        frames = {(*words[:at], "", *words[at + 1 :]): word for at, word in enumerate(words)}
        frames = {frame: word for frame, word in frames.items() if word.isalpha()}
        alike = (
            other
            for frame, word in frames.items()
            for theirs, other in commoner[frame]
            if one_slip_apart(word, theirs) or (len(words) > 1 and _contracted(word, theirs))
        )
        if other := next(alike, None):
            yield name, other
            continue
        for frame, word in frames.items():
            commoner[frame].append((word, name))


def _contracted(one: str, other: str) -> bool:
    """As "St" is of "Saint": its first and last letters, and at most one of those between."""
    short, long = sorted((one, other), key=len)
    return 1 < len(short) <= 3 and bool(re.fullmatch(".*".join(short), long))


def nameable(sites: pd.Series, patients: Integers, table: Table) -> pd.Series:
    """Without the names of sites that have too few `patients` for a model to keep them."""
    few = patients < FEWEST_TO_NAME
    if count := int((patients[few] > 0).sum()):
        table.note(Message("reading.small_sites", count=count, fewest=FEWEST_TO_NAME))
        progress.note(table.notes[-1])
    return sites.cat.remove_categories(sites.cat.categories[few])
