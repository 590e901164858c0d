"""What a heading's words say about its column, by the dictionary's classes of words.

One word decides nothing: "death_in_household" is not a death. A heading is understood only when
every word of it is.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Literal

from bayeside.core.spelling import fold
from bayeside.study import dictionary

# A time under observation; the length of a stay; how either ended; normally known only later;
# and perhaps so.
Timing = Literal["follow_up", "stay", "ending", "later", "doubtful"]
# In a column's description, between its band and the rest.
UNDER = " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} "
# At its end, this raises the question about hindsight whatever the column is called.
LATER = " (at follow-up)"
_OF_TIME = {"link", "until", "origin", "span", "clock", "date", "stay", "follow_up", "stay_length"}
_OF_ENDINGS = {"ending", "vague", "status"}
_LONGEST_PHRASE, _LONGEST_GLUED = 4, 24


def spaced(name: str) -> str:
    """A name as plain words: "LOS_days" and "losDays" are "los days"."""
    parted = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", fold(parted)))


@lru_cache(maxsize=4096)
def terms(heading: str) -> tuple[tuple[str, frozenset[str]], ...]:
    """Each word or phrase, with its classes. An unknown word has none."""
    words, found = spaced(heading).split(), list[str]()
    while words:
        sizes = range(min(_LONGEST_PHRASE, len(words)), 0, -1)
        size = next((n for n in sizes if "".join(words[:n]) in _classes()), 1)
        term, words = "".join(words[:size]), words[size:]
        found += _unglued(term) or [term]
    digits = frozenset({"link"})
    return tuple((t, digits if t.isdigit() else _classes().get(t, frozenset())) for t in found)


def band_in(description: str) -> str:
    """What stands over a column, or "": a band such as "At discharge", a group or an event."""
    return description.rpartition(UNDER)[0]


def mentions(heading: str, *classes: str) -> bool:
    return any(own.intersection(classes) for _, own in terms(heading))


def consists_of(heading: str, *classes: str) -> bool:
    """Whether it has such a word, and nothing else but links such as "of"."""
    whole = all(own & {"link", *classes} for _, own in terms(heading))
    return whole and mentions(heading, *classes)


def timing(heading: str, outcomes: Sequence[str] = ()) -> Timing | None:
    """When the column is known, as far as its heading says. Check that its values fit."""
    entry = dictionary.named(heading)
    if entry and "later" not in entry.traits:
        return None
    if entry and "duration" not in entry.traits:
        return "later"
    if entry:
        return "stay" if entry.key == "length_of_stay" else "follow_up"
    own = dict.fromkeys(map(spaced, outcomes), frozenset({"vague"}))
    words = [(term, classes or own.get(term, classes)) for term, classes in terms(heading)]
    seen = {each for _, classes in words for each in classes}
    if all(classes & (_OF_TIME | _OF_ENDINGS) for _, classes in words):
        return _understood(seen)
    if "afterwards" in seen:
        return "later"
    if seen & {"beforehand", "origin"}:
        return None
    rest = dictionary.named(" ".join(term for term, classes in words if not classes))
    if seen & {"follow_up", "ending", "vague"} and rest and rest.kind == "number":
        return "later"  # "discharge_creatinine"
    named = (dictionary.named(term) for term, _ in words)
    later = any(each and "later" in each.traits and each.kind != "number" for each in named)
    waited = seen & {"span", "clock"} and "until" in seen and "stay" not in seen
    return "doubtful" if later or waited else None


def _understood(seen: set[str]) -> Timing | None:
    # In "death_30_days" the unit is a horizon; the values tell it from "days_to_death".
    timed = seen & {"span", "clock", "date"}
    if "origin" in seen and not (timed and seen & {"follow_up", *_OF_ENDINGS}):
        return None
    if "follow_up" in seen:
        return "follow_up"
    if "stay_length" in seen:
        return "stay"
    if seen & _OF_ENDINGS and timed:
        return "stay" if "date" in seen or "stay" in seen else "follow_up"
    if seen & _OF_ENDINGS:
        return "ending" if "ending" in seen else "doubtful"
    if "span" not in seen or seen & {"date", "until"}:
        return None
    return "stay" if "stay" in seen else "follow_up"


def _unglued(term: str) -> list[str] | None:
    """Known words that were run together, as in "rfstime" or "timetodeath"."""
    if term in _classes():
        return [term]
    for cut in range(len(term) - 2, 1, -1) if len(term) <= _LONGEST_GLUED else ():
        head, tail = term[:cut], term[cut:]
        rest = _unglued(tail) if head in _classes() else None
        if rest and "link" not in _classes()[head] | _classes()[rest[-1]]:
            return [head, *rest]
    return None


@cache
def _classes() -> dict[str, frozenset[str]]:
    found: dict[str, frozenset[str]] = {}
    for name, words in dictionary.heading_words().items():
        for key in (spaced(word).replace(" ", "") for word in words):
            found[key] = found.get(key, frozenset()) | {name}
    return found
