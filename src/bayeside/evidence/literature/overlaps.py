"""Factors that are entered separately but are not separate findings."""

import re
from collections import defaultdict
from dataclasses import replace
from difflib import get_close_matches
from itertools import combinations

from bayeside.core.messages import Message
from bayeside.evidence.literature.reading.effects import Effects, PublishedRatio
from bayeside.evidence.literature.reading.factors import key
from bayeside.study import BINARY

# How far apart rounding can leave two printed log ratios, and their standard errors.
ROUNDING = 0.03
SAME_ERROR = 0.1
_SEXES = {
    "male": re.compile(r"\b(males?|m[ae]n|hommes?|masculin)\b"),
    "female": re.compile(r"\b(females?|wom[ae]n|femmes?|feminin)\b"),
}
_GRADES = re.compile(
    r"[\d<>=+≤≥]+|\b(to|plus|over|under|above|below|years?|ans|current|former|ex|past|mild"
    r"|moderate|severe|low|high)\b"
)


def sex_named(factor: str) -> str | None:
    """Male or female, if the factor is no more than that."""
    rest = re.sub(r"\b(sexe?|gender|genre)\b|\W", " ", key(factor)).strip()
    return next((sex for sex, pattern in _SEXES.items() if pattern.fullmatch(rest)), None)


def without_complements(effects: Effects) -> Effects:
    """Of two factors that are each other's absence, such as the sexes, keep the better studied."""
    by_factor: dict[str, dict[str, PublishedRatio]] = defaultdict(dict)
    for result in effects.results:
        if effects.states[result.factor] == BINARY:
            by_factor[result.factor][key(result.study or "")] = result

    def rank(name: str) -> tuple[int, float, str]:
        return len(by_factor[name]), sum(r.log_or for r in by_factor[name].values()), name

    dropped: dict[str, str] = {}
    for kept, other in combinations(sorted(by_factor, key=rank, reverse=True), 2):
        sexes = {sex_named(kept), sex_named(other)} == set(_SEXES)
        if kept not in dropped and (sexes or _complementary(by_factor[kept], by_factor[other])):
            dropped[other] = kept
    notes = [
        Message("literature.complement", other=other, kept=kept) for other, kept in dropped.items()
    ]
    return replace(
        effects,
        results=tuple(result for result in effects.results if result.factor not in dropped),
        states={name: states for name, states in effects.states.items() if name not in dropped},
        notes=(*effects.notes, *notes),
    )


def likely_levels(effects: Effects) -> list[list[str]]:
    """Groups of yes/no factors whose names differ only as bands or grades of one thing do."""
    stems: dict[str, list[str]] = defaultdict(list)
    for name, states in effects.states.items():
        words = re.findall(r"\w+", _GRADES.sub(" ", key(name)))
        if states == BINARY and len(stem := " ".join(words)) > 2 and stem != "factor":
            stems[stem].append(name)
    return [names for names in stems.values() if len(names) > 1]


def spelling_cautions(effects: Effects) -> list[Message]:
    """About factors with nearly one name, which no study reports both of."""
    studies: dict[str, set[str]] = defaultdict(set)
    for result in effects.results:
        if result.study:
            studies[result.factor].add(key(result.study))
    letters = {name: re.sub(r"\d", "", key(name)) for name in studies}
    return [
        Message("literature.caution.spelling", first=first, second=second)
        for first, second in combinations(studies, 2)
        if studies[first].isdisjoint(studies[second])
        and letters[first] != letters[second]
        and get_close_matches(letters[first], [letters[second]], cutoff=0.85)
    ]


def _complementary(first: dict[str, PublishedRatio], second: dict[str, PublishedRatio]) -> bool:
    pairs = [(first[study], second[study]) for study in first.keys() & second.keys()]
    if pairs and all(a.counts and b.counts for a, b in pairs):
        return all(a.counts == (*b.counts[2:], *b.counts[:2]) for a, b in pairs) and len(pairs) > 1
    return sum(abs(a.log_or) > 3 * ROUNDING for a, _ in pairs) > 2 and all(
        abs(a.log_or + b.log_or) < ROUNDING and abs(a.se / b.se - 1) < SAME_ERROR for a, b in pairs
    )
